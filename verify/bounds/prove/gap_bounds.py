"""From a comparison about the gap between two chains to the arguments that might prove it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kinverify.model.formulas import ONE, ZERO, Apply, Comparison, Formula
from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.symbolic.algebra.inequalities.domains import Domain
from kinverify.symbolic.algebra.inequalities.terms import Condition
from kinverify.verify.bounds.evaluate.closed_forms import NoClosedFormError
from kinverify.verify.bounds.monotonicity import Bounding
from kinverify.verify.bounds.over_class.reductions import call_over_class
from kinverify.verify.bounds.prove.arguments import Argument, Obligation, closed_form_arguments
from kinverify.verify.bounds.prove.contraction import NormBound
from kinverify.verify.bounds.prove.gap_steps import gap_model
from kinverify.verify.bounds.prove.geometric import Isolated, geometric, isolated, lower_parts
from kinverify.verify.bounds.prove.norms import semidefinite
from kinverify.verify.bounds.prove.rates import rate_arguments
from kinverify.verify.bounds.prove.translation import DEAD_ENDS, Translation


def _by_quadratics(translation: Translation, link: Comparison) -> Iterator[Argument]:
    """From below, the rate over a class is bounded by that of the quadratics at its ends."""
    problem, potential = translation.problem, translation.problem.potential
    if potential is None or link.relation not in ("<", "<="):
        return

    def is_rate(node: Formula) -> bool:
        return (call := call_over_class(problem, node)) is not None and call.quantity == "rate"

    def end_of(ends: tuple[Formula, ...], node: Formula, above: bool) -> Formula:
        call = call_over_class(problem, node)
        assert call is not None
        radii = tuple(
            replace(call, quantity="spectral_radius", settings=(*call.settings, ("alpha", end)))
            for end in ends
        )
        return node if above else Apply("max", radii) if radii[1:] else radii[0]

    low, high = potential.low, potential.high
    for place, ends in enumerate([(low,), (high,), (low, high)]):
        bounding = Bounding(problem, is_rate, partial(end_of, ends))
        if (stronger := bounding.strengthened(link)) != link:
            inside = translation.afresh(problem.defining(bounding.definitions))
            for one in closed_form_arguments(inside, stronger):
                method = "a quadratic at an end of the class"
                yield replace(one, name=f"quadratic {place}", method=method)


def gap_arguments(translation: Translation, domain: Domain, link: Comparison) -> Iterator[Argument]:
    found = isolated(translation.afresh(), link)
    if found is None:
        yield from _by_quadratics(translation, link)
        return
    for place, (bound, others) in enumerate(lower_parts(translation, found.bound)):
        try:
            part, strict = found._replace(bound=bound), link.relation == "<"
            arguments = _arguments(translation.afresh(), domain, part, others, strict)
        except DEAD_ENDS:
            translation.terms.take_conditions()
            continue
        yield from (replace(one, name=f"term {place}, {one.name}") for one in arguments)


def _arguments(
    translation: Translation, domain: Domain, found: Isolated, others: list[Formula], strict: bool
) -> list[Argument]:
    terms, call, name = translation.terms, found.call, found.call.quantity
    model = gap_model(translation, domain, call)
    for formula in found.positive:
        terms.require(translation.number(formula), ">")
    for formula in others:
        terms.require(translation.number(formula), ">=")
    if found.has_logarithm:
        # An invertible step has no norm of 0. Over a class, one quadratic in it is enough.
        if name == "w2":
            raise NoClosedFormError
        for cut in model.cuts[:1]:
            terms.require(cut.cycle.matrix(model.ends[0]).determinant, "!=")
    if name in ("rate", "spectral_radius"):
        bound = geometric(translation, found.bound, None).per_step()
        arguments = list(rate_arguments(model, bound, strict))
        arguments = arguments or list(NormBound(model, None, bound, strict).arguments())
    else:
        terms.require((n := translation.chain(call).input("n")) - 1, ">=")
        bound = geometric(translation, found.bound, n)
        if name == "w2":
            bound = bound.over_the_root_of(translation.gap_squared(call), strict)
        if n.constant is not None and bound.is_constant:
            bound = bound.spread_over(n)
        a, b, c = map(translation.number, call.arguments or (ONE, ZERO, ONE))
        norm = Matrix(a, b, b, c).block(range(model.size))
        for condition in semidefinite(norm, strict=True):
            terms.require(*condition)
        is_one_step = n.constant == 1
        arguments = list(NormBound(model, norm, bound, strict, is_one_step).arguments())
    needs = terms.take_conditions()
    return [replace(one, obligations=partial(_with_needs, one, needs)) for one in arguments]


def _with_needs(argument: Argument, needs: list[Condition]) -> Iterator[Obligation]:
    yield Obligation.of_signs("both sides are defined on the whole region", needs)
    yield from argument.obligations()
