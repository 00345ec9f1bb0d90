"""A^n and the controllability Gramian for symbolic n, in every regime, by induction."""

from dataclasses import dataclass
from functools import cache

import sympy
from sympy import MatrixSymbol

from kinverify.symbolic.closed_forms import MARGINS, STATIONARY
from kinverify.symbolic.printing import Equation
from kinverify.symbolic.proofs import Notation, fits
from kinverify.symbolic.spectrum import ANY_SCHEME, DISCRIMINANT
from kinverify.symbolic.stability import BALANCE, boundaries, why_never_stable
from kinverify.symbolic.steps import Section, Sentence, Step, equal, less, say, unequal
from kinverify.symbolic.symbols import (
    ALPHA,
    DET,
    GRAMIAN,
    MU,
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
    column,
    minus,
    named_entries,
    product,
    sandwich,
    total,
)

POWER = sympy.MatPow(A, N)
PROJECTOR, NILPOTENT = MatrixSymbol("Pi", 2, 2), MatrixSymbol("J", 2, 2)
_U, _G = sympy.Function("u"), sympy.Function("g")


def prove_power(notation: Notation, sentence: Sentence, formula: Expression) -> Step:
    return notation.by_induction(sentence, equal(POWER, formula), {1: A}, lambda p: product(A, p))


def prove_gramian(notation: Notation, sentence: Sentence, formula: Expression) -> Step:
    return notation.by_induction(
        sentence, equal(GRAMIAN, formula), {0: ZERO}, lambda g: total(sandwich(A, g), Q)
    )


def _both_ways(left: Expression, right: Expression) -> Expression:
    """left Q right' + right Q left'."""

    def one_way(first: Expression, last: Expression) -> Expression:
        factors = (first, Q, sympy.Transpose(last) if last != ONE else ONE)
        return product(*(factor for factor in factors if factor != ONE))

    return total(one_way(left, right), one_way(right, left))


@dataclass(frozen=True)
class _Edge:
    """Parameters at which A has the eigenvalue `sign`, 1 or -1."""

    opening: Sentence
    notation: Notation
    sign: int

    @property
    def is_double(self) -> bool:
        return self.notation.is_zero(1 - DET)

    def splitting(self) -> Equation:
        """The projector on that eigenvalue, or the nilpotent part of A if it is double."""
        if self.is_double:
            return equal(NILPOTENT, total(product(self.sign, A), minus(ONE)))
        shifted = total(product(self.sign, A), minus(DET, ONE))
        return equal(PROJECTOR, product(1 / (1 - DET), shifted))


def _edges(notation: Notation) -> list[_Edge]:
    if notation.is_zero(MARGINS[1]):
        return [_Edge(say("For all parameters,"), notation, 1)]
    return [
        _Edge(
            say("With no force, {}," if root == 0 else "At the edge {},", equal(ALPHA, root)),
            notation.assume({ALPHA: root}),
            sign,
        )
        for sign, margin in ((1, MARGINS[1]), (-1, MARGINS[2]))
        for root in _roots(sign, margin, notation)
    ]


def _roots(sign: int, margin: Expression, notation: Notation) -> list[Expression]:
    return [sympy.S.Zero] if sign == 1 else boundaries(margin, notation)[:1]


def _with_value(notation: Notation, definition: Equation) -> Equation:
    """A definition, continued by its explicit value if that is short."""
    name = definition.sides[0]
    for explicit in notation.define(definition).spelled_out(name):
        chained = equal(*definition.sides, explicit.sides[-1])
        return chained if fits(chained) else explicit
    return definition


def power_section(notation: Notation) -> Section:
    steps = list(_general_power())
    for edge in _edges(notation):
        steps += _edge_power(edge)
    return Section("power", "Many steps", tuple(steps))


