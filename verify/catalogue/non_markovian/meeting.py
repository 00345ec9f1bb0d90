"""How often the non-Markovian coupling meets."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import sympy
from flint import arb

from kinverify.numeric.arithmetic.floats import FLOATS
from kinverify.numeric.steered_gaps import steered_gap
from kinverify.symbolic.algebra.signs import is_positive
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.symbolic.closed_forms import inverse_form
from kinverify.symbolic.gaussian_integrals import overlap
from kinverify.symbolic.symbols import GAMMA, SYMBOLS, H
from kinverify.verify.catalogue import textbook
from kinverify.verify.catalogue.cases import (
    Case,
    as_ball,
    at_most,
    case,
    figure,
    high_precision,
    kernel_at,
    pair,
)
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.general_force import step_under
from kinverify.verify.catalogue.identities import as_sympy, bounds_the_tv, reflection_scales_the_gap
from kinverify.verify.catalogue.non_markovian.claims import FORCE_FREE_BOUND
from kinverify.verify.catalogue.statements import TV, TWO_WELLS
from kinverify.verify.catalogue.three_routes import (
    FALSE_ALARM_RATE,
    attains_tv,
    closed_form,
    coincidences,
    covers,
    frequency,
    not_met_three_ways,
    precise,
    sample_size,
    simulated,
)
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence

_CASES = tuple(
    case(gamma=1, h="0.25", n=12, alpha=alpha, gap="1,-0.5") for alpha in ("2", "0.25", "0", "-0.5")
)


def force_free_gaps(point: Case) -> list[tuple[arb, ...]]:
    """The gap trajectory of least energy when there is no force, in balls."""
    free, n = kernel_at(point | {"alpha": "0"}), int(point["n"])
    return [steered_gap(free, n, k, pair(point, "gap")) for k in range(n + 1)]


def _force_free_trial(effort: Effort, point: Case, tv: str) -> Trial:
    """The noise has to follow the force-free trajectory against the force, which costs more."""

    forced, free = closed_form(point), closed_form(point | {"alpha": "0"})
    pull = free.gramian.inv() * free.gaps[-1]
    gap, closed = free.gaps[0], 0
    for left in reversed(range(int(point["n"]))):
        following = free.transition * gap - free.covariance * (free.transition.T) ** left * pull
        closed += inverse_form(forced.covariance, following - forced.transition * gap)
        gap = following
    with high_precision():
        kernel, energy = kernel_at(point), 0
        for now, (x, v) in pairwise(force_free_gaps(point)):
            carried_x, carried_v = kernel.transition.apply(*now)
            energy += kernel.covariance.inverse.form(x - carried_x, v - carried_v)
        ball = as_ball(tv, energy=energy)
    run = simulated(effort, "non-markovian", point, trajectory="force-free")
    trial = not_met_three_ways(
        point | {"trajectory": "force-free"}, as_sympy(tv, energy=closed), ball, run
    )
    (least,) = precise(point, "tv")
    shown = {**trial.shown, "exact TV": figure(least)}
    return replace(trial, shown=shown, holds=trial.holds and (at_most(least, ball) or None))


def _stays_apart_after_a_rejection() -> dict[str, bool]:
    x, v, *noise = sympy.symbols("x v xi1 xi2")
    end = step_under(sympy.Function("g"), "OBABO", GAMMA, H, SYMBOLS)((x, v), noise)
    # The new position ignores the second normal, so the Jacobian is triangular.
    triangular = vanishes(end[0].diff(noise[1]))
    return {
        "for any force, OBABO's last two normals map one to one onto its end point, so a draw from "
        "a density hits the other chain with probability 0": triangular
        and is_positive(end[0].diff(noise[0]) * end[1].diff(noise[1])),
        "for a linear chain, a reflection instead leaves the gap `m` times `-2*g/r + 1`, which is "
        "0 for one value of the standard normal `g`": reflection_scales_the_gap(),
    }


def meeting_probability(effort: Effort, tv: str = TV) -> Evidence:
    low, excess, r = sympy.symbols("low excess r", positive=True)
    steps = {
        "the proposal has the density `q` and is accepted with the chance `min(1, p/q)`, which "
        "leaves `p - max(p - q, 0)`; so it is rejected with the probability TV": all(
            vanishes(as_sympy("q*min(1, p/q) - p + max(p - q, 0)", p=p, q=q))
            for p, q in ((low, low + excess), (low + excess, low))
        ),
        **_stays_apart_after_a_rejection(),
        f"for a shift of squared length `energy`, the accepted density integrates to `1 - {tv}`": (
            vanishes(1 - overlap(r) - as_sympy(tv, energy=r**2))
        ),
    }
    trials = {
        "`P(not_met)` with the control that knows `alpha`, against the exact TV": [
            attains_tv(effort, point, tv) for point in _CASES
        ],
        "`P(not_met)` with the force-free control": [
            _force_free_trial(effort, point, tv) for point in (_CASES[0], _CASES[-1])
        ],
    }
    return Findings(
        steps,
        trials,
        notes=(
            "With the control of least energy this is the exact TV between the two chains, so the "
            "coupling is maximal. The force-free control meets less often.",
        ),
        assumes=(textbook.TV_OF_DENSITIES,),
    ).proof(
        "The chance of acceptance is the overlap of the two densities. The three routes agree on "
        f"{sum(map(len, trials.values()))} cases of {sample_size(effort):,} pairs."
    )


def _one_step_tv(point: Case, gap: tuple[float, float]) -> float:
    """The TV between OBABO's kernels from 0 and from the gap on the two wells, by quadrature."""

    gamma, h = float(point["gamma"]), float(point["h"])
    step = step_under(lambda x: x - 2 * np.sin(x), "OBABO", gamma, h, FLOATS)

    axis, width = np.linspace(-7, 7, 501, retstep=True)
    first, second = np.meshgrid(axis, axis)
    x, v = step((0, 0), (first, second))
    # The noise that takes the other chain to the same point. Both Jacobians are the same constant.
    x_0, v_0 = step(gap, (0, 0))
    other_first = (x - x_0) / (step(gap, (1, 0))[0] - x_0)
    other_second = (v - step(gap, (other_first, 0))[1]) / (step(gap, (0, 1))[1] - v_0)
    densities = np.exp(-np.array([first**2 + second**2, other_first**2 + other_second**2]) / 2)
    return float(1 - densities.min(axis=0).sum() * width**2 / (2 * np.pi))


