"""Parameters that the audited code does not take, and so has built in."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kinverify.model.schemes import Scheme
from kinverify.verify.auditing.diagnose.fitted_faults import DRIFT, FORCE, FRICTION, fit, rescaled
from kinverify.verify.auditing.identify.schemes import common_schemes
from kinverify.verify.auditing.probe.coordinates import coordinates_of
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import Design
from kinverify.verify.auditing.probe.uniforms import ACCEPTING
from kinverify.verify.auditing.results import ProbeError

_EFFECTS = {"h": "step", "gamma": "friction"}


def hold_declared(prober: Prober) -> None:
    """At the values that the code's signature implies."""
    subject, takes = prober.subject, prober.subject.takes
    design = at_unit_values(prober.design, takes("mass"), takes("kT"), prober.notes)
    for name in _EFFECTS:
        if takes(name) or getattr(design, name) is not None:
            continue
        if default := subject.default_under_another_name(name):
            values: dict[str, Any] = {name: default[1]}
            design = replace(design, **values)
            prober.notes.append(f"{name} was held at {default[1]:g}, the default of `{default[0]}`")
    if not (takes("v") or takes("gamma")) and design.gamma is None:
        design = replace(design, gamma=1.0)
    prober.design = design


def hold_measured(prober: Prober, scheme: Scheme | None) -> list[str]:
    """The rest are read from the code. Returns their effects, which then cannot be checked."""
    subject = prober.subject
    unknown = [n for n in _EFFECTS if not subject.takes(n) and getattr(prober.design, n) is None]
    # The second pass is on a potential that suits the step found by the first.
    for _ in range(2 if unknown else 0):
        prober.design = _with_built_in(prober, scheme, unknown)
    prober.unchecked += [
        f"the code's built-in {name}, measured as {getattr(prober.design, name) or 0:.10g}; "
        f"give {name} as an option to have it checked"
        for name in unknown
    ]
    return [_EFFECTS[name] for name in unknown]


def at_unit_values(design: Design, has_mass: bool, has_kT: bool, notes: list[str]) -> Design:
    if not has_mass and design.mass is None:
        design = replace(design, mass=(1.0,))
        notes.append("the code does not take `mass`, which was held at 1")
    if not has_kT and design.kT is None:
        design = replace(design, kT=1.0)
        notes.append("the code does not take `kT`, which was held at 1")
    return design


def _with_built_in(prober: Prober, scheme: Scheme | None, unknown: list[str]) -> Design:
    design, setting = prober.design, prober.design.first()
    if scheme and scheme.metropolis and prober.survey(setting) not in ACCEPTING:
        message = f"the code does not take {' or '.join(unknown)}: give its value as an option"
        raise ProbeError("probe", message, conclusive=False)
    coordinate = coordinates_of(prober.measure(setting))[0]
    candidates = [*([scheme] if scheme and scheme.flows else []), *common_schemes(design.state)]
    # With positions only, the step shows in the force alone.
    step = DRIFT if "v" in design.state else FORCE
    fits: dict[tuple[bool, bool], Mapping[str, float]] = {}
    for one in filter(None, (fit(rescaled(candidate), coordinate) for candidate in candidates)):
        changes_mass = abs(one.factors[FORCE] - one.factors[step]) > 1e-4 * abs(one.factors[step])
        fits.setdefault((changes_mass, not one.explains_noise), one.factors)
        if one.explains_noise and not changes_mass:
            break
    if not fits:
        raise ProbeError(
            "probe",
            f"the code does not take {' or '.join(unknown)}, and fits no scheme from which to "
            "read the built-in value: give it as an option",
            conclusive=False,
        )
    factors = fits[min(fits)]
    drift = factors[step] if "h" in unknown and factors[step] > 0 else 1.0
    if "h" in unknown:
        design = replace(design, h=setting.h * drift)
    if "gamma" in unknown and factors[FRICTION] > 10 * coordinate.tolerance:
        design = replace(design, gamma=setting.gamma * factors[FRICTION] / drift)
    return design
