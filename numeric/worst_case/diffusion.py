"""The diffusion's worst case, where the Hessian may change at every instant."""

from dataclasses import replace
from itertools import pairwise
from math import ceil

import numpy as np
from flint import acb, arb, arb_mat
from numpy.typing import NDArray

from kinverify.model.flows import diffusion_drift
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.worst_case.ascent import ascend, first_gap, signed_points, snapped
from kinverify.numeric.worst_case.chains import Solved, unit_frame
from kinverify.numeric.worst_case.estimates import diffusion_flow
from kinverify.numeric.worst_case.moving_norms import along_spline
from kinverify.numeric.worst_case.norm_search import Norms, best_norms, unimodular_inverse
from kinverify.numeric.worst_case.planar import inverse
from kinverify.numeric.worst_case.settings import Setting
from kinverify.numeric.worst_case.witnesses import Piece, Run

# Cells for each unit of time (gamma + sqrt|alpha|), in the first mesh.
_DENSITY = 2
_FEWEST_CELLS, _MOST_CELLS = 16, 6000
_MESHES = 10
_GRADING = 0.1
# The hyperbolic distance between the norms at the two ends of a cell.
_JUMP = 0.04
# About what the barrier, and the spline's shortfall, each add to the logarithm.
_BARRIER, _SHORTFALL = 2e-7, 3e-7
# The angle through which a witness's curvature turns from one cell to the next.
_TURN = 1.5e-3
_SWEEPS = 4


