"""The formulas of `exact` for one mode, recorded once for each scheme."""

from collections.abc import Callable
from functools import lru_cache, partial

from kinverify.model.flows import diffusion_drift
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.numeric.arithmetic.tracing import Tape, Traced, Tracer
from kinverify.numeric.exact.eigenframes import Frame, Motion, Shape, eigenframe
from kinverify.numeric.kernels import Kernel, diffusion_substep, step_determinant, step_kernel


class TracedMode:
    """Its inputs are gamma, h, alpha, dx, dv and n. Each method gives the outputs of a tape."""

    def __init__(self, scheme: Scheme, bits: int, shape: Shape) -> None:
        self.scheme, self._shape, self.tracer = scheme, shape, Tracer(6, bits)
        # In an eigenbasis more steps cost nothing.
        self.tracer.extra_halvings = 0 if shape is Shape.UNKNOWN else 25
        gamma, h, alpha, dx, dv, self._n = self.tracer.inputs
        if scheme.flows:
            self._kernel = step_kernel(scheme, gamma, h, alpha, self.tracer)
            self._guide = self._kernel.transition
        else:
            self._kernel, h, self._n = diffusion_substep(gamma, h * self._n, alpha, self.tracer)
            # It has the step's shape, and costs no series.
            self._guide = Matrix.from_rows(diffusion_drift(gamma, alpha)).scaled(h)
        self._determinant = step_determinant(scheme, gamma, h, alpha, self.tracer)
        self._gap = (dx, dv)[: len(scheme.visible)]

    def discriminant(self) -> list[Traced]:
        """About the squared difference of the eigenvalues, and the steps after the first."""
        has_two = self._guide.size == 2
        return [self._guide.discriminant if has_two else self.tracer.number(1), self._n - 1]

    def escape(self) -> list[Traced]:
        """A number that vanishes unless the energy is infinite: for a scheme with no noise, or for
        one step whose noise keeps to a line.
        """
        mean, noise = self._kernel.transition.apply(*self._gap), self._kernel.covariance
        if self.scheme.normals:
            return [noise.adjugate.form(*mean)]
        return [self._determinant * sum(part * part for part in self._gap)]

    def energy(self) -> list[Traced]:
        return [self._motion().energy(self._n)]

    def log_energy(self) -> list[Traced]:
        """Outside an eigenbasis, this and the next are for more than one step."""
        motion = self._motion()
        factor = motion.energy(self._n, motion.decay)
        return [self._log(factor) + 2 * (self._n - 1) * self.tracer.function("log", motion.decay)]

    def unscaled_log_energy(self) -> list[Traced]:
        """Quicker, where the energy does not underflow."""
        return [self._log(*self.energy())]

    def one_step_log_energy(self) -> list[Traced]:
        return [self._log(self._motion().energy(1))]

    def _log(self, energy: Traced) -> Traced:
        # The tape's logarithm is of the size, and a flow with a negative variance is no flow.
        return self.tracer.function("log", self.tracer.where_positive(energy, [energy], ""))

    def _motion(self) -> Motion[Traced]:
        frame, later = None, self._kernel.later
        if len(self._gap) == 2 and self._shape is Shape.UNKNOWN:
            frame = self._companion_frame(later)
        elif len(self._gap) == 2:
            frame = eigenframe(later, self._determinant, self._shape, self.tracer)
        return Motion.of(self._kernel, (self._gap,), frame, self.tracer)

    def _companion_frame(self, kernel: Kernel[Traced]) -> Frame[Traced]:
        """Here the powers of a step cancel nothing while its eigenvalues are close."""
        matrix, one = kernel.transition, self.tracer.number(1)
        change = Matrix(one, 0 * one, (matrix.xx - matrix.vv) / 2, matrix.xv)
        step = Matrix(matrix.trace / 2, one, matrix.discriminant / 4, matrix.trace / 2)
        noise = change.carry(kernel.covariance)
        return Frame(Kernel(step, noise), change, Shape.UNKNOWN, self._determinant)


def tapes_of(scheme: Scheme, bits: int) -> Callable[..., Tape]:
    """From a method of `TracedMode` and the shape if that is known, to its tape."""
    # A user's flow may read a variable that has changed since the last call.
    return partial(_tape, scheme, scheme.fingerprint, bits)


@lru_cache(maxsize=256)
def _tape(
    scheme: Scheme,
    fingerprint: str,
    bits: int,
    method: Callable[[TracedMode], list[Traced]],
    shape: Shape = Shape.UNKNOWN,
) -> Tape:
    mode = TracedMode(scheme, bits, shape)
    return mode.tracer.tape(*method(mode))
