"""Steering the gap to zero: the shifts of the noise that make up a coalescence map.

Each normal has one job: to put one component of the gap on a waypoint. Its shift depends only on
earlier normals, so the map's Jacobian is unit lower-triangular, whatever the force.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kinverify.model.errors import InputError
from kinverify.model.numbers import NumberLike, read_choice
from kinverify.numeric.hessians import MatrixLike
from kinverify.numeric.simulation.layout import REFRESH, STEERED, Floats, Rule
from kinverify.numeric.simulation.potentials import Quadratic, read_quadratic
from kinverify.numeric.simulation.problems import Problem
from kinverify.numeric.simulation.programs import Operation, Program, compose
from kinverify.numeric.simulation.riccati import least_energy_gaps

# Steps times normals times modes with a trajectory of their own.
MAX_WAYPOINTS = 10**7
_SINGULAR = 1e-10


@dataclass(frozen=True)
class Curvature:
    """Asks for the gap trajectory that is best for this Hessian: a number or a matrix."""

    hessian: NumberLike | MatrixLike


TrajectoryLike: TypeAlias = str | Curvature | ArrayLike | None


@dataclass(frozen=True)
class Plan:
    rule: Rule
    # Whether the waypoints are multiples of each pair's own gap, or hold for one gap only.
    scales_with_gap: bool


def is_steerable_in_one_step(program: Program) -> bool:
    """Whether one step's noise is non-singular."""
    return _right_inverse(compose(program.operations)[:, : program.parts, 3:]) is not None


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
        unforced = operations[index].weights * [1, 1, 0, 1]
        operations[index] = replace(operations[index], weights=unforced)
    return closing_axes(compose(operations)[:, : program.parts])


def closing_axes(weights: Floats) -> Floats | None:
    """(normal, mode, 3): the least shift that zeroes these rows of a composed step."""
    inverse = _right_inverse(weights[:, :, 3:])
    if inverse is None:
        return None
    return np.ascontiguousarray(-(inverse @ weights[:, :, :3]).transpose(1, 0, 2))


def _right_inverse(noise: Floats) -> Floats | None:
    # Rows are scaled first: position noise is smaller than velocity noise by a factor h.
    sizes = np.abs(noise).max(axis=2, keepdims=True, initial=0)
    if noise.shape[2] < noise.shape[1] or not sizes.all():
        return None
    if np.linalg.svd(noise / sizes, compute_uv=False).min() < _SINGULAR:
        return None
    return np.asarray(np.linalg.pinv(noise / sizes) / sizes.transpose(0, 2, 1))


def make_plan(problem: Problem, steps: int, trajectory: TrajectoryLike, gap: Floats) -> Plan:
    """The coalescence map over `steps` steps. `gap` is (2, d), in the problem's modes."""
    program = problem.program
    if not program.normals:
        raise InputError(f"{program.scheme} has no noise, so its chains cannot meet", "scheme")
    aims, components = _aims(program)
    if trajectory is None or isinstance(trajectory, str | Curvature):
        gaps, scales_with_gap = _best_gaps(problem, steps, _reference(problem, trajectory), gap)
    else:
        gaps, scales_with_gap = _given_gaps(problem, steps, trajectory, gap), False
    gaps[-1, -1] = 0
    # A normal that aims at a position aims at where the next normal finds it.
    flat = gaps.reshape(-1, *gaps.shape[2:])
    waypoints = np.zeros((*gaps.shape[:3], 2))
    for normal, (ahead, part) in enumerate(components):
        chosen = flat[normal + ahead :: program.normals, :, part]
        waypoints[: len(chosen), normal, :, : chosen.shape[-1]] = chosen
    return Plan(Rule(STEERED, False, aims=aims, waypoints=waypoints), scales_with_gap)


def _aims(program: Program) -> tuple[Floats, list[tuple[int, int]]]:
    """The table of aims, and for each normal which waypoint it takes: (normals ahead, x or v)."""
    operations = program.operations
    aims, components = [], []
    for index in program.draws_at:
        start = next(group.start for group in program.groups if index in group)
        own, coming = operations[start : index + 1], operations[index + 1 :] + operations
        wait = next(place for place, operation in enumerate(coming) if operation.draws)
        if operations[index].moves_x:
            ahead, part = 0, 0
        elif any(operation.moves_x for operation in coming[:wait]) and not coming[wait].moves_x:
            _refuse_implicit(program, coming[:wait])
            ahead, part = 1, 0
        else:
            ahead, part = 0, 1
        aims.append(_aim(program, compose(own + coming[: wait * ahead])[:, part]))
        components.append((ahead, part))
    # The very last normal has nothing ahead of it: it closes what is left.
    closing = _aim(program, compose(own)[:, 0 if operations[index].moves_x else 1])
    return np.array([aims, [*aims[:-1], closing]]), components


