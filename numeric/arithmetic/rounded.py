"""What a quantity asks of its arithmetic, and the powering of anything that composes."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, Protocol, Self, TypeAlias, TypeVar

from kinverify.model.arithmetic import Arithmetic, Real


class UndefinedError(ArithmeticError):
    """A formula has no value at this point. The message says why."""


class Composable(Protocol):
    def then(self, later: Self, /) -> Self: ...


Step = TypeVar("Step", bound=Composable)
# A whole number, or in a vectorised arithmetic an array with one for each row.
Count: TypeAlias = Any


def power(step: Step, n: int) -> Step:
    """n >= 1 steps, in O(log n). Squaring also keeps balls narrow."""
    result = step
    for bit in f"{n:b}"[1:]:
        result = result.then(result)
        if bit == "1":
            result = result.then(step)
    return result


class Rounded(Arithmetic[Real]):
    """Balls, intervals, enclosures or floats: what summing a series asks of them."""

    # Halvings of a series' argument beyond the usual. They spare terms, and cost squarings.
    extra_halvings = 0

    @property
    @abstractmethod
    def bits(self) -> int:
        """The working precision."""

    @abstractmethod
    def nonnegative(self, value: Real) -> Real:
        """max(value, 0)."""

    def root(self, square: Real) -> Real:
        return self.sqrt(self.nonnegative(self.lift(square)))

    def lift(self, value: Real | Fraction | int) -> Real:
        return self.number(value) if isinstance(value, Fraction | int) else value

    @abstractmethod
    def within(self, exponent: int) -> Real:
        """Any number of size at most 2^exponent."""

    @abstractmethod
    def shortened(self, time: Real, size: Real, spare: int) -> tuple[Real, Count]:
        """time / k and k, for a power of two k with size / k <= 2^-spare."""

    def power(self, step: Step, n: Count) -> Step:
        return power(step, n)


class Rigorous(Rounded[Real]):
    """An arithmetic whose numbers hold the true value, with the functions of the claim language.

    A value that may be undefined is unknown, and so is everything that is computed from it.
    """

    @abstractmethod
    def function(self, name: str, *arguments: Real) -> Real:
        """`+`, `neg`, `*`, `/`, `^`, or one of `model.formulas.FUNCTIONS`."""

    def raised(self, base: Real, exponent: Fraction) -> Real:
        return self.function("^", base, self.number(exponent))

    def nth_power(self, base: Real, n: Count) -> Real:
        return self.raised(base, Fraction(n))

    @abstractmethod
    def pi(self) -> Real: ...

    @abstractmethod
    def where_positive(self, value: Real, conditions: Sequence[Real], otherwise: str) -> Real:
        """The value where all the conditions are positive. Elsewhere it is undefined."""

    @abstractmethod
    def between(self, first: Real, second: Real) -> Real:
        """A number that is known only to lie between these two."""

    def narrower(self, value: Real, another: Callable[[], Real]) -> Real:
        """Of two formulas for one number, the more accurate. The second may not be needed."""
        return value

    def by_sign(self, guide: Real, if_positive: Real, otherwise: Real) -> Real:
        """Of two choices that are both right, the better conditioned. One guide, one choice."""
        return if_positive

    def size(self, value: Real) -> Real:
        return self.function("abs", self.lift(value))

    def square(self, value: Real) -> Real:
        """Never below 0, and defined where Arb's own power is not: for a ball around 0."""
        size = self.size(value)
        return size * size

    def norm(self, *entries: Real) -> Real:
        first, *others = map(self.square, entries)
        return self.root(sum(others, first))
