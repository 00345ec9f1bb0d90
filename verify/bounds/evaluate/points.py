"""A claim at one exact point: in rationals while they last, and otherwise in ball arithmetic."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property, partial

from flint import arb

from kinverify.model.formulas import Apply, Comparison, Formula
from kinverify.model.precision import working_precision
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.ball_functions import INDETERMINATE, is_infinite, is_known
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.confirmed import NeedsPrecision
from kinverify.numeric.arithmetic.exact_numbers import ExactNumber, ExactNumbers
from kinverify.numeric.arithmetic.rounded import UndefinedError
from kinverify.numeric.exact.exact_zeros import is_zero
from kinverify.numeric.quantities.at_a_point import BallChain, ExactChain
from kinverify.verify.bounds.evaluate.evaluator import Settings, Sheet
from kinverify.verify.bounds.problem import Point, Problem
from kinverify.verify.bounds.solving import minus

# The working precisions, in bits. Sides that the last cannot tell apart count as a tie.
PRECISIONS = (160, 640, 2560)
# Sides of opposite signs score further from 0 than this, and sides of one sign nearer.
FAR = 1000.0
BEYOND = "a formula has no value that balls can enclose"
# These sums and integrals are too slow at the last precision.
_SLOW = {"one_shot", "tv_target", "tv_stationary"}
_RELATIONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne}
_DENIALS = {"<": operator.ge, "<=": operator.gt, "==": operator.ne, "!=": operator.eq}


class _ExactSheet(Sheet[ExactNumber]):
    def __init__(self, in_balls: "PointSheet", given: Mapping[str, arb | Fraction]) -> None:
        self.in_balls, self.numbers = in_balls, ExactNumbers()
        exact = {
            name: value if isinstance(value, Fraction) else self.numbers.symbol(name, value)
            for name, value in given.items()
        }
        super().__init__(in_balls.problem, exact, self.numbers)

    def new_chain(self, scheme: Scheme, settings: Settings) -> ExactChain:
        in_balls = self.in_balls.chain_for(scheme, settings)
        return ExactChain(scheme, self.numbers, self.reader(settings), in_balls)


class PointSheet(Sheet[arb]):
    """Works at flint's current precision. A value that is shown to be exactly 0 is a `Fraction`."""

    def __init__(self, problem: Problem, given: Mapping[str, arb | Fraction]) -> None:
        super().__init__(problem, given, BALLS)
        self._given = given

    @cached_property
    def _exact(self) -> _ExactSheet:
        return _ExactSheet(self, self._given)

    def new_chain(self, scheme: Scheme, settings: Settings) -> BallChain:
        return BallChain(
            scheme, self.reader(settings), lambda: self._exact.new_chain(scheme, settings)
        )

    def value(self, formula: Formula) -> arb | Fraction:
        try:
            value = super().value(formula)
        except NeedsPrecision:
            return arb("nan")
        if isinstance(value, Fraction):
            return value
        if is_zero(value, lambda: self._exact.number(formula)):
            return Fraction(0)
        is_rounded = isinstance(formula, Apply) and formula.operator in ("floor", "ceil")
        if is_rounded and value.is_exact() and abs(value) < 1e100:
            return Fraction(int(value.unique_fmpz()))
        return value


class State(Enum):
    HOLDS = auto()
    FAILS = auto()
    # The sides of a claim agree to the highest precision.
    TIED = auto()
    # A hypothesis is false.
    OUTSIDE = auto()
    # A hypothesis can be neither confirmed nor denied.
    BORDERLINE = auto()
    UNDEFINED = auto()


@dataclass(frozen=True)
class Finding:
    """How the claim stands at a point, with the sides of its worst link, as balls."""

    state: State
    left: arb = None
    right: arb = None
    # The logarithm of how far the link is violated, as `search` ranks it.
    score: float = -math.inf
    reason: str = ""
    link: int = 0

    def severity(self) -> tuple[int, float]:
        """The link for which this is greatest speaks for the whole claim."""
        order = [State.HOLDS, State.TIED, State.UNDEFINED, State.FAILS]
        return order.index(self.state), self.score

    @property
    def is_final(self) -> bool:
        """Whether more precision would leave it as it is."""
        return self.state not in (State.TIED, State.BORDERLINE) and self.reason != BEYOND


def examine(problem: Problem, point: Point, precisions: tuple[int, ...] = PRECISIONS) -> Finding:
    for bits in precisions[:2] if _SLOW & problem.quantities else precisions:
        with working_precision(bits):
            compare = partial(_compare, PointSheet(problem, point))
            finding = finding_of(problem.hypotheses, problem.claims, compare)
        if finding.is_final:
            break
    return finding


def finding_of(
    hypotheses: Iterable[Comparison],
    claims: Iterable[Comparison],
    compare: Callable[[Comparison], Finding],
) -> Finding:
    """The claims are compared only where every hypothesis is confirmed."""
    trouble = None
    for finding in map(compare, hypotheses):
        if finding.state is State.FAILS:
            return Finding(State.OUTSIDE)
        if finding.state is not State.HOLDS and trouble is None:
            trouble = Finding(State.BORDERLINE) if finding.state is State.TIED else finding
    findings = (replace(compare(link), link=index) for index, link in enumerate(claims))
    return trouble or max(findings, key=Finding.severity)


def _compare(sheet: PointSheet, link: Comparison) -> Finding:
    try:
        left, right = sheet.value(link.left), sheet.value(link.right)
    except UndefinedError as error:
        return Finding(State.UNDEFINED, reason=str(error))
    balls = sheet.lift(left), sheet.lift(right)
    if not all(map(is_known, balls)):
        return Finding(State.UNDEFINED, reason=BEYOND)
    if is_infinite(balls[0]) and balls[0] == balls[1]:
        return Finding(State.UNDEFINED, reason=INDETERMINATE)
    if not (isinstance(left, Fraction) and isinstance(right, Fraction)):
        left, right = balls
        if left.overlaps(right):
            difference = sheet.value(minus(link.left, link.right))
            if isinstance(difference, Fraction):
                left, right = difference, Fraction(0)
    if _RELATIONS[link.relation](left, right):
        state = State.HOLDS
    elif _DENIALS[link.relation](left, right):
        state = State.FAILS
    else:
        return Finding(State.TIED, *balls, score=-0.0)
    size = 0.0 if left == right else log_distance(*balls)
    return Finding(state, *balls, size if state is State.FAILS else -size)


def log_distance(left: arb, right: arb) -> float:
    """How far apart two sides are, on the scale of `Finding.score`."""
    if not (left.is_finite() and right.is_finite()):
        return 2 * FAR
    left, right = left.mid(), right.mid()
    if left == right:
        return 0.0
    if left * right > 0:
        return abs(float((left / right).log().asinh()))
    return FAR + float(abs(left - right).log().asinh().min(arb(100)).max(arb(-100)))
