"""Exact draws from e^-U, by rejection under a rigorous lower bound of U on boxes.

The boxes cover all positions that floats can hold, so no mode can hide, however far or narrow.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

import numpy as np

from kinverify.model.formulas import Apply, Formula, Name, Number, walk
from kinverify.numeric.arithmetic.enclosed_functions import OPERATIONS, exp, log, log1p, maximum
from kinverify.numeric.arithmetic.enclosures import Enclosure, constant, where
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.simulation.potentials.formula_forces import PotentialTerm, signed_number

FARTHEST = 1e300
MAX_COUPLED_COORDINATES = 8
# Symbols of the formula times boxes: some ten seconds. A call costs as much as _CALL boxes.
MAX_WORK, _CALL = 2 * 10**7, 200
_SPLIT_AT_ONCE, _TRIAL_DRAWS = 4096, 256
_LEAST_ACCEPTANCE = 0.01

_OPERATIONS: dict[str, Callable[..., Enclosure]] = {
    **OPERATIONS,
    "softplus": lambda value: _log_of_sum(value, value.like(0)),
}


def _log_of_sum(first: Enclosure, second: Enclosure) -> Enclosure:
    """log(e^first + e^second)"""
    return maximum(first, second) + log1p(exp(-abs(first - second)))


@dataclass(frozen=True)
class _TermOnBoxes:
    term: PotentialTerm
    positions: Sequence[Enclosure]

    def value(self, node: Formula) -> Enclosure:
        axes = self.positions[0].axes
        match node:
            case Number(number):
                return constant(number, axes)
            case Name("pi"):
                return Enclosure.between(math.pi, math.nextafter(math.pi, 4), axes)
            case Name(name) if name[0] == "x":
                return self.positions[self.term.variables[int(name[1:])]]
            case Name(name):
                return constant(Fraction(self.term.numbers[int(name[1:])]), axes)
            case Apply("^", (base, exponent)) if (power := _fraction(exponent)) is not None:
                raised: Enclosure = self.value(base) ** power
                return raised
            case Apply("log", (argument,)):
                return self.logarithm(argument)
        assert isinstance(node, Apply)
        return _OPERATIONS[node.operator](*map(self.value, node.arguments))

    def logarithm(self, node: Formula) -> Enclosure:
        """Taken inside sums and products, since a mixture's density underflows far from it."""
        match node:
            case Apply("exp", (exponent,)):
                return self.value(exponent)
            case Apply("cosh", (argument,)):
                size = abs(self.value(argument))
                return _log_of_sum(size, -size) - log(size.like(2))
            case Apply("+" | "*" | "/" as name, parts) if _has_exponential(node):
                join = {"+": _log_of_sum, "*": operator.add, "/": operator.sub}[name]
                inside = reduce(join, map(self.logarithm, parts))
                if inside.known.all():
                    return inside
                return where(inside.known, inside, log(self.value(node)))
        return log(self.value(node))


def _fraction(node: Formula) -> Fraction | None:
    if isinstance(node, Apply) and node.operator == "/":
        above, below = map(signed_number, node.arguments)
        return above / below if above and below else None
    return signed_number(node)


def _has_exponential(node: Formula) -> bool:
    return any(isinstance(each, Apply) and each.operator in ("exp", "cosh") for each in walk(node))


def _least_energy(terms: Sequence[PotentialTerm], positions: Sequence[Enclosure]) -> Floats:
    """Minus infinity where nothing is known."""
    values = [_TermOnBoxes(term, positions).value(term.shape.formula) for term in terms]
    # The sum of enclosures knows that terms grow together; that of their ends suits wide boxes.
    together, apart = reduce(operator.add, values).ends()[0], sum(one.ends()[0] for one in values)
    return np.asarray(np.fmax(np.fmax(together, apart), -np.inf))


def _energy_at(terms: Sequence[PotentialTerm], points: Floats) -> Floats:
    return _least_energy(terms, [Enclosure.between(row, row, 0) for row in points])


