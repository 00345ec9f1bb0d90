"""OBABO's coalescence map under a general force: that it meets, and what its Jacobian is."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy
from flint import arb

from kinverify.model.formulas import names_in
from kinverify.model.parsing import parse_formula
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.simulation.couplings.coalescence import CoalescenceMap, coalescence_map
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.symbolic.symbols import GAMMA, SYMBOLS, Expression, H
from kinverify.verify.catalogue.cases import as_ball, case, figure, high_precision, parameter
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.general_force import in_turn, step_under
from kinverify.verify.catalogue.identities import as_sympy
from kinverify.verify.catalogue.non_markovian.claims import SECOND_MOMENT_BOUND, SHIFTS
from kinverify.verify.catalogue.non_markovian.meeting import force_free_gaps
from kinverify.verify.catalogue.statements import TWO_WELLS
from kinverify.verify.catalogue.three_routes import (
    FALSE_ALARM_RATE,
    NORMAL_APPROXIMATION,
    STANDARD_ERRORS,
    estimate,
    frequency,
    simulated,
)
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence

_CASE = case(gamma=1, h="0.5", n=6, potential=TWO_WELLS, gap="0.3,-0.1")
_ROUNDING = 1e-12


def _symbolic_step(shifts: Sequence[str]) -> tuple[Expression, list[Expression], Expression]:
    """The first chain's new position, its normals, and by how much the new gap misses its goal."""

    x, v, g0, g1, *noise = sympy.symbols("x v g0 g1 xi1 xi2")
    names = {name: sympy.Symbol(name) for name in ("x_0", "v_0", "x_1", "v_1", "D_0", "D_1")}
    eta = sympy.exp(-GAMMA * H / 2)
    constants = {"h": H, "eta": eta, "sigma": sympy.sqrt(1 - eta**2)}
    gradient = in_turn(g0, g1, g0 + names["D_0"], g1 + names["D_1"])
    step = step_under(gradient, "OBABO", GAMMA, H, SYMBOLS)
    added = [as_sympy(shift, **names, **constants) for shift in shifts]
    first = step((x, v), noise)
    second = step((x + names["x_0"], v + names["v_0"]), map(operator.add, noise, added))
    goal = sympy.Matrix([names["x_1"], names["v_1"]])
    return first[0], noise, sympy.Matrix(second) - sympy.Matrix(first) - goal


def _map_and_noise(effort: Effort, count: int, **changes: Any) -> tuple[CoalescenceMap, Array]:

    transport = coalescence_map(**_CASE | changes)
    rng = np.random.default_rng(effort.seed)
    return transport, rng.standard_normal((count, *transport.noise_shape))


def meets(effort: Effort, shifts: Sequence[str] = SHIFTS) -> Evidence:

    *_, miss = _symbolic_step(shifts)
    steps = {"with these shifts a step takes the gap to its goal, for any force": vanishes(miss)}
    straight = np.linspace([0.3, -0.1], [0, 0], int(_CASE["n"]) + 1)
    trials = []
    for name, trajectory in (("force-free", "force-free"), ("straight", straight)):
        transport, noise = _map_and_noise(effort, 1000, trajectory=trajectory)
        gaps = transport.second_path(transport(noise)) - transport.first_path(noise)
        left = float(abs(gaps[:, -1]).max())
        shown = {"largest final gap": f"below {_ROUNDING}" if left < _ROUNDING else figure(left, 2)}
        trials.append(Trial(_CASE | {"trajectory": name}, shown, left < _ROUNDING or None))
    return Findings(
        steps,
        {"The compiled map on 1,000 noises": trials},
        notes=(
            "The map of Chak and Monmarché is such a map along another trajectory. Their ansatz "
            "was not obtained; `simulate` takes any trajectory.",
        ),
    ).proof(
        "One step was composed with the values of the gradient as free symbols, so by induction "
        "the gap follows the trajectory to 0, for every potential and in each coordinate."
    )


def _two_wells_gradient(x: arb) -> arb:
    return x - 2 * x.sin()


