"""The audit of a step with an accept-reject test: its proposal, its ratio and its rejections."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from kinverify.model.errors import InputError
from kinverify.model.schemes import NAMED_SCHEMES, Scheme
from kinverify.verify.auditing.checks.invariance import gibbs_runs, invariance_audit
from kinverify.verify.auditing.checks.sequences import Sequences, changes, optional_methods
from kinverify.verify.auditing.checks.zero_friction import try_without_friction
from kinverify.verify.auditing.diagnose.cancellation import measured_despite_rounding
from kinverify.verify.auditing.identify.judging import as_scheme, judge
from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.identify.schemes import identify, read_audited_scheme
from kinverify.verify.auditing.metropolis.acceptance import AcceptanceReading, readings_at
from kinverify.verify.auditing.metropolis.causes import cause_of
from kinverify.verify.auditing.metropolis.sampled import sampled_findings, smallest_acceptance_error
from kinverify.verify.auditing.probe.measurements import Measurement, Readings
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.probe.subjects import RESTART, STEP, Action
from kinverify.verify.auditing.probe.uniforms import ACCEPTING, UniformRole, stays
from kinverify.verify.auditing.results import (
    Audit,
    AuditFinding,
    Criteria,
    ProbeMethod,
    distinct,
    doubt,
)

# Trials at the first setting, where the tolerance is stated, and at each of the others.
_FIRST_TRIALS, _TRIALS = 24, 4
# The share of the invariance test's runs that only checks the real generator.
_CHECKING_SHARE = 1 / 6


def read_proposal(prober: Prober) -> Measurement | None:
    """At the first setting, if the test can be made to accept and the normals can be injected."""
    setting = prober.design.first()
    found = prober.attempt(setting) if prober.survey(setting) in ACCEPTING else None
    if isinstance(found, Measurement) and found.method is ProbeMethod.INJECTION:
        return found
    return None


def recognised(first: Measurement | None) -> ReferenceStep | None:
    """The scheme that adds a Metropolis test to this proposal, if there is one."""
    proposal = identify(first) if first and first.is_centred else None
    if proposal is None:
        return None
    try:
        return replace(
            proposal, scheme=read_audited_scheme(_named(proposal.scheme, metropolis=True))
        )
    except InputError:
        return None


def _named(scheme: Scheme, metropolis: bool) -> str:
    """The scheme with the same flows, with a test or without."""
    for name, other in NAMED_SCHEMES.items():
        if (other.flows, other.metropolis) == (scheme.flows, metropolis):
            return name
    return "".join(flow.letter for flow in scheme.flows) + "-MH" * metropolis


def audit_metropolis(prober: Prober, scheme: Scheme | None) -> Audit:
    first = read_proposal(prober)
    reference = ReferenceStep(scheme) if scheme else recognised(first)
    if reference is None:
        why = "its draws cannot be injected: name its scheme, or ask"
        why = "its proposal is no known scheme: ask" if first else why
        message = f"the step has an accept-reject test, but {why} for the invariance test"
        return Audit((doubt("metropolis", message),))
    if prober.role is UniformRole.NONE:
        setting = prober.design.first()
        start = prober.point(setting.size)
        never_moves = stays(start, prober.start(setting, start).step(), setting).all()
        seen = "no proposal is ever accepted" if never_moves else "every proposal is accepted"
        return Audit((AuditFinding("acceptance", f"{seen}, whatever the uniform draw is"),))
    audit = _exactly(prober, reference, first, bool(scheme)) if first else Audit()
    if audit.findings:
        return replace(audit, method=ProbeMethod.INJECTION)
    is_read, level = bool(audit.smallest_acceptance_error), prober.criteria.level
    samples = gibbs_runs(prober, _CHECKING_SHARE if is_read else 1.0)
    if is_read:
        audit = replace(audit, method=ProbeMethod.INJECTION)
    else:
        note = (
            "its chance of acceptance could not be read through `rng`, so the step was only sampled"
        )
        audit = invariance_audit(samples, prober.criteria).with_notes(note)
        audit = replace(audit, smallest_acceptance_error=smallest_acceptance_error(samples, level))
    audit = audit.with_findings(sampled_findings(samples, reference, prober.points, level))
    if audit.findings:
        return audit
    if is_read:
        try_without_friction(prober, reference)
    named = as_scheme(reference)
    audit = replace(
        audit, identified=named.identified, effective=named.effective, order=named.order
    )
    return audit.with_notes(*named.notes)


def _exactly(
    prober: Prober, reference: ReferenceStep, first: Measurement, is_asked_for: bool
) -> Audit:
    """Moderate settings come first: far from them, a wrong test cannot be made to accept."""
    kernels, tried, tolerance = [first], 0, 0.0
    for settings in (prober.design.every()[1:6], prober.design.extremes()):
        for setting in settings:
            kernels += measured_despite_rounding(prober, setting, reference)
        audit = _proposal_audit(kernels, reference, prober.criteria)
        if audit.findings:
            return audit
        for found in (one for one in kernels[tried:] if one.noise_is_known):
            trials = _FIRST_TRIALS if found is first else _TRIALS
            readings = readings_at(prober, reference, found.setting, trials)
            if findings := distinct(chain(*(one.findings() for one in readings))):
                return audit.with_findings(_diagnosed(prober, readings, findings, is_asked_for))
            if found is first and not readings:
                return audit
            tolerance = tolerance or max(one.tolerance for one in readings)
        tried = len(kernels)
    findings = tuple(_later_findings(prober, reference, first.setting))
    return replace(audit, findings=findings, smallest_acceptance_error=2 * tolerance)


def _proposal_audit(
    kernels: Sequence[Measurement], reference: ReferenceStep, criteria: Criteria
) -> Audit:
    proposal = Scheme(_named(reference.scheme, metropolis=False), reference.scheme.flows)
    readings = Readings(kernels, [], list, list)
    audit, _ = judge(readings, proposal if reference.step_share == 1 else None, criteria)
    findings = (replace(f, message=f"in the proposal, {f.message}") for f in audit.findings)
    return Audit(tuple(findings), kernel=audit.kernel, tolerance=audit.tolerance)


def _diagnosed(
    prober: Prober,
    readings: list[AcceptanceReading],
    findings: Sequence[AuditFinding],
    is_asked_for: bool,
) -> Sequence[AuditFinding]:
    kinds, reference = {finding.kind for finding in findings}, readings[0].move.reference
    if "proposal" in kinds or kinds == {"flip"}:
        return findings
    # A second temperature tells kT from a constant.
    readings = readings[:12] + readings_at(prober, reference, prober.design.variations()[1], 12)
    if not is_asked_for and not _balance_findings(readings[:6]):
        seen = (
            f"the proposal is that of {reference}, but the test is another that is in balance too"
        )
        return [doubt("metropolis", f"{seen}: the invariance test covers such code")]
    rejections = _rejection_findings(readings)
    findings = distinct([*findings, *rejections])
    if cause := cause_of(readings):
        return [AuditFinding("diagnosis", ", and ".join([cause, *map(str, rejections)])), *findings]
    return findings


def _rejection_findings(readings: Iterable[AcceptanceReading]) -> Sequence[AuditFinding]:
    return distinct(chain(*(one.rejection_findings(100 * one.tolerance) for one in readings)))


def _balance_findings(readings: Iterable[AcceptanceReading]) -> list[AuditFinding]:
    """What no valid test may do, be it Metropolis's or another."""
    for one in readings:
        excess = one.imbalance()
        if excess is not None and abs(excess) > 5 * one.allowance:
            message = (
                "detailed balance fails: the chances of accepting a move and its reverse are in "
                f"a ratio whose logarithm is off by {excess:.2g} ({one.move.setting})"
            )
            return [AuditFinding("balance", message)]
    return []


