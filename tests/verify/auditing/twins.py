"""Right and wrong twins of samplers that are no plain splitting, in several styles.

Each entry of TWINS is the code, the audit's options, the verdict that is due, and words that the
first line of the report must have. The labels are model-labelled.
"""

import math
import random
from functools import partial

import numpy as np

from tests.verify.auditing.examples import example, mutants, steps

samplers = example("samplers")
TWINS = {}
FEW = {"samples": 30_000}


def twin(name, code, verdict, words="", **options):
    assert name not in TWINS
    TWINS[name] = code, options, verdict, words


def own(rng):
    return np.random.default_rng(rng.integers(2**62))


def keyed(step):
    """The same function, with noise that can be seeded but not injected."""

    def kinetic(x, v, grad, h, gamma, mass, kT, seed):
        return step(x, v, grad, h, gamma, mass, kT, np.random.default_rng(seed))

    return kinetic


def keyed_class(integrator):
    class Keyed(integrator):
        def __init__(self, rng, **rest):
            super().__init__(rng=own(rng), **rest)

    Keyed.__init__.__wrapped__ = integrator.__init__
    return Keyed


for name, verdict, words, options in [
    ("sampled_sghmc", "pass", "SGHMC", {"order": 1, **FEW}),
    ("sampled_sghmc_too_cold", "fail", "noise variance multiplied by 0.", {"order": 1, **FEW}),
    ("sampled_baoab_too_hot", "fail", "noise scaled by kT", {"scheme": "BAOAB", **FEW}),
    ("refresh_by_fraction", "pass", "OBAB", {"scheme": "OBAB"}),
    ("uniform_baoab", "pass", "BAOAB", {"scheme": "BAOAB", "noise": "uniform"}),
    ("uniform_baoab", "fail", "set noise to uniform", {"scheme": "BAOAB"}),
    ("brownian", "pass", "overdamped", {"scheme": "overdamped"}),
    ("brownian_drag_inverted", "fail", "drag in place of its inverse", {"scheme": "overdamped"}),
    ("ghmc", "pass", "OBAB-MH", {"scheme": "OBAB-MH"}),
    ("ghmc", "pass", "OBAB-MH", {}),
    ("ghmc", "pass", "Gibbs measure is kept", {"invariant": True, **FEW}),
    ("ghmc", "fail", "this is OBAB-MH, not OBAB", {"scheme": "OBAB"}),
    ("ghmc", "fail", "in the proposal, this is OBAB, not OBABO", {"scheme": "OBABO-MH"}),
    ("ghmc_always_accepts", "fail", "every proposal is accepted", {"scheme": "OBAB-MH"}),
    ("ghmc_always_accepts", "fail", "not kept", {"invariant": True, **FEW}),
    ("ghmc_always_accepts", "inconclusive", "accepts every proposal", {}),
    ("CarriedBath", "pass", "order 1", {"order": 1}),
    ("CarriedBath", "fail", "order 1, not 2", {"order": 2}),
    ("RestartDropsBath", "fail", "after a restart", {"order": 1}),
    ("CounterNoise", "pass", "BAOAB", {"scheme": "BAOAB", **FEW}),
    ("SeedShiftsTheStream", "fail", "1 step apart", {"scheme": "BAOAB", **FEW}),
]:
    twin(f"{name} {options}", getattr(samplers, name), verdict, words, **options)


# Positions only.
def ula(step=1.0, heat=1.0, draw=lambda rng, d: rng.standard_normal(d)):
    return lambda x, grad, h, rng: (
        x - step * h * grad(x) + np.sqrt(2 * heat * step * h) * draw(rng, len(x))
    )


def ula_in_place(x, grad, h, kT):
    x -= h * grad(x)
    x += np.random.normal(0, math.sqrt(2 * h * kT), len(x))


def overdamped_heun(x, grad, h, mass, kT, rng, heat=1.0):
    noise = rng.normal(0, np.sqrt(2 * heat * kT * h / mass))
    guess = x - h * grad(x) / mass + noise
    return x - h / 2 * (grad(x) + grad(guess)) / mass + noise


def sampled_overdamped_heun(heat):
    return lambda x, grad, h, mass, kT, rng: overdamped_heun(x, grad, h, mass, kT, own(rng), heat)


def preconditioned(power=0.5, source=lambda rng: rng):
    def step(x, grad, h, kT, rng):
        mobility = 1 / (1 + np.arange(len(x)) % 5)
        noise = np.sqrt(2 * h * kT) * mobility**power * source(rng).standard_normal(len(x))
        return x - h * mobility * grad(x) + noise

    return step


