"""One step of a scheme as a list of small operations, and as the moves that the loop makes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from kinverify.model.arithmetic import ABSENT
from kinverify.model.errors import InputError
from kinverify.model.flows import Stage, is_absent
from kinverify.model.precision import working_precision
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.balls import BALLS, ball
from kinverify.numeric.arithmetic.floats import FLOATS, Floats
from kinverify.numeric.kernels import step_kernel
from kinverify.numeric.simulation.engine.moves import Pattern, pattern_of
from kinverify.numeric.simulation.engine.reversal import noise_forms, require_reversible

_KERNEL_BITS = 512


class Sequel(Enum):
    """What follows an operation."""

    NOTHING = auto()
    REFRESH = auto()
    PROPOSE = auto()
    MEASURE = auto()
    DECIDE = auto()


@dataclass(frozen=True)
class Operation:
    """The state becomes `weights` times (state, force, one standard normal), in each mode."""

    weights: Floats
    moves_x: bool = False
    uses_force: bool = False
    # The part of the state that its normal is for, if it draws one.
    draws_for: int | None = None
    sequel: Sequel = Sequel.NOTHING
    # (form, mode, 5): what `metropolis.add_square` measures.
    forms: Floats = field(default_factory=lambda: np.empty((0, 1, 5)))

    @property
    def draws(self) -> bool:
        return self.draws_for is not None


@dataclass(frozen=True)
class FusedMove:
    """A run of operations with one force and at most one normal."""

    weights: Floats
    pattern: Pattern
    # Which of the step's normals it uses, or -1.
    normal: int
    sequel: Sequel
    forms: Floats

    @cached_property
    def is_idle(self) -> bool:
        return self.normal < 0 and bool((self.weights == np.eye(*self.weights.shape[1:])).all())


def compose(operations: Sequence[Operation]) -> Floats:
    """The weights of (state, force, each normal in turn), if the force stayed as it was."""
    modes, size, _ = operations[0].weights.shape
    total = np.tile(np.eye(size, size + 1), (modes, 1, 1))
    for operation in operations:
        total = operation.weights[:, :, :size] @ total
        total[:, :, size] += operation.weights[:, :, size]
        if operation.draws:
            total = np.concatenate([total, operation.weights[:, :, -1:]], axis=2)
    return total


@dataclass(frozen=True)
class Program:
    """A scheme with its parameters. A quadratic potential is folded in, mode by mode."""

    scheme: Scheme
    gamma: Fraction
    h: Fraction
    # (mode,), or None for a general force. One mode stands for all if they are alike.
    curvatures: Floats | None
    temperature: float = 1.0

    @property
    def size(self) -> int:
        """How many numbers the chain holds for each coordinate."""
        return len(self.scheme.state)

    @property
    def visible(self) -> int:
        """How many of those are not memory."""
        return len(self.scheme.visible)

    @property
    def modes(self) -> int:
        return 1 if self.curvatures is None else len(self.curvatures)

    @property
    def normals(self) -> int:
        return len(self.draws_at)

    @cached_property
    def operations(self) -> tuple[Operation, ...]:
        listed = list(self._stages() if self.scheme.flows else self._diffusion())
        # The force is evaluated when a position is reached, if it is used before the next one.
        return tuple(
            replace(operation, sequel=Sequel.REFRESH)
            if operation.moves_x and _needs_force(listed[index + 1 :] + listed[: index + 1])
            else operation
            for index, operation in enumerate(listed)
        )

    @cached_property
    def whole_step(self) -> Floats:
        return compose(self.operations)

    @cached_property
    def starts_with_force(self) -> bool:
        return _needs_force(self.operations)

    @cached_property
    def spread(self) -> float:
        """How far a unit velocity and the noise move a position in a step."""
        return float(np.abs(np.delete(self.whole_step[0, 0], [0, self.size])).sum()) + 1e-100

    @cached_property
    def draws_at(self) -> list[int]:
        """Which operations draw a normal."""
        return [index for index, operation in enumerate(self.operations) if operation.draws]

    @cached_property
    def memory_draw(self) -> Operation | None:
        """The draw that fills the memory, which is also made before the first step."""
        return next((op for op in self.operations[::-1] if op.draws_for == self.visible), None)

    @cached_property
    def groups(self) -> list[range]:
        """The runs of operations that fuse into one move."""
        starts, drawn = [0], False
        for index, operation in enumerate(self.operations):
            follows_sequel = index and self.operations[index - 1].sequel is not Sequel.NOTHING
            if follows_sequel or (drawn and operation.draws):
                starts.append(index)
                drawn = False
            drawn |= operation.draws
        return list(map(range, starts, [*starts[1:], len(self.operations)]))

    @cached_property
    def moves(self) -> list[FusedMove]:
        moves = []
        for group in self.groups:
            fused, last = (
                compose(self.operations[group.start : group.stop]),
                self.operations[group[-1]],
            )
            weights = np.zeros_like(last.weights)
            weights[:, :, : fused.shape[2]] = fused
            normal = next((k for k, index in enumerate(self.draws_at) if index in group), -1)
            moves.append(FusedMove(weights, pattern_of(weights), normal, last.sequel, last.forms))
        return moves

    @cached_property
    def proposed_moves(self) -> list[FusedMove]:
        """Those that a Metropolis test covers."""
        ends = [k for k, move in enumerate(self.moves) if move.sequel in _TEST_ENDS]
        return self.moves[ends[0] + 1 : ends[1] + 1] if ends else []

    @cached_property
    def energy_forms(self) -> Floats:
        """The kinetic energy, and a quadratic U, as squares."""
        forms = np.zeros((2, self.modes, 5))
        forms[0, :, 0], forms[0, :, 4] = 1, 0 if self.curvatures is None else self.curvatures
        forms[1, :, 1] = forms[1, :, 4] = 1
        return forms[int(self.curvatures is None) : self.visible]

    def _weights(self, rows: Any = None, force: Any = None, noise: Any = None) -> Floats:
        weights = np.zeros((self.modes, self.size, self.size + 2))
        absent = [0] * self.size
        for part, row in enumerate(np.eye(self.size) if rows is None else rows):
            for column, value in enumerate(
                (*row, (force or absent)[part], (noise or absent)[part])
            ):
                weights[:, part, column] = value
        weights[:, :, -1] *= np.sqrt(self.temperature)
        return weights

    def _noise(
        self, spread_x: Any, slope: Any, spread_v: Any, spread_r: Any
    ) -> Iterator[Operation]:
        """Position first, so that the second normal can mend the velocity alone."""
        columns = {"x": {"x": spread_x, "v": slope}, "v": {"v": spread_v}, "r": {"r": spread_r}}
        for part, name in enumerate(self.scheme.state):
            if not is_absent(columns[name][name]):
                noise = [columns[name].get(each, 0) for each in self.scheme.state]
                yield Operation(self._weights(noise=noise), name == "x", draws_for=part)

    def _stage(self, stage: Stage[Any]) -> Iterator[Operation]:
        state, drifts = self.scheme.state, replace(stage, var_x=ABSENT).moves_x
        if self.curvatures is None:
            weights = self._weights(stage.matrix(0, state), stage.force_column(state))
            yield Operation(weights, drifts, stage.uses_force)
        else:
            yield Operation(self._weights(stage.matrix(self.curvatures, state)), drifts)
        spread_x = _root(stage.var_x)
        slope = ABSENT if is_absent(stage.cov_xv) else stage.cov_xv / spread_x
        yield from self._noise(spread_x, slope, _root(stage.var_v - slope**2), _root(stage.var_r))

    def _stages(self) -> Iterator[Operation]:
        stages = self.scheme.stages(FLOATS.number(self.gamma), FLOATS.number(self.h), FLOATS)
        proposal = self.scheme.proposal if self.scheme.metropolis else range(0)
        if proposal:
            require_reversible(self.scheme)
        mark = Operation(self._weights())
        for index, stage in enumerate(stages):
            operations = list(self._stage(stage))
            if not np.isfinite(compose(operations)).all():
                raise InputError("is so large that one step overflows", "h")
            if index in proposal[:1]:
                yield replace(mark, sequel=Sequel.PROPOSE)
            if index in proposal and stage.normals:
                parts = [each.draws_for for each in operations if each.draws_for is not None]
                before, after = (
                    replace(
                        mark,
                        uses_force=operations[0].uses_force,
                        sequel=Sequel.MEASURE,
                        forms=forms,
                    )
                    for forms in noise_forms(compose(operations), parts)
                )
                operations = [before, *operations, after]
            yield from operations
            if index in proposal[-1:]:
                yield replace(mark, sequel=Sequel.DECIDE)

    def _diffusion(self) -> Iterator[Operation]:
        if self.curvatures is None:
            raise InputError(
                f"'{self.scheme}' is known only for a quadratic: give alpha or a hessian", "scheme"
            )
        entries = []
        with working_precision(_KERNEL_BITS):
            for curvature in self.curvatures:
                gamma, h, alpha = map(ball, (self.gamma, self.h, Fraction(curvature)))
                kernel = step_kernel(self.scheme, gamma, h, alpha, BALLS)
                spread_x = kernel.covariance.xx.sqrt()
                slope = kernel.covariance.xv / spread_x
                spread_v = (kernel.covariance.vv - slope * slope).sqrt()
                (xx, xv), (vx, vv) = kernel.transition.rows
                entries.append([float(e) for e in (xx, xv, vx, vv, spread_x, slope, spread_v)])
        xx, xv, vx, vv, on_x, shared, on_v = np.array(entries).T
        yield Operation(self._weights(((xx, xv), (vx, vv))), moves_x=True)
        yield from self._noise(on_x, shared, on_v, ABSENT)


_TEST_ENDS = Sequel.PROPOSE, Sequel.DECIDE


def _root(variance: Any) -> Any:
    return ABSENT if is_absent(variance) else np.sqrt(np.maximum(variance, 0.0))


def _needs_force(coming: Sequence[Operation]) -> bool:
    """Whether the force at the present position is used before the position changes."""
    for operation in coming:
        if operation.uses_force or operation.moves_x:
            return operation.uses_force
    return False
