"""Heating chains, to find a mode where nothing can show that there is none."""

from dataclasses import replace

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.simulation.couplings.registry import Coupling
from kinverify.numeric.simulation.engine.chains import SYNCHRONOUS, Driver, Pairs
from kinverify.numeric.simulation.engine.layout import LANES

_TEMPERATURES = (4, 16, 64)
# A heated chain gets this many lags, and this many of the longest meeting time, to come back.
_LAGS, _MEETINGS = 4, 20


@np.errstate(all="ignore")
def find_trap(
    driver: Driver, coupling: Coupling, start: Floats, lag: int, longest: int
) -> Floats | None:
    """Where a chain that was heated for `lag` steps stays, on cooling, apart from the others.

    This can show a barrier, but never that there is none. Chains that blow up show nothing.
    """
    problem, origin, heated = driver.problem, start[..., None], []
    for temperature in _TEMPERATURES:
        program = replace(problem.program, temperature=temperature)
        heater = Driver(replace(problem, program=program), driver.rng)
        hot = heater.start(origin, 0 * origin, LANES)
        heater.run(hot, SYNCHRONOUS, 0, lag)
        heated.append(hot.first)
    first = np.concatenate(heated, axis=2)
    pairs = Pairs.at(first, origin - first, first.shape[2])
    patience = _LAGS * lag + _MEETINGS * longest
    # Coupling only picks out a suspect. It is dearer than the single chains that then test it.
    for time in range(0, min(patience, _MEETINGS * lag), coupling.stride):
        coupling.run(driver, pairs, time, time + coupling.stride)
        pairs = pairs.take(pairs.apart & ~pairs.blown_up)
        if not len(pairs):
            return None
    nearest = pairs.first[..., [np.abs(pairs.first[0] - origin[0]).sum(axis=0).argmin()]]
    return nearest[0, :, 0] if _is_trapped(driver, nearest, origin, patience) else None


def _is_trapped(driver: Driver, state: Floats, origin: Floats, steps: int) -> bool:
    """Whether chains from `state` stop spreading, yet stay apart from those from the start.

    From far out in a heavy tail they go on diffusing, or come back.
    """

    def quartiles(point: Floats, end: int) -> Floats:
        copies = Pairs.at(point, 0 * point, 2 * LANES)
        driver.run(copies, SYNCHRONOUS, 0, end)
        return np.quantile(copies.first[0], [0.25, 0.75], axis=1)

    early, late = quartiles(state, steps // 16), quartiles(state, steps)
    home = quartiles(origin, steps)
    settled = late[1] - late[0] < 2 * (early[1] - early[0])
    return bool((settled & ((late[0] > home[1]) | (late[1] < home[0]))).any())