def tamed(x, grad, h, rng):
    pull = grad(x)
    return x - h * pull / (1 + h * np.abs(pull)) + np.sqrt(2 * h) * rng.standard_normal(len(x))


class Lm:
    def __init__(self, x, grad, h, gamma, kT, rng):
        self.x, self.grad, self.h, self.gamma, self.kT, self.rng = x, grad, h, gamma, kT, rng
        self.last = self.draw()

    def draw(self):
        return self.rng.standard_normal(len(self.x))

    def step(self):
        new, time = self.draw(), self.h / self.gamma
        self.x = self.x - time * self.grad(self.x) + np.sqrt(self.kT * time / 2) * (self.last + new)
        self.last = new
        return self.x

    def set_gamma(self, gamma):
        self.gamma = gamma

    def set_kT(self, kT):
        self.kT = kT


class LmForgets(Lm):
    def step(self):
        self.last = self.draw()
        return super().step()


class LmIgnoresTemperature(Lm):
    def set_kT(self, kT):
        pass


class LmStartsCold(Lm):
    def __init__(self, x, grad, h, gamma, kT, rng):
        super().__init__(x, grad, h, gamma, kT, rng)
        self.last = 0 * x


class ColdLm(Lm):
    def draw(self):
        return super().draw() / np.sqrt(2)


def sgld(x, grad, h, kT, rng):
    estimate = grad(x) + rng.standard_normal(len(x))
    return x - h * estimate + np.sqrt(2 * h * kT) * rng.standard_normal(len(x))


twin("ula", ula(), "pass", "overdamped, of weak order 1")
twin("ula in place", ula_in_place, "pass", "overdamped", scheme="overdamped")
twin(
    "ula with a built-in step", lambda x, grad, rng: ula()(x, grad, 0.02, rng), "pass", "overdamped"
)
twin("ula with h/2", ula(0.5), "pass", "overdamped")
twin("ula with h/2, named", ula(0.5), "fail", "convention with h/2", scheme="overdamped")
twin(
    "ula without its 2",
    ula(heat=0.5),
    "fail",
    "overdamped with the noise variance multiplied by 0.5",
)
twin("ula off by 1e-9", ula(heat=1 + 1e-9), "fail", "1 + 1e-09", scheme="overdamped")
twin("ula sampled", ula(draw=lambda rng, d: own(rng).normal(size=d)), "pass", "overdamped", **FEW)
twin("ula sharing a draw", ula(draw=lambda rng, d: rng.normal()), "fail", "share noise")
twin("ula is not LM", ula(), "fail", "this is overdamped, not LM", scheme="LM")
twin("overdamped Heun", overdamped_heun, "pass", "order 2", order=2)
twin(
    "overdamped Heun, hot", partial(overdamped_heun, heat=1.2), "fail", "1.2 times the right noise"
)
twin("overdamped Heun, sampled", sampled_overdamped_heun(1), "pass", "order 2", order=2, **FEW)
twin("overdamped Heun, sampled, hot", sampled_overdamped_heun(1.2), "fail", "variance", **FEW)
twin("preconditioned", preconditioned(), "inconclusive", "a preconditioner of its own")
twin("preconditioned, sampled", preconditioned(source=own), "inconclusive", "preconditioner", **FEW)
twin("preconditioned, bias", preconditioned(), "pass", "right to 0.01", bias=0.01)
twin("preconditioned, named", preconditioned(), "fail", "departs", scheme="overdamped")
twin("preconditioned, noise too", preconditioned(power=1), "fail", "does not tend")
twin("tamed", tamed, "inconclusive", "not an affine map")
twin("LM", Lm, "pass", "LM", scheme="LM")
twin("LM unnamed", Lm, "pass", "LM")
twin("LM sampled", keyed_class(Lm), "pass", "LM", **FEW)
twin("LM forgets", LmForgets, "fail", "is each draw carried", scheme="LM")
twin(
    "LM forgets, sampled",
    keyed_class(LmForgets),
    "fail",
    "is each draw carried",
    scheme="LM",
    **FEW,
)
twin("LM forgets, unnamed", LmForgets, "fail", "0.5", order=1)
twin("LM setter", LmIgnoresTemperature, "fail", "set_kT", scheme="LM")
twin("LM setter, sampled", keyed_class(LmIgnoresTemperature), "fail", "set_kT", scheme="LM", **FEW)
twin("LM starts cold, named", LmStartsCold, "fail", "missing at the start", scheme="LM")
twin("LM starts cold, sampled", keyed_class(LmStartsCold), "fail", "at the start", scheme="LM")
twin("LM is cold", ColdLm, "fail", "LM with the noise variance multiplied by 0.5", scheme="LM")
twin("SGLD", sgld, "inconclusive", "stochastic gradient", order=1)
twin("SGLD, named", sgld, "fail", "departs from overdamped", scheme="overdamped")
twin("LM starts cold", LmStartsCold, "fail", "missing at the start", order=1)


