"""The diffusions that schemes follow, on the potential alpha x^2/2."""

from functools import cache
from typing import NamedTuple

import sympy
from sympy import ImmutableMatrix, Symbol

from kinverify.model.flows import diffusion_drift, diffusion_noise_rate
from kinverify.model.schemes import Scheme
from kinverify.symbolic.derivations.steps import equal
from kinverify.symbolic.symbols import ALPHA, GAMMA, Expression, H

X, V = sympy.symbols("x v", real=True)
POTENTIAL_NAME = Symbol("U")
QUADRATIC = equal(POTENTIAL_NAME, ALPHA * X**2 / 2)


class Diffusion(NamedTuple):
    """dZ = drift Z dt, plus noise that adds this covariance in unit time."""

    drift: Expression
    noise_rate: Expression


KINETIC = Diffusion(
    ImmutableMatrix(diffusion_drift(GAMMA, ALPHA)), ImmutableMatrix(diffusion_noise_rate(GAMMA))
)
OVERDAMPED = Diffusion(ImmutableMatrix([-ALPHA]), ImmutableMatrix([2]))
KOLMOGOROV = Diffusion(ImmutableMatrix([[0, 1], [0, 0]]), ImmutableMatrix([[0, 0], [0, 1]]))


def diffusion_of(scheme: Scheme) -> Diffusion:
    """The diffusion that has the coordinates and the parameters which the scheme declares."""
    if scheme.visible == ("x",):
        return OVERDAMPED
    return KOLMOGOROV if scheme.parameters == ("h",) else KINETIC


@cache
def kernel_series(model: Diffusion, terms: int) -> tuple[Expression, Expression]:
    """The propagator and the covariance over the time h: so many Taylor terms of each."""
    drift = model.drift
    flow, spread = [ImmutableMatrix.eye(drift.rows)], [H * model.noise_rate]
    for power in range(1, terms):
        flow.append((drift * flow[-1] * H / power).expand())
        spread.append(((drift * spread[-1] + spread[-1] * drift.T) * H / (power + 1)).expand())
    return sum(flow[1:], flow[0]), sum(spread[1:], spread[0])
