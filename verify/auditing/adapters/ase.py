"""ASE's Langevin dynamics as audit subjects. Needs the `ase` extra."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.adapters.base import FIRST_AXIS, Adapter
from kinverify.verify.auditing.probe.loading import Code


def adapt(make_dynamics: Code) -> Code:
    """`make_dynamics(atoms, timestep=, temperature_K=, friction=, rng=)`, such as ASE's `Langevin`.

    Each coordinate is the first axis of an atom of its own. Units are ASE's.
    """
    return _AseRun.subject(make_dynamics)


@dataclass
class _Calculator:
    grad: Callable[[Floats], Floats]

    def get_forces(self, atoms: Any) -> Floats:
        return np.outer(-self.grad(atoms.positions[:, 0]), FIRST_AXIS)


class _AseRun(Adapter):
    library, source = "ASE", "rng"

    def set_up(self) -> None:
        from ase import Atoms, units

        positions, calculator = np.outer(self.x, FIRST_AXIS), _Calculator(self.grad)
        self._atoms = Atoms(positions=positions, masses=self.mass, calculator=calculator)
        self._atoms.set_velocities(np.outer(self.v, FIRST_AXIS))
        system = {"timestep": self.h, "temperature_K": self.kT / units.kB, "friction": self.gamma}
        self._start = partial(self.target, self._atoms, rng=self.rng, **system)
        self._dynamics = dynamics = self._start()
        self.set_h = getattr(dynamics, "set_timestep", None)
        self.set_gamma = getattr(dynamics, "set_friction", None)
        if hasattr(dynamics, "set_temperature"):
            self.set_kT = lambda kT: dynamics.set_temperature(temperature_K=kT / units.kB)

    def step(self) -> tuple[Floats, Floats]:
        self._dynamics.step()
        return self._atoms.positions[:, 0].copy(), self._atoms.get_velocities()[:, 0]

    def restart(self) -> None:
        self._dynamics = self._start()
