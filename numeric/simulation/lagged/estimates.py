"""From the meeting times of lagged chains to an estimated bound on the TV.

If a chain that is `lag` steps ahead meets another from the same start when that one has taken tau
steps, then TV(law after n steps, equilibrium) <= E max(0, ceil((tau - n) / lag)). The bound is that
of Biswas, Jacob and Vanetti (2019); it needs only that each chain alone has the right law.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from kinverify.model.limits import MAX_STEPS
from kinverify.model.numbers import NumberLike, read_count, read_positive
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.mixing.results import Scope
from kinverify.numeric.simulation.statistics import binomial_interval, normal_quantile


@dataclass(frozen=True)
class TvBound:
    """An estimate of an upper bound. It can exceed 1, and `low` is no lower bound on the TV."""

    estimate: float
    stderr: float
    low: float
    high: float
    scope: Scope


@dataclass(frozen=True)
class LaggedBound:
    # Whether the TV is to the chain's equilibrium, or only to its part in the visited region.
    scope: Scope
    scope_reason: str
    coupling: str
    lag: int
    block: int
    pairs: int
    confidence: float
    # Each distinct meeting time, in steps of the chain behind, and how many pairs had it.
    times: Floats = field(repr=False)
    counts: Floats = field(repr=False)

    def _mean_and_stderr(self, values: Floats) -> tuple[float, float]:
        mean = float(self.counts @ values) / self.pairs
        scatter = float(self.counts @ (values - mean) ** 2)
        return mean, math.sqrt(scatter / (self.pairs - 1) / self.pairs)

    @property
    def mean_meeting_time(self) -> float:
        return self._mean_and_stderr(self.times)[0]

    @property
    def meeting_time_stderr(self) -> float:
        return self._mean_and_stderr(self.times)[1]

    @property
    def longest_meeting_time(self) -> int:
        return int(self.times.max())

    def _lags_left(self, n: int) -> Floats:
        return np.maximum(0, np.ceil((self.times - n) / self.lag))

    def at(self, n: NumberLike) -> TvBound:
        """The bound after `n` steps.

        The normal interval collapses when few pairs are still apart. So the upper end is at least
        the exact binomial limit on their share, times the lags that such a pair has left on
        average: no fewer than a pair has at the start.
        """
        lags = self._lags_left(read_count(n, "n", least=0, most=MAX_STEPS))
        estimate, stderr = self._mean_and_stderr(lags)
        reach = normal_quantile(self.confidence) * stderr
        apart = int(self.counts[lags > 0].sum())
        least, most = binomial_interval(apart, self.pairs, self.confidence)
        each = max(1.0, self._mean_and_stderr(self._lags_left(0))[0])
        unseen = (most - apart / self.pairs) * each
        return TvBound(
            estimate,
            stderr,
            max(least, estimate - reach),
            estimate + max(reach, unseen),
            self.scope,
        )

    def mixing_time(self, epsilon: NumberLike) -> int | None:
        """The first n whose interval lies below epsilon; None if there are too few pairs."""
        goal, candidates = read_positive(epsilon, "epsilon"), range(self.longest_meeting_time + 1)
        found = bisect_left(candidates, True, key=lambda n: self.at(n).high <= goal)
        return found if found in candidates else None
