"""The worst curvatures along a chain of blocks, in floats, from the best norms' dual variables."""

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.worst_case.norm_search import Norms

# The entries of a block's matrix at the centre of [m, L], then of its change from there to L.
_Disc = list[float]
_NEARLY_REAL = 1e-7


def _discs(blocks: Floats) -> list[_Disc]:
    halves = np.stack([blocks[1] + blocks[0], blocks[1] - blocks[0]], axis=1) / 2
    discs: list[_Disc] = halves.reshape(-1, 8).tolist()
    return discs


def _unit(x: complex, v: complex) -> tuple[complex, complex]:
    size = abs(x) + abs(v)
    return (x / size, v / size) if size > 0 else (1, 0)


def first_gap(norms: Norms) -> tuple[complex, complex]:
    """Two vectors of the plane with the worst Gram matrix."""
    values, vectors = np.linalg.eigh(norms.grams[:, 0].sum(axis=0))
    x, v = (vectors @ (np.sqrt(np.abs(values)) * [1j, 1])).tolist()
    return x, v


def signed_points(blocks: Floats, norms: Norms, gap: tuple[complex, complex]) -> list[complex]:
    """The position gap's parts at m and at L give each curvature's angle on the circle. It takes
    the sign that leaves the gap longer in the next norm."""
    angles = 2 * np.arctan2(*np.sqrt(np.abs(norms.grams[..., 0, 0])))
    x, v = gap
    points = []
    turns, frames = np.exp(1j * angles).tolist(), norms.frames[1:].reshape(-1, 4).tolist()
    steps = zip(_discs(blocks), turns, frames, strict=True)
    for (a, b, c, d, p, q, r, s), turn, (e, f, g, k) in steps:
        x, v, dx, dv = a * x + b * v, c * x + d * v, p * x + q * v, r * x + s * v
        pull = (e * x + f * v).conjugate() * (e * dx + f * dv)
        pull += (g * x + k * v).conjugate() * (g * dx + k * dv)
        points.append(turn if pull.imag <= 0 else turn.conjugate())
        x, v = _unit(x + points[-1] * dx, v + points[-1] * dv)
    return points


def ascend(
    blocks: Floats, frame: Floats, points: list[complex], gap: tuple[complex, complex], sweeps: int
) -> list[complex]:
    """Turn each curvature, from the last to the first, to lengthen the last gap along itself."""
    discs, points = _discs(blocks), list(points)
    form, back = frame.T @ frame, np.linalg.pinv(frame)
    x, v = gap
    for _ in range(sweeps):
        changes = []
        for (a, b, c, d, p, q, r, s), point in zip(discs, points, strict=True):
            dx, dv = p * x + q * v, r * x + s * v
            changes.append((dx, dv))
            x, v = _unit(a * x + b * v + point * dx, c * x + d * v + point * dv)
        x, v = (form @ np.conj([x, v])).tolist()
        for place in reversed(range(len(discs))):
            (a, b, c, d, p, q, r, s), (dx, dv) = discs[place], changes[place]
            pull = x * dx + v * dv
            point = points[place] = pull.conjugate() / abs(pull) if abs(pull) > 0 else points[place]
            x, v = _unit(
                x * (a + point * p) + v * (c + point * r), x * (b + point * q) + v * (d + point * s)
            )
        x, v = (back @ back.T @ np.conj([x, v])).tolist()
    return points


def snapped(points: list[complex], within: float = _NEARLY_REAL) -> list[complex]:
    """Nearly real curvatures as exactly m or L."""
    return [p if abs(p.imag) > within else 1 if p.real > 0 else -1 for p in points]
