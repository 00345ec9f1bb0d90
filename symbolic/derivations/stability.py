"""Where a scheme is stable, and its stationary law there."""

from collections.abc import Sequence
from functools import cache

import sympy

from kinverify.model.schemes import Scheme
from kinverify.symbolic.algebra.factoring import factored, factored_if_short
from kinverify.symbolic.algebra.series import taylor
from kinverify.symbolic.algebra.signs import is_positive
from kinverify.symbolic.closed_forms import (
    ADJUGATE,
    INVARIANTS,
    MARGINS,
    SCALED_STATIONARY,
    STATIONARY,
)
from kinverify.symbolic.derivations import diffusion
from kinverify.symbolic.derivations.checked_steps import Notation
from kinverify.symbolic.derivations.expansions import (
    KNOWN_TERMS,
    by_expansion,
    first_term,
    truncated,
)
from kinverify.symbolic.derivations.spectrum import ANY_SCHEME
from kinverify.symbolic.derivations.steps import (
    Ref,
    Section,
    Step,
    equal,
    greater,
    lemma,
    less,
    proof,
    say,
)
from kinverify.symbolic.equations import Equation
from kinverify.symbolic.errors import ExpansionError, ProofError
from kinverify.symbolic.sizes import LINE, width
from kinverify.symbolic.symbols import (
    ALPHA,
    DET,
    MU_MINUS,
    MU_PLUS,
    TRACE,
    A,
    Expression,
    H,
    N,
    Q,
    Remainder,
    S,
    named_entries,
    product,
    sandwich,
    total,
)

BALANCE = equal(S, total(sandwich(A, S), Q))
_NEVER_STABLE = (
    "the determinant is 1 for all parameters, as the scheme has no friction",
    "1 is an eigenvalue for all parameters, as the scheme lacks a drift or a force",
    "-1 is an eigenvalue for all parameters",
)


def why_never_stable(notation: Notation) -> str | None:
    reasons = zip(MARGINS, _NEVER_STABLE, strict=True)
    return next((reason for margin, reason in reasons if notation.is_zero(margin)), None)


def stability_section(scheme: Scheme, notation: Notation) -> Section:
    opening = say(
        "Call {} stable if both eigenvalues {} and {} of its matrix lie inside the unit circle, "
        "and write {} and {} for their sum and their product.",
        *(scheme.name, MU_PLUS, MU_MINUS, TRACE, DET),
    )
    argument = say(
        "For a pair that is not real, the last two numbers are squared moduli, and {} is the "
        "squared modulus of either eigenvalue. For a real pair, the last two are positive exactly "
        "when neither {} nor {} lies between the eigenvalues or on one. Then both lie inside the "
        "circle, or both beyond the same end, where {}.",
        *(DET, sympy.S.One, -sympy.S.One, greater(DET, 1)),
    )
    steps = [Step(opening), *lemma("Stability", criterion_step()), *proof(Step(argument))]
    if margins := [shown for margin in MARGINS for shown in notation.spelled_out(margin)]:
        steps.append(notation.verify(say("For {},", scheme.name), *margins))
    if reason := why_never_stable(notation):
        steps.append(Step(say("So {} is never stable: {}.", scheme.name, reason)))
    else:
        steps += region_steps(scheme, MARGINS, notation)
    return Section("stability", tuple(steps))


def region_steps(scheme: Scheme, margins: Sequence[Expression], notation: Notation) -> list[Step]:
    """Where all the margins are positive, if that is short enough to print."""
    if not (region := _region(margins, notation)):
        return []
    sentence = say("Hence {} is stable exactly when", scheme.name)
    return [Step(sentence, region, "the sign of every factor that was dropped").labelled("region")]


@cache
def criterion_step() -> Step:
    in_eigenvalues = (
        1 - MU_PLUS * MU_MINUS,
        (1 - MU_PLUS) * (1 - MU_MINUS),
        (1 + MU_PLUS) * (1 + MU_MINUS),
    )
    sentence = say("The scheme is stable exactly when these three numbers are positive:")
    return ANY_SCHEME.verify(sentence, *map(equal, MARGINS, in_eigenvalues))


def _factors(margin: Expression, notation: Notation) -> list[Expression] | None:
    """A margin's factors, in the decay factors alone, so that no hidden sign is left in a name."""
    form = factored_if_short(margin, notation.leaving(notation.vocabularies[-1]))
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


