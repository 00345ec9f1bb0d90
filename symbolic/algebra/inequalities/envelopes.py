"""Rational functions that enclose exp, log, erf and the like, with one bounded unknown each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from math import factorial
from typing import TypeVar

from flint import arb, arb_series, fmpq, fmpq_series

from kinverify.model.precision import working_precision
from kinverify.symbolic.algebra.inequalities.bounds import NONNEGATIVE, POSITIVE, Bounds, magnitude
from kinverify.symbolic.algebra.ratios import Ratio

Argument = TypeVar("Argument", arb, arb_series)
Value = TypeVar("Value", arb, Ratio)

_BITS = 192
# Numbers further from 1 than this many binary digits are not written out as fractions.
_FAR_BITS = 4096
_PIECES = 16
_ONE = fmpq(1)
_IMAGES = {
    "exp": POSITIVE,
    "abs": NONNEGATIVE,
    "root": NONNEGATIVE,
    "erf": Bounds(-_ONE, _ONE, True, True),
    "sin": Bounds(-_ONE, _ONE),
    "cos": Bounds(-_ONE, _ONE),
    "atan": Bounds(fmpq(-11, 7), fmpq(11, 7), True, True),
}
# Each strictly increasing function, with a rational point of its graph.
_INCREASING = {"exp": (0, 1), "log": (1, 0), "erf": (0, 0), "atan": (0, 0), "root": (0, 0)}
# The points at which the whole Taylor series is rational.
_CENTRES = {"exp": 0, "log": 1, "sin": 0, "cos": 0, "atan": 0}


@dataclass(frozen=True)
class Atom:
    """A function of a quotient of polynomials, which stands as one more variable."""

    # exp, log, erf, atan, sin, cos, abs, floor, root, or pi (of no argument).
    function: str
    argument: Ratio
    # The argument as it was written, before any change of variables.
    written: Ratio
    # Which root.
    index: int = 1

    def image(self, argument: Bounds) -> Bounds:
        """Bounds that need no computing, but for a constant, which Arb encloses."""
        image = _IMAGES.get(self.function, Bounds())
        if self.function in _INCREASING:
            at, value = _INCREASING[self.function]
            for sign, side in ((1, argument), (-1, -argument)):
                if side.low is not None and side.low >= sign * at:
                    is_open = side.low > sign * at or side.low_is_open
                    beyond = Bounds(fmpq(sign * value), low_is_open=is_open)
                    image &= beyond if sign > 0 else -beyond
        if self.function == "floor":
            low, high = (
                None if end is None else fmpq(end.floor()) for end in (argument.low, argument.high)
            )
            if high is not None and argument.high_is_open and high == argument.high:
                high -= 1
            return Bounds(low, high)
        width = argument.width
        if self.function != "abs" and width is not None and width < fmpq(1, 2**80):
            with working_precision(_BITS):
                image &= self._enclosed(argument, bits=128)
        return image

    def envelope(self, argument: Bounds, unknown: Ratio, order: int) -> tuple[Ratio, Bounds]:
        """A formula that equals the atom for some value of the unknown within the bounds."""
        if self.function == "floor":
            return self.argument - unknown, Bounds(fmpq(0), _ONE, high_is_open=True)
        with working_precision(_BITS):
            low, high = argument.low, argument.high
            if low is not None and high is not None and 0 < high - low <= 2:
                found = self._taylor(low, high, unknown, order)
                if found is not None:
                    return found
            if self.function == "exp" and argument.sign.sign:
                return self._exponential_tail(argument, unknown, order)
            if self.function == "log" and (high is None or low is None or low <= 0):
                # log u lies between 1 - 1/u and u - 1.
                u = self.argument
                return (u - 1) * (unknown + (1 - unknown) / u), Bounds(fmpq(0), _ONE)
            return unknown, self.image(argument) & self._enclosed(argument)

    def _at(self, argument: Argument) -> Argument:
        if self.function == "root":
            return argument ** (1 / arb(self.index))
        value: Argument = arb.pi() if self.function == "pi" else getattr(argument, self.function)()
        return value

    def _enclosed(self, argument: Bounds, bits: int = 12) -> Bounds:
        low, high = argument.low, argument.high
        if self.function in _INCREASING:
            least, most = (arb("nan") if end is None else self._at(arb(end)) for end in (low, high))
            return _between(least, most, bits)
        if low is None or high is None:
            return Bounds()
        return _hull(self._at, low, high, bits)

    def _coefficient(self, point: arb, power: int) -> arb:
        if not point.is_finite() or (self.function in ("log", "root") and not point > 0):
            return arb("nan")
        series = self._at(arb_series([point, 1], prec=power + 1))
        return series[power] if series.prec > power else arb("nan")

    def _taylor(
        self, low: fmpq, high: fmpq, unknown: Ratio, order: int
    ) -> tuple[Ratio, Bounds] | None:
        """With Lagrange's remainder. Where it can, it is exact at a point, so equality survives."""
        centre = _CENTRES.get(self.function, 0 if self.function == "erf" else None)
        if centre is not None and low <= centre <= high:
            if self.function == "erf":
                order, terms = 1, [fmpq(0)]
            else:
                series = getattr(fmpq_series([centre, 1], prec=order), self.function)()
                order = min(order, series.prec)
                terms = [series[power] for power in range(order)]
            rest = _hull(lambda ball: self._coefficient(ball, order), low, high)
            formula = _polynomial([*terms, unknown], self.argument - centre)
            return None if rest.width is None else (formula, rest)
        middle, reach = (low + high) / 2, arb((high - low) / 2)
        balls = [self._coefficient(arb(middle), power) for power in range(order)]
        last = _hull(lambda ball: self._coefficient(ball, order), low, high)
        rounded = [_rounded(ball.mid(), 16 + 8 * order, 1) for ball in balls]
        terms = [term for term in rounded if term is not None]
        if last.low is None or last.high is None or len(terms) < order:
            return None
        error = arb(max(-last.low, last.high)) * reach**order
        for power, (ball, term) in enumerate(zip(balls, terms, strict=True)):
            error += abs(ball - term) * reach**power
        return _polynomial(terms, self.argument - middle) + unknown, _between(-error, error)

    def _exponential_tail(
        self, argument: Bounds, unknown: Ratio, order: int
    ) -> tuple[Ratio, Bounds]:
        """For z >= 0, e^-z times a Taylor polynomial of e^z falls from 1 to 0."""
        sign = argument.sign.sign
        size = argument if sign > 0 else -argument
        terms = [fmpq(1, factorial(power)) for power in range(order + 1)]
        least, most = (
            arb("nan") if end is None else arb(-end).exp() * _polynomial(terms, arb(end))
            for end in (size.high, size.low)
        )
        share = _between(least, most) & Bounds(fmpq(0), _ONE, low_is_open=True)
        return (_polynomial(terms, sign * self.argument) / unknown) ** sign, share

    def scaled(self, factor: fmpq) -> "Atom":
        return replace(self, argument=self.argument * factor, written=self.written * factor)


