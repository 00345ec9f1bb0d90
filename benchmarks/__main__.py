"""Run the benchmarks and print Markdown tables: `python -m benchmarks [TOPIC ...]`."""

import argparse
import os
import pkgutil
import platform
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Comparison


def topics() -> list[str]:
    """The modules that define `run()`, found without importing their peers."""
    folder = Path(__file__).parent
    names = (module.name for module in pkgutil.iter_modules([str(folder)]))
    return [name for name in names if "\ndef run(" in (folder / f"{name}.py").read_text("utf-8")]


def row(result: Comparison) -> str:
    ratio = result.peer / result.ours if result.ours else float("inf")
    target = ""
    if result.target is not None:
        target = f"{result.target:g}: {'met' if ratio >= result.target else '**missed**'}"
    cells = (
        result.work,
        f"{result.ours:.3g} {result.unit}",
        result.peer_name,
        f"{result.peer:.3g} {result.unit}",
        f"{ratio:.3g}",
        target,
        result.note,
    )
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topic", nargs="*", help=", ".join(topics()))
    chosen = parser.parse_args().topic or topics()
    if unknown := set(chosen) - set(topics()):
        parser.error(f"unknown topic: {', '.join(sorted(unknown))}")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    for topic in chosen:
        print(f"\n## {topic}\n\n| Work | Ours | Peer | Peer's | Peer / ours | Target | Note |")
        print("|---" * 7 + "|")
        for result in import_module(f"benchmarks.{topic}").run():
            print(row(result), flush=True)


if __name__ == "__main__":
    main()
