"""The eigenvalues of one step, and the region in which the step is stable."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from kinverify.model.flows import diffusion_drift
from kinverify.numeric.arithmetic.floats import FLOATS, Array
from kinverify.numeric.kernels import step_kernel
from kinverify.reports.figures.charts import BLUE, RED, Chart, Undrawable
from kinverify.reports.figures.parameters import Request

# These are gamma h and alpha h^2 (alpha h without a velocity), which have no units.
_FRICTIONS = np.linspace(0.02, 4, 48)
_CURVATURES = np.arange(-12, 85) / 12
_LOCUS_CURVATURES = np.arange(451) / 100
# A spectral radius of exactly 1 must not pass for stable by a rounding error.
_STABLE = 1 - 1e-9
# Below this, floats cannot tell the two eigenvalues apart near critical damping.
_LEAST_FRICTION = 1e-5
_LIGHT_BLUE, _LIGHT_ORANGE = "#CCE3F0", "#FAECCC"


def eigenvalues(request: Request) -> Chart:
    scheme = request.scheme
    if "alpha" not in scheme.parameters:
        raise Undrawable(f"{scheme} has no curvature for its eigenvalues to depend on")
    order, scale = len(scheme.visible), _scale(request)
    has_friction = "gamma" in scheme.parameters
    given = float(request.gamma * request.h) if request.at.keys() & {"gamma", "h"} else 1.0
    friction = np.array([max(given, _LEAST_FRICTION)])
    is_marked = "alpha" in request.at and given == friction[0]
    own = [float(request.at["alpha"] * request.h**order)] if is_marked else []
    # The eigenvalues part at critical damping, which is far to the left at a low friction.
    small = np.geomspace(min(friction[0] ** 2, 1) / 100, scale, 400)
    locus = np.unique([*scale * _LOCUS_CURVATURES, *small])
    frictions = _FRICTIONS * max(1, friction[0] / 3)
    rows = (
        *_rows("scheme", request, friction, locus),
        *_rows("diffusion", request, friction, locus),
        *(_rows("map", request, frictions, scale * _CURVATURES) if has_friction else ()),
        *(_rows("chosen", request, friction, np.array(own)) if own else ()),
    )
    stiffness = "alpha*h" + "^2" * (order > 1)
    at_friction, panels = "", "Right: their moduli."
    if has_friction:
        at_friction = f" at `gamma*h = {friction[0]:.4g}`"
        panels = (
            "Middle: their rates of decay, `-log(abs(mu))/h`, in units of `gamma`. Right: the step "
            "is stable in the shaded region, where they are real (orange) or complex (blue)."
        )
    caption = (
        f"The eigenvalues `mu` of one step of {scheme.phrase}{at_friction}, as `{stiffness}` "
        f"goes from 0 to {locus[-1]:g}. The dashed lines are the diffusion's over the same time, "
        "and red marks an unstable step. Left: in the complex plane, with the unit circle; dots "
        f"are labelled by `{stiffness}`. {panels}"
        + "".join(f" A star marks `{stiffness} = {value:.4g}`." for value in own)
    )
    return Chart("eigenvalues", caption, rows, partial(_draw, stiffness=stiffness))


def _scale(request: Request) -> int:
    """A word that repeats its sub-flows is stable up to a larger curvature, which should show."""
    for scale in (1, 4, 9, 16):
        edge = _rows("map", request, _FRICTIONS[:1], scale * _CURVATURES[-1:])
        if next(edge)["spectral_radius"] >= _STABLE:
            return scale
    return 1


def _stacked(rows: Any, like: Array) -> Array:
    return np.moveaxis(np.array([np.broadcast_arrays(*row, like)[:-1] for row in rows]), -1, 0)


def _rows(
    series: str, request: Request, frictions: Array, curvatures: Array
) -> Iterator[dict[str, Any]]:
    scheme, h = request.scheme, float(request.at.get("h", 1))
    friction, curvature = (
        axis.ravel() for axis in np.meshgrid(frictions, curvatures, indexing="ij")
    )
    order = len(scheme.visible)
    if series == "diffusion":
        drift = diffusion_drift(friction, curvature) if order > 1 else [[-curvature]]
        roots = np.exp(np.linalg.eigvals(_stacked(drift, friction)))
    else:
        step = step_kernel(scheme, friction / h, np.array(h), curvature / h**order, FLOATS)
        roots = np.linalg.eigvals(_stacked(step.transition.rows, friction))
    for one, other, pair in zip(friction, curvature, np.sort_complex(roots), strict=True):
        yield {
            "series": series,
            "gamma_h": float(one),
            "alpha_h2": float(other),
            "real_1": pair[0].real,
            "imaginary_1": pair[0].imag,
            "real_2": pair[-1].real,
            "imaginary_2": pair[-1].imag,
            "spectral_radius": max(abs(pair)),
        }


def _draw(chart: Chart, figure: Figure, stiffness: str) -> None:
    has_friction = chart.column("gamma_h", series="map").size > 0
    plane, decay, *region = figure.subplots(1, 2 + has_friction)
    curvature, friction = (chart.column(key, series="scheme") for key in ("alpha_h2", "gamma_h"))
    own, chosen = _pairs(chart, "scheme"), _pairs(chart, "chosen")

    def heights(pairs: NDArray[np.complex128]) -> Array:
        moduli = np.sort(abs(pairs), axis=0).T
        return -np.log(np.maximum(moduli, 1e-300)) / friction[0] if has_friction else moduli

    is_stable = (abs(own) < 1 + 1e-9).all(axis=0)
    # The stable line runs on to the first unstable point, so that the two colours join.
    reach = is_stable | np.roll(is_stable, 1) & (curvature > 0)
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 200))
    plane.plot(circle.real, circle.imag, color="black", linewidth=0.5)
    decay.axhline(0 if has_friction else 1, color="black", linewidth=0.5)
    for pairs, label, style in (
        (np.where(reach, own, np.nan), "scheme", {"color": BLUE}),
        (np.where(is_stable, np.nan, own), None, {"color": RED}),
        (_pairs(chart, "diffusion"), "diffusion", {"color": "black", "ls": "--", "lw": 0.7}),
    ):
        plane.plot(pairs.real.T, pairs.imag.T, **style)
        decay.plot(curvature, heights(pairs), **style)[0].set_label(label)
    _label_points(plane, curvature, own)
    star: dict[str, Any] = {"marker": "*", "color": "black", "ms": 7, "ls": "", "mew": 0}
    plane.plot(chosen.real, chosen.imag, **star)
    plane.set(xlabel="real part", ylabel="imaginary part", xlim=(-1.35, 1.25), ylim=(-1.3, 1.3))
    plane.set_aspect("equal")
    at = chart.column("alpha_h2", series="chosen")
    decay.plot(at, heights(chosen), **star)
    if has_friction:
        decay.set(
            xscale="log", xlim=curvature[[1, -1]] * (1, 3), ylim=(-0.2, 1.5), ylabel="rate of decay"
        )
    else:
        decay.set(xlim=curvature[[0, -1]], ylim=(0, 1.5), ylabel="modulus")
    decay.set_xlabel(chart.label(f"`{stiffness}`"))
    decay.legend(loc="upper left")
    for axes in region:
        _draw_region(chart, axes)
        axes.plot(at, chart.column("gamma_h", series="chosen"), scalex=False, scaley=False, **star)


def _label_points(plane: Axes, curvature: Array, pairs: NDArray[np.complex128]) -> None:
    """The upper eigenvalue, or else the larger, at round curvatures that are not crowded."""
    placed: list[complex] = []
    for value in np.arange(5) * round(curvature[-1] / 4.5):
        root = max(pairs[:, abs(curvature - value).argmin()], key=lambda z: (z.imag, abs(z)))
        if abs(root) < 1.2 and all(abs(root - other) > 0.25 for other in placed):
            placed.append(root)
            outward = (0, 4) if root.imag > 0.05 else (5 * np.sign(root.real), 3)
            plane.plot(root.real, root.imag, "o", color=BLUE, markersize=2.5)
            place = (root.real, root.imag)
            plane.annotate(f"{value:g}", place, outward, textcoords="offset points", ha="center")


def _draw_region(chart: Chart, axes: Axes) -> None:
    curvature, friction = (
        chart.column(key, series="map").reshape(len(_FRICTIONS), -1)
        for key in ("alpha_h2", "gamma_h")
    )
    first, second = _pairs(chart, "map").reshape(2, len(_FRICTIONS), -1)
    trace, determinant = (first + second).real, (first * second).real
    # Unlike the spectral radius, these are smooth across their zeros, so the borders are too.
    margin = np.minimum(1 - determinant, 1 + determinant - abs(trace))
    oscillation = np.minimum(4 * determinant - trace**2, 1 - determinant)
    for values, fill in ((margin, _LIGHT_ORANGE), (oscillation, _LIGHT_BLUE)):
        if values.max() > 1e-9:
            axes.contourf(curvature, friction, values, [1e-9, np.inf], colors=fill)
    if margin.min() < 1e-9 < margin.max():
        axes.contour(curvature, friction, margin, [1e-9], colors="black", linewidths=0.8)
    axes.set(xlabel=chart.label("`alpha*h^2`"), ylabel=chart.label("`gamma*h`"))
    axes.set(xlim=(curvature.min(), curvature.max()), ylim=(0, friction.max()))


def _pairs(chart: Chart, series: str) -> NDArray[np.complex128]:
    real, imaginary = (
        np.stack([chart.column(f"{part}_{index}", series=series) for index in (1, 2)])
        for part in ("real", "imaginary")
    )
    return np.asarray(real + 1j * imaginary)
