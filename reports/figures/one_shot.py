"""The one-shot formula against the exact TV: over time, and as the step shrinks."""

from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from kinverify.model.limits import MAX_STEPS
from kinverify.numeric.exact.api import exact
from kinverify.reports.figures.charts import BLUE, DIGITS, GREEN, GREY, RED, Chart, Row, Undrawable
from kinverify.reports.figures.parameters import Request, values_text

_CURVE_POINTS = 80
# Each regime's curvature, in units of gamma^2.
_REGIMES = {"no force": Fraction(0), "overdamped": Fraction(3, 16), "oscillating": Fraction(1)}
# These are in the request's unit of time.
_LOSS_HORIZONS = (10, 25, 40)
_LOSS_STEPS = [Fraction(1, part * 10**power) for power in range(5) for part in (1, 2, 5)][1:-2]


def last_step(request: Request) -> int:
    steps = request.at.get("n", 40 * request.time_unit / request.h)
    return min(max(round(steps), 1 if "n" in request.at else 8), MAX_STEPS)


def curves(request: Request, **changes: str) -> list[Row]:
    """The exact TV and the one-shot formula, None where it is undefined, at a range of times."""
    last = last_step(request)
    steps = {1, 2, 3, *(last * point // _CURVE_POINTS for point in range(_CURVE_POINTS + 1))}
    setting: dict[str, Any] = request.setting() | changes
    rows: list[Row] = []
    for n in sorted(step for step in steps if 1 <= step <= last):
        values = exact(**setting, h=request.h, n=n, digits=DIGITS).values
        found = {key: float(values[key]) if key in values else None for key in ("tv", "one_shot")}
        rows.append({**changes, "t": float(n * request.h), **found})
    return rows


def decay(request: Request) -> Chart:
    scheme, values = request.scheme, request.setting() | {"h": request.h}
    has_regimes = "alpha" not in request.at and {"gamma", "alpha"} <= set(scheme.parameters)
    panels: dict[str, dict[str, str]] = {"": {}}
    if has_regimes:
        del values["alpha"]
        panels = {name: {"alpha": str(one * request.gamma**2)} for name, one in _REGIMES.items()}
    rows = tuple(row for changes in panels.values() for row in curves(request, **changes))
    has_one_shot = any(row["one_shot"] is not None for row in rows)
    caption = (
        f"The exact `tv` between two chains of {scheme.phrase}"
        + ", and the chance that the one-shot coupling has not met" * has_one_shot
        + f", with {values_text(values)}."
        + " The regimes are named after the diffusion's." * has_regimes
    )
    return Chart("decay", caption, rows, partial(_draw_decay, panels=panels))


def _draw_decay(chart: Chart, figure: Figure, panels: dict[str, dict[str, str]]) -> None:
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (regime, where) in zip(row, panels.items(), strict=True):
        times = chart.column("t", **where)
        for key, label, colour in (("one_shot", "one-shot", RED), ("tv", "exact `tv`", BLUE)):
            if ((values := chart.column(key, **where)) > 0).any():
                style = ".-" if len(times) < 20 else "-"
                axes.plot(times, values, style, color=colour, label=chart.label(label))
        if where:
            axes.set_title(chart.label(f"{regime}, `alpha = {where['alpha']}`"))
        axes.set(xlabel=chart.label("`T = h*n`"), yscale="log")
        axes.set_ylim(min(0.1, axes.get_ylim()[0]), 1.5)
    row[0].set_ylabel("probability")
    if row[-1].lines:
        row[-1].legend(loc="lower left")


def step_size_loss(request: Request) -> Chart:
    scheme, unit = request.scheme, request.time_unit
    rows = []
    for horizon in _LOSS_HORIZONS:
        for h in _LOSS_STEPS:
            result = exact(**request.setting(), h=h * unit, n=horizon / h, digits=DIGITS + 4)
            if "one_shot" not in result.values:
                raise Undrawable(f"{scheme} has no one-shot formula: {result.reasons['one_shot']}")
            tv, one_shot = (float(result.values[name]) for name in ("tv", "one_shot"))
            if not tv:
                raise Undrawable("the total variation distance is too small to be drawn")
            row = {"T": float(horizon * unit), "h": float(h * unit), "tv": tv, "one_shot": one_shot}
            rows.append(row | {"ratio": one_shot / tv})
    caption = (
        f"What the one-shot coupling loses as the step shrinks, for {scheme.phrase} with "
        f"{values_text(request.setting())}, at fixed horizons `T = h*n`. Left: its chance of not "
        "having met (solid) and the exact `tv` (dashed). Right: their ratio, beside the line "
        "`1/h`. A curve levels off where the chance nears 1."
    )
    return Chart("step-size-loss", caption, tuple(rows), _draw_loss)


def _draw_loss(chart: Chart, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    horizons = np.unique(chart.column("T"))
    for horizon, colour, marker in zip(horizons, (GREEN, RED, BLUE), "^so", strict=True):
        h, tv, one_shot, ratio = (
            chart.column(key, T=horizon) for key in ("h", "tv", "one_shot", "ratio")
        )
        left.loglog(h, one_shot, color=colour, marker=marker)
        left.loglog(h, tv, "--", color=colour)
        right.loglog(h, ratio, color=colour, marker=marker, label=chart.label(f"`T = {horizon:g}`"))
    right.loglog(h, 1 / h, ":", color=GREY, label=chart.label("`1/h`"))
    left.set(xlabel=chart.label("step size `h`"), ylabel="probability")
    right.set(
        xlabel=chart.label("step size `h`"), ylabel=chart.label("one-shot over the exact `tv`")
    )
    right.legend()
