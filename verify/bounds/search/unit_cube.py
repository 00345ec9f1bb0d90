"""The ranges of a problem as a unit cube, and float points in it as exact ones."""

from collections.abc import Callable, Iterator
from decimal import Context
from fractions import Fraction

import numpy as np

from kinverify.numeric.arithmetic.floats import Array
from kinverify.verify.bounds.problem import Point, Problem

# An end of this size stands for infinity.
INFINITE = 1e300
# How far a search goes towards an end at infinity, or towards an open end at 0.
REACH = 1e100
# A range that reaches 0 is logarithmic down to this share of its size, and linear below.
_LINEAR_SHARE = 1e-7
# Beyond this many e-folds, the scale towards a limit is logarithmic twice over.
_CORE = 3.5


class Scale:
    """Maps [0, 1] onto the values between two ends, which may differ from point to point.

    It is logarithmic away from 0. Towards a limit, it gives most of its length to moderate values.
    """

    def __init__(
        self, low: Array, high: Array, avoids_zero: Array = False, most: float = INFINITE
    ) -> None:
        sizes = np.abs([low, high])
        is_infinite, is_limit = sizes >= INFINITE, (sizes == 0) & avoids_zero
        finite_size = np.where(is_infinite, 0, sizes).max(axis=0)
        self.anchor = np.where(finite_size > 0, finite_size, 1.0)
        self.has_limit = is_infinite | is_limit
        self.is_stretched = self.has_limit.any(axis=0)
        far = np.minimum(self.anchor * REACH, INFINITE / 2)
        near = np.maximum(self.anchor / REACH, 1 / INFINITE)
        ends = np.where(is_infinite, np.sign([low, high]) * far, [low, high])
        self.low, self.high = np.minimum(np.where(is_limit, [near, -near], ends), most)
        has_zero = (self.low <= 0) & (self.high >= 0)
        smaller = np.minimum(np.abs(self.low), np.abs(self.high))
        self.knee = np.where(has_zero, _LINEAR_SHARE * self.anchor, smaller / 8)
        self.centre = np.arcsinh(self.anchor / self.knee)
        self.start = self._height(self.low)
        self.length = np.maximum(self._height(self.high) - self.start, 1e-300)

    def _height(self, values: Array) -> Array:
        folds = np.arcsinh(values / self.knee)
        if not self.is_stretched.any():
            return folds
        outward = np.arcsinh((np.abs(folds) - self.centre) / _CORE)
        stretched = np.sign(folds) * (outward + np.arcsinh(self.centre / _CORE))
        return np.where(self.is_stretched, stretched, folds)

    def to_unit(self, values: Array) -> Array:
        return np.where(values == self.high, 1.0, (self._height(values) - self.start) / self.length)

    def from_unit(self, unit: Array) -> Array:
        height = self.start + self.length * np.clip(unit, 0, 1)
        outward = np.where(self.is_stretched, np.abs(height) - np.arcsinh(self.centre / _CORE), 0)
        stretched = np.sign(height) * (self.centre + _CORE * np.sinh(outward))
        values = self.knee * np.sinh(np.where(self.is_stretched, stretched, height))
        values = np.where(np.abs(height) < 1e-13, 0.0, values)
        values = np.clip(values, self.low, self.high)
        return np.where(unit <= 0, self.low, np.where(unit >= 1, self.high, values))


class Region:
    """Points are arrays with a row each, and a column for each of the problem's axes."""

    def __init__(self, problem: Problem) -> None:
        self.names = problem.axes
        self.ranges = [problem.ranges[name] for name in self.names]
        self.low, self.high = np.array(self.ranges, dtype=float).reshape(-1, 2).T
        self.whole = np.array([problem.is_whole(name) for name in self.names], dtype=bool)

    def to_unit(self, points: Array) -> Array:
        return Scale(self.low, self.high).to_unit(points)

    def clipped(self, points: Array) -> Array:
        return np.clip(np.where(self.whole, np.rint(points), points), self.low, self.high)

    def exact(self, point: Array) -> dict[str, Fraction]:
        """The float nearest to an end of a range stands for that exact end."""
        return {
            name: low if value == float(low) else high if value == float(high) else Fraction(value)
            for name, (low, high), value in zip(self.names, self.ranges, point, strict=True)
        }

    def shortened(self, point: Point, serves: Callable[[Point], bool]) -> dict[str, Fraction]:
        """A point that still serves, with as few digits as rounding allows."""
        ranges = dict(zip(self.names, self.ranges, strict=True))
        best = dict(point)
        # Parameters that are equal, as on a face of the hypotheses, are first rounded together.
        groups = [
            [name for name in ranges if float(point[name]) == float(point[one])] for one in ranges
        ]
        shared = dict.fromkeys(tuple(group) for group in groups if len(group) > 1)
        for names in (*shared, *((name,) for name in ranges)):
            low = max(ranges[name].low for name in names)
            high = min(ranges[name].high for name in names)
            for value in dict.fromkeys(_roundings(best[names[0]], low, high)):
                trial = best | dict.fromkeys(names, value)
                if trial == best or serves(trial):
                    best = trial
                    break
        return best


def _roundings(value: Fraction, low: Fraction, high: Fraction) -> Iterator[Fraction]:
    if low <= 0 <= high and abs(value) < min(high - low, Fraction(REACH)) / 1000:
        yield Fraction(0)
    for digits in range(1, 18):
        for rounding in ("ROUND_HALF_EVEN", "ROUND_FLOOR", "ROUND_CEILING"):
            yield min(max(rounded(value, digits, rounding), low), high)


def rounded(value: Fraction, digits: int, rounding: str = "ROUND_HALF_EVEN") -> Fraction:
    """
    >>> rounded(Fraction(2, 3), 2, "ROUND_FLOOR")
    Fraction(33, 50)
    """
    return Fraction(Context(digits, rounding).divide(value.numerator, value.denominator))
