"""Finding out what the audited code does with the uniform numbers that it draws."""

from collections.abc import Callable
from enum import Enum, auto
from itertools import pairwise

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.probe.affine import Points, same
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.results import ProbeError

# The ends of the unit interval: one of them makes a Metropolis test accept.
LOWEST, HIGHEST = 1e-300, 1 - 2.0**-53
_INSIDE = (0.03, 0.265, 0.4999, 0.5001, 0.735, 0.97)
# Half of all proposals can be rejected, so a test escapes notice with a chance near 1e-12.
_TRIALS = 40
_REPEATS = 16
_NORMALS = 4096


class UniformRole(Enum):
    # Not drawn, or drawn to no effect.
    NONE = auto()
    # The step is affine in them.
    NOISE = auto()
    # They set the step's coefficients, as in the randomised midpoint method.
    RANDOM_STEP = auto()
    # A Metropolis test, which accepts if the uniform is low, or if it is high.
    ACCEPTS_LOW = auto()
    ACCEPTS_HIGH = auto()
    # They trigger an event, as in Andersen's thermostat.
    JUMPS = auto()
    # They cannot be injected, or are turned into noise of another law.
    OTHER = auto()


# The uniform at which a Metropolis test accepts every proposal.
ACCEPTING: dict[UniformRole | None, float] = {
    UniformRole.ACCEPTS_LOW: LOWEST,
    UniformRole.ACCEPTS_HIGH: HIGHEST,
}


def stays(start: Floats, end: Floats, setting: ProbeSetting) -> Floats:
    """Which positions a step left as they were, up to their rounding to single precision."""
    before, after = start[..., : setting.dimension], end[..., : setting.dimension]
    return np.asarray(np.abs(after - before) <= 2e-7 * (1 + np.abs(before)))


def role_of_uniforms(
    run: Callable[[Floats, Floats, float], Floats], setting: ProbeSetting, point: Points
) -> UniformRole:
    """`run(state, normals, u)` is a step in which every uniform is u."""
    normals, first, second = (point(size, 1.0) for size in (_NORMALS, setting.size, setting.size))
    ends = np.array([run(first, normals, u) for u in _INSIDE])
    if not same(ends[0], run(first, normals, _INSIDE[0])):
        return UniformRole.OTHER
    gaps = ends - np.array([run(second, normals, u) for u in _INSIDE])
    has_effect = not same(ends, ends[:1])
    size = max(1.0, np.abs(ends).max())
    if has_effect and np.abs(gaps - gaps[0]).max() < 1e-5 * size:
        line = ends[0] + np.outer(np.subtract(_INSIDE, _INSIDE[0]), ends[-1] - ends[0]) / 0.94
        return UniformRole.NOISE if np.abs(ends - line).max() < 1e-5 * size else UniformRole.OTHER
    is_rare = False
    for _ in range(_TRIALS):
        start, normals = point(setting.size, 1.0), np.roll(normals, 97)
        try:
            low, high = (run(start, normals, u) for u in (LOWEST, HIGHEST))
        except ProbeError:
            # A sub-step of no length may divide by zero.
            if has_effect:
                break
            raise
        if same(low, high):
            continue
        is_rare = True
        # A uniform from another generator would not repeat the decision, and a step of random
        # length stays put only at the very end of the interval.
        for role, accepted, rejected, near in (
            (UniformRole.ACCEPTS_LOW, low, high, 1 - 1e-4),
            (UniformRole.ACCEPTS_HIGH, high, low, 1e-4),
        ):
            if stays(start, rejected, setting).all() and not stays(start, accepted, setting).any():
                trials = ((near, rejected), (ACCEPTING[role], accepted)) * _REPEATS
                if all(same(end, run(start, normals, u)) for u, end in trials):
                    return role
    switches = [not same(*pair) for pair in pairwise(ends)]
    if switches == [False, False, True, False, False] or sum(switches) >= 4:
        return UniformRole.RANDOM_STEP
    return UniformRole.JUMPS if has_effect or is_rare else UniformRole.NONE
