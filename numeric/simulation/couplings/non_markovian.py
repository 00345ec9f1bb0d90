"""The non-Markovian coupling: the noise of a whole horizon, coupled maximally with its image."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinverify.model.errors import InconclusiveError
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.simulation.couplings.steering import Plan, closing_steps
from kinverify.numeric.simulation.engine.chains import Driver, Pairs, chunk_size
from kinverify.numeric.simulation.engine.layout import (
    LANES,
    MEETING_ERROR,
    MET_AT,
    MOVED,
    TOTAL_DOT,
    TOTAL_NORM,
    WEIGHT,
)

# A gap that is left after steering may be this share of the states, and no more.
_ROUNDING_LEFT = 1e-4


@dataclass(frozen=True)
class NonMarkovian:
    plan: Plan

    @property
    def steps(self) -> int:
        return len(self.plan.rule.feedback)

    def start(
        self, driver: Driver, first: Floats, gap: Floats, *, swapped: bool, with_path: bool
    ) -> Pairs:
        """Pairs ready to be steered. With the chains swapped, steering runs the inverse map."""
        sign, program = -1 if swapped else 1, driver.problem.program
        leader = first + gap if swapped else first
        pairs = Pairs.at(leader, sign * gap, first.shape[2], with_path=with_path)
        # Memories that may end apart are also drawn afresh, with the rest of the noise.
        normals = driver.draw_memory(pairs) if self.plan.closed < program.size else None
        if self.plan.opening is not None and program.memory_draw is not None:
            shifts = (self.plan.opening.T[:, :, None] * pairs.gap).sum(axis=0)
            pairs.gap[-1] = program.memory_draw.weights[0, -1, -1] * shifts
            pairs.record(TOTAL_DOT)[:] = (shifts * normals).sum(axis=0)
            pairs.record(TOTAL_NORM)[:] = (shifts * shifts).sum(axis=0)
        if not self.plan.scales_with_gap:
            pairs.origin = np.zeros_like(pairs.gap)
            pairs.origin[0] = sign
        elif self.plan.rule.feedback.shape[3] > program.size + 1:
            pairs.origin = pairs.gap.copy()
        return pairs

    def _steer(
        self, driver: Driver, first: Floats, gap: Floats, *, swapped: bool, with_path: bool
    ) -> Pairs:
        pairs = self.start(driver, first, gap, swapped=swapped, with_path=with_path)
        driver.run(pairs, self.plan.rule, 0, self.steps)
        # Then a failure of the map shows as a blow-up, and is never redrawn.
        if (lost := pairs.blown_up).any():
            pairs.first[:, :, lost] = np.nan
        return pairs

    def _arrivals(
        self, driver: Driver, pairs: Pairs, steered: Pairs
    ) -> tuple[NDArray[np.bool_], Floats]:
        """Which steered pairs end together, and what rounding has left of their gaps."""
        program = driver.problem.program
        arrived = steered.record(MOVED) >= closing_steps(program)
        left = np.where(arrived, np.abs(steered.gap[: self.plan.closed]).sum(axis=(0, 1)), 0)
        # No map is trusted blindly: a user's own scheme may have a form that it does not suit.
        if (suspects := left > _ROUNDING_LEFT * program.spread).any():
            sizes = sum(
                np.abs(each.state[..., suspects]).sum(axis=(0, 1, 2)) for each in (pairs, steered)
            )
            if (left[suspects] > _ROUNDING_LEFT * sizes).any():
                raise InconclusiveError(
                    f"the coalescence map of {program.scheme} leaves a gap, "
                    "so its chains do not meet; try a smaller h, or a scheme such as OBABO"
                )
        return arrived, left

    def weigh(self, driver: Driver, pairs: Pairs) -> None:
        """Give each pair, as its weight, the chance that it fails to meet, given its noise."""
        steered = self._steer(driver, pairs.first, pairs.gap, swapped=False, with_path=False)
        refusal = -np.expm1(np.minimum(steered.log_ratio, 0))
        pairs.record(WEIGHT)[:] = np.where(self._arrivals(driver, pairs, steered)[0], refusal, 1)
        pairs.state[:] = steered.state

    def couple(self, driver: Driver, pairs: Pairs, time: int) -> None:
        """Move the pairs from `time` to the end of the horizon."""
        with_path = pairs.path is not None
        steered = self._steer(driver, pairs.first, pairs.gap, swapped=False, with_path=with_path)
        refused, (arrived, left) = _refuses(driver, steered), self._arrivals(driver, pairs, steered)
        joins = ~refused & pairs.apart & arrived
        pairs.record(MET_AT)[joins] = time + self.steps
        pairs.record(MEETING_ERROR)[joins] += left[joins]
        # (step, first chain or gap, part, coordinate, pair); without a path, only the last step.
        history = _history(steered)
        history[-1, 1] *= ~joins
        if refused.any():
            if driver.problem.is_linear:
                self._reflect(driver, pairs, steered, history, refused)
            else:
                self._redraw(driver, pairs, history, np.flatnonzero(refused))
        pairs.state[:] = history[-1]
        if pairs.path is not None:
            pairs.path.extend(history)

    def _reflect(
        self,
        driver: Driver,
        pairs: Pairs,
        steered: Pairs,
        history: Floats,
        refused: NDArray[np.bool_],
    ) -> None:
        """On a linear chain the shift is constant, and the residual law is a reflection.

        The reflected noise is the first's plus a multiple of the shift, and the gap is linear in
        that multiple: it lies on the line through the steered gap and the unsteered one.
        """
        common = (pairs.gap == pairs.gap[:, :, :1]).all()
        gap = pairs.gap[:, :, :1] if common else pairs.gap
        free = Pairs.at(0 * gap, gap, gap.shape[2], with_path=pairs.path is not None)
        driver.run_without_noise(free, self.steps)
        multiple = -2 * steered.record(TOTAL_DOT) / steered.record(TOTAL_NORM)
        reflected = multiple * history[:, 1] + (1 - multiple) * _history(free)[:, 1]
        history[:, 1] = np.where(refused, reflected, history[:, 1])

    def _redraw(
        self, driver: Driver, pairs: Pairs, history: Floats, waiting: NDArray[np.intp]
    ) -> None:
        """Draw the second chains from the residual law, by rejection.

        Fresh noise belongs to that law exactly when the swapped coupling refuses it. A pair comes
        here with probability TV and then needs 1/TV tries, so the mean cost is one try a pair.
        """
        tried, with_path = 0, pairs.path is not None
        room = chunk_size(driver.problem.dimension, self.steps)
        least = max(4, LANES // driver.problem.dimension)
        while len(waiting):
            # Tries grow geometrically, which keeps the lanes full when the TV is small.
            each = max(1, least // len(waiting), min(tried // 2, room // len(waiting)))
            owners = np.repeat(waiting, each)
            first, gap = pairs.state.take(owners, axis=3)
            tries = self._steer(driver, first, gap, swapped=True, with_path=with_path)
            ends = (_refuses(driver, tries) | np.isnan(tries.first[0, 0])).reshape(-1, each)
            served = ends.any(axis=1)
            winners = np.flatnonzero(served) * each + ends[served].argmax(axis=1)
            done = waiting[served]
            second = _history(tries)[:, 0].take(winners, axis=3)
            history[:, 1][..., done] = second - history[:, 0].take(done, axis=3)
            waiting, tried = waiting[~served], tried + each


def _refuses(driver: Driver, steered: Pairs) -> NDArray[np.bool_]:
    return np.asarray(driver.rng.standard_exponential(len(steered)) < -steered.log_ratio)


def _history(pairs: Pairs) -> Floats:
    return np.array([*pairs.path[:-1], pairs.state]) if pairs.path else pairs.state[None]
