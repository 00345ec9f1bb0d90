"""Theorem 5.1 and the exact TV for a chain z_k = A_k z_(k-1) + B_k xi_k of the user's own."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, Generic

from flint import arb, arb_mat, fmpq_mat

from kinverify.model.arithmetic import Real
from kinverify.model.errors import InputError
from kinverify.model.numbers import VectorLike, read_vector
from kinverify.model.progress import progress
from kinverify.numeric.arithmetic.balls import BALLS, as_fraction, rational
from kinverify.numeric.arithmetic.rounded import Rigorous, UndefinedError
from kinverify.numeric.quadratics.hessians import MatrixLike, read_matrix

MAX_VARYING_ENTRIES = 5_000_000
MAX_MATRICES_BYTES = 100_000_000
_KEYS = ("transitions", "noises")


@dataclass(frozen=True)
class MatrixArithmetic(Generic[Real]):
    """A library's own large matrices, which multiply by `*`."""

    numbers: Rigorous[Real]
    convert: Callable[[fmpq_mat], Any]
    # m' G^-1 m, from G and the column m.
    inverse_form: Callable[[Any, Any], Real]
    ball_of: Callable[[Real], arb] = arb


BALL_MATRICES = MatrixArithmetic(
    BALLS, arb_mat, lambda gramian, m: (m.transpose() * gramian.solve(m, nonstop=True))[0, 0]
)


@dataclass(frozen=True)
class _ComposedSteps:
    """Consecutive steps as one. Products taken by halves keep balls narrow and fractions cheap.

    Unlike a `Kernel`, it holds a library's own matrices, since these may be large.
    """

    transition: Any
    covariance: Any
    halves: "tuple[_ComposedSteps, _ComposedSteps] | None" = None

    @staticmethod
    def joining(steps: Sequence["_ComposedSteps"]) -> "_ComposedSteps":
        if len(steps) == 1:
            return steps[0]
        middle = len(steps) // 2
        early, late = _ComposedSteps.joining(steps[:middle]), _ComposedSteps.joining(steps[middle:])
        carried = late.transition * early.covariance * late.transition.transpose()
        return _ComposedSteps(
            late.transition * early.transition, carried + late.covariance, (early, late)
        )

    def single_steps(self, gap: Any) -> Iterator[tuple[Any, Any]]:
        """Each step's covariance, and the gap after it."""
        if self.halves is None:
            yield self.covariance, self.transition * gap
        else:
            early, late = self.halves
            yield from early.single_steps(gap)
            yield from late.single_steps(early.transition * gap)


@dataclass(frozen=True)
class VaryingChain:
    """Rational matrices: the transitions, and the covariances B_k B_k'."""

    steps: tuple[_ComposedSteps, ...]
    gap: fmpq_mat

    def energy(self, matrices: MatrixArithmetic[Real]) -> Real | Fraction | None:
        """None if the noise cannot reach the gap."""
        if self._first_singular_noise is None and self._gap_vanishes:
            return Fraction(0)
        whole = self._rounded(matrices)
        mean = whole.transition * matrices.convert(self.gap)
        energy = matrices.inverse_form(whole.covariance, mean)
        if self._first_singular_noise is None or matrices.ball_of(energy) > 0:
            return energy
        return self._exact_energy()

    def one_shot_energy(self, matrices: MatrixArithmetic[Real]) -> Real | Fraction:
        if self._first_singular_noise is not None and any(self.gap.entries()):
            raise UndefinedError(
                f"Theorem 5.1 needs non-singular noise, and B_{self._first_singular_noise} is "
                "singular"
            )
        if self._gap_vanishes:
            return Fraction(0)
        theta = matrices.numbers.number(0)
        with progress("summing the one-shot series", len(self.steps)) as advance:
            for step in self._rounded(matrices).single_steps(matrices.convert(self.gap)):
                theta += 1 / matrices.inverse_form(*step)
                advance(1)
        return 1 / theta

    def _rounded(self, matrices: MatrixArithmetic[Real]) -> _ComposedSteps:
        convert = matrices.convert
        return _ComposedSteps.joining(
            [
                _ComposedSteps(convert(step.transition), convert(step.covariance))
                for step in self.steps
            ]
        )

    @cached_property
    def _first_singular_noise(self) -> int | None:
        steps = enumerate(self.steps, start=1)
        return next((k for k, step in steps if step.covariance.det() == 0), None)

    @cached_property
    def _gap_vanishes(self) -> bool:
        if all(step.transition.det() != 0 for step in self.steps):
            return not any(self.gap.entries())
        return not any((self._in_fractions.transition * self.gap).entries())

    @cached_property
    def _in_fractions(self) -> _ComposedSteps:
        return _ComposedSteps.joining(self.steps)

    def _exact_energy(self) -> Fraction | None:
        """m' u for any solution of G u = m. With none, the noise cannot reach the gap."""
        whole, size = self._in_fractions, self.gap.nrows()
        mean = (whole.transition * self.gap).entries()
        rows = zip(whole.covariance.tolist(), mean, strict=True)
        reduced, rank = fmpq_mat([[*row, entry] for row, entry in rows]).rref()
        energy = rational(0)
        for row in reduced.tolist()[:rank]:
            pivot = next(column for column, entry in enumerate(row) if entry)
            if pivot == size:
                return None
            energy += mean[pivot] * row[size]
        return as_fraction(energy)


