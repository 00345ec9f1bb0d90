"""What the form of a claim tells any enclosure of it on a box."""

from fractions import Fraction
from functools import cached_property

from kinverify.model.arithmetic import Real
from kinverify.model.formulas import ZERO, Apply, Formula, Name, Number
from kinverify.verify.bounds.evaluate.evaluator import Sheet
from kinverify.verify.bounds.problem import Problem, sides
from kinverify.verify.bounds.solving import minus, negated

_FALLING = {"tv", "energy", "kl", "tv_slope"}


def without_cancellation(problem: Problem, formula: Formula) -> Formula | None:
    """1 - exp(x) or exp(x) - 1, as everyone writes them, in terms of expm1."""
    match formula:
        case Apply("+", (first, Apply("neg", (second,)))):
            match problem.meaning(first), problem.meaning(second):
                case Number(1), Apply("exp", inner):
                    return negated(Apply("expm1", inner))
                case Apply("exp", inner), Number(1):
                    return Apply("expm1", inner)
    return None


class EnclosingSheet(Sheet[Real]):
    """It reads each formula in the form whose enclosure is narrowest."""

    def value(self, formula: Formula) -> Real | Fraction:
        match formula:
            case Apply("sqrt", (square,)) if square in self._assumed_nonnegative:
                return self.arithmetic.root(self.number(square))
        return super().value(without_cancellation(self.problem, formula) or formula)

    @cached_property
    def _assumed_nonnegative(self) -> list[Formula]:
        """Differences whose roots exist wherever the hypotheses hold, so also at their edge."""
        return [
            link.right if link.left == ZERO else minus(link.right, link.left)
            for link in self.problem.hypotheses
            if link.relation in ("<", "<=")
        ]


def only_bounded_above(problem: Problem) -> bool:
    """Whether lower bounds on the energy look useless. A wrong guess only costs the certificate."""

    def rises(formula: Formula) -> bool:
        if isinstance(formula, Name) and formula.name in _FALLING:
            return True
        if not problem.reach([formula]) & (_FALLING | {"one_shot"}):
            return True
        if not isinstance(formula, Apply):
            return False
        if formula.operator in ("/", "^"):
            base, other = formula.arguments
            plain = isinstance(other, Number) if formula.operator == "^" else is_free(other)
            return plain and rises(base)
        return formula.operator in ("+", "*", "sqrt") and all(map(rises, formula.arguments))

    def is_free(*formulas: Formula) -> bool:
        return not problem.reach(formulas) & (_FALLING | {"one_shot"})

    return is_free(*sides(problem.hypotheses)) and all(
        link.relation != "==" and rises(link.left) and is_free(link.right)
        for link in problem.claims
    )
