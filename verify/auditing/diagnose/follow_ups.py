"""Further probes, for faults that the kernels of single steps would blame on something else."""

from dataclasses import replace

import numpy as np

from kinverify.verify.auditing.checks.sequences import has_lasting_memory
from kinverify.verify.auditing.checks.small_steps import STEP_FOR_ORDER, noise_of_order
from kinverify.verify.auditing.diagnose.ranking import PLACES
from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.probe.measurements import Measurement, Readings
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import NARROW, WIDEST
from kinverify.verify.auditing.results import Audit, AuditFinding, doubt

# Runs times coordinates, which put the two sides of the test of the start 7 deviations from it.
_START_SAMPLES = 6_000


def blaming_the_start(audit: Audit, prober: Prober) -> Audit:
    """With a draw shared by neighbouring steps, one step alone has half the variance or more."""
    if not prober.has_memory or prober.criteria.half_step_velocities:
        return audit
    short = prober.design.with_small_step(0.01, 1.7, NARROW if prober.noise_is_exact else WIDEST)
    runs = (prober.measure(short, n, samples=_START_SAMPLES // short.dimension) for n in (1, 3))
    one, three = (np.diag(found.kernel.covariance)[-short.dimension :].sum() for found in runs)
    added = (three - one) / 2
    if one + prober.epsilon >= 0.4 * added:
        return audit
    message = (
        f"the first step has {one / added:.2g} of the variance that each later one adds: the "
        "noise that a step carries from the one before is missing at the start"
    )
    audit = audit.led_by(AuditFinding("first-step", message), instead_of=["diagnosis"])
    return replace(audit, identified=None, effective={}, order=None, notes=())


def allowing_gradient_noise(
    audit: Audit, prober: Prober, readings: Readings, limit: ReferenceStep
) -> Audit:
    """Noise in the force does not scale with kT, but fades as h falls."""
    if audit.order == 0 or {finding.kind for finding in audit.findings} != {"noise"}:
        return audit
    warm, cold = (np.trace(found.kernel.covariance) for found in readings.kernels[:2])
    if cold <= 1.001 * warm or prober.design.gamma == 0 or not prober.subject.takes("h"):
        return audit
    for setting in prober.design.variations(WIDEST)[:3]:
        short, steps = setting.with_step(STEP_FOR_ORDER[1]), prober.sample_steps(1 / 3, WIDEST)
        if noise_of_order(prober, short, limit, 1, steps)[0]:
            return audit
    message = (
        "some of the noise does not scale with kT, and fades as h falls: if it is that of a "
        "stochastic gradient, audit the step with the exact `grad`"
    )
    seen = (replace(finding, conclusive=False) for finding in audit.findings)
    return replace(audit, findings=(doubt("gradient-noise", message), *seen))


def blaming_age(audit: Audit, prober: Prober, first: Measurement) -> Audit:
    """Code that changes as it is called would otherwise seem wrong at later settings only."""
    if not audit.has(*PLACES) or prober.measure(first.setting).agrees(first.kernel):
        return audit
    message = "the step is right at first and wrong after more calls: does it keep a counter?"
    return audit.led_by(AuditFinding("hidden-state", message), instead_of=PLACES)


def allowing_a_hidden_variable(audit: Audit, prober: Prober, first: Measurement) -> Audit:
    if (audit.order != 0 and audit.fails) or not has_lasting_memory(prober, first.setting):
        return audit
    message = (
        "the step has a hidden variable that does not fade, so it cannot be held to "
        "Langevin dynamics: is a force never refreshed? If it is a thermostat's own "
        "variable, ask for the invariance test"
    )
    return Audit((doubt("hidden-variable", message),))
