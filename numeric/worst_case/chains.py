"""A scheme's worst case: norms that bound it from above, and a path that bounds it from below."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import arb, arb_mat

from kinverify.numeric.arithmetic.balls import BALLS, nearest_integer
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.worst_case.ascent import ascend, first_gap, signed_points, snapped
from kinverify.numeric.worst_case.blocks import Block, block_matrix, unroll
from kinverify.numeric.worst_case.norm_search import best_norms
from kinverify.numeric.worst_case.planar import (
    inverse,
    largest_eigenpair,
    operator_norm,
    stretch,
    to_flint,
    to_floats,
)
from kinverify.numeric.worst_case.settings import Setting
from kinverify.numeric.worst_case.witnesses import Piece, Run

_BARRIERS = (1e-10, 1e-13)
_SWEEPS = 3
# Angles below each of these are tried as 0, since the barrier keeps a real path slightly complex.
_SNAPS = (1e-7, 1e-2)


@dataclass(frozen=True)
class Solved:
    """Both ends for one stretch of time. `frame` is the norm before the piece `middle`."""

    run: Run
    upper: arb
    frame: arb_mat
    middle: int = 0


def as_frame(floats: Floats) -> arb_mat:
    return arb_mat(2, 2, floats.ravel().tolist())


def unit_frame(frame: arb_mat) -> Floats:
    floats = np.array([float(entry) for entry in frame.entries()]).reshape(2, 2)
    return floats if np.isfinite(floats).all() else np.eye(2)


def _product_of_norms(pieces: Sequence[Piece], frames: Sequence[arb_mat]) -> arb:
    """Norms that bound a block at m and at L bound it for every Hessian between them. In the
    Hessian's eigenvectors the block splits into curvatures from [m, L], in which it is affine."""
    total = arb(1)
    for piece, before, after in zip(pieces, map(inverse, frames), frames[1:], strict=False):
        at_low = operator_norm(after * piece.low * before)
        total *= at_low.max(operator_norm(after * piece.high * before))
    return total


class SchemeChain:
    """For a scheme that evaluates a new force in every step."""

    def __init__(self, setting: Setting) -> None:
        gamma, h, low, high = setting.balls()
        scheme, self.unrolled = setting.scheme, unroll(setting.scheme)
        stages = scheme.stages(gamma, h, BALLS)
        self.pieces = {
            block: Piece(
                to_flint(block_matrix(scheme, stages, block, low)),
                to_flint(block_matrix(scheme, stages, block, high)),
                has_force=any(stages[place].uses_force for place in block),
            )
            for block in self.unrolled.sequence(2)
        }
        self._floats = {key: to_floats(one.low, one.high) for key, one in self.pieces.items()}

    def _arrays(self, blocks: Sequence[Block]) -> Floats:
        return np.array([self._floats[block] for block in blocks]).swapaxes(0, 1)

    def cycle(self) -> Solved:
        """One step in the long run. The worst path may mirror itself, so it has two steps."""
        blocks = self._arrays(self.unrolled.cycle)
        pieces = [self.pieces[block] for block in self.unrolled.cycle]
        norms = best_norms(blocks, np.eye(2), is_cycle=True, barriers=(1e-9, 1e-12, 1e-15))
        frames = [as_frame(frame) for frame in norms.frames[:-1]]
        points = signed_points(blocks, norms, first_gap(norms))
        runs = [
            Run(pieces * 2, snapped(points + second, within))
            for within in reversed(_SNAPS)
            for second in (points, [point.conjugate() for point in points])
        ]
        run = max(runs, key=lambda run: largest_eigenpair(run.matrix)[0].lower())
        return Solved(run, _product_of_norms(pieces, [*frames, frames[0]]), frames[0])

    def between_steps(self, frame: arb_mat) -> arb_mat:
        """The cycle's norm, carried back to the start of a step unless two steps share a force."""
        head = self.unrolled.head
        return frame * self.pieces[head].low if head and not self.unrolled.opening else frame

    def step_factor(self, frame: arb_mat) -> arb:
        """A bound on a whole cycle of blocks in one norm."""
        blocks = self.unrolled.cycle
        floats = unit_frame(frame)
        inner = best_norms(self._arrays(blocks), floats, is_cycle=False, barriers=_BARRIERS).frames[
            1:-1
        ]
        frames = [frame, *map(as_frame, inner), frame]
        return _product_of_norms([self.pieces[block] for block in blocks], frames)

    def filling(self, cycle: Solved, steps: arb) -> Run:
        return replace(cycle.run, repeats=nearest_integer(steps) // 2)

    def horizon(self, n: int, frame: arb_mat, size: int) -> tuple[Solved, arb]:
        """With about `size` pieces at most, and the even number of steps that this leaves out."""
        most = max(4, size // len(self.unrolled.cycle))
        left_out = 0 if n <= 2 * most else (n - most) // 2 * 2
        n -= left_out
        sequence, floats = self.unrolled.sequence(n), unit_frame(frame)
        blocks, pieces = self._arrays(sequence), [self.pieces[block] for block in sequence]
        norms = best_norms(blocks, floats, is_cycle=False, barriers=_BARRIERS)
        frames = [frame, *map(as_frame, norms.frames[1:-1]), frame]
        gap = first_gap(norms)
        points = ascend(blocks, floats, signed_points(blocks, norms, gap), gap, _SWEEPS)
        choices = dict.fromkeys(tuple(snapped(points, within)) for within in reversed(_SNAPS))
        runs = [Run(pieces, choice) for choice in choices]
        run = max(runs, key=lambda run: stretch(run.matrix, frame)[0].lower())
        middle = len(sequence) - len(self.unrolled.closing) - n // 2 * len(self.unrolled.cycle)
        return Solved(run, _product_of_norms(pieces, frames), frames[middle], middle), arb(left_out)
