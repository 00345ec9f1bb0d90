"""The functions of the claim language, and the schemes' coefficients, on enclosures."""

import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import TypeAlias

import numpy as np
from scipy import special

from kinverify.model.arithmetic import Relaxation
from kinverify.numeric.arithmetic import row_powers
from kinverify.numeric.arithmetic.enclosures import (
    PAD,
    Enclosure,
    constant,
    hull,
    merged,
    outward,
    surely_below,
    where,
)
from kinverify.numeric.arithmetic.floats import FLOATS, Array
from kinverify.numeric.arithmetic.rounded import Rigorous, Step

Function: TypeAlias = Callable[[Array], Array]

# The relative error allowed to NumPy's and SciPy's other functions: 256 units in the last place.
_LIBRARY_PAD = 2.0**-44
# Below this, a function that passes through 0 equals its tangent to within that error.
_SMALL = 2.0**-50
# A relative width at which a second formula for the same number is not worth its cost.
_NARROW = 2.0**-30


def _through(
    x: Enclosure,
    image: Callable[[bool], Enclosure],
    elasticities: tuple[Array, Array],
    valid: Array,
) -> Enclosure:
    """g(x) by the mean value theorem in logarithms: g(F e^s) = g(F) e^(k s), for some k.

    Here k is a value of the elasticity x g'/g, which lies between the two given. `image` encloses
    g over the whole box or over F alone. Where that is narrower, the plain image is kept.
    """
    plain = image(True)
    if not x.axes:
        return plain
    first, last = elasticities
    mean, reach = (first + last) / 2, x.steepness
    error = (np.abs(last - first) / 2 + 64 * _LIBRARY_PAD * (1 + np.abs(mean))) * reach
    useful = valid & (2 * error < np.abs(mean) * reach)
    mean, error = np.where(useful, mean, 0)[:, None], np.where(useful, error, 0)
    shares = np.abs(x.slopes) / np.maximum(reach, 1e-300)[:, None]
    blame = np.abs(mean) * x.blame + error[:, None] * shares
    sloped = image(False) * Enclosure.from_logs(-error, error, mean * x.slopes, blame)
    return where(useful, sloped, _blamed_on(x, plain))


def _blamed_on(x: Enclosure, plain: Enclosure) -> Enclosure:
    width = (plain.high - plain.low) / np.maximum(np.maximum(-plain.low, plain.high), 1e-300)
    total = x.sensitivity.sum(axis=1)
    width = np.where(plain.known, width, 1 + total)
    return plain.with_blame(x.sensitivity * (width / np.maximum(total, 1e-300))[:, None])


def _monotone(x: Enclosure, function: Function, elasticity: Function) -> Enclosure:
    """A monotone function whose elasticity is monotone on each side of 0."""

    def image(whole_box: bool) -> Enclosure:
        first, last = map(function, x.ends(whole_box=whole_box))
        ends = outward(np.minimum(first, last), np.maximum(first, last), _LIBRARY_PAD)
        return Enclosure.between(*ends, x.axes)

    low, high = x.ends()
    return _through(x, image, (elasticity(low), elasticity(high)), (low >= 0) | (high <= 0))


def _through_zero(function: Function, derivative: Function) -> Callable[[Enclosure], Enclosure]:
    slope = derivative(0.0)

    def elasticity(z: Array) -> Array:
        return np.where(z == 0, 1, z * derivative(z) / function(z))

    def apply(x: Enclosure) -> Enclosure:
        tangent = x * Enclosure.between(*outward(slope, slope, _LIBRARY_PAD), x.axes)
        general = _monotone(x, function, elasticity)
        return where(abs(x).ends()[1] < _SMALL, tangent, general)

    return apply


def exp(x: Enclosure) -> Enclosure:
    def image(whole_box: bool) -> Enclosure:
        flat = np.zeros((1, x.axes))
        return Enclosure.from_logs(*x.ends(whole_box=whole_box), flat, flat)

    return _through(x, image, x.ends(), x.known)


def log(x: Enclosure) -> Enclosure:
    def ends(whole_box: bool) -> tuple[Array, Array]:
        (low, high), reach = x.logs(), x.steepness * whole_box
        pad = 2 * PAD * (np.abs(x.scale) + reach + np.maximum(np.abs(low), np.abs(high)))
        return np.where(x.low > 0, low - reach - pad, np.nan), high + reach + pad

    low, high = ends(True)
    return _through(
        x,
        lambda whole_box: Enclosure.between(*ends(whole_box), x.axes),
        (1 / low, 1 / high),
        (low > 0) | (high < 0),
    )


_erf = _through_zero(special.erf, lambda z: 2 / np.sqrt(np.pi) * np.exp(-z * z))
_expm1 = _through_zero(np.expm1, np.exp)
log1p = _through_zero(np.log1p, lambda z: 1 / (1 + z))
tanh = _through_zero(np.tanh, lambda z: 1 / np.cosh(z) ** 2)
atan = _through_zero(np.arctan, lambda z: 1 / (1 + z * z))


def erf(x: Enclosure) -> Enclosure:
    value = _erf(x)
    flat = (value.scale == 0) & (value.steepness == 0)
    return where(flat, value.with_ends(*np.clip([value.low, value.high], -1, 1)), value)


def erfc(x: Enclosure) -> Enclosure:
    low, high = x.ends()
    scaled = outward(special.erfcx(high), special.erfcx(low), _LIBRARY_PAD)
    tail = _blamed_on(x, Enclosure.between(*scaled, x.axes)) * exp(-(x**2))
    return where(low > 1, tail, 1 - erf(x))


def expm1(x: Enclosure) -> Enclosure:
    return where(x.ends()[1] > 100, exp(x) - 1, _expm1(x))


