"""Start-up, the catalogue and sweeps, against their time limits or a plain loop."""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

import kinverify
from benchmarks.harness import Comparison, best_seconds, command_seconds
from kinverify.model.axes import read_axis
from kinverify.model.numbers import write_number

# In the first two, the points share one kernel. In the others, each has its own.
GRIDS = {
    "3,000 values of n": {"gamma": 1, "h": "0.1", "n": "1:3000:3000"},
    "20,000 values of n": {"gamma": 1, "h": "0.1", "n": "1:20000:20000"},
    "200 x 100 values of gamma and h": {
        "gamma": "0.1:10:200:log",
        "h": "1e-3:0.5:100:log",
        "n": 100,
    },
    "40 x 25 x 20 values of gamma, h and n, BAOAB": {
        "scheme": "BAOAB",
        "gamma": "0.5:5:40",
        "h": "0.01:1:25",
        "n": "10:1e6:20:log",
    },
}
FIXED = {"alpha": 1, "gap": "1,0"}
LOOP_POINTS = 2000


def sweep_seconds(grid: dict[str, object], through_command: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "sweep.csv"
        if through_command:
            options = (f"--{name}={value}" for name, value in grid.items())
            return command_seconds("sweep", "tv", *options, "--out", out, repeats=1)
        return best_seconds(lambda: kinverify.sweep("tv", out=out, **grid), repeats=1)


def run() -> Iterator[Comparison]:
    help_seconds = command_seconds("--help", repeats=5)
    bare = best_seconds(lambda: subprocess.run([sys.executable, "-c", "import typer"], check=True))
    yield Comparison("`--help`", help_seconds, "the limit", 0.3, target=1)
    yield Comparison("`--help`", help_seconds, "importing Typer alone", bare)
    for name, arguments in (("`check core`", ["core"]), ("`check`", [])):
        seconds = command_seconds("check", *arguments, repeats=2)
        yield Comparison(f"{name}, warm", seconds, "the limit", 30, target=1)

    for name, grid in GRIDS.items():
        yield from sweep_rows(name, grid)


def sweep_rows(name: str, grid: dict[str, object]) -> Iterator[Comparison]:
    axes = (read_axis(grid[key], key, whole=key == "n") for key in ("gamma", "h", "n"))
    points = list(itertools.product(*axes))
    sample = [tuple(map(write_number, point)) for point in Random(0).sample(points, LOOP_POINTS)]

    def loop() -> None:
        for gamma, h, n in sample:
            chain = {"scheme": grid.get("scheme"), "gamma": gamma, "h": h, "n": n}
            kinverify.exact(**chain, **FIXED, with_one_shot=False)

    per_point = best_seconds(loop, repeats=1) / LOOP_POINTS
    for route in ("command", "Python"):
        yield Comparison(
            f"sweep of the TV with its plot, {name}, {route}, per point",
            min(sweep_seconds(grid | FIXED, route == "command") for _ in range(2)) / len(points),
            "a loop over `exact`",
            per_point,
            target=5 if len(points) == 20_000 else None,
        )