@cache
def _general_power() -> tuple[Step, ...]:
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
            say("Let {}, {} and {}. By the Cayley-Hamilton theorem,", *starts, recurrence),
            total(product(_U(N), A), minus(DET, _U(N - 1), ONE)),
        ),
        solve(
            ANY_SCHEME,
            say("For {}, as with friction at zero or negative curvature,", less(0, DISCRIMINANT)),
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


def _edge_power(edge: _Edge) -> list[Step]:
    splitting = edge.splitting()
    notation = edge.notation.define(splitting)
    if edge.is_double:
        words = say(" the eigenvalue {} is double. With", sympy.Integer(edge.sign))
        formula = total(ONE, product(N, NILPOTENT))
    else:
        words = say(
            " the eigenvalues are {} and {}. Where {}, the projector on the first is",
            *(sympy.Integer(edge.sign), edge.sign * DET, unequal(DET, 1)),
        )
        formula = total(PROJECTOR, product(DET**N, total(ONE, minus(PROJECTOR))))
    if edge.sign == -1:
        formula = product((-1) ** N, formula)
    shown = [_with_value(edge.notation, splitting)]
    if not edge.is_double:
        shown += edge.notation.spelled_out(DET)
    return [
        notation.verify((*edge.opening, *words), *shown),
        prove_power(notation, say("and then"), formula),
    ]


def gramian_section(notation: Notation) -> Section:
    summed = sympy.Sum(sandwich(sympy.MatPow(A, K), Q), (K, 0, N - 1))
    words = "After {} steps the noise has the covariance {}, the controllability Gramian:"
    steps = [Step(say(words, N, GRAMIAN), (equal(GRAMIAN, summed),))]
    if notation.is_zero(Q):
        steps.append(prove_gramian(notation, say("This scheme has no noise, so"), ZERO))
    else:
        if not why_never_stable(notation):
            steps += [_away_from_edges(), energy_matrix_step()]
        steps += _on_any_edge()
        for edge in _edges(notation):
            steps += _edge_gramian(edge)
    return Section("gramian", "The Gramian", tuple(steps))


@cache
def _away_from_edges() -> Step:
    sentence = say(
        "Wherever {}, stable or not and at critical damping too, {} has one solution, and",
        *(unequal(sympy.Mul(*MARGINS), 0), BALANCE),
    )
    notation = ANY_SCHEME.assume({S: STATIONARY})
    return prove_gramian(notation, sentence, total(S, minus(POWER, S, sympy.Transpose(POWER))))


@cache
def energy_matrix_step() -> Step:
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
            "Write {}, whose determinant is {}. Where {} and {} are invertible, this form of the "
            "matrix of the control energy does not cancel when {} grows:",
            *(equal(power, POWER), DET**N, S, GRAMIAN, power),
        ),
        *names,
        equal(product(turned, sympy.Inverse(GRAMIAN), power), product(1 / scale, bracket)),
        check="an exact identity, for every 2x2 matrix P and symmetric S",
    )


def _geometric(ratio: Expression) -> Expression:
    return (1 - ratio**N) / (1 - ratio)


def _jordan_gramian() -> Expression:
    return total(
        product(N, Q),
        product(N * (N - 1) / 2, _both_ways(NILPOTENT, ONE)),
        product(N * (N - 1) * (2 * N - 1) / 6, sandwich(NILPOTENT, Q)),
    )


@cache
def _on_any_edge() -> tuple[Step, ...]:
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
    sums = {}
    for ratio in parts:
        sums |= {_G(0, ratio): 0, _G(N + 1, ratio): 1 + ratio * _G(N, ratio)}

    # Every nilpotent 2x2 matrix has this form.
    p, q, r = sympy.symbols("p q r")
    nilpotent = Notation(
        {NILPOTENT: r * column(p, q) * column(-q, p).T, Q: ANY_SCHEME.definitions[Q]}
    )
    jordan = equal(A, product(MU, total(ONE, NILPOTENT)))
    doubles = [
        prove_gramian(
            nilpotent.define(jordan).assume({MU: sign}),
            say(
                "A double eigenvalue {} or {} has {} with {}, and",
                *(equal(MU, 1), equal(MU, -1), jordan, equal(sympy.MatPow(NILPOTENT, 2), ZERO)),
            ),
            _jordan_gramian(),
        )
        for sign in (1, -1)
    ]
    return (
        Notation().by_induction(
            say(
                "On the edge of stability a sum of powers is needed. Let {}, which is {} at {}, "
                "and elsewhere",
                *(equal(_G(N, z), sympy.Sum(z**K, (K, 0, N - 1))), N, equal(z, 1)),
            ),
            equal(_G(N, z), _geometric(z)),
            {0: 0},
            lambda earlier: 1 + z * earlier,
        ),
        Step(say("Distinct eigenvalues, real or complex, have the projectors"), projectors),
        prove_gramian(
            ANY_SCHEME.define(*projectors).assume(sums),
            say("and for any such pair, on an edge or not,"),
            total(*(product(_G(N, ratio), part) for ratio, part in parts.items())),
        ),
        doubles[0],
    )


def _edge_gramian(edge: _Edge) -> list[Step]:
    notation = edge.notation.define(edge.splitting())
    if edge.is_double:
        explicit = notation.shortest(_jordan_gramian())
        return [] if explicit is None else [prove_gramian(notation, edge.opening, explicit)]
    rest = total(ONE, minus(PROJECTOR))
    names = [MatrixSymbol(f"R_{k}", 2, 2) for k in range(3)]
    parts = (sandwich(PROJECTOR, Q), _both_ways(PROJECTOR, rest), sandwich(rest, Q))
    definitions = list(map(equal, names, parts))
    shown = [_with_value(notation, definition) for definition in definitions]
    notation = notation.define(*definitions)
    weights = (N, _geometric(DET), (1 - DET ** (2 * N)) / (1 - DET**2))
    words = say(" and where {}, with the projector {} found above,", unequal(DET**2, 1), PROJECTOR)
    return [
        prove_gramian(notation, (*edge.opening, *words), total(*map(product, weights, names))),
        notation.verify(say("with"), *shown),
    ]
