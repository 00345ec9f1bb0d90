"""The controllability Gramian for symbolic n, in every regime, by induction."""

from dataclasses import replace
from functools import cache

import sympy
from sympy import MatrixSymbol

from kinverify.model.schemes import Scheme
from kinverify.symbolic.closed_forms import MARGINS, STATIONARY
from kinverify.symbolic.derivations.checked_steps import Notation, fits
from kinverify.symbolic.derivations.powers import POWER
from kinverify.symbolic.derivations.spectrum import ANY_SCHEME
from kinverify.symbolic.derivations.stability import BALANCE, why_never_stable
from kinverify.symbolic.derivations.steps import (
    Ref,
    Section,
    Sentence,
    Step,
    at_least,
    equal,
    lemma,
    proof,
    say,
    unequal,
)
from kinverify.symbolic.derivations.unit_eigenvalues import (
    DOUBLE,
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
    GRAMIAN,
    MU_MINUS,
    MU_PLUS,
    ONE,
    TRACE,
    ZERO,
    A,
    Expression,
    K,
    N,
    Q,
    S,
    minus,
    named_entries,
    product,
    sandwich,
    total,
)

_SUM = MatrixSymbol("F_n", 2, 2)
_G = sympy.Function("g")
_PARTS = tuple(MatrixSymbol(f"R_{k}", 2, 2) for k in range(3))


def prove_gramian(
    notation: Notation, sentence: Sentence, formula: Expression, name: Expression = GRAMIAN
) -> Step:
    return notation.by_induction(
        sentence, equal(name, formula), {0: ZERO}, lambda g: total(sandwich(A, g), Q)
    )


def _both_ways(left: Expression, right: Expression) -> Expression:
    """left Q right' + right Q left'."""

    def one_way(first: Expression, last: Expression) -> Expression:
        factors = (first, Q, sympy.Transpose(last) if last != ONE else ONE)
        return product(*(factor for factor in factors if factor != ONE))

    return total(one_way(left, right), one_way(right, left))


def gramian_section(
    scheme: Scheme, notation: Notation, scheme_edges: list[Edge], condition: Sentence
) -> Section:
    """`condition` is the hypothesis under which the Gramian is invertible, if it ever is."""
    # With memory the sum is not the covariance, which has a term for the first step besides.
    name = _SUM if scheme.memory else GRAMIAN
    summed = equal(name, sympy.Sum(sandwich(sympy.MatPow(A, K), Q), (K, 0, N - 1)))
    words = (
        "Let a step of {} have the matrix {}, with the trace {} and the determinant {}, and add "
        "the covariance {}. Over {} steps these covariances add up to"
    ) + " the controllability Gramian" * (name is GRAMIAN)
    steps = [Step(say(words, scheme.name, A, TRACE, DET, Q, N), (summed,)).labelled("gramian")]
    if notation.is_zero(Q):
        steps.append(Step(say("This scheme has no noise, so {}.", equal(name, ZERO))))
        return Section("gramian", tuple(steps))
    recursion = equal(MatrixSymbol(f"{name.name[0]}_(n+1)", 2, 2), total(sandwich(A, name), Q))
    words = "By {} the sum is zero for {} and obeys {}, as does each expression."
    induction = proof(Step(say(words, Ref("gramian", "its definition"), equal(N, 0), recursion)))
    if not why_never_stable(notation):
        steps += [*lemma("Gramian", stationary_form_step(name)), *induction]
        if condition and not scheme.memory:
            steps.append(energy_matrix_step(condition))
    steps += [*lemma("Gramian in the remaining cases", *edge_form_steps(name)), *induction]
    steps += [step for edge in scheme_edges for step in _edge_steps(edge, name)]
    if scheme.memory:
        steps.append(_first_step_correction())
    return Section("gramian", tuple(steps))


def _first_step_correction() -> Step:
    first = MatrixSymbol("G_1", 2, 2)
    term = sandwich(sympy.MatPow(A, N - 1), total(first, minus(Q)))
    ANY_SCHEME.require(total(Q, term.xreplace({N: sympy.S.One})), first)
    ANY_SCHEME.require(term.xreplace({N: K + 2}), sandwich(A, term.xreplace({N: K + 1})))
    words = "By {} the first step adds {} in place of {}. So the covariance after {} steps is"
    sentence = say(
        words, Ref("memory", "the removal of the carried noise"), first, Q, at_least(N, 1)
    )
    check = "the first term and the step of an induction"
    return Step(sentence, (equal(GRAMIAN, total(_SUM, term)),), check).named("covariance")


@cache
def stationary_form_step(name: Expression = GRAMIAN) -> Step:
    sentence = say(
        "If {}, then {} has one solution, whether or not the scheme is stable, and",
        *(unequal(sympy.Mul(*MARGINS), 0), BALANCE),
    )
    notation = ANY_SCHEME.assume({S: STATIONARY})
    formula = total(S, minus(POWER, S, sympy.Transpose(POWER)))
    return prove_gramian(notation, sentence, formula, name)


