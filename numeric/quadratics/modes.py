"""Splitting a quadratic potential, and a point of phase space, into independent modes. Exactly.

A rational Hessian has algebraic eigenvalues. What a mode contributes depends only on the inner
products of the projections of x and v on its eigenspace, and these are polynomials in the
eigenvalue. So repeated eigenvalues and modes that the point misses are recognised without any
tolerance, and no eigenvector is ever computed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import log10, prod
from typing import TypeAlias

from flint import arb, fmpq, fmpq_mat, fmpq_poly, fmpz, fmpz_poly

from kinverify.model.errors import InputError
from kinverify.model.progress import progress
from kinverify.numeric.arithmetic.balls import rational
from kinverify.numeric.arithmetic.confirmed import NeedsPrecision
from kinverify.numeric.arithmetic.matrices import Matrix, Vector
from kinverify.numeric.quadratics.eigenvalues import ConjugateRoots, cluster_centre
from kinverify.numeric.quadratics.hessians import Hessian

MAX_COUPLED_COORDINATES = 200
# A block's coordinates, times the digits of its largest entry over a common denominator.
MAX_BLOCK_DIGITS = 30_000

# A polynomial with rational coefficients, standing for its value at a mode's curvature.
Polynomial: TypeAlias = fmpq_poly
_Coefficients: TypeAlias = tuple[fmpz, ...]
_NOTHING, _ONE, _VARIABLE = fmpq_poly([]), fmpq_poly([1]), fmpq_poly([0, 1])


@dataclass(frozen=True)
class Component:
    """One coordinate of a mode: the point (x, v) times sqrt(weight / divisor)."""

    x: Polynomial
    v: Polynomial
    weight: Polynomial
    divisor: Polynomial


@dataclass(frozen=True)
class Mode:
    """An eigenspace of the Hessian. A rotation leaves at most two of its coordinates non-zero."""

    minimal_polynomial: Polynomial
    # Which of that polynomial's roots is the curvature, counted from the least.
    root: int
    multiplicity: int
    components: tuple[Component, ...]
    conjugates: ConjugateRoots = field(compare=False)

    @property
    def curvature(self) -> arb:
        return self.at(_VARIABLE)

    def at(self, polynomial: Polynomial) -> arb:
        """The polynomial's value at the curvature, in a ball."""
        minimal = self.minimal_polynomial
        if minimal.degree() == 1:
            return arb(polynomial(-minimal[0] / minimal[1]))
        return self.conjugates.values(polynomial)[self.root]

    @property
    def points(self) -> tuple[Vector[arb], ...]:
        points = []
        for part in self.components:
            scale = (self.at(part.weight) / self.at(part.divisor)).sqrt()
            if not scale.is_finite():
                raise NeedsPrecision
            points.append((scale * self.at(part.x), scale * self.at(part.v)))
        return tuple(points)


def split_into_modes(
    hessian: Hessian, x: Sequence[Fraction], v: Sequence[Fraction]
) -> tuple[Mode, ...]:
    multiplicities: dict[_Coefficients, int] = defaultdict(int)
    pieces: dict[_Coefficients, list[tuple[Matrix[Polynomial], Polynomial]]] = defaultdict(list)
    centres: dict[_Coefficients, Fraction] = {}
    with progress("splitting into modes", hessian.dimension) as advance:
        for block in _coupled_blocks(hessian):
            size = len(block)
            entries = [rational(hessian.entries.get((i, j), 0)) for i in block for j in block]
            matrix = fmpq_mat(size, size, entries)
            _refuse_long_entries(entries, size)
            point = fmpq_mat([[rational(x[i]), rational(v[i])] for i in block])
            factors = list(_characteristic_factors(matrix))
            minimal = prod((factor for factor, _ in factors), start=_ONE)
            products = _resolvent_numerator(matrix, point, minimal)
            centre = cluster_centre(entries, size)
            for factor, multiplicity in factors:
                key = tuple(factor.numer().coeffs())
                multiplicities[key] += multiplicity
                centres[key] = centre
                pieces[key].append((products, minimal.derivative()))
            advance(size)
    modes = []
    for key, multiplicity in multiplicities.items():
        factor = fmpq_poly(list(key))
        components = _components(pieces[key], factor)
        conjugates = ConjugateRoots(factor, centres[key])
        modes += [
            Mode(factor, root, multiplicity, components, conjugates)
            for root in range(factor.degree())
        ]
    return tuple(modes)