# Metropolis.
def low(rng, log_ratio):
    return rng.random() < np.exp(log_ratio)


def mala(ratio=lambda fall, hastings, kT: (fall + hastings) / kT, test=low, back=None, source=None):
    def step(x, U, grad, h, gamma, mass, kT, rng):
        rng, time = source(rng) if source else rng, h / (gamma * mass)
        y = x - time * grad(x) + np.sqrt(2 * kT * time) * rng.normal(size=x.shape)
        forth = (y - x + time * grad(x)) ** 2 - (x - y + time * grad(x if back else y)) ** 2
        passes = test(rng, ratio(U(x) - U(y), np.sum(forth / (4 * time), -1), kT))
        return np.where(np.asarray(passes)[..., None], y, x)

    return step


def adjusted(word, flip=-1, kinetic=lambda v, mass: mass @ v**2 / 2, source=None, refreshed=True):
    """A word in A, B and O. Inside the proposal, only the kicks count as work."""
    first, last = len(word) - len(word.lstrip("O")), len(word.rstrip("O"))

    def step(x, v, U, grad, h, gamma, mass, kT, rng):
        rng, given, work = source(rng) if source else rng, v, 0.0
        for place, letter in enumerate([*word, None]):
            if place == first:
                start = x, v if refreshed else given
            if place == last and rng.uniform() >= np.exp((U(start[0]) - U(x) - work) / kT):
                x, v = start[0], flip * start[1]
            t = h / max(1, word.count(letter or "-"))
            if letter == "A":
                x = x + t * v
            elif letter == "B":
                kicked = v - t * grad(x) / mass
                v, work = kicked, work + kinetic(kicked, mass) - kinetic(v, mass)
            elif letter == "O":
                v = mutants.thermostat(v, gamma * t, mass, kT, rng.standard_normal(len(x)))
        return x, v

    return step


class CachingMala:
    def __init__(self, x, U, grad, h, rng):
        self.x, self.U, self.grad, self.h, self.rng = x, U, grad, h, rng
        self.energy, self.pull = U(x), grad(x)

    def step(self):
        x, h = self.x, self.h
        y = x - h * self.pull + np.sqrt(2 * h) * self.rng.standard_normal(len(x))
        energy, pull = self.U(y), self.grad(y)
        hastings = np.sum((y - x + h * self.pull) ** 2 - (x - y + h * pull) ** 2) / (4 * h)
        if math.log(self.rng.random()) < self.energy - energy + hastings:
            self.x, self.energy, self.pull = y, energy, pull
        else:
            self.rejected(energy)
        return self.x

    def rejected(self, energy):
        pass


class KeepsRejectedEnergy(CachingMala):
    def rejected(self, energy):
        self.energy = energy


def random_walk(temperature):
    def step(x, U, h, kT, rng):
        y = x + np.sqrt(h * kT / len(x)) * rng.standard_normal(len(x))
        return y if rng.random() < np.exp((U(x) - U(y)) / (temperature * kT)) else x

    return step


def hmc(x, U, grad, h, kT, seed):
    rng, y = np.random.default_rng(seed), x
    p = start = np.sqrt(kT) * rng.standard_normal(len(x))
    for _ in range(3):
        p = p - h / 2 * grad(y)
        y = y + h * p
        p = p - h / 2 * grad(y)
    return y if rng.exponential() > (U(y) - U(x) + (p @ p - start @ start) / 2) / kT else x


def mala_by_coordinate(x, U, grad, h, kT, rng):
    y = x - h * grad(x) + np.sqrt(2 * kT * h) * rng.standard_normal(len(x))
    hastings = np.sum((y - x + h * grad(x)) ** 2 - (x - y + h * grad(y)) ** 2) / (4 * h)
    return np.where(rng.random(len(x)) < np.exp((U(x) - U(y) + hastings) / kT), y, x)


def barker(rng, log_ratio):
    return rng.random() < 1 / (1 + np.exp(-log_ratio))


