"""A chain in the position alone, whose matrices are numbers."""

import sympy

from kinverify.model.schemes import Scheme
from kinverify.symbolic.derivations.checked_steps import Notation
from kinverify.symbolic.derivations.composition import named_step
from kinverify.symbolic.derivations.stability import region_steps
from kinverify.symbolic.derivations.steps import (
    Section,
    Step,
    equal,
    lemma,
    less,
    proof,
    say,
    unequal,
)
from kinverify.symbolic.symbols import N

_A, _FIRST, _Q, _S, _GRAMIAN, _NEXT = sympy.symbols("A G_1 Q S G_n G_(n+1)")


def scalar_sections(scheme: Scheme, notation: Notation) -> tuple[list[Section], str | None]:
    """Stability, the stationary law and the variance; and why there is no such law, if so."""
    numbers = dict(zip((_A, _FIRST, _Q), map(sympy.Trace, named_step(scheme)), strict=True))
    notation, general = notation.assume(numbers), Notation()
    recursion = equal(_NEXT, _A**2 * _GRAMIAN + _Q)
    never = (
        "the factor of a step has size 1 for all parameters"
        if notation.is_zero(1 - _A**2)
        else None
    )

    words = "A step of {} multiplies the mean by {}, so the chain is stable exactly when {}."
    stability = [Step(say(words, scheme.name, _A, less(_A**2, 1)))]
    solution = equal(_S, _Q / (1 - _A**2))
    if never:
        stationary = [Step(say("No law attracts every start: {}.", never))]
    else:
        stability += region_steps(scheme, (1 - _A, 1 + _A), notation)
        notation.define(solution).require(_S, _A**2 * _S + _Q)
        explicit = [one.sides[1] for one in notation.define(solution).spelled_out(_S)]
        words = "Where {} is stable, its law tends to the centred Gaussian with the variance"
        law = notation.define(solution).verify(
            say(words, scheme.name), equal(*solution.sides, *explicit)
        )
        stationary = [
            *lemma("Stationary law", law.labelled("stationary")),
            *proof(Step(say("The variances obey {}, which contracts towards {}.", recursion, _S))),
        ]

    def prove(known: Notation, sentence: tuple[object, ...], formula: object) -> Step:
        claim = equal(_GRAMIAN, formula)
        return known.by_induction(sentence, claim, {1: _FIRST}, lambda g: _A**2 * g + _Q)

    if not scheme.memory:
        general = general.assume({_FIRST: _Q})
    inside, edge = (
        (_S + _A ** (2 * N - 2) * (_FIRST - _S), _FIRST + (N - 1) * _Q)
        if scheme.memory
        else (_S * (1 - _A ** (2 * N)), N * _Q)
    )
    words = "For {}, and with {}, the variance of {} after {} steps from a point is"
    variance = lemma(
        "Variance",
        prove(
            general.define(solution),
            say(words, unequal(_A**2, 1), solution, scheme.name, N),
            inside,
        ),
        *(
            prove(general.assume({_A: sign}), say("For {},", equal(_A, sign)), edge)
            for sign in (1, -1)
        ),
    )
    induction = proof(Step(say("By induction on {}, since {}.", N, recursion)))
    return [
        Section("stability", tuple(stability)),
        Section("stationary", tuple(stationary)),
        Section("gramian", (*variance, *induction)),
    ], never
