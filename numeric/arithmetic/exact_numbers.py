"""Exact numbers, which can show that a value is zero where no ball can.

A number is a ratio of rational polynomials in symbols. Exponentials with a rational ratio between
their exponents are powers of one symbol, a root carries its equation, and any other value is a
symbol of its own. A ratio that reduces to zero is zero; one that does not may still be.

For a splitting with rational parameters the test is complete, since its kernel is a polynomial in
the curvature and in one transcendental number, e^(-gamma h / N) (Lindemann).
"""

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import reduce
from math import prod
from typing import TypeAlias

from flint import arb, fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly, fmpz
from flint.utils.flint_exceptions import DomainError

from kinverify.model.flows import is_absent
from kinverify.numeric.arithmetic.balls import BALLS, as_fraction, rational
from kinverify.numeric.arithmetic.rationals import exact_value
from kinverify.numeric.arithmetic.rounded import Rigorous, UndefinedError

_RING = fmpq_mpoly_ctx.get(tuple(f"s{index}" for index in range(12)), "lex")
_ONE = _RING.constant(1)
# An exponential's symbol is this root of it, so that its simple fractional powers are whole.
_SUBDIVISION = 2**6 * 3**3 * 5**2 * 7 * 11 * 13
_LARGEST_RATIO = 50_000
_LARGEST_POWER = 64
# Each prime under a logarithm takes one of the few symbols.
_LARGEST_FACTORED = 2**16
# Past these, a zero is not worth the time.
_LARGEST_PRODUCT, _LARGEST_BITS = 20_000, 50_000

Exact: TypeAlias = "ExactNumber | int"


class NotExact(ArithmeticError):
    """A value cannot be held exactly, or only at too great a cost."""


class ExactNumber:
    __slots__ = ("bottom", "numbers", "top")

    def __init__(self, numbers: "ExactNumbers", top: fmpq_mpoly, bottom: fmpq_mpoly = _ONE) -> None:
        top = numbers.reduced(top)
        if not bottom.is_one():
            if (bottom := numbers.reduced(bottom)).is_zero():
                raise NotExact
            common = top.gcd(bottom) * bottom.leading_coefficient()
            top, bottom = top / common, bottom / common
        self.numbers, self.top, self.bottom = numbers, top, bottom

    def is_zero(self) -> bool:
        return bool(self.top.is_zero())

    @property
    def fraction(self) -> Fraction | None:
        if not (self.top.is_constant() and self.bottom.is_one()):
            return None
        return as_fraction(self.top.leading_coefficient())

    @property
    def ball(self) -> arb:
        return self.numbers.ball_of(self.top) / self.numbers.ball_of(self.bottom)

    def __repr__(self) -> str:
        return f"({self.top})/({self.bottom})"

    def __add__(self, other: Exact) -> "ExactNumber":
        if is_absent(other):
            return self
        other, times = self.numbers.lift(other), self.numbers.product
        if self.bottom == other.bottom:
            return ExactNumber(self.numbers, self.top + other.top, self.bottom)
        top = times(self.top, other.bottom) + times(other.top, self.bottom)
        return ExactNumber(self.numbers, top, times(self.bottom, other.bottom))

    def __mul__(self, other: Exact) -> "ExactNumber":
        if isinstance(other, int):
            return ExactNumber(self.numbers, self.top * other, self.bottom)
        times = self.numbers.product
        return ExactNumber(
            self.numbers, times(self.top, other.top), times(self.bottom, other.bottom)
        )

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "ExactNumber":
        return self * -1

    def __sub__(self, other: Exact) -> "ExactNumber":
        return self + -other

    def __rsub__(self, other: int) -> "ExactNumber":
        return -self + other

    def __truediv__(self, other: Exact) -> "ExactNumber":
        return self * self.numbers.lift(other) ** -1

    def __rtruediv__(self, other: int) -> "ExactNumber":
        return self**-1 * other

    def __pow__(self, exponent: int) -> "ExactNumber":
        base = ExactNumber(self.numbers, self.bottom, self.top) if exponent < 0 else self
        return prod([base] * abs(exponent), start=self.numbers.number(1))


