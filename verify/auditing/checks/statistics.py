"""Tests that samples are independent Gaussians of a given covariance.

Every statistic has an exact null distribution, and the levels add up (Bonferroni), so the stated
false-alarm rate is a bound and not an approximation. Uniform noise has lighter tails.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from kinverify.model.flows import PHASE_SPACE, Coordinates
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.probe.measurements import StepLaw
from kinverify.verify.auditing.results import AuditFinding

POWER = 0.99
_LAGS = 4
_EDGES = np.array([-np.inf, -5.5, -4, -3, -2, -1, -0.4, 0, 0.4, 1, 2, 3, 4, 5.5, np.inf])
# Three tests on each of two blocks, and three on both together.
_TESTS = 9
# A variance known to within the first is tested; within the second, all the rest is too.
_LOOSE, _TIGHT = 0.25, 2e-3
# Whitening by a wrong variance leaves a correlation too, though a weaker one than this.
_PLAIN_CORRELATION = 0.45


def binomial_p_value(count: Floats | int, trials: int, chance: Floats | float) -> Floats:
    lower, upper = special.bdtr(count, trials, chance), special.bdtrc(count - 1, trials, chance)
    return np.asarray(2 * np.minimum(lower, upper))


def variance_interval(samples: Floats, level: float) -> tuple[float, float]:
    """Holds the variance of independent centred normals, but for a chance of `level`."""
    total = float(np.sum(samples**2))
    low, high = total / special.chdtri(samples.size, [level / 2, 1 - level / 2])
    return float(low), float(high)


def smallest_variance_error(numbers: int, level: float, slack: float = 0.0) -> float:
    """The relative error, up or down, that `law_findings` catches with probability POWER."""
    threshold = special.chdtri(numbers, level / 4) * (1 + slack)
    return float(threshold / special.chdtri(numbers, POWER) - 1)


def amplitude_error(variance_error: float) -> float | None:
    """The error in amplitude, up or down, that moves a variance at least this far."""
    return float(1 - np.sqrt(1 - variance_error)) if variance_error < 1 else None


@dataclass(frozen=True)
class NoiseTest:
    """Correct noise gives a finding with probability at most `rate`."""

    expected: StepLaw
    tolerance: float
    rate: float
    state: Coordinates = PHASE_SPACE
    may_be_uniform: bool = False

    def findings(self, residuals: Floats) -> list[AuditFinding]:
        """Rows are consecutive steps."""
        level = self.rate / _TESTS
        findings: list[AuditFinding] = []
        whitened = []
        for name, reading, variances, axes, slack, error in self._blocks():
            samples = residuals @ reading.T
            if slack > _LOOSE:
                bound = 40 * (np.sqrt(max(variances[-1], 0) + error) + 4 * self.tolerance)
                if np.abs(samples).max() > bound:
                    message = f"there is {name} where there should be none"
                    findings.append(AuditFinding("noise", message))
                continue
            normals = samples @ (axes / np.sqrt(variances)) @ axes.T
            is_tight = slack < max(_TIGHT, 3 / np.sqrt(normals.size))
            findings += law_findings(name, normals, level, slack)
            if is_tight:
                whitened.append(normals)
                shape = _uniform_shape if self.may_be_uniform else shape_findings
                findings += [] if findings else shape(name, normals, level)
        if not whitened:
            return findings
        normals = np.hstack(whitened)
        least = 0.0
        if any(finding.kind != "not-gaussian" for finding in findings):
            normals, least = normals - normals.mean(axis=0), _PLAIN_CORRELATION
        dependence = (
            _repeats(np.hstack(whitened))
            or _between_coordinates(normals, residuals.shape[1] // len(self.state), level, least)
            or _between_steps(normals, level)
        )
        # Shared noise upsets the other tests, so what they found would point the wrong way.
        is_shared = any(finding.kind == "shared-noise" for finding in dependence)
        return dependence if is_shared else findings + dependence

    def smallest_error(self, rows: int) -> float | None:
        """In the noise's amplitude, caught with probability POWER; None if none would be."""
        _, reading, _, _, slack, _ = next(self._blocks())
        if slack > _LOOSE:
            return None
        return amplitude_error(
            smallest_variance_error(rows * len(reading), self.rate / _TESTS, slack)
        )

    def _blocks(self) -> Iterator[tuple[str, Floats, Floats, Floats, float, float]]:
        """The last variable's noise, then what is independent of it in the position's.

        Each has a name, the matrix that reads it, the eigenvalues and axes of its covariance, and
        the relative and the absolute error of those eigenvalues.
        """
        covariance = self.expected.covariance
        allowance = self.expected.covariance_allowance(self.tolerance)
        *position, last = np.split(np.eye(len(covariance)), len(self.state))
        readings = {"velocity noise" if position else "noise": last}
        for x in position:
            inverse = np.linalg.pinv(last @ covariance @ last.T, hermitian=True)
            rest = x - x @ covariance @ last.T @ inverse @ last
            readings["position noise apart from the velocity's"] = rest
        for name, reading in readings.items():
            variances, axes = np.linalg.eigh(reading @ covariance @ reading.T)
            error = np.diag(np.abs(reading) @ allowance @ np.abs(reading).T).max()
            slack = error / variances[0] if variances[0] > 0 else np.inf
            yield name, reading, variances, axes, slack, error


