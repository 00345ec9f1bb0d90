"""Whether a claim holds on a box wherever its hypotheses do, with more halving where needed."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from flint import arb

from kinverify.model.flows import STEP_PARAMETERS
from kinverify.model.formulas import Comparison, Name
from kinverify.model.precision import working_precision
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.floats import Array
from kinverify.verify.bounds.certify.replay.chains import NoStepsError, ReplayedChain, SharedPowers
from kinverify.verify.bounds.certify.replay.functions import PowerBalls
from kinverify.verify.bounds.certify.replay.power_balls import (
    UNIT,
    UNKNOWN,
    PowerBall,
    is_below,
    room,
)
from kinverify.verify.bounds.certify.subdivision import halves, middles, sufficient_claims
from kinverify.verify.bounds.evaluate.evaluator import Settings
from kinverify.verify.bounds.evaluate.shapes import EnclosingSheet, only_bounded_above
from kinverify.verify.bounds.problem import Problem

_BITS = 64
# How many more enclosures some boxes may take, where the first fails: in all, and for each box.
_MOST_EXTRA, _EXTRA_FOR_EACH = 40, 60
_MOST_HALVINGS = 16


def is_confirmed(problem: Problem, boxes: Array) -> bool:
    return Replay(problem).confirms(boxes)


def sharing_steps(problem: Problem, boxes: Array) -> Array:
    """In an order that puts those with one step side by side."""
    of_the_step = problem.reach(Name(name) for name in STEP_PARAMETERS)
    sides = boxes[:, :, [name in of_the_step for name in problem.axes]]
    return boxes[np.lexsort(sides.reshape(len(boxes), -1).T)] if sides.size else boxes


class Replay:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.claims = problem, sufficient_claims(problem)
        self.upper_only = only_bounded_above(problem)
        self.powers: SharedPowers = {}
        # Distances from a start have a second formula, for when the law is near its limit.
        self.has_two_formulas = any("x0" in problem.needs(name) for name in problem.quantities)

    def confirms(self, boxes: Array) -> bool:
        allowance = _MOST_EXTRA + _EXTRA_FOR_EACH * len(boxes)
        with working_precision(_BITS):
            pending = [(box, 0) for box in boxes if not self._is_closed(box)]
            while pending:
                (box, depth), splits = pending.pop(), []
                if depth > _MOST_HALVINGS or self._fails_at(middles(self.problem, box[None])[0]):
                    return False
                for axis in np.flatnonzero(box[0] < box[1]):
                    parts = halves(self.problem, box[None], np.array([axis]))
                    splits.append(([part for part in parts if not self._is_closed(part)], axis))
                    allowance -= len(parts)
                    if not splits[-1][0]:
                        break
                if not splits or allowance < 0:
                    return False
                still_open, _ = min(splits, key=lambda one: (len(one[0]), -_width(*box[:, one[1]])))
                pending += ((part, depth + 1) for part in still_open)
        return True

    def _fails_at(self, point: Array) -> bool:
        sheet = _ReplaySheet(self, np.array([point, point]))
        return all(
            _holds(one.relation, *sheet.sides(one)) for one in self.problem.hypotheses
        ) and any(_holds(_DENIALS[one.relation], *sheet.sides(one)[::-1]) for one in self.claims)

    def _is_closed(self, box: Array) -> bool:
        return self._closes(_ReplaySheet(self, box)) or (
            self.has_two_formulas and self._closes(_ReplaySheet(self, box, compares_formulas=True))
        )

    def _closes(self, sheet: "_ReplaySheet") -> bool:
        edges, is_defined = [], True
        for link in self.problem.hypotheses:
            left, right = sheet.sides(link)
            if _holds(_DENIALS[link.relation], right, left):
                return True
            is_defined &= left is not UNKNOWN and right is not UNKNOWN
            if link.relation != "!=" and (edge := room(right, left)):
                edges.append(edge)
        for link in self.claims if is_defined else ():
            left, right = sheet.sides(link)
            if not _holds(link.relation, left, right):
                spare = room(left, right) if link.relation != "==" else None
                if spare is None or not any(_either_holds(*spare, *edge) for edge in edges):
                    return False
        return is_defined


# What denies each relation, with the sides exchanged.
_DENIALS = {"<": "<=", "<=": "<", "==": "!=", "!=": "=="}


def _holds(relation: str, left: PowerBall, right: PowerBall) -> bool:
    is_strict = relation in ("<", "!=")
    rises = is_below(left, right, strictly=is_strict)
    if relation in ("<", "<="):
        return rises
    falls = is_below(right, left, strictly=is_strict)
    return rises or falls if is_strict else rises and falls


def _either_holds(spare: arb, slopes: Sequence[int], excess: arb, normal: Sequence[int]) -> bool:
    """Whether one of two linear functions is positive at each point, by a Lagrange multiplier."""
    pairs = list(zip_longest(slopes, normal, fillvalue=0))
    for weight in (arb(-slope) / other for slope, other in pairs if slope * other < 0):
        reach = sum(abs(slope + weight * other) for slope, other in pairs) * UNIT
        if spare + weight * excess > reach:
            return True
    return False


def _width(low: float, high: float) -> float:
    return abs(float(np.log(high / low))) if low > 0 or high < 0 else 1.0


class _ReplaySheet(EnclosingSheet[PowerBall]):
    arithmetic: PowerBalls

    def __init__(self, replay: Replay, box: Array, compares_formulas: bool = False) -> None:
        axes = replay.problem.axes
        given = {
            name: PowerBall.parameter(float(box[0, axis]), float(box[1, axis]), axis, len(axes))
            for axis, name in enumerate(axes)
        }
        super().__init__(replay.problem, given, PowerBalls(compares_formulas))
        self.replay = replay

    def sides(self, link: Comparison) -> tuple[PowerBall, PowerBall]:
        try:
            return self.number(link.left), self.number(link.right)
        except NoStepsError:
            return UNKNOWN, UNKNOWN

    def new_chain(self, scheme: Scheme, settings: Settings) -> ReplayedChain:
        replay, read = self.replay, self.reader(settings)
        return ReplayedChain(scheme, self.arithmetic, read, replay.powers, replay.upper_only)