class ExactNumbers(Rigorous[ExactNumber]):
    """The symbols of one computation. Signs come from balls at flint's current precision."""

    def __init__(self, *, is_limited: bool = True) -> None:
        self._is_limited = is_limited
        self._symbols: dict[Hashable, fmpq_mpoly] = {}
        self._balls: list[arb] = []
        self._equations: list[fmpq_mpoly] = []
        self._exponentials: list[tuple[ExactNumber, fmpq_mpoly]] = []

    def symbol(self, key: Hashable, ball: arb) -> ExactNumber:
        """A real number in this ball. Equal keys mean equal numbers."""
        if key not in self._symbols:
            if len(self._balls) == _RING.nvars():
                raise NotExact
            # A newer symbol comes earlier in the ring's order, so it leads its own equation.
            self._balls.insert(0, ball)
            self._symbols[key] = _RING.gens()[-len(self._balls)]
        return ExactNumber(self, self._symbols[key])

    def at_root(self, minimal: fmpq_poly, polynomial: fmpq_poly) -> ExactNumber:
        """A polynomial's value at any root of an irreducible one, the same in each call."""
        if minimal.degree() == 1:
            return ExactNumber(self, _RING.constant(polynomial(-minimal[0] / minimal[1])))
        is_new, root = "root" not in self._symbols, self.symbol("root", arb("nan")).top

        def lifted(terms: fmpq_poly) -> fmpq_mpoly:
            return sum((part * root**j for j, part in enumerate(terms.coeffs())), 0 * _ONE)

        if is_new:
            self._equations.insert(0, lifted(minimal))
        return ExactNumber(self, lifted(polynomial))

    def reduced(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        for equation in self._equations:
            polynomial %= equation
        return polynomial

    def product(self, first: fmpq_mpoly, second: fmpq_mpoly) -> fmpq_mpoly:
        if first.is_one() or second.is_one():
            return first * second
        if self._is_limited and (
            len(first) * len(second) > _LARGEST_PRODUCT
            or any(part.height_bits() > _LARGEST_BITS for part in first.coeffs() + second.coeffs())
            or max(first.total_degree(), second.total_degree()) > 2 * _LARGEST_RATIO * _SUBDIVISION
        ):
            raise NotExact
        return first * second

    def ball_of(self, polynomial: fmpq_mpoly) -> arb:
        terms = (
            prod(
                (
                    ball**power
                    for ball, power in zip(self._balls[::-1], powers[::-1], strict=False)
                    if power
                ),
                start=arb(part),
            )
            for powers, part in polynomial.terms()
        )
        return sum(terms, arb(0))

    def number(self, value: Fraction | int) -> ExactNumber:
        return ExactNumber(self, _RING.constant(rational(value)))

    def exp(self, z: ExactNumber) -> ExactNumber:
        if z.is_zero():
            return self.number(1)
        for unit, symbol in self._exponentials:
            ratio = (z / unit).fraction
            if (
                ratio
                and _SUBDIVISION % ratio.denominator == 0
                and ratio.denominator + abs(ratio.numerator) < _LARGEST_RATIO
            ):
                power = symbol ** abs(int(ratio * _SUBDIVISION))
                return ExactNumber(self, *((power, _ONE) if ratio > 0 else (_ONE, power)))
        symbol = self.symbol(("exp", repr(z)), (z.ball / _SUBDIVISION).exp()).top
        self._exponentials.append((z, symbol))
        return ExactNumber(self, symbol**_SUBDIVISION)

    def sqrt(self, z: ExactNumber) -> ExactNumber:
        square = self.product(z.top, z.bottom)
        if square.is_zero():
            return z
        # A short rational factor is split into primes, so that sqrt(8) is 2 sqrt(2).
        factor = abs(square.leading_coefficient())
        factor = factor if factor.height_bits() < 32 else fmpq(1)
        root = self._root(square / factor) / int(factor.q)
        for prime, power in (factor.p * factor.q).factor():
            root *= int(prime ** (power // 2)) * (self._root(prime * _ONE) if power % 2 else 1)
        return root / self.size(ExactNumber(self, z.bottom))

    def _root(self, square: fmpq_mpoly) -> ExactNumber:
        try:
            return self.size(ExactNumber(self, square.sqrt()))
        except DomainError:
            is_new = ("sqrt", str(square)) not in self._symbols
            root = self.symbol(("sqrt", str(square)), BALLS.root(self.ball_of(square)))
            if is_new:
                self._equations.insert(0, root.top**2 - square)
            return root

    def function(self, name: str, *arguments: ExactNumber) -> ExactNumber:
        fractions = [part for one in arguments if (part := one.fraction) is not None]
        if (
            len(fractions) == len(arguments)
            and (value := exact_value(name, *fractions)) is not None
        ):
            return self.number(value)
        if name in _IN_OTHER_TERMS:
            return _IN_OTHER_TERMS[name](self, *arguments)
        if name == "log" and fractions and fractions[0] > 0:
            top, bottom = fractions[0].as_integer_ratio()
            if max(top, bottom) < _LARGEST_FACTORED:
                return self._log_over_primes(top) - self._log_over_primes(bottom)
        try:
            ball = BALLS.function(name, *(one.ball for one in arguments))
        except UndefinedError:
            raise NotExact from None
        if name == "abs" and (sign := arguments[0].ball.sgn()).is_exact():
            return arguments[0] * int(sign.unique_fmpz())
        if name in ("floor", "ceil") and ball.is_exact() and abs(ball) < 1e100:
            return self.number(int(ball.unique_fmpz()))
        return self.symbol((name, repr(arguments)), ball)

    def _log_over_primes(self, whole: int) -> ExactNumber:
        """So that log(6) is log(2) + log(3)."""
        terms = (
            self.symbol(("log", int(prime)), arb(prime).log()) * int(power)
            for prime, power in fmpz(whole).factor()
        )
        return sum(terms, self.number(0))

    def raised(self, base: ExactNumber, exponent: Fraction) -> ExactNumber:
        if exponent.denominator > 2 or abs(exponent.numerator) > _LARGEST_POWER:
            return super().raised(base, exponent)
        return (self.sqrt(base) if exponent.denominator == 2 else base) ** exponent.numerator

    def pi(self) -> ExactNumber:
        return self.symbol("pi", arb.pi())

    def nonnegative(self, value: ExactNumber) -> ExactNumber:
        return self.function("max", value, self.number(0))

    def where_positive(
        self, value: ExactNumber, conditions: Sequence[ExactNumber], otherwise: str
    ) -> ExactNumber:
        """An exact number is asked for only where a ball has shown that it exists."""
        return value

    @property
    def bits(self) -> int:
        raise NotExact

    def within(self, exponent: int) -> ExactNumber:
        raise NotExact

    def between(self, first: ExactNumber, second: ExactNumber) -> ExactNumber:
        raise NotExact

    def shortened(
        self, time: ExactNumber, size: ExactNumber, spare: int
    ) -> tuple[ExactNumber, int]:
        raise NotExact


def _extreme(sign: int) -> Callable[..., ExactNumber]:
    return lambda numbers, *terms: reduce(
        lambda a, b: (a + b + sign * numbers.size(a - b)) / 2, terms
    )


_IN_OTHER_TERMS: dict[str, Callable[..., ExactNumber]] = {
    "+": lambda numbers, first, *terms: sum(terms, first),
    "neg": lambda numbers, z: -z,
    "*": lambda numbers, a, b: a * b,
    "/": lambda numbers, a, b: a / b,
    "max": _extreme(1),
    "min": _extreme(-1),
    "exp": ExactNumbers.exp,
    "sqrt": ExactNumbers.sqrt,
    "expm1": lambda numbers, z: numbers.exp(z) - 1,
    "sinh": lambda numbers, z: (numbers.exp(z) - numbers.exp(-z)) / 2,
    "cosh": lambda numbers, z: (numbers.exp(z) + numbers.exp(-z)) / 2,
    "tanh": lambda numbers, z: 1 - 2 / (numbers.exp(2 * z) + 1),
    "log1p": lambda numbers, z: numbers.function("log", 1 + z),
    "erfc": lambda numbers, z: 1 - numbers.function("erf", z),
}
