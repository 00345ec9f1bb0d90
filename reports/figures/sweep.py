"""A sweep's plot: curves over its longest axis, or a map over two long ones."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from kinverify.model.errors import InputError, quoted
from kinverify.verify.sweep.targets import RATIO, ratio_of_sides

_SIGNATURE = "kinverify sweep"
_FORMATS = (".png", ".pdf", ".svg")
_MOST_CURVES = 10
_MOST_MARKERS = 50
# Values that span more than this ratio are drawn on a logarithmic scale.
_LOGARITHMIC_SPAN = 50
_LARGEST_RATIO = 1e100
_LABELS = {RATIO: "ratio of the sides (the claim fails above 1)"}


def read_plot_path(plot: str | PathLike[str] | None, table: Path) -> Path:
    if not table.name or table.is_dir():
        raise InputError(f"must name a file, and {quoted(table)} is a folder", "out")
    path = table.with_suffix(".png") if plot is None else Path(plot)
    if path.suffix.lower() not in _FORMATS or path.resolve() == table.resolve():
        raise InputError(f"must be a {', '.join(_FORMATS)} file other than the table", "plot")
    if path.exists() and _SIGNATURE.encode() not in path.read_bytes():
        raise InputError(f"would replace {quoted(path)}, which no sweep drew; name another", "plot")
    return path


class SweepPlot:
    def __init__(self, axes: Mapping[str, Sequence[str]], columns: Sequence[str]) -> None:
        self._axes, self._columns = axes, columns
        self._swept = [name for name in axes if len(axes[name]) > 1]
        self._numeric = [name for name in self._swept if name not in ("scheme", "coupling")]
        self._shown = [*columns, "low", "high"] if columns[0] == "not_met" else columns
        self._shape = [len(values) for values in axes.values()]
        self._heights = np.full((len(self._shown), int(np.prod(self._shape))), np.nan)

    @cached_property
    def _panel(self) -> Any:
        from matplotlib.figure import Figure

        return Figure(figsize=(7, 4.5), layout="constrained").subplots()

    def prepare(self) -> object:
        """Matplotlib is slow to start, and can do so while the workers compute."""
        return self._numeric and self._panel

    def add(self, row: Mapping[str, str]) -> None:
        for heights, column in zip(self._heights, self._shown, strict=True):
            heights[int(row["point"])] = _height(row, column)

    def save(self, path: Path) -> bool:
        """Draw the plot, unless no number is swept or no value can be shown."""
        axes, columns = self._axes, self._columns
        values = np.where(np.isfinite(self._heights), self._heights, np.nan)
        if not self._numeric or np.isnan(values).all():
            return False
        across = max(self._numeric, key=lambda name: len(axes[name]))
        others = [name for name in self._swept if name != across]
        # Rearrange to (column, combination of the other axes, position along the longest).
        values = np.moveaxis(values.reshape(-1, *self._shape), 1 + list(axes).index(across), -1)
        positions, panel = _floats(axes[across]), self._panel
        values = values.reshape(len(self._shown), -1, len(positions))[..., positions.argsort()]
        positions.sort()

        panel.set(xlabel=across, xscale=_scale(positions))
        if len(others) == 1 and others[0] in self._numeric and len(axes[others[0]]) > _MOST_CURVES:
            _draw_map(panel, positions, others[0], _floats(axes[others[0]]), columns[0], values[0])
        else:
            _draw_curves(panel, positions, {name: axes[name] for name in others}, columns, values)
        path.parent.mkdir(parents=True, exist_ok=True)
        panel.figure.savefig(path, dpi=150, metadata={"Creator": _SIGNATURE})
        return True


def _draw_curves(
    panel: Any,
    positions: Any,
    others: Mapping[str, Sequence[str]],
    columns: Sequence[str],
    values: Any,
) -> None:
    count = values.shape[1]
    picked = np.unique(np.linspace(0, count - 1, min(count, _MOST_CURVES)).round().astype(int))
    for colour, index in enumerate(picked):
        places = np.unravel_index(index, [len(axis) for axis in others.values()] or [1])
        label = [f"{name} = {others[name][at]}" for name, at in zip(others, places, strict=False)]
        for column, heights, dashes in zip(columns, values[:, index], ("-", "--"), strict=False):
            words = [column.removeprefix("worst_")] * (len(columns) > 1 or not label) + label
            marker = "." if len(positions) <= _MOST_MARKERS else ""
            panel.plot(positions, heights, f"C{colour}{marker}{dashes}", label=", ".join(words))
        if len(values) > len(columns):
            panel.fill_between(positions, *values[-2:, index], color=f"C{colour}", alpha=0.25, lw=0)
    panel.set_ylabel(", ".join(_LABELS.get(column, column) for column in columns))
    panel.set_yscale(_scale(values[: len(columns), picked]))
    if columns[0] == RATIO:
        panel.axhline(1, color="black", linewidth=0.8)
    title = f"{len(picked)} of {count} combinations" if len(picked) < count else None
    legend = panel.figure.legend(loc="outside right upper", fontsize="small", title=title)
    # A scheme's name is the user's text.
    for text in legend.get_texts():
        text.set_parse_math(False)


def _draw_map(panel: Any, positions: Any, name: str, levels: Any, column: str, values: Any) -> None:
    from matplotlib import colormaps

    style: dict[str, Any] = {"norm": _scale(values)}
    fails = column == RATIO and (values > 1).any()
    if column == RATIO:
        style["cmap"] = colormaps["viridis"].with_extremes(over="red")
    if fails:
        style |= {"vmax": 1, "vmin": np.min(values[(values > 0) & (values < 1)], initial=0.99)}
    order = levels.argsort()
    mesh = panel.pcolormesh(positions, levels[order], values[order], rasterized=True, **style)
    panel.set(ylabel=name, ylim=(levels.min(), levels.max()), xlim=(positions[0], positions[-1]))
    panel.set_yscale(_scale(levels))
    label = _LABELS.get(column, column)
    panel.figure.colorbar(mesh, label=label, extend="max" if fails else "neither")


def _height(row: Mapping[str, str], column: str) -> float:
    if column != RATIO:
        return float(row[column] or "nan")
    # Rows saved with two sides alone have no ratio. A failure beyond any float must still show.
    return min(float(ratio_of_sides(row) or "nan"), _LARGEST_RATIO)


def _floats(texts: Sequence[str]) -> Any:
    return np.array([float(Fraction(text) if "/" in text else text) for text in texts])


def _scale(values: Any) -> str:
    positive = values[values > 0]
    wide = positive.size and positive.max() > _LOGARITHMIC_SPAN * positive.min()
    return "log" if wide and not (values < 0).any() else "linear"
