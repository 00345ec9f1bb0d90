"""Each coupling beside tuned JAX, plain NumPy, and the cost of its random numbers alone."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import product
from math import sqrt
from statistics import median

import numpy as np

import kinverify
from benchmarks import couplings_peers as peers
from benchmarks.harness import Comparison, best_seconds
from kinverify.numeric.parallel import read_pool
from kinverify.numeric.simulation.couplings.registry import COUPLINGS
from kinverify.numeric.simulation.engine.draws import draw_normals
from kinverify.numeric.simulation.engine.layout import SPARE

DIMENSIONS = (1, 10, 1000)
# For each dimension: whether JAX draws a batch's noise ahead of its scan, and the coordinates in a
# batch. The better is taken for each row. Other sizes gained a few percent at most.
TUNINGS = {d: ((True, 2**11 if d < 1000 else 2**13), (False, 2**13)) for d in DIMENSIONS}
MANY_PAIRS = 6 * 10**6
CORES = read_pool().workers
UNIT = "ns"
# A child starts with its parent's peak, so a small process has to stand between.
PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.check_output(sys.argv[1:]); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def wells(dimension):
    """Double wells, with springs between neighbours."""
    terms = [f"(x{i}^2-1)^2/4" for i in range(1, dimension + 1)]
    springs = [f"{peers.SPRING / 2}*(x{i}-x{i + 1})^2" for i in range(1, dimension)]
    return "+".join(terms + springs)


def simulate(coupling, quadratic, dimension, pairs, n=peers.STEPS):
    """With `quadratic` None, one double well is written as two terms."""
    formula = "x^4/4 - x^2/2" if quadratic is None else wells(dimension)
    potential = {"alpha": peers.ALPHA} if quadratic else {"potential": formula}
    start, gap = ([x] * dimension + [0] * dimension for x in (1, 1 / sqrt(dimension)))
    return kinverify.simulate(
        coupling=coupling, gamma=peers.GAMMA, h=peers.H, n=n, start=start, gap=gap, pairs=pairs,
        **potential,
    )  # fmt: skip


def per_step(seconds, coordinates, steps=peers.STEPS):
    """Nanoseconds of wall time for one step of one coordinate of a pair."""
    return 1e9 * seconds / coordinates / steps


def peer_cost(backend, case, batch, expected, coordinates=2**14, repeats=1):
    pairs = max(1, batch // case[2])
    peer, batches = peers.Peer(backend, *case, pairs), CORES * max(1, coordinates // batch)
    if isinstance(backend, peers.JaxBackend):
        peer.not_met(1, 1)
    shares = []
    seconds = best_seconds(lambda: shares.append(peer.not_met(batches, CORES)), repeats)
    # Both must be doing the same job: Hoeffding's bound for the peer, and a margin for us.
    assert abs(shares[0] - expected) < sqrt(11 / (pairs * batches)) + 0.15, (case, shares, expected)
    return per_step(seconds, batches * pairs * case[2])


@cache
def floor():
    """Two normals a step, from our own generator, which is the fastest here."""

    def draw(seed):
        stream, out = np.random.SFC64(seed).random_raw(4), np.empty(2**16 + SPARE)
        for _ in range(2**9):
            draw_normals(2**16, out, stream)

    with ThreadPoolExecutor(CORES) as pool:
        seconds = best_seconds(lambda: list(pool.map(draw, range(CORES))))
    return per_step(seconds, CORES * 2**24, steps=1)


def against_jax(work, case, pairs, tunings, coordinates):
    not_met = simulate(*case, 512).not_met
    ours = per_step(best_seconds(partial(simulate, *case, pairs), repeats=2), pairs * case[2])
    costs = {
        (ahead, batch): peer_cost(peers.JaxBackend(ahead), case, batch, not_met, coordinates, 2)
        for ahead, batch in tunings
    }
    ahead, batch = min(costs, key=costs.get)
    in_scan = min(cost for (is_ahead, _), cost in costs.items() if not is_ahead)
    plain = peer_cost(peers.NumPyBackend(), case, 2**14, not_met)
    return Comparison(
        work,
        ours,
        f"JAX (batch {max(1, batch // case[2])}{', noise drawn ahead' * ahead})",
        costs[ahead, batch],
        UNIT,
        target=8,
        note=f"JAX drawing step by step takes {in_scan / ours:.1f} times ours, and NumPy "
        f"{plain / ours:.1f}; ours is {ours / floor():.1f} times the normals alone",
    )


def all_cases():
    ratios = []
    for dimension, quadratic, coupling in product(DIMENSIONS, (True, False), COUPLINGS):
        work = f"{coupling}, {'quadratic' if quadratic else 'double wells'}, d = {dimension}"
        pairs = max(2**19 // dimension, 512 * CORES)
        row = against_jax(work, (coupling, quadratic, dimension), pairs, TUNINGS[dimension], 2**14)
        ratios.append(row.peer / row.ours)
        yield row
    yield Comparison("the median of these", 1, "JAX", median(ratios), "times", target=10)


def many_pairs():
    """JAX's time is linear in the number of batches, so it is taken on fewer pairs."""
    tunings = product((True, False), (2**9, 2**11, 2**13, 2**15))
    work = "synchronous, x^4/4 - x^2/2, d = 1, 6e6 pairs"
    return against_jax(work, ("synchronous", None, 1), MANY_PAIRS, tunings, 2**16)


def command(*arguments, folder):
    """The wall time and the peak memory in MB of one `kinverify simulate`."""
    words = "--coupling one-shot --gamma 1 --h 0.05 --n 10 --gap 1,0 --potential x^4/4".split()  # noqa: SIM905
    environment = os.environ | {"KINVERIFY_CACHE": folder}
    line = [sys.executable, "-c", PEAK_MEMORY, sys.executable, "-m", "kinverify", "simulate"]
    work = partial(subprocess.check_output, [*line, *words, *arguments], env=environment)
    outputs = []
    return best_seconds(lambda: outputs.append(work()), repeats=1), int(outputs[0]) / 1024


def growth():
    with tempfile.TemporaryDirectory() as folder:
        first, second = (command("--pairs", "1000", folder=folder)[0] for _ in range(2))
        few, many = (command("--pairs", pairs, folder=folder)[1] for pairs in ("1e6", "3e7"))
    yield Comparison("a first simulate on a formula", first, "3 second runs", 3 * second, target=1)
    yield Comparison("peak memory, 3e7 pairs", many, "1e6 pairs", few, "MB", target=0.9)
    short, long = (
        per_step(best_seconds(partial(simulate, "one-shot", False, 1, 2**13, n), 2), 2**13, n)
        for n in (10**3, 10**4)
    )
    yield Comparison("one-shot, n = 1e4", long, "n = 1e3", short, UNIT, target=0.8)


def rare_events():
    for coupling, n, key in (("one-shot", 318, "one_shot"), ("non-markovian", 295, "tv")):
        problem = {"gamma": 2, "h": 0.1, "n": n, "alpha": 1, "gap": "1,0"}
        work = partial(kinverify.simulate, coupling=coupling, weighted=True, **problem)
        result, true = work(), float(getattr(kinverify.exact(**problem), key))
        yield Comparison(
            f"{coupling}, P(not met) = {true:.2g}",
            best_seconds(work, repeats=1),
            "allowed",
            10,
            target=1,
            note=f"off by {abs(result.not_met / true - 1):.2%}, "
            f"standard error {result.stderr / true:.2%}",
        )


def run():
    yield from all_cases()
    yield many_pairs()
    yield from growth()
    yield from rare_events()
