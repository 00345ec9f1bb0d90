"""`kinverify worst`."""

from typing import Annotated

from typer import Argument, Option

from kinverify.cli.options import Gamma, Json, SchemeOption, option
from kinverify.reports.terminal.console import print_json, print_lines

EXAMPLE = "kinverify worst rate --scheme OBABO --m 1 --L 4 --gamma 2 --h 0.1"


def worst(
    quantity: Annotated[
        str,
        Argument(
            metavar="QUANTITY",
            help="rate, contraction, w2, tv or tv_slope. 'contraction(a,b,c)' uses the norm whose "
            "square is a x^2 + 2 b x v + c v^2.",
        ),
    ],
    low: Annotated[str, option("--m", "M0", "Least curvature, of either sign.")],
    high: Annotated[str, option("--L", "L0", "Greatest curvature.")],
    scheme: SchemeOption = "OBABO",
    gamma: Gamma = None,
    h: Annotated[str | None, option("--h", "H", "Step size, above 0.")] = None,
    n: Annotated[str | None, option("--n", "N", "Number of steps; rate needs none.")] = None,
    gap: Annotated[
        str | None, option("--gap", "DX,DV", "Second start minus first, for tv or w2.")
    ] = None,
    quadratic: Annotated[bool, Option("--quadratic", help="Quadratic potentials only.")] = False,
    tune: Annotated[
        str | None,
        option("--tune", "gamma,h", "Choose these to make the worst case least."),
    ] = None,
    plot: Annotated[
        str | None,
        option(
            "--plot",
            "FILE",
            "Draw it beside the quadratics' case, and the region that contracts: .pdf, .png "
            "or .csv.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """The worst case over every potential with m <= Hess U <= L, in any dimension."""
    from kinverify.numeric.worst_case import api
    from kinverify.reports.terminal.worst import worst_document, worst_lines

    result = api.worst(
        quantity,
        scheme=scheme,
        m=low,
        L=high,
        gamma=gamma,
        h=h,
        n=n,
        gap=gap,
        quadratic=quadratic,
        tune=tune,
    )
    if plot is not None:
        from kinverify.reports.figures.worst_case import save_plot

        save_plot(result.question, plot)
    if as_json:
        print_json(worst_document(result))
    else:
        print_lines(*worst_lines(result))
