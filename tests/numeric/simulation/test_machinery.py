"""The generator, the compiled formulas, the cache, and the accumulators."""

import os
import runpy
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import kinverify
from kinverify.numeric.simulation.couplings import shifts
from kinverify.numeric.simulation.couplings.registry import COUPLINGS
from kinverify.numeric.simulation.engine import draws, layout
from kinverify.numeric.simulation.results import BlowUpError
from kinverify.numeric.simulation.statistics import Tally, binomial_interval
from tests.numeric.simulation.references import WELL

PROBLEM = {"gamma": 1, "h": 0.2, "n": 5, "potential": WELL, "gap": "0.3,0"}


def test_normals_are_numpys():
    generator, count = np.random.SFC64(7), 10**6
    stream, ours = generator.state["state"]["state"].copy(), np.full(count + 64, np.nan)
    draws.draw_normals(count, ours, stream)
    written = np.count_nonzero(~np.isnan(ours))
    assert count <= written < count + layout.SPARE
    theirs = np.random.Generator(generator).standard_normal(written)
    np.testing.assert_allclose(ours[:written], theirs, rtol=1e-12)
    np.testing.assert_array_equal(stream, generator.state["state"]["state"])
    assert abs(ours[:written]).max() > 4


@pytest.mark.extended
def test_events_are_those_of_the_plain_test():
    """In each tile one chance is put next to its uniform. The others are clear of theirs."""
    generator, rng = np.random.SFC64(7), np.random.default_rng(0)
    sums, ledger = np.zeros(layout.SUMS), np.zeros(layout.LEDGER)
    for _ in range(20_000):
        stream, lane = generator.state["state"]["state"].copy(), rng.integers(64)
        bits = generator.random_raw(16).astype("<u8").view("<u2")
        uniforms = (bits + np.random.Generator(generator).random()) / 2**16
        chances = uniforms + rng.choice([-1, 1], 64) * 10 ** rng.uniform(-3.4, 0.5, 64)
        chances[(chances <= 0) & (uniforms < 4e-4)] = 1
        log_chances = np.log(np.maximum(chances, 10 ** rng.uniform(-300, -6, 64)))
        log_chances[lane] = np.log(uniforms[lane]) + rng.normal() * 10 ** rng.uniform(-12, 3)
        sums[layout.DOT :][:64] = -log_chances
        shifts.couple_maximally(64, sums, ledger, stream)
        expected = uniforms < np.exp(np.minimum(log_chances, 1))
        np.testing.assert_array_equal(ledger[layout.ACCEPTED :][:64], expected)


def gradient_of(formula, x):
    """One kick of unit length, from rest."""
    return -kinverify.simulate(
        coupling="synchronous", scheme="B", gamma=1, h=1, n=1, potential=formula,
        start=[*x, *[0] * len(x)], gap=[0] * 2 * len(x), pairs=2,
    ).first.mean[len(x) :]  # fmt: skip


@pytest.mark.parametrize("x", [-30.5, -1e-9, 0.0, 0.7, 2.0, 200.0])
def test_vectorised_functions(x):
    formula = "exp(x1) + cos(x2) + sin(x3) + tanh(x4)*x5 + log(1 + exp(4*x6)) + abs(x7)^(3/2)"
    expected = [np.exp(x), -np.sin(x), np.cos(x), 0, np.tanh(x), 4 * special.expit(4 * x)]
    expected.append(1.5 * np.sign(x) * np.sqrt(abs(x)))
    np.testing.assert_allclose(gradient_of(formula, [x, x, x, x, 0, x, x]), expected, rtol=2e-15)


@pytest.mark.extended
def test_the_other_functions():
    def energy(x, y):
        smooth = np.sqrt(1 + x * x) * np.arctan(y) + special.erf(x) * special.erfc(y) - np.pi
        kinks = max(x, y, 0) ** 2 + min(x, 2 * y) / np.cosh(x) + np.log1p(y * y) * np.expm1(x)
        return -(smooth - 3 * kinks) / 2 + 2**x * np.tan(y) * np.sinh(x) * (x * x) ** -1.5

    formula = (
        "-(√(1+x1²)*atan(x2) + erf(x1)*erfc(x2) - π - 3*(max(x1,x2,0)^2 + min(x1,2*x2)/cosh(x1)"
        "+ log1p(x2^2)*expm1(x1)))/2 + 2^x1*tan(x2)*sinh(x1)*(x1^2)^-1.5"
    )
    for point in np.array([[0.3, -0.8], [-1.1, 0.4], [-0.5, -0.1]]):
        slopes = [(energy(*point + d) - energy(*point - d)) / 2e-6 for d in 1e-6 * np.eye(2)]
        np.testing.assert_allclose(gradient_of(formula, point), slopes, rtol=1e-7)


@pytest.mark.parametrize("x", [-5000.0, 0.3])
def test_log_cosh_has_a_slope_where_cosh_overflows(x):
    assert gradient_of("log(cosh(x))", [x]) == pytest.approx(np.tanh(x), rel=1e-14)


@pytest.mark.parametrize(
    ("formula", "x"), [("x + 1/x", 0), ("x - log(x)", 0), ("x - log(x)", -1), ("log1p(x)", -2)]
)
def test_a_chain_outside_the_domain_of_its_potential_is_reported(formula, x):
    with pytest.raises(BlowUpError):
        gradient_of(formula, [x])


