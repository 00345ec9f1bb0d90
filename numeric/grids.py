"""`kinverify.exact_grid`: the exact TV and energy over arrays of parameters, in floats."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinverify.model.arithmetic import Arithmetic, Relaxation, Scalar
from kinverify.model.errors import InputError
from kinverify.model.flows import is_absent
from kinverify.model.limits import MAX_STEPS
from kinverify.model.numbers import NumberLike, read_count, read_number
from kinverify.model.progress import progress
from kinverify.model.schemes import Scheme, SchemeLike
from kinverify.numeric import grid_steps
from kinverify.numeric.api import exact
from kinverify.numeric.chains import read_chain, read_modes
from kinverify.numeric.floats import FLOATS
from kinverify.numeric.grid_energies import fill_log_energies
from kinverify.numeric.parallel import Pool, read_pool
from kinverify.numeric.tracked import ROUNDOFF

MAX_GRID_POINTS = 200_000_000
_BLOCK = 8192
# Past this, or below its inverse, a sub-flow's coefficient may underflow unnoticed.
_LARGEST_PARAMETER = 1e40
# Starting worker processes pays only for this many points in balls.
_POINTS_WORTH_PROCESSES = 2000


@dataclass(frozen=True)
class ExactGrid:
    """Arrays of the broadcast shape. `log_energy` stays finite where the others underflow."""

    tv: NDArray[np.float64]
    energy: NDArray[np.float64]
    log_energy: NDArray[np.float64]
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
    if alpha is None:
        read_modes(linear, None, None, "0,0", "dx")
    columns = {
        "gamma": _read_floats(1 if gamma is None else gamma, "gamma", positive=True),
        "h": _read_floats(h, "h", positive=True),
        "alpha": _read_floats(0 if alpha is None else alpha, "alpha"),
        "dx": _read_floats(dx, "dx"),
        "dv": _read_floats(dv, "dv"),
        "n": _read_counts(n),
    }
    if columns["alpha"].any():
        read_modes(linear, 1, None, "0,0", "dx")
    if not linear.has_velocity and columns["dv"].any():
        raise InputError(f"does not apply to {linear}, which has no velocity", "dv")
    shape = _common_shape(columns)
    arrays = [np.broadcast_to(column, shape) for column in columns.values()]
    pool = read_pool(workers)
    log_energy, tv = np.empty(prod(shape)), np.empty(prod(shape))
    blocks = ((block, log_energy[place], tv[place]) for place, block in _blocks(arrays))
    with progress("evaluating the grid", tv.size) as advance:
        for size in pool.map(partial(_fill_block, linear), blocks, threads=True):
            advance(size)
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
    return ExactGrid(*(part.reshape(shape) for part in (tv, energy, log_energy)), missing.size)


def _read_floats(value: ArrayLike, option: str, *, positive: bool = False) -> Any:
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


def _read_counts(value: ArrayLike) -> Any:
    if isinstance(value, str):
        return np.asarray(read_count(value, "n", most=MAX_STEPS))
    array = _read_floats(value, "n")
    faults = array[(array < 1) | (array > MAX_STEPS) | (array != np.floor(array))]
    if faults.size:
        read_count(faults[0], "n", most=MAX_STEPS)
    return np.asarray(value).astype(np.int64)


def _common_shape(columns: dict[str, Any]) -> tuple[int, ...]:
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


def _blocks(arrays: list[Any]) -> Iterator[tuple[slice, tuple[Any, Any]]]:
    start = 0
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    for *floats, counts in np.nditer(arrays, flags, order="C", buffersize=_BLOCK):
        yield slice(start, start + len(counts)), (np.stack(floats), counts.copy())
        start += len(counts)


def _fill_block(scheme: Scheme, task: tuple[tuple[Any, Any], Any, Any]) -> int:
    (floats, counts), log_energy, tv = task
    flows = list(dict.fromkeys(scheme.flows))
    order = np.array([flows.index(flow) for flow in scheme.flows], dtype=np.int64)
    gamma, h = floats[:2]
    table = np.empty((len(flows), 9, len(counts)))
    with np.errstate(all="ignore"):
        stages = scheme.stages(gamma, h, FLOATS)
        changes = scheme.stages(_Change(0.0, gamma), h, _Changes())
        for flow, stage, change in zip(order, stages, changes, strict=True):
            _tabulate(table[flow], stage, change.v_from_v, gamma * h)
    normals = sum(not is_absent(part) for stage in stages for part in (stage.var_x, stage.var_v))
    if scheme.is_diffusion:
        normals = 2
    elif not scheme.has_velocity:
        # An idle velocity with noise of its own adds no energy, and makes the Gramian regular.
        table[:, grid_steps.VAR_V], normals = 1, 2
    fill_log_energies(table, order, normals, floats, counts, log_energy, tv)
    sizes = np.abs(floats[:3])
    is_extreme = (sizes != 0) & ((sizes < 1 / _LARGEST_PARAMETER) | (sizes > _LARGEST_PARAMETER))
    log_energy[is_extreme.any(axis=0)] = np.nan
    return len(counts)


def _tabulate(rows: Any, stage: Any, v_from_v: Any, friction: Any) -> None:
    rows[grid_steps.X_FROM_V], rows[grid_steps.X_FROM_FORCE] = stage.x_from_v, stage.x_from_force
    rows[grid_steps.V_FROM_V], rows[grid_steps.V_FROM_FORCE] = stage.v_from_v, stage.v_from_force
    rows[grid_steps.VAR_X], rows[grid_steps.COV_XV] = stage.var_x, stage.cov_xv
    rows[grid_steps.VAR_V] = stage.var_v
    change = v_from_v.change if isinstance(v_from_v, _Change) else v_from_v - 1
    rows[grid_steps.V_CHANGE] = change
    slope = friction * stage.v_from_v + 1e-260 if isinstance(v_from_v, _Decay) else abs(change)
    rows[grid_steps.V_ERROR] = ROUNDOFF * (2 * abs(stage.v_from_v) + 6 * slope)


@dataclass(frozen=True)
class _Change:
    """A number as its value without friction, and the change that the friction makes to it.

    This gives a sub-flow's `v_from_v - 1` without cancellation, whatever its formula.
    """

    start: Any
    change: Any
    __array_ufunc__ = None

    def __add__(self, other: Any) -> "_Change":
        other = _as_change(other)
        return _Change(self.start + other.start, self.change + other.change)

    def __mul__(self, other: Any) -> "_Change":
        if not isinstance(other, _Change):
            return _Change(self.start and self.start * other, self.change * other)
        change = self.change * (other.start + other.change) + self.start * other.change
        return _Change(self.start and self.start * other.start, change)

    def __truediv__(self, other: Any) -> "_Change":
        other = _as_change(other)
        start = self.start / other.start
        return _Change(start, (self.change - start * other.change) / (other.start + other.change))

    def __neg__(self) -> "_Change":
        return self * -1

    def __rsub__(self, other: Any) -> "_Change":
        return -self + other

    def __pow__(self, power: int) -> Any:
        return prod([self] * power)

    __radd__, __rmul__ = __add__, __mul__


class _Decay(_Change):
    """An exponential, whose error is relative to its own size however small that is."""


def _as_change(value: Any) -> _Change:
    return value if isinstance(value, _Change) else _Change(value, 0.0)


class _Changes(Arithmetic):
    """Serves `v_from_v` alone, which needs only the exponential."""

    def number(self, value: Fraction | int) -> Scalar:
        return float(value)

    def exp(self, z: Scalar) -> Scalar:
        return _Decay(1.0, np.expm1(z.change))

    def sqrt(self, z: Scalar) -> Scalar:
        return np.nan

    def relaxation(self, function: Relaxation, z: Scalar) -> Scalar:
        return np.nan


def _in_balls(scheme: Scheme, point: tuple[Any, ...]) -> tuple[float, float]:
    gamma, h, alpha, dx, dv, n = point
    result = exact(
        scheme=scheme,
        gamma=gamma if scheme.has_friction else None,
        h=h,
        n=n,
        alpha=alpha,
        gap=(dx, dv) if scheme.has_velocity else (dx,),
        digits=16,
        with_one_shot=False,
    )
    if "energy" in result.infinite:
        return np.inf, 1.0
    energy = result.values["energy"].ball
    return -np.inf if energy.is_zero() else float(energy.log()), float(result.values["tv"])
