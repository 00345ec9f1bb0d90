"""Cutting a simulation into chunks of pairs, and summarising each."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from kinverify.model.numbers import NumberLike
from kinverify.model.progress import progress
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.parallel import Pool, read_pool
from kinverify.numeric.parcels import CannotSendError
from kinverify.numeric.simulation.couplings.registry import Coupling
from kinverify.numeric.simulation.engine.chains import SYNCHRONOUS, Driver, Pairs
from kinverify.numeric.simulation.engine.layout import MEETING_ERROR, MET_AT, WEIGHT
from kinverify.numeric.simulation.potentials.kinds import PythonPotential
from kinverify.numeric.simulation.reading import Dynamics
from kinverify.numeric.simulation.results import BlowUpError, Kept
from kinverify.numeric.simulation.statistics import Tally

MAX_PAIRS = 10**13
MAX_SIMULATED_STEPS = 10**10
# Above this dimension a covariance matrix would cost more than the simulation.
MAX_COVARIANCE_DIMENSION = 256
_TRIAL_CHAINS, _TRIAL_STEPS = 8, 32

# Its number, and how many pairs it has.
Chunk: TypeAlias = tuple[int, int]


class ChunkResult(Protocol):
    @property
    def blown_up(self) -> int: ...


Result = TypeVar("Result", bound=ChunkResult)


def run_chunks(
    problem: Dynamics,
    start: Floats,
    size: int,
    workers: NumberLike | None,
    scheduler: str | None,
    work: Callable[[Chunk], Result],
    pairs: int,
) -> Iterator[Result]:
    """`work` on each chunk in order, up to the first blow-up."""
    # A Python gradient holds the GIL and may not pickle, so it leaves this process only if asked.
    compiled = not isinstance(problem.potential, PythonPotential)
    pool = read_pool(workers if compiled or workers is not None else 1, scheduler)
    pool = replace(pool, workers=min(pool.workers, -(-pairs // size)))
    done = 0
    # Once it has freed a block this large, glibc stops handing each chunk's arrays back to the
    # system, whose fresh pages would cost a tenth of a short run.
    np.empty(3 * 2**20)

    def chunks() -> Iterator[Chunk]:
        return ((first // size, min(size, pairs - first)) for first in range(done, pairs, size))

    def outcomes() -> Generator[Result, None, None]:
        if pool == Pool():
            yield from map(work, chunks())
            return
        if compiled and scheduler is None:
            # A long formula is compiled on this thread: Ctrl-C cannot reach a worker's.
            Driver.for_chunk(problem, 0, 0)
        try:
            checked = (
                work
                if compiled
                else partial(_if_alike, _trial_run(problem, start), problem, start, work)
            )
            yield from pool.map(checked, chunks(), threads=compiled)
        except CannotSendError:
            if scheduler is not None:
                raise
            yield from map(work, chunks())

    with progress("simulating", pairs) as advance, closing(outcomes()) as results:
        for result in results:
            count = min(size, pairs - done)
            done += count
            if result.blown_up:
                raise BlowUpError(result.blown_up, done)
            advance(count)
            yield result


@np.errstate(all="ignore")
def _trial_run(problem: Dynamics, start: Floats) -> Floats:
    driver = Driver.for_chunk(problem, 0, 0)
    pairs = driver.start(start[..., None], 0 * start[..., None], _TRIAL_CHAINS)
    driver.run(pairs, SYNCHRONOUS, 0, _TRIAL_STEPS)
    return pairs.first


def _if_alike(
    trial: Floats, problem: Dynamics, start: Floats, work: Callable[[Chunk], Result], chunk: Chunk
) -> Result:
    """A gradient may read state that does not travel with it, such as an installed module's."""
    if not np.allclose(_trial_run(problem, start), trial, rtol=1e-11, atol=0, equal_nan=True):
        raise CannotSendError(
            "gives other values on a worker than here: it reads state that is not sent with it",
            "gradient",
        )
    return work(chunk)


@dataclass(frozen=True)
class Summary:
    blown_up: int
    unmet: int
    # Of the distance between the chains, and of the weight.
    scalars: Tally
    first: Tally
    second: Tally
    largest_distance: float
    largest_state: float
    meeting_error: float
    kept: Kept | None

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(
            self.blown_up + other.blown_up,
            self.unmet + other.unmet,
            self.scalars + other.scalars,
            self.first + other.first,
            self.second + other.second,
            max(self.largest_distance, other.largest_distance),
            max(self.largest_state, other.largest_state),
            max(self.meeting_error, other.meeting_error),
            None,
        )


@dataclass(frozen=True)
class Job:
    problem: Dynamics
    coupling: Coupling
    start: Floats
    gap: Floats
    steps: int
    seed: int
    keep: str | None

    @np.errstate(all="ignore")
    def __call__(self, chunk: Chunk) -> Summary:
        number, count = chunk
        problem, driver = self.problem, Driver.for_chunk(self.problem, self.seed, number)
        pairs = driver.start(self.start[..., None], self.gap[..., None], count)
        if self.keep == "paths":
            pairs.path = [pairs.state.copy()]
        self.coupling.run(driver, pairs, 0, self.steps)
        first, gap = problem.columns(pairs.first), problem.columns(pairs.gap)
        second, apart = first + gap, pairs.apart
        distance = _lengths(gap)
        full = problem.dimension <= MAX_COVARIANCE_DIMENSION and not self.coupling.weighted
        return Summary(
            blown_up=int(pairs.blown_up.sum()),
            unmet=int(apart.sum()),
            scalars=Tally.of(np.array([distance, pairs.record(WEIGHT) * apart])),
            first=Tally.of(first, full=full),
            second=Tally.of(second, full=full),
            largest_distance=float(distance.max()),
            largest_state=float(max(np.abs(first).max(), np.abs(second).max())),
            meeting_error=float(pairs.record(MEETING_ERROR).max()),
            kept=self._kept(pairs, first, second) if self.keep else None,
        )

    def _kept(self, pairs: Pairs, first: Floats, second: Floats) -> Kept:
        paths: list[Floats | None] = [None, None]
        if pairs.path is not None:
            history = np.array(pairs.path)
            chains = history[:, 0], history.sum(axis=1)
            paths = [self.problem.columns(chain).transpose(2, 0, 1) for chain in chains]
        return Kept(~pairs.apart, pairs.record(MET_AT), first.T, second.T, *paths)


def _lengths(columns: Floats) -> Floats:
    """Scaled first, since the square of a contracted gap can underflow."""
    scale = np.abs(columns).max() or 1.0
    scaled = columns / scale
    return np.asarray(scale * np.sqrt(np.einsum("ij,ij->j", scaled, scaled)))
