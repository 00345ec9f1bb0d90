"""The systems that code is probed on.

States are kept in thermal units: velocities over sqrt(kT/m), and positions, from the bottom of the
well, over the distance covered in the well's time scale. A correct kernel then has entries of about
1, so one tolerance suits every mass, temperature and step.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from kinverify.model.flows import PHASE_SPACE, Coordinates
from kinverify.numeric.arithmetic.floats import Floats

# Coordinates in most probes; in the pass on the real generator; and when all noise is sampled.
NARROW, WIDE, WIDEST = 3, 12, 48
DEFAULT_GAMMA_H = (1e-6, 1e2)
_MASSES = (1.9, 0.6, 3.7)
_CURVATURES = (0.62, 0.35, 0.9)


@dataclass(frozen=True, eq=False)
class Gradient:
    """grad U = hessian (x - centre) + cubic (x - centre)^3, the cube taken in each coordinate.

    Both it and U use operators only, so that JAX and torch can trace them.
    """

    hessian: Floats
    centre: Floats
    cubic: Floats | None = None

    def __call__(self, x: Any) -> Any:
        y, pull, cubic = self._terms(x)
        return pull if cubic is None else pull + cubic * y * y * y

    def potential(self, x: Any) -> Any:
        y, pull, cubic = self._terms(x)
        return (y * (pull if cubic is None else pull + cubic * y * y * y / 2)).sum(-1) / 2

    def _terms(self, x: Any) -> tuple[Any, Any, Any]:
        hessian, centre, cubic = self.hessian, self.centre, self.cubic
        if like := getattr(x, "new_tensor", None):
            # A torch tensor that records its gradient does not mix with NumPy's arrays.
            hessian, centre, cubic = (
                like(hessian),
                like(centre),
                None if cubic is None else like(cubic),
            )
        y = x - centre
        return y, y @ hessian, cubic


@dataclass(frozen=True, eq=False)
class ProbeSetting:
    h: float
    gamma: float
    kT: float
    mass: Floats
    grad: Gradient
    time_scale: float
    # What the code takes and returns for each coordinate.
    state: Coordinates = PHASE_SPACE

    @property
    def dimension(self) -> int:
        return len(self.mass)

    @property
    def size(self) -> int:
        return len(self.state) * self.dimension

    @property
    def damping(self) -> float:
        """gamma h, where there is a velocity to damp."""
        return self.gamma * self.h if "v" in self.state else 0.0

    @cached_property
    def unit_curvature(self) -> Floats:
        """Of the well that each coordinate takes the time scale to cross."""
        rate = 1 / self.time_scale if "v" in self.state else self.gamma
        return self.mass * rate / self.time_scale

    @cached_property
    def units(self) -> Floats:
        weights = {"x": self.unit_curvature, "v": self.mass}
        return np.sqrt(self.kT / np.concatenate([weights[name] for name in self.state]))

    @cached_property
    def origin(self) -> Floats:
        return np.concatenate([self.grad.centre, np.zeros(self.size - self.dimension)])

    @cached_property
    def stiffness(self) -> Floats:
        """The Hessian in thermal units."""
        weight = 1 / np.sqrt(self.unit_curvature)
        return self.grad.hessian * np.outer(weight, weight)

    @cached_property
    def thermal_grad(self) -> Gradient:
        """U / kT and its gradient, at positions in thermal units."""
        cubic = self.grad.cubic
        scaled = None if cubic is None else cubic * self.kT / self.unit_curvature**2
        return Gradient(self.stiffness, np.zeros(self.dimension), scaled)

    @property
    def gibbs_covariance(self) -> Floats:
        """In thermal units, without the cubic force."""
        covariance = np.eye(self.size)
        covariance[: self.dimension, : self.dimension] = np.linalg.inv(self.stiffness)
        return covariance

    @property
    def scaled(self) -> tuple[float, float]:
        """The friction and the step, in the time scale."""
        return self.gamma * self.time_scale, self.h / self.time_scale

    @property
    def is_uncoupled(self) -> bool:
        return bool(np.all(self.stiffness == np.diag(np.diag(self.stiffness))))

    def name_of(self, place: int) -> str:
        """Of an entry of the state, such as v0."""
        return f"{self.state[place // self.dimension]}{place % self.dimension}"

    def physical(self, state: Floats) -> Floats:
        return self.origin + state * self.units

    def thermal(self, state: Floats) -> Floats:
        return (state - self.origin) / self.units

    def with_well(self, stiffness: Floats, cubic: float = 0.0) -> "ProbeSetting":
        """With this Hessian, and this coefficient of the cubic force, in thermal units."""
        weight = self.unit_curvature
        grad = Gradient(
            stiffness * np.sqrt(np.outer(weight, weight)),
            self.grad.centre,
            cubic * weight**2 / self.kT if cubic else None,
        )
        return replace(self, grad=grad)

    def anharmonic(self, amplitude: float = 1.0) -> "ProbeSetting":
        """With a cubic force that matters at `amplitude` thermal units from the centre."""
        cubic = 0.11 * (self.unit_curvature / amplitude) ** 2 / self.kT
        return replace(self, grad=replace(self.grad, cubic=cubic))

    def side_by_side(self, copies: int) -> "ProbeSetting":
        """Independent copies of a quadratic well, so that one step gives many samples."""
        hessian = np.kron(np.eye(copies), self.grad.hessian).astype(float)
        grad = Gradient(hessian, np.tile(self.grad.centre, copies))
        return replace(self, mass=np.tile(self.mass, copies), grad=grad)

    def with_step(self, fraction: float) -> "ProbeSetting":
        """With a step that is this part of the shorter of the well's and the friction's times."""
        return replace(self, h=fraction / max(1 / self.time_scale, self.damping / self.h))

    @property
    def cubic_start(self) -> Floats:
        """Fixed, so that an order or a snapshot does not depend on the seed."""
        return np.resize((1.3, -0.9, 0.7, 0.8, -1.1), self.size)

    def __str__(self) -> str:
        return f"h = {self.h:.6g}, gamma = {self.gamma:.6g}, kT = {self.kT:.6g}"


@dataclass(frozen=True)
class Design:
    """Which settings to probe. A parameter that is None is varied."""

    h: float | None = None
    gamma: float | None = None
    kT: float | None = None
    mass: tuple[float, ...] | None = None
    dimension: int | None = None
    gamma_h: tuple[float, float] = DEFAULT_GAMMA_H
    # Whether the user named the range, so that the code must hold over all of it.
    range_is_given: bool = False
    state: Coordinates = PHASE_SPACE

    def variations(self, dimension: int = NARROW) -> list[ProbeSetting]:
        """Uncoupled settings, each with one parameter changed from the one before.

        Code that keeps a coefficient from an earlier call is caught by one of these. The first
        three differ only in temperature and mass, so they have one kernel in thermal units.
        """
        return [
            self.setting(h, gamma, kT, heavier, dimension, time_scale_in_steps=0.37 / h)
            for h, gamma, kT, heavier in (
                (0.37, 0.83, 1.7, 1.0),
                (0.37, 0.83, 0.45, 1.0),
                (0.37, 0.83, 0.45, 1.6),
                (0.37, 1.9, 0.45, 1.6),
                (0.29, 1.9, 0.45, 1.6),
            )
        ]

    def first(self, dimension: int = NARROW) -> ProbeSetting:
        return self.variations(dimension)[0]

    def with_small_step(self, fraction: float, kT: float, dimension: int) -> ProbeSetting:
        """This part of the time scales. If the step is held fixed, the well is made soft."""
        steps = 1 / fraction
        return self.setting(0.7 * fraction, 0.9, kT, 1.2, dimension, time_scale_in_steps=steps)

    @property
    def copies(self) -> int:
        """How many narrow wells one call may hold side by side."""
        return 1 if self.dimension else WIDEST // NARROW

    def central(self, dimension: int = NARROW) -> ProbeSetting:
        return self.setting(0.31, 1.3, 2.3, 1.2, dimension, coupled=True)

    def extremes(self, dimension: int = NARROW) -> list[ProbeSetting]:
        """Coupled settings from one end of the range of gamma h to the other."""
        least, most = self.gamma_h
        products = (least, 1e-4, 2e-3, 1e-2, 0.07, 3.0, 20.0, most)
        steps = (0.002, 0.05, 0.8, 1.4, 0.09, 0.011, 0.6, 2.5)
        temperatures = (0.026, 310.0, 0.08, 2.5, 40.0, 0.6, 12.0, 1.3)
        weights = (12.0, 0.03, 2.2, 200.0, 0.15, 1.0, 0.4, 5.0)
        return [
            self.setting(h, product / h, kT, heavier, dimension, coupled=True)
            for product, h, kT, heavier in zip(products, steps, temperatures, weights, strict=True)
        ]

    def every(self, dimension: int = NARROW) -> list[ProbeSetting]:
        return [*self.variations(dimension), self.central(dimension), *self.extremes(dimension)]

    # One object for each setting, so that a scheme's law there is worked out once.
    @lru_cache(maxsize=128)  # noqa: B019
    def setting(
        self,
        h: float,
        gamma: float,
        kT: float,
        heavier: float,
        dimension: int,
        *,
        coupled: bool = False,
        time_scale_in_steps: float = 1.0,
    ) -> ProbeSetting:
        """At these parameters, or as near as those that are held fixed allow."""
        product = float(np.clip(gamma * h, *self.gamma_h))
        if self.gamma is not None:
            gamma, h = self.gamma, self.h or (product / self.gamma if self.gamma else h)
        elif self.h is not None or product != gamma * h:
            h = self.h or h
            gamma = product / h
        kT, dimension = self.kT or kT, self.dimension or dimension
        mass = np.resize(self.mass or np.multiply(_MASSES, heavier), dimension).astype(float)
        stiffness = np.diag(np.resize(_CURVATURES, dimension))
        if coupled:
            index = np.arange(dimension)
            axes = np.linalg.qr(np.cos(np.add.outer(index, 1.7 * index) ** 2) + np.eye(dimension)).Q
            stiffness = axes @ stiffness @ axes.T
        flat = Gradient(0 * stiffness, np.zeros(dimension))
        free = ProbeSetting(h, gamma, kT, mass, flat, h * time_scale_in_steps, self.state)
        centre = np.resize((0.7, -0.4, 0.2), dimension) * free.units[:dimension]
        return replace(free, grad=replace(flat, centre=centre)).with_well(
            (stiffness + stiffness.T) / 2
        )
