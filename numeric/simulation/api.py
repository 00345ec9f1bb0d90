"""`simulate`: run coupled pairs of chains, and report how often they fail to meet."""

import math
import os
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from kinverify.model.errors import InconclusiveError, InputError, quoted
from kinverify.model.numbers import NumberLike, VectorLike, read_choice, read_count, read_seed
from kinverify.model.schemes import SchemeLike
from kinverify.numeric.quadratics.hessians import MatrixLike
from kinverify.numeric.simulation.couplings.non_markovian import NonMarkovian
from kinverify.numeric.simulation.couplings.registry import COUPLINGS, make_coupling
from kinverify.numeric.simulation.couplings.steering import TrajectoryLike
from kinverify.numeric.simulation.engine.chains import chunk_size
from kinverify.numeric.simulation.engine.chunks import (
    MAX_COVARIANCE_DIMENSION,
    MAX_PAIRS,
    MAX_SIMULATED_STEPS,
    Job,
    Summary,
    run_chunks,
)
from kinverify.numeric.simulation.potentials.kinds import Quadratic, UserFunction
from kinverify.numeric.simulation.reading import read_problem
from kinverify.numeric.simulation.results import FinalDistance, Kept, Moments, Simulation
from kinverify.numeric.simulation.statistics import (
    Tally,
    binomial_interval,
    normal_quantile,
    read_confidence,
)

MAX_KEPT_NUMBERS = 10**8
# Below this many effective pairs, a weighted estimate's error bar is itself too uncertain.
LEAST_EFFECTIVE_PAIRS = 100
_SMALLEST_ESTIMATE = 1e-140
# The rounding error of a state may be this share of its spread.
_ROUNDING_SHARE = 1e-3


def simulate(
    *,
    coupling: str,
    scheme: SchemeLike = "OBABO",
    gamma: NumberLike | None = None,
    h: NumberLike,
    n: NumberLike,
    alpha: NumberLike | None = None,
    hessian: MatrixLike | None = None,
    potential: str | None = None,
    gradient: UserFunction | None = None,
    energy: UserFunction | None = None,
    vectorized: bool = False,
    start: VectorLike | None = None,
    gap: VectorLike,
    pairs: NumberLike = 100_000,
    seed: NumberLike = 0,
    workers: NumberLike | None = None,
    scheduler: str | None = None,
    trajectory: TrajectoryLike = None,
    weighted: bool = False,
    keep: str | None = None,
    out: str | Path | None = None,
    confidence: NumberLike = 0.95,
) -> Simulation:
    """Drive `pairs` pairs of chains for `n` steps, from `start` and from `start + gap`.

    The potential is one of `alpha`, `hessian`, a formula `potential`, or a Python `gradient`.
    `weighted` gives an unbiased estimate of a probability too small to count. `keep` is "pairs"
    for each pair's meeting time and final states, or "paths" for whole paths too; `out` names a new
    .npz file to save them in.
    """
    name = read_choice(coupling, "coupling", COUPLINGS)
    problem, first, offset = read_problem(
        scheme=scheme, gamma=gamma, h=h, alpha=alpha, hessian=hessian, potential=potential,
        gradient=gradient, energy=energy, vectorized=vectorized, start=start, gap=gap,
    )  # fmt: skip
    steps = read_count(n, "n", most=MAX_SIMULATED_STEPS)
    count = read_count(pairs, "pairs", least=2, most=MAX_PAIRS)
    level = read_confidence(confidence)
    if out is not None:
        _refuse_destination(Path(out))
    if keep is not None or out is not None:
        keep = read_choice(keep or "pairs", "keep", ("pairs", "paths"))
        _refuse_keeping(count * 4 * problem.dimension * (steps if keep == "paths" else 1), weighted)
    weighted = bool(weighted and offset.any())
    method = make_coupling(name, problem, steps, offset, trajectory, weighted)
    job = Job(problem, method, first, offset, steps, read_seed(seed), keep)

    # Draws from the residual law leave tiles part empty, which matters less in a larger chunk.
    redraws = isinstance(method.method, NonMarkovian) and not problem.is_linear
    # To merge a chunk's covariances costs as much as some d/10 steps of a tile.
    merging = min(problem.dimension, MAX_COVARIANCE_DIMENSION) // steps
    size = chunk_size(problem.dimension, steps, tiles=max(merging, 4 if redraws else 1))
    chunks = run_chunks(problem, first, size, workers, scheduler, job, count)
    total = next(chunks)
    kept = [total.kept] if total.kept else []
    for summary in chunks:
        total += summary
        kept += [summary.kept] if summary.kept else []

    if not weighted:
        _refuse_rounding(job, total)
    share = total.unmet / count
    result = Simulation(
        coupling=name,
        scheme=problem.program.scheme.name,
        pairs=count,
        seed=job.seed,
        not_met=share,
        stderr=math.sqrt(share * (1 - share) / count),
        interval=binomial_interval(total.unmet, count, level),
        confidence=level,
        unmet_pairs=total.unmet,
        effective_pairs=None,
        can_meet=method.obstacle is None,
        notes=tuple(_notes(job, total, name)),
        first=_moments(total.first),
        second=_moments(total.second),
        distance=_distance(total),
        meeting_error=total.meeting_error,
        kept=_joined(kept) if kept else None,
    )
    if out is not None and result.kept is not None:
        result.kept.save(Path(out))
    return _weighted(result, job, total, size) if weighted else result


