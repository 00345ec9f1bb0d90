"""Every quantity: its name, its inputs, its formula, its symbol and its meaning."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kinverify.model.arithmetic import ABSENT, MEAN_DECAY, Real
from kinverify.model.flows import STEP_PARAMETERS
from kinverify.model.schemes import Scheme, read_scheme
from kinverify.numeric import laws
from kinverify.numeric.arithmetic.matrices import ZERO, Matrix
from kinverify.numeric.arithmetic.rounded import Rigorous
from kinverify.numeric.exact.mode_kernels import NO_ONE_SHOT_WITH_MEMORY
from kinverify.numeric.horizons import POSITION, Bridge, step_horizons
from kinverify.numeric.quantities.chains import LinearChain


@dataclass(frozen=True)
class Quantity:
    # A noun phrase, with formulas in backticks.
    meaning: str
    latex: str
    needs: tuple[str, ...]
    # From a `LinearChain` in any arithmetic, and the arguments, to a number of that arithmetic.
    formula: Callable[..., Any]
    arguments: int = 0
    # Why it means nothing for a scheme, if so.
    why_meaningless: Callable[[Scheme], str | None] = lambda scheme: None
    # Its value on a quadratic, for checking by hand: in A, the Gramian G_n, the stationary
    # covariance S and the gap dz.
    closed_form: str = ""

    def needs_for(self, scheme: Scheme) -> tuple[str, ...]:
        absent = {*STEP_PARAMETERS} - {*scheme.parameters}
        if "v" not in scheme.state:
            absent |= {"dv", "v0"}
        return tuple(name for name in self.needs if name not in absent)


def _without_velocity(scheme: Scheme) -> str | None:
    return None if "v" in scheme.state else f"{scheme} has no velocity"


def _without_target(scheme: Scheme) -> str | None:
    return None if "alpha" in scheme.parameters else f"{scheme} has no target"


def _with_memory(scheme: Scheme) -> str | None:
    return NO_ONE_SHOT_WITH_MEMORY.format(scheme) if scheme.memory else None


def _unless_obabo(scheme: Scheme) -> str | None:
    is_obabo = scheme.flows == read_scheme("OBABO").flows
    return None if is_obabo else f"it exists for OBABO only, not {scheme}"


def _lipschitz_slope(chain: LinearChain[Real]) -> Real:
    """Half the root energy of OBABO's coalescence map, along the force-free optimal path.

    The two noises of step k must also cancel the gaps between the forces, which shifts them
    by at most L h |x_k| / (2 sigma) and eta L h |x_(k+1)| / (2 sigma). Minkowski's inequality
    splits the root energy in two, and Pinsker's bounds TV by half of it, in any dimension.
    """
    arithmetic, gamma, h = chain.arithmetic, chain.positive("gamma"), chain.positive("h")
    free, z = Bridge(step_horizons(chain.scheme, gamma, h, ABSENT, arithmetic)[0]), gamma * h
    bridge = chain.repeated(Bridge(chain.nothing, ZERO), free, free)
    determinant = arithmetic.lift(bridge.horizon.determinant)
    determinant = arithmetic.where_positive(determinant, [determinant], "no step closes the gap")
    before = bridge.squared_positions()
    after = before - POSITION
    positions = laws.largest_eigenvalue(before + after.scaled(arithmetic.exp(-z)), arithmetic)
    steering = laws.largest_eigenvalue(bridge.horizon.numerator, arithmetic) / determinant
    noise = z * arithmetic.relaxation(MEAN_DECAY, z)
    lipschitz = chain.never_negative("L")
    return arithmetic.root(steering) / 2 + lipschitz * h * arithmetic.root(positions / noise) / 4


def _contraction(chain: LinearChain[Real], a: Real, b: Real, c: Real) -> Real:
    arithmetic, matrix, determinant = chain.arithmetic, chain.motion, a * c - b * b
    reason = "the weights of `contraction` make no norm"
    if matrix.size == 1:
        return arithmetic.where_positive(arithmetic.size(matrix.xx), [a], reason)
    determinant = arithmetic.where_positive(determinant, [a, determinant], reason)
    # With weights = R' R, this is the larger singular value of R A^n R^-1.
    factor = Matrix(a, b, 0, arithmetic.sqrt(determinant))
    step = factor @ matrix @ factor.adjugate
    turning = arithmetic.norm(step.trace, step.xv - step.vx)
    stretching = arithmetic.norm(step.xx - step.vv, step.xv + step.vx)
    return (turning + stretching) / (2 * factor.determinant)


def _w2_target(chain: LinearChain[Real], *, positions_only: bool = False) -> Real:
    departure = chain.departure(from_target=True)
    square = (departure.of_positions() if positions_only else departure).squared_w2()
    return chain.arithmetic.root(chain.input("dimension") * square)


_RUN = (*STEP_PARAMETERS, "n")
_GAP = (*_RUN, "dx", "dv")
_START = (*_RUN, "x0", "v0")
_AFTER = "after `n` steps from the start"


def _stationary(meaning: str, latex: str, row: int, column: int) -> Quantity:
    return Quantity(
        f"the stationary {meaning}",
        latex,
        STEP_PARAMETERS,
        lambda chain: chain.stationary.rows[row][column],
        why_meaningless=lambda scheme: _without_velocity(scheme) if column else None,
        closed_form=f"`S_{row + 1}{column + 1}`",
    )


def _moment(meaning: str, latex: str, *places: int) -> Quantity:
    """The mean of the product of one or two coordinates."""

    def formula(chain: LinearChain[Real]) -> Real:
        first, last = chain.mean[places[0]], chain.mean[places[-1]]
        if len(places) == 1:
            return first
        product = chain.arithmetic.square(first) if places[0] == places[1] else first * last
        return product + chain.spread.gramian.rows[places[0]][places[1]]

    return Quantity(
        f"the mean of {meaning} {_AFTER}, in each coordinate",
        latex,
        _START,
        formula,
        why_meaningless=lambda scheme: _without_velocity(scheme) if any(places) else None,
    )


def _to_target(meaning: str, latex: str, formula: Callable[[LinearChain[Any]], Any]) -> Quantity:
    return Quantity(f"the {meaning} {_AFTER}", latex, _START, formula, 0, _without_target)


QUANTITIES = {
    "tv": Quantity(
        "the total variation distance between the two chains after `n` steps",
        r"\mathrm{TV}",
        _GAP,
        lambda chain: chain.tv_of(chain.energy),
        closed_form="`erf(sqrt(energy/8))`",
    ),
    "one_shot": Quantity(
        "the chance that the iterated one-shot coupling has not met after `n` steps",
        r"\mathrm{P}_{\text{one-shot}}",
        _GAP,
        lambda chain: chain.one_shot(),
        why_meaningless=_with_memory,
    ),
    "energy": Quantity(
        "the least control energy that closes the gap in `n` steps",
        r"\mathcal{E}",
        _GAP,
        lambda chain: chain.energy,
        closed_form="`transpose(A^n*dz)*G_n^(-1)*A^n*dz`",
    ),
    "kl": Quantity(
        "the KL divergence between the two chains after `n` steps",
        r"\mathrm{KL}",
        _GAP,
        lambda chain: _half(chain.energy, chain.arithmetic),
        closed_form="`energy/2`",
    ),
    "w2": Quantity(
        "the 2-Wasserstein distance between the two chains after `n` steps",
        r"\mathcal{W}_{2}",
        _GAP,
        lambda chain: chain.arithmetic.norm(*chain.moved("d{}")),
        closed_form="`norm(A^n*dz)`",
    ),
    "gap_norm": Quantity(
        "the Euclidean norm of the gap",
        r"\lvert\Delta z\rvert",
        ("dx", "dv"),
        lambda chain: chain.arithmetic.norm(*chain.vector("d{}")),
    ),
    "tv_slope": Quantity(
        "the supremum of `tv/gap_norm` over all gaps",
        r"\mathrm{TV}_{n}^{\mathrm{slope}}",
        _RUN,
        lambda chain: laws.slope_from_energy(chain.find_energy(worst_gap=True), chain.arithmetic),
        closed_form="`sqrt(max(eig(transpose(A^n)*G_n^(-1)*A^n))/(2*pi))`",
    ),
    "tv_slope_lipschitz": Quantity(
        "the coalescence map's upper bound on `tv/gap_norm`, valid for every potential with an "
        "`L`-Lipschitz gradient",
        r"\mathrm{TV}_{n}^{\mathrm{Lip}}",
        ("gamma", "h", "n", "L"),
        _lipschitz_slope,
        why_meaningless=_unless_obabo,
    ),
    "spectral_radius": Quantity(
        "the spectral radius of one step",
        r"\varrho",
        STEP_PARAMETERS,
        lambda chain: chain.spectral_radius(),
        closed_form="`max(abs(eig(A)))`",
    ),
    "rate": Quantity(
        "the factor for each step, in the long run, of the gap under synchronous coupling",
        r"\varrho_{\mathrm{sync}}",
        STEP_PARAMETERS,
        lambda chain: chain.spectral_radius(),
    ),
    "contraction": Quantity(
        "the operator norm of `n` steps, in the norm whose square is `a*x^2 + 2*b*x*v + c*v^2`",
        r"\mathrm{Lip}_{n}",
        _RUN,
        _contraction,
        arguments=3,
    ),
    "var_x": _stationary("variance of the position", r"\operatorname{Var}(x)", 0, 0),
    "var_v": _stationary("variance of the velocity", r"\operatorname{Var}(v)", 1, 1),
    "cov_xv": _stationary("covariance of position and velocity", r"\operatorname{Cov}(x, v)", 0, 1),
    "mean_x": _moment("the position", r"\mathbb{E}[x_{n}]", 0),
    "mean_v": _moment("the velocity", r"\mathbb{E}[v_{n}]", 1),
    "moment_xx": _moment("the squared position", r"\mathbb{E}[x_{n}^{2}]", 0, 0),
    "moment_xv": _moment("position times velocity", r"\mathbb{E}[x_{n} v_{n}]", 0, 1),
    "moment_vv": _moment("the squared velocity", r"\mathbb{E}[v_{n}^{2}]", 1, 1),
    "w2_target": _to_target(
        "2-Wasserstein distance to the target", r"\mathcal{W}_{2,n}^{\pi}", _w2_target
    ),
    "w2_target_x": _to_target(
        "2-Wasserstein distance of the positions to the target's",
        r"\mathcal{W}_{2,n}^{\pi,x}",
        lambda chain: _w2_target(chain, positions_only=True),
    ),
    "kl_target": _to_target(
        "KL divergence from the target",
        r"\mathrm{KL}_{n}^{\pi}",
        lambda chain: chain.kl(chain.departure(from_target=True)),
    ),
    "tv_target": _to_target(
        "total variation distance to the target",
        r"\mathrm{TV}_{n}^{\pi}",
        lambda chain: chain.tv(chain.departure(from_target=True)),
    ),
    "tv_stationary": _to_target(
        "total variation distance to the chain's own stationary law",
        r"\mathrm{TV}_{n}^{\infty}",
        lambda chain: chain.tv(chain.departure(from_target=False)),
    ),
}


@dataclass(frozen=True)
class EnergyQuantity:
    """What `exact` reports of an energy, which it sums over the modes of a Hessian."""

    meaning: str
    formula: Callable[[Any, Rigorous[Any]], Any]


def _half(energy: Real, arithmetic: Rigorous[Real]) -> Real:
    return energy / 2


OF_THE_ENERGY = {
    "tv": EnergyQuantity("total variation distance", laws.tv_from_energy),
    "met": EnergyQuantity("1 - tv", laws.met_from_energy),
    "energy": EnergyQuantity("m' G^-1 m", lambda energy, arithmetic: energy),
    "kl": EnergyQuantity("Kullback-Leibler divergence", _half),
    # For each unit of its order.
    "renyi": EnergyQuantity("Renyi divergence of order {order}", _half),
}
OF_THE_ONE_SHOT_ENERGY = {
    "one_shot": EnergyQuantity("P(one-shot has not met)", laws.tv_from_energy),
    "one_shot_met": EnergyQuantity("1 - one_shot", laws.met_from_energy),
    "theta": EnergyQuantity("Theta_n of Theorem 5.1", lambda energy, arithmetic: 1 / energy),
}
