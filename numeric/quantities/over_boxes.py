"""A linear chain over many boxes of parameters at once, each with its own range of n."""

import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce

import numpy as np

from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic import row_powers
from kinverify.numeric.arithmetic.enclosed_functions import Enclosures
from kinverify.numeric.arithmetic.enclosures import Enclosure, hull, where
from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.arithmetic.matrices import entrywise
from kinverify.numeric.arithmetic.rounded import Step
from kinverify.numeric.horizons import Horizon
from kinverify.numeric.quantities.chains import LinearChain, Reader, once

# Whole numbers are exact in floats up to here.
_MOST_STEPS = 2.0**53
# Past this many steps, the one-shot energy is enclosed between the energy and its own value here.
_ONE_SHOT_STEPS = 256


class EnclosedChain(LinearChain[Enclosure]):
    """With `upper_only`, the energy over a range of n gets the cheap lower end 0."""

    def __init__(
        self,
        scheme: Scheme,
        arithmetic: Enclosures,
        read: Reader[Enclosure],
        count: int,
        upper_only: bool,
    ) -> None:
        super().__init__(scheme, arithmetic, read)
        self.axes, self.count, self.upper_only = arithmetic.axes, count, upper_only

    @once
    def _range(self) -> tuple[Array, Array, Array]:
        """The least and the greatest n of each row, and whether both are allowed."""
        low, high = self.input("n").ends()
        least, most = np.ceil(low) + np.zeros(self.count), np.floor(high) + np.zeros(self.count)
        valid = (least >= 0) & (most <= _MOST_STEPS) & (least <= most)
        least, most = np.where(valid, [least, most], 1).astype(np.int64)
        return least, most, valid

    def _over_steps(self, value: Enclosure | int, *, inflates: bool = False) -> Enclosure:
        """Blame the range of n, which may also have inflated the errors of the other axes."""
        least, most, valid = self._range
        enclosure = self.arithmetic.lift(value)
        spread = self.input("n").sensitivity * ((least < most) | ~valid)[:, None]
        weight = 2 + inflates * enclosure.blame.sum(axis=1, keepdims=True)
        return enclosure.only(valid).with_blame(enclosure.blame + weight * spread)

    def repeated(self, nothing: Step, first: Step, later: Step) -> Step:
        least, most, _ = self._range
        some = np.maximum(least, 1)
        if first is later:
            whole = row_powers.power(later, some)
        else:
            longer = first.then(row_powers.power(later, np.maximum(some - 1, 1)))
            whole = row_powers.chosen(some > 1, longer, first)
        whole = row_powers.followed_by_any(whole, later, most - some, self.axes)
        join = partial(row_powers.either, axes=self.axes)
        whole = row_powers.updated(whole, least == 0, join, whole, nothing)
        whole = row_powers.chosen(most == 0, nothing, whole)
        result: Step = entrywise(partial(self._over_steps, inflates=True), whole)
        return result

    def find_energy(self, *, worst_gap: bool) -> Enclosure:
        """Without memory energy never rises with n, so the ends of its range, or any smaller n,
        bound it.
        """
        least, most, _ = self._range
        energy_over = partial(self.energy_over, worst_gap=worst_gap)
        if self.scheme.memory or (not self.axes and (least == most).all()):
            return self._over_steps(energy_over(self.whole))
        fewer, last = self._best_prefix
        at_least, earlier = energy_over(last), energy_over(fewer)
        better = earlier.known & ~(at_least.logs()[1] <= earlier.logs()[1])
        upper = where(better, earlier, at_least).only(least > 0)
        from_zero = upper.with_ends(0 * upper.low, upper.high)
        if self.upper_only:
            return self._over_steps(from_zero)
        lower = energy_over(row_powers.power(self.steps[1], np.maximum(most, 1)))
        return self._over_steps(where(lower.known, hull(upper, lower), from_zero))

    @once
    def _best_prefix(self) -> tuple[Horizon[Enclosure], Horizon[Enclosure]]:
        """Of the powers on the way to the least n, the one of least energy; and the last."""
        best, lowest, lift = self.steps[1], np.full(self.count, np.inf), self.arithmetic.lift
        for last in row_powers.prefixes(best, np.maximum(self._range[0], 1)):
            top, bottom = lift(last.numerator.trace), lift(last.determinant)
            size = np.where(bottom.low > 0, top.logs()[1] - bottom.logs()[0], np.inf)
            # Until some power has a finite bound, the latest best shows which axes are to blame.
            better = (size < lowest) | (np.isinf(lowest) & bottom.known)
            best = row_powers.chosen(better, last, best)
            lowest = np.fmin(lowest, size)
        return best, last

    def probability(self, tv: Enclosure, inputs: Callable[[], Iterable[Enclosure]]) -> Enclosure:
        chain = self.arithmetic.lift(self.steps[0].transition.trace), self._over_steps(1)
        parts = *inputs(), *chain, *self.parameters()
        defined = reduce(operator.and_, (part.known for part in parts))
        anything = Enclosure.between(0, 1, self.axes).with_blame(tv.blame)
        return where(defined & ~tv.known, anything, tv)

    def one_shot(self) -> Enclosure:
        regular = self.arithmetic.lift(self.steps[0].determinant).low > 0
        return super().one_shot().only(regular)

    def one_shot_energy(self) -> Enclosure:
        if len(self.scheme.visible) == 1:
            return self.energy
        (least, most, _), lift = self._range, self.arithmetic.lift
        at_least = at_most = lift(0)
        steps = range(1, min(int(most.max()), _ONE_SHOT_STEPS) + 1)
        for k, theta in zip(steps, self.one_shot_sums(), strict=False):
            at_least = where(least >= k, theta, at_least)
            at_most = where(most >= k, theta, at_most)
        upper, lower = 1 / at_least, 1 / at_most
        if (most > _ONE_SHOT_STEPS).any():
            lower = where(
                most > _ONE_SHOT_STEPS, where(self.energy.known, self.energy, lift(0)), lower
            )
        return self._over_steps(hull(upper, lower), inflates=True)
