"""Steering the gap to zero: the shifts of the noise that make up a coalescence map.

Each normal has one job: to put one component of the gap on a waypoint. Its shift depends only on
earlier normals, so the map's Jacobian is unit lower-triangular, whatever the force.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kinverify.model.errors import InputError
from kinverify.model.numbers import NumberLike, read_choice
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.quadratics.hessians import MatrixLike
from kinverify.numeric.simulation.couplings.one_step_shifts import right_inverse
from kinverify.numeric.simulation.couplings.riccati import CostToGo, follow_gains
from kinverify.numeric.simulation.engine.layout import Integers, NoiseLink, Rule
from kinverify.numeric.simulation.engine.programs import Operation, Program, Sequel, compose
from kinverify.numeric.simulation.potentials.kinds import Quadratic, read_quadratic
from kinverify.numeric.simulation.reading import Dynamics

# Steps times normals times modes with a trajectory of their own.
MAX_PLANNED_SHIFTS = 10**7


@dataclass(frozen=True)
class Curvature:
    """Asks for the gap trajectory that is best for this Hessian: a number or a matrix."""

    hessian: NumberLike | MatrixLike


class TooFewStepsError(InputError):
    """A longer horizon may do."""


TrajectoryLike: TypeAlias = str | Curvature | ArrayLike | None


@dataclass(frozen=True)
class Plan:
    rule: Rule
    # Whether the origin is each pair's own gap. If not it is (1, 0), and the plan is for one gap.
    scales_with_gap: bool
    # How many parts of the state end equal: all of them, or all but the memory.
    closed: int
    # (mode, part): the gain of the shift of the memory's first draw, if that is steered too.
    opening: Floats | None = None

    def rounding(self, gap: Floats) -> float:
        """The length of the rounding error in the shifts, which cancel against the waypoints."""
        squares = (self.rule.feedback[..., len(gap) + 1 :] ** 2).sum(axis=(0, 1))
        origin = gap.T[:, : squares.shape[1]] ** 2 if self.scales_with_gap else 1
        return float(np.finfo(float).eps * np.sqrt((squares * origin).sum()))


@dataclass(frozen=True)
class _Aim:
    """A normal sets this `part` of the gap, as it is `ahead` operations later."""

    index: int
    ahead: int
    part: int


def make_plan(
    problem: Dynamics, steps: int, trajectory: TrajectoryLike, gap: Floats, is_final: bool = False
) -> Plan:
    """The coalescence map over `steps` steps. `gap` is (part, d), in the problem's modes.

    With `is_final` these steps are the chains' whole life. Their memories may then end apart, and
    the memory's first draw is one more normal to shift.
    """
    program = problem.program
    if not program.normals:
        raise InputError(f"{program.scheme} has no noise, so its chains cannot meet", "scheme")
    closed = program.visible if is_final else program.size
    aims = [_choose_aim(program, index, closed) for index in program.draws_at]
    watched = _numbered(program, [aim.index + aim.ahead for aim in aims])
    if np.isscalar(trajectory) and any(map(str.isdigit, str(trajectory))):
        trajectory = Curvature(str(trajectory))
    if trajectory is None or isinstance(trajectory, str | Curvature):
        reference = _reference(problem, trajectory)
        model, is_exact = (
            replace(program, curvatures=reference.curvatures),
            reference.is_same(problem.potential),
        )
        gains, opening = _best_gains(model, steps, closed, is_exact)
        if is_exact:
            return Plan(_closed_loop(program, gains), True, closed, opening)
        gaps = _best_gaps(model, gains, watched)
        if len(reference.curvatures) == 1 or reference.basis is problem.basis:
            return Plan(_through(program, aims, gaps, closed), True, closed, opening)
        _refuse_long(program, steps, problem.dimension)
        own = np.eye(problem.dimension) if reference.basis is None else reference.basis
        along = np.einsum("knmpo,om->knpm", gaps, problem.from_modes(gap) @ own)
        gaps = problem.to_modes(along @ own.T).swapaxes(2, 3)[..., None]
    else:
        _refuse_long(program, steps, problem.dimension)
        gaps = _given_gaps(problem, steps, trajectory, gap, watched)
    return Plan(_through(program, aims, gaps, closed), False, closed)


def closing_steps(program: Program) -> int:
    """How many last proposals both chains must accept, for the noise to have closed the gap."""
    operations = program.operations
    tests = [index for index, each in enumerate(operations) if each.sequel is Sequel.DECIDE]
    if not tests:
        return 0
    noise = compose(operations[tests[0] :] + operations)[:, :, program.size + 1 :]
    return 1 if right_inverse(noise) is not None else program.size


def _numbered(program: Program, chosen: Sequence[int]) -> Integers:
    """For each operation, its place among the chosen ones, or -1."""
    numbers = np.full(len(program.operations), -1)
    numbers[np.array(chosen) % len(numbers)] = range(len(chosen))
    return numbers


def _choose_aim(program: Program, index: int, closed: int) -> _Aim:
    operations = program.operations
    if operations[index].moves_x:
        return _Aim(index, 0, 0)
    coming = operations[index + 1 :] + operations
    between = list(takewhile(lambda operation: not operation.draws, coming))
    drifts = [place for place, operation in enumerate(between) if operation.moves_x]
    # If only the position has to end right, any drift will do to aim at.
    if drifts and closed == 1:
        return _Aim(index, drifts[0] + 1, 0)
    # A position that the next normal cannot mend has to be right when it gets there.
    if drifts and not coming[len(between)].moves_x:
        _refuse_implicit(program, between)
        return _Aim(index, drifts[-1] + 1, 0)
    ahead = min([*drifts, len(between), len(operations) - index - 1])
    return _Aim(index, ahead, operations[index].draws_for or 0)


def _move_up_to(program: Program, index: int, ahead: int = 0) -> Floats:
    """The weights of the operations from the start of this one's move until `ahead` after it."""
    start = next(group.start for group in program.groups if index in group)
    return compose((program.operations * 2)[start : index + ahead + 1])