for name, test in {
    "plainly": low,
    "only uphill": lambda rng, r: r >= 0 or rng.uniform() <= math.exp(r),
    "by one minus": lambda rng, r: np.log1p(-rng.random()) < r,
    "by an exponential": lambda rng, r: rng.exponential() > -r,
    "by a coin": lambda rng, r: rng.binomial(1, min(1, np.exp(r))) == 1,
    "by choice": lambda rng, r: rng.choice([True, False], p=[p := min(1, np.exp(r)), 1 - p]),
}.items():
    twin(f"MALA, tested {name}", mala(test=test), "pass", "MALA", scheme="MALA")
for name, (ratio, words) in {
    "without Hastings": (lambda f, q, kT: f / kT, "the Hastings term is missing"),
    "with Hastings reversed": (lambda f, q, kT: (f - q) / kT, "the Hastings term is upside down"),
    "with Hastings doubled": (lambda f, q, kT: (f + 2 * q) / kT, "it is multiplied by 2"),
    "at unit temperature": (lambda f, q, kT: f + q, "wrong temperature"),
    "with U at unit temperature": (lambda f, q, kT: f + q / kT, "wrong temperature"),
    "upside down": (lambda f, q, kT: -(f + q) / kT, "upside down"),
    "off by 1e-9": (lambda f, q, kT: (1 + 1e-9) * (f + q) / kT, "1 + 1e-09"),
    "shifted by 1e-9": (lambda f, q, kT: (f + q) / kT + 1e-9, ""),
}.items():
    twin(f"MALA {name}", mala(ratio), "fail", words, scheme="MALA")
    twin(f"MALA {name}, invariant", mala(ratio), "fail", words, invariant=True, samples=5000)
without_hastings = partial(mala, lambda f, q, kT: f / kT)
twin("MALA unnamed", mala(), "pass", "MALA")
twin("MALA unnamed, without Hastings", without_hastings(), "fail", "Hastings term is missing")
twin(
    "MALA with the wrong way back",
    mala(back=True),
    "fail",
    "does not match the proposal",
    scheme="MALA",
)
twin("MALA sampled", mala(source=own), "pass", "MALA", scheme="MALA", **FEW)
twin("MALA sampled, unnamed", mala(source=own), "inconclusive", "accept-reject")
twin(
    "MALA sampled, without Hastings",
    without_hastings(source=own),
    "fail",
    "missing",
    scheme="MALA",
    **FEW,
)
twin(
    "MALA with another uniform",
    mala(test=lambda _, r: low(random, r)),
    "pass",
    "MALA",
    scheme="MALA",
    **FEW,
)
twin(
    "MALA on the global generator",
    mala(source=lambda _: np.random),
    "pass",
    "MALA",
    scheme="MALA",
    **FEW,
)
twin("MALA never accepts", mala(test=lambda rng, r: False), "fail", "never", invariant=True, **FEW)
for words, test in {
    "the wrong way round": lambda rng, r: rng.random() > np.exp(r),
    "logarithm missing": lambda rng, r: rng.random() < r,
}.items():
    twin(f"MALA, {words}", mala(test=test), "fail", words, scheme="MALA", **FEW)
twin("MALA by coordinate", mala_by_coordinate, "fail", "each one tested by itself", scheme="MALA")
unscaled = mala(lambda f, q, kT: f + q / kT, source=own)
twin(
    "MALA sampled, U at unit temperature",
    unscaled,
    "fail",
    "potential is not divided by kT",
    scheme="MALA",
)
twin("Barker", mala(test=barker), "fail", "Barker", scheme="MALA")
twin("Barker, unnamed", mala(test=barker), "inconclusive", "in balance")
twin("Barker, invariant", mala(test=barker), "pass", "kept", invariant=True, **FEW)
twin("MALA caching", CachingMala, "pass", "MALA", scheme="MALA")
twin("MALA caching wrongly", KeepsRejectedEnergy, "fail", "after a rejection", scheme="MALA")
batched = mala(test=lambda rng, r: rng.random(len(r)) < np.exp(r))
twin("MALA in a batch", batched, "pass", "MALA", scheme="MALA", batch=4)
twin("MALA in a batch, one uniform", mala(), "fail", "share one uniform", scheme="MALA", batch=4)
for word in ("OBABO", "BABO", "BAB", "OABAO", "BAOAB", "OBAOABO"):
    twin(f"{word}-MH", adjusted(word), "pass", f"{word}-MH", scheme=f"{word}-MH")
for word in ("OBAB", "OBABO"):
    twin(f"{word}-MH, no flip", adjusted(word, flip=1), "fail", "not flipped", scheme=f"{word}-MH")
