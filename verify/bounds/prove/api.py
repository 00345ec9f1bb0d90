"""Proofs of a claim on its whole region, which may be open, unbounded or cut out by hypotheses."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kinverify.model.parsing import parse_comparisons
from kinverify.symbolic.algebra.inequalities.prover import LEVELS, WITHOUT_ENVELOPES, Allowance
from kinverify.verify.bounds.problem import Problem, ascending
from kinverify.verify.bounds.prove.attempts import Attempt, ProofSearch
from kinverify.verify.bounds.prove.gap_bounds import gap_arguments
from kinverify.verify.bounds.prove.regularisation import regularisation_arguments

_METHODS = gap_arguments, regularisation_arguments
# The part of the time that is kept for finding out what can be covered, if the whole cannot.
_FOR_PARTS = 0.2
_PARTS = ("gamma*h <= 1", "gamma*h <= 1/16"), ("gamma*h >= 1", "gamma*h >= 16")


def prove(
    problem: Problem,
    seconds: float | None = None,
    *,
    briefly: bool = False,
    work: float = math.inf,
    record: Mapping[str, Any] | None = None,
) -> Attempt:
    """It does not show that the hypotheses can be met.

    With no seconds it tries only closed forms, with no envelopes. `briefly` allows all methods
    a little work each, and `work` in all. With a record, only the arguments that it names are
    tried.
    """
    if seconds is None:
        return ProofSearch(problem, [WITHOUT_ENVELOPES], Allowance()).attempt()
    start, levels = time.monotonic(), LEVELS[:1] if briefly else LEVELS
    if briefly or record is not None:
        only = None if record is None else record["arguments"]
        return ProofSearch(
            problem, levels, Allowance(start + seconds, work), _METHODS, only
        ).attempt()
    whole = ProofSearch(
        problem, levels, Allowance(start + seconds * (1 - _FOR_PARTS)), _METHODS
    ).attempt()
    if whole.verdict is not None or not whole.summary:
        return whole
    return replace(
        whole, summary=f"{whole.summary} {_covered_parts(problem, start + seconds)}".strip()
    )


def _covered_parts(problem: Problem, deadline: float) -> str:
    def is_covered(part: Problem) -> bool:
        halfway = Allowance((time.monotonic() + deadline) / 2)
        return ProofSearch(part, LEVELS[:1], halfway, _METHODS).attempt().verdict is not None

    def assuming(text: str) -> Problem:
        return problem.assuming(ascending(*parse_comparisons(text, "assume")))

    covered = []
    for nested in _PARTS if {"gamma", "h"} <= problem.used else ():
        if largest := next((text for text in nested if is_covered(assuming(text))), None):
            covered.append(f"where `{largest}`")
    potential = problem.potential
    if potential is not None and not potential.is_quadratic:
        quadratics = replace(problem, potential=replace(potential, is_quadratic=True))
        covered += ["for quadratic potentials"] if is_covered(quadratics) else []
    return f"The whole claim is covered {', and '.join(covered)}." if covered else ""
