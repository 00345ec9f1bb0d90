"""Fitting an affine map to a black box, and telling whether the box is one."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.probe.measurements import DOUBLE, SINGLE

Map: TypeAlias = Callable[[Floats], Floats]
# A fresh random point, of a given size and amplitude.
Points: TypeAlias = Callable[[int, float], Floats]

_AMPLITUDES = (1.0, 1.0, 30.0, 1000.0)


def same(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() <= 1e-13 * max(1.0, np.abs(first).max()))


def fit_affine(inputs: Floats, outputs: Floats) -> tuple[Floats, Floats]:
    """The offset and the matrix of the affine map that takes rows of inputs to rows of outputs."""
    slope = np.linalg.lstsq(inputs[1:] - inputs[0], outputs[1:] - outputs[0])[0].T
    return outputs[0] - slope @ inputs[0], slope


def misfit(offset: Floats, matrix: Floats, inputs: Floats, outputs: Floats) -> float:
    """The worst error of an affine map on these rows, relative to the size of the row."""
    errors = np.abs(outputs - offset - inputs @ matrix.T).max(axis=1)
    sizes = np.maximum(1.0, np.abs(inputs).max(axis=1)) * max(1.0, np.abs(matrix).max())
    return float(np.max(errors / sizes))


def read_affine(respond: Map, size: int, point: Points) -> tuple[Floats, Floats, float]:
    """The offset and the matrix near the origin, and their misfit there and far from it."""
    inputs = point(size, 0.25) + np.vstack([np.zeros(size), np.eye(size)])
    offset, matrix = fit_affine(inputs, np.array([respond(row) for row in inputs]))
    trials = np.array([point(size, amplitude) for amplitude in _AMPLITUDES])
    return offset, matrix, misfit(offset, matrix, trials, np.array([respond(t) for t in trials]))


def precision_of(respond: Map, size: int, point: Points) -> float:
    """Single precision anywhere in a step makes it rough on a scale where a fault is smooth."""
    base, direction = point(size, 1.0), point(size, 1e-5)
    ends = np.array([respond(base + k * direction) for k in range(8)])
    roughness = np.abs(np.diff(ends, 3, axis=0)).max() / max(1.0, np.abs(ends).max())
    return SINGLE if 1e-9 < roughness < 1e-5 else DOUBLE
