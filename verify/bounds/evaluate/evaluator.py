"""The value of each formula of a problem, in any rigorous arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from functools import cache, partial
from typing import Generic

from kinverify.model.arithmetic import Real
from kinverify.model.formulas import Formula, Name, Number, Override
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.rationals import exact_value
from kinverify.numeric.arithmetic.rounded import Rigorous
from kinverify.numeric.quantities.chains import LinearChain, Reader
from kinverify.numeric.quantities.table import QUANTITIES
from kinverify.verify.bounds.problem import Problem

# The inputs that an override replaces.
Settings = tuple[tuple[str, Formula], ...]


class Sheet(ABC, Generic[Real]):
    """Like a spreadsheet, it computes each value once and on demand. Rationals stay `Fraction`s.

    The given names hide the problem's own definitions and constants.
    """

    def __init__(
        self, problem: Problem, given: Mapping[str, Real | Fraction], arithmetic: Rigorous[Real]
    ) -> None:
        self.problem, self.arithmetic = problem, arithmetic
        self.names: dict[str, Real | Fraction] = {**problem.fixed, **given}
        self._chains: dict[tuple[Scheme, Settings], LinearChain[Real]] = {}

    @abstractmethod
    def new_chain(self, scheme: Scheme, settings: Settings) -> LinearChain[Real]:
        """A chain that reads its inputs by `self.reader(settings)`."""

    def chain(self, call: Override | None = None) -> LinearChain[Real]:
        """The one that a quantity is taken of; by default, that of the problem's own inputs."""
        return self.chain_for(self.problem.scheme_of(call), call.settings if call else ())

    def chain_for(self, scheme: Scheme, settings: Settings) -> LinearChain[Real]:
        if (chain := self._chains.get((scheme, settings))) is None:
            chain = self._chains[scheme, settings] = self.new_chain(scheme, settings)
        return chain

    def reader(self, settings: Settings) -> Reader[Real]:
        return cache(partial(self._input, dict(settings)))

    def _input(self, settings: Mapping[str, Formula], name: str) -> Real | Fraction:
        problem, (start, _, deviation) = self.problem, name.partition("_")
        if start in settings:
            # A start that is set is a point.
            return Fraction(0) if deviation else self.value(settings[name])
        if start in ("x0", "v0"):
            law = problem.start_x if start == "x0" else problem.start_v
            return self.value(law.deviation if deviation else law.mean)
        if name == "dimension":
            return self.named(problem.dimension) if problem.dimension else Fraction(1)
        value = self.named(problem.curvature or name if name == "alpha" else name)
        if (
            name == "n"
            and name in problem.definitions
            and not (isinstance(value, Fraction) and value > 0)
        ):
            steps = self.lift(value)
            return self.arithmetic.where_positive(steps, [steps], "`n` is defined to be below 1")
        return value

    def value(self, formula: Formula) -> Real | Fraction:
        if isinstance(formula, Number):
            return formula.value
        if isinstance(formula, Name):
            return self.named(formula.name)
        if isinstance(formula, Override):
            return self.quantity(formula)
        if formula.operator in QUANTITIES:
            return self.quantity(Override(formula.operator, formula.arguments, ()))
        return self.apply(formula.operator, *map(self.value, formula.arguments))

    def number(self, formula: Formula) -> Real:
        """The value in the sheet's arithmetic, even if it is rational."""
        return self.lift(self.value(formula))

    def named(self, name: str) -> Real | Fraction:
        if name not in self.names:
            if name in self.problem.definitions:
                self.names[name] = self.value(self.problem.definitions[name])
            elif name == "pi":
                self.names[name] = self.arithmetic.pi()
            else:
                self.names[name] = self.quantity(Override(name, (), ()))
        return self.names[name]

    def quantity(self, call: Override) -> Real:
        arguments = map(self.number, call.arguments)
        return self.lift(QUANTITIES[call.quantity].formula(self.chain(call), *arguments))

    def apply(self, operator: str, *arguments: Real | Fraction) -> Real | Fraction:
        """An operator or a function of the language."""
        fractions = [argument for argument in arguments if isinstance(argument, Fraction)]
        exact = exact_value(operator, *fractions) if len(fractions) == len(arguments) else None
        if exact is not None:
            return exact
        if operator == "^" and isinstance(exponent := arguments[1], Fraction):
            return self.arithmetic.raised(self.lift(arguments[0]), exponent)
        return self.arithmetic.function(operator, *map(self.lift, arguments))

    def lift(self, value: Real | Fraction | int) -> Real:
        return self.arithmetic.lift(value)