massless = adjusted("OBABO", kinetic=lambda v, mass: v @ v / 2)
twin("kinetic energy without mass", massless, "fail", "kinetic energy", scheme="OBABO-MH")
twin("kinetic energy without mass, invariant", massless, "fail", "", invariant=True, **FEW)
twin(
    "refresh lost",
    adjusted("OBAB", refreshed=False),
    "fail",
    "before the refresh",
    scheme="OBAB-MH",
)
twin(
    "OBABO-MH sampled", adjusted("OBABO", source=own), "pass", "OBABO-MH", scheme="OBABO-MH", **FEW
)
twin(
    "no flip, sampled",
    adjusted("OBAB", 1, source=own),
    "fail",
    "not flipped",
    scheme="OBAB-MH",
    **FEW,
)
twin(
    "no flip, sampled, invariant",
    adjusted("OBAB", 1, source=own),
    "fail",
    "not kept",
    invariant=True,
)
for word in ("OABAO", "ABAO"):
    twin(f"{word}-MH sampled, invariant", adjusted(word, source=own), "pass", invariant=True, **FEW)
    unflipped = adjusted(word, 1, source=own)
    twin(f"{word}-MH, no flip, invariant", unflipped, "fail", "not kept", invariant=True)
twin(
    "flip of the velocity before the refresh, invariant",
    adjusted("OBAB", source=own, refreshed=False),
    "fail",
    "not kept",
    invariant=True,
)
half_refresh_lost = adjusted("OABAO", source=own, refreshed=False)
twin("half a refresh lost, invariant", half_refresh_lost, "fail", "not kept", invariant=True)
twin("OBAB-MH without friction", adjusted("OBAB"), "pass", "OBAB-MH", scheme="OBAB-MH", gamma=0)


# Any kernel.
def andersen(x, v, grad, h, gamma, mass, kT, rng):
    x, v = mutants.baoab(x, v, grad, h, 0, mass, kT, 0)
    fresh = np.sqrt(kT / mass) * rng.standard_normal(len(x))
    return x, np.where(rng.random(len(x)) < -np.expm1(-gamma * h), fresh, v)


def hotter(step, heat):
    return lambda x, v, grad, h, gamma, mass, kT, rng: step(
        x, v, grad, h, gamma, mass, heat * kT, rng
    )


twin("random walk", random_walk(1), "pass", "kept", invariant=True, **FEW)
twin("random walk, unasked", random_walk(1), "inconclusive", "invariance test")
twin("random walk, hot", random_walk(2), "fail", "not kept", invariant=True)
twin("HMC", hmc, "pass", "kept", invariant=True, **FEW)
twin("identity", lambda x, U: x, "fail", "never move", invariant=True, **FEW)
twin("Andersen", andersen, "inconclusive", "jumps", order=1)
twin("BAOAB is not invariant", steps.baoab, "fail", "set bias", invariant=True, **FEW)
twin("BAOAB has no bias", steps.baoab, "pass", "right to 0.001", invariant=True, bias=0.001)
twin("BAOAB has a bias", hotter(steps.baoab, 1.002), "fail", "1.002", invariant=True, bias=0.001)
twin(
    "SGHMC has no bias", samplers.sampled_sghmc, "pass", "right to 0.05", invariant=True, bias=0.05
)
twin("SGHMC has a bias", hotter(samplers.sampled_sghmc, 1.1), "fail", "stationary", bias=0.05)
twin("LM has no bias", Lm, "pass", "right to 0.01", bias=0.01)
twin(
    "a carried bath has no bias",
    keyed_class(samplers.CarriedBath),
    "pass",
    "right to 0.1",
    bias=0.1,
)


# Memory, half-step velocities and random steps.
class Bbk:
    heat = 1.0

    def __init__(self, x, v, grad, h, gamma, mass, kT, rng):
        self.x, self.v, self.grad, self.mass, self.rng = x, v, grad, mass, rng
        self.h, self.gamma, self.kT = h, gamma, kT
        self.normals = self.draw()

    def draw(self):
        return self.rng.standard_normal(len(self.x))

    def half_kick(self):
        spread = np.sqrt(self.heat * self.gamma * self.h * self.kT / (2 * self.mass))
        return spread * self.normals - self.h / 2 * self.grad(self.x) / self.mass

    def step(self):
        self.w = (1 - self.gamma * self.h / 2) * self.v + self.half_kick()
        self.x, self.normals = self.x + self.h * self.w, self.draw()
        self.v = (self.w + self.half_kick()) / (1 + self.gamma * self.h / 2)
        return self.x, self.v

    def set_h(self, h):
        self.h = h

    def set_gamma(self, gamma):
        self.gamma = gamma

    def restart(self):
        pass


class HotBbk(Bbk):
    heat = 2.0


