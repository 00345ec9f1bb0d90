"""The total variation between Gaussians of different covariances, enclosed in a ball.

With M(u) = E_p (q/p)^u, the TV is the integral of M(u) / (2 pi i u (u - 1)) up any line Re u > 1,
and one more than that integral up Re u = 1/2. M is elementary. The line is bent to where M decays
fastest, Arb integrates along it rigorously, and the rest of the path is bounded.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from flint import acb, arb

from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.balls import within
from kinverify.numeric.arithmetic.matrices import Matrix, Vector
from kinverify.numeric.laws import tv_from_energy

# Within 45 degrees of the vertical, a Gaussian factor of M still decays.
_DIRECTIONS = (1j, 0.5 + 1j, -0.5 + 1j)
_MAX_PANELS = 64
_MAX_EVALUATIONS_PER_PANEL = 20_000


@dataclass(frozen=True)
class Axis:
    """`count` coordinates where p has variance 1 + excess and q is standard normal."""

    excess: arb
    # The squared length of p's mean over these coordinates.
    squared_shift: arb
    count: int
    # A bound on the TV that was lost in taking these coordinates as independent of others.
    slack: arb


def principal_axes(
    reference: Matrix[arb], excess: Matrix[arb], shifts: Sequence[Vector[arb]], count: int = 1
) -> list[Axis]:
    """For `count` copies of N(shift, reference + excess) against N(0, reference)."""
    if reference.size == 1:
        squares = sum((mean[0] * mean[0] for mean in shifts), arb(0))
        return [Axis(excess.xx / reference.xx, squares / reference.xx, count, arb(0))]
    spread_x = reference.xx.sqrt()
    spread_v = (reference.determinant / reference.xx).sqrt()
    whiten = Matrix(1 / spread_x, 0, -reference.xv / reference.xx / spread_v, 1 / spread_v)
    white = whiten.carry(excess)
    # Any rotation is valid. This one leaves a correlation no larger than the balls' radii.
    sine, cosine = (arb.atan2(2 * white.xv.mid(), (white.xx - white.vv).mid()) / 2).mid().sin_cos()
    change = Matrix(cosine, sine, -sine, cosine) @ whiten
    rest = change.carry(excess)
    correlation = abs(rest.xv) / ((1 + rest.xx) * (1 + rest.vv)).sqrt()
    means = [change.apply(*mean) for mean in shifts]
    return [
        Axis(own, sum((mean[i] * mean[i] for mean in means), arb(0)), count, count * correlation)
        for i, own in enumerate((rest.xx, rest.vv))
    ]


@dataclass(frozen=True)
class Contrast:
    """Two Gaussians, along the axes on which both are products."""

    axes: Sequence[Axis]

    @cached_property
    def scale(self) -> arb:
        """Close to the standard deviation of the log likelihood ratio, when that is small."""
        squares = (
            axis.squared_shift + axis.count * axis.excess * axis.excess / 2 for axis in self.axes
        )
        return sum(squares, arb(0)).nonnegative_part().sqrt()

    @cached_property
    def slack(self) -> arb:
        return sum(axis.slack for axis in self.axes)

    def is_known_to(self, accuracy: int) -> bool:
        """Whether the balls are narrow enough for the TV to reach this relative accuracy."""
        bits = accuracy + 8
        return bool(
            self.scale.rel_accuracy_bits() > bits
            and self.slack < self.scale.min(1) * arb(2) ** -bits
            and all((1 + axis.excess).rel_accuracy_bits() > bits for axis in self.axes)
        )

    @cached_property
    def quick_bounds(self) -> arb:
        """The TV of the shift alone, give or take Pinsker's bound on that of the covariances."""
        squares: arb = sum(a.count * a.excess * a.excess / (1 + a.excess).min(1) for a in self.axes)
        doubt = (squares.nonnegative_part() / 8).sqrt() + self.slack
        if not doubt < 1:
            return arb(0.5, 0.5)
        return tv_from_energy(sum((a.squared_shift for a in self.axes), arb(0))) + within(doubt)

    def tv(self, accuracy: int) -> arb:
        if self.quick_bounds.rel_accuracy_bits() >= accuracy or not self.scale > 0:
            return self.quick_bounds
        # A small TV is the integral itself, with no cancellation, on a line far to the right.
        is_small = self.scale < 0.125
        crossing = (0.5 / self.scale).mid() if is_small else arb(0.5)
        moment = _Moment(self.axes)
        with working_precision(accuracy + 32):
            tv = _integral(moment, crossing, arb(2) ** -(accuracy + 4)) + (0 if is_small else 1)
        tv += within(self.slack)
        return tv if tv.rad() < self.quick_bounds.rad() and tv.is_finite() else self.quick_bounds


class _Moment:
    def __init__(self, axes: Sequence[Axis]) -> None:
        self.drift = sum(axis.count * axis.excess.log1p() for axis in axes)
        self.axes = [
            (axis.excess, axis.squared_shift, axis.count)
            for axis in axes
            if not (axis.excess.is_zero() and axis.squared_shift.is_zero())
        ]

    def logarithm(self, u: acb, analytic: bool = False) -> acb:
        shifts, spreads = 0, 0
        for excess, squared_shift, count in self.axes:
            width = 1 + u * excess
            shifts += squared_shift / width
            spreads += count * width.log(analytic=analytic)
        return (u * (self.drift + (u - 1) * shifts) - spreads) / 2

    def above(self, u: acb) -> arb:
        """A bound on |M| along the vertical half-line from u.

        There every factor falls, but for the real part of a simple pole that lies to the right of
        zero width. That part is negative, and rises towards 0.
        """
        exponent = self.logarithm(u).real
        for excess, squared_shift, _ in self.axes:
            width = 1 + u * excess
            if not width.real > 0:
                exponent += (
                    abs(squared_shift * (1 + excess) * (1 / width).real / excess / excess) / 2
                )
        return exponent.exp()


def _integral(moment: _Moment, crossing: arb, tolerance: arb) -> arb:
    """Along u = crossing (1 + direction t), and then straight up. The lower half mirrors it."""
    direction, panels, tail = _choose_path(moment, crossing, tolerance)

    def integrand(t: acb, analytic: bool) -> acb:
        place = 1 + direction * t
        return moment.logarithm(crossing * place, analytic).exp() / (place * (place - 1 / crossing))

    total = sum(
        acb.integral(
            integrand,
            start,
            end,
            rel_tol=tolerance,
            abs_tol=tolerance,
            eval_limit=_MAX_EVALUATIONS_PER_PANEL,
        )
        for start, end in pairwise([0, *(4**panel for panel in range(panels + 1))])
    )
    return ((direction * total).imag + within(tail)) / (arb.pi() * crossing)


def _choose_path(moment: _Moment, crossing: arb, tolerance: arb) -> tuple[acb, int, arb]:
    """The direction that soonest leaves a tail below the tolerance, its length, and that tail."""
    directions = [acb(direction) for direction in _DIRECTIONS]
    for panels in range(_MAX_PANELS):
        length = 4**panels
        bounds = [moment.above(crossing * (1 + way * length)) for way in directions]
        best = min(range(len(bounds)), key=lambda i: bounds[i].upper())
        path = directions[best], panels, bounds[best] / length
        if path[2] < tolerance:
            break
        # The vertical never grows. A slanted path that does would cancel.
        directions[1:] = [
            way for way, bound in zip(directions[1:], bounds[1:], strict=True) if bound < 1e3
        ]
    return path
