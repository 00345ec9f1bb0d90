"""The two meeting formulas far in the tail, which plain simulation does not reach."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from kinverify.verify.catalogue.cases import case
from kinverify.verify.catalogue.conclusions import Findings, Trial
from kinverify.verify.catalogue.identities import as_sympy
from kinverify.verify.catalogue.one_shot.formula import one_shot_step
from kinverify.verify.catalogue.statements import NOT_MET, TV
from kinverify.verify.catalogue.three_routes import (
    FALSE_ALARM_RATE,
    NORMAL_APPROXIMATION,
    ClosedForm,
    closed_form,
    estimate,
    not_met_three_ways,
    precise,
    simulated,
    three_ways,
)
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence

_CASE = case(gamma=2, h="0.5", n=94, alpha="0.75", gap="1,0")
_PAIRS = 50_000
_RUNS, _POPULATION = 30, 987
# With that population, a Fibonacci number, these points and their ranks fill the square evenly.
_LATTICE = np.arange(_POPULATION) * 610 / _POPULATION
_RELATIVE_ERROR = 0.02


def _evidence(trial: Trial, pairs: str, share: float) -> Evidence:
    sharp_enough = share < _RELATIVE_ERROR or None
    return Findings(
        trials={
            "`P(not_met)` by three routes": [replace(trial, holds=trial.holds and sharp_enough)]
        },
        notes=(NORMAL_APPROXIMATION,),
    ).sample(f"{pairs} agree, with a standard error of {share:.2%}.")


def _by_splitting(step: ClosedForm, rng: np.random.Generator) -> float:
    """An unbiased estimate of P(not met): after each step, unmet pairs take the place of the rest.

    The weighted one-shot sampler would not do, as it draws from the law that Theorem 5.1 derives.
    Pairs are ranked by their gaps and draw from a randomly shifted lattice. Each normal is still
    standard and independent of its pair's past, but their errors largely cancel.
    """
    transition, covariance = (np.array(m, dtype=float) for m in (step.transition, step.covariance))
    noise = np.linalg.cholesky(covariance)
    gaps, apart = np.tile(np.array(step.gaps[0], dtype=float).T, (_POPULATION, 1)), 1.0
    for _ in step.gaps[1:]:
        normals = ndtri((_LATTICE + rng.uniform()) % 1)
        gaps, rejection = one_shot_step(gaps, transition, noise, normals)
        ranks = np.argsort(np.einsum("ij,ij->i", gaps, gaps))
        share = rejection.mean()
        apart *= share
        # Systematic resampling: each pair gets, on average, its share of the copies.
        marks = (np.arange(_POPULATION) + rng.uniform()) * share
        copied = ranks[np.searchsorted(np.cumsum(rejection[ranks])[:-1], marks)]
        gaps = gaps.take(copied, axis=0)
    return float(apart)


def one_shot_tail(effort: Effort, not_met: str = NOT_MET) -> Evidence:
    closed, rng = closed_form(_CASE), np.random.default_rng(effort.seed)
    runs = [_by_splitting(closed, rng) for _ in range(_RUNS * (10 if effort.thorough else 1))]
    mean, stderr = float(np.mean(runs)), float(np.std(runs, ddof=1) / len(runs) ** 0.5)
    value = as_sympy(not_met, Theta_n=closed.theta)
    allowed = -stdtrit(len(runs) - 1, FALSE_ALARM_RATE / 2) * stderr
    trial = three_ways(
        _CASE,
        value,
        precise(_CASE, "one_shot")[0],
        estimate(mean, stderr),
        consistent=bool(abs(mean - float(value)) < allowed),
    )
    pairs = f"{len(runs)} populations of {_POPULATION:,} pairs, split after each step,"
    return _evidence(
        replace(trial, reproduce="kinverify check one-shot-tail"), pairs, stderr / mean
    )


def non_markovian_tail(effort: Effort, not_met: str = TV) -> Evidence:
    value = as_sympy(not_met, energy=closed_form(_CASE).energy)
    run = simulated(effort, "non-markovian", _CASE, pairs=_PAIRS, weighted=True)
    trial = not_met_three_ways(_CASE, value, precise(_CASE, "tv")[0], run)
    trial = replace(trial, reproduce=f"{trial.reproduce} --weighted")
    return _evidence(trial, f"{run.pairs:,} weighted pairs", run.stderr / run.not_met)
