"""A claim about one scheme, in the form that the search, the certifier and the prover share."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeAlias

from kinverify.model.formulas import Apply, Comparison, Formula, Name, Number, walk
from kinverify.model.schemes import Scheme
from kinverify.verify.bounds.vocabulary import QUANTITIES

Point: TypeAlias = Mapping[str, Fraction]


class Range(NamedTuple):
    low: Fraction
    high: Fraction


@dataclass(frozen=True)
class Problem:
    """The claims hold wherever the hypotheses do. No relation is > or >=: see `ascending`."""

    scheme: Scheme
    claims: tuple[Comparison, ...]
    hypotheses: tuple[Comparison, ...]
    definitions: Mapping[str, Formula]
    constants: Mapping[str, Fraction]
    ranges: Mapping[str, Range]

    @cached_property
    def used(self) -> set[str]:
        return self.reach(sides(self.claims + self.hypotheses))

    @cached_property
    def axes(self) -> tuple[str, ...]:
        """The parameters that vary, and that something depends on."""
        return tuple(
            name for name, (low, high) in self.ranges.items() if low < high and name in self.used
        )

    @cached_property
    def fixed(self) -> dict[str, Fraction]:
        """The constants, and a value for each parameter that is not an axis."""
        still = {name: low for name, (low, _) in self.ranges.items() if name not in self.axes}
        return {**self.constants, **still}

    def with_constant(self, name: str, value: Fraction) -> "Problem":
        return replace(self, constants={**self.constants, name: value})

    def needs(self, quantity: str) -> tuple[str, ...]:
        """The parameters that a quantity depends on, for this scheme."""
        absent = set() if self.scheme.has_friction else {"gamma"}
        if not self.scheme.has_velocity:
            absent |= {"dv", "v0"}
        if self.scheme.name == "Kolmogorov":
            absent.add("alpha")
        return tuple(name for name in QUANTITIES[quantity].needs if name not in absent)

    def inputs(self, name: str) -> set[str]:
        """The names that a definition or a quantity uses directly."""
        if name in self.definitions:
            return mentioned(self.definitions[name])
        return set(self.needs(name)) if name in QUANTITIES else set()

    def reach(self, formulas: Iterable[Formula]) -> set[str]:
        """Every name that these formulas depend on, through definitions and quantities."""
        pending = set[str]().union(*map(mentioned, formulas))
        found: set[str] = set()
        while pending:
            found.add(name := pending.pop())
            pending |= self.inputs(name) - found
        return found


def mentioned(formula: Formula) -> set[str]:
    """The names in a formula, and the quantities that it calls as functions."""
    return {
        node.name if isinstance(node, Name) else node.operator
        for node in walk(formula)
        if isinstance(node, Name) or (isinstance(node, Apply) and node.operator in QUANTITIES)
    }


def sides(links: Iterable[Comparison]) -> Iterator[Formula]:
    for link in links:
        yield from (link.left, link.right)


def ascending(link: Comparison) -> Comparison:
    """The same comparison, with its smaller side on the left."""
    if ">" not in link.relation:
        return link
    return Comparison(link.right, link.relation.replace(">", "<"), link.left)


def balanced(link: Comparison) -> Comparison:
    """`a - b <= 0` as `a <= b`, so that the ratio of the sides measures the slack."""
    if Number(Fraction(0)) not in (link.left, link.right):
        return link
    terms: tuple[list[Formula], list[Formula]] = [], []
    for index, side in enumerate((link.left, link.right)):
        summed = side.arguments if isinstance(side, Apply) and side.operator == "+" else (side,)
        for term in summed:
            if isinstance(term, Apply) and term.operator == "neg":
                terms[1 - index].append(term.arguments[0])
            elif term != Number(Fraction(0)):
                terms[index].append(term)
    if not all(terms):
        return link
    left, right = (part[0] if len(part) == 1 else Apply("+", tuple(part)) for part in terms)
    return Comparison(left, link.relation, right)
