"""The diffusion itself on a quadratic potential: eigenvalues, propagator and Gramian."""

from dataclasses import replace
from functools import cache

import sympy
from sympy import ImmutableMatrix, MatrixSymbol, Symbol

from kinverify.symbolic.algebra.factoring import factored
from kinverify.symbolic.derivations.checked_steps import Notation
from kinverify.symbolic.derivations.models import KINETIC, QUADRATIC
from kinverify.symbolic.derivations.steps import (
    Ref,
    Section,
    Sentence,
    Step,
    equal,
    greater,
    lemma,
    less,
    proof,
    say,
    unequal,
)
from kinverify.symbolic.equations import Equation
from kinverify.symbolic.sizes import width
from kinverify.symbolic.symbols import (
    ALPHA,
    GAMMA,
    LAMBDA,
    LAMBDA_MINUS,
    LAMBDA_PLUS,
    ONE,
    ZERO,
    Applied,
    Differential,
    Exponential,
    Expression,
    M,
    T,
    column,
    named_entries,
    pair,
    product,
    squares,
    symmetrised,
    total,
)

DRIFT, NOISE_RATE = KINETIC.drift, KINETIC.noise_rate
PROPAGATOR, COVARIANCE, RATE = (MatrixSymbol(name, 2, 2) for name in ("Phi_t", "Sigma_t", "D"))
# The position and the velocity at time t of the damped oscillator that starts at (0, 1).
POSITION, VELOCITY = sympy.symbols("y_t w_t", real=True)
FREQUENCY = sympy.Symbol("omega", positive=True)
CRITICAL = GAMMA**2 / 4

NOTATION = Notation({M: DRIFT, RATE: NOISE_RATE})
_UNKNOWNS = dict(
    zip(
        (POSITION, VELOCITY),
        zip((0, 1), DRIFT * column(POSITION, VELOCITY), strict=True),
        strict=True,
    )
)


@cache
def eigenvalues() -> dict[Expression, Expression]:
    """λ+ and λ-, as the roots of the drift matrix's characteristic polynomial."""
    root = sympy.sqrt(DRIFT.trace() ** 2 - 4 * DRIFT.det())
    return {LAMBDA_PLUS: (DRIFT.trace() + root) / 2, LAMBDA_MINUS: (DRIFT.trace() - root) / 2}


@cache
def propagator() -> Expression:
    """e^(tM) in y_t and w_t. It is a combination of I and M, with (y_t, w_t) as second column."""
    return ImmutableMatrix(POSITION * DRIFT + (VELOCITY - DRIFT.trace() * POSITION) * sympy.eye(2))


@cache
def equilibrium() -> Expression:
    """The solution S of M S + S M' + D = 0."""
    unknown = named_entries("s", symmetric=True)
    balance = DRIFT * unknown + unknown * DRIFT.T + NOISE_RATE
    names = sorted(unknown.free_symbols, key=str)
    (solution,) = sympy.linsolve(list(balance), names)
    return unknown.xreplace(dict(zip(names, solution, strict=True)))


@cache
def covariance() -> Expression:
    """The Gramian in y_t and w_t, for alpha != 0."""
    spread = equilibrium() - propagator() * equilibrium() * propagator().T
    return spread.applyfunc(
        lambda entry: min(sympy.collect(entry, 1 / ALPHA), sympy.expand(entry), key=width)
    )


@cache
def free_covariance() -> Expression:
    """The Gramian for alpha = 0, as the integral of Phi_s D Phi_s'."""
    flow = propagator().subs(ALPHA, 0).subs(motion(oscillator()["free"]))
    decay = sympy.exp(-GAMMA * T)

    def integral(entry: Expression) -> Expression:
        powers = sympy.Poly(entry.subs(decay, LAMBDA), LAMBDA).terms()
        return sum(part * ((1 - decay**k) / (k * GAMMA) if k else T) for (k,), part in powers)

    return factored((flow * NOISE_RATE * flow.T).applyfunc(integral))


@cache
def oscillator() -> dict[str, Expression]:
    """y_t in each regime: the divided difference of e^(λt) over the eigenvalues, and its limits."""
    real = (sympy.exp(LAMBDA_PLUS * T) - sympy.exp(LAMBDA_MINUS * T)) / (LAMBDA_PLUS - LAMBDA_MINUS)
    envelope = sympy.exp(DRIFT.trace() * T / 2)
    return {
        "real": real,
        "critical": T * envelope,
        "oscillating": envelope * sympy.sin(FREQUENCY * T) / FREQUENCY,
        "free": factored(real.subs(eigenvalues()).subs(ALPHA, 0)),
    }


def motion(position: Expression) -> dict[Expression, Expression]:
    return {POSITION: position, VELOCITY: sympy.factor_terms(position.diff(T))}


