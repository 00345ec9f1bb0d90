"""The gap trajectory of least energy for a linear chain, by a square-root Riccati recursion.

Inverting the Gramian fails in floats when the horizon is long or the chain unstable. Here the cost
to go is kept as the sum of (row . gap)^2 / slack over a few rows, where a slack of 0 is a
constraint. Slacks are only ever added to, so nothing in them cancels.

An operation is a matrix (size, size + 2) on the state, the force and the noise. `normals` numbers
the operations that add noise, and is -1 for the others.
"""

import math

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.simulation.engine.layout import Integers
from kinverify.numeric.simulation.engine.routines import Routine


class CostToGo:
    """Of closing the first `closed` parts of the gap. It starts at the end of the horizon."""

    def __init__(self, size: int, closed: int) -> None:
        self._rows, self._slacks = np.eye(closed, size), np.zeros(closed)

    @property
    def is_finite(self) -> bool:
        """Whether the noise met so far can close every gap."""
        return bool(((self._slacks > 0) | ~self._rows.any(axis=1)).all())

    def go_back(self, weights: Floats, normals: Integers, gains: Floats, skipped: int = 0) -> None:
        """Fill `gains` (step, normal, part): each best shift is its gain times the gap just before.

        The last `skipped` operations of the last step are left out.
        """
        steps, drawn, size = gains.shape
        sizes = size, len(self._rows), len(weights), drawn, steps * len(weights) - skipped
        _go_back(*sizes, weights, normals, self._rows, self._slacks, gains, np.empty(size))


@Routine
def _go_back(
    size: int,
    closed: int,
    operations: int,
    drawn: int,
    total: int,
    weights: Floats,
    normals: Integers,
    rows: Floats,
    slacks: Floats,
    gains: Floats,
    old: Floats,
) -> None:
    for place in range(total - 1, -1, -1):
        index, width = place % operations, size + 2
        matrix, normal = index * size * width, normals[index]
        gain, kept = (place // operations * drawn + normal) * size, 1.0
        for k in range(closed):
            row, push = k * size, 0.0
            for j in range(size):
                old[j] = rows[row + j]
                push += old[j] * weights[matrix + j * width + width - 1]
            if normal < 0:
                for j in range(size):
                    entry = 0.0
                    for i in range(size):
                        entry += old[i] * weights[matrix + i * width + j]
                    rows[row + j] = entry
                continue
            # One step of a rank-one update of an LDL' factorisation.
            widened, share = slacks[k] + kept * push * push, 0.0
            if widened > 0:
                share, kept = kept * push / widened, kept * slacks[k] / widened
            length = math.sqrt(widened) + 1e-150
            for j in range(size):
                old[j] += push * gains[gain + j]
                gains[gain + j] -= share * old[j]
                length += abs(old[j])
            for j in range(size):
                rows[row + j] = old[j] / length
            slacks[k] = widened / length / length


def follow_gains(weights: Floats, normals: Integers, gains: Floats, watched: Integers) -> Floats:
    """The gaps (step, watch, part, part of a unit start) after each watched operation."""
    steps, drawn, size = gains.shape
    gaps = np.zeros((size, steps, drawn, size))
    for start, out in zip(np.eye(size), gaps, strict=True):
        sizes = size, len(weights), drawn, steps * len(weights)
        _follow(*sizes, weights, normals, watched, gains, np.tile(start, 2), out)
    return np.moveaxis(gaps, 0, -1)


@Routine
def _follow(
    size: int,
    operations: int,
    drawn: int,
    total: int,
    weights: Floats,
    normals: Integers,
    watched: Integers,
    gains: Floats,
    gap: Floats,
    out: Floats,
) -> None:
    for place in range(total):
        index, step, width = place % operations, place // operations * drawn, size + 2
        # The two halves of `gap` take turns at holding the old gap and the new.
        old, new, shift = (place & 1) * size, (~place & 1) * size, 0.0
        for j in range(size if normals[index] >= 0 else 0):
            shift += gains[(step + normals[index]) * size + j] * gap[old + j]
        for i in range(size):
            row = (index * size + i) * width
            entry = weights[row + width - 1] * shift
            for j in range(size):
                entry += weights[row + j] * gap[old + j]
            gap[new + i] = entry
            if watched[index] >= 0:
                out[(step + watched[index]) * size + i] = entry
