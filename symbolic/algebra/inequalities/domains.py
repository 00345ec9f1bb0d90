"""A region that hypotheses cut out, and the signs of terms on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kinverify.symbolic.algebra.inequalities.bernstein import Inequality, Outcome
from kinverify.symbolic.algebra.inequalities.bounds import Bounds
from kinverify.symbolic.algebra.inequalities.memory import factors_of
from kinverify.symbolic.algebra.inequalities.prover import Allowance, Level, SignProver
from kinverify.symbolic.algebra.inequalities.terms import Terms
from kinverify.symbolic.algebra.ratios import Ratio


@dataclass
class Domain:
    """It remembers each outcome, so asking again at a higher level repeats only what was open."""

    terms: Terms
    # Each is tried in turn. More may be added at the end.
    levels: Sequence[Level]
    allowance: Allowance = field(default_factory=Allowance)
    facts: list[Inequality] = field(default_factory=list)
    # Where the last inequality that stayed open did so: see `SignProver.stopped_at`.
    stopped_at: list[tuple[Ratio, Bounds]] = field(default_factory=list)
    # Each with the number of levels that were tried, and of facts at the time.
    _outcomes: dict[tuple[str, bool], tuple[Outcome, int, int]] = field(default_factory=dict)

    def assume(self, term: Ratio, relation: str) -> None:
        """The term must exist on the region. The relation, to 0, is `>`, `>=`, `==` or `!=`."""
        sides = {"==": [term, -term], "!=": [self.terms.size(term)] if relation == "!=" else []}
        for side in sides.get(relation, [term]):
            self.facts.append(self.terms.cell(side, relation in (">", "!="), self.facts).goal)

    def where(self, term: Ratio, relation: str) -> "Domain":
        """The part of the region on which one more relation holds."""
        part = replace(self, facts=list(self.facts), _outcomes={})
        part.assume(term, relation)
        return part

    def holds(self, term: Ratio, relation: str) -> bool:
        """True proves the relation to 0 wherever the term exists."""
        return self.outcome(term, relation) is Outcome.PROVED

    def outcome(self, term: Ratio, relation: str) -> Outcome:
        if relation == "==":
            first = self._outcome(term, False)
            return self._outcome(-term, False) if first is Outcome.PROVED else first
        if relation != "!=":
            return self._outcome(term, relation == ">")
        number, factors = factors_of(term.top)
        for factor in (Ratio.of(factor) for factor, _ in factors):
            factor = factor if self.terms.cell(-factor, True).sign(factor.top).sign > 0 else -factor
            if not (self.holds(factor, ">") or self.holds(-factor, ">")):
                return self._outcome(self.terms.size(term), True)
        return Outcome.FAILS if number == 0 else Outcome.PROVED

    def _outcome(self, term: Ratio, strict: bool) -> Outcome:
        key = f"{term.top}/{term.bottom}", strict
        outcome, tried, facts = self._outcomes.get(key, (Outcome.OPEN, 0, 0))
        if outcome is not Outcome.PROVED and facts < len(self.facts):
            outcome, tried = Outcome.OPEN, 0
        while outcome is Outcome.OPEN and tried < len(self.levels):
            prover, tried = SignProver(self.levels[tried], self.allowance), tried + 1
            outcome = prover.prove(self.terms.cell(term, strict, self.facts))
            self.terms.used_envelopes |= prover.used_envelopes and outcome is Outcome.PROVED
            self.stopped_at = prover.stopped_at if outcome is Outcome.OPEN else []
            self._outcomes[key] = outcome, tried, len(self.facts)
        return outcome
