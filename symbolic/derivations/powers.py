"""A^n for symbolic n, in every regime, by induction."""

from dataclasses import replace
from functools import cache

import sympy

from kinverify.model.schemes import Scheme
from kinverify.symbolic.derivations.checked_steps import Notation
from kinverify.symbolic.derivations.spectrum import ANY_SCHEME, DISCRIMINANT
from kinverify.symbolic.derivations.steps import (
    Ref,
    Section,
    Sentence,
    Step,
    at_least,
    equal,
    greater,
    lemma,
    less,
    proof,
    say,
)
from kinverify.symbolic.derivations.unit_eigenvalues import (
    NILPOTENT,
    PROJECTOR,
    SIGN,
    SIMPLE,
    Edge,
    any_matrix_with,
)
from kinverify.symbolic.equations import Equation
from kinverify.symbolic.symbols import (
    DET,
    MU,
    MU_MINUS,
    MU_PLUS,
    ONE,
    TRACE,
    A,
    Expression,
    N,
    minus,
    product,
    total,
)

POWER = sympy.MatPow(A, N)
_U = sympy.Function("u")


def prove_power(notation: Notation, sentence: Sentence, formula: Expression) -> Step:
    return notation.by_induction(sentence, equal(POWER, formula), {1: A}, lambda p: product(A, p))


def power_section(scheme: Scheme, scheme_edges: list[Edge]) -> Section:
    opening = say(
        "Let {} be the matrix of one step of {}, with the trace {}, the determinant {} and the "
        "eigenvalues {} and {}.",
        *(A, scheme.name, TRACE, DET, MU_PLUS, MU_MINUS),
    )
    recursion = say(
        "The Cayley-Hamilton theorem gives {}, from which {} follows by induction on {}. Each "
        "expression for {} has the same first terms and the same recurrence.",
        equal(sympy.MatPow(A, 2), total(product(TRACE, A), minus(DET, ONE))),
        *(Ref("power", "the first formula"), N, _U(N)),
    )
    splittings = dict.fromkeys(edge.splitting for edge in scheme_edges)
    steps = (
        Step(opening),
        *lemma("Powers", *general_power_steps()),
        *proof(Step(recursion)),
        *map(_at_unit_eigenvalue, splittings),
        *map(_edge_step, scheme_edges),
    )
    return Section("power", steps)


@cache
def general_power_steps() -> tuple[Step, ...]:
    def following(before: Expression, last: Expression) -> Expression:
        return TRACE * last - DET * before

    recurrence = equal(_U(N + 1), following(_U(N - 1), _U(N)))
    starts = (equal(_U(0), 0), equal(_U(1), 1))
    radius, angle = sympy.symbols("rho theta", positive=True)
    polar = (equal(DET, radius**2), equal(TRACE, 2 * radius * sympy.cos(angle)))

    def solve(notation: Notation, sentence: Sentence, formula: Expression) -> Step:
        return notation.by_induction(sentence, equal(_U(N), formula), {1: 1, 2: TRACE}, following)

    return (
        prove_power(
            ANY_SCHEME.define(recurrence, *starts),
            say("Let {}, {} and {}. Then for {},", *starts, recurrence, at_least(N, 1)),
            total(product(_U(N), A), minus(DET, _U(N - 1), ONE)),
        ).labelled("power"),
        solve(
            ANY_SCHEME,
            say(
                "For {}, as when there is friction and the curvature is not positive,",
                greater(DISCRIMINANT, 0),
            ),
            (MU_PLUS**N - MU_MINUS**N) / (MU_PLUS - MU_MINUS),
        ),
        solve(
            Notation({TRACE: 2 * MU, DET: MU**2}),
            say(
                "At critical damping, {}, with the double eigenvalue {},",
                *(equal(DISCRIMINANT, 0), equal(MU, TRACE / 2)),
            ),
            N * MU ** (N - 1),
        ),
        solve(
            Notation().define(*polar),
            say("For {} the scheme oscillates. With {} and {},", less(DISCRIMINANT, 0), *polar),
            radius ** (N - 1) * sympy.sin(N * angle) / sympy.sin(angle),
        ),
    )


@cache
def _at_unit_eigenvalue(splitting: Equation) -> Step:
    signs = (SIGN, sympy.S.One, -sympy.S.One)
    if splitting is SIMPLE:
        words = "If {} has a simple eigenvalue {}, equal to {} or {}, the other is {}, and"
        sentence = say(words, A, *signs, SIGN * DET)
        formula = total(PROJECTOR, product(DET**N, total(ONE, minus(PROJECTOR))))
    else:
        sentence = say("If {} has a double eigenvalue {}, equal to {} or {}, then", A, *signs)
        formula = total(ONE, product(N, NILPOTENT))
    for case in any_matrix_with(splitting):
        step = prove_power(case, sentence, product(SIGN**N, formula))
    return replace(step, equations=(splitting, *step.equations))


def _edge_step(edge: Edge) -> Step:
    name = edge.splitting.sides[0]
    shown = edge.notation.spelled_out(name)
    ending = say(" this scheme has {}" + (" and" if shown else "."), equal(SIGN, edge.sign))
    step = edge.notation.verify((*edge.opening, *ending), *shown)
    return replace(step, check="the eigenvalue, and each matrix shown")
