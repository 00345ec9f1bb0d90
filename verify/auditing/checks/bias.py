"""Whether the stationary variances are right to a given relative error at small steps."""

from dataclasses import replace

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.checks.invariance import (
    gibbs_findings,
    gibbs_runs,
    invariance_audit,
    runs_from_gibbs,
    variance_resolution,
)
from kinverify.verify.auditing.checks.sequences import carries_memory, has_lasting_memory
from kinverify.verify.auditing.checks.small_steps import sample_noise
from kinverify.verify.auditing.checks.statistics import POWER
from kinverify.verify.auditing.diagnose.symptoms import stationary_variances
from kinverify.verify.auditing.identify.reference import DIFFUSION
from kinverify.verify.auditing.probe.measurements import Measurement
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import NARROW, WIDEST
from kinverify.verify.auditing.results import Audit, AuditFinding, ProbeMethod, doubt

# The sample of the noise is doubled until it decides.
_FIRST_SAMPLES, _DOUBLINGS = 80_000, 7
# Steps on the runs of a kernel that is not affine.
_RUN_STEPS = 20_000


def bias_audit(prober: Prober, bias: float) -> Audit:
    first = prober.attempt(prober.design.first())
    if (
        isinstance(first, AuditFinding)
        or prober.accepting is not None
        or (prober.is_random and not first.noise_is_exact)
    ):
        return _by_runs(prober, bias)
    prober.has_memory = prober.subject.is_stateful and carries_memory(prober, first.setting)
    if has_lasting_memory(prober, first.setting):
        return _by_runs(prober, bias)
    fraction = float(np.clip(bias / 30, 3 * np.sqrt(first.epsilon), 0.01))
    audit = Audit(method=first.method, noise_is_sampled=not first.noise_is_exact)
    dimension = NARROW if first.noise_is_exact else WIDEST
    for kT in (2.3, 0.45) if first.noise_is_exact else (2.3,):
        found = prober.in_mid_run(prober.design.with_small_step(fraction, kT, dimension))
        if findings := _settled_findings(prober, found, bias):
            return audit.with_findings(findings)
    return audit.with_notes(
        f"its stationary variances in harmonic wells are within {bias:g} at {found.setting}"
    )


def _settled_findings(prober: Prober, found: Measurement, bias: float) -> list[AuditFinding]:
    setting, step, criteria = found.setting, found.kernel, prober.criteria
    if not found.noise_is_exact:
        step = replace(step, covariance=DIFFUSION.law(setting).covariance)
    ratios = stationary_variances(step, setting)
    if ratios is None:
        return [AuditFinding("bias", f"the chain has no stationary law at {setting}")]
    # A slow chain magnifies the rounding of its coefficients.
    gap = 1 - np.abs(np.linalg.eigvals(step.transition)).max()
    rounding = 2 * prober.epsilon / gap
    if np.abs(found.offset).max() > bias * gap + found.tolerance:
        return [
            AuditFinding("offset", f"the noise is not centred, which moves the mean at {setting}")
        ]

    def verdict(sure: Floats, likely: Floats) -> list[AuditFinding] | None:
        """From intervals for the noise's variance in each coordinate; None if they do not tell."""
        sure, likely = (
            np.tile(ends, setting.size // wells) * ratios - 1 for ends in (sure, likely)
        )
        excess = np.maximum(sure[0], -sure[1]) - rounding
        if excess.max() > bias:
            worst = int(np.argmax(excess))
            name = setting.name_of(worst)
            seen = f"{1 + likely[:, worst].mean():.4g} times the right one"
            return [
                AuditFinding("bias", f"the stationary variance of {name} is {seen} at {setting}")
            ]
        return [] if np.abs(likely).max() + rounding <= bias else None

    # The setting repeats this many different wells, whose samples are pooled.
    wells = setting.dimension if found.noise_is_exact else setting.dimension // prober.design.copies
    findings = verdict(np.ones((2, wells)), np.ones((2, wells))) if found.noise_is_exact else None
    for doubling in range(0 if found.noise_is_exact else _DOUBLINGS):
        sample = sample_noise(
            prober, setting, step, (_FIRST_SAMPLES << doubling) // setting.dimension
        )
        alike = [replace(sample, scores=sample.scores[:, i::wells]) for i in range(wells)]
        levels = criteria.level / wells, 2 * (1 - POWER) / _DOUBLINGS
        sure, likely = (np.array([one.variance(level) for one in alike]).T for level in levels)
        findings = sample.position_findings() or verdict(sure, likely)
        if findings is not None or (criteria.samples and sample.scores.size >= criteria.samples):
            break
    if findings is None:
        message = f"the stationary variances cannot be told from a bias of {bias:g}: allow more"
        return [doubt("bias", message)]
    return findings


def _by_runs(prober: Prober, bias: float) -> Audit:
    """A step that is not affine may keep the measure exactly; if not, it is left to settle."""
    criteria = prober.criteria
    exact = invariance_audit(gibbs_runs(prober), criteria)
    if not exact.has("invariance"):
        return exact
    fraction = float(np.clip(bias / 4, 0.01, 0.1))
    steps = int(4 / fraction)
    count = max(50, (criteria.samples // WIDEST if criteria.samples else _RUN_STEPS) // steps)
    runs = runs_from_gibbs(
        prober, prober.design.with_small_step(fraction, 2.3, WIDEST), count, steps
    )
    # The step's own bias is allowed for, since it could not be made negligible.
    allowed = bias + 3 * fraction
    findings = gibbs_findings(runs, criteria, allowed)
    if not findings:
        message = (
            "the step has no kernel to read and is not exactly invariant; its runs show only that "
            f"the bias is below {variance_resolution(runs, criteria, allowed):.2g}"
        )
        findings = [doubt("bias", message)]
    return Audit(tuple(findings), method=ProbeMethod.SAMPLING, noise_is_sampled=True)
