"""Diffrax's underdamped Langevin solvers as audit subjects. Needs the `diffrax` extra."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from kinverify.verify.auditing.adapters.base import Adapter
from kinverify.verify.auditing.adapters.jitted import Traced, as_arrays
from kinverify.verify.auditing.probe.loading import Code

# Of the increment W and of the space-time and space-time-time Levy areas H and K, over h.
_VARIANCES = np.array([[1], [1 / 12], [1 / 720]])


def adapt(solver: Any) -> Code:
    """A solver such as `diffrax.ALIGN()`, run in float64 on an injected Brownian path."""
    return _DiffraxRun.subject(solver)


@cache
def _compiled_step() -> Callable[..., Any]:
    import diffrax
    import equinox

    class GivenPath(diffrax.AbstractBrownianPath):  # type: ignore[misc]
        areas: Any
        levy_area: type = equinox.field(static=True, default=diffrax.SpaceTimeTimeLevyArea)
        t0 = property(lambda self: -np.inf)
        t1 = property(lambda self: np.inf)

        def evaluate(self, t0: Any, t1: Any, left: bool = True, use_levy: bool = False) -> Any:
            return self.levy_area(t1 - t0, *self.areas) if use_levy else self.areas[0]

    def step(solver: Any, state: Any, memory: Any, system: Any, areas: Any) -> tuple[Any, Any]:
        grad, h, gamma, mass, kT = Traced.of(system)
        # Diffrax's u is the velocity's variance, and its potential is U / kT.
        drift = diffrax.UnderdampedLangevinDriftTerm(gamma, kT / mass, lambda x, _: grad(x) / kT)
        noise = diffrax.UnderdampedLangevinDiffusionTerm(gamma, kT / mass, GivenPath(areas))
        terms = diffrax.MultiTerm(drift, noise)
        if memory is None:
            memory = solver.init(terms, 0.0, h, state, None)
        state, _, _, memory, _ = solver.step(terms, 0.0, h, state, None, memory, False)
        return state, memory

    compiled: Callable[..., Any] = equinox.filter_jit(step)
    return compiled


class _DiffraxRun(Adapter):
    library, source = "Diffrax", "rng"

    def set_up(self) -> None:
        self._state, self._memory, self._system = (self.x, self.v), None, as_arrays(self)

    def step(self) -> Any:
        import jax

        areas = np.sqrt(self.h * _VARIANCES) * self.rng.standard_normal((3, len(self.x)))
        with jax.enable_x64(True):
            self._state, self._memory = _compiled_step()(
                self.target, self._state, self._memory, self._system, areas
            )
        return self._state
