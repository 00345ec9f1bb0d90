"""Quantities of a linear kernel. Without an arithmetic, from balls to balls at flint's precision.

The Gramian must be non-singular, and for one-shot the noise too. Where the balls cannot tell, the
result is a wide ball or NaN, never a wrong one.
"""

from collections.abc import Sequence
from math import prod

from flint import acb, arb, ctx

from kinverify.model.arithmetic import Real
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.confirmed import NeedsPrecision
from kinverify.numeric.arithmetic.matrices import IDENTITY, Matrix, Vector
from kinverify.numeric.arithmetic.rounded import Rigorous, UndefinedError, power
from kinverify.numeric.exact.eigenframes import Motion, Shape, eigenframe
from kinverify.numeric.horizons import Horizon
from kinverify.numeric.kernels import Kernel
from kinverify.numeric.one_shot.theta import theta

UNSTABLE = "an unstable step has no stationary law"


def tv_from_energy(energy: Real, arithmetic: Rigorous[Real] = BALLS) -> Real:
    """The TV between two Gaussians of one covariance, with this squared Mahalanobis distance."""
    return arithmetic.function("erf", arithmetic.root(energy / 8))


def met_from_energy(energy: Real, arithmetic: Rigorous[Real] = BALLS) -> Real:
    """1 - TV, to full relative accuracy."""
    return arithmetic.function("erfc", arithmetic.root(energy / 8))


def slope_from_energy(greatest: Real, arithmetic: Rigorous[Real] = BALLS) -> Real:
    """The supremum of TV / |gap|, from the greatest energy of a gap of norm 1."""
    return arithmetic.function("/", arithmetic.root(greatest), arithmetic.sqrt(2 * arithmetic.pi()))


def _motion(kernel: Kernel[arb], gap: Vector[arb]) -> Motion[arb]:
    matrix, frame = kernel.transition, None
    if matrix.size == 2:
        frame = eigenframe(kernel.later, matrix.determinant, Shape.of(matrix.discriminant), BALLS)
    return Motion.of(kernel, (tuple(map(arb, gap))[: matrix.size],), frame, BALLS)


def energy(kernel: Kernel[arb], n: int, gap: Vector[arb]) -> arb:
    return _motion(kernel, gap).energy(n)


def energy_form(kernel: Kernel[arb], n: int) -> Matrix[arb]:
    """The matrix whose quadratic form at a gap is that gap's energy."""
    whole = Horizon.of(kernel)
    if n > 1:
        whole = whole.then(power(Horizon.of(kernel.later), n - 1))
    return whole.numerator.scaled(1 / whole.determinant)


def tv(kernel: Kernel[arb], n: int, gap: Vector[arb]) -> arb:
    return tv_from_energy(energy(kernel, n, gap))


def tv_slope(kernel: Kernel[arb], n: int) -> arb:
    """The supremum of TV / |gap|, which small gaps along the worst direction approach."""
    return slope_from_energy(largest_eigenvalue(energy_form(kernel, n)))


def one_shot(kernel: Kernel[arb], n: int, gap: Vector[arb]) -> arb:
    """The chance that iterated one-shot has not met."""
    if kernel.shared:
        return arb("nan")
    try:
        return tv_from_energy(1 / theta([_motion(kernel, gap)], n, ctx.prec // 2))
    except NeedsPrecision:
        return arb("nan")


def eigenvalues(matrix: Matrix[arb]) -> tuple[acb, acb]:
    """Of a 2x2 matrix. When they are real, the larger comes first."""
    root = acb(matrix.discriminant).sqrt()
    return (matrix.trace + root) / 2, (matrix.trace - root) / 2


def largest_eigenvalue(form: Matrix[Real], arithmetic: Rigorous[Real] = BALLS) -> Real:
    """Of a symmetric matrix."""
    if form.size == 1:
        return arithmetic.lift(form.xx)
    return (form.trace + arithmetic.norm(form.xx - form.vv, 2 * form.xv)) / 2


def spectral_radius(
    matrix: Matrix[Real], arithmetic: Rigorous[Real] = BALLS, determinant: Real | None = None
) -> Real:
    """The determinant may be given where it is known without cancellation."""
    if matrix.size == 1:
        return arithmetic.size(matrix.xx)
    split = arithmetic.size(matrix.xx - matrix.vv)
    spread = arithmetic.root(split * split + 4 * matrix.xv * matrix.vx)
    if_complex = arithmetic.root(matrix.determinant if determinant is None else determinant)
    return arithmetic.function("max", (arithmetic.size(matrix.trace) + spread) / 2, if_complex)


def stability_margins(matrix: Matrix[Real], determinant: Real | None = None) -> tuple[Real, ...]:
    """Jury's conditions: the spectral radius is below 1 exactly when all are positive."""
    if matrix.size == 1:
        return 1 - matrix.xx, 1 + matrix.xx
    volume = matrix.determinant if determinant is None else determinant
    return 1 - volume, (matrix - IDENTITY).determinant, 1 + volume + matrix.trace


def scaled_stationary(kernel: Kernel[Real], determinant: Real | None = None) -> Matrix[Real]:
    """The solution of S = A S A' + Q, times the product of the stability margins.

    It is written in terms of A - I, lest a small step cancel, and makes no comparison.
    """
    matrix, noise = kernel.transition, kernel.later.covariance
    if matrix.size == 1:
        return noise
    volume = matrix.determinant if determinant is None else determinant
    change, half = (matrix - IDENTITY).adjugate, matrix.adjugate @ noise
    return (half + half.transpose).scaled(change.determinant) + change.carry(noise).scaled(
        1 + volume
    )


def stable_covariance(
    kernel: Kernel[Real],
    margins: Sequence[Real],
    arithmetic: Rigorous[Real],
    determinant: Real | None = None,
) -> Matrix[Real]:
    """The stationary covariance, which is undefined unless the stability margins are positive."""
    first, *others = margins
    size = arithmetic.where_positive(prod(others, start=first), margins, UNSTABLE)
    return Matrix(
        *(arithmetic.lift(e) / size for e in scaled_stationary(kernel, determinant).entries)
    )


def stationary_covariance(kernel: Kernel[arb]) -> Matrix[arb]:
    """The stationary covariance, or NaN unless the step is certainly stable."""
    try:
        return stable_covariance(kernel, stability_margins(kernel.transition), BALLS)
    except UndefinedError:
        return kernel.covariance.scaled(arb("nan"))
