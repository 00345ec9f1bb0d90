"""The audit of a coupling: both marginals, the meeting law, and staying together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from kinverify.model.errors import InputError
from kinverify.model.numbers import NumberLike, read_choice, read_count
from kinverify.model.progress import progress
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.exact.api import exact
from kinverify.verify.auditing.checks.statistics import POWER, NoiseTest, binomial_p_value
from kinverify.verify.auditing.identify.fixed_parameters import at_unit_values
from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.options import read_between
from kinverify.verify.auditing.probe.loading import Code
from kinverify.verify.auditing.probe.measurements import SINGLE, tolerance_for
from kinverify.verify.auditing.probe.settings import Design, ProbeSetting
from kinverify.verify.auditing.probe.subjects import (
    PAIR_KEYWORDS,
    call,
    declared_keywords,
    read_arrays,
)
from kinverify.verify.auditing.results import (
    Audit,
    AuditFinding,
    ProbeError,
    ProbeMethod,
    distinct,
    doubt,
)

# Pairs times steps times coordinates.
MAX_PAIR_COORDINATES = 8 * 10**6
MAX_HORIZON = 100
LAWS = ("one-shot", "maximal", "any")
_STATE = ("x", "v", "x2", "v2")
# The starts are set this far apart, for a total variation of 0.26 at the horizon.
_ENERGY = 0.45
# Six sets of marginal samples, the meeting law, the bound by total variation, and the batch.
_TESTS = 9
_MOST_TIMES = 6
_STARTED_TOGETHER = 200


@dataclass(frozen=True)
class PairExperiment:
    law: str | None
    n: int
    pairs: int
    batch: int | None
    meeting_tolerance: float


def read_experiment(
    design: Design,
    law: str | None,
    n: NumberLike | None,
    pairs: NumberLike | None,
    batch: NumberLike | None,
    meeting_tolerance: NumberLike | None,
) -> PairExperiment:
    if design.gamma == 0:
        raise InputError("must be positive for a coupling, which needs noise to meet", "gamma")
    horizon = read_count(4 if n is None else n, "n", most=MAX_HORIZON)
    most = MAX_PAIR_COORDINATES // (horizon * (design.dimension or 2))
    count = read_count(10_000 if pairs is None else pairs, "pairs", least=1_000, most=most)
    return PairExperiment(
        law=None if law is None else read_choice(law, "coupling", LAWS),
        n=horizon,
        pairs=count,
        batch=None if batch is None else read_count(batch, "batch", most=count // 2),
        meeting_tolerance=read_between(meeting_tolerance or 0, "meeting_tolerance", 0, 1e-3),
    )


def audit_coupling(
    code: Code, scheme: Scheme, design: Design, experiment: PairExperiment, seed: int, rate: float
) -> Audit:
    keywords = declared_keywords(code, PAIR_KEYWORDS)
    if not set(_STATE) <= set(keywords):
        raise InputError("a coupling must take the two states as the parameters x, v, x2 and v2")
    for name in ("h", "gamma"):
        if name not in keywords and getattr(design, name) is None:
            raise InputError("must be given, since the coupling does not take it", name)
    if "grad" not in keywords:
        message = "the coupling does not take `grad`, so it cannot be given the audit's potential"
        return Audit((doubt("probe", message),))
    notes: list[str] = []
    setting = at_unit_values(design, "mass" in keywords, "kT" in keywords, notes).central(2)
    is_stepwise = "n" not in keywords
    law = experiment.law or ("one-shot" if is_stepwise else "maximal")
    times = list(range(1, experiment.n + 1)) if is_stepwise else [experiment.n]
    start, gap = setting.cubic_start / 2, _gap(scheme, setting, experiment.n)
    chances = _chances(scheme, setting, gap, times, law)
    try:
        states, flags = _simulate(code, keywords, setting, (start, start + gap), experiment, seed)
        distances = _distances(states)
        met = together = distances <= experiment.meeting_tolerance
        if is_stepwise and not met[:, :-1].any():
            # No pair has shown what follows a meeting, so some are started as one.
            few = replace(experiment, pairs=_STARTED_TOGETHER)
            joined = _simulate(code, keywords, setting, (start, start), few, seed)[0]
            together = np.insert(
                _distances(joined) <= experiment.meeting_tolerance, 0, True, axis=1
            )
    except ProbeError as error:
        return Audit((error.finding,))
    level, tolerance = rate / _TESTS, tolerance_for(SINGLE, setting)
    laws = (ReferenceStep(scheme).law(setting, steps=steps) for steps in (1, experiment.n))
    step, whole = (NoiseTest(expected, tolerance, level) for expected in laws)
    findings = [
        *_flags(flags, met),
        *_parting(together),
        *_batch(met, experiment.batch or 1, level),
        *_meeting(dict(zip(times, distances.T, strict=True)), chances, experiment, law, level),
        *_marginals(setting.thermal(states), step, whole),
    ]
    z = -special.ndtri(level / 2 / len(chances)) + special.ndtri(POWER)
    notes += [
        f"{met[:, -1].sum()} of {len(met)} pairs had met after {experiment.n} steps at {setting}",
        "the meeting law was only held to total variation"
        if law == "any"
        else f"an error of {z / 2 / np.sqrt(len(met)):.2g} in the {law} meeting law is caught",
        "each chain's law was only sampled, at that one setting: audit the plain step too",
    ]
    return Audit(
        distinct(findings),
        identified=None if findings else scheme.name,
        method=ProbeMethod.SAMPLING,
        noise_is_sampled=True,
        smallest_noise_error=step.smallest_error(met.size),
        false_alarm_rate=rate,
        steps=len(met) * experiment.n,
        notes=tuple(notes),
    )


def _exact(scheme: Scheme, setting: ProbeSetting, n: int, gap: Floats, with_one_shot: bool) -> Any:
    gamma, h = setting.scaled
    hessian = ((setting.stiffness + setting.stiffness.T) / 2).tolist()
    system: dict[str, Any] = {"scheme": scheme, "gamma": gamma, "h": h, "hessian": hessian}
    return exact(**system, n=n, gap=gap.tolist(), with_one_shot=with_one_shot, digits=8)


def _gap(scheme: Scheme, setting: ProbeSetting, n: int) -> Floats:
    direction: Floats = np.resize((1.0, -0.5, 0.3, 0.8), 2 * setting.dimension)
    energy = float(_exact(scheme, setting, n, direction, with_one_shot=False).energy or 0)
    if not 1e-6 < energy < np.inf:
        raise InputError(f"of {n} leaves {scheme} chains no fair chance to meet or not to", "n")
    return direction * float(np.sqrt(_ENERGY / energy))


def _chances(
    scheme: Scheme, setting: ProbeSetting, gap: Floats, times: list[int], law: str
) -> dict[int, tuple[float, float | None]]:
    """At a few times, the total variation and the chance of being apart that the law gives."""
    chances = {}
    for n in times[:: -ceil(len(times) / _MOST_TIMES)]:
        is_one_shot = law == "one-shot"
        result = _exact(scheme, setting, n, gap, is_one_shot)
        if is_one_shot and result.one_shot is None:
            raise InputError(
                f"one-shot is undefined for {scheme} ({result.reasons['one_shot']}); use 'any'",
                "coupling",
            )
        is_maximal = law == "maximal" and n == times[-1]
        apart = result.one_shot if is_one_shot else result.tv if is_maximal else None
        chances[n] = float(result.tv), None if apart is None else float(apart)
    return chances


def _simulate(
    code: Code,
    keywords: tuple[str, ...],
    setting: ProbeSetting,
    starts: tuple[Floats, Floats],
    experiment: PairExperiment,
    seed: int,
) -> tuple[Floats, Floats]:
    """States by pair, time, chain and coordinate; and the code's own flags, or NaN."""
    rng, size = np.random.default_rng(seed), setting.dimension
    calls = 1 if "n" in keywords else experiment.n
    batch = experiment.batch or 1
    batches = ceil(experiment.pairs / batch)
    shape = (batch, size) if experiment.batch else (size,)
    states = np.empty((batches, calls + 1, 4, batch, size))
    states[:, 0] = setting.physical(np.array(starts)).reshape(4, 1, size)
    flags = np.full((batches, calls, batch), np.nan)
    with progress("running pairs", batches) as advance:
        for history, said in zip(states, flags, strict=True):
            for time in range(calls):
                state = dict(zip(_STATE, history[time].reshape(4, *shape).copy(), strict=True))
                returned = call(code, keywords, setting, rng, state | {"n": experiment.n})
                returned = tuple(state.values()) if returned is None else returned
                if isinstance(returned, tuple | list) and len(returned) == 5:
                    said[time] = read_arrays(returned[4:], ["met"], shape[:-1], setting)
                    returned = returned[:4]
                arrays = read_arrays(returned, _STATE, shape, setting)
                history[time + 1] = arrays.reshape(4, batch, size)
            advance(1)
    by_pair = states.transpose(0, 3, 1, 2, 4).reshape(-1, calls + 1, 2, 2 * size)
    return by_pair, flags.transpose(0, 2, 1).reshape(-1, calls)


