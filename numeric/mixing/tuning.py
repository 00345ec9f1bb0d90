"""Mixing time against the condition number, for tuned OBABO and tuned overdamped Euler."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from math import log, log1p

from flint import arb

from kinverify.model.progress import progress
from kinverify.model.schemes import read_scheme
from kinverify.numeric.arithmetic.balls import ball
from kinverify.numeric.arithmetic.confirmed import bits_for
from kinverify.numeric.mixing.distances import Approach, GaussianMode
from kinverify.numeric.mixing.results import Distance, KappaRow, KappaScaling
from kinverify.numeric.quantities.at_a_point import ball_chain


def _tuned_obabo(kappa: arb) -> tuple[arb, arb]:
    h = 2 / (1 + kappa).sqrt()
    return -2 * ((kappa.sqrt() - 1) / (kappa.sqrt() + 1)).log() / h, h


# The gamma and h that minimise each scheme's spectral radius over the curvatures [1, kappa].
_TUNINGS: dict[str, Callable[[arb], tuple[arb, arb]]] = {
    "OBABO": _tuned_obabo,
    "overdamped": lambda kappa: (arb(1), 2 / (1 + kappa)),
}


def _tuned_modes(name: str, kappa: Fraction) -> list[GaussianMode]:
    """Curvatures 1 and kappa, each started at rest one standard deviation out."""
    gamma, h = _TUNINGS[name](ball(kappa))
    chains = (
        ball_chain(read_scheme(name), {"gamma": gamma, "h": h, "alpha": alpha})
        for alpha in (Fraction(1), kappa)
    )
    return [GaussianMode.of(one, [(one.input("alpha").rsqrt(), arb(0))]) for one in chains]


def kappa_scaling(kappas: Sequence[Fraction], epsilon: Fraction, digits: int) -> KappaScaling:
    rows = []
    with progress("finding mixing times", 2 * len(kappas)) as advance:
        for kappa in kappas:
            times, floors = [], []
            for name in _TUNINGS:
                chain = Approach(partial(_tuned_modes, name, kappa))
                times.append(chain.mixing_time(epsilon))
                floor = chain.tv(None, bits_for(digits), to_target=True)
                floors.append(Distance.enclosed_by(floor, digits))
                advance(1)
            rows.append(KappaRow(kappa, times[0], times[1], floors[0], floors[1]))
    if len(rows) == 1:
        return KappaScaling(epsilon, tuple(rows), None, None)
    before, last = rows[-2:]
    span = log1p(last.kappa / before.kappa - 1)
    return KappaScaling(
        epsilon,
        tuple(rows),
        log(last.kinetic.most / before.kinetic.most) / span,
        log(last.overdamped.most / before.overdamped.most) / span,
    )
