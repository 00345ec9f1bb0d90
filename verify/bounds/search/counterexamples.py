"""The search for a counterexample: corners and faces, a global sample, and local refinement."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from kinverify.model.formulas import Comparison, Name, Number
from kinverify.numeric.arithmetic.floats import Array
from kinverify.verify.bounds.evaluate.points import PRECISIONS, Finding, State
from kinverify.verify.bounds.examining import finding_at, first_look, sheet_at
from kinverify.verify.bounds.over_class.brackets import OPEN
from kinverify.verify.bounds.problem import Point, Problem
from kinverify.verify.bounds.search.explorer import THOROUGH, Example, Explorer
from kinverify.verify.bounds.search.paths import worst_by_paths
from kinverify.verify.bounds.search.refinement import Schedule, local_maxima
from kinverify.verify.bounds.search.scoring import UNKNOWN, assess, bound_on_rate
from kinverify.verify.bounds.search.unit_cube import INFINITE

_BALL_POINTS, _MODERATED = 1500, 300
# A witness within this many decades of 1 is moderate enough.
_DECADES = 4
_SIMPLE_POINTS, _SIMPLE_DENOMINATOR = 24, 1000
# An estimate of a worst case is dear, and too rough to reward a long climb.
_SHORT_SCHEDULE = ((4, 12, 8), (1, 32, 12))
# Exact numbers follow a limit past the range of floats, up to the longest that can be typed.
_VAST, _TINY_STEP = Fraction(10) ** 1999, Fraction(1, 10**300)


@dataclass(frozen=True)
class Search:
    # Points that satisfy the hypotheses: where the claim was seen to hold, or was not settled.
    held: int
    tied: int
    unsettled: int
    witness: Example | None
    closest: Example | None
    undefined: Example | None
    # A point where the two sides are equal.
    touching: Point | None
    # Whether some point could be placed neither inside the hypotheses nor outside.
    borderline: bool


def schedule_for(problem: Problem, thorough: bool) -> Schedule:
    if problem.potential and not thorough:
        return _SHORT_SCHEDULE
    return (32 if thorough else 8, 24, 16), (2, 64, 22), (1, 96, 40)


def search(problem: Problem, seed: int, *, thorough: bool = False, push: bool = False) -> Search:
    """With `push`, it goes on past the first violation, and returns the worst as it is."""
    explorer = Explorer(problem, _BALL_POINTS * (THOROUGH if thorough else 1))
    region, generator = explorer.region, np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        sample = explorer.sample(generator, thorough=thorough)
        ranks = explorer.unit_scores(sample)
        schedule, enough = schedule_for(problem, thorough), np.inf if push else 0
        best, scores = local_maxima(
            explorer.unit_scores, sample, ranks, generator, schedule, enough
        )
        points = list(explorer.fitted.from_unit(best)[scores > UNKNOWN][::-1])
        suspects = [*(points if (scores > 0).any() else ()), explorer.violation]
        if (scores > 0).any() and not push and explorer.fitted.has_limit.any():
            failing = np.concatenate([best, sample[ranks[:, 0] > 0][:_MODERATED]])
            suspects.insert(0, _moderated(explorer, failing, generator))
        if problem.potential and (push or not (scores > 0).any()):
            unit, estimates = np.concatenate([best[:1], sample]), np.append(scores[0], ranks[:, 0])
            worse = worst_by_paths(explorer, unit, estimates, generator, push=push)
            points += [] if worse is None else [worse]
        edge = explorer.fitted.from_unit(np.concatenate([explorer.edge, explorer.fitted.corners()]))
    nearest = [Example(one, first_look(problem, one)) for one in map(region.exact, points)]
    witness = next(
        (one for one in nearest[::-1] if push and one.finding.state is State.FAILS), None
    )
    candidates: list[Point] = [region.exact(one) for one in suspects if one is not None]
    candidates += (one.point for one in nearest if one.finding.state is State.FAILS)
    for point in candidates:
        witness = witness or explorer.example(point, State.FAILS)
    if witness is None and nearest:
        beyond = _past_floats(problem, nearest[-1].point)
        found = (Example(one, finding_at(problem, one, PRECISIONS[-1:])) for one in beyond)
        witness = next((one for one in found if one.finding.state is State.FAILS), None)
    if witness is None and any(link.relation == "<" for link in problem.claims):
        witness = _at_simple_points(explorer, [*points, *edge[:_SIMPLE_POINTS]])
    is_about_rates = any(bound_on_rate(problem, link) for link in problem.claims)
    closest = nearest[0 if is_about_rates else -1] if nearest else None
    if closest and not (explorer.held or explorer.tied):
        # Estimates settle no point of a claim that is an equality throughout.
        explorer.tied += closest.finding.state in (State.HOLDS, State.TIED)
    undefined = explorer.undefined and explorer.example(explorer.undefined.point, State.UNDEFINED)
    counts = explorer.held, explorer.tied, explorer.unsettled
    return Search(*counts, witness, closest, undefined, explorer.touching, explorer.borderline)


def _moderated(explorer: Explorer, sample: Array, generator: np.random.Generator) -> Array:
    """A clear violation, as near to moderate values as a short climb can bring it."""

    def scored(unit: Array) -> tuple[Array, Array]:
        points = explorer.fitted.from_unit(unit)
        return assess(sheet_at(explorer.problem, points))[0], explorer.fitted.decades_out(points)

    def moderation(violations: Array, decades: Array) -> Array:
        return np.where(violations >= clear, -decades[:, None], UNKNOWN + np.minimum(violations, 0))

    first = scored(sample)
    clear = max(min(first[0].max() / 2, 0.01), 1e-300)
    ranks, schedule = moderation(*first), ((1, 48, 10),)
    best, _ = local_maxima(
        lambda unit: moderation(*scored(unit)), sample, ranks, generator, schedule, -_DECADES
    )
    return explorer.fitted.from_unit(best)[0]


def _past_floats(problem: Problem, point: Point) -> Iterator[Point]:
    """The point with one parameter moved far towards an end that it never reaches."""
    if problem.quantities:
        return
    for name in problem.axes:
        for end, inward in zip(problem.ranges[name], (1, -1), strict=True):
            smaller, larger = (Number(end), Name(name))[::inward]
            if abs(end) >= INFINITE:
                yield {**point, name: -inward * _VAST}
            elif Comparison(smaller, "<", larger) in problem.hypotheses:
                yield {**point, name: end + inward * (_TINY_STEP if end else 1 / _VAST)}


def _at_simple_points(explorer: Explorer, points: list[Array]) -> Example | None:
    """A strict inequality may fail only where its sides touch, as at 1/3, which is no float."""
    problem, region = explorer.problem, explorer.region
    for near, is_remote in zip(
        map(region.exact, points), explorer.fitted.is_remote(np.array(points)), strict=True
    ):
        point = dict(near)
        for name, (low, high) in zip(region.names, region.ranges, strict=True):
            simple = Fraction(near[name]).limit_denominator(_SIMPLE_DENOMINATOR)
            if low <= simple <= high and abs(simple - near[name]) <= abs(simple) / 10**6:
                point[name] = simple
        finding = finding_at(problem, point, PRECISIONS[: 1 if problem.potential else 2])
        if finding.state is State.FAILS:
            return explorer.example(point, State.FAILS)
        if is_strict_but_tied(problem, finding) and not is_remote:
            explorer.touching = point
    return None


def is_strict_but_tied(problem: Problem, finding: Finding) -> bool:
    is_tied = finding.state is State.TIED and finding.reason != OPEN
    return is_tied and problem.claims[finding.link].relation == "<"
