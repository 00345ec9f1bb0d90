"""Scores rank points: above 0 a claim fails, and below 0 it holds.

The first score is the logarithm of the ratio of the sides. A bound that decays with n has a second,
which divides that by the logarithm of the decay. Both sides of a contraction tend to 1 as the step
shrinks, so only the second shows where its rate is tight.
"""

import numpy as np

from kinverify.model.formulas import ONE, Apply, Comparison, Formula, Name, Number
from kinverify.numeric.arithmetic.enclosures import Enclosure, room
from kinverify.numeric.arithmetic.floats import Array
from kinverify.verify.bounds.evaluate.boxes import BoxSheet, decide, enclose_links
from kinverify.verify.bounds.evaluate.points import FAR
from kinverify.verify.bounds.problem import Problem, quantity_of

# These two rank below every point where the claim holds.
UNKNOWN, OUTSIDE = -1e4, -1e5
_RATES = ("contraction", "rate", "spectral_radius")


def placed(sheet: BoxSheet) -> tuple[Array, Array, Array]:
    """Where the hypotheses surely hold, where one surely fails, and by how much."""
    problem, count = sheet.problem, sheet.count
    inside, outside, miss = np.ones(count, bool), np.zeros(count, bool), np.zeros(count)
    for relation, left, right in enclose_links(sheet, problem.hypotheses):
        true, false = decide(relation, left, right)
        inside, outside = inside & true, outside | false
        if false.any():
            miss += np.where(false, np.abs(_violation(relation, left, right)), 0)
    return inside, outside, miss


def assess(sheet: BoxSheet, decays: tuple[Formula | None, ...] = ()) -> tuple[Array, Array]:
    """Columns of scores, never above the true ones; and where their sign is certain."""
    problem, count = sheet.problem, sheet.count
    inside, outside, miss = placed(sheet)
    holds, fails = inside.copy(), np.zeros(count, bool)
    scores = np.full((1 + any(decays), count), UNKNOWN)
    for index, (relation, left, right) in enumerate(enclose_links(sheet, problem.claims)):
        true, false = decide(relation, left, right)
        holds, fails = holds & true, fails | inside & false
        columns = [_violation(relation, left, right)]
        if decays and (decay := decays[index]):
            columns.append(_per_decay(columns[0], sheet.enclose(decay)))
        scores = np.maximum(scores, columns)
    scores = np.where(fails, np.maximum(scores, 1e-300), np.minimum(scores, 0))
    scores = np.where(outside, OUTSIDE - miss, np.where(inside, scores, UNKNOWN))
    return scores.T, outside | holds | fails


def highest_scores(sheet: BoxSheet) -> Array:
    """Scores that are never below the true ones."""
    links = enclose_links(sheet, sheet.problem.claims)
    return np.max([-_violation("<", right, left) for _, left, right in links], axis=0)


def _violation(relation: str, left: Enclosure, right: Enclosure) -> Array:
    """On the scale of `Finding.score`."""
    if relation == "==":
        return np.maximum(_violation("<", left, right), _violation("<", right, left))
    spare = room(right, left)[0]
    if np.isfinite(spare).all():
        return np.arcsinh(spare)
    difference = left - right
    size = FAR + np.clip(np.arcsinh(difference.logs()[0]), -100, 100)
    apart = np.where(difference.known, np.sign(difference.low) * size, UNKNOWN)
    return np.where(np.isfinite(spare), np.arcsinh(spare), apart)


def _per_decay(violation: Array, decay: Enclosure) -> Array:
    """Where the decay is below 1: the logarithm of the claimed rate over the true one."""
    low, high = decay.logs()
    share = np.sinh(violation) / -high
    relative = np.sign(share) * np.log1p(np.abs(share))
    plain = np.where(low > 0, np.maximum(np.sinh(violation), -FAR), -FAR)
    unclear = np.where(violation > 0, violation, np.fmin(violation, plain))
    return np.where((high < 0) & np.isfinite(relative), relative, unclear)


def decays_of(problem: Problem) -> tuple[Formula | None, ...]:
    """For each claim, the factor in it that falls or grows geometrically, if it has one."""
    return tuple(
        bound_on_rate(problem, link) or _decay(problem, link.right) or _decay(problem, link.left)
        for link in problem.claims
    )


def bound_on_rate(problem: Problem, link: Comparison) -> Formula | None:
    """The other side, if one side is a contraction factor and the other is not just 1."""
    for side, other in ((link.left, link.right), (link.right, link.left)):
        if link.relation != "==" and other != ONE and _is_rate(problem, side):
            return other
    return None


def _is_rate(problem: Problem, formula: Formula) -> bool:
    match formula := problem.meaning(formula):
        case Apply("^", (base, Number(power))):
            return power > 0 and _is_rate(problem, base)
    return (call := quantity_of(problem, formula)) is not None and call.quantity in _RATES


def _decay(problem: Problem, side: Formula) -> Formula | None:
    pending, seen = [side], set()
    while pending:
        match part := pending.pop():
            case Name(name) if name in problem.definitions and name not in seen:
                seen.add(name)
                pending.append(problem.definitions[name])
            case Apply("^", (_, power)) | Apply("exp", (power,)) if "n" in problem.reach([power]):
                return part
            case Apply("*" | "/" | "sqrt", parts):
                pending += parts
    return None
