"""Putting a scheme, a force and a coupling together into a tape."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.simulation.couplings import shifts
from kinverify.numeric.simulation.engine import metropolis, moves, probes
from kinverify.numeric.simulation.engine.draws import draw_normals
from kinverify.numeric.simulation.engine.layout import (
    ACCEPTED,
    ALL_ACCEPTED,
    ALWAYS,
    ANY_ALONE,
    ANY_REFUSED,
    ANY_STRETCHED,
    FORCE_IS_OWED,
    LANES,
    LEDGER,
    LINE,
    ROW,
    SCALE,
    SUMS,
    TOTAL_DOT,
    NoiseLink,
    Rule,
    Words,
    aligned_zeros,
)
from kinverify.numeric.simulation.engine.moves import GapNoise, MoveForm
from kinverify.numeric.simulation.engine.programs import FusedMove, Program, Sequel
from kinverify.numeric.simulation.engine.tapes import Instruction, Moving, Pass, StepTape, by_row
from kinverify.numeric.simulation.potentials.kinds import Evaluator, Potential

# The weights of more moves than this would not fit in the registers.
_MOST_FUSED = 2


class Workspace(NamedTuple):
    """What the tapes of one thread share."""

    tile: Floats
    ledger: Floats
    stream: Words
    # None for a quadratic, which is folded into the moves.
    evaluator: Evaluator | None

    @staticmethod
    def allocate(dimension: int, potential: Potential) -> "Workspace":
        tile, ledger = aligned_zeros(dimension, ROW), aligned_zeros(LEDGER)
        ledger[ALWAYS] = ledger[ALL_ACCEPTED : ALL_ACCEPTED + LANES] = 1
        return Workspace(tile, ledger, np.zeros(4, np.uint64), potential.evaluator(tile))


@dataclass(frozen=True)
class _Noise:
    """Where the moves of a step find their noise."""

    # (coordinate, normal, line). One coordinate is enough if each draw is used at once.
    lines: Floats
    # (normal, sums)
    sums: Floats
    gap_noise: GapNoise
    is_drawn_by_moves: bool
    chains: int = 2


def _fixed_scale(scale: float) -> Floats:
    sums = aligned_zeros(1, SUMS)
    sums[:, SCALE : SCALE + LANES] = scale
    return sums


class Assembly:
    """With `is_given`, the noise is whatever `lines` holds."""

    def __init__(self, program: Program, rule: Rule, space: Workspace, is_given: bool) -> None:
        self._program, self._rule, self._space = program, rule, space
        self._dimension, self._rows = len(space.tile), by_row(space.tile)
        is_stepwise = rule.link not in (NoiseLink.SAME, NoiseLink.STEERED)
        self._is_retried = any(move.normal >= 0 for move in program.proposed_moves)
        rows = self._dimension if is_given or is_stepwise or self._is_retried else 1
        self.lines = aligned_zeros(rows, max(1, program.normals), LINE)
        self._totals = aligned_zeros(
            self._dimension, 2 * program.size * program.scheme.uniforms, LINE
        )
        gap_noise = {NoiseLink.SAME: GapNoise.NONE, NoiseLink.STEERED: GapNoise.FEEDBACK}.get(
            rule.link, GapNoise.STORED
        )
        noise = _Noise(self.lines, _fixed_scale(1), gap_noise, not is_given)
        apart = list(self._coupled_step(noise) if is_stepwise else self._step(noise))
        warm = self.lines if is_given or self._is_retried else self.lines[:1]
        together = self._step(replace(noise, lines=warm, sums=_fixed_scale(0), chains=1))
        opening = self._refresh(2) if program.starts_with_force else ()
        self.tape = StepTape(space.ledger, space.stream, list(opening), apart, list(together))

    def _draw(self, noise: _Noise, normal: int) -> Instruction:
        return Instruction(draw_normals, by_row(noise.lines[:, normal]), self._space.stream)

    def _coupled_step(self, noise: _Noise) -> Iterator[Pass]:
        """Draw a whole step's noise, settle how the second chain's differs, and then move."""
        program, rule, (tile, ledger, stream, _) = self._program, self._rule, self._space
        # Only plain reflection treats each of the step's normals on its own.
        separately = rule.link is NoiseLink.MIRRORED
        sums = aligned_zeros(program.normals if separately else 1, SUMS)
        each_row = [self._draw(noise, normal) for normal in range(program.normals)]
        for first in range(0, len(rule.axes), 2):
            axes = np.ascontiguousarray(rule.axes[first : first + 2].swapaxes(0, 1))
            fix = moves.fix_shifts(program.scheme.state, moves.pattern_of(axes), separately)
            places = self._rows, by_row(self.lines[:, first]), sums[first * separately], ledger
            each_row.append(Instruction(fix, 0, by_row(axes), *places))
        lines, normals = by_row(self.lines), program.normals
        if rule.link is NoiseLink.SWITCHED:
            if rule.meets:
                each_row.append(Instruction(shifts.couple_maximally, sums, ledger, stream))
            limits = np.array([rule.switch_level, shifts.WITHIN_REACH if rule.meets else -1])
            each_row.append(
                Instruction(shifts.switch, self._rows, lines, normals, limits, sums, ledger)
            )
        scales = noise.sums if rule.link is NoiseLink.SWITCHED else sums
        step = self._step(replace(noise, sums=scales, is_drawn_by_moves=False))
        # Switching needs no sum over coordinates, so each can go on to its first moves.
        if rule.link is NoiseLink.SWITCHED:
            each_row += next(step).instructions
        yield Pass(each_row, self._dimension)
        if rule.link is NoiseLink.MAXIMAL:
            yield Pass([Instruction(shifts.couple_maximally, sums, ledger, stream)])
        elif rule.link is NoiseLink.MIRRORED:
            yield Pass([Instruction(shifts.mirror, by_row(sums))], normals)
        elif rule.link is NoiseLink.CONDITIONED:
            everything = self.lines, self._dimension * normals
            yield Pass([Instruction(shifts.condition, *everything, sums, ledger, stream)])
        yield from step
        if rule.meets and rule.link is not NoiseLink.CONDITIONED:
            accepted = ledger[ALL_ACCEPTED if rule.link is NoiseLink.SWITCHED else ACCEPTED :]
            time = Moving(1, by_step=1)
            yield Pass([Instruction(shifts.join, time, tile, self._dimension, accepted, ledger)])

    def _step(self, noise: _Noise) -> Iterator[Pass]:
        saved = aligned_zeros(self._dimension * self._program.scheme.metropolis, metropolis.SAVED)
        for stretch in _stretches(self._program.moves):
            yield from self._moves(stretch, noise)
            if stretch[-1].sequel is Sequel.PROPOSE:
                yield Pass([Instruction(metropolis.save, self._rows, by_row(saved))], len(saved))
                yield from self._add_energy(-1)
            elif stretch[-1].sequel is Sequel.DECIDE:
                yield from self._test(noise, saved)

    def _moves(self, stretch: list[FusedMove], noise: _Noise) -> Iterator[Pass]:
        """Moves that each coordinate can take on its own, and what the last one asks for."""
        ledger, instructions = self._space.ledger, []
        for run in _runs(stretch, lambda move, length: len(move.forms) or length == _MOST_FUSED):
            if noise.is_drawn_by_moves:
                instructions += [self._draw(noise, move.normal) for move in run if move.normal >= 0]
            if busy := [move for move in run if not move.is_idle]:
                instructions.append(self._fused(busy, noise))
            instructions += self._squares(run[-1].forms)
        refreshes, progress = stretch[-1].sequel is Sequel.REFRESH, probes.PLACED
        if refreshes and (evaluator := self._space.evaluator):
            force = evaluator.force(noise.chains, unless=ledger[ANY_STRETCHED:])
            if force.rows > 1:
                instructions, progress = [*instructions, *force.instructions], probes.EVALUATED
        yield Pass(instructions, self._dimension)
        if refreshes:
            yield from self._refresh(noise.chains, progress)

    def _fused(self, run: list[FusedMove], noise: _Noise) -> Instruction:
        program, ledger, feedback = self._program, self._space.ledger, self._rule.feedback
        first = next((move.normal for move in run if move.normal >= 0), 0)
        table, sums = Moving(0), noise.sums[first % len(noise.sums)]
        is_steered = noise.gap_noise is GapNoise.FEEDBACK
        if is_steered:
            table = by_row(feedback[0, first])._replace(by_step=feedback.strides[0])
            sums = ledger[TOTAL_DOT:]
        places = [max(0, move.normal - first) for move in run]
        forms = tuple(
            MoveForm(
                move.pattern,
                noise.gap_noise if move.normal >= 0 else GapNoise.NONE,
                line=place * LINE,
                sums=place % len(noise.sums) * SUMS,
                table=place * feedback.strides[1] // 8 if is_steered else 0,
                places_probe=move.sequel is Sequel.REFRESH,
            )
            for move, place in zip(run, places, strict=True)
        )
        forced = is_steered and program.curvatures is None
        origins = is_steered and feedback.shape[3] > program.size + 1
        routine = moves.move(program.scheme.state, forms, forced, origins)
        weights = by_row(np.concatenate([move.weights for move in run], axis=1))
        lines = by_row(noise.lines[:, first])
        return Instruction(routine, table, weights, self._rows, lines, sums, ledger)

    def _refresh(self, chains: int, progress: int = probes.UNPLACED) -> Iterator[Pass]:
        tile, ledger, _, evaluator = self._space
        if evaluator is not None:
            sizes = self._dimension, ledger, np.array([self._program.spread]), progress
            yield Pass([Instruction(probes.place_probes, tile, *sizes)])
            is_owed = FORCE_IS_OWED if progress == probes.EVALUATED else ALWAYS
            yield replace(evaluator.force(chains), only_if=is_owed)

    def _squares(self, forms: Floats) -> list[Instruction]:
        """Forms at the same place before and after a stage share their totals."""
        return [
            Instruction(
                metropolis.add_square,
                *(self._rows, by_row(self._totals[:, place]), by_row(form), self._space.ledger),
            )
            for place, form in enumerate(forms)
        ]

    def _add_energy(self, sign: int) -> Iterator[Pass]:
        tile, ledger, _, evaluator = self._space
        multiple = sign / self._program.temperature
        squares = self._squares(self._program.energy_forms * [1, 1, 1, 1, multiple])
        if evaluator is None:
            yield Pass(squares, self._dimension)
            return
        yield Pass([*squares, Instruction(metropolis.place_second, self._rows)], self._dimension)
        add = Instruction(metropolis.add_energy, tile, np.array([multiple]), ledger)
        yield from (evaluator.energy(), Pass([add]))

    def _test(self, noise: _Noise, saved: Floats) -> Iterator[Pass]:
        tile, ledger, stream, _ = self._space
        proposed, whole = self._program.proposed_moves, (tile, saved, self._dimension, ledger)
        yield from self._add_energy(1)
        yield Pass([Instruction(metropolis.restart_alone, *whole)])
        adoptions = [
            Instruction(
                metropolis.adopt_noise,
                *(by_row(noise.lines[:, normal]), noise.sums[normal % len(noise.sums)], ledger),
            )
            for move in proposed
            if (normal := move.normal) >= 0
        ]
        gap_noise = GapNoise.NONE if noise.gap_noise is GapNoise.NONE else GapNoise.STORED
        again = replace(noise, gap_noise=gap_noise, is_drawn_by_moves=False)
        retry = [Pass(adoptions, self._dimension), *self._refresh(2), *self._add_energy(-1)]
        retry += [each for stretch in _stretches(proposed) for each in self._moves(stretch, again)]
        yield from (replace(each, only_if=ANY_ALONE) for each in (*retry, *self._add_energy(1)))
        yield Pass([Instruction(metropolis.decide, *whole, stream)])
        yield from (replace(each, only_if=ANY_REFUSED) for each in self._refresh(noise.chains))


def _stretches(listed: list[FusedMove]) -> Iterator[list[FusedMove]]:
    """The moves, cut wherever all coordinates must have caught up."""
    return _runs(listed, lambda move, _: move.sequel not in (Sequel.NOTHING, Sequel.MEASURE))


def _runs(
    listed: list[FusedMove], ends: Callable[[FusedMove, int], object]
) -> Iterator[list[FusedMove]]:
    """`ends` is asked of each move, with the length of the run up to it."""
    start = 0
    for end, move in enumerate(listed, 1):
        if ends(move, end - start) or end == len(listed):
            yield listed[start:end]
            start = end
