"""The weak error of one step for a general potential in one dimension, by expanding generators.

An operator is a polynomial in h, gamma, v, the derivatives of U, and two variables that stand for
the derivatives in x and v, which act first.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, reduce
from itertools import pairwise

import sympy

from kinverify.model.flows import Coordinates, Stage
from kinverify.model.schemes import Scheme
from kinverify.symbolic.algebra.factoring import written
from kinverify.symbolic.algebra.ratios import Polynomial, Ratio, coefficients
from kinverify.symbolic.algebra.series import taylor_polynomial
from kinverify.symbolic.algebra.zero_test import Field, vanishes
from kinverify.symbolic.derivations.models import V, X, diffusion_of
from kinverify.symbolic.symbols import ALPHA, GAMMA, SYMBOLS, Expression, H

# No splitting with positive times has a weak order above two, so h^3 holds the leading error.
_TERMS = 4
# U', U'' and so on, as far as three powers of a generator can differentiate.
POTENTIAL = tuple(sympy.Symbol("U" + "'" * k, real=True) for k in range(1, 2 * _TERMS + 1))
_BY_X, _BY_V = sympy.symbols("d_x d_v")


@dataclass(frozen=True)
class WeakError:
    """One step's mean of f, less the diffusion's, is h^(order + 1) times an operator on f."""

    order: int
    # For (i, j), the coefficient of f differentiated i times in x and j times in v.
    terms: dict[tuple[int, int], Expression]


def generator_terms(drift: Expression, noise_rate: Expression) -> dict[tuple[int, int], Expression]:
    """The generator of a diffusion in x, or in x and v, by how often it differentiates in each."""
    by = sympy.Matrix((_BY_X, _BY_V)[: len(drift)])
    operator = sympy.Poly(by.dot(drift) + by.dot(noise_rate * by) / 2, _BY_X, _BY_V)
    return dict(operator.terms())


def generator(scheme: Scheme) -> dict[tuple[int, int], Expression]:
    """The generator of the diffusion that a scheme is to follow, for a general potential."""
    model = diffusion_of(scheme)
    drift = (model.drift * sympy.Matrix((X, V)[: model.drift.rows])).subs(ALPHA * X, POTENTIAL[0])
    return generator_terms(drift, model.noise_rate)


def is_near_identity(scheme: Scheme) -> bool:
    """Whether every sub-flow does nothing in no time, as a fixed refreshment of v does not."""
    stages = set(scheme.stages(GAMMA, H, SYMBOLS))
    return all(vanishes(_cumulants(stage, scheme.state).subs(H, 0)) for stage in stages)


@cache
def weak_error(scheme: Scheme) -> WeakError | None:
    """For a scheme near the identity and without memory. None if its order is above two."""
    stages = scheme.stages(GAMMA, H, SYMBOLS)
    cumulants = {stage: _cumulants(stage, scheme.state) for stage in set(stages)}
    operators = _Operators(cumulants.values())
    of_stage = {
        stage: operators.exponential(operators.read(series), operators.multiply)
        for stage, series in cumulants.items()
    }
    step = reduce(operators.compose, (of_stage[stage] for stage in stages))
    rate = sum(c * _BY_X**i * _BY_V**j for (i, j), c in generator(scheme).items())
    error = step - operators.exponential(operators.read(H * rate), operators.compose)
    for power, part in enumerate(coefficients(error, operators.index[H])):
        if not part.is_zero():
            return WeakError(power - 1, operators.terms(part))
    return None


@cache
def _cumulants(stage: Stage[Expression], state: Coordinates) -> Expression:
    """Their exponential is f's Taylor series, averaged over the stage's Gaussian move."""
    before, by = (sympy.Matrix(pair[: len(state)]) for pair in ((X, V), (_BY_X, _BY_V)))
    pushed = -POTENTIAL[0] * sympy.Matrix(stage.force_column(state))
    move = sympy.Matrix(stage.matrix(0, state)) * before + pushed - before
    spread = by.dot(sympy.Matrix(stage.covariance(state)) * by)
    return taylor_polynomial(by.dot(move) + spread / 2, _TERMS)


class _Operators:
    def __init__(self, formulas: Iterable[Expression]) -> None:
        self.field = Field([H, GAMMA, V, _BY_X, _BY_V, *POTENTIAL, *formulas], {})
        self.index = {variable: k for k, variable in enumerate(self.field.variables)}
        self.read = self.field.polynomial
        self.negligible = self.read(H**_TERMS)

    def terms(self, operator: Polynomial) -> dict[tuple[int, int], Expression]:
        return {
            (i, j): written(self.field, Ratio.of(part))
            for i, in_x in enumerate(coefficients(operator, self.index[_BY_X]))
            for j, part in enumerate(coefficients(in_x, self.index[_BY_V]))
            if not part.is_zero()
        }

    def exponential(self, small: Polynomial, multiply: Callable[..., Polynomial]) -> Polynomial:
        result = term = self.read(1)
        for power in range(1, _TERMS):
            term = multiply(small, term) / power
            result = result + term
        return result

    def multiply(self, first: Polynomial, second: Polynomial) -> Polynomial:
        return first * second % self.negligible

    def by_position(self, operator: Polynomial) -> Polynomial:
        return sum(
            operator.derivative(self.index[lower]) * self.read(higher)
            for lower, higher in pairwise(POTENTIAL)
        )

    def compose(self, outer: Polynomial, inner: Polynomial) -> Polynomial:
        """Leibniz's rule: each derivative in `outer` acts on `inner`'s coefficients, or passes."""
        result, i = self.read(0), 0
        while not (outer.is_zero() or inner.is_zero()):
            left, right, j = outer, inner, 0
            while not (left.is_zero() or right.is_zero()):
                result, j = result + self.multiply(left, right), j + 1
                left = left.derivative(self.index[_BY_V]) / j
                right = right.derivative(self.index[V])
            i += 1
            outer, inner = outer.derivative(self.index[_BY_X]) / i, self.by_position(inner)
        return result
