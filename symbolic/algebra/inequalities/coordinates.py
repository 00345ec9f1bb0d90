"""Changes of variables that turn hypotheses, and the arguments of functions, into a box."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from flint import fmpq

from kinverify.symbolic.algebra.inequalities.bernstein import Inequality, range_of
from kinverify.symbolic.algebra.inequalities.bounds import POSITIVE, ZERO, Bounds
from kinverify.symbolic.algebra.inequalities.cells import Cell
from kinverify.symbolic.algebra.ratios import Ratio, coefficients, variables_of


class _End(NamedTuple):
    """A formula that a variable is above or below."""

    value: Ratio
    is_open: bool


class _Limits(NamedTuple):
    variable: int
    lows: list[_End]
    highs: list[_End]
    # The facts that are no limits.
    others: tuple[Inequality, ...]


def solved_for(cell: Cell, ratio: Ratio, value: Ratio, index: int) -> Ratio | None:
    """The variable at which the quotient has this value, if that is one formula everywhere."""
    inner = cell.beneath(ratio.variables & set(cell.atoms))
    if index in inner or max(part.degrees()[index] for part in (ratio.top, ratio.bottom)) != 1:
        return None
    (a, b), (c, d) = (
        [*coefficients(part, index), 0 * part][:2] for part in (ratio.top, ratio.bottom)
    )
    if not cell.sign(b * c - a * d).strict:
        return None
    return (value * Ratio.of(c) - Ratio.of(a)) / (Ratio.of(b) - value * Ratio.of(d))


def with_argument_as_variable(cell: Cell) -> list[Cell] | None:
    """z = gamma h in place of gamma, so that exp(-z) ties down one variable and not two."""
    arguments = [atom.argument for atom in cell.atoms.values() if atom.function != "root"]
    taken = set[int]().union(*(one.variables for one in arguments if len(one.variables) == 1))
    for argument in sorted(arguments, key=lambda one: (len(one.variables), one.size)):
        argument = argument / abs(argument.top.leading_coefficient() or 1)
        argument *= cell.ratio_sign(argument).sign or 1
        for index in sorted(argument.variables - taken - set(cell.atoms)):
            value = solved_for(cell, argument, cell.variable(index), index)
            if value is not None:
                moved = cell.ends_as_facts(index).substituted(index, value)
                return [moved.within(index, range_of(argument, cell.bounds))]
    return None


def with_hypotheses_as_coordinates(cell: Cell) -> list[Cell] | None:
    """h = s times its limit, with s in (0, 1). A case for each limit that may be the nearest."""
    choices = [
        limits
        for index in sorted(filter(cell.is_free, cell.in_facts))
        if (limits := _limits(cell, index)) is not None
    ]
    if not choices:
        return None

    def is_entangled(limits: _Limits) -> bool:
        return any(limits.variable in variables_of(fact.polynomial) for fact in limits.others)

    def cost(limits: _Limits) -> tuple[bool, bool, int, int]:
        size = sum(end.value.size for end in (*limits.lows, *limits.highs))
        cases = max(1, len(limits.lows)) * max(1, len(limits.highs))
        return is_entangled(limits), limits.variable in cell.in_goal, cases, size

    index, lows, highs, others = best = min(choices, key=cost)
    cell = replace(cell, facts=others)
    if index not in cell.in_goal and not is_entangled(best):
        return [cell.assuming(*(_room(cell, *pair) for pair in product(lows, highs)))]
    return [
        _between(cell.assuming(*low_facts, *high_facts), index, low, high)
        for low, low_facts in _nearest(cell, lows, 1)
        for high, high_facts in _nearest(cell, highs, -1)
    ]


def at_the_ends(cell: Cell) -> list[Cell] | None:
    """A goal that is linear in a variable of the box holds if it does at both ends."""
    polynomial, strict = cell.goal
    for index in sorted(filter(cell.is_free, cell.in_goal - cell.in_facts)):
        bounds = cell.bounds[index]
        if polynomial.degrees()[index] != 1 or strict or bounds.low is None:
            continue
        start, slope = coefficients(polynomial, index)
        far = slope if bounds.high is None else start + slope * bounds.high
        ends = start + slope * bounds.low, far
        return [replace(cell, goal=Inequality(end, False)) for end in ends]
    return None


def apart_from_zero(cell: Cell) -> list[Cell] | None:
    """A variable of the facts as 0 and as not 0, after which they may be divided by it."""
    for index in sorted(cell.in_facts - set(cell.atoms)):
        bounds = cell.bounds[index]
        if bounds.sign.sign and not bounds.sign.strict:
            return [cell.within(index, bounds & part) for part in (ZERO, POSITIVE, -POSITIVE)]
    return None


def by_discriminants(cell: Cell) -> Iterator[list[Cell]]:
    """a t^2 + b t + c may touch 0 inside the box, where no subdivision would end."""
    polynomial, strict = cell.goal
    for index in sorted(cell.in_goal):
        if polynomial.degrees()[index] == 2 and not strict:
            c, b, a = coefficients(polynomial, index)
            yield [replace(cell, goal=Inequality(one, False)) for one in (a, c, 4 * a * c - b * b)]


def _limits(cell: Cell, index: int) -> _Limits | None:
    ends: dict[int, list[_End]] = {1: [], -1: []}
    others = []
    for fact in cell.ends_as_facts(index).facts:
        parts = coefficients(fact.polynomial, index)
        if len(parts) == 2 and (slope := cell.sign(parts[1])).strict:
            ends[slope.sign].append(_End(-Ratio.of(parts[0]) / Ratio.of(parts[1]), fact.strict))
        else:
            others.append(fact)
    if len(others) == len(cell.facts):
        return None
    # Facts on the variable itself may not settle which limit is idle: they are about to go.
    rest = replace(cell, facts=tuple(others))
    return _Limits(index, _binding(rest, ends[1], 1), _binding(rest, ends[-1], -1), tuple(others))


def _binding(cell: Cell, ends: list[_End], side: int) -> list[_End]:
    """Without the ends that another one implies."""
    kept = sorted(ends, key=lambda end: not end.is_open)
    for end in kept[::-1]:
        for other in kept:
            sign, strict = cell.ratio_sign(side * (other.value - end.value))
            if other is not end and sign > 0 and (strict or other.is_open or not end.is_open):
                kept = [one for one in kept if one is not end]
                break
    return kept


def _nearest(
    cell: Cell, ends: list[_End], side: int
) -> Iterator[tuple[_End | None, list[Inequality]]]:
    """Each end, with the facts that make it the first of the nearest."""
    if not ends:
        yield None, []
    for place, end in enumerate(ends):
        gaps = [(side * (end.value - other.value), rank) for rank, other in enumerate(ends)]
        yield end, [cell.inequality(gap, rank < place) for gap, rank in gaps if rank != place]


def _room(cell: Cell, low: _End, high: _End) -> Inequality:
    return cell.inequality(high.value - low.value, low.is_open or high.is_open)


def _between(cell: Cell, index: int, low: _End | None, high: _End | None) -> Cell:
    share = cell.variable(index)
    if low is not None and high is not None:
        value = low.value + (high.value - low.value) * share
        moved = cell.assuming(_room(cell, low, high)).substituted(index, value)
        return moved.within(index, Bounds(fmpq(0), fmpq(1), low.is_open, high.is_open))
    end, side = (low, 1) if low is not None else (high, -1)
    assert end is not None
    # In units of the end itself, a scale that the claim does not depend on can factor out.
    sign, strict = cell.ratio_sign(end.value)
    value = end.value + side * share * (sign * end.value if strict else 1)
    return cell.substituted(index, value).within(index, Bounds(fmpq(0), low_is_open=end.is_open))
