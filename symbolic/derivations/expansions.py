"""A scheme's step for small h, and steps of a derivation that are proved by expansion."""

from functools import cache

import numpy as np
import sympy

from kinverify.model.flows import Rows
from kinverify.model.schemes import Scheme
from kinverify.symbolic.algebra.factoring import written
from kinverify.symbolic.algebra.ratios import Ratio
from kinverify.symbolic.algebra.series import taylor, taylor_polynomial
from kinverify.symbolic.algebra.zero_test import Definitions, Field, Value
from kinverify.symbolic.closed_forms import VisibleStep
from kinverify.symbolic.derivations.checked_steps import difference
from kinverify.symbolic.derivations.steps import Sentence, Step
from kinverify.symbolic.equations import Equation, text
from kinverify.symbolic.errors import ExpansionError, ProofError
from kinverify.symbolic.symbols import (
    ALPHA,
    GAMMA,
    SYMBOLS,
    Expression,
    H,
    MatrixRemainder,
    Remainder,
)

SERIES = "an exact Taylor expansion"
KNOWN_TERMS = 7


@cache
def _expanded(rows: Rows[Expression]) -> Expression:
    return taylor_polynomial(sympy.ImmutableMatrix(rows), KNOWN_TERMS)


@cache
def truncated(scheme: Scheme) -> VisibleStep | None:
    """The step up to a remainder O(h^KNOWN_TERMS), which is quick for long words.

    None if a sub-flow has no expansion in whole powers of h, with polynomial coefficients.
    """
    stages, state = scheme.stages(GAMMA, H, SYMBOLS), scheme.state
    try:
        series = {
            stage: (_expanded(stage.matrix(ALPHA, state)), _expanded(stage.covariance(state)))
            for stage in set(stages)
        }
    except ExpansionError:
        return None
    matrices = [matrix for both in series.values() for matrix in both]
    field = Field([H, GAMMA, ALPHA, *matrices], {})
    if not all(entry.bottom.is_constant() for m in matrices for entry in field.value(m).flat):
        return None
    negligible = field.polynomial(H**KNOWN_TERMS)
    truncate = np.frompyfunc(lambda polynomial: polynomial % negligible, 1, 1)

    def read(matrix: Expression) -> Value:
        return np.fromiter(map(field.polynomial, matrix), dtype=object).reshape(matrix.shape)

    kernels = {stage: tuple(map(read, both)) for stage, both in series.items()}
    transition, covariance = kernels[stages[0]]
    for matrix, spread in (kernels[stage] for stage in stages[1:]):
        transition = truncate(matrix @ transition)
        covariance = truncate(matrix @ covariance @ matrix.T + spread)
    whole = (written(field, np.frompyfunc(Ratio.of, 1, 1)(m)) for m in (transition, covariance))
    return VisibleStep.of(scheme, *whole)


def first_term(
    expression: Expression, definitions: Definitions, terms: int
) -> tuple[int, Expression] | None:
    """The first power of h below h^terms whose coefficient is not zero, and that coefficient."""
    for power, coefficient in enumerate(taylor(expression, definitions, terms)):
        if any(entry != 0 for entry in (coefficient if coefficient.is_Matrix else [coefficient])):
            return power, coefficient
    return None


def require_small(expression: Expression, definitions: Definitions, power: int) -> None:
    if first_term(expression, definitions, power):
        raise ProofError(f"could not prove that {text(expression)} = O(h^{power})")


def by_expansion(sentence: Sentence, definitions: Definitions, *equations: Equation) -> Step:
    """Prove equations whose right sides end in a remainder."""
    for equation in equations:
        left, right = equation.sides
        (remainder,) = right.atoms(Remainder, MatrixRemainder)
        known = {**definitions, remainder: sympy.ZeroMatrix(*right.shape) if right.is_Matrix else 0}
        require_small(difference(left, right), known, int(sympy.degree(remainder.args[0], H)))
    return Step(sentence, equations, SERIES)
