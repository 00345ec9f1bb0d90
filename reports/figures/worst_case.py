"""The worst case over a class beside that of its quadratics, and the parameters that contract."""

from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from kinverify.model.errors import InputError
from kinverify.model.numbers import write_number
from kinverify.numeric.worst_case.api import Question, WorstCase
from kinverify.numeric.worst_case.settings import Setting
from kinverify.reports.figures.charts import BLUE, GREY, RED, Chart, Row, Undrawable
from kinverify.reports.figures.parameters import Request, roughly

_POINTS, _GRID = 17, 60
_AXES = {"n": "steps `n`", "h": "step size `h`", "gamma": "friction `gamma`"}
_COLUMNS = ("panel", "gamma", "h", "n", "lower", "upper", "on_quadratics")


def worst_case(request: Request) -> Chart:
    if "alpha" not in request.scheme.parameters:
        raise Undrawable(f"{request.scheme} takes no potential")
    at, high = request.at, request.at.get("L", Fraction(25))
    # By default gamma = 4 and h = 1/10 at L = 25, and in proportion at another L.
    scale = roughly((high / 25) ** (1 / len(request.scheme.visible)), 2)
    step = at.get("h", Fraction(1, 10 if "v" in request.scheme.state else 50) / scale)
    setting = Setting(
        request.scheme, at.get("gamma", 4 * scale), step, at.get("m", high / 25), high
    )
    return chart_of(Question("rate", setting))


def save_plot(question: Question, path: str) -> None:
    try:
        chart_of(question).save(path)
    except InputError as error:
        raise InputError(error.message, "plot") from None


def _named(question: Question) -> str:
    return f"{question.quantity.replace('_', ' ')} `{question.quantity}`"


def _row(panel: str, *numbers: float | None) -> Row:
    return dict(zip(_COLUMNS, (panel, *numbers), strict=True))


def _curve(question: Question, axis: str) -> list[Row]:
    if axis == "n":
        steps = {min(question.n, round(one)) for one in np.geomspace(1, float(question.n), _POINTS)}
        questions = [replace(question, n=n) for n in sorted(steps)]
    else:
        given = getattr(question.setting, axis)
        shares = (Fraction(place, _POINTS // 2) for place in range(1, _POINTS))
        questions = [question.at({axis: given * share}) for share in shares]
    results = (WorstCase(one, one.bracket()) for one in questions)
    return [
        _row(
            "curve",
            *map(float, result.question.setting.balls()[:2]),
            result.question.n,
            result.lower,
            result.upper,
            result.on_quadratics,
        )
        for result in results
    ]


def _region(question: Question) -> list[Row]:
    gamma, h, _, high = map(float, question.setting.balls())
    unit = high**0.5
    frictions = np.geomspace(min(unit / 20, gamma / 2), max(20 * unit, 2 * gamma), _GRID)
    steps = np.geomspace(min(0.02 / unit, h / 2), max(5 / unit, 2 * h), _GRID)
    grid = np.reshape(np.meshgrid(frictions, steps), (2, -1))
    rate = replace(question, quantity="rate")
    over_class, quadratics = (
        np.exp(np.minimum(rate.estimate(*grid, quadratic=only), 700)) for only in (False, True)
    )
    points = zip(*grid.tolist(), over_class.tolist(), quadratics.tolist(), strict=True)
    return [_row("region", gamma, h, None, lower, None, only) for gamma, h, lower, only in points]


def chart_of(question: Question) -> Chart:
    setting, question = question.setting, replace(question, quadratic=False)
    axis = "n" if question.quantity != "rate" else "h" if setting.scheme.flows else "gamma"
    low, high = (write_number(Fraction(str(end))) for end in (setting.low, setting.high))
    rows = _curve(question, axis)
    caption = (
        f"The worst {_named(question)} of {setting.scheme.phrase} over all potentials with "
        f"Hessians between {low} and {high}, and over the quadratic ones."
    )
    if "gamma" in setting.scheme.parameters and setting.low > 0:
        rows += _region(question)
        caption += (
            " Right: the parameters at which every quadratic contracts, and those at which no "
            "expanding noise path was found on any potential. The dot marks those on the left."
        )
    return Chart("worst-case", caption, tuple(rows), partial(_draw, question, axis))


def _draw(question: Question, axis: str, chart: Chart, figure: Figure) -> None:
    has_region = chart.rows[-1]["panel"] == "region"
    left, *right = figure.subplots(1, 1 + has_region, squeeze=False)[0]
    at, lower, upper, quadratics = (
        chart.column(name, panel="curve") for name in (axis, *_COLUMNS[-3:])
    )
    left.fill_between(at, lower, upper, color=RED, alpha=0.2, linewidth=0)
    left.plot(at, upper, color=RED, label="every potential, at most")
    left.plot(at, quadratics, "--", color=BLUE, label="quadratics")
    left.axhline(1, color=GREY, linewidth=0.6)
    scale = "log" if axis == "n" else "linear"
    label = chart.label(_AXES[axis])
    left.set(xlabel=label, ylabel=chart.label(_named(question)), xscale=scale, yscale=scale)
    left.legend()
    if right:
        _draw_region(question, chart, right[0])


def _draw_region(question: Question, chart: Chart, axes: Axes) -> None:
    def grid(name: str) -> np.ndarray:
        return chart.column(name, panel="region").reshape(_GRID, _GRID)

    shades = {"on_quadratics": ("quadratics contract", to_rgba(BLUE, 0.3))}
    shades["lower"] = ("every potential contracts", to_rgba(RED, 0.6))
    for name, (_, colour) in shades.items():
        axes.contourf(grid("gamma"), grid("h"), grid(name), levels=[0, 1], colors=[colour])
    axes.plot(*map(float, question.setting.balls()[:2]), "o", color="black")
    axes.set(xscale="log", yscale="log", xlabel=chart.label(_AXES["gamma"]))
    axes.set_ylabel(chart.label(_AXES["h"]))
    axes.legend(
        handles=[Patch(color=colour, label=label) for label, colour in shades.values()],
        loc="lower left",
        frameon=True,
    )