def _region(margins: Sequence[Expression], notation: Notation) -> tuple[Equation, ...] | None:
    def positive(expression: Expression) -> bool:
        """A factor with the curvature in it is left as a condition, which saves a vain search."""
        form = factored(expression, notation.leaving(notation.vocabularies[-1]))
        return not form.has(ALPHA) and is_positive(form, notation.definitions)

    lower, upper, others = [], [], []
    for margin in margins:
        factors = _factors(margin, notation)
        if factors is None:
            return None
        if positive(margin):
            continue
        condition = sympy.Mul(*(factor for factor in factors if not positive(factor)))
        root = _root(condition, notation)
        if root is not None and positive(margin / (ALPHA - root)):
            lower.append(root)
        elif root is not None and positive(margin / (root - ALPHA)):
            upper.append(root)
        elif width(condition) > LINE - 6:
            return None
        elif positive(margin / condition):
            others.append(greater(condition, 0))
        else:
            raise ProofError("a stability condition does not have the sign of its margin")
    if len(lower) == len(upper) == 1:
        return (less(*lower, ALPHA, *upper), *others)
    return (*(greater(ALPHA, b) for b in lower), *(less(ALPHA, b) for b in upper), *others)


def stationary_section(scheme: Scheme, notation: Notation) -> Section:
    if reason := why_never_stable(notation):
        steps = [Step(say("Under {} no law attracts every start: {}.", scheme.name, reason))]
    else:
        steps = list(_general_solution())
        notation = notation.assume({S: STATIONARY})
        if explicit := notation.spelled_out(S, entrywise=True):
            notation.define(*explicit).require(*BALANCE.sides)
            check = "it solves that equation, for this scheme's matrices"
            steps.append(Step(say("For {} this is", scheme.name), tuple(explicit), check))
        steps += _bias(scheme, all_entries=not explicit)
    return Section("stationary", tuple(steps))


@cache
def _general_solution() -> tuple[Step, ...]:
    scale = sympy.Symbol("d")
    equations = (
        equal(ADJUGATE, INVARIANTS[ADJUGATE]),
        equal(scale, sympy.Mul(*MARGINS)),
        equal(S, product(1 / scale, SCALED_STATIONARY)),
    )
    ANY_SCHEME.define(*equations).require(*BALANCE.sides)
    sentence = say(
        "Let the scheme be stable, and let its matrix {} have the trace {} and the determinant "
        "{}. From every start its law tends to the centred Gaussian whose covariance {} solves "
        "{}. That solution is",
        *(A, TRACE, DET, S, BALANCE),
    )
    argument = say(
        "Substitution shows that {} solves the equation. The mean after {} steps is {} times the "
        "start, and each step multiplies the difference between the covariance and {} by {} and "
        "its transpose, so both tend to zero.",
        *(Ref("stationary", "this"), N, sympy.MatPow(A, N), S, A),
    )
    statement = Step(sentence, equations, "it solves that equation, for arbitrary matrices")
    return (*lemma("Stationary law", statement.labelled("stationary")), *proof(Step(argument)))


def _bias(scheme: Scheme, *, all_entries: bool) -> list[Step]:
    """The stationary moments for small h: each one's limit, and its first correction if any."""
    if (step := truncated(scheme)) is None:
        return []
    notation = Notation(step.equilibrium()[2]).assume({S: STATIONARY})
    known = notation.entries(named_entries("s"), S).definitions
    # S is a quotient whose two parts both start at h^3, or later if the friction is faint.
    lost, _ = first_term(sympy.Mul(*MARGINS), known, KNOWN_TERMS) or (KNOWN_TERMS, 0)
    if not (terms := KNOWN_TERMS - max(lost, 3)):
        return []
    try:
        series = taylor(S, known, terms)
    except ExpansionError:
        return []
    expansions, targets = [], []
    for place in ((0, 0), (0, 1), (1, 1)):
        name = named_entries("s")[place]
        targets.append(equal(name, diffusion.equilibrium()[place]))
        power = next((k for k in range(1, terms) if series[k][place] != 0), None)
        if power is not None:
            correction = factored(series[power][place] * H**power) + Remainder(H ** (power + 1))
            expansions.append(equal(name, series[0][place] + correction))
        elif all_entries:
            expansions.append(equal(name, series[0][place] + Remainder(H**terms)))
    words = (
        "Write {} for the entries of {}. The diffusion has {}, {} and {}. For small {}, the "
        "scheme has"
    )
    sentence = say(words, sympy.Symbol("s_ij"), S, *targets, H)
    return [by_expansion(sentence, known, *expansions)] if expansions else []
