"""The irrational eigenvalues of a Hessian, and the values of polynomials at them, in balls."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

from flint import arb, arb_poly, ctx, fmpq, fmpq_poly

from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.balls import exact_fraction, rational
from kinverify.numeric.arithmetic.real_roots import real_roots

_LEAST_CLUSTERED = 12


@dataclass(frozen=True, eq=False)
class ConjugateRoots:
    """The roots of one irreducible polynomial, measured from a centre.

    Near a cluster of roots a polynomial cancels some 50 bits for each of them. Written exactly in
    the distance from the cluster, it does not.
    """

    minimal: fmpq_poly
    centre: Fraction
    _known: list[tuple[fmpq_poly, int, list[arb]]] = field(default_factory=list)

    def values(self, polynomial: fmpq_poly) -> list[arb]:
        for known, precision, values in self._known:
            if precision == ctx.prec and known == polynomial:
                return values
        roots, bits = real_roots(self._coefficients, ctx.prec)
        with working_precision(bits):
            shifted = self._shifted(polynomial)
            numerator = arb_poly(shifted.numer())
            values = [numerator(root) / shifted.denom() for root in roots]
        values = [+value for value in values]
        self._known.append((polynomial, ctx.prec, values))
        return values

    def _shifted(self, polynomial: fmpq_poly) -> fmpq_poly:
        return polynomial(fmpq_poly([rational(self.centre), 1]))

    @cached_property
    def _coefficients(self) -> tuple[int, ...]:
        return tuple(map(int, self._shifted(self.minimal).numer().coeffs()))


def cluster_centre(entries: Sequence[fmpq], size: int) -> Fraction:
    """The middle of the tightest quarter of the eigenvalues, if they agree to many digits."""
    if size < _LEAST_CLUSTERED:
        return Fraction(0)
    # NumPy is slow to import, and small blocks do without it.
    import numpy as np

    unit = arb(max(map(abs, entries)))
    matrix = np.reshape([float(entry / unit) for entry in entries], (size, size))
    values, span = np.linalg.eigvalsh(matrix), size // 4
    widths = values[span:] - values[:-span]
    if widths.min() > 1e-6:
        return Fraction(0)
    middle = arb(values[widths.argmin() + span // 2]) * unit
    return exact_fraction(middle.mid())
