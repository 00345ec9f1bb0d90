"""OBABO as the heavy-ball method, and whether it mixes in sqrt(kappa) steps."""

from kinverify.verify.catalogue.statements import deferred
from kinverify.verify.claims import Claim, Source
from kinverify.verify.sources import prompted_by
from kinverify.verify.verdicts import Verdict

STEP = "h^2*(1 + beta)/2"
NOISE_VARIANCE = "h^2*(1 - beta^2)"
CYCLE = ("2592/1225", "792/1225", "-2208/1225")
FASTEST_STEP = "2/sqrt(m + L)"
FASTEST_RADIUS = "(sqrt(kappa) - 1)/(sqrt(kappa) + 1)"
KINETIC_TIME, OVERDAMPED_TIME = "sqrt(kappa)*log(1/eps)", "kappa*log(1/eps)"
INFLATION = "kappa + 1"
CLASS_RATE = "(kappa - 1)/(kappa + 1)"
ONE_FORCE_SCHEMES = ("OBABO", "BAOAB", "ABOBA", "UBU", "SES", "EM", "BBK")
_SOURCE = prompted_by("sections 3 and 9")

CLAIMS = (
    Claim(
        name="heavy-ball",
        title="OBABO's positions follow the heavy-ball method",
        statement="OBABO's positions obey `x_2 = x_1 + beta*(x_1 - x_0) - s*g_1` plus "
        f"independent noise of variance `{NOISE_VARIANCE}`, with `beta = exp(-gamma*h)` and "
        f"`s = {STEP}`.",
        hypotheses=(
            "`x_0, x_1, x_2` are consecutive positions, and `g_1` is the gradient of `U` at `x_1`",
            "any potential, in any dimension",
        ),
        source=Source("bou-rabee"),
        evidence=deferred("convergence.acceleration.heavy_ball"),
        expected=Verdict.PROVED,
        scope="every potential, in every dimension, and all parameters",
    ),
    Claim(
        name="heavy-ball-cycle",
        title="A convex potential on which noise-free OBABO cycles",
        statement=f"The noise-free chain has the attracting cycle `({', '.join(CYCLE)})`.",
        hypotheses=(
            "`beta = 4/9` and `s = 1/9`, the fastest tuning on Gaussians for `m = 1` and `L = 25`",
            "the gradient is `25*x` for `x <= 0.99`, and `25*x - 24` for `x >= 2.01`",
            "between those it is linear, so that its slopes are `25/17` and `25`",
        ),
        source=Source("bou-rabee"),
        evidence=deferred("convergence.acceleration.attracting_cycle"),
        expected=Verdict.PROVED,
        scope="one potential in one dimension, without noise",
        depends_on=("heavy-ball",),
    ),
    Claim(
        name="gaussian-acceleration",
        title="Tuned OBABO accelerates on Gaussians",
        statement=f"With `h = {FASTEST_STEP}` and `exp(-gamma*h) = rho^2`, OBABO has the spectral "
        f"radius `rho = {FASTEST_RADIUS}`.",
        hypotheses=("`U = alpha*x^2/2` with `0 < m <= alpha <= L`", "`kappa = L/m > 1`"),
        source=Source("bou-rabee"),
        evidence=deferred("convergence.acceleration.gaussian_acceleration"),
        expected=Verdict.PROVED,
        scope="quadratic potentials, and all `0 < m < L`",
    ),
    Claim(
        name="class-rate",
        title="No tuning accelerates every synchronous path",
        statement=f"For each of {', '.join(ONE_FORCE_SCHEMES)}, and all `gamma` and `h`, the gap's "
        f"long-run factor for each step on the worst noise path is `rate >= {CLASS_RATE}`.",
        hypotheses=(
            "the worst case is over every potential whose Hessian lies between `m > 0` and "
            "`L = kappa*m`, in two dimensions or more",
            "the gap may meet any such Hessian at each new force evaluation",
        ),
        source=_SOURCE,
        evidence=deferred("convergence.class_rate.no_acceleration"),
        expected=Verdict.PROVED,
        scope="the worst noise path of synchronous coupling, for all parameters; not the laws",
    ),
    Claim(
        name="mixing-gaussian",
        title="Mixing in sqrt(kappa) steps against kappa, on Gaussians",
        statement="OBABO comes within `eps` in TV of its own stationary law in a number of steps "
        f"of order `{KINETIC_TIME}`, where overdamped Euler takes `{OVERDAMPED_TIME}`.",
        hypotheses=(
            "a Gaussian target with the two curvatures 1 and `kappa`",
            "each scheme is tuned for the least spectral radius",
            "each mode starts at rest, one standard deviation out",
        ),
        source=_SOURCE,
        evidence=deferred("convergence.mixing_times.gaussian_mixing"),
        expected=Verdict.TESTED,
        scope="Gaussians with two curvatures, at three condition numbers and one start",
    ),
    Claim(
        name="mixing-floor",
        title="At the fastest tuning, bias leaves a floor",
        statement=f"With `h = {FASTEST_STEP}`, OBABO's stationary position variance in the "
        f"stiffest mode is `{INFLATION}` times the target's. So its TV to the target never "
        "falls to 0.",
        hypotheses=("`U` is quadratic, with extreme curvatures `m` and `L = kappa*m`",),
        source=_SOURCE,
        evidence=deferred("convergence.mixing_times.bias_floor"),
        expected=Verdict.PROVED,
        scope="quadratic potentials, and every friction and condition number",
    ),
    Claim(
        name="mixing-general",
        title="Accelerated mixing on all strongly convex targets",
        statement="With some tuning that depends only on `m` and `L`, OBABO from a point start "
        "comes within `eps` in TV of its own stationary law in a number of steps of order "
        f"`{KINETIC_TIME}`.",
        hypotheses=("the Hessian of `U` lies between `m` and `L = kappa*m`",),
        source=_SOURCE,
        evidence=deferred("convergence.mixing_times.general_mixing"),
        expected=Verdict.UNDECIDED,
        scope="only one tuning was tried, on one potential in one dimension",
    ),
)
