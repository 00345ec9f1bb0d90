"""The source's question: does OBABO mix in sqrt(kappa) log(1/eps) steps?"""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from kinverify.numeric.arithmetic.floats import FLOATS
from kinverify.numeric.mixing.api import mixing
from kinverify.numeric.mixing.results import KappaScaling
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.symbolic.closed_forms import stationary
from kinverify.symbolic.symbols import ALPHA, H
from kinverify.verify.catalogue.cases import as_ball, figure, high_precision
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.convergence.acceleration import cycle_findings
from kinverify.verify.catalogue.convergence.acceleration_claims import (
    CYCLE,
    FASTEST_STEP,
    INFLATION,
    KINETIC_TIME,
    OVERDAMPED_TIME,
)
from kinverify.verify.catalogue.general_force import step_under
from kinverify.verify.catalogue.identities import as_sympy
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence, Table

_KAPPAS = ("1e2", "1e4", "1e8")
# Between two centred normal laws whose variances are in the ratio s > 1.
_TV_OF_VARIANCES = "erf(sqrt(s*log(s)/(2*(s - 1)))) - erf(sqrt(log(s)/(2*(s - 1))))"
_CYCLE_CHAINS, _CYCLE_STEPS = 200, 1500


def gaussian_mixing(
    effort: Effort, kinetic: str = KINETIC_TIME, overdamped: str = OVERDAMPED_TIME
) -> Evidence:

    trials = []
    for eps in ("1e-2", "1e-8", "1e-32") if effort.thorough else ("1e-2", "1e-8"):
        scaling = mixing(kappa=_KAPPAS, epsilon=eps, digits=2)
        assert isinstance(scaling, KappaScaling)
        for kappa, row in zip(_KAPPAS, scaling.rows, strict=True):
            holds = True
            shown: dict[str, str] = {}
            for name, time, order in (
                ("OBABO", row.kinetic, kinetic),
                ("overdamped", row.overdamped, overdamped),
            ):
                ratio = time.most / as_ball(order, kappa=as_ball(kappa), eps=as_ball(eps))
                shown |= {name: str(time), f"{name} ratio": figure(ratio, 3)}
                holds &= 1 / 3 < ratio < 1
            trials.append(Trial({"kappa": kappa, "eps": eps}, shown, holds or None))
    return Findings(
        trials={"The exact mixing times, and their ratios to the stated orders": trials}
    ).sample("Every ratio lies between 1/3 and 1, up to `kappa = 1e8`.")


def bias_floor(effort: Effort, inflation: str = INFLATION) -> Evidence:

    m, kappa = sympy.symbols("m kappa", positive=True)
    law = stationary("OBABO")
    assert law is not None
    stiffest = law.subs({ALPHA: kappa * m, H: as_sympy(FASTEST_STEP, m=m, L=kappa * m)})
    wanted = sympy.diag(as_sympy(inflation, kappa=kappa) / (kappa * m), 1)
    steps = {
        f"the stiffest mode has the stationary covariance `[[({inflation})/L, 0], [0, 1]]`, "
        "whatever the friction": vanishes(stiffest - wanted)
    }
    with high_precision():
        floors = {
            text: figure(as_ball(_TV_OF_VARIANCES, s=as_ball(inflation, kappa=as_ball(text))))
            for text in ("10", "100", "1e4", "1e8")
        }
    return Findings(
        steps,
        values={"floor_at_kappa_100": floors["100"]},
        tables=(Table("The floor, in that mode alone", ("kappa", "TV"), tuple(floors.items())),),
        notes=(
            "So at this tuning the mixing time towards the target is infinite for small `eps`.",
        ),
    ).proof(f"From the stationary law. At `kappa = 100` that mode's TV is {floors['100']}.")


def _share_on_the_cycle(effort: Effort, scale: float) -> float:
    """Of noisy chains on the cycle's potential, stretched by `scale`, at the Gaussian tuning."""

    h = math.sqrt(2 / 13)
    rng = np.random.default_rng(effort.seed)
    first, second, _ = (scale * float(Fraction(point)) for point in CYCLE)

    def gradient(x: Any) -> Any:
        return 25 * x - 24 * scale * np.clip((x / scale - 0.99) / 1.02, 0, 1)

    step = step_under(gradient, "OBABO", math.log(9 / 4) / h, h, FLOATS)
    at_rest, moving = (step((first, speed), (0, 0))[0] for speed in (0, 1))
    x, v = first, (second - at_rest) / (moving - at_rest)
    for noise in rng.standard_normal((_CYCLE_STEPS, 2, _CYCLE_CHAINS)):
        x, v = step((x, v), noise)
    return float(np.mean(abs(x / first - 1) < 0.1))


def general_mixing(effort: Effort, scale: int = 100) -> Evidence:
    share = _share_on_the_cycle(effort, scale)
    trial = Trial(
        {"stretch": str(scale), "n": str(_CYCLE_STEPS), "chains": str(_CYCLE_CHAINS)},
        {"still on the cycle": f"{share:.0%}"},
        share > 0.9 or None,
    )
    cycle = cycle_findings()
    return replace(
        cycle,
        trials={"Noisy chains on that potential, tuned for `m = 1` and `L = 25`": [trial]},
        notes=(
            "The authors' summary leaves the question open, and with it contraction in `W_1` at "
            "the rate `1/sqrt(kappa)`. Bou-Rabee (arXiv:2608.25279) answers it in the negative "
            "for a fixed tuning and point starts.",
        ),
    ).open_question(
        "It ranges over all strongly convex potentials and all tunings. The tuning that is "
        "fastest on Gaussians fails on the potential of the claim heavy-ball-cycle, where noisy "
        "chains stay on the cycle."
    )
