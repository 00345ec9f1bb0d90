"""The adapters against the real libraries. A missing library fails; nothing is skipped or mocked.

Each audit has a false-alarm rate of 1e-6, and each sampled Q is held to five standard errors.
"""

import re
from functools import partial

import numpy as np
import pytest

import kinverify
from kinverify.testing import assert_invariant, assert_order, assert_scheme, measure_kernel
from kinverify.verify.auditing.adapters import ase, blackjax, diffrax, jax_md, lammps, openmm
from tests.verify.auditing.examples import FOLDER

pytestmark = pytest.mark.extended

FEW = {"samples": 10_000}
# JAX compiles once for each number of coordinates.
ONE_SIZE = {"samples": 10_000, "dimension": 12}

# A row by row, then Q as xx, xv, vv: measured apart from this project's probes, on OpenMM 8.6.1,
# ASE 3.30 and Diffrax 0.7.2.
MEASURED = {
    "BAOA": (0.877786, 0.271588, -0.364763, 0.810584, 0.005787, 0.038582, 0.257215),
    "OBABO": (0.9325, 0.270097, -0.391472, 0.75587, 0.012786, 0.035781, 0.242194),
    "BAOAB": (0.938893, 0.271588, -0.393632, 0.749477, 0.005787, 0.03728, 0.240146),
    "Langevin": (0.936044, 0.270154, -0.391531, 0.753329, 0.008255, 0.037143, 0.240192),
    "ALIGN": (0.936987, 0.270594, -0.392655, 0.753748, 0.008096, 0.036742, 0.241422),
}


def assert_measured(code, row):
    kernel = measure_kernel(code, h=0.3, gamma=0.7, alpha=3, mass=2, kT=1.5)
    assert np.ravel(kernel.A) == pytest.approx(MEASURED[row][:4], abs=1e-6)
    covariance = np.array(kernel.Q)[np.triu_indices(2)]
    assert covariance == pytest.approx(MEASURED[row][4:], abs=1e-6, rel=1.2 * kernel.sampling_error)


def test_openmm_langevin_middle_is_baoab_with_half_step_velocities():
    from openmm import LangevinMiddleIntegrator

    code = openmm.adapt(LangevinMiddleIntegrator)
    result = kinverify.audit(code)
    assert (result.verdict, result.identified, result.method) == ("pass", "BAOA", "replay")
    assert_measured(code, "BAOA")


def test_openmm_custom_integrator():
    from openmm import CustomIntegrator, unit

    def obabo(temperature, friction, step):
        integrator = CustomIntegrator(step)
        integrator.addGlobalVariable("kT", unit.MOLAR_GAS_CONSTANT_R * temperature)
        integrator.addGlobalVariable("friction", friction)
        thermostat = "v", "a*v + sqrt((1 - a^2)*kT/m)*gaussian; a = exp(-friction*dt/2)"
        kick = "v", "v + dt/2*f/m"
        for sub_step in (thermostat, kick, ("x", "x + dt*v"), kick, thermostat):
            integrator.addComputePerDof(*sub_step)
        return integrator

    assert_scheme(openmm.adapt(obabo), "OBABO", samples=50_000)
    assert_measured(openmm.adapt(obabo), "OBABO")


def test_openmm_mts_langevin_doubles_its_friction_when_its_step_is_halved():
    from openmm import MTSLangevinIntegrator

    code = openmm.adapt(partial(MTSLangevinIntegrator, groups=[(0, 1)]))
    [finding] = kinverify.audit(code, "BAOAB", samples=50_000).findings
    assert finding.kind == "set_h" and "friction multiplied by 2 " in finding.message


def test_ase_langevin_baoab():
    from ase.md.langevinbaoab import LangevinBAOAB

    code = ase.adapt(
        lambda atoms, friction, **rest: LangevinBAOAB(atoms, T_tau=1 / friction, **rest)
    )
    assert assert_scheme(code, "BAOAB").method == "injection"
    assert_measured(code, "BAOAB")


def test_ase_langevin_is_no_splitting():
    from ase.md.langevin import Langevin

    code = ase.adapt(partial(Langevin, fixcm=False))
    assert assert_order(code, 2).identified is None
    assert_measured(code, "Langevin")


@pytest.mark.filterwarnings("ignore:The implementation of `fixcm=True`")
def test_ase_fixcm_runs_unequal_masses_at_the_wrong_temperatures():
    from ase.md.langevin import Langevin

    result = kinverify.audit(ase.adapt(partial(Langevin, fixcm=True)), mass=(1, 16))
    [message] = [finding.message for finding in result.findings if finding.kind == "temperature"]
    assert result.verdict == "fail"
    assert [float(t) for t in re.findall(r"(\S+) kT", message)] == pytest.approx([8.5, 0.53], 0.01)


def test_diffrax_align_is_no_splitting():
    from diffrax import ALIGN

    code = diffrax.adapt(ALIGN())
    result = assert_order(code, 2)
    assert (result.identified, result.order, result.method) == (None, 2, "injection")
    assert_measured(code, "ALIGN")


