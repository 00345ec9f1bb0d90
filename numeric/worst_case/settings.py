"""A question about a class of potentials, and the form of its answer."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from flint import arb, arb_mat, ctx

from kinverify.model.errors import InputError
from kinverify.model.precision import working_precision
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.balls import ball
from kinverify.numeric.worst_case.planar import cholesky
from kinverify.numeric.worst_case.witnesses import Witness

Number: TypeAlias = Fraction | int | arb
EUCLIDEAN = (1, 0, 1)


def as_ball(value: Number) -> arb:
    return value if isinstance(value, arb) else ball(value)


@dataclass(frozen=True)
class Setting:
    """A scheme, on every potential whose Hessian lies between `low` and `high`."""

    scheme: Scheme
    gamma: Number | None
    h: Number
    low: Number
    high: Number

    def balls(self) -> tuple[arb, arb, arb, arb]:
        gamma = 1 if self.gamma is None else self.gamma
        return as_ball(gamma), as_ball(self.h), as_ball(self.low), as_ball(self.high)

    def curvature(self, share: float) -> arb:
        """From `low` at 0 to `high` at 1."""
        return as_ball(self.low) * (1 - arb(share)) + as_ball(self.high) * arb(share)


@dataclass(frozen=True)
class Bracket:
    """The worst case lies between a number in the ball `lower` and one in the ball `upper`."""

    lower: arb
    upper: arb | None
    # What the worst quadratic that was found attains.
    on_quadratics: arb
    witness: Witness
    # For a rate: (a, b, c) of the norm that proves `upper`.
    norm: tuple[arb, arb, arb] | None = None

    def is_closed(self, tolerance: float) -> bool:
        return self.upper is not None and bool(self.upper <= self.lower * (1 + arb(tolerance)))


def enough_precision(setting: Setting, n: int) -> AbstractContextManager[None]:
    """Repeated squaring loses a few bits for each digit of n, and so does a long step."""
    gamma, h, low, high = setting.balls()
    mantissa, exponent = (1 + h * (gamma + (abs(low) + abs(high)).upper().sqrt())).mid().man_exp()
    bits = n.bit_length() + min(int(mantissa.bit_length() + exponent), 1024)
    return working_precision(max(ctx.prec, 128 + 8 * bits))


def frame_of(weights: Sequence[Number]) -> arb_mat:
    """R of determinant 1, with |R z|^2 in proportion to a x^2 + 2 b x v + c v^2."""
    a, b, c = map(as_ball, weights)
    if not (a > 0 and a * c > b * b):
        raise InputError("must make a norm, with a > 0 and b^2 < a*c", "weights")
    frame = cholesky(a, b, c)
    return frame / frame.det().sqrt()


def weights_of(frame: arb_mat) -> tuple[arb, arb, arb]:
    form = frame.transpose() * frame
    return arb(1), form[0, 1] / form[0, 0], form[1, 1] / form[0, 0]
