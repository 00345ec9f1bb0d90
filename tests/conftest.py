import gc
import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from kinverify.cli.main import main

# The tests already fill the cores, and threads that spin for one make small products ten times
# slower. NumPy reads these once, so nothing above may import it; xdist's workers inherit them.
for _name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(_name, "1")
os.environ.setdefault("JAX_CPU_ENABLE_ASYNC_DISPATCH", "false")

_COMMON = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("quick", max_examples=25, derandomize=True, **_COMMON)
settings.register_profile("deep", max_examples=1000, derandomize=False, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_collection_modifyitems(items):
    """LAMMPS walks the whole heap at each `run`, which is ten times slower after a compiler."""
    items.sort(key=lambda item: "lammps" not in item.name)


def pytest_collection_finish():
    """The collector need not search SymPy, Numba and the tests again and again for garbage."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def is_refusal(self, *words):
        """Exit status 2, and one line that has all these words."""
        one_line = len(self.err.splitlines()) == 1 and not self.out
        return self.status == 2 and one_line and all(word in self.err for word in words)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("exact", "--h", "0.1", ...)`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(int(stop.value.code), *capsys.readouterr())

    return run
