"""Trying the arguments for each comparison of a claim, with more and more work."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from kinverify.model.formulas import Apply, Comparison, names_in
from kinverify.model.parsing import parse_comparisons, parse_formula
from kinverify.model.schemes import read_scheme
from kinverify.symbolic.algebra.inequalities.bernstein import Outcome
from kinverify.symbolic.algebra.inequalities.domains import Domain
from kinverify.symbolic.algebra.inequalities.prover import LEVELS, Allowance, Level, OutOfTimeError
from kinverify.verify.bounds.over_class.reductions import both_ways, calls_in
from kinverify.verify.bounds.problem import Problem, Span, ascending, sides
from kinverify.verify.bounds.prove.arguments import (
    IDENTITY,
    Argument,
    Obligation,
    closed_form_arguments,
)
from kinverify.verify.bounds.prove.translation import DEAD_ENDS, Translation
from kinverify.verify.bounds.wording import link_text
from kinverify.verify.verdicts import Proof, Verdict

# It gives the arguments of one kind that might prove a comparison.
Method: TypeAlias = Callable[[Translation, Domain, Comparison], Iterable[Argument]]


@dataclass(frozen=True)
class Attempt:
    # None if no proof was found.
    verdict: Verdict | None = None
    # How it was proved, or what is covered and what is left. Empty if no method applies.
    summary: str = ""
    proof: Proof = field(default_factory=Proof)
    # What a certificate stores, for `prove` to follow again.
    record: Mapping[str, Any] | None = None
    # Whether it is an identity, of which only the existence of the sides is open.
    holds_where_defined: bool = False


def joined(proofs: Sequence[Proof]) -> Proof:
    """One after the other, with nothing said twice."""
    steps = dict.fromkeys(step for proof in proofs for step in proof.steps)
    assumes = dict.fromkeys(one for proof in proofs for one in proof.assumes)
    return Proof(tuple(steps), assumes=tuple(assumes))


@dataclass
class _Progress:
    """How far one argument has come."""

    argument: Argument
    pending: Iterator[Obligation] | None = None
    shown: list[str] = field(default_factory=list)
    current: Obligation | None = None
    outcome: Outcome = Outcome.OPEN
    where: str = ""

    @property
    def proof(self) -> Proof:
        steps = *(f"{one[0].upper()}{one[1:]}." for one in self.shown), self.argument.conclusion
        return Proof(tuple(filter(None, steps)), assumes=self.argument.assumes)

    def advance(self, domain: Domain) -> Outcome:
        self.pending = self.pending or iter(self.argument.obligations())
        try:
            while step := self.current or next(self.pending, None):
                self.current, domain.stopped_at = step, []
                self.outcome = step.check(domain)
                if self.outcome is not Outcome.PROVED:
                    places = (
                        f"`{domain.terms.text(at)}` in {ends}" for at, ends in domain.stopped_at
                    )
                    self.where = " and ".join(places)
                    return self.outcome
                self.shown.append(step.statement)
                self.current, self.outcome = None, Outcome.OPEN
            self.outcome = Outcome.PROVED
        except DEAD_ENDS:
            domain.terms.take_conditions()
            self.outcome = Outcome.FAILS
        return self.outcome


@dataclass
class ProofSearch:
    problem: Problem
    levels: Sequence[Level]
    allowance: Allowance
    # What is tried before the signs of the closed forms themselves.
    methods: Sequence[Method] = ()
    # For each comparison, the name of the one argument to try.
    only: Sequence[str] | None = None
    # For each comparison in turn, its arguments.
    tried: list[tuple[Comparison, list[_Progress]]] = field(default_factory=list)

    def attempt(self) -> Attempt:
        translation = Translation.of(self.problem)
        try:
            domain = translation.domain(self.levels[0], self.allowance)
            # A region that is plainly empty would let anything be proved.
            if domain is None or domain.holds(translation.terms.number(-1), ">="):
                return Attempt()
            links = [
                one for link in self.problem.claims for one in _single_bounds(self.problem, link)
            ]
            if self.only is not None and len(self.only) != len(links):
                return Attempt()
            for place, link in enumerate(links):
                arguments = [one for way in self.methods for one in way(translation, domain, link)]
                arguments += closed_form_arguments(translation, link)
                if self.only is not None:
                    arguments = [one for one in arguments if one.name == self.only[place]]
                self.tried.append((link, list(map(_Progress, arguments))))
            for count in range(len(self.levels)):
                domain.levels = self.levels[: count + 1]
                settled = [self._settles(domain, ways) for _, ways in self.tried]
                if all(settled):
                    return self._proved(translation.terms.used_envelopes)
        except DEAD_ENDS:
            return Attempt()
        except OutOfTimeError:
            return self._unfinished("The time budget for an exact argument ran out.")
        return self._unfinished("No exact argument was found.")

    def _settles(self, domain: Domain, ways: list[_Progress]) -> bool:
        if any(way.outcome is Outcome.PROVED for way in ways):
            return True
        hopeful = [way for way in ways if way.outcome is Outcome.OPEN]
        hopeful.sort(key=lambda way: -len(way.shown))
        return any(way.advance(domain) is Outcome.PROVED for way in hopeful)

    def _proved(self, used_envelopes: bool) -> Attempt:
        ways = [
            next(one for one in ways if one.outcome is Outcome.PROVED) for _, ways in self.tried
        ]
        enclosed = " Arb enclosed the remainders of the Taylor series." if used_envelopes else ""
        last = (
            "Each sign follows from exact Bernstein coefficients, with the hypotheses as "
            f"coordinates and vanishing factors divided out.{enclosed}"
        )
        proof = joined([*(way.proof for way in ways), Proof((last,))])
        methods = " and ".join(dict.fromkeys(way.argument.method for way in ways))
        return Attempt(
            Verdict.CERTIFIED if used_envelopes else Verdict.PROVED,
            f"It holds {'' if used_envelopes else 'exactly '}on the whole region, by {methods}.",
            proof,
            {"arguments": [way.argument.name for way in ways], "steps": proof.steps},
        )

    def _unfinished(self, opening: str) -> Attempt:
        sentences, is_identity = [], bool(self.tried)
        for link, ways in self.tried:
            started = [way for way in ways if way.current or way.outcome is Outcome.PROVED]
            if not started:
                is_identity = False
                continue
            rank = {Outcome.PROVED: 2, Outcome.OPEN: 1, Outcome.FAILS: 0}
            best = max(started, key=lambda way: (rank[way.outcome], len(way.shown)))
            is_identity &= best.argument.method == IDENTITY and bool(best.shown)
            if best.outcome is Outcome.PROVED or best.current is None:
                sentences.append(f"Covered: {link_text(link)}.")
                continue
            if best.shown:
                sentences.append(f"Covered: {'; '.join(best.shown)}.")
            place = f", for {best.where}" if best.where else ""
            sentences.append(f"Left to show: {best.current.statement}{place}.")
            if best.outcome is Outcome.FAILS:
                others = f", and {len(started) - 1} other ways fail too" if started[1:] else ""
                sentences.append(f"That step seems not to hold{others}.")
        summary = " ".join([opening, *sentences]) if sentences or "time" in opening else ""
        return Attempt(summary=summary, holds_where_defined=is_identity)


def _single_bounds(problem: Problem, link: Comparison) -> list[Comparison]:
    """`a <= min(b, c)` is two claims, and so is an equation for a worst case."""
    right = link.right
    if link.relation == "==" and calls_in(problem, (link,)):
        return [one for part in both_ways(link) for one in _single_bounds(problem, part)]
    if link.relation in ("<", "<=") and isinstance(right, Apply) and right.operator == "min":
        links = (replace(link, right=part) for part in right.arguments)
        return [one for part in links for one in _single_bounds(problem, part)]
    return [link]


def holds(
    *claimed: str,
    assume: Sequence[str] = (),
    define: Mapping[str, str] | None = None,
    seconds: float = 30,
    levels: Sequence[Level] = LEVELS,
) -> Attempt:
    """Claims between closed forms, in which each name that is not defined is any real number.

    >>> print(holds("1 - exp(-z) <= z", assume=["z > 0"]).verdict, holds("z <= z^2").verdict)
    certified None
    """
    claims, hypotheses = (
        tuple(ascending(link) for text in texts for link in parse_comparisons(text, "claim"))
        for texts in (claimed, assume)
    )
    definitions = {name: parse_formula(text, "define") for name, text in (define or {}).items()}
    names = set[str]().union(*map(names_in, (*sides(claims + hypotheses), *definitions.values())))
    spans = {name: Span(None, None) for name in sorted(names - {"pi", *definitions})}
    problem = Problem(read_scheme("exact"), claims, hypotheses, definitions, {}, spans)
    return ProofSearch(problem, levels, Allowance(time.monotonic() + seconds)).attempt()