@pytest.mark.parametrize("d", [3, 150])
@pytest.mark.parametrize("odd_one", ["", "+ 5*x2", "- x2^4/4 + x2^2"])
def test_terms_in_one_coordinate_add_up_with_the_others(d, odd_one):
    x = np.linspace(-1, 2, d)
    springs = "+".join(f"(x{i}-x{i + 1})^2/2" for i in range(1, d))
    wells = "+".join(f"x{i}^4/4 - x{i}^2" for i in range(1, d + 1))
    expected = x**3 - 2 * x - np.diff(np.diff(x), prepend=0, append=0)
    expected[1] += {"": 0, "+": 5, "-": 2 * x[1] - x[1] ** 3}[odd_one[:1]]
    actual = gradient_of(f"{springs} + {wells} {odd_one}", x)
    np.testing.assert_allclose(actual, expected, atol=1e-14)


def test_a_thousand_like_terms():
    x = np.linspace(-2, 2, 1000)
    formula = " + ".join(f"(x{i}^2-1)^2/{i}" for i in range(1, 1001))
    expected = 4 * x * (x * x - 1) / np.arange(1, 1001)
    np.testing.assert_allclose(gradient_of(formula, x), expected, atol=1e-14)


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_one_seed_gives_one_result_for_any_workers(coupling):
    one, three, other = (
        kinverify.simulate(coupling=coupling, pairs=40_000, seed=seed, workers=workers, **PROBLEM)
        for seed, workers in ((5, 1), (5, 3), (6, 1))
    )
    assert one.not_met == three.not_met
    np.testing.assert_array_equal(one.second.cov, three.second.cov)
    assert (one.second.cov != other.second.cov).all()


@pytest.mark.parametrize(
    ("coupling", "scheme"),
    [("one-shot", "OBABO"), ("switching", "OBABO"), ("non-markovian", "OBABO"), ("hybrid", "UBU")],
)
def test_keeping_paths_changes_no_result(coupling, scheme):
    plain, with_paths = (
        kinverify.simulate(coupling=coupling, scheme=scheme, pairs=9000, keep=keep, **PROBLEM)
        for keep in (None, "paths")
    )
    np.testing.assert_array_equal(plain.second.cov, with_paths.second.cov)
    np.testing.assert_allclose(np.cov(with_paths.kept.second.T), plain.second.cov, rtol=1e-12)


@pytest.mark.extended
def test_a_cluster_gives_the_same_result():
    distributed = pytest.importorskip("distributed")
    problem = PROBLEM | {"coupling": "non-markovian", "pairs": 50_000}
    local = kinverify.simulate(**problem)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        remote = kinverify.simulate(scheduler=cluster.scheduler_address, **problem)
    assert remote.not_met == local.not_met
    np.testing.assert_array_equal(remote.second.cov, local.second.cov)


def test_memory_is_flat_in_the_pairs():
    def peak(pairs):
        tracemalloc.start()
        kinverify.simulate(coupling="one-shot", pairs=pairs, workers=1, **PROBLEM)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(100)
    assert peak(500_000) < 1.2 * peak(50_000)


def test_moments_do_not_cancel_far_from_the_origin():
    samples = np.random.default_rng(0).standard_normal((2, 1000))
    parts = [Tally.of(1e9 + part, full=True) for part in np.split(samples, [10, 400], axis=1)]
    np.testing.assert_allclose((parts[0] + parts[1] + parts[2]).covariance, np.cov(samples), 1e-5)


@pytest.mark.parametrize("hits", [0, 1, 17, 50])
def test_the_interval_is_clopper_and_pearsons(hits):
    expected = stats.binomtest(hits, 50).proportion_ci(0.99)
    assert binomial_interval(hits, 50, 0.99) == pytest.approx(tuple(expected))


@pytest.mark.extended
def test_a_second_run_compiles_nothing_and_imports_no_sympy(tmp_path):
    script = (
        "import sys, kinverify, numba.core.event as events\n"
        "with events.install_recorder('numba:compile') as compiled:\n"
        "    kinverify.simulate(coupling='non-markovian', gamma=1, h=0.1, n=3, gap='1,0', pairs=9,"
        " potential=sys.argv[1])\n"
        "print(bool(compiled.buffer), 'sympy' in sys.modules)"
    )

    def run(formula):
        environment = os.environ | {"KINVERIFY_CACHE": str(tmp_path)}
        command = [sys.executable, "-c", script, formula]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert run("x^4/4") == ["True", "True"]
    assert run("x^4/4") == run("x^4 / 7") == ["False", "False"]


@pytest.mark.extended
def test_it_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    words = "simulate --coupling one-shot --gamma 1 --h 0.1 --n 3 --gap 1,0 --potential x^4"
    environment = os.environ | {"KINVERIFY_CACHE": str(tmp_path / "file")}
    command = [sys.executable, "-m", "kinverify", *words.split()]
    assert "P(not met)" in subprocess.check_output(command, env=environment, text=True)


@pytest.mark.extended
@pytest.mark.parametrize(
    "example",
    sorted(Path(__file__).parents[3].glob("examples/potentials/*.py")),
    ids=lambda p: p.stem,
)
def test_examples_run(example, capsys):
    runpy.run_path(str(example))
    assert len(capsys.readouterr().out.splitlines()) >= 3
