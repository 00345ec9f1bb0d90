"""The search for a proof of one inequality: exact changes first, and envelopes last."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from flint import fmpq

from kinverify.symbolic.algebra.inequalities import coordinates, relations
from kinverify.symbolic.algebra.inequalities.bernstein import Outcome, range_of, settle
from kinverify.symbolic.algebra.inequalities.bounds import NONNEGATIVE, POSITIVE, Bounds
from kinverify.symbolic.algebra.inequalities.cells import Cell
from kinverify.symbolic.algebra.ratios import Ratio, TooLargeError

_MAX_NESTING = 100


@dataclass(frozen=True)
class Level:
    """How much work an inequality may take. It is counted, so the outcome is reproducible."""

    cells: int
    # Bernstein coefficients, over all the parts of one box.
    coefficients: int
    # The orders of the envelopes to try, below the ten terms that flint keeps of a series; and how
    # often the range of an argument may be cut.
    orders: tuple[int, ...] = ()
    cuts: int = 0


WITHOUT_ENVELOPES = Level(cells=200, coefficients=20_000)
LEVELS = (
    Level(cells=1_000, coefficients=200_000, orders=(1, 2, 3), cuts=4),
    Level(cells=10_000, coefficients=2_000_000, orders=(2, 4, 6), cuts=9),
    Level(cells=200_000, coefficients=40_000_000, orders=(3, 6, 9), cuts=24),
)
# A box or a cell costs about as much to handle as the first of these in coefficients.
# A term of a cell's goal costs the second.
_BOX_COST, _TERM_COST = 300, 16


class OutOfTimeError(Exception):
    pass


@dataclass
class Allowance:
    """What all the inequalities of one attempt may take together."""

    # In the seconds of `time.monotonic`.
    deadline: float = math.inf
    # In Bernstein coefficients. Unlike time, it runs out at the same place on every machine.
    work: float = math.inf

    def spend(self, work: int) -> None:
        self.work -= work
        if self.work < 0 or time.monotonic() > self.deadline:
            raise OutOfTimeError


@dataclass
class SignProver:
    level: Level
    allowance: Allowance
    cells: int = 0
    used_envelopes: bool = False
    # The arguments of the functions, as written, and their ranges where the work stopped.
    stopped_at: list[tuple[Ratio, Bounds]] = field(default_factory=list)

    def prove(self, cell: Cell) -> Outcome:
        """A theorem that is stated on a box often holds beyond it, where its region is simpler."""
        try:
            if cell.facts or cell.atoms:
                for wider in _widenings(cell):
                    if self._prove(wider, 0, 0) is Outcome.PROVED:
                        return Outcome.PROVED
                    self.cells, self.stopped_at = 0, []
            return self._prove(cell, 0, 0)
        except (TooLargeError, ZeroDivisionError):
            return Outcome.OPEN

    def _all(self, cells: Iterable[Cell], depth: int, cuts: int) -> Outcome:
        for cell in cells:
            if (outcome := self._prove(cell, depth + 1, cuts)) is not Outcome.PROVED:
                return outcome
        return Outcome.PROVED

    def _prove(self, given: Cell, depth: int, cuts: int) -> Outcome:
        self.allowance.spend(_BOX_COST + _TERM_COST * len(given.goal.polynomial))
        self.cells += 1
        if self.cells > self.level.cells or depth > _MAX_NESTING:
            return Outcome.OPEN
        given = given.with_live_atoms()
        if (merged := relations.with_related_atoms_merged(given)) is not None:
            return self._all([merged], depth, cuts)
        cell = given.simplified()
        if cell is None:
            return Outcome.PROVED
        cases = (
            relations.by_the_sign_inside_abs(cell)
            or relations.with_simpler_roots(cell)
            or coordinates.with_argument_as_variable(cell)
            or relations.without_a_root(cell)
            or cell.deflated()
            or coordinates.with_hypotheses_as_coordinates(cell)
            or coordinates.at_the_ends(cell)
            or coordinates.apart_from_zero(cell)
        )
        if cases:
            return self._all(cases, depth, cuts)
        if cell.atoms:
            return self._with_atoms(cell, depth, cuts)
        outcome = self._on_the_box(cell)
        for cases in coordinates.by_discriminants(cell) if outcome is Outcome.OPEN else ():
            if self._all(cases, depth, cuts) is Outcome.PROVED:
                return Outcome.PROVED
        return outcome

    def _on_the_box(self, cell: Cell) -> Outcome:
        left = self.level.coefficients

        def spend(count: int) -> bool:
            nonlocal left
            self.allowance.spend(count + _BOX_COST)
            left -= count + _BOX_COST
            return left > 0

        if not cell.facts and cell.goal.polynomial.is_constant():
            return Outcome.FAILS
        return settle(cell.goal, cell.facts, cell.bounds, spend)

    def _with_atoms(self, cell: Cell, depth: int, cuts: int) -> Outcome:
        outcome = self._all([replace(cell, atoms={})], depth, cuts)
        if outcome is Outcome.PROVED:
            return outcome
        varying = sorted(cell.beneath(cell.atoms) - set(cell.atoms))
        for index, atom in cell.atoms.items():
            if atom.function == "root" and (cases := relations.squared(cell, index)):
                return self._all(cases, depth, cuts)
        if not varying:
            return outcome
        if not self.level.orders:
            return Outcome.OPEN
        index = varying[cuts % len(varying)]
        middles = {one: cell.bounds[one].middle for one in varying}
        centre = {one: Bounds(point, point) for one, point in middles.items()}
        at_the_centre = replace(cell, bounds={**cell.bounds, **centre})
        if self._all([at_the_centre], depth, cuts) is Outcome.FAILS:
            return Outcome.FAILS
        for order in self.level.orders:
            if self._is_proved_by_envelopes(cell, order, depth):
                self.used_envelopes = True
                return Outcome.PROVED
        if cuts < self.level.cuts * len(varying):
            halves = cell.bounds[index].split(middles[index])
            return self._all((cell.within(index, half) for half in halves), depth, cuts + 1)
        self.stopped_at = [
            (atom.written, range_of(atom.argument, cell.bounds))
            for atom in cell.atoms.values()
            if atom.argument.variables and atom.function != "root"
        ]
        return Outcome.OPEN

    def _is_proved_by_envelopes(self, cell: Cell, order: int, depth: int) -> bool:
        ranges = {key: range_of(atom.argument, cell.bounds) for key, atom in cell.atoms.items()}
        try:
            for index, argument in ranges.items():
                atom, cell = cell.atoms[index], cell.with_atom(index, None)
                if atom.argument.variables:
                    # The envelope of an inner function narrows the argument of an outer one.
                    argument &= range_of(atom.argument, cell.bounds)
                    value, bounds = atom.envelope(argument, cell.variable(index), order)
                    cell = cell.substituted(index, value).within(index, bounds)
            return self._all([cell], depth, 0) is Outcome.PROVED
        except TooLargeError:
            return False


def _widenings(cell: Cell) -> list[Cell]:
    """With each positive variable free to be any positive number, and then any smaller one."""
    found: list[Cell] = []
    for keeps_high in (False, True):
        bounds = dict(cell.bounds)
        for index, own in cell.bounds.items():
            if index not in cell.atoms and own.sign.sign > 0 and own.width != fmpq(0):
                wider = POSITIVE if own.sign.strict else NONNEGATIVE
                bounds[index] = wider & replace(own, low=None) if keeps_high else wider
        if bounds not in (cell.bounds, *(one.bounds for one in found)):
            found.append(replace(cell, bounds=bounds))
    return found
