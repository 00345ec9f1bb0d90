"""A claim about worst cases at one exact point.

A witness gives the lower end of each worst case, and a certificate its upper end. A comparison
holds only if it does for every value between the ends, and fails only if it does for every one.
"""

from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, partial

from flint import arb, ctx

from kinverify.model.errors import InputError
from kinverify.model.formulas import Apply, Comparison, Formula
from kinverify.model.precision import working_precision
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.rounded import UndefinedError
from kinverify.numeric.worst_case import brackets
from kinverify.numeric.worst_case.settings import Bracket, Setting
from kinverify.verify.bounds.evaluate.evaluator import Sheet
from kinverify.verify.bounds.evaluate.points import (
    BEYOND,
    Finding,
    PointSheet,
    State,
    finding_of,
    log_distance,
)
from kinverify.verify.bounds.monotonicity import Bounding, holder_of
from kinverify.verify.bounds.over_class.reductions import (
    both_ways,
    call_over_class,
    input_of,
    is_worst_case,
)
from kinverify.verify.bounds.problem import Point, Problem
from kinverify.verify.bounds.vocabulary import MAX_CLAIM_STEPS

OPEN = "the two ends of a worst case lie on either side of the bound"
# A first look takes only the quadratics where paths are dear: past this many steps, far out towards
# a limit, and for the diffusion.
FEW_STEPS, _REMOTE = 200, 1e12
_ENDS = {True: "upper end", False: "lower end"}


class BracketSheet(PointSheet):
    """A worst case is the ball that holds both of its ends, unless one end is asked for."""

    def __init__(self, problem: Problem, point: Point, *, first_look: bool = False) -> None:
        super().__init__(problem, point)
        self.first_look = first_look
        self._has_worst_case = holder_of(problem, partial(is_worst_case, problem))

    def value(self, formula: Formula) -> Fraction | arb:
        if isinstance(formula, Apply) and formula.operator in _ENDS.values():
            bracket = self.bracket(formula.arguments[0])
            end = bracket.upper if formula.operator == _ENDS[True] else bracket.lower
            return arb("nan") if end is None else end
        if is_worst_case(self.problem, formula):
            bracket = self.bracket(formula)
            return arb("nan") if bracket.upper is None else bracket.lower.union(bracket.upper)
        if self.problem.potential and self._has_worst_case(formula):
            # Exact arithmetic, which shows other values to be 0, knows nothing of a class.
            return Sheet.value(self, formula)
        return super().value(formula)

    def bracket(self, node: Formula) -> Bracket:
        call, potential = call_over_class(self.problem, node), self.problem.potential
        assert call is not None and potential is not None
        gamma, h, n = (self.value(input_of(self.problem, call, one)) for one in ("gamma", "h", "n"))
        numbers = gamma, h, *map(self.value, (potential.low, potential.high, *call.arguments))
        if gamma <= 0 or h <= 0:
            raise UndefinedError("`gamma` or `h` is not positive")
        is_finite = all(self.lift(one).is_finite() for one in numbers)
        if not (isinstance(n, Fraction) and gamma > 0 and h > 0 and is_finite):
            raise UndefinedError(BEYOND)
        if not 0 <= n <= MAX_CLAIM_STEPS:
            raise UndefinedError(f"`n` is not between 0 and {MAX_CLAIM_STEPS:.0e}")
        scheme = self.problem.scheme_of(call)
        is_remote = not all(1 / _REMOTE < self.lift(one) < _REMOTE for one in (gamma, h))
        return _bracket(
            scheme,
            tuple(map(_Key, numbers)),
            None if call.quantity == "rate" else int(n),
            potential.is_quadratic,
            self.first_look and (n > FEW_STEPS or is_remote or not scheme.flows),
            ctx.prec,
        )


class _Key:
    """A number that can be looked up. Balls have no hash, and equal ones do not compare equal."""

    def __init__(self, number: Fraction | arb) -> None:
        self.number = number
        is_exact = isinstance(number, Fraction)
        self.digits = (
            number if is_exact else (arb(number).mid().man_exp(), arb(number).rad().man_exp())
        )

    def __hash__(self) -> int:
        return hash(self.digits)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Key) and self.digits == other.digits


