"""The coalescence map: the noise that makes a second chain end where the first one does."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kinverify.model.errors import InputError
from kinverify.model.numbers import NumberLike, VectorLike, read_count
from kinverify.model.schemes import SchemeLike, read_scheme
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.quadratics.hessians import MatrixLike
from kinverify.numeric.simulation.couplings.non_markovian import NonMarkovian
from kinverify.numeric.simulation.couplings.steering import (
    MAX_PLANNED_SHIFTS,
    TrajectoryLike,
    make_plan,
)
from kinverify.numeric.simulation.engine.chains import SYNCHRONOUS, Driver, Pairs
from kinverify.numeric.simulation.engine.layout import Rule
from kinverify.numeric.simulation.potentials.kinds import UserFunction
from kinverify.numeric.simulation.reading import Dynamics, read_problem
from kinverify.numeric.simulation.results import BlowUpError

MAX_JACOBIAN_SIZE = 5_000
# Near the cube root of the rounding error, which is best for central differences.
_DIFFERENCE_STEP = 2.0**-17


@dataclass(frozen=True)
class CoalescenceMap:
    """Noise is an array (steps, normals in a step, d), or any batch of such arrays."""

    problem: Dynamics
    horizon: NonMarkovian
    start: Floats
    gap: Floats

    @property
    def noise_shape(self) -> tuple[int, int, int]:
        return self.horizon.steps, self.problem.program.normals, self.problem.dimension

    def __call__(self, noise: ArrayLike) -> Floats:
        """The second chain's noise, given the first's."""
        return self._read(noise) + self.shift(noise)

    def inverse(self, noise: ArrayLike) -> Floats:
        """The first chain's noise, given the second's."""
        return self._read(noise) + self._shift(noise, swapped=True)

    def shift(self, noise: ArrayLike) -> Floats:
        """The image minus the noise, with all its digits however small it is."""
        return self._shift(noise, swapped=False)

    def log_likelihood_ratio(self, noise: ArrayLike) -> Floats:
        """log phi(image) / phi(noise). The coupling accepts with probability min(1, ratio)."""
        shift = self.shift(noise)
        return np.asarray(-(shift * (self._read(noise) + shift / 2)).sum(axis=(-3, -2, -1)))[()]

    def jacobian(self, noise: ArrayLike) -> Floats:
        """The derivative of the flattened image, by central differences of the shift.

        Where a shift does not depend on a normal, the entry is exact.
        """
        points, size = self._read(noise), int(np.prod(self.noise_shape))
        if size > MAX_JACOBIAN_SIZE:
            raise InputError(
                f"has {size:,} normals, past the limit of {MAX_JACOBIAN_SIZE:,} for a Jacobian",
                "noise",
            )
        nudges = _DIFFERENCE_STEP * np.eye(size).reshape(size, *self.noise_shape)
        centres = points[..., None, :, :, :]
        slopes = (self.shift(centres + nudges) - self.shift(centres - nudges)) / _DIFFERENCE_STEP
        return np.eye(size) + slopes.reshape(*points.shape[:-3], size, size).swapaxes(-1, -2) / 2

    def gaps(self, noise: ArrayLike) -> Floats:
        """The gap trajectory, when the second chain is driven by the image of this noise."""
        return self.second_path(self(noise)) - self.first_path(noise)

    def first_path(self, noise: ArrayLike) -> Floats:
        """The first chain alone, driven by this noise: (steps + 1, positions then velocities)."""
        return self._path(self.start, noise)

    def second_path(self, noise: ArrayLike) -> Floats:
        """The second chain alone, driven by this noise."""
        return self._path(self.start + self.gap, noise)

    def _read(self, noise: ArrayLike) -> Floats:
        try:
            array = np.asarray(noise, dtype=float)
        except (TypeError, ValueError):
            array = np.empty(0)
        if array.shape[-3:] != self.noise_shape or not array.size or not np.isfinite(array).all():
            raise InputError(f"must be finite numbers in the shape {self.noise_shape}", "noise")
        return array

    def _in_modes(self, noise: Floats) -> Floats:
        """(step, normal, d, pair)"""
        return np.moveaxis(self.problem.to_modes(noise.reshape(-1, *self.noise_shape)), 0, -1)

    def _replay(self, driver: Driver, pairs: Pairs, rule: Rule, noise: Floats) -> Floats:
        shifts = [driver.replay_step(pairs, rule, step, draws) for step, draws in enumerate(noise)]
        if pairs.blown_up.any():
            raise BlowUpError(int(pairs.blown_up.sum()), len(pairs))
        return np.array(shifts)

    def _shift(self, noise: ArrayLike, *, swapped: bool) -> Floats:
        array, driver = self._read(noise), Driver.for_chunk(self.problem, 0, 0)
        draws = self._in_modes(array)
        first = np.repeat(self.start[..., None], draws.shape[3], axis=2)
        pairs = self.horizon.start(
            driver, first, self.gap[..., None], swapped=swapped, with_path=False
        )
        shifts = self._replay(driver, pairs, self.horizon.plan.rule, draws)
        return self.problem.from_modes(np.moveaxis(shifts, -1, 0)).reshape(array.shape)

    def _path(self, start: Floats, noise: ArrayLike) -> Floats:
        array = self._read(noise)
        draws = self._in_modes(array)
        pairs = Pairs.at(start[..., None], 0 * start[..., None], draws.shape[3])
        pairs.path = path = [pairs.state.copy()]
        self._replay(Driver.for_chunk(self.problem, 0, 0), pairs, SYNCHRONOUS, draws)
        paths = self.problem.columns(np.array([state[0] for state in path])).transpose(2, 0, 1)
        return paths.reshape(*array.shape[:-3], self.horizon.steps + 1, -1)


def coalescence_map(
    *,
    scheme: SchemeLike = "OBABO",
    gamma: NumberLike | None = None,
    h: NumberLike,
    n: NumberLike,
    alpha: NumberLike | None = None,
    hessian: MatrixLike | None = None,
    potential: str | None = None,
    gradient: UserFunction | None = None,
    vectorized: bool = False,
    start: VectorLike | None = None,
    gap: VectorLike,
    trajectory: TrajectoryLike = None,
) -> CoalescenceMap:
    """The map that the non-Markovian coupling of `simulate` uses, with the same arguments."""
    if read_scheme(scheme).metropolis:
        raise InputError("has an accept-reject step, so normals alone do not drive it", "scheme")
    if read_scheme(scheme).memory:
        raise InputError(
            "draws noise before its first step, which this map has no place for", "scheme"
        )
    problem, first, offset = read_problem(
        scheme=scheme, gamma=gamma, h=h, alpha=alpha, hessian=hessian, potential=potential,
        gradient=gradient, energy=None, vectorized=vectorized, start=start, gap=gap,
    )  # fmt: skip
    plan = make_plan(problem, read_count(n, "n", most=MAX_PLANNED_SHIFTS), trajectory, offset)
    return CoalescenceMap(problem, NonMarkovian(plan), first, offset)
