"""The evidence on a whole claim file: each of its schemes, fixed parameters and certificates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from kinverify.model.errors import InputError, quoted, suggestion
from kinverify.model.formula_text import formula_text
from kinverify.model.formulas import Number
from kinverify.model.numbers import write_number
from kinverify.model.tokens import match_name, spell_out
from kinverify.verify.bounds.certify import certificates
from kinverify.verify.bounds.certify.branch_and_bound import Budget
from kinverify.verify.bounds.establishing import share_of_budget
from kinverify.verify.bounds.judging import Judge, Judgement
from kinverify.verify.bounds.over_class.reductions import on_quadratics
from kinverify.verify.bounds.problem import OutsideHypothesesError, Problem, Span
from kinverify.verify.bounds.reading.spans import read_value
from kinverify.verify.bounds.scope import scope_of
from kinverify.verify.bounds.search.bounding_box import refuse_faulty_ends
from kinverify.verify.bounds.sharpen.bracket import sharp_constant
from kinverify.verify.bounds.summaries import weakness
from kinverify.verify.bounds.wording import (
    interval_text,
    link_text,
    point_text,
    span_text,
    start_text,
)
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence, Verdict


def gather(
    problems: Sequence[Problem],
    entries: Mapping[str, Any],
    command: Callable[[str], str],
    effort: Effort,
) -> Evidence:
    fixed = _read_fixed(problems[0], effort.at)
    effort = replace(effort, at={name: write_number(value) for name, value in fixed.items()})
    if not fixed:
        refuse_faulty_ends(problems[0])
    if effort.certificate is not None:
        certificates.refuse_to_overwrite(effort.certificate)
    judges = [Judge(fixing(problem, fixed), effort, command) for problem in problems]
    budget = Budget(effort.budget)
    judgements = _judgements(judges, budget)
    sharp = {}
    for name in effort.sharpen:
        sharp[name], suspects = sharp_constant(judges, name, judgements, budget)
        for judge, point in suspects if not _is_refuted(judgements) else ():
            if refuted := judge.refutation_at(point, f"Sharpening `{name}` found a witness"):
                judgements[judges.index(judge)] = refuted
    evidence = _combined(problems, [judgement.evidence for judgement in judgements])
    notes = list(evidence.notes)
    if fixed and evidence.verdict is not Verdict.REFUTED:
        notes.insert(0, f"The verdict is only for {point_text(fixed)}.")
    if effort.certificate is not None:
        parts = [part for judgement in judgements for part in judgement.parts or [None]]
        is_covered = evidence.verdict.is_at_least(Verdict.CERTIFIED)
        is_covered &= all(one is not None for one in parts)
        if is_covered and problems[0].curvature not in fixed:
            stored = _stored(entries, problems[0], judges[0].stated)
            certificates.save(effort.certificate, stored, parts)
        else:
            notes.append("No certificate was saved, since none covers the stated region.")
    scope = scope_of(judges[0].stated, evidence.verdict)
    return replace(evidence, notes=tuple(notes), sharp=sharp, scope=scope)


def _is_refuted(judgements: Sequence[Judgement]) -> bool:
    return any(one.evidence.verdict is Verdict.REFUTED for one in judgements)


def _judgements(judges: Sequence[Judge], budget: Budget) -> list[Judgement]:
    """Every scheme is searched before any is certified, and then each has its share of the time."""
    judgements: list[Judgement] = []
    for judge in judges:
        if not _is_refuted(judgements):
            judgements.append(judge.after_search())
    for index, judge in enumerate(judges):
        if not _is_refuted(judgements):
            with share_of_budget(budget, len(judges) - index) as share:
                judgements[index] = judge.after_proof(judgements[index], share)
    return judgements


def _read_fixed(problem: Problem, at: Mapping[str, str]) -> dict[str, Fraction]:
    known, fixed = [*problem.spans, *problem.constants, *problem.irrational_constants], {}
    if problem.curvature in on_quadratics(problem).spans:
        known.append(str(problem.curvature))
    for typed, text in at.items():
        name = spell_out(typed.strip())
        match = match_name(name, known)
        if match is None:
            hint = suggestion(name, known) or f"; it has {', '.join(known) or 'none'}"
            raise InputError(f"{quoted(typed)} is no range or constant of the claim{hint}", "at")
        name = match
        if name in fixed:
            raise InputError(f"gives {name} twice", "at")
        try:
            fixed[name] = value = read_value(name, text, whole=problem.is_whole(name))
        except InputError as error:
            raise InputError(str(error), "at") from None
        if name in problem.spans and _is_outside(value, problem.spans[name]):
            stated = span_text(name, problem.spans[name]).strip("`")
            raise OutsideHypothesesError(
                f"{name}={text} is outside the claim, which has {stated}", "at"
            )
    return fixed


def _is_outside(value: Fraction, span: Span) -> bool:
    """As far as ends that are numbers show."""
    ends = (span.low, span.low_is_open, 1), (span.high, span.high_is_open, -1)
    return any(
        inward * (value - end.value) < 0 or (is_open and value == end.value)
        for end, is_open, inward in ends
        if isinstance(end, Number)
    )


def fixing(problem: Problem, fixed: Mapping[str, Fraction]) -> Problem:
    if problem.curvature in fixed:
        problem = on_quadratics(problem)
    spans, hypotheses = dict(problem.spans), list(problem.hypotheses)
    for name, value in fixed.items():
        if name not in spans:
            problem = problem.with_constant(name, value)
            continue
        if not all(isinstance(end, Number) for end in spans[name].ends):
            hypotheses += spans[name].conditions(name)
        spans[name] = Span.between(value, value)
    return replace(problem, spans=spans, hypotheses=tuple(hypotheses))


def _stored(entries: Mapping[str, Any], stated: Problem, fixed: Problem) -> dict[str, Any]:
    """The claim as it was certified, with every number as exact text."""
    ends = fixed.hypotheses[len(stated.hypotheses) :]
    ranges = {name: list(map(write_number, pair)) for name, pair in fixed.ranges.items()}
    stored = {
        **entries,
        "assume": [*entries["assume"], *(link_text(link).strip("`") for link in ends)],
        "define": {name: formula_text(one) for name, one in fixed.definitions.items()},
        "constants": {name: write_number(value) for name, value in fixed.constants.items()},
        "ranges": {
            name: ranges.get(name) or interval_text(span) for name, span in fixed.spans.items()
        },
    }
    if potential := fixed.potential:
        stored["potential"] = {
            "hessian": [formula_text(potential.low), formula_text(potential.high)],
            "class": "quadratic" if potential.is_quadratic else "any",
        }
    if fixed.dimension:
        stored["potential"] = {**stored.get("potential", {}), "dimension": fixed.dimension}
    if fixed.replaced_by_start:
        stored["start"] = {"x": start_text(fixed.start_x), "v": start_text(fixed.start_v)}
        stored["start"] = {key: text for key, text in stored["start"].items() if text != f"{key}0"}
    return stored


def _combined(problems: Sequence[Problem], results: Sequence[Evidence]) -> Evidence:
    """The weakest verdict among the schemes."""
    if len(problems) == 1:
        return results[0]
    schemes = [str(problem.scheme) for problem in problems]
    pairs = zip(schemes, results, strict=False)
    scheme, weakest = max(pairs, key=lambda pair: weakness(pair[1]))
    others = [
        f"For {other}: {result.verdict}. {result.summary}"
        for other, result in zip(schemes, results, strict=False)
        if other != scheme
    ]
    return replace(
        weakest,
        summary=f"For {scheme}: {weakest.summary}",
        witness=None if weakest.witness is None else {"scheme": scheme, **weakest.witness},
        notes=(*weakest.notes, *others),
    )
