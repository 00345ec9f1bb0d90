"""What the search and the certifier found, in words and figures."""

import math
from collections.abc import Sequence
from fractions import Fraction

from kinverify.model.formulas import Comparison
from kinverify.model.precision import working_precision
from kinverify.verify.bounds.certify.branch_and_bound import Cover, share_of
from kinverify.verify.bounds.evaluate.points import PRECISIONS, Finding, State
from kinverify.verify.bounds.examining import finding_at
from kinverify.verify.bounds.over_class.brackets import OPEN, BracketSheet
from kinverify.verify.bounds.problem import Point, Problem, Range, sides
from kinverify.verify.bounds.reading.equalities import unsolved_equation
from kinverify.verify.bounds.search.bounding_box import is_bounded
from kinverify.verify.bounds.search.counterexamples import Search, is_strict_but_tied
from kinverify.verify.bounds.search.explorer import Example
from kinverify.verify.bounds.search.scoring import bound_on_rate
from kinverify.verify.bounds.search.unit_cube import REACH, Region, rounded
from kinverify.verify.bounds.vocabulary import MAX_CLAIM_STEPS, PARAMETERS
from kinverify.verify.bounds.wording import digits_of, link_text, point_text, range_text
from kinverify.verify.verdicts import Evidence, Verdict

_WEAKEST_LAST = (
    Verdict.PROVED,
    Verdict.CERTIFIED,
    Verdict.TESTED,
    Verdict.UNDECIDED,
    Verdict.REFUTED,
)


def weakness(evidence: Evidence) -> tuple[int, float]:
    return _WEAKEST_LAST.index(evidence.verdict), float(evidence.values.get("worst_ratio", 0))


def of_no_point(cases: Sequence[Problem]) -> str:
    if not any(case.axes for case in cases):
        return "the one point that is given fails the hypotheses in assume, or the end of a range"
    return (
        "no point of the ranges was found that satisfies the hypotheses in assume, so nothing can "
        "be checked"
    )


def of_one_point(problem: Problem, finding: Finding) -> Evidence:
    """For a point that is no witness."""
    if finding.state is State.UNDEFINED:
        return Evidence(Verdict.UNDECIDED, f"The claim is undefined here: {finding.reason}.")
    if finding.state is State.BORDERLINE:
        summary = "A hypothesis can be neither confirmed nor denied at this point."
        return Evidence(Verdict.UNDECIDED, summary)
    values = side_values(finding)
    if finding.state is State.HOLDS:
        return Evidence(Verdict.TESTED, "The claim holds at this one point.", values=values)
    if finding.reason == OPEN:
        return Evidence(Verdict.UNDECIDED, f"It is not settled: {OPEN}.", values=values)
    summary = "The two sides agree to the highest working precision, which is no proof."
    verdict = Verdict.TESTED if _is_agreement(problem, finding) else Verdict.UNDECIDED
    return Evidence(verdict, summary, values=values)


def _is_agreement(problem: Problem, tie: Finding) -> bool:
    """A tie speaks for an equation whose sides have digits to agree in, and for nothing else."""
    has_digits = not (tie.left.contains(0) or tie.right.contains(0))
    return problem.claims[tie.link].relation == "==" and has_digits


def of_search(problem: Problem, found: Search) -> Evidence:
    """The evidence of a search that found no witness."""
    undefined = f" The claim is {_undefined_text(found.undefined)}." if found.undefined else ""
    if not (found.held or found.tied):
        doubt = ", and none was confirmed to satisfy the hypotheses" if found.borderline else ""
        summary = f"The claim could be settled at no point{doubt}."
        return Evidence(Verdict.UNDECIDED, summary + undefined)
    if equation := unsolved_equation(problem):
        summary = f"No violation was found, but {unsolved_text(equation)}."
        return Evidence(Verdict.UNDECIDED, summary + undefined)
    if found.touching is not None and any(link.relation == "<" for link in problem.claims):
        tie = finding_at(problem, found.touching)
        if is_strict_but_tied(problem, tie):
            summary = (
                "The inequality is strict, but its sides agree to the highest working precision "
                f"near {_roughly(found.touching)}."
            )
            return Evidence(Verdict.UNDECIDED, summary + undefined)
    nearest = found.closest.finding if found.closest and not found.held else None
    if nearest and nearest.state is State.TIED and not _is_agreement(problem, nearest):
        summary = "At every point tried, the sides agree to the highest working precision."
        return Evidence(Verdict.UNDECIDED, summary + undefined)
    notes, values = [], {}
    if found.tied:
        notes.append(f"At {found.tied:,} of them, balls could not tell the two sides apart.")
    if found.unsettled:
        notes.append(f"Another {found.unsettled:,} points were left unsettled, and not counted.")
    closest = found.closest
    if closest and closest.finding.state in (State.HOLDS, State.TIED):
        left, right = closest.finding.left, closest.finding.right
        is_rate = bound_on_rate(problem, problem.claims[closest.finding.link]) is not None
        if is_rate and 0 < left < 1 and 0 < right < 1:
            with working_precision(PRECISIONS[-1]):
                values["worst_ratio"] = digits_of(right.log() / left.log(), 7)
            notes.append(
                f"The rates come closest near {_roughly(closest.point)}. `worst_ratio` compares "
                "the logarithms of the sides."
            )
        else:
            if left >= 0 and right > 0:
                values["worst_ratio"] = digits_of(left / right, 7)
            notes.append(f"The sides come closest near {_roughly(closest.point)}.")
    if found.touching is not None and not found.tied:
        notes.append(f"The sides are equal at {_roughly(found.touching)}.")
    summary = (
        f"No violation at {found.held + found.tied:,} points, from corners, a global sample and "
        "local refinement."
    )
    if problem.potential:
        notes.append("The search estimates each worst case from below, in floating point.")
    if not is_bounded(problem):
        notes.append(
            f"Unbounded ranges were followed by a factor of {REACH:.0e}, and counts to "
            f"{MAX_CLAIM_STEPS:.0e}.".replace("e+", "e")
        )
    summary += undefined and undefined + " That part is not covered."
    return Evidence(Verdict.TESTED, summary, notes=tuple(notes), values=values)


