"""Splitting a quadratic potential, and a point of phase space, into independent modes. Exactly.

A rational Hessian has algebraic eigenvalues. What a mode contributes depends only on the inner
products of the projections of x and v on its eigenspace, and these are polynomials in the
eigenvalue. So repeated eigenvalues and modes that the point misses are recognised without any
tolerance, and no eigenvector is ever computed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import prod

from flint import arb, arb_poly, ctx, fmpq, fmpq_mat, fmpq_poly

from kinverify.model.arithmetic import Scalar
from kinverify.model.errors import InputError
from kinverify.model.progress import progress
from kinverify.numeric.balls import rational
from kinverify.numeric.confirmed import NeedsPrecision
from kinverify.numeric.hessians import Hessian
from kinverify.numeric.matrices import Matrix, Vector

MAX_COUPLED_COORDINATES = 200

# A polynomial with rational coefficients, standing for its value at a mode's curvature.
Polynomial = Scalar
_ONE, _NOTHING = fmpq_poly([1]), fmpq_poly([])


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

    @property
    def curvature(self) -> Scalar:
        return self.at(fmpq_poly([0, 1]))

    def at(self, polynomial: Polynomial) -> Scalar:
        """The polynomial's value at the curvature, in a ball."""
        minimal = self.minimal_polynomial
        if minimal.degree() == 1:
            return arb(polynomial(-minimal[0] / minimal[1]))
        roots = _real_roots(tuple(map(int, minimal.numer().coeffs())), ctx.prec)
        return arb_poly(polynomial)(roots[self.root])

    @property
    def points(self) -> tuple[Vector, ...]:
        points = []
        for part in self.components:
            scale = (self.at(part.weight) / self.at(part.divisor)).sqrt()
            if not scale.is_finite():
                raise NeedsPrecision
            points.append((scale * self.at(part.x), scale * self.at(part.v)))
        return tuple(points)


@lru_cache(maxsize=8)
def _real_roots(coefficients: tuple[int, ...], precision: int) -> tuple[Scalar, ...]:
    polynomial, degree = fmpq_poly(list(coefficients)), len(coefficients) - 1
    # Roots are isolated about three times as fast when they lie around zero.
    centre = fmpq(-16 * coefficients[-2] // (degree * coefficients[-1]), 16)
    roots = (root.real for root, _ in polynomial(fmpq_poly([centre, 1])).complex_roots())
    return tuple(root + centre for root in sorted(roots, key=lambda root: root.mid()))


def split_into_modes(
    hessian: Hessian, x: Sequence[Fraction], v: Sequence[Fraction]
) -> tuple[Mode, ...]:
    multiplicities: dict[tuple[fmpq, ...], int] = defaultdict(int)
    pieces: dict[tuple[fmpq, ...], list[tuple[Matrix, Polynomial]]] = defaultdict(list)
    with progress("splitting into modes", hessian.dimension) as advance:
        for block in _coupled_blocks(hessian):
            size = len(block)
            entries = [rational(hessian.entries.get((i, j), 0)) for i in block for j in block]
            matrix = fmpq_mat(size, size, entries)
            point = fmpq_mat([[rational(x[i]), rational(v[i])] for i in block])
            factors = matrix.charpoly().factor()[1]
            minimal = prod((factor for factor, _ in factors), start=_ONE)
            products = _resolvent_numerator(matrix, point, minimal)
            for factor, multiplicity in factors:
                key = tuple((factor / factor.leading_coefficient()).coeffs())
                multiplicities[key] += multiplicity
                pieces[key].append((products, minimal.derivative()))
            advance(size)
    modes = []
    for key, multiplicity in multiplicities.items():
        factor = fmpq_poly(list(key))
        components = _components(pieces[key], factor)
        modes += [Mode(factor, root, multiplicity, components) for root in range(factor.degree())]
    return tuple(modes)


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
                "for exact values; give its eigenvalues as 'diag(...)'",
                "hessian",
            )
        yield block


def _resolvent_numerator(matrix: Scalar, point: Scalar, minimal: Polynomial) -> Matrix:
    """N in point' (z - H)^-1 point = N(z) / minimal(z). The residues are the inner products."""
    moments, image, transposed = [], point, point.transpose()
    for _ in range(minimal.degree()):
        moments.append((transposed * image).entries())
        image = matrix * image
    series = (fmpq_poly(list(entry)) for entry in zip(*reversed(moments), strict=True))
    return Matrix(*((entry * minimal).right_shift(minimal.degree()) for entry in series))


def _components(
    pieces: list[tuple[Matrix, Polynomial]], factor: Polynomial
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
