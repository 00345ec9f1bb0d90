"""Worst cases at many points at once, in floats. They guide a search, and decide nothing."""

from functools import cached_property

import numpy as np

from kinverify.model.formulas import Formula, Override
from kinverify.numeric.arithmetic.enclosures import Enclosure
from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.worst_case.estimates import log_contraction, log_rate
from kinverify.verify.bounds.evaluate.boxes import BoxSheet
from kinverify.verify.bounds.over_class.reductions import input_of, is_worst_case

# What rounding may add to the logarithm, for each step and in all.
_STEP_ERROR, _RELATIVE_ERROR = 2e-15, 1e-11
# Beyond this, products of the parameters leave the range of floats.
_LARGEST = 1e30
_CURVATURES = np.linspace(0, 1, 9)


class EstimateSheet(BoxSheet):
    def quantity(self, call: Override) -> Enclosure:
        if not is_worst_case(self.problem, call):
            return super().quantity(call)
        if call not in self._estimates:
            self._estimates[call] = self._estimate(call)
        return self._estimates[call]

    @cached_property
    def _estimates(self) -> dict[Override, Enclosure]:
        return {}

    def _floats(self, formula: Formula) -> Array:
        low, high = self.enclose(formula).ends()
        return (low + high) / 2

    def _estimate(self, call: Override) -> Enclosure:
        potential, scheme = self.problem.potential, self.problem.scheme_of(call)
        assert potential is not None
        gamma, h, n = (
            self._floats(input_of(self.problem, call, name)) for name in ("gamma", "h", "n")
        )
        low, high, *weights = map(self._floats, (potential.low, potential.high, *call.arguments))
        n = np.where(n >= 0, np.rint(n), np.nan)
        if call.quantity == "rate":
            log = log_rate(scheme, gamma, h, low, high, quadratic=potential.is_quadratic)
        elif potential.is_quadratic:
            alpha = low + (high - low) * _CURVATURES[:, None]
            log = log_contraction(scheme, gamma, h, n, alpha, alpha, *weights).max(axis=0)
        else:
            log = log_contraction(scheme, gamma, h, n, low, high, *weights)
        error, flat = _STEP_ERROR * (n + 4) + _RELATIVE_ERROR * np.abs(log), np.zeros((1, 0))
        estimate = Enclosure.from_logs(log - error, log + error, flat, flat)
        sizes = np.abs([gamma, h, np.maximum(-low, high) + ((low == 0) & (high == 0))])
        in_range = ((sizes > 1 / _LARGEST) & (sizes < _LARGEST)).all(axis=0)
        return estimate.only((gamma > 0) & (h > 0) & (n >= 0) & in_range)
