"""What the quantities of the claim language mean, for a reader who has only the report."""

import re
from collections.abc import Iterable

from kinverify.verify.bounds.vocabulary import QUANTITIES
from kinverify.verify.claims import CheckedClaim


def glossary(claims: Iterable[CheckedClaim]) -> dict[str, str]:
    """The meaning of each quantity that a statement or a hypothesis uses."""
    texts = (text for one in claims for text in (one.claim.statement, *one.claim.hypotheses))
    formulas = (formula for text in texts for formula in re.findall("`([^`]+)`", text))
    used = {name for formula in formulas for name in re.findall(r"\w+", formula)}
    return {
        name + "(a, b, c)" * bool(quantity.arguments): quantity.meaning
        for name, quantity in QUANTITIES.items()
        if name in used
    }