def _aim(program: Program, weights: Floats) -> Floats:
    gain = weights[:, 3:]
    if not gain.all():
        raise InputError(
            f"makes {program.scheme} resonate: a step's noise has no effect on the position", "h"
        )
    return np.concatenate([-weights[:, :3], np.ones_like(gain)], axis=1) / gain


def _refuse_implicit(program: Program, between: Sequence[Operation]) -> None:
    last_drift = max(index for index, operation in enumerate(between) if operation.moves_x)
    if any(operation.sequel == REFRESH for operation in between[:last_drift]):
        raise InputError(
            f"{program.scheme} takes the force between two drifts with no noise between them, so "
            "its coalescence map is implicit unless the potential is quadratic; "
            "use a scheme such as OBABO, ABOBA or UBU",
            "scheme",
        )


def _reference(problem: Problem, trajectory: str | Curvature | None) -> Quadratic:
    """The quadratic potential for which the trajectory is the best."""
    if isinstance(trajectory, str) and any(map(str.isdigit, trajectory)):
        trajectory = Curvature(trajectory)
    if isinstance(trajectory, Curvature):
        return read_quadratic(trajectory.hessian, problem.dimension, "trajectory")
    choice = trajectory and read_choice(trajectory, "trajectory", ("force-free", "optimal"))
    if choice != "force-free" and isinstance(problem.potential, Quadratic):
        return problem.potential
    if choice == "optimal":
        raise InputError(
            "can be 'optimal' only for a quadratic potential; name a Hessian to plan for",
            "trajectory",
        )
    return Quadratic(np.zeros(1), None)


def _refuse_long(program: Program, steps: int, modes: int) -> None:
    if steps * program.normals * modes > MAX_WAYPOINTS:
        most = MAX_WAYPOINTS // (program.normals * modes)
        raise InputError(f"is past the limit of {most:,} steps for this gap trajectory", "n")


def _best_gaps(
    problem: Problem, steps: int, reference: Quadratic, gap: Floats
) -> tuple[Floats, bool]:
    """(step, normal, mode, x or v, origin's field), and whether the origin is the pair's gap."""
    model = replace(problem.program, curvatures=reference.curvatures)
    modes = len(reference.curvatures)
    _refuse_long(model, steps, modes)
    weights = np.stack([operation.weights for operation in model.operations], axis=1)
    normals = np.full(len(model.operations), -1)
    normals[model.draws_at] = range(model.normals)
    gaps, gains = np.empty((modes, steps, model.normals, 2, 2)), np.empty((steps, model.normals, 2))
    for mode in range(modes):
        if not least_energy_gaps(weights[mode], normals, gains, gaps[mode]):
            raise InputError(
                f"is too small: the noise of {steps} step(s) of {model.scheme} cannot close a "
                "general gap, so the chains cannot meet",
                "n",
            )
    gaps = np.moveaxis(gaps, 0, 2).copy()
    if modes == 1 or reference.basis is problem.basis:
        return gaps, True
    own_gap = reference.to_modes(problem.from_modes(gap))
    along = np.einsum("knmpo,om->knpm", gaps, own_gap)
    return problem.to_modes(reference.from_modes(along)).swapaxes(2, 3)[..., None], False


def _given_gaps(problem: Problem, steps: int, trajectory: ArrayLike, gap: Floats) -> Floats:
    program, shape = problem.program, (steps + 1, problem.program.parts * problem.dimension)
    _refuse_long(program, steps, problem.dimension)
    try:
        given = np.array(trajectory, dtype=float).reshape(steps + 1, -1)
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.shape != shape or not np.isfinite(given).all():
        raise InputError(f"must be {shape[0]} rows of {shape[1]} finite numbers", "trajectory")
    path = problem.to_modes(problem.split(given))
    tolerance = 1e-9 * np.abs(path).max()
    if np.abs(path[0] - gap).max() > tolerance or np.abs(path[-1]).max() > tolerance:
        raise InputError("must start at the gap and end at zero", "trajectory")
    whole = compose(program.operations)[:, : program.parts]
    inverse = _right_inverse(whole[:, :, 3:])
    if inverse is None:
        raise InputError(
            f"cannot be followed by {program.scheme}, whose one-step noise is singular",
            "trajectory",
        )
    columns = path.swapaxes(1, 2)[..., None]
    controls = inverse @ (columns[1:, :, : program.parts] - whole[:, :, :2] @ columns[:-1])
    current = columns[:-1]
    gaps: list[Floats] = []
    for operation in program.operations:
        current = operation.weights[:, :, :2] @ current
        if operation.draws:
            current = current + operation.weights[:, :, 3:] * controls[:, :, len(gaps), None]
            gaps.append(current)
    return np.stack(gaps, axis=1)
