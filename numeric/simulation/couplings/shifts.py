"""How the second chain's noise differs from the first's, once the shifts of a step are fixed.

Each routine that reads the sums leaves them at zero for the next step.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.compiling import inlined, select
from kinverify.numeric.simulation.engine.draws import next_word, uniform
from kinverify.numeric.simulation.engine.layout import (
    ACCEPTED,
    ALL_ACCEPTED,
    ANY_APART,
    DOT,
    DRAW,
    GAP_R,
    GAP_V,
    GAP_X,
    LAST_NORM,
    LINE,
    LOG_CHANCE,
    MEETING_ERROR,
    MET_AT,
    MOVED,
    NOISE,
    NORM,
    NUDGE,
    ROW,
    SCALE,
    SHIFT,
    SHRINK,
    WEIGHT,
    Words,
)
from kinverify.numeric.simulation.engine.routines import Routine

# Switching tries to close a coordinate's gap in one step once |shift|^2 is below this.
WITHIN_REACH = 9.0
# Above the error of `_margin`, 6e-5, plus the 2^-16 of a uniform that it does not see.
_DOUBT = 1e-4


@Routine
def mirror(count: int, sums: Floats) -> None:
    """Reflect the noise in the hyperplane normal to the shift."""
    for i in range(count):
        scale = -2 * sums[DOT + i] / sums[NORM + i]
        sums[SCALE + i] = select(sums[NORM + i] > 1e-300, scale, 0.0)
        sums[DOT + i] = sums[NORM + i] = 0.0


@inlined
def _margin(log_chance: float, draw: float) -> float:
    """Roughly, by how much the chance exceeds a uniform whose first 16 bits are `draw`."""
    t = select(log_chance > -16, log_chance, -16.0) / 16
    chance = 1 + t * (1 + t * (1 / 2 + t * (1 / 6)))
    for _ in range(4):
        chance *= chance
    return chance - draw * 2.0**-16


@Routine
def couple_maximally(count: int, sums: Floats, ledger: Floats, stream: Words) -> None:
    """Take the whole shift as often as the second chain's law allows, and reflect otherwise.

    A margin that vectorises settles all but one draw in 5,000. Only those need all their bits.
    """
    a, b, c, counter = stream[0], stream[1], stream[2], stream[3]
    for four in range((count + 3) // 4):
        word, a, b, c, counter = next_word(a, b, c, counter)
        for k in range(4):
            ledger[DRAW + 4 * four + k] = (np.int64(word) >> 16 * k) & 0xFFFF
    stream[0], stream[1], stream[2], stream[3] = a, b, c, counter
    close = 0
    for i in range(count):
        dot, norm = sums[DOT + i], sums[NORM + i]
        ledger[LOG_CHANCE + i] = log_chance = -dot - norm / 2
        margin = _margin(log_chance, ledger[DRAW + i])
        close += abs(margin) <= _DOUBT
        ledger[ACCEPTED + i] = select(margin > _DOUBT, 1.0, 0.0)
        sums[SCALE + i] = select(margin > _DOUBT, 1.0, select(norm > 1e-300, -2 * dot / norm, 0.0))
        sums[DOT + i], sums[NORM + i], sums[LAST_NORM + i] = 0.0, 0.0, norm
    for i in range(count if close else 0):
        draw, log_chance = ledger[DRAW + i], ledger[LOG_CHANCE + i]
        is_close = abs(_margin(log_chance, draw)) <= 2 * _DOUBT
        if is_close and (draw + uniform(stream)) * 2.0**-16 < math.exp(log_chance):
            ledger[ACCEPTED + i] = sums[SCALE + i] = 1.0


@Routine
def condition(
    count: int, lines: Floats, size: int, sums: Floats, ledger: Floats, stream: Words
) -> None:
    """Redraw the noise along the shift so that the maximal coupling fails, and weigh the pair.

    With a = |shift|/2, a failed step has b = a + (noise along the shift) with the density of
    Brownian motion from a, killed at 0. Drawing b as a Bessel(3) step instead gives the weight a/b.
    Over many steps these ratios telescope, so the weight's relative variance stays bounded.
    """
    for i in range(count):
        length = math.sqrt(sums[NORM + i])
        half, along = length / 2, sums[DOT + i] / length
        across = -2 * math.log(1 - uniform(stream))
        radius = math.sqrt((half + along) * (half + along) + across)
        wanted = (along * (length + along) + across) / (half + radius)
        ledger[WEIGHT + i] *= half / radius
        ledger[NUDGE + i] = (wanted - along) / length if length > 0 else 0.0
        sums[SCALE + i] = -2 * wanted / length if length > 0 else 0.0
        sums[DOT + i] = sums[NORM + i] = 0.0
    for line in range(0, size * LINE, LINE):
        for i in range(count):
            lines[line + NOISE + i] += ledger[NUDGE + i] * lines[line + SHIFT + i]


@Routine
def switch(
    count: int,
    row: Floats,
    lines: Floats,
    normals: int,
    limits: Floats,
    sums: Floats,
    ledger: Floats,
) -> None:
    """One coordinate: synchronous while its gap closes fast enough, and antithetic otherwise.

    Within one step's reach it is coupled maximally. Leaves the whole difference in the shifts.
    """
    level, reach = limits[0], limits[1]
    for i in range(count):
        gap, speed, is_near = row[GAP_X + i], row[GAP_V + i], sums[LAST_NORM + i] < reach
        closing = select(gap > 0, -speed, speed)
        is_fast = closing * closing * closing >= level * abs(gap)
        ledger[NUDGE + i] = select(is_near | is_fast, 0.0, -2.0)
        sums[SCALE + i] *= select(is_near, 1.0, 0.0)
        ledger[ALL_ACCEPTED + i] *= select(is_near, ledger[ACCEPTED + i], 0.0)
    for line in range(0, normals * LINE, LINE):
        for i in range(count):
            near = sums[SCALE + i] * lines[line + SHIFT + i]
            lines[line + SHIFT + i] = near + ledger[NUDGE + i] * lines[line + NOISE + i]


@Routine
def join(
    count: int, time: int, tile: Floats, dimension: int, accepted: Floats, ledger: Floats
) -> None:
    """Mark the pairs that this step brought together, and remove what rounding left of the gap."""
    # One bit for each pair.
    fresh = 0
    for i in range(count):
        joins = (accepted[i] > 0) & (ledger[MOVED + i] > 0) & (ledger[MET_AT + i] == np.inf)
        fresh |= joins << i
        accepted[i] = 1.0
    while fresh:
        i, fresh = trailing_zeros(fresh), fresh & (fresh - 1)
        ledger[MET_AT + i], ledger[SHRINK + i] = time, 0.0
        ledger[ANY_APART] -= 1
        for row in range(i, dimension * ROW, ROW):
            ledger[MEETING_ERROR + i] += abs(tile[row + GAP_X]) + abs(tile[row + GAP_V])
            tile[row + GAP_X] = tile[row + GAP_V] = tile[row + GAP_R] = 0.0