def _distances(states: Floats) -> Floats:
    """Between the chains of each pair, after each call."""
    distances: Floats = np.abs(states[:, 1:, 0] - states[:, 1:, 1]).max(axis=-1)
    return distances


def _flags(flags: Floats, met: NDArray[np.bool_]) -> Iterator[AuditFinding]:
    if wrong := np.sum(~np.isnan(flags) & (flags != met)):
        yield AuditFinding(
            "flag", f"the returned `met` flag disagrees with the states {wrong} times"
        )


def _parting(met: NDArray[np.bool_]) -> Iterator[AuditFinding]:
    if parted := np.sum(np.any(met[:, :-1] & ~met[:, 1:], axis=1)):
        yield AuditFinding(
            "parting", f"{parted} pairs met and then parted: met chains must stay met"
        )


def _batch(met: NDArray[np.bool_], batch: int, level: float) -> Iterator[AuditFinding]:
    """A count of independent pairs is sub-Gaussian with variance batch/4: Chernoff's bound."""
    counts = met.reshape(-1, batch, met.shape[1]).sum(axis=1)
    excess = counts.var(axis=0).max() / (batch / 4)
    log_bound = len(counts) / 2 * (np.log(excess) + 1 - excess) if excess > 1 else 0.0
    if log_bound < np.log(level / met.shape[1]):
        message = "pairs in one batch do not meet independently: do they share one uniform draw?"
        yield AuditFinding("batch", message)