@dataclass(frozen=True)
class Envelope:
    """Boxes (coordinate, box), and on each a lower bound of the sum of the terms."""

    terms: tuple[PotentialTerm, ...]
    low: Floats
    high: Floats
    floor: Floats

    @staticmethod
    def over(terms: tuple[PotentialTerm, ...], low: Floats, high: Floats) -> "Envelope":
        axes = len(low)
        positions = [Enclosure.variable(low[axis], high[axis], axis, axes) for axis in range(axes)]
        return Envelope(terms, low, high, _least_energy(terms, positions))

    @property
    def log_masses(self) -> Floats:
        return np.asarray(np.log(self.high - self.low).sum(axis=0) - self.floor)

    @np.errstate(all="ignore")
    def energy(self, points: Floats) -> Floats:
        return _energy_at(self.terms, points)

    def propose(self, rng: np.random.Generator, count: int) -> tuple[Floats, Floats]:
        """Points, and each one's chance of being accepted."""
        masses = self.log_masses
        weights = np.exp(masses - masses.max())
        boxes = rng.choice(len(weights), count, p=weights / weights.sum())
        points = rng.uniform(self.low[:, boxes], self.high[:, boxes])
        return points, np.exp(np.minimum(self.floor[boxes] - self.energy(points), 0))

    @np.errstate(all="ignore")
    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        drawn = np.empty((len(self.low), 0))
        while drawn.shape[1] < count:
            points, chances = self.propose(rng, 4 * count + _TRIAL_DRAWS)
            drawn = np.hstack([drawn, points[:, rng.random(len(chances)) < chances]])
        return drawn[:, :count]


@np.errstate(all="ignore")
def find_envelope(
    terms: tuple[PotentialTerm, ...], visited: Floats, rng: np.random.Generator, allowed: float
) -> tuple[Envelope | None, float]:
    """One that is tight enough to draw from, if `allowed` work finds it; and the work left.

    `visited` (coordinate, chain) only guides the subdivision.
    """
    if len(visited) > MAX_COUPLED_COORDINATES:
        return None, allowed
    centre = np.median(visited, axis=1, keepdims=True)
    scale = np.fmax(visited.std(axis=1, keepdims=True), 1e-7)
    log_visited_mass = np.log(scale).sum() - np.median(_energy_at(terms, visited))
    symbols = sum(1 for term in terms for _ in walk(term.shape.formula))
    envelope = Envelope.over(terms, *np.multiply.outer([-FARTHEST, FARTHEST], np.ones_like(scale)))
    spent = 0
    while spent * symbols < allowed:
        masses = envelope.log_masses
        if masses.max() < np.inf:
            acceptance = envelope.propose(rng, _TRIAL_DRAWS)[1].mean()
            spent += _TRIAL_DRAWS
            # Refine until that has cost as much as drawing will.
            if acceptance > max(_LEAST_ACCEPTANCE, min(0.25, 2000 / spent)):
                return envelope, allowed - spent * symbols
        order = np.argsort(-masses, kind="stable")
        heavy = np.count_nonzero(
            masses >= min(log_visited_mass - np.log(len(masses)), masses.max())
        )
        chosen, kept = np.split(order, [min(int(heavy), _SPLIT_AT_ONCE)])
        halves = _halves(envelope.low[:, chosen], envelope.high[:, chosen], centre, scale)
        if halves is None:
            break
        new = Envelope.over(terms, *halves)
        envelope = Envelope(
            terms,
            np.hstack([envelope.low[:, kept], new.low]),
            np.hstack([envelope.high[:, kept], new.high]),
            np.hstack(
                [envelope.floor[kept], np.fmax(new.floor, np.tile(envelope.floor[chosen], 2))]
            ),
        )
        spent += 2 * len(chosen) + _CALL
    return None, allowed - spent * symbols


def _halves(
    low: Floats, high: Floats, centre: Floats, scale: Floats
) -> tuple[Floats, Floats] | None:
    """Cut evenly near the centre, and by ratios far from it. None if floats cannot cut a box."""
    first, last = np.arcsinh((low - centre) / scale), np.arcsinh((high - centre) / scale)
    middle = np.where(
        last - first > 0.1, centre + scale * np.sinh((first + last) / 2), (low + high) / 2
    )
    cut = np.arange(len(low))[:, None] == (last - first).argmax(axis=0)
    if not ((low < middle) & (middle < high))[cut].all():
        return None
    return np.hstack([low, np.where(cut, middle, low)]), np.hstack(
        [np.where(cut, middle, high), high]
    )
