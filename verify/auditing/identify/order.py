"""Weak order, from how the error of one step against the diffusion falls with the step size."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

import numpy as np

from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.identify.reference import DIFFUSION, ReferenceStep
from kinverify.verify.auditing.probe.measurements import (
    DOUBLE,
    Measurement,
    NoiselessPath,
    StepLaw,
    tolerance_for,
)
from kinverify.verify.auditing.probe.settings import Design, ProbeSetting

_HALVINGS = 13


def ladder(setting: ProbeSetting) -> list[ProbeSetting]:
    longest = setting.h / max(1.0, 2 * setting.damping)
    return [replace(setting, h=longest / 2**level) for level in range(_HALVINGS)]


def _order(errors_and_tolerances: Iterable[tuple[float, float]]) -> int | None:
    """Read at the smallest steps whose error is above its tolerance; None if it is not clear."""
    clear = takewhile(lambda pair: pair[0] > 2 * pair[1], errors_and_tolerances)
    errors = [error for error, _ in clear]
    if len(errors) < 2:
        return None
    slope = float(np.log2(errors[-2] / errors[-1]))
    return max(0, round(slope) - 1) if abs(slope - round(slope)) < 0.3 or slope < 1 else None


@lru_cache(maxsize=64)
def order_of_scheme(scheme: Scheme) -> int | None:
    """None for the diffusion itself.

    >>> from kinverify.model.schemes import read_scheme
    >>> [order_of_scheme(read_scheme(name)) for name in ("BAOAB", "BAOA", "BAB", "BBK", "LM")]
    [2, 1, 0, 1, 1]
    """

    def error(rung: ProbeSetting) -> float:
        first, second = (ReferenceStep(scheme).law(rung, steps=steps) for steps in (1, 2))
        return _local_error([second.after(first), first], rung, DIFFUSION)

    rungs = ladder(Design(state=scheme.visible).central(dimension=1))[6:8]
    return _order((error(rung), tolerance_for(DOUBLE, rung)) for rung in rungs)


def _local_error(
    laws: Sequence[StepLaw], setting: ProbeSetting, limit: ReferenceStep, with_noise: bool = True
) -> float:
    """From the law of a step in mid-run, and then those of the first steps.

    An error that memory makes only at the start of a run counts once, and not at each step.
    """
    each, *once = (
        law.distance_to(limit.law(setting, steps=steps or 1), with_noise)
        for steps, law in enumerate(laws)
    )
    return max(each, setting.scaled[1] * max(once, default=0.0))


def order_of_kernels(
    rungs: Iterable[Measurement], limit: ReferenceStep, lag: float = 0.0
) -> int | None:
    """Of the mean and the covariance; of the mean alone, if the noise can only be sampled.

    The code's velocities may lag its positions by this part of a step.
    """

    def error(found: Measurement) -> float:
        kick = np.eye(found.setting.size)
        if lag:
            size = found.setting.dimension
            kick[size:, :size] = -lag * found.setting.scaled[1] * found.setting.stiffness
        laws = [
            StepLaw(kick @ law.transition @ np.linalg.inv(kick), kick @ law.covariance @ kick.T)
            for law in (found.kernel, *found.opening)
        ]
        return max(found.spread, _local_error(laws, found.setting, limit, found.noise_is_exact))

    return _order((error(found), found.tolerance) for found in rungs)


def order_of_paths(
    rungs: Iterable[NoiselessPath], limit: ReferenceStep, lag: float = 0.0
) -> int | None:
    """Of the noiseless step, which bounds the weak order since kT may be as small as one likes."""

    def error(path: NoiselessPath) -> float:
        setting = path.setting

        def kicked(state: Floats, share: float) -> Floats:
            x, v = np.split(state, [setting.dimension])
            kick = share * setting.scaled[1] * setting.thermal_grad(x)
            return np.concatenate([x, v - kick]) if share else state

        return path.distance_to(kicked(limit.run(setting, kicked(path.start, lag)), -lag))

    return _order((error(path), path.tolerance) for path in rungs)
