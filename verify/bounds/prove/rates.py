"""Bounds on `rate` and `spectral_radius`, from the characteristic polynomial of a step.

With lambda = rho (1 + s)/(1 - s), a polynomial with no root outside the circle of radius rho
becomes c2 s^2 + c1 s + c0 with no negative coefficient. For the diffusion, s is the shifted rate.
"""

from collections.abc import Iterator
from functools import partial

from kinverify.symbolic.algebra.inequalities.bernstein import Outcome
from kinverify.symbolic.algebra.inequalities.domains import Domain
from kinverify.symbolic.algebra.ratios import Ratio
from kinverify.verify.bounds.prove.arguments import Argument, Obligation, all_signs
from kinverify.verify.bounds.prove.gap_steps import GapModel
from kinverify.verify.bounds.prove.geometric import Geometric
from kinverify.verify.catalogue.textbook import CIRCLE_CRITERION


def rate_arguments(model: GapModel, bound: Geometric, strict: bool) -> Iterator[Argument]:
    cycles = [cut.cycle for cut in model.cuts if model.forces(cut.cycle) <= 1]
    if model.cuts and not cycles:
        return
    cycle = min(cycles, key=lambda one: one.evaluations, default=None)
    relation, terms = ">" if strict else ">=", model.terms

    def obligations(order: int | None) -> Iterator[Obligation]:
        if cycle is None:
            shift = bound.log_ratio() / model.h
            limit = f"of the drift has a real part of at most `{terms.text(shift)}`"
            gamma, signs = model.gamma, terms.take_conditions()
            polynomials = [
                (shift**2 + gamma * shift + alpha, gamma + 2 * shift, shift**0)
                for alpha in model.curvatures
            ]
        else:
            rho = bound.ratio(1, order)
            limit = f"of a step is at most `{terms.text(rho)}` in size"
            signs, polynomials = terms.take_conditions(), []
            for step in model.matrices(cycle):
                # A step of the position alone counts as having a second eigenvalue, which is 0.
                trace, det = step.trace, step.determinant * (step.size - 1)
                # These say something only if rho is 0.
                signs += (2 * rho - trace, relation), (2 * rho + trace, relation)
                even, odd = rho**2 + det, rho * trace
                polynomials.append((even - odd, 2 * (rho**2 - det), even + odd))
        signs += [(one, relation) for polynomial in polynomials for one in polynomial]
        yield Obligation.of_signs(f"each eigenvalue {limit}{model.where(cycle)}", signs)
        if not model.is_quadratic and len(polynomials) == 2 and model.size == 2:
            yield Obligation(
                "the quotient of the characteristic polynomials at those two ends has no negative "
                "real part beyond that limit",
                partial(_is_positive_real, polynomials[0], polynomials[1], relation),
            )

    is_cited = not model.is_quadratic and model.size == 2
    for order in bound.orders if cycle else [None]:
        yield Argument(
            f"characteristic polynomial, order {order}",
            "the circle criterion" if is_cited else "the signs in its characteristic polynomial",
            partial(obligations, order),
            "By the circle criterion the rate is within that limit." if is_cited else "",
            (*model.assumes, CIRCLE_CRITERION) if is_cited else model.assumes,
        )


def _is_positive_real(
    first: tuple[Ratio, ...], second: tuple[Ratio, ...], relation: str, domain: Domain
) -> Outcome:
    """At s = i w the real part has the sign of a quadratic in w^2, whose outer terms are known."""
    (a0, a1, a2), (b0, b1, b2) = first, second
    middle = a1 * b1 - a0 * b2 - a2 * b0
    if domain.holds(middle, relation):
        return Outcome.PROVED
    discriminant = 4 * a0 * b0 * a2 * b2 - middle**2
    if domain.holds(discriminant, relation):
        return Outcome.PROVED
    return all_signs(domain.where(-middle, ">="), [(discriminant, relation)])
