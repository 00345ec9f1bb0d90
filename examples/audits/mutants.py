"""Faulty integrators. Most have a fault of a kind that a public library has shipped.

Try one with `kinverify audit examples/audits/mutants.py:NAME --scheme SCHEME`.
"""

import copy

import numpy as np

# Name: the code, the scheme that it is meant to be, and words that its diagnosis must have.
MUTANTS = {}


def mutant(scheme, diagnosis):
    def register(code):
        MUTANTS[code.__name__] = code, scheme, diagnosis
        return code

    return register


def thermostat(v, friction_time, mass, kT, normals):
    spread = np.sqrt(-np.expm1(-2 * friction_time) * kT / mass)
    return np.exp(-friction_time) * v + spread * normals


def baoab(x, v, grad, h, gamma, mass, kT, normals):
    v = v - h / 2 * grad(x) / mass
    x = x + h / 2 * v
    v = thermostat(v, gamma * h, mass, kT, normals)
    x = x + h / 2 * v
    return x, v - h / 2 * grad(x) / mass


def obabo(x, v, grad, h, gamma, mass, kT, first, second):
    v = thermostat(v, gamma * h / 2, mass, kT, first) - h / 2 * grad(x) / mass
    x = x + h * v
    return x, thermostat(v - h / 2 * grad(x) / mass, gamma * h / 2, mass, kT, second)


@mutant("BAOAB", "kick that is not divided by the mass")
def kick_without_mass(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, lambda x: mass * grad(x), h, gamma, mass, kT, rng.normal(size=len(x)))


@mutant("OBABO", "the whole friction acts in every sub-step")
def whole_friction_in_each_half(x, v, grad, h, gamma, mass, kT, rng):
    return obabo(x, v, grad, h, 2 * gamma, mass, kT, *rng.normal(size=(2, len(x))))


@mutant("BAOAB", "friction that is not multiplied by the step")
def friction_without_step(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, grad, h, gamma / h, mass, kT, rng.normal(size=len(x)))


@mutant("BAOAB", "share noise (correlation 1)")
def coordinates_share_a_draw(x, v, grad, h, gamma, mass, kT, rng):
    normals = rng.normal(size=len(x))
    normals[-1] = normals[0]
    return baoab(x, v, grad, h, gamma, mass, kT, normals)


_unused_again = {}


@mutant("BAOAB", "consecutive steps share")
def steps_share_a_draw(x, v, grad, h, gamma, mass, kT, rng):
    normals = _unused_again.pop(len(x), None)
    if normals is None:
        normals = _unused_again[len(x)] = rng.normal(size=len(x))
    return baoab(x, v, grad, h, gamma, mass, kT, normals)


@mutant("BAOAB", "the noise is not centred")
def noise_off_centre(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, grad, h, gamma, mass, kT, rng.normal(0.01, size=len(x)))


@mutant("BAOAB", "the wrong letter: sub-step 4 (A) is B")
def wrong_letter(x, v, grad, h, gamma, mass, kT, rng):
    v = v - h / 2 * grad(x) / mass
    x = x + h / 2 * v
    v = thermostat(v, gamma * h, mass, kT, rng.normal(size=len(x)))
    return x, v - h * grad(x) / mass


@mutant("BAOAB", "the noise reaches x but not the returned v")
def noise_missing_from_velocity(x, v, grad, h, gamma, mass, kT, rng):
    noisy = baoab(x, v, grad, h, gamma, mass, kT, rng.normal(size=len(x)))
    return noisy[0], baoab(x, v, grad, h, gamma, mass, kT, 0)[1]


@mutant("BAOAB", "force multiplied by 0.239006: is a unit conversion missing?")
def missing_unit_conversion(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, lambda x: grad(x) / 4.184, h, gamma, mass, kT, rng.normal(size=len(x)))


@mutant("BAOAB", "BAOAB with the noise scaled by kT, not its square root")
def noise_scaled_by_temperature(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, grad, h, gamma, mass, kT**2, rng.normal(size=len(x)))


@mutant("BAOAB", "noise that is not divided by the square root of the mass")
def noise_without_mass(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, grad, h, gamma, mass, kT * mass, rng.normal(size=len(x)))


@mutant("BAOAB", "noise variance multiplied by 1.0201")
def noise_one_per_cent_large(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, grad, h, gamma, mass, kT, 1.01 * rng.normal(size=len(x)))


@mutant("BAOAB", "BAOAB with no friction")
def thermostat_forgotten(x, v, grad, h, gamma, mass, kT):
    return baoab(x, v, grad, h, 0, mass, kT, 0)


@mutant("BAOAB", "one mass for all the coordinates")
def first_mass_for_all(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, grad, h, gamma, mass[0], kT, rng.normal(size=len(x)))


@mutant("BAOAB", "the step multiplied by 0.5")
def half_the_step(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, grad, h / 2, gamma, mass, kT, rng.normal(size=len(x)))


@mutant("BAOAB", "the wrong sign on the force")
def uphill(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, lambda x: -grad(x), h, gamma, mass, kT, rng.normal(size=len(x)))


@mutant("BAOAB", "stale force in sub-step 5")
def stale_second_kick(x, v, grad, h, gamma, mass, kT, rng):
    at_start = grad(x)
    return baoab(x, v, lambda x: at_start, h, gamma, mass, kT, rng.normal(size=len(x)))


@mutant("OBABO", "one draw shared by its sub-steps")
def halves_share_a_draw(x, v, grad, h, gamma, mass, kT, rng):
    normals = rng.normal(size=len(x))
    return obabo(x, v, grad, h, gamma, mass, kT, normals, normals)


@mutant("BAOAB", "is not Gaussian")
def uniform_noise(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, grad, h, gamma, mass, kT, np.sqrt(3) * rng.uniform(-1, 1, len(x)))


