"""Over the whole class, no scheme with one force in a step beats gradient descent's rate."""

from fractions import Fraction

import sympy

from kinverify.model.schemes import read_scheme
from kinverify.numeric.worst_case.blocks import unroll
from kinverify.numeric.worst_case.brackets import rate
from kinverify.numeric.worst_case.settings import Setting
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.symbolic.closed_forms import transition
from kinverify.symbolic.symbols import ALPHA
from kinverify.verify.catalogue import textbook
from kinverify.verify.catalogue.cases import as_ball, at_most, figure, high_precision
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.convergence.acceleration_claims import CLASS_RATE, ONE_FORCE_SCHEMES
from kinverify.verify.catalogue.identities import as_sympy
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence

# (kappa, gamma, h) with m = 1: near the best tuning on Gaussians, and at high friction.
_TUNINGS = (("24", "2.07", "0.39"), ("24", "100", "0.4"), ("9999", "2000", "0.02"))


def _has_one_force(name: str) -> bool:
    """Whether the polynomial is p(z) + alpha q(z), with p(1) = 0 and q of lower degree."""
    step = transition(name)[:2, :2]
    trace, determinant = step.trace(), step[0, 0] * step[1, 1] - step[0, 1] * step[1, 0]
    return (
        len(unroll(read_scheme(name)).cycle) == 1
        and all(vanishes(part.diff(ALPHA, 2)) for part in (trace, determinant))
        and vanishes((1 - trace + determinant).subs(ALPHA, 0))
    )


def _turns_in_the_plane() -> bool:
    """With the gap along the first axis, and alpha = centre + a + i b on the disc."""
    centre, a, b, z = sympy.symbols("centre a b z", real=True)
    hessian = sympy.Matrix([[centre + a, b], [b, centre - a]])
    polynomial = (hessian - z * sympy.eye(2)).det()
    return vanishes(hessian[0, 0] + sympy.I * hessian[1, 0] - (centre + a + sympy.I * b)) and (
        vanishes(polynomial - ((z - centre) ** 2 - a**2 - b**2))
    )


def no_acceleration(effort: Effort, bound: str = CLASS_RATE) -> Evidence:
    m, kappa, p, q = sympy.symbols("m kappa p q", positive=True)
    centre, radius = (kappa + 1) * m / 2, (kappa - 1) * m / 2
    transfer = radius * q / (p + centre * q)
    steps = {
        "in the plane of complex numbers, each `alpha` in the disc over `[m, L]` is what a Hessian "
        "of the class does to the gap. So `rate` is at least the spectral radius at that `alpha`": (
            _turns_in_the_plane()
        ),
        "each scheme has one new force in a step, and the characteristic polynomial "
        "`p(z) + alpha*q(z)`, where `q` has the lower degree and `p(1) = 0`": all(
            map(_has_one_force, ONE_FORCE_SCHEMES)
        ),
        "with `f = (L - m)*q/(2*p + (L + m)*q)`, the number `z` is a root at "
        "`alpha = (L + m)/2 - (L - m)/(2*f(z))`. So for `abs(z) > rate`, `f` is analytic and below "
        "1 in size, and it vanishes at infinity": vanishes(p + (centre - radius / transfer) * q),
        f"if `rate < 1`, then `q(1) != 0`, and Schwarz's lemma gives `rate >= f(1) = {bound}`": (
            vanishes(transfer.subs(p, 0) - as_sympy(bound, kappa=kappa))
        ),
    }
    trials = []
    with high_precision():
        for condition, gamma, h in _TUNINGS:
            numbers = Fraction(gamma), Fraction(h), 1, Fraction(condition)
            found = rate(Setting(read_scheme("OBABO"), *numbers))
            least = as_ball(bound, kappa=as_ball(condition))
            shown = {"on quadratics": found.on_quadratics, "rate": found.lower, bound: least}
            trials.append(
                Trial(
                    {"kappa": condition, "gamma": gamma, "h": h},
                    {name: figure(value) for name, value in shown.items()},
                    found.upper is None or at_most(least, found.upper + 1e-12),
                )
            )
    return Findings(
        steps,
        {"OBABO with `m = 1`, which comes close to the bound at high friction": trials},
        notes=(
            "So an argument that must hold along every noise path of synchronous coupling needs a "
            "number of steps of order `kappa`, and cannot give the rate `1/sqrt(kappa)` that the "
            "authors' summary asks for. That does not settle its question, which is about laws.",
            "The bound is the rate of gradient descent. For optimisation methods with any finite "
            "memory, Lessard and Seiler (arXiv:1904.09046) bound the achievable rates by robust "
            "control; only the opening of that paper was read.",
        ),
        assumes=(textbook.SCHWARZ_LEMMA,),
    ).proof("A gap that turns in a plane meets a complex curvature, and Schwarz's lemma bounds it.")
