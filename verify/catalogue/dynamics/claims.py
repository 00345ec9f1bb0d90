"""The diffusion and its schemes: matrices, stationary laws and order."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from kinverify.verify.catalogue.statements import TV, deferred
from kinverify.verify.claims import Claim, Source
from kinverify.verify.sources import prompted_by
from kinverify.verify.verdicts import Verdict

Formulas: TypeAlias = Sequence[Sequence[str]]
ETA, SIGMA = "exp(-gamma*h/2)", "sqrt(1 - eta^2)"
OBABO_TRANSITION = (
    ("1 - alpha*h^2/2", "eta*h"),
    ("-eta*alpha*h*(1 - alpha*h^2/4)", "eta^2*(1 - alpha*h^2/2)"),
)
OBABO_NOISE = (("sigma*h", "0"), ("sigma*eta*(1 - alpha*h^2/2)", "sigma"))
OBABO_STATIONARY = (("1/(alpha*(1 - alpha*h^2/4))", "0"), ("0", "1"))
STABILITY_EDGE = "4"
PRINTED_POTENTIAL, QUADRATIC_POTENTIAL = "alpha*x^2", "alpha*x^2/2"


def _written(formulas: Formulas) -> str:
    return "[" + ", ".join(f"[{', '.join(row)}]" for row in formulas) + "]"


_EIGENVALUE_STATEMENT = (
    "For `U = {}` the drift matrix has the eigenvalues "
    "`lambda_pm = -gamma/2 ± sqrt(gamma^2 - 4*alpha)/2`"
)
_QUADRATIC = f"`U = {QUADRATIC_POTENTIAL}`"
DENSITIES = {"exact": "exp(-U - v^2/2)", "overdamped": "exp(-U)"}
_R = "(1 - alpha*h^2/4)"
# alpha var_x, var_v and cov_xv, as far as they are published.
_TABLE_I = {
    "BAOAB": ("1", _R, "0"),
    "ABOBA": ("1", f"1/{_R}", "0"),
    "OBABO": (f"1/{_R}", "1", "0"),
    "SPV": ("gamma*h*(1 - exp(-2*gamma*h))/(2*(1 - exp(-gamma*h))^2)",),
}
MOMENTS = ("alpha*var_x", "var_v", "cov_xv")


def _listed(table: Mapping[str, tuple[str, ...]]) -> str:
    def moments(stated: tuple[str, ...]) -> str:
        values = (value[1:-1] if value == _R else value for value in stated)
        return ", ".join(
            f"`{name} = {value}`" for name, value in zip(MOMENTS, values, strict=False)
        )

    return " ".join(f"{scheme} has {moments(stated)}." for scheme, stated in table.items())


def _moments(name: str, source: Source, table: Mapping[str, tuple[str, ...]]) -> Claim:
    *others, last = table
    return Claim(
        name=name,
        title=f"Stationary moments of {', '.join(others)}{' and ' * bool(others)}{last}",
        statement=_listed(table),
        hypotheses=(f"{_QUADRATIC}, with unit mass and temperature", "the step is stable"),
        source=source,
        evidence=deferred("dynamics.invariant_laws.moments", table=table),
        expected=Verdict.PROVED,
        scope="quadratic potentials in one dimension, and every stable step",
    )


KL, RENYI = "energy/2", "q*energy/2"
_OUTLOOK = prompted_by("section 9")
_REGULAR_QUADRATIC = "`U` is quadratic, and the Gramian `G_n` is non-singular"

CLAIMS = (
    Claim(
        name="obabo-flows",
        title="The generator splits into three solvable flows",
        statement="The kinetic Langevin generator is the sum of three parts, which the flows `O`, "
        "`A` and `B` solve exactly in law.",
        hypotheses=("any potential, in each coordinate",),
        source=Source("summary", "section 3"),
        evidence=deferred("dynamics.splitting.solvable_flows"),
        expected=Verdict.PROVED,
        scope="every potential, in every dimension, and all parameters",
    ),
    Claim(
        name="obabo-step",
        title="OBABO's step on a quadratic, and where it is stable",
        statement=f"One step maps `z` to `A*z + B*xi`, with `A = {_written(OBABO_TRANSITION)}` and "
        f"`B = {_written(OBABO_NOISE)}`. It has `det(A) = eta^2`, and is stable exactly for "
        f"`0 < alpha*h^2 < {STABILITY_EDGE}`.",
        hypotheses=(_QUADRATIC, f"`eta = {ETA}`", f"`sigma = {SIGMA}`"),
        source=prompted_by("section 3"),
        evidence=deferred("dynamics.linear_steps.obabo_step"),
        expected=Verdict.PROVED,
        groups=("dynamics", "core"),
        scope="quadratic potentials in one dimension, and all parameters",
    ),
    Claim(
        name="drift-eigenvalues-as-printed",
        title="The diffusion's eigenvalues, as printed",
        statement=_EIGENVALUE_STATEMENT.format(PRINTED_POTENTIAL) + ".",
        hypotheses=("`alpha >= 0`", "`gamma^2 > 4*alpha`"),
        source=Source("summary", "section 7.2"),
        evidence=deferred("dynamics.linear_steps.printed_eigenvalues"),
        expected=Verdict.REFUTED,
        groups=("dynamics", "core"),
        corrected_by="drift-eigenvalues",
        scope="one quadratic potential, at the witness",
        flaw="U needs a factor of 1/2",
    ),
    Claim(
        name="drift-eigenvalues",
        title="The diffusion's eigenvalues",
        statement=_EIGENVALUE_STATEMENT.format(QUADRATIC_POTENTIAL)
        + ", with the eigenvectors `(1, lambda_pm)`.",
        hypotheses=("`gamma > 0`", "`alpha` is any real number"),
        source=Source("summary", "section 7.2"),
        evidence=deferred("dynamics.linear_steps.drift_eigenvalues"),
        expected=Verdict.PROVED,
        groups=("dynamics", "core"),
        scope="quadratic potentials in one dimension, and all parameters",
    ),
    Claim(
        name="control-energy",
        title="The least control energy, and the exact TV",
        statement="The least energy of noise shifts that close a gap in `n` steps is "
        "`energy = transpose(m)*G_n^-1*m`, with `m = A^n*dz` and `G_n` the Gramian, and "
        f"`tv = {TV}`. For OBABO, where `S = {_written(OBABO_STATIONARY)}` is finite, "
        "`G_n = S - A^n*S*transpose(A^n)`.",
        hypotheses=(f"{_QUADRATIC}, for any real `alpha`", "`G_n` is invertible"),
        source=Source("summary", "section 8"),
        evidence=deferred("dynamics.linear_steps.control_energy"),
        expected=Verdict.PROVED,
        groups=("couplings", "core"),
        scope="linear chains in one dimension with an invertible Gramian, which OBABO has for all"
        " parameters and all `n`",
    ),
    Claim(
        name="energy-matrix",
        title="A form of the control energy that does not cancel",
        statement="With `P = A^n` and `D = exp(-gamma*h*n)`, the matrix of the control energy is "
        "`transpose(P)*G_n^-1*P = (transpose(P)*S^-1*P - D^2*S^-1)"
        "/(1 + D^2 - tr(S^-1*P*S*transpose(P)))`.",
        hypotheses=(
            "the scheme is OBABO",
            f"{_QUADRATIC}, with `alpha != 0` and `alpha*h^2 != 4`",
            f"`S = {_written(OBABO_STATIONARY)}`",
        ),
        source=None,
        evidence=deferred("dynamics.linear_steps.energy_matrix"),
        expected=Verdict.PROVED,
        groups=("couplings",),
        scope="OBABO on quadratic potentials in one dimension, all parameters that the hypotheses"
        " allow, and all `n`",
    ),
    Claim(
        name="gibbs-invariance",
        title="Both diffusions keep the Gibbs measure",
        statement=f"The density `{DENSITIES['exact']}` is stationary for the kinetic diffusion, "
        f"and `{DENSITIES['overdamped']}` for the overdamped one, in any dimension.",
        hypotheses=("`U` is smooth, and `exp(-U)` is integrable", "the diffusion does not explode"),
        source=Source("summary", "section 1"),
        evidence=deferred("dynamics.invariant_laws.gibbs_invariance"),
        expected=Verdict.PROVED,
        scope="every potential that the hypotheses allow, in every dimension",
    ),
    Claim(
        name="hypoellipticity",
        title="The kinetic diffusion is hypoelliptic",
        statement="Noise drives the velocity alone, and the drift carries it to the position. So "
        "position and velocity have a smooth joint density at every positive time.",
        hypotheses=("`U` is smooth", "`gamma > 0`"),
        source=Source("summary", "section 1"),
        evidence=deferred("dynamics.invariant_laws.hypoellipticity"),
        expected=Verdict.PROVED,
        scope="every smooth potential, in every dimension",
    ),
    Claim(
        name="obabo-weak-order",
        title="OBABO has weak order two",
        statement="After one step, the mean of a smooth function differs from the diffusion's by "
        "a term of order `h^3`.",
        hypotheses=(
            "one dimension",
            "the force and the function have bounded derivatives of all orders",
        ),
        source=Source("summary", "section 3"),
        evidence=deferred("dynamics.invariant_laws.weak_order"),
        expected=Verdict.PROVED,
        scope="every potential that the hypotheses allow, in one dimension",
    ),
    _moments("stationary-moments", Source("leimkuhler-matthews", "Table I"), _TABLE_I),
    _moments(
        "bbk-moments",
        Source("leimkuhler-matthews", "Table I"),
        {"BBK": (f"1/{_R}", "1/(1 + gamma*h/2)")},
    ),
    _moments("lm-moments", Source("leimkuhler-matthews-overdamped"), {"LM": ("1",)}),
    _moments("gjf-moments", Source("gjf"), {"GJF": ("1", _R, "0")}),
    Claim(
        name="kl-and-renyi",
        title="KL and Rényi divergences in closed form",
        statement=f"Between the laws of the two chains, `KL = {KL}`, and Rényi's divergence of "
        f"order `q` is `{RENYI}`.",
        hypotheses=(_REGULAR_QUADRATIC,),
        source=_OUTLOOK,
        evidence=deferred("dynamics.other_directions.divergences"),
        expected=Verdict.PROVED,
        groups=("tv-bounds",),
        scope="one-dimensional quadratics, and every scheme and `n` with an invertible Gramian",
        depends_on=("control-energy",),
    ),
    Claim(
        name="other-schemes",
        title="The exact TV and its coupling, for other schemes",
        statement=f"For other schemes too, `TV = {TV}`, and the non-Markovian coupling attains it.",
        hypotheses=(_REGULAR_QUADRATIC,),
        source=_OUTLOOK,
        evidence=deferred("dynamics.other_directions.other_schemes"),
        expected=Verdict.TESTED,
        groups=("couplings",),
        scope="ten schemes, each at one setting on one quadratic potential in one dimension",
    ),
    Claim(
        name="metropolis-adjustment",
        title="Metropolis adjustment removes OBABO's bias",
        statement="With an accept-reject step, OBABO's stationary law is the target, for each "
        "chain of a coupled pair.",
        hypotheses=("a rejection flips the velocity",),
        source=_OUTLOOK,
        evidence=deferred("dynamics.other_directions.metropolis"),
        expected=Verdict.TESTED,
        scope="second moments only, on one quadratic and one double well in one dimension",
    ),
)
