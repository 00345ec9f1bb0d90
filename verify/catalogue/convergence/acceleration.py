"""OBABO as the heavy-ball method: it accelerates on Gaussians, and can cycle off them."""

from collections.abc import Sequence
from fractions import Fraction

import sympy
from sympy import Rational

from kinverify.model.numbers import write_number
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.symbolic.closed_forms import transition
from kinverify.symbolic.symbols import ALPHA, GAMMA, SYMBOLS, H
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.convergence.acceleration_claims import (
    CYCLE,
    FASTEST_RADIUS,
    FASTEST_STEP,
    NOISE_VARIANCE,
    STEP,
)
from kinverify.verify.catalogue.general_force import in_turn, step_under
from kinverify.verify.catalogue.identities import as_sympy
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence


def heavy_ball(effort: Effort, s: str = STEP, variance: str = NOISE_VARIANCE) -> Evidence:

    x0, v0, g0, g1, g2 = sympy.symbols("x0 v0 g0 g1 g2")
    xi = sympy.symbols("xi:4")
    step = step_under(in_turn(g0, g1, g1, g2), "OBABO", GAMMA, H, SYMBOLS)
    x1, v1 = step((x0, v0), xi[:2])
    x2, _ = step((x1, v1), xi[2:])
    names = {"h": H, "beta": sympy.exp(-GAMMA * H)}
    noise = x2 - (x1 + names["beta"] * (x1 - x0) - as_sympy(s, **names) * g1)
    weights = [noise.diff(normal) for normal in xi[1:3]]
    steps = {
        "the remainder of the recursion holds only the two normals drawn between the two drifts, "
        "so the remainders of different steps are independent": vanishes(
            noise - weights[0] * xi[1] - weights[1] * xi[2]
        ),
        f"its variance is `{variance}`": vanishes(
            sum(weight**2 for weight in weights) - as_sympy(variance, **names)
        ),
    }
    return Findings(steps).proof(
        "Two steps were composed with the values of the gradient as free symbols, so the identity "
        "holds for every potential, in each coordinate."
    )


def cycle_findings(cycle: Sequence[str] = CYCLE) -> Findings:
    """The cycle of the noise-free chain, in rational arithmetic."""

    beta, s, m, stiffest = Fraction(4, 9), Fraction(1, 9), 1, 25
    left, right = Fraction("0.99"), Fraction("2.01")
    points = [Fraction(point) for point in cycle]

    def gradient(x: Fraction) -> Fraction:
        return stiffest * x - 24 * (x >= right)

    trials = []
    for k, x in enumerate(points):
        following = x + beta * (x - points[k - 1]) - s * gradient(x)
        wanted = points[(k + 1) % len(points)]
        shown = {"next position": write_number(following), "stated": write_number(wanted)}
        trials.append(Trial({"x": cycle[k]}, shown, following == wanted))
    bridge = (gradient(right) - gradient(left)) / (right - left)
    trace = 1 + beta - s * stiffest
    rho = as_sympy(FASTEST_RADIUS, kappa=Rational(stiffest, m))
    h = as_sympy(FASTEST_STEP, m=Rational(m), L=Rational(stiffest))
    steps = {
        "`beta` and `s` are those of the tuning that is fastest on Gaussians": (
            (rho**2, as_sympy(STEP, h=h, beta=rho**2)) == (beta, s)
        ),
        "each step lands on the next point": all(trial.holds for trial in trials),
        "no point of the cycle lies between the two pieces": all(
            not left <= x <= right for x in points
        ),
        f"the slope `{bridge}` joins the pieces, so the potential has the condition number "
        f"`{stiffest / bridge}`, and lies in the class with `m = 1` and `L = 25`": (
            m <= bridge <= stiffest
        ),
        "the linearised step is stable at each point, so the cycle attracts": (
            abs(trace) < 1 + beta < 2
        ),
    }
    return Findings(steps, {"One step from each point of the cycle": trials})


def attracting_cycle(effort: Effort, cycle: Sequence[str] = CYCLE) -> Evidence:
    return cycle_findings(cycle).proof("Each step of the cycle was taken in rational arithmetic.")


def gaussian_acceleration(
    effort: Effort, h: str = FASTEST_STEP, radius: str = FASTEST_RADIUS
) -> Evidence:

    m, excess = sympy.symbols("m excess", positive=True)
    kappa = (1 + excess) ** 2
    rho = as_sympy(radius, kappa=kappa)
    tuned = transition("OBABO").subs(GAMMA, -2 * sympy.log(rho) / H)
    tuned = tuned.subs(H, as_sympy(h, m=m, L=kappa * m))
    (a, b), (c, d) = tuned.tolist()
    determinant = a * d - b * c
    margin = 16 * rho**2 * (ALPHA - m) * (kappa * m - ALPHA) / ((kappa - 1) * m) ** 2
    steps = {
        "`det(A) = rho^2`": vanishes(determinant - rho**2),
        "`4*det(A) - tr(A)^2 = 16*rho^2*(alpha - m)*(L - alpha)/(L - m)^2`, so the eigenvalues "
        "are conjugate": vanishes(4 * determinant - (a + d) ** 2 - margin),
    }
    return Findings(steps).proof("The two eigenvalues are conjugate, with product `rho^2`.")