def _meeting(
    distances: dict[int, Floats],
    chances: dict[int, tuple[float, float | None]],
    experiment: PairExperiment,
    law: str,
    level: float,
) -> Iterator[AuditFinding]:
    level /= len(chances)
    for n, (tv, chance) in chances.items():
        pairs, apart = len(distances[n]), int(np.sum(distances[n] > experiment.meeting_tolerance))
        seen = f"{apart / pairs:.4f} of the pairs are apart after {n} steps"
        if special.bdtr(apart, pairs, tv) < level:
            yield AuditFinding(
                "beats-tv",
                f"{seen}, but no coupling can do better than the total variation, {tv:.4f}: "
                "the second chain is forced to meet",
            )
        elif chance is not None and binomial_p_value(apart, pairs, chance) < level:
            cause = "check the reflection axis and the acceptance ratio"
            if apart == pairs:
                cause = "if it is not meant to meet, as a synchronous one is not, use 'any'"
            if np.sum(distances[n] > 1e-5) < apart - pairs / 100:
                cause = "many pairs are equal only to rounding, so give a meeting tolerance"
            message = f"{seen}, where the {law} coupling leaves {chance:.4f}: {cause}"
            yield AuditFinding("meeting-law", message)


def _marginals(states: Floats, step: NoiseTest, whole: NoiseTest) -> Iterator[AuditFinding]:
    """By the tests of one step's noise, and of that of the whole horizon."""
    for chain, name in enumerate(("first", "second")):
        path = states[:, :, chain]
        views = [(path[:, -1] - path[:, 0] @ whole.expected.transition.T, whole)]
        if path.shape[1] > 2:
            residuals = path[:, 1:] - path[:, :-1] @ step.expected.transition.T
            views += [(residuals[:, 0], step), (residuals.reshape(-1, path.shape[-1]), step)]
        for residuals, test in views:
            for finding in test.findings(residuals):
                cause = "; after a rejection, reflect the noise or draw from the residual law"
                message = f"the {name} chain alone has the wrong law: {finding.message}"
                hinted = message + (cause if chain and finding.kind == "offset" else "")
                yield replace(finding, kind=f"{name}-marginal", message=hinted)
