"""Rigorous enclosures of a function over many boxes at once, as a power law times an interval.

Products of powers of the parameters are exact on boxes of any width, and sums have errors of second
order, so a claim's scaling is used without being stated. With no axes, an enclosure is an interval
at a point, with an exponent that never overflows. The methods are named as Arb's are, so that a
quantity is written once for both. `outward_rounding` describes the rows.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from kinverify.numeric.arithmetic import outward_rounding as rounding
from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.arithmetic.outward_rounding import HIGH, LOW, SCALE, SLOPES, ULP

Operand: TypeAlias = "Enclosure | int | Fraction"

# NumPy's exp and log are right to 4 units in the last place, and this allows twice as many.
PAD = 8 * ULP
LOG_2 = float(np.log(2))


class Enclosure:
    __slots__ = ("rows",)

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    @staticmethod
    def of(low: Array, high: Array, scale: Array, slopes: Array, blame: Array) -> "Enclosure":
        count = max(np.size(low), np.size(high), np.size(scale), len(slopes), len(blame))
        axes = slopes.shape[1]
        rows = np.empty((count, SLOPES + 2 * axes))
        rows[:, LOW], rows[:, HIGH], rows[:, SCALE] = low, high, scale
        if axes:
            rows[:, SLOPES : SLOPES + axes] = slopes
            rows[:, SLOPES + axes :] = np.where(blame < 1e18, blame, 1e18)
            rows[~np.isfinite(slopes).all(axis=1) | np.zeros(count, bool), : SLOPES + axes] = np.nan
            np.nan_to_num(rows[:, SCALE : SLOPES + axes], copy=False)
        rounding.normalise(rows)
        return Enclosure(rows)

    @staticmethod
    def between(low: Array, high: Array, axes: int) -> "Enclosure":
        return Enclosure.of(low, high, 0, np.zeros((1, axes)), np.zeros((1, axes)))

    @staticmethod
    def from_logs(low: Array, high: Array, slopes: Array, blame: Array) -> "Enclosure":
        """exp(slopes . e) [e^low, e^high], where the slopes may have been rounded once."""
        pad = PAD * (1 + np.abs(slopes).sum(axis=1))
        high = np.maximum(high, -1e15)
        pad = pad + PAD * np.abs(high)
        low, high = low - pad - PAD * np.abs(low), high + pad
        scale = np.where(np.abs(high) < 30, 0, np.rint(high / LOG_2))
        low, high = low - scale * LOG_2, high - scale * LOG_2
        return Enclosure.of(
            np.where(low < -600, 0, np.exp(low)), np.exp(high), scale, slopes, blame
        )

    @staticmethod
    def variable(low: Array, high: Array, axis: int, axes: int) -> "Enclosure":
        """A parameter over [low, high]: a power law if it keeps its sign, else an interval."""
        signed = (np.sign(low) * np.sign(high) > 0) & (low < high)
        centre = np.sign(low) * np.sqrt(np.abs(low)) * np.sqrt(np.abs(high))
        reach = np.maximum(np.abs(np.log(high / centre)), np.abs(np.log(low / centre)))
        slopes, blame = np.zeros((2, len(low), axes))
        slopes[:, axis] = np.where(signed, reach * (1 + PAD) + PAD, 0)
        blame[:, axis] = ~signed & (low < high)
        ends = np.where(signed, centre, low), np.where(signed, centre, high)
        return Enclosure.of(*ends, 0, slopes, blame)

    @property
    def low(self) -> Array:
        return self.rows[:, LOW]

    @property
    def high(self) -> Array:
        return self.rows[:, HIGH]

    @property
    def scale(self) -> Array:
        return self.rows[:, SCALE]

    @property
    def axes(self) -> int:
        return int(self.rows.shape[1] - SLOPES) // 2

    @property
    def slopes(self) -> Array:
        return self.rows[:, SLOPES : SLOPES + self.axes]

    @property
    def blame(self) -> Array:
        return self.rows[:, SLOPES + self.axes :]

    @property
    def steepness(self) -> Array:
        return np.abs(self.slopes).sum(axis=1) * (1 + PAD)

    @property
    def sensitivity(self) -> Array:
        """Roughly, the relative change along each axis."""
        return np.abs(self.slopes) + self.blame

    @property
    def known(self) -> Array:
        return self.low <= self.high

    def logs(self) -> tuple[Array, Array]:
        """log |low 2^scale| and log |high 2^scale|, to a few units in their last place."""
        shift = self.scale * LOG_2
        return np.log(np.abs(self.low)) + shift, np.log(np.abs(self.high)) + shift

    def ends(self, *, whole_box: bool = True) -> tuple[Array, Array]:
        """Floats around every value, or around the factor that the power law multiplies."""
        reach = self.steepness if whole_box else np.zeros(1)
        return (
            -_upper_end(-self.low, self.scale, reach),
            _upper_end(self.high, self.scale, reach),
        )

    def with_ends(self, low: Array, high: Array) -> "Enclosure":
        return Enclosure.of(low, high, self.scale, self.slopes, self.blame)

    def with_blame(self, blame: Array) -> "Enclosure":
        return Enclosure.of(self.low, self.high, self.scale, self.slopes, blame)

    def only(self, valid: Array) -> "Enclosure":
        """Unknown wherever `valid` is false."""
        return self.with_ends(np.where(valid, self.low, np.nan), self.high)

    def take(self, index: Array) -> "Enclosure":
        return self if len(self.rows) == 1 else Enclosure(self.rows.take(index, axis=0))

    def like(self, value: Operand) -> "Enclosure":
        return value if isinstance(value, Enclosure) else constant(value, self.axes)

    def _combine(self, rule: Callable[..., None], other: Operand) -> "Enclosure":
        rows = self.like(other).rows
        out = np.empty(rows.shape if len(self.rows) == 1 else self.rows.shape)
        rule(self.rows, rows, out)
        return Enclosure(out)

    def __add__(self, other: Operand) -> "Enclosure":
        return self if type(other) is int and other == 0 else self._combine(rounding.add, other)

    def __mul__(self, other: Operand) -> Any:
        # A plain 0 or 1 is a term that a flow lacks by its form. Users' numbers are never plain.
        if type(other) is int and -1 <= other <= 1:
            return 0 if other == 0 else self if other == 1 else -self
        return self._combine(rounding.multiply, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Enclosure":
        rows = self.rows.copy()
        rows[:, LOW], rows[:, HIGH] = -self.high, -self.low
        return Enclosure(rows)

    def __sub__(self, other: Operand) -> "Enclosure":
        return self + -other

    def __rsub__(self, other: Operand) -> "Enclosure":
        return -self + other

    def __truediv__(self, other: Operand) -> Any:
        if isinstance(other, Enclosure):
            return self * other.reciprocal()
        return self if other == 1 else self * (1 / Fraction(other))

    def __rtruediv__(self, other: Operand) -> Any:
        return self.reciprocal() * other

    def __abs__(self) -> "Enclosure":
        least = np.maximum(np.maximum(self.low, -self.high), 0)
        return self.with_ends(least, np.maximum(-self.low, self.high))

    def __pow__(self, exponent: int | Fraction) -> "Enclosure":
        """A fractional power needs a base that is not negative."""
        if exponent < 0:
            return (self**-exponent).reciprocal()
        if exponent == 0:
            return self.like(1).only(self.known)
        if exponent == 1:
            return self
        if exponent.denominator == 1:
            root = abs(self) ** (exponent.numerator // 2)
            square: Enclosure = root * root
            return square * self if exponent % 2 else square
        if exponent.denominator == 2:
            return self.sqrt() ** exponent.numerator
        power, (low, high) = float(exponent), self.logs()
        pad = PAD * (50 + np.abs(self.scale))
        logs = power * (low - pad), power * (high + pad)
        return Enclosure.from_logs(*logs, power * self.slopes, power * self.blame).only(
            self.low >= 0
        )

    def reciprocal(self) -> "Enclosure":
        low, high = 1 / self.high, np.where((self.low > 0) | (self.high < 0), 1 / self.low, np.nan)
        return Enclosure.of(*outward(low, high, 2 * ULP), -self.scale, -self.slopes, self.blame)

    def sqrt(self) -> "Enclosure":
        odd = self.scale % 2
        ends = outward(np.sqrt(self.low * (1 + odd)), np.sqrt(self.high * (1 + odd)), 2 * ULP)
        return Enclosure.of(*ends, (self.scale - odd) / 2, self.slopes / 2, self.blame / 2)

    def nonnegative_part(self) -> "Enclosure":
        return self.with_ends(np.maximum(self.low, 0), np.maximum(self.high, 0))


def outward(low: Array, high: Array, pad: Array) -> tuple[Array, Array]:
    return low * (1 - np.sign(low) * pad), high * (1 + np.sign(high) * pad)


def _upper_end(end: Array, scale: Array, reach: Array) -> Array:
    exponent = scale * LOG_2 + np.sign(end) * reach
    exact = (reach == 0) & (np.abs(scale) < 600)
    exponent += np.sign(end) * PAD * (1 + np.abs(scale) + reach)
    value = end * np.exp(np.clip(exponent, -450, 600))
    value = np.where(exponent > 600, np.where(end > 0, np.inf, value), value)
    value = np.where((exponent < -450) & (end < 0), 0, value)
    return np.where(exact, np.ldexp(end, np.where(exact, scale, 0).astype(np.int32)), value)


@lru_cache(maxsize=4096)
def constant(value: Fraction | int, axes: int) -> Enclosure:
    scale = value.numerator.bit_length() - value.denominator.bit_length()
    scale = scale if abs(scale) > 55 else 0
    mantissa = value / Fraction(2) ** scale
    flat = np.zeros((1, axes))
    return Enclosure.of(*floats_around(mantissa), scale, flat, flat)


def floats_around(value: Fraction) -> tuple[float, float]:
    nearest = float(value)
    return (
        nearest if nearest <= value else float(np.nextafter(nearest, -np.inf)),
        nearest if nearest >= value else float(np.nextafter(nearest, np.inf)),
    )


def where(condition: Array, chosen: Enclosure, otherwise: Enclosure) -> Enclosure:
    return Enclosure(np.where(condition[:, None], chosen.rows, otherwise.rows))


def room(small: Enclosure, large: Enclosure) -> tuple[Array, Array]:
    """(r, g) such that small < large at every e with r + g . e > 0. Minus infinity says nothing."""
    top, bottom = small.high, large.low
    side = np.where((top > 0) & (bottom > 0), 1.0, np.where((top < 0) & (bottom < 0), -1.0, 0.0))
    shift, ratio = (large.scale - small.scale) * LOG_2, np.log(bottom / top)
    slopes = side[:, None] * (large.slopes - small.slopes)
    error = PAD * (1 + np.abs(shift) + np.abs(ratio) + np.abs(slopes).sum(axis=1))
    by_sign = np.where((top < bottom) & (top <= 0) & (bottom >= 0), np.inf, -np.inf)
    return np.where(side == 0, by_sign, side * (ratio + shift) - error), slopes


def surely_below(small: Enclosure, large: Enclosure, *, strictly: bool) -> Array:
    spare, slopes = room(small, large)
    below = spare > np.abs(slopes).sum(axis=1) * (1 + PAD)
    if strictly:
        return below
    same_frame = (small.scale == large.scale) & (small.slopes == large.slopes).all(axis=1)
    return below | (small.high <= large.low) & (same_frame | (small.high <= 0) & (large.low >= 0))


def merged(first: Enclosure, second: Enclosure, pick_low: Callable[..., Array]) -> Enclosure:
    """In the first one's frame: the hull with `np.minimum`, and the maximum with `np.maximum`."""
    apart = np.abs(second.slopes - first.slopes)
    reach = apart.sum(axis=1) * (1 + PAD)
    moved = Enclosure.of(second.low, second.high, second.scale, first.slopes, second.blame + apart)
    moved = where(
        reach > 0, moved * Enclosure.from_logs(-reach, reach, 0 * apart, 0 * apart), moved
    )
    scales = [
        np.where((one.low == 0) & (one.high == 0), -1e18, one.scale) for one in (first, moved)
    ]
    scale = np.maximum(*scales)
    lows, highs = zip(
        *(
            (-_upper_end(-one.low, shift, np.zeros(1)), _upper_end(one.high, shift, np.zeros(1)))
            for one, shift in ((first, first.scale - scale), (moved, moved.scale - scale))
        ),
        strict=True,
    )
    blame = np.maximum(first.blame, moved.blame)
    result = Enclosure.of(pick_low(*lows), np.maximum(*highs), scale, first.slopes, blame)
    # A product gives up slopes that are very steep, and then there is no common frame.
    return result.only((moved.slopes == first.slopes).all(axis=1))


def hull(first: Enclosure, second: Enclosure) -> Enclosure:
    return merged(first, second, np.minimum)
