"""The couplings by name: which rule each gives for a scheme, or why it has none."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kinverify.model.errors import InputError
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.simulation.couplings.non_markovian import NonMarkovian
from kinverify.numeric.simulation.couplings.one_step_shifts import (
    closing_axes,
    is_steerable_in_one_step,
    one_step_axes,
)
from kinverify.numeric.simulation.couplings.steering import TrajectoryLike, make_plan
from kinverify.numeric.simulation.engine.chains import SYNCHRONOUS, Driver, Pairs
from kinverify.numeric.simulation.engine.layout import NoiseLink, Rule
from kinverify.numeric.simulation.engine.programs import Program
from kinverify.numeric.simulation.reading import Dynamics

COUPLINGS = ("synchronous", "reflection", "one-shot", "non-markovian", "hybrid", "switching")
# Switching turns synchronous at this share of the speed that noise gives the gap over its length.
# A large share lets the gap grow from one switch to the next, and most pairs then never meet.
_SWITCH_SHARE = 0.15
_STEPWISE_STRIDE = 64


@dataclass(frozen=True)
class Coupling:
    """`run(driver, pairs, begin, end)` moves pairs over a whole number of blocks of steps."""

    method: Rule | NonMarkovian
    # Why the chains cannot meet exactly, if they cannot.
    obstacle: str | None = None
    # Whether pairs get weights in place of outcomes.
    weighted: bool = False

    @property
    def stride(self) -> int:
        """How many steps to take between two looks at which pairs have met."""
        return _STEPWISE_STRIDE if isinstance(self.method, Rule) else self.method.steps

    def run(self, driver: Driver, pairs: Pairs, begin: int, end: int) -> None:
        if isinstance(self.method, Rule):
            driver.run(pairs, self.method, begin, end)
        elif self.weighted:
            self.method.weigh(driver, pairs)
        else:
            for time in range(begin, end, self.method.steps):
                self.method.couple(driver, pairs, time)


def make_coupling(
    name: str,
    problem: Dynamics,
    steps: int,
    gap: Floats,
    trajectory: TrajectoryLike = None,
    weighted: bool = False,
) -> Coupling:
    """`steps` is the horizon of the non-Markovian coupling."""
    program = problem.program
    if weighted and name not in ("one-shot", "non-markovian"):
        raise InputError("applies to the one-shot and non-markovian couplings", "weighted")
    if name == "non-markovian":
        return Coupling(
            NonMarkovian(make_plan(problem, steps, trajectory, gap, is_final=True)),
            weighted=weighted,
        )
    if trajectory is not None:
        raise InputError("applies to the non-markovian coupling only", "trajectory")
    if name != "synchronous" and not program.normals:
        raise InputError(f"{program.scheme} has no noise to couple", "scheme")
    if name == "one-shot":
        return _one_shot(problem, gap, weighted)
    return _STEPWISE[name](program)


def _one_shot(problem: Dynamics, gap: Floats, weighted: bool) -> Coupling:
    program, axes = problem.program, one_step_axes(problem.program)
    if not is_steerable_in_one_step(program):
        parts = ("position", "velocity")[: program.visible] + ("carried noise",) * len(
            program.scheme.memory
        )
        raise InputError(
            f"one-shot does not exist for {program.scheme}: one step's noise is singular, so it "
            f"cannot close a gap in {' and '.join(parts)} at once; try non-markovian",
            "coupling",
        )
    if weighted and (axes is None or program.scheme.metropolis):
        raise InputError(
            f"one-shot needs a step whose chance of meeting is known at its start, which that of "
            f"{program.scheme} is not; try non-markovian",
            "weighted",
        )
    if axes is None:
        return Coupling(NonMarkovian(make_plan(problem, 1, None, gap)))
    return Coupling(
        Rule(NoiseLink.CONDITIONED if weighted else NoiseLink.MAXIMAL, True, axes),
        weighted=weighted,
    )


def _synchronous(program: Program) -> Coupling:
    return Coupling(SYNCHRONOUS, "both chains take the same noise, which never closes the gap")


def _transverse(program: Program) -> Floats:
    """The weights of q = gamma dx + dv. Where q = 0, friction alone contracts the gap."""
    weights = [float(program.gamma), 1.0][-program.visible :]
    return np.array(weights + [0.0] * len(program.scheme.memory))


def _reflection(program: Program) -> Coupling:
    axes = np.tile([*_transverse(program), 0], (program.normals, program.modes, 1))
    return Coupling(
        Rule(NoiseLink.MIRRORED, False, axes), "reflected steps cross without landing together"
    )


def _hybrid(program: Program) -> Coupling:
    """Reflect across q = 0, and land on it as often as possible; there the noise is shared."""
    weights = _transverse(program) @ program.whole_step
    # A scheme that moves before it kicks has no force at the start of a step.
    weights[:, program.size] *= program.starts_with_force
    axes = closing_axes(weights[:, None], program.size)
    if axes is None:
        raise InputError(f"keeps the noise of {program.scheme} from moving gamma dx + dv", "h")
    if program.size == 1:
        return Coupling(Rule(NoiseLink.MAXIMAL, True, axes))
    return Coupling(
        Rule(NoiseLink.MAXIMAL, False, axes), "landing on q = 0 leaves the rest of the gap to decay"
    )


def _switching(program: Program) -> Coupling:
    noise_rate = 2 * float(program.gamma) or 1.0
    level, axes = _SWITCH_SHARE**3 * noise_rate, one_step_axes(program)
    if axes is not None:
        return Coupling(Rule(NoiseLink.SWITCHED, True, axes, switch_level=level))
    return Coupling(
        Rule(NoiseLink.SWITCHED, False, switch_level=level),
        f"no shift of one step's noise, fixed at its start, closes the gap of {program.scheme}",
    )


_STEPWISE: dict[str, Callable[[Program], Coupling]] = {
    "synchronous": _synchronous,
    "reflection": _reflection,
    "hybrid": _hybrid,
    "switching": _switching,
}