class DiffusionChain:
    """Times are counted in steps of length h, which need not be whole."""

    def __init__(self, setting: Setting) -> None:
        self.gamma, self.h, self.low, self.high = setting.balls()
        self.drifts = [arb_mat(diffusion_drift(self.gamma, end)) for end in (self.low, self.high)]
        speed = self.gamma + abs(self.low).max(abs(self.high)).nonnegative_part().sqrt()
        self._cells_per_step = (_DENSITY * speed * self.h).upper()

    def _piece(self, time: arb) -> Piece:
        return Piece(self.drifts[0], self.drifts[1], time=time)

    def cycle(self) -> Solved:
        """In y = v + gamma x/2 the drift is x' = y, y' = (gamma^2/4 - alpha) x, less gamma/2. So
        the rate is the largest real part of a root of that coefficient, on a Cassini oval."""
        radius = ((self.high - self.low) / 2).mid()
        centre = (self.gamma**2 / 4 - (self.high + self.low) / 2).mid()
        weight, point = centre + radius, complex(-1)
        if 2 * centre + radius < 0:
            real_square = radius**2 / (-4 * centre)
            root = acb(real_square.sqrt(), (-centre - real_square).nonnegative_part().sqrt())
            weight, point = -centre, complex(centre - root * root)
        frame = arb_mat([[weight.sqrt(), 0], [self.gamma / 2, 1]]).mid()
        frame /= frame[0, 0].sqrt()
        point = point / abs(point) if 0 < abs(point) < np.inf else -1
        return Solved(Run([self._piece(2 * self.h)], [point]), self.step_factor(frame), frame)

    def step_factor(self, frame: arb_mat) -> arb:
        """By the logarithmic norm, which is convex in the curvature."""
        rates = []
        for drift in self.drifts:
            a, b, c, d = (frame * drift * inverse(frame)).entries()
            rates.append((a + d + abs(acb(a - d, b + c))) / 2)
        return (self.h * rates[0].max(rates[1])).exp()

    def filling(self, cycle: Solved, steps: arb) -> Run:
        return Run([self._piece(steps * self.h)], cycle.run.points)

    def horizon(self, n: int, frame: arb_mat, size: int) -> tuple[Solved, arb]:
        """Over as much time as `size` allows, and the time in steps that this leaves out."""
        most = (min(size, _MOST_CELLS) / (4 * self._cells_per_step)).mid()
        steps = arb(n) if n <= 2 * most else most
        time, floats = steps * self.h, unit_frame(frame)
        drifts = [drift * time for drift in self.drifts]
        even = np.linspace(0, 1, _FEWEST_CELLS + ceil(float(steps * self._cells_per_step)))
        upper, mesh = arb.pos_inf(), self._resolving(time, even, floats)
        for _ in range(_MESHES):
            coarse, fine = (self._on(time, mesh, floats, parts) for parts in (1, 2))
            bound, passed, shortfalls = along_spline(mesh, coarse, fine, drifts, frame)
            if not bound > upper:
                upper, middle_frame, norms, halved = bound, passed, fine, _divided(mesh, 2)
            excess = np.fmin(shortfalls, 1) * len(shortfalls) / (_SHORTFALL / 4)
            mesh = _refined(mesh, np.clip(excess ** (1 / 5), 1, 3))
            if shortfalls.sum() < _SHORTFALL or len(mesh) > _MOST_CELLS:
                break
        run, times = self._path(time, halved, norms, floats)
        return Solved(run, upper, middle_frame, int(np.searchsorted(times, 0.5))), n - steps

    def _on(self, time: arb, mesh: Floats, frame: Floats, parts: int = 1) -> Norms:
        """The same question, when the Hessian may change only between the parts of the cells."""
        weights = np.repeat(np.maximum(_BARRIER * np.diff(mesh), 1e-14) / parts, parts)
        blocks = self._blocks(time, _divided(mesh, parts))
        return best_norms(blocks, frame, is_cycle=False, barriers=[weights])

    def _resolving(self, time: arb, mesh: Floats, frame: Floats) -> Floats:
        """A mesh on which the norm never jumps, as it nearly does where the curvature switches."""
        for _ in range(_MESHES):
            frames = self._on(time, mesh, frame).frames
            with np.errstate(all="ignore"):
                squares = ((frames[1:] @ unimodular_inverse(frames[:-1])) ** 2).sum(axis=(1, 2))
                jumps = np.nan_to_num(np.arccosh(squares / 2)) / _JUMP
            finer = _refined(mesh, np.clip(jumps, 1, 16))
            if jumps.max() < 2 or len(finer) > _MOST_CELLS:
                break
            mesh = finer
        return mesh

    def _blocks(self, time: arb, mesh: Floats) -> Floats:
        ends = np.array([[float(self.low)], [float(self.high)]])
        with np.errstate(all="ignore"):
            flow = diffusion_flow(np.float64(float(self.gamma)), float(time) * np.diff(mesh), ends)
            entries = flow.matrix.scaled(np.exp(flow.log_scale)).entries
        return np.stack(entries, axis=-1).real.reshape(2, -1, 2, 2)

    def _path(self, time: arb, mesh: Floats, norms: Norms, frame: Floats) -> tuple[Run, Floats]:
        """The curvature is constant in each cell, so the cells are cut finer where it turns."""
        halfway = self._blocks(time / 2, mesh)
        at_middles = replace(norms, grams=halfway @ norms.grams @ halfway.swapaxes(2, 3))
        gap = first_gap(norms)
        rough = np.array(signed_points(self._blocks(time, mesh), at_middles, gap))
        parts = np.clip(np.ceil(np.abs(np.gradient(rough)) / _TURN), 1, 32).astype(int)
        middles, mesh = _middles(mesh), _divided(mesh, parts)
        points = np.exp(1j * np.angle(np.interp(_middles(mesh), middles, rough))).tolist()
        points = ascend(self._blocks(time, mesh), frame, points, gap, _SWEEPS)
        pieces = [self._piece(time * (arb(end) - start)) for start, end in pairwise(mesh.tolist())]
        return Run(pieces, snapped(points, 1e-4)), mesh


def _middles(mesh: Floats) -> Floats:
    return (mesh[1:] + mesh[:-1]) / 2


def _divided(mesh: Floats, parts: NDArray[np.int_] | int) -> Floats:
    counts = np.append(0, np.cumsum(np.broadcast_to(parts, len(mesh) - 1)))
    divided: Floats = np.interp(np.arange(counts[-1] + 1), counts, mesh)
    return divided


def _refined(mesh: Floats, factors: Floats) -> Floats:
    """Cells narrower by these factors, whose neighbours differ little in width."""
    widths, middles = np.diff(mesh), _middles(mesh)
    wanted = widths / factors
    slope = _GRADING * middles
    rising = np.minimum.accumulate(wanted - slope) + slope
    falling = np.minimum.accumulate((wanted + slope)[::-1])[::-1] - slope
    counts = np.append(0, np.cumsum(widths / np.minimum(rising, falling)))
    cells = max(_FEWEST_CELLS, ceil(counts[-1]))
    refined: Floats = np.interp(np.linspace(0, counts[-1], cells + 1), counts, mesh)
    return refined
