"""The audit of a step that is an affine map on quadratic potentials, as all unadjusted ones are."""

from dataclasses import replace
from itertools import chain

from kinverify.model.schemes import Scheme
from kinverify.verify.auditing.checks.forced_noise import forced_noise_findings
from kinverify.verify.auditing.checks.sequences import (
    Sequences,
    carries_memory,
    later_steps,
    optional_methods,
)
from kinverify.verify.auditing.checks.small_steps import STEP_FOR_ORDER, noise_of_order
from kinverify.verify.auditing.checks.zero_friction import try_without_friction
from kinverify.verify.auditing.diagnose import follow_ups
from kinverify.verify.auditing.diagnose.ranking import diagnosed
from kinverify.verify.auditing.identify.consistency import NEAR_SCHEME
from kinverify.verify.auditing.identify.judging import judge
from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.identify.schemes import as_expected, identify
from kinverify.verify.auditing.probe.measurements import Measurement, Readings
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import NARROW, WIDE, WIDEST
from kinverify.verify.auditing.probe.uniforms import UniformRole
from kinverify.verify.auditing.readings import read_step
from kinverify.verify.auditing.results import (
    Audit,
    AuditFinding,
    ProbeError,
    ProbeMethod,
    distinct,
    doubt,
)


def audit_integrator(prober: Prober, scheme: Scheme | None, first: Measurement) -> Audit:
    prober.noise_is_exact = first.noise_is_exact
    _refuse_fixed_noise(prober, scheme, first)
    _fit_dimension(prober)
    meant = _meant(prober, scheme, first)
    readings = read_step(prober, meant)
    if not readings:
        return Audit()
    audit, named = _judged(prober, scheme, readings)
    audit = follow_ups.blaming_age(audit, prober, first)
    # If each first step is right, what the samples showed may come from a later one.
    is_right = not (prober.findings or audit.has("consecutive")) and (
        not meant or all(map(meant.fits, readings.kernels))
    )
    if prober.subject.is_stateful and is_right:
        # The usual friction shows the noise best, but soon brings the state to rest.
        settings = readings.kernels[0].setting, prober.design.extremes()[2]
        audit = audit.with_findings(distinct(chain(*(later_steps(prober, at) for at in settings))))
    if not named:
        audit = follow_ups.allowing_a_hidden_variable(audit, prober, first)
    is_uniform = prober.role is UniformRole.NOISE and not prober.criteria.uniform_noise
    if is_uniform and not audit.has("not-gaussian"):
        message = "the noise is not Gaussian but uniform: if that is meant, set noise to uniform"
        audit = replace(audit, findings=(*audit.findings, AuditFinding("not-gaussian", message)))
    if not (audit.fails or prober.findings):
        try_without_friction(prober, named)
    if prober.is_random and not first.noise_is_exact and audit.order == 0:
        message = "the step's coefficients depend on the seed, and could not be averaged over it"
        audit = Audit((doubt("probe", f"{message}; the invariance test covers such code"),))
    is_sampled = (one.noise_is_known and not one.noise_is_exact for one in readings.kernels)
    return replace(
        audit,
        method=max((found.method for found in readings.kernels), key=list(ProbeMethod).index),
        noise_is_sampled=not first.noise_is_exact or any(is_sampled),
    )


def _refuse_fixed_noise(prober: Prober, scheme: Scheme | None, first: Measurement) -> None:
    if scheme and prober.is_random:
        message = f"the step's coefficients are random, and those of {scheme} are not"
        raise ProbeError("not-affine", message)
    if prober.subject.is_stateful and first.is_noiseless and not first.is_centred:
        if prober.subject.takes("seed"):
            raise ProbeError("seeds", "every seed gives the same noise: is the seed ignored?")
        message = "every new integrator draws the same noise: seed it from `rng` or `seed`"
        raise ProbeError("probe", message, conclusive=False)


def _fit_dimension(prober: Prober) -> None:
    try:
        prober.path(prober.design.central(WIDE), 1)
    except ProbeError as error:
        if error.finding.kind != "error" or prober.design.dimension:
            raise
        # A buffer or a cache may keep the size of the first call.
        prober.design = replace(prober.design, dimension=NARROW)
        prober.notes.append(f"only {NARROW} coordinates were probed, since {error}")