@cache
def kernel(time: Expression) -> tuple[Expression, Expression]:
    """The transition matrix and the covariance over a time, piecewise over the regimes."""
    known = {**eigenvalues(), FREQUENCY: sympy.sqrt(ALPHA - CRITICAL)}
    conditions = {"critical": sympy.Eq(ALPHA, CRITICAL), "real": ALPHA < CRITICAL}

    def piecewise(matrix: Expression, *first: tuple[Expression, Expression]) -> Expression:
        cases = list(first)
        for regime in ("critical", "real", "oscillating"):
            case = matrix.subs(motion(oscillator()[regime])).subs(known)
            cases.append((case, conditions.get(regime, True)))
        entries = [sympy.Piecewise(*((case[k], when) for case, when in cases)) for k in range(4)]
        return ImmutableMatrix(2, 2, entries).xreplace({T: time})

    return piecewise(propagator()), piecewise(covariance(), (free_covariance(), sympy.Eq(ALPHA, 0)))


@cache
def eigenvalue_step() -> Step:
    equations = [equal(name, value) for name, value in eigenvalues().items()]
    notation = NOTATION.define(*equations)
    for value in eigenvalues():
        notation.require(product(M, column(1, value)), product(value, column(1, value)))
    return Step(
        say("The eigenvalues of {}, each with the eigenvector {}, are", M, pair(1, LAMBDA)),
        tuple(equations),
        "each eigenvalue and eigenvector, by multiplying out",
    )


@cache
def regimes() -> dict[str, tuple[Sentence, Notation]]:
    """How each regime is introduced, and what holds in it."""
    frequency = equal(FREQUENCY, sympy.sqrt(ALPHA - CRITICAL))
    return {
        "real": (
            say("For {}, which includes negative curvature,", less(ALPHA, CRITICAL)),
            NOTATION.assume(eigenvalues()),
        ),
        "critical": (
            say("At critical damping, {},", equal(ALPHA, CRITICAL)),
            NOTATION.assume({ALPHA: CRITICAL}),
        ),
        "oscillating": (
            say("For {} the motion oscillates, and with {},", greater(ALPHA, CRITICAL), frequency),
            NOTATION.define(frequency),
        ),
        "free": (say("With no force, {},", equal(ALPHA, 0)), NOTATION.assume({ALPHA: 0})),
    }


def _regime_step(regime: str) -> Step:
    sentence, notation = regimes()[regime]
    solution = motion(oscillator()[regime])
    both = equal(column(*solution), column(*solution.values()))
    step = notation.by_differential_equation(sentence, both, column(0, 1), lambda z: product(M, z))
    return replace(step, equations=tuple(map(equal, *both.sides)))


def spreading(gramian: Expression) -> Expression:
    drift, rate = squares("M D", gramian.rows)
    return total(*symmetrised(drift, gramian).args, rate)


@cache
def diffusion_section() -> Section:
    setting = say(
        "On the potential {} the kinetic Langevin diffusion {} is linear. Its drift matrix, and "
        "the covariance that its noise adds in unit time, are",
        *(QUADRATIC, Ref("diffusion", "with unit mass")),
    )
    motion_words = "Let {} be the noise-free motion that starts at {}. The propagator is"
    growth = say(
        "The covariance {} after the time {} from a point is, for {},",
        *(COVARIANCE, T, unequal(ALPHA, 0)),
    )
    unique = "Each formula solves the linear equation {}, and has the right initial value."
    steps = (
        Step(setting, (equal(M, DRIFT), equal(RATE, NOISE_RATE))),
        eigenvalue_step(),
        *lemma(
            "Propagator",
            NOTATION.by_differential_equation(
                say(motion_words, pair(POSITION, VELOCITY), pair(0, 1)),
                equal(PROPAGATOR, Exponential(product(T, M)), propagator()),
                ONE,
                lambda flow: product(M, flow),
                _UNKNOWNS,
            ).labelled("propagator"),
            *map(_regime_step, regimes()),
        ),
        *proof(Step(say(unique, _changes(PROPAGATOR, product(M, PROPAGATOR))))),
        *lemma(
            "Covariance of the diffusion",
            NOTATION.by_differential_equation(
                growth, equal(COVARIANCE, covariance()), ZERO, spreading, _UNKNOWNS
            ).labelled("diffusion-covariance"),
            NOTATION.assume({ALPHA: 0}).by_differential_equation(
                say("For {},", equal(ALPHA, 0)),
                equal(COVARIANCE, free_covariance()),
                ZERO,
                spreading,
            ),
        ),
        *proof(Step(say(unique, _changes(COVARIANCE, spreading(COVARIANCE))))),
    )
    return Section("diffusion", steps)


def _changes(name: Expression, rate: Expression) -> Equation:
    return equal(Differential(Symbol(name.name)), Applied(rate, Differential(T)))
