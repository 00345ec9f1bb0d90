"""A problem's formulas, and its closed-form quantities, as exact terms on its region."""

from collections.abc import Mapping

from kinverify.model.formulas import Apply, Comparison, Number, Override
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.balls import rational
from kinverify.numeric.horizons import Horizon
from kinverify.numeric.kernels import step_kernel
from kinverify.numeric.quantities.chains import once
from kinverify.symbolic.algebra.inequalities.bounds import NONNEGATIVE, Bounds
from kinverify.symbolic.algebra.inequalities.domains import Domain
from kinverify.symbolic.algebra.inequalities.prover import Allowance, Level
from kinverify.symbolic.algebra.inequalities.terms import Condition, Terms
from kinverify.symbolic.algebra.ratios import Ratio, TooLargeError
from kinverify.verify.bounds.evaluate.closed_forms import (
    ClosedFormChain,
    ClosedForms,
    NoClosedFormError,
)
from kinverify.verify.bounds.evaluate.evaluator import Settings, Sheet
from kinverify.verify.bounds.problem import Problem, Span, has_a_number, quantity_of

MAX_LETTERS = 9
# What ends one line of argument, and says nothing of the claim.
DEAD_ENDS = (NoClosedFormError, TooLargeError, ZeroDivisionError)
_TO_ZERO = {"<": ">", "<=": ">=", "==": "==", "!=": "!="}
# The quantities that are written out for any class, and those for one quadratic.
_OF_ANY_POTENTIAL = {"gap_norm", "spectral_radius"}
_OF_A_QUADRATIC = {
    *("energy", "kl", "tv", "var_x", "cov_xv", "var_v"),
    *("mean_x", "mean_v", "moment_xx", "moment_xv", "moment_vv"),
}


class _ChainTerms(Terms, ClosedForms[Ratio]):
    def __init__(self) -> None:
        super().__init__()
        # The variable that stands for the energy of each chain.
        self.energies: dict[tuple[Scheme, Settings], Ratio] = {}


class _TermChain(ClosedFormChain[Ratio]):
    most_steps = 4
    arithmetic: _ChainTerms
    settings: Settings

    @once
    def steps(self) -> tuple[Horizon[Ratio], Horizon[Ratio]]:
        """From the whole kernel: nothing cancels here, so the stages need no horizons."""
        if not 0 < len(self.scheme.flows) <= MAX_LETTERS:
            raise NoClosedFormError
        kernel = step_kernel(self.scheme, *self.parameters(), self.arithmetic)
        for entry in (*kernel.transition.entries, *kernel.covariance.entries):
            self.arithmetic.require(Ratio.of(entry.bottom), "!=")
        first = Horizon.of(kernel)
        return first, Horizon.of(kernel.later) if self.scheme.memory else first

    def spectral_radius(self) -> Ratio:
        if self.scheme.flows:
            return super().spectral_radius()
        gamma, h, alpha = self.parameters()
        return self.arithmetic.exp(h * (self.real_root(gamma**2 - 4 * alpha) - gamma) / 2)

    def find_energy(self, *, worst_gap: bool) -> Ratio:
        """Any finite number that is not negative, so that the argument holds for every n."""
        arithmetic, key = self.arithmetic, (self.scheme, self.settings)
        # With memory, the next steps may undo the noise of this one.
        if worst_gap or self.scheme.memory:
            raise NoClosedFormError
        # Reading the inputs notes what they need in order to exist.
        self.parameters(), self.vector("d{}")
        arithmetic.require(self.input("n") - 1, ">=")
        if self.scheme.flows:
            arithmetic.require(self.steps[0].determinant, ">")
        if key not in arithmetic.energies:
            arithmetic.energies[key] = arithmetic.variable("energy", NONNEGATIVE)
        return arithmetic.energies[key]


class Translation(Sheet[Ratio]):
    """Each name is translated once. What a value needs to exist is noted in `terms.conditions`."""

    def __init__(
        self, problem: Problem, variables: Mapping[str, Ratio], terms: _ChainTerms
    ) -> None:
        super().__init__(problem, variables, terms)
        self.variables, self.terms = variables, terms

    @staticmethod
    def of(problem: Problem) -> "Translation":
        bounds = {name: _numeric_part(problem.spans[name]) for name in problem.axes}
        if problem.curvature is not None:
            bounds[problem.curvature] = Bounds()
        terms = _ChainTerms()
        variables = {name: terms.variable(name, one) for name, one in bounds.items()}
        return Translation(problem, variables, terms)

    def afresh(self, problem: Problem | None = None, **values: Ratio) -> "Translation":
        """With the variables alone, so that what is translated next notes all of its conditions."""
        return Translation(problem or self.problem, {**self.variables, **values}, self.terms)

    def new_chain(self, scheme: Scheme, settings: Settings) -> _TermChain:
        chain = _TermChain(scheme, self.arithmetic, self.reader(settings))
        chain.settings = settings
        return chain

    def quantity(self, call: Override) -> Ratio:
        potential, known = self.problem.potential, set(_OF_ANY_POTENTIAL)
        if potential is None or potential.is_quadratic:
            known |= _OF_A_QUADRATIC if potential else {*_OF_A_QUADRATIC, "rate"}
        if call.quantity not in known:
            raise NoClosedFormError
        return super().quantity(call)

    def gap_squared(self, call: Override) -> Ratio:
        return sum((part**2 for part in self.chain(call).vector("d{}")), self.terms.number(0))

    def domain(self, level: Level, allowance: Allowance) -> Domain | None:
        """The region. A hypothesis is used only once the others show it to be defined."""
        problem, domain = self.problem, Domain(self.terms, [level], allowance)
        links = list(problem.hypotheses)
        for name in problem.axes:
            links += [
                link for link in problem.spans[name].conditions(name) if not has_a_number(link)
            ]
        if potential := problem.potential:
            links += Span(potential.low, potential.high).conditions(potential.curvature)
        pending = [(self.afresh().conditions(link), self.terms.take_conditions()) for link in links]
        while pending:
            waiting = []
            for facts, needs in pending:
                if all(domain.holds(*need) for need in needs):
                    for fact in facts:
                        domain.assume(*fact)
                else:
                    waiting.append((facts, needs))
            if len(waiting) == len(pending):
                return None
            pending = waiting
        return domain

    def conditions(self, link: Comparison) -> list[Condition]:
        """Signs that all hold exactly when the comparison does."""
        relation, right = _TO_ZERO[link.relation], self.number(link.right)
        call = quantity_of(self.problem, link.left)
        if relation in (">", ">="):
            if isinstance(link.left, Apply) and link.left.operator == "abs":
                inner = self.number(link.left.arguments[0])
                return [(right - inner, relation), (right + inner, relation)]
            if right.constant == 1 and call and call.quantity == "spectral_radius":
                # By Jury's conditions; or for the diffusion, by the signs of gamma and alpha.
                chain = self.chain(call)
                margins = chain.stability_margins if chain.scheme.flows else chain.parameters()[::2]
                return [(margin, relation) for margin in margins]
        return [(right - self.number(link.left), relation)]


def _numeric_part(span: Span) -> Bounds:
    low, high = (
        rational(end.value) if isinstance(end, Number) else None for end in (span.low, span.high)
    )
    return Bounds(low, high, span.low_is_open, span.high_is_open)
