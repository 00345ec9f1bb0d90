"""Choosing how to audit a step, by what was asked and by what the code turns out to do."""

from dataclasses import replace

import numpy as np

from kinverify.model.errors import InputError
from kinverify.model.schemes import Scheme
from kinverify.verify.auditing.checks.bias import bias_audit
from kinverify.verify.auditing.checks.independence import batch_findings, seed_findings
from kinverify.verify.auditing.checks.invariance import (
    affine_invariance_findings,
    findings_after_rejections,
    gibbs_runs,
    invariance_audit,
)
from kinverify.verify.auditing.diagnose.cancellation import leave_out_ruined
from kinverify.verify.auditing.identify.fixed_parameters import hold_declared, hold_measured
from kinverify.verify.auditing.identify.judging import excused, held_to_order
from kinverify.verify.auditing.integrators import audit_integrator
from kinverify.verify.auditing.metropolis.audit import (
    audit_metropolis,
    exact_invariance_findings,
    read_proposal,
    recognised,
)
from kinverify.verify.auditing.probe.measurements import Measurement
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.probe.uniforms import ACCEPTING, UniformRole, stays
from kinverify.verify.auditing.results import Audit, AuditFinding, ProbeError, distinct, doubt


def audit_step(prober: Prober, scheme: Scheme | None) -> Audit:
    subject, criteria, audit = prober.subject, prober.criteria, Audit()
    _refuse_mismatch(prober, scheme)
    hold_declared(prober)
    with prober.recording():
        if not (subject.takes("grad") or subject.takes("U")) and (not scheme or scheme.uses_force):
            message = "the code takes neither `grad` nor `U`, so it cannot be given a potential"
            raise ProbeError("probe", message, conclusive=False)
        if scheme or not criteria.invariance_only:
            measured = hold_measured(prober, scheme)
            audit = _audit_kernel(prober, scheme)
            effective = {
                name: ends for name, ends in audit.effective.items() if name not in measured
            }
            audit = replace(audit, effective=effective)
        if prober.ruined:
            leave_out_ruined(prober)
        if criteria.invariant and not (audit.findings or prober.findings):
            audit = _with_invariance(audit, prober)
        if not (audit.fails or prober.findings):
            audit = audit.with_findings(seed_findings(prober))
            audit = audit.with_findings(batch_findings(prober))
    if prober.findings and not audit.findings:
        audit = replace(audit, identified=None, effective={}, order=None, notes=())
    audit = replace(
        audit.with_findings(distinct(excused(one, scheme) for one in prober.findings)),
        notes=(*audit.notes, *prober.notes),
        unchecked=tuple(prober.unchecked),
        false_alarm_rate=criteria.false_alarm_rate if audit.method else None,
    )
    return held_to_order(audit, criteria.least_order)


def _refuse_mismatch(prober: Prober, scheme: Scheme | None) -> None:
    subject, criteria = prober.subject, prober.criteria
    if scheme and scheme.visible != subject.state:
        code = "takes v too: declare x alone" if subject.takes("v") else "must take x and v"
        state = " and ".join(scheme.visible)
        raise InputError(
            f"{scheme} cannot be audited here: its state is {state}, and the code {code}", "scheme"
        )
    if not subject.takes("v") and criteria.half_step_velocities:
        raise InputError("does not apply to code that has no v", "velocities")
    if not subject.takes("v") and prober.design.gamma == 0:
        raise InputError("must be positive for code that has no v, whose step it divides", "gamma")
    if scheme and criteria.half_step_velocities and (scheme.metropolis or not scheme.flows):
        raise InputError(f"must be on-site for {scheme}", "velocities")
    if scheme and scheme.metropolis and criteria.uniform_noise:
        raise InputError(f"must be normal for {scheme}, whose ratio assumes it", "noise")


def _audit_kernel(prober: Prober, scheme: Scheme | None) -> Audit:
    if scheme and scheme.metropolis:
        return audit_metropolis(prober, scheme)
    setting, first = prober.design.first(), None
    with prober.recording():
        first = prober.measure(setting)
    is_opaque = prober.findings or (first and not first.noise_is_exact)
    if prober.accepting is not None or (is_opaque and _rejects(prober, setting)):
        prober.findings.clear()
        if not scheme:
            return audit_metropolis(prober, None)
        actual = recognised(read_proposal(prober))
        seen = f"this is {actual}, not {scheme}" if actual else f"this is not {scheme}"
        return Audit((AuditFinding("scheme", f"{seen}: it has an accept-reject test"),))
    if first is None or (not scheme and any(f.kind == "not-affine" for f in prober.findings)):
        return Audit()
    draws_in_vain = prober.role is UniformRole.NONE and prober.injector.tape.uniforms_used
    audit = audit_integrator(prober, scheme, first)
    if draws_in_vain and prober.subject.takes("U") and not scheme:
        message = (
            "the code takes U and draws a uniform number, but accepts every proposal: if it is "
            "meant to have no accept-reject test, name its scheme"
        )
        audit = audit.with_findings([doubt("acceptance", message)])
    return audit


def _rejects(prober: Prober, setting: ProbeSetting) -> bool:
    """Whether some steps, but not all, leave the positions as they were."""
    if not prober.subject.takes("U") or any(f.kind != "not-affine" for f in prober.findings):
        return False
    starts = [prober.point(setting.size) for _ in range(200)]
    is_kept = [stays(start, prober.start(setting, start).step(), setting).all() for start in starts]
    return 2 <= int(np.sum(is_kept)) < len(starts)


def _with_invariance(audit: Audit, prober: Prober) -> Audit:
    criteria = prober.criteria
    if criteria.bias:
        kept = bias_audit(prober, criteria.bias)
    else:
        samples = gibbs_runs(prober)
        kept = invariance_audit(samples, criteria).with_findings(_read_exactly(prober))
        if not kept.findings:
            kept = kept.with_findings(findings_after_rejections(prober, samples[-1]))
    return replace(
        audit.with_findings(kept.findings).with_notes(*kept.notes) if audit.method else kept,
        invariant=not kept.findings,
        bias=criteria.bias,
        smallest_variance_error=kept.smallest_variance_error,
    )


def _read_exactly(prober: Prober) -> list[AuditFinding]:
    """Where the draws can be injected, faults far below the samples' resolution show too."""
    setting = prober.design.first()
    if prober.survey(setting) in ACCEPTING:
        return exact_invariance_findings(prober)
    if prober.role is not UniformRole.NONE or prober.criteria.half_step_velocities:
        return []
    found = prober.attempt(setting)
    if isinstance(found, Measurement) and found.noise_is_exact:
        return affine_invariance_findings(found)
    return []
