"""`kinverify exact`."""

from typing import Annotated

import typer

from kinverify.cli.options import Alpha, Gamma, Hessian, Json, Status, option
from kinverify.reports.terminal.console import print_json, print_lines

EXAMPLE = "kinverify exact --scheme OBABO --gamma 1 --h 0.1 --n 50 --alpha 1 --gap 1,0"


def exact(
    gap: Annotated[
        str,
        option(
            "--gap",
            "DX,DV",
            "Second start minus first: positions, then velocities. Or fast or slow, for the "
            "scheme's exact eigenvector.",
        ),
    ],
    scheme: Annotated[
        str | None,
        option(
            "--scheme",
            "S",
            "A word in A, B, O, U, V; or exact, EM, SES, SPV, SVV, GJF, BBK, SGHMC, "
            "overdamped, LM, Kolmogorov.  [default: OBABO]",
        ),
    ] = None,
    gamma: Gamma = None,
    h: Annotated[str | None, option("--h", "H", "Step size, above 0.")] = None,
    n: Annotated[str | None, option("--n", "N", "Number of steps, such as 50 or 1e9.")] = None,
    alpha: Alpha = None,
    hessian: Hessian = None,
    matrices: Annotated[
        str | None,
        option(
            "--matrices",
            "FILE.json",
            'Your own chain in place of a scheme: {"transitions": [A_1, ...], "noises": '
            "[B_1, ...]}.",
        ),
    ] = None,
    digits: Annotated[str, option("--digits", "D", "Significant digits.")] = "20",
    renyi: Annotated[str, option("--renyi", "Q", "Order of the Renyi divergence.")] = "2",
    arithmetic: Annotated[
        str,
        option(
            "--arithmetic",
            "A",
            "arb, or mpmath: a slower second opinion that sums Theorem 5.1 term by term.",
        ),
    ] = "arb",
    as_json: Json = False,
) -> None:
    """Exact TV, energy, divergences and one-shot probability on a quadratic potential."""
    from kinverify.numeric.exact import api
    from kinverify.reports.terminal.exact import exact_document, exact_lines

    result = api.exact(
        gap=gap,
        scheme=scheme,
        gamma=gamma,
        h=h,
        n=n,
        alpha=alpha,
        hessian=hessian,
        matrices=matrices,
        digits=digits,
        renyi=renyi,
        arithmetic=arithmetic,
    )
    if as_json:
        print_json(exact_document(result))
    else:
        print_lines(*exact_lines(result))
    if result.inconclusive:
        raise typer.Exit(Status.UNDECIDED)
