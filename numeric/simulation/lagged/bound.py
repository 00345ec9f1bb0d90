"""`lagged_bound`: couple chains that run at a lag, and bound the distance to equilibrium."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kinverify.model.errors import InconclusiveError, InputError
from kinverify.model.numbers import (
    NumberLike,
    VectorLike,
    read_choice,
    read_count,
    read_seed,
)
from kinverify.model.schemes import SchemeLike
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.mixing.results import Scope, UnreachedMassError
from kinverify.numeric.quadratics.hessians import MatrixLike
from kinverify.numeric.simulation.couplings.non_markovian import NonMarkovian
from kinverify.numeric.simulation.couplings.registry import Coupling, make_coupling
from kinverify.numeric.simulation.couplings.steering import TrajectoryLike
from kinverify.numeric.simulation.engine.chains import SYNCHRONOUS, Driver, Pairs, chunk_size
from kinverify.numeric.simulation.engine.chunks import (
    MAX_PAIRS,
    MAX_SIMULATED_STEPS,
    Chunk,
    run_chunks,
)
from kinverify.numeric.simulation.engine.layout import MET_AT, Integers
from kinverify.numeric.simulation.lagged.block_lengths import choose_horizon
from kinverify.numeric.simulation.lagged.estimates import LaggedBound
from kinverify.numeric.simulation.lagged.heating import find_trap
from kinverify.numeric.simulation.potentials.formula_forces import FormulaPotential
from kinverify.numeric.simulation.potentials.kinds import PythonPotential, Quadratic, UserFunction
from kinverify.numeric.simulation.reading import Dynamics, read_problem
from kinverify.numeric.simulation.results import BlowUpError
from kinverify.numeric.simulation.statistics import read_confidence

# The default lag, in units of time.
LAG_TIME = 20
_PILOT_PAIRS = 512
# Chunks are sized for meetings that take about this many steps.
_TYPICAL_STEPS = 4096
_LEAST_DRAWS = 1000
# A chain from a draw of the target has this many lags and longest meeting times to meet in.
_PATIENCE = 4
# Of a variance in four times the steps: some six standard errors above 1, and four below 4.
_SETTLED_GROWTH = 2.5


def _after_lag(driver: Driver, start: Floats, lag: int, count: int) -> Pairs:
    """Pairs whose first chain has taken `lag` steps, and whose second is still at the start."""
    ahead, behind = (driver.start(start[..., None], 0 * start[..., None], count) for _ in range(2))
    driver.run(ahead, SYNCHRONOUS, 0, lag)
    if ahead.blown_up.any():
        raise BlowUpError(int(ahead.blown_up.sum()), count)
    pairs = Pairs.at(ahead.first, behind.first - ahead.first, count)
    if not (driver.problem.program.scheme.metropolis or pairs.gap[0].any(axis=0).all()):
        raise InconclusiveError("a chain has not moved: floats round away its steps at this start")
    # A chain that has refused every proposal is still at the start, and that is no meeting.
    pairs.record(MET_AT)[:] = np.inf
    return pairs


@np.errstate(all="ignore")
def _blocks(
    problem: Dynamics,
    start: Floats,
    lag: int,
    seed: int,
    block: int | None,
    trajectory: TrajectoryLike,
) -> NonMarkovian:
    """Chosen on two independent sets of chains, whose random numbers no chunk uses."""
    driver = Driver.for_chunk(problem, seed, MAX_PAIRS)
    one, other = (_after_lag(driver, start, lag, _PILOT_PAIRS).first for _ in range(2))
    pilot = Pairs.at(one, other - one, _PILOT_PAIRS)
    return choose_horizon(driver, pilot, block, lag, trajectory)


@dataclass(frozen=True)
class _Meetings:
    blown_up: int
    times: Counter[float]


@dataclass(frozen=True)
class _LaggedJob:
    problem: Dynamics
    coupling: Coupling
    start: Floats
    lag: int
    max_steps: int
    seed: int

    @np.errstate(all="ignore")
    def __call__(self, chunk: Chunk) -> _Meetings:
        number, count = chunk
        driver = Driver.for_chunk(self.problem, self.seed, number)
        pairs = _after_lag(driver, self.start, self.lag, count)
        times: Counter[float] = Counter()
        for time in range(0, self.max_steps, self.coupling.stride):
            self.coupling.run(driver, pairs, time, time + self.coupling.stride)
            if pairs.blown_up.any():
                return _Meetings(int(pairs.blown_up.sum()), times)
            times.update(pairs.record(MET_AT)[~pairs.apart].tolist())
            pairs = pairs.take(pairs.apart)
            if not len(pairs):
                return _Meetings(0, times)
        raise InconclusiveError(
            f"{len(pairs):,} of {count:,} pairs had not met after {self.max_steps:,} steps, so "
            "there is no bound; allow more steps, or try another block length"
        )


def lagged_bound(
    *,
    coupling: str = "non-markovian",
    scheme: SchemeLike = "OBABO",
    gamma: NumberLike | None = None,
    h: NumberLike,
    alpha: NumberLike | None = None,
    hessian: MatrixLike | None = None,
    potential: str | None = None,
    gradient: UserFunction | None = None,
    energy: UserFunction | None = None,
    vectorized: bool = False,
    start: VectorLike,
    lag: NumberLike | None = None,
    block: NumberLike | None = None,
    trajectory: TrajectoryLike = None,
    max_steps: NumberLike = 10**6,
    pairs: NumberLike = 2000,
    seed: NumberLike = 0,
    workers: NumberLike | None = None,
    scheduler: str | None = None,
    confidence: NumberLike = 0.95,
) -> LaggedBound:
    """Couple lagged chains until they meet: step by step, or in non-Markovian blocks.

    Unless they are given, a pilot run chooses the length of a block and its gap trajectory.
    Raises `UnreachedMassError` if another mode is found, or if a formula cannot rule one out. A
    Python gradient never can, so its result has the `scope` "visited region".
    """
    name = read_choice(coupling, "coupling", ("non-markovian", "one-shot"))
    if start is None:
        raise InputError("is needed: the bound is for chains from one point", "start")
    problem, first, zero = read_problem(
        scheme=scheme, gamma=gamma, h=h, alpha=alpha, hessian=hessian, potential=potential,
        gradient=gradient, energy=energy, vectorized=vectorized, start=start, gap=None,
    )  # fmt: skip
    _require_confinement(problem)
    if name == "one-shot" and block is not None:
        raise InputError("applies to the non-markovian coupling only", "block")
    steps = partial(read_count, most=MAX_SIMULATED_STEPS)
    ahead = steps(math.ceil(LAG_TIME / problem.program.h) if lag is None else lag, "lag")
    limit, key = steps(max_steps, "max_steps"), read_seed(seed)
    count, level = read_count(pairs, "pairs", least=2, most=MAX_PAIRS), read_confidence(confidence)
    if name == "one-shot":
        try:
            method = make_coupling(name, problem, 1, zero, trajectory)
        except InputError as error:
            # Its message advises blocks. If those are refused too, that is the one to give.
            if error.option == "coupling":
                _blocks(problem, first, ahead, key, None, None)
            raise
    else:
        given = None if block is None else steps(block, "block")
        method = Coupling(_blocks(problem, first, ahead, key, given, trajectory))
    job = _LaggedJob(problem, method, first, ahead, limit, key)
    size = chunk_size(problem.dimension, _TYPICAL_STEPS)
    spread = partial(run_chunks, problem, first, size, workers, scheduler)
    tally: Counter[float] = Counter()
    for meetings in spread(job, count):
        tally.update(meetings.times)
    times, counts = np.array(sorted(tally.items())).T
    scope, reason, is_conclusive = _scope(job, spread, count, int(times.max()))
    length = method.stride if isinstance(method.method, NonMarkovian) else 1
    bound = LaggedBound(scope, reason, name, ahead, length, count, level, times, counts)
    if not is_conclusive:
        raise UnreachedMassError(reason, bound)
    if scope != "equilibrium":
        warnings.warn(f"this bounds mixing within the visited region only: {reason}", stacklevel=2)
    return bound


def _require_confinement(problem: Dynamics) -> None:
    potential = problem.potential
    if not problem.program.scheme.uses_force:
        raise InputError(f"{problem.program.scheme} has no force, so no equilibrium", "scheme")
    if isinstance(potential, Quadratic) and potential.curvatures.min() <= 0:
        option = "alpha" if len(potential.curvatures) == 1 else "hessian"
        raise InputError("must be positive definite, for the target to exist", option)
    if isinstance(potential, FormulaPotential):
        held = {variable for term in potential.terms for variable in term.variables}
        if free := set(range(problem.dimension)) - held:
            raise InputError(f"lacks x{min(free) + 1}, so there is no equilibrium", "potential")


def _scope(
    job: _LaggedJob, spread: Callable[..., Iterator[Any]], pairs: int, longest: int
) -> tuple[Scope, str, bool]:
    """What the meeting times bound, why, and whether the caller may take that as an answer."""
    problem, potential = job.problem, job.problem.potential
    driver = Driver.for_chunk(problem, job.seed, MAX_PAIRS + 1)
    doubt, factors = "a Python gradient cannot show that there is no other mode", []
    if isinstance(potential, FormulaPotential):
        from kinverify.numeric.simulation.lagged import unreached_modes

        factors = list(unreached_modes.factors_not_shown_convex(potential.terms, problem.dimension))
    if not isinstance(potential, PythonPotential):
        enclosed = [coordinate for coordinates, _ in factors for coordinate in coordinates]
        convex = np.setdiff1d(np.arange(problem.dimension), enclosed)
        if len(convex) and _keeps_spreading(driver, job.start, job.lag + longest, convex):
            wide = "the chains go on spreading, so the target is far wider or has no finite mass"
            return "visited region", wide, False
        if not factors:
            return "equilibrium", "U is convex", True
        visited = _after_lag(driver, job.start, job.lag + longest, _PILOT_PAIRS).first[0]
        if envelopes := unreached_modes.enclose(factors, visited, driver.rng):
            draws, patience = max(pairs, _LEAST_DRAWS), _PATIENCE * (job.lag + longest)
            energies = np.array([one.energy(visited[places]) for places, one in envelopes])
            returns = unreached_modes.ReturnFromTarget(
                problem, job.coupling, job.start, envelopes, energies, patience, job.seed
            )
            stranded = np.hstack([each.positions for each in spread(returns, draws)])
            source = f"{draws:,} exact draws of the target, made under an enclosure of U,"
            if not stranded.size:
                return "equilibrium", f"chains from all {source} met one from the start", True
            found = f"chains from {stranded.shape[1]:,} of {source} stay apart from them"
            found += " or are in a well too narrow for the step"
            return "visited region", _another_mode(found, stranded[:, 0]), False
        doubt = (
            "U is not convex by its form, and no enclosure of it was tight enough to rule out "
            "another mode"
        )
    trap = find_trap(driver, job.coupling, job.start, job.lag, longest)
    if trap is not None:
        found = "a chain that was heated and let cool stays apart from them"
        return "visited region", _another_mode(found, trap), False
    return "visited region", doubt, isinstance(potential, PythonPotential)


@np.errstate(all="ignore")
def _keeps_spreading(driver: Driver, start: Floats, steps: int, coordinates: Integers) -> bool:
    """A convex U has one mode, but may be flat. The variance then grows as the steps do."""
    chains, variances = driver.start(start[..., None], 0 * start[..., None], _PILOT_PAIRS), []
    for begin, end in ((0, steps), (steps, 4 * steps)):
        driver.run(chains, SYNCHRONOUS, begin, end)
        variances.append(chains.first[0, coordinates][:, ~chains.blown_up].var(axis=1))
    return not (variances[1] < _SETTLED_GROWTH * variances[0]).all()


def _another_mode(evidence: str, position: Floats) -> str:
    place = ", ".join(f"{x:.3g}" for x in position[:4]) + ", ..." * (len(position) > 4)
    return f"the target has a mode that the chains did not reach: {evidence}, as at x = {place}"
