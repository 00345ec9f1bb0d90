"""Faults that show in the form of a kernel, whichever scheme was meant."""

from collections.abc import Iterator

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.probe.measurements import Measurement, Readings, StepLaw
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.results import AuditFinding


def mixing(found: Measurement) -> AuditFinding | None:
    """In an uncoupled setting, nothing of one coordinate may reach another."""
    size, variables = found.setting.dimension, len(found.setting.state)
    across = ~np.tile(np.eye(size, dtype=bool), (variables, variables))
    matrices = [found.kernel.transition] + [found.kernel.covariance] * found.noise_is_exact
    for matrix in matrices:
        leak = np.abs(matrix) * across
        if leak.max() > 10 * found.tolerance * max(1.0, np.abs(matrix).max()):
            row, column = np.unravel_index(np.argmax(leak), leak.shape)
            pair = "coordinates {} and {}".format(*sorted((row % size, column % size)))
            if matrix is found.kernel.transition:
                cause = "is the motion of the centre of mass removed?"
                return AuditFinding(
                    "mixing", f"{pair} move each other with no force between: {cause}"
                )
            correlation = matrix[row, column] / np.sqrt(matrix[row, row] * matrix[column, column])
            cause = "one draw is shared" if correlation > 0 else "is the noise's mean removed?"
            message = f"{pair} share noise (correlation {correlation:.2g}): {cause}"
            return AuditFinding("shared-noise", message)
    return None


def symptoms(readings: Readings, expected: StepLaw) -> Iterator[AuditFinding]:
    found = readings.kernels[0]
    size = found.setting.dimension
    if found.setting.is_uncoupled and (mixed := mixing(found)):
        yield mixed
        # At a small step, the temperature is free of the scheme's own bias.
        rungs = readings.kernel_ladder() if found.noise_is_exact else ()
        if rungs and (temperatures := _temperatures(rungs[len(rungs) // 2])):
            yield temperatures
    spread, due = (np.diag(k.covariance).reshape(-1, size).sum(1) for k in (found.kernel, expected))
    if spread[-1] < 0.2 * due[-1] and spread[0] > 0.5 * due[0] > 0:
        yield AuditFinding("noise", "the noise reaches x but not the returned v")


def stationary_variances(step: StepLaw, setting: ProbeSetting) -> Floats | None:
    """Over those of the Gibbs measure; None if the step does not settle."""
    from scipy.linalg import solve_discrete_lyapunov

    if np.abs(np.linalg.eigvals(step.transition)).max() > 1 - 1e-9:
        return None
    settled = solve_discrete_lyapunov(step.transition, step.covariance)
    ratios: Floats = np.diag(settled) / np.diag(setting.gibbs_covariance)
    return ratios


def _temperatures(found: Measurement) -> AuditFinding | None:
    ratios = stationary_variances(found.kernel, found.setting)
    if ratios is None or np.abs(ratios - 1).max() < 0.01:
        return None
    pairs = list(zip(ratios[-found.setting.dimension :], found.setting.mass, strict=True))[:3]
    listed = ", ".join(f"{ratio:.3g} kT for mass {mass:g}" for ratio, mass in pairs)
    return AuditFinding("temperature", f"in harmonic wells the temperature settles at {listed}")


def limit_in_words(found: Measurement, within: float) -> str:
    """The terms of the diffusion that a short step in uncoupled wells gets wrong, if any."""
    setting = found.setting
    gamma, h = setting.scaled
    size, curvatures = setting.dimension, np.diag(setting.stiffness)
    change = (found.kernel.transition - np.eye(setting.size)) / h
    heat = np.diag(found.kernel.covariance)[-size:] / (2 * h)
    ratios = {"force": -np.diag(change[-size:, :size]) / curvatures}
    if setting.damping:
        ratios["drift"] = np.diag(change[:size, size:])
        ratios["friction"], heat = -np.diag(change)[size:] / gamma, heat / gamma
    if found.noise_is_exact and (setting.damping or size == setting.size):
        ratios["noise variance"] = heat
    worst = {name: ratio[np.argmax(np.abs(ratio - 1))] for name, ratio in ratios.items()}
    return " and ".join(
        f"{round(ratio, 2) + 0:.2g} times the right {name}"
        for name, ratio in worst.items()
        if abs(ratio - 1) > within
    )
