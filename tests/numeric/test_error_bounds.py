"""Bounds that the confirmed digits rest on, and that a right answer alone does not exercise."""

import pytest
from flint import arb, ctx
from hypothesis import given

from kinverify import exact
from kinverify.model.schemes import read_scheme
from kinverify.numeric.arithmetic.balls import BALLS, ball
from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.numeric.exact.eigenframes import Motion, Shape
from kinverify.numeric.kernels import Kernel, ball_kernel
from kinverify.numeric.one_shot import theta as one_shot
from tests.numeric.plain import decades

STEPS = 60


@pytest.mark.parametrize(
    ("shape", "transition"),
    [
        (Shape.DIAGONAL, (0.9, 0, 0, 0.8)),
        (Shape.ROTATION, (0.9, -0.25, 0.25, 0.9)),
        (Shape.CRITICAL, (1, 1, 0, 1)),
    ],
)
@pytest.mark.parametrize("gap", [(1, 1), (40, -1), (1, 0.01)])
def test_the_floor_that_cuts_a_sum_short_lies_below_every_term(shape, transition, gap):
    def total(terms, k):
        return sum(term.at(k, 0)[0].real for term in terms)

    with ctx.workprec(200):
        step = Kernel(Matrix(*map(arb, transition)), Matrix(*map(arb, (1, 0.95, 0.95, 1))))
        gap = tuple(map(arb, gap))
        terms, floors = one_shot._EXPANSIONS[shape](Motion(step, (gap,), shape, BALLS), STEPS)
        for k in range(STEPS):
            energy = step.covariance.inverse.form(*gap)
            assert total(terms, k).overlaps(energy)
            assert 0 < total(floors, k) <= energy
            gap = step.transition.apply(*gap)


@given(gamma=decades(-6, 6), h=decades(-6, 2), alpha=decades(-4, 2))
def test_the_diffusions_kernel_at_low_precision_encloses_the_true_one(gamma, h, alpha):
    def entries(bits):
        with ctx.workprec(bits):
            kernel = ball_kernel(read_scheme("exact"), ball(gamma), ball(h), ball(alpha))
        return [entry for row in kernel.transition.rows + kernel.covariance.rows for entry in row]

    assert all(map(arb.contains, entries(40), entries(400)))


def test_a_singular_step_that_removes_the_gap_gives_exactly_zero():
    chain = {"transitions": [[["1/3", "1/3"], ["1/7", "1/7"]]], "noises": [[[1, 0], [0, 1]]]}
    assert exact(gap="1/3,-1/3", **chain).values["tv"].text == "0"
    assert exact(gap="1/3,1/3", **chain).tv > 0