# Sharpening a constant asks for one worst case many times.
@lru_cache(maxsize=64)
def _bracket(
    scheme: Scheme, numbers: tuple[_Key, ...], n: int | None, quadratic: bool, quick: bool, _: int
) -> Bracket:
    gamma, h, low, high, *weights = (key.number for key in numbers)
    setting = Setting(scheme, gamma, h, low, low if numbers[2] == numbers[3] else high)
    if n is None:
        return brackets.rate(setting, quadratic=quadratic)
    try:
        if quick:
            return brackets.worst_quadratic(setting, n, weights)
        return brackets.contraction(setting, n, weights, quadratic=quadratic)
    except InputError:
        raise UndefinedError("the weights of `contraction` make no norm") from None


def examine_worst_cases(problem: Problem, point: Point, precisions: tuple[int, ...]) -> Finding:
    """With one precision, it takes only a first look."""
    for look, bits in enumerate((precisions[0], *precisions[1:2])):
        with working_precision(bits):
            finding = _Comparer(problem, point, first_look=not look).finding()
        if finding.is_final:
            break
    return finding


class _Comparer:
    def __init__(self, problem: Problem, point: Point, *, first_look: bool) -> None:
        definitions = dict(problem.definitions)
        self.problem = problem
        self.sheet = BracketSheet(
            replace(problem, definitions=definitions), point, first_look=first_look
        )
        self.bounding = Bounding(
            problem,
            partial(is_worst_case, problem),
            lambda node, above: Apply(_ENDS[above], (node,)),
            lambda formula: self._value(formula) >= 0,
        )
        # The sheet sees each bound on a definition as soon as it is made.
        self.bounding.definitions = definitions

    def _value(self, formula: Formula) -> Fraction | arb:
        try:
            return self.sheet.value(formula)
        except UndefinedError:
            return arb("nan")

    def finding(self) -> Finding:
        # The worst cases come last, since they are dear and may have no meaning outside the rest.
        hypotheses = sorted(self.problem.hypotheses, key=self.bounding.varies_in)
        return finding_of(hypotheses, self.problem.claims, self._compared)

    def _compared(self, link: Comparison) -> Finding:
        if link.relation in ("==", "!="):
            parts = [self._compared(one) for one in both_ways(replace(link, relation="=="))]
            finding = min(
                parts, key=lambda one: (one.state is not State.FAILS, one.state is State.HOLDS)
            )
            opposite = {State.HOLDS: State.FAILS, State.FAILS: State.HOLDS}
            is_negated = link.relation == "!=" and finding.state in opposite
            return replace(finding, state=opposite[finding.state]) if is_negated else finding
        strict = link.relation == "<"
        (least, most), (lower, upper) = (
            [self._value(self.bounding.bound(side, above)) for above in (False, True)]
            for side in (link.left, link.right)
        )
        if self._is_below(upper, least, strictly=not strict):
            return self._found(State.FAILS, least, upper, 1)
        if self._is_below(most, lower, strictly=strict):
            return self._found(State.HOLDS, most, lower, -1)
        try:
            self.sheet.value(link.left), self.sheet.value(link.right)
        except UndefinedError as error:
            return Finding(State.UNDEFINED, reason=str(error))
        if not (self.sheet.lift(least).is_finite() and self.sheet.lift(upper).is_finite()):
            return Finding(State.UNDEFINED, reason=BEYOND)
        return replace(self._found(State.TIED, least, upper, -1), reason=OPEN)

    def _is_below(self, small: Fraction | arb, large: Fraction | arb, *, strictly: bool) -> bool:
        if not (isinstance(small, Fraction) and isinstance(large, Fraction)):
            small, large = self.sheet.lift(small), self.sheet.lift(large)
        return bool(small < large if strictly else small <= large)

    def _found(
        self, state: State, left: Fraction | arb, right: Fraction | arb, sign: int
    ) -> Finding:
        left, right = self.sheet.lift(left), self.sheet.lift(right)
        return Finding(state, left, right, sign * log_distance(left, right))
