"""What the adapters of JAX libraries share: a keyed step in float64, compiled once a size."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.adapters.base import Adapter
from kinverify.verify.auditing.probe.settings import Gradient


@dataclass(frozen=True)
class KeyedSampler:
    """A library's sampler for one system."""

    # From a key, x and v.
    start: Callable[[Any, Any, Any], Any]
    # From a key and a state.
    step: Callable[[Any, Any], Any]
    # The x, or the x and v, of a state.
    read: Callable[[Any], Any]


class Traced(NamedTuple):
    """A system while JAX traces it."""

    grad: Gradient
    h: Any
    gamma: Any
    mass: Any
    kT: Any

    @staticmethod
    def of(arrays: list[Any]) -> "Traced":
        return Traced(Gradient(*arrays[:3]), *arrays[3:])


def as_arrays(run: Adapter) -> list[Floats]:
    """Arrays throughout, so that one compilation serves every setting.

    They are copies: JAX remembers an array that other code has traced in single precision.
    """
    grad = run.grad
    cubic = np.zeros_like(run.mass) if grad.cubic is None else grad.cubic
    parts = grad.hessian, grad.centre, cubic, run.h, run.gamma, run.mass, run.kT
    return [np.array(part) for part in parts]


@lru_cache(maxsize=8)
def _compiled(make: Callable[[Traced], KeyedSampler]) -> tuple[Any, Any]:
    import jax

    def start(system: Any, seed: Any, x: Any, v: Any) -> Any:
        key, first = jax.random.split(jax.random.PRNGKey(seed))
        return key, make(Traced.of(system)).start(first, x, v)

    def step(system: Any, key: Any, state: Any) -> Any:
        key, fresh = jax.random.split(key)
        sampler = make(Traced.of(system))
        state = sampler.step(fresh, state)
        return key, state, jax.numpy.asarray(sampler.read(state))

    return jax.jit(start), jax.jit(step)


class JittedRun(Adapter):
    """Its target makes a `KeyedSampler` from a `Traced` system."""

    source = "seed"

    def set_up(self) -> None:
        import jax

        self._system = as_arrays(self)
        start, self._step = _compiled(self.target)
        with jax.enable_x64(True):
            self._key, self._state = start(self._system, self.seed, self.x, self.v)

    def step(self) -> Floats:
        import jax

        with jax.enable_x64(True):
            self._key, self._state, visible = self._step(self._system, self._key, self._state)
        return np.asarray(visible)