class BbkRedraws(Bbk):
    def restart(self):
        self.normals = self.draw()


class BbkKeepsFriction(Bbk):
    def set_gamma(self, gamma):
        pass


class BbkSlips(Bbk):
    count = 0

    def step(self):
        self.count += 1
        self.v = self.v * (1 + 1e-3 * (self.count == 50))
        return super().step()


class UniformBbk(Bbk):
    def draw(self):
        return self.rng.uniform(-(3**0.5), 3**0.5, len(self.x))


class HalfStepBbk(Bbk):
    def step(self):
        return super().step()[0], self.w


class HotBath(samplers.CarriedBath):
    def __init__(self, x, v, grad, h, gamma, mass, kT, rng):
        super().__init__(x, v, grad, h, gamma, mass, 2 * kT, rng)


class BathWithoutFirstForce(samplers.CarriedBath):
    def __init__(self, x, v, grad, h, gamma, mass, kT, rng):
        super().__init__(x, v, grad, h, gamma, mass, kT, rng)
        self.acceleration += grad(x) / mass


class LeapfrogGjf:
    """Grønbech-Jensen and Farago's half-step velocity, which carries a draw."""

    def __init__(self, x, v, grad, h, gamma, mass, kT, rng):
        self.x, self.u, self.force, self.h = x, v, lambda x: -grad(x) / mass, h
        self.draw = lambda: rng.normal(0, np.sqrt(2 * gamma * h * kT / mass))
        self.b, self.a = 1 / (1 + gamma * h / 2), (2 - gamma * h) / (2 + gamma * h)
        self.last = self.draw()

    def step(self):
        new, root = self.draw(), np.sqrt(self.b)
        self.u = self.a * self.u + root * (self.h * self.force(self.x) + (self.last + new) / 2)
        self.x, self.last = self.x + root * self.h * self.u, new
        return self.x, self.u


def leapfrog(x, v, grad, h, gamma, mass, kT, rng):
    v = v - h * grad(x) / mass
    after = mutants.thermostat(v, gamma * h, mass, kT, rng.standard_normal(len(x)))
    return x + h / 2 * (v + after), after


def midpoint(when=lambda rng: rng.random(), shared=True, source=None):
    """The randomised midpoint method for the overdamped diffusion."""

    def step(x, grad, h, kT, rng):
        rng = source(rng) if source else rng
        u, (first, second, other) = when(rng), rng.standard_normal((3, len(x)))
        early, late = np.sqrt(2 * kT * u * h), np.sqrt(2 * kT * (1 - u) * h)
        middle = x - u * h * grad(x) + early * (first if shared else other)
        return x - h * grad(middle) + early * first + late * second

    return step


def kinetic_midpoint(x, v, grad, h, gamma, mass, kT, rng):
    """Shen and Lee's, as two force-free flights with a kick between them."""
    from tests.verify.auditing.styles import _free_flight

    early = h * rng.uniform()
    y, w = _free_flight(x, v, early, gamma, mass, kT, rng)
    pulled = y - (early + np.expm1(-gamma * early) / gamma) / gamma * grad(x) / mass
    return _free_flight(y, w - h * grad(pulled) / mass, h - early, gamma, mass, kT, rng)


half = {"velocities": "half-step"}


class ColouredBath:
    def __init__(self, x, v, grad, h, gamma, mass, kT, rng):
        self.x, self.v, self.grad, self.h, self.gamma, self.mass = x, v, grad, h, gamma, mass
        self.draw = lambda: np.sqrt(kT / mass) * rng.standard_normal(len(x))
        self.bath = self.draw()

    def step(self):
        h, gamma = self.h, self.gamma
        self.v = self.v + h * (gamma * self.bath - self.grad(self.x) / self.mass)
        self.x = self.x + h * self.v
        kept = np.exp(-gamma * h)
        self.bath = kept * self.bath - h * gamma * self.v + np.sqrt(1 - kept**2) * self.draw()
        return self.x, self.v


class TwoBaths(ColouredBath):
    def step(self):
        kept = np.exp(-self.gamma * self.h)
        self.v = kept * self.v + np.sqrt(1 - kept**2) * self.draw()
        return super().step()


class FrozenForce(samplers.CarriedBath):
    def __init__(self, x, v, grad, h, gamma, mass, kT, rng):
        force = grad(x)
        super().__init__(x, v, lambda _: force, h, gamma, mass, kT, rng)


