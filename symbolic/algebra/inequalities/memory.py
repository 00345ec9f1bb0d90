"""A proof meets the same factors in cell after cell, so what was found about each is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from typing import Any, TypeVar

from flint import fmpq

from kinverify.symbolic.algebra.ratios import Polynomial

Result = TypeVar("Result")
# Longer texts are not kept, which bounds the memory.
_LONGEST_TEXT = 10_000


@dataclass(frozen=True)
class _Arguments:
    """flint's polynomials have no hash, but within one ring their text is exact."""

    text: str
    values: tuple[Any, ...] = field(compare=False)


def remembered(function: Callable[..., Result]) -> Callable[..., Result]:
    """For a function whose arguments are each fixed by their `str`."""

    @lru_cache(maxsize=2048)
    def known(arguments: _Arguments) -> Result:
        return function(*arguments.values)

    @wraps(function)
    def looked_up(*values: Any) -> Result:
        text = ";".join(map(str, values))
        return function(*values) if len(text) > _LONGEST_TEXT else known(_Arguments(text, values))

    return looked_up


@remembered
def factors_of(polynomial: Polynomial) -> tuple[fmpq, Sequence[tuple[Polynomial, int]]]:
    """A constant, and the irreducible factors with their powers."""
    constant, factors = polynomial.factor()
    return constant, tuple((factor, int(power)) for factor, power in factors)
