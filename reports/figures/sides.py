"""The two sides of an author's inequality, along each parameter through its tightest point."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from kinverify.model.precision import working_precision
from kinverify.reports.figures.charts import BLUE, RED, Chart, Row, Undrawable
from kinverify.reports.figures.parameters import ends_at, roughly, typical_point
from kinverify.reports.latex.formulas import Printer
from kinverify.verify.bounds.evaluate.points import PRECISIONS, State, examine
from kinverify.verify.bounds.problem import Point, Problem
from kinverify.verify.bounds.wording import link_text, point_text
from kinverify.verify.verdicts import Evidence

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINTS, _MOST_PANELS = 25, 4
# Each panel reaches at most this factor to either side of the point.
_REACH = 10**6
_DEFINED = (State.HOLDS, State.FAILS, State.TIED)


def sides(problems: Sequence[Problem], evidence: Evidence, printer: Printer) -> Chart:
    found = typical_point(problems, evidence, tight=True)
    if found is None or found[0].potential or found[0].orders or not found[0].axes:
        raise Undrawable("the claim is not about one quadratic potential, or has no range")
    problem, centre = found
    finding = examine(problem, centre, PRECISIONS[:1])
    link = problem.claims[finding.link]
    if finding.state not in _DEFINED or link.relation not in ("<", "<="):
        raise Undrawable("the claim is no inequality between two numbers")
    alone = replace(problem, claims=(link,))
    rows = [row for name in alone.axes[:_MOST_PANELS] for row in _along(alone, centre, name)]
    if not any(row["at_centre"] for row in rows):
        raise Undrawable("the sides of the claim are beyond the range of floats")
    moving = {name: centre[name] for name in problem.axes}
    caption = (
        f"The two sides of {link_text(link) if problem.claims[1:] else 'the claim'}"
        + f" for {problem.scheme}" * bool(problems[1:])
        + f", as one parameter at a time moves from {point_text(moving)} (the dots). The claim "
        "holds where the solid line is below the dashed one. Points that fail a hypothesis are "
        "left out."
    )
    return Chart("sides", caption, tuple(rows), _draw, printer)


def _along(problem: Problem, centre: Point, name: str) -> Iterator[Row]:
    middle = float(centre[name])
    with working_precision(PRECISIONS[0]):
        low, high = ends_at(problem, name, centre)
    if low >= 0 and middle > 0 and (low > 0 or not math.isfinite(high)):
        grid = np.geomspace(max(low, middle / _REACH), min(high, middle * _REACH), _POINTS)
    else:
        reach = 10 * (abs(middle) or 1)
        grid = np.linspace(
            -reach if math.isinf(low) else low, reach if math.isinf(high) else high, _POINTS
        )
    values = {Fraction(round(one)) if problem.is_whole(name) else roughly(one, 4) for one in grid}
    for value in sorted({centre[name], *values}):
        point = {**centre, name: value}
        if not _is_in_ranges(problem, point):
            continue
        finding = examine(problem, point, PRECISIONS[:1])
        if finding.state in _DEFINED:
            smaller, larger = float(finding.left), float(finding.right)
            if math.isfinite(smaller + larger):
                place: Mapping[str, str | float] = {"parameter": name, "value": float(value)}
                is_centre = int(value == centre[name])
                yield {**place, "smaller": smaller, "larger": larger, "at_centre": is_centre}


def _is_in_ranges(problem: Problem, point: Point) -> bool:
    """To move one parameter may push another out of its range, as L does alpha."""
    with working_precision(PRECISIONS[0]):
        ends = {name: ends_at(problem, name, point) for name in problem.axes}
    return all(low <= float(point[name]) <= high for name, (low, high) in ends.items())


def _draw(chart: Chart, figure: "Figure") -> None:
    names = list(dict.fromkeys(str(row["parameter"]) for row in chart.rows))
    panels = figure.subplots(1, len(names), squeeze=False)[0]
    for axes, name in zip(panels, names, strict=True):
        value, smaller, larger, is_centre = (
            chart.column(key, parameter=name) for key in ("value", "smaller", "larger", "at_centre")
        )
        for side, style, colour in ((smaller, "-", BLUE), (larger, "--", RED)):
            axes.plot(value, side, style, color=colour)
            axes.plot(value[is_centre > 0], side[is_centre > 0], "o", color=colour)
        axes.set(xscale=_scale(value), yscale=_scale(np.append(smaller, larger)))
        axes.set_xlabel(chart.label(f"`{name}`"))


def _scale(values: np.ndarray) -> str:
    return "log" if 0 < 30 * values.min() < values.max() else "linear"
