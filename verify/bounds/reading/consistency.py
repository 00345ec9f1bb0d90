"""Whether the entries of a claim fit together: no cycle, no clash, and whole counts."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from kinverify.model.errors import InputError
from kinverify.model.formulas import ZERO, Apply, Formula, Name, Override, parts_of, rewritten, walk
from kinverify.model.limits import MAX_FORMULA_DEPTH
from kinverify.numeric.quantities.table import QUANTITIES
from kinverify.verify.bounds import vocabulary as limits
from kinverify.verify.bounds.monotonicity import Shown, shown_of
from kinverify.verify.bounds.problem import PotentialClass, Problem, Span, mentioned, quantity_of
from kinverify.verify.bounds.reading.errors import Key, entry
from kinverify.verify.bounds.reading.names import check_names, order_variables
from kinverify.verify.bounds.vocabulary import PARAMETERS


def ordered_spans(problem: Problem, keys: Mapping[str, Key]) -> dict[str, Span]:
    """As they were stated, but each after those that its ends depend on."""
    graph = {}
    for name, formula in problem.definitions.items():
        with entry(*keys[name]):
            graph[name] = problem.direct_inputs(formula)
    for name, span in problem.spans.items():
        graph[name] = set[str]().union(*map(mentioned, span.ends))
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = error.args[1]
        with entry(*keys[cycle[0]]):
            raise InputError(f"depends on itself: {' <- '.join(cycle)}") from None
    _check_depth(problem, keys, order)
    spans: dict[str, Span] = {}

    def place(name: str) -> None:
        needed = problem.reach(problem.spans[name].ends)
        if needed & set(QUANTITIES) - problem.given:
            with entry(*keys[name]):
                raise InputError("has a quantity in an end: state that under assume")
        for other in problem.spans:
            if other in needed and other not in spans:
                place(other)
        spans[name] = problem.spans[name]

    for name in problem.spans:
        place(name)
    return spans


def _check_depth(problem: Problem, keys: Mapping[str, Key], order: Iterable[str]) -> None:
    depths: dict[str, int] = {}

    def depth(formula: Formula) -> int:
        if isinstance(formula, Name):
            names = problem.direct_inputs(formula)
            return max(depths.get(name, 0) for name in names)
        below = [*map(depth, parts_of(formula))]
        if quantity_of(problem, formula):
            below += (depths.get(name, 0) for name in problem.direct_inputs(formula))
        return 1 + max(below) if below else 0

    for name in filter(problem.definitions.__contains__, order):
        depths[name] = 1 + depth(problem.definitions[name])
        with entry(*keys[name]):
            if depths[name] > MAX_FORMULA_DEPTH:
                raise InputError(f"nests deeper than the limit of {MAX_FORMULA_DEPTH}")


def check_problem(
    problem: Problem, keys: Mapping[str, Key], formulas: Sequence[tuple[Key, Formula]]
) -> None:
    limited = {name for _, formula in formulas for name in order_variables(formula)}
    # Where an order takes a parameter to 0, that parameter needs no range.
    outside = problem.mapped(lambda formula: rewritten(formula, _without_order)).used
    whole = [keys[name] for name in problem.definitions if problem.is_whole(name)]
    for key, formula in formulas:
        with entry(*key):
            check_names(problem, formula, {*keys, *(limited & set(PARAMETERS) - outside)})
            counts = [formula] if key in whole else []
            for node in walk(formula):
                if isinstance(node, Override) and "n" in dict(node.settings):
                    counts.append(dict(node.settings)["n"])
            if not all(Shown.WHOLE in shown_of(problem, count) for count in counts):
                raise InputError("needs a whole number: put it inside ceil(...) or floor(...)")
    for name in problem.irrational_constants:
        with entry(*keys[name]):
            if problem.reach([Name(name)]) & {*problem.spans, *problem.quantities}:
                raise InputError("depends on a parameter, so it belongs under [define]")
    if problem.potential is not None:
        _check_class(problem, keys, problem.potential)
    with entry("ranges"):
        if len(problem.axes) > limits.MAX_RANGES:
            raise InputError(f"vary more than the limit of {limits.MAX_RANGES} parameters")


def _check_class(problem: Problem, keys: Mapping[str, Key], potential: PotentialClass) -> None:
    ends = problem.reach([potential.low, potential.high])
    with entry("potential", "hessian"):
        if "alpha" not in problem.needs("spectral_radius"):
            raise InputError(f"has no meaning for {problem.scheme}, which has no force")
        if ends & ({*QUANTITIES, str(problem.curvature)} - problem.given):
            raise InputError("must have ends that do not depend on the potential")
    if "alpha" in keys and "alpha" not in ends:
        with entry(*keys["alpha"]):
            raise InputError(
                "clashes with [potential], which sets the curvature: leave it out, or choose "
                "a quadratic in the formula, as in var_x(alpha=M)"
            )


def _without_order(node: Formula) -> Formula | None:
    return ZERO if isinstance(node, Apply) and node.operator == "order" else None
