"""From the problem for one scheme to a verdict: first a search, then a proof or a certificate."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from kinverify.model.errors import InputError
from kinverify.verify.bounds import summaries
from kinverify.verify.bounds.cases import cases_by_upper_ends, searched_cases, sufficient_cases
from kinverify.verify.bounds.certify.branch_and_bound import Budget
from kinverify.verify.bounds.certify.subdivision import sufficient_claims
from kinverify.verify.bounds.establishing import Establishment, Obstacles, establish
from kinverify.verify.bounds.evaluate.points import State
from kinverify.verify.bounds.examining import finding_at
from kinverify.verify.bounds.over_class import explanations
from kinverify.verify.bounds.over_class.reductions import (
    bounds_one_distance_below,
    needs_other_potentials,
)
from kinverify.verify.bounds.problem import OutsideHypothesesError, Point, Problem
from kinverify.verify.bounds.reading.equalities import unsolved_equation
from kinverify.verify.bounds.search.bounding_box import in_one_box
from kinverify.verify.bounds.search.counterexamples import Search, search
from kinverify.verify.bounds.search.explorer import Example, Explorer
from kinverify.verify.bounds.wording import point_texts
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence, Verdict

# Sides that come this close cannot be parted by boxes.
_TIGHT = 1e-10


@dataclass(frozen=True)
class Judgement:
    evidence: Evidence
    # Whether a point is known to satisfy the hypotheses. If none does, any proof is empty.
    is_met: bool = False
    obstacles: Obstacles = field(default_factory=Obstacles)
    # The witness, or else the point where the sides come closest.
    point: Point | None = None
    # The parts of a certificate, if the claim was covered.
    parts: tuple[object, ...] | None = None


@dataclass(frozen=True)
class Judge:
    stated: Problem
    effort: Effort
    # The command that fixes parameters, given as text.
    command: Callable[[str], str]

    @cached_property
    def cases(self) -> list[Problem]:
        return searched_cases(self.stated)

    def after_search(self) -> Judgement:
        judgements = []
        for case in self.cases:
            judgement = self._searched(case) if case.axes else self._at_one_point(case)
            if judgement and judgement.evidence.verdict is Verdict.REFUTED:
                return judgement
            judgements += [judgement] if judgement else []
        if not judgements:
            raise OutsideHypothesesError(summaries.of_no_point(self.cases))
        return max(judgements, key=lambda one: summaries.weakness(one.evidence))

    def _searched(self, case: Problem) -> Judgement | None:
        found = search(case, self.effort.seed, thorough=self.effort.thorough)
        if found.witness:
            return self.refutation(case, found.witness, "The search found a witness")
        if not (found.held or found.tied or found.unsettled or found.undefined):
            if equation := unsolved_equation(case):
                raise InputError(summaries.unsolved_text(equation))
            return None
        tested = summaries.of_search(case, found)
        if not self.stated.axes and found.closest and found.closest.finding.left is not None:
            tested = replace(
                tested, values={**summaries.side_values(found.closest.finding), **tested.values}
            )
        obstacles = Obstacles(found.undefined, _tight_point(case, found))
        closest = found.closest.point if found.closest else None
        return Judgement(tested, bool(found.held or found.tied), obstacles, closest)

    def _at_one_point(self, case: Problem) -> Judgement | None:
        finding = finding_at(case, {})
        if finding.state is State.OUTSIDE:
            return None
        if finding.state is State.FAILS:
            return self.refutation(case, Example({}, finding), "This point is a witness")
        is_met = finding.state in (State.HOLDS, State.TIED)
        return Judgement(summaries.of_one_point(case, finding), is_met, point={})

    def after_proof(self, searched: Judgement, budget: Budget) -> Judgement:
        """The verdict of the search, raised by a proof, or lowered if one was asked for in vain."""
        tested = searched.evidence
        if not searched.is_met or (searched.obstacles.undefined and not self.effort.certify):
            return searched
        cases = sufficient_cases(self.stated)
        if cases is None:
            notes = (*tested.notes, explanations.no_upper_end(self.stated))
            return replace(searched, evidence=replace(tested, notes=notes))
        is_reduced = needs_other_potentials(self.stated)
        obstacles = Obstacles(searched.obstacles.undefined) if is_reduced else searched.obstacles
        allowed = budget if self.effort.certify else None
        attempt = partial(establish, cases, self.effort.pool, allowed, obstacles)
        shown, failure = Establishment(None), self._upper_end_failure(searched.point)
        if self._upper_ends and self.effort.certify and not failure:
            # Before a long attempt, a search may show that it is in vain. A short one costs less.
            shown = attempt(briefly=True)
            failure = None if shown.verdict else self._searched_upper_end_failure()
        if shown.verdict is None:
            shown = Establishment(None, failure) if failure else attempt()
        if shown.verdict is not None:
            evidence = Evidence(
                shown.verdict, shown.summary, values=tested.values, proof=shown.proof
            )
            if is_reduced:
                evidence = explanations.through_upper_ends(self.stated, evidence)
            return replace(searched, evidence=evidence, parts=shown.parts)
        if shown.failure is not None:
            if refuted := self.refutation_at(shown.failure, "Bisection found a witness"):
                return refuted
            shown = replace(shown, summary=self._upper_end_failure(shown.failure) or shown.summary)
        if not self.effort.certify:
            notes = (*tested.notes, failure) if failure else tested.notes
            return replace(searched, evidence=replace(tested, notes=notes))
        if not any(case.axes for case in self.cases):
            return replace(searched, evidence=replace(tested, verdict=Verdict.UNDECIDED))
        evidence = replace(
            tested, verdict=Verdict.UNDECIDED, summary=shown.summary, notes=(tested.summary,)
        )
        return replace(searched, evidence=evidence)

    @cached_property
    def _upper_ends(self) -> list[Problem]:
        """The claim with bounds over the class, which may fail though no potential is known to."""
        bounded_below = (bounds_one_distance_below(self.stated, one) for one in self.stated.claims)
        if not needs_other_potentials(self.stated) or any(bounded_below):
            return []
        return list(map(in_one_box, cases_by_upper_ends(self.stated) or ()))

    def _upper_end_failure(self, near: Point | None) -> str | None:
        return self._explained(_failing(box, near) for box in self._upper_ends if near is not None)

    def _searched_upper_end_failure(self) -> str | None:
        boxes = (box for box in self._upper_ends if box.axes)
        return self._explained(search(box, self.effort.seed).witness for box in boxes)

    def _explained(self, failures: Iterable[Example | None]) -> str | None:
        example = next(filter(None, failures), None)
        return explanations.only_the_bound_fails(self.stated, example) if example else None

    def refutation_at(self, point: Point, opening: str) -> Judgement | None:
        """A witness decides the verdict, whichever stage came across it."""
        for case in self.cases:
            if example := _failing(case, point):
                return self.refutation(case, example, opening)
        return None

    def refutation(self, case: Problem, witness: Example, opening: str) -> Judgement:
        summary, values = summaries.of_witness(self.stated, case, witness, opening)
        parameters = point_texts(summaries.parameters_at(self.stated, case, witness.point))
        if doubt := explanations.two_readings(self.stated, case, witness):
            return Judgement(Evidence(Verdict.UNDECIDED, doubt, values=values))
        changed = {name: text for name, text in self.effort.at.items() if name in case.constants}
        at = ",".join(f"{name}={text}" for name, text in (parameters | changed).items())
        evidence = Evidence(Verdict.REFUTED, summary, parameters, self.command(at), values=values)
        return Judgement(
            explanations.with_potential(evidence, self.stated, case, witness), point=witness.point
        )


def _failing(case: Problem, point: Point) -> Example | None:
    if not all(
        name in point and case.ranges[name].low <= point[name] <= case.ranges[name].high
        for name in case.axes
    ):
        return None
    return Explorer(case, 0).example({name: point[name] for name in case.axes}, State.FAILS)


def _tight_point(problem: Problem, found: Search) -> Point | None:
    if found.closest and found.closest.finding.score > -_TIGHT:
        return found.closest.point
    return found.touching if sufficient_claims(problem) == problem.claims else None
