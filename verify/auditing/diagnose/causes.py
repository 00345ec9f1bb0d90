"""Saying in words why a measured kernel is not the expected one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np

from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.diagnose.factor_laws import FIRST_MASS, FactorLaw, law_of
from kinverify.verify.auditing.diagnose.fitted_faults import (
    DRIFT,
    FORCE,
    FRICTION,
    NOISE,
    FittedFactors,
    Hypothesis,
    fit,
    rescaled,
    sub_step_slips,
)
from kinverify.verify.auditing.diagnose.symptoms import mixing
from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.identify.schemes import common_schemes, distance
from kinverify.verify.auditing.probe.coordinates import CoordinateKernel, coordinates_of
from kinverify.verify.auditing.probe.measurements import Measurement

# Slips that have a name, by the quantity and the factor that it is off by.
_KNOWN_SLIPS = {
    (NOISE, "kT"): "the noise scaled by kT, not its square root",
    (NOISE, "1/kT"): "noise that ignores the temperature kT",
    (NOISE, "mass"): "noise that is not divided by the square root of the mass",
    (NOISE, "1/mass"): "the noise divided by the mass, not its square root",
    (NOISE, "gamma^2 mass^2"): "noise that has the drag in place of its inverse",
    (NOISE, "gamma^2"): "noise that has the friction in place of its inverse",
    (NOISE, "gamma mass"): "noise that is not divided by the square root of the drag",
    (NOISE, "h"): "the noise scaled by h, not its square root",
    (NOISE, "0"): "no noise",
    (FORCE, "mass"): "a kick that is not divided by the mass",
    (FORCE, "gamma mass"): "a force that is not divided by the drag",
    (FORCE, "-1"): "the wrong sign on the force",
    (FORCE, "0"): "no force",
    (FRICTION, "1/h"): "a friction that is not multiplied by the step h",
    (FRICTION, "1/mass"): "the friction divided by the mass, as if gamma were a drag coefficient",
    (FRICTION, "0"): "no friction",
    (DRIFT, "1/mass"): "the drift divided by the mass, as if v were a momentum",
    ("kick of sub-step 1 (B)", "0"): "a first kick from a force that was never computed",
}


@dataclass(frozen=True)
class Explanation:
    """The code is `scheme` with `slips`. With `effective`, these only rescale its parameters."""

    scheme: Scheme
    slips: str
    # How many of the factors follow no simple law.
    loose_factors: int
    # Only if there are none, and the slips predict the kernel at every setting that was probed.
    is_cause: bool
    effective: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def __str__(self) -> str:
        opening = "this is" if self.is_cause else "the step resembles"
        return f"{opening} {self.scheme} with {self.slips}"


def explain(
    measured: Sequence[Measurement], meant: ReferenceStep | None, has_memory: bool = False
) -> Explanation | None:
    """The simplest slip that accounts for the uncoupled measurements, in `meant` if possible."""
    uncoupled = [one for one in measured if one.setting.is_uncoupled and one.noise_is_known]
    if not uncoupled or mixing(uncoupled[0]):
        return None
    if meant and (meant.velocities or not meant.scheme.flows):
        return None
    common = [
        scheme
        for scheme in common_schemes(uncoupled[0].setting.state, has_memory)
        if bool(scheme.memory) == has_memory
    ]
    suspects = common[:3]
    nearest = sorted(common, key=lambda scheme: distance(uncoupled[0], ReferenceStep(scheme)))
    own = [meant.scheme] if meant else list(dict.fromkeys([*nearest[:2], *suspects]))
    coordinates = [coordinate for found in uncoupled for coordinate in coordinates_of(found)]
    closest = own[0]
    own.sort(key=lambda one: one not in suspects)
    telling = coordinates_of(
        max(uncoupled, key=lambda found: distance(found, ReferenceStep(closest)))
    )
    slips = chain(map(rescaled, own), *map(sub_step_slips, own))
    others = (rescaled(other) for other in common if other not in own)
    unchanged = _fits(rescaled(closest), coordinates)
    if unchanged and not any(one.wrong for one in unchanged):
        return None
    simplest = partial(_simplest, telling=telling, every=coordinates, measured=measured)
    # Three loose factors can mimic almost any mean, so another scheme gets one at most.
    return simplest(slips, most_loose=2) or simplest(others, most_loose=1)


def _simplest(
    hypotheses: Iterable[Hypothesis],
    telling: Sequence[CoordinateKernel],
    every: Sequence[CoordinateKernel],
    measured: Sequence[Measurement],
    most_loose: int,
) -> Explanation | None:
    """A cause with the fewest things wrong, or else the closest resemblance."""

    def simplest_first() -> Iterator[Hypothesis]:
        later = []
        for hypothesis in hypotheses:
            if fits := _fits(hypothesis, telling):
                count = len({name for one in fits for name in one.wrong}) + bool(hypothesis.slip)
                # Nothing is simpler than one slip, so the search may stop at it.
                if count == 1:
                    yield hypothesis
                else:
                    later.append((count, hypothesis))
        yield from (hypothesis for _, hypothesis in sorted(later, key=lambda pair: pair[0]))

    resemblances = []
    for hypothesis in simplest_first():
        fits = _fits(hypothesis, every)
        one = _in_words(hypothesis, fits, every, measured) if fits else None
        if one and one.slips and one.loose_factors <= most_loose:
            if one.is_cause:
                return one
            resemblances.append(one)
    return min(resemblances, key=lambda one: one.loose_factors, default=None)


def _fits(hypothesis: Hypothesis, coordinates: Sequence[CoordinateKernel]) -> list[FittedFactors]:
    fits = []
    for coordinate in coordinates:
        one = fit(hypothesis, coordinate)
        if one is None or not one.explains_noise:
            return []
        fits.append(one)
    return fits


def _in_words(
    hypothesis: Hypothesis,
    fits: Sequence[FittedFactors],
    coordinates: Sequence[CoordinateKernel],
    measured: Sequence[Measurement],
) -> Explanation:
    scheme = hypothesis.scheme
    values = {name: np.array([one.factors[name] for one in fits]) for name in fits[0].factors}
    laws = {
        name: law_of(values[name], np.array([one.errors[name] for one in fits]), coordinates)
        for name in values
        if any(name in one.wrong for one in fits)
    }
    known = {name: law for name, law in laws.items() if law}
    is_cause = known == laws and all(_predicts(hypothesis, known, found) for found in measured)
    words = {name: law.words if law else None for name, law in laws.items()}
    # A factor on the step is the same factor on each of these.
    timed = (DRIFT, FORCE, FRICTION) if DRIFT in values else (FORCE, NOISE)
    if len({words.get(name) for name in timed}) == 1 and FORCE in words:
        words = {"step": words[FORCE]} | {n: w for n, w in words.items() if n not in timed}
    slips = [hypothesis.slip] if hypothesis.slip else []
    slips += dict.fromkeys(_slip(name, law, scheme) for name, law in words.items())
    loose = sum(law is None for law in words.values())
    effective = _effective(values) if hypothesis.is_rescaling and is_cause else {}
    return Explanation(scheme, " and ".join(slips), loose, is_cause, effective)


def _predicts(hypothesis: Hypothesis, laws: Mapping[str, FactorLaw], found: Measurement) -> bool:
    """Loosely: it is a further fault that this looks for, and not the last digits of this one."""
    setting = found.setting
    names = filter(None, (*hypothesis.factors, hypothesis.noise_factor))
    factors = [laws[name].at(setting) if name in laws else 1.0 for name in names]
    transition, covariance = hypothesis.law(*setting.scaled, setting.stiffness, *factors)
    slack = ReferenceStep(hypothesis.scheme).law(setting, found.epsilon)
    error = np.abs(found.kernel.transition - transition).max() / max(1.0, np.abs(transition).max())
    if not error <= 1e-4 + 10 * (found.tolerance + slack.transition_slack):
        return False
    if not found.noise_is_known:
        return True
    due, seen = np.trace(covariance), np.trace(found.kernel.covariance)
    scatter = 0.0 if found.residuals is None else 12 / np.sqrt(found.residuals.size)
    allowed = 1e-4 + 10 * slack.noise_slack + (not found.noise_is_exact) * (0.03 + scatter)
    return bool(abs(seen - due) <= allowed * due + found.tolerance)


def _effective(values: Mapping[str, Floats]) -> dict[str, tuple[float, float]]:
    ratios = {"temperature": values[NOISE] / values[FORCE], "step": values[FORCE]}
    if DRIFT in values:
        mass = values[DRIFT] / values[FORCE]
        ratios = {
            "friction": values[FRICTION] / values[DRIFT],
            "temperature": values[NOISE] * mass,
            "mass": mass,
            "step": values[DRIFT],
        }
    return {
        name: (float(f"{ratio.min():.12g}"), float(f"{ratio.max():.12g}"))
        for name, ratio in ratios.items()
        if np.abs(ratio).max() < 1e9
    }


def _slip(name: str, law: str | None, scheme: Scheme) -> str:
    if law is None:
        return f"the {name} changed in no simple way"
    if FIRST_MASS in law:
        return "one mass for all the coordinates"
    if (name, law) in _KNOWN_SLIPS:
        return _KNOWN_SLIPS[name, law]
    words = f"the {name} multiplied by {law}"
    thermostats = sum(bool(stage.normals) for stage in scheme.form)
    if name == FRICTION and law == str(thermostats):
        return f"{words}: the whole friction acts in every sub-step"
    for parameter, quantity in (("kT", NOISE), ("gamma", FRICTION), ("h", "step")):
        if name == quantity and law.endswith(f"/{parameter}") and " " not in law:
            return f"{words}: a change of {parameter} is ignored"
    if name == NOISE:
        return f"{words}, and so the temperature too"
    if law.replace(".", "").isdigit() and not 0.25 <= float(law) <= 4 and float(law):
        return f"{words}: is a unit conversion missing?"
    return words
