"""The iterated one-shot coupling: Theorem 5.1, and what follows from it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy
from sympy import Determinant

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.simulation.statistics import binomial_interval
from kinverify.symbolic.algebra.signs import is_positive
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.symbolic.closed_forms import covariance, transition
from kinverify.symbolic.gaussian_integrals import (
    is_survival_probability,
    killed_density,
    normal_density,
    normal_distribution,
)
from kinverify.verify.catalogue.cases import Case, as_ball, case, close, figure, high_precision
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.identities import as_sympy, reflection_scales_the_gap
from kinverify.verify.catalogue.one_shot.claims import OVERDAMPED_THETA
from kinverify.verify.catalogue.statements import NOT_MET, TWO_WELLS
from kinverify.verify.catalogue.three_routes import (
    FALSE_ALARM_RATE,
    closed_form,
    coincidences,
    covers,
    estimate,
    not_met_three_ways,
    precise,
    sample_size,
    simulated,
    two_ways,
)
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence

_CASES = tuple(
    case(gamma=1, h="0.25", n=n, alpha=alpha, gap="0.2,-0.1")
    for n, alpha in ((1, "1"), (20, "1"), (20, "0.25"), (20, "0.1"), (20, "0"), (20, "-0.5"))
)
_OVERDAMPED_CASES = tuple(
    case("overdamped", h="0.1", n=20, alpha=alpha, gap=1) for alpha in ("1", "0", "-0.5")
)
# Three steps in three dimensions, with matrices that do not commute.
_TRANSITIONS = (
    ((1, 0.5, 0), (-0.25, 0.75, 0.5), (0, -0.5, 1)),
    ((0.5, 0, 1), (1, -1, 0), (0.25, 0.5, 0.5)),
    ((-1, 0.25, 0), (0, 0.5, -0.75), (0.5, 0, 1.25)),
)
_NOISES = (
    ((1, 0, 0), (0.5, 0.5, 0), (-1, 0.25, 2)),
    ((0.5, 1, 0), (0, -1, 0.5), (0.25, 0, 1)),
    ((2, 0, -0.5), (1, 1, 0), (0, 0.5, 0.75)),
)
_GAP = (1, -0.5, 0.25)


def _killed_brownian_motion(not_met: str) -> dict[str, bool]:
    """Theorem 5.1 in any dimension. The gap is s w, with w = Pi_k gap and r = |B_k^-1 w|."""

    s, r, y, theta = sympy.symbols("s r y Theta", positive=True)
    along = r * (s - y) / 2
    rejected = (normal_density(along) - normal_density(along - s * r)) * r / 2
    unmatched = normal_density(along) * (1 - sympy.exp(-s * y * r**2 / 2)) * r / 2
    # A gap that is s times as large divides Theta by s^2.
    survival = as_sympy(not_met, Theta_n=theta / s**2)
    return {
        "in any dimension a reflection turns the gap `s*Pi_k*dz` into `(s - 2*g/r)*Pi_k*dz`, "
        "where `r = norm(B_k^(-1)*Pi_k*dz)` and `g` is a standard normal": (
            reflection_scales_the_gap()
        ),
        "only noise that keeps the sign of `s` is rejected, and the new `s` then has the density "
        "of a Brownian motion killed at 0, after the time `4/r^2`": (
            vanishes(rejected - unmatched) and vanishes(rejected - killed_density(s, y, 1 / r**2))
        ),
        "that density integrates to the formula for one step, and each further step adds its "
        "`1/r^2` to `Theta_n`": is_survival_probability(survival, s, theta),
        "the formula equals the printed `2*Phi(1/(2*sqrt(Theta_n))) - 1`": vanishes(
            survival - 2 * normal_distribution(s / (2 * sympy.sqrt(theta))) + 1
        ),
    }


def _compare(effort: Effort, point: Case, not_met: str) -> Trial:

    closed = as_sympy(not_met, Theta_n=closed_form(point).theta)
    (ball,), (summed,) = (precise(point, "one_shot", arithmetic=one) for one in ("arb", "mpmath"))
    run = simulated(effort, "one-shot", point)
    trial = not_met_three_ways(point, closed, ball, run)
    columns, agree = two_ways(closed, summed)
    *exact_columns, sampled = trial.shown.items()
    shown = dict([*exact_columns, ("mpmath", columns["high precision"]), sampled])
    return replace(
        trial, shown=shown, holds=trial.holds and agree and (covers(run, summed) or None)
    )


def one_shot_formula(effort: Effort, not_met: str = NOT_MET) -> Evidence:
    return Findings(
        _killed_brownian_motion(not_met),
        {"`P(not_met)` by each route": [_compare(effort, point, not_met) for point in _CASES]},
        notes=(
            "The column of high precision comes from Arb. That of mpmath sums `Theta_n` term by "
            "term, as the theorem states it.",
            "Evaluate the formula with `erf`: the printed form cancels in the tail.",
        ),
    ).proof(
        "The gap stays a multiple of `Pi_k*dz`, and that multiple is a Brownian motion killed at "
        f"0. All routes agree on {len(_CASES)} cases of {sample_size(effort):,} pairs."
    )


def one_shot_step(
    gaps: Floats, transition: Floats, noise: Floats, normals: Floats
) -> tuple[Floats, Floats]:
    """Each gap after a reflection, and the chance that the step reflects instead of meeting.

    A second opinion on `simulate`, from the coupling's definition alone. Only the noise's
    component along the shift matters, and `normals` holds that for each pair.
    """
    carried = gaps @ transition.T
    shift = carried @ np.linalg.inv(noise).T
    size = np.einsum("ij,ij->i", shift, shift)
    along = normals * np.sqrt(size)
    reflected = carried - (2 * along / size)[:, None] * (shift @ noise.T)
    return reflected, -np.expm1(np.minimum(along - size / 2, 0))


def time_varying(effort: Effort, not_met: str = NOT_MET) -> Evidence:

    pairs = min(sample_size(effort), 2_000_000)
    rng = np.random.default_rng(effort.seed)
    gaps = np.tile(_GAP, (pairs, 1))
    trials = []
    for n, (carry, noise) in enumerate(np.array([_TRANSITIONS, _NOISES]).swapaxes(0, 1), 1):
        gaps, rejection = one_shot_step(gaps, carry, noise, rng.standard_normal(len(gaps)))
        gaps = gaps[rng.uniform(size=len(gaps)) < rejection]
        unmet = len(gaps)
        chain = {"transitions": _TRANSITIONS[:n], "noises": _NOISES[:n], "gap": _GAP}
        theta, ball = precise(chain, "theta", "one_shot", arithmetic="mpmath")
        with high_precision():
            stated = as_ball(not_met, Theta_n=theta)
            agree = close(stated, ball, 1e-25)
        low, high = binomial_interval(unmet, pairs, 1 - FALSE_ALARM_RATE)
        share = unmet / pairs
        shown = {
            "formula": figure(stated, 10),
            "simulation": estimate(share, (share * (1 - share) / pairs) ** 0.5),
        }
        holds = low <= float(stated) <= high and agree
        trials.append(Trial({"n": str(n)}, shown, holds, FALSE_ALARM_RATE))
    return Findings(trials={"`P(not_met)` in three dimensions": trials}).sample(
        f"{pairs:,} pairs of chains, with other matrices at each step, agree with the formula."
    )


def regular_noise(
    effort: Effort, regular: Sequence[str] = ("OBABO",), singular: Sequence[str] = ("BAOAB", "EM")
) -> Evidence:

    steps = {
        f"`det(A) > 0` and `det(Q) > 0` for {scheme}": all(
            is_positive(Determinant(matrix(scheme))) for matrix in (transition, covariance)
        )
        for scheme in regular
    } | {
        f"`det(Q) = 0` for {scheme}": vanishes(Determinant(covariance(scheme)))
        for scheme in singular
    }
    return Findings(steps).proof("From the determinants of the derived matrices.")


def stays_together(effort: Effort) -> Evidence:
    trials = []
    for force in ({"alpha": "1"}, {"potential": TWO_WELLS}):
        point = case(gamma=1, h="0.5", n=20, **force, gap="0.3,0")
        together = coincidences(effort, "one-shot", point)
        met = int(together[:, :-1].any(axis=1).sum())
        parted = int((together[:, :-1] & ~together[:, 1:]).any(axis=1).sum())
        shown = {"met before the end": str(met), "parted again": str(parted)}
        trials.append(Trial(point, shown, parted == 0 if met else None))
    return Findings(trials={"Simulated pairs": trials}).sample(
        "No simulated pair parted after it had met."
    )


def overdamped_is_maximal(effort: Effort, theta: str = OVERDAMPED_THETA) -> Evidence:

    a, q = transition("overdamped")[0, 0], covariance("overdamped")[0, 0]
    mean, gramian = sympy.symbols("m G")
    now = as_sympy(theta, energy=mean**2 / gramian)
    later = now.subs({mean: a * mean, gramian: a**2 * gramian + q}, simultaneous=True)
    steps = {
        f"`Theta_n = {theta}` at the first step": vanishes(now.subs(gramian, q) - q / mean**2),
        "each further step adds the same to both sides": vanishes(
            later - now - q / (a * mean) ** 2
        ),
    }
    trials = []
    for point in _OVERDAMPED_CASES:
        closed = as_sympy(NOT_MET, Theta_n=as_sympy(theta, energy=closed_form(point).energy))
        run = simulated(effort, "one-shot", point)
        trials.append(not_met_three_ways(point, closed, precise(point, "tv")[0], run))
    note = (
        "The authors' summary cites Durmus and Moulines for asymptotic optimality. Their "
        "inequality for a non-linear drift is not stated there, and is not checked here."
    )
    return Findings(
        steps, {"The exact TV, and the simulated one-shot coupling": trials}, notes=(note,)
    ).proof("By induction on `n`. The three routes agree.")
