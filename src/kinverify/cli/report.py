"""`kinverify report`."""

from typing import Annotated

import typer
from typer import Argument, Option

from kinverify.cli.options import Json, Seed, Status, Workers

EXAMPLE = "kinverify report --scheme BAOAB --out baoab-report"


def report(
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
    sharpen: Annotated[
        list[str] | None, Option(metavar="C", help="Find the best value of this constant.")
    ] = None,
    certify: Annotated[
        bool, Option("--certify", help="Cover the whole region in ball arithmetic.")
    ] = False,
    budget: Annotated[
        str, Option(metavar="SECONDS", help="Time that certifying one claim may take.")
    ] = "60",
    thorough: Annotated[
        bool, Option("--thorough", help="Search and simulate for longer: minutes in all.")
    ] = False,
    prefix: Annotated[
        str, Option(metavar="LETTERS", help="The start of every label and macro.")
    ] = "kv",
    seed: Seed = "0",
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Write derivations, verdicts and figures as LaTeX."""
    from kinverify.reports.latex import api, output
    from kinverify.reports.terminal import print_json, print_lines

    written = api.report(
        *(claims or []),
        out=out,
        scheme=scheme,
        pdf=pdf,
        sharpen=sharpen or (),
        certify=certify,
        budget=budget,
        thorough=thorough,
        prefix=prefix,
        seed=seed,
        workers=workers,
    )
    if json:
        print_json(output.report_json(written))
    else:
        print_lines(*output.report_lines(written))
    if not written.checked.as_expected:
        raise typer.Exit(Status.FAILED if written.checked.failed else Status.UNDECIDED)