def _meant(prober: Prober, scheme: Scheme | None, first: Measurement) -> ReferenceStep | None:
    """The scheme that was asked for, or else the one that the first step looks like."""
    is_stateful, half_step = prober.subject.is_stateful, prober.criteria.half_step_velocities
    if not scheme:
        prober.has_memory = is_stateful and carries_memory(prober, first.setting)
        return None if prober.is_random else identify(first, prober.has_memory, half_step)
    meant = as_expected(scheme, first, half_step)
    prober.has_memory = meant.has_memory
    if is_stateful and not meant.fits(first):
        prober.has_memory = carries_memory(prober, first.setting)
    is_opaque = not (is_stateful or first.noise_is_exact)
    if meant.has_memory and is_opaque and carries_memory(prober, first.setting):
        message = "the function carries noise from call to call: audit it as a class"
        raise ProbeError("probe", message, conclusive=False)
    return meant


def _judged(
    prober: Prober, scheme: Scheme | None, readings: Readings
) -> tuple[Audit, ReferenceStep | None]:
    """And the scheme that the code was held to, unless that was only the diffusion's limit."""
    audit, reference = judge(readings, scheme, prober.criteria, may_be_named=not prober.is_random)
    if not (reference.scheme.flows or audit.identified or scheme):
        return _by_its_order(audit, prober, readings, reference), None
    if not audit.findings:
        audit = _beyond_one_step(audit, prober, readings, reference, is_named=True)
    if not scheme and prober.has_memory and audit.has("consecutive"):
        # A multistep method may begin with a step of a known scheme.
        other, limit = judge(readings, None, prober.criteria, may_be_named=False)
        if other.order and not other.fails:
            seen = f"the first step is {reference}, but {audit.findings[0]}"
            near = doubt(NEAR_SCHEME, f"{seen}; if that is meant, ask for order {other.order}")
            return _by_its_order(other.with_findings([near]), prober, readings, limit), None
    if reference.has_memory and audit.has("noise"):
        audit = follow_ups.blaming_the_start(audit, prober)
    return audit, reference


def _by_its_order(audit: Audit, prober: Prober, readings: Readings, limit: ReferenceStep) -> Audit:
    if audit.order and not audit.fails:
        audit = _sampled_order(audit, prober, readings, limit)
    if audit.order and not audit.fails:
        audit = follow_ups.blaming_the_start(audit, prober)
    if audit.order and not audit.fails:
        audit = _beyond_one_step(audit, prober, readings, limit, is_named=False)
    return follow_ups.allowing_gradient_noise(audit, prober, readings, limit)


def _sampled_order(audit: Audit, prober: Prober, readings: Readings, limit: ReferenceStep) -> Audit:
    """The ladder cannot test noise that is sampled, nor the generator of a random step."""
    if (prober.noise_is_exact and not prober.is_random) or prober.design.gamma == 0:
        return audit
    setting, steps = prober.design.first(WIDEST), prober.sample_steps(1, WIDEST)
    is_plain = not (prober.has_memory or prober.is_random or prober.criteria.half_step_velocities)
    for order in (2, 1) if is_plain and audit.order != 1 else (1,):
        short = setting.with_step(STEP_FOR_ORDER[order])
        findings, caught = noise_of_order(prober, short, limit, order, steps)
        if not findings:
            break
    audit = replace(audit, smallest_noise_error=caught)
    if findings:
        sampled = [found for found in readings.kernels if found.residuals is not None]
        failed = diagnosed(replace(readings, kernels=sampled), None, findings)
        return replace(
            failed, kernel=audit.kernel, tolerance=audit.tolerance, smallest_noise_error=caught
        )
    if prober.noise_is_exact:
        return audit
    is_limit = order == 2 or not is_plain
    note = f"its noise was sampled at a small step, and has order {order}" + " or more" * is_limit
    is_lower_bound = is_limit and (prober.is_random or (audit.order or 0) > order)
    return replace(audit.with_notes(note), order=order, order_is_lower_bound=is_lower_bound)


def _beyond_one_step(
    audit: Audit, prober: Prober, readings: Readings, reference: ReferenceStep, is_named: bool
) -> Audit:
    if findings := tuple(forced_noise_findings(prober, reference)):
        return Audit(findings, kernel=audit.kernel, tolerance=audit.tolerance)
    # A function's steps were sampled one after another, which shows what they share.
    is_covered = prober.is_random or not (prober.subject.is_stateful or prober.has_memory)
    if is_covered and not prober.noise_is_exact:
        return audit
    setting = readings.kernels[0].setting
    methods = optional_methods(prober, setting)
    sequences = Sequences(prober, setting, reference, is_named, prober.sample_steps())
    if absent := [name for name, is_there in methods.items() if not is_there]:
        prober.notes.append(f"the integrator has no {', '.join(absent)} to test")
    return audit.with_findings(sequences.findings(methods))