def unsolved_text(equation: Comparison) -> str:
    return (
        f"the hypothesis {link_text(equation)} could not be solved for a parameter, so the search "
        "meets it only by chance; give one parameter in terms of the others under [define]"
    )


def of_witness(
    stated: Problem, problem: Problem, witness: Example, opening: str
) -> tuple[str, dict[str, str]]:
    """A sentence, and the values of both sides and of the parameters that follow from others."""
    values = side_values(witness.finding)
    summary = (
        f"{opening}, confirmed in ball arithmetic: in "
        f"{link_text(problem.claims[witness.finding.link])}, the left side is {values['left']} "
        f"and the right side is {values['right']}."
    )
    used = problem.reach(sides(problem.claims[witness.finding.link :][:1]))
    with working_precision(PRECISIONS[-1]):
        sheet = BracketSheet(problem, witness.point)
        for name in (*PARAMETERS, *stated.spans):
            if name in problem.definitions and name in used:
                value = sheet.named(name)
                if name not in stated.spans or not isinstance(value, Fraction):
                    values[name] = digits_of(value if name == "n" else sheet.lift(value))
    return summary, values


def side_values(finding: Finding) -> dict[str, str]:
    """With enough digits to tell the two apart."""
    distance = abs(finding.score)
    digits = min(40, max(10, 4 - int(math.log10(distance)))) if distance else 10
    return {"left": digits_of(finding.left, digits), "right": digits_of(finding.right, digits)}


def parameters_at(stated: Problem, solved: Problem, point: Point) -> dict[str, Fraction]:
    """Every range's exact value at a point, but for one that an equation makes irrational."""
    curvature = [stated.curvature] if stated.curvature in solved.given else []
    with working_precision(PRECISIONS[0]):
        sheet = BracketSheet(solved, point)
        values = {name: sheet.named(name) for name in (*stated.spans, *curvature) if name}
    return {name: one for name, one in values.items() if isinstance(one, Fraction)}


def of_no_method(problem: Problem, attempt: str, undefined: Example | None) -> str:
    """Why a claim that boxes cannot cover is not certified. `attempt` is what the prover said."""
    if undefined is not None:
        return f"Not certified: {_undefined_cause(undefined)}."
    if attempt:
        return attempt
    cause = "a worst case over a class" if problem.potential else "an unbounded range"
    return (
        "Not certified: exact algebra has no method for a claim of this form, and boxes cannot "
        f"cover {cause}. No part of the region is covered."
    )


def _undefined_cause(undefined: Example) -> str:
    return f"the claim is {_undefined_text(undefined)}; exclude that part with a hypothesis"


def of_open_part(
    problem: Problem, result: Cover, undefined: Example | None, tight: Point | None
) -> str:
    cause = result.stopped
    if undefined is not None:
        cause = _undefined_cause(undefined)
    elif tight is not None:
        cause = f"the two sides agree to 10 digits near {_roughly(tight)}, and no proof was found"
    boxes, parts = result.open_boxes, []
    lows, highs = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    for name, low, high in zip(problem.axes, lows, highs, strict=True):
        least = max(problem.ranges[name].low, rounded(Fraction(low), 6, "ROUND_FLOOR"))
        most = min(problem.ranges[name].high, rounded(Fraction(high), 6, "ROUND_CEILING"))
        parts.append(range_text(name, Range(least, most)))
    share = float(f"{100 * share_of(Region(problem), boxes):.2g}")
    return (
        f"Not certified: {cause}. Still open: {len(boxes):,} boxes, about {share:g} per cent of "
        f"the region, all within {', '.join(parts)}."
    )


def _roughly(point: Point) -> str:
    return point_text({name: rounded(value, 6) for name, value in point.items()})


def _undefined_text(example: Example) -> str:
    return (
        f"undefined on part of the region, as at {point_text(example.point)} "
        f"({example.finding.reason})"
    )
