"""The logarithm of the energy, and the TV, at many points in floats."""

from functools import cache

import numpy as np

from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.error_floats import ROUNDOFF, TINY, play_in_floats
from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.arithmetic.tracing import Tape, Tracer
from kinverify.numeric.exact.eigenframes import Shape
from kinverify.numeric.grid.tapes import TracedMode, tapes_of
from kinverify.numeric.laws import tv_from_energy

_BITS = 64
# A tenth is kept back, for the rounding of the error bounds themselves and of the TV.
_TOLERANCE = 0.9e-10
# Below this logarithm, the energy and the TV have both underflowed.
_UNDERFLOW = -1500.0
# Closed forms cancel unless n times the difference of the eigenvalues has a square above this.
_PARTED = 1e-3
# Beyond a logarithm of this size, the TV is 1 or in proportion to the root of the energy.
_EXTREME = 100.0


@np.errstate(all="ignore")
def log_energies(scheme: Scheme, floats: list[Array], counts: Array) -> Array:
    """NaN where floats cannot deliver it. `floats` holds gamma, h, alpha, dx and dv.

    Closed forms in the eigenbasis cost the same for every n, and cancel only while the eigenvalues
    have had no time to part. There, repeated squaring takes over.
    """
    tape = tapes_of(scheme, _BITS)
    inputs, logs = _inputs(floats, counts), np.full(len(counts), np.nan)
    logs[(floats[3] == 0) & (floats[4] == 0)] = -np.inf

    def attempt(rows: Array, *formula: object) -> None:
        if not rows.size:
            return
        ((value, error),) = play_in_floats(tape(*formula), inputs, rows)
        allowed = _TOLERANCE * np.where(value < _UNDERFLOW, -value, 1)
        logs[rows] = np.where(np.isfinite(value) & (error <= allowed), value, np.nan)

    # Too few normals leave the Gramian singular: after one step, or with none after any.
    if scheme.normals + len(scheme.memory) < len(scheme.visible):
        rows = np.flatnonzero((counts == 1) | (not scheme.normals))
        ((value, error),) = play_in_floats(tape(TracedMode.escape), inputs, rows)
        logs[rows[abs(value) > 2 * error]] = np.inf
    rows = np.flatnonzero(np.isnan(logs))
    (discriminant, _), (later, _) = play_in_floats(tape(TracedMode.discriminant), inputs, rows)
    parting = discriminant * (later + 1) ** 2
    attempt(rows[parting > _PARTED], TracedMode.log_energy, Shape.DIAGONAL)
    if len(scheme.visible) == 1:
        return logs
    attempt(rows[parting < -_PARTED], TracedMode.log_energy, Shape.ROTATION)
    # Squaring needs an exact count, and is quickest with like counts side by side.
    left = np.flatnonzero(np.isnan(logs[rows]) & (later < 2.0**53))
    left = left[np.argsort(later[left])]
    single, several = rows[left[later[left] == 0]], rows[left[later[left] > 0]]
    attempt(single, TracedMode.one_step_log_energy)
    attempt(several, TracedMode.unscaled_log_energy)
    attempt(several[np.isnan(logs[several])], TracedMode.log_energy)
    return logs


def _inputs(floats: list[Array], counts: Array) -> Array:
    inputs = np.zeros((len(counts), 6, 3))
    for place, column in enumerate(floats):
        # A float stands for its shortest decimal.
        inputs[:, place, 0], inputs[:, place, 2] = column, ROUNDOFF * abs(column) + TINY
    inputs[:, 5, 0] = counts
    inputs[:, 5, 1] = counts - inputs[:, 5, 0].astype(np.int64)
    return inputs


@cache
def _tv_tape() -> Tape:
    tracer = Tracer(1, _BITS)
    return tracer.tape(tv_from_energy(tracer.inputs[0], tracer))


@np.errstate(all="ignore")
def tvs(logs: Array) -> Array:
    """From the energy's logarithm, since the energy underflows long before the TV."""
    energies = np.zeros((len(logs), 1, 3))
    energies[:, 0, 0] = np.exp(np.clip(logs, -_EXTREME, _EXTREME))
    ((tv, _),) = play_in_floats(_tv_tape(), energies, np.arange(len(logs)))
    return tv * np.exp(np.minimum(logs + _EXTREME, 0) / 2)
