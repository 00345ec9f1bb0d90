"""Trying the code once without friction, where formulas that divide by gamma break."""

from dataclasses import replace

from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.results import AuditFinding

# Code may put a floor under its friction.
_FLOOR = 1e-4
_STRICTLY = "set gamma to 0 to make that a failure"


def try_without_friction(prober: Prober, named: ReferenceStep | None) -> None:
    """This never fails, since the code may not be meant for it; a silently wrong step warns."""
    design = prober.design
    if design.gamma is not None or "v" not in design.state or not prober.subject.takes("gamma"):
        return
    setting = replace(design.first(), gamma=0.0)
    found = prober.attempt(setting)
    if isinstance(found, AuditFinding):
        prober.notes.append(f"at gamma = 0 {found}; {_STRICTLY}")
    elif not named:
        prober.notes.append("at gamma = 0 the step runs, and is finite")
    elif (error := found.kernel.distance_to(named.law(setting))) <= _FLOOR + found.tolerance:
        prober.notes.append("at gamma = 0 the step is right too")
    else:
        prober.unchecked.append(
            f"gamma = 0, where the step departs from {named} by {error:.2g}; {_STRICTLY}"
        )
