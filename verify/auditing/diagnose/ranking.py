"""Putting the cause of a failure first, if there is one that explains all that was seen."""

from collections.abc import Sequence

from kinverify.verify.auditing.diagnose.causes import explain
from kinverify.verify.auditing.diagnose.symptoms import symptoms
from kinverify.verify.auditing.identify.reference import DIFFUSION, ReferenceStep
from kinverify.verify.auditing.probe.measurements import Readings
from kinverify.verify.auditing.results import Audit, AuditFinding

# The kinds of finding that say at which settings a step goes wrong.
PLACES = ("stale", "dimension", "coupled", "regime")
# Those that say only that the kernel is wrong.
_VAGUE = ("mean", "noise", "inconsistent")


def diagnosed(
    readings: Readings, meant: ReferenceStep | None, findings: Sequence[AuditFinding]
) -> Audit:
    if not (readings.kernels and any(finding.kind in _VAGUE for finding in findings)):
        return Audit(tuple(findings))
    first = readings.kernels[0]
    has_memory = meant.has_memory if meant else readings.has_memory
    explanation = explain(readings.kernels, meant, has_memory)
    if not (explanation and explanation.is_cause) or (first.is_noiseless and not first.is_centred):
        seen = symptoms(readings, (meant or DIFFUSION).law(first.setting))
        return Audit((*seen, *sorted(findings, key=lambda finding: finding.kind in _VAGUE)))
    if any(finding.kind not in (*_VAGUE, *PLACES, "relation") for finding in findings):
        in_part = f"besides, the kernel is that of {explanation.scheme} with {explanation.slips}"
        return Audit((*findings, AuditFinding("diagnosis", in_part)))
    return Audit(
        (AuditFinding("diagnosis", str(explanation)), *findings),
        identified=explanation.scheme.name if explanation.effective else None,
        effective=explanation.effective,
    )
