"""Running pdflatex, without shell escape and away from the user's files."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from kinverify.model.errors import InputError

_INSTALL = "apt-get install --no-install-recommends texlive-latex-base texlive-latex-recommended"
_MOST_PASSES = 5
_SECONDS_PER_PASS = 120


class MissingTexError(InputError):
    """pdflatex, or a package of it, is not installed."""


@dataclass(frozen=True)
class Compiled:
    pdf: bytes
    log: str


def compile_pdf(files: Mapping[str, bytes], main: str) -> Compiled:
    """Compile `main` among these files, as often as its references need."""
    program = shutil.which("pdflatex")
    if program is None:
        raise _missing("pdflatex")
    with TemporaryDirectory(prefix="kinverify-") as scratch:
        for name, content in files.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
        source = Path(scratch, main)
        for _ in range(_MOST_PASSES):
            log = _run(program, source)
            if not re.search("Rerun to get|Rerun LaTeX", log):
                break
        if not source.with_suffix(".pdf").is_file():
            raise InputError("failed, and nothing was written: pdflatex made no PDF", "pdf")
        return Compiled(source.with_suffix(".pdf").read_bytes(), log)


def _run(program: str, source: Path) -> str:
    try:
        run = subprocess.run(
            [
                program,
                "-no-shell-escape",
                "-interaction=nonstopmode",
                "-halt-on-error",
                source.name,
            ],
            cwd=source.parent,
            # Keeps each message of the log on one line.
            env=os.environ | {"max_print_line": "10000"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS_PER_PASS,
        )
    except subprocess.TimeoutExpired:
        cause = f"pdflatex ran for more than {_SECONDS_PER_PASS} s"
    else:
        if run.returncode == 0:
            return run.stdout
        if package := re.search(r"File `([\w-]+\.(?:sty|cls))' not found", run.stdout):
            raise _missing(f"TeX's {package[1]}")
        error = re.search("^! ?(.*)", run.stdout, re.MULTILINE)
        cause = f"pdflatex says: {error[1]}" if error else f"pdflatex ended with {run.returncode}"
    raise InputError(f"failed, and nothing was written: {cause}", "pdf")


def _missing(what: str) -> MissingTexError:
    return MissingTexError(
        f"needs {what}: install TeX Live (on Debian or Ubuntu: {_INSTALL})", "pdf"
    )
