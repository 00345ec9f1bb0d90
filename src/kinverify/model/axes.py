"""The values that a swept parameter takes."""

from collections.abc import Iterable
from decimal import Context, Decimal
from fractions import Fraction
from typing import TypeAlias

from kinverify.model.errors import InputError, quoted
from kinverify.model.limits import MAX_AXIS_POINTS
from kinverify.model.numbers import NumberLike, read_count, read_number, read_positive, read_vector

AxisLike: TypeAlias = NumberLike | Iterable[NumberLike]

# Points inside a range are rounded to this many digits of its spacing, so that they print short.
_SPACING_DIGITS = 6


def read_axis(value: AxisLike, option: str, *, whole: bool = False) -> tuple[Fraction, ...]:
    """Distinct values from a number, a list, `LOW:HIGH:COUNT` or `LOW:HIGH:COUNT:log`.

    >>> [str(point) for point in read_axis("0.01:100:5:log", "h")]
    ['1/100', '1/10', '1', '10', '100']
    """
    if isinstance(value, str) and ":" in value:
        points = _read_range(value, option, whole)
    else:
        points = read_vector(value if isinstance(value, Iterable) else [value], option)
    if not 0 < len(points) <= MAX_AXIS_POINTS:
        raise InputError(f"must have from 1 to {MAX_AXIS_POINTS:,} values", option)
    return tuple(dict.fromkeys(points))


def _read_range(text: str, option: str, whole: bool) -> tuple[Fraction, ...]:
    parts = [part.strip().lower() for part in text.split(":")]
    logarithmic = parts[3:] == ["log"]
    if len(parts) != 3 + logarithmic:
        raise InputError(
            f"must be LOW:HIGH:COUNT or LOW:HIGH:COUNT:log, got {quoted(text)}", option
        )
    low, high = ((read_positive if logarithmic else read_number)(end, option) for end in parts[:2])
    if low >= high:
        raise InputError(f"has a reversed or empty range: {quoted(text)}", option)
    try:
        gaps = read_count(parts[2], option, least=2, most=MAX_AXIS_POINTS) - 1
    except InputError as error:
        raise InputError(f"has a COUNT that {error.message}", option) from None
    size = high if logarithmic else max(abs(low), abs(high))
    short = Context(prec=_SPACING_DIGITS + len(str(int(gaps * size / (high - low)))))
    if logarithmic:
        # Decimal arithmetic gives the same points on every machine, as resuming needs.
        precise = Context(prec=short.prec + 20)
        factor = precise.power(_decimal(high / low, precise), precise.divide(1, gaps))
        inner = [low * Fraction(precise.power(factor, step)) for step in range(1, gaps)]
    else:
        inner = [low + (high - low) * step / gaps for step in range(1, gaps)]
    rounded = (Fraction(round(point) if whole else _decimal(point, short)) for point in inner)
    return low, *rounded, high


def _decimal(number: Fraction, context: Context) -> Decimal:
    return context.divide(number.numerator, number.denominator)
