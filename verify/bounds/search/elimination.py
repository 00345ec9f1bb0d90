"""Hypotheses as bounds on one parameter in terms of earlier ones, by Fourier-Motzkin elimination.

The bounds only say where to look: the hypotheses themselves are checked at every point. A bound may
let in too much, and one that has no value at a point is ignored there, but none shuts out a point
that satisfies the hypotheses.
"""

from typing import NamedTuple

from kinverify.model.formulas import ZERO, Apply, Formula, Number, walk
from kinverify.verify.bounds.monotonicity import is_nonnegative
from kinverify.verify.bounds.problem import Problem
from kinverify.verify.bounds.search.unit_cube import INFINITE
from kinverify.verify.bounds.solving import negated, unwrapped_name

_MOST_INEQUALITIES, _LARGEST_INEQUALITY = 40, 120


class FormulaInequality(NamedTuple):
    smaller: Formula
    larger: Formula
    is_strict: bool
    # How many eliminations it came from.
    depth: int = 0


class ParameterBound(NamedTuple):
    value: Formula
    is_upper: bool
    is_strict: bool
    depth: int


def parameter_bounds(problem: Problem) -> dict[str, list[ParameterBound]]:
    """For each axis, bounds that depend only on the axes before it in the result."""
    pending = [
        FormulaInequality(link.left, link.right, link.relation == "<")
        for link in problem.hypotheses
        if link.relation in ("<", "<=")
        and not problem.reach([link.left, link.right]) & problem.quantities
    ]
    names, found = list(problem.axes), {}
    while names:
        solved = {name: _solutions(problem, name, pending) for name in reversed(names)}
        name = min(solved, key=lambda one: _unsolved(solved[one]))
        names.remove(name)
        found[name] = bounds = [bound for bound in solved[name].values() if bound is not None]
        pending = [one for one in pending if one not in solved[name]]
        pending += _consequences(problem, name, bounds)
        del pending[_MOST_INEQUALITIES:]
    return dict(reversed(found.items()))


def _solutions(
    problem: Problem, name: str, inequalities: list[FormulaInequality]
) -> dict[FormulaInequality, ParameterBound | None]:
    return {
        one: _solved(problem, name, one) for one in inequalities if name in problem.reach(one[:2])
    }


def _unsolved(solutions: dict[FormulaInequality, ParameterBound | None]) -> tuple[int, int]:
    depths = [one.depth for one, bound in solutions.items() if bound is None]
    return depths.count(0), len(depths)


def _consequences(
    problem: Problem, name: str, bounds: list[ParameterBound]
) -> list[FormulaInequality]:
    """Each lower bound must lie below each upper one."""
    ends = [
        ParameterBound(Number(end), is_upper, False, 0)
        for end, is_upper in zip(problem.ranges[name], (False, True), strict=True)
        if 0 < abs(end) < INFINITE / 2 or (end == 0 and ZERO not in [one.value for one in bounds])
    ]
    pairs = [
        FormulaInequality(
            low.value, high.value, low.is_strict or high.is_strict, 1 + max(low.depth, high.depth)
        )
        for low in bounds + ends
        for high in bounds + ends
        if high.is_upper and not low.is_upper
    ]
    return [
        pair
        for pair in pairs
        if problem.reach(pair[:2]) & set(problem.axes)
        and sum(1 for side in pair[:2] for _ in walk(side)) <= _LARGEST_INEQUALITY
        and not (
            pair.smaller == ZERO and is_nonnegative(problem, pair.larger) and not pair.is_strict
        )
    ]


def _solved(problem: Problem, name: str, inequality: FormulaInequality) -> ParameterBound | None:
    """Undo the monotone operations around a name that the inequality holds once."""
    if (found := unwrapped_name(problem, *inequality[:2], name)) is None:
        return None
    value, is_upper, is_strict = found.other_side, found.is_on_the_left, inequality.is_strict

    def positive(factor: Formula) -> Formula:
        """It has no value unless the factor is positive, when it keeps the direction."""
        return factor if is_nonnegative(problem, factor) else Apply("positive", (factor,))

    for layer in found.layers:
        match layer:
            case "min" | "max" as function, _, _, _ if is_upper == (function == "max"):
                continue
            case "max", 0, (Number(0),), _:
                value = Apply("positive", (value,))
                continue
            case "neg", _, _, _:
                is_upper = not is_upper
            case "*", _, (Apply("neg", (factor,)),), _:
                layer = layer._replace(others=(positive(factor),))
                value, is_upper = negated(value), not is_upper
            case ("*", _, (factor,), _) | ("/", 0, (factor,), _):
                layer = layer._replace(others=(positive(factor),))
            case "/", 1, _, inner if is_nonnegative(problem, inner):
                value, is_upper = positive(value), not is_upper
            case "sqrt", _, _, _:
                value, is_strict = Apply("max", (value, ZERO)), False
            case "^", 0, (Number(power),), inner if power > 0 and is_nonnegative(problem, inner):
                value, is_strict = Apply("max", (value, ZERO)), False
            case "/" | "^" | "abs", _, _, _:
                return None
        if (undone := layer.undone(value)) is None:
            return None
        value = undone
    return ParameterBound(value, is_upper, is_strict, inequality.depth)
