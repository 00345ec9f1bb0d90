"""A real Dask scheduler and two worker processes on loopback, one of them killed mid-run."""

import itertools
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

pytestmark = pytest.mark.extended

CLAIM = """
scheme = "OBABO"
claim = "tv <= 1.2*tv_slope*gap_norm"
[ranges]
gamma = [0.5, 2]
h = [0.1, 0.5]
n = 5
alpha = [0, 1]
dx = [0.01, 0.1]
dv = [0.01, 0.1]
"""
MODEL = ["--gamma=1", "--h=0.1", "--alpha=1", "--gap=1,0"]
PATIENCE = 120


def run(*arguments):
    command = [sys.executable, "-m", "kinverify", *map(str, arguments), "--json"]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=3 * PATIENCE)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


@pytest.fixture(scope="module")
def run_losing_a_worker():
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        cluster = stack.enter_context(
            LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None)
        )
        address, client = cluster.scheduler_address, stack.enter_context(Client(cluster))
        workers, names = {}, (f"worker-{number}" for number in itertools.count())

        def start_worker(name):
            command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--name", name]
            command += ["--host=127.0.0.1", "--nthreads=2", "--no-nanny", "--no-dashboard"]
            workers[name] = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.DEVNULL)
            )
            stack.callback(workers[name].kill)

        def run_on_cluster(*arguments):
            while len(workers) < 2:
                start_worker(next(names))
            client.wait_for_workers(2, timeout=PATIENCE)
            with ThreadPoolExecutor() as background:
                result = background.submit(run, *arguments, "--scheduler", address)
                busy = []
                while not busy and not result.done():
                    time.sleep(0.002)
                    busy = [
                        one.name
                        for one in list(cluster.scheduler.workers.values())
                        if one.processing
                    ]
                assert busy, result.result()
                workers.pop(busy[0]).kill()
                return result.result()

        yield run_on_cluster


def test_a_sweep(run_losing_a_worker, cli, tmp_path):
    arguments = ["sweep", "exact", *MODEL, "--n=1:300:300"]
    assert cli(*arguments, "--out", tmp_path / "local.csv", "--workers=1").status == 0
    run_losing_a_worker(*arguments, "--out", tmp_path / "cluster.csv")
    assert (tmp_path / "cluster.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()


def test_a_simulation(run_losing_a_worker, cli):
    arguments = ["simulate", "--coupling=one-shot", *MODEL, "--n=50", "--pairs=2e6", "--seed=3"]
    assert run_losing_a_worker(*arguments) == cli(*arguments, "--workers=1", "--json").json


def test_a_certification(run_losing_a_worker, cli, tmp_path):
    # With five ranges, a level has enough boxes to be sent to the workers.
    (tmp_path / "tight.toml").write_text(CLAIM)
    arguments = ["check", tmp_path / "tight.toml", "--budget=300", "--certificate"]
    on_cluster = run_losing_a_worker(*arguments, tmp_path / "cluster")
    assert cli(*arguments, tmp_path / "local").status == 0
    assert on_cluster["claims"][0]["verdict"] == "certified"
    assert (tmp_path / "cluster").read_bytes() == (tmp_path / "local").read_bytes()


def test_a_bad_address_is_one_line_and_leaves_nothing(tmp_path):
    command = [sys.executable, "-m", "kinverify", "sweep", "tv", *MODEL, "--n=1,2", "--out=a.csv"]
    finished = subprocess.run(
        [*command, "--scheduler=nonsense://"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (finished.returncode, len(finished.stderr.splitlines())) == (2, 1)
    assert not list(tmp_path.iterdir())
