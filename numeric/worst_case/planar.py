"""Norms and eigenvalues of 2x2 matrices of balls, real or complex."""

from collections.abc import Sequence

import numpy as np
from flint import acb, acb_mat, arb, arb_mat

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.arithmetic.matrices import Matrix


def to_flint(matrix: Matrix[arb]) -> arb_mat:
    return arb_mat(2, 2, matrix.entries)


def to_floats(*matrices: arb_mat) -> Floats:
    """All divided by one number, so that none overflows."""
    entries = [entry for matrix in matrices for entry in matrix.entries()]
    size = max(entry.abs_upper() for entry in entries)
    return np.array([float(entry / size) if size > 0 else 0.0 for entry in entries]).reshape(
        -1, 2, 2
    )


def inverse(matrix: arb_mat) -> arb_mat:
    """Not finite, if the balls allow a singular matrix."""
    a, b, c, d = matrix.entries()
    return arb_mat(2, 2, [d, -b, -c, a]) * (1 / (a * d - b * c))


def cholesky(a: arb, b: arb, c: arb) -> arb_mat:
    """R, with |R z|^2 = a x^2 + 2 b x v + c v^2."""
    return arb_mat([[a, b], [0, (a * c - b * b).sqrt()]]) / a.sqrt()


def operator_norm(matrix: arb_mat) -> arb:
    a, b, c, d = matrix.entries()
    return (abs(acb(a + d, c - b)) + abs(acb(a - d, c + b))) / 2


def largest_eigenpair(matrix: acb_mat) -> tuple[arb, acb_mat]:
    """The spectral radius, and about an eigenvector that has it, as a column."""
    a, b, c, d = matrix.entries()
    square = (a - d) * (a - d) + 4 * b * c
    # Either root serves, so keep away from the branch cut.
    root = square.sqrt() if square.real.mid() > 0 else (-square).sqrt() * acb(0, 1)
    values = ((a + d + root) / 2, (a + d - root) / 2)
    value = max(values, key=lambda value: abs(value).mid())
    columns = (acb_mat(2, 1, pair).mid() for pair in ((b, value - a), (value - d, c)))
    column = max(columns, key=lambda column: length(column).mid())
    return abs(values[0]).max(abs(values[1])), column if length(column) > 0 else acb_mat([[1], [0]])


def length(column: acb_mat) -> arb:
    return abs(acb(*map(abs, column.entries())))


def stretch(matrix: acb_mat, frame: arb_mat) -> tuple[arb, acb_mat]:
    """The operator norm in |frame z|, and about a vector that attains it."""
    back = acb_mat(inverse(frame))
    seen = acb_mat(frame) * matrix * back
    square, column = largest_eigenpair(seen.conjugate().transpose() * seen)
    return square.nonnegative_part().sqrt(), back * column


def product(factors: Sequence[acb_mat]) -> acb_mat:
    """The first acts first. Multiplying in pairs keeps the balls narrow."""
    if len(factors) < 2:
        return factors[0] if factors else acb_mat([[1, 0], [0, 1]])
    middle = len(factors) // 2
    return product(factors[middle:]) * product(factors[:middle])
