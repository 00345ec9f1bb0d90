"""What a number system must offer for a scheme's coefficients to be written over it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from math import factorial
from typing import Any, TypeAlias

# A SymPy expression, an mpmath number, a ball, a float or an array of floats.
Scalar: TypeAlias = Any


@dataclass(frozen=True)
class Relaxation:
    """The function (polynomial(z) + sum of weight e^(-rate z)) / z^order, of z = gamma t.

    Each one here is entire, positive and decreasing. Its closed form cancels for small z, so it is
    kept as data, from which an inexact arithmetic takes the Taylor series.
    """

    polynomial: tuple[int, ...]
    weight_and_rate: tuple[tuple[int, int], ...]
    order: int

    def taylor_coefficient(self, degree: int) -> Fraction:
        power = degree + self.order
        total = sum(weight * (-rate) ** power for weight, rate in self.weight_and_rate)
        return Fraction(total, factorial(power))


# The mean of e^(-s) over [0, z].
MEAN_DECAY = Relaxation((1,), ((-1, 1),), order=1)
# The distance that a unit force moves a damped particle in time t, over t^2.
FORCED_DRIFT = Relaxation((-1, 1), ((1, 1),), order=2)
# The variance of a damped free particle's position after time t, over gamma t^3.
POSITION_SPREAD = Relaxation((-3, 2), ((4, 1), (-1, 2)), order=3)


class Arithmetic(ABC):
    """A number system. Its numbers support + - * / ** among themselves and with `int`."""

    @abstractmethod
    def number(self, value: Fraction | int) -> Scalar: ...

    @abstractmethod
    def exp(self, z: Scalar) -> Scalar: ...

    @abstractmethod
    def sqrt(self, z: Scalar) -> Scalar: ...

    def relaxation(self, function: Relaxation, z: Scalar) -> Scalar:
        total = sum(term * z**degree for degree, term in enumerate(function.polynomial))
        total += sum(weight * self.exp(-rate * z) for weight, rate in function.weight_and_rate)
        return total / z**function.order
