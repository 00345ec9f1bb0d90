"""Exact values: the one-shot sum, the float grid, start-up, and growth with the input."""

import math
import warnings
from collections.abc import Iterator
from functools import partial, reduce
from operator import add

import mpmath
import numpy as np
import scipy.linalg

from benchmarks.harness import Comparison, best_seconds, command_seconds
from kinverify import exact, mixing
from kinverify.numeric.grid.api import exact_grid

STEPS = 10**6
LOOP_STEPS = 50_000
GRID_POINTS = 10**6
LOOP_POINTS = 5_000

# gamma, h, the curvatures and each mode's gap, each run for STEPS steps.
ONE_SHOT_CASES = {
    "no sign change": ("3", "1e-5", "1", "1,0"),
    "one sign change": ("3", "1e-5", "1", "1,-4"),
    "3 sign changes": ("1", "1e-5", "1", "1,0"),
    "300 sign changes": ("0.01", "1e-3", "1", "1,0"),
    "30,000 sign changes": ("1e-4", "0.1", "1", "1,0"),
    "geometric growth": ("1", "1e-3", "-1", "1,-2"),
    "two frequencies, 3 oscillations": ("1", "1e-5", "1,3", "1,0"),
    "two frequencies, 300 oscillations": ("0.01", "1e-3", "1,3", "1,0"),
}


def obabo(gamma, h, alpha, library):
    """The rows of A and of B."""
    eta, sigma = library.exp(-gamma * h / 2), library.sqrt(-library.expm1(-gamma * h))
    kick = 1 - alpha * h * h / 2
    transition = [[kick, eta * h], [-eta * alpha * h * (1 + kick) / 2, eta * eta * kick]]
    return transition, [[sigma * h, 0], [sigma * eta * kick, sigma]]


def mpmath_one_shot(gamma, h, alphas, gap, n):
    """In the coordinates where the noise is white, so that a step of a mode is ten operations."""
    with mpmath.workdps(50):
        modes = [mpmath_energies(gamma, h, alpha, gap, n) for alpha in alphas]
        return sum(1 / reduce(add, energies) for energies in zip(*modes, strict=True))


def mpmath_energies(gamma, h, alpha, gap, n):
    transition, noise = map(mpmath.matrix, obabo(*map(mpmath.mpf, (gamma, h, alpha)), mpmath))
    a, b, c, d = noise**-1 * transition * noise
    x, v = noise**-1 * mpmath.matrix(gap)
    for _ in range(n):
        x, v = a * x + b * v, c * x + d * v
        yield x * x + v * v


def one_shot_rows() -> Iterator[Comparison]:
    for name, (gamma, h, curvatures, gap) in ONE_SHOT_CASES.items():
        alphas = curvatures.split(",")
        potential = {
            "hessian": f"diag({curvatures})",
            "gap": np.repeat(gap.split(","), len(alphas)),
        }
        ours = partial(exact, gamma=gamma, h=h, digits=50, **potential)
        loop = partial(mpmath_one_shot, gamma, h, alphas, gap.split(","), LOOP_STEPS)
        assert abs(ours(n=LOOP_STEPS).theta / loop() - 1) < 1e-15
        yield Comparison(
            f"one-shot, 50 digits, n = 1e6, {name}",
            best_seconds(partial(ours, n=STEPS)),
            "plain mpmath loop",
            best_seconds(loop, repeats=1) * STEPS / LOOP_STEPS,
            target=100,
            note=f"the loop is timed on {LOOP_STEPS:,} steps and scaled",
        )


def scipy_tv(gamma, h, n, alpha, dx, dv):
    transition, noise = map(np.array, obabo(gamma, h, alpha, math))
    try:
        stationary = scipy.linalg.solve_discrete_lyapunov(transition, noise @ noise.T)
        power = np.linalg.matrix_power(transition, n)
        mean = power @ (dx, dv)
        energy = mean @ np.linalg.solve(stationary - power @ stationary @ power.T, mean)
        return math.erf(math.sqrt(energy / 8))
    except ValueError:
        return math.nan


