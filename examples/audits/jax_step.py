"""A plain JAX step in float32, and two ways to audit it. Needs JAX."""

from functools import partial

import jax
import jax.numpy as jnp


@partial(jax.jit, static_argnames="grad")
def update(x, v, grad, h, gamma, mass, kT, normals):
    v = v - h / 2 * grad(x) / mass
    x = x + h / 2 * v
    v = jnp.exp(-gamma * h) * v + jnp.sqrt(-jnp.expm1(-2 * gamma * h) * kT / mass) * normals
    x = x + h / 2 * v
    return x, v - h / 2 * grad(x) / mass


def library_step(key, x, v, grad, h, gamma, mass, kT):
    return update(x, v, grad, h, gamma, mass, kT, jax.random.normal(key, x.shape))


def injected(x, v, grad, h, gamma, mass, kT, rng):
    """The normals come from the audit, which then reads the noise exactly."""
    return update(x, v, grad, h, gamma, mass, kT, rng.standard_normal(x.shape))


def keyed(x, v, grad, h, gamma, mass, kT, rng):
    """Only the key comes from the audit, which then samples JAX's own noise.

    Do not patch `jax.random.normal` instead: a function that is already compiled ignores the patch.
    """
    return library_step(jax.random.key(rng.integers(2**31)), x, v, grad, h, gamma, mass, kT)
