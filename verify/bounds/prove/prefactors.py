"""What a contraction pays outside its cycle: the first and last stages, and a change of norm."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product

from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.symbolic.algebra.inequalities.bernstein import Outcome
from kinverify.symbolic.algebra.inequalities.domains import Domain
from kinverify.symbolic.algebra.inequalities.terms import Condition
from kinverify.symbolic.algebra.ratios import Ratio
from kinverify.verify.bounds.prove.arguments import all_signs
from kinverify.verify.bounds.prove.gap_steps import Cut, GapModel
from kinverify.verify.bounds.prove.norms import Form, semidefinite

_LARGEST_SHARE, _BISECTIONS = 16, 7


def change_of_norm(stated: Form, norm: Form, allowed: Ratio, strict: bool) -> list[Condition]:
    """That passing from one squared norm to the other and back costs at most this factor."""
    relative, relation = stated.inverse @ norm, ">" if strict else ">="
    if norm.size == 1 or norm.entries == stated.entries:
        return [(allowed - 1, relation)]
    # The ratio r >= 1 of two eigenvalues has (1 + r)^2 / r = trace^2 / determinant.
    excess = (allowed + 1) ** 2 * relative.determinant - allowed * relative.trace**2
    return [(allowed - 1, relation), (excess, relation)]


@dataclass(frozen=True)
class EndStages:
    """The opening and closing stages, whose squared norms must multiply to at most `allowed`.

    The opening goes from the stated norm to that of the cycle, and the closing goes back.
    """

    model: GapModel
    cut: Cut
    stated: Form
    norm: Form
    allowed: Ratio
    strict: bool

    def check(self, domain: Domain) -> Outcome:
        """By the traces, by two constants, or at last by the eigenvalues themselves."""
        if not self.cut.closing.stages and self.norm.entries == self.stated.entries:
            forms = self.model.carried_back(self.cut.opening, self.norm, closely=True)
            signs = _within(forms, self.stated.scaled(self.allowed), self.strict)
            return all_signs(domain, self.model.terms.take_conditions() + signs)
        relation = ">" if self.strict else ">="
        pairs = [
            (self.stated.inverse @ first, self.norm.inverse @ last)
            for first, last in product(self._openings, self._closings)
        ]
        traces = [(self.allowed - first.trace * last.trace, relation) for first, last in pairs]
        if all_signs(domain, traces) is Outcome.PROVED or self._is_shared(domain):
            return Outcome.PROVED
        exact = (_product_at_most(*pair, self.allowed) for pair in pairs)
        return all_signs(domain, [(term, relation) for terms in exact for term in terms])

    @cached_property
    def _openings(self) -> list[Form]:
        return self.model.carried_back(self.cut.opening, self.norm)

    @cached_property
    def _closings(self) -> list[Form]:
        return self.model.carried_back(self.cut.closing, self.stated)

    def _is_shared(self, domain: Domain) -> bool:
        """Whether a constant bounds the closing and leaves enough for the opening."""
        low, high = Fraction(0), Fraction(_LARGEST_SHARE)
        for _ in range(_BISECTIONS):
            share = self.model.terms.number(middle := (low + high) / 2)
            closing = _within(self._closings, self.norm.scaled(share), False)
            opening = _within(self._openings, self.stated.scaled(self.allowed / share), self.strict)
            if all_signs(domain, closing) is not Outcome.PROVED:
                low = middle
            elif all_signs(domain, opening) is not Outcome.PROVED:
                high = middle
            else:
                return True
        return False


def _within(forms: list[Form], limit: Form, strict: bool) -> list[Condition]:
    return [condition for form in forms for condition in semidefinite(limit - form, strict)]


def _product_at_most(first: Matrix[Ratio], second: Matrix[Ratio], bound: Ratio) -> list[Ratio]:
    """If none is negative, the larger eigenvalues of two matrices multiply to at most the bound.

    No eigenvalue is negative. The product of the larger ones and that of the smaller ones are the
    roots of K^2 - u K + d, where d is the product of the determinants, and 2 u = t + sqrt(D) for
    the products t of the traces and D of the discriminants.
    """
    if first.size == 1:
        return [bound - first.xx * second.xx]
    volume = first.determinant * second.determinant
    rational = 2 * (bound**2 + volume) - bound * first.trace * second.trace
    spread = first.discriminant * second.discriminant
    # At a bound of 0 the quadratic says nothing of u, but the traces do.
    necessary = 4 * bound - first.trace * second.trace
    return [necessary, bound**2 - volume, rational, rational**2 - bound**2 * spread]
