"""Showing that a claim holds everywhere: by an exact argument, or by boxes."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from kinverify.model.formulas import ONE, ZERO, Apply, Comparison
from kinverify.numeric.parallel import Pool
from kinverify.verify.bounds import summaries
from kinverify.verify.bounds.certify.branch_and_bound import Budget, cover
from kinverify.verify.bounds.certify.subdivision import CLOSED
from kinverify.verify.bounds.evaluate.points import State
from kinverify.verify.bounds.examining import finding_at
from kinverify.verify.bounds.problem import Point, Problem, sides
from kinverify.verify.bounds.prove.api import prove
from kinverify.verify.bounds.prove.attempts import joined
from kinverify.verify.bounds.search.bounding_box import box_to_cover
from kinverify.verify.bounds.search.explorer import Example
from kinverify.verify.verdicts import Proof, Verdict

# Where boxes cannot finish, only this many are spent on describing what is left.
_FEW_BOXES = 30_000
# Where an argument and boxes may both succeed, each first gets about a second of work.
_FIRST_WORK, _FIRST_BOXES = 200_000, 8_000


@dataclass(frozen=True)
class Establishment:
    """With no verdict, the summary says what is covered and what is left."""

    verdict: Verdict | None
    summary: str = ""
    proof: Proof = field(default_factory=Proof)
    # For a certificate, for each case: a tree of boxes, the record of a proof, or None.
    parts: tuple[object, ...] = ()
    boxes: int = 0
    # A point where a box showed the claim to fail.
    failure: Point | None = None


@dataclass(frozen=True)
class Obstacles:
    """What the search saw that no number of boxes can get past."""

    undefined: Example | None = None
    tight: Point | None = None


@contextmanager
def share_of_budget(budget: Budget, claimants: int) -> Iterator[Budget]:
    """An equal share of what is left. What it does not use goes back."""
    share = Budget(max(0.0, budget.seconds) / claimants)
    budget.seconds -= share.seconds
    yield share
    budget.seconds += share.seconds


def establish(
    cases: Sequence[Problem],
    pool: Pool,
    budget: Budget | None,
    obstacles: Obstacles | None = None,
    *,
    briefly: bool = False,
) -> Establishment:
    """Without a budget, only what is quick is tried; and `briefly`, only short arguments."""
    results = []
    for index, case in enumerate(cases):
        if budget is None:
            results.append(_quickly(case))
        else:
            with share_of_budget(budget, len(cases) - index) as share:
                results.append(_with_effort(case, pool, share, obstacles or Obstacles(), briefly))
        if results[-1].verdict is None:
            return results[-1] if len(cases) == 1 else _one_of_several(results, len(cases))
    if len(results) == 1:
        return results[0]
    is_proved = all(one.verdict is Verdict.PROVED for one in results)
    return Establishment(
        Verdict.PROVED if is_proved else Verdict.CERTIFIED,
        f"The hypotheses fall into {len(cases)} cases. "
        + " ".join(dict.fromkeys(one.summary for one in results)),
        joined([one.proof for one in results]),
        tuple(part for one in results for part in one.parts),
        sum(one.boxes for one in results),
    )


def _one_of_several(results: Sequence[Establishment], count: int) -> Establishment:
    last = results[-1]
    summary = (
        f"Of the {count} cases of the hypotheses, {len(results) - 1} are covered. In the next: "
    )
    return Establishment(None, last.summary and summary + last.summary, failure=last.failure)


def _at_its_point(case: Problem) -> Establishment | None:
    if case.axes or finding_at(case, {}).state is not State.HOLDS:
        return None
    ends = ", from the confirmed ends of each worst case" if case.potential else ""
    summary = f"Ball arithmetic confirms the claim at this one point{ends}."
    return Establishment(Verdict.CERTIFIED, summary, parts=(np.array([CLOSED], np.int8),), boxes=1)


def _by_proof(
    case: Problem, budget: Budget | None, *, briefly: bool = False, work: float = math.inf
) -> Establishment:
    started = time.monotonic()
    attempt = prove(case, budget.seconds if budget else None, briefly=briefly, work=work)
    if budget:
        budget.seconds -= time.monotonic() - started
    if attempt.holds_where_defined and _is_defined(case):
        summary = "An exact identity, which enclosures show to be defined on the whole region."
        return Establishment(Verdict.CERTIFIED, summary, parts=(None,))
    return Establishment(attempt.verdict, attempt.summary, attempt.proof, (attempt.record,))


def _is_defined(case: Problem) -> bool:
    """Zero times a value is enclosed only where that value is defined."""
    exists = (Comparison(Apply("*", (ZERO, side)), "<", ONE) for side in sides(case.claims))
    existence = replace(case, claims=tuple(exists))
    can_bisect = existence.is_box and bool(existence.axes)
    return can_bisect and cover(existence, Pool(), Budget(math.inf), _FEW_BOXES).complete


def _quickly(case: Problem) -> Establishment:
    # A claim with no parameters at all is better proved than computed.
    is_one_point = case.spans and all(low == high for low, high in case.ranges.values())
    if is_one_point and (shown := _at_its_point(case)):
        return shown
    proof = _by_proof(case, None)
    return proof if proof.verdict else _at_its_point(case) or proof


def _with_effort(
    case: Problem, pool: Pool, budget: Budget, obstacles: Obstacles, briefly: bool
) -> Establishment:
    """An argument comes first, since it may prove what boxes can only certify."""
    if not case.axes and (quick := _quickly(case)).verdict:
        return quick
    box = box_to_cover(case) if case.axes and not briefly else None
    is_hopeless = obstacles.tight is not None or obstacles.undefined is not None
    proof, result = Establishment(None), None
    if box is not None and not is_hopeless:
        proof = _by_proof(case, budget, briefly=True, work=_FIRST_WORK)
        result = None if proof.verdict else cover(box, pool, budget, _FIRST_BOXES)
    is_settled = proof.verdict or (result and (result.complete or result.witness))
    if obstacles.undefined is None and not is_settled:
        with share_of_budget(budget, 2 if box else 1) as share:
            proof = _by_proof(case, share, briefly=briefly or result is not None)
    if proof.verdict:
        return proof
    if box is None:
        return Establishment(None, summaries.of_no_method(case, proof.summary, obstacles.undefined))
    result = cover(box, pool, budget, _FEW_BOXES if is_hopeless else math.inf, result)
    if result.complete:
        count, size = int((result.decisions == CLOSED).sum()), len(result.decisions)
        summary = f"Rigorous enclosures cover the whole region, in {count:,} boxes."
        return Establishment(Verdict.CERTIFIED, summary, parts=(result.decisions,), boxes=size)
    if result.witness:
        summary = "Bisection found a point where it fails."
        return Establishment(None, summary, failure=result.witness.point)
    undefined = obstacles.undefined or result.undefined
    return Establishment(None, summaries.of_open_part(box, result, undefined, obstacles.tight))
