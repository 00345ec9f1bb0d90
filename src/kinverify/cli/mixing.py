"""`kinverify mixing`."""

from typing import Annotated, Any

from kinverify.cli.options import Alpha, Gamma, Hessian, Json, Scheduler, Workers, option
from kinverify.reports.terminal.console import print_json, print_lines

EXAMPLE = "kinverify mixing --scheme OBABO --gamma 1 --h 0.1 --alpha 1 --start 3,0"


def mixing(
    scheme: Annotated[
        str | None, option("--scheme", "S", "A word or a named scheme.  [default: OBABO]")
    ] = None,
    gamma: Gamma = None,
    h: Annotated[str | None, option("--h", "H", "Step size, above 0.")] = None,
    alpha: Alpha = None,
    hessian: Hessian = None,
    potential: Annotated[
        str | None, option("--potential", "EXPR", "U as a formula in x, or in x1, x2, ...")
    ] = None,
    start: Annotated[str | None, option("--start", "X,V", "Positions, then velocities.")] = None,
    n: Annotated[
        str | None, option("--n", "N,N,...", "Steps to report; by default, around the mixing time.")
    ] = None,
    epsilon: Annotated[str, option("--epsilon", "E", "The TV that counts as mixed.")] = "0.01",
    digits: Annotated[
        str | None, option("--digits", "D", "Significant digits of exact values.  [default: 6]")
    ] = None,
    kappa: Annotated[
        str | None,
        option("--kappa", "K,K,...", "Compare tuned OBABO and overdamped Euler at these."),
    ] = None,
    coupling: Annotated[
        str | None, option("--coupling", "C", "For lagged chains: non-markovian or one-shot.")
    ] = None,
    lag: Annotated[str | None, option("--lag", "L", "Steps between the lagged chains.")] = None,
    block: Annotated[str | None, option("--block", "B", "Steps in a non-Markovian block.")] = None,
    max_steps: Annotated[
        str | None, option("--max-steps", "N", "Give up on a pair after this many steps.")
    ] = None,
    pairs: Annotated[str | None, option("--pairs", "P", "Pairs of lagged chains.")] = None,
    confidence: Annotated[
        str | None, option("--confidence", "C", "Level of the intervals.  [default: 0.95]")
    ] = None,
    seed: Annotated[str | None, option("--seed", "K", "Seed of the random numbers.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """TV to equilibrium and mixing time: exact for Gaussian targets, bounded for others."""
    options = {name: value for name, value in locals().items() if name != "as_json"}
    from kinverify.numeric.mixing import api
    from kinverify.numeric.mixing.results import UnreachedMassError
    from kinverify.reports.terminal.mixing import mixing_document, mixing_lines

    def show(result: Any) -> None:
        if as_json:
            print_json(mixing_document(result))
        else:
            print_lines(*mixing_lines(result))

    try:
        show(api.mixing(**options))
    except UnreachedMassError as error:
        show(error.result)
        raise
