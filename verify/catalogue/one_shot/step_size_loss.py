"""What the iterated one-shot coupling loses against the exact TV as the step shrinks."""

import sympy
from flint import arb

from kinverify.symbolic.algebra.signs import is_positive
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.symbolic.closed_forms import covariance, inverse_form, transition
from kinverify.symbolic.symbols import ALPHA, GAMMA, H, N
from kinverify.verify.catalogue.cases import (
    HUGE_CONSTANT,
    Case,
    as_ball,
    at_most,
    case,
    close,
    command,
    figure,
    high_precision,
    parameter,
)
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.identities import as_sympy, small_step_limit
from kinverify.verify.catalogue.one_shot.claims import LOSS, OBABO_SLOPE, OSCILLATING_LOSS, SCALED
from kinverify.verify.catalogue.three_routes import precise
from kinverify.verify.catalogue.tv_bounds.fast_gap import horizon
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence

_SLOW_PART = "1 - gamma*h/(2*sinh(gamma*h/2))"


def _scaled(point: Case, probability: arb) -> arb:
    return parameter(point, "h") * (parameter(point, "gamma") * horizon(point)).exp() * probability


def loss_limit(effort: Effort, scheme: str, slope: str, constant: str) -> Evidence:

    gap = sympy.Matrix([1, as_sympy(slope, gamma=GAMMA, h=H).rewrite(sympy.exp)])
    decay, x = sympy.exp(-GAMMA * H), sympy.Symbol("x")
    cost = inverse_form(covariance(scheme).subs(ALPHA, 0), gap)
    theta = (decay ** (-2 * N) - 1) / (1 - decay**2) / cost
    squared_limit = small_step_limit(H**2 * cost * (1 - decay**2)) / (2 * sympy.pi)
    steps = {
        "a step multiplies the gap by `exp(-gamma*h)`": vanishes(
            transition(scheme).subs(ALPHA, 0) * gap - decay * gap
        ),
        "`Theta_n` is then a geometric sum, by induction": vanishes(theta.subs(N, 0))
        and vanishes(theta - theta.subs(N, N - 1) - decay ** (-2 * N) / cost),
        "`P(not_met)*sqrt(2*pi*Theta_n)` tends to 1 as `Theta_n` grows": vanishes(
            sympy.erf(x / sympy.sqrt(8)).diff(x).subs(x, 0) ** 2 * 2 * sympy.pi - 1
        ),
        f"the resulting constant tends to `{constant}` as `h` falls to 0": vanishes(
            squared_limit - as_sympy(constant) ** 2
        ),
    }
    trials = []
    with high_precision():
        for h, n in (("0.1", "100"), ("0.01", "1000"), ("0.001", "10000")):
            point = case(scheme, gamma=2, h=h, n=n, alpha=0, gap="fast")
            scaled, limit = _scaled(point, precise(point, "one_shot")[0]), as_ball(constant)
            shown = {"scaled P(not_met)": figure(scaled, 8), constant: figure(limit, 8)}
            holds = close(scaled, limit, 2 * float(h)) or None
            trials.append(Trial(point, shown, holds, 0, command("exact", point)))
    note = "The authors' summary gives the order. The constant is derived here."
    return Findings(steps, {f"`{SCALED}` at `T = 10`": trials}, notes=(note,)).proof(
        "Theorem 5.1 gives a geometric sum, whose limit was taken exactly."
    )


def loss_read_for_obabo(effort: Effort, gap: str = "1,-1", slow: str = _SLOW_PART) -> Evidence:

    conserved = sympy.Matrix([[1, -1 / as_sympy(OBABO_SLOPE, gamma=GAMMA, h=H)]])
    part = as_sympy(slow, gamma=GAMMA, h=H)
    steps = {
        "a step conserves the gap in `x + h*v/(2*sinh(gamma*h/2))`, which is a random walk, so "
        "from a non-zero gap in it TV decays only as `T^(-1/2)`": vanishes(
            conserved * transition("OBABO").subs(ALPHA, 0) - conserved
        )
        and is_positive((conserved * covariance("OBABO").subs(ALPHA, 0) * conserved.T)[0]),
        f"that gap is `dx` times `{slow}`, which is about `(gamma*h)^2/24`": vanishes(
            conserved[0] - GAMMA * conserved[1] - part
        )
        and vanishes(small_step_limit(part / (GAMMA * H) ** 2) - sympy.Rational(1, 24)),
    }
    trials = []
    with high_precision():
        for n in (400, 200, 100):
            point = case(gamma=1, h="0.1", n=n, alpha=0, gap=gap)
            one_shot, tv = precise(point, "one_shot", "tv")
            least = _scaled(point, one_shot)
            shown = {"TV": figure(tv), "P(not_met)": figure(one_shot), "least C": figure(least)}
            trials.append(
                Trial(point, shown, at_most(least, HUGE_CONSTANT), 0, command("exact", point))
            )
    return Findings(steps, {"The least constant for each horizon": trials}).counterexample(
        "This gap is the diffusion's fast direction and not OBABO's, so a slow part is left, and "
        f"no `C` serves all `T`. This case needs `C >= {trials[0].shown['least C']}`."
    )


def _loss_trials(alpha: str, loss: str, *, spread: float) -> list[Trial]:
    """The ratio to the TV, over `loss`, must stay within a factor `spread` of its first value."""
    trials: list[Trial] = []
    first = None
    for h, per_unit in (("0.1", 10), ("0.01", 100), ("0.001", 1000)):
        for time in (40, 400):
            point = case(gamma=1, h=h, n=time * per_unit, alpha=alpha, gap="1,0")
            one_shot, tv = precise(point, "one_shot", "tv")
            scaled = one_shot / tv / as_ball(loss, h=parameter(point, "h"))
            first = scaled if first is None else first
            shown = {
                "TV": figure(tv),
                "P(not_met)/TV": figure(one_shot / tv, 5),
                f"over {loss}": figure(scaled, 4),
            }
            holds = at_most(abs((scaled / first).log()), as_ball(f"log({spread})")) or None
            trials.append(Trial(point, shown, holds, 0, command("exact", point)))
    return trials


def advantage(
    effort: Effort, loss: str = LOSS, oscillating_loss: str = OSCILLATING_LOSS
) -> Evidence:
    with high_precision():
        trials = {
            "Without oscillation": _loss_trials("3/16", loss, spread=1.01),
            "With oscillation": _loss_trials("1", oscillating_loss, spread=3),
        }
    return Findings(
        trials=trials,
        notes=(
            "The authors' summary says that one-shot misses the sharp asymptotic rate. That is "
            "so where `h` falls to 0 first. At a fixed `h` the loss is a bounded factor.",
        ),
    ).sample(
        "The ratio keeps its size while the horizon grows tenfold, and scales as stated over "
        "three step sizes, in ball arithmetic, for one friction, one gap and two curvatures."
    )