twin("frozen force", FrozenForce, "inconclusive", "is a force never refreshed", order=1)
twin("two baths", TwoBaths, "inconclusive", "hidden variable", order=1)
twin("coloured bath, bias", ColouredBath, "inconclusive", "no kernel to read", bias=0.05, **FEW)
twin("coloured bath", ColouredBath, "inconclusive", "hidden variable", order=1)
twin("coloured bath, named", ColouredBath, "fail", "", scheme="BBK")
twin("BBK", Bbk, "pass", "BBK, of weak order 1", scheme="BBK")
twin("BBK unnamed", Bbk, "pass", "BBK")
twin("BBK sampled", keyed_class(Bbk), "pass", "BBK", scheme="BBK", **FEW)
twin("BBK uniform", UniformBbk, "pass", "BBK", scheme="BBK", noise="uniform")
twin("BBK hot", HotBbk, "fail", "BBK with the noise variance multiplied by 2", scheme="BBK")
twin("BBK redraws", BbkRedraws, "fail", "after a restart", scheme="BBK")
twin("BBK redraws, sampled", keyed_class(BbkRedraws), "fail", "after a restart", order=1, **FEW)
twin("BBK setter", BbkKeepsFriction, "fail", "set_gamma", scheme="BBK")
twin("BBK slips late", BbkSlips, "fail", "step 50", scheme="BBK")
twin("bath, sampled", keyed_class(samplers.CarriedBath), "pass", "order 1", order=1, **FEW)
twin("bath, hot", HotBath, "fail", "2 times the right noise variance", order=1)
twin("bath, hot, sampled", keyed_class(HotBath), "fail", "times the right variance", order=1, **FEW)
twin(
    "bath dropped, sampled",
    keyed_class(samplers.RestartDropsBath),
    "fail",
    "restart",
    order=1,
    **FEW,
)
twin("bath without a first force", BathWithoutFirstForce, "fail", "never computed", order=1)
twin("leapfrog", leapfrog, "pass", "BAOAB, of weak order 2", scheme="BAOAB", **half)
twin("leapfrog, by its order", leapfrog, "pass", "order 2", order=2, **half)
twin("leapfrog, hot", hotter(leapfrog, 1.01), "fail", "noise", scheme="BAOAB", **half)
twin(
    "on-site, said to be half-step",
    steps.baoab,
    "fail",
    "not BAOAB with half",
    scheme="BAOAB",
    **half,
)
twin("leapfrog GJF", LeapfrogGjf, "pass", "GJF", scheme="GJF", **half)
twin("leapfrog GJF, unsaid", LeapfrogGjf, "fail", "set the velocities to half-step", scheme="GJF")
twin("leapfrog BBK", HalfStepBbk, "pass", "BBK", scheme="BBK", **half)
twin("midpoint", midpoint(), "pass", "order 2", order=2)
twin("midpoint by coordinate", midpoint(lambda rng: rng.random(1)), "pass", "order 2", order=2)
twin("midpoint, early", midpoint(lambda rng: rng.random() / 2), "fail", "order 1, not 2", order=2)
twin("midpoint, other noise", midpoint(shared=False), "fail", "order 1, not 2", order=2)
twin("midpoint, sampled", midpoint(source=own), "pass", "order 1 or more", order=1, **FEW)
twin(
    "midpoint, sampled, order 2",
    midpoint(source=own),
    "inconclusive",
    "cannot show 2",
    order=2,
    **FEW,
)
twin("kinetic midpoint", kinetic_midpoint, "pass", "order", order=2)
twin(
    "kinetic midpoint, hot",
    hotter(kinetic_midpoint, 1.1),
    "fail",
    "1.1 times the right noise",
    order=1,
)


# Sampled noise on a method that is no splitting.
def heun_with_late_noise(x, v, grad, h, gamma, mass, kT, rng):
    x, v = steps.heun(x, v, grad, h, gamma, mass, 0, rng)
    return x, v + rng.normal(0, np.sqrt(2 * gamma * h * kT / mass))


def signs(x, v, grad, h, gamma, mass, kT, rng):
    return mutants.baoab(x, v, grad, h, gamma, mass, kT, rng.choice([-1, 1], len(x)))


twin("Heun sampled", keyed(steps.heun), "pass", "order 2", order=2, **FEW)
twin("Heun sampled, hot", keyed(hotter(steps.heun, 1.2)), "fail", "variance", **FEW)
twin(
    "Heun sampled, late noise",
    keyed(heun_with_late_noise),
    "fail",
    "order 1, not 2",
    order=2,
    **FEW,
)
twin(
    "signs are not uniform",
    signs,
    "fail",
    "neither uniform",
    scheme="BAOAB",
    noise="uniform",
    **FEW,
)


# Seeds and zero friction.
def seeded_by(key):
    class Counter(samplers.CounterNoise):
        def key(self):
            return key(self.seed, self.count)

    return Counter


