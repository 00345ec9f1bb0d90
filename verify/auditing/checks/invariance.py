"""Whether any kernel keeps the Gibbs measure, after Geweke (2004) and Gandy and Scott (2020).

Runs start from exact draws of the target. If it is kept, their ends are exact draws too, however
slowly the kernel mixes, and so every test has its exact null law.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from kinverify.model.progress import progress
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.checks.statistics import (
    POWER,
    are_correlated,
    law_findings,
    most_correlated,
    shape_findings,
    smallest_variance_error,
)
from kinverify.verify.auditing.probe.measurements import Measurement, StepLaw
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import NARROW, WIDE, WIDEST, Design, ProbeSetting
from kinverify.verify.auditing.probe.uniforms import stays
from kinverify.verify.auditing.results import (
    Audit,
    AuditFinding,
    Criteria,
    ProbeMethod,
    distinct,
    doubt,
)

# Steps times coordinates on the widest target.
INVARIANCE_SAMPLES = 288_000
_STEPS, _FEWEST_RUNS = 4, 100
# Rounds of single steps, in each of which a lost half refresh adds over 3 standard errors.
_ROUNDS, _LONGEST_ROUND, _SCORE_OF_A_ROUND = 10, 12_000, 2.8
# Half the mean squared move, over the variance, below which a pass would say too little.
_LEAST_MOBILITY = 0.05
# After one step and after all: three tests each of x and of v, and two of their independence.
_TESTS = 16
_NAMES = {"x": "position", "v": "velocity"}


@dataclass(frozen=True, eq=False)
class GibbsRuns:
    setting: ProbeSetting
    # By run, by step and by coordinate. Each run starts from an exact draw.
    states: Floats

    def scores(self, step: int) -> Floats:
        """Independent standard normals, if the states after this step are from the target."""
        setting = self.setting
        x, v = np.split(self.states[:, step], [setting.dimension], axis=1)
        cubic = setting.thermal_grad.cubic
        if cubic is None:
            return np.hstack([x @ np.linalg.cholesky(setting.stiffness), v])
        columns = []
        for values, curvature, quartic in zip(x.T, np.diag(setting.stiffness), cubic, strict=True):
            grid = np.linspace(-9, 0, 4001) / np.sqrt(curvature)
            density = np.exp(-curvature * grid**2 / 2 - quartic * grid**4 / 4)
            mass = np.concatenate([[0.0], np.cumsum(density[1:] + density[:-1])])
            tail = np.interp(-np.abs(values), grid, mass / mass[-1] / 2)
            columns.append(-np.sign(values) * special.ndtri(tail.clip(1e-300)))
        return np.column_stack([*columns, v])

    @property
    def mobility(self) -> float:
        """Of the position that moves least."""
        moves = (self.scores(-1) - self.scores(0))[:, : self.setting.dimension]
        return float(np.mean(moves**2, axis=0).min() / 2)


def _targets(design: Design) -> list[ProbeSetting]:
    """A coupled Gaussian, a quartic well, one with long steps, and a wide one with long steps.

    A wrong velocity after a rejection shows in the last, where about half the moves are rejected.
    """
    gaussian = design.setting(0.9, 0.7, 2.3, 1.2, WIDEST, coupled=True)
    quartic = design.setting(0.7, 1.6, 0.45, 0.8, WIDE)
    narrow = design.setting(1.2, 0.25, 1.7, 1.0, NARROW)
    targets = [
        gaussian.with_well(0.4 * gaussian.stiffness),
        quartic.with_well(0.5 * quartic.stiffness, cubic=0.06),
        narrow.with_well(1.3 * narrow.stiffness, cubic=0.1),
    ]
    if "v" in design.state:
        wide = design.setting(1.2, 0.25, 1.7, 1.0, WIDEST)
        targets.append(wide.with_well(1.3 * wide.stiffness))
    return targets


def exact_draws(setting: ProbeSetting, count: int, rng: np.random.Generator) -> Floats:
    """A quartic term, which only uncoupled wells have, is met by rejection."""
    size, cubic = setting.dimension, setting.thermal_grad.cubic
    root = np.linalg.cholesky(setting.gibbs_covariance).T
    states = rng.standard_normal((count, setting.size)) @ root
    x, pending = states[:, :size], np.full((count, size), cubic is not None)
    while cubic is not None and pending.any():
        pending &= rng.random(x.shape) > np.exp(-cubic * x**4 / 4)
        x[pending] = (rng.standard_normal(x.shape) @ root[:size, :size])[pending]
    return states


def runs_from_gibbs(prober: Prober, setting: ProbeSetting, count: int, steps: int) -> GibbsRuns:
    states = np.empty((count, steps + 1, setting.size))
    states[:, 0] = exact_draws(setting, count, prober.points)
    with progress("sampling", count) as advance:
        for history in states:
            run = prober.start(setting, history[0])
            history[1:] = [run.step() for _ in range(steps)]
            advance(1)
    return GibbsRuns(setting, states)


def gibbs_runs(prober: Prober, share: float = 1.0) -> list[GibbsRuns]:
    numbers = prober.criteria.samples or share * INVARIANCE_SAMPLES
    count = max(_FEWEST_RUNS, int(numbers / WIDEST / _STEPS))
    return [runs_from_gibbs(prober, setting, count, _STEPS) for setting in _targets(prober.design)]


def gibbs_findings(runs: GibbsRuns, criteria: Criteria, bias: float = 0.0) -> list[AuditFinding]:
    """With `bias`, only means and variances are tested, and a variance may be off by that much."""
    setting, level = runs.setting, criteria.level / _TESTS
    names = ("x",) if criteria.half_step_velocities else setting.state
    target = "Gaussian" if setting.grad.cubic is None else "quartic"
    for step in dict.fromkeys((runs.states.shape[1] - 1, 1)):
        scores = runs.scores(step)[:, : len(names) * setting.dimension]
        findings: list[AuditFinding] = []
        parts = np.split(scores, len(names), axis=1)
        for name, part in zip(names, parts, strict=True):
            words = _NAMES[name] + "'s normal score" * (name == "x" and target != "Gaussian")
            wrong = law_findings(words, part, level, bias)
            findings += wrong or ([] if bias else shape_findings(words, part, level))
        if not (findings or bias) and (pair := most_correlated(scores, level)):
            first, second = map(setting.name_of, pair[:2])
            message = f"{first} and {second} have an excess correlation of {pair[2]:.2f}"
            findings.append(AuditFinding("", message))
        if not (findings or bias) and len(names) == 2 and are_correlated(parts[0], parts[1], level):
            findings.append(AuditFinding("", "positions and velocities are correlated"))
        if findings:
            after = f"{step} step{'s' * (step > 1)} from a {target} target"
            message = f"the Gibbs measure is not kept: {after}, {findings[0]} ({setting})"
            return [AuditFinding("invariance", message)]
    return []


def variance_resolution(runs: GibbsRuns, criteria: Criteria, bias: float = 0.0) -> float:
    numbers = len(runs.states) * runs.setting.dimension
    return smallest_variance_error(numbers, criteria.level / _TESTS, bias)


def invariance_audit(samples: Sequence[GibbsRuns], criteria: Criteria) -> Audit:
    audit = Audit(
        distinct(finding for runs in samples for finding in gibbs_findings(runs, criteria)),
        method=ProbeMethod.SAMPLING,
        noise_is_sampled=True,
    )
    mobile = [runs for runs in samples if runs.mobility >= _LEAST_MOBILITY]
    if mobile:
        return replace(audit, smallest_variance_error=variance_resolution(mobile[0], criteria))
    if all(stays(runs.states[:, 0], runs.states[:, -1], runs.setting).all() for runs in samples):
        return audit.with_findings([AuditFinding("mobility", "the positions never move")])
    message = (
        f"a position hardly moves in {_STEPS} steps, so the test would show little: is h the step?"
    )
    return audit.with_findings([doubt("mobility", message)])


def findings_after_rejections(prober: Prober, wide: GibbsRuns) -> list[AuditFinding]:
    """A rejection that undoes half a refresh moves the velocity's variance by about a hundredth.

    That takes many single steps to show, so they are added in rounds, until the fault shows or is
    ruled out. Each round counts as a set of samples towards the false-alarm rate.
    """
    rejects = stays(wide.states[:, 0], wide.states[:, 1], wide.setting).all(axis=1).any()
    if "v" not in wide.setting.state or not rejects:
        return []
    # In like wells, a rejection says the most about the mean squared velocity.
    setting = prober.design.setting(1.2, 0.55, 1.7, 1.0, WIDEST)
    setting = setting.with_well(0.8 * np.eye(setting.dimension))
    count, rounds = min(_STEPS * len(wide.states), _LONGEST_ROUND), []
    for number in range(1, _ROUNDS + 1):
        rounds.append(runs_from_gibbs(prober, setting, count, 1).states)
        runs = GibbsRuns(setting, np.concatenate(rounds))
        velocities = runs.states[:, 1, setting.dimension :]
        score = abs(np.mean(velocities**2) - 1) * np.sqrt(velocities.size / 2)
        findings = gibbs_findings(runs, prober.criteria)
        if findings or score < _SCORE_OF_A_ROUND * np.sqrt(number) - special.ndtri(POWER):
            break
    return findings


def affine_invariance_findings(found: Measurement) -> list[AuditFinding]:
    """A step that was read exactly needs no samples."""
    setting, gibbs = found.setting, found.setting.gibbs_covariance
    excess = StepLaw(0 * gibbs, gibbs).then(found.kernel).covariance - gibbs
    error = float(np.abs(excess / np.sqrt(np.outer(np.diag(gibbs), np.diag(gibbs)))).max())
    if error <= 100 * found.tolerance:
        return []
    message = (
        f"the Gibbs measure is not kept: one step changes its covariance by {error:.2g} of itself "
        f"({setting}). It never rejects; if a bias that falls with the step is meant, set bias"
    )
    return [AuditFinding("invariance", message)]
