"""Whether lagged chains reach all of the target's mass. If not, their bound is false.

The bound is a mean over pairs. A mode that is seldom reached weighs on it only through pairs too
rare to have been drawn.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.simulation.couplings.registry import Coupling
from kinverify.numeric.simulation.engine.chains import SYNCHRONOUS, Driver
from kinverify.numeric.simulation.engine.chunks import MAX_PAIRS, Chunk
from kinverify.numeric.simulation.potentials.convexity import is_convex
from kinverify.numeric.simulation.potentials.formula_forces import PotentialTerm
from kinverify.numeric.simulation.potentials.gibbs_draws import MAX_WORK, Envelope, find_envelope
from kinverify.numeric.simulation.reading import Dynamics

# Some coordinates, and the terms of U that hold them, with those coordinates numbered from 0.
Factor: TypeAlias = tuple[list[int], tuple[PotentialTerm, ...]]
# In units of kT: how far below all visited energies a draw may lie, and how much more than their
# range its chain may climb, at these steps.
_DEPTH, _CLIMB, _CHECKED_STEPS = 5, 12, (0, 1, 2, 4, 8, 16)


def factors_not_shown_convex(terms: tuple[PotentialTerm, ...], dimension: int) -> Iterator[Factor]:
    """The target is a product over sets of coordinates that no term joins."""
    joined, terms = DisjointSet(range(dimension)), tuple(term for term in terms if term.variables)
    for term in terms:
        for variable in term.variables:
            joined.merge(term.variables[0], variable)
    grouped: dict[int, list[PotentialTerm]] = {}
    for term in terms:
        grouped.setdefault(joined[term.variables[0]], []).append(term)
    for root, own in grouped.items():
        if not is_convex(own):
            coordinates = sorted(joined.subset(root))
            place = {coordinate: index for index, coordinate in enumerate(coordinates)}
            renumbered = (replace(t, variables=tuple(place[v] for v in t.variables)) for t in own)
            yield coordinates, tuple(renumbered)


def enclose(
    factors: list[Factor], visited: Floats, rng: np.random.Generator
) -> list[tuple[list[int], Envelope]] | None:
    found: dict[tuple[PotentialTerm, ...], Envelope] = {}
    allowed: float = MAX_WORK
    for coordinates, terms in factors:
        if terms not in found:
            envelope, allowed = find_envelope(terms, visited[coordinates], rng, allowed)
            if envelope is None:
                return None
            found[terms] = envelope
    return [(coordinates, found[terms]) for coordinates, terms in factors]


@dataclass(frozen=True)
class Stranded:
    """The positions (coordinate, draw) that chains from the start do not reach."""

    positions: Floats
    blown_up: int = 0


@dataclass(frozen=True)
class ReturnFromTarget:
    """Couples chains from the start with chains from exact draws of the target."""

    problem: Dynamics
    coupling: Coupling
    start: Floats
    envelopes: list[tuple[list[int], Envelope]]
    # (factor, chain): the energies of chains from the start, once they have settled.
    visited_energies: Floats
    patience: int
    seed: int

    @np.errstate(all="ignore")
    def __call__(self, chunk: Chunk) -> Stranded:
        number, count = chunk
        driver = Driver.for_chunk(self.problem, self.seed, 2 * MAX_PAIRS + number)
        origin = self.start[..., None]
        # A convex factor has no second mode, so its coordinates may as well begin at the start.
        drawn = np.repeat(origin, count, axis=2)
        for coordinates, envelope in self.envelopes:
            drawn[0, coordinates] = envelope.draw(driver.rng, count)
        drawn[1 : self.problem.program.visible] = driver.rng.standard_normal(drawn.shape[1:])
        pairs = driver.start(origin, drawn - origin, count)
        waiting, stranded = np.arange(count), np.ones(count, bool)
        for time in range(0, self.patience, self.coupling.stride):
            self.coupling.run(driver, pairs, time, time + self.coupling.stride)
            stranded[waiting] = pairs.apart | pairs.blown_up
            going = pairs.apart & ~pairs.blown_up
            pairs, waiting = pairs.take(going), waiting[going]
            if not len(waiting):
                break
        return Stranded(drawn[0][:, stranded | self._is_too_narrow(driver, drawn)])

    def _is_too_narrow(self, driver: Driver, drawn: Floats) -> NDArray[np.bool_]:
        """A step that is too long for a well throws a chain out, and it may then well meet."""

        def energies(state: Floats) -> Floats:
            return np.array([one.energy(state[0, places]) for places, one in self.envelopes])

        at_first, visited = energies(drawn), self.visited_energies
        ceiling = at_first + _CLIMB + 2 * np.ptp(visited, axis=1, keepdims=True)
        is_narrow = at_first < visited.min(axis=1, keepdims=True) - _DEPTH
        chains = driver.start(drawn, 0 * drawn, drawn.shape[2])
        for begin, end in pairwise(_CHECKED_STEPS):
            driver.run(chains, SYNCHRONOUS, begin, end)
            is_narrow |= energies(chains.first) > ceiling
        return np.asarray(is_narrow.any(axis=0))
