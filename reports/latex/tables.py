"""Laying out a table of evidence so that it fits the width and the height of a page."""

import re
from dataclasses import dataclass

from kinverify.reports.latex.notation import visible_length
from kinverify.reports.latex.prose import prose, term
from kinverify.verify.verdicts import Table

# In characters of small type.
_LINE = 84
_WIDEST_UNWRAPPED = 26
_COLUMN_GAP = 2.5
_LINES_PER_PART = 36
_BEFORE_PARAMETERS = re.compile(r" (?=\(`\w+ = .*\)$)")


@dataclass(frozen=True)
class TableLayout:
    caption: str
    columns: str
    header: list[str]
    # A page can break between parts.
    parts: list[list[list[str]]]


def lay_out(table: Table) -> TableLayout:
    header = list(map(term, table.header))
    rows = [list(map(term, row)) for row in table.rows]
    widths = [max(map(visible_length, column)) for column in zip(header, *rows, strict=True)]
    wrapped = _wrapped_widths(widths)
    columns = "".join(
        rf">{{\raggedright\arraybackslash}}p{{{wrapped[index] / _LINE:.2f}\linewidth}}"
        if index in wrapped
        else "l"
        for index in range(len(widths))
    )
    parts: list[list[list[str]]] = [[]]
    lines = 0.0
    for row in rows:
        height = max(
            [1.0, *(visible_length(row[index]) // wrapped[index] + 1 for index in wrapped)]
        )
        if lines and lines + height > _LINES_PER_PART:
            parts.append([])
            lines = 0
        parts[-1].append(row)
        lines += height
    # The parameters that all rows share get a line of their own.
    caption = r"\par ".join(map(prose, _BEFORE_PARAMETERS.split(table.caption, maxsplit=1)))
    return TableLayout(caption, columns, header, parts)


def _wrapped_widths(widths: list[float]) -> dict[int, float]:
    """The wide columns share what the narrow ones leave, if the table does not fit as it is."""
    wide = {index: width for index, width in enumerate(widths) if width > _WIDEST_UNWRAPPED}
    excess = sum(widths) + _COLUMN_GAP * len(widths) - _LINE
    if excess <= 0 or not wide:
        return {}
    share = 1 - excess / sum(wide.values())
    return {index: max(_WIDEST_UNWRAPPED, share * width) for index, width in wide.items()}
