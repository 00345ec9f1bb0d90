"""Refining a search with the true worst cases, where their quick estimates fall short.

An estimate holds the curvature fixed along a path. Over a few steps, a path that switches it can be
twice as bad.
"""

import numpy as np

from kinverify.numeric.arithmetic.floats import Array
from kinverify.verify.bounds.evaluate.points import PRECISIONS, State
from kinverify.verify.bounds.examining import finding_at, sheet_at
from kinverify.verify.bounds.over_class.brackets import FEW_STEPS
from kinverify.verify.bounds.over_class.reductions import calls_in, input_of
from kinverify.verify.bounds.search.explorer import Explorer
from kinverify.verify.bounds.search.refinement import local_maxima
from kinverify.verify.bounds.search.scoring import UNKNOWN

# No path has been seen to make up for a score below this.
_WITHIN_REACH = -1.1
_SHORTFALL = 1e-3


def worst_by_paths(
    explorer: Explorer, unit: Array, estimates: Array, generator: np.random.Generator, *, push: bool
) -> Array | None:
    """A point that may be worse than any estimate showed, from unit points and their scores."""
    problem, region = explorer.problem, explorer.fitted
    calls = [call for call in calls_in(problem) if call.quantity == "contraction"]
    if not calls or problem.potential is None or problem.potential.is_quadratic:
        return None
    points = region.from_unit(unit)
    steps = sheet_at(problem, points).enclose(input_of(problem, calls[0], "n")).ends()[1]
    is_hopeful = (estimates > _WITHIN_REACH) & ~region.is_remote(points)
    # Where the estimate is all but tight, it is because both sides tend to 1.
    has_room = is_hopeful & (estimates < -_SHORTFALL)
    if not is_hopeful.any():
        return None

    def true_scores(trials: Array, precisions: tuple[int, ...] = PRECISIONS[:1]) -> Array:
        findings = [
            finding_at(problem, region.exact(one), precisions) for one in region.from_unit(trials)
        ]
        scores = [1e-300 + one.score if one.state is State.FAILS else one.score for one in findings]
        return np.maximum(scores, UNKNOWN)[:, None]

    is_quick = is_hopeful & (steps <= FEW_STEPS) & bool(problem.scheme_of(calls[0]).flows)
    if not is_quick.any():
        best = np.argmax(np.where(is_hopeful, estimates, -np.inf))
        is_worse = has_room[best] and true_scores(unit[best][None], PRECISIONS)[0, 0] > 0
        return points[best] if is_worse else None
    octaves = np.where(is_quick, np.ceil(np.log2(steps)), -1)
    starts = [
        np.argmax(np.where(octaves == octave, estimates, -np.inf))
        for octave in np.unique(octaves[is_quick])
    ]
    scores = true_scores(unit[starts])
    if not (scores[:, 0] > estimates[starts] + _SHORTFALL).any():
        return None
    schedule, enough = ((1, 8, 9), (1, 8, 3)), np.inf if push else 0
    best, _ = local_maxima(true_scores, unit[starts], scores, generator, schedule, enough)
    return region.from_unit(best)[0]
