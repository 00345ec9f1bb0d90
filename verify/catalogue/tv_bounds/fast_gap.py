"""Theorem 4.3, upper bound: the TV from a gap on the fast eigenvector."""

import sympy
from flint import arb

from kinverify.symbolic.algebra.signs import is_positive
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.symbolic.closed_forms import inverse_form
from kinverify.symbolic.derivations.diffusion import DRIFT, NOISE_RATE
from kinverify.symbolic.derivations.models import KINETIC, kernel_series
from kinverify.symbolic.symbols import ALPHA, GAMMA, LAMBDA, H
from kinverify.verify.catalogue import textbook
from kinverify.verify.catalogue.cases import (
    HUGE_CONSTANT,
    Case,
    as_ball,
    at_most,
    case,
    command,
    figure,
    high_precision,
    pair,
    parameter,
)
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.identities import as_sympy, bounds_the_tv, small_step_limit
from kinverify.verify.catalogue.statements import TV
from kinverify.verify.catalogue.three_routes import precise
from kinverify.verify.catalogue.tv_bounds.claims import LAMBDA_MINUS
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence

_SHORT_TIME_ENERGY = "6/gamma"
_TANGENT = "sqrt(energy/(2*pi))"
_DECAY_CASES = tuple(
    case("exact", gamma=3, h=1, n=n, alpha=alpha, gap=gap)
    for alpha, gap in (("2", "1,-2"), ("0", "1,-3"))
    for n in (1, 10, 100)
)


def rate_at(point: Case, formula: str) -> arb:
    return as_ball(formula, gamma=parameter(point, "gamma"), alpha=parameter(point, "alpha"))


def horizon(point: Case) -> arb:
    return parameter(point, "h") * parameter(point, "n")


def _least_constant(point: Case, rate: str) -> arb:
    """TV / (e^(rate t) |gap|)."""
    (tv,) = precise(point, "tv")
    dx, dv = pair(point, "gap")
    return tv / (rate_at(point, rate) * horizon(point)).exp() / (dx**2 + dv**2).sqrt()


def decay_at_all_times(effort: Effort, limit: str = _SHORT_TIME_ENERGY) -> Evidence:

    # Three terms of the Gramian's Taylor series fix the leading term of each entry.
    _, gramian = kernel_series(KINETIC, 3)
    scaled_energy = small_step_limit(H**3 * inverse_form(gramian, (1, LAMBDA)))
    steps = {
        f"`t^3*energy/dx^2` tends to `{limit}` as `t` falls to 0, so the least `C` grows as "
        "`t^(-3/2)`": vanishes(scaled_energy - as_sympy(limit, gamma=GAMMA))
    }
    trials = []
    with high_precision():
        for power in (8, 4, 2):
            gap = f"1e-{3 * power // 2},-2e-{3 * power // 2}"
            point = case("exact", gamma=3, h=f"1e-{power}", n=1, alpha=2, gap=gap)
            least = _least_constant(point, LAMBDA_MINUS)
            holds = at_most(least, HUGE_CONSTANT)
            trials.append(
                Trial(point, {"least C": figure(least)}, holds, 0, command("exact", point))
            )
    return Findings(
        steps,
        {"The least constant for a short time and a small gap": trials},
        assumes=(textbook.LINEAR_DIFFUSION,),
        notes=(
            "The authors' summary gives no range of `t`. If `C` may depend on the gap, the bound "
            "holds for all `t`, because TV is at most 1.",
        ),
    ).counterexample(
        "The least `C` grows as `t^(-3/2)` as `t` falls to 0. This case needs "
        f"`C >= {trials[0].shown['least C']}`."
    )


def decay_after_a_time(effort: Effort, rate: str = LAMBDA_MINUS) -> Evidence:

    eigenvalue = as_sympy(rate, gamma=GAMMA, alpha=ALPHA)
    gap = sympy.Matrix([1, as_sympy(LAMBDA_MINUS, gamma=GAMMA, alpha=ALPHA)])
    inlet = sympy.Matrix([0, sympy.sqrt(NOISE_RATE[1, 1])])
    steps = {
        "the gap is an eigenvector of the drift, so "
        "`energy = exp(2*lambda_minus*t)*transpose(dz)*G_t^(-1)*dz`": vanishes(
            DRIFT * gap - eigenvalue * gap
        ),
        "the noise has the form `b*transpose(b)`, and the drift turns `b` into an independent "
        "vector, so the Gramian `G_t` is positive definite and grows with `t`": vanishes(
            inlet * inlet.T - NOISE_RATE
        )
        and is_positive(inlet.row_join(DRIFT * inlet).det() ** 2),
        f"`{TV} <= {_TANGENT}`": bounds_the_tv(_TANGENT),
    }
    trials = []
    with high_precision():
        for point in _DECAY_CASES:
            start = point | {"n": "1"}
            dx, dv = pair(point, "gap")
            constant = as_ball(
                "sqrt(energy/(2*pi*squared_gap))/exp(rate)",
                energy=precise(start, "energy")[0],
                squared_gap=dx**2 + dv**2,
                rate=rate_at(point, rate),
            )
            least = _least_constant(point, rate)
            shown = {"least C": figure(least), "C of the proof": figure(constant)}
            trials.append(Trial(point, shown, at_most(least, constant), 0, command("exact", point)))
    return Findings(
        steps,
        {"The constant from `t0 = 1` on, at `t = h*n`": trials},
        assumes=(textbook.LINEAR_DIFFUSION, textbook.KALMAN),
    ).proof(
        "The mean gap decays exactly at the rate `lambda_minus`, and the Gramian only grows. So "
        "`C^2 = norm(G_t0^(-1))/(2*pi)` serves."
    )
