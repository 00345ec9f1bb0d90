"""A figure together with the data that it shows."""

import csv
import io
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kinverify.model.errors import InputError, quoted
from kinverify.model.threads import PROCESS_STATE
from kinverify.reports.figures.labels import label_text
from kinverify.reports.latex.formulas import Printer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row: TypeAlias = Mapping[str, str | float | None]

FORMATS = ("pdf", "png", "csv")
# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, RED, GREEN, ORANGE, PURPLE, GREY = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#666666",
)  # fmt: skip
_INCHES, _DPI = (6.3, 2.5), 200
# Data are rounded to this, which is far below what the eye sees and above rounding errors.
DIGITS = 8
_STYLE = {
    "font.family": "cmr10",
    "font.size": 9.5,
    "mathtext.fontset": "cm",
    "axes.formatter.use_mathtext": True,
    "axes.titlesize": "medium",
    "axes.linewidth": 0.6,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "legend.labelspacing": 0.3,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
    "legend.borderaxespad": 0.3,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "errorbar.capsize": 2,
    # Journals refuse the default, Type 3.
    "pdf.fonttype": 42,
    "figure.constrained_layout.wspace": 0.06,
    "savefig.dpi": _DPI,
}
_NO_DATES = {"pdf": {"CreationDate": None}, "png": {}}


@contextmanager
def own_style() -> Iterator[None]:
    """Whatever the user's settings are, they do not reach a chart, and they are put back."""
    import matplotlib.style

    # fontTools warns of the dates in Matplotlib's own Computer Modern fonts.
    font_log, silence = logging.getLogger("fontTools.ttLib.tables._h_e_a_d"), logging.Filter("none")
    with PROCESS_STATE, matplotlib.style.context(["default", _STYLE]):
        font_log.addFilter(silence)
        try:
            yield
        finally:
            font_log.removeFilter(silence)


class Undrawable(InputError):
    """The scheme lacks what the figure would show."""


@dataclass(frozen=True)
class Chart:
    name: str
    # Words, with formulas between backticks.
    caption: str
    rows: tuple[Row, ...] = field(repr=False)
    draw: Callable[["Chart", "Figure"], object] = field(repr=False)
    printer: Printer = field(default_factory=Printer, repr=False)

    def label(self, text: str) -> str:
        """Words with formulas between backticks, for Matplotlib and in the author's notation."""
        return label_text(text, self.printer)

    def column(self, name: str, **where: str | float) -> NDArray[np.float64]:
        """One column of the rows that have the given values; a missing number is NaN."""
        chosen = self.rows
        for key, value in where.items():
            chosen = tuple([row for row in chosen if row[key] == value])
        return np.array([row[name] for row in chosen], dtype=float)

    def to_matplotlib(self) -> "Figure":
        """A new figure, which pyplot does not know of."""
        with own_style():
            figure = self._laid_out()
            # Ticks are made when first drawn, and take the style of that moment.
            figure.draw_without_rendering()
        return figure

    def _laid_out(self, dpi: int | None = None) -> "Figure":
        from matplotlib.figure import Figure
        from matplotlib.layout_engine import ConstrainedLayoutEngine

        figure = Figure(figsize=_INCHES, dpi=dpi, layout=(layout := ConstrainedLayoutEngine()))
        self.draw(self, figure)
        layout.execute(figure)
        # With any engine left, even "none", each file would be drawn twice.
        figure.set_layout_engine(None)
        return figure

    def files(self, formats: tuple[str, ...] = FORMATS) -> dict[str, bytes]:
        """The content of a file of each format."""
        with own_style():
            # At the PNG's resolution, so that its labels are typeset only once.
            figure = self._laid_out(_DPI)
            return {one: self._csv() if one == "csv" else _image(figure, one) for one in formats}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the picture (.pdf or .png) or its data (.csv)."""
        kind = Path(path).suffix.lower().removeprefix(".")
        if kind not in FORMATS:
            raise InputError(f"must end in .pdf, .png or .csv, got {quoted(path)}", "path")
        Path(path).write_bytes(self.files((kind,))[kind])

    def _repr_png_(self) -> bytes:
        return self.files(("png",))["png"]

    def _csv(self) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.rows[0])
        for row in self.rows:
            writer.writerow(
                f"{cell:.{DIGITS}g}" if isinstance(cell, float) else cell for cell in row.values()
            )
        return text.getvalue().encode()


def _image(figure: "Figure", kind: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, metadata=_NO_DATES[kind])
    return content.getvalue()
