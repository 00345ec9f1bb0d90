"""Exact tools that the catalogue's proofs share. Importing this module loads SymPy."""

import sympy

from kinverify.model.parsing import parse_formula
from kinverify.symbolic.formulas import to_sympy
from kinverify.symbolic.symbols import Expression

_HIGHEST_ORDER = 16


def as_sympy(formula: str, **names: Expression) -> Expression:
    """A formula of a statement, so that what is printed is what is proved."""
    return to_sympy(parse_formula(formula, "statement"), names)


def normal_density(x: Expression, variance: Expression = 1) -> Expression:
    return sympy.exp(-(x**2) / (2 * variance)) / sympy.sqrt(2 * sympy.pi) / sympy.sqrt(variance)


def limit_at_zero(expression: Expression, variable: Expression) -> Expression:
    """The limit of a quotient of analytic functions, by l'Hôpital's rule; NaN if none is found.

    >>> t = sympy.Symbol("t")
    >>> limit_at_zero((1 - sympy.exp(-2 * t)) / t, t)
    2
    """
    top, bottom = map(sympy.expand, expression.as_numer_denom())
    for _ in range(_HIGHEST_ORDER):
        above, below = (sympy.expand(part.subs(variable, 0)) for part in (top, bottom))
        if above != 0 or below != 0:
            return sympy.factor(above / below)
        top, bottom = top.diff(variable), bottom.diff(variable)
    return sympy.nan


def erf_is_below(slope: Expression) -> bool:
    """Whether erf(x) <= slope x for all x >= 0: equal at 0, and the margin is convex from there."""
    x = sympy.Symbol("x", positive=True)
    margin = slope * x - sympy.erf(x)
    starts_rising = margin.subs(x, 0) == 0 and margin.diff(x).subs(x, 0).is_nonnegative
    return bool(starts_rising and margin.diff(x, 2).is_positive)


def inverse_form(matrix: Expression, vector: Expression) -> Expression:
    """vector' matrix^-1 vector, for a 2x2 matrix, with nothing simplified."""
    (a, b), (c, d) = matrix.tolist()
    x, v = vector
    return (d * x**2 - (b + c) * x * v + a * v**2) / (a * d - b * c)
