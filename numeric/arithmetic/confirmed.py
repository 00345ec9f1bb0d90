"""Decimal digits that a ball confirms, and the rising precision that finds such a ball."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import ceil, log2
from typing import Any

from flint import arb, fmpz

from kinverify.model.errors import InconclusiveError
from kinverify.model.notebook import Typeset
from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.ball_functions import is_infinite
from kinverify.numeric.arithmetic.balls import nearest_integer

MAX_PRECISION_BITS = 2**17
# A value this close to halfway between two decimals may be an exact tie, which no ball resolves.
_TIE_BITS = 100


class NeedsPrecision(ArithmeticError):
    """The balls are too wide to go on. A higher working precision will narrow them."""


@dataclass(frozen=True)
class Confirmed(Typeset):
    """A number rounded to nearest, and the ball around the true value that proves the rounding."""

    text: str
    ball: arb

    @property
    def value(self) -> Any:
        """An mpmath number that holds every confirmed digit, whatever mpmath's own precision."""
        return _to_mpmath(self.ball.mid())

    @property
    def enclosure(self) -> tuple[Any, Any]:
        """Two mpmath numbers with the true value between them."""
        with working_precision(max(64, self.ball.bits() + 8)):
            return _to_mpmath(self.ball.lower()), _to_mpmath(self.ball.upper())

    def __float__(self) -> float:
        return float(self.text)

    def __str__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[Any, ...]:
        # Balls cannot be pickled, and results travel between processes.
        parts = (self.ball.mid(), self.ball.rad())
        return _unpickle, (self.text, *(tuple(map(int, part.man_exp())) for part in parts))


def _unpickle(text: str, middle: tuple[int, int], radius: tuple[int, int]) -> Confirmed:
    return Confirmed(text, arb(middle, radius))


def _to_mpmath(point: arb) -> Any:
    # Imported here, since the command line prints text and never needs it.
    from mpmath import libmp, mp

    return mp.make_mpf(libmp.from_man_exp(*map(int, point.man_exp())))


def bits_for(digits: int) -> int:
    """The accuracy at which a ball almost always settles this many digits."""
    return ceil(digits * log2(10)) + 16


def rising_precisions(bits: int) -> Iterator[int]:
    while bits < MAX_PRECISION_BITS:
        yield bits
        bits *= 2
    yield MAX_PRECISION_BITS


def unconfirmed(what: str) -> InconclusiveError:
    return InconclusiveError(
        f"{what} could not be confirmed within {MAX_PRECISION_BITS:,} bits of working precision"
    )


def confirm(compute: Callable[[], arb], digits: int) -> Confirmed:
    """Run `compute` at rising precision until its ball settles the digits.

    >>> confirm(lambda: (1 + arb(10) ** -50).log(), 5).text
    '1.0000e-50'
    """
    for bits in rising_precisions(bits_for(digits) + 64):
        with working_precision(bits):
            try:
                ball = compute()
            except NeedsPrecision:
                continue
            if is_infinite(ball):
                return Confirmed("inf" if ball > 0 else "-inf", ball)
            result = confirmed(ball, digits)
        if result is not None:
            return result
    raise unconfirmed(f"{digits} digits")


def confirmed(ball: arb, digits: int) -> Confirmed | None:
    """The digits that every number in the ball rounds to, or None if they differ.

    >>> confirmed(arb("0.123456 +/- 1e-6"), 4).text, confirmed(arb("0.12345 +/- 1e-6"), 4)
    ('0.1235', None)
    """
    if ball.is_zero():
        return Confirmed("0", ball)
    if not ball.is_finite() or ball.contains(0):
        return None
    exponent_bits = int(ball.mid().man_exp()[1]).bit_length()
    with working_precision(bits_for(digits) + exponent_bits + _TIE_BITS + 24):
        size = abs(ball)
        exponent = nearest_integer(size.mid().log_base(10) - 0.5)
        scaled = size * arb(10) ** (digits - 1 - exponent)
        mantissa = (scaled + 0.5).floor().unique_fmpz()
        if mantissa is None and scaled.rad() < arb(2) ** -_TIE_BITS:
            mantissa = (scaled + 0.75).floor().unique_fmpz()
        # Below a power of ten the decimals are ten times as close.
        if mantissa is None or not scaled >= 10 ** (digits - 1) - arb(1) / 20:
            return None
    if mantissa == 10**digits:
        mantissa, exponent = mantissa // 10, exponent + 1
    return Confirmed(("-" if ball < 0 else "") + _decimal(str(mantissa), exponent), ball)


def _decimal(figures: str, exponent: int) -> str:
    if -5 < exponent < 0:
        return "0." + "0" * (-exponent - 1) + figures
    if 0 <= exponent < len(figures):
        return f"{figures[: exponent + 1]}.{figures[exponent + 1 :]}".rstrip(".")
    return f"{figures[0]}.{figures[1:]}".rstrip(".") + f"e{fmpz(exponent)}"
