"""A claim file as a theorem: its setting, and a statement with every hypothesis and definition."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kinverify.model.formula_text import CHAIN, chain, formula_text
from kinverify.model.formulas import (
    Apply,
    Comparison,
    Formula,
    Name,
    Number,
    Override,
    names_in,
    rewritten,
    walk,
)
from kinverify.model.schemes import Scheme
from kinverify.numeric.quantities.table import QUANTITIES
from kinverify.reports.latex.derivation import steps_latex
from kinverify.reports.latex.displays import display
from kinverify.reports.latex.escaping import escape, listed
from kinverify.reports.latex.formulas import Printer
from kinverify.reports.latex.notation_files import own_names
from kinverify.reports.latex.prose import formulas_in, names_used, prose
from kinverify.symbolic.derivations.dynamics import diffusion_step, scheme_step
from kinverify.verify.bounds.problem import Problem, StartLaw, mentioned, sides
from kinverify.verify.bounds.wording import span_text

# The update rules of more schemes would bury the theorem.
_MOST_SCHEMES_DEFINED = 3
_MOST_INLINED_OPERATIONS = 150
# In points: a longer list of definitions gets a display.
_WIDEST_INLINE = 130
# The words that the meanings of quantities use, and what a referee is told of each.
_TERMS = {
    "chains|gap": "Two chains of the scheme start a gap {gap} apart.",
    "the start": "The chain starts at {start}.",
    "target|Gibbs": "The target is the law with a density proportional to {density}.",
}


def chained(links: Sequence[Comparison]) -> Formula:
    rest = (part for link in links for part in (Name(link.relation), link.right))
    return Apply(CHAIN, (links[0].left, *rest))


@dataclass(frozen=True)
class Theorem:
    # One for each scheme. They differ in nothing else.
    problems: tuple[Problem, ...]
    # For our own words. The author's names mean what the claim says only in `theirs`.
    ours: Printer
    label: str
    cite_prefix: str

    @property
    def problem(self) -> Problem:
        return self.problems[0]

    @cached_property
    def theirs(self) -> Printer:
        alphabet = self.ours.alphabet.in_claims
        return replace(self.ours, alphabet=alphabet, expansions=self._inlined)

    @cached_property
    def _inlined(self) -> dict[str, Formula]:
        """Definitions that are named by a word, such as `bound`: a paper would write them out."""
        alphabet, definitions = self.ours.alphabet.in_claims, self.problem.definitions
        pending = {name for name in definitions if alphabet.symbol(name).startswith(r"\mathrm")}
        pending -= {*self.problem.irrational_constants, *alphabet.chosen}
        inlined: dict[str, Formula] = {}
        while ready := sorted(
            name for name in pending if not names_in(definitions[name]) & pending
        ):
            for name in ready:
                whole = rewritten(definitions[name], lambda one: inlined.get(formula_text(one)))
                if sum(1 for _ in walk(whole)) <= _MOST_INLINED_OPERATIONS:
                    inlined[name] = whole
            pending -= set(ready)
        return inlined

    @cached_property
    def definitions(self) -> dict[str, Formula]:
        written = self.problem.definitions.items()
        return {name: formula for name, formula in written if name not in self._inlined}

    @cached_property
    def _nodes(self) -> list[Formula]:
        problem = self.problem
        stated = (*sides(problem.claims + problem.hypotheses), *problem.definitions.values())
        return [node for formula in stated for node in walk(formula)]

    @cached_property
    def quantities(self) -> list[str]:
        """Those of the statement, each after those that its meaning uses."""
        named = set[str]().union(*map(mentioned, self._nodes)) - self.problem.given
        found: dict[str, None] = {}

        def add(name: str) -> None:
            for used in names_used(QUANTITIES[name].meaning):
                if used in QUANTITIES and used != name:
                    add(used)
            found[name] = None

        for name in filter(named.__contains__, QUANTITIES):
            add(name)
        return list(found)

    @cached_property
    def schemes(self) -> list[Scheme]:
        overrides = (one for one in self._nodes if isinstance(one, Override))
        schemes = (*(one.scheme for one in self.problems), *map(self.problem.scheme_of, overrides))
        needs_one = any("h" in QUANTITIES[name].needs for name in self.quantities)
        return list(dict.fromkeys(schemes)) if needs_one else []

    @property
    def has_overrides(self) -> bool:
        return any(isinstance(node, Override) for node in self._nodes)

    def inline(self, formula: Formula) -> str:
        return f"${self.theirs.whole(formula).inline}$"

    def dynamics(self) -> str:
        """The diffusion, and the update rules of each scheme."""
        steps = list(dict.fromkeys(map(diffusion_step, self.schemes)))
        if len(self.schemes) <= _MOST_SCHEMES_DEFINED:
            steps += map(scheme_step, self.schemes)
        return steps_latex(steps, self.ours, self.cite_prefix)

    def meanings(self) -> str:
        """What the symbols of the statement denote."""
        meanings = [QUANTITIES[name].meaning for name in self.quantities]
        has_velocity = "v" in self.problem.scheme.visible
        forms = {
            "gap": "`dz = (dx, dv)`" if has_velocity else "`dz = dx`",
            "start": "`(x0, v0)`" if has_velocity else "`x0`",
            "density": "`exp(-U(x) - norm(v)^2/2)`" if has_velocity else "`exp(-U(x))`",
        }
        sentences = [
            prose(sentence.format(**forms), self.ours)
            for words, sentence in _TERMS.items()
            if re.search(words, " ".join(meanings))
        ]
        sentences += map(self._denotes, self.quantities)
        if self.problem.potential and {"contraction", "rate"} & set(self.quantities):
            sentences.append(
                "For a class of potentials we take the worst case for the gap between two chains "
                "with the same noise: over the class, all starts and all paths of the noise. The "
                "square of a norm is summed over the coordinates."
            )
        elif self.problem.potential and Name(self.problem.curvature or "") not in self._nodes:
            curvature = self.inline(Name(self.problem.curvature or "alpha"))
            sentences.append(f"A value of {curvature} refers to the quadratic of that curvature.")
        if self.has_overrides:
            sentences.append(
                "Values in brackets after a quantity replace those that it would take."
            )
        if any(isinstance(node, Apply) and node.operator == "order" for node in self._nodes):
            words = "By `order(f, h)` we mean the exact leading power of `f` as `h -> 0`."
            sentences.append(prose(words, self.ours))
        return " ".join(sentences)

    def explains(self, steps: Sequence[str]) -> str:
        """What a reader needs, beyond the statement, to follow the steps of its proof."""
        used = set(names_used(*steps)) - self.problem.given
        new = [name for name in QUANTITIES if name in used and name not in self.quantities]
        sentences = list(map(self._denotes, new))
        defined = (one.partition(" = ")[0] for one in formulas_in(*steps) if " = " in one)
        if reused := sorted(set(own_names(self.problem)).intersection(defined)):
            letters = listed([self.inline(Name(name)) for name in reused])
            sentences.append(f"A step that defines {letters} does so for the steps alone.")
        return "".join(sentence + " " for sentence in sentences)

    def _denotes(self, name: str) -> str:
        quantity = QUANTITIES[name]
        formal = tuple(map(Name, "abc"[: quantity.arguments]))
        calls = {
            node.arguments
            for node in self._nodes
            if isinstance(node, Apply | Override)
            if name == (node.operator if isinstance(node, Apply) else node.quantity)
        }
        if not formal or len(calls) != 1:
            symbol = self.ours.whole(Apply(name, formal) if formal else Name(name)).inline
            return f"Let ${symbol}$ denote {prose(quantity.meaning, self.ours)}."
        # With its only arguments written in, the meaning needs no letters for them.
        (actual,) = calls
        texts = {
            one.name: f"({formula_text(its)})" for one, its in zip(formal, actual, strict=True)
        }
        meaning = re.sub(r"\b[abc](?=\*)", lambda letter: texts[letter[0]], quantity.meaning)
        meaning = re.sub(r" \+ (2\*)?\(0\)\*[\w*]+|\(1\)\*", "", meaning)
        return f"Let {self.inline(Apply(name, actual))} denote {prose(meaning, self.theirs)}."

    def _written_out(self, formula: Formula) -> Formula:
        """With C*bound, where bound = x/y, as (C*x)/y: the constant joins the fraction."""

        def replacement(node: Formula) -> Formula | None:
            match node:
                case Apply("*", (factor, Name(name))):
                    match self._inlined.get(name):
                        case Apply("/", (above, below)):
                            return Apply("/", (Apply("*", (factor, above)), below))
            return None

        return rewritten(formula, replacement)

    def statement(self) -> str:
        problem = self.problem
        assumed = [self.inline(chained(links)) for links in problem.stated_hypotheses]
        names = [escape(one.scheme.phrase) for one in self.problems] if self.schemes else []
        claims = [self._written_out(chained(links)) for links in problem.stated_claims]
        return "\n".join(
            [
                *self._ranges(),
                *self._potential(),
                *self._start(),
                *self._definitions(),
                *([f"Assume that {listed(assumed)}."] if assumed else []),
                f"Then, for {'each of ' * bool(names[1:])}{listed(names)}," if names else "Then",
                display(claims, self.theirs, ".", f"{self.label}:1"),
            ]
        )

    def _ranges(self) -> Iterator[str]:
        problem = self.problem
        ranges = [
            prose(span_text(name, span), self.theirs)
            if span.ends
            else self.inline(chain([Name(name), Name("Reals")], "∈"))
            for name, span in problem.spans.items()
        ]
        whole = [self.inline(Name(name)) for name in problem.axes if problem.is_whole(name)]
        kind = f", where {listed(whole)} {'are integers' if whole[1:] else 'is an integer'}"
        if ranges:
            yield f"Let {listed(ranges)}{kind * bool(whole)}."

    def _potential(self) -> Iterator[str]:
        problem, potential = self.problem, self.problem.potential
        reals = self.ours.whole(Name("Reals")).inline
        space = f"on ${reals}$" if potential is None else "in any dimension"
        if problem.dimension:
            space = f"on ${reals}^{{{self.theirs.whole(Name(problem.dimension)).inline}}}$"
        square = "x^2" if potential is None and not problem.dimension else "norm(x)^2"
        quadratic = f"Let the potential be {prose(f'`U(x) = alpha*{square}/2`', self.ours)} {space}"
        if potential is None:
            if any("alpha" in problem.needs(name) for name in problem.quantities):
                yield quadratic + "."
        elif Name(problem.curvature or "") in self._nodes:
            ends = chain([potential.low, Name(problem.curvature or ""), potential.high], "<=")
            yield f"{quadratic}, with {self.inline(ends)}."
        else:
            kind = "quadratic" if potential.is_quadratic else "twice continuously differentiable"
            low, high = (self.theirs.whole(end).inline for end in (potential.low, potential.high))
            yield (
                f"Let {prose('`U`', self.ours)} be a {kind} potential {space}, whose Hessian has "
                f"its eigenvalues in $[{low}, {high}]$"
                + " everywhere" * (not potential.is_quadratic)
                + "."
            )

    def _start(self) -> Iterator[str]:
        problem = self.problem
        laws = {"x0": problem.start_x, "v0": problem.start_v}
        given = [self._law(name, laws[name]) for name in sorted(problem.replaced_by_start)[::-1]]
        if given:
            yield f"Start the chain from {listed(given)}, independently in each coordinate."

    def _law(self, name: str, law: StartLaw) -> str:
        symbol = self.ours.whole(Name(name)).inline
        if law == StartLaw(law.mean):
            return f"${symbol} = {self.theirs.whole(law.mean).inline}$"
        square = Apply("^", (law.deviation, Name("2")))
        variance = law.deviation if formula_text(law.deviation) == "1" else square
        mean, variance_latex = (self.theirs.whole(one).inline for one in (law.mean, variance))
        return rf"${symbol} \sim \mathcal{{N}}({mean}, {variance_latex})$"

    def _definitions(self) -> Iterator[str]:
        constants = {name: Number(value) for name, value in self.problem.constants.items()}
        values = (constants | self.definitions).items()
        equations = [chain([Name(name), value], "=") for name, value in values]
        if any(self.theirs.whole(one).width > _WIDEST_INLINE for one in equations):
            yield "Put\n" + display(equations, self.theirs, ".")
        elif equations:
            yield f"Put {listed(list(map(self.inline, equations)))}."
