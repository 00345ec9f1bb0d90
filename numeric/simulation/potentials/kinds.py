"""Potentials: quadratic ones by their modes, formulas, and users' own Python gradients."""

import ctypes
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol, TypeAlias

import numpy as np

from kinverify.model.errors import InputError
from kinverify.model.numbers import NumberLike, read_number
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.quadratics.hessians import Hessian, MatrixLike, read_hessian
from kinverify.numeric.simulation.engine.layout import ENERGY, FORCE, LANES
from kinverify.numeric.simulation.engine.tapes import Instruction, Pass
from kinverify.numeric.simulation.potentials.formula_forces import FormulaPotential

# Squares and higher powers of the input must stay within the range of floats.
LARGEST_INPUT = 1e50

UserFunction: TypeAlias = Callable[[Floats], Any]
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


class Evaluator(Protocol):
    """Writes into one tile the force or the energy at X and, for two chains, at PROBE."""

    def force(self, chains: int, unless: Floats | None = None) -> Pass:
        """A pass of several rows needs no row ahead of it, and does nothing while `unless[0]`."""

    def energy(self) -> Pass: ...

    def raise_failure(self) -> None: ...


def to_floats(numbers: Iterable[Fraction], option: str) -> Floats:
    try:
        values = np.array([float(number) for number in numbers])
    except OverflowError:
        values = np.array([np.inf])
    if (np.abs(values) > LARGEST_INPUT).any():
        raise InputError(f"is past the limit of {LARGEST_INPUT:g} for a simulation", option)
    return values


@dataclass(frozen=True)
class Quadratic:
    """U = x' H x / 2, where H = basis diag(curvatures) basis'."""

    # Of length 1 if they are all equal.
    curvatures: Floats
    basis: Floats | None

    def is_same(self, other: object) -> bool:
        return isinstance(other, Quadratic) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )

    def evaluator(self, tile: Floats) -> None:
        """None is needed: the force is part of each move."""


def read_quadratic(
    value: NumberLike | MatrixLike | Hessian, dimension: int, option: str
) -> Quadratic:
    """From one curvature, or from a Hessian."""
    if np.isscalar(value) and not (isinstance(value, str) and set(value) & set(",;(")):
        return Quadratic(to_floats([read_number(value, option)], option), None)  # type: ignore[arg-type]
    hessian = read_hessian(value, option)  # type: ignore[arg-type]
    if hessian.dimension not in (1, dimension):
        raise InputError(
            f"has {hessian.dimension} rows, but the state has {dimension} position(s)", option
        )
    to_floats(hessian.entries.values(), option)
    if not hessian.is_diagonal:
        return Quadratic(*np.linalg.eigh(hessian.to_array()))
    diagonal = hessian.diagonal
    return Quadratic(to_floats(diagonal[:1] if len(set(diagonal)) == 1 else diagonal, option), None)


@dataclass(frozen=True)
class PythonPotential:
    """A user's gradient and, for a Metropolis test, U itself. The compiled loop calls back."""

    gradient: UserFunction
    energy: UserFunction | None
    # Whether they take many points at once, as an array (points, d).
    vectorized: bool

    def evaluator(self, tile: Floats) -> Evaluator:
        return _Callbacks(self, tile)

    def evaluate(self, function: UserFunction, points: Floats, size: int, option: str) -> Floats:
        # Each result is copied at once, since a function may reuse its output array.
        values = np.asarray(
            function(points) if self.vectorized else [np.array(function(x)) for x in points]
        )
        shapes = [(len(points), size), *[(len(points),)] * (size == 1)]
        if values.dtype.kind not in "fiu" or values.shape not in shapes:
            got = values.shape if self.vectorized else values.shape[1:]
            raise InputError(
                f"must return {size} real number(s) for each point, "
                f"got shape {got} of {values.dtype}",
                option,
            )
        return values.reshape(len(points), size).astype(float)


class _Callback:
    def __init__(self, function: Callable[[int, int], None]) -> None:
        self._pointer = _CALLBACK(function)
        self.address = ctypes.cast(self._pointer, ctypes.c_void_p).value or 0


class _Callbacks:
    def __init__(self, potential: PythonPotential, tile: Floats) -> None:
        self._potential, self._tile = potential, tile
        self._failures: list[BaseException] = []

    def force(self, chains: int, unless: Floats | None = None) -> Pass:
        return self._call(self._potential.gradient, "gradient", FORCE, len(self._tile), -1, chains)

    def energy(self) -> Pass:
        assert self._potential.energy is not None
        return self._call(self._potential.energy, "energy", ENERGY, 1, 1, 2)

    def raise_failure(self) -> None:
        if self._failures:
            raise self._failures.pop()

    def _call(
        self, function: UserFunction, option: str, field: int, rows: int, sign: int, chains: int
    ) -> Pass:
        # (chain, pair, coordinate)
        fields = self._tile.reshape(len(self._tile), -1, LANES).transpose(1, 2, 0)
        sources, targets = fields[:chains], fields[field // LANES :][:chains, :, :rows]

        def run(count: int, _: int) -> None:
            # An exception cannot cross compiled code, so it waits until the loop returns.
            try:
                if not self._failures:
                    points = np.array(sources[:, :count], order="C").reshape(chains * count, -1)
                    values = self._potential.evaluate(function, points, rows, option)
                    targets[:, :count] = sign * values.reshape(chains, count, rows)
            except BaseException as error:
                self._failures.append(error)

        return Pass([Instruction(_Callback(run))])


Potential: TypeAlias = Quadratic | FormulaPotential | PythonPotential
