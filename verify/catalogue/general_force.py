"""One step of a scheme under any force, in any arithmetic, for one coordinate."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from kinverify.model.arithmetic import ABSENT, Arithmetic, Real
from kinverify.model.schemes import read_scheme


def step_under(
    gradient: Callable[[Real], Real],
    scheme: str,
    gamma: Real,
    h: Real,
    arithmetic: Arithmetic[Real],
) -> Callable[[Sequence[Any], Iterable[Any]], list[Real]]:
    """The map from a state and a step's normals to the next state.

    `gradient` is called once for each sub-flow that has a force, in their order.
    """
    method = read_scheme(scheme)
    stages, axes = method.stages(gamma, h, arithmetic), method.state
    noises = [stage.noise_columns(arithmetic, axes) for stage in stages]

    def step(state: Sequence[Real], noise: Iterable[Real]) -> list[Real]:
        normals = iter(noise)
        for stage, columns in zip(stages, noises, strict=True):
            terms = list(zip(zip(*stage.matrix(0, axes), strict=True), state, strict=True))
            if stage.uses_force:
                terms.append((stage.force_column(axes), -gradient(state[0])))
            terms += [(column, next(normals)) for column in columns]
            state = [sum((part[k] * by for part, by in terms), ABSENT) for k in range(len(axes))]
        return list(state)

    return step


def in_turn(*values: Real) -> Callable[[Real], Real]:
    """A gradient that takes these values in turn. With free symbols, it stands for any force."""
    remaining = iter(values)
    return lambda x: next(remaining)
