"""Relaxation times of the overdamped and the kinetic diffusion."""

import math

import numpy as np
import sympy
from flint import arb

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.symbolic.closed_forms import transition
from kinverify.symbolic.derivations.models import KINETIC
from kinverify.symbolic.gaussian_integrals import normal_density
from kinverify.symbolic.symbols import ALPHA, GAMMA, H
from kinverify.verify.catalogue import textbook
from kinverify.verify.catalogue.cases import HUGE_CONSTANT, as_ball, at_most, figure, high_precision
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.convergence.claims import FRICTION, KINETIC_RATE
from kinverify.verify.catalogue.identities import as_sympy
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence

# Coefficients of x^2 and x^4.
_CONVEX = {"x^4/4": (0.0, 0.25), "x^2/2 + x^4/4": (0.5, 0.25), "x^4/4000": (0.0, 0.00025)}
_GRID_POINTS = 2001
_TWO_MODES = "x^2/2 - log(cosh(a*x))"
# Lower bounds for that potential: on the Poincaré constant, and on the kinetic relaxation time.
TWO_MODES_POINCARE = "1/(1 + a*sqrt(2*pi)*exp(a^2/2)/2)"
TWO_MODES_TIME = "(1 - exp(-1))*pi*exp(a^2/2)/2"


def gaussian_relaxation(
    effort: Effort, rate: str = KINETIC_RATE, friction: str = FRICTION
) -> Evidence:

    m = sympy.Symbol("m", positive=True)
    root = sympy.Symbol("lambda")
    speed, tuned = (as_sympy(text, m=m) for text in (rate, friction))
    drift = KINETIC.drift
    characteristic = (drift - root * sympy.eye(2)).det()
    stretch = sympy.diag(speed, 1)
    softest = drift.subs({GAMMA: tuned, ALPHA: m})
    steps = {
        "the overdamped drift is `-alpha*x`, whose slowest rate is `m`": vanishes(
            transition("overdamped")[0, 0].diff(H) + ALPHA
        ),
        f"at `gamma = {friction}` the characteristic polynomial is `(lambda + {rate})^2 + alpha "
        f"- m`, so every mode decays at the rate `{rate}`": vanishes(
            characteristic.subs(GAMMA, tuned) - (root + speed) ** 2 - (ALPHA - m)
        ),
        f"the eigenvalues of the softest mode have the product `({rate})^2` at every friction, "
        "so none does better": vanishes(drift.det().subs(ALPHA, m) - speed**2),
        f"rescaling `x` and `t` by `{rate}` removes `m` from that mode, so each of its relaxation "
        "times scales in the same way": vanishes(
            stretch * softest - speed * softest.subs(m, 1) * stretch
        ),
    }
    return Findings(steps, assumes=(textbook.LINEAR_SPECTRUM,)).proof(
        "From the eigenvalues of the drift, mode by mode."
    )


def _gibbs_weights(quadratic: float, quartic: float) -> tuple[Floats, Floats]:

    reach = 1.5 * (100 / quartic) ** 0.25
    x = np.linspace(-reach, reach, _GRID_POINTS)
    weights = np.exp(-quadratic * x**2 - quartic * x**4)
    return x, weights / weights.sum()


def _derivative_matrix(x: Floats, weights: Floats, size: int) -> Floats:
    """d/dx on the polynomials that are orthonormal under these weights, which are even."""

    values, slopes = np.zeros((2, size + 1, len(x)))
    values[0], previous = 1, 0.0
    for k in range(size - 1):
        value = x * values[k] - previous * values[k - 1]
        slope = values[k] + x * slopes[k] - previous * slopes[k - 1]
        previous = math.sqrt(weights @ value**2)
        values[k + 1], slopes[k + 1] = value / previous, slope / previous
    return (values[:size] * weights) @ slopes[:size].T


def _poincare_constant(x: Floats, weights: Floats) -> float:

    return float(np.linalg.svd(_derivative_matrix(x, weights, 60), compute_uv=False)[-2] ** 2)


def _kinetic_gap(x: Floats, weights: Floats, gamma: float, size: int) -> float:
    """The spectral gap of the generator, by Galerkin's method with Hermite functions in v."""

    in_x, in_v = _derivative_matrix(x, weights, size), np.diag(np.sqrt(np.arange(1.0, size)), 1)
    transport = np.kron(in_v.T, in_x)
    generator = transport - transport.T - gamma * np.kron(in_v.T @ in_v, np.eye(size))
    return float(np.sort(-np.linalg.eigvals(generator).real)[1])


