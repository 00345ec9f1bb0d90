"""The definitions themselves, held against what lies outside them."""

import math

import numpy as np
import pytest
from flint import arb, ctx
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad_vec
from scipy.linalg import expm

from kinverify.model.errors import InputError
from kinverify.model.flows import Flow, Stage
from kinverify.model.schemes import NAMED_SCHEMES, Scheme, read_linear_scheme, read_scheme
from kinverify.numeric.arithmetic.floats import FLOATS
from kinverify.numeric.kernels import ball_kernel, step_kernel

GAMMA, H, ALPHA = 0.7, 0.3, 1.5


def step(name, gamma=GAMMA, h=H, alpha=ALPHA):
    kernel = step_kernel(read_scheme(name), gamma, h, alpha, FLOATS)
    return np.array(kernel.transition.rows, float), np.array(kernel.covariance.rows, float)


def solve_linear_sde(drift, noise):
    drift, noise = np.array(drift, float), np.array(noise, float)
    covariance = quad_vec(lambda t: expm(drift * t) @ noise @ expm(drift * t).T, 0, H)[0]
    return expm(drift * H), covariance


FRICTION_NOISE = [[0, 0], [0, 2 * GAMMA]]
NO_NOISE = [[0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("name", "drift", "noise"),
    [
        ("A", [[0, 1], [0, 0]], NO_NOISE),
        ("B", [[0, 0], [-ALPHA, 0]], NO_NOISE),
        ("O", [[0, 0], [0, -GAMMA]], FRICTION_NOISE),
        ("U", [[0, 1], [0, -GAMMA]], FRICTION_NOISE),
        ("V", [[0, 0], [-ALPHA, -GAMMA]], FRICTION_NOISE),
        ("Kolmogorov", [[0, 1], [0, 0]], [[0, 0], [0, 1]]),
    ],
)
def test_each_letter_solves_its_own_equation(name, drift, noise):
    assert np.allclose(step(name), solve_linear_sde(drift, noise), rtol=1e-12, atol=1e-14)


def test_ses_solves_the_equation_with_the_force_frozen():
    drift = [[0, 1, 0], [0, -GAMMA, 1], [0, 0, 0]]
    flow, covariance = solve_linear_sde(drift, np.diag([0, 2 * GAMMA, 0]))
    transition = (flow @ [[1, 0], [0, 1], [-ALPHA, 0]])[:2]
    assert np.allclose(step("SES"), (transition, covariance[:2, :2]), rtol=1e-12)


def test_gjf_is_its_published_update():
    b = 1 / (1 + GAMMA * H / 2)
    a = b * (1 - GAMMA * H / 2)

    def update(x, v, xi):
        noise, force = math.sqrt(2 * GAMMA * H) * xi, -ALPHA * x
        x_new = x + b * H * v + b * H**2 * force / 2 + b * H * noise / 2
        return x_new, a * v + H / 2 * (a * force - ALPHA * x_new) + b * noise

    columns = np.array(update(*np.eye(3)))
    expected = columns[:, :2], np.outer(columns[:, 2], columns[:, 2])
    assert np.allclose(step("GJF"), expected, rtol=1e-13)


def test_the_euler_schemes():
    assert np.allclose(step("EM"), ([[1, 0.3], [-0.45, 0.79]], [[0, 0], [0, 0.42]]))
    assert np.allclose(step("overdamped"), ([[0.55]], [[0.6]]))
    assert np.allclose(step("SGHMC"), ([[1, 0.3], [-0.45, 0.655]], [[0, 0], [0, 0.42]]))


def bbk(state, old, new):
    (x, v), z, noise = state, GAMMA * H / 2, math.sqrt(GAMMA * H / 2)
    w = (1 - z) * v - H / 2 * ALPHA * x + noise * old
    x = x + H * w
    return x, (w - H / 2 * ALPHA * x + noise * new) / (1 + z)


def lm(state, old, new):
    return (state[0] * (1 - H * ALPHA) + math.sqrt(H / 2) * (old + new),)


@pytest.mark.parametrize("n", [1, 2, 7])
@pytest.mark.parametrize(("name", "update", "size"), [("BBK", bbk, 2), ("LM", lm, 1)])
def test_schemes_with_memory_are_their_published_updates(name, update, size, n):
    basis = np.eye(size + n + 1)
    state, draws = basis[:size], basis[size:]
    for k in range(n):
        state = np.array(update(state, draws[k], draws[k + 1]))
    one = step_kernel(read_scheme(name), GAMMA, H, ALPHA, FLOATS)
    for whole in (one.repeated(n), one.then(one.later.repeated(n - 1)) if n > 1 else one):
        assert np.allclose(whole.transition.rows, state[:, :size], rtol=1e-13)
        assert np.allclose(whole.covariance.rows, state[:, size:] @ state[:, size:].T, rtol=1e-13)


def test_the_diffusion_solves_its_equation_in_floats():
    expected = solve_linear_sde([[0, 1], [-ALPHA, -GAMMA]], FRICTION_NOISE)
    assert np.allclose(step("exact"), expected, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("name", "state", "parameters", "normals", "proposal"),
    [
        ("OBABO", "xv", "gamma h alpha", 2, None),
        ("exact", "xv", "gamma h alpha", 2, None),
        ("BBK", "xvr", "gamma h alpha", 1, None),
        ("LM", "xr", "h alpha", 1, None),
        ("Kolmogorov", "xv", "h", 2, None),
        ("mala", "x", "h alpha", 1, range(1)),
        ("obab-mh", "xv", "gamma h alpha", 1, range(1, 4)),
        ("OBABO-MH", "xv", "gamma h alpha", 2, range(1, 4)),
    ],
)
def test_a_scheme_declares_its_state_and_inputs(name, state, parameters, normals, proposal):
    scheme = read_scheme(name)
    assert (scheme.state, scheme.parameters) == (tuple(state), tuple(parameters.split()))
    assert (scheme.normals, scheme.uniforms) == (normals, proposal is not None)
    assert proposal is None or scheme.proposal == proposal


@pytest.mark.parametrize(
    "stage", [lambda gamma, t, _: Stage(v_from_v=0.9), lambda gamma, t, _: Stage(var_v=0.1 * t)]
)
def test_a_flow_that_would_round_in_silence_is_refused(stage):
    with pytest.raises(InputError, match="in place of a float"):
        read_scheme(Scheme("mine", [Flow("X", "", stage)]))


@pytest.mark.parametrize(
    "variance",
    [
        lambda gamma, t: t if gamma == 1 else 2 * t,
        lambda gamma, t: t if gamma != 1 else 2 * t,
        lambda gamma, t: t if gamma - 1 else 2 * t,
        lambda gamma, t: t if gamma < 1 else 2 * t,
        lambda gamma, t: t**gamma,
    ],
)
def test_a_flow_that_is_not_one_formula_in_every_arithmetic_is_refused(variance):
    flow = Flow("X", "", lambda gamma, t, _: Stage(var_v=variance(gamma, t)))
    with pytest.raises(InputError, match="cannot be evaluated"):
        read_scheme(Scheme("mine", [flow]))


def test_a_flow_must_declare_what_it_acts_on():
    careless = Flow("X", "", lambda gamma, t, _: Stage(x_from_r=1, var_r=t))
    with pytest.raises(InputError, match="lacks 'r'"):
        read_scheme(Scheme("mine", (careless,)))
    with pytest.raises(InputError, match="draws"):
        read_scheme(Scheme("mine", read_scheme("BBK").flows[:2]))


@pytest.mark.parametrize("function", ["sqrt", "exp"])
def test_a_function_of_a_plain_number_is_refused(function):
    flow = Flow("X", "", lambda gamma, t, arithmetic: Stage(var_v=getattr(arithmetic, function)(2)))
    with pytest.raises(InputError, match="a function of 2"):
        read_scheme(Scheme("mine", (flow,)))


def test_letters_act_left_to_right():
    assert np.allclose(step("AB")[0], step("B")[0] @ step("A")[0])
    assert not np.allclose(step("AB")[0], step("BA")[0])


@given(st.floats(-12, 4), st.sampled_from(["U", "V", "SES"]))
def test_floats_keep_their_relative_accuracy_at_any_friction(exponent, name):
    gamma = 10.0**exponent
    with ctx.workprec(200):
        kernel = ball_kernel(read_scheme(name), arb(gamma), arb(H), arb(ALPHA))
    expected = np.array([kernel.transition.rows, kernel.covariance.rows], float)
    assert np.allclose(step(name, gamma), expected, rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("name", NAMED_SCHEMES)
def test_noise_columns_factor_the_covariance(name):
    scheme = read_scheme(name.swapcase())
    for stage in scheme.stages(GAMMA, H, FLOATS):
        columns = np.array(stage.noise_columns(FLOATS, scheme.state), float)
        columns = columns.reshape(stage.normals, len(scheme.state))
        assert np.allclose(columns.T @ columns, np.array(stage.covariance(scheme.state), float))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("OBXBO", "letter 'X'"), (" ", "empty"), ("AB" * 40, "limit"), ("OBABO-MH", "accept-reject")],
)
def test_bad_schemes_name_their_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        read_linear_scheme(name)
