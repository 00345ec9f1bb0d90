"""The path on which the control of least energy closes a gap."""

from flint import arb

from kinverify.numeric.arithmetic.matrices import Matrix, Vector
from kinverify.numeric.kernels import Kernel


def steered_gap(step: Kernel[arb], n: int, k: int, gap: Vector[arb]) -> Vector[arb]:
    """The mean of the noisy gap after k steps, given that it is 0 after n."""
    if k in (0, n):
        # The end is 0 exactly, where the balls would hold only rounding errors.
        return gap if k == 0 else (arb(0),) * len(gap)
    before, after, whole = map(step.repeated, (k, n - k, n))
    with_end = before.covariance @ after.transition.transpose
    if before.shared and after.shared:
        with_end += Matrix.outer(before.shared.covariance, after.shared.effect)
    pull = with_end.apply(*(whole.covariance.inverse @ whole.transition).apply(*gap))
    return tuple(
        free - part for free, part in zip(before.transition.apply(*gap), pull, strict=True)
    )
