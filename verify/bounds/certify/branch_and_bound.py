"""Branch and bound over the whole region, a level at a time.

Each box is judged alone, so the tree is the same on any number of workers.
"""

import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from kinverify.model.progress import progress
from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.parallel import Pool
from kinverify.verify.bounds.certify.subdivision import (
    BLOCK,
    CLOSED,
    MAX_LEVELS,
    MAX_OPEN_BOXES,
    close,
    halves,
    middles,
    whole_region,
)
from kinverify.verify.bounds.evaluate.points import State
from kinverify.verify.bounds.problem import Problem
from kinverify.verify.bounds.search.explorer import Example, Explorer
from kinverify.verify.bounds.search.unit_cube import Region

_NARROWEST = 1e-14
_NEAREST_TO_ZERO = 1e-200
_PROBES, _BALL_PROBES = 96, 600
_STUCK = -2
_AT_THE_LIMIT = "the limit on boxes was reached"


@dataclass(frozen=True)
class Cover:
    """The decisions of each level in turn, and how the work ended."""

    levels: list[Array]
    open_boxes: Array
    # Why boxes are still open.
    stopped: str = ""
    witness: Example | None = None
    undefined: Example | None = None

    @property
    def decisions(self) -> Array:
        return np.concatenate([np.zeros(0, np.int8), *self.levels])

    @property
    def complete(self) -> bool:
        return not len(self.open_boxes)


@dataclass
class Budget:
    """The seconds that are left for all the covers of one claim."""

    seconds: float


def cover(
    problem: Problem,
    pool: Pool,
    budget: Budget,
    most_boxes: float = np.inf,
    earlier: Cover | None = None,
) -> Cover:
    """It resumes an earlier cover that only a lower limit on boxes has stopped."""
    earlier = earlier or Cover([], whole_region(problem), _AT_THE_LIMIT)
    if earlier.stopped != _AT_THE_LIMIT or len(earlier.open_boxes) > MAX_OPEN_BOXES:
        return earlier
    deadline, explorer = time.monotonic() + budget.seconds, Explorer(problem, _BALL_PROBES)
    boxes, levels = earlier.open_boxes, list(earlier.levels)
    stuck, stopped, witness = boxes[:0], "", None
    with progress("certifying", 1.0) as advance:
        advance(1 - share_of(explorer.region, boxes))
        while len(boxes) and not stopped:
            decisions = _decide_level(problem, boxes, pool, deadline)
            if len(decisions) < len(boxes):
                boxes = np.concatenate(
                    [halves(problem, *_live(boxes, decisions)), boxes[len(decisions) :]]
                )
                stopped = "the time budget ran out"
                break
            levels.append(decisions)
            advance(share_of(explorer.region, boxes[decisions == CLOSED]))
            stuck = np.concatenate([stuck, boxes[decisions == _STUCK]])
            if len(levels) % 3 == 0 or (decisions == _STUCK).any():
                witness = _probe(explorer, boxes[decisions != CLOSED])
            boxes = halves(problem, *_live(boxes, decisions))
            if witness:
                stopped = "the claim fails"
            elif len(stuck) or len(levels) >= MAX_LEVELS:
                stopped = "boxes reached the resolution of floating point"
            elif len(boxes) > MAX_OPEN_BOXES or sum(map(len, levels)) + len(boxes) > most_boxes:
                stopped = _AT_THE_LIMIT
    budget.seconds = deadline - time.monotonic()
    undefined = explorer.undefined and explorer.example(explorer.undefined.point, State.UNDEFINED)
    open_boxes = np.concatenate([stuck, boxes])
    return Cover(levels, open_boxes, stopped, witness, undefined or earlier.undefined)


def _live(boxes: Array, decisions: Array) -> tuple[Array, Array]:
    return boxes[: len(decisions)], np.where(decisions == _STUCK, CLOSED, decisions)


def _decide_level(problem: Problem, boxes: Array, pool: Pool, deadline: float) -> Array:
    """The decisions for the first boxes, or for all if there is time."""
    blocks = np.array_split(boxes, -(-len(boxes) // BLOCK))
    # The compiled arithmetic releases the GIL, and one block is not worth sending anywhere.
    place = pool if len(blocks) > 1 else Pool()
    decided = [np.zeros(0, np.int8)]
    if time.monotonic() < deadline:
        with closing(place.map(partial(_decide, problem), blocks, threads=True)) as results:
            for result in results:
                decided.append(result)
                if time.monotonic() > deadline:
                    break
    return np.concatenate(decided)


def _decide(problem: Problem, boxes: Array) -> Array:
    closed, blame = close(problem, boxes)
    low, high = boxes[:, 0], boxes[:, 1]
    size = np.maximum(np.abs(low), np.abs(high))
    can_split = (high - low > _NARROWEST * size) & (size > _NEAREST_TO_ZERO)
    with np.errstate(all="ignore"):
        width = np.where(low * high > 0, np.abs(np.log(high / low)), 1.0)
    # The width breaks ties, and takes over if the blame misses an axis.
    weight = np.where(can_split, np.nan_to_num(blame) + 1e-6 * width, -1.0)
    axis = np.where(can_split.any(axis=1), weight.argmax(axis=1), _STUCK)
    return np.where(closed, CLOSED, axis).astype(np.int8)


def _probe(explorer: Explorer, boxes: Array) -> Example | None:
    """Look for a witness in some open boxes, which gather around any violation."""
    if not len(boxes):
        return None
    boxes = boxes[:: -(-len(boxes) // _PROBES)]
    region = explorer.region
    points = region.clipped(np.concatenate([middles(explorer.problem, boxes), *boxes[:8]]))
    with np.errstate(all="ignore"):
        scores = explorer.scores(points)
    if scores.max() <= 0:
        return None
    return explorer.example(region.exact(points[scores.argmax()]), State.FAILS)


def share_of(region: Region, boxes: Array) -> float:
    """The part of the region that boxes fill, on the scale of the search."""

    def volumes(low: Array, high: Array) -> Array:
        return (region.to_unit(high + region.whole) - region.to_unit(low)).prod(axis=-1)

    return float(volumes(boxes[:, 0], boxes[:, 1]).sum() / volumes(region.low, region.high))
