"""From the readings of one step to a verdict, a name and a diagnosis."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kinverify.model.schemes import Scheme
from kinverify.verify.auditing.diagnose.ranking import PLACES, diagnosed
from kinverify.verify.auditing.identify.comparison import departures, smallest_noise_error
from kinverify.verify.auditing.identify.consistency import NEAR_SCHEME, judge_by_order
from kinverify.verify.auditing.identify.order import order_of_scheme
from kinverify.verify.auditing.identify.reference import DIFFUSION, ReferenceStep
from kinverify.verify.auditing.identify.schemes import as_expected, half_step_equivalents, identify
from kinverify.verify.auditing.probe.coordinates import coordinates_of
from kinverify.verify.auditing.probe.measurements import (
    DOUBLE,
    SINGLE,
    Measurement,
    NoiselessPath,
    Readings,
)
from kinverify.verify.auditing.results import Audit, AuditFinding, Criteria, distinct, doubt

# Two different methods are much further apart than this, unless gamma h is small.
_NEAR_MISS = 1e-5
_NOTABLE_LOSS = 1e-6


def judge(
    readings: Readings, expected: Scheme | None, criteria: Criteria, may_be_named: bool = True
) -> tuple[Audit, ReferenceStep]:
    """Also what the code was held to: a scheme or, failing that, the diffusion."""
    first = readings.kernels[0]
    if expected:
        named: ReferenceStep | None = as_expected(expected, first, criteria.half_step_velocities)
    else:
        named = _recognise(readings, criteria) if may_be_named else None
    audit = _judge_as(readings, named, criteria) if named else None
    if named and audit and not expected:
        if not first.noise_is_exact and audit.has("noise", "relation"):
            # Only the mean named it, and other methods have that mean too.
            audit = audit if audit.findings[0].kind in ("diagnosis", *PLACES) else None
        elif bool(named.velocities) != criteria.half_step_velocities and not audit.findings:
            message = f"this is {named}: if that is meant, set the velocities to half-step"
            if not named.velocities:
                message = f"this is {named}, whose velocities are of no usual half-step kind"
            audit = audit.with_findings([doubt("velocities", message)])
    last = readings.kernels[-1]
    if named and audit:
        caught = smallest_noise_error(last, named.law(last.setting, last.epsilon), criteria)
    else:
        audit, named = judge_by_order(readings, criteria)
        caught = smallest_noise_error(last, last.kernel, criteria) if last.noise_is_exact else None
    kernel = coordinates_of(first)[0].in_physical_units()
    return replace(
        audit, kernel=kernel, tolerance=first.tolerance, smallest_noise_error=caught
    ), named


def _judge_as(readings: Readings, meant: ReferenceStep, criteria: Criteria) -> Audit:
    first, findings = readings.kernels[0], _against(readings, meant, criteria)
    if not findings:
        return as_scheme(meant).with_notes(*_forgiven(readings.kernels, meant))
    actual = meant
    if not meant.fits(first):
        actual = identify(first, readings.has_memory, criteria.half_step_velocities) or meant
    if actual != meant and not _against(readings, actual, criteria):
        return replace(as_scheme(actual), findings=(another(actual, meant), *findings))
    audit = diagnosed(readings, actual if actual.step_share == 1 else meant, findings)
    coarse, fine = (meant.fits(replace(first, epsilon=e)) for e in (SINGLE, SINGLE / 10_000))
    if first.epsilon == DOUBLE and coarse and not fine:
        audit = audit.with_notes(
            "a float32 coefficient gives an error of this size: if that is meant, set the dtype"
        )
    if actual.scheme.flows != meant.scheme.flows:
        nearer = AuditFinding("scheme", f"the step is nearer to {actual} than to {meant}")
        audit = replace(audit, findings=(*audit.findings, nearer))
    return audit


def _recognise(readings: Readings, criteria: Criteria) -> ReferenceStep | None:
    """Code that is all but a scheme, or is one at some settings only, was meant to be it."""
    first, kind = readings.kernels[0], (readings.has_memory, criteria.half_step_velocities)
    if named := identify(first, *kind):
        return named
    coupled = [found for found in readings.kernels if not (found.setting.is_uncoupled or any(kind))]
    for found in (first, *coupled):
        product = found.setting.damping or 1.0
        if found.epsilon == DOUBLE and 1e-3 < product < 10:
            within = _NEAR_MISS if found is first and product > 0.1 else 0.0
            if named := identify(found, *kind, within, longest=5):
                return named
    return None


def excused(finding: AuditFinding, scheme: Scheme | None) -> AuditFinding:
    """Without a scheme to hold it to, a step that is not affine may be right, as a tamed one is."""
    return (
        doubt(finding.kind, finding.message)
        if finding.kind == "not-affine" and not scheme
        else finding
    )


def held_to_order(audit: Audit, least: int | None) -> Audit:
    if least is None:
        return audit
    audit = replace(audit, findings=tuple(f for f in audit.findings if f.kind != NEAR_SCHEME))
    if audit.findings or audit.identified == DIFFUSION.scheme.name or (audit.order or 0) >= least:
        return audit
    if audit.order_is_lower_bound:
        seen = f"the step has weak order {audit.order} or more; sampling cannot show {least}"
        return audit.with_findings([doubt("order", f"{seen}, so inject the noise from `rng`")])
    message = f"{audit.identified or 'the step'} has weak order {audit.order}, not {least}"
    return audit.with_findings([AuditFinding("order", message)])


def as_scheme(named: ReferenceStep) -> Audit:
    scheme, notes = named.scheme, []
    effective = dict.fromkeys(("friction", "temperature", "mass", "step"), (1.0, 1.0))
    if named.velocities:
        start = "an on-site" if named.starts_on_site else "such a"
        notes.append(f"its velocity is {named.velocities.value}; it starts from {start} one")
    elif named.step_share != 1:
        effective["step"] = named.step_share, named.step_share
        notes.append("this is the convention with h/2: x - (h/2) grad U + sqrt(h kT) xi")
    elif not scheme.metropolis and (equivalents := half_step_equivalents(scheme)):
        notes.append(f"{scheme} is half-step equivalent to {', '.join(map(str, equivalents))}")
    if not scheme.flows:
        notes.append("the diffusion's own kernel is only checked on quadratic potentials")
    order = order_of_scheme(scheme)
    return Audit(identified=scheme.name, effective=effective, order=order, notes=tuple(notes))


def _forgiven(kernels: Sequence[Measurement], reference: ReferenceStep) -> Iterator[str]:
    """The worst loss of accuracy that was put down to cancellation, if it is worth knowing."""
    losses = []
    for found in kernels:
        if found.noise_is_exact:
            expected = replace(reference.law(found.setting), noise_slack=0.0)
            error = np.abs(found.kernel.covariance - expected.covariance)
            excess = np.diag(error - expected.covariance_allowance(found.tolerance))
            loss = np.max(excess / np.diag(expected.covariance).clip(1e-300))
            losses.append((float(loss), found.setting.damping))
    loss, product = max(losses, default=(0.0, 0.0))
    if loss > _NOTABLE_LOSS:
        yield (
            f"at gamma h = {product:.3g} a variance is off by {loss:.1g} of itself, which "
            "cancellation can explain: expm1 or a series would avoid it"
        )


def another(actual: ReferenceStep, meant: ReferenceStep) -> AuditFinding:
    message = f"this is {actual}, not {meant}"
    if actual.step_share != 1:
        message += ": its step is half the one given. If that is meant, name no scheme"
    elif actual.velocities and not meant.velocities:
        message += ": if that is meant, set the velocities to half-step"
    elif meant.scheme.flows in [other.flows for other in half_step_equivalents(actual.scheme)]:
        message += (
            ": the two are half-step equivalent, the same sub-steps with the state read at "
            "another point (as with half-step velocities). If that is meant, ask for "
            + actual.scheme.name
        )
    return AuditFinding("scheme", message)


def _against(readings: Readings, meant: ReferenceStep, criteria: Criteria) -> list[AuditFinding]:
    pairs = [(found, meant.law(found.setting, found.epsilon)) for found in readings.kernels]
    findings = [f for pair in pairs for f in departures(*pair, str(meant), criteria)]
    wrong = [found for found, expected in pairs if not found.agrees(expected)]
    # An offset moves every path, so a path would blame the force for it.
    if not wrong and meant.scheme.flows and all(found.is_centred for found, _ in pairs):
        findings[:0] = [f for path in readings.paths for f in _off_path(path, meant)]
    elif wrong and wrong[0] is not readings.kernels[0]:
        findings.append(_when(readings.kernels, wrong))
    return list(distinct(findings))


def _when(kernels: Sequence[Measurement], wrong: Sequence[Measurement]) -> AuditFinding:
    """Where a step that is right at the first setting goes wrong."""
    place = kernels.index(wrong[0])
    before, after = kernels[place - 1].setting, kernels[place].setting
    if after.is_uncoupled:
        changed = [n for n in ("kT", "gamma", "h") if getattr(before, n) != getattr(after, n)]
        name = changed[0] if changed else "the mass"
        return AuditFinding(
            "stale",
            f"the step is right until {name} changes from one call to the next: is a coefficient "
            "kept from an earlier call, or built in?",
        )
    if before.dimension != after.dimension:
        sizes = f"right with {before.dimension} coordinates and wrong with {after.dimension}"
        return AuditFinding("dimension", f"the step is {sizes}")
    if before.is_uncoupled:
        return AuditFinding("coupled", "the step is right only while the coordinates are uncoupled")
    products = sorted({float(f"{one.setting.gamma * one.setting.h:.3g}") for one in wrong})
    listed = ", ".join(f"{product:g}" for product in products)
    cause = "is there a branch or a cap there?"
    if products[-1] < 0.1:
        cause = "is a series wrong, or does a formula cancel there? --gamma-h sets the range"
    return AuditFinding("regime", f"the step is wrong only at gamma h = {listed}: {cause}")


def _off_path(path: NoiselessPath, meant: ReferenceStep) -> Iterator[AuditFinding]:
    end = meant.run(path.setting, path.start, steps=path.steps)
    slack = meant.law(path.setting, path.epsilon).transition_slack
    if (error := path.distance_to(end)) > 4 * (path.tolerance + path.steps * slack):
        cause = (
            "under a non-linear force: is the force averaged, extrapolated or capped?"
            if path.steps == 1
            else "over consecutive steps: is a stale force carried from one step to the next?"
        )
        kind = "non-linear" if path.steps == 1 else "consecutive"
        yield AuditFinding(kind, f"the step departs from {meant} by {error:.2g} {cause}")
