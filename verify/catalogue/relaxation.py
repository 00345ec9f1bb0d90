"""Relaxation times of the overdamped and the kinetic diffusion."""

import math
from typing import TYPE_CHECKING, TypeAlias

from flint import arb

from kinverify.verify.catalogue.cases import as_ball, figure
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.claims import Claim, Effort, Source
from kinverify.verify.verdicts import Evidence, Table, Verdict

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[np.float64]"

_KINETIC_RATE = "sqrt(m)"
_FRICTION = "2*sqrt(m)"
# Coefficients of x^2 and x^4.
_CONVEX = {"x^4/4": (0.0, 0.25), "x^2/2 + x^4/4": (0.5, 0.25), "x^4/4000": (0.0, 0.00025)}
_BARRIERS = (2, 4, 8, 16)
_GRID_POINTS = 2001


def gaussian_relaxation(
    effort: Effort, rate: str = _KINETIC_RATE, friction: str = _FRICTION
) -> Evidence:
    import sympy

    from kinverify.model.flows import diffusion_drift
    from kinverify.symbolic.algebra import vanishes
    from kinverify.symbolic.closed_forms import transition
    from kinverify.symbolic.symbols import ALPHA, GAMMA, H
    from kinverify.verify.catalogue.identities import as_sympy

    m = sympy.Symbol("m", positive=True)
    root = sympy.Symbol("lambda")
    speed, tuned = (as_sympy(text, m=m) for text in (rate, friction))
    drift = sympy.Matrix(diffusion_drift(GAMMA, ALPHA))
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
    return Findings(steps).proof("From the eigenvalues of the drift, mode by mode.")


def _gibbs_weights(quadratic: float, quartic: float) -> tuple[Array, Array]:
    import numpy as np

    reach = 1.5 * (100 / quartic) ** 0.25
    x = np.linspace(-reach, reach, _GRID_POINTS)
    weights = np.exp(-quadratic * x**2 - quartic * x**4)
    return x, weights / weights.sum()


def _derivative_matrix(x: Array, weights: Array, size: int) -> Array:
    """d/dx on the polynomials that are orthonormal under these weights, which are even."""
    import numpy as np

    values, slopes = np.zeros((2, size + 1, len(x)))
    values[0], previous = 1, 0.0
    for k in range(size - 1):
        value = x * values[k] - previous * values[k - 1]
        slope = values[k] + x * slopes[k] - previous * slopes[k - 1]
        previous = math.sqrt(weights @ value**2)
        values[k + 1], slopes[k + 1] = value / previous, slope / previous
    return (values[:size] * weights) @ slopes[:size].T


def _poincare_constant(x: Array, weights: Array) -> float:
    import numpy as np

    return float(np.linalg.svd(_derivative_matrix(x, weights, 60), compute_uv=False)[-2] ** 2)


def _kinetic_gap(x: Array, weights: Array, gamma: float, size: int) -> float:
    """The spectral gap of the generator, by Galerkin's method with Hermite functions in v."""
    import numpy as np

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


def _well_row(barrier: int) -> tuple[str, ...]:
    x, weights = _gibbs_weights(-2 * barrier, barrier)
    m = _poincare_constant(x, weights)
    # In equilibrium x changes sign at this rate (Rice's formula), whatever the friction. So the
    # correlation of sign(x) over a time t is at least 1 - 2 t crossings.
    crossings = weights[len(x) // 2] / (x[1] - x[0]) * math.sqrt(2 / math.pi)
    least_time = (1 - 1 / math.e) / (2 * crossings)
    return str(barrier), figure(m, 3), figure(least_time, 3), figure(least_time * math.sqrt(m), 3)


def general_relaxation(effort: Effort, friction: str = _FRICTION) -> Evidence:
    size = 30 if effort.thorough else 14
    trials = [_convex_trial(potential, friction, size) for potential in _CONVEX]
    wells = Table(
        "A lower bound `T` on the kinetic relaxation time at any friction, for `U = b*(x^2 - 1)^2`",
        ("b", "m", "T", "T*sqrt(m)"),
        tuple(map(_well_row, _BARRIERS)),
    )
    return Findings(
        trials={f"The kinetic spectral gap at `gamma = {friction}`, by Galerkin's method": trials},
        tables=(wells,),
        notes=(
            "The authors' summary names only the Poincaré inequality. On double wells, in floats, "
            "`T*sqrt(m)` grows with the barrier, so the implied constant has to depend on how far "
            "the potential is from convex.",
        ),
    ).open_question(
        f"It ranges over all potentials. The gap is near `sqrt(m)` on {len(trials)} convex ones."
    )


CLAIMS = (
    Claim(
        name="relaxation-gaussian",
        title="Relaxation in 1/sqrt(m) against 1/m, on Gaussians",
        statement="The overdamped diffusion relaxes at the rate `m`. The kinetic one relaxes at "
        f"the rate `{_KINETIC_RATE}` when `gamma = {_FRICTION}`, and no faster at any friction.",
        hypotheses=("`U` is quadratic, with least curvature `m > 0`",),
        source=Source("summary", "section 2"),
        evidence=gaussian_relaxation,
        expected=Verdict.PROVED,
        groups=("convergence",),
    ),
    Claim(
        name="relaxation-general",
        title="Relaxation in 1/sqrt(m) under a Poincaré inequality",
        statement="The critically tuned kinetic diffusion relaxes in a time of order `1/sqrt(m)`, "
        "where the overdamped one takes `1/m`.",
        hypotheses=("the target obeys a Poincaré inequality with constant `m`",),
        source=Source("summary", "section 2"),
        evidence=general_relaxation,
        expected=Verdict.UNDECIDED,
        groups=("convergence",),
    ),
)
