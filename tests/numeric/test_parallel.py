"""Workers that are reused, killed, orphaned, missing, or have other code. All on this machine."""

import importlib
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

import kinverify
from kinverify.numeric.parallel import Pool

PROBLEM = {"coupling": "one-shot", "gamma": 1, "h": 0.2, "n": 10, "gap": "1,0", "pairs": 40_000}
PATIENCE = 120


@pytest.fixture
def users_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        monkeypatch.setitem(sys.modules, name, importlib.import_module(name))
        return sys.modules[name]

    return write


def test_a_worker_sees_a_module_as_it_is_now(users_module):
    module = users_module("changing", "import os\nK = 1\ndef read(_): return K, os.getpid()")
    for module.K in (2, 3):
        values, processes = zip(*Pool(2).map(module.read, range(4)), strict=True)
        assert set(values) == {module.K}
        assert os.getpid() not in processes


@pytest.mark.extended
@pytest.mark.parametrize(
    "body",
    [
        "return K * x",
        "import well; return well.K * x",
        "return LOCK and K * x",
        "return float(os.environ['WELL_K']) * x",
    ],
)
def test_a_changed_gradient_gives_what_one_process_gives(users_module, monkeypatch, body):
    source = f"import os, threading\nK, LOCK = 1, threading.Lock()\ndef grad(x): {body}"
    well, results = users_module("well", source), []
    for well.K in (1, -1):
        monkeypatch.setenv("WELL_K", str(well.K))
        run = partial(kinverify.simulate, gradient=well.grad, vectorized=True, **PROBLEM)
        results.append(run(workers=2).not_met)
        assert results[-1] == run(workers=1).not_met
    assert results[0] < results[1] - 0.1


@pytest.mark.extended
def test_a_gradient_that_cannot_be_sent_runs_here():
    lock = threading.Lock()
    run = partial(kinverify.simulate, gradient=lambda x: lock and x, vectorized=True, **PROBLEM)
    assert run(workers=2).not_met == run(workers=1).not_met


@pytest.mark.extended
def test_the_work_of_a_lost_worker_is_done_again(tmp_path):
    def square(number, mark):
        if number == 7 and not mark.exists():
            mark.touch()
            os._exit(1)
        return number * number

    results = Pool(2).map(partial(square, mark=tmp_path / "lost"), range(50))
    assert list(results) == [number * number for number in range(50)]
    assert (tmp_path / "lost").exists()
    with pytest.raises(kinverify.InconclusiveError, match="killed 3 times"):
        list(Pool(2).map(os._exit, [1, 1]))


@pytest.mark.extended
def test_workers_end_with_a_killed_parent():
    script = (
        "import time; from kinverify.numeric.parallel import Pool\n"
        "work = lambda _: (print('working', flush=True), time.sleep(1000))\n"
        "list(Pool(2).map(work, range(2)))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        assert b"working" in parent.stdout.readline()
        parent.kill()
        # The workers hold this pipe too, so it closes only when they have ended.
        parent.communicate(timeout=PATIENCE)


def test_threads_may_map_at_once():
    with ThreadPoolExecutor(3) as threads:
        results = threads.map(lambda n: list(Pool(2).map(abs, range(-n, 0))), (20, 30, 40))
    assert [len(each) for each in results] == [20, 30, 40]


@pytest.fixture
def scheduler():
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster.scheduler_address


@pytest.mark.extended
def test_a_cluster_without_workers_is_refused(scheduler, monkeypatch):
    monkeypatch.setattr("kinverify.numeric.cluster.SECONDS_WITHOUT_WORKERS", 0)
    with pytest.raises(kinverify.InputError, match="no workers"):
        list(Pool(scheduler=scheduler).map(abs, [-1]))


@pytest.mark.extended
def test_a_worker_with_other_code_is_refused(scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr("kinverify.numeric.cluster.SECONDS_WITHOUT_WORKERS", PATIENCE)
    for layer in ("", "symbolic", "numeric", "verify", "reports"):
        folder = importlib.import_module(f"kinverify.{layer}".strip(".")).__path__[0]
        shutil.copytree(folder, tmp_path / "kinverify" / layer, dirs_exist_ok=True)
    with Path(tmp_path, "kinverify", "model", "flows.py").open("a") as source:
        source.write("CHANGED = True\n")
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler, "--host=127.0.0.1"]
    command += ["--no-nanny", "--no-dashboard"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as worker:
        try:
            with pytest.raises(kinverify.InputError, match="differs from this one"):
                list(Pool(scheduler=scheduler).map(abs, [-1]))
        finally:
            worker.kill()


def test_processes_that_are_left_early_stop_in_silence(recwarn):
    results = Pool(2).map(time.sleep, [0.01] * 200)
    next(results)
    results.close()
    assert not recwarn.list
