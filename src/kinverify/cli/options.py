"""Options that several commands share. Numbers stay text, so that they are read exactly."""

from enum import IntEnum
from typing import Annotated, Any

from typer import Option

from kinverify.model.flows import LETTERS
from kinverify.model.schemes import NAMED_SCHEMES


class Status(IntEnum):
    AS_EXPECTED = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    CRASHED = 70
    INTERRUPTED = 130


def option(flag: str, metavar: str, help: str) -> Any:
    """An option that takes a value."""
    return Option(flag, metavar=metavar, help=help)


SchemeOption = Annotated[
    str,
    option(
        "--scheme",
        "S",
        f"A word in {', '.join(LETTERS)}, with -MH for a Metropolis test; "
        f"or {', '.join(NAMED_SCHEMES)}.",
    ),
]
Gamma = Annotated[str | None, option("--gamma", "G", "Friction, above 0.")]
StepSize = Annotated[str, option("--h", "H", "Step size, above 0.")]
Steps = Annotated[str, option("--n", "N", "Number of steps, such as 50 or 1e9.")]
Alpha = Annotated[str | None, option("--alpha", "A", "Curvature: U = alpha |x|^2 / 2.")]
Hessian = Annotated[
    str | None,
    option("--hessian", "ROWS", "A symmetric Hessian of U, such as '2,1;1,3'."),
]
Seed = Annotated[str, option("--seed", "K", "Seed of the random numbers.")]
Workers = Annotated[str | None, option("--workers", "W", "Local cores to use; all by default.")]
Scheduler = Annotated[
    str | None,
    option("--scheduler", "ADDRESS", "Run on this Dask scheduler's workers."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
Sharpen = Annotated[
    list[str] | None, option("--sharpen", "C", "Find the best value of this constant.")
]
Certify = Annotated[bool, Option("--certify", help="Cover the whole region in ball arithmetic.")]
Budget = Annotated[str, option("--budget", "SECONDS", "Time that certifying one claim may take.")]
Thorough = Annotated[
    bool, Option("--thorough", help="Search and simulate for longer: minutes in all.")
]
