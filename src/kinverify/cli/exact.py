"""`kinverify exact`."""

from typing import Annotated

import typer

from kinverify.cli.options import Alpha, Gamma, Hessian, Json, Status, option
from kinverify.model.flows import LETTERS
from kinverify.model.schemes import NAMED_SCHEMES
from kinverify.reports.terminal.console import print_json, print_lines

EXAMPLE = "kinverify exact --scheme OBABO --gamma 1 --h 0.1 --n 50 --alpha 1 --gap 1,0"
_LINEAR = ", ".join(name for name, scheme in NAMED_SCHEMES.items() if not scheme.metropolis)
_SCHEMES = f"A word in {', '.join(LETTERS)}; or {_LINEAR}.  [default: OBABO]"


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
    scheme: Annotated[str | None, option("--scheme", "S", _SCHEMES)] = None,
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
    options = {name: value for name, value in locals().items() if name != "as_json"}
    from kinverify.numeric.exact import api
    from kinverify.reports.terminal.exact import exact_document, exact_lines

    result = api.exact(**options)
    if as_json:
        print_json(exact_document(result))
    else:
        print_lines(*exact_lines(result))
    if result.inconclusive:
        raise typer.Exit(Status.UNDECIDED)
