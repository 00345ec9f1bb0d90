"""Solving a comparison for one part of it, by undoing the operations around that part."""

from collections.abc import Callable
from typing import NamedTuple

from kinverify.model.formulas import ONE, TWO, Apply, Formula, Name, Number, rewritten
from kinverify.model.parsing import parse_formula
from kinverify.verify.bounds.problem import Problem


def negated(formula: Formula) -> Formula:
    return Apply("neg", (formula,))


def minus(first: Formula, *others: Formula) -> Formula:
    return Apply("+", (first, *map(negated, others)))


def replaced(formula: Formula, part: Formula, value: Formula) -> Formula:
    return rewritten(formula, lambda node: value if node == part else None)


def filled(text: str, **parts: Formula) -> Formula:
    """A formula of the claim language, with these parts in place of their names."""
    by_name: dict[Formula, Formula] = {Name(name): part for name, part in parts.items()}
    return rewritten(parse_formula(text, "claim"), by_name.get)


class Layer(NamedTuple):
    """An operation, of which one argument holds the part that is solved for."""

    operator: str
    place: int
    others: tuple[Formula, ...]
    inner: Formula

    def undone(self, value: Formula) -> Formula | None:
        """The inner argument at which the operation has this value, or of two the greater.

        The caller sees to it that there is one: no divisor may be 0, and no square negative.
        """
        match self:
            case "+", _, others, _:
                return minus(value, *others)
            case "neg", _, _, _:
                return negated(value)
            case "*", _, (factor,), _:
                return Apply("/", (value, factor))
            case "/", place, (other,), _:
                return Apply("/", (other, value)) if place else Apply("*", (value, other))
            case "sqrt", _, _, _:
                return Apply("^", (value, TWO))
            case "^", 0, (Number(2),), _:
                return Apply("sqrt", (value,))
            case "^", 0, (Number(power),), _ if power:
                return Apply("^", (value, Number(1 / power)))
            case "^", 0, (exponent,), _:
                return Apply("^", (value, Apply("/", (ONE, exponent))))
            case "exp" | "log" as function, _, _, _:
                return Apply("log" if function == "exp" else "exp", (value,))
            case "abs", _, _, _:
                return value
        return None


class Unwrapped(NamedTuple):
    part: Formula
    is_on_the_left: bool
    # From the outside in.
    layers: list[Layer]
    other_side: Formula


def unwrapped(
    problem: Problem,
    left: Formula,
    right: Formula,
    is_part: Callable[[Formula], bool],
    holds_part: Callable[[Formula], bool],
) -> Unwrapped | None:
    """None unless the two sides hold the part just once."""
    if (is_on_the_left := holds_part(left)) == holds_part(right):
        return None
    side, other_side = (left, right) if is_on_the_left else (right, left)
    layers = []
    while not is_part(side := problem.meaning(side)):
        if not isinstance(side, Apply):
            return None
        arguments = side.arguments
        places = [place for place, argument in enumerate(arguments) if holds_part(argument)]
        if len(places) != 1:
            return None
        others = arguments[: places[0]] + arguments[places[0] + 1 :]
        layers.append(Layer(side.operator, places[0], others, arguments[places[0]]))
        side = layers[-1].inner
    return Unwrapped(side, is_on_the_left, layers, other_side)


def unwrapped_name(problem: Problem, left: Formula, right: Formula, name: str) -> Unwrapped | None:
    return unwrapped(
        problem,
        left,
        right,
        lambda one: one == Name(name),
        lambda one: name in problem.reach([one]),
    )