@cache
def energy_matrix_step(condition: Sentence = ()) -> Step:
    """P' G^-1 P in a form that does not cancel when P grows."""
    power = MatrixSymbol("P", 2, 2)
    turned, inverse = sympy.Transpose(power), sympy.Inverse(S)
    scale = sympy.Symbol("d_n")
    names = (equal(scale, 1 + DET ** (2 * N) - sympy.Trace(product(inverse, power, S, turned))),)
    notation = Notation(
        {
            S: named_entries("s", symmetric=True),
            GRAMIAN: total(S, minus(power, S, turned)),
            DET ** (2 * N): sympy.Determinant(power) ** 2,
        }
    ).define(*names)
    bracket = total(product(turned, inverse, power), minus(DET ** (2 * N), inverse))
    return notation.verify(
        say(
            "{} Let {} be invertible too, and write {}. The matrix of the control energy then has "
            "a form that suffers no cancellation when {} grows:",
            *(condition, S, equal(power, POWER), power),
        ),
        *names,
        equal(product(turned, sympy.Inverse(GRAMIAN), power), product(1 / scale, bracket)),
        check="an exact identity, for arbitrary matrices",
    )


def _geometric(ratio: Expression) -> Expression:
    return (1 - ratio**N) / (1 - ratio)


def _jordan_gramian() -> Expression:
    return total(
        product(N, Q),
        product(N * (N - 1) / 2, _both_ways(NILPOTENT, ONE)),
        product(N * (N - 1) * (2 * N - 1) / 6, sandwich(NILPOTENT, Q)),
    )


def _part_definitions() -> list[Equation]:
    rest = total(ONE, minus(PROJECTOR))
    parts = (sandwich(PROJECTOR, Q), _both_ways(PROJECTOR, rest), sandwich(rest, Q))
    return list(map(equal, _PARTS, parts))


@cache
def edge_form_steps(name: Expression = GRAMIAN) -> tuple[Step, ...]:
    """With the stationary form, these cover every matrix A."""
    weights = (N, _geometric(DET), (1 - DET ** (2 * N)) / (1 - DET**2))
    signs = (SIGN, sympy.S.One, -sympy.S.One)
    words = "If an eigenvalue {} is {} or {}, and {}, then with its projector {},"
    sentence = say(words, *signs, unequal(DET**2, 1), SIMPLE)
    formula = total(*map(product, weights, _PARTS))
    for case in any_matrix_with(SIMPLE):
        simple = prove_gramian(case.define(*_part_definitions()), sentence, formula, name)
    sentence = say("If a double eigenvalue {} is {} or {}, then with {},", *signs, DOUBLE)
    for case in any_matrix_with(DOUBLE):
        double = prove_gramian(case, sentence, _jordan_gramian(), name)
    simple = replace(simple, equations=(*simple.equations, *_part_definitions()))
    return (simple, double, *_spectral_steps(name))


def _spectral_steps(name: Expression) -> tuple[Step, ...]:
    z = sympy.Symbol("z")
    plus, minor = MatrixSymbol("Pi_+", 2, 2), MatrixSymbol("Pi_-", 2, 2)
    projectors = (
        equal(plus, product(1 / (MU_PLUS - MU_MINUS), total(A, minus(MU_MINUS, ONE)))),
        equal(minor, total(ONE, minus(plus))),
    )
    parts = {
        MU_PLUS**2: sandwich(plus, Q),
        DET: _both_ways(plus, minor),
        MU_MINUS**2: sandwich(minor, Q),
    }
    sums: dict[Expression, Expression] = {}
    for ratio in parts:
        sums |= {_G(0, ratio): 0, _G(N + 1, ratio): 1 + ratio * _G(N, ratio)}
    series = equal(_G(N, z), sympy.Sum(z**K, (K, 0, N - 1)))
    spectral = prove_gramian(
        ANY_SCHEME.define(*projectors).assume(sums),
        say("Then for any two distinct eigenvalues {} and {}, real or complex,", MU_PLUS, MU_MINUS),
        total(*(product(_G(N, ratio), part) for ratio, part in parts.items())),
        name,
    )
    words = "To cover {} too, let {}. This is {} at {}, and elsewhere"
    return (
        Notation().by_induction(
            say(words, equal(DET**2, 1), series, N, equal(z, 1)),
            equal(_G(N, z), _geometric(z)),
            {0: 0},
            lambda earlier: 1 + z * earlier,
        ),
        replace(spectral, equations=(*spectral.equations, *projectors)),
    )


def _edge_steps(edge: Edge, name: Expression) -> list[Step]:
    """The scheme's own values, where they are short."""
    if edge.splitting is DOUBLE:
        explicit = edge.notation.shortest(_jordan_gramian())
        if explicit is None or not fits(equal(GRAMIAN, explicit)):
            return []
        return [prove_gramian(edge.notation, (*edge.opening, " this scheme has"), explicit, name)]
    notation = edge.notation.define(*_part_definitions())
    shown = [equation for part in _PARTS for equation in notation.spelled_out(part)]
    return [notation.verify((*edge.opening, " this scheme has"), *shown)] if shown else []
