"""Upper bounds on the total variation: the standard tools, Lemma 15 and Theorem 4.3."""

from kinverify.verify.catalogue.statements import deferred
from kinverify.verify.claims import Claim, Source
from kinverify.verify.verdicts import Verdict

WASSERSTEIN_BOUND = "C_n*W_1"
_TOOLS = Source("summary", "section 4")
INTEGRAND = "D^2/2 + J - log(K)"
PRINTED_BOUND = "sqrt(2*KL)"
PINSKER_BOUND = "sqrt(KL/2)"
_DIFFEOMORPHISM = "`xi` is a standard Gaussian vector, and `Phi` a diffeomorphism"
LAMBDA_MINUS = "-gamma/2 - sqrt(gamma^2 - 4*alpha)/2"
OVERDAMPED_REGIME = "`U = alpha*x^2/2` with `gamma^2 > 4*alpha >= 0`"
_FAST_GAP = f"the gap is `dz = (dx, lambda_minus*dx)`, with `lambda_minus = {LAMBDA_MINUS}`"
_THEOREM = Source("summary", "section 7.2, Theorem 4.3")

CLAIMS = (
    Claim(
        name="coupling-inequality",
        title="TV is the least chance of not meeting",
        statement="`TV <= P(not_met)` for every coupling, with equality for some coupling.",
        hypotheses=(),
        source=_TOOLS,
        evidence=deferred("tv_bounds.transport.coupling_inequality"),
        expected=Verdict.TESTED,
        groups=("couplings",),
        scope="our own couplings, at one setting on one quadratic potential in one dimension",
        depends_on=("control-energy",),
    ),
    Claim(
        name="wasserstein-to-tv",
        title="A bound for point masses extends to all initial laws",
        statement=f"After `n` steps from any two initial laws, `TV <= {WASSERSTEIN_BOUND}`, where "
        "`W_1` is their Wasserstein distance.",
        hypotheses=("`TV <= C_n*norm(dz)` after `n` steps from any two points",),
        source=_TOOLS,
        evidence=deferred("tv_bounds.transport.wasserstein_to_tv"),
        expected=Verdict.TESTED,
        scope="initial laws with four atoms, for OBABO on two quadratics in one dimension",
        depends_on=("control-energy",),
    ),
    Claim(
        name="kl-of-a-gaussian-image",
        title="The KL divergence of a transformed Gaussian",
        statement=f"`KL(Law(Phi(xi)), Law(xi)) = E({INTEGRAND})`, where `D = norm(Phi(xi) - xi)`, "
        "`J` is the trace of the Jacobian of `Phi(xi) - xi`, and `K` is "
        "the absolute determinant of the Jacobian of `Phi`.",
        hypotheses=(
            _DIFFEOMORPHISM,
            "`E` is the expectation, and each term is integrable",
            "`KL(p, q)` is the mean of `log(p/q)` under `p`",
        ),
        source=Source("summary", "section 6.1, Lemma 15"),
        evidence=deferred("tv_bounds.perturbed_gaussian.kl_formula"),
        expected=Verdict.PROVED,
        scope="every diffeomorphism that the hypotheses allow, in every dimension",
    ),
    Claim(
        name="lemma-15",
        title="Lemma 15, with a factor of 2 to spare",
        statement=f"`TV(Law(xi), Law(Phi(xi))) <= {PINSKER_BOUND} <= {PRINTED_BOUND}`.",
        hypotheses=(_DIFFEOMORPHISM, "`KL` is as in the claim kl-of-a-gaussian-image"),
        source=Source("summary", "section 6.1, Lemma 15"),
        evidence=deferred("tv_bounds.perturbed_gaussian.tv_from_kl"),
        expected=Verdict.PROVED,
        scope="every diffeomorphism that the hypotheses allow, in every dimension",
        depends_on=("kl-of-a-gaussian-image",),
    ),
    Claim(
        name="fast-gap-decay-read-for-all-times",
        title="Theorem 4.3, upper bound, if read for all times",
        statement="One constant `C` gives `TV <= C*exp(lambda_minus*t)*norm(dz)` for the "
        "diffusion, for all `t > 0` and all `dx`.",
        hypotheses=(OVERDAMPED_REGIME, _FAST_GAP),
        source=_THEOREM,
        evidence=deferred("tv_bounds.fast_gap.decay_at_all_times"),
        expected=Verdict.REFUTED,
        corrected_by="fast-gap-decay",
        scope="the diffusion on quadratic potentials in one dimension, as `t` falls to 0",
        depends_on=("control-energy",),
        flaw="no constant serves as t falls to 0",
    ),
    Claim(
        name="fast-gap-decay",
        title="Theorem 4.3, upper bound, after any positive time",
        statement="For each `t0 > 0`, one constant `C` gives `TV <= C*exp(lambda_minus*t)*"
        "norm(dz)` for the diffusion, for all `t >= t0` and all `dx`.",
        hypotheses=(OVERDAMPED_REGIME, _FAST_GAP),
        source=_THEOREM,
        evidence=deferred("tv_bounds.fast_gap.decay_after_a_time"),
        expected=Verdict.PROVED,
        scope="the diffusion on quadratic potentials in one dimension, and all parameters that "
        "the hypotheses allow",
        depends_on=("control-energy",),
    ),
)
