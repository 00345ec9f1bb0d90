"""The Metropolis test. Each chain's rise is minus the log of its acceptance ratio."""

import math

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.simulation.engine.draws import uniform
from kinverify.numeric.simulation.engine.layout import (
    ALONE,
    ANY_ALONE,
    ANY_REFUSED,
    ENERGY,
    FIRST_RISE,
    FORCE,
    GAP_V,
    GAP_X,
    LANES,
    MET_AT,
    MOVED,
    NOISE,
    PROBE,
    PROBE_ENERGY,
    PROBE_FORCE,
    ROW,
    SCALE,
    SECOND_RISE,
    SHIFT,
    SHRINK,
    V,
    Words,
    X,
)
from kinverify.numeric.simulation.engine.routines import Routine

# The part of a row that is saved before a proposal.
SAVED = GAP_V + LANES
# A proposal whose rise is larger is sure to be refused.
_WILD_RISE = 1e6


@Routine
def save(count: int, row: Floats, saved: Floats) -> None:
    for i in range(SAVED):
        saved[i] = row[i]


@Routine
def add_square(count: int, row: Floats, totals: Floats, form: Floats, ledger: Floats) -> None:
    """Add a linear form to each chain's total, and a multiple of half its square to the rise.

    `form` has the weights of x, v and the force; whether the old total counts; and that multiple.
    """
    by_x, by_v, by_force, continues, half = form[0], form[1], form[2], form[3], form[4] / 2
    for i in range(count):
        gap_force = (row[PROBE_FORCE + i] - row[FORCE + i]) * ledger[SHRINK + i]
        first = by_x * row[X + i] + by_v * row[V + i]
        gap = by_x * row[GAP_X + i] + by_v * row[GAP_V + i]
        if by_force:
            first, gap = first + by_force * row[FORCE + i], gap + by_force * gap_force
        second = first + gap
        if continues:
            first, second = first + totals[i], second + totals[LANES + i]
        totals[i], totals[LANES + i] = first, second
        ledger[FIRST_RISE + i] += half * first * first
        ledger[SECOND_RISE + i] += half * second * second


@Routine
def place_second(count: int, row: Floats) -> None:
    # A Python energy that is interrupted must not leave an old value standing.
    row[ENERGY] = np.nan
    for i in range(count):
        row[PROBE + i] = row[X + i] + row[GAP_X + i]


@Routine
def add_energy(count: int, tile: Floats, multiple: Floats, ledger: Floats) -> None:
    for i in range(count):
        ledger[FIRST_RISE + i] += multiple[0] * tile[ENERGY + i]
        ledger[SECOND_RISE + i] += multiple[0] * tile[PROBE_ENERGY + i]


@Routine
def restart_alone(count: int, tile: Floats, saved: Floats, dimension: int, ledger: Floats) -> None:
    """Go back to before the proposals, if a first chain's is huge or not a number.

    Such a proposal swamps the second chain's, which is held as a gap from it. As it is sure to be
    refused, the second chain takes the first's place for another try.
    """
    wild = 0
    for i in range(count):
        is_wild = (not ledger[FIRST_RISE + i] < _WILD_RISE) & (ledger[MET_AT + i] == np.inf)
        ledger[ALONE + i] = is_wild
        wild += is_wild
    ledger[ANY_ALONE] = wild
    for i in range(count if wild else 0):
        alone = ledger[ALONE + i]
        ledger[FIRST_RISE + i] = ledger[SECOND_RISE + i] = 0.0
        for c in range(dimension):
            for state, gap in ((X + i, GAP_X + i), (V + i, GAP_V + i)):
                tile[c * ROW + state] = saved[c * SAVED + state] + alone * saved[c * SAVED + gap]
                tile[c * ROW + gap] = (1 - alone) * saved[c * SAVED + gap]


@Routine
def adopt_noise(count: int, line: Floats, sums: Floats, ledger: Floats) -> None:
    """A second chain that has taken the first's place takes its own noise there."""
    for i in range(count):
        if ledger[ALONE + i]:
            line[NOISE + i] += sums[SCALE + i] * line[SHIFT + i]
            line[SHIFT + i] = 0.0


@Routine
def decide(
    count: int, tile: Floats, saved: Floats, dimension: int, ledger: Floats, stream: Words
) -> None:
    """Test both proposals with one uniform. A refused chain goes back with its velocity flipped.

    A rise that is not a number refuses the proposal.
    """
    ledger[ANY_REFUSED] = 0.0
    for i in range(count):
        draw = uniform(stream)
        first_rise = np.inf if ledger[ALONE + i] else ledger[FIRST_RISE + i]
        second_rise = ledger[SECOND_RISE + i]
        ledger[FIRST_RISE + i] = ledger[SECOND_RISE + i] = 0.0
        first = draw < 1 - first_rise or draw < math.exp(-first_rise)
        second = draw < 1 - second_rise or draw < math.exp(-second_rise)
        if first and second:
            ledger[MOVED + i] += 1
            continue
        ledger[MOVED + i], ledger[ANY_REFUSED] = 0.0, 1.0
        for c in range(dimension):
            row, kept = c * ROW + i, c * SAVED + i
            for state, gap, sign in ((X, GAP_X, 1.0), (V, GAP_V, -1.0)):
                old, old_gap = sign * saved[kept + state], sign * saved[kept + gap]
                new = tile[row + state]
                if first:
                    tile[row + gap] = old - new + old_gap
                else:
                    tile[row + state] = old
                    tile[row + gap] = new - old + tile[row + gap] if second else old_gap
