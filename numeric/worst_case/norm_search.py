"""The best quadratic norms along a chain of maps, in floats. Nothing here needs to be trusted.

Block j multiplies the gap by one of two matrices, those of the extreme curvatures. With a norm
|R_j z| before each block, the product of the blocks' larger operator norms bounds the whole chain.
Norms of determinant 1 are points of the hyperbolic plane, on which the logarithm of that product is
convex. Newton's method follows its barrier's central path, with a banded system at each step.

A real 2x2 matrix is kept as the map z -> a z + b conj(z), whose singular values are |a| +- |b|.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from kinverify.numeric.arithmetic.floats import Array, Floats

Complexes: TypeAlias = NDArray[np.inexact[Any]]

_SHRINK = 0.1
_NEWTON_STEPS = 80
_LONGEST_MOVE = 2.0


@dataclass(frozen=True)
class Norms:
    """`frames[j]` is R_j. Before block j, the worst gap's Gram matrix is in proportion to the sum
    of `grams[0, j]`, which meets the curvature m, and `grams[1, j]`, which meets L."""

    frames: Floats
    log_factors: Floats
    grams: Floats


def _as_pair(matrices: Floats) -> tuple[Complexes, Complexes]:
    xx, xv, vx, vv = (matrices[..., row, column] for row in (0, 1) for column in (0, 1))
    return ((xx + vv) + 1j * (vx - xv)) / 2, ((xx - vv) + 1j * (vx + xv)) / 2


def _as_matrix(a: Complexes, b: Complexes) -> Floats:
    entries = (a.real + b.real, b.imag - a.imag, b.imag + a.imag, a.real - b.real)
    return np.stack(entries, axis=-1).reshape((*a.shape, 2, 2))


def unimodular_inverse(frames: Floats) -> Floats:
    """Of matrices whose determinant is 1."""
    inverses: Floats = frames[:, ::-1, ::-1].swapaxes(1, 2) * np.array([[1, -1], [-1, 1]])
    return inverses


class _Iterate:
    """The blocks as the current norms see them, with the barrier's value there.

    Each block has a level above its four squared singular values, at which the barrier
    log(level) - mu sum log((level - square)/(level + square)) is least. This one is symmetric in
    time, so that on the diffusion's short cells its errors are of second order.
    """

    def __init__(self, a: Complexes, b: Complexes, mu: Floats) -> None:
        self.a, self.b, self.mu = a, b, mu
        size_a, size_b = np.abs(a), np.abs(b)
        squares = np.concatenate([size_a + size_b, size_a - size_b]) ** 2
        self.top = squares.max(axis=0) + 1e-300
        ratios = squares / self.top
        gaps, excess = 1 - ratios, 0.9 * mu
        for _ in range(6):
            self.ratios, room = ratios / (1 + excess), (gaps + excess) / (1 + excess)
            self.slacks = room * (1 + self.ratios)
            self.weights = 2 * mu * self.ratios / self.slacks
            self.stiffness = self.weights * (2 / self.slacks - 1) + 1e-300
            self.level, total = self.top * (1 + excess), self.weights.sum(axis=0)
            excess = excess + (1 + excess) * total * (total - 1) / self.stiffness.sum(axis=0)
        self.values = np.log(self.level) - mu * np.log(room / (1 + self.ratios)).sum(axis=0)

    def moved(self, cosh: Floats, sinh: Complexes, mu: Floats) -> "_Iterate":
        a, b = self.a, self.b
        a, b = a * cosh[:-1] - b * sinh[:-1].conj(), b * cosh[:-1] - a * sinh[:-1]
        return _Iterate(cosh[1:] * a + sinh[1:] * b.conj(), cosh[1:] * b + sinh[1:] * a.conj(), mu)

    def derivatives(self) -> tuple[Floats, Floats, Floats]:
        """For each block, in its two norms: the gradient, its derivative in log(mu), the Hessian.

        The logarithm of a squared singular value is a constant plus or minus a hyperbolic distance.
        The Hessian is summed from positive terms, since the barrier's own ones cancel.
        """
        a, b, slacks = self.a, self.b, self.slacks
        directions = np.exp(
            1j * np.stack([np.angle(b) - np.angle(a), np.angle(b) + np.angle(a)], -1)
        )
        along, across = (directions * [-1, 1]).view(float), (1j * directions).view(float)
        slopes = np.concatenate([along, -along])
        weights, stiffness = self.weights, self.stiffness
        gradient = (weights[..., None] * slopes).sum(axis=0)
        mean = (stiffness[..., None] * slopes).sum(axis=0) / stiffness.sum(axis=0)[:, None]
        pull = 4 * self.mu * (1 + self.ratios[:2] * self.ratios[2:])
        pull /= slacks[:2] * slacks[2:] * self.level
        rows = np.concatenate(
            [
                np.sqrt(stiffness)[..., None] * (slopes - mean),
                (np.sqrt(pull) * np.abs(a))[..., None] * across * [1, 1, -1, -1],
                (np.sqrt(pull) * np.abs(b))[..., None] * across,
            ]
        )
        return gradient, gradient - mean, rows.transpose(1, 2, 0) @ rows.swapaxes(0, 1)


def _solve(hessian: Floats, sides: Floats, is_cycle: bool) -> Floats:
    """Solve for the moves of all norms. A chain's two end norms stay; a cycle's are one."""
    count = len(hessian)
    moves = np.zeros((count + 1, 2, sides.shape[-1]))
    if is_cycle:
        places = (2 * np.arange(count)[:, None] + np.arange(4)) % (2 * count)
        matrix, right = np.zeros((2 * count, 2 * count)), np.zeros((2 * count, sides.shape[-1]))
        np.add.at(matrix, (places[:, :, None], places[:, None, :]), hessian)
        np.add.at(right, places, sides)
        values, vectors = np.linalg.eigh(np.nan_to_num(matrix))
        values = np.abs(values) + 1e-16 * np.abs(hessian).max() + 1e-300
        moves[:-1] = (vectors @ (vectors.T @ right / values[:, None])).reshape(count, 2, -1)
        moves[-1] = moves[0]
        return moves
    diagonal, below = hessian[:-1, 2:, 2:] + hessian[1:, :2, :2], hessian[1:-1, 2:, :2]
    bands = np.zeros((4, count - 1, 2))
    bands[1, :, 0] = diagonal[:, 1, 0]
    bands[1, :-1, 1], bands[3, :-1, 0] = below[:, 0, 1], below[:, 1, 0]
    bands[2, :-1] = below[:, (0, 1), (0, 1)]
    right = (sides[:-1, 2:] + sides[1:, :2]).reshape(2 * count - 2, -1)
    trace = np.abs(diagonal[:, :1, 0] + diagonal[:, 1:, 1])
    for damping in 10.0 ** np.arange(-16, 3):
        bands[0] = diagonal[:, (0, 1), (0, 1)] + damping * trace + 1e-300
        _, solution, failed = lapack.dpbsv(bands.reshape(4, -1), right, lower=1)
        if not failed:
            moves[1:-1] = solution.reshape(count - 1, 2, -1)
            break
    return moves


class _CentralPath:
    def __init__(self, blocks: Floats, frames: Floats, is_cycle: bool, barrier: Array) -> None:
        self.is_cycle, self.frames = is_cycle, frames
        a, b = _as_pair(frames[1:] @ blocks @ unimodular_inverse(frames[:-1]))
        # Short steps stretch little, and a larger barrier would hide them.
        stretch = np.nan_to_num(np.mean(np.abs(b) / (np.abs(a) + np.abs(b))), nan=1.0)
        decades = np.floor(np.log10(np.clip(min(10 * stretch, 0.25) / np.max(barrier), 1, 1e30)))
        self.point = _Iterate(a, b, np.full(blocks.shape[1], barrier * 10**decades))

    def _try(self, move: Floats, mu: Floats) -> tuple[_Iterate, Floats, Complexes]:
        half = (move[:, 0] + 1j * move[:, 1]) / 2
        size = np.abs(half) + 1e-300
        cosh, sinh = np.cosh(size), np.sinh(size) / size * half
        return self.point.moved(cosh, sinh, mu), cosh, sinh

    def advance(self, move: Floats, than: _Iterate, allowance: float = 0) -> bool:
        """Go as far along the move as improves on `than`."""
        share = min(1.0, _LONGEST_MOVE / (np.abs(move).max() + 1e-300))
        for _ in range(8):
            point, cosh, sinh = self._try(share * move, than.mu)
            if (point.values - than.values).sum() < allowance:
                self.point, self.frames = point, _as_matrix(cosh + 0j, sinh) @ self.frames
                return True
            share /= 3
        self.point = than
        return False

    def centre(self, tolerance: float) -> Floats:
        """Reach the central path, and return its tangent in log(mu)."""
        rounding = 1e-15 * len(self.frames) ** 0.5
        for _ in range(_NEWTON_STEPS):
            gradient, drift, hessian = self.point.derivatives()
            moves = _solve(hessian, -np.stack([gradient, drift], axis=-1), self.is_cycle)
            newton = moves[..., 0]
            decrement = -(gradient * np.hstack([newton[:-1], newton[1:]])).sum()
            moved = self.advance(newton, self.point, rounding)
            if not moved or decrement < max(
                tolerance * self.point.mu.min(), rounding**2 / self.point.mu.min()
            ):
                break
        return moves[..., 1]

    def norms_at(self, barrier: Array) -> Norms:
        while self.is_cycle or len(self.frames) > 2:
            factor = max(_SHRINK, float(np.max(barrier / self.point.mu)))
            tangent = self.centre(1e-6 if factor > 0.99 else 0.3)
            if factor > 0.99:
                break
            mu = self.point.mu * factor
            self.advance((factor - 1) * tangent, _Iterate(self.point.a, self.point.b, mu))
        return self.norms()

    def norms(self) -> Norms:
        """The dual variables split the gap's Gram matrix between the two extreme curvatures."""
        point = self.point
        turn = np.exp(1j * np.angle(point.a.conj() * point.b))
        first, second = 1 / point.slacks[:2], 1 / point.slacks[2:]
        back = unimodular_inverse(self.frames[:-1])
        grams = (
            back @ _as_matrix(first + second + 0j, (first - second) * turn) @ back.swapaxes(1, 2)
        )
        return Norms(self.frames, np.log(point.top) / 2, np.nan_to_num(grams))


def best_norms(
    blocks: Floats, frame: Floats, *, is_cycle: bool, barriers: Sequence[Array]
) -> Norms:
    """`blocks[0]` holds the matrices at m, and `blocks[1]` those at L. A chain starts and ends in
    the norm of `frame`, whose determinant is 1; for a cycle that is only a first guess.

    The dual variables are read at the first of the `barriers`, and the norms at the last. Each is
    about the error in the logarithm of a block's factor. Rounding spoils dual variables sooner.
    """
    with np.errstate(all="ignore"):
        frames = np.tile(frame, (blocks.shape[1] + 1, 1, 1))
        path = _CentralPath(blocks, frames, is_cycle, barriers[0])
        found = [path.norms_at(barrier) for barrier in barriers]
    return replace(found[-1], grams=found[0].grams)
