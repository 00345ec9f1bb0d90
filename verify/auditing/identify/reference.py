"""What the code should do in a setting: a scheme in some convention, or the diffusion itself.

All of it is in thermal units.
"""

from collections import Counter
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache, partial

import numpy as np

from kinverify.model import flows
from kinverify.model.flows import Stage
from kinverify.model.schemes import Scheme, read_scheme
from kinverify.numeric.arithmetic.floats import FLOATS, Floats
from kinverify.numeric.kernels import step_kernel
from kinverify.verify.auditing.identify.stepping import (
    Normals,
    Parts,
    advance,
    fresh_memory,
    in_turn,
    linear_law,
)
from kinverify.verify.auditing.probe.measurements import DOUBLE, Measurement, StepLaw
from kinverify.verify.auditing.probe.settings import ProbeSetting

# The powers of gamma h by which the closed forms of a flow's mean and noise lose precision.
_CANCELLATION = {
    flows.FORCED_THERMOSTAT: (1, 1),
    flows.FORCE_FREE: (1, 3),
    flows.FROZEN_FORCE: (2, 3),
}
_MOST_CANCELLATION = 0.01


class Leapfrog(Enum):
    """The velocities that codes call half-step ones."""

    BEHIND = "v - (h/2) F"
    AHEAD = "v + (h/2) F"
    DISPLACEMENT = "the last displacement over h"
    # Grønbech-Jensen and Farago's, which has the right temperature in a harmonic well.
    RESCALED = "the last displacement over h sqrt(b), where a free particle moves by b h v"


_HALF_KICKS = {Leapfrog.BEHIND: -0.5, Leapfrog.AHEAD: 0.5}


