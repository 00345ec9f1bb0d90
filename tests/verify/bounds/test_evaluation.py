"""Claims are evaluated as strongly as `exact` does it, and never beyond what has a meaning."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import integrate, linalg, stats

import kinverify
from kinverify import Bound
from kinverify.model.formulas import Name
from kinverify.model.precision import working_precision
from kinverify.model.schemes import read_scheme
from kinverify.numeric.arithmetic.floats import FLOATS
from kinverify.numeric.kernels import state_kernel
from kinverify.verify.bounds.api import quantity_at
from kinverify.verify.bounds.evaluate.boxes import BoxSheet, decide, enclose_links
from kinverify.verify.bounds.evaluate.points import PointSheet, State, examine

POINT = {"gamma": "1.5", "h": "0.25", "n": 9, "alpha": "0.75", "dx": "0.5", "dv": "-0.25"}
SINGULAR = {"gamma": 1, "h": 1, "n": 1, "alpha": 1, "dx": 1, "dv": 0}


def problem_of(claim, scheme, ranges, **entries):
    return Bound(scheme=scheme, claim=claim, ranges=ranges, **entries).problems[0]


def state_of(claim, scheme, ranges, **entries):
    return examine(problem_of(claim, scheme, ranges, **entries), {}).state


@pytest.mark.parametrize(
    ("scheme", "gamma", "h", "n", "alpha", "gap"),
    [
        ("BAOAB", 1, "0.1", 1, 0, ("-0.05", 1)),
        ("GJF", 3, "1/3", 1, "2/7", (1, 1)),
        ("EM", 1, "0.1", 1, 3, ("-0.1", 1)),
        ("exact", 3, 1, 10**5, 2, (1, -2)),
        ("exact", 2, 1, 10**9, 1, (1, -1)),
        ("EM", 3, "0.1", 10**7, 2, (1, -2)),
        ("OBABO", 1, "0.1", 10**12, -1, (1, 0)),
        ("OB", 1, "0.1", 7, 1, (0, 1)),
        ("AB", 1, "0.1", 7, 1, (0, 1)),
        ("BBK", 1, "0.1", 1, 1, (1, 2)),
        ("BBK", 20, "0.1", 10**6, 1, (1, 2)),
        ("SGHMC", 1, "0.1", 1, 1, ("-0.1", 1)),
        ("LM", None, "0.1", 10**6, 3, (1,)),
        ("overdamped", None, "1/3", 5, 3, (1,)),
    ],
)
def test_a_claim_has_the_digits_of_exact(scheme, gamma, h, n, alpha, gap):
    inputs = {"h": h, "n": n, "alpha": alpha} | ({"gamma": gamma} if gamma else {})
    truth = kinverify.exact(scheme=scheme, gap=gap, digits=12, **inputs)
    inputs |= dict(zip(("dx", "dv"), gap, strict=False))
    for name in {"tv", "energy", "one_shot"} & set(truth.values):
        assert quantity_at(name, scheme, inputs, 12) == truth.values[name].text


def test_an_irrational_eigenvector_stays_one():
    inputs = {"gamma": 3, "h": 1, "n": 10**5, "alpha": 1}
    truth = kinverify.exact(scheme="exact", gap="fast", **inputs).values["tv"].ball
    problem = problem_of("tv < 1", "exact", inputs | {"dx": 1}, define={"dv": "-(3 + sqrt(5))/2"})
    found = examine(problem, {}).left
    assert found.overlaps(truth) and found.rel_accuracy_bits() > 50
    inputs |= {"alpha": 2, "dx": 1, "dv": -2}
    assert quantity_at("log(w2/gap_norm)/n", "exact", inputs, 5) == "-2.0000"


@pytest.mark.parametrize(
    ("scheme", "zero"),
    [
        ("BAOAB", "abs(alpha*var_x - 1)"),
        ("BAOAB", "sqrt(abs(cov_xv))"),
        ("BAOAB", "log(alpha*var_x)"),
        ("OBABO", "alpha*var_x - 1/(1 - alpha*h^2/4)"),
        ("OBABO", "spectral_radius - exp(-gamma*h/2)"),
        ("OBABO", "tv - erf(sqrt(energy/8))"),
        ("UBU", "kl(n=1e6) - energy(n=1e6)/2"),
        ("UBU", "one_shot(n=1) - tv(n=1)"),
        ("GJF", "var_x - var_x(scheme=BAOAB)"),
        ("exact", "alpha*var_x - var_v"),
        ("UBU", "spectral_radius(alpha=0) - 1"),
        ("exact", "rate - exp(-gamma*h/2)"),
        ("exact", "rate(gamma=3, alpha=1) - exp(h*(sqrt(5) - 3)/2)"),
        ("overdamped", "w2(h=1/3, alpha=3, n=100)"),
        ("BBK", "var_v*(1 + gamma*h/2) - 1"),
        ("BBK", "alpha*var_x*(1 - alpha*h^2/4) - 1"),
        ("LM", "alpha*var_x - 1"),
        ("BAOAB", "var_x(alpha=sqrt(2), gamma=pi) - sqrt(1/2)"),
    ],
)
def test_exact_zeros_are_found_and_near_ones_are_not(scheme, zero):
    assert quantity_at(zero, scheme, POINT, 5) == "0"
    assert quantity_at(f"({zero}) + 1e-300", scheme, POINT, 3) == "1.00e-300"
    assert state_of(f"{zero} == 0", scheme, POINT) is State.HOLDS
    assert state_of(f"{zero} < 0", scheme, POINT) is State.FAILS


def test_the_root_of_a_negative_discriminant_is_no_identity():
    claim = "spectral_radius(h=1e-200) == 1"
    assert state_of(claim, "OBABO", POINT) is State.FAILS


@pytest.mark.parametrize(
    "claim",
    [
        *("energy - 2*energy >= 0", "energy <= kl", "energy == kl", "kl < energy", "0*energy == 0"),
        *("energy/kl >= 0", "energy^0 == 1", "1^energy == 1", "sin(energy) <= 2", "-kl <= -energy"),
        *("exp(energy) >= tv_slope", "min(1, energy - kl) <= 1", "(h - 1)*energy <= 1"),
        *("log(energy)/energy <= 1", "energy*exp(-energy) <= 1", "max(energy, 1) <= energy"),
        *("sin(1/(log(6) - log(2) - log(3))) <= 2", "1/(log(6) - log(2) - log(3)) <= energy"),
        *("sin(1/(sin(1)^2 + cos(1)^2 - 1)) <= 2", "1/(sin(1)^2 + cos(1)^2 - 1) <= energy"),
        *("tv(dx=energy) <= 1", "contraction(energy, 0, 1) >= 0"),
    ],
)
def test_an_indeterminate_form_neither_holds_nor_fails(claim):
    assert state_of(claim, "BAOAB", SINGULAR) is State.UNDEFINED
    problem = problem_of(claim, "BAOAB", SINGULAR | {"gamma": [1, 2]})
    with np.errstate(all="ignore"):
        boxes = BoxSheet.over(problem, np.array([[1.0]]), np.array([[1.001]]))
        for sheet in (boxes, BoxSheet.at(problem, np.array([[1.5]]))):
            assert not any(np.any(decide(*link)) for link in enclose_links(sheet, problem.claims))


@pytest.mark.parametrize(
    "claim", ["energy + kl > 1e100", "1/energy == 0", "erf(energy) == tv", "min(2, kl^2) == 2"]
)
def test_a_determinate_limit_holds(claim):
    assert state_of(claim, "BAOAB", SINGULAR) is State.HOLDS


def plain_law(scheme, n, mean, deviations):
    """By n plain steps of the whole state, memory included."""
    scheme = read_scheme(scheme)
    size, kernel = len(scheme.visible), state_kernel(scheme, 1.5, 0.25, 0.75, FLOATS)
    step, noise = (np.array(m.rows, float) for m in (kernel.transition, kernel.covariance))
    mean = np.array([*mean[:size], 0][: len(step)], float)
    spread = np.diag([*np.square(deviations[:size]), noise[-1, -1]][: len(step)])
    for _ in range(n):
        mean, spread = step @ mean, step @ spread @ step.T + noise
    stationary = linalg.solve_discrete_lyapunov(step, noise)
    return mean[:size], spread[:size, :size], stationary[:size, :size]


def value_from_the_start(formula, scheme, n=9, d=1):
    ranges = POINT | {"d": d}
    entries = {"start": {"x": "normal(2, 0.5)", "v": "normal(-1, 3)"}}
    if len(read_scheme(scheme).visible) == 1:
        del entries["start"]["v"]
    entries["potential"] = {"dimension": "d"}
    problem = problem_of("f <= f", scheme, ranges, define={"f": f"{formula}(n={n})"}, **entries)
    with working_precision(120), np.errstate(all="ignore"):
        sheet = PointSheet(problem, {})
        value = float(sheet.lift(sheet.named("f")))
        low, high = BoxSheet(problem, {}, 1).enclose(Name("f")).ends()
    assert low[0] - 1e-9 <= value <= high[0] + 1e-9
    return value


@pytest.mark.parametrize("n", [0, 1, 9])
@pytest.mark.parametrize("scheme", ["BAOAB", "exact", "BBK", "LM", "overdamped"])
def test_laws_from_a_gaussian_start(scheme, n):
    mean, spread, _ = plain_law(scheme, n, (2, -1), (0.5, 3))
    target, second = np.diag([1 / 0.75, 1][: len(mean)]), spread + np.outer(mean, mean)
    overlap = np.trace(linalg.sqrtm(np.sqrt(target) @ spread @ np.sqrt(target)))
    ratio = np.linalg.solve(target, spread)
    kl = np.trace(np.linalg.solve(target, second)) - len(mean) - np.log(np.linalg.det(ratio))
    expected = {
        "mean_x": mean[0],
        "moment_xx": second[0, 0],
        "w2_target": np.sqrt(3 * (mean @ mean + np.trace(spread + target) - 2 * overlap)),
        "w2_target_x": np.sqrt(3) * np.hypot(mean[0], spread[0, 0] ** 0.5 - 0.75**-0.5),
        "kl_target": 3 * kl / 2,
    }
    if len(mean) == 2:
        expected |= {"mean_v": mean[1], "moment_xv": second[0, 1], "moment_vv": second[1, 1]}
    for name, number in expected.items():
        assert value_from_the_start(name, scheme, n, d=3) == pytest.approx(number, rel=1e-10)


@pytest.mark.parametrize(("scheme", "d"), [("OBABO", 1), ("BBK", 1), ("overdamped", 2)])
def test_tv_between_laws_against_quadrature(scheme, d):
    mean, spread, stationary = plain_law(scheme, 9, (2, -1), (0.5, 3))
    axis = np.linspace(-11, 11, 500)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1)
    target = np.diag([1 / 0.75, 1][: len(mean)])
    ours = stats.multivariate_normal(np.tile(mean, d), np.kron(np.eye(d), spread)).pdf(grid)
    for name, other in (("tv_target", target), ("tv_stationary", stationary)):
        theirs = stats.multivariate_normal([0, 0], np.kron(np.eye(d), other)).pdf(grid)
        tv = integrate.trapezoid(integrate.trapezoid(abs(ours - theirs), axis), axis) / 2
        assert value_from_the_start(name, scheme, d=d) == pytest.approx(tv, abs=1e-4)


@pytest.mark.parametrize(
    ("scheme", "name"),
    [
        ("exact", "w2_target"),
        ("exact", "kl_target"),
        ("BAOAB", "w2_target_x"),
        ("UBU", "tv_stationary"),
    ],
)
def test_a_distance_that_decays_keeps_its_digits(scheme, name):
    inputs = POINT | {"gamma": 5, "x0": 1, "v0": 0}
    ratio = f"log({name}(n=1e9))/log({name}(n=1e8))"
    assert float(quantity_at(ratio, scheme, inputs, 5)) == pytest.approx(10, rel=1e-4)


def test_a_law_without_a_density_is_far_from_every_target():
    inputs = POINT | {"n": 1, "x0": 1, "v0": 0}
    assert float(quantity_at("tv_target", "BAOAB", inputs, 5)) == 1
    assert float(quantity_at("kl_target", "BAOAB", inputs, 5)) == np.inf
    assert float(quantity_at("tv(n=0) + w2(n=0, dx=3, dv=4)", "OBABO", inputs, 5)) == 6


def test_the_edge_of_stability_and_beyond():
    edge = POINT | {"h": 1, "alpha": 4, "x0": 1, "v0": 0}
    with pytest.raises(kinverify.InputError, match="unstable"):
        quantity_at("var_x", "OBABO", edge, 5)
    assert quantity_at("tv_target(h=4, n=1e6)", "UBU", edge, 5) == "1.0000"
    assert 0 < float(quantity_at("tv_target", "OBABO", edge, 5)) < 1


@pytest.mark.parametrize(("power", "is_known"), [("2", True), ("3", True), ("(1/2)", False)])
def test_a_power_of_a_ball_around_zero(power, is_known):
    problem = problem_of(f"(sin(1)^2 + cos(1)^2 - 1)^{power} < 1e-10", None, {})
    found = examine(problem, {})
    assert found.state is (State.HOLDS if is_known else State.UNDEFINED)
    assert not is_known or found.left.contains(0)


def test_logarithms_of_rationals_cancel_exactly():
    assert state_of("log(0.12) == 2*log(2/10) + log(3)", None, {}) is State.HOLDS
    assert state_of("log(0.12) < 2*log(2/10) + log(3)", None, {}) is State.FAILS
    assert state_of("log(6) == log(2)*log(3)", None, {}) is State.FAILS


def test_a_defined_number_of_steps_starts_at_one():
    ranges = {name: value for name, value in POINT.items() if name != "n"}
    assert state_of("tv < 1", "OBABO", ranges, define={"n": "floor(h)"}) is State.UNDEFINED


def test_an_override_leaves_the_other_inputs_alone():
    problem = problem_of(
        "var_x(h=1) < 9", "OBABO", {"gamma": 1, "h": "1/2"}, define={"alpha": "2*h"}
    )
    assert Fraction(float(examine(problem, {}).left)) == Fraction(4 / 3)
