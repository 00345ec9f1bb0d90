"""A scheme's eigenvalues and eigenvectors, and how they approach the diffusion's."""

from functools import cache

import sympy

from kinverify.model.schemes import Scheme
from kinverify.symbolic.algebra.factoring import factored
from kinverify.symbolic.closed_forms import INVARIANTS
from kinverify.symbolic.derivations.checked_steps import Notation
from kinverify.symbolic.derivations.expansions import SERIES, require_small, truncated
from kinverify.symbolic.derivations.models import KINETIC, diffusion_of
from kinverify.symbolic.derivations.order import local_errors
from kinverify.symbolic.derivations.steps import (
    Ref,
    Section,
    Step,
    equal,
    lemma,
    less,
    proof,
    say,
    unequal,
)
from kinverify.symbolic.symbols import (
    ALPHA,
    DET,
    GAMMA,
    LAMBDA,
    LAMBDA_MINUS,
    LAMBDA_PLUS,
    MU,
    MU_MINUS,
    MU_PLUS,
    ONE,
    TRACE,
    A,
    Expression,
    H,
    Q,
    Remainder,
    column,
    minus,
    named_entries,
    pair,
    product,
    total,
)

DISCRIMINANT = TRACE**2 - 4 * DET
EIGENVALUES = tuple(
    equal(name, sympy.Mul(sympy.S.Half, TRACE + sign * sympy.sqrt(DISCRIMINANT), evaluate=False))
    for name, sign in ((MU_PLUS, 1), (MU_MINUS, -1))
)
ENTRIES = named_entries("a")
# What is proved in this notation holds for an arbitrary matrix A and symmetric Q.
ANY_SCHEME = Notation({A: ENTRIES, Q: named_entries("q", symmetric=True), **INVARIANTS}).define(
    *EIGENVALUES
)
_SLOPE = sympy.Symbol("s")


def spectrum_section(scheme: Scheme, notation: Notation) -> Section:
    steps = [_invariants(scheme, notation), *_eigenpairs()]
    if discriminant := notation.spelled_out(DISCRIMINANT):
        words = "The scheme oscillates when {}, and is critically damped when {}. Here"
        sentence = say(words, less(DISCRIMINANT, 0), equal(DISCRIMINANT, 0))
        steps.append(notation.verify(sentence, *discriminant))
    if diffusion_of(scheme) is KINETIC:
        steps += [*_force_free(notation), *_limit(scheme)]
    return Section("spectrum", tuple(steps))


def _invariants(scheme: Scheme, notation: Notation) -> Step:
    def chain(name: Expression) -> list[Expression]:
        return [name, INVARIANTS[name], *(e.sides[-1] for e in notation.spelled_out(name))]

    sentence = say(
        "The matrix {} of one step of {} has the trace and the determinant", A, scheme.name
    )
    return notation.verify(sentence, equal(*chain(TRACE)), equal(*chain(DET))).labelled(
        "invariants"
    )


@cache
def _eigenpairs() -> tuple[Step, ...]:
    (a_11, a_12), (a_21, a_22) = ENTRIES.tolist()
    vectors = (pair(a_12, MU - a_11), pair(MU - a_22, a_21))
    for value in (MU_PLUS, MU_MINUS):
        for vector in vectors:
            notation = ANY_SCHEME.assume({MU: value})
            notation.require(product(A, column(*vector)), product(MU, column(*vector)))
    statement = Step(
        say("The eigenvalues of {} are", A),
        EIGENVALUES,
        "each eigenvalue and eigenvector, for an arbitrary matrix",
    )
    words = "With entries {}, an eigenvalue {} has the eigenvector {}, or {} if that is zero."
    argument = say(
        "By {} the characteristic polynomial is {}, and each vector is annihilated by one row of "
        "{}.",
        Ref("invariants", "the definitions of the trace and the determinant"),
        *(MU**2 - TRACE * MU + DET, total(A, minus(MU, ONE))),
    )
    return (
        *lemma("Eigenvalues", statement, Step(say(words, sympy.Symbol("a_ij"), MU, *vectors))),
        *proof(Step(argument)),
    )


def _force_free(notation: Notation) -> list[Step]:
    """With no force, the direction that decays at the rate of the friction."""
    free = notation.assume({ALPHA: 0})
    if free.is_zero(ENTRIES[0, 1]) or free.is_zero(1 - DET):
        return []
    slope = free.shortest((DET - ENTRIES[0, 0]) / ENTRIES[0, 1])
    if slope is None:
        return []
    free = free.assume({_SLOPE: slope})
    free.require(product(A, column(1, 0)), column(1, 0))
    free.require(product(A, column(1, _SLOPE)), product(DET, column(1, _SLOPE)))
    sentence = say(
        "For {} the eigenvalue {} has the eigenvector {}, and the eigenvalue {} has {} with",
        *(equal(ALPHA, 0), sympy.S.One, pair(1, 0), DET, pair(1, _SLOPE)),
    )
    return [Step(sentence, (equal(_SLOPE, slope),), "both eigenvectors, by multiplying out")]


def _limit(scheme: Scheme) -> tuple[Step, ...]:
    """First-order perturbation of an eigenvalue of e^(hM) by the scheme's leading error."""
    step = truncated(scheme)
    if step is None or (first := local_errors(scheme).transition) is None:
        return ()
    power, error = first
    if power <= 1:
        words = "The scheme is not consistent with the diffusion, so {} does not approach {} to "
        words += "first order in {} for all parameters."
        return (Step(say(words, MU, sympy.exp(LAMBDA * H), H)),)
    on_spectrum = {ALPHA: -LAMBDA * (LAMBDA + GAMMA)}
    left, right = column(LAMBDA + GAMMA, 1), column(1, LAMBDA)
    shift = left.dot(error * right) / left.dot(right)
    tilt = shift - (error * right)[0]
    value = sympy.exp(LAMBDA * H) + factored(shift * H**power, on_spectrum)
    slope = LAMBDA + factored(tilt * H ** (power - 1), on_spectrum)
    residual = total(product(A, column(1, slope)), minus(value, column(1, slope)))
    require_small(residual, {A: step.transition, **on_spectrum}, power + 1)
    sentence = say(
        "Let {} be either eigenvalue of the diffusion, with {}. As {} falls to zero, the scheme "
        "has an eigenvalue {} with an eigenvector {}, where",
        *(LAMBDA, unequal(LAMBDA_PLUS, LAMBDA_MINUS), H, MU, pair(1, _SLOPE)),
    )
    equations = (
        equal(MU, value + Remainder(H ** (power + 1))),
        equal(_SLOPE, slope + Remainder(H**power)),
    )
    argument = (
        "Substitute both expansions in the eigenvalue equation, and compare the powers of {}."
    )
    return (
        *lemma("Small steps", Step(sentence, equations, f"{SERIES} of the eigenvalue equation")),
        *proof(Step(say(argument, H))),
    )
