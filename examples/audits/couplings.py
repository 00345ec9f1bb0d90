"""Couplings of two OBABO chains, right and wrong, to try `kinverify audit --scheme OBABO` on.

The arrays may have the shape (d,), or (pairs, d) under `--batch`.
"""

import numpy as np


def obabo(x, v, grad, h, gamma, mass, kT, normals):
    damping, spread = np.exp(-gamma * h / 2), np.sqrt(-np.expm1(-gamma * h) * kT / mass)
    v = damping * v + spread * normals[0] - h / 2 * grad(x) / mass
    x = x + h * v
    return x, damping * (v - h / 2 * grad(x) / mass) + spread * normals[1]


def shift_to_meet(x, v, x2, v2, grad, h, gamma, mass, kT):
    """What the second chain must add to the normals to land on the first, for a linear force."""
    spread = np.sqrt(-np.expm1(-gamma * h) * kT / mass)
    shift = np.zeros((2, *x.shape))
    target = obabo(x, v, grad, h, gamma, mass, kT, shift)
    shift[0] = (target[0] - obabo(x2, v2, grad, h, gamma, mass, kT, shift)[0]) / (h * spread)
    shift[1] = (target[1] - obabo(x2, v2, grad, h, gamma, mass, kT, shift)[1]) / spread
    return shift


def dot(first, second):
    return np.sum(first * second, axis=(0, -1))[..., None]


def reflect(normals, axis, rng):
    return normals - 2 * axis * dot(axis, normals) / np.maximum(dot(axis, axis), 1e-300)


def variant(otherwise=reflect, uniforms=np.random.Generator.random, boldness=1.0, copies=True):
    """The iterated one-shot coupling, unless an argument says otherwise."""

    def pair_step(x, v, x2, v2, grad, h, gamma, mass, kT, rng):
        system = grad, h, gamma, mass, kT
        normals = rng.standard_normal((2, *x.shape))
        shift = shift_to_meet(x, v, x2, v2, *system)
        log_ratio = -dot(shift, normals) - dot(shift, shift) / 2
        accepted = np.log(uniforms(rng, log_ratio.shape) / boldness) <= log_ratio
        normals2 = np.where(accepted, normals + shift, otherwise(normals, shift, rng))
        first, second = obabo(x, v, *system, normals), obabo(x2, v2, *system, normals2)
        return *first, *np.where(accepted & copies, first, second)

    return pair_step


one_shot = variant()
meets_to_rounding = variant(copies=False)
independent_redraw = variant(lambda normals, shift, rng: rng.standard_normal(normals.shape))
wrong_axis = variant(lambda normals, shift, rng: reflect(normals, shift * [1.0, -1.0], rng))
too_eager = variant(boldness=1e6)
shared_uniform = variant(uniforms=lambda rng, shape: rng.random())


def parts_after_meeting(x, v, x2, v2, grad, h, gamma, mass, kT, rng):
    if not np.array_equal(x, x2):
        return one_shot(x, v, x2, v2, grad, h, gamma, mass, kT, rng)
    first, second = rng.standard_normal((2, 2, *x.shape))
    system = grad, h, gamma, mass, kT
    return *obabo(x, v, *system, first), *obabo(x2, v2, *system, second)


def whole_horizon(x, v, x2, v2, grad, h, gamma, mass, kT, rng, n):
    """The non-Markovian coupling for a linear force: shift all the normals at least cost."""

    def end(x, v, normals):
        x, v = x + 0 * normals[..., 0, 0, :], v + 0 * normals[..., 0, 0, :]
        for step in np.moveaxis(normals, (-3, -2), (0, 1)):
            x, v = obabo(x, v, grad, h, gamma, mass, kT, step)
        return np.concatenate([x, v], axis=-1)

    count = 2 * n * len(x)
    normals = rng.standard_normal(count)
    ends = end(x, v, np.vstack([normals, normals + np.eye(count)]).reshape(-1, n, 2, len(x)))
    first, response = ends[0], (ends[1:] - ends[0]).T
    second = end(x2, v2, normals.reshape(n, 2, -1))
    shift = np.linalg.lstsq(response, first - second)[0]
    met = np.log(rng.random()) <= -shift @ normals - shift @ shift / 2
    second = first if met else second - 2 * response @ shift * (shift @ normals) / (shift @ shift)
    return *first.reshape(2, -1), *second.reshape(2, -1), met
