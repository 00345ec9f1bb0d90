"""JAX-MD's Langevin and Brownian dynamics as audit subjects. Needs the `jax-md` extra."""

import inspect
from functools import partial
from typing import Any

from kinverify.verify.auditing.adapters.jitted import JittedRun, KeyedSampler, Traced
from kinverify.verify.auditing.probe.loading import Code


def adapt(simulator: Code) -> Code:
    """`simulator(energy, shift, dt, kT, gamma)`, such as `simulate.nvt_langevin` or `brownian`.

    Each coordinate is a particle of its own, on a line.
    """
    with _JaxMdRun.setting_up():
        init, _ = simulator(lambda positions: positions.sum(), _shift, 1.0, 1.0, 1.0)
        has_momenta = "momenta" in inspect.signature(init).parameters
    return _JaxMdRun.subject(
        partial(_sampler, simulator, has_momenta), [] if has_momenta else ["v"]
    )


def _shift(positions: Any, displacement: Any, **unused: Any) -> Any:
    return positions + displacement


def _sampler(simulator: Code, has_momenta: bool, system: Traced) -> KeyedSampler:
    grad, h, gamma, mass, kT = system
    init, step = simulator(
        lambda positions, **unused: grad.potential(positions[:, 0]), _shift, h, kT, gamma
    )

    def start(key: Any, x: Any, v: Any) -> Any:
        momenta = {"momenta": (mass * v)[:, None]} if has_momenta else {}
        return init(key, x[:, None], mass=mass, **momenta)

    def read(state: Any) -> Any:
        x = state.position[:, 0]
        return (x, state.momentum[:, 0] / mass) if has_momenta else x

    # The state holds a key of its own.
    return KeyedSampler(start, lambda key, state: step(state), read)


class _JaxMdRun(JittedRun):
    library = "JAX-MD"
