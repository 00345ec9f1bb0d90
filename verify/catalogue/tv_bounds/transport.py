"""The two standard tools: couplings bound the TV, and a bound for point masses extends to laws."""

from itertools import permutations

import numpy as np
from flint import arb

from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.laws import tv_slope
from kinverify.numeric.simulation.couplings.registry import COUPLINGS
from kinverify.verify.catalogue.cases import Case, as_ball, case, figure, high_precision, kernel_at
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.three_routes import (
    FALSE_ALARM_RATE,
    covers,
    frequency,
    precise,
    simulated,
)
from kinverify.verify.catalogue.tv_bounds.claims import WASSERSTEIN_BOUND
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence

_ATOMS = 4
_SPREADS = (0.01, 0.3, 2.0)


def coupling_inequality(effort: Effort, maximal: str = "non-markovian") -> Evidence:

    point = case(gamma=1, h="0.25", n=20, alpha="0.25", gap="0.3,0")
    (tv,) = precise(point, "tv")
    trials = []
    for coupling in COUPLINGS:
        run = simulated(effort, coupling, point, pairs=30_000)
        holds = covers(run, tv) if coupling == maximal else float(tv) <= run.interval[1]
        shown = {"P(not_met)": frequency(run), "TV": figure(tv)}
        trials.append(Trial({"coupling": coupling, **point}, shown, holds, FALSE_ALARM_RATE))
    return Findings(trials={"Each of our couplings": trials}).sample(
        "None of our couplings beats the exact TV, and one attains it."
    )


def _mixture_tv(first: Array, second: Array) -> float:
    """Between two equal mixtures of standard Gaussians in the plane, given their means."""

    means = np.concatenate([first, second])
    x, v = (np.linspace(axis.min() - 7, axis.max() + 7, 400) for axis in means.T)
    across, along = (
        np.exp(-((grid - at[:, None]) ** 2) / 2) for grid, at in zip((x, v), means.T, strict=True)
    )
    signs = np.repeat([1, -1], _ATOMS) / (_ATOMS * 2 * np.pi)
    return float(abs((across.T * signs) @ along).sum() * (x[1] - x[0]) * (v[1] - v[0]) / 2)


def _worst_mixtures(effort: Effort, point: Case, spread: float, bound: str) -> Trial:

    with high_precision():
        slope = tv_slope(kernel_at(point), int(point["n"]))
        kernel = kernel_at(point).repeated(int(point["n"]))
    transition, covariance = (
        np.array(matrix.rows, dtype=float) for matrix in (kernel.transition, kernel.covariance)
    )
    whitening = np.linalg.solve(np.linalg.cholesky(covariance), transition)
    rng = np.random.default_rng(effort.seed)
    ratios = []
    for _ in range(1000 if effort.thorough else 20):
        first = spread * rng.standard_normal((_ATOMS, 2))
        second = (
            first + 0.2 * rng.standard_normal(2) + spread * rng.standard_normal(first.shape) / 4
        )
        distance = min(
            np.linalg.norm(first - second[list(order)], axis=1).mean()
            for order in permutations(range(_ATOMS))
        )
        tv = _mixture_tv(first @ whitening.T, second @ whitening.T)
        ratios.append(tv / float(as_ball(bound, C_n=slope, W_1=arb(distance))))
    shown = {
        "C_n": figure(slope),
        "laws": str(len(ratios)),
        "worst TV/bound": figure(max(ratios), 3),
    }
    return Trial(point | {"spread": f"{spread:g}"}, shown, max(ratios) <= 1.001 or None)


def wasserstein_to_tv(effort: Effort, bound: str = WASSERSTEIN_BOUND) -> Evidence:
    points = [case(gamma=1, h="0.5", n=4, alpha=alpha) for alpha in ("1", "-0.5")]
    trials = [
        _worst_mixtures(effort, point, spread, bound) for point in points for spread in _SPREADS
    ]
    return Findings(trials={f"Random pairs of laws with {_ATOMS} atoms each": trials}).sample(
        "It holds for random initial laws that are no point masses, with the TV by quadrature to "
        "0.1%, `W_1` by the best matching, and the least `C_n`."
    )
