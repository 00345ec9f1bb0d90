"""`kinverify.audit`: reading its options, and choosing the kind of audit."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np

from kinverify.model.errors import InconclusiveError, InputError, refuse
from kinverify.model.flows import PHASE_SPACE
from kinverify.model.numbers import NumberLike, VectorLike, read_count, read_seed
from kinverify.model.schemes import Scheme, SchemeLike
from kinverify.verify.auditing.checks.sequences import carries_memory
from kinverify.verify.auditing.identify.schemes import read_audited_scheme
from kinverify.verify.auditing.options import (
    PARAMETER_RANGE,
    read_between,
    read_criteria,
    read_design,
    read_epsilon,
)
from kinverify.verify.auditing.probe.coordinates import coordinates_of
from kinverify.verify.auditing.probe.driver import MEASURING_SAMPLES
from kinverify.verify.auditing.probe.loading import Code, loaded
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import WIDEST, Gradient
from kinverify.verify.auditing.probe.subjects import Subject, is_coupling
from kinverify.verify.auditing.results import Audit, Criteria, MeasuredKernel, doubt
from kinverify.verify.auditing.routing import audit_step
from kinverify.verify.auditing.tables import probe_tables

File: TypeAlias = str | PathLike[str]

MAX_DRAWS = 32
MAX_BATCH = 1_000


def audit(
    target: str | Code | None = None,
    scheme: SchemeLike | None = None,
    *,
    order: NumberLike | None = None,
    invariant: bool = False,
    bias: NumberLike | None = None,
    noise: str | None = None,
    velocities: str | None = None,
    h: NumberLike | None = None,
    gamma: NumberLike | None = None,
    mass: NumberLike | VectorLike | None = None,
    kT: NumberLike | None = None,
    gamma_h: VectorLike | None = None,
    dimension: NumberLike | None = None,
    dtype: object = None,
    samples: NumberLike | None = None,
    false_alarm_rate: NumberLike = "1e-6",
    seed: NumberLike = 0,
    snapshot: File | None = None,
    save_snapshot: File | None = None,
    coupling: str | None = None,
    n: NumberLike | None = None,
    pairs: NumberLike | None = None,
    batch: NumberLike | None = None,
    meeting_tolerance: NumberLike | None = None,
    write_probes: File | None = None,
    draws: NumberLike | None = None,
    probes: File | None = None,
    outputs: File | None = None,
) -> Audit:
    """Audit a step function, an integrator class, a coupling, or another program's table.

    `target` is the code itself or "FILE.py:NAME". Without `scheme`, the scheme is identified.
    docs/audit.md describes every option.

    >>> import numpy as np
    >>> def step(x, v, grad, h, gamma, rng):
    ...     v = v - h * grad(x)
    ...     c = np.exp(-gamma * h)
    ...     return x + h * v, c * v + np.sqrt(1 - c * c) * rng.standard_normal(len(x))
    >>> result = audit(step)
    >>> print(result.verdict, result.identified, result.order)
    pass BAO 1
    """
    expected = None if scheme is None else read_audited_scheme(scheme)
    design = read_design(h, gamma, mass, kT, gamma_h, dimension)
    epsilon = None if dtype is None else read_epsilon(dtype)
    criteria = read_criteria(false_alarm_rate, samples, noise, velocities, invariant, bias, order)
    of_design = {"dimension": dimension, "h": h, "gamma": gamma, "mass": mass, "kT": kT}
    of_design["gamma_h"] = gamma_h
    of_couplings = {"coupling": coupling, "n": n, "pairs": pairs}
    of_couplings["meeting_tolerance"] = meeting_tolerance
    of_integrators = {"samples": samples, "snapshot": snapshot, "save_snapshot": save_snapshot}
    of_integrators |= {"invariant": invariant or None, "bias": bias, "noise": noise}
    of_tables = {"write_probes": write_probes, "draws": draws, "probes": probes, "outputs": outputs}

    if target is None:
        refuse(
            {"batch": batch} | of_couplings | of_integrators, "does not apply to a table of probes"
        )
        _refuse_beyond_one_step(expected, "through a table")
        if write_probes is not None:
            of_judging = {"probes": probes, "outputs": outputs, "scheme": scheme, "order": order}
            refuse(of_judging, "does not apply to writing probes")
            per_coordinate = read_count(4 if draws is None else draws, "draws", most=MAX_DRAWS)
            rows = probe_tables.write_probes(
                Path(write_probes), design, per_coordinate, read_seed(seed)
            )
            message = f"wrote {rows} probes to {write_probes}; their outputs are yet to be audited"
            return Audit((doubt("probes-written", message),))
        if probes is None or outputs is None:
            raise InputError("name the code as FILE.py:NAME, or give both --probes and --outputs")
        refuse({"draws": draws} | of_design, "does not apply to probes that are already written")
        return probe_tables.audit_table(Path(probes), Path(outputs), expected, epsilon, criteria)

    refuse(of_tables, "does not apply to code that is called directly")
    # The audit's own extremes make overflows and logarithms of 0, which it judges by their results.
    with loaded(target) as code, np.errstate(all="ignore"):
        if is_coupling(code):
            from kinverify.verify.auditing.couplings import audit_coupling, read_experiment

            of_steps = {"order": order, "dtype": dtype, "velocities": velocities}
            refuse(of_steps | of_integrators, "does not apply to a coupling")
            if expected is None:
                raise InputError("must name the scheme that the coupled chains follow", "scheme")
            _refuse_beyond_one_step(expected, "in a coupling")
            experiment = read_experiment(design, coupling, n, pairs, batch, meeting_tolerance)
            rate = criteria.false_alarm_rate
            return audit_coupling(code, expected, design, experiment, read_seed(seed), rate)

        refuse(of_couplings, "does not apply to an integrator")
        chains = None if batch is None else read_count(batch, "batch", most=MAX_BATCH)
        source, destination = (
            None if one is None else Path(one) for one in (snapshot, save_snapshot)
        )
        if criteria.invariant and not (criteria.least_order or source or destination):
            criteria = replace(criteria, invariance_only=True)
        with Prober(Subject(code, chains), design, criteria, read_seed(seed), epsilon) as prober:
            if source or destination:
                from kinverify.verify.auditing.snapshots import audit_with_snapshots

                result = audit_with_snapshots(prober, expected, source, destination)
            else:
                result = audit_step(prober, expected)
    return replace(result, steps=prober.subject.steps)


def measure_kernel(
    target: str | Code,
    *,
    h: NumberLike,
    gamma: NumberLike,
    alpha: NumberLike,
    mass: NumberLike = 1,
    kT: NumberLike = 1,
    seed: NumberLike = 0,
) -> MeasuredKernel:
    """The offset, A and Q of one step on U = alpha x^2 / 2, without judging them."""
    design = read_design(h, gamma, [mass], kT, None, WIDEST)
    curvature = read_between(alpha, "alpha", -PARAMETER_RANGE[1], PARAMETER_RANGE[1])
    grad = Gradient(curvature * np.eye(WIDEST), np.zeros(WIDEST))
    with (
        loaded(target) as code,
        Prober(Subject(code), design, Criteria(), read_seed(seed), None) as prober,
    ):
        setting = replace(prober.design.first(), grad=grad)
        with prober.recording():
            prober.measure(setting)
            prober.has_memory = prober.subject.is_stateful and carries_memory(prober, setting)
            found = prober.measure(setting, samples=MEASURING_SAMPLES // WIDEST)
    if prober.accepting is not None:
        raise InconclusiveError("the step has an accept-reject test, so it is not an affine map")
    if prober.findings:
        raise InconclusiveError(prober.findings[0].message)
    return coordinates_of(found)[0].in_physical_units()


def _refuse_beyond_one_step(scheme: Scheme | None, where: str) -> None:
    if scheme and (scheme.metropolis or scheme.state != PHASE_SPACE):
        raise InputError(
            f"{scheme} cannot be audited {where}: only unadjusted schemes of x and v alone can",
            "scheme",
        )
