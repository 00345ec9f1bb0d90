"""Small square matrices over any arithmetic."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import is_dataclass
from math import isqrt
from operator import add, mul, sub
from typing import Any, Generic, TypeAlias

from kinverify.model.arithmetic import ABSENT, UNIT, Real
from kinverify.model.flows import Rows
from kinverify.numeric.arithmetic.rounded import power

Vector: TypeAlias = tuple[Real, ...]


def dot(first: Iterable[Real], second: Iterable[Real]) -> Real:
    products = map(mul, first, second)
    total: Real = sum(products, next(products))
    return total


class Matrix(Generic[Real]):
    """`Matrix(*entries)`, row by row, in the order of a scheme's state. It is never changed.

    >>> (Matrix(1, 2, 0, 1) @ Matrix(1, 3, 0, 1)).rows, Matrix.diagonal((2, 3, 4)).determinant
    (((1, 5), (0, 1)), 24)
    """

    __slots__ = ("entries",)

    def __init__(self, *entries: Real | int) -> None:
        self.entries: tuple[Real, ...] = entries  # type: ignore[assignment]

    @staticmethod
    def from_rows(rows: Iterable[Iterable[Real]]) -> "Matrix[Real]":
        return Matrix(*[entry for row in rows for entry in row])

    @staticmethod
    def diagonal(entries: Sequence[Real]) -> "Matrix[Real]":
        places = range(len(entries))
        return Matrix(*[entries[i] if i == j else ABSENT for i in places for j in places])

    @staticmethod
    def identity(size: int) -> "Matrix[Any]":
        return Matrix.diagonal([UNIT] * size)

    @staticmethod
    def outer(column: Vector[Real], row: Vector[Real]) -> "Matrix[Real]":
        return Matrix(*[left * right for left in column for right in row])

    @property
    def size(self) -> int:
        return isqrt(len(self.entries))

    @property
    def xx(self) -> Real:
        return self.entries[0]

    @property
    def xv(self) -> Real:
        return self.entries[1]

    @property
    def vx(self) -> Real:
        return self.entries[self.size]

    @property
    def vv(self) -> Real:
        return self.entries[self.size + 1]

    @property
    def rows(self) -> Rows[Real]:
        size = self.size
        return tuple([self.entries[i : i + size] for i in range(0, size * size, size)])

    @property
    def transpose(self) -> "Matrix[Real]":
        if len(self.entries) == 4:
            a, b, c, d = self.entries
            return Matrix(a, c, b, d)
        return Matrix.from_rows(zip(*self.rows, strict=True))

    @property
    def determinant(self) -> Real:
        if len(self.entries) == 4:
            a, b, c, d = self.entries
            return a * d - b * c
        return dot(self.rows[0], (self._cofactor(0, j) for j in range(self.size)))

    @property
    def trace(self) -> Real:
        first, *others = self.entries[:: self.size + 1]
        return sum(others, first)

    @property
    def adjugate(self) -> "Matrix[Real]":
        if len(self.entries) == 4:
            a, b, c, d = self.entries
            return Matrix(d, -b, -c, a)
        places = range(self.size)
        return Matrix(*[self._cofactor(j, i) for i in places for j in places])

    @property
    def inverse(self) -> "Matrix[Real]":
        return self.adjugate.scaled(1 / self.determinant)

    @property
    def discriminant(self) -> Real:
        """The square of the difference between the eigenvalues of a 2x2 matrix."""
        a, b, c, d = self.entries
        split = a - d
        return split * split + 4 * b * c

    def block(self, places: Sequence[int]) -> "Matrix[Real]":
        rows = self.rows
        return Matrix(*[rows[i][j] for i in places for j in places])

    def _cofactor(self, row: int, column: int) -> Real:
        size = self.size
        rest = [e for k, e in enumerate(self.entries) if k // size != row and k % size != column]
        minor: Real = Matrix(*rest).determinant if rest else UNIT
        return -minor if (row + column) % 2 else minor

    def __add__(self, other: "Matrix[Real]") -> "Matrix[Real]":
        return Matrix(*map(add, self.entries, other.entries))

    def __sub__(self, other: "Matrix[Real]") -> "Matrix[Real]":
        return Matrix(*map(sub, self.entries, other.entries))

    def __matmul__(self, other: "Matrix[Real]") -> "Matrix[Real]":
        # Written out for the size on which nearly all the time is spent.
        if len(self.entries) == 4:
            (a, b, c, d), (p, q, r, s) = self.entries, other.entries
            return Matrix(a * p + b * r, a * q + b * s, c * p + d * r, c * q + d * s)
        columns = other.transpose.rows
        return Matrix(*[dot(row, column) for row in self.rows for column in columns])

    def then(self, later: "Matrix[Real]") -> "Matrix[Real]":
        return later @ self

    def power(self, n: int) -> "Matrix[Real]":
        return power(self, n) if n else Matrix.identity(self.size)

    def scaled(self, factor: Real | int) -> "Matrix[Real]":
        return Matrix(*[entry * factor for entry in self.entries])

    def apply(self, *vector: Real) -> Vector[Real]:
        if len(self.entries) == 4:
            (a, b, c, d), (x, v) = self.entries, vector
            return a * x + b * v, c * x + d * v
        return tuple([dot(row, vector) for row in self.rows])

    def form(self, *vector: Real) -> Real:
        """The quadratic form at a vector."""
        if len(self.entries) == 4:
            (a, b, c, d), (x, v) = self.entries, vector
            return a * x * x + (b + c) * x * v + d * v * v
        return dot(vector, self.apply(*vector))

    def inverse_form(self, x: Real, v: Real) -> Real:
        """The quadratic form of a symmetric 2x2 matrix's inverse, as a sum of two squares."""
        slope = self.xv / self.xx
        rest = v - slope * x
        return x * x / self.xx + rest * rest / (self.vv - slope * self.xv)

    def carry(
        self, covariance: "Matrix[Real]", plus: "Matrix[Real] | None" = None
    ) -> "Matrix[Real]":
        """The covariance of this matrix times a vector with the given one, plus a symmetric one."""
        half = self @ covariance
        if len(self.entries) != 4:
            return half @ self.transpose if plus is None else half @ self.transpose + plus
        (a, b, c, d), (p, q, r, s) = self.entries, half.entries
        xx, xv, vv = p * a + q * b, p * c + q * d, r * c + s * d
        if plus is not None:
            xx, xv, vv = xx + plus.entries[0], xv + plus.entries[1], vv + plus.entries[3]
        return Matrix(xx, xv, xv, vv)

    def __repr__(self) -> str:
        return f"Matrix{self.entries}"


def entrywise(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Apply a function to the matching entries of nested dataclasses."""
    if first is None:
        return None
    if isinstance(first, Matrix):
        return Matrix(*map(function, first.entries, *(other.entries for other in others)))
    if not is_dataclass(first):
        return function(first, *others)
    parts = (
        entrywise(function, *(getattr(one, field) for one in (first, *others)))
        for field in first.__dataclass_fields__
    )
    return type(first)(*parts)  # type: ignore[misc]


IDENTITY: Matrix[Any] = Matrix(1, 0, 0, 1)
ZERO: Matrix[Any] = Matrix(0, 0, 0, 0)
