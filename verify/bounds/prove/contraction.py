"""Bounds on the gap for all n, from an inequality for one cycle of the scheme's stages."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.symbolic.algebra.inequalities.bernstein import Outcome
from kinverify.symbolic.algebra.inequalities.domains import Domain
from kinverify.symbolic.algebra.ratios import Ratio
from kinverify.verify.bounds.prove.arguments import Argument, Obligation, all_signs
from kinverify.verify.bounds.prove.gap_steps import Cut, GapModel, drift
from kinverify.verify.bounds.prove.geometric import Geometric
from kinverify.verify.bounds.prove.norms import Form, candidate_norms, norm_text, semidefinite
from kinverify.verify.bounds.prove.prefactors import EndStages, change_of_norm
from kinverify.verify.catalogue.textbook import GRONWALL

_STATED = "stated"


@dataclass(frozen=True)
class NormBound:
    """The claim that n steps stretch the stated norm by at most a geometric bound."""

    model: GapModel
    # None if only the rate in the long run is claimed, for which any norm will do.
    stated: Form | None
    bound: Geometric
    strict: bool
    # With one step there is no cycle to contract.
    is_one_step: bool = False

    def arguments(self) -> Iterator[Argument]:
        """The likeliest and cheapest first."""
        if not self.model.cuts:
            yield from self._of_the_diffusion()
            return
        choices = [
            (cut, name, norm)
            for cut in self.model.cuts
            for name, norm in self._norms(cut.cycle.change)
            if name == _STATED or cut.closing.stages or not self.is_one_step
        ]
        choices.sort(key=lambda choice: (self.model.forces(choice[0].cycle), choice[1] != _STATED))
        for order, (cut, name, norm) in product(self.bound.orders, choices):
            yield Argument(
                f"{name} norm, cut after {len(cut.opening.stages)}, order {order}",
                "an inequality for one step in a quadratic norm",
                partial(self._obligations, cut, norm, order),
                _conclusion(cut),
                self.model.assumes,
            )

    def _norms(self, change: Callable[[Ratio], Matrix[Ratio]]) -> Iterator[tuple[str, Form]]:
        if self.stated is not None:
            yield _STATED, self.stated
        for name, norm in candidate_norms(change, *self.model.ends):
            if self.stated is None or norm.entries != self.stated.entries:
                yield name, norm

    def _is_a_norm(self, norm: Form) -> Obligation:
        divisors = [(Ratio.of(entry.bottom), "!=") for entry in norm.entries]
        return Obligation.of_signs(
            f"`{norm_text(self.model.terms, norm)}` is the square of a norm of the gap",
            divisors + semidefinite(norm, strict=True),
        )

    def _obligations(self, cut: Cut, norm: Form, order: int | None) -> Iterator[Obligation]:
        model, terms = self.model, self.model.terms
        yield self._is_a_norm(norm)
        if not self.is_one_step:
            ratio = self.bound.ratio(2, order)
            forms = model.carried_back(cut.cycle, norm, closely=True)
            # If the claim is strict, so is either this step or the prefactor.
            is_strict = self.strict and self.stated is None
            signs = [
                one for form in forms for one in semidefinite(norm.scaled(ratio) - form, is_strict)
            ]
            signs += [(ratio, ">")] if self.strict else []
            subject = "a step multiplies"
            if cut.closing.stages:
                subject = f"the stages {cut.cycle.letters} multiply"
            yield Obligation.of_signs(
                f"{subject} that square by at most `{terms.text(ratio)}`{model.where(cut.cycle)}",
                terms.take_conditions() + signs,
            )
        if self.stated is not None:
            yield self._prefactor(cut, self.stated, norm, order)

    def _prefactor(self, cut: Cut, stated: Form, norm: Form, order: int | None) -> Obligation:
        terms = self.model.terms
        allowed = self.bound.value(1, 2, order)
        ends = EndStages(self.model, cut, stated, norm, allowed, self.strict)
        needs = terms.take_conditions()

        def check(domain: Domain) -> Outcome:
            if (outcome := all_signs(domain, needs)) is not Outcome.PROVED:
                return outcome
            # If the first step is a cycle too, then only the change of norm is left to pay for.
            if not (cut.closing.stages or self.is_one_step):
                signs = change_of_norm(stated, norm, self.bound.value(0, 2), self.strict)
                if all_signs(domain, terms.take_conditions() + signs) is Outcome.PROVED:
                    return Outcome.PROVED
            return ends.check(domain)

        subject = "the first step"
        if cut.closing.stages:
            subject = f"the first stages {cut.opening.letters} and the last {cut.closing.letters}"
        if norm.entries != stated.entries:
            subject += ", with the change from the stated norm to this one and back,"
        verb = "together multiply" if cut.closing.stages else "multiplies"
        return Obligation(f"{subject} {verb} the square by at most `{terms.text(allowed)}`", check)

    def _of_the_diffusion(self) -> Iterator[Argument]:
        for name, norm in self._norms(partial(drift, self.model.gamma)):
            yield Argument(
                f"{name} norm",
                "an inequality for the drift in a quadratic norm",
                partial(self._drift_obligations, norm),
                "Grönwall's inequality carries this to the time `n*h`.",
                (*self.model.assumes, GRONWALL),
            )

    def _drift_obligations(self, norm: Form) -> Iterator[Obligation]:
        model, terms = self.model, self.model.terms
        assert self.stated is not None
        yield self._is_a_norm(norm)
        growth = 2 * self.bound.log_ratio() / model.h
        halves = (norm @ drift(model.gamma, alpha) for alpha in model.curvatures)
        forms = (norm.scaled(growth) - half - half.transpose for half in halves)
        yield Obligation.of_signs(
            f"the derivative of that square is at most `{terms.text(growth)}` times itself"
            + model.where(None),
            terms.take_conditions() + [one for form in forms for one in semidefinite(form)],
        )
        allowed = self.bound.value(0, 2)
        statement = "the change from the stated norm to this one and back multiplies the square by"
        if norm.entries == self.stated.entries:
            statement = "at time 0 the factor on the square is 1, which is"
        yield Obligation.of_signs(
            f"{statement} at most `{terms.text(allowed)}`",
            terms.take_conditions() + change_of_norm(self.stated, norm, allowed, self.strict),
        )


def _conclusion(cut: Cut) -> str:
    if not cut.closing.stages:
        return "The norm of `n` steps is at most the product of the norms of the steps."
    return (
        f"`n` steps are the stages {cut.opening.letters}, then {cut.cycle.letters} `n - 1` "
        f"times, and then {cut.closing.letters}. Their norm is at most the product of these."
    )
