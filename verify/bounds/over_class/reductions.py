"""From a claim over a class: one on quadratics that it implies, and one that implies it.

`contraction` and `rate` are the worst case over the class and over the noise. Every other quantity
belongs to one potential, and the claim is about each potential of the class in turn.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from kinverify.model.formulas import (
    ONE,
    TWO,
    ZERO,
    Apply,
    Comparison,
    Formula,
    Name,
    Override,
    rewritten,
)
from kinverify.model.schemes import read_scheme
from kinverify.verify.bounds.monotonicity import Bounding, holder_of
from kinverify.verify.bounds.problem import Problem, Span, quantity_of, sides
from kinverify.verify.bounds.solving import filled

WORST_CASES = ("contraction", "rate")
# These have no sign or no worse direction, so a bound on them can only be about every potential.
_MOMENTS = ("var_", "cov_", "mean_", "moment_")
# Each is a sum over the modes, or its root. From a centred start it is greatest when all have the
# worst curvature. Otherwise a rotation can put the whole mean into a mode of another curvature.
_ADDITIVE = ("w2_target", "w2_target_x", "kl_target")
TO_A_LAW = (*_ADDITIVE, "tv_target", "tv_stationary")


def call_over_class(problem: Problem, node: Formula) -> Override | None:
    """The quantity at this node, if the class sets its potential."""
    call = quantity_of(problem, node) if problem.potential else None
    if call is None or "alpha" in dict(call.settings):
        return None
    return call if "alpha" in problem.needs_of(call) else None


def is_worst_case(problem: Problem, node: Formula) -> bool:
    return (call := call_over_class(problem, node)) is not None and call.quantity in WORST_CASES


def is_of_one_potential(problem: Problem, node: Formula) -> bool:
    if isinstance(node, Name) and node.name == problem.curvature:
        return True
    return (call := call_over_class(problem, node)) is not None and call.quantity not in WORST_CASES


def calls_in(problem: Problem, links: tuple[Comparison, ...] | None = None) -> list[Override]:
    """The quantities over the class that these comparisons depend on; by default, all."""
    if problem.potential is None:
        return []
    calls = (call_over_class(problem, node) for node in problem.nodes(links))
    return list(dict.fromkeys(filter(None, calls)))


def has_worst_case(problem: Problem) -> bool:
    return any(call.quantity in WORST_CASES for call in calls_in(problem))


def needs_other_potentials(problem: Problem) -> bool:
    """Whether the claim says more than it does of the quadratics and the worst cases."""
    of_laws = {call.quantity for call in calls_in(problem)} - {*WORST_CASES, "spectral_radius"}
    if problem.potential is None or problem.curvature in problem.spans:
        return False
    return not problem.potential.is_quadratic and bool(of_laws)


def needs_mixed_curvatures(problem: Problem) -> bool:
    """Whether a quadratic could violate the claim while all those with one curvature satisfy it."""
    if problem.dimension is None or problem.fixed.get(problem.dimension) == 1:
        return False
    distances = [call for call in calls_in(problem) if call.quantity in TO_A_LAW]
    return bool(distances) and not (
        all(call.quantity in _ADDITIVE and _is_centred(problem, call) for call in distances)
        and _only_bounds_above(problem, _ADDITIVE)
    )


def _is_centred(problem: Problem, call: Override) -> bool:
    means = {"x0": problem.start_x.mean, "v0": problem.start_v.mean} | dict(call.settings)
    zeros = ZERO, *(Name(name) for name, value in problem.fixed.items() if value == 0)
    needs = problem.needs_of(call)
    return all(means[name] in zeros for name in ("x0", "v0") if name in needs)


def on_quadratics(problem: Problem) -> Problem:
    """The claim for the isotropic quadratics of the class, whose curvature becomes a parameter.

    The class stays only if a worst case still needs it.
    """
    potential, curvature = problem.potential, problem.curvature
    if potential is None or curvature is None or curvature in problem.spans:
        return problem
    # On quadratics, a worst case is below a bound exactly if each quadratic is.
    keeps_worst = has_worst_case(problem) and not (
        potential.is_quadratic and _only_bounds_above(problem, WORST_CASES)
    )
    spans = dict(problem.spans)
    varies = holder_of(problem, partial(is_of_one_potential, problem))
    if any(map(varies, sides(problem.claims + problem.hypotheses))) or not keeps_worst:
        spans[curvature] = Span(potential.low, potential.high)

    def at_curvature(node: Formula) -> Formula | None:
        call = call_over_class(problem, node)
        if call is None or curvature == "alpha" or keeps_worst:
            return None
        arguments = tuple(map(moved, call.arguments))
        settings = (
            *((name, moved(one)) for name, one in call.settings),
            ("alpha", Name(curvature)),
        )
        return Override(call.quantity, arguments, settings, call.scheme)

    def moved(formula: Formula) -> Formula:
        return rewritten(formula, at_curvature)

    result = replace(
        problem.mapped(moved), spans=spans, potential=potential if keeps_worst else None
    )
    if curvature in spans:
        return result
    return result.assuming(Comparison(potential.low, "<=", potential.high))


def _only_bounds_above(problem: Problem, quantities: Collection[str]) -> bool:
    """Whether a claim with one of these bounds it from above, and says no more of the class."""
    for link in problem.claims:
        calls = calls_in(problem, (link,))
        if any(call.quantity in quantities for call in calls) and not (
            len(calls) == 1
            and Name(str(problem.curvature)) not in problem.nodes([link])
            and _needed_ends(problem, link) == {True}
        ):
            return False
    return not calls_in(problem, problem.hypotheses)


def _needed_ends(problem: Problem, link: Comparison) -> set[bool]:
    """True if upper ends of the quantities would show the link, False if lower ends; or both."""

    def end_of(_: Formula, above: bool) -> Formula:
        return Apply("abs", (Name("upper end" if above else "lower end"),))

    stronger = _strengthened(replace(problem, claims=(link,)), end_of, of_worst_cases=True)
    if stronger is None:
        return {True, False}
    reached = stronger.reach(sides(stronger.claims))
    return {above for above in (True, False) if ("upper end" if above else "lower end") in reached}


def bounds_one_distance_below(problem: Problem, link: Comparison) -> Override | None:
    """Its quantity, if the link may be meant of every potential or only of the worst one."""
    calls = calls_in(problem, (link,))
    if len(calls) != 1 or Name(str(problem.curvature)) in problem.nodes([link]):
        return None
    is_distance = calls[0].quantity not in WORST_CASES and not calls[0].quantity.startswith(
        _MOMENTS
    )
    return calls[0] if is_distance and _needed_ends(problem, link) == {False} else None


def by_upper_ends(problem: Problem, *, lower_too: bool = False) -> Problem | None:
    """A claim that implies this one, with each distance replaced by a bound over the class.

    With `lower_too`, a distance that is bounded from below is replaced by its upper end as well.
    """

    def end_of(node: Formula, above: bool) -> Formula:
        call = call_over_class(problem, node)
        if call is None or call.quantity.startswith(_MOMENTS):
            return node
        is_the_gap = call.quantity == "w2" and ("n", ZERO) in call.settings
        return (_upper_end(problem, call) or node) if above or lower_too or is_the_gap else ZERO

    stronger = _strengthened(problem, end_of, of_worst_cases=False)
    return None if stronger is None else _without_idle_class(stronger)


def _strengthened(
    problem: Problem, end_of: Callable[[Formula, bool], Formula], *, of_worst_cases: bool
) -> Problem | None:
    """None if a quantity is left for which `end_of` has no end, or in which it is not monotone."""

    def is_uncertain(node: Formula) -> bool:
        return is_of_one_potential(problem, node) or (
            of_worst_cases and is_worst_case(problem, node)
        )

    bounding = Bounding(problem, is_uncertain, end_of)
    claims = tuple(
        bounding.strengthened(part)
        for link in problem.claims
        for part in (both_ways(link) if bounding.varies_in(link) else (link,))
    )
    hypotheses = tuple(link for link in problem.hypotheses if not bounding.varies_in(link))
    result = replace(problem, claims=claims, hypotheses=hypotheses).defining(bounding.definitions)
    return None if any(map(holder_of(result, is_uncertain), sides(claims))) else result


def both_ways(link: Comparison) -> tuple[Comparison, ...]:
    if link.relation != "==":
        return (link,)
    return Comparison(link.left, "<=", link.right), Comparison(link.right, "<=", link.left)


def _without_idle_class(problem: Problem) -> Problem:
    if problem.potential is None or has_worst_case(problem):
        return problem
    is_not_empty = Comparison(problem.potential.low, "<=", problem.potential.high)
    return replace(problem, potential=None).assuming(is_not_empty)


def _upper_end(problem: Problem, call: Override) -> Formula | None:
    """Synchronous coupling bounds W2, and the coalescence map bounds OBABO's total variation."""
    potential, settings = problem.potential, dict(call.settings)
    assert potential is not None
    run = tuple(item for item in call.settings if item[0] not in ("dx", "dv"))
    gap = [
        settings.get(name, Name(name)) for name in ("dx", "dv") if name in problem.needs_of(call)
    ]
    length: Formula = Name("gap_norm")
    if settings.keys() & {"dx", "dv"} or call.scheme:
        length = Apply("sqrt", (Apply("+", (ZERO, *(Apply("^", (part, TWO)) for part in gap))),))
    is_plain = not (run or call.scheme)
    if call.quantity == "spectral_radius":
        is_plain &= "rate" not in problem.given
        return Name("rate") if is_plain else Override("rate", (), run, call.scheme)
    if call.quantity == "w2":
        norm = Override("contraction", (ONE, ZERO, ONE), run, call.scheme)
        factor = Apply(norm.quantity, norm.arguments) if is_plain else norm
        return length if settings.get("n") == ZERO else Apply("*", (factor, length))
    if call.quantity in ("tv", "tv_slope") and problem.scheme_of(call) == read_scheme("OBABO"):
        lipschitz = filled("max(-low, high)", low=potential.low, high=potential.high)
        pinsker = Override("tv_slope_lipschitz", (), (*run, ("L", lipschitz)), call.scheme)
        text = (
            "sqrt(2/pi)*pinsker"
            if call.quantity == "tv_slope"
            else "min(1, sqrt(2/pi)*pinsker*length)"
        )
        return filled(text, pinsker=pinsker, length=length)
    return ONE if call.quantity.startswith("tv") and call.quantity != "tv_slope" else None


def input_of(problem: Problem, call: Override, name: str) -> Formula:
    """1 if the quantity has no use for it."""
    return dict(call.settings).get(name, Name(name)) if name in problem.needs_of(call) else ONE
