"""The sub-flows that schemes are made of, each stated once over any arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

from kinverify.model.arithmetic import (
    FORCED_DRIFT,
    MEAN_DECAY,
    POSITION_SPREAD,
    Arithmetic,
    Scalar,
)

Rows: TypeAlias = tuple[tuple[Scalar, Scalar], tuple[Scalar, Scalar]]


@dataclass(frozen=True)
class Stage:
    """One sub-step, for each coordinate, with the force F = -grad U taken at the starting x.

        x' = x + x_from_v v + x_from_force F + noise_x
        v' = v_from_v v + v_from_force F + noise_v

    The noise is centred Gaussian. A term that a flow lacks keeps its default, a plain `int`.
    """

    x_from_v: Scalar = 0
    x_from_force: Scalar = 0
    v_from_v: Scalar = 1
    v_from_force: Scalar = 0
    var_x: Scalar = 0
    cov_xv: Scalar = 0
    var_v: Scalar = 0

    @property
    def uses_force(self) -> bool:
        return not (is_absent(self.x_from_force) and is_absent(self.v_from_force))

    def matrix(self, alpha: Scalar) -> Rows:
        """The linear part, when U = alpha x^2 / 2."""
        return (
            (1 - alpha * self.x_from_force, self.x_from_v),
            (-alpha * self.v_from_force, self.v_from_v),
        )

    def covariance(self) -> Rows:
        return (self.var_x, self.cov_xv), (self.cov_xv, self.var_v)

    def noise_columns(self, arithmetic: Arithmetic) -> tuple[tuple[Scalar, Scalar], ...]:
        """What each independent standard normal adds to (x, v): none, one or two columns."""
        if is_absent(self.var_v):
            return () if is_absent(self.var_x) else ((arithmetic.sqrt(self.var_x), 0),)
        spread_v = arithmetic.sqrt(self.var_v)
        if is_absent(self.var_x):
            return ((0, spread_v),)
        spread_x_given_v = arithmetic.sqrt(self.var_x - self.cov_xv * (self.cov_xv / self.var_v))
        return (self.cov_xv / spread_v, spread_v), (spread_x_given_v, 0)


def is_absent(coefficient: Scalar) -> bool:
    """Whether a flow lacks this term by its form, whatever the parameters."""
    return isinstance(coefficient, int) and coefficient == 0


@dataclass(frozen=True)
class Flow:
    """A sub-flow: `stage(gamma, t, arithmetic)` gives its coefficients over a time t."""

    letter: str
    description: str
    stage: Callable[[Scalar, Scalar, Arithmetic], Stage]


def _drift(gamma: Scalar, t: Scalar, arithmetic: Arithmetic) -> Stage:
    return Stage(x_from_v=t)


def _kick(gamma: Scalar, t: Scalar, arithmetic: Arithmetic) -> Stage:
    return Stage(v_from_force=t)


def _thermostat(gamma: Scalar, t: Scalar, arithmetic: Arithmetic) -> Stage:
    z = gamma * t
    return Stage(
        v_from_v=arithmetic.exp(-z), var_v=2 * z * arithmetic.relaxation(MEAN_DECAY, 2 * z)
    )


def _damped_time(gamma: Scalar, t: Scalar, arithmetic: Arithmetic) -> Scalar:
    return t * arithmetic.relaxation(MEAN_DECAY, gamma * t)


def _force_free(gamma: Scalar, t: Scalar, arithmetic: Arithmetic) -> Stage:
    damped_time = _damped_time(gamma, t, arithmetic)
    return replace(
        _thermostat(gamma, t, arithmetic),
        x_from_v=damped_time,
        var_x=gamma * t**3 * arithmetic.relaxation(POSITION_SPREAD, gamma * t),
        cov_xv=gamma * damped_time**2,
    )


def _forced_thermostat(gamma: Scalar, t: Scalar, arithmetic: Arithmetic) -> Stage:
    return replace(
        _thermostat(gamma, t, arithmetic), v_from_force=_damped_time(gamma, t, arithmetic)
    )


def _frozen_force(gamma: Scalar, t: Scalar, arithmetic: Arithmetic) -> Stage:
    free = _force_free(gamma, t, arithmetic)
    forced_drift = t**2 * arithmetic.relaxation(FORCED_DRIFT, gamma * t)
    return replace(free, x_from_force=forced_drift, v_from_force=free.x_from_v)


def _euler(gamma: Scalar, t: Scalar, arithmetic: Arithmetic) -> Stage:
    return Stage(x_from_v=t, v_from_v=1 - gamma * t, v_from_force=t, var_v=2 * gamma * t)


def _midpoint_thermostat(gamma: Scalar, t: Scalar, arithmetic: Arithmetic) -> Stage:
    z = gamma * t
    return Stage(v_from_v=(2 - z) / (2 + z), var_v=8 * z / (2 + z) ** 2)


def _overdamped_euler(gamma: Scalar, t: Scalar, arithmetic: Arithmetic) -> Stage:
    return Stage(x_from_force=t, v_from_v=0, var_x=2 * t)


def _integrated_brownian(gamma: Scalar, t: Scalar, arithmetic: Arithmetic) -> Stage:
    return Stage(x_from_v=t, var_x=t**3 / 3, cov_xv=t**2 / 2, var_v=t)


DRIFT = Flow("A", "drift", _drift)
KICK = Flow("B", "kick", _kick)
THERMOSTAT = Flow("O", "Ornstein-Uhlenbeck flow of the velocity", _thermostat)
FORCE_FREE = Flow("U", "exact force-free flow", _force_free)
FORCED_THERMOSTAT = Flow("V", "exact velocity flow at frozen position", _forced_thermostat)
FROZEN_FORCE = Flow("S", "exact flow at frozen force", _frozen_force)
EULER = Flow("E", "Euler-Maruyama step", _euler)
MIDPOINT_THERMOSTAT = Flow("C", "implicit midpoint step of the velocity", _midpoint_thermostat)
OVERDAMPED_EULER = Flow("D", "overdamped Euler step", _overdamped_euler)
INTEGRATED_BROWNIAN = Flow("K", "Brownian velocity and its integral", _integrated_brownian)

LETTERS = {flow.letter: flow for flow in (DRIFT, KICK, THERMOSTAT, FORCE_FREE, FORCED_THERMOSTAT)}


def diffusion_drift(gamma: Scalar, alpha: Scalar) -> Rows:
    """M in dZ = M Z dt + noise: the kinetic Langevin diffusion when U = alpha x^2 / 2."""
    return (0, 1), (-alpha, -gamma)


def diffusion_noise_rate(gamma: Scalar) -> Rows:
    """The covariance that the diffusion's noise adds per unit time."""
    return (0, 0), (0, 2 * gamma)
