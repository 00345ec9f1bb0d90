"""Theta_n of Theorem 5.1: the sum over k <= n of 1 / |B^-1 A^k gap|^2, in balls."""

from collections.abc import Sequence

from flint import acb, arb

from kinverify.numeric.arithmetic.balls import any_logarithm
from kinverify.numeric.arithmetic.confirmed import NeedsPrecision
from kinverify.numeric.arithmetic.matrices import IDENTITY, Matrix
from kinverify.numeric.exact.eigenframes import Motion, Shape
from kinverify.numeric.one_shot.lambert_sums import oscillates, oscillating_sum
from kinverify.numeric.one_shot.segment_sums import Term, reciprocal_sum

# Up to this many steps, the recursion is quicker than any acceleration, and its balls stay narrow.
_FEW_STEPS = 32
# Without knowing whether the eigenvalues coincide, only the recursion is available.
_MAX_RECURSION_STEPS = 100_000
# Over a shorter arc, the two ends of the Abel-Plana formula cancel.
_LEAST_ANGLE = 1e-12


def theta(motions: Sequence[Motion[arb]], n: int, accuracy: int) -> arb:
    """Encloses Theta_n, with truncation errors of a relative 2^-accuracy or so."""
    if n <= _FEW_STEPS or any(motion.shape is Shape.UNKNOWN for motion in motions):
        if n > _MAX_RECURSION_STEPS:
            raise NeedsPrecision
        return _by_recursion(motions, n)
    expansions = [_EXPANSIONS[motion.shape](motion, n) for motion in motions]
    terms = [term for own_terms, _ in expansions for term in own_terms]
    if [motion.shape for motion in motions] == [Shape.ROTATION]:
        mean, swing = terms
        growth, frequency = -mean.rate.real, swing.rate.imag
        if oscillates(growth, frequency) and abs(frequency) * n > _LEAST_ANGLE:
            return oscillating_sum(
                growth, mean.polynomial[0].real, swing.polynomial[0], frequency, n, accuracy
            )
    floors = [floor for _, own_floors in expansions for floor in own_floors]
    return reciprocal_sum(terms, floors, n, accuracy)


def _by_recursion(motions: Sequence[Motion[arb]], n: int) -> arb:
    energies = [arb(0)] * n
    for motion in motions:
        weight = motion.step.covariance.inverse
        for start in range(0, n, _FEW_STEPS):
            # Balls widen over many single products, and stay narrow under repeated squaring.
            leap = motion.step.transition.power(start)
            for gap in motion.gaps:
                gap = leap.apply(*gap)
                for k in range(start, min(n, start + _FEW_STEPS)):
                    energies[k] += weight.form(*gap)
                    gap = motion.step.transition.apply(*gap)
    return sum(1 / energy for energy in energies)


# Each expansion gives a step's energy as exponentials in k, and a simpler lower bound on it: the
# energy of one eigen-coordinate alone, which is below that of the pair.
Expansion = tuple[list[Term], list[Term]]


def _diagonal(motion: Motion[arb], n: int) -> Expansion:
    covariance, weight = motion.step.covariance, motion.step.covariance.inverse
    slow, fast = motion.step.transition.xx, motion.step.transition.vv
    moments = _second_moments(motion)
    terms, floors = [], []
    for value, moment, own_weight, variance in (
        (slow, moments.xx, weight.xx, covariance.xx),
        (fast, moments.vv, weight.vv, covariance.vv),
    ):
        if not moment.is_zero():
            rate = (value * value).log()
            terms.append(Term.of(rate, own_weight * moment))
            floors.append(Term.of(rate, moment / variance / 2))
    if not moments.xv.is_zero():
        terms.append(Term.of(any_logarithm(slow * fast), 2 * weight.xv * moments.xv))
    return terms, floors


def _rotation(motion: Motion[arb], n: int) -> Expansion:
    covariance, weight = motion.step.covariance, motion.step.covariance.inverse
    rate = 2 * any_logarithm(acb(motion.step.transition.xx, motion.step.transition.vx))
    moments = _second_moments(motion)
    swing = acb((weight.xx - weight.vv) / 2, -weight.xv) * acb(
        moments.xx - moments.vv, 2 * moments.xv
    )
    terms = [Term.of(rate.real, weight.trace * moments.trace / 2), Term.of(rate, swing)]
    return terms, [Term.of(rate.real, moments.trace / covariance.trace)]


def _critical(motion: Motion[arb], n: int) -> Expansion:
    """A^k = value^k (I + k N), where N^2 = 0. The inverse, I - k N, gives the lower bound."""
    covariance, weight = motion.step.covariance, motion.step.covariance.inverse
    value = motion.step.transition.trace / 2
    shear = motion.step.transition.scaled(1 / value) - IDENTITY
    moments = _second_moments(motion)
    constant = (weight @ moments).trace
    linear = 2 * (weight @ shear @ moments).trace
    quadratic = (weight @ shear.carry(moments)).trace
    stretch = 2 + 2 * n * n * (weight @ shear.carry(covariance)).trace
    rate = (value * value).log()
    return [Term.of(rate, constant, linear, quadratic)], [Term.of(rate, constant / stretch)]


def _second_moments(motion: Motion[arb]) -> Matrix[arb]:
    mixed = sum(x * v for x, v in motion.gaps)
    return Matrix(
        sum(x * x for x, _ in motion.gaps), mixed, mixed, sum(v * v for _, v in motion.gaps)
    )


_EXPANSIONS = {Shape.DIAGONAL: _diagonal, Shape.ROTATION: _rotation, Shape.CRITICAL: _critical}
