"""Closing the gap, or a part of it, with the noise of a single step."""

from dataclasses import replace

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.simulation.engine.programs import Program, compose

_SINGULAR = 1e-10


def is_steerable_in_one_step(program: Program) -> bool:
    """Whether one step's noise is non-singular."""
    return right_inverse(program.whole_step[:, :, program.size + 1 :]) is not None


def one_step_axes(program: Program) -> Floats | None:
    """The least shift that closes the gap in one step, if the gap at the step's start fixes it.

    It does if every force is taken where the step starts or where the positions already agree.
    """
    if not is_steerable_in_one_step(program):
        return None
    operations = list(program.operations[: program.draws_at[-1] + 1])
    drifts = [index for index, operation in enumerate(operations) if operation.moves_x]
    if any(operation.uses_force for operation in operations[drifts[0] + 1 : drifts[-1] + 1]):
        return None
    for index in range(drifts[-1] + 1, len(operations)):
        unforced = operations[index].weights * [*[1] * program.size, 0, 1]
        operations[index] = replace(operations[index], weights=unforced)
    return closing_axes(compose(operations), program.size)


def closing_axes(weights: Floats, size: int) -> Floats | None:
    """(normal, mode, size + 1): the least shift that zeroes these rows of a composed step."""
    inverse = right_inverse(weights[:, :, size + 1 :])
    if inverse is None:
        return None
    return np.ascontiguousarray(-(inverse @ weights[:, :, : size + 1]).transpose(1, 0, 2))


def right_inverse(noise: Floats) -> Floats | None:
    # Rows are scaled first: position noise is smaller than velocity noise by a factor h.
    sizes = np.abs(noise).max(axis=2, keepdims=True, initial=0)
    if noise.shape[2] < noise.shape[1] or not sizes.all():
        return None
    if np.linalg.svd(noise / sizes, compute_uv=False).min() < _SINGULAR:
        return None
    return np.asarray(np.linalg.pinv(noise / sizes) / sizes.transpose(0, 2, 1))