@pytest.mark.parametrize(("name", "method"), [("injected", "injection"), ("keyed", "replay")])
def test_the_jax_example_passes_in_single_precision(name, method):
    result = assert_scheme(f"{FOLDER}/jax_step.py:{name}", "BAOAB", samples=20_000)
    assert result.method == method and result.tolerance > 1e-6


def first_finding(code, *arguments, **options):
    result = kinverify.audit(code, *arguments, **options)
    assert result.verdict == "fail"
    return result.findings[0].message


def test_openmm_brownian_is_overdamped():
    from openmm import BrownianIntegrator

    assert_scheme(openmm.adapt(BrownianIntegrator), "overdamped", **FEW)
    hot = openmm.adapt(lambda temperature, *rest: BrownianIntegrator(2 * temperature, *rest))
    assert "noise variance multiplied by" in first_finding(hot, "overdamped", **FEW)


def test_an_adapter_that_cannot_be_set_up_is_bad_input():
    from openmm import LangevinMiddleIntegrator, VerletIntegrator

    for make in (
        lambda: openmm.adapt(VerletIntegrator),
        lambda: openmm.adapt(LangevinMiddleIntegrator, platform="Abacus"),
        lambda: lammps.adapt("fix 1 all nonsense"),
        lambda: ase.adapt(lambda atoms: None),
    ):
        with pytest.raises(kinverify.InputError, match="adapter cannot be set up"):
            kinverify.audit(make())


def test_blackjax_sgld_is_overdamped():
    from blackjax import sgld

    assert_scheme(blackjax.adapt(sgld), "overdamped", **ONE_SIZE)
    uphill = blackjax.adapt(lambda grad_estimator: sgld(lambda *at: -grad_estimator(*at)))
    assert "the wrong sign on the force" in first_finding(uphill, "overdamped", **ONE_SIZE)


def test_blackjax_mala():
    from blackjax import mala

    assert_scheme(blackjax.adapt(mala), "MALA", **ONE_SIZE)
    hot = blackjax.adapt(lambda density, step_size: mala(lambda x: density(x) / 2, step_size))
    assert "departs from MALA" in first_finding(hot, "MALA", **ONE_SIZE)


def test_blackjax_ghmc():
    from blackjax import ghmc

    assert_scheme(blackjax.adapt(ghmc), "OBAB-MH", **ONE_SIZE)
    assert_invariant(blackjax.adapt(ghmc, delta=0.2), **ONE_SIZE)
    whole_refresh = blackjax.adapt(ghmc, alpha=1.0)
    assert "departs from OBAB-MH" in first_finding(whole_refresh, "OBAB-MH", **ONE_SIZE)


@pytest.mark.parametrize(
    ("name", "scheme"), [("nvt_langevin", "BAOAB"), ("brownian", "overdamped")]
)
def test_jax_md(name, scheme):
    from jax_md import simulate

    simulator = getattr(simulate, name)
    assert_scheme(jax_md.adapt(simulator), scheme, **ONE_SIZE)
    short = jax_md.adapt(lambda energy, shift, dt, *rest: simulator(energy, shift, 0.8 * dt, *rest))
    assert "multiplied by 0.8" in first_finding(short, scheme, **ONE_SIZE)


def test_lammps_langevin_has_order_one_with_memory_and_uniform_noise():
    def langevin(temperature, **options):
        fix = f"fix 2 all langevin {temperature} {temperature} {{damp}} {{seed}}"
        return lammps.adapt("fix 1 all nve", fix, **options)

    assert assert_order(langevin("{kT}"), 1, noise="uniform", **FEW).order == 1
    hot = langevin("$(2*{kT})")
    assert "times the right variance" in first_finding(hot, order=1, noise="uniform", **FEW)
    rerun = langevin("{kT}", restart="run 0 post no")
    assert "after a restart" in first_finding(rerun, order=1, noise="uniform", **FEW)


@pytest.mark.parametrize(("kind", "velocities"), [("vfull", "on-site"), ("vhalf", "half-step")])
def test_lammps_gjf(kind, velocities):
    fix = f"fix 1 all gjf {{kT}} {{kT}} {{damp}} {{seed}} vel {kind}"
    assert_scheme(lammps.adapt(fix), "GJF", velocities=velocities, **FEW)
    swapped = lammps.adapt(fix.replace("{damp}", "{gamma}"))
    first_finding(swapped, "GJF", velocities=velocities, **FEW)


def test_lammps_brownian():
    fix = "fix 1 all brownian {kT} {seed} gamma_t {gamma} rng gaussian"
    assert_scheme(lammps.adapt(fix), "overdamped", **FEW)


def test_an_adapter_runs_in_double_precision_after_code_in_single():
    from diffrax import ALIGN

    assert_scheme(f"{FOLDER}/jax_step.py:injected", "BAOAB")
    assert assert_order(diffrax.adapt(ALIGN()), 2).tolerance < 1e-9
