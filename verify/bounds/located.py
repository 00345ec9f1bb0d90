"""Finding again, for a report, the point that the evidence on a claim gives as text."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction

from kinverify.model.numbers import read_number
from kinverify.model.precision import working_precision
from kinverify.verify.bounds.evaluate.points import PRECISIONS, PointSheet
from kinverify.verify.bounds.over_class.reductions import on_quadratics
from kinverify.verify.bounds.problem import Point, Problem
from kinverify.verify.bounds.reading.equalities import without_equations


def solved_cases(problem: Problem) -> tuple[Problem, ...]:
    return without_equations(on_quadratics(problem))


def located(problems: Sequence[Problem], texts: Mapping[str, str]) -> tuple[Problem, Point] | None:
    """The case of the named scheme that holds this point, and the point on that case's ranges."""
    named = (one for one in problems if str(one.scheme) == texts.get("scheme"))
    for case in solved_cases(next(named, problems[0])):
        if not texts.keys() >= set(case.axes) - {case.curvature}:
            continue
        names = texts.keys() & {*case.given, case.curvature}
        values: dict[str, Fraction] = {name: read_number(texts[name], name) for name in names}
        point = {name: value for name, value in values.items() if name not in case.definitions}
        with working_precision(PRECISIONS[0]), suppress(ArithmeticError):
            sheet = PointSheet(case, point)
            # Balls are unequal only if they are certain to be.
            if not any(sheet.lift(sheet.named(one)) != sheet.lift(values[one]) for one in values):
                return case, point
    return None
