"""A function on one box, as a power law of the parameters times an interval whose ends are Arb's.

It stands for the functions f of e in [-1, 1]^d with f(e) in exp(slopes . e) [low, high]. Any slopes
are valid, so floats may choose them. Only Arb computes the ends.
"""

import operator
from collections.abc import Hashable
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias

from flint import arb

from kinverify.numeric.arithmetic.balls import ball

# Whole numbers of `UNIT`, so that they add exactly. No slopes at all is the empty tuple.
Slopes: TypeAlias = tuple[int, ...]

UNIT_BITS = 64
UNIT = arb((1, -UNIT_BITS))
# Covers the rounding of a new slope on each of up to 100 axes.
ROUNDING = arb(1, (1, 8 - UNIT_BITS))
_SHARE_BITS = 32
# If the slopes of two terms differ by more than this, their sum takes those of the larger.
_STEEP = 30
_ZERO = arb(0)


class PowerBall:
    __slots__ = ("high", "low", "slopes")

    def __init__(self, low: arb, high: arb, slopes: Slopes = ()) -> None:
        self.low, self.high, self.slopes = low, high, slopes

    @staticmethod
    def between(low: arb, high: arb, slopes: Slopes = ()) -> "PowerBall":
        if low.is_finite() and high.is_finite():
            return PowerBall(low.lower(), high.upper(), slopes)
        return UNKNOWN

    @staticmethod
    def parameter(low: float, high: float, axis: int, axes: int) -> "PowerBall":
        """A power law if the range keeps its sign, and otherwise an interval."""
        if low == high or low <= 0 <= high:
            return PowerBall(arb(low), arb(high))
        centre = (arb(low) * high).sqrt().mid() * (1 if low > 0 else -1)
        reach = abs((high / centre).log()).max(abs((low / centre).log()))
        slope = int((reach / UNIT).upper().ceil().unique_fmpz())
        return PowerBall(centre, centre, tuple(slope * (place == axis) for place in range(axes)))

    def ends(self) -> tuple[arb, arb]:
        """Exact numbers around every value on the box."""
        flat = self.in_frame(())
        return flat.low, flat.high

    def in_frame(self, slopes: Slopes) -> "PowerBall":
        """With these slopes, and ends that pay for the difference."""
        if self is UNKNOWN or slopes == self.slopes:
            return self
        growth = size_of(combined(self.slopes, slopes, -1)).exp()
        low = self.low / growth if self.low > 0 else self.low * growth
        high = self.high * growth if self.high > 0 else self.high / growth
        return PowerBall.between(low, high, slopes)

    def with_ends(self, low: arb, high: arb) -> "PowerBall":
        return UNKNOWN if self is UNKNOWN else PowerBall(low, high, self.slopes)

    @property
    def digits(self) -> Hashable:
        """Equal only for equal enclosures. Balls themselves have no hash."""
        return None if self is UNKNOWN else (self.low.man_exp(), self.high.man_exp(), self.slopes)

    @property
    def is_zero(self) -> bool:
        return bool(self.low.is_zero() and self.high.is_zero())

    def __neg__(self) -> "PowerBall":
        return self.with_ends((-self.high).lower(), (-self.low).upper())

    def __abs__(self) -> "PowerBall":
        if self.low >= 0 or self.high <= 0:
            return self if self.low >= 0 else -self
        return self.with_ends(_ZERO, max((-self.low).upper(), self.high))

    def __mul__(self, operand: "Operand") -> Any:
        # A plain 0 or 1 is a term that a flow lacks by its form.
        if type(operand) is int and 0 <= operand <= 1:
            return self if operand else 0
        other = lifted(operand)
        if self is UNKNOWN or other is UNKNOWN:
            return UNKNOWN
        slopes = combined(self.slopes, other.slopes, 1)
        if self.low >= 0 and other.low >= 0:
            return PowerBall(
                (self.low * other.low).lower(), (self.high * other.high).upper(), slopes
            )
        products = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return PowerBall(min(map(arb.lower, products)), max(map(arb.upper, products)), slopes)

    def __add__(self, operand: "Operand") -> "PowerBall":
        other = lifted(operand)
        if self is UNKNOWN or other is UNKNOWN:
            return UNKNOWN
        if other.is_zero or self.is_zero:
            return self if other.is_zero else other
        if self.slopes == other.slopes:
            return PowerBall.between(self.low + other.low, self.high + other.high, self.slopes)
        apart = combined(other.slopes, self.slopes, -1)
        reach = size_of(apart)
        share = round(_share(self, other, float(reach)) * 2**_SHARE_BITS)
        slopes = combined(self.slopes, tuple([share * one >> _SHARE_BITS for one in apart]), 1)
        # In the new frame the terms are a e^(p t) and b e^(q t), for one t in [-1, 1].
        p = -reach * arb((share, -_SHARE_BITS))
        rates = p, p + reach, p.exp(), (p + reach).exp()
        low, high = (
            _greatest(-self.low, -other.low, *rates),
            _greatest(self.high, other.high, *rates),
        )
        if self.low >= 0 and other.low >= 0:
            return PowerBall.between((-low).nonnegative_part(), high, slopes)
        return PowerBall.between(-low, high, slopes)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: "Operand") -> "PowerBall":
        return self + -other

    def __rsub__(self, other: "Operand") -> "PowerBall":
        return -self + other

    def __truediv__(self, other: "Operand") -> Any:
        return self * (other**-1 if isinstance(other, PowerBall) else 1 / Fraction(other))

    def __rtruediv__(self, other: "Operand") -> Any:
        return self**-1 * other

    def __pow__(self, exponent: int | Fraction) -> Any:
        """A fractional power needs a base that is not negative."""
        is_whole, is_odd = exponent.denominator == 1, exponent.numerator % 2
        has_zero = not (self.low > 0 or self.high < 0)
        if self is UNKNOWN or (exponent < 0 and has_zero) or not (is_whole or self.low >= 0):
            return UNKNOWN
        base = self if is_odd else abs(self)
        power = exponent.numerator if is_whole else ball(exponent)
        ends = [
            _ZERO if end.is_zero() and exponent else end**power for end in (base.low, base.high)
        ]
        scaled = [divmod(one * exponent.numerator, exponent.denominator) for one in self.slopes]
        if any(rest for _, rest in scaled):
            ends = [end * ROUNDING for end in ends]
        low, high = reversed(ends) if exponent < 0 else ends
        return PowerBall.between(low, high, tuple(one for one, _ in scaled))


