"""Holding one measurement against the kernel expected of it."""

from dataclasses import replace

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.checks.statistics import NoiseTest, variance_ratio
from kinverify.verify.auditing.probe.measurements import Measurement, StepLaw
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.results import AuditFinding, Criteria


def _noise_test(found: Measurement, expected: StepLaw, criteria: Criteria) -> NoiseTest:
    state = found.setting.state
    return NoiseTest(expected, found.tolerance, criteria.level, state, criteria.uniform_noise)


def smallest_noise_error(found: Measurement, expected: StepLaw, criteria: Criteria) -> float | None:
    """That `departures` would catch in the samples of this measurement."""
    if found.residuals is None:
        return None
    return _noise_test(found, expected, criteria).smallest_error(len(found.residuals))


def departures(
    found: Measurement, expected: StepLaw, name: str, criteria: Criteria
) -> list[AuditFinding]:
    """How a measurement differs from the kernel of `name`."""
    setting = found.setting
    if not found.transition_agrees(expected):
        return [_worst_entry("mean", "A", found, expected, name)]
    findings = []
    if not found.is_centred:
        size = f"it moves the state by {np.abs(found.offset).max():.2g} thermal units at {setting}"
        cause = "is the same at every call" if found.is_noiseless else "is not centred"
        findings.append(AuditFinding("offset", f"the noise {cause}: {size}"))
    if not found.covariance_agrees(expected):
        findings.append(_worst_entry("noise", "Q", found, expected, name))
    if findings or found.residuals is None:
        return findings
    findings = _noise_test(found, expected, criteria).findings(found.residuals)
    return on_the_real_generator(findings, setting)


def on_the_real_generator(findings: list[AuditFinding], at: ProbeSetting) -> list[AuditFinding]:
    return [replace(one, message=f"on the real generator, {one} ({at})") for one in findings]


def departures_between(
    found: Measurement, other: Measurement, name: str, criteria: Criteria
) -> list[AuditFinding]:
    """How two measurements differ. Noise that was sampled must be from uncoupled wells."""
    if other.noise_is_exact:
        return departures(found, other.kernel, name, criteria)
    findings = departures(replace(found, residuals=None), other.kernel, name, criteria)
    if findings or found.residuals is None or other.residuals is None:
        return findings
    variables = len(found.setting.state)

    def pooled(residuals: Floats) -> tuple[Floats, int]:
        """Coordinates of unequal variance leave fewer degrees of freedom than there are rows."""
        by_variable = residuals.reshape(len(residuals), variables, -1).swapaxes(0, 1)
        rows = by_variable.reshape(variables, -1).T
        return rows.T @ rows / len(rows), len(rows) // 2

    ours, theirs = pooled(found.residuals), pooled(other.residuals)
    return covariance_departures(found, ours, theirs, name, criteria)


def covariance_departures(
    found: Measurement,
    ours: tuple[Floats, int],
    theirs: tuple[Floats, int],
    name: str,
    criteria: Criteria,
) -> list[AuditFinding]:
    """Each covariance comes with the number of samples that it was estimated from."""
    if ratio := variance_ratio(*ours, *theirs, 100 * found.tolerance**2, criteria.level):
        seen = f"a variance is {ratio:.3g} times as large"
        return [AuditFinding("noise", f"the noise departs from {name} at {found.setting}: {seen}")]
    return []


def _worst_entry(
    kind: str, symbol: str, found: Measurement, expected: StepLaw, name: str
) -> AuditFinding:
    setting, units = found.setting, found.setting.units
    if symbol == "A":
        ours, theirs = found.kernel.transition, expected.transition
        excess, scale = np.abs(ours - theirs), np.outer(units, 1 / units)
    else:
        ours, theirs = found.kernel.covariance, expected.covariance
        excess = np.abs(ours - theirs) / expected.covariance_allowance(found.tolerance)
        scale = np.outer(units, units)
    place = np.unravel_index(np.argmax(excess), excess.shape)
    row, column = (setting.name_of(int(index)) for index in place)
    relative = abs(ours[place] - theirs[place]) / max(abs(ours[place]), abs(theirs[place]))
    digits = int(np.clip(3 - np.log10(relative), 4, 16))
    ours, theirs = ours * scale, theirs * scale
    return AuditFinding(
        kind,
        f"the {kind} departs from {name} at {setting}: {symbol}[{row}, {column}] is "
        f"{ours[place]:.{digits}g}, not {theirs[place]:.{digits}g}",
    )
