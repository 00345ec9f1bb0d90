from math import isclose

import numpy as np
import pytest
from flint import ctx

from kinverify import InputError, exact
from kinverify.model.flows import DRIFT, KICK, Flow, Stage
from kinverify.model.schemes import Scheme, read_scheme
from kinverify.numeric.grid.api import exact_grid

SCHEMES = ["OBABO", "exact", "BAOAB", "UBU", "SES", "SVV", "EM", "GJF", "overdamped", "Kolmogorov"]
SCHEMES += ["SGHMC"]


def wide_points(scheme, size):
    rng = np.random.default_rng(7)

    def decades(least, most):
        return 10 ** rng.uniform(least, most, size)

    points = {
        "gamma": decades(-5, 3),
        "h": decades(-12, 1),
        "n": np.floor(decades(0, 4) ** rng.choice([1, 4], size)).astype(int),
        "alpha": decades(-3, 3) * rng.choice([-1, 0, 1, 1], size),
        "dx": rng.normal(size=size) * rng.choice([0, 1, 1, 1], size),
        "dv": rng.normal(size=size),
    }
    points["alpha"][::7] = points["gamma"][::7] ** 2 / 4
    model = read_scheme(scheme)
    absent = {"gamma", "alpha", "dv"} - {*model.parameters, *(f"d{name}" for name in model.visible)}
    return {name: values for name, values in points.items() if name not in absent}


def check_against_balls(scheme, points):
    grid = exact_grid(scheme=scheme, **points)
    points = {name: np.broadcast_to(values, grid.tv.shape) for name, values in points.items()}
    for index in np.ndindex(grid.tv.shape):
        point = {name: values[index].item() for name, values in points.items()}
        gap = [point.pop("dx"), point.pop("dv", 0)][: len(read_scheme(scheme).visible)]
        truth = exact(scheme=scheme, gap=gap, with_one_shot=False, **point)
        assert isclose(grid.tv[index], truth.tv, rel_tol=1e-10, abs_tol=1e-307), point
        assert isclose(grid.energy[index], truth.energy, rel_tol=1e-10, abs_tol=1e-307), point
        if "energy" in truth.values and truth.energy > 0:
            with ctx.workprec(200):
                logarithm = float(truth.values["energy"].ball.log())
            assert isclose(grid.log_energy[index], logarithm, rel_tol=1e-10, abs_tol=1e-10), point
    return grid


@pytest.mark.parametrize("scheme", SCHEMES)
def test_floats_agree_with_balls_and_rarely_need_them(scheme):
    assert check_against_balls(scheme, wide_points(scheme, 80)).redone <= 4


def _cancelling(gamma, t, arithmetic):
    decay = arithmetic.exp(-gamma * t / 2)
    return Stage(v_from_v=decay * decay, var_v=arithmetic.sqrt((1 - decay**4) ** 2))


OWN = Scheme("own", (KICK, DRIFT, Flow("X", "a thermostat whose formula cancels", _cancelling)))


@pytest.mark.parametrize("scheme", ["BBK", "LM", OWN], ids=str)
def test_schemes_with_memory_or_flows_of_their_own(scheme):
    check_against_balls(scheme, wide_points(scheme, 40))
    ordinary = wide_points(scheme, 40) | {"h": 0.1, "n": np.arange(2, 42), "alpha": 1, "dx": 1}
    ordinary |= {"gamma": 1} if "gamma" in ordinary else {}
    assert check_against_balls(scheme, ordinary).redone == 0


def test_a_flow_that_has_changed_is_recorded_anew():
    heat = [1]
    flow = Flow("X", "", lambda gamma, t, _: Stage(v_from_v=1 - t, var_v=heat[0] * t))
    scheme, point = Scheme("own", (KICK, DRIFT, flow)), {"h": 0.1, "n": 9, "alpha": 1, "dx": 1}
    first = exact_grid(scheme=scheme, gamma=1, **point).energy
    heat[0] = 4
    assert exact_grid(scheme=scheme, gamma=1, **point).energy == pytest.approx(first / 4, rel=1e-10)


@pytest.mark.extended
@pytest.mark.parametrize("scheme", [*SCHEMES, "OABAO", "BUOVA", "ABO", "LM"])
def test_floats_agree_with_balls_on_many_points(scheme):
    assert check_against_balls(scheme, wide_points(scheme, 2000)).redone <= 100


@pytest.mark.parametrize(
    ("scheme", "points"),
    [
        ("exact", {"gamma": 3, "h": 0.5, "n": 600, "alpha": 2, "dx": 1, "dv": -2}),
        ("OBABO", {"gamma": 1, "h": 2, "n": 10**12, "alpha": 1, "dx": 1, "dv": 0}),
        ("OBABO", {"gamma": 2, "h": 1e-9, "n": 10**18, "alpha": 1, "dx": 1, "dv": 0}),
        ("UBU", {"gamma": 1, "h": 1e-200, "n": 10, "alpha": 1, "dx": 1e-300, "dv": 0}),
        ("EM", {"gamma": 1, "h": 0.1, "n": 1, "alpha": 1, "dx": 1, "dv": -10}),
        ("EM", {"gamma": 1, "h": 1, "n": 3, "alpha": 0, "dx": 1, "dv": -1}),
    ],
)
def test_points_that_floats_cannot_deliver_are_redone(scheme, points):
    assert check_against_balls(scheme, points).redone == 1


def test_the_critically_damped_diffusion_stays_in_floats():
    points = {"gamma": 2, "h": 0.1, "n": [1, 10, 300, 3000, 10**5], "alpha": 1, "dx": 1, "dv": 0}
    assert check_against_balls("exact", points).redone == 0


def test_arguments_broadcast_and_workers_change_nothing():
    points = {"gamma": [[1], [3], [5]], "h": "1/10", "n": np.arange(1, 9001), "alpha": 1, "dx": 1}
    one, two = (exact_grid(workers=workers, **points) for workers in (1, 2))
    assert one.tv.shape == (3, 9000)
    assert np.array_equal(one.log_energy, two.log_energy)
    assert one.tv[0, 49] == pytest.approx(0.04623200753825027, rel=1e-12)
    assert exact_grid(**points | {"n": []}).tv.shape == (3, 0)


def test_zero_gaps_and_noise_free_words():
    grid = exact_grid(scheme="BAB", gamma=1, h=0.1, n=5, alpha=1, dx=[0, 1])
    assert (grid.tv.tolist(), grid.energy.tolist(), grid.redone) == ([0, 1], [0, np.inf], 0)


@pytest.mark.parametrize(
    "change",
    [{"h": [1, 0]}, {"gamma": np.nan}, {"n": [1, 2.5]}, {"n": 1e19}, {"dx": 1j}, {"dv": [1, 2, 3]}],
    ids=str,
)
def test_bad_arrays_are_named(change):
    with pytest.raises(InputError) as refusal:
        exact_grid(**{"gamma": 1, "h": [0.1, 0.2], "n": 5, "alpha": 1, "dx": 1} | change)
    assert refusal.value.option in change