def _refuse_destination(out: Path) -> None:
    """Try the file now, so that a long run is not lost for want of it."""
    try:
        out.touch(exist_ok=False)
        out.unlink()
    except FileExistsError:
        raise InputError(f"{quoted(out)} exists already; name a new file", "out") from None
    except OSError as error:
        if not os.path.isdir(out.parent):
            raise InputError(
                f"is in a folder that does not exist: {quoted(out.parent)}", "out"
            ) from None
        raise InputError(f"{quoted(out)} cannot be written: {error.strerror}", "out") from None


def _refuse_keeping(numbers: int, weighted: bool) -> None:
    if weighted:
        raise InputError("cannot keep pairs: its chains do not follow the coupling", "weighted")
    if numbers > MAX_KEPT_NUMBERS:
        raise InputError(
            f"are too many to keep: that is {numbers:,} numbers, past the limit of "
            f"{MAX_KEPT_NUMBERS:,}",
            "pairs",
        )


def _refuse_rounding(job: Job, total: Summary) -> None:
    """Both chains are rounded to the size of the larger, since the second is held as a gap."""
    noise = max(np.abs(move.weights[..., -1]).max() for move in job.problem.program.moves)
    tallies = total.first, total.second
    spreads = np.sqrt([tally.variance for tally in tallies])
    sizes = (np.abs([tally.mean for tally in tallies]) + spreads).max(axis=0)
    swamped = np.finfo(float).eps * sizes > _ROUNDING_SHARE * np.maximum(spreads.min(axis=0), noise)
    if noise and swamped.any():
        raise InconclusiveError(
            f"a chain is at {sizes[swamped].max():.3g}, where floats round away the noise; "
            "start nearer the origin"
        )


def _moments(tally: Tally) -> Moments:
    return Moments(tally.mean, tally.variance, tally.covariance if tally.scatter.ndim > 1 else None)


def _distance(total: Summary) -> FinalDistance:
    scalars = total.scalars
    spread = math.sqrt(scalars.scatter[0] / scalars.count)
    mean = float(scalars.mean[0])
    return FinalDistance(
        mean, float(scalars.stderr[0]), math.hypot(mean, spread), total.largest_distance
    )


def _joined(parts: list[Kept]) -> Kept:
    columns = ([getattr(part, field.name) for part in parts] for field in fields(Kept))
    return Kept(*(None if each[0] is None else np.concatenate(each) for each in columns))  # type: ignore[arg-type]


