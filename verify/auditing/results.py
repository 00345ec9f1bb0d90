"""What an audit returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


class Method(StrEnum):
    """How a kernel was read, from the most exact way to the least."""

    INJECTION = "injection"
    REPLAY = "replay"
    SAMPLING = "sampling"


@dataclass(frozen=True)
class Finding:
    """A reason not to pass: a fault or, if not `conclusive`, something that could not be shown."""

    kind: str
    message: str
    conclusive: bool = True

    def __str__(self) -> str:
        return self.message


class ProbeError(Exception):
    """The audited code gave no usable answer."""

    def __init__(self, kind: str, message: str, conclusive: bool = True) -> None:
        super().__init__(message)
        self.finding = Finding(kind, message, conclusive)


@dataclass(frozen=True)
class MeasuredKernel:
    """One step of one coordinate on U = alpha x^2 / 2: (x, v)' = offset + A (x, v) + N(0, Q)."""

    h: float
    gamma: float
    alpha: float
    mass: float
    kT: float
    offset: list[float]
    A: list[list[float]]
    Q: list[list[float]]
    # Five standard errors of Q, relative to its size; 0 if Q was read exactly.
    sampling_error: float


@dataclass(frozen=True)
class Audit:
    findings: tuple[Finding, ...] = ()
    # The scheme that the code is, with the parameters in `effective`.
    identified: str | None = None
    # The friction, temperature, mass and step that the code acts on, over those it was given:
    # the least and the greatest ratio seen.
    effective: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    order: int | None = None
    # At the first setting probed.
    kernel: MeasuredKernel | None = None
    method: Method | None = None
    # The largest error in a coefficient that is put down to rounding.
    tolerance: float | None = None
    # Whether samples are all that is known of the noise, so that `tolerance` does not cover it.
    noise_is_sampled: bool = False
    # The relative error in the noise's amplitude that the statistical tests catch 99 times in 100.
    smallest_noise_error: float | None = None
    false_alarm_rate: float | None = None
    steps: int = 0
    notes: tuple[str, ...] = ()
    # What a pass of this code does not cover, though a pass usually does.
    unchecked: tuple[str, ...] = ()

    @property
    def verdict(self) -> Outcome:
        if any(finding.conclusive for finding in self.findings):
            return Outcome.FAIL
        return Outcome.INCONCLUSIVE if self.findings else Outcome.PASS


def distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The first finding of each kind, a fault before a doubt."""
    first: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: not finding.conclusive):
        first.setdefault(finding.kind, finding)
    return tuple(first.values())
