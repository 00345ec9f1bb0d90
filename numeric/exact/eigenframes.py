"""A gap under a linear kernel, in coordinates where long horizons cancel nothing.

The energy and the one-shot sum are the same in any coordinates. In (x, v), a growing mode or a
gap on the fast eigenvector costs a number of digits proportional to n. In the eigenbasis it
costs none. Given the shape, these formulas compare no numbers, so they run in any arithmetic.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Generic, NamedTuple

from flint import arb

from kinverify.model.arithmetic import UNIT, Real
from kinverify.numeric.arithmetic.matrices import IDENTITY, Matrix, Vector
from kinverify.numeric.arithmetic.rounded import Count, Rigorous
from kinverify.numeric.kernels import Kernel


class Shape(Enum):
    """What is known of a transition matrix."""

    # The slow eigenvalue, of larger modulus, comes first.
    DIAGONAL = auto()
    # A multiple of a rotation.
    ROTATION = auto()
    # A double eigenvalue, which only exact arithmetic can establish.
    CRITICAL = auto()
    UNKNOWN = auto()

    @staticmethod
    def of(discriminant: arb) -> "Shape":
        if discriminant > 0:
            return Shape.DIAGONAL
        return Shape.ROTATION if discriminant < 0 else Shape.UNKNOWN


@dataclass(frozen=True)
class Frame(Generic[Real]):
    """A kernel in new coordinates, and the matrix that takes (x, v) to them."""

    step: Kernel[Real]
    change: Matrix[Real]
    shape: Shape
    determinant: Real


def eigenframe(
    kernel: Kernel[Real], determinant: Real, shape: Shape, arithmetic: Rigorous[Real]
) -> Frame[Real]:
    """The kernel in its eigenbasis, if it has one. The determinant is known without cancelling."""
    matrix, zero, by_sign = kernel.transition, arithmetic.number(0), arithmetic.by_sign
    mean, half = matrix.trace / 2, (matrix.xx - matrix.vv) / 2
    if shape is Shape.ROTATION:
        turn = arithmetic.sqrt(-matrix.discriminant) / 2
        change, step = Matrix(half, matrix.xv, turn, zero), Matrix(mean, -turn, turn, mean)
    elif shape is Shape.DIAGONAL:
        root = arithmetic.sqrt(matrix.discriminant) / 2
        root = by_sign(mean, root, -root)
        # Each left eigenvector has two formulas, of which one adds terms of the same sign.
        agreement = half * root
        added = half + root, matrix.xv, matrix.vx, -(half + root)
        subtracted = matrix.vx, -(half - root), half - root, matrix.xv
        change = Matrix(*map(by_sign, [agreement] * 4, added, subtracted))
        # At high friction, the slow eigenvalue's distance from 1 cancels in the first formula.
        slow = arithmetic.narrower(
            mean + root, lambda: 1 + (matrix - IDENTITY).determinant / (mean - root - 1)
        )
        step = Matrix(slow, zero, zero, determinant / slow)
    else:
        return Frame(kernel, IDENTITY.scaled(arithmetic.number(1)), shape, determinant)
    return Frame(Kernel(step, change.carry(kernel.covariance)), change, shape, determinant)


class _Eigenvalue(NamedTuple, Generic[Real]):
    """It is decay / shrink. One of the two is 1, and neither is larger in size."""

    decay: Real
    shrink: Real
    # Their powers.
    decayed: Real
    shrunk: Real


@dataclass(frozen=True)
class Motion(Generic[Real]):
    """Independent coordinates that share a kernel, and each one's gap after the first step."""

    step: Kernel[Real]
    gaps: tuple[Vector[Real], ...]
    shape: Shape
    arithmetic: Rigorous[Real]
    # The covariance after the first step, for a scheme with memory. `step` is each later one.
    first: Matrix[Real] | None = None
    determinant: Real | None = None

    @staticmethod
    def of(
        kernel: Kernel[Real],
        gaps: tuple[Vector[Real], ...],
        frame: Frame[Real] | None,
        arithmetic: Rigorous[Real],
    ) -> "Motion[Real]":
        """The frame is that of `kernel.later`. A chain with one coordinate has none."""
        if frame is None:
            factor, variance = kernel.transition.xx, kernel.later.covariance.xx
            line = Motion.on_a_line(factor, variance, [factor * x for (x,) in gaps], arithmetic)
            return replace(line, first=Matrix.diagonal((kernel.covariance.xx, UNIT)))
        moved = tuple(frame.step.transition.apply(*frame.change.apply(*gap)) for gap in gaps)
        first = frame.change.carry(kernel.covariance) if kernel.shared else None
        return Motion(frame.step, moved, frame.shape, arithmetic, first, frame.determinant)

    @staticmethod
    def on_a_line(
        factor: Real, variance: Real, gaps: list[Real], arithmetic: Rigorous[Real]
    ) -> "Motion[Real]":
        """A motion along one line. The direction across it is idle, with unit noise and no gap."""
        zero = arithmetic.number(0)
        step = Kernel(Matrix(factor, zero, zero, zero), Matrix(variance, zero, zero, zero + 1))
        return Motion(step, tuple((gap, zero) for gap in gaps), Shape.DIAGONAL, arithmetic)

    @cached_property
    def _leading(self) -> Real:
        """The slow eigenvalue; or where neither is slower, about the modulus of both."""
        matrix = self.step.transition
        if self.shape is Shape.ROTATION:
            volume = matrix.determinant if self.determinant is None else self.determinant
            return self.arithmetic.sqrt(volume)
        return matrix.xx if self.shape is Shape.DIAGONAL else matrix.trace / 2

    @property
    def decay(self) -> Real:
        """Up to sign, the factor by which a step lowers the root of the energy in the long run."""
        return self._eigenvalue(self._leading, 0).decay

    def energy(self, n: Count, unit: Real = UNIT) -> Real:
        """m' G^-1 m, with m = A^n gap and G the n-step Gramian, over unit^(2n - 2).

        Floats take `decay` as the unit, lest the energy underflow.
        """
        covariance, mean = self.first or self.step.covariance, IDENTITY
        if n != 1:
            by_shape = {Shape.DIAGONAL: self._along_axes, Shape.ROTATION: self._turning}
            later, mean = by_shape.get(self.shape, self._by_squaring)(n - 1, unit)
            covariance = later.transition.carry(covariance, later.covariance)
        first, *others = (covariance.inverse_form(*mean.apply(*gap)) for gap in self.gaps)
        return sum(others, first)

    # Each of the next three gives the kernel of k steps, and its transition over unit^k. The first
    # two go on to undo any growth and rotation, which leaves the energy as it is.

    def _along_axes(self, k: Count, unit: Real) -> tuple[Kernel[Real], Matrix[Real]]:
        matrix, noise = self.step.transition, self.step.covariance
        slow, fast = self._eigenvalue(matrix.xx, k), self._eigenvalue(matrix.vv, k)
        mixed = noise.xv * self._geometric(slow, fast, k)
        var_x = noise.xx * self._geometric(slow, slow, k)
        var_v = noise.vv * self._geometric(fast, fast, k)
        transition = Matrix.diagonal((slow.decayed, fast.decayed))
        mean = Matrix.diagonal([self._in_units(value, k, unit) for value in (slow, fast)])
        return Kernel(transition, Matrix(var_x, mixed, mixed, var_v)), mean

    def _turning(self, k: Count, unit: Real) -> tuple[Kernel[Real], Matrix[Real]]:
        """The Gramian's trace is a real geometric sum, and the rest of it a complex one."""
        arithmetic, matrix, noise = self.arithmetic, self.step.transition, self.step.covariance
        mean, turn, radius = matrix.xx, matrix.vx, self._leading
        modulus = self._eigenvalue(radius, k)
        # The tangent of half the angle, up to half a turn.
        tangent = turn / (mean + arithmetic.by_sign(mean, radius, -radius))
        phase = 4 * k * arithmetic.function("atan", tangent)
        real = modulus.decayed**2 - modulus.shrunk**2 * arithmetic.function("cos", phase)
        imaginary = modulus.shrunk**2 * arithmetic.function("sin", phase)
        twist = Matrix(real, -imaginary, imaginary, real).apply((noise.xx - noise.vv) / 2, noise.xv)
        split, mixed = (matrix @ matrix - IDENTITY).inverse.apply(*twist)
        size = noise.trace / 2 * self._geometric(modulus, modulus, k)
        gramian = Matrix(size + split, mixed, mixed, size - split)
        return (
            Kernel(Matrix.diagonal([modulus.decayed] * 2), gramian),
            Matrix.diagonal([self._in_units(modulus, k, unit)] * 2),
        )

    def _by_squaring(self, k: Count, unit: Real) -> tuple[Kernel[Real], Matrix[Real]]:
        later = self.arithmetic.power(self.step, k)
        if unit is UNIT:
            return later, later.transition
        return later, self.arithmetic.power(self.step.transition.scaled(1 / unit), k)

    def _eigenvalue(self, value: Real, k: Count) -> _Eigenvalue[Real]:
        arithmetic, one, growth = self.arithmetic, self.arithmetic.number(1), value * value - 1
        parts = arithmetic.by_sign(growth, one, value), arithmetic.by_sign(growth, 1 / value, one)
        return _Eigenvalue(*parts, *(arithmetic.nth_power(part, k) for part in parts))

    def _in_units(self, value: _Eigenvalue[Real], k: Count, unit: Real) -> Real:
        if unit is UNIT:
            return value.decayed
        # A number over itself is 1, which its error would hide.
        ratio = self.arithmetic.number(1) if value.decay is unit else value.decay / unit
        return self.arithmetic.nth_power(ratio, k)

    def _geometric(self, first: _Eigenvalue[Real], second: _Eigenvalue[Real], k: Count) -> Real:
        """The sum over m < k of decay^m shrink^(k - m), for the product of two eigenvalues."""
        arithmetic = self.arithmetic
        decay, shrink = first.decay * second.decay, first.shrink * second.shrink
        decayed, shrunk = first.decayed * second.decayed, first.shrunk * second.shrunk

        def from_its_ends() -> Real:
            term = arithmetic.between(shrunk, decayed)
            total: Real = k * arithmetic.where_positive(term, [decay * shrink], "terms alternate")
            return total

        return arithmetic.narrower(shrink * (decayed - shrunk) / (decay - shrink), from_its_ends)
