"""Two copies of a chain on a quadratic potential: their energies, summed over the modes."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from flint import arb, ctx

from kinverify.model.errors import InputError
from kinverify.model.limits import MAX_STEPS
from kinverify.model.numbers import NumberLike, read_count
from kinverify.model.progress import progress
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.confirmed import confirm
from kinverify.numeric.arithmetic.exact_numbers import ExactNumber
from kinverify.numeric.arithmetic.matrices import Vector
from kinverify.numeric.exact.mode_kernels import GapMotion, Speed
from kinverify.numeric.exact.results import ExactResult, FoundEnergy, add_values
from kinverify.numeric.one_shot.theta import theta
from kinverify.numeric.quadratics.modes import Mode
from kinverify.numeric.quadratics.reading import Chain
from kinverify.numeric.quantities.at_a_point import ball_chain


def mode_motion(chain: Chain, mode: Mode) -> GapMotion:
    """At flint's current precision."""
    inputs = {"gamma": chain.gamma, "h": chain.h, "alpha": mode.curvature}
    along = ball_chain(chain.scheme, inputs, mode.minimal_polynomial)

    def exact_gaps() -> list[Vector[ExactNumber]]:
        at = partial(along.exact.numbers.at_root, mode.minimal_polynomial)
        return [(at(part.x), at(part.v)) for part in mode.components]

    return GapMotion(along, lambda: mode.points, exact_gaps)


@dataclass
class ChainPair:
    """With a `speed`, the gap is the one mode's eigenvector."""

    chain: Chain
    modes: tuple[Mode, ...]
    speed: Speed | None = None
    _kernels_by_precision: dict[int, list[GapMotion]] = field(default_factory=dict)

    @property
    def kernels(self) -> list[GapMotion]:
        if ctx.prec not in self._kernels_by_precision:
            self._kernels_by_precision[ctx.prec] = [
                mode_motion(self.chain, one) for one in self.modes
            ]
        return self._kernels_by_precision[ctx.prec]

    def evaluated(
        self, result: ExactResult, n: NumberLike | None, names: Collection[str]
    ) -> ExactResult:
        """An empty result, with the named quantities after n steps filled in."""
        if n is None:
            raise InputError("is required", "n")
        steps = read_count(n, "n", most=MAX_STEPS)
        if self.speed is not None:
            entries = (partial(self.eigenvector_entry, self.speed, index) for index in range(2))
            result = replace(result, gap=tuple(confirm(one, result.digits).text for one in entries))
        energies = partial(self.energy, steps), partial(self.one_shot_energy, steps)
        return add_values(result, names, steps, *energies)

    def eigenvector_entry(self, speed: Speed, index: int) -> arb:
        return self.kernels[0].eigenvector(speed)[index]

    def energy(self, n: int, accuracy: int) -> FoundEnergy[Any]:
        total = arb(0)
        with progress("evaluating the modes", len(self.modes)) as advance:
            for kernel in self.kernels:
                energy = kernel.energy(n, self.speed)
                if energy == arb.pos_inf():
                    return FoundEnergy(None, BALLS, arb)
                total += energy
                advance(1)
        return FoundEnergy(total, BALLS, arb)

    def one_shot_energy(self, n: int, accuracy: int) -> FoundEnergy[Any]:
        for kernel in self.kernels:
            kernel.require_one_shot()
        if all(kernel.is_closed_after(n, self.speed) for kernel in self.kernels):
            return FoundEnergy(arb(0), BALLS, arb)
        return self.reciprocal_of_theta(n, accuracy)

    def reciprocal_of_theta(self, n: int, accuracy: int) -> FoundEnergy[Any]:
        # A gap that the second step closes still counts in the first term.
        motions = (kernel.motion(n, self.speed, alive_at=1) for kernel in self.kernels)
        return FoundEnergy(1 / theta([*filter(None, motions)], n, accuracy), BALLS, arb)