def _no_feedback(steps: int, normals: int, modes: int, weights: int) -> Floats:
    """A mode's normals are adjacent in memory, so the compiled moves suit any number of modes."""
    return np.zeros((steps, modes, normals, weights)).swapaxes(1, 2)


def _through(program: Program, aims: list[_Aim], gaps: Floats, closed: int) -> Rule:
    """Feedback through waypoints (step, normal, mode, part, origin's field)."""
    steps, modes, own = len(gaps), max(gaps.shape[2], program.modes), program.size + 1
    _refuse_long(program, steps, modes)
    feedback = _no_feedback(steps, program.normals, modes, own + program.size)
    for normal, aim in enumerate(aims):
        weights = _solved(program, aim)
        later = (aim.index + aim.ahead) // len(program.operations)
        feedback[:, normal, :, :own] = weights[:, :own]
        waypoints = gaps[later:, normal, :, aim.part] * weights[:, own:]
        feedback[: steps - later, normal, :, own : own + gaps.shape[4]] = waypoints
    # The very last normal closes what is left: its own part, or else what that part feeds.
    last = _Aim(aims[-1].index, 0, program.operations[aims[-1].index].draws_for or 0)
    if last.part >= closed:
        last = _Aim(last.index, len(program.operations) - 1 - last.index, closed - 1)
    feedback[-1, -1, :, :own], feedback[-1, -1, :, own:] = _solved(program, last)[:, :own], 0
    return Rule(NoiseLink.STEERED, feedback=feedback)


def _solved(program: Program, aim: _Aim) -> Floats:
    """The shift that meets an aim, as weights (mode, k) of the gaps and then of the waypoint."""
    weights, gain = np.split(_move_up_to(program, aim.index, aim.ahead)[:, aim.part], [-1], axis=1)
    if not gain.all():
        shorter = _move_up_to(replace(program, h=program.h / 3), aim.index, aim.ahead)
        if not shorter[:, aim.part, -1].any():
            raise InputError(
                f"{program.scheme} draws again before its noise has moved the position, so its "
                "coalescence map is known only for a quadratic potential and its own trajectory; "
                "use a scheme such as OBABO or BBK",
                "scheme",
            )
        raise InputError(
            f"makes {program.scheme} resonate: a step's noise has no effect on the position", "h"
        )
    return np.asarray(np.concatenate([-weights, np.ones_like(gain)], axis=1) / gain)


def _closed_loop(program: Program, gains: Floats) -> Rule:
    """The optimum of the chain's own linear model needs no waypoints.

    Without them nothing cancels, so shifts far below the rounding error of the gap stay accurate.
    """
    feedback = _no_feedback(gains.shape[1], program.normals, len(gains), program.size + 1)
    for normal, index in enumerate(program.draws_at):
        before = _move_up_to(program, index)[:, :, : program.size]
        feedback[:, normal, :, :-1] = np.einsum("mkp,mpq->kmq", gains[:, :, normal], before)
    return Rule(NoiseLink.STEERED, feedback=feedback)


