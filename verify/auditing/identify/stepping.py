"""A scheme's sub-steps, applied to arrays of states in thermal units under any force."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from kinverify.model.flows import Coordinates, Stage, is_absent
from kinverify.numeric.arithmetic.floats import FLOATS, Floats

# One array for each variable of a state, with the coordinates along its last axis.
Parts: TypeAlias = list[Floats]
# The next array of standard normals, at each call.
Normals: TypeAlias = Callable[[], Floats]


def noise_columns(stage: Stage[Floats], state: Coordinates) -> Sequence[Sequence[Floats]]:
    if not stage.normals:
        return ()
    # Without friction a variance is 0, and is divided by.
    with np.errstate(all="ignore"):
        columns = stage.noise_columns(FLOATS, state)
    return [[c if is_absent(c) else np.where(c == c, c, 0.0) for c in column] for column in columns]


def advance(
    stage: Stage[Floats],
    state: Coordinates,
    parts: Parts,
    grad: Callable[[Floats], Floats],
    draw: Normals | None,
) -> Parts:
    """Without `draw`, the stage's mean."""
    columns: list[Sequence[Floats]] = list(zip(*stage.matrix(0, state), strict=True))
    inputs = list(parts)
    if stage.uses_force:
        columns.append(stage.force_column(state))
        inputs.append(-grad(parts[0]))
    if draw:
        columns += noise_columns(stage, state)
        inputs += [draw() for _ in range(stage.normals)]
    ends = [0 * parts[0]] * len(state)
    for column, term in zip(columns, inputs, strict=True):
        for row, coefficient in enumerate(column):
            if not is_absent(coefficient):
                ends[row] = ends[row] + coefficient * term
    return ends


def fresh_memory(stages: Sequence[Stage[Floats]], draw: Normals) -> Parts:
    """The noise that a scheme with memory carries into its first step; nothing for the others."""
    drawn = [stage.var_r for stage in stages if not is_absent(stage.var_r)]
    return [np.sqrt(variance) * draw() for variance in drawn[-1:]]


def in_turn(normals: Floats, dimension: int) -> Normals:
    """Hands out the last axis, one normal for each coordinate at a time, and then zeros."""
    starts = range(0, normals.shape[-1], dimension)
    rest = (normals[..., start : start + dimension] for start in starts)
    return lambda: next(rest, np.zeros(dimension))


def linear_law(
    step: Callable[[Floats, Floats], Floats], size: int, normals: int
) -> tuple[Floats, Floats]:
    """The transition and the covariance of a linear `step(states, normals)`."""
    units = np.eye(size + normals)
    response = step(units[:, :size], units[:, size:]).T
    return response[:, :size], response[:, size:] @ response[:, size:].T
