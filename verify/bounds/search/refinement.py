"""Local refinement: an evolution strategy that follows ridges, cusps and edges.

Several climbers move at once, so that each generation is one vectorised evaluation. Each learns the
shape of its best steps, and uses ranks alone, so the objective need not be smooth or continuous.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from kinverify.numeric.arithmetic.floats import Array

# From points of the unit cube, which it may move in place, to scores: a column a criterion.
Objective: TypeAlias = Callable[[Array], Array]
# For each round: the climbers that are kept, the trials of each, and the generations.
Schedule: TypeAlias = tuple[tuple[int, int, int], ...]

_FIRST_STEP = 0.05
_SHORTLIST = 512
_LEVEL = 1e-11
_PATIENCE, _STALL = 6, 1e-4


def local_maxima(
    objective: Objective,
    points: Array,
    scores: Array,
    generator: np.random.Generator,
    schedule: Schedule,
    enough: float = np.inf,
) -> tuple[Array, Array]:
    """For each criterion, the best point found from a scored sample, and its score.

    It stops early on a score above `enough`.
    """
    criteria = np.arange(scores.shape[1])[:, None]
    if not points.shape[1] or scores.max() > enough:
        return points[scores.argmax(axis=0)], scores.max(axis=0)
    chosen = np.array([_peaks(points, column, schedule[0][0]) for column in scores.T])
    points, scores = points[chosen], scores[chosen, criteria]
    for keep, brood, generations in schedule:
        chosen = np.argsort(-scores, axis=1, kind="stable")[:, :keep]
        points, scores = points[criteria, chosen], scores[criteria, chosen]
        step = _FIRST_STEP if keep > 1 else _FIRST_STEP / 50
        _climb(objective, points, scores, generator, step, brood, generations, enough)
    best = scores.argmax(axis=1)[:, None]
    return points[criteria, best][:, 0], scores[criteria, best][:, 0]


def _has_stalled(history: list[Array], enough: float) -> bool:
    """Whether recent gains are nothing beside the way that is left to `enough`."""
    if len(history) <= _PATIENCE or enough == np.inf:
        return False
    return bool((history[-1] - history[-1 - _PATIENCE] < _STALL * (enough - history[-1])).all())


def _peaks(unit: Array, scores: Array, count: int) -> Array:
    """The best points that stand apart, and the good ones that are furthest from a better one."""
    order = np.argsort(-scores, kind="stable")[:_SHORTLIST]
    distances = np.linalg.norm(unit[order, None] - unit[None, order], axis=2)
    isolation = np.where(np.tri(len(order), k=-1, dtype=bool), distances, np.inf).min(axis=1)
    best = np.flatnonzero(isolation > 2 * _FIRST_STEP)[: count // 2]
    loneliest = np.argsort(-isolation, kind="stable")
    return order[list(dict.fromkeys([*best, *loneliest]))[:count]]


def _climb(
    objective: Objective,
    points: Array,
    scores: Array,
    generator: np.random.Generator,
    step: float,
    brood: int,
    generations: int,
    enough: float,
) -> None:
    """Improve the points and their scores in place."""
    criterion = np.repeat(np.arange(len(scores)), scores.shape[1])
    points, scores = points.reshape(len(criterion), -1), scores.reshape(-1)
    count, axes = points.shape
    each, elite = np.arange(count), max(4, brood // 6)
    spread = np.tile(step**2 * np.eye(axes), (count, 1, 1))
    history = []
    for _ in range(generations):
        history.append(scores.copy())
        if scores.max() > enough or _has_stalled(history, enough):
            return
        variances, directions = np.linalg.eigh(spread)
        variances = np.maximum(variances, 1e-16 * variances[:, -1:])
        normal = generator.standard_normal((count, brood, axes)) * np.sqrt(variances)[:, None]
        # Mixed lengths let a climber both speed up and settle quickly.
        normal *= np.exp(generator.uniform(-1.5, 1.0, (count, brood, 1)))
        centres = points[:, None]
        trials = np.clip(centres + normal @ directions.transpose(0, 2, 1), 0, 1)
        results = objective(trials.reshape(-1, axes)).reshape(count, brood, -1)[each, :, criterion]
        order = np.argsort(-results, axis=1, kind="stable")[:, :elite]
        best, best_results = trials[each[:, None], order], results[each[:, None], order]
        moves = best - centres
        spread = 0.25 * spread + 0.75 * moves.transpose(0, 2, 1) @ moves / elite
        level = np.abs(best_results - scores[:, None]).max() <= _LEVEL
        better = best_results[:, 0] > scores
        points[better], scores[better] = best[better, 0], best_results[better, 0]
        if level:
            return
