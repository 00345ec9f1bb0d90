"""Whole reports against their time budgets, compiled if pdflatex is installed."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Comparison, command_seconds

_CLAIM_FILE = Path(__file__).parents[1] / "examples/claims/short-time.toml"
_REPORTS = {
    "the whole catalogue": ((), 90),
    "a claim file": ((_CLAIM_FILE,), 15),
    "the scheme OABOABO": (("--scheme", "OABOABO"), 15),
    "a scheme of 63 letters": (("--scheme", "OABOABO" * 9), 15),
}


def run() -> Iterator[Comparison]:
    pdf = ["--pdf"] if shutil.which("pdflatex") else []
    for work, (arguments, budget) in _REPORTS.items():
        with TemporaryDirectory() as folder:
            seconds = command_seconds("report", *arguments, *pdf, "--out", folder, repeats=1)
        note = "with pdflatex" if pdf else "without pdflatex, which is not installed"
        yield Comparison(f"report on {work}", seconds, "its budget", budget, target=1, note=note)
