"""The exact TV against what each coupling achieves, simulated."""

from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kinverify.model.errors import InputError
from kinverify.model.limits import MAX_SEED
from kinverify.numeric.simulation.api import simulate
from kinverify.reports.figures.charts import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    Chart,
    Row,
    Undrawable,
)
from kinverify.reports.figures.one_shot import curves, last_step
from kinverify.reports.figures.parameters import Request, values_text

# In sixteenths of the last step.
_SIMULATED = (1, 2, 4, 6, 8, 10, 12, 14, 16)
_MOST_STEPS = 10_000
# Later, the mean distance rests on so few pairs that its standard error is not to be trusted.
_LAST_DISTANCE = 10
_PAIRS = 10_000
_CONFIDENCE = 0.95
# These have unbiased weighted estimators, which reach the tails.
_WEIGHTED = ("one-shot", "non-markovian")
_STYLES = {
    "synchronous": (GREY, "v"),
    "reflection": (PURPLE, "D"),
    "hybrid": (ORANGE, "P"),
    "switching": (GREEN, "^"),
    "one-shot": (RED, "s"),
    "non-markovian": (BLUE, "o"),
}


def couplings(request: Request) -> Chart:
    if last_step(request) > _MOST_STEPS:
        raise Undrawable(f"couplings simulates at most {_MOST_STEPS:,} steps: give a smaller n")
    values = values_text(request.setting() | {"h": request.h})
    rows = [*_formulas(request)]
    absent = []
    for name in _STYLES:
        try:
            rows += list(_simulated(name, request))
        except InputError:
            absent.append(name)
    caption = (
        f"Couplings of {request.scheme.phrase} with {values}. Left: the chance of not "
        "having met. Lines are formulas, and no coupling can go below the exact `tv`. Points are "
        f"simulations of {_PAIRS:,} pairs each, with {_CONFIDENCE:.0%} intervals that are mostly "
        "smaller than the markers; those of one-shot and of the non-Markovian coupling are "
        "weighted estimates. Right: the couplings that never meet exactly, by the mean distance "
        "between their chains, with two standard errors."
    )
    if absent:
        caption += f" Not defined for this scheme: {', '.join(map(_title, absent))}."
    return Chart("couplings", caption, tuple(rows), _draw_couplings)


def _row(series: str, kind: str, time: float, value: float, interval: tuple[Any, Any]) -> Row:
    low, high = interval
    return {"series": series, "kind": kind, "t": time, "value": value, "low": low, "high": high}


def _formulas(request: Request) -> Iterator[Row]:
    rows = curves(request)
    for series, quantity in (("exact TV", "tv"), ("one-shot", "one_shot")):
        for row in rows:
            if isinstance(time := row["t"], float) and isinstance(value := row[quantity], float):
                yield _row(series, "formula", time, value, (None, None))


def _simulated(coupling: str, request: Request) -> Iterator[Row]:
    parts = {max(1, last_step(request) * part // _SIMULATED[-1]): part for part in _SIMULATED}
    for index, (n, part) in enumerate(parts.items()):
        run = simulate(
            **request.setting(),
            coupling=coupling,
            h=request.h,
            n=n,
            pairs=_PAIRS,
            weighted=coupling in _WEIGHTED,
            confidence=_CONFIDENCE,
            # Each point has noise of its own, so that their errors are independent.
            seed=(request.seed * len(_SIMULATED) + index) % MAX_SEED,
            workers=request.workers,
        )
        if run.can_meet or run.distance is None:
            yield _row(coupling, "not met", float(n * request.h), run.not_met, run.interval)
            continue
        mean, margin = run.distance.mean, 2 * run.distance.stderr
        yield _row(coupling, "distance", float(n * request.h), mean, (mean - margin, mean + margin))
        if part >= _LAST_DISTANCE:
            return


def _title(series: str) -> str:
    return series.replace("markovian", "Markovian")


def _draw_couplings(chart: Chart, figure: Figure) -> None:
    left, right = figure.subplots(1, 2, width_ratios=(4, 3))
    for series, label, colour in (
        ("one-shot", "Theorem 5.1", RED),
        ("exact TV", "exact `tv`", BLUE),
    ):
        times, values = (chart.column(key, series=series, kind="formula") for key in ("t", "value"))
        if times.size:
            left.plot(times, values, color=colour, label=chart.label(label))
    for axes, kind, label in (
        (left, "not met", "chance of not having met"),
        (right, "distance", "mean distance"),
    ):
        for series in _STYLES:
            _draw_points(chart, axes, series, kind)
        axes.set(xlabel=chart.label("`T = h*n`"), ylabel=label, yscale="log", xlim=(0, None))
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=True, edgecolor="0.85")


def _draw_points(chart: Chart, axes: Axes, series: str, kind: str) -> None:
    times, values, low, high = (
        chart.column(key, series=series, kind=kind) for key in ("t", "value", "low", "high")
    )
    if times.size:
        colour, marker = _STYLES[series]
        bars = (values - low).clip(0), (high - values).clip(0)
        label = _title(series)
        axes.errorbar(times, values, bars, fmt=marker, label=label, c=colour, mfc="white", lw=0.8)
