"""Scoring points, and keeping count of what they showed.

Each point is evaluated with a rigorous error bound. Where that bound leaves the claim open, through
cancellation or a tie, the point goes to ball arithmetic, so rounding neither invents nor hides a
violation at a point that is counted. A worst case over a class is only estimated, so there it is
each violation that goes to ball arithmetic.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinverify.numeric.arithmetic.floats import Array
from kinverify.verify.bounds.evaluate.points import BEYOND, FAR, PRECISIONS, Finding, State
from kinverify.verify.bounds.examining import finding_at, sheet_at
from kinverify.verify.bounds.problem import Point, Problem
from kinverify.verify.bounds.search.fitted_region import FittedRegion
from kinverify.verify.bounds.search.scoring import (
    OUTSIDE,
    UNKNOWN,
    assess,
    decays_of,
    highest_scores,
    placed,
)
from kinverify.verify.bounds.search.unit_cube import Region

THOROUGH = 12
_SAMPLE = 3000
_EDGE_SHARE, _EDGE_BISECTIONS = 8, 44
_BLOCK = 4096
_PULL = 1e-8
# Floats only bracket these, so balls go first to the points where they may be worst.
_LOOSE = {"tv_target", "tv_stationary"}
_GAP_ENERGY = {"tv", "energy", "kl"}
# The points far out towards a limit, and the dear worst cases, that may go to ball arithmetic.
_REMOTE_POINTS, _FULL_LOOKS = 60, 3


@dataclass(frozen=True)
class Example:
    point: Point
    finding: Finding


class Explorer:
    """Use it under `np.errstate(all="ignore")`, on a problem whose spans are all closed ranges."""

    def __init__(self, problem: Problem, ball_points: int) -> None:
        self.problem, self.region = problem, Region(problem)
        self.is_loose = bool(problem.quantities & _LOOSE)
        # A long one-shot sum, or an integral, costs as much as many other points.
        self.ball_points = ball_points // (5 if self.is_loose or "one_shot" in problem.used else 1)
        self.remote_points = _REMOTE_POINTS // (8 if problem.potential else 1)
        self.full_looks = _FULL_LOOKS
        self.aims = bool(problem.used & _GAP_ENERGY) and {"dx", "dv"} <= set(problem.axes)
        self.aims &= all(name in problem.given for name in problem.needs("energy"))
        self.decays = decays_of(problem)
        self.held = self.tied = self.unsettled = self.fruitless = 0
        self.undefined: Example | None = None
        self.touching: Point | None = None
        self.borderline = False
        # A point where an estimated violation was confirmed.
        self.violation: Array | None = None
        # Unit points just inside the hypotheses.
        self.edge = np.zeros((0, len(problem.axes)))

    @cached_property
    def fitted(self) -> FittedRegion:
        return FittedRegion(self.problem)

    def sample(self, generator: np.random.Generator, *, thorough: bool) -> Array:
        """Unit points all over the ranges, and just inside the edge of the hypotheses."""
        count = _SAMPLE * (THOROUGH if thorough else 1) // (3 if self.problem.potential else 1)
        unit = self.fitted.sample(count, generator)
        if self.problem.hypotheses and self.problem.axes:
            self.edge = self._on_edge(unit, generator)
        return np.concatenate([unit, self.edge])

    def _on_edge(self, unit: Array, generator: np.random.Generator) -> Array:
        """For hypotheses that are no face: bisect along one axis, so as to stay on any face."""

        def placing(trials: Array) -> tuple[Array, Array, Array]:
            return placed(sheet_at(self.problem, self.fitted.from_unit(trials)))

        moved = generator.integers(unit.shape[1], size=(len(unit), 1)) == np.arange(unit.shape[1])
        ends = np.where(generator.random((len(unit), 1)) < 0.5, *self.fitted.levels[::2])
        partners = np.where(moved, ends, unit)
        (first, first_out, _), (second, second_out, _) = placing(unit), placing(partners)
        rows = np.flatnonzero(first & second_out | second & first_out)
        rows = rows[: len(unit) // _EDGE_SHARE + 1]
        inner = np.where(first[:, None], unit, partners)[rows]
        outer = np.where(first[:, None], partners, unit)[rows]
        for _ in range(_EDGE_BISECTIONS if len(rows) else 0):
            middle = (inner + outer) / 2
            inside = placing(middle)[0][:, None]
            inner, outer = np.where(inside, middle, inner), np.where(inside, outer, middle)
        return inner

    def points_of(self, unit: Array) -> Array:
        """With half of the gaps turned, in place, to the directions of most and of least energy."""
        points = self.fitted.from_unit(unit)
        if self.aims:
            self._aim(points[1::2])
            unit[1::2] = self.fitted.to_unit(points[1::2])
        return points

    def _aim(self, part: Array) -> None:
        region = self.region
        columns = [region.names.index(name) for name in ("dx", "dv")]
        form = sheet_at(self.problem, part).energy_form()
        angle = np.arctan2(2 * form.xv, form.xx - form.vv) / 2 + np.zeros(len(part))
        most = np.stack([np.cos(angle), np.sin(angle)], axis=1)
        direction = np.where(np.arange(len(part))[:, None] % 2, most[:, ::-1] * [-1, 1], most)
        gap, low, high = part[:, columns], region.low[columns], region.high[columns]
        # The multiples of the direction that lie in the ranges, and of those the nearest in norm.
        ends = np.sort([low / direction, high / direction], axis=0)
        least, greatest = ends[0].max(axis=1), ends[1].min(axis=1)
        length = np.hypot(*gap.T) * np.where((gap * direction).sum(axis=1) < 0, -1, 1)
        aimed = np.clip(np.clip(length, least, greatest)[:, None] * direction, low, high)
        part[:, columns] = np.where((least <= greatest)[:, None], aimed, gap)

    def unit_scores(self, unit: Array) -> Array:
        points = self.points_of(unit)
        scores = self._columns(points, self.fitted.is_remote(points))
        # Most claims are flat along a rescaling of time, where a climber would drift off.
        pull = _PULL * self.fitted.decades_out(points)[:, None]
        return scores - pull * np.where(scores < 0, 1, 100 * scores)

    def scores(self, points: Array) -> Array:
        return self._columns(points, np.zeros(len(points), bool))[:, 0]

    def _columns(self, points: Array, remote: Array) -> Array:
        blocks = [
            assess(sheet_at(self.problem, points[start : start + _BLOCK]), self.decays)
            for start in range(0, len(points), _BLOCK)
        ]
        scores, settled = map(np.concatenate, zip(*blocks, strict=True))
        self.held += int((settled & (scores[:, 0] > UNKNOWN) & (scores[:, 0] <= 0)).sum())
        if self.problem.potential:
            self.unsettled += int((~settled).sum())
            self._confirm_violations(points, scores, settled, remote)
        else:
            self._settle(points, scores, settled, remote)
        # Equal sides, as in 0 <= 0, would draw every climber away from where the claim is close.
        equal = settled & (scores[:, 0] == 0)
        if equal.any() and self.touching is None:
            self.touching = self.region.exact(points[equal.argmax()])
        return np.where(equal[:, None], -FAR, scores)

    def _settle(self, points: Array, scores: Array, settled: Array, remote: Array) -> None:
        if scores.max() > 0:
            return
        near, far = np.flatnonzero(~settled & ~remote), np.flatnonzero(~settled & remote)
        if len(points) < _SAMPLE // 4:
            # In a small batch, every climber gets a share of the balls.
            near = near[np.argsort(near % 7, kind="stable")]
        if self.is_loose and len(near):
            near = near[np.argsort(-highest_scores(sheet_at(self.problem, points[near])))]
        near = near[: min(max(0, self.ball_points) // 3, max(12, len(points) // 6))]
        far = self._allowed_far_out(far)
        for row in (*near, *far):
            if self.ball_points <= 0 or scores.max() > 0:
                break
            score = self._in_balls(self.region.exact(points[row]), is_remote=remote[row])
            scores[row] = score if score > 0 else min(score, -FAR)
            scores[row, 0], settled[row] = score, True
        self.unsettled += int((~settled).sum())

    def _allowed_far_out(self, rows: Array) -> Array:
        chosen = rows[:: 1 + len(rows) // (1 + self.remote_points)][: self.remote_points]
        self.remote_points -= len(chosen)
        return chosen

    def _confirm_violations(
        self, points: Array, scores: Array, settled: Array, remote: Array
    ) -> None:
        """Keep the estimated violations only if ball arithmetic confirms one of the clearest."""
        rows, far = np.flatnonzero(scores[:, 0] > 0), np.flatnonzero(~settled & remote)
        if self.violation is not None:
            return
        ranked = rows[np.lexsort((-scores[rows, -1], remote[rows]))][:: 1 + len(rows) // 3]
        far = self._allowed_far_out(far)
        looks: list[tuple[int, tuple[int, ...]]] = [
            (row, PRECISIONS[:1]) for row in (*ranked, *far)
        ]
        if self.full_looks and len(ranked) and not remote[ranked[0]]:
            self.full_looks -= 1
            looks.append((ranked[0], PRECISIONS))
        for row, precisions in looks:
            finding = finding_at(self.problem, self.region.exact(points[row]), precisions)
            if finding.state is State.FAILS:
                self.violation, scores[row] = points[row], np.maximum(scores[row], 1e-300)
                return
        self.unsettled += len(rows)
        scores[rows] = UNKNOWN

    def _in_balls(self, point: Point, *, is_remote: bool) -> float:
        # Where the last precision has often settled nothing, it is not worth its cost.
        finding = finding_at(self.problem, point, PRECISIONS[: 3 if self.fruitless < 20 else 2])
        fruitless = finding.state in (State.TIED, State.BORDERLINE) or finding.reason == BEYOND
        if fruitless and is_remote:
            self.unsettled += 1
            return UNKNOWN
        self.fruitless += fruitless
        # That an identity holds exactly is dear to show, and soon tells nothing new.
        is_identity = (
            finding.state is State.HOLDS and self.problem.claims[finding.link].relation == "=="
        )
        self.ball_points -= 3 if fruitless else 25 if is_identity else 1
        self.held += finding.state is State.HOLDS
        self.tied += finding.state is State.TIED
        self.unsettled += finding.state is State.BORDERLINE
        self.borderline |= finding.state is State.BORDERLINE
        if finding.state is State.UNDEFINED and (
            self.undefined is None or self.undefined.finding.reason == BEYOND
        ):
            self.undefined = Example(point, finding)
        if finding.state is State.FAILS:
            return max(finding.score, 1e-300)
        return max(finding.score, OUTSIDE if finding.state is State.OUTSIDE else UNKNOWN)

    def example(self, point: Point, state: State) -> Example | None:
        """The point with short decimals, if balls confirm that it is in this state."""
        first = finding_at(self.problem, point)
        if first.state is not state:
            return None
        # A witness keeps enough of its violation to show it.
        least = min(first.score, 1) / 4 if state is State.FAILS else -np.inf

        def serves(other: Point) -> bool:
            finding = finding_at(self.problem, other)
            return (
                finding.state is state and finding.reason == first.reason and finding.score >= least
            )

        def is_estimated_to_serve(other: Point) -> bool:
            row = np.array([[float(other[name]) for name in self.problem.axes]])
            with np.errstate(all="ignore"):
                return bool(assess(sheet_at(self.problem, row))[0][0, 0] >= least)

        is_dear = self.problem.potential is not None and state is State.FAILS
        shorter = self.region.shortened(point, is_estimated_to_serve if is_dear else serves)
        point = shorter if serves(shorter) else point
        return Example(point, finding_at(self.problem, point))
