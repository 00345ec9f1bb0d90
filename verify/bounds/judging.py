"""From a problem to a verdict: search, then proof, then certification, and the sharp constants."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from flint import ctx

from kinverify.model.errors import InputError
from kinverify.model.numbers import write_number
from kinverify.verify.bounds.certifying import Cover, cover, share_of
from kinverify.verify.bounds.covering import CLOSED
from kinverify.verify.bounds.enclosures import Array
from kinverify.verify.bounds.points import PRECISIONS, PointSheet, State, UndefinedError, examine
from kinverify.verify.bounds.problem import Point, Problem, Range, sides, without_equations
from kinverify.verify.bounds.regions import Region, rounded
from kinverify.verify.bounds.searching import Example, Search, search
from kinverify.verify.bounds.sharpening import DIGITS, Sharpest, sharpen
from kinverify.verify.bounds.summits import guess_form
from kinverify.verify.bounds.vocabulary import PARAMETERS, QUANTITIES, STATIONARY
from kinverify.verify.bounds.wording import (
    digits_of,
    formula_text,
    point_text,
    point_texts,
    range_text,
)
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence, SharpConstant, Verdict

# Sides that come this close cannot be parted by boxes, so only a few are spent on describing that.
_TIGHT = 1e-10
_FEW_BOXES = 30_000
# The slacks at which a sharpened constant is certified in turn, while each takes few enough boxes.
_SLACKS = tuple(map(Fraction, ("0.2", "0.01", "0.001", "0.0001", "0.00001")))
_WORTH_ANOTHER_DIGIT = 60_000
_CLOSED_FORMS = {*STATIONARY, "spectral_radius", "gap_norm", "energy", "kl", "tv"}


@dataclass(frozen=True)
class Judgement:
    evidence: Evidence
    # The certificate, if boxes covered the region.
    tree: Array | None = None


@dataclass(frozen=True)
class Judge:
    # The problem as it was stated, before any equation among its hypotheses is solved.
    stated: Problem
    effort: Effort
    deadline: float
    # The command that fixes parameters, given as text.
    command: Callable[[str], str]

    def judgement(self) -> Judgement:
        problem = without_equations(self.stated)
        if not problem.axes:
            return self._at_one_point(problem)
        found = search(problem, self.effort.seed, thorough=self.effort.thorough)
        if found.witness:
            return Judgement(self._refutation(problem, found.witness, "The search found a witness"))
        if not (found.held or found.tied or found.unsettled or found.undefined):
            raise _no_point(problem)
        tested = self._tested(problem, found)
        proof = None if found.undefined else _proof(problem)
        if proof is not None:
            summary = f"Proved exactly on the whole region, by {proof}."
            proved = Evidence(Verdict.PROVED, summary, values=tested.values)
            if self.effort.certificate is None:
                return Judgement(proved)
        elif not self.effort.certify:
            return Judgement(tested)
        tight = found.closest is not None and found.closest.finding.score > -_TIGHT
        hopeless = tight or found.undefined is not None
        result = cover(problem, self.effort.pool, self.deadline, _FEW_BOXES if hopeless else np.inf)
        tree = result.decisions if result.complete else None
        if result.witness:
            return Judgement(self._refutation(problem, result.witness, "Bisection found a witness"))
        if proof is not None:
            return Judgement(proved, tree)
        if result.complete:
            summary = (
                f"Rigorous enclosures cover the whole region, in {(tree == CLOSED).sum():,} boxes."
            )
            return Judgement(Evidence(Verdict.CERTIFIED, summary, values=tested.values), tree)
        cause = result.stopped
        if undefined := found.undefined or result.undefined:
            cause = f"the claim is {_undefined_text(undefined)}; exclude that part with `assume`"
        elif tight and found.closest:
            place = point_text({k: rounded(v, 6) for k, v in found.closest.point.items()})
            cause = f"the two sides agree to 10 digits near {place}, and no exact proof was found"
        summary = f"Not certified: {cause}. {_open_part(problem, result)}"
        return Judgement(
            replace(tested, verdict=Verdict.UNDECIDED, summary=summary, notes=(tested.summary,))
        )

    def _at_one_point(self, problem: Problem) -> Judgement:
        example = Example({}, finding := examine(problem, {}))
        if finding.state is State.OUTSIDE:
            raise _no_point(problem)
        if finding.state is State.FAILS:
            return Judgement(self._refutation(problem, example, "This point is a witness"))
        if finding.state is State.UNDEFINED:
            return Judgement(Evidence(Verdict.UNDECIDED, f"Undefined here: {finding.reason}."))
        if finding.state is State.BORDERLINE:
            summary = "A hypothesis can be neither confirmed nor denied at this point."
            return Judgement(Evidence(Verdict.UNDECIDED, summary))
        values = _sides(example)
        if finding.state is State.HOLDS:
            summary = "Ball arithmetic confirms the claim at this one point."
            tree = np.array([CLOSED], np.int8)
            return Judgement(Evidence(Verdict.CERTIFIED, summary, values=values), tree)
        if proof := _proof(problem):
            return Judgement(Evidence(Verdict.PROVED, f"Proved here by {proof}.", values=values))
        weak = self.effort.certify or problem.claims[finding.link].relation == "<"
        summary = "The two sides agree to the highest working precision, which is no proof."
        return Judgement(
            Evidence(Verdict.UNDECIDED if weak else Verdict.TESTED, summary, values=values)
        )

    def _tested(self, problem: Problem, found: Search) -> Evidence:
        notes, values = [], {}
        summary = f"No violation at {found.held + found.tied:,} points, from corners, a global"
        summary += " sample and local refinement."
        if found.tied:
            notes.append(f"At {found.tied:,} of them, balls could not tell the two sides apart.")
        if found.unsettled:
            notes.append(f"Another {found.unsettled:,} points were left unsettled and not counted.")
        if found.undefined:
            summary += (
                f" The claim is {_undefined_text(found.undefined)}, and that part is not covered."
            )
        closest = found.closest
        if closest and closest.finding.state in (State.HOLDS, State.TIED):
            left, right = closest.finding.left, closest.finding.right
            if left >= 0 and right > 0:
                values["worst_ratio"] = digits_of(left / right, 7)
            place = point_text({name: rounded(value, 4) for name, value in closest.point.items()})
            notes.append(f"The sides come closest near {place}.")
        verdict = Verdict.TESTED
        if not (found.held or found.tied):
            verdict, summary = Verdict.UNDECIDED, "The claim could be settled at no point."
            if found.undefined:
                summary += f" It is {_undefined_text(found.undefined)}."
        elif not found.held and any(link.relation == "<" for link in problem.claims):
            verdict = Verdict.UNDECIDED
            summary = "The inequality is strict, but its sides agree wherever they were compared."
        return Evidence(verdict, summary, notes=tuple(notes), values=values)

    def _refutation(self, problem: Problem, witness: Example, opening: str) -> Evidence:
        link = problem.claims[witness.finding.link]
        values, parameters = _sides(witness), self._parameters(problem, witness.point)
        relation = f"{formula_text(link.left)} {link.relation} {formula_text(link.right)}"
        summary = (
            f"{opening}, confirmed in ball arithmetic: in `{relation}`, the left side is "
            f"{values['left']} and the right side is {values['right']}."
        )
        defined = _values_of(problem, witness.point, set(PARAMETERS) & set(problem.definitions))
        values |= {name: text for name, text in defined.items() if name not in parameters}
        changed = {
            name: value for name, value in self.effort.at.items() if name in problem.constants
        }
        at = ",".join(f"{name}={value}" for name, value in (parameters | changed).items())
        return Evidence(Verdict.REFUTED, summary, parameters, self.command(at), values=values)

    def _parameters(self, problem: Problem, point: Point) -> dict[str, str]:
        """Every range's value at a point, but for one that an equation makes irrational."""
        with ctx.workprec(PRECISIONS[0]):
            sheet = PointSheet(problem, point)
            values = {name: sheet.named(name) for name in self.stated.ranges}
        return point_texts({name: one for name, one in values.items() if isinstance(one, Fraction)})

    def sharpest(self, name: str) -> Sharpest:
        problem = without_equations(self.stated)
        return sharpen(problem, name, self.effort.seed, thorough=self.effort.thorough)

    def sharp_constant(
        self, name: str, found: Sharpest, certified: Fraction | None
    ) -> SharpConstant:
        stated = write_number(self.stated.constants[name])
        if found.value is None or found.point is None:
            return SharpConstant(stated, None, location=found.location)
        return SharpConstant(
            stated,
            write_number(found.value),
            None if certified is None else write_number(certified),
            self._parameters(
                without_equations(self.stated).with_constant(name, found.value), found.point
            ),
            found.location,
            guess_form(float(found.value)),
        )