@dataclass(frozen=True)
class ReferenceStep:
    scheme: Scheme
    # 1/2 in the overdamped convention x - (h/2) grad U + sqrt(h) xi.
    step_share: float = 1.0
    velocities: Leapfrog | None = None
    # Some codes return half-step velocities, but are started from an on-site one.
    starts_on_site: bool = False

    def __str__(self) -> str:
        if self.velocities:
            return f"{self.scheme} with half-step velocities"
        return self.scheme.name + (" in the convention with h/2" if self.step_share != 1 else "")

    @property
    def has_memory(self) -> bool:
        if self.velocities and (self.starts_on_site or self.velocities not in _HALF_KICKS):
            return True
        return bool(self.scheme.memory)

    def scaled(self, setting: ProbeSetting) -> tuple[float, float]:
        gamma, h = setting.scaled
        return gamma, h * self.step_share

    def fits(self, found: Measurement) -> bool:
        return found.agrees(self.law(found.setting, found.epsilon))

    def stages(self, setting: ProbeSetting) -> tuple[Stage[Floats], ...]:
        return self.scheme.stages(*self.scaled(setting), FLOATS)

    def normals(self, setting: ProbeSetting, steps: int = 1) -> int:
        """At most how many a run takes, counting those of the step before a half-step start."""
        earlier = self.velocities is not None
        per_coordinate = len(self.scheme.memory) + (steps + earlier) * self.scheme.normals
        return per_coordinate * setting.dimension

    def law(self, setting: ProbeSetting, epsilon: float = DOUBLE, steps: int = 1) -> StepLaw:
        """On a quadratic potential, with the slack due to arithmetic of this precision."""
        transition, covariance = _moments(self, setting, steps)
        mean, noise, cap = self._textbook_errors(setting, epsilon)
        # A damping factor taken as sqrt(1 - fraction refreshed) is lost as the fraction nears 1.
        faded = min(np.sqrt(4 * epsilon), 4 * epsilon * np.exp(min(setting.damping, 40)))
        return StepLaw(
            transition, covariance, steps * (min(cap, mean) + faded), min(cap, noise) + faded
        )

    def by_mode(self, setting: ProbeSetting, curvatures: Floats, steps: int) -> Floats:
        """The transition and the covariance, by row, column and normal mode."""
        gamma, h = self.scaled(setting)
        if not self.scheme.flows and setting.state != self.scheme.visible:
            # The overdamped diffusion.
            decay = steps * h * curvatures
            return np.array([[[np.exp(-decay)]], [[-np.expm1(-2 * decay) / curvatures]]])
        zero = np.zeros_like(curvatures)
        kernel = step_kernel(self.scheme, gamma, h, curvatures, FLOATS).repeated(steps)
        pair = kernel.transition, kernel.covariance
        return np.array([[[entry + zero for entry in row] for row in m.rows] for m in pair])

    def ruined_by_rounding(self, setting: ProbeSetting, epsilon: float) -> tuple[bool, bool]:
        """Whether the closed forms of the mean, and of the noise, may lose more than the slack."""
        mean, noise, cap = self._textbook_errors(setting, epsilon)
        return mean > cap, noise > cap

    def _textbook_errors(self, setting: ProbeSetting, epsilon: float) -> tuple[float, float, float]:
        """The relative rounding error of the closed forms of the mean and the noise, and its cap.

        Formulas such as 1 - exp(-z) are forgiven their rounding, until it passes one per cent.
        """
        counts = Counter(self.scheme.flows or (flows.FROZEN_FORCE,))
        z = min(1.0, setting.damping / max(counts.values())) or 1.0
        mean, noise = np.max([_CANCELLATION.get(flow, (0, 1)) for flow in counts], axis=0)
        return (
            16 * epsilon / z**mean,
            16 * epsilon / z**noise,
            max(_MOST_CANCELLATION, 16 * epsilon / z),
        )

    def run(
        self, setting: ProbeSetting, starts: Floats, normals: Floats | None = None, steps: int = 1
    ) -> Floats:
        """Steps under any force. The normals are 0 unless given, and always for the diffusion."""
        if not self.scheme.flows:
            return self._noiseless_motion(setting, starts, steps)
        stages, grad = self.stages(setting), setting.thermal_grad
        draw = in_turn(np.empty(0) if normals is None else normals, setting.dimension)

        def step(parts: Parts, draw: Normals) -> Parts:
            for stage in stages:
                parts = advance(stage, self.scheme.state, parts, grad, draw)
            return parts

        parts = [*np.split(starts, len(setting.state), axis=-1), *fresh_memory(stages, draw)]
        if not self.velocities:
            for _ in range(steps):
                parts = step(parts, draw)
            return np.concatenate(parts[: len(setting.state)], axis=-1)

        gamma, h = self.scaled(setting)
        kick = _HALF_KICKS.get(self.velocities, 0.0) * h
        reach = step_kernel(self.scheme, gamma, h, 0.0, FLOATS).transition.xv
        span = np.sqrt(h * reach) if self.velocities is Leapfrog.RESCALED else h
        x, u, *memory = parts
        if kick and not self.starts_on_site:
            parts = [x, u + kick * grad(x), *memory]
        elif not self.starts_on_site:
            # The step before, with noise of its own, that moved the position by span times u.
            earlier = [draw() for _ in range(self.scheme.normals)]
            short = x - step([x - span * u, 0 * u, *memory], iter(earlier).__next__)[0]
            parts = step([x - span * u, short / reach, *memory], iter(earlier).__next__)
        for _ in range(steps):
            x, parts = parts[0], step(parts, draw)
        u = parts[1] - kick * grad(parts[0]) if kick else (parts[0] - x) / span
        return np.concatenate([parts[0], u], axis=-1)

    def _noiseless_motion(self, setting: ProbeSetting, start: Floats, steps: int) -> Floats:
        from scipy.integrate import solve_ivp

        gamma, h = self.scaled(setting)

        def slope(time: float, state: Floats) -> Floats:
            x, v = np.split(state, [setting.dimension])
            force: Floats = -setting.thermal_grad(x)
            return np.concatenate([v, force - gamma * v]) if len(v) else force

        floor = 1e-15 * np.abs(start).max()
        motion = solve_ivp(slope, (0, steps * h), start, "DOP853", rtol=1e-13, atol=floor)
        return np.asarray(motion.y[:, -1])


@lru_cache(maxsize=512)
def _moments(reference: ReferenceStep, setting: ProbeSetting, steps: int) -> tuple[Floats, Floats]:
    if reference.velocities:
        run = partial(reference.run, setting, steps=steps)
        return linear_law(run, setting.size, reference.normals(setting, steps))
    curvatures, modes = np.linalg.eigh(setting.stiffness)
    spread_out = (reference.by_mode(setting, curvatures, steps)[..., None, :] * modes) @ modes.T
    transition, covariance = spread_out.transpose(0, 1, 3, 2, 4).reshape(2, setting.size, -1)
    return transition, covariance


# Kinetic or overdamped, as the setting's state says.
DIFFUSION = ReferenceStep(read_scheme("exact"))