def depends_on_earlier_steps(
    effort: Effort, gradient: Callable[[arb], arb] = _two_wells_gradient
) -> Evidence:
    point = case(gamma=1, h=1, n=2, potential=TWO_WELLS, start="0,0", gap="1,0")
    with high_precision():
        gamma, h = parameter(point, "gamma"), parameter(point, "h")
        eta = (-gamma * h / 2).exp()
        (x_0, _), (x_1, v_1), _ = force_free_gaps(point)
        known = {"h": h, "eta": eta, "sigma": (1 - eta**2).sqrt()}
        shifts = []
        for normal in (0, 1):
            x, _ = step_under(gradient, "OBABO", gamma, h, BALLS)([arb(0)] * 2, (normal, 0))
            force_gap = gradient(x + x_1) - gradient(x)
            shifts.append(as_ball(SHIFTS[1], x_0=x_0, x_1=x_1, v_1=v_1, D_1=force_gap, **known))
        shown = {f"first normal {k}": figure(shift) for k, shift in enumerate(shifts)}
    reproduce = "kinverify check coalescence-jacobian-as-printed"
    trial = Trial(point, shown, shifts[0].overlaps(shifts[1]), 0, reproduce)
    caption = "The shift of the first step's second normal, along the force-free trajectory"
    return Findings(trials={caption: [trial]}).counterexample(
        "A step's second shift depends on its own first normal, through the second kick: it is "
        f"`{'` or `'.join(shown.values())}` as that normal is 0 or 1, in ball arithmetic."
    )


def unit_triangular(effort: Effort, shifts: Sequence[str] = SHIFTS) -> Evidence:

    position, (_, second_normal), miss = _symbolic_step(shifts)
    steps = {
        "the map has the shifts of the claim coalescence-meets": vanishes(miss),
        "the first shift sees the noise only through `D_0`, which is fixed before the step": (
            "D_1" not in names_in(parse_formula(shifts[0], "statement"))
        ),
        "the second sees it only through the new position, which does not depend on the second "
        "normal": vanishes(position.diff(second_normal)),
    }
    transport, noise = _map_and_noise(effort, 20)
    excess = transport.jacobian(noise) - np.eye(noise[0].size)
    within_steps = excess[:, 1::2, ::2].diagonal(axis1=1, axis2=2)
    above = float(abs(np.triu(excess)).max())
    shown = {
        "on or above the diagonal": f"{above:g}",
        "within a step": figure(float(abs(within_steps).max()), 2),
    }
    caption = "The largest entry of the compiled map's Jacobian minus the identity, on 20 noises"
    return Findings(steps, {caption: [Trial(_CASE, shown, above == 0 or None)]}).proof(
        "Each shift depends only on normals drawn before its own. In more dimensions a half-step "
        "draws a vector, and the same holds by blocks."
    )


def second_moment(effort: Effort, bound: str = SECOND_MOMENT_BOUND) -> Evidence:
    trials = []
    for gap in ("0.03,0", "0.3,-0.1", "0,1"):
        transport, noise = _map_and_noise(effort, 10_000, gap=gap)
        costs = (transport.shift(noise) ** 2).sum(axis=(1, 2, 3))
        mean, stderr = float(costs.mean()), float(costs.std()) / math.sqrt(len(costs))
        usual, generous = (
            float(as_ball(bound, M=arb(mean + margin * stderr))) for margin in (0, STANDARD_ERRORS)
        )
        point = _CASE | {"gap": gap}
        run = simulated(effort, "non-markovian", point, pairs=30_000)
        shown = {"M": estimate(mean, stderr), bound: figure(usual, 2), "TV": frequency(run)}
        trials.append(Trial(point, shown, run.interval[0] <= generous, 2 * FALSE_ALARM_RATE))
    return Findings(
        trials={"The TV, as the simulated `P(not_met)`, and its bound": trials},
        notes=(
            "This is Lemma 15 with a unit triangular Jacobian. Sections 6.1 and 8 of the authors' "
            "summary print `sqrt(M)`, which is twice as large.",
            NORMAL_APPROXIMATION,
        ),
    ).sample(f"It holds on {len(trials)} gaps on a double well.")
