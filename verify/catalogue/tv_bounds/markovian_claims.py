"""Theorem 4.3, lower bound, and its discrete version."""

from kinverify.verify.catalogue.statements import deferred
from kinverify.verify.catalogue.tv_bounds.claims import OVERDAMPED_REGIME
from kinverify.verify.claims import Claim, Source
from kinverify.verify.verdicts import Verdict

CONTINUOUS = "min(t^(-1/2), exp(lambda_plus*t))"
DISCRETE = "min((t + 1)^(-1/2), exp(lambda_plus*t), exp(lambda_minus*t)/h)"
_EIGENVALUES = "`lambda_pm = -gamma/2 ± sqrt(gamma^2 - 4*alpha)/2`"
_MARKOVIAN = "given the past of both chains, each goes on from where it is with its own law"
_EVERY_COUPLING = "every Markovian coupling, on each such quadratic potential in every dimension"
_SOURCE = Source("summary", "section 7.2, Theorem 4.3")
_FOR_EACH_COUPLING = "For each Markovian coupling of"

CLAIMS = (
    Claim(
        name="markovian-lower-bound-as-printed",
        title="Theorem 4.3, lower bound, for every gap as printed",
        statement=f"{_FOR_EACH_COUPLING} the diffusion and every gap, some `c > 0` gives "
        f"`P(not_met) >= c*{CONTINUOUS}` for all large `t`.",
        hypotheses=(OVERDAMPED_REGIME, _EIGENVALUES),
        source=_SOURCE,
        evidence=deferred("tv_bounds.markovian_limits.every_gap"),
        expected=Verdict.REFUTED,
        corrected_by="markovian-lower-bound",
        scope="the zero gap only",
        flaw="the gap must not be 0",
    ),
    Claim(
        name="markovian-lower-bound",
        title="Theorem 4.3, lower bound, for a non-zero gap",
        statement=f"{_FOR_EACH_COUPLING} the diffusion and every non-zero gap, some `c > 0` gives "
        f"`P(not_met) >= c*{CONTINUOUS}` for all large `t`.",
        hypotheses=(OVERDAMPED_REGIME, _EIGENVALUES, _MARKOVIAN),
        source=_SOURCE,
        evidence=deferred("tv_bounds.markovian_limits.continuous_bound"),
        expected=Verdict.PROVED,
        scope=_EVERY_COUPLING,
    ),
    Claim(
        name="discrete-lower-bound-read-for-obabo",
        title="The discrete lower bound, if read for OBABO",
        statement=f"{_FOR_EACH_COUPLING} OBABO with any `h > 0`, some `c > 0` gives "
        f"`P(not_met) >= c*{DISCRETE}` at all `t = h*n`.",
        hypotheses=(OVERDAMPED_REGIME, _EIGENVALUES, "the gap is not 0"),
        source=_SOURCE,
        evidence=deferred("tv_bounds.markovian_limits.discrete_bound_for_obabo"),
        expected=Verdict.REFUTED,
        corrected_by="discrete-lower-bound",
        scope="OBABO on one quadratic potential, at the witness's step",
        depends_on=("one-shot-formula",),
        flaw="one-shot beats it at a large step",
    ),
    Claim(
        name="discrete-lower-bound",
        title="The discrete lower bound, for the exact kernel",
        statement=f"{_FOR_EACH_COUPLING} the diffusion's own kernel over a step `h > 0`, "
        "`P(not_met) >= c*min(c_mu*(t + 1)^(-1/2), c_mu*exp(lambda_plus*t), "
        "exp(lambda_minus*t)/h)` at all `t = h*n`.",
        hypotheses=(
            OVERDAMPED_REGIME,
            _EIGENVALUES,
            _MARKOVIAN,
            "the gap is not 0",
            "`c_mu > 0` may depend on the coupling and on `h`, and `c > 0` on neither",
            "both may depend on `gamma`, `alpha` and the gap",
        ),
        source=_SOURCE,
        evidence=deferred("tv_bounds.markovian_limits.discrete_bound"),
        expected=Verdict.PROVED,
        scope=f"{_EVERY_COUPLING}, and every step",
    ),
)
