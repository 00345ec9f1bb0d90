"""Timing, and the form of a benchmark's result. Each benchmark module has `run()`, which yields."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    """Our cost beside a peer's, in one unit. The ratio is peer / ours, so more is better."""

    work: str
    ours: float
    peer_name: str
    peer: float
    unit: str = "s"
    # The least ratio that counts as a success.
    target: float | None = None
    note: str = ""


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least wall time of several runs, so a first run may compile or fill a cache."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command_seconds(*arguments: object, repeats: int = 3) -> float:
    """The time of a whole `kinverify` command, start-up included."""
    command = [sys.executable, "-m", "kinverify", *map(str, arguments)]
    return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True), repeats)