def _polynomial(terms: list[fmpq | Ratio] | list[fmpq], at: Value) -> Value:
    total = 0 * at
    for term in reversed(terms):
        total = total * at + term
    return total


def _hull(function: Callable[[arb], arb], low: fmpq, high: fmpq, bits: int = 12) -> Bounds:
    cuts = [arb(low + (high - low) * fmpq(k, _PIECES)) for k in range(_PIECES + 1)]
    values = (function(first.union(last)) for first, last in pairwise(cuts))
    return reduce(Bounds.__or__, (_between(value, value, bits) for value in values))


def _between(least: arb, most: arb, bits: int = 12) -> Bounds:
    return Bounds(_rounded(least.lower(), bits, -1), _rounded(most.upper(), bits, 1))


def _rounded(exact: arb, bits: int, direction: int) -> fmpq | None:
    """A short fraction on this side of a number, if there is one."""
    if not exact.is_finite():
        return None
    if direction < 0:
        above = _rounded(-exact, bits, 1)
        return None if above is None else -above
    mantissa, exponent = exact.man_exp()
    size = int(mantissa.bit_length() + exponent)
    if size > _FAR_BITS:
        return None if mantissa > 0 else -(fmpq(2) ** _FAR_BITS)
    if size < -_FAR_BITS:
        return fmpq(2) ** -_FAR_BITS if mantissa > 0 else fmpq(0)
    value = mantissa * fmpq(2) ** int(exponent)
    unit = fmpq(2) ** (magnitude(value) - bits)
    return (value / unit).ceil() * unit
