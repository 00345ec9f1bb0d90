"""OpenMM's integrators as audit subjects. Needs the `openmm` extra."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.adapters.base import FIRST_AXIS, Adapter
from kinverify.verify.auditing.probe.loading import Code


def adapt(
    make_integrator: Callable[[Any, Any, Any], Any],
    platform: str = "Reference",
    positions_only: bool = False,
) -> Code:
    """`make_integrator(temperature, friction, step)`, such as `openmm.LangevinMiddleIntegrator`.

    Each coordinate is the first axis of a particle of its own. Units are nm, ps, amu and kJ/mol.
    A `BrownianIntegrator` has positions only; say so of a `CustomIntegrator` that is overdamped.
    """
    with _OpenmmRun.setting_up():
        import openmm

        sample = make_integrator(*_with_units(1.0, 1.0, 1.0))
    is_overdamped = positions_only or isinstance(sample, openmm.BrownianIntegrator)
    return _OpenmmRun.subject((make_integrator, platform), ["v"] if is_overdamped else [])


def _with_units(kT: float, gamma: float, h: float) -> tuple[Any, Any, Any]:
    from openmm import unit

    kelvin = unit.kilojoule_per_mole / unit.MOLAR_GAS_CONSTANT_R
    return kT * kelvin, gamma / unit.picosecond, h * unit.picosecond


class _OpenmmRun(Adapter):
    library, source = "OpenMM", "rng"

    def set_up(self) -> None:
        import openmm

        # A closure over `self` would make a cycle through OpenMM, which is never collected.
        (make_integrator, platform), grad, rng = self.target, self.grad, self.rng

        def forces(state: Any) -> tuple[float, Floats]:
            x = _first_axis(state.getPositions(asNumpy=True))
            return float(grad.potential(x)), np.outer(-grad(x), FIRST_AXIS)

        system = openmm.System()
        for each in self.mass:
            system.addParticle(each)
        system.addForce(openmm.PythonForce(forces))
        parameters = _with_units(self.kT, self.gamma, self.h)

        def start() -> Any:
            integrator = make_integrator(*parameters)
            # Seed 0 would ask OpenMM to choose one.
            integrator.setRandomNumberSeed(int(rng.integers(1, 2**31)))
            return openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))

        self._start, self._context = start, start()
        self._context.setPositions(np.outer(self.x, FIRST_AXIS))
        self._context.setVelocities(np.outer(self.v, FIRST_AXIS))
        integrator = self._context.getIntegrator()
        self.set_h = integrator.setStepSize
        self.set_gamma = getattr(integrator, "setFriction", None)
        if hasattr(integrator, "setTemperature"):
            self.set_kT = lambda kT: integrator.setTemperature(_with_units(kT, 1.0, 1.0)[0])

    def step(self) -> Any:
        self._context.getIntegrator().step(1)
        state = self._context.getState(positions=True, velocities=True)
        x, v = state.getPositions(asNumpy=True), state.getVelocities(asNumpy=True)
        return (_first_axis(x), _first_axis(v)) if self.has_velocity else _first_axis(x)

    def restart(self) -> None:
        checkpoint = self._context.createCheckpoint()
        self._context = self._start()
        self._context.loadCheckpoint(checkpoint)


def _first_axis(quantity: Any) -> Floats:
    return np.asarray(quantity.value_in_unit(quantity.unit))[:, 0]
