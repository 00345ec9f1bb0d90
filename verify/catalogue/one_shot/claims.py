"""Theorem 5.1, its tail, and what the one-shot coupling loses as the step shrinks."""

from kinverify.verify.catalogue.statements import NOT_MET, TV, deferred
from kinverify.verify.claims import Claim, Source
from kinverify.verify.sources import prompted_by
from kinverify.verify.verdicts import Verdict

OVERDAMPED_THETA = "1/energy"
_THEOREM = Source("summary", "section 7.3, Theorem 5.1")
_QUADRATIC = ("OBABO on a quadratic potential",)
SCALED = "h*exp(gamma*T)*P(not_met)/|dx|"
EXACT_CONSTANT, OBABO_CONSTANT = "sqrt(6/pi)", "sqrt(2/pi)"
DIFFUSION_SLOPE, OBABO_SLOPE = "-gamma", "-2*sinh(gamma*h/2)/h"
LOSS = "1/h"
OSCILLATING_LOSS = "1/sqrt(h)"
_LIMIT = "one_shot.step_size_loss.loss_limit"
_SECTION = Source("summary", "section 7.3")
_FREE = "`alpha = 0`, under the iterated one-shot coupling, with `T = h*n`"

CLAIMS = (
    Claim(
        name="one-shot-formula",
        title="Theorem 5.1: the one-shot meeting probability",
        statement=f"Under the iterated one-shot coupling, `P(not_met) = {NOT_MET}` after `n` "
        "steps, where `Theta_n` is the sum of `1/norm(B_k^(-1)*Pi_k*dz)^2` over `1 <= k <= n`.",
        hypotheses=(
            "step `k` maps `z` to `A_k*z + B_k*xi`, with `A_k` and `B_k` non-singular",
            "`Pi_k` is the product of the first `k` matrices `A_j`, latest on the left",
            "the initial gap `dz` is not 0",
        ),
        source=_THEOREM,
        evidence=deferred("one_shot.formula.one_shot_formula"),
        expected=Verdict.PROVED,
        groups=("core", "couplings"),
        scope="every linear chain with invertible matrices, in every dimension, and all `n`",
    ),
    Claim(
        name="one-shot-time-varying",
        title="Theorem 5.1 on a time-varying chain",
        statement=f"`P(not_met) = {NOT_MET}` also where `A_k` and `B_k` change with `k`.",
        hypotheses=("`A_k` and `B_k` are non-singular",),
        source=_THEOREM,
        evidence=deferred("one_shot.formula.time_varying"),
        expected=Verdict.TESTED,
        groups=("core", "couplings"),
        scope="one chain of three steps in three dimensions",
    ),
    Claim(
        name="one-shot-needs-regular-noise",
        title="Theorem 5.1 covers OBABO, but not BAOAB or EM",
        statement="OBABO's matrices `A` and `B` are non-singular. The noise of one step of BAOAB "
        "or of Euler–Maruyama is singular.",
        hypotheses=("`U = alpha*x^2/2`, for any `alpha`, `gamma > 0` and `h > 0`",),
        source=prompted_by("section 7.3, Theorem 5.1"),
        evidence=deferred("one_shot.formula.regular_noise"),
        expected=Verdict.PROVED,
        scope="quadratic potentials in one dimension, and all parameters",
    ),
    Claim(
        name="one-shot-stays-together",
        title="One-shot chains that have met stay together",
        statement="Under the iterated one-shot coupling, chains that are equal at one step are "
        "equal at every later step.",
        hypotheses=(),
        source=_SECTION,
        evidence=deferred("one_shot.formula.stays_together"),
        expected=Verdict.TESTED,
        scope="OBABO at one setting, on one quadratic and one double well in one dimension",
    ),
    Claim(
        name="one-shot-overdamped",
        title="One-shot is maximal for overdamped Euler",
        statement=f"For the overdamped Euler scheme `Theta_n = {OVERDAMPED_THETA}`, so under the "
        "iterated one-shot coupling `P(not_met)` is the exact TV at every step.",
        hypotheses=("`U = alpha*x^2/2` in one dimension, with `alpha*h != 1`", "the gap is not 0"),
        source=prompted_by("section 7.3"),
        evidence=deferred("one_shot.formula.overdamped_is_maximal"),
        expected=Verdict.PROVED,
        scope="quadratic potentials in one dimension, all parameters that the hypotheses allow, "
        "and all `n`",
        depends_on=("one-shot-formula", "control-energy"),
    ),
    Claim(
        name="one-shot-tail",
        title="Theorem 5.1 at a probability near 1e-12",
        statement=f"Far in the tail too, the one-shot coupling has `P(not_met) = {NOT_MET}`.",
        hypotheses=_QUADRATIC,
        source=_THEOREM,
        evidence=deferred("one_shot.tails.one_shot_tail"),
        expected=Verdict.TESTED,
        scope="OBABO at one setting, on one quadratic potential in one dimension",
    ),
    Claim(
        name="non-markovian-tail",
        title="The non-Markovian coupling at a probability near 1e-12",
        statement=f"Far in the tail too, the non-Markovian coupling has `P(not_met) = {TV}`.",
        hypotheses=_QUADRATIC,
        source=Source("summary", "section 8"),
        evidence=deferred("one_shot.tails.non_markovian_tail"),
        expected=Verdict.TESTED,
        scope="OBABO at one setting, on one quadratic potential in one dimension",
    ),
    Claim(
        name="step-size-loss",
        title="One-shot loses 1/h, for the exact kernel",
        statement=f"For the diffusion's own kernel, `{SCALED}` tends to `{EXACT_CONSTANT}` as "
        "`T` grows and then `h` falls to 0.",
        hypotheses=(_FREE, f"the gap is `(dx, {DIFFUSION_SLOPE}*dx)`"),
        source=_SECTION,
        evidence=deferred(_LIMIT, scheme="exact", slope=DIFFUSION_SLOPE, constant=EXACT_CONSTANT),
        expected=Verdict.PROVED,
        scope="no force, in one dimension, and every friction",
        depends_on=("one-shot-formula",),
    ),
    Claim(
        name="step-size-loss-read-for-obabo",
        title="One-shot loses 1/h, if read for OBABO",
        statement="For OBABO at a fixed `h`, some `C` gives `P(not_met) <= C*|dx|*exp(-gamma*T)/h` "
        "for all `T`.",
        hypotheses=(_FREE, f"the gap is `(dx, {DIFFUSION_SLOPE}*dx)`"),
        source=_SECTION,
        evidence=deferred("one_shot.step_size_loss.loss_read_for_obabo"),
        expected=Verdict.REFUTED,
        corrected_by="step-size-loss-obabo",
        scope="no force, in one dimension, at the witness's friction and step",
        depends_on=("one-shot-formula", "control-energy"),
        flaw="OBABO has another fast direction",
    ),
    Claim(
        name="step-size-loss-obabo",
        title="One-shot loses 1/h, from OBABO's fast direction",
        statement=f"For OBABO and the gap `(dx, {OBABO_SLOPE}*dx)`, `{SCALED}` tends to "
        f"`{OBABO_CONSTANT}` as `T` grows and then `h` falls to 0.",
        hypotheses=(_FREE,),
        source=prompted_by("section 7.3"),
        evidence=deferred(_LIMIT, scheme="OBABO", slope=OBABO_SLOPE, constant=OBABO_CONSTANT),
        expected=Verdict.PROVED,
        scope="no force, in one dimension, and every friction",
        depends_on=("one-shot-formula",),
    ),
    Claim(
        name="non-markovian-advantage",
        title="The non-Markovian advantage is a factor in h",
        statement="At a fixed `h`, one-shot has the exponential rate of the exact TV, which the "
        f"non-Markovian coupling attains. It loses a factor of order `{LOSS}` where "
        f"`gamma^2 > 4*alpha`, and of order `{OSCILLATING_LOSS}` where the gap oscillates.",
        hypotheses=("OBABO on `U = alpha*x^2/2` with `alpha > 0`, over a long horizon",),
        source=prompted_by("section 9"),
        evidence=deferred("one_shot.step_size_loss.advantage"),
        expected=Verdict.TESTED,
        scope="two quadratics in one dimension, one friction and one gap, at three step sizes",
        depends_on=("one-shot-formula", "control-energy", "non-markovian-meeting"),
    ),
)
