"""Naming what is wrong with an acceptance ratio.

Scaling U, but not its gradient, shows what weight the code gives to the change in potential. What
is left of the log acceptance is then the code's Hastings term.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.diagnose.factor_laws import shown
from kinverify.verify.auditing.metropolis.acceptance import AcceptanceReading
from kinverify.verify.auditing.probe.settings import Gradient

_FEWEST = 4
_BARKER = "the test is Barker's, r / (1 + r), which is valid but is not Metropolis's min(1, r)"
_REVERSED = "the test is the wrong way round: it accepts when the uniform is above the ratio"
_NO_LOG = "the uniform is compared with the log ratio: is its own logarithm missing?"
# Tests of another form: the chance of acceptance, from the true log ratio.
WRONG_FORMS: dict[str, Callable[[Floats], Floats]] = {
    _BARKER: special.expit,
    _REVERSED: lambda log_ratio: -np.expm1(log_ratio.clip(max=0)),
    _NO_LOG: lambda log_ratio: log_ratio.clip(0, 1),
}
# By the factor on the whole log ratio, and by that on the change in potential alone.
WHOLE_RATIO = {
    "-1": "the acceptance ratio is upside down",
    "kT": "the test is at the wrong temperature: the log ratio is not divided by kT",
    "1/kT": "the test is at the wrong temperature: the log ratio is divided by kT twice",
    "kT^2": "the test is at the wrong temperature: the log ratio is multiplied by kT",
}
POTENTIAL = {
    "0": "the test ignores the potential",
    "-1": "the change in potential has the wrong sign in the test",
    "kT": "the test is at the wrong temperature: the change in potential is not divided by kT",
}
_POWERS_OF_KT = {0: "", 1: "kT", -1: "1/kT", 2: "kT^2"}


@dataclass(frozen=True, eq=False)
class _ScaledPotential(Gradient):
    factor: float = 1.0

    def potential(self, x: Any) -> Any:
        return self.factor * super().potential(x)


def cause_of(readings: Sequence[AcceptanceReading]) -> str | None:
    """Only one that accounts for every one of these readings."""
    seen = np.array([one.trial.log_acceptance() for one in readings])
    change = np.array([one.move.potential_change for one in readings])
    hastings = np.array([one.move.hastings for one in readings])
    errors = np.array([one.tolerance for one in readings])
    for words, chance in WRONG_FORMS.items():
        if np.all(np.abs(seen - np.log(chance(hastings - change))) <= 10 * errors):
            return words
    tilts = 0.25 * np.sign(change)
    tilted = np.array(
        [
            one.trial.log_acceptance(
                _ScaledPotential(**vars(one.trial.setting.grad), factor=1 + tilt)
            )
            for one, tilt in zip(readings, tilts, strict=True)
        ]
    )
    usable = (np.maximum(seen, tilted) < -errors) & (np.minimum(seen, tilted) > -30)
    if usable.sum() < _FEWEST:
        return None
    kT = np.array([one.move.setting.kT for one in readings])

    def law(values: Floats, of: Floats) -> tuple[str, Floats] | None:
        """Values that are a constant, or a power of kT, times `of`."""
        for power, words in _POWERS_OF_KT.items():
            basis = of * kT**power
            constant = float(basis[usable] @ values[usable] / (basis[usable] @ basis[usable]))
            if np.all(np.abs(values - constant * basis)[usable] <= 10 * errors[usable]):
                error = float(errors.max() / np.abs(basis[usable]).max())
                size = "0" if abs(constant) < 10 * error else shown(constant, error)
                factor = words if size == "1" and words else f"{size} {words}".strip()
                return factor, constant * basis
        return None

    weight = law((seen - tilted) / tilts, change)
    if weight is None:
        return None
    rest = law(seen + weight[1], hastings)
    if rest and np.any(
        np.abs(np.minimum(0, rest[1] - weight[1]).clip(-30) - seen.clip(-30)) > 1e3 * errors
    ):
        return None
    term = "the Hastings term"
    if "v" in readings[0].move.setting.state:
        term += ", the change in kinetic energy,"
    if weight[0] == "1" and rest is None:
        shifts = (seen - np.minimum(0, hastings - change))[usable]
        if np.ptp(shifts) <= 10 * errors.max():
            return f"every acceptance is multiplied by {shown(np.exp(shifts[0]), errors.max())}"
        return f"{term} does not match the proposal"
    if rest is None:
        return None
    if weight[0] == rest[0]:
        scaled = f"the test is at the wrong temperature: the log ratio is multiplied by {rest[0]}"
        return WHOLE_RATIO.get(rest[0], scaled)
    if weight[0] == "1":
        wrong = {"0": "is missing", "-1": "is upside down"}.get(rest[0])
        return f"{term} {wrong or 'does not match the proposal: it is multiplied by ' + rest[0]}"
    potential = POTENTIAL.get(
        weight[0], f"the test multiplies the change in potential by {weight[0]}"
    )
    return potential if rest[0] == "1" else f"{potential}, and {term} is multiplied by {rest[0]}"
