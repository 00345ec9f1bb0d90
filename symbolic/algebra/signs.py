"""The sign of a SymPy expression, by the prover in `inequalities`.

SymPy is asked only what was declared of each symbol. Its own signs of constants rest on floats.
"""

from fractions import Fraction
from math import prod

import sympy

from kinverify.symbolic.algebra.inequalities.bounds import NONNEGATIVE, POSITIVE, Bounds
from kinverify.symbolic.algebra.inequalities.domains import Domain
from kinverify.symbolic.algebra.inequalities.prover import LEVELS
from kinverify.symbolic.algebra.inequalities.terms import Terms
from kinverify.symbolic.algebra.ratios import Polynomial, Ratio, TooLargeError
from kinverify.symbolic.algebra.zero_test import Definitions, Field
from kinverify.symbolic.symbols import Expression

_FUNCTIONS = {
    sympy.exp: "exp",
    sympy.log: "log",
    sympy.erf: "erf",
    sympy.erfc: "erfc",
    sympy.atan: "atan",
    sympy.Abs: "abs",
    sympy.Max: "max",
    sympy.Min: "min",
}
_DECLARED = {
    "positive": POSITIVE,
    "negative": -POSITIVE,
    "nonnegative": NONNEGATIVE,
    "nonpositive": -NONNEGATIVE,
}


def is_positive(
    expression: Expression, definitions: Definitions | None = None, *, strict: bool = True
) -> bool:
    """True proves that it is above 0 for all real values that the symbols' assumptions allow.

    Unless `strict`, it may also be 0.

    >>> t = sympy.Symbol("t", positive=True)
    >>> is_positive((1 - sympy.exp(-t)) / t), is_positive(1 - t), is_positive(2 * sympy.pi - 6)
    (True, False, True)
    """
    reader = _Reader(definitions or {})
    try:
        term = reader.term(expression)
    except (TooLargeError, ZeroDivisionError):
        return False
    domain = Domain(reader.terms, LEVELS[:1])
    goals = (term, ">" if strict else ">="), *reader.terms.conditions
    return all(domain.holds(*goal) for goal in goals)


class _Reader:
    def __init__(self, definitions: Definitions) -> None:
        self.terms, self.definitions = Terms(), definitions
        self.unknowns: dict[Expression, Ratio] = {}

    def term(self, expression: Expression) -> Ratio:
        field = Field([expression], self.definitions)
        value, variables = field.value(expression), field.variables

        def read(polynomial: Polynomial) -> Ratio:
            degrees = zip(variables, polynomial.degrees(), strict=False)
            values = [self._variable(node) if degree > 0 else None for node, degree in degrees]
            total = self.terms.number(0)
            for powers, weight in polynomial.terms():
                pairs = zip(values, powers, strict=False)
                factors = (self.terms.to_the(one, one.like(power)) for one, power in pairs if one)
                total += prod(factors, start=total.like(weight))
            return total

        return self.terms.divide(read(value.top), read(value.bottom))

    def _variable(self, node: Expression) -> Ratio:
        if node.is_Rational:
            return self.terms.number(Fraction(node.p, node.q))
        if node is sympy.pi:
            return self.terms.pi()
        if node is sympy.E:
            return self.terms.exp(self.terms.number(1))
        if node is sympy.I:
            raise ZeroDivisionError("a number that is not real has no sign")
        if node.is_Pow or node.func in _FUNCTIONS:
            arguments = map(self.term, node.args)
            return self.terms.function("^" if node.is_Pow else _FUNCTIONS[node.func], *arguments)
        if node.is_Add or node.is_Mul:
            return self.term(node)
        if node not in self.unknowns:
            declared = node.assumptions0 if node.is_Symbol else {}
            bounds = next((one for key, one in _DECLARED.items() if declared.get(key)), Bounds())
            self.unknowns[node] = self.terms.variable(str(node), bounds)
        return self.unknowns[node]
