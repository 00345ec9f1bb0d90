"""`kinverify exact`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from kinverify.cli.options import Alpha, Gamma, Hessian, Json, Status
from kinverify.model.errors import InputError
from kinverify.reports.terminal import print_json, print_lines

EXAMPLE = "kinverify exact --scheme OBABO --gamma 1 --h 0.1 --n 50 --alpha 1 --gap 1,0"
MAX_MATRICES_BYTES = 100_000_000


def exact(
    gap: Annotated[
        str,
        Option(
            "--gap",
            metavar="DX,DV",
            help="Second start minus first: positions, then velocities. Or fast or slow, for the "
            "scheme's exact eigenvector.",
        ),
    ],
    scheme: Annotated[
        str | None,
        Option(
            "--scheme",
            metavar="S",
            help="A word in A, B, O, U, V; or exact, EM, SES, SPV, SVV, GJF, overdamped, "
            "Kolmogorov.  [default: OBABO]",
        ),
    ] = None,
    gamma: Gamma = None,
    h: Annotated[str | None, Option("--h", metavar="H", help="Step size, above 0.")] = None,
    n: Annotated[
        str | None, Option("--n", metavar="N", help="Number of steps, such as 50 or 1e9.")
    ] = None,
    alpha: Alpha = None,
    hessian: Hessian = None,
    matrices: Annotated[
        Path | None,
        Option(
            "--matrices",
            metavar="FILE.json",
            help='Your own chain in place of a scheme: {"transitions": [A_1, ...], "noises": '
            "[B_1, ...]}.",
        ),
    ] = None,
    digits: Annotated[str, Option("--digits", metavar="D", help="Significant digits.")] = "20",
    renyi: Annotated[
        str, Option("--renyi", metavar="Q", help="Order of the Renyi divergence.")
    ] = "2",
    as_json: Json = False,
) -> None:
    """Exact TV, energy, divergences and one-shot probability on a quadratic potential."""
    from kinverify.numeric import api
    from kinverify.reports.exact_output import exact_document, exact_lines

    own_chain = {} if matrices is None else _read_matrices(matrices)
    try:
        result = api.exact(
            gap=gap,
            scheme=scheme,
            gamma=gamma,
            h=h,
            n=n,
            alpha=alpha,
            hessian=hessian,
            digits=digits,
            renyi=renyi,
            **own_chain,
        )
    except InputError as error:
        if error.option in own_chain:
            raise InputError(f"has a fault: {error}", "matrices") from None
        raise
    if as_json:
        print_json(exact_document(result))
    else:
        print_lines(*exact_lines(result))
    if result.inconclusive:
        raise typer.Exit(Status.UNDECIDED)


def _read_matrices(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MAX_MATRICES_BYTES + 1)
    if len(content) > MAX_MATRICES_BYTES:
        raise InputError(f"is larger than the limit of {MAX_MATRICES_BYTES:,} bytes", "matrices")
    try:
        # Numbers stay text, so that they are read exactly.
        document = json.loads(content, parse_float=str, parse_int=str)
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not valid JSON: {error}", "matrices") from None
    keys = ("transitions", "noises")
    if not isinstance(document, dict) or sorted(document) != sorted(keys):
        raise InputError('must be an object with the keys "transitions" and "noises"', "matrices")
    if not all(isinstance(document[key], list) for key in keys):
        raise InputError("must have a list of matrices under each key", "matrices")
    return document
