"""Reading a table of numbers from CSV or .npy, as programs and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinverify.model.errors import InputError, quoted
from kinverify.verify.auditing.settings import Array

MAX_TABLE_BYTES = 5 * 10**7


@dataclass(frozen=True)
class Sheet:
    # In lower case, with only letters and digits; empty if the file has no header.
    names: list[str]
    values: Array


def read_sheet(path: Path, option: str) -> Sheet:
    if not path.is_file():
        raise InputError(f"{path} is not a file", option)
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_TABLE_BYTES:,} bytes", option)
    try:
        if path.suffix.lower() == ".npy":
            # Mapped, so that a header which claims a huge shape is refused and not allocated.
            array = np.lib.format.open_memmap(path, mode="r")
            return Sheet([], np.array(array).astype(float, casting="same_kind"))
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
    line = line.strip().lstrip("#%") if separator is None else line.lstrip("#%")
    row = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        if separator
        else line.split()
    )
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _parse(text: str) -> Sheet:
    lines = [(place, line) for place, line in enumerate(text.splitlines(), 1) if line.strip()]
    if not lines:
        raise ValueError("it is empty")
    sample = lines[len(lines) // 2][1]
    # Beside any other separator, a comma is a decimal mark.
    separator = next((mark for mark in ";\t|," if mark in sample.strip()), None)
    header: list[str] = []
    rows: list[list[float | None]] = []
    for place, line in lines:
        cells = _cells(line, separator)
        numbers = [_number(cell) for cell in cells]
        is_comment = line.lstrip().startswith(("#", "%"))
        # pandas calls unnamed columns 0, 1, 2 and so on.
        is_title = sum(n is not None for n in numbers) < 2 or ",".join(cells).lstrip(
            ","
        ).startswith("0,1,2,3")
        if not rows and (is_comment or is_title):
            header = cells if len(cells) > 1 else header
        elif cells and not is_comment and cells != header:
            if None in numbers:
                cell = cells[numbers.index(None)]
                raise ValueError(f"line {place} has {quoted(cell)} where a number should be")
            if rows and len(numbers) != len(rows[0]):
                raise ValueError(f"line {place} has {len(numbers)} numbers, not {len(rows[0])}")
            rows.append(numbers)
    if not rows:
        raise ValueError("it has no rows of numbers")
    names = [re.sub(r"[\W_]", "", name.lower()) for name in header]
    return Sheet(names if len(names) == len(rows[0]) else [], np.array(rows, dtype=float))
