"""A batch of pairs of chains, and the calls into the compiled loop."""

import threading
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.parallel import stop_if_abandoned
from kinverify.numeric.simulation.engine.assembly import Assembly, Workspace
from kinverify.numeric.simulation.engine.draws import new_streams
from kinverify.numeric.simulation.engine.layout import (
    FIELDS,
    LANES,
    MEETING_ERROR,
    MET_AT,
    MOVED,
    NOISE,
    RECORDS,
    SHIFT,
    TOTAL_DOT,
    TOTAL_NORM,
    WEIGHT,
    NoiseLink,
    Rule,
    Words,
)
from kinverify.numeric.simulation.reading import Dynamics

SYNCHRONOUS = Rule(NoiseLink.SAME)
# A chain that passes this has blown up; its square is still a float.
BLOWN_UP = 1e100
# Coordinate updates between two returns to Python, where Ctrl-C is noticed.
_WORK_PER_CALL = 2**24
_CHUNK_WORK = 2**22
_CHUNK_COORDINATES = 2**15
# For each problem, the workspace and the tapes that this thread's drivers share.
_this_thread = threading.local()


def chunk_size(dimension: int, steps: int, tiles: int = 1) -> int:
    """Pairs to run at once: at least `tiles` tiles, if they fit in memory.

    It depends on the problem alone, never on the workers, and so do the results.
    """
    ample = min(_CHUNK_WORK // steps, _CHUNK_COORDINATES) // dimension // LANES
    return LANES * max(1, ample, min(tiles, 16 * _CHUNK_COORDINATES // dimension // LANES))


@dataclass
class Pairs:
    # (first chain or gap, part of the state, coordinate, pair)
    state: Floats
    # (field of the ledger, pair)
    records: Floats
    # If a list, it gains a copy of the state after every step.
    path: list[Floats] | None = field(default=None)
    # (part, coordinate, pair): what the waypoints of a steered gap are linear in.
    origin: Floats | None = None

    @staticmethod
    def at(first: Floats, gap: Floats, count: int, *, with_path: bool = False) -> "Pairs":
        """`first` and `gap` are (part, d, pairs), or (part, d, 1) for a common start."""
        state = np.empty((2, *first.shape[:2], count))
        state[0], state[1] = first, gap
        pairs = Pairs(state, np.zeros((RECORDS, count)), [] if with_path else None)
        pairs.record(MET_AT)[:] = np.where(gap.any(axis=(0, 1)), np.inf, 0)
        pairs.record(WEIGHT)[:], pairs.record(MOVED)[:] = 1, np.inf
        return pairs

    def __len__(self) -> int:
        return int(self.state.shape[3])

    def record(self, offset: int) -> Floats:
        return np.asarray(self.records[offset // LANES])

    @property
    def first(self) -> Floats:
        return np.asarray(self.state[0])

    @property
    def gap(self) -> Floats:
        return np.asarray(self.state[1])

    @property
    def apart(self) -> NDArray[np.bool_]:
        return np.asarray(np.isinf(self.record(MET_AT)))

    @property
    def log_ratio(self) -> Floats:
        """log phi(noise + shift) / phi(noise), after a steered run."""
        return -self.record(TOTAL_DOT) - self.record(TOTAL_NORM) / 2

    @property
    def blown_up(self) -> NDArray[np.bool_]:
        chains = self.state.reshape(-1, len(self))
        largest = np.maximum(chains.max(axis=0), -chains.min(axis=0))
        return np.asarray(~(np.maximum(largest, self.record(MEETING_ERROR)) < BLOWN_UP))

    def take(self, chosen: NDArray[np.bool_]) -> "Pairs":
        return Pairs(self.state.compress(chosen, axis=3), self.records.compress(chosen, axis=1))


class Driver:
    """Runs pairs on one thread, with one source of random numbers."""

    def __init__(self, problem: Dynamics, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        kept = vars(_this_thread).setdefault("kept", WeakKeyDictionary())
        if problem not in kept:
            kept[problem] = Workspace.allocate(problem.dimension, problem.potential), {}
        self._space: Workspace = kept[problem][0]
        self._assemblies: dict[tuple[int, bool], Assembly] = kept[problem][1]

    @staticmethod
    def for_chunk(problem: Dynamics, seed: int, chunk: int) -> "Driver":
        """Each chunk has its own generator, so it matters not where or when it runs."""
        sequence = np.random.SeedSequence(seed, spawn_key=(chunk,))
        return Driver(problem, np.random.Generator(np.random.SFC64(sequence)))

    def start(self, first: Floats, gap: Floats, count: int) -> Pairs:
        """Pairs before their first step. Both chains have the same fresh memory, if any."""
        pairs = Pairs.at(first, gap, count)
        self.draw_memory(pairs)
        return pairs

    def draw_memory(self, pairs: Pairs) -> Floats | None:
        """Returns the standard normals (coordinate, pair) that it took."""
        draw = self.problem.program.memory_draw
        if draw is None:
            return None
        normals = self.rng.standard_normal(pairs.first.shape[1:])
        pairs.first[-1] = draw.weights[0, -1, -1] * normals
        return normals

    def run(self, pairs: Pairs, rule: Rule, begin: int, end: int) -> None:
        streams = new_streams(self.rng, -(-len(pairs) // LANES))
        # A gap that is zero needs no steering.
        is_idle = rule.link is NoiseLink.STEERED and not pairs.apart.any()
        self._run(
            pairs, self._assembly(SYNCHRONOUS if is_idle else rule, False), streams, begin, end
        )

    def run_without_noise(self, pairs: Pairs, steps: int) -> None:
        assembly = self._assembly(SYNCHRONOUS, True)
        assembly.lines[:] = 0
        self._run(pairs, assembly, _unused_streams(pairs), 0, steps)

    def replay_step(self, pairs: Pairs, rule: Rule, step: int, noise: Floats) -> Floats:
        """One step with the noise (normal, d, pair). Returns the shifts."""
        assembly = self._assembly(rule if pairs.apart.any() else SYNCHRONOUS, True)
        noise, shifts = np.array(noise, order="C"), np.zeros(noise.shape)
        lines = [
            (array[normal], assembly.lines[:, normal, offset:])
            for array, offset in ((noise, NOISE), (shifts, SHIFT))
            for normal in range(len(noise))
        ]
        self._run(pairs, assembly, _unused_streams(pairs), step, step + 1, *lines)
        return shifts

    def _assembly(self, rule: Rule, is_given: bool) -> Assembly:
        # An assembly holds on to its rule, so no other can take its id.
        key = id(rule), is_given
        if key not in self._assemblies:
            # A pilot tries many plans, and each can be large.
            if rule.link is NoiseLink.STEERED:
                self._assemblies.clear()
            self._assemblies[key] = Assembly(self.problem.program, rule, self._space, is_given)
        return self._assemblies[key]

    def _run(
        self,
        pairs: Pairs,
        assembly: Assembly,
        streams: Words,
        begin: int,
        end: int,
        *lines: tuple[Floats, Floats],
    ) -> None:
        program, (tile, ledger, _, evaluator) = self.problem.program, self._space
        arrays = [*pairs.state, *([] if pairs.origin is None else [pairs.origin])]
        fields = [(pairs.records, ledger[: RECORDS * LANES].reshape(RECORDS, LANES))] + [
            (array[part], tile[:, offset:])
            for part, name in enumerate(program.scheme.state)
            for array, offset in zip(arrays, FIELDS[name], strict=False)
        ]
        work = max(len(pairs), LANES // 4) * self.problem.dimension * len(program.moves)
        stride = max(1, _WORK_PER_CALL // work) if pairs.path is None else 1
        for first in range(begin, end, stride):
            stop_if_abandoned()
            assembly.tape.play([*fields, *lines], streams, first, min(end, first + stride))
            if evaluator is not None:
                evaluator.raise_failure()
            if pairs.path is not None:
                pairs.path.append(pairs.state.copy())


def _unused_streams(pairs: Pairs) -> Words:
    return np.zeros((-(-len(pairs) // LANES), 4), np.uint64)
