"""A linear chain on one box, which has a whole range of n."""

from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import TypeAlias

from flint import arb

from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.matrices import entrywise
from kinverify.numeric.arithmetic.rounded import Step, power
from kinverify.numeric.horizons import Horizon, step_horizons
from kinverify.numeric.quantities.chains import LinearChain, Reader, once
from kinverify.verify.bounds.certify.replay.functions import PowerBalls
from kinverify.verify.bounds.certify.replay.power_balls import (
    UNKNOWN,
    Operand,
    PowerBall,
    lifted,
    merged,
)

# Past this many steps, the one-shot energy lies between the energy and its own value here.
_ONE_SHOT_STEPS = 256
_PROBABILITY = PowerBall(arb(0), arb(1))


class NoStepsError(ArithmeticError):
    """The box may hold an n that is not allowed."""


# Boxes that differ only in n, or in what the bound depends on, have one step. Its powers are kept
# by the enclosures of its parameters, with the first step in the place of the power 0.
SharedPowers: TypeAlias = dict[Hashable, dict[int, Horizon[PowerBall]]]


class ReplayedChain(LinearChain[PowerBall]):
    """With `upper_only`, an energy gets 0 for its lower end, which saves half of the work."""

    def __init__(
        self,
        scheme: Scheme,
        arithmetic: PowerBalls,
        read: Reader[PowerBall],
        shared: SharedPowers,
        upper_only: bool,
    ) -> None:
        super().__init__(scheme, arithmetic, read)
        self.shared, self.upper_only = shared, upper_only

    @once
    def _powers(self) -> dict[int, Horizon[PowerBall]]:
        key = self.scheme, *(one.digits for one in self.parameters())
        if key not in self.shared:
            steps = step_horizons(self.scheme, *self.parameters(), self.arithmetic)
            self.shared[key] = dict(enumerate(steps))
        return self.shared[key]

    @once
    def steps(self) -> tuple[Horizon[PowerBall], Horizon[PowerBall]]:
        return self._powers[0], self._powers[1]

    def _power(self, n: int) -> Horizon[PowerBall]:
        """Of the later step, for n >= 1."""
        if n not in self._powers:
            last = 1 if n % 2 else n // 2
            self._powers[n] = self._power(n - last).then(self._power(last))
        return self._powers[n]

    @once
    def _range(self) -> tuple[int, int]:
        low, high = self.input("n").ends()
        if not (low > -1 and high < 2**60 and low.ceil() <= high.floor()):
            raise NoStepsError
        return int(low.ceil().unique_fmpz()), int(high.floor().unique_fmpz())

    def repeated(self, nothing: Step, first: Step, later: Step) -> Step:
        least, most = self._range
        if most == 0:
            return nothing
        some = max(least, 1)
        whole = power(later, some) if first is later else first
        if first is not later and some > 1:
            whole = first.then(power(later, some - 1))
        for doubling in range((most - some).bit_length()):
            later = later.then(later) if doubling else later
            whole = _either(whole, whole.then(later))
        return whole if least else _either(whole, nothing)

    def find_energy(self, *, worst_gap: bool) -> PowerBall:
        """Without memory the energy never rises with n, so any smaller n bounds it from above."""
        least, most = self._range
        if self.scheme.memory or least == 0:
            return self.energy_over(self.whole, worst_gap=worst_gap)
        uppers = [self.energy_over(whole, worst_gap=worst_gap) for whole in self._best_prefixes]
        upper = min(uppers, key=lambda one: arb.pos_inf() if one is UNKNOWN else one.high)
        if not self.upper_only:
            lower = self.energy_over(self._power(most), worst_gap=worst_gap)
            if lower is not UNKNOWN:
                return merged(upper, lower)
        return upper.with_ends(arb(0), upper.high)

    @once
    def _best_prefixes(self) -> tuple[Horizon[PowerBall], Horizon[PowerBall]]:
        """The least n; and of the powers on the way there, the one that promises least energy."""

        def promise(whole: Horizon[PowerBall]) -> arb:
            size = lifted(whole.numerator.trace) / lifted(whole.determinant)
            return arb.pos_inf() if size is UNKNOWN else size.high

        least = self._range[0]
        prefixes = [self._power(least >> bits) for bits in reversed(range(least.bit_length()))]
        return prefixes[-1], min(prefixes, key=promise)

    def probability(self, tv: PowerBall, inputs: Callable[[], Iterable[PowerBall]]) -> PowerBall:
        needed = *inputs(), self.steps[0].transition.trace, self._range[0], *self.parameters()
        return _PROBABILITY if tv is UNKNOWN and UNKNOWN not in needed else tv

    def one_shot(self) -> PowerBall:
        return super().one_shot() if lifted(self.steps[0].determinant).low > 0 else UNKNOWN

    def one_shot_energy(self) -> PowerBall:
        if len(self.scheme.visible) == 1:
            return self.energy
        least, most = self._range
        sums = [lifted(0), *islice(self.one_shot_sums(), min(most, _ONE_SHOT_STEPS))]
        lower = 1 / sums[-1] if most <= _ONE_SHOT_STEPS else self.energy
        if most > _ONE_SHOT_STEPS and lower is UNKNOWN:
            lower = lifted(0)
        return merged(1 / sums[min(least, _ONE_SHOT_STEPS)], lower)


def _either(first: Step, second: Step) -> Step:
    def join(one: Operand, other: Operand) -> Operand:
        return one if isinstance(one, int) and one == other else merged(lifted(one), lifted(other))

    both: Step = entrywise(join, first, second)
    return both