def law_findings(
    name: str, normals: Floats, level: float, slack: float = 0.0
) -> list[AuditFinding]:
    """Two tests of standard normals, each at this level: of their mean, then of their variance."""
    return _centre(name, normals, level, slack) or _variance(name, normals, slack, level)


def _centre(name: str, normals: Floats, level: float, slack: float) -> list[AuditFinding]:
    means = normals.mean(axis=0)
    # Noise that is too large is not thereby off centre.
    spreads = np.sqrt(np.maximum(1 + slack, normals.var(axis=0)))
    pooled = np.array([means.mean()]), normals.size, np.sqrt(np.mean(spreads**2))
    for mean, count, spread in (pooled, (means, len(normals), spreads)):
        if 2 * special.ndtr(-np.abs(mean / spread).max() * np.sqrt(count)) < level / 2 / mean.size:
            worst = mean[np.argmax(np.abs(mean))]
            message = f"the {name} is not centred: its mean is {worst:.2g} standard deviations"
            return [AuditFinding("offset", message)]
    return []


def _variance(name: str, normals: Floats, slack: float, level: float) -> list[AuditFinding]:
    sums = np.sum(normals**2, axis=0)
    for total, count in ((np.array([sums.sum()]), normals.size), (sums, len(normals))):
        too_small = special.chdtr(count, total / (1 - slack))
        too_large = special.chdtrc(count, total / (1 + slack))
        p_values = 2 * np.minimum(too_small, too_large)
        if p_values.min() < level / 2 / total.size:
            worst = int(np.argmin(p_values))
            where = f" of coordinate {worst}" if total.size > 1 else ""
            ratio = total[worst] / count
            message = f"the {name}{where} has {ratio:.3g} times the right variance"
            return [AuditFinding("noise", message)]
    return []


def shape_findings(name: str, normals: Floats, level: float) -> list[AuditFinding]:
    counts = np.histogram(normals, _EDGES)[0]
    chances = np.diff(special.ndtr(_EDGES))
    p_values = binomial_p_value(counts, normals.size, chances)
    if p_values.min() >= level / len(counts):
        return []
    worst = int(np.argmin(p_values))
    message = (
        f"the {name} is not Gaussian: {counts[worst]} of {normals.size} values lie between "
        f"{_EDGES[worst]:g} and {_EDGES[worst + 1]:g} standard deviations, where about "
        f"{chances[worst] * normals.size:.0f} should"
    )
    if np.mean(np.abs(normals) < 0.4) > 0.1 and np.mean(normals**4) < 2.7:
        message += "; if uniform noise is meant, set noise to uniform"
    return [AuditFinding("not-gaussian", message)]


def _uniform_shape(name: str, normals: Floats, level: float) -> list[AuditFinding]:
    """What holds for every weighted sum of independent uniforms, and so for normals too.

    It is unimodal (Gauss's inequality), its density is at most 1/sqrt(6) (Ball's theorem on
    sections of the cube), and its tails are sub-Gaussian.
    """
    bounds = (0.4, 0.4 / 3**0.5, 0.8 / 6**0.5), (1.0, 3**-0.5, 1.0), (4.0, 1 - 2 * np.exp(-8), 1.0)
    for reach, least, most in bounds:
        count = int(np.sum(np.abs(normals) < reach))
        chance = np.clip(count / normals.size, least, most)
        if binomial_p_value(count, normals.size, chance) < level / len(bounds):
            share = f"{count / normals.size:.2%} of its values lie within {reach:g}"
            message = f"the {name} is neither uniform nor Gaussian: {share} standard deviations"
            return [AuditFinding("not-gaussian", message)]
    return []


