"""Saving a measured kernel, and holding later code to it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from kinverify.model.errors import InputError
from kinverify.model.files import write_whole
from kinverify.model.flows import PHASE_SPACE, Coordinates
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.identify.comparison import covariance_departures, departures
from kinverify.verify.auditing.identify.reference import DIFFUSION, ReferenceStep
from kinverify.verify.auditing.identify.schemes import read_audited_scheme
from kinverify.verify.auditing.probe.measurements import DOUBLE, SINGLE
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import Gradient, ProbeSetting
from kinverify.verify.auditing.results import Audit, AuditFinding, Criteria, ProbeError, distinct
from kinverify.verify.auditing.routing import audit_step

MAX_SNAPSHOT_BYTES = 10**7
_VERSION = 2
_PATH_STEPS = 3
# Steps times coordinates at each setting, if the noise is sampled.
_SAMPLES = 120_000


class _StoredModel(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class _StoredProbe(_StoredModel):
    """A setting, in the code's units, and the kernel there, in thermal units."""

    h: PositiveFloat
    gamma: NonNegativeFloat
    kT: PositiveFloat
    mass: list[PositiveFloat] = Field(min_length=1)
    hessian: list[list[float]]
    centre: list[float]
    time_scale: PositiveFloat
    A: list[list[float]]
    # Left out if the noise was sampled and the snapshot's scheme stands for it.
    Q: list[list[float]] | None
    # A method with memory is pinned by its third step too.
    steps: int = Field(1, ge=1, le=_PATH_STEPS)
    # How many samples Q was estimated from, unless it is exact.
    samples: PositiveInt | None = None

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        size = len(self.mass)
        squares = ((self.hessian, size), (self.A, len(self.A)), (self.Q or self.A, len(self.A)))
        is_whole = len(self.centre) == size and len(self.A) in (size, 2 * size)
        if not is_whole or any(np.shape(rows) != (n, n) for rows, n in squares):
            raise ValueError("the sizes of its arrays disagree")
        return self

    @property
    def setting(self) -> ProbeSetting:
        grad = Gradient(np.array(self.hessian), np.array(self.centre))
        state = PHASE_SPACE[: len(self.A) // len(self.mass)]
        return ProbeSetting(
            self.h, self.gamma, self.kT, np.array(self.mass), grad, self.time_scale, state
        )


class Snapshot(_StoredModel):
    format: Literal["kinverify-kernel"]
    version: Literal[1, 2]
    scheme: str | None
    dtype: Literal["float32", "float64"]
    noise: Literal["normal", "uniform"] = "normal"
    velocities: Literal["on-site", "half-step"] = "on-site"
    step_share: PositiveFloat = 1.0
    # Empty for an adjusted scheme that was only sampled, which its name pins.
    probes: list[_StoredProbe] = Field(max_length=16)
    # Where three noiseless steps under a cubic force end, in the first probe's setting.
    cubic_end: list[float]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if any(len(probe.A) != len(self.cubic_end) for probe in self.probes):
            raise ValueError("the sizes of its arrays disagree")
        if self.scheme is None and (
            not self.probes or any(probe.Q is None for probe in self.probes)
        ):
            raise ValueError("it has neither a scheme nor a covariance")
        return self

    def expectations(
        self, scheme: Scheme | None, criteria: Criteria, state: Coordinates
    ) -> tuple[Scheme | None, Criteria]:
        """What was asked of the code when it was saved is asked again."""
        if self.probes and self.probes[0].setting.state != state:
            raise InputError(f"is not of code whose state is {' and '.join(state)}", "snapshot")
        saved = read_audited_scheme(self.scheme) if self.scheme else None
        # A name stands for the standard convention for h, so only the probes can pin the other.
        return scheme or (saved if self.step_share == 1 else None), replace(
            criteria,
            uniform_noise=criteria.uniform_noise or self.noise == "uniform",
            half_step_velocities=criteria.half_step_velocities or self.velocities == "half-step",
        )


def _read(path: Path, option: str) -> Snapshot:
    if not path.is_file():
        raise InputError(f"{path} does not exist: save it first", option)
    if path.stat().st_size > MAX_SNAPSHOT_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_SNAPSHOT_BYTES:,} bytes", option)
    try:
        return Snapshot.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        if place == "version" and isinstance(first["input"], int) and first["input"] > _VERSION:
            raise InputError(f"{path} is of a later version: upgrade kinverify", option) from None
        cause = f"{place}: {first['msg']}" if place else first["msg"]
        raise InputError(f"{path} is not a kernel snapshot ({cause})", option) from None