def _characteristic_factors(matrix: fmpq_mat) -> Iterator[tuple[Polynomial, int]]:
    """Each in its least whole coefficients, and with its multiplicity."""
    # The monic polynomial of a matrix of whole numbers is the quicker to factor.
    whole, unit = matrix.numer_denom()
    for factor, multiplicity in whole.charpoly().factor()[1]:
        scaled = factor(fmpz_poly([0, unit]))
        yield fmpq_poly(scaled // scaled.content()), multiplicity


def _coupled_blocks(hessian: Hessian) -> Iterator[list[int]]:
    neighbours = defaultdict(list)
    for row, column in hessian.entries:
        neighbours[row].append(column)
    seen: set[int] = set()
    for first in range(hessian.dimension):
        if first in seen:
            continue
        block = [first]
        seen.add(first)
        for row in block:
            block += [column for column in neighbours[row] if column not in seen]
            seen.update(neighbours[row])
        if len(block) > MAX_COUPLED_COORDINATES:
            raise InputError(
                f"couples {len(block)} coordinates, past the limit of {MAX_COUPLED_COORDINATES} "
                "for exact values; change to its eigenbasis, and give it as 'diag(...)'",
                "hessian",
            )
        yield block


def _refuse_long_entries(entries: Sequence[fmpq], size: int) -> None:
    """The characteristic polynomial is exact, so its cost grows with the entries' length."""
    largest, denominator = max(map(abs, entries)), fmpz(1)
    for divisor in {entry.denom() for entry in entries} if size > 1 else ():
        denominator = denominator.lcm(divisor)
        if size * (largest * denominator).floor().bit_length() * log10(2) > MAX_BLOCK_DIGITS:
            raise InputError(
                f"spans more than {MAX_BLOCK_DIGITS // size:,} digits, the limit for {size} "
                "coupled coordinates; round its entries to fewer decimal places",
                "hessian",
            )


def _resolvent_numerator(
    matrix: fmpq_mat, point: fmpq_mat, minimal: Polynomial
) -> Matrix[Polynomial]:
    """N in point' (z - H)^-1 point = N(z) / minimal(z). The residues are the inner products."""
    # Whole numbers multiply without the cost of cancelling common factors.
    (whole, unit), (image, divisor) = matrix.numer_denom(), point.numer_denom()
    moments, degree = [], minimal.degree()
    for power in range(degree):
        # H is symmetric, so each side of the product takes half of the power.
        earlier, image = image, whole * image if power % 2 else image
        moments.append((earlier.transpose() * image * unit ** (degree - 1 - power)).entries())
    xx, xv, _, vv = (fmpq_poly(list(entry)) for entry in zip(*reversed(moments), strict=True))
    denominator = divisor**2 * unit ** (degree - 1)
    xx, xv, vv = ((entry * minimal).right_shift(degree) / denominator for entry in (xx, xv, vv))
    return Matrix(xx, xv, xv, vv)


def _components(
    pieces: list[tuple[Matrix[Polynomial], Polynomial]], factor: Polynomial
) -> tuple[Component, ...]:
    """Factor the matrix of inner products, summed over the blocks, as L D L'."""
    products, divisor = Matrix(_NOTHING, _NOTHING, _NOTHING, _NOTHING), _ONE
    for numerator, slope in pieces:
        total = products.scaled(slope) + numerator.scaled(divisor)
        products = Matrix(*(entry % factor for row in total.rows for entry in row))
        divisor = divisor * slope % factor
    if products.xx == 0:
        return () if products.vv == 0 else (Component(_NOTHING, _ONE, products.vv, divisor),)
    divisor *= products.xx
    first = Component(products.xx, products.xv, _ONE, divisor)
    rest = products.determinant % factor
    return (first,) if rest == 0 else (first, Component(_NOTHING, _ONE, rest, divisor))