def read_varying_chain(
    transitions: Iterable[MatrixLike] | None, noises: Iterable[MatrixLike] | None, gap: VectorLike
) -> VaryingChain:
    column = fmpq_mat([[rational(entry)] for entry in read_vector(gap, "gap")])
    matrices, factors = _read_matrices(transitions, "transitions"), _read_matrices(noises, "noises")
    size = matrices[0].nrows()
    if len(factors) != len(matrices):
        raise InputError(
            f"must have one matrix for each of the {len(matrices)} steps, got {len(factors)}",
            "noises",
        )
    for k, (matrix, factor) in enumerate(zip(matrices, factors, strict=True), start=1):
        if (matrix.nrows(), matrix.ncols()) != (size, size):
            raise InputError(f"must all be {size} by {size}, but A_{k} is not", "transitions")
        if factor.nrows() != size:
            raise InputError(f"must all have {size} rows, but B_{k} does not", "noises")
    if column.nrows() != size:
        raise InputError(f"must have {size} numbers, got {column.nrows()}", "gap")
    covariances = (factor * factor.transpose() for factor in factors)
    return VaryingChain(tuple(map(_ComposedSteps, matrices, covariances)), column)


def load_varying_chain(matrices: str | Path | Mapping[str, Any], gap: VectorLike) -> VaryingChain:
    """From a JSON file, or from the mapping that such a file holds."""
    document = _load_json(Path(matrices)) if isinstance(matrices, str | Path) else matrices
    if not isinstance(document, Mapping) or set(document) != set(_KEYS):
        raise InputError('must be an object with the keys "transitions" and "noises"', "matrices")
    try:
        return read_varying_chain(document["transitions"], document["noises"], gap)
    except InputError as error:
        if error.option not in _KEYS:
            raise
        raise InputError(f"has a fault: {error}", "matrices") from None


def _load_json(path: Path) -> object:
    with path.open("rb") as file:
        content = file.read(MAX_MATRICES_BYTES + 1)
    if len(content) > MAX_MATRICES_BYTES:
        raise InputError(f"is larger than the limit of {MAX_MATRICES_BYTES:,} bytes", "matrices")
    try:
        # Numbers stay text, so that they are read exactly.
        return json.loads(content, parse_float=str, parse_int=str)
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not valid JSON: {error}", "matrices") from None


def _read_matrices(given: Iterable[MatrixLike] | None, option: str) -> list[fmpq_mat]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise InputError("must be a list of matrices, one for each step", option)
    matrices, entries = [], 0
    for value in given:
        rows = read_matrix(value, option)
        entries += len(rows) * len(rows[0])
        if entries > MAX_VARYING_ENTRIES:
            raise InputError(f"has more entries than the limit of {MAX_VARYING_ENTRIES:,}", option)
        matrices.append(fmpq_mat([list(map(rational, row)) for row in rows]))
    if not matrices:
        raise InputError("must have at least one matrix", option)
    return matrices