def general_force(effort: Effort, not_met: str = "TV") -> Evidence:

    trials = []
    for gap in ((0.3, 0.0), (1.0, -1.5), (-0.2, 0.6)):
        point = case(gamma=1, h=1, n=1, potential=TWO_WELLS, gap=f"{gap[0]:g},{gap[1]:g}")
        tv = float(as_ball(not_met, TV=arb(_one_step_tv(point, gap))))
        run = simulated(effort, "non-markovian", point)
        shown = {"quadrature": figure(tv, 4), "simulation": frequency(run)}
        trials.append(Trial(point, shown, covers(run, tv), FALSE_ALARM_RATE))
    return Findings(trials={"`P(not_met)` over one step": trials}).sample(
        "Over one step the map is unique and the TV is a double integral. Quadrature and "
        f"simulation agree on {len(trials)} gaps."
    )


def only_at_the_horizon(effort: Effort, coupling: str = "non-markovian") -> Evidence:
    trials = []
    for force in ({"alpha": "1"}, {"potential": TWO_WELLS}):
        point = case(gamma=1, h="0.5", n=6, **force, gap="0.3,0")
        together = coincidences(effort, coupling, point)
        early, in_the_end = int(together[:, :-1].any(axis=1).sum()), int(together[:, -1].sum())
        shown = {"together earlier": str(early), "together at the end": str(in_the_end)}
        trials.append(Trial(point, shown, (early == 0 and in_the_end > 0) or None))
    return Findings(trials={"Simulated pairs": trials}).sample(
        "No simulated pair came together before the last step."
    )


def force_free_bound(effort: Effort, bound: str = FORCE_FREE_BOUND) -> Evidence:

    steps = {f"`{TV} <= {bound}`": bounds_the_tv(bound)}
    trials = []
    with high_precision():
        for gap in ("0.001,0", "1,0"):
            point = case(gamma=1, h="0.1", n=100, alpha=0, gap=gap)
            tv, energy = precise(point, "tv", "energy")
            stated = as_ball(bound, energy=energy)
            shown = {"TV": figure(tv), bound: figure(stated), "ratio": figure(tv / stated)}
            trials.append(Trial(point, shown, at_most(tv, stated)))
    return Findings(
        steps,
        {"The exact TV and the bound": trials},
        notes=("For small gaps the ratio tends to `sqrt(2/pi)`.",),
    ).proof("The error function lies below its tangent at 0.")