def certified_constant(
    judges: list[Judge], name: str, found: Sharpest, best: Fraction | None
) -> Fraction | None:
    """The value nearest to the witnessed one that is proved or certified for every scheme.

    `best` is a value that is known to be so already.
    """
    if found.value is None:
        return best
    effort, deadline = judges[0].effort, judges[0].deadline
    problems = [without_equations(judge.stated) for judge in judges]
    simple = rounded(found.value, DIGITS - 1)
    if all(_proof(problem.with_constant(name, simple)) for problem in problems):
        return simple
    for slack in _SLACKS:
        size = abs(found.value) or abs(problems[0].constants[name]) or 1
        value = rounded(found.value + found.safer * slack * size, DIGITS)
        if best is not None and found.safer * (value - best) >= 0:
            continue
        results = [
            _covered(problem.with_constant(name, value), effort, deadline) for problem in problems
        ]
        if None in results:
            break
        best = value
        if sum(filter(None, results)) > _WORTH_ANOTHER_DIGIT or time.monotonic() > deadline:
            break
    return best


def _covered(problem: Problem, effort: Effort, deadline: float) -> int | None:
    """The number of boxes that it takes to certify the problem."""
    if not problem.axes:
        return 1 if examine(problem, {}).state is State.HOLDS else None
    result = cover(problem, effort.pool, deadline)
    return len(result.decisions) if result.complete else None


