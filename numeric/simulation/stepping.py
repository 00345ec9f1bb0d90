"""The compiled loop that drives pairs of chains, a tile at a time."""

import numpy as np

from kinverify.numeric.simulation import moves, shifts
from kinverify.numeric.simulation.compiling import helper, kernel
from kinverify.numeric.simulation.draws import fill_normals
from kinverify.numeric.simulation.layout import (
    ACCEPTED,
    ALL_ACCEPTED,
    BOTH_MOVED,
    CONDITIONED,
    DECIDE,
    FIRST_ENERGY,
    GAP_FORCE,
    GAP_V,
    GAP_X,
    LANES,
    MAXIMAL,
    MEETING_ERROR,
    MET_AT,
    MIRRORED,
    PROPOSE,
    RECORD_FIELDS,
    REFRESH,
    SAME,
    SCALE,
    SECOND_ENERGY,
    STATE_FIELDS,
    STEERED,
    SWITCHED,
    Floats,
    Routine,
    Rule,
    Scratch,
    Step,
    Words,
)


@helper
def _copy(source: Floats, target: Floats, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@helper
def _fill(target: Floats, value: float, count: int) -> None:
    for i in range(count):
        target[i] = value


@helper
def _count_apart(ledger: Floats, count: int) -> int:
    apart = 0
    for i in range(count):
        apart += ledger[MET_AT, i] == np.inf
    return apart


@helper
def _join(tile: Floats, ledger: Floats, accepted: Floats, time: int, count: int) -> int:
    """Mark the pairs that this step brought together, and remove what rounding left of the gap."""
    fresh, moved, met_at = 0, ledger[BOTH_MOVED], ledger[MET_AT]
    for i in range(count):
        accepted[i] *= moved[i] * (met_at[i] == np.inf)
        fresh += accepted[i] > 0
    for i in range(count if fresh else 0):
        if accepted[i]:
            met_at[i] = time
            for c in range(len(tile)):
                ledger[MEETING_ERROR, i] += abs(tile[c, GAP_X + i]) + abs(tile[c, GAP_V + i])
                tile[c, GAP_X + i] = tile[c, GAP_V + i] = tile[c, GAP_FORCE + i] = 0.0
    return fresh


@kernel
def advance(
    step: Step,
    rule: Rule,
    force: Routine,
    energy: Routine,
    scratch: Scratch,
    state: Floats,
    records: Floats,
    streams: Words,
    begin: int,
    end: int,
) -> None:
    """Take steps `begin` to `end - 1`. `state` is (field, coordinate, pair).

    Each tile has a stream of its own, so that cutting a run into several calls changes nothing.
    With no streams, the noise is whatever `scratch.draws` holds.
    """
    tile, draws, sums, ledger, saved = scratch
    dimension, pairs = state.shape[1], state.shape[2]
    normals, replay = draws.shape[1], len(streams) == 0
    # Multiplying a coordinate by one of these gives its place in a table of modes.
    modal, planned = int(step.moves.shape[1] > 1), int(rule.feedback.shape[2] > 1)
    for first in range(0, pairs, LANES):
        count = min(LANES, pairs - first)
        stream = streams[first // LANES]
        for field in range(STATE_FIELDS):
            for c in range(dimension):
                _copy(state[field, c, first:], tile[c, field * LANES :], count)
        for field in range(RECORD_FIELDS):
            _copy(records[field, first:], ledger[field], count)
        for c in range(dimension):
            _fill(tile[c, GAP_FORCE:], 0.0, count)
        apart = _count_apart(ledger, count)
        if step.starts_with_force:
            moves.refresh(force, tile, ledger, step.spread, apart > 0, count)

        for k in range(begin, end):
            kind = rule.kind if apart else SAME
            has_axes = kind != SAME and kind != STEERED
            # Only plain reflection treats each of the step's normals on its own.
            separate = int(kind == MIRRORED)
            if has_axes:
                for normal in range(normals if separate else 1):
                    shifts.clear(sums[normal], count)
            if kind == SWITCHED:
                _fill(ledger[ALL_ACCEPTED], 1.0, count)
            for c in range(dimension):
                for normal in range(0 if replay else normals):
                    fill_normals(stream, draws[c, normal], count)
                for normal in range(len(rule.axes) if has_axes else 0):
                    axis, total = rule.axes[normal, c * modal], sums[normal * separate]
                    shifts.add_axis(tile[c], axis, draws[c, normal], total, count)
                if kind == SWITCHED:
                    level, meets = rule.switch_level, rule.meets
                    shifts.switch(tile[c], draws[c], sums[0], ledger, stream, level, meets, count)
                    shifts.clear(sums[0], count)

            if kind == MAXIMAL:
                shifts.couple_maximally(sums[0], ledger, stream, count)
            elif kind == CONDITIONED:
                shifts.condition(draws, sums[0], ledger, stream, count)
            elif kind == MIRRORED:
                for normal in range(normals):
                    shifts.mirror(sums[normal], count)
            else:
                _fill(sums[0, SCALE:], 0.0 if kind == SAME else 1.0, count)

            for index in range(len(step.moves)):
                normal, sequel = step.normals[index], step.sequels[index]
                steered = kind == STEERED and normal >= 0
                normal = max(normal, 0)
                for c in range(dimension):
                    row, line = tile[c], draws[c, normal]
                    if steered:
                        shifts.steer(
                            row, rule.feedback[k, normal, c * planned], line, ledger, count
                        )
                    weights = step.moves[index, c * modal]
                    moves.move(row, weights, line, sums[normal * separate], count)
                stale = sequel == REFRESH
                if sequel == PROPOSE:
                    _fill(ledger[FIRST_ENERGY], 0.0, count)
                    _fill(ledger[SECOND_ENERGY], 0.0, count)
                    for c in range(dimension):
                        _copy(tile[c], saved[c], saved.shape[1])
                if sequel >= PROPOSE:
                    moves.tally_energies(energy, step.curvatures, tile, ledger, count)
                if sequel == DECIDE:
                    stale = moves.decide(tile, saved, ledger, stream, count) and force.address != 0
                if stale:
                    moves.refresh(force, tile, ledger, step.spread, apart > 0, count)
            if has_axes and rule.meets:
                accepted = ledger[ALL_ACCEPTED if kind == SWITCHED else ACCEPTED]
                apart -= _join(tile, ledger, accepted, k + 1, count)

        for field in range(STATE_FIELDS):
            for c in range(dimension):
                _copy(tile[c, field * LANES :], state[field, c, first:], count)
        for field in range(RECORD_FIELDS):
            _copy(ledger[field], records[field, first:], count)