def seed_for_each_coordinate(x, v, grad, h, gamma, mass, kT, seed):
    normals = [random.Random(seed + index).gauss(0, 1) for index in range(len(x))]
    return mutants.baoab(x, v, grad, h, gamma, mass, kT, np.array(normals))


def divides_by_friction(x, v, grad, h, gamma, mass, kT, rng):
    return steps.baoab(x, v, grad, h, 1 / (1 / gamma), mass, kT, rng)


def wrong_without_friction(x, v, grad, h, gamma, mass, kT, rng):
    return steps.baoab(x, v, grad, h, gamma or 1.0, mass, kT, rng)


named = {"scheme": "BAOAB", "samples": 5000}
twin(
    "seeds 1000 steps apart",
    seeded_by(lambda s, n: 1000 * s + n),
    "fail",
    "1000 steps apart",
    scheme="BAOAB",
)
twin("seeds halved", seeded_by(lambda s, n: [s // 2, n]), "fail", "all of the seed", **named)
twin("seeds mixed by xor", seeded_by(lambda s, n: s ^ n), "fail", "share their noise", **named)
twin("seed ignored", seeded_by(lambda s, n: n), "fail", "seed ignored", **named)
twin(
    "seed for each coordinate",
    seed_for_each_coordinate,
    "fail",
    "other coordinates",
    dimension=4,
    **named,
)
twin("seed for each call", keyed(steps.baoab), "pass", "BAOAB", **named)
twin("no friction", steps.baoab, "pass", "BAOAB", scheme="BAOAB", gamma=0)
twin("no friction, Heun", steps.heun, "pass", "order 2", gamma=0)
twin("no friction, BBK", Bbk, "pass", "BBK", scheme="BBK", gamma=0)
twin(
    "divides by friction", divides_by_friction, "fail", "ZeroDivisionError", scheme="BAOAB", gamma=0
)
twin("wrong without friction", wrong_without_friction, "fail", "departs", scheme="BAOAB", gamma=0)


# The faults of public libraries again, in classes whose noise cannot be injected.
for name in (
    "SetterForgetsNoise",
    "TemperatureChangeIgnored",
    "FirstForceMissing",
    "RestartRepeatsNoise",
    "SecondStepReusesNoise",
):
    twin(f"{name}, sampled", keyed_class(getattr(mutants, name)), "fail", scheme="BAOAB", **FEW)


class StatefulHeun(mutants.Baoab):
    def step(self):
        system = self.grad, self.h, self.gamma, self.mass, self.kT
        self.x, self.v = steps.heun(self.x, self.v, *system, self.rng)
        return self.x, self.v

    def restart(self):
        pass


class HeunIgnoresTemperature(StatefulHeun):
    def set_kT(self, kT):
        pass


class HeunRewinds(StatefulHeun):
    def step(self):
        self.saved = self.rng.bit_generator.state
        return super().step()

    def restart(self):
        self.rng.bit_generator.state = self.saved


class AdamsBashforth(StatefulHeun):
    """Its first step is Euler's."""

    last = None

    def step(self):
        slope = np.array([self.v, -self.grad(self.x) / self.mass - self.gamma * self.v])
        dx, dv = self.h * (slope if self.last is None else 1.5 * slope - 0.5 * self.last)
        noise = self.rng.normal(0, np.sqrt(2 * self.gamma * self.h * self.kT / self.mass))
        self.x, self.v, self.last = self.x + dx, self.v + dv + noise, slope
        return self.x, self.v


def heun_drawing(draw):
    class Source:
        def __init__(self, rng):
            self.standard_normal = partial(draw, rng)

    return keyed(lambda *state: steps.heun(*state[:-1], Source(state[-1])))


twin("stateful Heun, sampled", keyed_class(StatefulHeun), "pass", "order 2", order=2, **FEW)
twin("multistep", AdamsBashforth, "pass", "order 2", order=2)
twin("its setter", keyed_class(HeunIgnoresTemperature), "fail", "set_kT", order=2, **FEW)
twin("its restart", keyed_class(HeunRewinds), "fail", "after a restart", order=2, **FEW)
twin("its restart, injected", HeunRewinds, "fail", "after a restart", order=2)
for name, (draw, words) in {
    "one draw for all": (lambda rng, d: np.full(d, rng.normal()), "share noise"),
    "off centre": (lambda rng, d: rng.normal(0.1, 1, d), "not centred"),
}.items():
    twin(f"Heun sampled, {name}", heun_drawing(draw), "fail", words, **FEW)
