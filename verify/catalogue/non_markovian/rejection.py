"""What the non-Markovian coupling must draw when its proposal is rejected."""

import math

import numpy as np
import sympy
from flint import arb

from kinverify.numeric.simulation.couplings.coalescence import coalescence_map
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.symbolic.gaussian_integrals import normal_density, overlap
from kinverify.verify.catalogue.cases import (
    Case,
    as_ball,
    case,
    figure,
    high_precision,
    kernel_at,
    pair,
)
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.identities import as_sympy
from kinverify.verify.catalogue.non_markovian.claims import RESIDUAL
from kinverify.verify.catalogue.statements import TWO_WELLS
from kinverify.verify.catalogue.three_routes import (
    FALSE_ALARM_RATE,
    NORMAL_APPROXIMATION,
    STANDARD_ERRORS,
    closed_form,
    estimate,
    law_three_ways,
    precise,
    simulated,
    standard_score,
    two_ways,
)
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence

# The share of its mean gap that the second chain loses.
_LOST_SHARE = "erfc(sqrt(energy/8))/2"
_WITNESS = case(gamma=1, h="0.5", n=2, alpha=1, gap="0.5,0")
# One step adds one standard normal, so the coalescence map is a unit shift.
_UNIT_SHIFT = case("overdamped", h="0.5", n=1, alpha=0, gap=1)
_REDRAWN_PAIRS = 50_000


def _mean_position(point: Case) -> arb:
    """Of the second chain at the last step, when the first starts at the origin."""
    return kernel_at(point).repeated(int(point["n"])).transition.apply(*pair(point, "gap"))[0]


def _redrawn_mean(effort: Effort, point: Case) -> tuple[float, float]:
    """The second chain's mean final position under the printed rule, and its standard error."""

    transport, rng = coalescence_map(**point), np.random.default_rng(effort.seed)
    noise, fresh = rng.standard_normal((2, _REDRAWN_PAIRS, *transport.noise_shape))
    proposed = transport(noise)
    log_ratio = (noise**2 - proposed**2).sum(axis=(1, 2, 3)) / 2
    accepted = -rng.exponential(size=len(noise)) < log_ratio
    fresh[accepted] = proposed[accepted]
    positions = transport.second_path(fresh)[:, -1, 0]
    return float(positions.mean()), float(positions.std() / math.sqrt(len(noise)))


def _redraw_trial(effort: Effort, point: Case, lost_share: str) -> Trial:

    closed = closed_form(point)
    mean, stderr = _redrawn_mean(effort, point)
    biased = closed.gaps[-1][0] * (1 - as_sympy(lost_share, energy=closed.energy))
    with high_precision():
        right = _mean_position(point)
        ball = right * (1 - as_ball(lost_share, energy=precise(point, "energy")[0]))
        columns, agree = two_ways(biased, ball)
        shown = {"right mean": figure(right), **columns, "simulation": estimate(mean, stderr)}
        confirmed = agree and abs(mean - float(biased)) < STANDARD_ERRORS * stderr
        return Trial(
            point,
            shown,
            ball.overlaps(right) if confirmed else None,
            FALSE_ALARM_RATE,
            "kinverify check rejection-draw-as-printed",
        )


def independent_redraw(effort: Effort, lost_share: str = _LOST_SHARE) -> Evidence:

    r = sympy.Symbol("r", positive=True)
    stated = as_sympy(lost_share, energy=r**2).rewrite(sympy.erf)
    steps = {
        f"for a shift of length `r`, with `energy = r^2`, the accepted noise has the first moment "
        f"`r` times `{lost_share}`, and an independent draw adds nothing to that": vanishes(
            overlap(r, weighted=True) - r * stated
        )
    }
    with high_precision():
        unit = figure(as_ball(lost_share, energy=as_ball("1")))
    caption = "The second chain's mean final position under the printed rule"
    return Findings(
        steps,
        {
            caption: [_redraw_trial(effort, _WITNESS, lost_share)],
            "The same for a unit shift": [_redraw_trial(effort, _UNIT_SHIFT, lost_share)],
        },
        notes=(
            "The authors' summary does not name the law of that draw. It is read here as the "
            "noise's own; an independent draw from the residual law is right.",
            NORMAL_APPROXIMATION,
        ),
        values={"unit_shift_mean": unit},
    ).counterexample(
        f"The second chain loses the share `{lost_share}` of its mean gap, by all three routes. "
        f"For a unit shift its noise has a mean of size {unit}, not 0."
    )


def _nonlinear_law_trials(effort: Effort) -> list[Trial]:
    point = case(gamma=1, h="0.5", n=4, potential=TWO_WELLS, gap="0.5,0")
    coupled = simulated(effort, "non-markovian", point)
    alone = simulated(effort, "synchronous", point)
    assert coupled.second is not None and alone.second is not None
    trials = []
    for k, name in enumerate("xv"):
        found, wanted = (
            (float(law.mean[k]), math.sqrt(law.variance[k] / alone.pairs))
            for law in (coupled.second, alone.second)
        )
        trials.append(
            Trial(
                point | {"moment": f"E({name})"},
                {"coupled": estimate(*found), "alone": estimate(*wanted)},
                abs(standard_score(found, wanted)) < STANDARD_ERRORS,
                FALSE_ALARM_RATE,
            )
        )
    return trials


def residual_redraw(effort: Effort, residual: str = RESIDUAL) -> Evidence:

    low, excess = sympy.symbols("low excess", positive=True)
    high = low + excess
    y, r = sympy.symbols("y r", real=True)
    rejected = normal_density(y) - normal_density(y + r)
    steps = {
        f"the accepted density `min(p, q)` and `{residual}` add up to `p` in either order": all(
            vanishes(low + as_sympy(residual, p=p, q=q) - p) for p, q in ((low, high), (high, low))
        ),
        "for a shift, the mirror image of the rejected noise has that residual density": vanishes(
            rejected.subs(y, -y) - (normal_density(y) - normal_density(y - r))
        ),
    }
    run = simulated(effort, "non-markovian", _WITNESS)
    assert run.second is not None
    trials = {
        "The second chain's final law, by three routes": law_three_ways(
            _WITNESS, run.second, run.pairs
        ),
        "The same under a non-linear force, against a chain run alone": (
            _nonlinear_law_trials(effort)
        ),
    }
    return Findings(steps, trials, notes=(NORMAL_APPROXIMATION,)).proof(
        "The two densities add up to the Gaussian one. The simulated second chain has the right "
        "moments, on a quadratic potential and on a double well."
    )
