"""Deciding whether a function of a kernel is exactly zero, which no ball can show."""

from collections.abc import Callable

from flint import arb

from kinverify.model.arithmetic import Arithmetic, Real
from kinverify.model.flows import diffusion_drift
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.confirmed import NeedsPrecision
from kinverify.numeric.arithmetic.exact_numbers import ExactNumber, NotExact
from kinverify.numeric.arithmetic.matrices import IDENTITY, Matrix
from kinverify.numeric.arithmetic.rounded import UndefinedError
from kinverify.numeric.kernels import Kernel, step_kernel


def is_zero(ball: arb, exactly: Callable[[], ExactNumber | int]) -> bool:
    """Whether a value is shown to be zero. The exact one is computed only if the ball may be."""
    if ball.is_zero() or not (ball.is_finite() and ball.contains(0)):
        return bool(ball.is_zero())
    try:
        value = exactly()
    except (NotExact, NeedsPrecision, UndefinedError):
        return False
    return value == 0 if isinstance(value, int) else value.is_zero()


def stand_in_kernel(
    scheme: Scheme, gamma: Real, h: Real, alpha: Real, arithmetic: Arithmetic[Real]
) -> Kernel[Real]:
    """One step; or for the diffusion, its drift matrix and unit noise.

    The diffusion's step has the drift's eigenvectors, and neither it nor its noise is singular.
    """
    if not scheme.flows:
        one = arithmetic.number(1)
        drift = Matrix.from_rows(diffusion_drift(gamma, alpha))
        return Kernel(drift.scaled(one), IDENTITY.scaled(one))
    return step_kernel(scheme, gamma, h, alpha, arithmetic)
