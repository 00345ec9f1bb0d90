"""Ball arithmetic (Arb): every result encloses the true value."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction

from flint import acb, arb, ctx, fmpq

from kinverify.model.arithmetic import Relaxation
from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.ball_functions import ball_function, is_known
from kinverify.numeric.arithmetic.rounded import Rigorous, UndefinedError


def rational(value: Fraction | int) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def as_fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def exact_fraction(point: arb) -> Fraction:
    """The value of a ball of radius zero."""
    mantissa, exponent = point.man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def is_accurate(value: arb) -> bool:
    """Whether a ball has kept half of the working precision."""
    return is_known(value) and (value.is_exact() or 2 * value.rel_accuracy_bits() > ctx.prec)


class Balls(Rigorous[arb]):
    """Works at flint's current precision: set it with `with working_precision(bits)`."""

    def number(self, value: Fraction | int) -> arb:
        return arb(value if type(value) is int else rational(value))

    def exp(self, z: arb) -> arb:
        return z.exp()

    def sqrt(self, z: arb) -> arb:
        return z.sqrt()

    def nonnegative(self, value: arb) -> arb:
        return value.nonnegative_part() if value.is_finite() else value

    def function(self, name: str, *arguments: arb) -> arb:
        return ball_function(name, *arguments)

    def raised(self, base: arb, exponent: Fraction) -> arb:
        if exponent.denominator > 1 and base < 0:
            raise UndefinedError("a formula takes a root of a negative number")
        whole = exponent.denominator == 1
        return ball_function("^", base, arb(exponent.numerator) if whole else self.number(exponent))

    def nth_power(self, base: arb, n: int | arb) -> arb:
        # Arb's power of a ball around 0 is NaN.
        return within(base.abs_upper() ** n) if base.contains(0) and n != 0 else base**n

    def pi(self) -> arb:
        return arb.pi()

    def where_positive(self, value: arb, conditions: Sequence[arb], otherwise: str) -> arb:
        for condition in conditions:
            if condition <= 0:
                raise UndefinedError(otherwise)
            if not (condition > 0 and condition.is_finite()):
                value = arb("nan")
        return value

    def between(self, first: arb, second: arb) -> arb:
        return first.union(second)

    def narrower(self, value: arb, another: Callable[[], arb]) -> arb:
        if is_accurate(value):
            return value
        try:
            other = self.lift(another())
        except UndefinedError:
            return value
        return other if other.is_finite() and not value.rad() <= other.rad() else value

    def by_sign(self, guide: arb, if_positive: arb, otherwise: arb) -> arb:
        return if_positive if guide.mid() >= 0 else otherwise

    @property
    def bits(self) -> int:
        return int(ctx.prec)

    def within(self, exponent: int) -> arb:
        return arb(0, (1, exponent))

    def shortened(self, time: arb, size: arb, spare: int) -> tuple[arb, int]:
        if not size.is_finite():
            return arb("nan"), 1
        mantissa, exponent = size.upper().man_exp()
        count = 1 << max(0, int(mantissa.bit_length() + exponent) + spare)
        return time / count, count

    def relaxation(self, function: Relaxation, z: arb) -> arb:
        # The function decreases, so its values at the two ends of a ball enclose all the others.
        return self._at_point(function, z.lower()).union(self._at_point(function, z.upper()))

    def _at_point(self, function: Relaxation, z: arb) -> arb:
        if z == 0:
            return self.number(function.taylor_coefficient(0))
        if not z.is_finite():
            return arb("nan")
        mantissa, exponent = z.man_exp()
        cancelled_bits = function.order * max(0, -int(mantissa.bit_length() + exponent))
        with working_precision(ctx.prec + cancelled_bits + 10):
            return super().relaxation(function, z)


BALLS = Balls()
ball = BALLS.number


def within(bound: arb) -> arb:
    """The ball of all real numbers no larger than `bound` in size."""
    return arb(0, bound.abs_upper())


def nearest_integer(value: arb) -> int:
    return int((value.mid() + 0.5).mid().floor().mid().unique_fmpz())


def any_logarithm(value: arb | acb) -> acb:
    """A logarithm of a complex ball, on a branch that keeps the ball narrow."""
    value = acb(value)
    return (-value).log() + acb(0, arb.pi()) if value.real.mid() < 0 else value.log()


def reduced_angle(angle: arb) -> arb:
    """The angle less a whole number of turns, so within about pi of zero."""
    turn = 2 * arb.pi()
    return angle - turn * nearest_integer(angle / turn) if angle.is_finite() else angle


def reduced_rate(rate: acb) -> acb:
    """The least complex rate with the same exponential."""
    return acb(rate.real, reduced_angle(rate.imag))


def exponentials(rate: acb, count: int, factor: acb | int = 1) -> Iterator[acb]:
    """factor e^(rate k) for k below `count`."""
    ratio = rate.exp()
    # A complex ball widens with every product, so the run starts afresh at intervals.
    for start in range(0, count, 32):
        value = factor * (rate * start).exp()
        for _ in range(min(32, count - start)):
            yield value
            value *= ratio


@contextmanager
def series_length(length: int) -> Iterator[None]:
    """Keep this many terms of power series. flint holds the length globally, like its precision."""
    previous, ctx.cap = ctx.cap, length
    try:
        yield
    finally:
        ctx.cap = previous
