"""The audit of an integrator that can be called from Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from math import ceil

import numpy as np

from kinverify.model.progress import progress
from kinverify.model.schemes import Scheme, read_scheme
from kinverify.numeric.floats import FLOATS
from kinverify.verify.auditing.comparison import SETS_OF_SAMPLES
from kinverify.verify.auditing.coordinates import coordinates_of
from kinverify.verify.auditing.forced_noise import forced_noise_findings
from kinverify.verify.auditing.identification import COMMON_SCHEMES
from kinverify.verify.auditing.judging import judge
from kinverify.verify.auditing.measurements import Measurement, Readings
from kinverify.verify.auditing.order import ladder
from kinverify.verify.auditing.probing import Plan, Prober
from kinverify.verify.auditing.results import Audit, Method, Outcome, ProbeError, distinct
from kinverify.verify.auditing.sequences import Sequences
from kinverify.verify.auditing.settings import NARROW, WIDE, WIDEST, Design
from kinverify.verify.auditing.statistics import smallest_noise_error

# Steps times coordinates in the main sample: when it only checks the generator, and when it is
# all that is known of the noise. The other settings, and each sequence, get a share of it.
CHECKING_SAMPLES, MEASURING_SAMPLES = 12_000, 480_000
_SHARE_OF_SETTING, _SHARE_OF_SEQUENCE = 1 / 16, 1 / 32
_FEWEST_STEPS = 100


def audit_integrator(
    prober: Prober, scheme: Scheme | None, design: Design, samples: int | None, rate: float
) -> tuple[Audit, Design]:
    """The audit, and the design with the parameters that the code has built in."""
    audit = Audit()
    notes: list[str] = []
    with _recording(prober):
        design = _fitted_to(prober, scheme, design, notes)
        audit = _audit(prober, scheme, design, samples, rate, notes)
    # Without a scheme to hold it to, a step that is not affine may be right, as Metropolis is.
    own = [
        replace(finding, conclusive=False)
        if finding.kind == "not-affine" and not scheme
        else finding
        for finding in prober.findings
    ]
    findings = (*distinct(own), *audit.findings)
    if own and not audit.findings:
        audit = replace(audit, identified=None, effective={}, order=None, notes=())
    return replace(audit, findings=findings, notes=(*audit.notes, *notes)), design


@contextmanager
def _recording(prober: Prober) -> Iterator[None]:
    try:
        yield
    except ProbeError as error:
        prober.findings.append(error.finding)


def _audit(
    prober: Prober,
    scheme: Scheme | None,
    design: Design,
    samples: int | None,
    rate: float,
    notes: list[str],
) -> Audit:
    first = prober.measure(Plan(design.variations()[0]), samples=0)
    if prober.subject.is_stateful and first.is_noiseless and not first.is_centred:
        message = "every new integrator draws the same noise: seed it from the `rng` it is given"
        raise ProbeError("probe", message, conclusive=False)
    is_exact = first.noise_is_exact
    try:
        prober.path(design.central(WIDE), 1)
    except ProbeError as error:
        if error.finding.kind != "error" or design.dimension:
            raise
        # A buffer or a cache may keep the size of the first call.
        design = replace(design, dimension=NARROW)
        notes.append(f"only {NARROW} coordinates were probed, since {error}")
    dimension = NARROW if is_exact else WIDEST
    main = design.central(WIDE if is_exact else WIDEST)
    numbers = samples or (CHECKING_SAMPLES if is_exact else MEASURING_SAMPLES)
    main_steps = ceil(numbers / main.dimension)

    def steps(share: float) -> int:
        return max(_FEWEST_STEPS, ceil(share * numbers / (design.dimension or dimension)))

    settings = [*design.variations(dimension), design.central(dimension)]
    settings += design.extremes(dimension)
    kernels: list[Measurement] = []
    with progress("probing", len(settings) + 1) as advance:
        for setting in settings:
            with _recording(prober):
                kernels.append(prober.measure(Plan(setting), steps(_SHARE_OF_SETTING)))
            if not kernels:
                return Audit()
            advance(1)
        with _recording(prober):
            plan = Plan(main)
            kernels.append(prober.measure(plan, max(_FEWEST_STEPS, main_steps), always_sample=True))
    central = design.central()
    rungs = ladder if prober.subject.takes("h") else lambda setting: []
    readings = Readings(
        kernels,
        [prober.path(central, 1), prober.path(central, 3)],
        cache(lambda: [prober.measure(Plan(rung), samples=0) for rung in rungs(first.setting)]),
        (prober.path(rung, 1) for rung in rungs(central)),
    )
    audit = judge(readings, scheme, rate)
    named = read_scheme(audit.identified) if audit.identified else None
    if named and named.flows and not audit.findings:
        findings = tuple(forced_noise_findings(prober, named, central))
        audit = (
            Audit(findings, kernel=audit.kernel, tolerance=audit.tolerance) if findings else audit
        )
    is_known = audit.identified or (is_exact and audit.order)
    if is_known and audit.verdict is not Outcome.FAIL and (is_exact or prober.subject.is_stateful):
        sequences = Sequences(prober, settings[0], named, steps(_SHARE_OF_SEQUENCE), rate)
        audit = replace(audit, findings=(*sequences.findings(), *audit.findings))
        if sequences.untested:
            note = f"the integrator has no {', '.join(sequences.untested)} to test"
            audit = replace(audit, notes=(*audit.notes, note))
    return replace(
        audit,
        method=max((found.method for found in kernels), key=list(Method).index),
        noise_is_sampled=not all(found.noise_is_exact for found in kernels),
        smallest_noise_error=smallest_noise_error(numbers, rate / SETS_OF_SAMPLES),
        false_alarm_rate=rate,
    )


def _fitted_to(prober: Prober, scheme: Scheme | None, design: Design, notes: list[str]) -> Design:
    """The design, with each parameter that the code does not take held at the code's own value."""
    takes = prober.subject.takes
    if not takes("grad") and (
        scheme is None
        or scheme.is_diffusion
        or any(stage.uses_force for stage in scheme.stages(1.0, 1.0, FLOATS))
    ):
        message = "the code does not take `grad`, so its use of the force cannot be probed"
        raise ProbeError("probe", message, conclusive=False)
    design = at_unit_values(design, takes("mass"), takes("kT"), notes)
    unknown = [name for name in ("h", "gamma") if not takes(name) and not getattr(design, name)]
    if unknown:
        # The second pass is on a potential that suits the step found by the first.
        for _ in range(2):
            design = _with_built_in(prober, scheme, design, unknown)
        values = [f"{name} = {getattr(design, name) or 0:.10g}" for name in unknown]
        notes.append(f"the code has built in {' and '.join(values)}, measured and not checked")
    return design


def at_unit_values(design: Design, has_mass: bool, has_kT: bool, notes: list[str]) -> Design:
    if not has_mass and design.mass is None:
        design = replace(design, mass=(1.0,))
        notes.append("the code does not take `mass`, which was held at 1")
    if not has_kT and design.kT is None:
        design = replace(design, kT=1.0)
        notes.append("the code does not take `kT`, which was held at 1")
    return design


def _with_built_in(
    prober: Prober, scheme: Scheme | None, design: Design, unknown: list[str]
) -> Design:
    from kinverify.verify.auditing import explanations
    from kinverify.verify.auditing.explanations import DRIFT, FORCE, FRICTION

    setting = design.variations()[0]
    coordinate = coordinates_of(prober.measure(Plan(setting), samples=0))[0]
    candidates = [*([scheme] if scheme and scheme.flows else []), *COMMON_SCHEMES]
    with np.errstate(all="ignore"):
        fits = [explanations.fit(explanations.rescaled(one), coordinate) for one in candidates]
    usable = [fit for fit in fits if fit]
    if not usable:
        raise ProbeError(
            "probe",
            f"the code does not take {' or '.join(unknown)}, and fits no scheme from which to "
            "read the built-in value: give it as an option",
            conclusive=False,
        )
    factors = min(
        usable,
        key=lambda fit: (
            abs(fit.factors[FORCE] - fit.factors[DRIFT]) > 1e-4 * abs(fit.factors[DRIFT]),
            not fit.explains_noise,
        ),
    ).factors
    drift = factors[DRIFT] if "h" in unknown and factors[DRIFT] > 0 else 1.0
    if "h" in unknown:
        design = replace(design, h=setting.h * drift)
    if "gamma" in unknown and factors[FRICTION] > 10 * coordinate.tolerance:
        design = replace(design, gamma=setting.gamma * factors[FRICTION] / drift)
    return design
