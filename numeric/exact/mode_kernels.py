"""One mode's kernel and motion, with every degenerate case settled exactly."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from math import lcm
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from flint import arb

from kinverify.model.arithmetic import Real
from kinverify.model.errors import InputError
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.confirmed import NeedsPrecision
from kinverify.numeric.arithmetic.exact_numbers import ExactNumber
from kinverify.numeric.arithmetic.matrices import IDENTITY, Matrix, Vector, dot
from kinverify.numeric.arithmetic.rounded import UndefinedError
from kinverify.numeric.exact.eigenframes import Frame, Motion, Shape, eigenframe
from kinverify.numeric.exact.exact_zeros import is_zero, stand_in_kernel
from kinverify.numeric.kernels import Kernel, diffusion_substep, step_determinant

if TYPE_CHECKING:
    from kinverify.numeric.quantities.at_a_point import BallChain

Speed: TypeAlias = Literal["slow", "fast"]
_OTHER: dict[Speed, Speed] = {"slow": "fast", "fast": "slow"}
NO_ONE_SHOT_WITH_MEMORY = "one-shot needs independent steps (Theorem 5.1), and {} reuses a draw"


class NeverMeets(Exception):
    """The noise cannot reach the gap, so the two laws are mutually singular."""


def _squared_length(vector: Vector[Real]) -> Real:
    return dot(vector, vector)


def _off_range(covariance: Matrix[Real], vector: Vector[Real]) -> Real:
    """Zero exactly when the vector is in the range of a singular covariance of rank one."""
    return covariance.adjugate.form(*vector)


class GapMotion:
    """How a chain moves the gaps of the coordinates that share its curvature.

    The gaps are asked for in balls, and for an exact zero test up to a positive factor.
    """

    def __init__(
        self,
        chain: "BallChain",
        gaps: Callable[[], Iterable[Vector[arb]]],
        exact_gaps: Callable[[], Sequence[Vector[ExactNumber]]],
    ) -> None:
        self.chain, self.scheme, self._parameters = chain, chain.scheme, chain.parameters()
        self.kernel = stand_in_kernel(self.scheme, *self._parameters, BALLS)
        self._find_gaps, self._exact_gaps = gaps, exact_gaps
        self._motions: dict[tuple[int, int, Speed | None], Motion[arb] | None] = {}

    @cached_property
    def _gaps(self) -> tuple[Vector[arb], ...]:
        return tuple(gap[: len(self.scheme.visible)] for gap in self._find_gaps())

    @cached_property
    def _exact_kernel(self) -> Kernel[ExactNumber]:
        (gamma, h, alpha), numbers = self.chain.exact.parameters(), self.chain.exact.numbers
        # The shortest decay comes first, so that all the others are its powers.
        numbers.exp(-gamma * h / lcm(*(part.denominator for part in self.scheme.shares)))
        return stand_in_kernel(self.scheme, gamma, h, alpha, numbers)

    def _vanishes(self, function: Callable[[Kernel[Any]], Any]) -> bool:
        return is_zero(function(self.kernel), lambda: function(self._exact_kernel))

    def _vanishes_at(self, index: int, function: Callable[[Kernel[Any], Vector[Any]], Any]) -> bool:
        """The same for a homogeneous function of one of the gaps."""
        gap = self._gaps[index]
        return is_zero(
            function(self.kernel, gap),
            lambda: function(self._exact_kernel, self._exact_gaps()[index][: len(gap)]),
        )

    @cached_property
    def _is_singular(self) -> bool:
        """Whether the true step's transition is."""
        return bool(self.scheme.flows) and self._vanishes(lambda step: step.transition.determinant)

    @cached_property
    def frame(self) -> Frame[arb]:
        """For a scheme with a velocity."""
        gamma, h, alpha = self._parameters
        kernel, count = self.kernel.later, 1
        if not self.scheme.flows:
            kernel, h, count = diffusion_substep(gamma, h, alpha, BALLS)
        determinant = BALLS.narrower(
            kernel.transition.determinant,
            lambda: step_determinant(self.scheme, gamma, h, alpha, BALLS),
        )
        frame = eigenframe(kernel, determinant, Shape.of(kernel.transition.discriminant), BALLS)
        if count > 1:
            frame = replace(frame, step=frame.step.repeated(count), determinant=determinant**count)
        if frame.shape is not Shape.UNKNOWN:
            return frame
        if not self._vanishes(lambda kernel: kernel.transition.discriminant):
            raise NeedsPrecision
        return replace(frame, shape=Shape.CRITICAL)

    def gramian_is_singular(self, n: int) -> bool:
        """In two dimensions, the Gramian's range has stopped growing after two steps."""
        if n > 1 and self.scheme.memory:
            # With memory that need not be so, and only balls can then give an answer.
            return False
        if n * self.scheme.normals + len(self.scheme.memory) < len(self.scheme.visible):
            return True
        return self._vanishes(lambda kernel: kernel.repeated(min(n, 2)).covariance.determinant)

    def energy(self, n: int, speed: Speed | None = None) -> arb:
        """Exactly zero, infinite, or a ball. With a `speed`, the gap is that eigenvector."""
        try:
            motion = self.motion(n, speed)
        except NeverMeets:
            return arb.pos_inf()
        return arb(0) if motion is None else motion.energy(n)

    def require_one_shot(self) -> None:
        if self.scheme.memory:
            raise UndefinedError(NO_ONE_SHOT_WITH_MEMORY.format(self.scheme))
        if self.gramian_is_singular(1):
            raise UndefinedError(
                f"one-shot needs non-singular noise (Theorem 5.1), and that of one step of "
                f"{self.scheme} is singular"
            )

    def is_closed_after(self, n: int, speed: Speed | None) -> bool:
        """Whether nothing is left of the gaps."""
        if speed is None:
            return all(self._dies(index, n) for index in range(len(self._gaps)))
        return (speed == "fast" or self.frame.shape is Shape.CRITICAL) and self._is_singular

    def is_eigenvector(self, index: int) -> bool:
        return len(self.scheme.visible) == 1 or self._vanishes_at(index, _turning)

    def motion(
        self, n: int, speed: Speed | None = None, *, alive_at: int | None = None
    ) -> Motion[arb] | None:
        """How the gaps move that are still there after n steps, or after `alive_at`; or None."""
        # In two dimensions, every degenerate case has shown itself by the second step.
        n, alive_at = min(n, 2), min(alive_at or n, 2)
        if (key := (n, alive_at, speed)) not in self._motions:
            self._motions[key] = (
                self._eigenvector_motion(speed, n) if speed else self._own_motion(n, alive_at)
            )
        return self._motions[key]

    def _own_motion(self, n: int, alive_at: int) -> Motion[arb] | None:
        points = self._gaps
        alive = [index for index in range(len(points)) if not self._dies(index, alive_at)]
        if not alive:
            return None
        gaps = tuple(points[index] for index in alive)
        if self.gramian_is_singular(n):
            reached = all(self._vanishes_at(index, _first_gap_off_range) for index in alive)
            return self._along_the_noise(gaps, reached)
        if len(self.scheme.visible) == 1:
            return Motion.of(self.kernel, gaps, None, BALLS)
        motion = Motion.of(self.kernel, gaps, self.frame, BALLS)
        if motion.shape is not Shape.DIAGONAL or n == 1:
            return motion
        snapped = (
            _snapped(gap) if self.is_eigenvector(index) else gap
            for index, gap in zip(alive, motion.gaps, strict=True)
        )
        return replace(motion, gaps=tuple(snapped))

    def eigenvector(self, speed: Speed) -> Vector[arb]:
        """As (1, v), or (0, 1) if it has no position."""
        frame = self.frame
        if frame.shape is Shape.ROTATION:
            raise InputError(
                f"{speed} needs real eigenvalues, and these are complex (the chain oscillates)",
                "gap",
            )
        if self._vanishes(_anisotropy):
            raise InputError(f"{speed} is ambiguous: every gap is an eigenvector here", "gap")
        if frame.shape is Shape.DIAGONAL:
            self._require_distinct_speeds(speed)
        if self._lacks(speed, 0, lambda kernel: kernel.transition.xv):
            return arb(0), arb(1)
        if self._lacks(speed, 1, lambda kernel: kernel.transition.vx):
            return arb(1), arb(0)
        x, v = self._direction(speed)
        return arb(1), v / x

    def _eigenvector_motion(self, speed: Speed, n: int) -> Motion[arb] | None:
        gap, frame = self.eigenvector(speed), self.frame
        if self.is_closed_after(n, speed):
            return None
        if self.gramian_is_singular(n):
            return self._along_the_noise((gap,), self._noise_lies_along(speed))
        motion = Motion.of(self.kernel, (gap,), frame, BALLS)
        if frame.shape is Shape.CRITICAL:
            return motion
        slow, fast = motion.gaps[0]
        return replace(motion, gaps=((slow, arb(0)) if speed == "slow" else (arb(0), fast),))

    def _dies(self, index: int, n: int) -> bool:
        """Whether A^n gap = 0. In two dimensions, that happens by the second step or never."""
        if not self._is_singular:
            return self._vanishes_at(index, lambda kernel, gap: _squared_length(gap))
        steps = min(n, 2)
        return self._vanishes_at(
            index, lambda kernel, gap: _squared_length(kernel.transition.power(steps).apply(*gap))
        )

    def _along_the_noise(self, gaps: tuple[Vector[arb], ...], reached: bool) -> Motion[arb]:
        """With a singular Gramian, the noise stays on one line. The gap must step onto it."""
        if not reached or self._vanishes(lambda kernel: kernel.covariance.trace):
            raise NeverMeets
        matrix, noise = self.kernel.transition, self.kernel.covariance
        squared_gap: arb = sum(_squared_length(matrix.apply(*gap)) for gap in gaps)
        factor = (matrix @ noise).trace / noise.trace
        return Motion.on_a_line(factor, noise.trace, [squared_gap.sqrt()], BALLS)

    def _require_distinct_speeds(self, speed: Speed) -> None:
        if self._vanishes(lambda kernel: kernel.transition.trace):
            raise InputError(f"{speed} is ambiguous: the eigenvalues have equal moduli", "gap")
        if self.kernel.transition.trace.contains(0):
            raise NeedsPrecision

    def _direction(self, speed: Speed) -> Vector[arb]:
        if self.frame.shape is Shape.CRITICAL:
            matrix = self.kernel.transition
            return matrix.xv, (matrix.vv - matrix.xx) / 2
        return self.frame.change.adjugate.apply(*((1, 0) if speed == "slow" else (0, 1)))

    def _lacks(self, speed: Speed, entry: int, corner: Callable[[Kernel[Any]], Any]) -> bool:
        """Whether an entry of the eigenvector is zero, as in one of a triangular matrix's two."""
        if not self._direction(speed)[entry].contains(0):
            return False
        is_critical = self.frame.shape is Shape.CRITICAL
        other_has_it = is_critical or not self._direction(_OTHER[speed])[entry].contains(0)
        if not (other_has_it and self._vanishes(corner)):
            raise NeedsPrecision
        return True

    def _noise_lies_along(self, speed: Speed) -> bool:
        # The noise's line is an eigenvector exactly when a second step adds no direction.
        if not self.gramian_is_singular(2):
            return False
        noise = self.kernel.covariance
        if self.frame.shape is Shape.CRITICAL or noise.trace.is_zero():
            return True
        if not _off_range(noise, self.eigenvector(speed)).contains(0):
            return False
        if _off_range(noise, self._direction(_OTHER[speed])).contains(0):
            raise NeedsPrecision
        return True


def _first_gap_off_range(kernel: Kernel[Real], gap: Vector[Real]) -> Real:
    return _off_range(kernel.covariance, kernel.transition.apply(*gap))


def _turning(kernel: Kernel[Real], gap: Vector[Real]) -> Real:
    """Zero exactly when the gap is an eigenvector."""
    return Matrix(*gap, *kernel.transition.apply(*gap)).determinant


def _anisotropy(kernel: Kernel[Real]) -> Real:
    """Zero exactly when the transition is a multiple of the identity."""
    rest = kernel.transition - IDENTITY.scaled(kernel.transition.xx)
    return (rest @ rest.transpose).trace


def _snapped(gap: Vector[arb]) -> Vector[arb]:
    """The eigen-coordinates of a gap that is known to be an eigenvector: one is exactly zero."""
    slow, fast = gap
    if slow.contains(0) and fast.contains(0):
        raise NeedsPrecision
    return (arb(0), fast) if slow.contains(0) else (slow, arb(0))
