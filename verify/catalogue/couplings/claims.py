"""The Kolmogorov diffusion, the switching and hybrid couplings, and lagged chains."""

from kinverify.verify.catalogue.statements import TWO_WELLS, deferred
from kinverify.verify.claims import Claim, Source
from kinverify.verify.sources import prompted_by
from kinverify.verify.verdicts import Verdict

KOLMOGOROV_TV = "erf(sqrt(3/(2*t^3))*|dx|)"
_EQUAL_VELOCITIES = "the two copies start with equal velocities, and positions `dx` apart"
BLOCK_TIME = 2

CLAIMS = (
    Claim(
        name="kolmogorov-tv",
        title="The Kolmogorov diffusion's TV, and a coupling for it",
        statement=f"For Brownian motion and its integral, `TV = {KOLMOGOROV_TV}` at time `t`, "
        "and a non-Markovian coupling built for that `t` attains it.",
        hypotheses=(_EQUAL_VELOCITIES,),
        source=Source("banerjee-kendall"),
        evidence=deferred("couplings.hypoelliptic.exact_tv"),
        expected=Verdict.PROVED,
        scope="one dimension, equal velocities, and all `t > 0`",
        depends_on=("control-energy", "non-markovian-meeting"),
    ),
    Claim(
        name="kolmogorov-markovian",
        title="Kolmogorov diffusion: no Markovian coupling is efficient",
        statement="For every Markovian coupling of the Kolmogorov diffusion, `P(not_met)/TV` is "
        "unbounded as `t` grows.",
        hypotheses=(_EQUAL_VELOCITIES,),
        source=Source("banerjee-kendall"),
        evidence=deferred("couplings.hypoelliptic.markovian_inefficiency"),
        expected=Verdict.UNDECIDED,
        scope="only the one-shot coupling was tried, from one gap",
        depends_on=("one-shot-formula", "kolmogorov-tv"),
    ),
    Claim(
        name="switching-coupling",
        title="Switching the noise makes two copies meet",
        statement="Two stochastic oscillators meet with probability 1 if their noise is "
        "switched, at suitable times, between shared and opposite.",
        hypotheses=("the oscillator is taken here as Brownian motion and its integral",),
        source=Source("ben-arous-cranston-kendall"),
        evidence=deferred("couplings.hypoelliptic.switching"),
        expected=Verdict.UNDECIDED,
        scope="only our discrete version was tried, from one gap up to `t = 300`",
    ),
    Claim(
        name="hybrid-coupling",
        title="The hybrid coupling contracts without convexity",
        statement="Under the hybrid coupling the mean distance between two chains decays, though "
        "the potential is not convex.",
        hypotheses=(f"OBABO on `U = {TWO_WELLS}`",),
        source=Source("eberle-guillin-zimmer"),
        evidence=deferred("couplings.hypoelliptic.hybrid"),
        expected=Verdict.TESTED,
        scope="our version of the coupling, at one setting on one double well in one dimension",
    ),
    Claim(
        name="lagged-tv-bound",
        title="Lagged meeting times bound the distance to equilibrium",
        statement="If chains at the lag `l` meet at the time `tau`, the TV between the law at "
        "time `t` and the equilibrium is at most `E(max(0, ceil((tau - l - t)/l)))`.",
        hypotheses=("each chain alone has the right law, and chains that have met stay together",),
        source=Source("biswas-jacob-vanetti"),
        evidence=deferred("couplings.lagged_chains.lagged_tv_bound"),
        expected=Verdict.TESTED,
        groups=("convergence",),
        scope="two couplings of OBABO, at one setting on one Gaussian in one dimension",
    ),
    Claim(
        name="lagged-meeting-times",
        title="The non-Markovian advantage in lagged meeting times",
        statement="As `h` falls, lagged chains that meet through blocks of the non-Markovian "
        "coupling take about the same time to meet, while with one-shot they take ever longer.",
        hypotheses=(f"OBABO, with force-free blocks of length `h*n = {BLOCK_TIME}`",),
        source=prompted_by("section 9"),
        evidence=deferred("couplings.lagged_chains.meeting_times"),
        expected=Verdict.TESTED,
        scope="one Gaussian and one double well in one dimension, at three step sizes",
    ),
)
