"""The scheme `exact`: the diffusion's own kernel on a quadratic potential, sampled every h."""

import sympy
from sympy import MatrixSymbol, Symbol

from kinverify.model.schemes import Scheme
from kinverify.symbolic import closed_forms
from kinverify.symbolic.derivations import diffusion
from kinverify.symbolic.derivations.checked_steps import Notation
from kinverify.symbolic.derivations.control import control_steps
from kinverify.symbolic.derivations.coupling import one_shot_section, section, tv_section
from kinverify.symbolic.derivations.diffusion import COVARIANCE, PROPAGATOR
from kinverify.symbolic.derivations.dynamics import dynamics_steps
from kinverify.symbolic.derivations.models import QUADRATIC
from kinverify.symbolic.derivations.steps import Section, Step, at_least, equal, greater, say
from kinverify.symbolic.symbols import (
    ALPHA,
    GAMMA,
    GRAMIAN,
    LAMBDA,
    LAMBDA_MINUS,
    LAMBDA_PLUS,
    MU_MINUS,
    MU_PLUS,
    ZERO,
    A,
    Expression,
    H,
    N,
    Q,
    S,
    T,
    column,
    named_entries,
    pair,
    product,
    sandwich,
    total,
)

# The noise reaches the position through the velocity, which is Kalman's rank condition.
ALWAYS_INVERTIBLE = say(
    "Let {}; the diffusion's Gramian {} is then invertible.", at_least(N, 1), GRAMIAN
)


def exact_sections(scheme: Scheme) -> list[Section]:
    noise, entries = MatrixSymbol("B", 2, 2), named_entries("q", symmetric=True)
    root = equal(noise, closed_forms.triangular_root(entries))
    Notation().define(root).require(product(noise, sympy.Transpose(noise)), entries)
    sentence = say(
        "On the potential {} one step therefore has the matrix {} and the covariance {}, which are "
        "the diffusion's. With {} for the entries of {}, a noise matrix is",
        *(QUADRATIC, equal(A, _at(PROPAGATOR, "h")), equal(Q, _at(COVARIANCE, "h"))),
        *(Symbol("q_ij"), Q),
    )
    roots = diffusion.NOTATION.assume(diffusion.eigenvalues())
    stable = roots.verify(
        say(
            "The diffusion is stable when both eigenvalues of its drift have negative real parts, "
            "that is, exactly when {}, since",
            greater(ALPHA, 0),
        ),
        equal(LAMBDA_PLUS + LAMBDA_MINUS, -GAMMA),
        equal(LAMBDA_PLUS * LAMBDA_MINUS, ALPHA),
    )
    balance, solution = equal(diffusion.spreading(S), ZERO), equal(S, diffusion.equilibrium())
    roots.define(solution).require(*balance.sides)
    words = "For {} the law tends to the centred Gaussian whose covariance solves {}:"
    stationary = Step(
        say(words, greater(ALPHA, 0), balance), (solution,), "it solves that equation"
    )
    power, gramian = _semigroup_steps()
    return [
        Section(
            "flows",
            (*dynamics_steps(scheme), Step(sentence, (root,), "its square is the covariance")),
        ),
        diffusion.diffusion_section(),
        Section("spectrum", (_exact_eigenvalues(),)),
        Section("stability", (stable,)),
        Section("stationary", (stationary,)),
        Section("power", (power,)),
        Section("gramian", (gramian,)),
        section("control", *control_steps(2, ALWAYS_INVERTIBLE)),
        tv_section(2, ALWAYS_INVERTIBLE),
        one_shot_section(2),
        Section("order", (Step(say("This kernel has no error at any step.")),)),
    ]


def _at(matrix: Expression, time: str) -> Expression:
    return MatrixSymbol(matrix.name.replace("_t", f"_{time}"), 2, 2)


def _in_regime(regime: str, matrix: Expression, time: Expression) -> Expression:
    return matrix.subs(diffusion.motion(diffusion.oscillator()[regime])).subs(T, time)


def _exact_eigenvalues() -> Step:
    equations = []
    for name, rate in ((MU_PLUS, LAMBDA_PLUS), (MU_MINUS, LAMBDA_MINUS)):
        equations.append(equal(name, sympy.exp(H * rate)))
        for regime, value in (("real", rate), ("critical", -GAMMA / 2)):
            flow, vector = _in_regime(regime, diffusion.propagator(), H), column(1, value)
            stretched = product(equations[-1].sides[1].subs(rate, value), vector)
            diffusion.regimes()[regime][1].require(product(flow, vector), stretched)
    sentence = say(
        "The matrix {} of one step has the diffusion's eigenvectors {}, with the eigenvalues",
        A,
        pair(1, LAMBDA),
    )
    return Step(sentence, tuple(equations), "by multiplying out, for distinct and for double roots")


def _semigroup_steps() -> tuple[Step, Step]:
    flow, spread = (_at(matrix, "(t+h)") for matrix in (PROPAGATOR, COVARIANCE))
    flows = equal(flow, product(A, PROPAGATOR))
    spreads = equal(spread, total(sandwich(A, COVARIANCE), Q))
    for regime, (_, notation) in diffusion.regimes().items():
        gramian = diffusion.free_covariance() if regime == "free" else diffusion.covariance()
        for time, names in ((T, (PROPAGATOR, COVARIANCE)), (H, (A, Q)), (T + H, (flow, spread))):
            values = (_in_regime(regime, form, time) for form in (diffusion.propagator(), gramian))
            notation = notation.assume(dict(zip(names, values, strict=True)))
        notation.verify((), flows, spreads)
    check = "an exact identity in each regime"
    power, gramian = (
        equal(sympy.MatPow(A, N), _at(PROPAGATOR, "(nh)")),
        equal(GRAMIAN, _at(COVARIANCE, "(nh)")),
    )
    return (
        Step(
            say("The matrix of one step has the powers {}, by induction, since", power),
            (flows,),
            check,
        ),
        Step(
            say("The covariance after {} steps is {}, by induction, since", N, gramian),
            (spreads,),
            check,
        ),
    )
