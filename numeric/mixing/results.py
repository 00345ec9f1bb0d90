"""What `mixing` returns."""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Literal, TypeAlias

from flint import arb

from kinverify.model.errors import InconclusiveError
from kinverify.model.notebook import Typeset
from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.confirmed import bits_for, confirm, confirmed

if TYPE_CHECKING:
    from kinverify.numeric.simulation.lagged.estimates import LaggedBound, TvBound

Scope: TypeAlias = Literal["equilibrium", "visited region"]


@dataclass(frozen=True)
class Distance:
    """A TV between two rigorous bounds. `value` has only confirmed digits, or is None."""

    value: str | None
    lower: str
    upper: str

    @staticmethod
    def enclosed_by(ball: arb, digits: int) -> "Distance":
        value = confirmed(ball, digits)
        with working_precision(bits_for(digits) + 64):
            # Moving each end out by a unit in the last place keeps it a bound after rounding.
            unit = arb(10) ** -(digits + 1)
            lower = (ball.lower() * (1 - unit)).lower() if ball > 0 else arb(0)
            upper = (ball.upper() * (1 + unit)).upper() if ball < 1 - unit else arb(1)
        return Distance(
            None if value is None else value.text,
            confirm(lambda: lower, digits + 2).text,
            confirm(lambda: upper, digits + 2).text,
        )

    @property
    def kind(self) -> Literal["exact", "bounds"]:
        return "bounds" if self.value is None else "exact"

    def __float__(self) -> float:
        return (float(self.lower) + float(self.upper)) / 2

    def __str__(self) -> str:
        return self.value or f"between {self.lower} and {self.upper}"


@dataclass(frozen=True)
class StepRange:
    """Rigorous bounds on a number of steps. They are equal when it is known exactly."""

    least: int
    most: int

    def __str__(self) -> str:
        return str(self.most) if self.least == self.most else f"{self.least} to {self.most}"


@dataclass(frozen=True)
class MixingPoint:
    n: int
    to_stationary: Distance
    to_target: Distance


@dataclass(frozen=True)
class GaussianMixing(Typeset):
    epsilon: Fraction
    curve: tuple[MixingPoint, ...]
    # The TV between the chain's own stationary law and the target.
    floor: Distance
    time: StepRange
    # From when on the target is within epsilon. None unless the floor is below epsilon.
    time_to_target: StepRange | None


@dataclass(frozen=True)
class KappaRow:
    kappa: Fraction
    kinetic: StepRange
    overdamped: StepRange
    kinetic_floor: Distance
    overdamped_floor: Distance


@dataclass(frozen=True)
class KappaScaling(Typeset):
    epsilon: Fraction
    rows: tuple[KappaRow, ...]
    # Slopes of log time against log kappa between the last two rows. None with a single row.
    kinetic_exponent: float | None
    overdamped_exponent: float | None


@dataclass(frozen=True)
class LaggedMixing:
    """Estimated upper bounds on the TV to the chain's own equilibrium, or within `scope`."""

    scope: Scope
    epsilon: Fraction
    curve: tuple[tuple[int, "TvBound"], ...]
    # The least n whose upper confidence limit is within epsilon, if the pairs can show one.
    time: int | None
    meetings: "LaggedBound"


class UnreachedMassError(InconclusiveError):
    """The target may have mass that no chain reached. `result` is for the visited region alone."""

    def __init__(self, reason: str, result: "LaggedBound | LaggedMixing") -> None:
        super().__init__(reason, result)
        self.reason, self.result = reason, result

    def __str__(self) -> str:
        return f"there is no bound on the TV to equilibrium, since {self.reason}"
