"""A fitted factor as a constant times powers of the parameters, which is what makes it a cause."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.probe.coordinates import CoordinateKernel
from kinverify.verify.auditing.probe.settings import ProbeSetting

FIRST_MASS = "mass[0]"


@dataclass(frozen=True)
class FactorLaw:
    constant: float
    powers: Mapping[str, float]
    words: str

    def at(self, setting: ProbeSetting) -> Floats:
        """The factor of each coordinate."""
        logs = _logarithms(setting)
        exponent = sum(
            (power * logs[name] for name, power in self.powers.items()), 0 * setting.mass
        )
        return self.constant * np.exp(exponent)


def _logarithms(setting: ProbeSetting) -> dict[str, Floats]:
    values = {"h": setting.h, "gamma": setting.gamma or 1.0, "kT": setting.kT}
    masses = {"mass": setting.mass, FIRST_MASS: setting.mass[0]}
    return {name: np.log(value + 0 * setting.mass) for name, value in (values | masses).items()}


def law_of(
    values: Floats, errors: Floats, coordinates: Sequence[CoordinateKernel]
) -> FactorLaw | None:
    if np.all(np.abs(values) <= errors):
        return FactorLaw(0.0, {}, "0")
    names = ["h", "gamma", "kT", "mass", *[FIRST_MASS] * bool(np.ptp(coordinates[0].setting.mass))]
    logs = np.array(
        [[_logarithms(c.setting)[name][c.index] for name in names] for c in coordinates]
    )
    targets = np.log(np.maximum(np.abs(values), 1e-300))
    # Rounded, so that a parameter which is held fixed explains nothing.
    varied = np.round(logs - logs.mean(axis=0), 9)
    powers = np.round(2 * np.linalg.lstsq(varied, targets, rcond=1e-6)[0]).clip(-6, 6) / 2
    monomial = np.exp(logs @ powers)
    constant = float(np.median(values / monomial))
    if np.any(np.abs(values - constant * monomial) > 2 * errors * np.maximum(1, np.abs(values))):
        return None

    def product(sign: int) -> list[str]:
        pairs = zip(names, sign * powers, strict=True)
        return [name if power == 1 else f"{name}^{power:g}" for name, power in pairs if power > 0]

    size = shown(constant, float(np.median(errors / monomial)) / np.sqrt(len(errors)))
    top = " ".join(product(1) if size == "1" and product(1) else [size, *product(1)])
    return FactorLaw(constant, dict(zip(names, powers, strict=True)), "/".join([top, *product(-1)]))


def shown(value: float, error: float) -> str:
    """With no more digits than are known, and a small departure from 1 kept in sight."""
    if abs(value - 1) <= error:
        return "1"
    if abs(value - 1) < 1e-3:
        return f"1 {'+' if value > 1 else '-'} {abs(value - 1):.2g}"
    digits = int(np.clip(np.ceil(np.log10(max(abs(value), error) / error)) + 1, 1, 6))
    return f"{float(f'{value:.{digits}g}'):g}"