def _proof(problem: Problem) -> str | None:
    quantities = problem.reach(sides(problem.claims + problem.hypotheses)) & set(QUANTITIES)
    if not quantities <= _CLOSED_FORMS:
        return None
    from kinverify.verify.bounds.proving import prove

    return prove(problem)


def _no_point(problem: Problem) -> InputError:
    cause = "no point of the ranges was found that satisfies the hypotheses (`assume`)"
    if not problem.axes:
        cause = "the one point that is given does not satisfy the hypotheses (`assume`)"
    return InputError(f"{cause}, so nothing can be checked")


def _sides(example: Example) -> dict[str, str]:
    """With enough digits to tell the two apart."""
    left, right, score = example.finding.left, example.finding.right, abs(example.finding.score)
    digits = 10 if score == 0 else min(40, max(10, 4 - int(np.log10(score))))
    return {"left": digits_of(left, digits), "right": digits_of(right, digits)}


def _values_of(problem: Problem, point: Point, names: set[str]) -> Mapping[str, str]:
    values = {}
    with ctx.workprec(PRECISIONS[1]):
        sheet = PointSheet(problem, point)
        for name in sorted(names & problem.reach(sides(problem.claims))):
            try:
                value = sheet.named(name)
            except UndefinedError:
                continue
            values[name] = digits_of(value if name == "n" else sheet.lift(value))
    return values


def _undefined_text(example: Example) -> str:
    return f"undefined on part of the region, as at {point_text(example.point)} ({example.finding.reason})"


def _open_part(problem: Problem, result: Cover) -> str:
    boxes = result.open_boxes
    lows, highs = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    parts = []
    for name, low, high in zip(problem.axes, lows, highs, strict=True):
        least, most = problem.ranges[name]
        ends = rounded(Fraction(low), 6, "ROUND_FLOOR"), rounded(Fraction(high), 6, "ROUND_CEILING")
        parts.append(range_text(name, Range(max(least, ends[0]), min(most, ends[1]))))
    share = 100 * share_of(Region(problem), boxes)
    return (
        f"Still open: {len(boxes):,} boxes, about {share:.2g} per cent of the region, all within "
        f"{', '.join(parts)}."
    )
