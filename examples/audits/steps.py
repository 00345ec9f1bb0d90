"""Step functions to try `kinverify audit` on."""

import numpy as np


def baoab(x, v, grad, h, gamma, mass, kT, rng):
    damping = np.exp(-gamma * h)
    v = v - h / 2 * grad(x) / mass
    x = x + h / 2 * v
    v = damping * v + np.sqrt((1 - damping**2) * kT / mass) * rng.standard_normal(len(x))
    x = x + h / 2 * v
    return x, v - h / 2 * grad(x) / mass


def too_hot(x, v, grad, h, gamma, mass, kT, rng):
    """Right at kT = 1, where most tests are run."""
    return baoab(x, v, grad, h, gamma, mass, kT**2, rng)


def heun(x, v, grad, h, gamma, mass, kT, rng):
    """A second-order method that is no splitting."""
    noise = np.sqrt(2 * gamma * h * kT / mass) * rng.standard_normal(len(x))
    pull = -grad(x) / mass - gamma * v
    x_guess, v_guess = x + h * v, v + h * pull + noise
    pull_after = -grad(x_guess) / mass - gamma * v_guess
    return x + h / 2 * (v + v_guess), v + h / 2 * (pull + pull_after) + noise
