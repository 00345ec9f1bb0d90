"""Where the force on the second chain is evaluated."""

import math

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.compiling import select
from kinverify.numeric.simulation.engine.layout import (
    ANY_STRETCHED,
    FORCE,
    FORCE_IS_OWED,
    GAP_SIZE,
    GAP_X,
    MET_AT,
    PROBE,
    ROW,
    SHRINK,
    SIZE,
    X,
)
from kinverify.numeric.simulation.engine.routines import Routine

_ROUNDING = 2.0**-52
# How far the moves have got with the plain probes, at X + GAP_X.
UNPLACED, PLACED, EVALUATED = range(3)


@Routine
def place_probes(
    count: int, tile: Floats, dimension: int, ledger: Floats, spreads: Floats, progress: int
) -> None:
    """A difference of forces loses a gap near the rounding error of the position.

    Such a gap is stretched to the geometric mean of that error and a step's length, `spreads[0]`.
    The gap in the force is shrunk back by the same factor. A force that was evaluated at plain
    probes, while the moves were made, is then owed again. One that is owed is first spoilt, lest
    an interrupted Python gradient leave the old one standing.
    """
    spread, suspects = spreads[0], 0
    limit = _ROUNDING * spread * dimension
    # Most of the time no gap was small at the last step, and the first coordinate shows none now.
    if progress == PLACED and ledger[ANY_STRETCHED] == 0:
        for i in range(count):
            gap = tile[GAP_X + i]
            suspects += gap * gap < (limit * spread + limit * abs(tile[X + i])) * ledger[SHRINK + i]
        if suspects == 0:
            tile[FORCE] = np.nan
            return
    for row in range(0, dimension * ROW, ROW):
        suspects = 0
        for i in range(count):
            size = select(row > 0, ledger[SIZE + i], spread) + abs(tile[row + X + i])
            gap = select(row > 0, ledger[GAP_SIZE + i], 1e-300) + abs(tile[row + GAP_X + i])
            is_apart = ledger[MET_AT + i] == np.inf
            ledger[SIZE + i], ledger[GAP_SIZE + i] = size, gap
            ledger[SHRINK + i] = select(is_apart, 1.0, 0.0)
            suspects += (gap * gap < limit * size) & is_apart
        if suspects == 0:
            break
    ledger[FORCE_IS_OWED] = (progress < EVALUATED) | (ledger[ANY_STRETCHED] > 0) | (suspects > 0)
    ledger[ANY_STRETCHED] = suspects
    if ledger[FORCE_IS_OWED] > 0:
        tile[FORCE] = np.nan
    if progress >= PLACED and suspects == 0:
        return
    for i in range(count):
        share = ledger[GAP_SIZE + i] / math.sqrt(_ROUNDING * ledger[SIZE + i] * spread)
        share = select((share < 1) & (suspects > 0), share, 1.0)
        ledger[SHRINK + i] *= share
        ledger[SIZE + i] = 1 / share
    for row in range(0, dimension * ROW, ROW):
        for i in range(count):
            tile[row + PROBE + i] = tile[row + X + i] + tile[row + GAP_X + i] * ledger[SIZE + i]
