"""Rechecking a certificate. Nothing in it is trusted: it only says where to look."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import chain

import numpy as np

from kinverify.model.errors import InputError
from kinverify.model.progress import progress
from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.parallel import Pool
from kinverify.verify.bounds.cases import searched_cases, sufficient_cases
from kinverify.verify.bounds.certify.certificates import Part
from kinverify.verify.bounds.certify.replay.boxes import is_confirmed, sharing_steps
from kinverify.verify.bounds.certify.subdivision import (
    CLOSED,
    MAX_LEVELS,
    MAX_OPEN_BOXES,
    halves,
    middles,
    whole_region,
)
from kinverify.verify.bounds.evaluate.points import State, examine
from kinverify.verify.bounds.examining import finding_at
from kinverify.verify.bounds.problem import Problem
from kinverify.verify.bounds.prove.api import prove
from kinverify.verify.bounds.prove.attempts import joined
from kinverify.verify.bounds.scope import scope_of
from kinverify.verify.bounds.search.bounding_box import box_to_cover
from kinverify.verify.bounds.search.counterexamples import search
from kinverify.verify.verdicts import Evidence, Proof, Verdict

# An argument's work is counted, so this only ends the recheck of a file that was not made here.
_MOST_SECONDS = 1800
_BOXES_A_TASK, _FIRST_BOXES = 500, 50
# Fewer boxes than this take less time than starting the workers.
_WORTH_SPREADING = 1_500
_BOXES_A_BATCH, _SPOTS_A_BATCH = 200_000, 64
_UNCONFIRMED = "the claim is not confirmed on one of its boxes"


class _FlawError(Exception):
    """The message says why the certificate is not valid."""


def rechecked(problems: Sequence[Problem], parts: Sequence[Part], pool: Pool) -> Evidence:
    cases = [sufficient_cases(problem) or [] for problem in problems]
    if not all(cases) or sum(map(len, cases)) != len(parts):
        raise InputError(
            "it is damaged, and needs one tree of boxes, or one argument, for each scheme"
        )
    remaining, proofs, count = iter(parts), list[Proof](), 0
    try:
        for problem, own in zip(problems, cases, strict=True):
            is_met = False
            for case, part in zip(own, remaining, strict=False):
                if isinstance(part, Mapping):
                    proofs.append(_argued_again(case, part))
                else:
                    is_met |= _replayed(case, part, pool)
                    count += int((part == CLOSED).sum())
            if not is_met:
                _require_a_point(problem)
    except _FlawError as flaw:
        return Evidence(Verdict.UNDECIDED, f"The certificate is not valid: {flaw}.")
    sentences = ["The certificate's argument was carried out anew, in exact arithmetic."]
    sentences = sentences if proofs else []
    if count:
        sentences.append(
            f"The certificate's {count:,} boxes cover the region, and each was enclosed anew, in "
            "Arb alone."
        )
    scope = scope_of(problems[0], Verdict.CERTIFIED)
    return Evidence(Verdict.CERTIFIED, " ".join(sentences), scope=scope, proof=joined(proofs))


def _argued_again(case: Problem, record: Mapping[str, object]) -> Proof:
    attempt = prove(case, _MOST_SECONDS, record=record)
    if attempt.verdict is None:
        raise _FlawError("its argument does not prove the claim")
    return attempt.proof


def _require_a_point(problem: Problem) -> None:
    """Of hypotheses that cannot be met, anything follows. The search is also a second opinion."""
    is_met = False
    for case in searched_cases(problem):
        if case.axes:
            found = search(case, seed=0)
            fails, holds = found.witness is not None, bool(found.held or found.tied)
        else:
            state = finding_at(case, {}).state
            fails, holds = state is State.FAILS, state in (State.HOLDS, State.TIED)
        if fails:
            raise _FlawError("the claim fails at a point")
        is_met |= holds
    if not is_met:
        raise _FlawError("no point of the ranges was found that satisfies its hypotheses")


def _replayed(case: Problem, tree: Array, pool: Pool) -> bool:
    """Enclose the claim on each closed box. True if a point was seen to meet the hypotheses."""
    if not case.axes:
        if finding_at(case, {}).state is not State.HOLDS:
            raise _FlawError("the claim does not hold")
        return True
    if (box := box_to_cover(case)) is None:
        raise _FlawError("no boxes can cover its ranges and its class of potentials")
    is_met, confirms = False, partial(is_confirmed, box)
    # A claim is tightest on the last level, so a flaw most likely shows there, and at once.
    (deepest,) = deque(_closed_boxes(box, tree), maxlen=1)
    if not confirms(deepest[:_FIRST_BOXES]):
        raise _FlawError(_UNCONFIRMED)
    with progress("rechecking", int((tree == CLOSED).sum())) as advance:
        for leaves in _in_batches(_closed_boxes(box, tree)):
            tasks = np.array_split(sharing_steps(box, leaves), 1 + len(leaves) // _BOXES_A_TASK)
            place = pool if len(leaves) > _WORTH_SPREADING else Pool()
            with closing(place.map(confirms, tasks)) as results:
                for task, is_closed in zip(tasks, results, strict=True):
                    if not is_closed:
                        raise _FlawError(_UNCONFIRMED)
                    advance(len(task))
            is_met = is_met or _has_a_point(box, leaves[:: 1 + len(leaves) // _SPOTS_A_BATCH])
    return is_met


def _closed_boxes(problem: Problem, tree: Array) -> Iterator[Array]:
    """Those of each level, rebuilt from the ranges."""
    if ((tree < CLOSED) | (tree >= len(problem.axes))).any():
        raise _FlawError("it splits along an axis that the claim does not have")
    boxes, read, levels = whole_region(problem), 0, 0
    while len(boxes):
        if len(boxes) > MAX_OPEN_BOXES or (levels := levels + 1) > MAX_LEVELS:
            raise _FlawError("its tree is wider or deeper than any that the certifier makes")
        decisions = tree[read : read + len(boxes)]
        if len(decisions) < len(boxes):
            raise _FlawError("its boxes do not cover the ranges")
        yield boxes[decisions == CLOSED]
        read, boxes = read + len(boxes), halves(problem, boxes, decisions)
    if read < len(tree):
        raise _FlawError("it has more decisions than boxes")


def _in_batches(levels: Iterator[Array]) -> Iterator[Array]:
    for batch in levels:
        while len(batch) < _BOXES_A_BATCH and (level := next(levels, None)) is not None:
            batch = np.concatenate([batch, level])
        yield batch


def _has_a_point(problem: Problem, boxes: Array) -> bool:
    hypotheses_alone = replace(problem, claims=problem.hypotheses)
    for spot in chain(middles(problem, boxes), *boxes):
        point = {
            name: min(max(Fraction(value), problem.ranges[name].low), problem.ranges[name].high)
            for name, value in zip(problem.axes, spot.tolist(), strict=True)
        }
        if any(problem.is_whole(name) and value.denominator > 1 for name, value in point.items()):
            continue
        if not problem.hypotheses or examine(hypotheses_alone, point).state is State.HOLDS:
            return True
    return False
