"""Holding an adjusted step to its scheme by sampling, when its draws cannot be injected.

From each start the scheme itself is run a few times. If the code is the scheme, its step is
exchangeable with those, so its rank among them is uniform, whatever is measured.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.checks.invariance import GibbsRuns
from kinverify.verify.auditing.checks.statistics import POWER
from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.metropolis.causes import POTENTIAL, WHOLE_RATIO, WRONG_FORMS
from kinverify.verify.auditing.metropolis.ratio import ProposedMove
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.probe.uniforms import stays
from kinverify.verify.auditing.results import AuditFinding

_REPLICAS = 3
# Of a uniform rank, which is sub-Gaussian with its own variance.
_RANK_VARIANCE = (_REPLICAS + 2) / (12 * _REPLICAS)
# Ten traits, on each of four targets and on all together.
_TESTS = 50


@dataclass(frozen=True)
class AcceptanceRule:
    chance: Callable[[ProposedMove], Floats] = lambda move: np.exp(move.log_ratio)
    flip: int = -1


def _of_the_log_ratio(chance: Callable[[Floats], Floats]) -> AcceptanceRule:
    return AcceptanceRule(lambda move: chance(move.log_ratio))


_FAULTS = {
    **{words: _of_the_log_ratio(chance) for words, chance in WRONG_FORMS.items()},
    "every proposal is accepted": _of_the_log_ratio(np.ones_like),
    "the Hastings term is missing": AcceptanceRule(lambda move: np.exp(-move.potential_change)),
    WHOLE_RATIO["-1"]: AcceptanceRule(lambda move: np.exp(-move.log_ratio)),
    WHOLE_RATIO["kT"]: AcceptanceRule(lambda move: np.exp(move.setting.kT * move.log_ratio)),
    POTENTIAL["kT"]: AcceptanceRule(
        lambda move: np.exp(move.hastings - move.setting.kT * move.potential_change)
    ),
    "after a rejection the velocity is not flipped": AcceptanceRule(flip=1),
}


def sampled_findings(
    samples: Sequence[GibbsRuns], reference: ReferenceStep, rng: np.random.Generator, level: float
) -> list[AuditFinding]:
    score, trait = _departure(samples, reference, AcceptanceRule(), rng)
    if score <= _threshold(level):
        return []
    message = f"on the real generator, the step departs from {reference} in {trait}"
    finding = AuditFinding("sampled-step", message)
    stayed = stays(samples[0].states[:, 0], samples[0].states[:, 1], samples[0].setting)
    if np.mean(stayed.any(axis=1) & ~stayed.all(axis=1)) > 0.1:
        return [
            AuditFinding(
                "diagnosis",
                "some coordinates move while others stay: is each one tested by itself?",
            ),
            finding,
        ]
    fits = (
        (_departure(samples, reference, rule, rng)[0], words) for words, rule in _FAULTS.items()
    )
    (best, cause), (second, _) = sorted(fits)[:2]
    # A cause must fit much better than the scheme had to, and clearly better than any other.
    is_cause = best <= min(_threshold(0.01), second - 1)
    return [AuditFinding("diagnosis", cause), finding] if is_cause else [finding]


def smallest_acceptance_error(samples: Sequence[GibbsRuns], level: float) -> float:
    """In the share of moves that are accepted, caught with probability POWER."""
    steps = sum(one.states[:, 1:, 0].size for one in samples)
    return float(2 * (_threshold(level) + special.ndtri(POWER)) * np.sqrt(_RANK_VARIANCE / steps))


def _threshold(level: float) -> float:
    return float(np.sqrt(2 * np.log(2 * _TESTS / level)))


def _departure(
    samples: Sequence[GibbsRuns],
    reference: ReferenceStep,
    rule: AcceptanceRule,
    rng: np.random.Generator,
) -> tuple[float, str]:
    """The most standard errors by which the code differs from the scheme, and in which trait."""
    ranks = [_ranks(one, reference, rule, rng) for one in samples]
    ranks.append({trait: np.concatenate([one[trait] for one in ranks]) for trait in ranks[0]})
    return max(
        (abs(values.sum()) / np.sqrt(_RANK_VARIANCE * len(values)), trait)
        for one in ranks
        for trait, values in one.items()
    )


def _ranks(
    runs: GibbsRuns, reference: ReferenceStep, rule: AcceptanceRule, rng: np.random.Generator
) -> dict[str, Floats]:
    """Centred, between -1/2 and 1/2."""
    setting, states = runs.setting, runs.states
    earlier = np.concatenate([states[:, :1], states[:, :-2]], axis=1)
    earlier, starts, ends = (
        one.reshape(-1, setting.size) for one in (earlier, states[:, :-1], states[:, 1:])
    )
    ours = _traits(setting, earlier, starts, ends)
    ranks = dict.fromkeys(ours, np.zeros(len(starts)))
    for _ in range(_REPLICAS):
        normals = rng.standard_normal((len(starts), reference.normals(setting)))
        move = ProposedMove(reference, setting, starts, normals)
        accepts = rng.random(len(starts)) < rule.chance(move)
        replica = np.where(accepts[:, None], move.accepted, move.rejected(rule.flip))
        for trait, theirs in _traits(setting, earlier, starts, replica).items():
            # Values that are equal but for rounding are ties.
            gap = ours[trait] - theirs
            is_tie = np.abs(gap) <= 1e-4 * (1 + np.abs(ours[trait] + theirs))
            ranks[trait] = ranks[trait] + np.where(is_tie, 0, np.sign(gap)) / (2 * _REPLICAS)
    return ranks


def _traits(
    setting: ProbeSetting, earlier: Floats, starts: Floats, ends: Floats
) -> dict[str, Floats]:
    def dot(first: Floats, second: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", first, second))

    x, v = np.split(starts, [setting.dimension], axis=1)
    y, w = np.split(ends, [setting.dimension], axis=1)
    moves = 1.0 - stays(starts, ends, setting).all(axis=1)
    moved_before = 0.5 - stays(earlier, starts, setting).all(axis=1)
    # The first step of a run has none before it.
    moved_before *= np.any(earlier != starts, axis=1)
    shift, grad = y - x, setting.thermal_grad
    traits = {
        "how often it accepts": moves,
        "how a decision depends on the last": moves * moved_before,
        "how a move depends on the last": dot(shift, x - earlier[:, : setting.dimension]),
        "the length of its moves": dot(shift, shift),
        "how its coordinates move together": shift.sum(axis=1) ** 2,
        "the mean of its moves": shift.sum(axis=1),
        "how it follows the force": dot(shift, grad(x)),
    }
    if v.size:
        traits["how it follows the velocity"] = dot(shift, v)
        traits["how much of the velocity it keeps"] = dot(w, v)
        traits["its kinetic energy"] = dot(w, w)
    return traits
