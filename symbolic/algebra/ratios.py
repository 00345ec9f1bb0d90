"""Quotients of polynomials in lowest terms, on FLINT's multivariate polynomials."""

from dataclasses import dataclass
from itertools import compress, count
from typing import Any, TypeAlias

from flint import fmpq

Polynomial: TypeAlias = Any


@dataclass(frozen=True, slots=True)
class Ratio:
    top: Polynomial
    bottom: Polynomial

    @staticmethod
    def of(polynomial: Polynomial) -> "Ratio":
        return Ratio(polynomial, polynomial.context().constant(1))

    def like(self, value: "Operand") -> "Ratio":
        """A number as a quotient in the same variables."""
        return value if isinstance(value, Ratio) else Ratio.of(self.top.context().constant(value))

    def __add__(self, operand: "Operand") -> "Ratio":
        other = self.like(operand)
        if other.bottom.is_one():
            return Ratio(self.top + other.top * self.bottom, self.bottom)
        shared = self.bottom.gcd(other.bottom)
        mine, theirs = self.bottom / shared, other.bottom / shared
        top = self.top * theirs + other.top * mine
        common = top.gcd(shared)
        return Ratio(top / common, mine * (other.bottom / common))

    def __neg__(self) -> "Ratio":
        return Ratio(-self.top, self.bottom)

    def __sub__(self, other: "Operand") -> "Ratio":
        return self + -other

    def __rsub__(self, other: "Operand") -> "Ratio":
        return -self + other

    def __mul__(self, operand: "Operand") -> "Ratio":
        other = self.like(operand)
        if self.bottom.is_one() and other.bottom.is_one():
            return Ratio(self.top * other.top, self.bottom)
        first, second = self.top.gcd(other.bottom), other.top.gcd(self.bottom)
        return Ratio(
            (self.top / first) * (other.top / second),
            (self.bottom / second) * (other.bottom / first),
        )

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: "Operand") -> "Ratio":
        return self * self.like(other) ** -1

    def __rtruediv__(self, other: "Operand") -> "Ratio":
        return self**-1 * other

    def __pow__(self, power: int) -> "Ratio":
        if power >= 0:
            return Ratio(self.top**power, self.bottom**power)
        if self.top.is_zero():
            raise ZeroDivisionError("a denominator is identically zero")
        # Denominators are kept monic, or their constant factors would pile up.
        scale = self.top.leading_coefficient()
        return Ratio((self.bottom / scale) ** -power, (self.top / scale) ** -power)

    @property
    def size(self) -> int:
        return len(self.top) + len(self.bottom)

    @property
    def variables(self) -> set[int]:
        return variables_of(self.top) | variables_of(self.bottom)

    @property
    def constant(self) -> fmpq | None:
        """Its value, if it is a number."""
        if not (self.top.is_constant() and self.bottom.is_constant()):
            return None
        return sum((self.top / self.bottom).coeffs(), fmpq(0))

    def multiple_of(self, other: "Ratio") -> fmpq | None:
        """The number that it is times another, if there is one."""
        return (self / other).constant if len(self.top) in (0, len(other.top)) else None

    def substituted(self, variable: int, value: "Ratio") -> "Ratio":
        if variable not in self.variables:
            return self
        degree = max(self.top.degrees()[variable], self.bottom.degrees()[variable])
        top, bottom = (cleared(part, variable, value, degree) for part in (self.top, self.bottom))
        return Ratio.of(top) / Ratio.of(bottom)


Operand: TypeAlias = Ratio | fmpq | int


class TooLargeError(ArithmeticError):
    """A polynomial has grown past the size that the caller has a use for."""


def variables_of(polynomial: Polynomial) -> set[int]:
    return set() if polynomial.is_zero() else set(compress(count(), polynomial.degrees()))


def cleared(polynomial: Polynomial, variable: int, value: Ratio, degree: int) -> Polynomial:
    """The polynomial at a value of one variable, times this power of that value's denominator."""
    parts = coefficients(polynomial, variable)
    total, scale = 0 * polynomial, value.bottom ** (degree + 1 - len(parts))
    for part in reversed(parts):
        total, scale = total * value.top + part * scale, scale * value.bottom
    return total


def coefficients(polynomial: Polynomial, variable: int) -> list[Polynomial]:
    """The coefficients of the powers of one variable, lowest first."""
    found = []
    while not polynomial.is_zero():
        found.append(polynomial.subs({variable: 0}))
        polynomial = (polynomial - found[-1]) / polynomial.context().gen(variable)
    return found
