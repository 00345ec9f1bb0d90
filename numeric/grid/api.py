"""`kinverify.exact_grid`: the exact TV and energy over arrays of parameters, in floats."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from kinverify.model.errors import InputError
from kinverify.model.limits import MAX_STEPS
from kinverify.model.numbers import NumberLike, read_count, read_number
from kinverify.model.precision import working_precision
from kinverify.model.progress import progress
from kinverify.model.schemes import Scheme, SchemeLike
from kinverify.numeric import laws
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.floats import Array, Floats
from kinverify.numeric.exact.api import exact
from kinverify.numeric.grid.in_floats import log_energies, tvs
from kinverify.numeric.kernels import step_kernel
from kinverify.numeric.parallel import Pool, read_pool
from kinverify.numeric.quadratics.reading import read_chain

MAX_GRID_POINTS = 200_000_000
_BLOCK = 2**14
_FIRST_BITS = 192
# Starting worker processes pays only for this many points in balls.
_POINTS_WORTH_PROCESSES = 20_000


@dataclass(frozen=True)
class ExactGrid:
    """Arrays of the broadcast shape. `log_energy` stays finite where the others underflow."""

    tv: Floats
    energy: Floats
    log_energy: Floats
    # How many points floats could not deliver, and balls did.
    redone: int


def exact_grid(
    *,
    scheme: SchemeLike = "OBABO",
    gamma: ArrayLike | None = None,
    h: ArrayLike,
    n: ArrayLike,
    alpha: ArrayLike | None = None,
    dx: ArrayLike,
    dv: ArrayLike = 0,
    workers: NumberLike | None = None,
) -> ExactGrid:
    """The TV and the energy in one dimension, to a relative 1e-10. The arguments broadcast.

    Every point carries a bound on its rounding error, and is redone in balls if that is too large.

    >>> exact_grid(gamma=1, h=0.1, n=[1, 50], alpha=1, dx=1).tv.round(6)
    array([1.      , 0.046232])
    """
    linear = read_chain(scheme, None if gamma is None else 1, 1).scheme
    if alpha is None and "alpha" in linear.parameters:
        raise InputError("is required", "alpha")
    columns = {
        "gamma": _read_floats(1 if gamma is None else gamma, "gamma", positive=True),
        "h": _read_floats(h, "h", positive=True),
        "alpha": _read_floats(0 if alpha is None else alpha, "alpha"),
        "dx": _read_floats(dx, "dx"),
        "dv": _read_floats(dv, "dv"),
        "n": _read_counts(n),
    }
    if "alpha" not in linear.parameters and columns["alpha"].any():
        raise InputError(f"does not apply to {linear}, which has no force", "alpha")
    if "v" not in linear.state and columns["dv"].any():
        raise InputError(f"does not apply to {linear}, which has no velocity", "dv")
    shape = _common_shape(columns)
    arrays = [np.broadcast_to(column, shape) for column in columns.values()]
    pool = read_pool(workers)
    log_energy, tv, start = np.empty(prod(shape)), np.empty(prod(shape)), 0
    with progress("evaluating the grid", tv.size) as advance:
        for logs, block in pool.map(partial(_in_floats, linear), _blocks(arrays), threads=True):
            place = slice(start, start + len(block))
            log_energy[place], tv[place], start = logs, block, place.stop
            advance(len(block))
    missing = np.flatnonzero(np.isnan(log_energy))
    points = (tuple(array.flat[index].item() for array in arrays) for index in missing)
    pool = pool if missing.size >= _POINTS_WORTH_PROCESSES else Pool()
    with progress("redoing points in balls", missing.size) as advance:
        for index, values in zip(
            missing, pool.map(partial(_in_balls, linear), points), strict=True
        ):
            log_energy[index], tv[index] = values
            advance(1)
    with np.errstate(over="ignore", under="ignore"):
        energy = np.exp(log_energy)
    return ExactGrid(
        tv.reshape(shape), energy.reshape(shape), log_energy.reshape(shape), missing.size
    )


def _read_floats(value: ArrayLike, option: str, *, positive: bool = False) -> Array:
    try:
        array = np.asarray(read_number(value, option) if isinstance(value, str) else value)
        array = array.astype(np.float64, casting="unsafe" if array.dtype == object else "same_kind")
    except (TypeError, ValueError, OverflowError):
        raise InputError("must be a real number or an array of them", option) from None
    if not np.isfinite(array).all():
        raise InputError("must be finite everywhere", option)
    if positive and not (array > 0).all():
        raise InputError(f"must be positive everywhere, got {array.min()}", option)
    return array


def _read_counts(value: ArrayLike) -> Array:
    if isinstance(value, str):
        return np.asarray(read_count(value, "n", most=MAX_STEPS))
    array = _read_floats(value, "n")
    faults = array[(array < 1) | (array > MAX_STEPS) | (array != np.floor(array))]
    if faults.size:
        read_count(faults[0], "n", most=MAX_STEPS)
    return np.asarray(value).astype(np.int64)


def _common_shape(columns: dict[str, Array]) -> tuple[int, ...]:
    shape: tuple[int, ...] = ()
    for option, column in columns.items():
        try:
            shape = np.broadcast_shapes(shape, column.shape)
        except ValueError:
            raise InputError(
                f"has the shape {column.shape}, which does not broadcast with {shape}", option
            ) from None
    if prod(shape) > MAX_GRID_POINTS:
        raise InputError(f"the grid has more points than the limit of {MAX_GRID_POINTS:,}")
    return shape


def _blocks(arrays: list[Array]) -> Iterator[list[Array]]:
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    for columns in np.nditer(arrays, flags, order="C", buffersize=_BLOCK):
        yield [column.copy() for column in columns]


def _in_floats(scheme: Scheme, columns: list[Array]) -> tuple[Array, Array]:
    logs = log_energies(scheme, columns[:-1], columns[-1])
    return logs, tvs(logs)


def _in_balls(scheme: Scheme, point: tuple[Any, ...]) -> tuple[float, float]:
    *numbers, n = point
    with working_precision(_FIRST_BITS):
        gamma, h, alpha, dx, dv = (arb(repr(number)) for number in numbers)
        energy = laws.energy(step_kernel(scheme, gamma, h, alpha, BALLS), n, (dx, dv))
        if not (energy > 0 and energy.rel_accuracy_bits() > 53):
            energy = _confirmed_energy(scheme, point)
        if energy.is_zero() or energy == arb.pos_inf():
            return (-np.inf, 0.0) if energy.is_zero() else (np.inf, 1.0)
        return float(energy.log()), float(laws.tv_from_energy(energy))


def _confirmed_energy(scheme: Scheme, point: tuple[Any, ...]) -> arb:
    gamma, h, alpha, dx, dv, n = point
    result = exact(
        scheme=scheme,
        gamma=gamma if "gamma" in scheme.parameters else None,
        h=h,
        n=n,
        alpha=alpha,
        gap=(dx, dv)[: len(scheme.visible)],
        digits=16,
        with_one_shot=False,
    )
    return arb.pos_inf() if "energy" in result.infinite else result.values["energy"].ball
