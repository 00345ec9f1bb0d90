"""A sweep's CSV file, which survives a kill and resumes only under the same settings."""

import csv
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from filelock import FileLock, Timeout

from kinverify.model.errors import InputError, quoted
from kinverify.model.text import printable

NumberedRows: TypeAlias = Iterable[tuple[int, Mapping[str, str]]]

FORMAT_VERSION = 1
_ANOTHER = "choose another --out, or delete the file to start again"


@dataclass(frozen=True)
class SweepTable:
    """Rows are numbered in the first column, `point`. The settings are kept in a file beside it."""

    path: Path
    columns: tuple[str, ...]
    settings: Mapping[str, Any]
    size: int

    @property
    def settings_path(self) -> Path:
        return self.path.with_name(self.path.name + ".sweep.json")

    @contextmanager
    def opened(self) -> Iterator[tuple[bytearray, Callable[[NumberedRows], None]]]:
        """Yield a flag for each point that is done, and a function that adds rows."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path.with_name(self.path.name + ".sweep.lock"), timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{quoted(self.path)} is in use by another sweep", "out") from None
        is_new = not (self.path.exists() and self.path.stat().st_size)
        try:
            done = bytearray(self.size) if is_new else self._resume()
            with self.path.open("a", encoding="utf-8", newline="") as file:
                writer = csv.writer(file, lineterminator="\n")
                if is_new:
                    saved = {"format": FORMAT_VERSION, "settings": self.settings}
                    self.settings_path.write_text(json.dumps(saved) + "\n", encoding="utf-8")
                    writer.writerow(("point", *self.columns))
                    file.flush()

                def add_rows(rows: NumberedRows) -> None:
                    for point, row in rows:
                        cells = [printable(row.get(column, "")) for column in self.columns]
                        writer.writerow([point, *cells])
                    file.flush()

                yield done, add_rows
        except InputError:
            # A table that never got a row must not stand in the way of the corrected command.
            if is_new and next(read_rows(self.path), None) is None:
                self.discard()
            raise
        finally:
            lock.release()
            Path(lock.lock_file).unlink(missing_ok=True)

    def discard(self) -> None:
        self.path.unlink()
        self.settings_path.unlink()

    def _resume(self) -> bytearray:
        self._require_same_settings()
        done = bytearray(self.size)
        with self.path.open("rb") as file:
            torn = b""
            for number, line in enumerate(file, start=1):
                if not line.endswith(b"\n") and number > 1:
                    torn = line
                elif (text := line.decode("utf-8-sig", errors="replace")).strip():
                    self._mark(done, number, text)
        # A kill in mid-write leaves part of a row, whose last number may be cut short.
        os.truncate(self.path, self.path.stat().st_size - len(torn))
        return done

    def _mark(self, done: bytearray, number: int, line: str) -> None:
        cells = next(csv.reader([line.rstrip("\r\n").replace("\r", " ")]))
        if number == 1 and cells == ["point", *self.columns] and line.endswith("\n"):
            return
        point = int(cells[0]) if cells[0].isdecimal() and len(cells[0]) < 20 else self.size
        if number == 1 or len(cells) != 1 + len(self.columns) or point >= self.size or done[point]:
            raise InputError(
                f"{quoted(self.path)} has been changed at line {number}; {_ANOTHER}", "out"
            )
        done[point] = True

    def _require_same_settings(self) -> None:
        try:
            saved = json.loads(self.settings_path.read_text(encoding="utf-8-sig"))
            version, settings = saved["format"], dict(saved["settings"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise InputError(
                f"{quoted(self.path)} exists, with no readable record of a sweep; {_ANOTHER}", "out"
            ) from None
        if version != FORMAT_VERSION:
            raise InputError(f"{quoted(self.path)} was written by a newer kinverify", "out")
        names = sorted({*settings, *self.settings})
        changed = [name for name in names if settings.get(name) != self.settings.get(name)]
        if changed:
            raise InputError(
                f"{quoted(self.path)} holds a sweep with another {', '.join(changed)}; {_ANOTHER}",
                "out",
            )


def read_rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        yield from csv.DictReader(line for line in file if line.strip())
