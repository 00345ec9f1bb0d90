"""Users' formulas as trees. A formula is parsed, and never run as Python."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias, TypeVar

Value = TypeVar("Value")

# Each function's least and greatest number of arguments.
FUNCTIONS: dict[str, tuple[int, int]] = {
    **dict.fromkeys(("sqrt", "exp", "expm1", "log", "log1p", "abs", "erf", "erfc"), (1, 1)),
    **dict.fromkeys(("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "floor", "ceil"), (1, 1)),
    **dict.fromkeys(("min", "max"), (2, 100)),
}


@dataclass(frozen=True)
class Number:
    value: Fraction


@dataclass(frozen=True)
class Name:
    """A variable, a quantity or `pi`. Greek letters are spelled out."""

    name: str


@dataclass(frozen=True)
class Apply:
    """`+` (two or more terms), `neg`, `*`, `/`, `^`, or a function."""

    operator: str
    arguments: tuple["Formula", ...]


Formula: TypeAlias = Number | Name | Apply


@dataclass(frozen=True)
class Comparison:
    """`left relation right`, where the relation is one of < <= > >= == !=."""

    left: Formula
    relation: str
    right: Formula


def evaluate(
    formula: Formula,
    number: Callable[[Fraction], Value],
    name: Callable[[str], Value],
    operations: Mapping[str, Callable[..., Value]],
) -> Value:
    """Fold a formula in any number system."""
    if isinstance(formula, Number):
        return number(formula.value)
    if isinstance(formula, Name):
        return name(formula.name)
    arguments = [evaluate(argument, number, name, operations) for argument in formula.arguments]
    return operations[formula.operator](*arguments)


def walk(formula: Formula) -> Iterator[Formula]:
    pending = [formula]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Apply):
            pending.extend(node.arguments)


def names_in(formula: Formula) -> set[str]:
    return {node.name for node in walk(formula) if isinstance(node, Name)}