def grid_rows() -> Iterator[Comparison]:
    rng = np.random.default_rng(0)

    def decades(least, most):
        return 10 ** rng.uniform(least, most, GRID_POINTS)

    gaps = {"dx": rng.normal(size=GRID_POINTS), "dv": rng.normal(size=GRID_POINTS)}
    grids = {
        "ordinary": (decades(-1, 1), decades(-3, -0.5), decades(0, 4), decades(-1, 1)),
        "h to 1e-8, n to 1e10, either curvature": (
            *(decades(-3, 3), decades(-8, 0), decades(0, 10)),
            decades(-3, 3) * rng.choice([-1, 1], GRID_POINTS),
        ),
    }
    for name, (gamma, h, n, alpha) in grids.items():
        points = {"gamma": gamma, "h": h, "n": n.astype(int), "alpha": alpha} | gaps
        result = exact_grid(**points)
        rows = list(zip(*(part[:LOOP_POINTS].tolist() for part in points.values()), strict=True))
        theirs = []
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            loop = best_seconds(lambda: theirs.extend(scipy_tv(*row) for row in rows), 1)  # noqa: B023
        is_right = np.isclose(theirs, result.tv[:LOOP_POINTS], rtol=1e-10, atol=1e-300)
        yield Comparison(
            f"TV over 1e6 points in floats, {name}",
            best_seconds(partial(exact_grid, **points), repeats=2),
            "SciPy Lyapunov loop",
            loop * GRID_POINTS / LOOP_POINTS,
            target=100,
            note=f"{result.redone} points redone in balls; the loop, timed on {LOOP_POINTS:,} "
            f"points and scaled, misses 1e-10 on {1 - is_right.mean():.0%}",
        )


def command_rows() -> Iterator[Comparison]:
    def seconds(gamma, gap, n):
        words = ("--gamma", gamma, "--h", f"10/{n}", "--n", n, "--alpha", 1, "--gap", gap)
        return command_seconds("exact", *words, "--digits", 40)

    yield Comparison("`exact`, whole command", seconds(1, "1,0", 100), "budget", 0.5, target=1)
    for name, gamma, gap in (("oscillating", 1, "1,0"), ("one sign change", 3, "1,-4")):
        small = seconds(gamma, gap, "1e3")
        for n, target in (("1e9", 0.2), ("1e12", None)):
            work = f"`exact`, whole command, hn = 10, n = {n}, {name}"
            yield Comparison(work, seconds(gamma, gap, n), "n = 1e3", small, target=target)


def growth_rows() -> Iterator[Comparison]:
    def with_steps(n):
        return exact(gamma=1, h=f"10/{n}", n=n, alpha=1, gap="1,0")

    def with_digits(digits):
        return exact(gamma=1, h="1e-5", n=STEPS, alpha=1, gap="1,0", digits=digits)

    def with_modes(d):
        return exact(gamma=1, h="0.1", n=50, hessian=np.diag(range(1, d + 1)), gap=np.ones(2 * d))

    def with_coupled(d):
        hessian = 3 * np.eye(d) - np.eye(d, k=1) - np.eye(d, k=-1) + np.diag(range(d))
        return exact(gamma=1, h="0.1", n=50, hessian=hessian, gap=np.ones(2 * d))

    def with_cluster(d):
        column = np.sin(np.arange(1, d + 1))
        hessian = np.eye(d) + np.outer(column, column)
        return exact(gamma=1, h="0.1", n=50, hessian=hessian, gap=np.ones(2 * d))

    def with_points(size):
        return exact_grid(gamma=np.linspace(0.1, 9, size), h=0.01, n=500, alpha=1, dx=1)

    for name, work, size in (
        ("`exact`, n", with_steps, 10**8),
        ("`exact`, digits", with_digits, 50),
        ("`exact`, diagonal d", with_modes, 30),
        ("`exact`, coupled d", with_coupled, 8),
        ("`exact`, clustered eigenvalues, d", with_cluster, 5),
        ("`exact_grid`, points", with_points, 300_000),
        ("`mixing`, kappa", lambda kappa: mixing(kappa=[kappa]), 10**7),
    ):
        large, small = (best_seconds(partial(work, factor * size), 1) for factor in (10, 1))
        target = 1 / 18 if work is with_cluster else None
        yield Comparison(
            f"{name} = {10 * size:,}", large, f"the same at {size:,}", small, target=target
        )


def run() -> Iterator[Comparison]:
    yield from one_shot_rows()
    yield from grid_rows()
    yield from command_rows()
    yield from growth_rows()
