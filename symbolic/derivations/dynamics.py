"""What a derivation and a theorem start from: the diffusion, and the scheme's update rules."""

from functools import cache

import sympy
from sympy import ImmutableMatrix, Symbol

from kinverify.model.flows import Flow, Stage, is_absent
from kinverify.model.schemes import Scheme
from kinverify.symbolic.algebra.factoring import factored
from kinverify.symbolic.derivations.models import KOLMOGOROV, OVERDAMPED, diffusion_of
from kinverify.symbolic.derivations.steps import Cite, Step, equal, say
from kinverify.symbolic.equations import Equation
from kinverify.symbolic.sizes import width
from kinverify.symbolic.symbols import GAMMA, SYMBOLS, Call, Differential, Expression, H, InOrder, T

_NOISE, _POTENTIAL = Symbol("xi"), Symbol("U")


def dynamics_steps(scheme: Scheme) -> tuple[Step, ...]:
    """Definitions, for any potential in any dimension. They have nothing to check."""
    return diffusion_step(scheme), scheme_step(scheme)


def diffusion_step(scheme: Scheme) -> Step:
    """The equation that a scheme with this state and these parameters approximates."""
    x, v, w = map(Symbol, ("x_t", "v_t", "W_t"))
    dt, dw = Differential(T), Differential(w)
    force = Call(Symbol("grad_U"), x)
    motion = equal(Differential(x), _terms((v, dt)))
    if diffusion_of(scheme) is OVERDAMPED:
        words = say("Consider the overdamped Langevin diffusion with potential {}", _POTENTIAL)
        equations = [equal(Differential(x), _terms((-1, force, dt), (sympy.sqrt(2), dw)))]
    elif diffusion_of(scheme) is KOLMOGOROV:
        words = say("Consider the Kolmogorov diffusion")
        equations = [motion, equal(Differential(v), dw)]
    else:
        words = say(
            "Consider the kinetic Langevin diffusion {} with potential {} and friction {}",
            *(Cite("leimkuhler-matthews"), _POTENTIAL, GAMMA),
        )
        noise = sympy.sqrt(2 * GAMMA, evaluate=False)
        change = _terms((-1, force, dt), (-GAMMA, v, dt), (noise, dw))
        equations = [motion, equal(Differential(v), change)]
    sentence = (*words, *say(", driven by a standard Brownian motion {}:", w))
    return Step(sentence, tuple(equations)).named("diffusion")


def scheme_step(scheme: Scheme) -> Step:
    if not scheme.flows:
        return Step(say("One step follows the diffusion exactly for the time {}.", H))
    stages = dict(zip(scheme.flows, scheme.stages(GAMMA, H, SYMBOLS), strict=True))
    rules = [_rules(flow, stage, scheme) for flow, stage in stages.items()]
    letters = "".join(flow.letter for flow in scheme.flows)
    order = "from left to right" if letters == scheme.name else f"in the order {letters}"
    applies = f"applies the following maps, {order}" if scheme.flows[1:] else "is as follows"
    sentence = [*say("One step of size {} of the scheme ", H), f"{scheme} {applies}."]
    if any(stage.normals and not _is_correlated(stage) for stage in stages.values()):
        sentence += say(" Each map that has a {} draws it afresh, as a standard normal.", _NOISE)
    if any(_is_correlated(stage) for stage in stages.values()):
        sentence += say(
            " The pair {} is drawn afresh for each coordinate, centred Gaussian with the "
            "covariance shown.",
            equal(Symbol("zeta"), sympy.Tuple(*_pair())),
        )
    if any(sum(rule.relation != "=" for rule in each) > 1 for each in rules):
        sentence += say(" Within a map, each right side takes the old values.")
    if scheme.memory:
        sentence += say(
            " The noise {} is carried to the next step, and starts as a fresh draw.", Symbol("r")
        )
    return Step(tuple(sentence), tuple(rule for each in rules for rule in each)).named("scheme")


def _is_correlated(stage: Stage[Expression]) -> bool:
    return not (is_absent(stage.var_x) or is_absent(stage.var_v))


def _pair() -> tuple[Expression, Expression]:
    return Symbol("zeta_x"), Symbol("zeta_v")


def _rules(flow: Flow, stage: Stage[Expression], scheme: Scheme) -> list[Equation]:
    """The new value of each coordinate that the map changes, in terms of the old ones."""
    state = list(map(Symbol, scheme.state))
    rows, forces = stage.matrix(0, scheme.state), stage.force_column(scheme.state)
    spread = stage.covariance(scheme.state)
    rules = []
    for index, (name, row, force) in enumerate(zip(state, rows, forces, strict=True)):
        terms = [(_short(weight), part) for weight, part in zip(row, state, strict=True)]
        terms.append((-_short(force), Call(Symbol("grad_U"), state[0])))
        if _is_correlated(stage) and index < len(_pair()):
            terms.append((1, _pair()[index]))
        elif not is_absent(spread[index][index]):
            # Two coordinates that draw in one map draw independently.
            noise = _NOISE if stage.normals == 1 else Symbol(f"xi_{name}")
            terms.append((sympy.sqrt(_short(spread[index][index]), evaluate=False), noise))
        terms = [term for term in terms if term[0] != 0]
        if terms != [(1, name)]:
            rules.append(
                Equation((name, _terms(*terms)), "←", flow.letter * bool(scheme.flows[1:]))
            )
    if _is_correlated(stage):
        covariance = ImmutableMatrix(stage.covariance()).applyfunc(_short)
        rules.append(equal(Call(Symbol("Cov"), Symbol("zeta")), covariance))
    return rules


@cache
def _short(coefficient: Expression) -> Expression:
    value = sympy.sympify(coefficient)
    return min(factored(value), sympy.expand(value), key=width)


def _terms(*terms: tuple[Expression, ...]) -> Expression:
    return InOrder(*(sympy.Tuple(*term) for term in terms))