def _wave(x: Enclosure, function: Function) -> Enclosure:
    low, high = x.ends()
    radius = (high - low) / 2 + _LIBRARY_PAD * (1 + np.abs(low) + np.abs(high))
    middle = function((low + high) / 2)
    ends = np.fmax(middle - radius, -1), np.fmin(middle + radius, 1)
    return _blamed_on(x, Enclosure.between(*ends, x.axes).only(x.known))


def sin(x: Enclosure) -> Enclosure:
    return where(abs(x).ends()[1] < 1.5, _through_zero(np.sin, np.cos)(x), _wave(x, np.sin))


def cos(x: Enclosure) -> Enclosure:
    return where(abs(x).ends()[1] < 3, 1 - 2 * sin(x / 2) ** 2, _wave(x, np.cos))


def _stepped(function: Function) -> Callable[[Enclosure], Enclosure]:
    def apply(x: Enclosure) -> Enclosure:
        low, high = x.ends()
        return _blamed_on(x, Enclosure.between(function(low), function(high), x.axes))

    return apply


def maximum(first: Enclosure, second: Enclosure) -> Enclosure:
    swap = second.logs()[1] > first.logs()[1]
    both = merged(where(swap, second, first), where(swap, first, second), np.maximum)
    both = where(surely_below(first, second, strictly=False), second, both)
    return where(surely_below(second, first, strictly=False), first, both)


OPERATIONS: dict[str, Callable[..., Enclosure]] = {
    "+": lambda *terms: reduce(operator.add, terms),
    "neg": operator.neg,
    "*": operator.mul,
    "/": operator.truediv,
    "^": lambda base, exponent: exp(exponent * log(base)),
    "max": lambda *terms: reduce(maximum, terms),
    "min": lambda *terms: -reduce(maximum, map(operator.neg, terms)),
    **{one.__name__: one for one in (exp, log, erf, erfc, expm1, sin, cos)},
    "log1p": log1p,
    "tanh": tanh,
    "atan": atan,
    "sqrt": Enclosure.sqrt,
    "abs": abs,
    "tan": lambda x: sin(x) / cos(x),
    "sinh": lambda x: (expm1(x) - expm1(-x)) / 2,
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "floor": _stepped(np.floor),
    "ceil": _stepped(np.ceil),
}


def _relative_width(x: Enclosure) -> Array:
    return np.where(x.known, (x.high - x.low) / np.maximum(np.maximum(-x.low, x.high), 1e-300), 3)


class Enclosures(Rigorous[Enclosure]):
    """Use it under `np.errstate(all="ignore")`: NaN is how an enclosure says "unknown"."""

    bits = 52

    def __init__(self, axes: int) -> None:
        self.axes = axes

    def number(self, value: Fraction | int) -> Enclosure:
        return constant(value, self.axes)

    def exp(self, z: Enclosure) -> Enclosure:
        return exp(z)

    def sqrt(self, z: Enclosure) -> Enclosure:
        return z.sqrt()

    def nonnegative(self, value: Enclosure) -> Enclosure:
        return value.nonnegative_part()

    def function(self, name: str, *arguments: Enclosure) -> Enclosure:
        return OPERATIONS[name](*arguments)

    def raised(self, base: Enclosure, exponent: Fraction) -> Enclosure:
        if exponent == 0 or 1e-9 < abs(exponent) < 1e9:
            return base**exponent
        return super().raised(base, exponent)

    def pi(self) -> Enclosure:
        return Enclosure.between(np.pi, np.nextafter(np.pi, 4), self.axes)

    def where_positive(
        self, value: Enclosure, conditions: Sequence[Enclosure], otherwise: str
    ) -> Enclosure:
        return value.only(reduce(operator.and_, (condition.low > 0 for condition in conditions)))

    def between(self, first: Enclosure, second: Enclosure) -> Enclosure:
        return hull(first, second)

    def narrower(self, value: Enclosure, another: Callable[[], Enclosure]) -> Enclosure:
        width = _relative_width(value)
        if (width < _NARROW).all():
            return value
        other = self.lift(another())
        # Of two that may both be 0, the smaller says more.
        is_smaller = (width >= 1) & (abs(other).logs()[1] < abs(value).logs()[1])
        return where(
            (_relative_width(other) < np.minimum(width, 1)) | is_smaller | ~value.known,
            other,
            value,
        )

    def within(self, exponent: int) -> Enclosure:
        return Enclosure.between(-(2.0**exponent), 2.0**exponent, self.axes)

    def shortened(self, time: Enclosure, size: Enclosure, spare: int) -> tuple[Enclosure, Array]:
        greatest = size.ends()[1]
        usable = greatest < 2.0 ** (60 - spare)
        halvings = np.maximum(
            np.frexp(np.where(usable, greatest, 1))[1].astype(np.int64) + spare, 0
        )
        short = Enclosure.of(time.low, time.high, time.scale - halvings, time.slopes, time.blame)
        return short.only(usable), 1 << halvings

    def power(self, step: Step, n: Array) -> Step:
        return row_powers.power(step, n)

    def relaxation(self, function: Relaxation, z: Enclosure) -> Enclosure:
        # z^order function(z) is an integral of e^-z, of 1 - e^-z or of its square. Integrating
        # keeps log-concavity in log z (Prékopa), so the elasticity is monotone.
        def value(at: Array) -> Array:
            return np.where(at < 1e90, FLOATS.relaxation(function, at), np.nan)

        def elasticity(at: Array) -> Array:
            return FLOATS.relaxation(function.derived, at) / value(at) - function.order

        return _monotone(z, value, elasticity)
