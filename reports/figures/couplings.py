"""The exact TV against what each coupling achieves, and what one-shot loses as h shrinks."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kinverify.model.errors import InputError
from kinverify.model.limits import MAX_SEED
from kinverify.model.schemes import Scheme
from kinverify.numeric.api import exact
from kinverify.reports.figures.charts import (
    BLUE,
    DIGITS,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    Chart,
    Request,
    Row,
    Undrawable,
)

_STEP = Fraction(1, 10)
_LAST_STEP = 400
_CURVE_STEPS = (1, 2, 3, 5, 7, *range(10, _LAST_STEP + 1, 10))
_SIMULATED_STEPS = (25, 50, 100, 150, 200, 250, 300, 350, _LAST_STEP)
# Later, the mean distance rests on so few pairs that its standard error is not to be trusted.
_LAST_DISTANCE_STEP = 250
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
_LOSS_HORIZONS = (10, 25, 40)
_LOSS_STEPS = [Fraction(1, part * 10**power) for power in range(5) for part in (1, 2, 5)][1:-2]


def _setting(scheme: Scheme) -> dict[str, Any]:
    """An overdamped regime, in which the slow rate is 1/4."""
    return {
        "scheme": scheme,
        "gamma": 1 if scheme.has_friction else None,
        "alpha": None if scheme.has_velocity and not scheme.has_friction else "3/16",
        "gap": "1,0" if scheme.has_velocity else "1",
    }


def _setting_text(scheme: Scheme) -> str:
    setting = _setting(scheme)
    values = [f"`{name} = {setting[name]}`, " for name in ("gamma", "alpha") if setting[name]]
    return f"{scheme} with {''.join(values)}from the gap `({setting['gap']})`"


def couplings(request: Request) -> Chart:
    scheme = request.scheme
    rows = [*_formulas(scheme)]
    absent = []
    for name in _STYLES:
        try:
            rows += list(_simulated(name, request))
        except InputError:
            absent.append(name)
    caption = (
        f"Couplings of {_setting_text(scheme)}, at `h = {float(_STEP)}`. Left: the chance of not "
        "having met. Lines are formulas, and no coupling can go below the exact TV. Points are "
        f"simulations of {_PAIRS:,} pairs each, with {_CONFIDENCE:.0%} intervals that are mostly "
        "smaller than the markers; those of one-shot and of the non-Markovian coupling are "
        "weighted estimates. Right: the couplings that never meet exactly, by the mean distance "
        "between their chains, with two standard errors."
    )
    if absent:
        caption += f" Not defined for this scheme: {', '.join(map(_title, absent))}."
    return Chart("couplings", caption, tuple(rows), _draw_couplings)


def _row(series: str, kind: str, n: int, value: float, interval: tuple[Any, Any]) -> Row:
    low, high = interval
    time = float(n * _STEP)
    return {"series": series, "kind": kind, "t": time, "value": value, "low": low, "high": high}


def _formulas(scheme: Scheme) -> Iterator[Row]:
    results = {n: exact(**_setting(scheme), h=_STEP, n=n, digits=DIGITS) for n in _CURVE_STEPS}
    for series, quantity in (("exact TV", "tv"), ("one-shot", "one_shot")):
        for n, result in results.items():
            if quantity in result.values:
                yield _row(series, "formula", n, float(result.values[quantity]), (None, None))


def _simulated(coupling: str, request: Request) -> Iterator[Row]:
    from kinverify.numeric.simulation.api import simulate

    for index, n in enumerate(_SIMULATED_STEPS):
        run = simulate(
            **_setting(request.scheme),
            coupling=coupling,
            h=_STEP,
            n=n,
            pairs=_PAIRS,
            weighted=coupling in _WEIGHTED,
            confidence=_CONFIDENCE,
            # Each point has noise of its own, so that their errors are independent.
            seed=(request.seed * len(_SIMULATED_STEPS) + index) % MAX_SEED,
            workers=request.workers,
        )
        if run.can_meet or run.distance is None:
            yield _row(coupling, "not met", n, run.not_met, run.interval)
            continue
        mean, margin = run.distance.mean, 2 * run.distance.stderr
        yield _row(coupling, "distance", n, mean, (mean - margin, mean + margin))
        if n >= _LAST_DISTANCE_STEP:
            return


def _title(series: str) -> str:
    return series.replace("markovian", "Markovian")


def _draw_couplings(chart: Chart, figure: Figure) -> None:
    left, right = figure.subplots(1, 2, width_ratios=(4, 3))
    for series, colour in (("one-shot", RED), ("exact TV", BLUE)):
        times, values = (chart.column(key, series=series, kind="formula") for key in ("t", "value"))
        if times.size:
            left.plot(times, values, color=colour, label=f"{series}, formula")
    for axes, kind, label in (
        (left, "not met", r"$\mathrm{P}$(not met)"),
        (right, "distance", r"mean of $|\tilde{Z}_n - Z_n|$"),
    ):
        for series in _STYLES:
            _draw_points(chart, axes, series, kind)
        axes.set(xlabel="$T = hn$", ylabel=label, yscale="log", xlim=(0, None))
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="best")


def _draw_points(chart: Chart, axes: Axes, series: str, kind: str) -> None:
    times, values, low, high = (
        chart.column(key, series=series, kind=kind) for key in ("t", "value", "low", "high")
    )
    if times.size:
        colour, marker = _STYLES[series]
        bars = (values - low).clip(0), (high - values).clip(0)
        style = {"color": colour, "markerfacecolor": "white", "linewidth": 0.8}
        axes.errorbar(times, values, bars, fmt=marker, label=_title(series), **style)


def step_size_loss(request: Request) -> Chart:
    scheme = request.scheme
    rows = []
    for horizon in _LOSS_HORIZONS:
        for h in _LOSS_STEPS:
            result = exact(**_setting(scheme), h=h, n=horizon / h, digits=DIGITS + 4)
            if "one_shot" not in result.values:
                raise Undrawable(f"{scheme} has no one-shot formula: {result.reasons['one_shot']}")
            tv, one_shot = (float(result.values[name]) for name in ("tv", "one_shot"))
            row = {"T": horizon, "h": float(h), "tv": tv, "one_shot": one_shot}
            rows.append(row | {"ratio": one_shot / tv})
    caption = (
        f"What the one-shot coupling loses as the step shrinks, for {_setting_text(scheme)}, at "
        "fixed horizons `T = h*n`. Left: its chance of not having met (solid) and the exact TV "
        "(dashed). Right: their ratio, beside the line `1/h`. A curve levels off where the chance "
        "nears 1."
    )
    return Chart("step-size-loss", caption, tuple(rows), _draw_loss)


def _draw_loss(chart: Chart, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    for horizon, colour, marker in zip(_LOSS_HORIZONS, (GREEN, RED, BLUE), "^so", strict=True):
        h, tv, one_shot, ratio = (
            chart.column(key, T=horizon) for key in ("h", "tv", "one_shot", "ratio")
        )
        left.loglog(h, one_shot, color=colour, marker=marker)
        left.loglog(h, tv, "--", color=colour)
        right.loglog(h, ratio, color=colour, marker=marker, label=f"$T = {horizon}$")
    right.loglog(h, 1 / h, ":", color=GREY, label="$1/h$")
    left.set(xlabel="step size $h$", ylabel=r"$\mathrm{P}$(not met), and the exact TV")
    right.set(xlabel="step size $h$", ylabel="one-shot over the exact TV")
    right.legend()
