"""A linear chain from a point: its TV to equilibrium and to the target, and its mixing time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property, partial
from itertools import count
from math import ceil

from flint import arb

from kinverify.model.errors import InconclusiveError
from kinverify.model.limits import MAX_STEPS
from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.balls import BALLS, ball, exact_fraction
from kinverify.numeric.arithmetic.confirmed import NeedsPrecision
from kinverify.numeric.arithmetic.matrices import Matrix, Vector
from kinverify.numeric.gaussian_tv import Axis, Contrast, principal_axes
from kinverify.numeric.kernels import state_kernel
from kinverify.numeric.mixing.results import StepRange
from kinverify.numeric.quantities.at_a_point import BallChain

MAX_MIXING_BITS = 2**15
MAX_STEPS_VISITED = 200
_FINEST_FLOOR_BITS = 200
_INTERPOLATIONS = 8


@dataclass(frozen=True)
class GaussianMode:
    """`count` coordinates of one curvature. Those without a listed start begin at 0."""

    transition: Matrix[arb]
    stationary: Matrix[arb]
    target: Matrix[arb]
    # The stationary covariance less that after one step.
    first_shortfall: Matrix[arb]
    # The covariance of the noise that a step draws for itself, if it also has some from the last.
    own_noise: Matrix[arb] | None
    starts: Sequence[Vector[arb]]
    count: int

    @staticmethod
    def of(chain: BallChain, starts: Sequence[Vector[arb]], count: int = 1) -> "GaussianMode":
        first, stationary, size = chain.steps[0], chain.stationary, len(chain.scheme.visible)
        shortfall, own_noise = first.transition.carry(stationary), None
        if chain.scheme.memory:
            whole = state_kernel(chain.scheme, *chain.parameters(), BALLS)
            shortfall, own_noise = stationary - first.gramian, whole.covariance.block(range(size))
        starts = [start[:size] for start in starts]
        return GaussianMode(
            first.transition, stationary, chain.target, shortfall, own_noise, starts, count
        )

    def before_own_noise(self) -> "GaussianMode":
        """The state of each step less the noise that the step draws.

        That is a Markov chain, even if the noise is carried on. So its TV to its own limit never
        rises, and adding the noise can only lower it.
        """
        if self.own_noise is None:
            return self
        return replace(self, stationary=self.stationary - self.own_noise)

    def axes(self, n: int | None, to_target: bool) -> list[Axis]:
        """After n steps, or in the limit."""
        reference = self.target if to_target else self.stationary
        if n is None:
            return principal_axes(reference, self.stationary - reference, (), self.count)
        power = self.transition.power(n - 1)
        excess = power.carry(self.first_shortfall).scaled(-1)
        if to_target:
            excess += self.stationary - reference
        shifts = [power.apply(*self.transition.apply(*start)) for start in self.starts]
        return principal_axes(reference, excess, shifts, self.count)


class Approach:
    """`build` gives the modes at flint's current precision, which rises here as needed."""

    def __init__(
        self, build: Callable[[], Sequence[GaussianMode]], first_step_is_singular: bool = False
    ) -> None:
        self._build, self._first_step_is_singular = build, first_step_is_singular
        self._bits, self._modes = 256, self._modes_at(256)

    def tv(self, n: int | None, accuracy: int, *, to_target: bool = False) -> arb:
        """A ball of about this relative accuracy, or wider if that is out of reach."""
        if n == 1 and self._first_step_is_singular:
            return arb(1)
        contrast = self._contrast(n, to_target, accuracy)
        with working_precision(self._bits):
            return contrast.tv(accuracy)

    def mixing_time(self, epsilon: Fraction) -> StepRange:
        """The least n from which the chain stays within epsilon of its own law."""
        crossing = self._crossing(epsilon)
        if self._monotone is self:
            return StepRange(crossing, crossing)
        return self._narrowed(epsilon, crossing, self._monotone._crossing(epsilon), to_target=False)

    @cached_property
    def _monotone(self) -> "Approach":
        """One whose distance to its own law never rises with n, and is no less than this one's."""
        if self._modes and all(mode.own_noise is None for mode in self._modes):
            return self
        return Approach(lambda: [mode.before_own_noise() for mode in self._build()], True)

    def _crossing(self, epsilon: Fraction) -> int:
        """An n within epsilon of the chain's own law, such that n - 1 is not."""
        excess = cache(partial(self._log_excess, epsilon))
        too_few, enough = 0, 1
        while excess(enough) > 0:
            if enough >= MAX_STEPS:
                raise InconclusiveError(f"the chain has not mixed after {MAX_STEPS:,} steps")
            too_few, enough = enough, 4 * enough
        for tried in count():
            if enough - too_few <= 1:
                break
            # The TV falls about geometrically, so interpolating spares most of the integrals.
            share = excess(too_few) / (excess(too_few) - excess(enough))
            share = share if tried < _INTERPOLATIONS and 0 < share < 1 else 0.5
            middle = min(too_few + ceil(share * (enough - too_few)), enough - 1)
            too_few, enough = (middle, enough) if excess(middle) > 0 else (too_few, middle)
        return enough

    def time_to_target(self, epsilon: Fraction, floor: arb) -> StepRange | None:
        """The least n from which the target stays within epsilon. None if the floor is above it."""
        with working_precision(self._bits):
            if not (floor < ball(epsilon) or floor > ball(epsilon)):
                floor = self.tv(None, _FINEST_FLOOR_BITS, to_target=True)
            if floor > ball(epsilon):
                return None
            if not floor < ball(epsilon):
                raise InconclusiveError("the floor cannot be told from epsilon")
            bias = exact_fraction(floor.upper())
        # The distances to the two laws differ by at most the floor.
        least, most = self._crossing(epsilon + bias), self._monotone._crossing(epsilon - bias)
        return self._narrowed(epsilon, least, most, to_target=True)

    def _narrowed(self, epsilon: Fraction, least: int, most: int, to_target: bool) -> StepRange:
        """The distance can rise and fall, so only a visit to every step narrows the range."""
        if most - least <= MAX_STEPS_VISITED:
            while most > least and self._log_excess(epsilon, most - 1, to_target=to_target) < 0:
                most -= 1
            least = most
        return StepRange(least, most)

    def _log_excess(self, epsilon: Fraction, n: int, *, to_target: bool = False) -> float:
        """About the logarithm of the TV over epsilon. Its sign is confirmed."""
        if epsilon >= 1:
            return -1.0
        for tv in self._narrowing_bounds(n, to_target):
            with working_precision(self._bits):
                ratio = tv / ball(epsilon)
                size = max(1e-300, abs(float(ratio.mid().log())))
            if ratio > 1 or ratio < 1:
                return size if ratio > 1 else -size
        raise InconclusiveError(f"the TV after {n:,} steps cannot be told from epsilon")

    def _narrowing_bounds(self, n: int, to_target: bool) -> Iterator[arb]:
        """The quick bounds settle all but the n near the answer."""
        if not (n == 1 and self._first_step_is_singular):
            contrast = self._contrast(n, to_target, 8)
            with working_precision(self._bits):
                quick = contrast.quick_bounds
            yield quick
        for accuracy in (8, n.bit_length() + 8, 2 * n.bit_length() + 64):
            yield self.tv(n, accuracy, to_target=to_target)

    def _contrast(self, n: int | None, to_target: bool, accuracy: int) -> Contrast:
        while True:
            with working_precision(self._bits):
                contrast = Contrast(
                    [axis for mode in self._modes for axis in mode.axes(n, to_target)]
                )
                if contrast.axes and contrast.is_known_to(accuracy):
                    return contrast
            if self._bits >= MAX_MIXING_BITS:
                if not contrast.axes:
                    raise InconclusiveError("the modes could not be told apart")
                return contrast
            self._bits *= 2
            self._modes = self._modes_at(self._bits)

    def _modes_at(self, bits: int) -> Sequence[GaussianMode]:
        with working_precision(bits):
            try:
                return self._build()
            except NeedsPrecision:
                return ()
