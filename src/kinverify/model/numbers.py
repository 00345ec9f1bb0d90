"""Reading users' numbers exactly, and writing them back."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from functools import lru_cache
from numbers import Rational
from typing import SupportsFloat, TypeAlias

from kinverify.model.errors import InputError, quoted, suggestion
from kinverify.model.limits import MAX_DECIMAL_EXPONENT, MAX_NUMBER_LENGTH, MAX_SEED

NumberLike: TypeAlias = str | SupportsFloat
VectorLike: TypeAlias = str | Iterable[NumberLike]

DECIMAL_PATTERN = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?"
_NUMBER = re.compile(rf"([-+]?)\s*({DECIMAL_PATTERN})(?:\s*/\s*({DECIMAL_PATTERN}))?")
_LARGEST_BITS = 4 * (MAX_DECIMAL_EXPONENT + MAX_NUMBER_LENGTH)


def read_number(value: NumberLike, option: str) -> Fraction:
    """The exact value of a number. A float means the decimal that it prints as.

    >>> read_number(0.1, "h"), read_number("−1/3", "alpha")
    (Fraction(1, 10), Fraction(-1, 3))
    """
    if isinstance(value, float) and math.isfinite(value):
        return _read_float(value)
    if isinstance(value, Rational) and not isinstance(value, bool):
        number = Fraction(int(value.numerator), int(value.denominator))
        if max(abs(number.numerator), number.denominator).bit_length() > _LARGEST_BITS:
            raise InputError("has too many digits", option)
        return number
    text = str(value).strip().replace("−", "-")
    if len(text) > MAX_NUMBER_LENGTH:
        raise InputError(f"is longer than the limit of {MAX_NUMBER_LENGTH} characters", option)
    match = _NUMBER.fullmatch(text)
    if match is None:
        raise InputError(
            f"must be a finite number such as 0.1, 1/3 or 1e-9, got {quoted(value)}", option
        )
    sign, top, bottom = match.groups()
    if bottom is None:
        return _read_decimal(sign + top, option)
    denominator = _read_decimal(bottom, option)
    if denominator == 0:
        raise InputError(f"divides by zero: {quoted(value)}", option)
    return _read_decimal(sign + top, option) / denominator


# A symmetric matrix has each entry twice.
@lru_cache(maxsize=2**15)
def _read_float(value: float) -> Fraction:
    return Fraction(*Decimal(float.__repr__(value)).as_integer_ratio())


def _read_decimal(text: str, option: str) -> Fraction:
    if abs(int(text.lower().partition("e")[2] or 0)) > MAX_DECIMAL_EXPONENT:
        raise InputError(
            f"has an exponent past the limit of ±{MAX_DECIMAL_EXPONENT}: {quoted(text)}", option
        )
    return Fraction(*Decimal(text).as_integer_ratio())


def read_positive(value: NumberLike, option: str) -> Fraction:
    number = read_number(value, option)
    if number <= 0:
        raise InputError(f"must be positive, got {quoted(value)}", option)
    return number


def read_count(value: NumberLike, option: str, *, most: int, least: int = 1) -> int:
    """A whole number, which may be written as 1e9."""
    number = read_number(value, option)
    if number.denominator != 1 or number < least:
        raise InputError(f"must be a whole number of at least {least}, got {quoted(value)}", option)
    if number > most:
        raise InputError(f"is past the limit of {most:,}: {quoted(value)}", option)
    return int(number)


def read_seed(value: NumberLike) -> int:
    return read_count(value, "seed", least=0, most=MAX_SEED)


def read_assignments(value: str | Mapping[str, NumberLike], option: str) -> dict[str, str]:
    """Names with exact values, from a mapping or from text.

    >>> read_assignments("γ = 1/4, n=1e3", "at")
    {'γ': '0.25', 'n': '1000'}
    """
    if isinstance(value, str):
        parts = [part.partition("=") for part in value.split(",")]
        if not all(name.strip() and equals for name, equals, _ in parts):
            raise InputError(f"must look like gamma=1,h=0.1, got {quoted(value)}", option)
        value = {name.strip(): number for name, _, number in parts}
        if len(value) < len(parts):
            raise InputError("gives one name twice", option)
    return {name: write_number(read_number(number, option)) for name, number in value.items()}


def read_vector(value: VectorLike, option: str) -> tuple[Fraction, ...]:
    """Numbers from a sequence, or from text with commas between them."""
    if isinstance(value, str):
        value = value.strip().strip("()[]").split(",")
    if not isinstance(value, Iterable):
        value = [value]
    return tuple(read_number(entry, option) for entry in value)


def read_choice(value: str, option: str, choices: Iterable[str]) -> str:
    """One of `choices`, whatever its letter case and whether typed with '-', '_' or a space."""

    def plain(word: str) -> str:
        return re.sub(r"[-_\s]+", "-", word.strip().lower())

    known = {plain(choice): choice for choice in choices}
    if plain(str(value)) not in known:
        raise InputError(
            f"must be one of {', '.join(known.values())}, got {quoted(value)}"
            + suggestion(str(value), known.values()),
            option,
        )
    return known[plain(str(value))]


def write_number(number: Fraction | int) -> str:
    """Short text that `read_number` reads back as exactly this number.

    >>> [write_number(Fraction(text)) for text in ("0.25", "1/3", "1200", "1e-400")]
    ['0.25', '1/3', '1200', '1e-400']
    """
    context = Context(prec=MAX_NUMBER_LENGTH)
    decimal = context.divide(Decimal(number.numerator), Decimal(number.denominator))
    if context.flags[Inexact]:
        return str(number)
    decimal = decimal.normalize(context)
    return f"{decimal:f}" if -5 < decimal.adjusted() < 9 else f"{decimal:e}".replace("e+", "e")
