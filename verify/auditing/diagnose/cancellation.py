"""Telling a textbook formula that rounding has ruined from a wrong one.

The position variance of U and SES is printed as 2z - 3 + 4 exp(-z) - exp(-2z) at z = gamma h, which
has no correct digit at z = 1e-6. Rounding makes the result jump up and down as z moves, whereas a
wrong series or branch is smooth in z.
"""

from dataclasses import replace

import numpy as np

from kinverify.verify.auditing.identify.comparison import departures
from kinverify.verify.auditing.identify.reference import DIFFUSION, ReferenceStep
from kinverify.verify.auditing.probe.measurements import Measurement
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.results import ProbeError

_NEIGHBOURS = np.geomspace(1, 2, 32)
# A relative jump in the share of the noise that the position gets.
_EXACT_JUMP, _SAMPLED_JUMP = 0.005, 0.25


def measured_despite_rounding(
    prober: Prober, setting: ProbeSetting, meant: ReferenceStep | None, samples: int = 0
) -> list[Measurement]:
    """The measurement or, if rounding ruins the code's noise here, what can still be judged."""
    design = prober.design
    mean_is_ruined, noise_is_ruined = (meant or DIFFUSION).ruined_by_rounding(
        setting, prober.epsilon
    )
    may_salvage = noise_is_ruined and not (design.range_is_given or (design.h and design.gamma))
    try:
        found = prober.measure(setting, samples=samples)
    except ProbeError as error:
        is_broken = may_salvage and error.finding.kind in ("error", "not-finite")
        if not (is_broken and (rest := _mean_alone(prober, setting))):
            raise
    else:
        is_wrong = (
            may_salvage
            and meant
            and departures(found, meant.law(setting, found.epsilon), "", prober.criteria)
        )
        if not (is_wrong and (rest := _mean_alone(prober, setting))):
            return [found]
    prober.ruined = max(prober.ruined, setting.damping)
    return [] if mean_is_ruined else [rest]


def leave_out_ruined(prober: Prober) -> None:
    design, ruined = prober.design, prober.ruined
    least = min(one.damping for one in design.extremes() if one.damping > 1.01 * ruined)
    prober.design = replace(design, gamma_h=(least, design.gamma_h[1]))
    prober.unchecked.append(
        f"gamma h below {least:.3g}: at {ruined:.3g} the code's formula for the noise "
        "cancels to rounding error, or breaks; use a series if gamma h can be so small"
    )


def _mean_alone(prober: Prober, setting: ProbeSetting) -> Measurement | None:
    """At a nearby gamma h, if the noise jumps up and down on the way there."""
    shares, usable = [], []
    for factor in _NEIGHBOURS:
        near = replace(setting, gamma=setting.gamma * factor)
        if prober.design.gamma:
            near = replace(setting, h=setting.h * factor)
        try:
            found = prober.measure(near, samples=prober.sample_steps())
        except ProbeError:
            shares.append(0.0)
        else:
            usable.append(found)
            position, velocity = np.diag(found.kernel.covariance).reshape(2, -1).sum(axis=1)
            shares.append(position / max(velocity, 1e-300) / near.h**2)
        if not usable:
            continue
        jumps = np.diff(shares) / np.maximum(shares[1:], shares[:-1]).clip(1e-300)
        least = _EXACT_JUMP if usable[0].noise_is_exact else _SAMPLED_JUMP
        if np.any(jumps > least) and np.any(jumps < -least):
            return replace(usable[0], noise_is_exact=False, residuals=None)
    return None
