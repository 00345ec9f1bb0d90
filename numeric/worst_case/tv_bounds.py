"""Total variation over a class: the worst quadratic from below, the coalescence map from above.

The map's shifts of the noise are predictable, and their energy has a bound that is not random. So
the TV is at most that of a fixed shift of that energy, which is less than Pinsker's bound.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import acb_mat, arb

from kinverify.numeric import laws
from kinverify.numeric.arithmetic.confirmed import NeedsPrecision
from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.arithmetic.rounded import UndefinedError
from kinverify.numeric.quantities.at_a_point import BallChain, ball_chain
from kinverify.numeric.quantities.table import QUANTITIES
from kinverify.numeric.worst_case.brackets import on_quadratic
from kinverify.numeric.worst_case.estimates import peak
from kinverify.numeric.worst_case.planar import largest_eigenpair, length
from kinverify.numeric.worst_case.settings import (
    Bracket,
    Number,
    Setting,
    as_ball,
    enough_precision,
)

_COALESCENCE = QUANTITIES["tv_slope_lipschitz"]


def _chain(setting: Setting, n: int, **more: Number) -> BallChain:
    given = {"gamma": setting.gamma or 1, "h": setting.h, "n": n} | more
    inputs = {name: one if isinstance(one, arb) else Fraction(one) for name, one in given.items()}
    return ball_chain(setting.scheme, inputs)


def _curvature(setting: Setting, share: float) -> Number:
    """Exact where it can be, since an infinite energy shows only in exact numbers."""
    if isinstance(setting.low, arb) or isinstance(setting.high, arb):
        return setting.curvature(share)
    return setting.low + (setting.high - setting.low) * Fraction(share)


def _worst_energy(energy: Callable[[float], arb]) -> tuple[float, arb]:
    def settled(share: float) -> arb:
        try:
            return energy(share)
        except (NeedsPrecision, UndefinedError):
            return arb("nan")

    def logarithms(shares: Array) -> Array:
        return np.array([float(settled(share).mid().log()) for share in shares.tolist()])

    share = float(peak(logarithms, 65, 5)[1])
    return share, settled(share)


def _energies(setting: Setting, n: int, gap: Sequence[Number] | None) -> Bracket:
    """The energy of the worst quadratic, and that of the coalescence map. Without `gap`, for the
    worst gap of norm 1."""
    inputs = dict(zip(("dx", "dv"), gap or (), strict=False))

    def at(share: float) -> BallChain:
        return _chain(setting, n, alpha=_curvature(setting, share), **inputs)

    share, energy = _worst_energy(lambda share: at(share).find_energy(worst_gap=gap is None))
    if gap is None:
        form = at(share).whole.numerator
        start = largest_eigenpair(acb_mat(form.rows if form.size == 2 else [[1, 0], [0, 0]]))[1]
    else:
        start = acb_mat([[as_ball(part)] for part in gap])
    found = on_quadratic(setting, share, energy, start)
    if setting.low == setting.high:
        return replace(found, upper=energy)
    if _COALESCENCE.why_meaningless(setting.scheme):
        return found
    lipschitz = abs(as_ball(setting.low)).max(abs(as_ball(setting.high))).upper()
    root = 2 * _COALESCENCE.formula(_chain(setting, n, L=lipschitz)) * (length(start) if gap else 1)
    return replace(found, upper=root * root if root.is_finite() else None)


def _through(formula: Callable[[arb], arb], energies: Bracket) -> Bracket:
    lower, upper = formula(energies.lower), energies.upper
    return Bracket(lower, None if upper is None else formula(upper), lower, energies.witness)


def tv_slope(setting: Setting, n: int) -> Bracket:
    """The supremum of TV / |gap| after n steps."""
    with enough_precision(setting, n):
        return _through(laws.slope_from_energy, _energies(setting, n, None))


def tv(setting: Setting, n: int, gap: Sequence[Number] | None) -> Bracket:
    """The TV after n steps, from the gap (dx, dv) along one coordinate, or the worst of norm 1."""
    with enough_precision(setting, n):
        return _through(laws.tv_from_energy, _energies(setting, n, gap))
