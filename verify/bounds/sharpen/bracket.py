"""A sharpened constant for all of a claim's schemes: what is witnessed, and what certified."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from kinverify.model.errors import InputError
from kinverify.model.numbers import write_number
from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.rounded import UndefinedError
from kinverify.verify.bounds.cases import searched_cases, sufficient_cases
from kinverify.verify.bounds.certify.branch_and_bound import Budget
from kinverify.verify.bounds.establishing import establish, share_of_budget
from kinverify.verify.bounds.evaluate.points import PRECISIONS, PointSheet
from kinverify.verify.bounds.judging import Judge, Judgement
from kinverify.verify.bounds.problem import Point, Problem
from kinverify.verify.bounds.search.unit_cube import rounded
from kinverify.verify.bounds.sharpen.best_value import DIGITS, sharpen
from kinverify.verify.bounds.sharpen.extremum import guess_form
from kinverify.verify.bounds.summaries import parameters_at
from kinverify.verify.bounds.wording import digits_of, point_texts
from kinverify.verify.verdicts import SharpConstant, Verdict

# The slacks that are certified in turn. Each takes several times the boxes of the one before, so
# the next is tried only after a quick success.
_SLACKS = tuple(map(Fraction, ("0.2", "0.04", "0.01", "0.001", "0.0001", "0.00001")))
_QUICK_BOXES = 100_000


def sharp_constant(
    judges: Sequence[Judge], name: str, judgements: Sequence[Judgement], budget: Budget
) -> tuple[SharpConstant, list[tuple[Judge, Point]]]:
    """With it come the points where some value failed, at which the stated one may fail too."""
    effort, stated = judges[0].effort, _stated_value(judges[0].stated, name)
    known = dict(enumerate(judgement.point for judgement in judgements))
    results = []
    for index, judge in enumerate(judges):
        for case in searched_cases(judge.stated.with_constant(name, stated)):
            best = sharpen(
                case, name, effort.seed, thorough=effort.thorough, known=known.get(index)
            )
            results.append((best, judge, case))
    found, judge, case = max(
        results, key=lambda one: (one[0].rank, one[0].safer * (one[0].value or 0))
    )
    certifier = _Certifier(judges, name, budget)
    is_covered = all(one.evidence.verdict.is_at_least(Verdict.CERTIFIED) for one in judgements)
    is_rational = name in judges[0].stated.constants
    certified = stated if is_covered and effort.certify and is_rational else None
    if found.value is not None and effort.certify:
        certified = certifier.nearest(found.value, found.safer, certified, stated)
    place = {"scheme": str(judge.stated.scheme)} if len(judges) > 1 else {}
    if found.value is not None and found.point is not None:
        solved = case.with_constant(name, found.value)
        place |= point_texts(parameters_at(judge.stated, solved, found.point))
    constant = SharpConstant(
        stated=write_number(stated),
        witnessed=None if found.value is None else write_number(found.value),
        certified=None if certified is None else write_number(certified),
        attained_at=place,
        location=found.location,
        safer=found.safer,
        guessed_form=guess_form(float(found.value))
        if found.value and not case.is_whole(name)
        else None,
    )
    failures = [(judge, point) for result, judge, _ in results for point in result.failures]
    return constant, failures + certifier.failures


def _stated_value(problem: Problem, name: str) -> Fraction:
    """To 10 digits, if it is irrational."""
    with working_precision(PRECISIONS[0]):
        try:
            return Fraction(digits_of(PointSheet(problem, {}).named(name)))
        except (UndefinedError, ValueError):
            raise InputError(f"constants.{name} has no value") from None


@dataclass
class _Certifier:
    judges: Sequence[Judge]
    name: str
    budget: Budget
    failures: list[tuple[Judge, Point]] = field(default_factory=list)

    def nearest(
        self, witnessed: Fraction, safer: int, best: Fraction | None, stated: Fraction
    ) -> Fraction | None:
        """The value nearest to the witnessed one that is covered. `best` is known to be so."""
        is_whole = self.judges[0].stated.is_whole(self.name)
        outward = "ROUND_CEILING" if safer > 0 else "ROUND_FLOOR"
        simple = witnessed if is_whole else rounded(witnessed, DIGITS - 1, outward)
        if self._boxes_needed(simple, None) is not None:
            return simple
        for slack in (*_SLACKS, Fraction(0)) if is_whole else _SLACKS:
            value = rounded(
                witnessed + safer * slack * (abs(witnessed) or abs(stated) or 1), DIGITS
            )
            if is_whole:
                value = witnessed + safer * int(slack * witnessed)
            if best is not None and safer * (value - best) >= 0:
                continue
            if (count := self._boxes_needed(value, self.budget)) is None:
                break
            best = value
            if count > (_QUICK_BOXES if slack > Fraction(1, 100) else _QUICK_BOXES // 10):
                break
        return best

    def _boxes_needed(self, value: Fraction, budget: Budget | None) -> int | None:
        count = 0
        for index, judge in enumerate(self.judges):
            if (cases := sufficient_cases(judge.stated.with_constant(self.name, value))) is None:
                return None
            with share_of_budget(self.budget, len(self.judges) - index) as share:
                shown = establish(cases, judge.effort.pool, budget and share)
            if shown.failure is not None:
                self.failures.append((judge, shown.failure))
            if shown.verdict is None:
                return None
            count += shown.boxes
        return count
