"""`kinverify sweep`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from kinverify.cli.options import Certify, Hessian, Json, Scheduler, Status, Workers, option

EXAMPLE = (
    "kinverify sweep exact --gamma 1 --h 0.1,0.01 --n 1:1e4:9:log --alpha 1 --gap 1,0 --out tv.csv"
)


def sweep(
    what: Annotated[
        str,
        Argument(
            metavar="WHAT",
            help="exact, simulate, a quantity or formula such as tv_slope, or a claim file.",
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE.csv", help="The table. A rerun resumes it.")],
    scheme: Annotated[str | None, option("--scheme", "S,...", "Schemes; OBABO by default.")] = None,
    coupling: Annotated[str | None, option("--coupling", "C,...", "Couplings to simulate.")] = None,
    gamma: Annotated[str | None, option("--gamma", "GRID", "Frictions.")] = None,
    h: Annotated[str | None, option("--h", "GRID", "Step sizes.")] = None,
    n: Annotated[str | None, option("--n", "GRID", "Numbers of steps.")] = None,
    alpha: Annotated[str | None, option("--alpha", "GRID", "Curvatures.")] = None,
    over: Annotated[
        list[str] | None, option("--over", "NAME=GRID", "Another parameter, such as L.")
    ] = None,
    gap: Annotated[str | None, option("--gap", "DX,DV", "Second start minus first.")] = None,
    start: Annotated[str | None, option("--start", "X,V", "The first chain's start.")] = None,
    hessian: Hessian = None,
    potential: Annotated[str | None, option("--potential", "EXPR", "U, as a formula in x.")] = None,
    pairs: Annotated[str | None, option("--pairs", "P", "Pairs to simulate at each point.")] = None,
    weighted: Annotated[bool, Option("--weighted", help="Use the rare-event estimator.")] = False,
    digits: Annotated[
        str | None, option("--digits", "D", "Digits of exact values; 15 by default.")
    ] = None,
    certify: Certify = False,
    seed: Annotated[str | None, option("--seed", "K", "Seed of the random numbers.")] = None,
    plot: Annotated[
        Path | None, option("--plot", "FILE", "PNG, PDF or SVG; beside the table by default.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Compute a quantity, a simulation or a claim over a grid, into a CSV file and a plot.

    A GRID is a number, a list such as 0.1,0.2, LOW:HIGH:COUNT or LOW:HIGH:COUNT:log.
    """
    options = {name: value for name, value in locals().items() if name != "json"}
    from kinverify.reports import sweep as sweeping
    from kinverify.reports.terminal.console import print_json, print_lines

    result = sweeping.sweep(**options)
    if json:
        print_json(
            vars(result) | {"out": str(result.out), "plot": result.plot and str(result.plot)}
        )
    else:
        counts = {
            "points": result.points,
            "from an earlier run": result.resumed,
            "incomplete": result.incomplete,
            "refuted": result.refuted,
            "outside the hypotheses": result.outside,
        }
        print_lines(
            f"{result.out}: " + ", ".join(f"{n:,} {word}" for word, n in counts.items() if n),
            f"{result.plot}: the plot" if result.plot else "No plot: no swept number has values.",
        )
    if result.refuted or result.incomplete:
        raise typer.Exit(Status.FAILED if result.refuted else Status.UNDECIDED)
