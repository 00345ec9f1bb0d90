"""The energies of `exact` in mpmath's intervals, with Theorem 5.1 summed term by term.

It is a second opinion on the balls: it has no eigenbasis, and no acceleration of the sum. Only the
question of which degenerate case applies, which exact algebra settles, is shared with them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import islice
from math import isqrt
from typing import Any

from flint import arb, ctx, fmpq_mat, fmpq_poly

from kinverify.model.errors import InconclusiveError, InputError
from kinverify.model.progress import progress
from kinverify.numeric.arithmetic.balls import as_fraction
from kinverify.numeric.arithmetic.intervals import Interval, Intervals
from kinverify.numeric.arithmetic.matrices import Matrix, Vector, dot
from kinverify.numeric.arithmetic.rounded import power
from kinverify.numeric.exact.eigenframes import Shape
from kinverify.numeric.exact.exact_zeros import stand_in_kernel
from kinverify.numeric.exact.mode_kernels import GapMotion, NeverMeets, Speed
from kinverify.numeric.exact.pairs import ChainPair
from kinverify.numeric.exact.results import FoundEnergy
from kinverify.numeric.exact.time_varying import MatrixArithmetic
from kinverify.numeric.horizons import Horizon, step_horizons
from kinverify.numeric.quadratics.modes import Mode
from kinverify.numeric.quadratics.reading import Chain

# Steps times modes; and that times the working precision in bits.
MAX_MPMATH_TERMS = 10**6
_MAX_WORK = 10**9
MAX_MPMATH_DEGREE = 30


def _fractions(polynomial: fmpq_poly) -> tuple[Fraction, ...]:
    return tuple(map(as_fraction, polynomial.coeffs()))


@dataclass(frozen=True)
class IntervalMode:
    """One mode's gaps under its kernel. With a `speed`, the gap is that eigenvector."""

    chain: Chain
    mode: Mode
    cases: GapMotion
    speed: Speed | None
    intervals: Intervals
    curvature: Interval

    @cached_property
    def _parameters(self) -> tuple[Interval, Interval, Interval]:
        number = self.intervals.number
        return number(self.chain.gamma), number(self.chain.h), self.curvature

    @cached_property
    def _steps(self) -> tuple[Horizon[Interval], Horizon[Interval]]:
        return step_horizons(self.cases.scheme, *self._parameters, self.intervals)

    @cached_property
    def gaps(self) -> list[Vector[Interval]]:
        if self.speed is not None:
            return [self._eigenvector(self.speed)]

        def at(polynomial: fmpq_poly) -> Interval:
            return self.intervals.polynomial(_fractions(polynomial), self.curvature)

        gaps = []
        for part in self.mode.components:
            scale = self.intervals.root(at(part.weight) / at(part.divisor))
            gaps.append((scale * at(part.x), scale * at(part.v))[: len(self.cases.scheme.visible)])
        return gaps

    def _eigenvector(self, speed: Speed) -> Vector[Interval]:
        intervals, (x, v) = self.intervals, self.cases.eigenvector(speed)
        if x.is_zero() or v.is_zero():
            return intervals.number(int(not x.is_zero())), intervals.number(int(x.is_zero()))
        matrix = stand_in_kernel(self.cases.scheme, *self._parameters, intervals).transition
        value = matrix.trace / 2
        if self.cases.frame.shape is not Shape.CRITICAL:
            # The slow eigenvalue has the sign of the step's trace.
            trace = self._steps[0].transition.trace
            sign = 1 if intervals.ends(trace)[0] > 0 else -1
            root = intervals.where_positive(intervals.root(matrix.discriminant), [sign * trace], "")
            value += (sign if speed == "slow" else -sign) * root / 2
        slope = intervals.narrower(
            (value - matrix.xx) / matrix.xv, lambda: matrix.vx / (value - matrix.vv)
        )
        return intervals.number(1), slope

    def _factor(self, index: int) -> Interval | None:
        """The eigenvalue, if this gap is an eigenvector. Products would lose that it is one."""
        if self.speed is None and not self.cases.is_eigenvector(index):
            return None
        gap = self.gaps[index]
        return dot(gap, self._steps[0].transition.apply(*gap)) / dot(gap, gap)

    def energy(self, n: int) -> Interval:
        intervals, (first, later) = self.intervals, self._steps
        if self.cases.motion(n, self.speed) is None:
            return intervals.number(0)
        whole = first.then(power(later, n - 1)) if n > 1 else first
        is_singular = self.cases.gramian_is_singular(n)

        def energy_of(index: int) -> Interval:
            gap, factor = self.gaps[index], self._factor(index)
            mean = whole.transition.apply(*gap) if factor is None else [factor**n * z for z in gap]
            if is_singular:
                # The noise keeps to one line, and the mean lies on it.
                return dot(mean, mean) / whole.gramian.trace
            form = intervals.narrower(
                whole.numerator.form(*gap), lambda: whole.gramian.adjugate.form(*mean)
            )
            return form / whole.determinant

        return sum(map(energy_of, range(len(self.gaps))))

    def step_energies(self, n: int) -> Iterator[Iterator[Interval]]:
        """For each gap, |B^-1 A^k gap|^2 for k from 1 to n."""
        step, root = self._steps[0], self.intervals.root
        noise, spread = step.gramian, root(step.gramian.xx)
        if noise.size == 1:
            whiten = Matrix(1 / spread)
        else:
            rest = root(step.determinant / noise.xx)
            whiten = Matrix(1 / spread, 0, -noise.xv / noise.xx / rest, 1 / rest)

        def energies(gap: Vector[Interval], factor: Interval | None) -> Iterator[Interval]:
            # Intervals widen over many single products, and stay narrow under repeated squaring.
            matrix = step.transition if factor is None else Matrix.diagonal([factor] * noise.size)
            stride = isqrt(n)
            near = [whiten @ matrix.power(k + 1) for k in range(stride)]
            for start in range(0, n, stride):
                far = matrix.power(start).apply(*gap)
                for product in near[: n - start]:
                    first, *others = (part**2 for part in product.apply(*far))
                    yield sum(others, first)

        return (energies(gap, self._factor(index)) for index, gap in enumerate(self.gaps))


