"""Reading the options that say where to probe, and what to hold the code to."""

import numpy as np

from kinverify.model.errors import InputError, quoted
from kinverify.model.numbers import (
    NumberLike,
    VectorLike,
    read_choice,
    read_count,
    read_number,
    read_positive,
    read_vector,
)
from kinverify.verify.auditing.probe.measurements import DOUBLE, SINGLE
from kinverify.verify.auditing.probe.settings import DEFAULT_GAMMA_H, Design
from kinverify.verify.auditing.results import Criteria

MAX_COORDINATES = 64
MAX_SAMPLES = 5 * 10**6
PARAMETER_RANGE = (1e-30, 1e30)
GAMMA_H_RANGE = (1e-8, 1e4)
_EPSILONS = {"float32": SINGLE, "float64": DOUBLE}


def read_between(value: NumberLike, option: str, least: float, most: float) -> float:
    number = (read_positive if least > 0 else read_number)(value, option)
    if not read_number(least, option) <= number <= read_number(most, option):
        raise InputError(f"must be between {least:g} and {most:g}, got {quoted(value)}", option)
    return float(number)


def read_epsilon(dtype: object) -> float:
    name = dtype.__name__ if isinstance(dtype, type) else str(dtype)
    return _EPSILONS[read_choice(name, "dtype", _EPSILONS)]


def read_criteria(
    false_alarm_rate: NumberLike,
    samples: NumberLike | None,
    noise: str | None,
    velocities: str | None,
    invariant: bool,
    bias: NumberLike | None,
    order: NumberLike | None,
) -> Criteria:
    return Criteria(
        read_between(false_alarm_rate, "false_alarm_rate", 1e-15, 0.5),
        None if samples is None else read_count(samples, "samples", least=5_000, most=MAX_SAMPLES),
        read_choice(noise or "normal", "noise", ("normal", "uniform")) == "uniform",
        read_choice(velocities or "on-site", "velocities", ("on-site", "half-step")) == "half-step",
        invariant or bias is not None,
        None if bias is None else read_between(bias, "bias", 1e-6, 0.5),
        least_order=None if order is None else read_count(order, "order", most=8),
    )


def read_design(
    h: NumberLike | None,
    gamma: NumberLike | None,
    mass: NumberLike | VectorLike | None,
    kT: NumberLike | None,
    gamma_h: VectorLike | None,
    dimension: NumberLike | None,
) -> Design:
    def parameter(value: NumberLike | None, option: str) -> float | None:
        return None if value is None else read_between(value, option, *PARAMETER_RANGE)

    size = None if dimension is None else read_count(dimension, "dimension", most=MAX_COORDINATES)
    masses = None
    if mass is not None:
        entries = read_vector(
            mass if isinstance(mass, str) else np.ravel(np.array(mass, object)), "mass"
        )
        masses = tuple(read_between(entry, "mass", *PARAMETER_RANGE) for entry in entries)
        if not 0 < len(masses) <= MAX_COORDINATES:
            raise InputError(f"must have from 1 to {MAX_COORDINATES} entries", "mass")
        if len(masses) > 1:
            if size not in (None, len(masses)):
                raise InputError(f"has {len(masses)} entries, but the dimension is {size}", "mass")
            size = len(masses)
    ends = read_vector(DEFAULT_GAMMA_H if gamma_h is None else gamma_h, "gamma_h")
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputError("must be two numbers, the smaller first, such as 1e-3,2", "gamma_h")
    least, most = (read_between(end, "gamma_h", *GAMMA_H_RANGE) for end in ends)
    is_frictionless = gamma is not None and read_number(gamma, "gamma") == 0
    step, friction = parameter(h, "h"), 0.0 if is_frictionless else parameter(gamma, "gamma")
    if step and friction and not GAMMA_H_RANGE[0] <= step * friction <= GAMMA_H_RANGE[1]:
        raise InputError("times h must be between {:g} and {:g}".format(*GAMMA_H_RANGE), "gamma")
    is_given = gamma_h is not None
    return Design(step, friction, parameter(kT, "kT"), masses, size, (least, most), is_given)
