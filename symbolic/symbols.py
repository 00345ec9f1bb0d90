"""The symbols that derivations share, and SymPy as an arithmetic for the model."""

from fractions import Fraction
from typing import Any, TypeAlias

import sympy
from sympy import ImmutableMatrix, MatrixSymbol, Symbol

from kinverify.model.arithmetic import Arithmetic

# A scalar or a matrix, explicit or named. SymPy ships no types.
Expression: TypeAlias = Any

GAMMA, H, T = sympy.symbols("gamma h t", positive=True)
ALPHA = Symbol("alpha", real=True)
N, K = sympy.symbols("n k", integer=True, positive=True)
TRACE, DET = sympy.symbols("tau delta", real=True)
MU_PLUS, MU_MINUS, MU = Symbol("mu_+"), Symbol("mu_-"), Symbol("mu")
LAMBDA_PLUS, LAMBDA_MINUS, LAMBDA = Symbol("lambda_+"), Symbol("lambda_-"), Symbol("lambda")

A, Q, S, M, GRAMIAN = (MatrixSymbol(name, 2, 2) for name in ("A", "Q", "S", "M", "G_n"))
ONE, ZERO = sympy.Identity(2), sympy.ZeroMatrix(2, 2)


class _Unevaluated(sympy.Expr):  # type: ignore[misc]
    """A scalar that SymPy leaves as it is written."""

    is_commutative = True


class Inner(_Unevaluated):
    """The inner product of two columns, as a scalar."""


class Exponential(_Unevaluated):
    """The exponential of a matrix or of an operator, left unevaluated."""


class Remainder(sympy.Function):  # type: ignore[misc]
    """O(argument) as h falls to 0. Unlike SymPy's `Order`, it absorbs no other term."""


class Applied(_Unevaluated):
    """An operator, then what it acts on, kept in that order."""


class Call(_Unevaluated):
    """A symbol for a function, then its arguments."""


class InOrder(_Unevaluated):
    """A sum kept as it is written. Each term is a tuple of a coefficient and its factors."""


class Differential(sympy.Function):  # type: ignore[misc]
    """dX in a stochastic differential equation."""


class Density(sympy.Function):  # type: ignore[misc]
    """The standard normal density."""


class MatrixRemainder(sympy.MatrixExpr):  # type: ignore[misc]
    """A square matrix whose entries are O(first argument), of the size that the second gives."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.args[1], self.args[1]


def pair(first: Expression, second: Expression) -> Expression:
    """A vector written in a line, for use in a sentence."""
    return sympy.Tuple(first, second)


def squared_norm(vector: Expression) -> Expression:
    return Inner(vector, vector)


def column(*entries: Expression) -> Expression:
    return ImmutableMatrix(entries)


def squares(names: str, size: int) -> list[Expression]:
    """A symbol for a square matrix, for each of the names."""
    return [MatrixSymbol(name, size, size) for name in names.split()]


def columns(names: str, size: int) -> list[Expression]:
    return [MatrixSymbol(name, size, 1) for name in names.split()]


def named_entries(letter: str, size: int = 2, *, symmetric: bool = False) -> Expression:
    """The matrix of the symbols a_11, a_12 and so on."""

    def entry(row: int, col: int) -> Expression:
        first, second = sorted((row, col)) if symmetric else (row, col)
        return Symbol(f"{letter}_{first + 1}{second + 1}", real=True)

    return ImmutableMatrix(size, size, entry)


def product(*factors: Expression) -> Expression:
    """A matrix product that keeps the form in which it is written."""
    return sympy.MatMul(*factors)


def total(*terms: Expression) -> Expression:
    """A matrix sum that keeps the order in which it is written."""
    return sympy.MatAdd(*terms)


def minus(*factors: Expression) -> Expression:
    return product(-1, *factors)


def sandwich(outer: Expression, inner: Expression) -> Expression:
    return product(outer, inner, sympy.Transpose(outer))


def symmetrised(left: Expression, right: Expression) -> Expression:
    """left right + right' left'. A plain symbol on the right is taken to be symmetric."""
    turned = right.arg if isinstance(right, sympy.Transpose) else right
    factors = left.args if isinstance(left, sympy.MatMul) else (left,)
    return total(product(*factors, right), product(turned, *map(sympy.Transpose, factors[::-1])))


class Symbols(Arithmetic[Expression]):
    def number(self, value: Fraction | int) -> Expression:
        return sympy.Rational(value.numerator, value.denominator)

    def exp(self, z: Expression) -> Expression:
        return sympy.exp(z)

    def sqrt(self, z: Expression) -> Expression:
        return sympy.sqrt(z)


SYMBOLS = Symbols()
