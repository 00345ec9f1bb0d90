"""Arithmetics whose numbers are formulas, and the quantities that they can write out."""

from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from typing import ClassVar, NoReturn

from kinverify.model.arithmetic import Real
from kinverify.numeric.arithmetic.rounded import Rigorous, Step, power
from kinverify.numeric.gaussians import Departure
from kinverify.numeric.quantities.chains import LinearChain


class NoClosedFormError(Exception):
    """The claim uses something that has no exact formula here. The message may say what."""


class ClosedForms(Rigorous[Real]):
    """It decides no sign, but notes those that each value needs in order to exist."""

    bits = 0

    @abstractmethod
    def require(self, term: Real, relation: str) -> None:
        """The relation, to 0, is `>`, `>=` or `!=`."""

    def where_positive(self, value: Real, conditions: Sequence[Real], otherwise: str) -> Real:
        for condition in conditions:
            self.require(self.lift(condition), ">")
        return value

    def nonnegative(self, value: Real) -> Real:
        """But for the spectral radius, quantities ask it only of what is never negative."""
        return value

    def square(self, value: Real) -> Real:
        return self.lift(value) ** 2

    def between(self, first: Real, second: Real) -> NoReturn:
        raise NoClosedFormError("it has a quantity with no closed form")

    def within(self, exponent: int) -> NoReturn:
        raise NoClosedFormError("the diffusion's kernel is not expanded")

    def shortened(self, time: Real, size: Real, spare: int) -> NoReturn:
        self.within(spare)


class ClosedFormChain(LinearChain[Real]):
    # A power of the step is multiplied out up to here.
    most_steps: ClassVar[int]

    def repeated(self, nothing: Step, first: Step, later: Step) -> Step:
        n = self.read("n")
        if not (isinstance(n, Fraction) and n in range(self.most_steps + 1)):
            raise NoClosedFormError(f"`n` must be one number, of at most {self.most_steps}")
        return nothing if n == 0 else first if n == 1 else first.then(power(later, int(n) - 1))

    def one_shot_energy(self) -> NoReturn:
        raise NoClosedFormError("`one_shot` is not expanded")

    def tv(self, departure: Departure[Real]) -> NoReturn:
        """Only bounds on it are formulas, and writing those out may never end."""
        raise NoClosedFormError("it has a quantity with no closed form")

    def spectral_radius(self) -> Real:
        arithmetic, step = self.arithmetic, self.steps[1]
        if step.transition.size == 1:
            return arithmetic.size(step.transition.xx)
        if_real = (
            arithmetic.size(step.transition.trace) + self.real_root(step.transition.discriminant)
        ) / 2
        return arithmetic.function("max", if_real, arithmetic.sqrt(arithmetic.size(step.volume)))

    def real_root(self, square: Real) -> Real:
        """The real part of a square root."""
        arithmetic = self.arithmetic
        return arithmetic.sqrt(arithmetic.function("max", square, arithmetic.number(0)))