def exact_invariance_findings(prober: Prober) -> list[AuditFinding]:
    """If the proposal is a known scheme, balance can be read forwards and backwards."""
    reference = recognised(read_proposal(prober))
    if reference is None:
        return []
    settings = prober.design.variations()[:2]
    readings = [one for at in settings for one in readings_at(prober, reference, at, 12)]
    suspects = [one for one in readings if any(f.kind == "acceptance" for f in one.findings())]
    findings = _balance_findings(suspects[:6])
    if findings and (cause := cause_of(readings)):
        findings.insert(0, AuditFinding("diagnosis", cause))
    return findings + [
        f for f in _rejection_findings(readings) if f.message.endswith("not flipped")
    ]


def _later_findings(
    prober: Prober, reference: ReferenceStep, setting: ProbeSetting
) -> Iterator[AuditFinding]:
    """An energy or a force may be kept from an earlier step, and be stale."""
    methods = optional_methods(prober, setting)
    yield from Sequences(prober, setting, reference, True, 0).findings(methods)
    histories: list[tuple[str, Sequence[Action], bool]] = [
        ("an acceptance", [STEP], True),
        ("a rejection", [STEP], False),
    ]
    for change in changes(methods, setting):
        histories.append((f"set_{change.name}", [STEP, change], True))
    if methods.get(RESTART):
        histories.append(("a restart", [STEP, RESTART], False))
    for words, before, accepts in histories:
        trials = _FIRST_TRIALS // (1 + accepts)
        readings = readings_at(prober, reference, setting, trials, before, accepts)
        # A uniform that is drawn a step ahead is out of reach here, and is left to the samples.
        is_reached = any(not one.trial.accepts(1.0) for one in readings)
        for finding in chain(*(one.findings() for one in readings if is_reached)):
            hint = ": is an energy kept from before?" if finding.kind == "acceptance" else ""
            yield replace(finding, message=f"after {words}, {finding.message}{hint}")
            return
