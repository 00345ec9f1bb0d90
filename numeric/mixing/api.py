"""`kinverify.mixing`: how fast a chain forgets its start."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from flint import arb

from kinverify.model.errors import InputError, quoted, refuse
from kinverify.model.limits import MAX_STEPS
from kinverify.model.numbers import (
    NumberLike,
    VectorLike,
    read_count,
    read_positive,
    read_vector,
    write_number,
)
from kinverify.model.precision import working_precision
from kinverify.model.progress import progress
from kinverify.model.schemes import Scheme, SchemeLike, read_scheme
from kinverify.numeric.arithmetic.confirmed import bits_for, rising_precisions, unconfirmed
from kinverify.numeric.arithmetic.rounded import UndefinedError
from kinverify.numeric.exact.mode_kernels import GapMotion
from kinverify.numeric.exact.pairs import mode_motion
from kinverify.numeric.mixing.distances import Approach, GaussianMode
from kinverify.numeric.mixing.results import (
    Distance,
    GaussianMixing,
    KappaScaling,
    LaggedMixing,
    MixingPoint,
    UnreachedMassError,
)
from kinverify.numeric.mixing.tuning import kappa_scaling
from kinverify.numeric.quadratics.hessians import MatrixLike
from kinverify.numeric.quadratics.modes import Mode
from kinverify.numeric.quadratics.reading import Chain, read_chain, read_modes

MAX_MIXING_DIGITS = 100
MAX_CURVE_POINTS = 1_000
MAX_KAPPA = 10**15


def mixing(
    *,
    scheme: SchemeLike | None = None,
    gamma: NumberLike | None = None,
    h: NumberLike | None = None,
    alpha: NumberLike | None = None,
    hessian: MatrixLike | None = None,
    start: VectorLike | None = None,
    n: VectorLike | None = None,
    epsilon: NumberLike = "0.01",
    digits: NumberLike | None = None,
    kappa: VectorLike | None = None,
    **lagged: Any,
) -> GaussianMixing | KappaScaling | LaggedMixing:
    """The TV after each number of steps in `n`, and the number that brings it within `epsilon`.

    A Gaussian target gets exact values. With `kappa`, tuned OBABO is compared with overdamped
    Euler. With a `potential`, a `gradient` or a `coupling`, lagged chains estimate an upper bound,
    and the other keywords of `lagged_bound` apply.

    >>> print(mixing(gamma=1, h="0.5", alpha=1, start="3,0", n=10).time)
    19
    """
    tolerance = read_positive(epsilon, "epsilon")
    if tolerance >= 1:
        raise InputError(f"must be below 1, got {quoted(epsilon)}", "epsilon")
    places = read_count(6 if digits is None else digits, "digits", most=MAX_MIXING_DIGITS)
    given = {"gamma": gamma, "h": h, "alpha": alpha, "hessian": hessian, "start": start}
    lagged = {option: value for option, value in lagged.items() if value is not None}
    if kappa is not None:
        refuse(given | lagged | {"scheme": scheme, "n": n}, "does not apply with kappa")
        return kappa_scaling(_read_kappas(kappa), tolerance, places)
    steps = None if n is None else _read_steps(n)
    chosen = read_scheme("OBABO" if scheme is None else scheme)
    if start is None:
        raise InputError("is required, unless kappa is given", "start")
    if chosen.metropolis or lagged.keys() & {"potential", "gradient", "coupling"}:
        refuse({"digits": digits}, "does not apply to a simulated bound")
        return _lagged_mixing(given | lagged | {"scheme": chosen}, steps, tolerance)
    refuse(lagged, "applies only to lagged chains: give a potential or a coupling")
    chain = read_chain(chosen, gamma, h)
    modes = read_modes(chain.scheme, alpha, hessian, start, "start")
    option = "alpha" if hessian is None else "hessian"
    is_biased = [_has_biased_equilibrium(chain, mode, option) for mode in modes]
    return _gaussian_mixing(chain, modes, any(is_biased), steps, tolerance, places)


def _read_list(value: VectorLike, option: str) -> list[Fraction]:
    entries = sorted(set(read_vector(value, option)))
    if not 1 <= len(entries) <= MAX_CURVE_POINTS:
        raise InputError(f"must have from 1 to {MAX_CURVE_POINTS:,} numbers", option)
    return entries


def _read_steps(value: VectorLike) -> list[int]:
    return [read_count(write_number(n), "n", most=MAX_STEPS) for n in _read_list(value, "n")]


def _read_kappas(value: VectorLike) -> list[Fraction]:
    kappas = _read_list(value, "kappa")
    if not 1 < kappas[0] <= kappas[-1] <= MAX_KAPPA:
        raise InputError(f"must be above 1 and at most {MAX_KAPPA:.0e}", "kappa")
    return kappas


def _around(time: int) -> list[int]:
    return sorted({max(1, time * eighths // 8) for eighths in (1, 2, 4, 6, 8, 16)})


def _has_biased_equilibrium(chain: Chain, mode: Mode, option: str) -> bool:
    """Whether the stationary law may differ from the target. Without either, it refuses."""
    scheme = chain.scheme
    if not (scheme.uses_force and scheme.normals and _moves_x(scheme)):
        raise InputError(
            f"{scheme} has no stationary law: it needs drift, force and friction", "scheme"
        )
    for bits in rising_precisions(128):
        with working_precision(bits):
            if mode.curvature <= 0:
                raise InputError("must be positive definite, for the target to exist", option)
            if mode.curvature > 0 and _is_stable(motion := mode_motion(chain, mode)):
                places = range(len(motion.chain.target.entries))
                return not all(motion.chain.bias(place) == 0 for place in places)
    raise unconfirmed("the stability of the step")


def _moves_x(scheme: Scheme) -> bool:
    return not scheme.flows or any(stage.moves_x for stage in scheme.form)


def _is_stable(motion: GapMotion) -> bool:
    """False while the balls cannot tell. An unstable step is refused."""
    chain = motion.chain
    try:
        stationary = chain.stationary
    except UndefinedError:
        raise InputError(
            f"leaves {chain.scheme} without a stationary law at the curvature "
            f"{chain.input('alpha').str(6, radius=False)}: its spectral radius is not below 1",
            "h",
        ) from None
    if motion.gramian_is_singular(2):
        raise InputError(f"{chain.scheme} has a stationary law without a density", "scheme")
    return bool(stationary.xx.is_finite())


def _gaussian_modes(chain: Chain, modes: Sequence[Mode]) -> list[GaussianMode]:
    return [
        GaussianMode.of(mode_motion(chain, mode).chain, mode.points, mode.multiplicity)
        for mode in modes
    ]


def _gaussian_mixing(
    chain: Chain,
    modes: Sequence[Mode],
    is_biased: bool,
    steps: list[int] | None,
    epsilon: Fraction,
    digits: int,
) -> GaussianMixing:
    with working_precision(128):
        is_singular = any(mode_motion(chain, mode).gramian_is_singular(1) for mode in modes)
    approach = Approach(partial(_gaussian_modes, chain, modes), is_singular)
    accuracy = bits_for(digits)
    floor = approach.tv(None, accuracy, to_target=True) if is_biased else arb(0)
    with progress("finding the mixing time"):
        time = approach.mixing_time(epsilon)
        time_to_target = approach.time_to_target(epsilon, floor) if is_biased else time
    curve = []
    steps = steps or _around(time.most)
    with progress("evaluating the TV", len(steps)) as advance:
        for n in steps:
            own = approach.tv(n, accuracy)
            target = approach.tv(n, accuracy, to_target=True) if is_biased else own
            curve.append(
                MixingPoint(n, *(Distance.enclosed_by(tv, digits) for tv in (own, target)))
            )
            advance(1)
    return GaussianMixing(
        epsilon,
        tuple(curve),
        Distance.enclosed_by(floor, digits),
        time,
        time_to_target,
    )


def _lagged_mixing(
    options: Mapping[str, Any], steps: list[int] | None, epsilon: Fraction
) -> LaggedMixing:
    # Imported here, so that a Gaussian target never pays for Numba.
    from kinverify.numeric.simulation.lagged.bound import lagged_bound

    if options["h"] is None:
        raise InputError("is required", "h")

    def curve(bound: Any) -> LaggedMixing:
        time = bound.mixing_time(float(epsilon))
        shown = steps or _around(time or bound.longest_meeting_time)
        return LaggedMixing(
            bound.scope, epsilon, tuple((n, bound.at(n)) for n in shown), time, bound
        )

    try:
        return curve(lagged_bound(**options))
    except UnreachedMassError as error:
        raise UnreachedMassError(error.reason, curve(error.result)) from None
