"""What `exact` returns, and how its quantities follow from two energies."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Generic

from flint import arb

from kinverify.model.arithmetic import Real
from kinverify.model.errors import InconclusiveError
from kinverify.model.notebook import Typeset
from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.ball_functions import is_infinite
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.confirmed import (
    MAX_PRECISION_BITS,
    Confirmed,
    NeedsPrecision,
    bits_for,
    confirmed,
    unconfirmed,
)
from kinverify.numeric.arithmetic.rounded import Rigorous, UndefinedError
from kinverify.numeric.quantities.table import OF_THE_ENERGY, OF_THE_ONE_SHOT_ENERGY, EnergyQuantity

REPORTED = OF_THE_ENERGY | OF_THE_ONE_SHOT_ENERGY
# Past this energy, the exponent of the chance of meeting has itself some 30 digits.
_LARGEST_ENERGY_FOR_MET = 10**30


def _quantity(name: str) -> Any:
    def read(result: "ExactResult") -> Any:
        if name in result.infinite:
            from mpmath import inf

            return inf
        return result.values[name].value if name in result.values else None

    return property(read, doc=REPORTED[name].meaning)


@dataclass(frozen=True)
class ExactResult(Typeset):
    """Each quantity is an mpmath number, or None with its entry in `reasons`.

    `values` has the confirmed digits and the enclosure of each finite one.
    """

    digits: int
    renyi_order: Fraction
    arithmetic: str = "arb"
    values: dict[str, Confirmed] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    infinite: set[str] = field(default_factory=set)
    # Defined, but not confirmed within the limits.
    inconclusive: set[str] = field(default_factory=set)
    # The eigenvector that "fast" or "slow" stood for.
    gap: tuple[str, ...] | None = None

    tv = _quantity("tv")
    met = _quantity("met")
    energy = _quantity("energy")
    kl = _quantity("kl")
    renyi = _quantity("renyi")
    one_shot = _quantity("one_shot")
    one_shot_met = _quantity("one_shot_met")
    theta = _quantity("theta")


@dataclass(frozen=True)
class FoundEnergy(Generic[Real]):
    """Exactly zero, positive, or None for infinity; and how to read digits from its arithmetic."""

    value: Real | Fraction | None
    arithmetic: Rigorous[Real]
    ball_of: Callable[[Real], arb]

    @cached_property
    def ball(self) -> arb:
        return (
            arb.pos_inf() if self.value is None else self.ball_of(self.arithmetic.lift(self.value))
        )

    def quantity(self, quantity: EnergyQuantity, factor: Fraction | int) -> arb:
        if self.value is None or self.ball.is_zero() or is_infinite(self.ball):
            return quantity.formula(self.ball, BALLS)
        value = quantity.formula(self.arithmetic.lift(self.value), self.arithmetic)
        return self.ball_of(value if factor == 1 else value * self.arithmetic.number(factor))


# From the relative accuracy wanted, in bits, to an energy at flint's current precision.
EnergySource = Callable[[int], FoundEnergy[Any]]


def add_values(
    result: ExactResult,
    names: Collection[str],
    n: int,
    energy: EnergySource,
    one_shot_energy: EnergySource,
) -> ExactResult:
    """Confirm the named quantities. The one-shot energy is 1 / Theta_n."""
    # Enough for the cancellation of a step near 1/n, so that one attempt is usually all.
    guard_bits = 64 + 6 * n.bit_length()
    if wanted := {name: one for name, one in OF_THE_ENERGY.items() if name in names}:
        why_infinite = "infinite: the noise cannot reach the gap, so the laws are mutually singular"
        _settle(result, energy, wanted, why_infinite, guard_bits)
    if wanted := {name: one for name, one in OF_THE_ONE_SHOT_ENERGY.items() if name in names}:
        try:
            _settle(result, one_shot_energy, wanted, "infinite: no gap is left", guard_bits)
        except UndefinedError as error:
            result.reasons.update(dict.fromkeys(wanted, f"undefined: {error}"))
        except InconclusiveError as error:
            result.reasons.update(dict.fromkeys(wanted, str(error)))
            result.inconclusive.update(wanted)
    return result


def _settle(
    result: ExactResult,
    source: EnergySource,
    formulas: Mapping[str, EnergyQuantity],
    why_infinite: str,
    guard_bits: int,
) -> None:
    """Raise the accuracy of the sums, or the working precision, whichever falls short."""
    accuracy = bits_for(result.digits) + guard_bits // 4
    precision = accuracy + guard_bits
    # Telling a rounding apart, or the exponent of the chance of meeting, takes no more than this.
    greatest_accuracy = accuracy + 512
    while accuracy <= greatest_accuracy:
        with working_precision(precision):
            try:
                energy = source(accuracy)
            except NeedsPrecision:
                energy = FoundEnergy(arb("nan"), BALLS, arb)
            if _record(result, energy, formulas, why_infinite):
                return
            reached = energy.ball.rel_accuracy_bits()
        if reached >= accuracy - 16:
            accuracy, precision = accuracy + 64, precision + 64
        elif precision < MAX_PRECISION_BITS:
            accuracy, precision = accuracy + 16, min(2 * precision, MAX_PRECISION_BITS)
        else:
            break
    raise unconfirmed(f"{result.digits} digits of {next(iter(formulas))}")


def _record(
    result: ExactResult,
    found: FoundEnergy[Any],
    formulas: Mapping[str, EnergyQuantity],
    why_infinite: str,
) -> bool:
    energy = found.ball
    if not (is_infinite(energy) or energy.is_zero() or (energy > 0 and energy.is_finite())):
        return False
    values, reasons, infinite = {}, {}, set()
    for name, quantity in formulas.items():
        if name.endswith("met") and energy.is_finite() and energy > _LARGEST_ENERGY_FOR_MET:
            reasons[name] = "positive, but below 10^(-10^28)"
            continue
        factor = result.renyi_order if name == "renyi" else 1
        is_endless = name == "theta" and energy.is_zero()
        value = arb.pos_inf() if is_endless else found.quantity(quantity, factor)
        if value == arb.pos_inf():
            reasons[name] = why_infinite
            infinite.add(name)
        elif (digits := confirmed(value, result.digits)) is not None:
            values[name] = digits
        else:
            return False
    result.values.update(values)
    result.reasons.update(reasons)
    result.infinite.update(infinite)
    return True