def _cosines(first: Floats, second: Floats) -> Floats:
    lengths = np.outer(np.linalg.norm(first, axis=0), np.linalg.norm(second, axis=0))
    cosines: Floats = first.T @ second / np.maximum(lengths, 1e-300)
    return cosines


def _is_aligned(cosines: Floats, rows: int, level: float) -> bool:
    """The squared cosine of independent centred normals has a beta law, whatever their scale."""
    chance = special.betainc((rows - 1) / 2, 0.5, max(0.0, 1 - np.max(cosines**2)))
    return bool(chance < level / cosines.size)


def most_correlated(normals: Floats, level: float) -> tuple[int, int, float] | None:
    """Two columns that are not independent, and their correlation."""
    cosines = np.triu(_cosines(normals, normals), 1)
    if not _is_aligned(cosines, len(normals), level):
        return None
    first, second = np.unravel_index(np.argmax(np.abs(cosines)), cosines.shape)
    return int(first), int(second), float(cosines[first, second])


def _between_coordinates(
    normals: Floats, dimension: int, level: float, least: float
) -> list[AuditFinding]:
    pair = most_correlated(normals, level)
    if pair is None or abs(pair[2]) < least:
        return []
    first, second = pair[0] % dimension, pair[1] % dimension
    kind, message = "shared-noise", f"coordinates {first} and {second} share noise"
    if first == second:
        kind = "relation"
        message = "position and velocity noise are wrongly related: do two sub-steps share a draw?"
    return [AuditFinding(kind, f"{message} (excess correlation {pair[2]:.2f})")]


def are_correlated(first: Floats, second: Floats, level: float) -> bool:
    """Column with column, or any one with any other."""
    pooled = _cosines(first.reshape(-1, 1), second.reshape(-1, 1))
    return _is_aligned(pooled, first.size, level / 2) or _is_aligned(
        _cosines(first, second), len(first), level / 2
    )


def _between_steps(normals: Floats, level: float) -> list[AuditFinding]:
    """Steps are paired off so that none is used twice in a test, which keeps the law exact."""
    for lag in range(1, _LAGS + 1):
        rows = np.arange(len(normals) - lag)
        for parity in (0, 1):
            chosen = rows[rows // lag % 2 == parity]
            if are_correlated(normals[chosen], normals[chosen + lag], level / (2 * _LAGS)):
                apart = "consecutive steps" if lag == 1 else f"steps {lag} apart"
                return [AuditFinding("shared-noise", f"{apart} share noise: is a draw used twice?")]
    return []


def _repeats(normals: Floats) -> list[AuditFinding]:
    """Two rows of 8 normals agree to 1e-3 with probability 1e-26, far inside this test's share."""

    def like_the_last(rows: Floats) -> Floats:
        return np.asarray(np.abs(np.diff(rows, axis=0)).max(axis=1) <= 1e-3)

    order = np.argsort(normals[:, 0])
    distances = np.abs(np.diff(order))[like_the_last(normals[order]).nonzero()]
    period = np.gcd.reduce(distances) if len(distances) > 4 else 0
    # Rows also look alike, at no period, when all the coordinates share one draw.
    if normals.shape[1] < 8 or (period <= 1 and like_the_last(normals).mean() < 0.01):
        return []
    apart = "consecutive steps" if period <= 1 else f"steps {period} apart"
    message = f"{apart} share the same noise: is a draw reused, or the generator reset or copied?"
    return [AuditFinding("shared-noise", message)]


def variance_ratio(
    first: Floats, first_rows: int, second: Floats, second_rows: int, floor: float, level: float
) -> float | None:
    """The most telling ratio by which two sampled covariances differ, if they do (F tests).

    They are compared along each axis and each diagonal. Variances below `floor` are rounding.
    """
    axes = np.diag(1 / np.sqrt(np.maximum(np.diag(second), floor)))
    rows, columns = np.triu_indices(len(axes), 1)
    lines = np.vstack([axes, axes[rows] + axes[columns], axes[rows] - axes[columns]])
    least = 1e-3 + floor * np.sum(lines**2, axis=1)
    ours, theirs = (np.sum(lines @ one * lines, axis=1) + least for one in (first, second))
    ratios = ours / theirs
    rows_of_each = first_rows, second_rows
    chances = np.minimum(special.fdtr(*rows_of_each, ratios), special.fdtrc(*rows_of_each, ratios))
    return float(ratios[np.argmin(chances)]) if 2 * chances.min() < level / len(lines) else None
