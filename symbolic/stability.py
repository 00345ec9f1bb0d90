"""Where a scheme is stable, and its stationary law there."""

from functools import cache

import sympy

from kinverify.model.schemes import Scheme
from kinverify.symbolic import diffusion
from kinverify.symbolic.closed_forms import (
    ADJUGATE,
    INVARIANTS,
    MARGINS,
    SCALED_STATIONARY,
    STATIONARY,
    composed,
)
from kinverify.symbolic.printing import Equation
from kinverify.symbolic.proofs import Notation, ProofError, difference
from kinverify.symbolic.series import by_expansion, leading_term, taylor
from kinverify.symbolic.signs import is_positive
from kinverify.symbolic.spectrum import ANY_SCHEME
from kinverify.symbolic.steps import Section, Step, equal, less, say
from kinverify.symbolic.symbols import (
    ALPHA,
    MU_MINUS,
    MU_PLUS,
    A,
    Expression,
    H,
    Inner,
    Q,
    Remainder,
    S,
    column,
    named_entries,
    product,
    sandwich,
    total,
)
from kinverify.symbolic.tidying import factored, factored_if_short
from kinverify.symbolic.widths import LINE, width

BALANCE = equal(S, total(sandwich(A, S), Q))
_BIAS_TERMS = 6
_NEVER_STABLE = (
    "the determinant of A is 1 for all parameters, as the scheme has no friction",
    "1 is an eigenvalue of A for all parameters, as the scheme lacks a drift or a force",
    "-1 is an eigenvalue of A for all parameters",
)


def why_never_stable(notation: Notation) -> str | None:
    reasons = zip(MARGINS, _NEVER_STABLE, strict=True)
    return next((reason for margin, reason in reasons if notation.is_zero(margin)), None)


def stability_section(notation: Notation) -> Section:
    steps = [_criterion()]
    if margins := [shown for margin in MARGINS for shown in notation.spelled_out(margin)]:
        steps.append(notation.verify(say("For this scheme,"), *margins))
    if reason := why_never_stable(notation):
        steps.append(Step(say(f"So it is never stable: {reason}.")))
    elif region := _region(notation):
        check = "each of the three is a positive multiple of one of these conditions, or positive"
        steps.append(Step(say("So it is stable exactly where"), region, check))
    return Section("stability", "Stability", tuple(steps))


@cache
def _criterion() -> Step:
    in_eigenvalues = (
        1 - MU_PLUS * MU_MINUS,
        (1 - MU_PLUS) * (1 - MU_MINUS),
        (1 + MU_PLUS) * (1 + MU_MINUS),
    )
    sentence = say(
        "The scheme is stable when both eigenvalues lie inside the unit circle. For a conjugate "
        "pair, and for a real pair, that holds exactly when these three are positive:"
    )
    return ANY_SCHEME.verify(sentence, *map(equal, MARGINS, in_eigenvalues))


def _factors(margin: Expression, notation: Notation) -> list[Expression] | None:
    """A margin's factors, in the decay factors alone, so that no hidden sign is left in a name."""
    decays = notation.vocabularies[-1]
    known = {name: value for name, value in notation.definitions.items() if name not in decays}
    form = factored_if_short(margin, known)
    return None if form is None else list(sympy.Mul.make_args(form))


def _root(factor: Expression, notation: Notation) -> Expression | None:
    """The curvature at which a factor that is linear in it vanishes, if that is short."""
    slope = sympy.expand(factor.diff(ALPHA))
    if slope == 0 or slope.has(ALPHA):
        return None
    return notation.shortest(-factor.subs(ALPHA, 0) / slope, LINE / 2)


def boundaries(margin: Expression, notation: Notation) -> list[Expression]:
    """The curvatures, short enough to print, at which a margin is zero."""
    factors = (factor.as_base_exp() for factor in _factors(margin, notation) or ())
    roots = (_root(base, notation) for base, power in factors if power > 0)
    return [root for root in roots if root is not None]


def _region(notation: Notation) -> tuple[Equation, ...] | None:
    def positive(expression: Expression) -> bool:
        return is_positive(expression, notation.definitions)

    lower, upper, others = [], [], []
    for margin in MARGINS:
        if positive(margin):
            continue
        factors = _factors(margin, notation)
        if factors is None:
            return None
        condition = sympy.Mul(*(factor for factor in factors if not positive(factor)))
        root = _root(condition, notation)
        if root is not None and positive(margin / (ALPHA - root)):
            lower.append(root)
        elif root is not None and positive(margin / (root - ALPHA)):
            upper.append(root)
        elif width(condition) > LINE - 6:
            return None
        elif positive(margin / condition):
            others.append(less(0, condition))
        else:
            raise ProofError("a stability condition does not have the sign of its margin")
    if len(lower) == len(upper) == 1:
        return (less(*lower, ALPHA, *upper), *others)
    return (*(less(b, ALPHA) for b in lower), *(less(ALPHA, b) for b in upper), *others)


def stationary_section(scheme: Scheme, notation: Notation) -> Section:
    if reason := why_never_stable(notation):
        steps = [Step(say(f"No law attracts every start: {reason}."))]
    else:
        steps = [_general_solution()]
        notation = notation.assume({S: STATIONARY})
        if explicit := notation.spelled_out(S, "s"):
            notation.define(*explicit).require(*BALANCE.sides)
            check = "S = A S A' + Q, for this scheme's A and Q"
            steps.append(Step(say("For this scheme,"), tuple(explicit), check))
        steps.append(_bias(scheme))
    return Section("stationary", "The stationary law", tuple(steps))


@cache
def _general_solution() -> Step:
    scale = sympy.Symbol("Delta")
    equations = (
        equal(ADJUGATE, INVARIANTS[ADJUGATE]),
        equal(scale, sympy.Mul(*MARGINS)),
        equal(S, product(1 / scale, SCALED_STATIONARY)),
    )
    ANY_SCHEME.define(*equations).require(*BALANCE.sides)
    words = "Where the scheme is stable, its law tends to the centred Gaussian whose covariance "
    sentence = say(words + "solves {}. That solution is", BALANCE)
    return Step(sentence, equations, "S = A S A' + Q, for every 2x2 matrix A and symmetric Q")


def _bias(scheme: Scheme) -> Step:
    """Each stationary moment as its limit for small h, plus its first correction."""
    known = {**composed(scheme), S: STATIONARY}
    limit, target = taylor(S, known, 1)[0], diffusion.equilibrium()
    expansions, exact, targets = [], [], []
    for place in ((0, 0), (0, 1), (1, 1)):
        name = named_entries("s")[place]
        known[name] = Inner(
            column(*sympy.eye(2)[:, place[0]]), product(S, column(*sympy.eye(2)[:, place[1]]))
        )
        targets.append(equal(name, target[place]))
        if Notation(known).agree(name, limit[place]):
            exact.append(equal(name, limit[place]))
            continue
        power, coefficient = leading_term(difference(name, limit[place]), known, _BIAS_TERMS)
        correction = factored(coefficient * H**power)
        expansions.append(equal(name, limit[place] + correction + Remainder(H ** (power + 1))))
    sentence = say(
        "The diffusion has {}, {} and {}. For small {}, the entries of {} are", *targets, H, S
    )
    equations = sorted([*exact, *expansions], key=lambda equation: equation.sides[0].name)
    return Step(sentence, tuple(equations), by_expansion(sentence, known, *expansions).check)