@mutant("BAOAB", "the same at every call")
def seeded_at_every_call(x, v, grad, h, gamma, mass, kT):
    return baoab(x, v, grad, h, gamma, mass, kT, np.random.default_rng(7).normal(size=len(x)))


@mutant("BAOAB", "the generator reset or copied")
def generator_never_advances(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, grad, h, gamma, mass, kT, copy.deepcopy(rng).normal(size=len(x)))


@mutant("OBABO", "on the real generator")
def generator_rewound_between_halves(x, v, grad, h, gamma, mass, kT, rng):
    state = rng.bit_generator.state
    first = rng.normal(size=len(x))
    rng.bit_generator.state = state
    return obabo(x, v, grad, h, gamma, mass, kT, first, rng.normal(size=len(x)))


@mutant("BAOAB", "clipping")
def capped_force(x, v, grad, h, gamma, mass, kT, rng):
    capped = lambda x: np.clip(grad(x), -1e3, 1e3)  # noqa: E731
    return baoab(x, v, capped, h, gamma, mass, kT, rng.normal(size=len(x)))


@mutant("BAOAB", "under a non-linear force")
def extrapolated_force(x, v, grad, h, gamma, mass, kT, rng):
    """Exact whenever the force is linear."""
    guess = lambda y: 2 * grad((x + y) / 2) - grad(x)  # noqa: E731
    return baoab(x, v, guess, h, gamma, mass, kT, rng.normal(size=len(x)))


@mutant("BAOAB", "with noise, the step departs")
def force_linearised_in_the_noise(x, v, grad, h, gamma, mass, kT, rng):
    """Exact whenever the force is linear, and whenever the noise is 0."""
    quiet, _ = baoab(x, v, grad, h, gamma, mass, kT, 0)
    x, v = baoab(x, v, grad, h, gamma, mass, kT, rng.normal(size=len(x)))
    guess = 2 * grad((x + quiet) / 2) - grad(quiet)
    return x, v + h / 2 * (grad(x) - guess) / mass


@mutant("BAOAB", "wrong only at gamma h = 20, 100")
def friction_capped(x, v, grad, h, gamma, mass, kT, rng):
    return baoab(x, v, grad, h, min(gamma, 5 / h), mass, kT, rng.normal(size=len(x)))


@mutant("BAOAB", "centre of mass")
def centre_of_mass_stopped(x, v, grad, h, gamma, mass, kT, rng):
    v = v - mass @ v / mass.sum()
    return baoab(x, v, grad, h, gamma, mass, kT, rng.normal(size=len(x)))


_temperatures = {}


@mutant("BAOAB", "until kT changes")
def cache_forgets_temperature(x, v, grad, h, gamma, mass, kT, rng):
    kT = _temperatures.setdefault((h, gamma), kT)
    return baoab(x, v, grad, h, gamma, mass, kT, rng.normal(size=len(x)))


class Baoab:
    """A correct integrator that keeps its state, its force and its coefficients."""

    def __init__(self, x, v, grad, h, gamma, mass, kT, rng):
        self.x, self.v, self.grad, self.mass, self.rng = x, v, grad, mass, rng
        self.h, self.gamma, self.kT = h, gamma, kT
        self.gradient = grad(x)
        self.update()

    def update(self):
        self.damping = np.exp(-self.gamma * self.h)
        self.spread = np.sqrt((1 - self.damping**2) * self.kT / self.mass)

    def draw(self):
        return self.rng.standard_normal(len(self.x))

    def step(self):
        self.v -= self.h / 2 * self.gradient / self.mass
        self.x += self.h / 2 * self.v
        self.v = self.damping * self.v + self.spread * self.draw()
        self.x += self.h / 2 * self.v
        self.gradient = self.grad(self.x)
        self.v -= self.h / 2 * self.gradient / self.mass
        return self.x, self.v

    def set_h(self, h):
        self.h = h
        self.update()

    def set_gamma(self, gamma):
        self.gamma = gamma
        self.update()

    def set_kT(self, kT):
        self.kT = kT
        self.update()

    def restart(self):
        saved = self.x, self.v, self.grad, self.h, self.gamma, self.mass, self.kT, self.rng
        return type(self)(*saved)


@mutant("BAOAB", "after set_gamma(1.411), the noise does not follow")
class SetterForgetsNoise(Baoab):
    def set_gamma(self, gamma):
        self.gamma = gamma
        self.damping = np.exp(-gamma * self.h)


@mutant("BAOAB", "the change of kT is ignored")
class TemperatureChangeIgnored(Baoab):
    def set_kT(self, kT):
        self.kT = kT


@mutant("BAOAB", "a force that was never computed")
class FirstForceMissing(Baoab):
    def __init__(self, x, v, grad, h, gamma, mass, kT, rng):
        super().__init__(x, v, grad, h, gamma, mass, kT, rng)
        self.gradient = np.zeros_like(x)


@mutant("BAOAB", "after a restart, the noise is wrong")
class RestartRepeatsNoise(Baoab):
    saved = None

    def draw(self):
        self.last = super().draw() if self.saved is None else self.saved
        self.saved = None
        return self.last

    def restart(self):
        restarted = super().restart()
        restarted.saved = self.last
        return restarted


@mutant("BAOAB", "over three steps, the noise is wrong")
class SecondStepReusesNoise(Baoab):
    draws = 0

    def draw(self):
        self.draws += 1
        if self.draws != 2:
            self.last = super().draw()
        return self.last


@mutant("BAOAB", "over three steps")
class NoiseFades(Baoab):
    def step(self):
        state = super().step()
        self.spread *= 1 - 1e-7
        return state