def audit_with_snapshots(
    prober: Prober, scheme: Scheme | None, source: Path | None, destination: Path | None
) -> Audit:
    saved = source and _read(source, "snapshot")
    if destination and destination.exists():
        # Only a snapshot may be overwritten.
        _read(destination, "save_snapshot")
    elif destination and not destination.parent.is_dir():
        raise InputError(f"{destination} is in a folder that does not exist", "save_snapshot")
    if saved:
        scheme, prober.criteria = saved.expectations(scheme, prober.criteria, prober.subject.state)
    audit, known = audit_step(prober, scheme), len(prober.findings)
    try:
        if saved and audit.method:
            changes = (replace(one, kind="snapshot") for one in _changes_since(saved, prober))
            findings = *audit.findings, *distinct(changes), *distinct(prober.findings[known:])
            audit = replace(audit, findings=findings)
        if not destination:
            return audit
        if audit.findings:
            return audit.with_notes("no snapshot was saved, since the audit did not pass")
        _save(destination, prober, audit)
        return audit.with_notes(f"saved the snapshot {destination}")
    except ProbeError as error:
        return replace(audit, findings=distinct([*audit.findings, error.finding]))


def _sampled_covariance(prober: Prober, setting: ProbeSetting, steps: int) -> tuple[Floats, int]:
    """And the number of samples, which copies of the well side by side give many at a time."""
    copies = prober.design.copies
    runs = max(100, (prober.criteria.samples or 4 * _SAMPLES) // (4 * copies * setting.dimension))
    wide = setting.side_by_side(copies)
    residuals = prober.measure(wide, steps, samples=runs, always_sample=True).residuals
    if residuals is None:
        message = "the step's coefficients depend on the seed, so no snapshot can pin them"
        raise ProbeError("snapshot", message, conclusive=False)
    by_copy = residuals.reshape(runs, len(setting.state), copies, -1).swapaxes(1, 2)
    rows = by_copy.reshape(-1, setting.size)
    return rows.T @ rows / len(rows), len(rows)


def _save(path: Path, prober: Prober, audit: Audit) -> None:
    design, criteria, extremes = prober.design, prober.criteria, prober.design.extremes()
    settings = design.central(), design.first(), extremes[0], extremes[-1]
    plans = [(setting, 1) for setting in settings]
    plans += [(setting, _PATH_STEPS) for setting in settings[:2] if prober.has_memory]
    probes = []
    # An adjusted step that was only sampled has no kernel.
    for setting, steps in plans if audit.kernel else ():
        found = prober.measure(setting, steps)
        covariance, samples = found.kernel.covariance, None
        if not (found.noise_is_exact or audit.identified):
            covariance, samples = _sampled_covariance(prober, setting, steps)
        probes.append(
            _StoredProbe(
                h=setting.h,
                gamma=setting.gamma,
                kT=setting.kT,
                mass=setting.mass.tolist(),
                hessian=setting.grad.hessian.tolist(),
                centre=setting.grad.centre.tolist(),
                time_scale=setting.time_scale,
                A=found.kernel.transition.tolist(),
                Q=covariance.tolist() if found.noise_is_exact or samples else None,
                steps=steps,
                samples=samples,
            )
        )
    snapshot = Snapshot(
        format="kinverify-kernel",
        version=2,
        scheme=audit.identified,
        dtype="float32" if prober.epsilon == SINGLE else "float64",
        noise="uniform" if criteria.uniform_noise else "normal",
        velocities="half-step" if criteria.half_step_velocities else "on-site",
        step_share=audit.effective.get("step", (1.0,))[0],
        probes=probes,
        cubic_end=prober.path(probes[0].setting, _PATH_STEPS).end.tolist() if probes else [],
    )
    write_whole(path, snapshot.model_dump_json() + "\n")


def _changes_since(snapshot: Snapshot, prober: Prober) -> Iterator[AuditFinding]:
    if not (snapshot.probes and prober.method):
        return
    epsilon = SINGLE if snapshot.dtype == "float32" else DOUBLE
    # The scheme only sets how much cancellation is forgiven.
    forgiving = (
        ReferenceStep(read_audited_scheme(snapshot.scheme)) if snapshot.scheme else DIFFUSION
    )
    for probe in snapshot.probes:
        is_exact = probe.Q is not None and not probe.samples
        found = prober.measure(probe.setting, probe.steps, samples=is_exact * _SAMPLES // 30)
        found = replace(found, epsilon=2 * probe.steps * epsilon)
        saved = replace(
            forgiving.law(found.setting, epsilon, probe.steps),
            transition=np.array(probe.A),
            covariance=np.array(probe.Q) if is_exact else found.kernel.covariance,
        )
        yield from departures(found, saved, "the snapshot", prober.criteria)
        if probe.samples:
            ours = _sampled_covariance(prober, found.setting, probe.steps)
            theirs = np.array(probe.Q), probe.samples
            yield from covariance_departures(found, ours, theirs, "the snapshot", prober.criteria)
    path = replace(prober.path(snapshot.probes[0].setting, _PATH_STEPS), epsilon=epsilon)
    if (error := path.distance_to(np.array(snapshot.cubic_end))) > 8 * path.tolerance:
        message = f"under a non-linear force the step departs from the snapshot by {error:.2g}"
        yield AuditFinding("snapshot", message)