def _convex_trial(potential: str, friction: str, size: int) -> Trial:
    x, weights = _gibbs_weights(*_CONVEX[potential])
    m = _poincare_constant(x, weights)
    ratio = _kinetic_gap(x, weights, float(as_ball(friction, m=arb(m))), size) / math.sqrt(m)
    shown = {"m": figure(m, 3), "gap/sqrt(m)": figure(ratio, 2)}
    return Trial({"U": potential}, shown, 1 / 2 < ratio < 2 or None)


def convex_relaxation(effort: Effort, friction: str = FRICTION) -> Evidence:
    size = 30 if effort.thorough else 14
    trials = [_convex_trial(potential, friction, size) for potential in _CONVEX]
    return Findings(
        trials={f"The kinetic spectral gap at `gamma = {friction}`, by Galerkin's method": trials},
        notes=(
            "Convexity is our addition. The works that the authors' summary cites were not read.",
        ),
    ).open_question(
        f"It ranges over all convex potentials. The gap is near `sqrt(m)` on {len(trials)} of "
        "them, in floats."
    )


def _two_modes_steps(poincare: str, time: str) -> dict[str, bool]:
    """Var(f) <= E(f - f(0))^2 <= the integral of f'(x)^2 times the first moment beyond x."""

    x, a = sympy.symbols("x a", positive=True)
    p = (normal_density(x - a) + normal_density(x + a)) / 2
    within = (sympy.erf((x + a) / sympy.sqrt(2)) - sympy.erf((x - a) / sympy.sqrt(2))) / 2
    moment, relative = p + a * within / 2, p / normal_density(a)
    m, least_time = (as_sympy(text, a=a) for text in (poincare, time))
    # E|v| is twice the integral of v phi(v) = -phi'(v) over v > 0.
    crossings = p.subs(x, 0) * 2 * normal_density(0)
    return {
        f"`U = {_TWO_MODES}` has the density `p` of two unit normals at `-a` and `a`": (
            vanishes(relative - sympy.exp(-as_sympy(_TWO_MODES, x=x, a=a)))
        ),
        "its first moment beyond `x >= 0` is `p + a*w/2`, where `w` is the chance that a unit "
        "normal falls within `a` of `x`": vanishes(moment.diff(x) + x * p)
        and moment.subs(x, sympy.oo) == 0,
        # So w is twice the integral of relative * phi over (0, a), and at most `relative`.
        "`w` has the derivative `2*p` in `a`, and `p/phi(a)` grows with `a`, so `w <= p/phi(a)`, "
        "where `phi` is the normal density": within.subs(a, 0) == 0
        and vanishes(within.diff(a) - 2 * p)
        and vanishes(relative.diff(a) - x * sympy.sinh(a * x) * sympy.exp(-(x**2) / 2)),
        f"so that moment is at most `p/m`, and a Poincaré inequality holds with `m = {poincare}`": (
            vanishes(p + a * relative / 2 - p / m)
        ),
        "in equilibrium `x` changes sign at a rate `R` that is the same at every friction, so "
        f"its sign keeps a correlation of `1 - 2*R*t >= exp(-1)` up to `T = {time}`": vanishes(
            1 - 2 * crossings * least_time - sympy.exp(-1)
        ),
        "`1/(T^2*m)` is a constant times `exp(-a^2) + sqrt(pi/2)*a*exp(-a^2/2)`, so `T*sqrt(m)` is "
        "unbounded as `a` grows": vanishes(
            least_time.subs(a, 0) ** 2 / (least_time**2 * m)
            - sympy.exp(-(a**2))
            - sympy.pi * a * normal_density(a)
        ),
    }


def relaxation_for_any_potential(
    effort: Effort, poincare: str = TWO_MODES_POINCARE, time: str = TWO_MODES_TIME
) -> Evidence:
    trials = []
    with high_precision():
        for a in ("10", "6", "3"):
            m, least_time = (as_ball(text, a=as_ball(a)) for text in (poincare, time))
            least = least_time * m.sqrt()
            shown = {"m": figure(m), "T": figure(least_time), "least C": figure(least)}
            reproduce = "kinverify check relaxation-read-for-any-potential"
            holds = at_most(least, HUGE_CONSTANT)
            trials.append(Trial({"U": _TWO_MODES, "a": a}, shown, holds, 0, reproduce))
    return Findings(
        _two_modes_steps(poincare, time),
        {"The least constant for two modes, at any friction": trials},
        assumes=(textbook.CAUCHY_SCHWARZ, textbook.FUBINI, textbook.RICE),
        notes=(
            "The best Poincaré constant is larger than this `m`, and needs a larger `C`.",
            "The authors' summary names only the Poincaré inequality, and does not say what the "
            "implied constant may depend on. The works that it cites were not read.",
        ),
    ).counterexample(
        "At every friction the barrier between two modes is crossed too rarely, and the least `C` "
        f"grows without bound with it. This case needs `C >= {trials[0].shown['least C']}`."
    )
