"""Hypotheses such as `h*n == 1` are solved for a parameter, since no sample would meet them."""

from dataclasses import replace
from typing import NamedTuple

from kinverify.model.formulas import ZERO, Apply, Comparison, Formula, Name, Number
from kinverify.verify.bounds.monotonicity import Shown, shown_of
from kinverify.verify.bounds.problem import Problem, sides
from kinverify.verify.bounds.solving import negated, unwrapped_name

_MOST_CASES = 32


class _Solution(NamedTuple):
    """Where no divisor is 0, the equation holds exactly at this value and under the conditions."""

    name: str
    value: Formula
    conditions: list[Comparison]
    # The other cases, each as hypotheses that stand in for the equation.
    others: list[tuple[Comparison, ...]]


def without_equations(problem: Problem) -> tuple[Problem, ...]:
    """Cases that together make up the problem. `x*y == 0` has two: x = 0, and y = 0."""
    pending = [_with_pairs_joined(problem)]
    cases: list[Problem] = []
    while pending:
        case = pending.pop(0)
        parts = _split(case) if len(pending) + len(cases) < _MOST_CASES else None
        if parts is None:
            cases.append(case)
        pending[:0] = parts or ()
    return tuple(cases)


def _with_pairs_joined(problem: Problem) -> Problem:
    """`a <= b <= a` is an equation too."""
    links = list(problem.hypotheses)
    for index, link in enumerate(links):
        if link.relation == "<=" and Comparison(link.right, "<=", link.left) in links[index + 1 :]:
            links[index] = replace(link, relation="==")
            links.remove(Comparison(link.right, "<=", link.left))
    return replace(problem, hypotheses=tuple(links))


def _split(problem: Problem) -> list[Problem] | None:
    """The cases after one step, or None if no equation can be taken further."""
    for index, link in enumerate(problem.hypotheses):
        names = _real_axes_of(problem, link) if link.relation == "==" else []
        rest = problem.hypotheses[:index] + problem.hypotheses[index + 1 :]
        solutions = [one for name in names if (one := _solved(problem, name, link))]
        best = min(solutions, key=lambda one: (len(one.others), len(one.conditions)), default=None)
        factors = _vanishing_factors(problem, link) if names else []
        if factors and (best is None or best.others):
            return [replace(problem, hypotheses=(*rest, one)) for one in factors]
        if best is not None:
            solved = _defined(replace(problem, hypotheses=rest), best)
            return [solved, *(replace(problem, hypotheses=rest + one) for one in best.others)]
    return None


def _defined(problem: Problem, solution: _Solution) -> Problem:
    name, spans = solution.name, dict(problem.spans)
    within = list(spans.pop(name).conditions(name))
    for other, span in spans.items():
        # An end must not come to depend on its own parameter, so it becomes a hypothesis.
        if name in problem.reach(span.ends):
            within += span.conditions(other)
            low, high = (end if isinstance(end, Number) else None for end in (span.low, span.high))
            spans[other] = replace(span, low=low, high=high)
    return replace(
        problem,
        hypotheses=(*problem.hypotheses, *within, *solution.conditions),
        definitions={**problem.definitions, name: solution.value},
        spans=spans,
    )


def _vanishing_factors(problem: Problem, link: Comparison) -> list[Comparison]:
    """If a product is to be 0: an equation for each factor that can be."""
    side = link.left if link.right == ZERO else link.right if link.left == ZERO else None
    product = side and problem.meaning(side)
    if not (isinstance(product, Apply) and product.operator == "*"):
        return []
    factors = (one for one in product.arguments if not _is_positive(problem, one))
    return [Comparison(factor, "==", ZERO) for factor in dict.fromkeys(factors)]


def unsolved_equation(problem: Problem) -> Comparison | None:
    """An equation in real parameters, whose solutions a search meets only by chance."""
    equations = (link for link in problem.hypotheses if link.relation == "==")
    return next((link for link in equations if _real_axes_of(problem, link)), None)


def _real_axes_of(problem: Problem, link: Comparison) -> list[str]:
    used = problem.reach(sides([link]))
    return [name for name in problem.axes if not problem.is_whole(name) and name in used]


def _solved(problem: Problem, name: str, link: Comparison) -> _Solution | None:
    """Undo the operations around a name that the equation holds once."""
    if (found := unwrapped_name(problem, link.left, link.right, name)) is None:
        return None
    value = found.other_side
    conditions: list[Comparison] = []
    cases: list[tuple[Comparison, ...]] = []
    for layer in found.layers:
        if (undone := layer.undone(value)) is None:
            return None
        match layer:
            case ("*", _, (factor,), _) | ("/", 0, (factor,), _):
                if not _is_positive(problem, factor):
                    both_vanish = (Comparison(one, "==", ZERO) for one in (factor, value))
                    cases += [(*conditions, *both_vanish)] if layer.operator == "*" else []
                    conditions.append(Comparison(factor, "!=", ZERO))
            case "/", 1, (top,), _ if _is_positive(problem, top) and _is_positive(problem, value):
                pass
            case "sqrt" | "exp" as function, _, _, _:
                conditions.append(Comparison(ZERO, "<=" if function == "sqrt" else "<", value))
            case "^", 0, (Number(power),), base if power > 0 and _has_one_root(problem, base):
                conditions.append(Comparison(ZERO, "<=", value))
            case ("abs", _, _, inner) | ("^", 0, (Number(2),), inner):
                conditions.append(Comparison(ZERO, "<=", value))
                cases.append((*conditions, Comparison(inner, "==", negated(undone))))
            case "/" | "^", _, _, _:
                return None
        value = undone
    return _Solution(name, value, conditions, cases)


def _is_positive(problem: Problem, formula: Formula) -> bool:
    return Shown.POSITIVE in shown_of(problem, formula)


def _has_one_root(problem: Problem, base: Formula) -> bool:
    return (Shown.NONNEGATIVE if isinstance(base, Name) else Shown.POSITIVE) in shown_of(
        problem, base
    )