def _refuse_implicit(program: Program, between: Sequence[Operation]) -> None:
    last_drift = max(index for index, operation in enumerate(between) if operation.moves_x)
    if any(operation.sequel is Sequel.REFRESH for operation in between[:last_drift]):
        raise InputError(
            f"{program.scheme} takes the force between two drifts with no noise between them, so "
            "its coalescence map is implicit unless the potential is quadratic; "
            "use a scheme such as OBABO, ABOBA or UBU",
            "scheme",
        )


def _reference(problem: Dynamics, trajectory: str | Curvature | None) -> Quadratic:
    """The quadratic potential for which the trajectory is the best."""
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
    if steps > (most := MAX_PLANNED_SHIFTS // (program.normals * modes)):
        raise InputError(f"is past the limit of {most:,} steps for this gap trajectory", "n")


def _by_mode(model: Program) -> tuple[Floats, Integers]:
    weights = np.stack([operation.weights for operation in model.operations], axis=1)
    return weights, _numbered(model, model.draws_at)


def _best_gains(
    model: Program, steps: int, closed: int, is_exact: bool
) -> tuple[Floats, Floats | None]:
    """(mode, step, normal, part), and those of the memory's first draw if it is to be shifted.

    That draw knows nothing of the force, so the meeting may rest on it only if the model is exact.
    """
    weights, normals = _by_mode(model)
    _refuse_long(model, steps, model.modes)
    gains = np.zeros((model.modes, steps, model.normals, model.size))
    draw = model.memory_draw if closed < model.size else None
    opening = np.zeros((model.modes, 1, 1, model.size))
    # What follows the last noise keeps a whole gap of zero at zero.
    skipped = 0 if draw else len(model.operations) - 1 - model.draws_at[-1]
    for mode in range(model.modes):
        cost = CostToGo(model.size, closed)
        cost.go_back(weights[mode], normals, gains[mode], skipped)
        can_close = cost.is_finite
        if draw:
            cost.go_back(draw.weights[:1], np.zeros(1, np.int64), opening[mode])
        if not (cost.is_finite if is_exact else can_close):
            raise TooFewStepsError(
                f"is too small: the noise of {steps} step(s) of {model.scheme} cannot close a "
                "general gap, so the chains cannot meet",
                "n",
            )
    return gains, opening[:, 0, 0] if draw else None


def _best_gaps(model: Program, gains: Floats, watched: Integers) -> Floats:
    weights, normals = _by_mode(model)
    gaps = [
        follow_gains(weights[mode], normals, gains[mode], watched) for mode in range(len(gains))
    ]
    return np.stack(gaps, axis=2)


def _given_gaps(
    problem: Dynamics, steps: int, trajectory: ArrayLike, gap: Floats, watched: Integers
) -> Floats:
    """The gaps within each step, when the least shifts take it from one given gap to the next."""
    program, shape = problem.program, (steps + 1, problem.program.visible * problem.dimension)
    try:
        given: Floats = np.array(trajectory, dtype=float).reshape(steps + 1, -1)
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.shape != shape or not np.isfinite(given).all():
        raise InputError(f"must be {shape[0]} rows of {shape[1]} finite numbers", "trajectory")
    path = problem.to_modes(problem.split(given))
    tolerance = 1e-9 * np.abs(path).max()
    if np.abs(path[0] - gap).max() > tolerance or np.abs(path[-1]).max() > tolerance:
        raise InputError("must start at the gap and end at zero", "trajectory")
    whole, size = program.whole_step, program.size
    inverse = right_inverse(whole[:, :, size + 1 :])
    if inverse is None:
        raise InputError(
            f"cannot be followed by {program.scheme}, whose one-step noise is singular",
            "trajectory",
        )
    columns = path.swapaxes(1, 2)[..., None]
    controls = inverse @ (columns[1:] - whole[:, :, :size] @ columns[:-1])
    current, gaps = columns[:-1], np.empty((steps, program.normals, problem.dimension, size, 1))
    normals = _numbered(program, program.draws_at)
    for operation, normal, watch in zip(program.operations, normals, watched, strict=True):
        current = operation.weights[:, :, :size] @ current
        if normal >= 0:
            current = current + operation.weights[:, :, -1:] * controls[:, :, normal, None]
        if watch >= 0:
            gaps[:, watch] = current
    return gaps
