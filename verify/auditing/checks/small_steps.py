"""Holding noise that can only be sampled to the diffusion's, where the step is small.

There every consistent method has nearly the diffusion's noise, so a sample has a known law.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.checks.statistics import (
    POWER,
    NoiseTest,
    amplitude_error,
    are_correlated,
    variance_interval,
)
from kinverify.verify.auditing.identify.comparison import on_the_real_generator
from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.probe.measurements import StepLaw, tolerance_for
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.probe.subjects import Action, after_actions
from kinverify.verify.auditing.results import AuditFinding, doubt

# The step, as a part of the system's time scales, at which noise of order 1 and of order 2 is
# tested. A method of order p may be off by _ERROR_CONSTANT times its p-th power.
STEP_FOR_ORDER = {1: 5e-4, 2: 0.025}
_ERROR_CONSTANT = 4.0


@dataclass(frozen=True)
class NoiseSample:
    """A run's increments, less what the mean accounts for, over the diffusion's deviation."""

    setting: ProbeSetting
    # Of the last variable of the state, and of the positions if there is a velocity too.
    scores: Floats
    positions: Floats
    has_memory: bool

    def variance(self, level: float) -> tuple[float, float]:
        """Bounds on what a step adds in the long run, if only neighbouring steps share noise."""
        if not self.has_memory:
            return variance_interval(self.scores, level)
        one = variance_interval(self.scores[::2], level / 2)
        two = variance_interval((self.scores[:-1] + self.scores[1:])[::3], level / 2)
        return two[0] - one[1], two[1] - one[0]

    def position_findings(self) -> list[AuditFinding]:
        h, spread = self.setting.scaled[1], np.sqrt(np.sum(self.positions**2) / self.scores.size)
        if spread <= _ERROR_CONSTANT * h:
            return []
        return [AuditFinding("noise", f"the positions get noise of their own at {self.setting}")]


def sample_noise(
    prober: Prober, setting: ProbeSetting, law: StepLaw, steps: int, before: Sequence[Action] = ()
) -> NoiseSample:
    """One run that begins in `setting`. `law` is what its steps should be, after the actions."""
    states = prober.chain(setting, steps + 1, before)[1:]
    changed = after_actions(setting, before)
    setting, states = changed, states * setting.units / changed.units
    positions, last = np.split(states[1:] - states[:-1] @ law.transition.T, [-setting.dimension], 1)
    deviations = np.sqrt(np.diag(law.covariance)[-setting.dimension :])
    return NoiseSample(setting, last / deviations, positions, prober.has_memory)


def noise_of_order(
    prober: Prober,
    setting: ProbeSetting,
    limit: ReferenceStep,
    order: int,
    steps: int,
    before: Sequence[Action] = (),
) -> tuple[list[AuditFinding], float | None]:
    """Why the noise is not of this order, and the error in its amplitude that would be caught.

    The setting is uncoupled, and its step is STEP_FOR_ORDER[order].
    """
    final = after_actions(setting, before)
    law, fraction = limit.law(final), max(final.scaled[1], final.damping)
    if order > 1:
        law = replace(law, transition=prober.measure(final).kernel.transition)
    sample = sample_noise(prober, setting, law, steps, before)
    slack, level = _ERROR_CONSTANT * fraction**order, prober.criteria.level
    findings, scores, variance = sample.position_findings(), sample.scores, 1.0
    if sample.has_memory:
        rows = np.arange(0, len(scores) - 2, 4)
        if are_correlated(scores[rows], scores[rows + 2], level):
            message = "the noise stays correlated for more than one step, which is not modelled"
            return [doubt("probe", message)], None
        scores = scores[::2]
        variance = float(np.mean(scores**2))
    unit = StepLaw(np.eye(final.dimension), variance * np.eye(final.dimension), 0.0, slack)
    tolerance = tolerance_for(prober.epsilon, final) / np.sqrt(law.covariance[-1, -1])
    test = NoiseTest(unit, min(tolerance, slack / 20), level, ("x",), prober.criteria.uniform_noise)
    findings += test.findings(scores)
    caught = test.smallest_error(len(scores))
    if sample.has_memory:
        (low, high), (least, most) = sample.variance(level), sample.variance(2 * (1 - POWER))
        if low > 1 + slack or high < 1 - slack:
            added = f"{(least + most) / 2:.3g} times the right variance"
            findings.append(AuditFinding("noise", f"over many steps the noise adds {added}"))
        # The interval's width grows with the variance, so it is scaled to the worst case.
        width = (high - low + most - least) / (high + low)
        caught = amplitude_error((width + slack) / (1 - width)) if 0 < width < 0.5 else None
    elif order > 1 and sample.positions.size and not findings:
        # What the positions get must be nearly the diffusion's share of the velocities' noise.
        deviation, h = np.sqrt(law.covariance[-1, -1]), final.scaled[1]
        slope = np.mean(sample.positions * scores) / (deviation * h / 2)
        rest = np.sqrt(np.mean(sample.positions**2)) / (deviation * h)
        if abs(slope - 1) > 0.3 or rest > _ERROR_CONSTANT:
            findings.append(
                AuditFinding("noise", "the noise reaches the positions too early or too late")
            )
    return on_the_real_generator(findings, final), caught
