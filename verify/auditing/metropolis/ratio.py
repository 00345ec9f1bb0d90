"""The true acceptance ratio of an adjusted scheme's move, in thermal units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinverify.model.flows import Stage
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.identify.stepping import Parts, advance, in_turn, noise_columns
from kinverify.verify.auditing.probe.settings import ProbeSetting


@dataclass(frozen=True, eq=False)
class ProposedMove:
    """One step from these starts with these normals. Leading axes hold many moves at once."""

    reference: ReferenceStep
    setting: ProbeSetting
    starts: Floats
    normals: Floats

    @cached_property
    def _stages(self) -> tuple[Stage[Floats], ...]:
        return self.reference.stages(self.setting)

    @cached_property
    def _path(self) -> list[Parts]:
        """The state before each stage, and after the last."""
        parts = np.split(self.starts, len(self.setting.state), axis=-1)
        return self._onwards(0, parts, self.normals)

    @property
    def _ends(self) -> tuple[Parts, Parts]:
        """Of the proposal."""
        proposal = self.reference.scheme.proposal
        return self._path[proposal.start], self._path[proposal.stop]

    @property
    def accepted(self) -> Floats:
        return np.concatenate(self._path[-1], axis=-1)

    def rejected(self, flip: int = -1, noise_sign: int = 1) -> Floats:
        """The thermostats after the test still act, and may do so before or after the flip."""
        x, *velocity = self._ends[0]
        stop = self.reference.scheme.proposal.stop
        used = sum(stage.normals for stage in self._stages[:stop]) * self.setting.dimension
        parts = [x, *(flip * v for v in velocity)]
        return np.concatenate(
            self._onwards(stop, parts, noise_sign * self.normals[..., used:])[-1], -1
        )

    @cached_property
    def potential_change(self) -> Floats:
        before, after = (self.setting.thermal_grad.potential(parts[0]) for parts in self._ends)
        return np.asarray(after - before)

    @cached_property
    def hastings(self) -> Floats:
        """The rest of the log ratio. A stage without force is in balance by itself."""
        total = 0 * self.potential_change
        for index in self.reference.scheme.proposal:
            stage, before, after = self._stages[index], self._path[index], self._path[index + 1]
            if stage.uses_force:
                forth = [*before[1:], *self._normals_between(stage, before, after)]
                back = [
                    *after[1:],
                    *self._normals_between(stage, _flipped(after), _flipped(before)),
                ]
                total = total + np.sum(np.square(forth) - np.square(back), axis=(0, -1)) / 2
        return total

    @property
    def log_ratio(self) -> Floats:
        return self.hastings - self.potential_change

    def backwards(self) -> "ProposedMove":
        """The move whose proposal retraces this one's."""
        proposal = self.reference.scheme.proposal
        way = [_flipped(parts) for parts in self._path[proposal.start : proposal.stop + 1][::-1]]
        way = [way[0]] * proposal.start + way
        steps = zip(self._stages, way, way[1:], strict=False)
        normals = [one for step in steps for one in self._normals_between(*step)]
        drawn = np.concatenate([np.empty(0), *normals])
        padded = np.pad(drawn, (0, len(self.normals) - len(drawn)))
        return ProposedMove(self.reference, self.setting, np.concatenate(way[0]), padded)

    def _onwards(self, first: int, parts: Parts, normals: Floats) -> list[Parts]:
        path, draw = [parts], in_turn(normals, self.setting.dimension)
        for stage in self._stages[first:]:
            path.append(
                advance(stage, self.setting.state, path[-1], self.setting.thermal_grad, draw)
            )
        return path

    def _normals_between(self, stage: Stage[Floats], before: Parts, after: Parts) -> Parts:
        if not stage.normals:
            return []
        state = self.setting.state
        mean = advance(stage, state, before, self.setting.thermal_grad, None)
        inverse = np.linalg.pinv(np.array(noise_columns(stage, state), dtype=float).T)
        return list(np.tensordot(inverse, np.subtract(after, mean), 1))


def _flipped(parts: Parts) -> Parts:
    return [parts[0], *(-v for v in parts[1:])]
