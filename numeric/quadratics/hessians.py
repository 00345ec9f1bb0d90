"""Reading the symmetric Hessian of a quadratic potential, exactly."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from kinverify.model.errors import InputError
from kinverify.model.limits import MAX_DIMENSION
from kinverify.model.numbers import VectorLike, read_number, read_vector, write_number

MatrixLike: TypeAlias = str | Iterable[VectorLike]
_ZERO = Fraction(0)


@dataclass(frozen=True)
class Hessian:
    dimension: int
    # The non-zero entries, by row and column.
    entries: Mapping[tuple[int, int], Fraction]

    @staticmethod
    def from_diagonal(diagonal: tuple[Fraction, ...]) -> "Hessian":
        return Hessian(len(diagonal), {(i, i): entry for i, entry in enumerate(diagonal) if entry})

    @staticmethod
    def isotropic(alpha: Fraction, dimension: int) -> "Hessian":
        return Hessian.from_diagonal((alpha,) * dimension)

    @property
    def is_diagonal(self) -> bool:
        return all(row == column for row, column in self.entries)

    @property
    def diagonal(self) -> tuple[Fraction, ...]:
        return tuple(self.entries.get((i, i), Fraction(0)) for i in range(self.dimension))

    def to_array(self) -> Any:
        import numpy as np

        array = np.zeros((self.dimension, self.dimension))
        for place, entry in self.entries.items():
            array[place] = float(entry)
        return array


def read_matrix(value: MatrixLike, option: str) -> tuple[tuple[Fraction, ...], ...]:
    """Rows of equal length, from a nested sequence or from text such as '2,1;1,3'.

    >>> read_matrix("[[2, 1], [1, 3]]", "hessian") == read_matrix("2,1; 1,3;", "hessian")
    True
    """
    if isinstance(value, str):
        value = re.split(r"\s*\]\s*[,;]?\s*\[|\s*;\s*|\s*\n\s*", value.strip().rstrip(";"))
    given = list(value) if _is_sequence(value) else [value]
    if len(given) > MAX_DIMENSION:
        raise InputError(f"has more rows than the limit of {MAX_DIMENSION:,}", option)
    rows = tuple(_read_row(row, option) for row in given)
    if not rows or not rows[0]:
        raise InputError("is empty", option)
    if any(len(row) != len(rows[0]) for row in rows):
        raise InputError("has rows of different lengths", option)
    return rows


def _is_sequence(value: object) -> bool:
    """A mapping is not: its keys would be read as the entries."""
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _read_row(row: Any, option: str) -> tuple[Fraction, ...]:
    if not _is_sequence(row):
        return read_vector(row if isinstance(row, str) else [row], option)
    # Large matrices are mostly zeros, which need no reading.
    return tuple(
        _ZERO if isinstance(entry, float) and entry == 0 else read_number(entry, option)
        for entry in row
    )


def read_hessian(value: MatrixLike | Hessian, option: str = "hessian") -> Hessian:
    """A symmetric matrix, by its rows or as 'diag(1,100)'.

    >>> read_hessian("diag(1, 100)") == read_hessian([[1, 0], [0, 100]])
    True
    """
    if isinstance(value, Hessian):
        return value
    if isinstance(value, str) and value.strip().lower().startswith("diag"):
        diagonal = read_vector(value.strip()[len("diag") :], option)
        if len(diagonal) > MAX_DIMENSION:
            raise InputError(f"has more rows than the limit of {MAX_DIMENSION:,}", option)
        return Hessian.from_diagonal(diagonal)
    rows = read_matrix(value, option)
    if len(rows) != len(rows[0]):
        raise InputError(
            f"must be square, such as '2,1;1,3' or 'diag(1,100)', got {len(rows)} by "
            f"{len(rows[0])}",
            option,
        )
    entries = {(i, j): entry for i, row in enumerate(rows) for j, entry in enumerate(row) if entry}
    for (i, j), entry in entries.items():
        if rows[j][i] is not entry and rows[j][i] != entry:
            raise InputError(
                f"must be symmetric, but entry ({i + 1},{j + 1}) is {write_number(entry)} "
                f"and entry ({j + 1},{i + 1}) is {write_number(rows[j][i])}; "
                "to remove rounding errors, average it with its transpose",
                option,
            )
    return Hessian(len(rows), entries)
