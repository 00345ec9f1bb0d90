"""What the quantities of the claim language mean, for a reader who has only the report."""

import re
from collections.abc import Iterable

from kinverify.verify.claims import CheckedClaim

MEANINGS = {
    "tv": "the total variation distance between the laws of the two chains after `n` steps",
    "one_shot": "the chance that the iterated one-shot coupling has not met after `n` steps",
    "energy": "the least control energy that closes the gap in `n` steps",
    "kl": "the Kullback–Leibler divergence between the laws of the two chains",
    "w2": "the Wasserstein distance of order 2 between the laws of the two chains",
    "tv_slope": "the supremum of `tv/gap_norm` over all gaps",
    "tv_slope_lipschitz": "the coalescence map's bound on `tv/gap_norm`, for every potential with "
    "an `L`-Lipschitz gradient",
    "spectral_radius": "the spectral radius of one step",
    "var_x": "the stationary variance of the position",
    "var_v": "the stationary variance of the velocity",
    "cov_xv": "the stationary covariance of position and velocity",
    "w2_target": "the Wasserstein distance to the target, after `n` steps from `(x0, v0)`",
    "kl_target": "the Kullback–Leibler divergence from the target, after `n` steps from `(x0, v0)`",
    "contraction(a, b, c)": "the operator norm of `n` steps, where the squared norm is "
    "`a*x^2 + 2*b*x*v + c*v^2`",
}


def glossary(claims: Iterable[CheckedClaim]) -> dict[str, str]:
    """The meaning of each quantity that a statement or a hypothesis uses."""
    texts = (text for one in claims for text in (one.claim.statement, *one.claim.hypotheses))
    formulas = (formula for text in texts for formula in re.findall("`([^`]+)`", text))
    used = {name for formula in formulas for name in re.findall(r"\w+", formula)}
    return {name: meaning for name, meaning in MEANINGS.items() if name.split("(")[0] in used}
