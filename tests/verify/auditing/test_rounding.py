"""Formulas that rounding ruins at a small gamma h, and wrong ones that must not pass for them."""

import numpy as np
import pytest

import kinverify
from kinverify import testing
from tests.verify.auditing.styles import STYLES


def textbook(z):
    c = np.exp(-z)
    return 2 * z - 3 + 4 * c - c * c


def series(leading):
    def variance(z):
        lost = -np.expm1(-z)
        return leading * z**3 * (1 - 0.75 * z) if z < 1e-5 else 2 * z - 2 * lost - lost**2

    return variance


def clamped(covariance):
    (xx, xv), (_, vv) = covariance
    return np.array([[xv / np.sqrt(vv), np.sqrt(max(xx - xv * xv / vv, 0))], [np.sqrt(vv), 0]])


def half_flight(variance, factor):
    def flight(x, v, h, gamma, mass, kT, rng):
        z = gamma * h / 2
        lost = -np.expm1(-z)
        across = lost**2 / gamma
        root = factor([[variance(z) / gamma**2, across], [across, -np.expm1(-2 * z)]])
        noise = root @ rng.standard_normal((2, len(x))) * np.sqrt(kT / mass)
        return x + lost / gamma * v + noise[0], (1 - lost) * v + noise[1]

    return flight


def ubu(variance, factor=np.linalg.cholesky, dtype=np.float64, heat=1.0):
    flight = half_flight(variance, factor)

    def step(x, v, grad, h, gamma, mass, kT, rng):
        x, v, h, gamma = map(dtype, (x, v, h, gamma))
        system = h, gamma, mass, heat * kT, rng
        x, v = flight(x, v, *system)
        return dtype(flight(x, v - h * grad(x) / mass, *system))

    return step


@pytest.mark.parametrize(
    ("step", "least"),
    [
        (ubu(textbook), 1e-4),
        (ubu(textbook, clamped), 1e-4),
        (ubu(textbook, dtype=np.float32), 0.07),
    ],
)
def test_the_textbook_variance_passes_and_says_where_it_stops(step, least):
    with pytest.warns(testing.UncheckedWarning, match=f"gamma h below {least}"):
        testing.assert_scheme(step, "UBU")
    assert kinverify.audit(step).identified == "UBU"


@pytest.mark.parametrize("options", [{"gamma_h": "1e-6,100"}, {"h": 0.002, "gamma": 0.0005}])
def test_it_fails_where_the_user_asks_for_it(options):
    assert kinverify.audit(ubu(textbook), "UBU", **options).verdict == "fail"


@pytest.mark.parametrize("step", [ubu(series(1)), ubu(series(1 / 3)), ubu(textbook, heat=1 + 1e-9)])
def test_a_fault_is_not_taken_for_rounding(step):
    assert kinverify.audit(step, "UBU").verdict == "fail"


def test_a_right_series_leaves_nothing_unchecked():
    assert testing.assert_scheme(ubu(series(2 / 3)), "UBU").unchecked == ()


def test_a_snapshot_keeps_to_the_range_that_was_checked(tmp_path):
    path = tmp_path / "ubu.json"
    assert kinverify.audit(ubu(textbook), save_snapshot=path).verdict == "pass"
    testing.assert_snapshot(ubu(series(2 / 3)), path)


@pytest.mark.extended
@pytest.mark.parametrize(("variance", "verdict"), [(textbook, "pass"), (series(1), "fail")])
def test_a_metropolis_step_is_forgiven_the_same_rounding_and_no_more(variance, verdict):
    def step(x, v, U, grad, h, gamma, mass, kT, rng):
        y, w = flight(x, v, h, gamma, mass, kT, rng)
        kicked = w - h * grad(y) / mass
        y, end = flight(y, kicked, h, gamma, mass, kT, rng)
        rise = U(y) - U(x) + mass @ (kicked**2 - w**2) / 2
        return (y, end) if np.log(rng.random()) < -rise / kT else (x, -v)

    flight = half_flight(variance, clamped)
    assert kinverify.audit(step, "UBU-MH").verdict == verdict


def test_a_forgiven_loss_is_noted():
    def notes(name):
        return "".join(kinverify.audit(STYLES[name][0]).notes)

    assert "at gamma h = 1e-06 a variance is off" in notes("single_precision")
    assert "variance is off" not in notes("normal")
