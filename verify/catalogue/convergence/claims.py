"""Published rates of contraction, and relaxation times."""

from dataclasses import replace
from typing import Any

from kinverify.verify.catalogue.statements import deferred, from_file
from kinverify.verify.claims import Claim, Source
from kinverify.verify.verdicts import Verdict

DIFFUSION_RATE = "1/kappa"
KINETIC_RATE = "sqrt(m)"
FRICTION = "2*sqrt(m)"
_CONCLUSION = (
    "some friction lets the kinetic diffusion relax within the time `C/sqrt(m)`, with one `C` "
    "for all."
)
_POINCARE = (
    "the target obeys a Poincaré inequality with constant `m`",
    "to relax is to shrink every centred function by the factor `exp(-1)` in root mean square",
)

_CHENG_SETTING = (
    "a quadratic in one dimension, with curvature between `m = L/kappa` and `L`, started at rest "
    "at distance `D` from its minimum",
    "their force is `grad(U)/L`, so their position and velocity are ours divided by `sqrt(L)`, "
    "and their curvature is `alpha*L`",
)


def _cheng(name: str, **fields: Any) -> Claim:
    """Their number of steps for a W2 accuracy. The search finds the witness by itself."""
    claim = from_file(name, source=Source("cheng", "Theorem 1"), **fields)
    return replace(claim, hypotheses=(*_CHENG_SETTING, *claim.hypotheses))


CLAIMS = (
    _cheng(
        "cheng-theorem-1-as-printed",
        expected=Verdict.REFUTED,
        corrected_by="cheng-theorem-1",
        flaw="too few steps when d/m + D^2 is small",
    ),
    _cheng("cheng-theorem-1", expected=Verdict.TESTED),
    Claim(
        name="contraction-table",
        title="Contraction rates of SES and UBU",
        statement="With `R` the operator norm of one step at the worse of the curvatures `m` and "
        "`L`, the rate `(1 - R)/h` is as tabulated for SES and UBU.",
        hypotheses=(
            "the force is `c*grad(U)`, with `U` quadratic",
            "`gamma = 2` and `kappa = 1e9`",
            "the squared norm is `|x|^2 + |x + v|^2`",
        ),
        source=Source("sanz-serna-zygalakis", "Table 1"),
        evidence=deferred("convergence.contraction.table_of_rates"),
        expected=Verdict.CERTIFIED,
        scope="the published cells, at the curvatures `m` and `L` of a quadratic potential",
    ),
    Claim(
        name="cheng-theorem-5",
        title="Synchronous contraction of the diffusion",
        statement="Under synchronous coupling the diffusion shrinks `|dx|^2 + |dx + dv|^2` at "
        f"least at the exponential rate `{DIFFUSION_RATE}`. On a quadratic, some gap starts to "
        "shrink at exactly that rate.",
        hypotheses=(
            "the Hessian of `U` lies between `m > 0` and `L = kappa*m`, in any dimension",
            "the force is `grad(U)/L`, and `gamma = 2`",
        ),
        source=Source("cheng", "Theorem 5"),
        evidence=deferred("convergence.contraction.synchronous_contraction"),
        expected=Verdict.PROVED,
        scope="the diffusion on every potential that the hypotheses allow, in every dimension",
    ),
    Claim(
        name="relaxation-gaussian",
        title="Relaxation in 1/sqrt(m) against 1/m, on Gaussians",
        statement="The overdamped diffusion has the spectral gap `m`. The kinetic one has the gap "
        f"`{KINETIC_RATE}` when `gamma = {FRICTION}`, and no larger one at any friction.",
        hypotheses=("`U` is quadratic, with least curvature `m > 0`",),
        source=Source("summary", "section 2"),
        evidence=deferred("convergence.relaxation.gaussian_relaxation"),
        expected=Verdict.PROVED,
        scope="quadratic potentials, in every dimension",
    ),
    Claim(
        name="relaxation-read-for-any-potential",
        title="Relaxation in 1/sqrt(m), if read for any potential",
        statement=f"For every potential, {_CONCLUSION}",
        hypotheses=_POINCARE,
        source=Source("summary", "section 2"),
        evidence=deferred("convergence.relaxation.relaxation_for_any_potential"),
        expected=Verdict.REFUTED,
        corrected_by="relaxation-convex",
        scope="mixtures of two normals in one dimension, at every friction",
        flaw="a barrier slows it at every friction",
    ),
    Claim(
        name="relaxation-convex",
        title="Relaxation in 1/sqrt(m), for convex potentials",
        statement=f"For every convex potential, {_CONCLUSION}",
        hypotheses=_POINCARE,
        source=Source("summary", "section 2"),
        evidence=deferred("convergence.relaxation.convex_relaxation"),
        expected=Verdict.UNDECIDED,
        scope="only three convex potentials in one dimension were tried, in floats",
    ),
)
