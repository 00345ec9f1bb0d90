"""A claim about one scheme, in the form that the search, the certifier and the prover share."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeAlias

from kinverify.model.errors import InputError
from kinverify.model.formulas import (
    ZERO,
    Apply,
    Comparison,
    Formula,
    Name,
    Number,
    Override,
    names_in,
    parts_of,
    walk,
)
from kinverify.model.schemes import Scheme, read_linear_scheme
from kinverify.numeric.quantities.table import QUANTITIES

Point: TypeAlias = Mapping[str, Fraction]


class OutsideHypothesesError(InputError):
    """The values that were given, or all that were tried, fail a hypothesis or leave a range."""


class Range(NamedTuple):
    """A closed range with rational ends: one side of a box."""

    low: Fraction
    high: Fraction


@dataclass(frozen=True)
class Span:
    """The values of a parameter, as they were stated. An end that is None is infinite."""

    low: Formula | None
    high: Formula | None
    low_is_open: bool = False
    high_is_open: bool = False

    @classmethod
    def between(cls, low: Fraction, high: Fraction) -> "Span":
        return cls(Number(low), Number(high))

    @property
    def ends(self) -> tuple[Formula, ...]:
        return tuple(end for end in (self.low, self.high) if end is not None)

    @property
    def closed_range(self) -> Range | None:
        match self:
            case Span(Number(low), Number(high), False, False):
                return Range(low, high)
        return None

    def conditions(self, name: str) -> tuple[Comparison, ...]:
        """What the finite ends say of the parameter, as hypotheses."""
        ends = (self.low, self.low_is_open, Name(name)), (Name(name), self.high_is_open, self.high)
        return tuple(
            Comparison(left, "<" if is_open else "<=", right)
            for left, is_open, right in ends
            if left is not None and right is not None
        )


@dataclass(frozen=True)
class PotentialClass:
    """Every potential whose Hessian lies between `low` and `high`, or only every quadratic one."""

    low: Formula
    high: Formula
    is_quadratic: bool = False
    # The name for the curvature of one quadratic in it. An author may use alpha for an end.
    curvature: str = "alpha"


@dataclass(frozen=True)
class StartLaw:
    """A normal law, for each coordinate independently. A point has the deviation 0."""

    mean: Formula
    deviation: Formula = ZERO


@dataclass(frozen=True)
class Problem:
    """The claims hold wherever the hypotheses do. No relation is > or >=: see `ascending`.

    Without a class of potentials it is about U = alpha |x|^2 / 2. With one, `contraction` and
    `rate` are the worst case over the class, and the claim is for each potential in it.
    """

    scheme: Scheme
    claims: tuple[Comparison, ...]
    hypotheses: tuple[Comparison, ...]
    definitions: Mapping[str, Formula]
    constants: Mapping[str, Fraction]
    # Each comes after the parameters that its ends depend on.
    spans: Mapping[str, Span]
    potential: PotentialClass | None = None
    # The parameter that counts the coordinates. Without it, distances to the target are for one.
    dimension: str | None = None
    start_x: StartLaw = StartLaw(Name("x0"))
    start_v: StartLaw = StartLaw(Name("v0"))
    # The definitions that were given as constants, such as sqrt(2), and so can be sharpened.
    irrational_constants: tuple[str, ...] = ()
    # For a report: each chain of comparisons as it was typed.
    stated_claims: tuple[tuple[Comparison, ...], ...] = field(default=(), compare=False)
    stated_hypotheses: tuple[tuple[Comparison, ...], ...] = field(default=(), compare=False)

    @cached_property
    def ranges(self) -> dict[str, Range]:
        """The spans that are closed and have rational ends."""
        closed = {name: span.closed_range for name, span in self.spans.items()}
        return {name: bounds for name, bounds in closed.items() if bounds is not None}

    @cached_property
    def is_box(self) -> bool:
        """Whether `ranges` describes the whole region, and there is no class of potentials."""
        return self.potential is None and len(self.ranges) == len(self.spans)

    @cached_property
    def used(self) -> set[str]:
        """What the claims, the hypotheses, the class and the ends of the spans depend on."""
        formulas = list(sides(self.claims + self.hypotheses))
        if self.potential is not None:
            formulas += self.potential.low, self.potential.high
        for name, span in self.spans.items():
            if name not in self.ranges:
                formulas += Name(name), *span.ends
        return self.reach(formulas)

    @cached_property
    def axes(self) -> tuple[str, ...]:
        """The parameters that vary, and that something depends on."""
        still = {name for name, (low, high) in self.ranges.items() if low == high}
        return tuple(name for name in self.spans if name in self.used and name not in still)

    @cached_property
    def fixed(self) -> dict[str, Fraction]:
        """The constants, and a value for each parameter that is not an axis."""
        still = {name: low for name, (low, _) in self.ranges.items() if name not in self.axes}
        return {**self.constants, **still}

    @cached_property
    def given(self) -> set[str]:
        """The names that the claim gives a meaning. They hide any quantity of the same name."""
        return {*self.spans, *self.constants, *self.definitions}

    @cached_property
    def quantities(self) -> set[str]:
        return self.used & set(QUANTITIES) - self.given

    def nodes(self, links: Iterable[Comparison] | None = None) -> list[Formula]:
        """Every part of these comparisons, by default all, and of the definitions that they use."""
        formulas = list(sides(self.claims + self.hypotheses if links is None else links))
        reached = self.reach(formulas)
        formulas += (formula for name, formula in self.definitions.items() if name in reached)
        return [node for formula in formulas for node in walk(formula)]

    @cached_property
    def orders(self) -> list[Apply]:
        return [one for one in self.nodes() if isinstance(one, Apply) and one.operator == "order"]

    @property
    def curvature(self) -> str | None:
        return self.potential.curvature if self.potential else None

    @property
    def replaced_by_start(self) -> set[str]:
        starts = {"x0": self.start_x, "v0": self.start_v}
        return {name for name, start in starts.items() if start != StartLaw(Name(name))}

    def is_whole(self, name: str) -> bool:
        return name in ("n", self.dimension)

    def assuming(self, *hypotheses: Comparison) -> "Problem":
        return replace(self, hypotheses=(*self.hypotheses, *hypotheses))

    def defining(self, definitions: Mapping[str, Formula]) -> "Problem":
        return replace(self, definitions={**self.definitions, **definitions})

    def with_constant(self, name: str, value: Fraction) -> "Problem":
        return replace(
            self,
            constants={**self.constants, name: value},
            definitions={key: one for key, one in self.definitions.items() if key != name},
            irrational_constants=tuple(key for key in self.irrational_constants if key != name),
        )

    def mapped(self, change: Callable[[Formula], Formula]) -> "Problem":
        """With the same change made to each claim, hypothesis and definition."""
        claims, hypotheses = (
            tuple(
                Comparison(change(link.left), link.relation, change(link.right)) for link in links
            )
            for links in (self.claims, self.hypotheses)
        )
        definitions = {name: change(formula) for name, formula in self.definitions.items()}
        return replace(self, claims=claims, hypotheses=hypotheses, definitions=definitions)

    def needs(self, quantity: str) -> tuple[str, ...]:
        """The parameters that a quantity depends on, for this scheme."""
        return QUANTITIES[quantity].needs_for(self.scheme)

    def _inputs_of(self, call: Override) -> set[str]:
        """The names that a quantity reads, but for those that the call sets."""
        found, starts = set[str](), {"x0": self.start_x, "v0": self.start_v}
        for need in self.needs_of(call):
            if need in starts and self.dimension:
                found.add(self.dimension)
            if need not in dict(call.settings):
                law = starts.get(need) or StartLaw(Name(need))
                found |= names_in(law.mean) | names_in(law.deviation)
        return found

    def direct_inputs(self, formula: Formula) -> set[str]:
        """The names in a formula, with the quantities that it calls and their inputs."""
        found = {formula.name} if isinstance(formula, Name) else set[str]()
        if call := quantity_of(self, formula):
            found |= {call.quantity, *self._inputs_of(call)}
        return found.union(*map(self.direct_inputs, parts_of(formula)))

    def scheme_of(self, call: Override | None) -> Scheme:
        return read_linear_scheme(call.scheme) if call and call.scheme else self.scheme

    def needs_of(self, call: Override) -> tuple[str, ...]:
        return QUANTITIES[call.quantity].needs_for(self.scheme_of(call))

    def meaning(self, formula: Formula) -> Formula:
        """What a defined name stands for. Any other formula stands for itself."""
        while isinstance(formula, Name) and formula.name in self.definitions:
            formula = self.definitions[formula.name]
        return formula

    @cached_property
    def _inputs_of_definitions(self) -> dict[str, set[str]]:
        return {name: self.direct_inputs(formula) for name, formula in self.definitions.items()}

    def reach(self, formulas: Iterable[Formula]) -> set[str]:
        """Every name that these formulas depend on, through definitions and quantities."""
        pending = set[str]().union(*map(self.direct_inputs, formulas))
        found: set[str] = set()
        while pending:
            found.add(name := pending.pop())
            pending |= self._inputs_of_definitions.get(name, found) - found
        return found


def quantity_of(problem: Problem, node: Formula) -> Override | None:
    """The quantity that a node stands for, with its arguments and settings."""
    match node:
        case Name(name) if name in QUANTITIES and name not in problem.given:
            return Override(name, (), ())
        case Apply(name, arguments) if name in QUANTITIES:
            return Override(name, arguments, ())
        case Override(name) if name in QUANTITIES:
            return node
    return None


def mentioned(formula: Formula) -> set[str]:
    """The names in a formula, and the quantities that it calls as functions."""
    nodes = list(walk(formula))
    called = {node.operator for node in nodes if isinstance(node, Apply)} & set(QUANTITIES)
    overridden = {node.quantity for node in nodes if isinstance(node, Override)}
    return names_in(formula) | called | overridden


def sides(links: Iterable[Comparison]) -> Iterator[Formula]:
    for link in links:
        yield from (link.left, link.right)


def has_a_number(link: Comparison) -> bool:
    return isinstance(link.left, Number) or isinstance(link.right, Number)


def ascending(link: Comparison) -> Comparison:
    """The same comparison, with its smaller side on the left."""
    if ">" not in link.relation:
        return link
    return Comparison(link.right, link.relation.replace(">", "<"), link.left)


def balanced(link: Comparison) -> Comparison:
    """`a - b <= 0` as `a <= b`, so that the ratio of the sides measures the slack."""
    if ZERO not in (link.left, link.right):
        return link
    terms: tuple[list[Formula], list[Formula]] = [], []
    for index, side in enumerate((link.left, link.right)):
        summed = side.arguments if isinstance(side, Apply) and side.operator == "+" else (side,)
        for term in summed:
            if isinstance(term, Apply) and term.operator == "neg":
                terms[1 - index].append(term.arguments[0])
            elif term != ZERO:
                terms[index].append(term)
    if not all(terms):
        return link
    left, right = (part[0] if len(part) == 1 else Apply("+", tuple(part)) for part in terms)
    return Comparison(left, link.relation, right)
