"""The coalescence map, how often its coupling meets, and what a rejection must draw."""

from kinverify.verify.catalogue.statements import TV, TWO_WELLS, deferred
from kinverify.verify.claims import Claim, Source
from kinverify.verify.verdicts import Verdict

# What a step adds to its two normals, to take the gap from (x_0, v_0) to (x_1, v_1).
SHIFTS = (
    "((x_1 - x_0)/h - eta*v_0 + h*D_0/2)/sigma",
    "(v_1 - eta*(x_1 - x_0)/h + eta*h*D_1/2)/sigma",
)
SECOND_MOMENT_BOUND = "sqrt(M)/2"
_THE_MAP = Source("summary", "section 6.2")
_ANY_POTENTIAL = "OBABO, for any differentiable potential in any dimension"
_FIXED_TRAJECTORY = "the gap trajectory does not depend on the noise"
FORCE_FREE_BOUND = "sqrt(energy)/2"
_THE_COUPLING = Source("summary", "section 8")
_RESIDUAL_LAW = "a rejection draws from the residual law"
RESIDUAL = "max(p - q, 0)"
_SETTING = "the image `Psi(xi)` of the first chain's noise is proposed, and coupled maximally"

CLAIMS = (
    Claim(
        name="coalescence-second-moment",
        title="The second moment of the shift bounds the TV",
        statement=f"`TV(Law(xi), Law(Psi(xi))) <= {SECOND_MOMENT_BOUND}`, where `M` is the mean "
        "of `norm(Psi(xi) - xi)^2`.",
        hypotheses=("`Psi` is OBABO's coalescence map",),
        source=Source("summary", "section 6.1"),
        evidence=deferred("non_markovian.coalescence.second_moment"),
        expected=Verdict.TESTED,
        groups=("tv-bounds",),
        scope="one double well in one dimension, at one setting and three gaps",
        depends_on=("non-markovian-meeting",),
    ),
    Claim(
        name="coalescence-meets",
        title="The coalescence map makes the chains meet",
        statement=f"Adding `{SHIFTS[0]}` and `{SHIFTS[1]}` to a step's two normals takes the gap "
        "from `(x_0, v_0)` to `(x_1, v_1)`. So the chains follow any gap trajectory, and meet at "
        "its end.",
        hypotheses=(
            _ANY_POTENTIAL,
            _FIXED_TRAJECTORY,
            "`eta = exp(-gamma*h/2)` and `sigma^2 = 1 - eta^2`",
            "`D_0` and `D_1` are the gaps in `grad(U)` before and after the step",
        ),
        source=_THE_MAP,
        evidence=deferred("non_markovian.coalescence.meets"),
        expected=Verdict.PROVED,
        scope="OBABO on every potential that the hypotheses allow, in every dimension, and all `n`",
    ),
    Claim(
        name="coalescence-jacobian-as-printed",
        title="A step's shift depends on earlier steps only, as printed",
        statement="The shift that the coalescence map adds to a step's noise depends only on the "
        "noise of earlier steps, so the diagonal blocks of its Jacobian are the identity.",
        hypotheses=(_ANY_POTENTIAL,),
        source=_THE_MAP,
        evidence=deferred("non_markovian.coalescence.depends_on_earlier_steps"),
        expected=Verdict.REFUTED,
        corrected_by="coalescence-jacobian",
        scope="one double well in one dimension, at the witness",
        depends_on=("coalescence-meets",),
        flaw="true by half-steps; the bounds stand",
    ),
    Claim(
        name="coalescence-jacobian",
        title="The Jacobian is unit triangular by half-steps",
        statement="The shift of each half-step's noise depends only on earlier half-steps. So the "
        "Jacobian `J` of the coalescence map is unit lower-triangular, with `det(J) = 1` and "
        "`tr(J - I) = 0`.",
        hypotheses=(
            "OBABO, for any twice differentiable potential in any dimension",
            _FIXED_TRAJECTORY,
        ),
        source=_THE_MAP,
        evidence=deferred("non_markovian.coalescence.unit_triangular"),
        expected=Verdict.PROVED,
        scope="OBABO on every potential that the hypotheses allow, in every dimension, and all `n`",
        depends_on=("coalescence-meets",),
    ),
    Claim(
        name="non-markovian-meeting",
        title="The non-Markovian coupling fails with probability TV",
        statement="`P(not_met) = TV(Law(xi), Law(Psi(xi)))` for the coalescence map `Psi`. On a "
        f"quadratic potential that is `{TV}`, where `energy = norm(Psi(xi) - xi)^2`.",
        hypotheses=(_RESIDUAL_LAW, "the two chains start apart"),
        source=_THE_COUPLING,
        evidence=deferred("non_markovian.meeting.meeting_probability"),
        expected=Verdict.PROVED,
        groups=("core", "couplings"),
        scope="OBABO on every differentiable potential in every dimension, and linear chains in "
        "one dimension with an invertible Gramian",
        depends_on=("coalescence-meets", "control-energy"),
    ),
    Claim(
        name="non-markovian-general-force",
        title="P(not met) is the TV under a non-linear force",
        statement="Over one step of OBABO, the non-Markovian coupling has `P(not_met) = TV` "
        "between the two chains.",
        hypotheses=(_RESIDUAL_LAW, f"`U = {TWO_WELLS}`"),
        source=_THE_COUPLING,
        evidence=deferred("non_markovian.meeting.general_force"),
        expected=Verdict.TESTED,
        scope="one step on one double well in one dimension, from three gaps",
    ),
    Claim(
        name="non-markovian-meets-last",
        title="The chains meet only at the horizon",
        statement="From a generic gap, the non-Markovian coupling brings the chains together at "
        "step `n` and never before.",
        hypotheses=(),
        source=_THE_COUPLING,
        evidence=deferred("non_markovian.meeting.only_at_the_horizon"),
        expected=Verdict.TESTED,
        scope="OBABO at one setting, on one quadratic and one double well in one dimension",
    ),
    Claim(
        name="force-free-tv-bound",
        title="TV is at most half the root of the energy",
        statement=f"`TV <= {FORCE_FREE_BOUND}`, where `energy` is the least control energy.",
        hypotheses=("OBABO with no force, or on any quadratic potential",),
        source=_THE_COUPLING,
        evidence=deferred("non_markovian.meeting.force_free_bound"),
        expected=Verdict.PROVED,
        groups=("tv-bounds",),
        scope="OBABO on quadratic potentials in one dimension, all parameters and all `n`",
        depends_on=("control-energy",),
    ),
    Claim(
        name="rejection-draw-as-printed",
        title="On rejection, an independent draw, as printed",
        statement="If the second chain takes an independent Gaussian noise on rejection, it keeps "
        "its own law.",
        hypotheses=(_SETTING,),
        source=_THE_COUPLING,
        evidence=deferred("non_markovian.rejection.independent_redraw"),
        expected=Verdict.REFUTED,
        groups=("core", "couplings"),
        corrected_by="rejection-draw",
        scope="linear chains in one dimension, with the draw read as a standard Gaussian",
        flaw="the second chain gets the wrong law",
    ),
    Claim(
        name="rejection-draw",
        title="On rejection, a draw from the residual law",
        statement="The second chain keeps its law if on rejection its noise has a density "
        f"proportional to `{RESIDUAL}`, where `p` is the Gaussian density and `q` that of "
        "`Psi(xi)`. For a linear chain, reflecting `xi` does this.",
        hypotheses=(_SETTING,),
        source=_THE_COUPLING,
        evidence=deferred("non_markovian.rejection.residual_redraw"),
        expected=Verdict.PROVED,
        groups=("core", "couplings"),
        scope="every proposal that has a density, in every dimension",
    ),
)