Operand: TypeAlias = PowerBall | Fraction | int
# A function that may be undefined, or too large to hold, somewhere on the box.
UNKNOWN = PowerBall(arb("nan"), arb("nan"))


def lifted(value: Operand) -> PowerBall:
    return value if isinstance(value, PowerBall) else _constant(value)


@lru_cache(maxsize=1024)
def _constant(value: Fraction | int) -> PowerBall:
    return PowerBall.between(ball(value), ball(value))


def combined(first: Slopes, second: Slopes, sign: int) -> Slopes:
    if not second:
        return first
    return tuple(
        map(operator.add if sign > 0 else operator.sub, first or [0] * len(second), second)
    )


def size_of(slopes: Slopes) -> arb:
    """The most that slopes . e can be."""
    return sum(map(abs, slopes)) * UNIT


def _share(first: PowerBall, second: PowerBall, reach: float) -> float:
    """The weight of the second term's slopes, which leaves an error of second order."""
    a, b = (
        one.high if one.low >= 0 else one.low if one.high <= 0 else one.low + one.high
        for one in (first, second)
    )
    share = float(b / (a + b))
    is_gentle = min(abs(share), abs(1 - share)) * reach < 0.7 and abs(share) < 1e9
    if reach <= _STEEP and (0 <= share <= 1 or is_gentle):
        return share
    # Near a zero of the sum, its own slopes would be too steep.
    a, b = (max(one.high, -one.low) for one in (first, second))
    share = float(b / (a + b))
    if reach <= _STEEP:
        return share
    is_tie = abs(share - 0.5) < 1e-12
    return float(size_of(second.slopes) > size_of(first.slopes) if is_tie else share > 0.5)


def _greatest(a: arb, b: arb, p: arb, q: arb, grow_p: arb, grow_q: arb) -> arb:
    """A bound on a e^(p t) + b e^(q t) for -1 <= t <= 1. Its derivative has at most one zero."""
    a, b = (a * ROUNDING).upper(), (b * ROUNDING).upper()
    a_ahead, b_ahead, a_behind, b_behind = a * grow_p, b * grow_q, a / grow_p, b / grow_q
    ends = (a_ahead + b_ahead).max(a_behind + b_behind)
    if (a >= 0 and b >= 0) or p * a_ahead + q * b_ahead >= 0 or p * a_behind + q * b_behind <= 0:
        return ends
    summit = a * (1 - p / q) * (p * (-a * p / (b * q)).log() / (q - p)).exp()
    apart = a_ahead.max(a_behind) + b_ahead.max(b_behind)
    return apart.min(ends.max(summit)) if summit.is_finite() else apart


def merged(first: PowerBall, second: PowerBall, *, is_maximum: bool = False) -> PowerBall:
    """Either of two functions, or the larger."""
    if first.is_zero:
        first, second = second, first
    second = second.in_frame(first.slopes)
    if first is UNKNOWN or second is UNKNOWN:
        return UNKNOWN
    low = (max if is_maximum else min)(first.low, second.low)
    return first.with_ends(low, max(first.high, second.high))


def room(small: PowerBall, large: PowerBall) -> tuple[arb, Slopes] | None:
    """(r, g) such that small < large wherever r + g . e > 0, if they have one sign."""
    if small.high > 0 and large.low > 0:
        return (large.low / small.high).log(), combined(large.slopes, small.slopes, -1)
    return room(-large, -small) if small.high < 0 and large.low < 0 else None


def is_below(small: PowerBall, large: PowerBall, *, strictly: bool) -> bool:
    in_one_frame = not any(combined(small.slopes, large.slopes, -1))
    if in_one_frame or (small.high <= 0 and large.low >= 0):
        return bool(small.high < large.low if strictly else small.high <= large.low)
    spare = room(small, large)
    return spare is not None and bool(spare[0] > size_of(spare[1]))
