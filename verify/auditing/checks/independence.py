"""Different seeds must share no noise, and neither must the chains of one batch."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.probe.prober import RUNAWAY, Prober
from kinverify.verify.auditing.probe.settings import WIDE, WIDEST, ProbeSetting
from kinverify.verify.auditing.probe.subjects import SEED_LIMIT
from kinverify.verify.auditing.probe.uniforms import stays
from kinverify.verify.auditing.results import AuditFinding

# Neighbours, and seeds that are the same once cut down to 8 or 16 bits.
_GAPS = (1, -1, 2, -2, 2**8, 2**16)
# Steps times coordinates in the run of each other seed, and steps in the run that is searched.
_SHORT_RUN, _LONG_RUN = 1_500, 4_200
# A function gets a new seed at each call, and these are this far apart.
_STRIDE = 100_003
_BATCH_CALLS = 3_000


def seed_findings(prober: Prober) -> Iterator[AuditFinding]:
    subject, criteria, setting = prober.subject, prober.criteria, prober.design.first(WIDE)
    if not (subject.takes("seed") and setting.gamma):
        return
    is_per_call = "seed" in subject.step_keywords
    short = -(-_SHORT_RUN // setting.dimension)
    long = short if is_per_call else max(short, (criteria.samples or 0) // WIDEST or _LONG_RUN)
    seed = int(prober.points.integers(3, SEED_LIMIT - 2**17 - short * _STRIDE))
    if subject.takes("h"):
        # Here a step is nearly all noise, and a Metropolis test nearly always accepts.
        setting = setting.with_step(0.01)

    def noise(seed: int, steps: int) -> Floats:
        if is_per_call:
            starts = prober.point(steps * setting.size).reshape(steps, -1)
            runs = (prober.start(setting, z, seed=seed + n * _STRIDE) for n, z in enumerate(starts))
            ends = np.array([run.step() for run in runs])
        else:
            states = prober.chain(setting, steps, seed=seed)
            starts, ends = states[:-1], states[1:]
        return _signs(starts, ends, setting)

    ours = noise(seed, long)
    for gap in _GAPS:
        if found := _shared(ours, noise(seed + gap, short), criteria.level / len(_GAPS)):
            steps, coordinates = found
            shift = f", {steps} step{'s' * (steps > 1)} apart" if steps else ""
            shift += ", in other coordinates" if coordinates else ""
            cause = "does the seed only shift the stream?" if shift else "is all of the seed used?"
            yield AuditFinding(
                "seeds", f"the seeds {seed} and {seed + gap} share their noise{shift}: {cause}"
            )
            return


def _signs(starts: Floats, ends: Floats, setting: ProbeSetting) -> Floats:
    """Of what the last variable gains beyond a linear function of its coordinate's state."""
    size = setting.dimension
    signs = np.zeros((len(starts), size))
    if np.abs(ends).max() < RUNAWAY**4:
        for index in range(size):
            known = np.column_stack([starts[:, index::size], np.ones(len(starts))])
            gained = ends[:, index - size]
            rest = gained - known @ np.linalg.lstsq(known, gained)[0]
            signs[:, index] = np.sign(rest) * (np.abs(rest) > 1e-5)
    return signs


def _shared(long: Floats, short: Floats, level: float) -> tuple[int, int] | None:
    """The shift in steps and in coordinates at which two runs are alike, if there is one.

    Hoeffding's bound, with room for signs that depend on their neighbours in a run.
    """
    shape = len(long) + len(short), 2 * long.shape[1]
    spectra = np.fft.rfft2(long, shape) * np.conj(np.fft.rfft2(short, shape))
    sums = np.abs(np.fft.irfft2(spectra, shape))
    if sums.max() ** 2 <= 2 * 2 * short.size * np.log(2 * sums.size / level):
        return None
    steps, coordinates = (
        int(min(place, size - place))
        for place, size in zip(np.unravel_index(np.argmax(sums), shape), shape, strict=True)
    )
    return steps, coordinates


def batch_findings(prober: Prober) -> Iterator[AuditFinding]:
    """From one start the chains are alike in law, so two of them agree only as chance has it."""
    if (prober.subject.batch or 1) < 2:
        return
    from scipy.stats import hypergeom

    # A long step from near the centre, which a Metropolis test neither always passes nor fails.
    usual = prober.design.first()
    setting, start = usual.with_well(1.6 * usual.stiffness), 0.3 * usual.cubic_start
    ends = np.array([prober.start(setting, start).step_all() for _ in range(_BATCH_CALLS)])
    is_rejected, last = stays(start, ends, setting).all(axis=-1), ends[..., -1]
    traits: dict[str, Any] = {
        "accept and reject together: do they share one uniform draw?": is_rejected,
        "move together: do they share their noise?": last > np.median(last, axis=0),
    }
    for words, trait in traits.items():
        first, others = trait[:, :1], trait[:, [1, -1]]
        # Fisher's exact test, one-sided.
        both = np.sum(first & others, axis=0)
        chances = hypergeom.sf(both - 1, _BATCH_CALLS, first.sum(), others.sum(axis=0))
        if chances.min() < prober.criteria.level / 4:
            yield AuditFinding("batch", f"the chains of a batch {words}")
            return
