"""`kinverify report`."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

from kinverify.cli.options import (
    Budget,
    Certify,
    Json,
    Seed,
    Sharpen,
    Status,
    Thorough,
    Workers,
)

EXAMPLE = "kinverify report --scheme BAOAB --out baoab-report"


def report(
    context: typer.Context,
    out: Annotated[str, Option(metavar="DIR", help="The folder to write into.")],
    claims: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME or FILE.toml ...]",
            help="Claims, groups or files; all by default, unless --scheme is given.",
        ),
    ] = None,
    scheme: Annotated[
        str | None, Option(metavar="S", help="Derive and draw this scheme, such as OABOABO.")
    ] = None,
    pdf: Annotated[bool, Option("--pdf", help="Also compile it with pdflatex.")] = False,
    sharpen: Sharpen = None,
    certify: Certify = False,
    budget: Budget = "60",
    thorough: Thorough = False,
    prefix: Annotated[
        str, Option(metavar="LETTERS", help="The start of every label and macro.")
    ] = "kv",
    notation: Annotated[
        str | None,
        Option(metavar="FILE.toml", help="Write in the symbols of this file's [notation] table."),
    ] = None,
    columns: Annotated[
        str, Option(metavar="1|2", help="Break the fragments' formulas for this many columns.")
    ] = "1",
    headings: Annotated[
        bool, Option("--headings", help="Give each fragment a heading of its own.")
    ] = False,
    gamma: Annotated[str | None, Option(metavar="G", help="The friction in figures.")] = None,
    h: Annotated[str | None, Option("--h", metavar="H", help="The step size in figures.")] = None,
    n: Annotated[str | None, Option("--n", metavar="N", help="The most steps in figures.")] = None,
    alpha: Annotated[str | None, Option(metavar="A", help="The curvature in figures.")] = None,
    gap: Annotated[str | None, Option(metavar="DX,DV", help="The first gap in figures.")] = None,
    m: Annotated[
        str | None, Option("--m", metavar="M0", help="The least curvature of a class, in figures.")
    ] = None,
    L: Annotated[
        str | None, Option("--L", metavar="L0", help="The greatest curvature of that class.")
    ] = None,
    seed: Seed = "0",
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Write derivations, verdicts and figures as LaTeX."""
    from kinverify.reports.latex import api
    from kinverify.reports.terminal import report as output
    from kinverify.reports.terminal.console import print_json, print_lines

    options: dict[str, Any] = context.params | {"sharpen": sharpen or ()}
    del options["claims"], options["json"]
    written = api.report(*(claims or []), **options)
    if json:
        print_json(output.report_json(written))
    else:
        print_lines(*output.report_lines(written))
    if not written.checked.as_expected:
        raise typer.Exit(Status.FAILED if written.checked.failed else Status.UNDECIDED)
