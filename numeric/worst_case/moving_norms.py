"""An upper bound for the diffusion, from a norm that changes smoothly with time."""

from itertools import pairwise
from math import factorial

import numpy as np
from flint import arb, arb_mat, arb_poly

from kinverify.numeric.arithmetic.balls import within
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.worst_case.norm_search import Norms
from kinverify.numeric.worst_case.planar import cholesky, inverse, operator_norm

_Form = tuple[arb, arb, arb]
_DEGREE = 5


def _on_nodes(norms: Norms) -> Floats:
    forms = (norms.frames.swapaxes(1, 2) @ norms.frames).reshape(-1, 4)[:, (0, 1, 3)]
    return np.column_stack([forms, np.append(0, np.cumsum(norms.log_factors))])


def along_spline(
    mesh: Floats, coarse: Norms, fine: Norms, drifts: list[arb_mat], frame: arb_mat
) -> tuple[arb, arb_mat, Floats]:
    """The bound over the times [0, 1], the norm through which it passes near the time 1/2, and by
    how much its logarithm suffers in each cell.

    The spline runs through the best norms on the mesh and on its halves, with their errors of
    second order removed by Richardson's extrapolation. Only its check in balls is trusted.
    """
    from scipy.interpolate import make_interp_spline

    nodes = np.nan_to_num((4 * _on_nodes(fine)[::2] - _on_nodes(coarse)) / 3)
    spline = make_interp_spline(mesh, nodes, k=_DEGREE)
    middles, halves = (mesh[1:] + mesh[:-1]) / 2, np.diff(mesh)[:, None] / 2
    taylor = [spline(middles, k) * halves**k / factorial(k) for k in range(_DEGREE + 1)]
    xx, xv, _, vv = (frame.transpose() * frame).entries()
    total, before, shortfalls = arb(1), (xx, xv, vv), []
    for cell, (start, end) in zip(
        np.transpose(taylor, (1, 2, 0)).tolist(), pairwise(mesh.tolist()), strict=True
    ):
        a, b, c, growth = map(arb_poly, cell)
        half = (arb(end) - start) / 2
        shortfall = _shortfall(a, b, c, growth, [drift * half for drift in drifts])
        total *= _change_of_norm(before, (a(-1), b(-1), c(-1)))
        total *= (growth(1) - growth(-1) + shortfall).exp()
        before = a(1), b(1), c(1)
        shortfalls.append(float(shortfall))
        if start < 0.5:
            middle = before
    total *= _change_of_norm(before, (xx, xv, vv))
    return total if total.is_finite() else arb.pos_inf(), cholesky(*middle), np.array(shortfalls)


def _range(polynomial: arb_poly) -> arb:
    """A ball around the polynomial's values on [-1, 1]."""
    constant, *others = polynomial.coeffs() or [arb(0)]
    return constant + within(sum(map(abs, others), arb(0)))


def _change_of_norm(old: _Form, new: _Form) -> arb:
    """The largest ratio of the new norm to the old."""
    return operator_norm(cholesky(*new) * inverse(cholesky(*old)))


def _shortfall(
    a: arb_poly, b: arb_poly, c: arb_poly, growth: arb_poly, drifts: list[arb_mat]
) -> arb:
    """How far the log of the norm of P = [[a, b], [b, c]] may outgrow `growth` on [-1, 1].

    It does not, if S = 2 growth' P - P' - M' P - P M is positive for both drifts M. The least root
    of det(S - t P) says how far S is from that.
    """
    volume, rate = _range(a * c - b * b), 2 * growth.derivative()
    if not (volume > 0 and a(0) > 0):
        return arb.pos_inf()
    shortfall = arb(0)
    for xx, xv, vx, vv in map(arb_mat.entries, drifts):
        p = (rate - 2 * xx) * a - a.derivative() - 2 * vx * b
        q = (rate - xx - vv) * b - b.derivative() - xv * a - vx * c
        r = (rate - 2 * vv) * c - c.derivative() - 2 * xv * b
        # While the roots' product is not positive, the least root rises with it and with their sum.
        total = (_range(p * c + r * a - 2 * q * b).lower() / volume).lower()
        both = (_range(p * r - q * q).lower().min(0) / volume).lower()
        spread = (total * total - 4 * both).nonnegative_part().sqrt()
        shortfall = shortfall.max((spread - total) / 2)
    return shortfall
