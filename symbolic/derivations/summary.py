"""A derivation's main results, gathered from the steps that prove them."""

from collections.abc import Iterable

from sympy import Symbol

from kinverify.model.schemes import Scheme
from kinverify.symbolic.derivations.steps import Section, Sentence, Step, equal, say
from kinverify.symbolic.equations import Equation, text
from kinverify.symbolic.symbols import ALPHA, GAMMA, GRAMIAN, A, H, N, Q, S


def summarise(scheme: Scheme, sections: Iterable[Section], condition: Sentence) -> Section:
    """Whatever is too long to be written in the parameters and the abbreviations is left out.

    `condition` is the hypothesis under which the Gramian is invertible.
    """
    steps = {section.key: section.steps for section in sections}
    labelled = {step.label: step.equations for part in steps.values() for step in part}
    names = labelled.get("names", ())
    known = {GAMMA, H, ALPHA, *(equation.sides[0] for equation in names)}

    def found(key: str, *lefts: str) -> list[Equation]:
        """The last value that the section gives to each name, if it gives one."""
        equations = (equation for step in steps[key] for equation in step.equations)
        values = {text(one.sides[0]): equal(one.sides[0], one.sides[-1]) for one in equations}
        return [values[left] for left in lefts if left in values]

    def explicit(key: str, *lefts: str) -> list[Equation]:
        return [one for one in found(key, *lefts) if one.sides[-1].free_symbols <= known]

    step, law = explicit("flows", "A", "G_1", "Q"), explicit("stationary", "S")
    region = labelled.get("region", ())
    if scheme.memory:
        opening = say(
            "One step of {} multiplies the mean by {}. The covariance is {} after the first, and "
            "each later one multiplies it by {} and its transpose and adds {}",
            *(scheme.name, A, Symbol("G_1"), A, Q),
        )
    else:
        words = "One step of {} multiplies the state by {} and adds noise of covariance {}"
        opening = say(words, scheme.name, A, Q)
    opening += (", with" if step else ".",)
    parts = (
        (say("Write"), names if step or region or law else ()),
        (opening, step),
        (say("The scheme is stable exactly when"), region),
        (say("Where it is stable, its stationary covariance {} is", S), law),
        (
            say(
                "Write {} for the covariance after {} steps. {} Two chains that start a gap {} "
                "apart then have",
                *(GRAMIAN, N, condition, Symbol("dz")),
            ),
            (*found("control", "m", "energy"), *found("tv", "TV")),
        ),
        (
            say("Where {} and {} are invertible, the iterated one-shot coupling has", A, Q),
            (*labelled.get("not-met", ()), *found("one-shot", "theta_k", "m_k")),
        ),
    )
    shown = tuple(
        Step(sentence, tuple(equations))
        for sentence, equations in parts
        if equations or sentence is opening
    )
    return Section("summary", shown)
