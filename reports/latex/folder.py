"""Putting a report into a folder: all of it or none, and never over a file that is not ours.

A manifest holds the digest of each file that we wrote. A file is ours only while it has that
digest, so one that the user has edited is as safe as one that they made.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, ValidationError

from kinverify.model.errors import InputError, quoted

MAIN = "report.tex"
MANIFEST = ".kinverify-report.json"
_SCRATCH = ".kinverify-replacing-"
_NAMES_SHOWN = 3


class _Manifest(BaseModel):
    format: Literal[1]
    # While a report is being replaced a file has two digests, so that a killed run can be redone.
    files: dict[str, list[str]]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _manifest_bytes(files: Mapping[str, list[str]]) -> bytes:
    return json.dumps({"format": 1, "files": files}, indent=1, sort_keys=True).encode() + b"\n"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        nearest = next(one for one in (path, *path.parents) if os.path.lexists(one))
        if not nearest.is_dir():
            raise InputError(f"{quoted(path, 200)} is not a folder", "out")
        if not os.access(nearest, os.W_OK):
            raise InputError(f"{quoted(path, 200)} cannot be written to", "out")

    def ours(self) -> dict[str, bytes]:
        """The files that we wrote and that nobody has changed."""
        return {
            name: content
            for name, digests in self._recorded().items()
            if (content := self._read(name)) is not None and _digest(content) in digests
        }

    def refuse_foreign(self, names: Iterable[str]) -> None:
        """Raise if writing any of these would lose something."""
        ours, recorded = self.ours(), self._recorded()
        taken = [name for name in names if name not in ours and os.path.lexists(self.path / name)]
        if not taken:
            return
        causes = [
            f"{name} {'has been edited' if name in recorded else 'was not written by kinverify'}"
            for name in taken[:_NAMES_SHOWN]
        ]
        more = f", and {len(taken) - _NAMES_SHOWN} more" if len(taken) > _NAMES_SHOWN else ""
        raise InputError(
            f"{quoted(self.path, 200)} is left as it is: {', '.join(causes)}{more}; "
            f"move {'them' if taken[1:] else 'it'} away, or choose another folder",
            "out",
        )

    def replace(self, files: Mapping[str, bytes]) -> tuple[str, ...]:
        """Write these files, and remove the rest of ours. Returns the names of those removed."""
        changed = {name: content for name, content in files.items() if self._read(name) != content}
        self.refuse_foreign(changed)
        ours = self.ours()
        stale = tuple(name for name in ours if name not in files)
        digests = {name: [_digest(content)] for name, content in files.items()}
        during = {name: [_digest(old), *digests.get(name, ())] for name, old in ours.items()}
        leaving = [name for name in ours if name in changed or name in stale]
        self._apply(leaving, changed, _manifest_bytes(digests | during), _manifest_bytes(digests))
        return stale

    def _apply(
        self, leaving: list[str], arriving: Mapping[str, bytes], during: bytes, after: bytes
    ) -> None:
        """All is first written aside, so that the changes and their undoing are only renames.

        Every old file leaves before any new one arrives, so even a killed run mixes no two reports.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        for scratch in self.path.glob(f"{_SCRATCH}*"):
            shutil.rmtree(scratch, ignore_errors=True)
        before = self._read(MANIFEST)
        with TemporaryDirectory(prefix=_SCRATCH, dir=self.path) as name:
            places = (Path(name, str(number)) for number in count())

            def written(content: bytes) -> Path:
                (place := next(places)).write_bytes(content)
                return place

            # The main file leaves first and arrives last, so it marks a report as complete.
            moves = [(self.path / one, next(places)) for one in sorted(leaving, key=_is_fragment)]
            for one in sorted(arriving, key=_is_fragment, reverse=True):
                (self.path / one).parent.mkdir(exist_ok=True)
                moves.append((written(arriving[one]), self.path / one))
            first, last, old = map(written, (during, after, before or during))
            try:
                first.replace(self.path / MANIFEST)
                for source, target in moves:
                    source.replace(target)
                last.replace(self.path / MANIFEST)
            except BaseException:
                for source, target in reversed(moves):
                    if target.exists() and not source.exists():
                        target.replace(source)
                old.replace(self.path / MANIFEST)
                raise

    def _read(self, name: str) -> bytes | None:
        path = self.path / name
        return path.read_bytes() if path.is_file() and not path.is_symlink() else None

    def _recorded(self) -> dict[str, list[str]]:
        if not os.path.lexists(self.path / MANIFEST):
            return {}
        try:
            files = _Manifest.model_validate_json(self._read(MANIFEST) or b"").files
        except ValidationError:
            raise InputError(
                f"has a {MANIFEST} that is damaged or from a later release; choose another folder",
                "out",
            ) from None
        return {name: digests for name, digests in files.items() if _stays_inside(name)}


def _is_fragment(name: str) -> bool:
    return not name.startswith("report.")


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts
