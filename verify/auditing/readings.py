"""All the probes of one step that is an affine map on quadratic potentials."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import TypeVar

from kinverify.model.progress import progress
from kinverify.verify.auditing.diagnose.cancellation import measured_despite_rounding
from kinverify.verify.auditing.identify.order import ladder
from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.probe.measurements import Measurement, NoiselessPath, Readings
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import NARROW, WIDE, WIDEST, ProbeSetting
from kinverify.verify.auditing.results import ProbeError

# A ladder may end early, where rounding breaks the code's formulas, but not before this rung.
_FEWEST_RUNGS = 4

Rung = TypeVar("Rung")


def read_step(prober: Prober, meant: ReferenceStep | None) -> Readings | None:
    """None if not even the first setting can be read."""
    design, is_exact = prober.design, prober.noise_is_exact
    settings = design.every(NARROW if is_exact else WIDEST)
    kernels: list[Measurement] = []
    with progress("probing", len(settings) + 1) as advance:
        for setting in settings:
            # Unless a scheme says what the noise is, only its scaling can be tested there.
            is_tested = meant or (setting.is_uncoupled and len(kernels) < 5)
            samples = prober.sample_steps() if is_tested else 0
            with prober.recording():
                if kernels:
                    kernels += measured_despite_rounding(prober, setting, meant, samples)
                else:
                    kernels.append(prober.measure(setting, samples=samples))
            if not kernels:
                return None
            advance(1)
        if meant or is_exact:
            with prober.recording():
                main = design.central(WIDE if is_exact else WIDEST)
                steps = prober.sample_steps(1, main.dimension)
                kernels.append(prober.measure(main, samples=steps, always_sample=True))

    def climb(setting: ProbeSetting, read: Callable[[ProbeSetting], Rung]) -> Iterator[Rung]:
        for count, rung in enumerate(ladder(setting) if prober.subject.takes("h") else ()):
            try:
                yield read(rung)
            except ProbeError:
                if count < _FEWEST_RUNGS or not prober.ruined:
                    raise
                return

    def path_in_mid_run(setting: ProbeSetting) -> NoiselessPath:
        if not prober.has_memory:
            return prober.path(setting, 1)
        before, after = (prober.path(setting, steps) for steps in (2, 3))
        return replace(after, start=before.end)

    central = design.central()
    return Readings(
        kernels,
        [prober.path(central, 1), prober.path(central, 3)],
        cache(lambda: list(climb(design.first(), prober.in_mid_run))),
        lambda: climb(central, path_in_mid_run),
        prober.has_memory,
    )