def _notes(job: Job, total: Summary, name: str) -> Iterator[str]:
    problem, count = job.problem, total.scalars.count
    if job.coupling.obstacle:
        yield f"The {name} coupling cannot meet exactly: {job.coupling.obstacle}. See the distance."
    elif total.unmet in (0, count) and job.gap.any() and not job.coupling.weighted:
        yield (
            f"{'No' if total.unmet else 'Every'} pair met, so the standard error of 0 says "
            "nothing: read the interval." + ("" if total.unmet else " Try a weighted estimate.")
        )
    quadratic = problem.potential if isinstance(problem.potential, Quadratic) else None
    if not problem.program.scheme.uses_force:
        if quadratic is None or quadratic.curvatures.any():
            yield f"{problem.program.scheme} has no force, so the potential plays no part."
    elif quadratic is not None and problem.is_linear:
        growth = np.abs(np.linalg.eigvals(problem.program.whole_step[:, :, : problem.program.size]))
        if (unstable := growth[quadratic.curvatures > 0].max(initial=0)) > 1 + 1e-7:
            yield f"This step is unstable: the chains grow by a factor {unstable:.6g} each step."
    elif count >= 100 and not job.coupling.weighted:
        squares = max(
            float((tally.variance + tally.mean**2).max()) for tally in (total.first, total.second)
        )
        if total.largest_state**2 > 0.5 * count * squares:
            yield (
                f"One chain, at {total.largest_state:.3g}, dominates the moments. "
                "It may be about to blow up; try a smaller h."
            )


def _weighted(result: Simulation, job: Job, total: Summary, size: int) -> Simulation:
    """The mean weight, unless rounding or too few pairs make its error bar untrustworthy."""
    estimate, stderr = float(total.scalars.mean[1]), float(total.scalars.stderr[1])
    if not estimate > _SMALLEST_ESTIMATE:
        raise InconclusiveError(
            f"the weights underflow: the probability is probably below {_SMALLEST_ESTIMATE:g}"
        )
    effective = result.pairs / (1 + (result.pairs - 1) * (stderr / estimate) ** 2)
    if effective < LEAST_EFFECTIVE_PAIRS:
        raise InconclusiveError(
            f"the weights count as only {effective:.0f} effective pairs, and an honest error bar "
            f"needs {LEAST_EFFECTIVE_PAIRS}; use more pairs"
        )
    direction = np.repeat([1.0, 0.7][: job.problem.program.visible], job.problem.dimension)
    # The gap is rounded at every step. If that matters, so does a nudge of the same size.
    # Rounding in the shifts adds to their energy, so it matters through its square.
    nudge = np.finfo(float).eps * job.steps * np.abs(job.gap).max() * job.problem.split(direction)
    pilot = 0, min(size, result.pairs, 256)
    plain, nudged = (
        float(each(pilot).scalars.mean[1]) for each in (job, replace(job, gap=job.gap + nudge))
    )
    method, tolerance = job.coupling.method, max(stderr / estimate, 1e-6)
    floor = method.plan.rounding(job.gap) if isinstance(method, NonMarkovian) else 0.0
    if abs(nudged - plain) > plain * tolerance or floor > estimate * math.sqrt(tolerance):
        raise InconclusiveError(
            f"the estimate {estimate:.3g} depends on the last digits of the gap, which floats "
            "round at every step; use `exact` for a probability this small"
        )
    # If all weights agree, a kind of pair too rare to have been seen may still differ.
    rare = binomial_interval(0, result.pairs, result.confidence)[1]
    unseen = estimate * rare
    reach = max(normal_quantile(result.confidence) * stderr, unseen)
    # On a non-linear chain such pairs, say on two sides of a barrier, may never meet at all.
    hidden = 0.0 if job.problem.is_linear else rare
    caution = (
        "The chain is not linear, so paths too rare to have been drawn, such as those that cross "
        f"a barrier, could add {hidden:.2g}. The interval allows for that; the standard error "
        "does not."
    )
    high = min(1.0, estimate + reach + hidden)
    return replace(
        result,
        not_met=estimate,
        stderr=stderr,
        interval=(min(max(0.0, estimate - reach), 1 - unseen), high),
        notes=(*result.notes, caution) if hidden > reach else result.notes,
        unmet_pairs=None,
        effective_pairs=effective,
        first=None,
        second=None,
        distance=None,
    )
