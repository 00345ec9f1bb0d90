"""The sum of 1/q(k), for a positive exponential polynomial q, by polynomials on segments.

The range is halved until, on each segment, a Taylor polynomial p approximates 1/q. A polynomial
sums in closed form, and the error is checked afterwards: if |1 - p q| <= d on the segment, the
sum of p is within a relative d of the sum wanted. Segments shrink geometrically towards each
near-zero of q, so their number grows as log n. A segment with many oscillations is summed by
residues instead.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from flint import acb, acb_mat, acb_poly, acb_series, arb, arb_poly, arb_series

from kinverify.model.errors import InconclusiveError
from kinverify.model.precision import working_precision
from kinverify.model.progress import Advance, progress
from kinverify.numeric.arithmetic.balls import (
    exponentials,
    nearest_integer,
    reduced_rate,
    series_length,
    within,
)
from kinverify.numeric.arithmetic.confirmed import NeedsPrecision

# Counted in evaluations of one exponential at one step.
MAX_SEGMENT_WORK = 50_000_000
_BLOCK = 64
_PROBE_ORDER = 28
_PROBE_BITS = 128
# Each order of a segment's Taylor series must gain this many bits.
_BITS_PER_ORDER = 1.4
# Residues pay off over this many periods, of this many steps. The floats that find the zeros
# bound the segment's length and decay.
_LEAST_PERIODS, _LEAST_STEPS_PER_PERIOD = 24, 256
_MOST_PERIODS, _MOST_E_FOLDS = 20_000, 300


@dataclass(frozen=True, eq=False)
class Term:
    """The real part of polynomial(k) e^(rate k)."""

    polynomial: acb_poly
    rate: acb

    @staticmethod
    def of(rate: acb, *coefficients: acb) -> "Term":
        return Term(acb_poly(list(coefficients)), reduced_rate(acb(rate)))

    def at(self, offset: arb, stride: arb) -> acb_poly:
        """The factor of e^(rate stride t) when k = offset + stride t."""
        return self.polynomial(acb_poly([offset, stride])) * (self.rate * offset).exp()

    def at_most(self, first: int, last: int) -> arb:
        size = sum(abs(part) * last**degree for degree, part in enumerate(self.polynomial.coeffs()))
        return size * (self.rate.real * first).max(self.rate.real * last).exp()

    def at_least(self, first: int, last: int) -> arb:
        """For a positive constant times a real exponential."""
        exponent = (self.rate.real * first).min(self.rate.real * last)
        return self.polynomial[0].real * exponent.exp()


def reciprocal_sum(terms: Sequence[Term], floors: Sequence[Term], n: int, accuracy: int) -> arb:
    """The sum over k < n of 1 / (sum of the terms), where the sum of the floors is below theirs."""
    if not all(term.rate.is_finite() for term in (*terms, *floors)):
        raise NeedsPrecision
    # A negative eigenvalue alternates in sign. Even and odd steps are smooth on their own.
    stride = 2 if any(abs(term.rate.imag) > 3 for term in terms) else 1
    with progress("summing the one-shot series", n) as advance:
        walk = _Walk(n, accuracy, advance)
        for offset in range(min(stride, n)):
            walk.add(
                [Term.of(t.rate * stride, *t.at(offset, stride).coeffs()) for t in terms],
                [Term.of(t.rate * stride, *t.at(offset, stride).coeffs()) for t in floors],
                (n - offset + stride - 1) // stride,
            )
    return walk.total


@dataclass(frozen=True)
class _Segment:
    first: int
    length: int
    terms: Sequence[Term]
    # The relative change in q from the terms left out.
    neglected: arb
    # q is at least this on the segment.
    floor: arb

    @property
    def last(self) -> int:
        return self.first + self.length - 1


@dataclass
class _Walk:
    n: int
    accuracy: int
    advance: Advance
    total: arb = field(default_factory=arb)
    work: int = 0
    power_sums: dict[int, list[arb]] = field(default_factory=dict)
    # k^power e^(rate k) over one block of steps, for each term and power last summed directly.
    tabulated: list[tuple[Term, int]] = field(default_factory=list)
    table: acb_mat | None = None

    @property
    def tolerance(self) -> arb:
        return arb(2) ** -self.accuracy

    @property
    def order(self) -> int:
        return _order_for(self.accuracy)

    def add(self, terms: Sequence[Term], floors: Sequence[Term], n: int) -> None:
        pending = [self.segment(0, n, terms, floors, arb(0))]
        while pending:
            segment = pending.pop()
            part = self.sum_over(segment)
            if part is not None:
                self.total += part
                self.advance(segment.length)
                continue
            # Lengths that are powers of two share their power sums.
            left = 1 << (segment.length - 1).bit_length() - 1
            halves = (
                self.segment(first, length, segment.terms, floors, segment.neglected)
                for first, length in (
                    (segment.first, left),
                    (segment.first + left, segment.length - left),
                )
            )
            # The half that may hold more goes first, since it can make the other negligible.
            pending += sorted(halves, key=lambda half: half.floor.mid(), reverse=True)

    def segment(
        self,
        first: int,
        length: int,
        terms: Sequence[Term],
        floors: Sequence[Term],
        neglected: arb,
    ) -> _Segment:
        last = first + length - 1
        floor = arb(sum(term.at_least(first, last) for term in floors)).lower()
        if not floor > 0:
            raise NeedsPrecision
        kept, small = [], self.tolerance / len(terms)
        for term in terms:
            share = term.at_most(first, last) / floor
            if share < small:
                neglected = neglected + share
            else:
                kept.append(term)
        self.spend(4 * len(terms))
        return _Segment(first, length, kept, neglected, floor)

    def spend(self, work: int, forecast: int = 0) -> None:
        self.work += work
        if self.work + forecast > MAX_SEGMENT_WORK:
            raise InconclusiveError(
                "the one-shot sum has several frequencies and too many oscillations: it needs "
                f"more than the limit of {MAX_SEGMENT_WORK:,} evaluations"
            )

    def sum_over(self, segment: _Segment) -> arb | None:
        """The sum over a segment, or None if it must be halved."""
        most = segment.length / segment.floor
        if most < self.total * self.tolerance:
            return within(most)
        if segment.length <= 2 * self.order:
            part = self.term_by_term(segment)
        else:
            # A segment that adds little to the total needs fewer digits of its own.
            spared = nearest_integer((self.total / most).lower().max(1).log_base(2))
            part = self.by_polynomial(segment, max(8, self.accuracy - spared))
        if part is None:
            return None
        if not part.is_finite():
            raise NeedsPrecision
        return part * (1 + within(segment.neglected))

    def term_by_term(self, segment: _Segment) -> arb:
        self.spend(segment.length * len(segment.terms))
        shapes = [(term, power) for term in segment.terms for power in range(len(term.polynomial))]
        if shapes != self.tabulated:
            self.tabulated = shapes
            self.table = acb_mat(
                [
                    [k**power * value for k, value in enumerate(exponentials(term.rate, _BLOCK))]
                    for term, power in shapes
                ]
            )
        total = arb(0)
        for first in range(segment.first, segment.last + 1, _BLOCK):
            factors = [part for term in segment.terms for part in term.at(first, 1).coeffs()]
            values = (acb_mat([factors]) * self.table).entries()
            total += sum(1 / value.real for value in values[: segment.last + 1 - first])
        return total

    def by_polynomial(self, segment: _Segment, accuracy: int) -> arb | None:
        """In the variable t = (k - centre) / (length / 2), which stays within [-1, 1]."""
        order, tolerance = _order_for(accuracy), arb(2) ** -accuracy
        half = arb(segment.length) / 2
        reach = max((term.rate * half).abs_upper() for term in segment.terms)
        if not reach.is_finite():
            raise NeedsPrecision
        if reach > self.accuracy / 8:
            self.refuse_endless(segment)
            return self.by_residues(segment, accuracy)
        centre = segment.first + half - 0.5
        factors = [term.at(centre, half) for term in segment.terms]
        probe = _taylor(segment, factors, _PROBE_ORDER)
        middle = probe[0]
        if not middle.rad() < middle * tolerance:
            raise NeedsPrecision
        with working_precision(_PROBE_BITS):
            probe = _reciprocal(probe, _PROBE_ORDER)
        last_orders = sum(abs(probe[_PROBE_ORDER - back].mid()) for back in (1, 2))
        if not last_orders * middle < 2 ** (-_BITS_PER_ORDER * _PROBE_ORDER + 3):
            return None
        self.spend(order * (len(factors) + 4))
        length, tail = _taylor_length(reach, factors, middle * tolerance / 256)
        taylor = _taylor(segment, factors, length)
        # With exact coefficients, the error of this approximation is all in the residual.
        inverse = arb_poly([part.mid() for part in _reciprocal(taylor, order).coeffs()])
        residual = inverse * taylor - 1
        error = _size(residual)
        # Rounding, which widens the result, is no reason to halve the segment.
        if not (error < tolerance or sum(abs(c.mid()) for c in residual.coeffs()) < tolerance):
            return None
        error += tail * _size(inverse)
        moments = self.moments(segment.length)
        total = sum(inverse[2 * j] * moment for j, moment in enumerate(moments))
        return total / (1 + within(error))

    def by_residues(self, segment: _Segment, accuracy: int) -> arb | None:
        rates = [term.rate for term in segment.terms]
        frequency = max(abs(float(rate.imag)) for rate in rates)
        periods = frequency * segment.length / math.tau
        if (
            not _LEAST_PERIODS < periods < _MOST_PERIODS / len(rates)
            or periods * _LEAST_STEPS_PER_PERIOD > segment.length
            or max(abs(float(rate.real)) for rate in rates) * segment.length > _MOST_E_FOLDS
            or any(term.polynomial.degree() > 0 for term in segment.terms)
        ):
            return None
        # NumPy is slow to import, and only this needs it.
        from kinverify.numeric.one_shot.residue_sums import ExponentialSum, sum_by_residues

        self.spend(int(4 * frequency * segment.length * len(rates)))
        factors = [term.at(segment.first, 1)[0] for term in segment.terms]
        return sum_by_residues(ExponentialSum.real_part(factors, rates), segment.length, accuracy)

    def refuse_endless(self, segment: _Segment) -> None:
        """Stop at once if oscillations that outlast this segment would use up the limit."""
        damping = max(abs(float(term.rate.real)) for term in segment.terms)
        if damping * segment.length < 20:
            lasting = min(self.n, self.accuracy / 2 / max(damping, 1 / self.n / self.accuracy))
            frequency = max(abs(float(term.rate.imag)) for term in segment.terms)
            forecast = lasting * min(1, 4 * frequency) * len(segment.terms)
            self.spend(0, max(0, int(forecast) - self.work))

    def moments(self, length: int) -> list[arb]:
        """The sums of the even powers of t, whose generating function is sinh x / sinh(x/L)."""
        if length not in self.power_sums:
            count = (self.order + 1) // 2
            with series_length(count):
                top = [1 / arb.fac_ui(2 * j + 1) for j in range(count)]
                bottom = [part / arb(length) ** (2 * j + 1) for j, part in enumerate(top)]
                series = arb_series(top) / arb_series(bottom)
            self.power_sums[length] = [series[j] * arb.fac_ui(2 * j) for j in range(count)]
        return self.power_sums[length]


def _order_for(accuracy: int) -> int:
    return int(accuracy / _BITS_PER_ORDER) + 8


def _size(polynomial: arb_poly) -> arb:
    """A bound on [-1, 1]."""
    return polynomial(arb(0, 1)).abs_upper()


def _real_and_imaginary(coefficients: Sequence[acb]) -> tuple[arb_poly, arb_poly]:
    return arb_poly([c.real for c in coefficients]), arb_poly([c.imag for c in coefficients])


# Segments of one length share these.
@lru_cache(maxsize=256)
def _exponential(term: Term, steps: int, length: int) -> tuple[arb_poly, arb_poly]:
    """The series of e^(rate t steps/2), cut short."""
    with series_length(length):
        return _real_and_imaginary(acb_series([0, term.rate * steps / 2]).exp().coeffs())


def _taylor(segment: _Segment, factors: Sequence[acb_poly], length: int) -> arb_poly:
    """q on the segment, given the factor of each term's exponential."""
    total = arb_poly([])
    for term, factor in zip(segment.terms, factors, strict=True):
        real, imaginary = _real_and_imaginary(factor.coeffs())
        cosine, sine = _exponential(term, segment.length, length)
        total += real * cosine - imaginary * sine
    return total


def _taylor_length(reach: arb, factors: Sequence[acb_poly], allowed: arb) -> tuple[int, arb]:
    """How many orders of the exponentials leave a tail below `allowed`, and that tail."""
    size = sum(abs(part) for factor in factors for part in factor.coeffs()) * reach.exp()
    length = 8
    while not (tail := size * reach**length / arb.fac_ui(length)) < allowed:
        length += length // 4
    return length, tail


def _reciprocal(polynomial: arb_poly, length: int) -> arb_series:
    with series_length(length):
        return arb_series(polynomial).inv()
