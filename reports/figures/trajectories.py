"""The gap's path of least control energy, in phase space."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

from matplotlib.figure import Figure

from kinverify.model.numbers import write_number
from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.balls import BALLS, ball
from kinverify.numeric.kernels import step_kernel
from kinverify.numeric.steered_gaps import steered_gap
from kinverify.reports.figures.charts import BLUE, GREEN, GREY, ORANGE, RED, Chart, Row, Undrawable
from kinverify.reports.figures.parameters import Request, values_text

# Each horizon in fifths of the longest.
_FIFTHS = {1: ORANGE, 2: RED, 3: GREEN, 5: BLUE}
_MOST_DOTS = 50
_BITS = 512


def trajectories(request: Request) -> Chart:
    scheme, h = request.scheme, request.h
    if "v" not in scheme.visible:
        raise Undrawable(f"{scheme} has no velocity, and so no phase space")
    longest = request.at.get("n") or max(Fraction(10), 5 * request.time_unit / h)
    horizons = list(dict.fromkeys(max(2, round(longest * part / 5)) for part in _FIFTHS))
    force = request.at.get("alpha", 2 * request.gamma**2) * ("alpha" in scheme.parameters)
    curvatures = list(dict.fromkeys([Fraction(0), force]))
    with working_precision(_BITS):
        rows = [row for alpha in curvatures for n in horizons for row in _path(request, alpha, n)]
    values = {"gamma": request.gamma} if "gamma" in scheme.parameters else {}
    caption = (
        f"Gap trajectories of least control energy for {scheme.phrase} with "
        f"{values_text({**values, 'h': h, 'gap': request.gap(1, 1)})} to 0 in the time `T = h*n`. "
        + "Each dot is one step. " * (horizons[-1] <= _MOST_DOTS)
        + "The dashed line is the gap without control, as under the synchronous coupling."
    )
    draw = partial(_draw, curvatures=curvatures, times={n: n * h for n in horizons})
    return Chart("trajectories", caption, tuple(rows), draw)


def _path(request: Request, alpha: Fraction, n: int) -> Iterator[Row]:
    gap = tuple(map(ball, request.gap(1, 1)))
    step = step_kernel(request.scheme, ball(request.gamma), ball(request.h), ball(alpha), BALLS)
    if not step.repeated(n).covariance.determinant > 0:
        raise Undrawable(f"the noise of {request.scheme} cannot close a general gap")
    for k in sorted({n * dot // _MOST_DOTS for dot in range(_MOST_DOTS + 1)}):
        free = step.repeated(k).transition.apply(*gap) if k else gap
        steered = steered_gap(step, n, k, gap)
        if not all(entry.rad() < 1e-9 * (1 + abs(entry)) for entry in steered):
            raise Undrawable("the free gap grows too much for the path to be computed")
        dx, dv = map(float, steered)
        free_dx, free_dv = map(float, free)
        where = {"alpha": float(alpha), "n": n, "k": k}
        yield where | {"dx": dx, "dv": dv, "free_dx": free_dx, "free_dv": free_dv}


def _draw(
    chart: Chart, figure: Figure, curvatures: list[Fraction], times: dict[int, Fraction]
) -> None:
    panels = figure.subplots(1, len(curvatures), sharey=True, squeeze=False)[0]
    for axes, curvature in zip(panels, curvatures, strict=True):
        alpha = float(curvature)
        for (n, time), colour in zip(times.items(), _FIFTHS.values(), strict=False):
            dx, dv = (chart.column(key, alpha=alpha, n=n) for key in ("dx", "dv"))
            label = chart.label(f"`T = {float(time):.3g}`")
            axes.plot(dx, dv, ".-" if n <= _MOST_DOTS else "-", c=colour, lw=0.8, label=label)
        free = (chart.column(key, alpha=alpha, n=max(times)) for key in ("free_dx", "free_dv"))
        # An unstable free gap must not set the scale.
        fits = max(map(abs, chart.column("free_dx", alpha=alpha))) < 5 * max(map(abs, dx))
        style = {"color": GREY, "linewidth": 0.9, "label": "no control", "zorder": 1}
        if not fits:
            axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
        axes.plot(*free, "--", **style)
        axes.plot([dx[0], 0], [dv[0], 0], "ko")
        axes.set_title(chart.label(f"`alpha = {write_number(curvature)}`"))
        axes.set_xlabel(chart.label("position gap `dx`"))
    panels[0].set_ylabel(chart.label("velocity gap `dv`"))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
