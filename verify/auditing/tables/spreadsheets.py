"""Reading a table of numbers from CSV or .npy, as programs and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from kinverify.model.errors import InputError, quoted
from kinverify.numeric.arithmetic.floats import Floats

MAX_TABLE_BYTES = 5 * 10**7


@dataclass(frozen=True)
class NumberTable:
    # In lower case, with only letters and digits; empty if the file has no header.
    names: list[str]
    values: Floats


def read_sheet(path: Path, option: str) -> NumberTable:
    if not path.is_file():
        raise InputError(f"{path} is not a file", option)
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_TABLE_BYTES:,} bytes", option)
    try:
        if path.suffix.lower() == ".npy":
            # Mapped, so that a header which claims a huge shape is refused and not allocated.
            array = np.lib.format.open_memmap(path, mode="r")
            return NumberTable([], np.array(array).astype(float, casting="same_kind"))
        return _parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV in UTF-8", option) from None
    except (ValueError, TypeError, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {error}", option) from None


def _number(cell: str) -> float | None:
    """Also with a decimal comma, a typeset minus, or Fortran's D."""
    try:
        return float(cell.translate(str.maketrans(",−dD", ".-ee")))
    except ValueError:
        return None


def _cells(line: str, separator: str | None) -> list[str]:
    line = line.lstrip("#% ")
    if separator is None:
        return line.split()
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_title(cells: list[str]) -> bool:
    # pandas calls unnamed columns 0, 1, 2 and so on.
    counts_up = ",".join(cells).lstrip(",").startswith("0,1,2,3")
    return counts_up or sum(_number(cell) is not None for cell in cells) < 2


def _parse(text: str) -> NumberTable:
    lines = [(place, line) for place, line in enumerate(text.splitlines(), 1) if line.strip()]
    if not lines:
        raise ValueError("it is empty")
    sample = lines[len(lines) // 2][1].strip()
    # Beside any other separator, a comma is a decimal mark.
    separator = next((mark for mark in ";\t|," if mark in sample), None)
    titles: list[list[str]] = []
    rows: dict[int, list[str]] = {}
    for place, line in lines:
        cells, is_comment = _cells(line, separator), line.lstrip().startswith(("# ", "%"))
        if not rows and (is_comment or _is_title(cells)):
            titles.append(cells)
        elif not is_comment and cells and cells not in titles[-2:]:
            rows[place] = cells
    if not rows:
        raise ValueError("it has no rows of numbers")
    width = len(next(iter(rows.values())))
    for place, cells in rows.items():
        if len(cells) != width:
            raise ValueError(f"line {place} has {len(cells)} values, not {width}")
    numbers = np.array([[_number(cell) for cell in cells] for cells in rows.values()], dtype=object)
    is_text = np.vectorize(lambda number: number is None)(numbers)
    # A column that is all text holds remarks.
    kept = ~is_text.all(axis=0)
    for row, column in np.argwhere(is_text & kept)[:1]:
        place = list(rows)[row]
        raise ValueError(f"line {place} has {quoted(rows[place][column])} where a number should be")
    # Of a header and a row of units, the header has more different words.
    headers = [title for title in reversed(titles) if len(title) == width]
    header = max(headers, key=lambda title: len(set(title)), default=[])
    names = [re.sub(r"[\W_]", "", name.lower()) for name in compress(header, kept)]
    return NumberTable(names, numbers[:, kept].astype(float))
