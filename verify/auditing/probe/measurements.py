"""Measured kernels, and how far they may be from an expected one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.results import ProbeMethod

DOUBLE = float(np.finfo(np.float64).eps)
SINGLE = float(np.finfo(np.float32).eps)


def tolerance_for(epsilon: float, setting: ProbeSetting) -> float:
    """The rounding error allowed in a coefficient of size 1, in thermal units.

    The last term is for code that divides a difference of states by the friction or the step.
    """
    return max(2e-12, 64 * epsilon) + 16 * DOUBLE / (setting.damping or 1.0)


@dataclass(frozen=True, eq=False)
class StepLaw:
    """z' = transition z + centred noise, on all coordinates at once: positions, then velocities.

    Unlike a `Kernel`, it need not split into normal modes, since faulty code may not.
    """

    transition: Floats
    covariance: Floats
    # The relative errors that the textbook formulas for these coefficients suffer by cancellation.
    transition_slack: float = 0.0
    noise_slack: float = 0.0

    def then(self, later: "StepLaw") -> "StepLaw":
        return StepLaw(
            later.transition @ self.transition,
            later.transition @ self.covariance @ later.transition.T + later.covariance,
            self.transition_slack + later.transition_slack,
            max(self.noise_slack, later.noise_slack),
        )

    def after(self, earlier: "StepLaw") -> "StepLaw":
        """The step without memory that leads from `earlier` to this."""
        transition = np.linalg.lstsq(earlier.transition.T, self.transition.T)[0].T.astype(float)
        carried = transition @ earlier.covariance @ transition.T
        return StepLaw(transition, self.covariance - carried)

    def distance_to(self, other: "StepLaw", noise_weight: float = 1.0) -> float:
        noise = noise_weight * np.abs(self.covariance - other.covariance).max()
        return float(max(np.abs(self.transition - other.transition).max(), noise))

    def heated(self, factor: float) -> "StepLaw":
        return replace(self, covariance=factor * self.covariance)

    def covariance_allowance(self, tolerance: float) -> Floats:
        spread = np.sqrt(np.abs(np.diag(self.covariance)))
        rounding = tolerance * (np.add.outer(spread, spread) + tolerance)
        allowance: Floats = rounding + self.noise_slack * np.outer(spread, spread)
        return allowance


@dataclass(frozen=True, eq=False)
class Measurement:
    """The map z' = offset + transition z + noise that some code was found to be."""

    setting: ProbeSetting
    method: ProbeMethod
    # The relative precision of the code's arithmetic.
    epsilon: float
    kernel: StepLaw
    offset: Floats
    # If not, the offset and the covariance are estimates from the residuals.
    noise_is_exact: bool = True
    # Rows of z' - transition z, in the order in which the real generator gave them.
    residuals: Floats | None = None
    # The largest variance of an entry of a random transition, whose mean the kernel holds.
    spread: float = 0.0
    # If the kernel is that of a step in mid-run: the laws of the first steps, which led up to it.
    opening: tuple[StepLaw, ...] = ()

    @property
    def tolerance(self) -> float:
        size = max(1.0, float(np.abs(self.kernel.transition).max()))
        return size * tolerance_for(self.epsilon, self.setting)

    @property
    def noise_is_known(self) -> bool:
        return self.noise_is_exact or self.residuals is not None

    @property
    def is_centred(self) -> bool:
        return not self.noise_is_exact or bool(np.abs(self.offset).max() <= 4 * self.tolerance)

    @property
    def is_noiseless(self) -> bool:
        return self.noise_is_exact and bool(
            np.abs(self.kernel.covariance).max() <= self.tolerance**2
        )

    def transition_agrees(self, expected: StepLaw) -> bool:
        error = self.kernel.distance_to(expected, noise_weight=0)
        return bool(error <= self.tolerance + expected.transition_slack)

    def covariance_agrees(self, expected: StepLaw) -> bool:
        """True for sampled noise, which only a statistical test can judge."""
        error = np.abs(self.kernel.covariance - expected.covariance)
        allowance = expected.covariance_allowance(self.tolerance)
        return not self.noise_is_exact or bool(np.all(error <= allowance))

    def agrees(self, expected: StepLaw) -> bool:
        return self.transition_agrees(expected) and self.covariance_agrees(expected)


@dataclass(frozen=True, eq=False)
class NoiselessPath:
    """Where noiseless steps under a cubic force ended."""

    setting: ProbeSetting
    start: Floats
    end: Floats
    steps: int
    epsilon: float

    @property
    def tolerance(self) -> float:
        return self.steps * tolerance_for(self.epsilon, self.setting)

    def distance_to(self, end: Floats) -> float:
        return float(np.abs(self.end - end).max() / np.abs([self.start, end]).max())


@dataclass(frozen=True)
class Readings:
    """All that is known of one step. The ladders halve h, and are only read for the weak order."""

    # The settings of `Design.variations` come first.
    kernels: Sequence[Measurement]
    paths: Sequence[NoiselessPath]
    kernel_ladder: Callable[[], Sequence[Measurement]]
    path_ladder: Callable[[], Iterable[NoiselessPath]]
    # Whether a step depends on earlier ones by more than the state that it returns.
    has_memory: bool = False