class PairInMpmath(ChainPair):
    def _modes(self, intervals: Intervals) -> list[IntervalMode]:
        roots_of, modes = cache(intervals.real_roots), []
        for mode, cases in zip(self.modes, self.kernels, strict=True):
            minimal = _fractions(mode.minimal_polynomial)
            if len(minimal) > MAX_MPMATH_DEGREE + 1:
                raise InputError(
                    f"couples more than {MAX_MPMATH_DEGREE} coordinates, the limit for mpmath",
                    "hessian",
                )
            if len(minimal) == 2:
                curvature = intervals.number(-minimal[0] / minimal[1])
            else:
                curvature = roots_of(minimal)[mode.root]
            modes.append(IntervalMode(self.chain, mode, cases, self.speed, intervals, curvature))
        return modes

    def eigenvector_entry(self, speed: Speed, index: int) -> arb:
        intervals = Intervals(ctx.prec)
        return intervals.ball_of(self._modes(intervals)[0].gaps[0][index])

    def energy(self, n: int, accuracy: int) -> FoundEnergy[Interval]:
        intervals = Intervals(ctx.prec)
        try:
            total = sum(mode.energy(n) for mode in self._modes(intervals))
        except NeverMeets:
            return FoundEnergy(None, intervals, intervals.ball_of)
        return FoundEnergy(total, intervals, intervals.ball_of)

    def reciprocal_of_theta(self, n: int, accuracy: int) -> FoundEnergy[Interval]:
        """Theta_n is the sum over k <= n of 1 / |B^-1 A^k gap|^2."""
        intervals, terms = Intervals(ctx.prec), n * len(self.modes)
        if terms > MAX_MPMATH_TERMS:
            raise InconclusiveError(
                f"mpmath sums Theorem 5.1 term by term, to the limit of {MAX_MPMATH_TERMS:,} steps "
                "times modes; the default arithmetic goes further"
            )
        if terms * intervals.bits > _MAX_WORK:
            raise InconclusiveError("Theorem 5.1 has too many terms for mpmath at this precision")
        gaps = [gap for mode in self._modes(intervals) for gap in mode.step_energies(n)]
        steps, theta = zip(*gaps, strict=True), intervals.number(0)
        with progress("summing the one-shot series", n) as advance:
            while block := list(islice(steps, 1000)):
                for first, *others in block:
                    theta += 1 / sum(others, first)
                intervals.where_positive(theta, [theta, 1 / theta], "")
                advance(len(block))
        return FoundEnergy(1 / theta, intervals, intervals.ball_of)


def interval_matrices(bits: int) -> MatrixArithmetic[Interval]:
    """For a chain that is given by its matrices."""
    intervals = Intervals(bits)

    def convert(matrix: fmpq_mat) -> Any:
        rows = [[as_fraction(entry) for entry in row] for row in matrix.tolist()]
        return intervals.context.matrix([list(map(intervals.number, row)) for row in rows])

    def inverse_form(covariance: Any, mean: Any) -> Interval:
        """By symmetric elimination, one square for each coordinate."""
        rows = [[*row, mean[i]] for i, row in enumerate(covariance.tolist())]
        total = intervals.number(0)
        while rows:
            (pivot, *top), *rest = rows
            total += top[-1] ** 2 / pivot
            rows = [
                [entry - row[0] / pivot * above for entry, above in zip(row[1:], top, strict=True)]
                for row in rest
            ]
        return total

    return MatrixArithmetic(intervals, convert, inverse_form, intervals.ball_of)
