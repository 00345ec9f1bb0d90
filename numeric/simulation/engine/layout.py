"""How a tile of pairs lies in memory, and what a coupling of the noise is.

A tile has one row for each coordinate. A row holds several fields of `LANES` numbers, one for each
pair. Fields sit at constant offsets, so the compiler can see that loops over pairs vectorise.

The second chain is held as the first plus the gap. A gap far below the rounding error of the
state then keeps all its digits.
"""

from enum import Enum, auto
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kinverify.numeric.arithmetic.floats import Floats

Integers: TypeAlias = NDArray[np.int64]
Words: TypeAlias = NDArray[np.uint64]

LANES = 64

# Fields of a coordinate's row. The force and the energy are evaluated at X and at PROBE, which is
# the second chain's position unless the gap is tiny; each pair of such fields is adjacent.
# The waypoints of a steered gap are linear in the ORIGIN fields.
ROW = 14 * LANES
X, PROBE, GAP_X, V, GAP_V, FORCE, PROBE_FORCE = range(0, 7 * LANES, LANES)
ORIGIN_X, ORIGIN_V, R, GAP_R, ORIGIN_R, ENERGY, PROBE_ENERGY = range(7 * LANES, ROW, LANES)
# For each part of a scheme's state: the first chain, the gap and the origin.
FIELDS = {"x": (X, GAP_X, ORIGIN_X), "v": (V, GAP_V, ORIGIN_V), "r": (R, GAP_R, ORIGIN_R)}

# Normals are drawn this many at a time, with no count between them.
SPARE = 8
# A line, for one coordinate and one normal of a step: the first chain's noise, room for the normals
# that are drawn past its end, and the direction in which the second's differs.
LINE = 2 * LANES + SPARE
NOISE, SHIFT = 0, LANES + SPARE
# Sums over coordinates: shift . noise and |shift|^2; then the multiple of the shift to apply, and
# the |shift|^2 that settled it.
SUMS = 4 * LANES
DOT, NORM, SCALE, LAST_NORM = range(0, SUMS, LANES)

# The ledger. First what is known of each pair, which lasts from one call to the next. MOVED counts
# the steps since a Metropolis test last refused either chain.
RECORDS = 6
MET_AT, WEIGHT, TOTAL_DOT, TOTAL_NORM, MOVED, MEETING_ERROR = range(0, RECORDS * LANES, LANES)
# Then working space for each pair. The gap in the force is SHRINK (PROBE_FORCE - FORCE).
SHRINK, ACCEPTED, ALL_ACCEPTED, LOG_CHANCE, SIZE = range(6 * LANES, 11 * LANES, LANES)
GAP_SIZE, FIRST_RISE, SECOND_RISE, ALONE, NUDGE, DRAW = range(11 * LANES, 17 * LANES, LANES)
# Then flags for the whole tile.
LEDGER = 17 * LANES + 6
ALWAYS, ANY_APART, ANY_ALONE, ANY_REFUSED, ANY_STRETCHED, FORCE_IS_OWED = range(17 * LANES, LEDGER)


class NoiseLink(Enum):
    """How the second chain's noise follows from the first's."""

    SAME = auto()
    STEERED = auto()
    MAXIMAL = auto()
    CONDITIONED = auto()
    MIRRORED = auto()
    SWITCHED = auto()


class Rule(NamedTuple):
    """A coupling of the noise. An axis of modes has length 1 if all coordinates behave alike."""

    link: NoiseLink
    meets: bool = False
    # (normal, mode, weights of the gaps in the state and the force): the shift, fixed at a step's
    # start.
    axes: Floats = np.empty((0, 1, 0))
    # (step, normal, mode, weights of the same gaps, and perhaps of the origin): the shift, fixed
    # just before its normal is used.
    feedback: Floats = np.empty((0, 0, 1, 0))
    # Switching is synchronous while (closing speed)^3 is at least this times the position gap.
    switch_level: float = 0.0


def aligned_zeros(*shape: int) -> Floats:
    """They start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    padded = np.zeros(size + 8)
    skip = -padded.ctypes.data % 64 // 8
    return padded[skip : skip + size].reshape(shape)
