"""What the statements of the built-in claims share.

Statements are kept apart from their evidence, so that listing them loads no numerical library.
"""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from kinverify.verify.bounds.api import Bound, load_bound
from kinverify.verify.claims import Claim, Effort
from kinverify.verify.verdicts import Evidence

TV = "erf(sqrt(energy/8))"
NOT_MET = "erf(1/sqrt(8*Theta_n))"
# Two wells, and a gradient that is 3-Lipschitz. One potential for all keeps compilation short.
TWO_WELLS = "x^2/2 + 2*cos(x)"


def deferred(path: str, **stated: object) -> Callable[..., Evidence]:
    """The evidence function at this path below the catalogue, imported when it is first called.

    Its keywords are the formulas of the statement, so that a test can hand it a wrong one.
    """

    def evidence(effort: Effort, **formulas: object) -> Evidence:
        gather: Callable[..., Evidence] = resolve_name(f"{__package__}.{path}")
        return gather(effort, **stated | formulas)

    return evidence


def stated_bound(name: str) -> Bound:
    """A built-in claim that is stated as a claim file, which examples/claims has too."""
    return load_bound(Path(__file__).with_name(f"{name}.toml"))


def from_file(name: str, **fields: Any) -> Claim:
    return stated_bound(name).as_claim(name, argument=name, **fields)
