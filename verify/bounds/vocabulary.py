"""The quantities that a claim may use, and the limits on a claim."""

from dataclasses import dataclass

MAX_FILE_BYTES = 200_000
MAX_ENTRIES = 200
MAX_OPERATIONS = 2_000
MAX_RANGES = 12
MAX_SCHEMES = 32
# Whole numbers are exact in floats up to here.
MAX_CLAIM_STEPS = 10**15
# The ends of a range lie within 10 to this power, up or down.
MAX_RANGE_DECADES = 150


@dataclass(frozen=True)
class Quantity:
    meaning: str
    needs: tuple[str, ...]
    arguments: int = 0


_STEP = ("gamma", "h", "alpha")
_RUN = (*_STEP, "n")
_GAP = (*_RUN, "dx", "dv")
_START = (*_RUN, "x0", "v0")

QUANTITIES = {
    "tv": Quantity("the total variation distance between the two chains after `n` steps", _GAP),
    "one_shot": Quantity("the chance that iterated one-shot has not met after `n` steps", _GAP),
    "energy": Quantity("the least control energy that closes the gap in `n` steps", _GAP),
    "kl": Quantity("the KL divergence between the two chains after `n` steps", _GAP),
    "w2": Quantity("the W2 distance between the two chains after `n` steps", _GAP),
    "gap_norm": Quantity("the Euclidean norm of the gap", ("dx", "dv")),
    "tv_slope": Quantity("the supremum of `tv/gap_norm` over all gaps", _RUN),
    "tv_slope_lipschitz": Quantity(
        "the coalescence map's bound on `tv/gap_norm`, for every `L`-Lipschitz gradient",
        ("gamma", "h", "n", "L"),
    ),
    "spectral_radius": Quantity("the spectral radius of one step", _STEP),
    "var_x": Quantity("the stationary variance of the position", _STEP),
    "var_v": Quantity("the stationary variance of the velocity", _STEP),
    "cov_xv": Quantity("the stationary covariance of position and velocity", _STEP),
    "w2_target": Quantity("the W2 distance to the target after `n` steps from `(x0, v0)`", _START),
    "kl_target": Quantity(
        "the KL divergence from the target after `n` steps from `(x0, v0)`", _START
    ),
    "contraction": Quantity(
        "the operator norm of `n` steps, in the norm whose square is `a*x^2 + 2*b*x*v + c*v^2`",
        _RUN,
        arguments=3,
    ),
}
STATIONARY = ("var_x", "var_v", "cov_xv")
PARAMETERS = ("gamma", "h", "n", "alpha", "dx", "dv", "x0", "v0", "L")
