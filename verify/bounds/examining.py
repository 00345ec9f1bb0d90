"""A claim at points, whether it is about one quadratic or about the worst cases over a class."""

from kinverify.numeric.arithmetic.floats import Array
from kinverify.verify.bounds.evaluate.boxes import BoxSheet
from kinverify.verify.bounds.evaluate.points import PRECISIONS, Finding, examine
from kinverify.verify.bounds.over_class.brackets import examine_worst_cases
from kinverify.verify.bounds.over_class.estimates import EstimateSheet
from kinverify.verify.bounds.problem import Point, Problem

# Bits enough to part erf(100) from 1.
_FOR_CONSTANTS = 2**15


def finding_at(problem: Problem, point: Point, precisions: tuple[int, ...] = PRECISIONS) -> Finding:
    """For a problem that `on_quadratics` has left with a class only for its worst cases."""
    if problem.potential:
        return examine_worst_cases(problem, point, precisions)
    is_cheap = precisions == PRECISIONS and not (problem.quantities or problem.axes)
    return examine(problem, point, (*precisions, _FOR_CONSTANTS) if is_cheap else precisions)


def first_look(problem: Problem, point: Point) -> Finding:
    """As `finding_at`, but with only the cheapest bracket of each worst case."""
    return finding_at(problem, point, PRECISIONS[: 1 if problem.potential else None])


def sheet_at(problem: Problem, points: Array) -> BoxSheet:
    return (EstimateSheet if problem.potential else BoxSheet).at(problem, points)
