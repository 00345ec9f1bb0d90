"""`kinverify check`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from kinverify.cli.options import (
    Budget,
    Certify,
    Json,
    Scheduler,
    Seed,
    Sharpen,
    Status,
    Thorough,
    Workers,
)

EXAMPLE = "kinverify check core"


def check(
    context: typer.Context,
    claims: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME or FILE.toml ...]",
            help="Claims, groups or files; by default, an overview of all.",
        ),
    ] = None,
    list_only: Annotated[bool, Option("--list", help="List the claims, and check none.")] = False,
    sharpen: Sharpen = None,
    certify: Certify = False,
    budget: Budget = "60",
    certificate: Annotated[
        Path | None, Option(metavar="FILE", help="Certify, and save the certificate here.")
    ] = None,
    recheck: Annotated[
        Path | None, Option(metavar="FILE", help="Recheck a saved certificate.")
    ] = None,
    at: Annotated[
        str | None, Option(metavar="NAME=VALUE,...", help="Fix these parameters of the claim.")
    ] = None,
    thorough: Thorough = False,
    table: Annotated[
        bool, Option("--table", help="Show a row for each claim, in place of the overview.")
    ] = False,
    details: Annotated[
        bool, Option("--details", help="Show all the evidence, as for a single claim.")
    ] = False,
    seed: Seed = "0",
    workers: Workers = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Check built-in claims, or your own claim files."""
    from kinverify.reports.terminal import check as check_output
    from kinverify.reports.terminal.console import print_json, print_lines
    from kinverify.verify import checking

    if list_only:
        chosen = checking.check(claims or [], list=True)
        if json:
            print_json(check_output.listing_json(chosen))
        else:
            print_lines(*check_output.listing_lines(chosen))
        return
    options: dict[str, Any] = context.params | {"sharpen": sharpen or ()}
    for name in ("claims", "list_only", "table", "details", "json"):
        del options[name]
    result = checking.check(*(claims or []), **options)
    if json:
        print_json(check_output.result_json(result))
    elif not (claims or recheck or table or details or sharpen):
        print_lines(*check_output.overview_lines(result))
    else:
        print_lines(*check_output.result_lines(result, details=details))
    if not result.as_expected:
        raise typer.Exit(Status.FAILED if result.failed else Status.UNDECIDED)
