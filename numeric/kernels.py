"""The Gaussian transition kernel of a scheme on a quadratic potential, in any arithmetic."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, reduce
from math import ceil, factorial, isqrt, log2, prod
from typing import Generic

from flint import arb

from kinverify.model.arithmetic import ABSENT, UNIT, Arithmetic, Real
from kinverify.model.flows import Coordinates, Stage
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.matrices import Matrix, Vector
from kinverify.numeric.arithmetic.rounded import Count, Rounded, power


@dataclass(frozen=True, slots=True)
class SharedDraw(Generic[Real]):
    """The noise r that a scheme with memory hands from one step to the next."""

    # What a unit of the r that the step receives adds to its end.
    effect: Vector[Real]
    # The covariance of the step's end with the r that it hands on.
    covariance: Vector[Real]


@dataclass(frozen=True, slots=True)
class Kernel(Generic[Real]):
    """z' = transition z + noise, where the noise is centred Gaussian with this covariance.

    With `shared`, the noises of neighbouring steps are correlated. The covariance is still that of
    z' from a point start, and `then` and `repeated` allow for the correlation.
    """

    transition: Matrix[Real]
    covariance: Matrix[Real]
    shared: SharedDraw[Real] | None = None

    def then(self, later: "Kernel[Real]") -> "Kernel[Real]":
        noise, shared = later.covariance, None
        if self.shared and later.shared:
            noise = later._noise_after(self.shared)
            shared = SharedDraw(
                later.transition.apply(*self.shared.effect), later.shared.covariance
            )
        covariance = later.transition.carry(self.covariance, noise)
        return Kernel(later.transition @ self.transition, covariance, shared)

    def repeated(self, n: int) -> "Kernel[Real]":
        """A^n and the n-step Gramian, for n >= 1, in O(log n)."""
        return power(self, n)

    @property
    def later(self) -> "Kernel[Real]":
        """Each step after the first, with no memory: the covariance C becomes A C A' + Q.

        With a shared draw this Q includes the correlation, and need not be positive.
        """
        return Kernel(self.transition, self._noise_after(self.shared)) if self.shared else self

    def _noise_after(self, earlier: SharedDraw[Real]) -> Matrix[Real]:
        assert self.shared
        half = Matrix.outer(self.transition.apply(*earlier.covariance), self.shared.effect)
        return self.covariance + half + half.transpose


def stage_kernels(
    stages: Iterable[Stage[Real]], alpha: Real, state: Coordinates
) -> list[Kernel[Real]]:
    return [
        Kernel(
            Matrix.from_rows(stage.matrix(alpha, state)), Matrix.from_rows(stage.covariance(state))
        )
        for stage in stages
    ]


def state_kernel(
    scheme: Scheme, gamma: Real, h: Real, alpha: Real, arithmetic: Arithmetic[Real]
) -> Kernel[Real]:
    """One step on all of `scheme.state`, where it is a Markov chain."""
    if not scheme.flows:
        assert isinstance(arithmetic, Rounded), "the diffusion's kernel is a series"
        short, _, count = diffusion_substep(gamma, h, alpha, arithmetic)
        return arithmetic.power(short, count)
    stages = scheme.stages(gamma, h, arithmetic)
    return _lifted(reduce(Kernel.then, stage_kernels(stages, alpha, scheme.state)), arithmetic)


def _lifted(kernel: Kernel[Real], arithmetic: Arithmetic[Real]) -> Kernel[Real]:
    """With no entry left as a plain `int`."""
    transition, covariance = (
        Matrix(*[arithmetic.number(e) if isinstance(e, int) else e for e in matrix.entries])
        for matrix in (kernel.transition, kernel.covariance)
    )
    return Kernel(transition, covariance)


def step_kernel(
    scheme: Scheme, gamma: Real, h: Real, alpha: Real, arithmetic: Arithmetic[Real]
) -> Kernel[Real]:
    """One step of any linear scheme, on `scheme.visible`."""
    whole = state_kernel(scheme, gamma, h, alpha, arithmetic)
    if not scheme.memory:
        return whole
    visible = range(len(scheme.visible))
    effect = whole.transition.transpose.rows[-1][:-1]
    *handed_on, variance = whole.covariance.rows[-1]
    covariance = whole.covariance.block(visible) + Matrix.outer(effect, effect).scaled(variance)
    return Kernel(whole.transition.block(visible), covariance, SharedDraw(effect, tuple(handed_on)))


def ball_kernel(scheme: Scheme, gamma: arb, h: arb, alpha: arb) -> Kernel[arb]:
    """One step, in balls at flint's current precision."""
    return step_kernel(scheme, gamma, h, alpha, BALLS)


def step_determinant(
    scheme: Scheme, gamma: Real, h: Real, alpha: Real, arithmetic: Arithmetic[Real]
) -> Real:
    """det A. As a product over the sub-flows, it does not cancel at high friction."""
    if not scheme.flows:
        return arithmetic.exp(-gamma * h)
    matrices = (
        stage.matrix(alpha, scheme.visible) for stage in scheme.stages(gamma, h, arithmetic)
    )
    determinant: Real = prod((Matrix.from_rows(rows).determinant for rows in matrices), start=UNIT)
    return determinant


def diffusion_substep(
    gamma: Real, h: Real, alpha: Real, arithmetic: Rounded[Real]
) -> tuple[Kernel[Real], Real, Count]:
    """The diffusion's kernel over a short time t; then t, and how many of these make up h.

    A Taylor series is one formula for every damping regime. In the variables (x/t, v) and the time
    s/t, it sums the response (x, v) to a unit velocity, and the integrals of x and of the squares.
    """
    spare, terms, tail = _series_plan(arithmetic.bits, arithmetic.extra_halvings)
    rate = gamma + arithmetic.root(arithmetic.root(alpha * alpha))
    t, count = arithmetic.shortened(h, h * rate, spare)
    friction, stiffness = gamma * t, alpha * t * t
    x, v, xx, xv, vv = ABSENT, UNIT, ABSENT, ABSENT, UNIT
    sums = [arithmetic.within(tail)] * 5
    for order in range(1, terms + 1):
        share = 1 / arithmetic.number(order)
        parts = x, v, x * share, xx * share, vv * share
        sums = [total + part for total, part in zip(sums, parts, strict=True)]
        x, v = v * share, -(stiffness * x + friction * v) * share
        xx, xv, vv = (
            xv * (2 * share),
            (vv - stiffness * xx - friction * xv) * share,
            (stiffness * xv + friction * vv) * (-2 * share),
        )
    response, v_from_v, area, var_x, var_v = sums
    x_from_v = t * response
    mixed = gamma * x_from_v * x_from_v
    short = Kernel(
        Matrix(1 - stiffness * area, x_from_v, -alpha * x_from_v, v_from_v),
        Matrix(2 * friction * t * t * var_x, mixed, mixed, 2 * friction * var_v),
    )
    return short, t, count


@cache
def _series_plan(bits: int, extra: int) -> tuple[int, int, int]:
    """With r = 2^-spare bounding t (gamma + sqrt|alpha|): spare, the terms, and log2 of the tail.

    The k-th term of each sum is at most 2^k r^(k - 2) / k!, and the rest is at most as much again.
    """
    spare, terms = max(5, isqrt(bits) // 2, bits // 64) + extra, 4
    while (tail := terms + 1 - spare * (terms - 2) - log2(factorial(terms))) > -bits - extra:
        terms += 1
    return spare, terms, ceil(tail) + 1
