"""LAMMPS's Langevin fixes as audit subjects. Needs the `lammps` extra."""

import ctypes
import sys
import weakref
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.adapters.base import FIRST_AXIS, Adapter
from kinverify.verify.auditing.probe.loading import Code

_FORCE = "kinverify_force"
_SYSTEM = """
units lj
atom_modify map array sort 0 0
boundary f f f
region box block -1e60 1e60 -1e60 1e60 -1e60 1e60
create_box {atoms} box
neighbor 0 nsq
neigh_modify once yes
thermo_style custom step
"""


def adapt(*commands: str, restart: str | None = None) -> Code:
    """The fixes that integrate, with {kT}, {gamma}, {damp} = 1/gamma and {seed} left to fill in.

    For example "fix 1 all gjf {kT} {kT} {damp} {seed} vel vfull". Each coordinate is the x of an
    atom of its own, in reduced units. With `fix brownian` there are positions only.
    If `restart` gives commands, such as "run 0", the run must go on after them as it would have.
    """
    is_overdamped = any(word.startswith("brownian") for line in commands for word in line.split())
    return _LammpsRun.subject((commands, restart), ("v", "mass") if is_overdamped else ())


class _Instance:
    """A LAMMPS with this many atoms. Starting one is slow, so each serves one run after another."""

    def __init__(self, atoms: int) -> None:
        # The wheel does not look for MPI where pip puts it.
        for library in Path(sys.prefix, "lib").glob("libmpi.so.12"):
            ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
        from lammps import lammps

        self.grad: Any = None
        self.lammps = lammps(cmdargs=["-log", "none", "-screen", "none", "-nocite"])
        self.lammps.commands_string(_SYSTEM.format(atoms=atoms))
        numbers = list(range(1, atoms + 1))
        self.lammps.create_atoms(atoms, numbers, numbers, [0.0] * 3 * atoms)
        self.lammps.commands_list(["mass * 1", f"fix {_FORCE} all external pf/callback 1 1"])
        self.lammps.set_fix_external_callback(_FORCE, self._add_forces, None)

    def _add_forces(
        self, caller: Any, time: int, count: int, tags: Any, x: Floats, f: Floats
    ) -> None:
        f[:, 0], f[:, 1:] = -self.grad(x[:, 0]), 0.0


_IDLE: defaultdict[int, list[_Instance]] = defaultdict(list)


class _LammpsRun(Adapter):
    library, source = "LAMMPS", "seed"

    def set_up(self) -> None:
        commands, restart = self.target
        idle, atoms = _IDLE[len(self.x)], len(self.x)
        instance = idle.pop() if idle else _Instance(atoms)
        weakref.finalize(self, idle.append, instance)
        self._lammps, instance.grad = instance.lammps, self.grad
        self.restart = restart and partial(self._lammps.commands_string, restart)
        arrays = self._lammps.numpy
        self._x, self._v = arrays.extract_atom("x")[:atoms], arrays.extract_atom("v")[:atoms]
        self._x[:], self._v[:] = np.outer(self.x, FIRST_AXIS), np.outer(self.v, FIRST_AXIS)
        arrays.extract_atom("mass")[1 : atoms + 1] = self.mass
        if not self.gamma:
            raise ValueError("LAMMPS takes a damping time, so it cannot be given zero friction")
        values = {"kT": self.kT, "gamma": self.gamma, "damp": 1 / self.gamma}
        filled = {name: repr(float(value)) for name, value in values.items()}
        self._lammps.commands_list(
            [
                *(f"unfix {fix}" for fix in self._lammps.available_ids("fix") if fix != _FORCE),
                f"timestep {float(self.h)!r}",
                *(command.format(seed=self.seed, **filled) for command in commands),
                "run 0 post no",
            ]
        )

    def step(self) -> Any:
        self._lammps.command("run 1 pre no post no")
        x, v = self._x[:, 0].copy(), self._v[:, 0].copy()
        return (x, v) if self.has_velocity else x
