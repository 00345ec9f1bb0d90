"""What an audit returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum


class AuditVerdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


class ProbeMethod(StrEnum):
    """How a kernel was read, from the most exact way to the least."""

    INJECTION = "injection"
    REPLAY = "replay"
    SAMPLING = "sampling"


@dataclass(frozen=True)
class AuditFinding:
    """A reason not to pass: a fault or, if not `conclusive`, something that could not be shown."""

    kind: str
    message: str
    conclusive: bool = True

    def __str__(self) -> str:
        return self.message


def doubt(kind: str, message: str) -> AuditFinding:
    return AuditFinding(kind, message, conclusive=False)


class ProbeError(Exception):
    """The audited code gave no usable answer."""

    def __init__(self, kind: str, message: str, conclusive: bool = True) -> None:
        super().__init__(message)
        self.finding = AuditFinding(kind, message, conclusive)


@dataclass(frozen=True)
class Criteria:
    """What the code is held to, beside its scheme."""

    # Of all the statistical tests together.
    false_alarm_rate: float = 1e-6
    # Steps times coordinates in the main sample, if the user chose.
    samples: int | None = None
    uniform_noise: bool = False
    half_step_velocities: bool = False
    # Whether it must keep the Gibbs measure, perhaps only up to a bias at small steps.
    invariant: bool = False
    bias: float | None = None
    # Whether that is all: no scheme, order or snapshot was asked for.
    invariance_only: bool = False
    least_order: int | None = None

    @property
    def level(self) -> float:
        """An audit tests fewer than 64 sets of samples, and each gets an equal share."""
        return self.false_alarm_rate / 64


@dataclass(frozen=True)
class MeasuredKernel:
    """One step of one coordinate on U = alpha x^2 / 2: z' = offset + A z + N(0, Q).

    The state z is (x, v), or x alone.
    """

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
    findings: tuple[AuditFinding, ...] = ()
    # The scheme that the code is, with the parameters in `effective`.
    identified: str | None = None
    # The friction, temperature, mass and step that the code acts on, over those it was given:
    # the least and the greatest ratio seen.
    effective: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    order: int | None = None
    # Whether a higher order was beyond what sampling could show.
    order_is_lower_bound: bool = False
    # Whether the Gibbs measure is kept, exactly or up to `bias`; None if that was not asked.
    invariant: bool | None = None
    bias: float | None = None
    # At the first setting probed.
    kernel: MeasuredKernel | None = None
    method: ProbeMethod | None = None
    # The largest error in a coefficient that is put down to rounding.
    tolerance: float | None = None
    # Whether samples are all that is known of the noise, so that `tolerance` does not cover it.
    noise_is_sampled: bool = False
    # The relative error in the noise's amplitude that the statistical tests catch 99 times in 100.
    smallest_noise_error: float | None = None
    # The same for the variance of x or v after a few steps from the Gibbs measure.
    smallest_variance_error: float | None = None
    # The error in the chance of acceptance that is caught: always, if it was read exactly.
    smallest_acceptance_error: float | None = None
    false_alarm_rate: float | None = None
    steps: int = 0
    notes: tuple[str, ...] = ()
    # What a pass of this code does not cover, though a pass usually does.
    unchecked: tuple[str, ...] = ()

    def with_findings(self, findings: Iterable[AuditFinding]) -> "Audit":
        """With these put first."""
        return replace(self, findings=(*findings, *self.findings))

    def has(self, *kinds: str) -> bool:
        return any(finding.kind in kinds for finding in self.findings)

    def led_by(self, cause: AuditFinding, instead_of: Iterable[str]) -> "Audit":
        others = (finding for finding in self.findings if finding.kind not in instead_of)
        return replace(self, findings=(cause, *others))

    def with_notes(self, *notes: str) -> "Audit":
        return replace(self, notes=(*self.notes, *notes))

    @property
    def fails(self) -> bool:
        return any(finding.conclusive for finding in self.findings)

    @property
    def verdict(self) -> AuditVerdict:
        if self.fails:
            return AuditVerdict.FAIL
        return AuditVerdict.INCONCLUSIVE if self.findings else AuditVerdict.PASS


def distinct(findings: Iterable[AuditFinding]) -> tuple[AuditFinding, ...]:
    """The first finding of each kind, a fault before a doubt."""
    first: dict[str, AuditFinding] = {}
    for finding in sorted(findings, key=lambda finding: not finding.conclusive):
        first.setdefault(finding.kind, finding)
    return tuple(first.values())
