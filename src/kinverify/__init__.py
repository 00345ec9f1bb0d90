"""Symbolic and numeric verification of kinetic Langevin integrators and their couplings."""

from importlib import import_module
from typing import Any

from kinverify.model.notebook import Typeset

# Loaded on first use, so that no command pays for another's imports (SymPy, Numba).
_HOMES = {
    "Bound": "verify.bounds.api",
    "Curvature": "numeric.simulation.steering",
    "InconclusiveError": "model.errors",
    "coalescence_map": "numeric.simulation.coalescence",
    "exact_grid": "numeric.grids",
    "figure": "reports.figures.api",
    "lagged_bound": "numeric.simulation.lagged",
    "InputError": "model.errors",
    "Scheme": "model.schemes",
    "Verdict": "verify.verdicts",
    "audit": "verify.auditing.api",
    "check": "verify.checking",
    "derive": "symbolic.api",
    "exact": "numeric.api",
    "mixing": "numeric.mixing",
    "report": "reports.latex.api",
    "simulate": "numeric.simulation.api",
    "sweep": "reports.sweeping",
}
__all__ = sorted(_HOMES)

Typeset.printer = lambda result, form: import_module("kinverify.reports.latex.notebook").typeset(
    result, form
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kinverify' has no attribute {name!r}")
    return getattr(import_module(f"kinverify.{_HOMES[name]}"), name)
