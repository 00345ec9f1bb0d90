from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
import scipy.linalg
from flint import arb, ctx
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from kinverify import InputError, Scheme, mixing
from kinverify.model import flows
from kinverify.numeric.arithmetic.balls import ball
from kinverify.numeric.arithmetic.confirmed import bits_for
from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.numeric.gaussian_tv import Contrast, principal_axes
from kinverify.numeric.gaussians import Gaussian, shift
from kinverify.numeric.mixing.results import Distance, StepRange
from tests.numeric import plain
from tests.numeric.plain import decades, mp, signed


def tv_on_a_line(mean, variance):
    """Between N(mean, variance) and N(0, 1), from the two points where the densities cross."""
    a, b, c = 1 - 1 / variance, mean / variance, -(mean**2) / variance - mp.log(variance)
    low, high = ((-b + sign * mp.sqrt(b * b - a * c)) / a for sign in (-1, 1))
    first = mp.ncdf(high, mean, mp.sqrt(variance)) - mp.ncdf(low, mean, mp.sqrt(variance))
    return abs(first - mp.ncdf(high) + mp.ncdf(low))


def encloses(distance, truth):
    return mp.mpf(distance.lower) <= truth <= mp.mpf(distance.upper)


@given(mean=signed(decades(-12, 1)), excess=decades(-12, 6), is_narrower=st.booleans())
def test_the_integral_against_the_closed_form_on_a_line(mean, excess, is_narrower):
    variance = 1 / (1 + excess) if is_narrower else 1 + excess
    with ctx.workprec(300):
        # A shear of both laws hides the line, and changes no distance.
        shear, zero = Matrix(arb(1), arb(2), arb(-1), arb(3)), arb(0)
        first, second = (
            Gaussian(shear.apply(ball(m), zero), shear.carry(Matrix(ball(v), zero, zero, arb(1))))
            for m, v in ((mean, variance), (0, 1))
        )
        difference = first.covariance - second.covariance
        axes = principal_axes(second.covariance, difference, [shift(first, second)])
        distance = Distance.enclosed_by(Contrast(axes).tv(bits_for(10)), 10)
    truth = tv_on_a_line(plain.number(mean), plain.number(variance))
    assert encloses(distance, truth)
    assert not encloses(distance, truth * (1 + 1e-9))
    assert distance.kind == "exact"


def laws(scheme, gamma, h, hessian, start, n):
    a, q = (np.array(m.tolist(), float) for m in plain.one_step(scheme, gamma, h, hessian))
    power, stationary = np.linalg.matrix_power(a, n), scipy.linalg.solve_discrete_lyapunov(a, q)
    target = scipy.linalg.block_diag(np.linalg.inv(hessian), np.eye(len(hessian)))
    now = multivariate_normal(power @ start, stationary - power @ stationary @ power.T)
    return now, multivariate_normal(cov=stationary), multivariate_normal(cov=target)


@pytest.mark.parametrize(("scheme", "n"), [("OBABO", 2), ("BAOAB", 5), ("EM", 12)])
def test_both_distances_against_quadrature_in_the_plane(scheme, n):
    now, stationary, target = laws(scheme, 1, "0.5", [[1]], [2, -1], n)
    result = mixing(scheme=scheme, gamma=1, h="0.5", alpha=1, start="2,-1", n=n)
    side, width = np.linspace(-11, 11, 700, retstep=True)
    grid = np.stack(np.meshgrid(side, side), axis=-1)
    for distance, first, second in (
        (result.curve[0].to_stationary, now, stationary),
        (result.curve[0].to_target, now, target),
        (result.floor, stationary, target),
    ):
        truth = np.abs(first.pdf(grid) - second.pdf(grid)).sum() * width**2 / 2
        assert float(distance.value) == pytest.approx(truth, rel=2e-4)


def test_repeated_and_unexcited_modes_against_sampling():
    """Hoeffding's bound puts the false-alarm rate below 1e-8."""
    hessian, start = [[2, 1, 1], [1, 2, 1], [1, 1, 2]], [1, 0, 0, 0, 0, 0]
    now, _, target = laws("OBABO", 1, "0.4", hessian, start, 3)
    sample = now.rvs(400_000, random_state=1)
    estimate = np.maximum(0, -np.expm1(target.logpdf(sample) - now.logpdf(sample))).mean()
    result = mixing(gamma=1, h="0.4", hessian=hessian, start=start, n=3)
    assert float(result.curve[0].to_target) == pytest.approx(estimate, abs=0.005)


@given(h=decades(-4, -1), start=signed(decades(-1, 2)), epsilon=decades(-9, -1))
def test_the_mixing_time_is_the_first_step_within_epsilon(h, start, epsilon):
    time = mixing(scheme="overdamped", h=h, alpha=1, start=[start], epsilon=epsilon, n=1).time.most
    assume(time > 1)
    factor = 1 - plain.number(h)
    spread = mp.sqrt(2 / (1 + factor))
    before, after = (
        tv_on_a_line(plain.number(start) * factor**n / spread, 1 - factor ** (2 * n))
        for n in (time - 1, time)
    )
    assert after <= plain.number(epsilon) < before


def test_the_time_to_the_target_is_the_step_after_its_last_excursion():
    common = {"gamma": "0.5", "h": "0.3", "alpha": 1, "start": "3,0", "digits": 3}
    result = mixing(**common, n=range(25, 100))
    last = max(point.n for point in result.curve if float(point.to_target) > 0.01)
    assert result.time_to_target == StepRange(last + 1, last + 1) != result.time


def test_a_wide_bracket_on_the_time_to_the_target_stays_a_range():
    common = {"gamma": "0.001", "h": "0.3", "alpha": 1, "start": "3,0"}
    steps = mixing(**common, n=1).time_to_target
    assert steps.least < steps.most
    early, late = mixing(**common, n=[steps.least - 1, steps.most]).curve
    assert float(late.to_target) < 0.01 < float(early.to_target)


def test_a_chain_that_only_passes_the_target_is_said_never_to_stay(cli):
    words = ["mixing", "--scheme", "overdamped", "--h", "0.1", "--alpha", "1", "--start", "0"]
    document = cli(*words, "--n", "14", "--json").json
    assert float(document["curve"][0]["to_target"]["value"]) < 0.01
    assert document["mixing_time_to_target"] is None
    assert "stay within" in cli(*words, "--n", "14").out


@pytest.mark.parametrize("side", [1, -1])
def test_an_epsilon_next_to_the_floor_is_put_on_the_right_side(side):
    common = {"scheme": "overdamped", "h": "0.1", "alpha": 1, "start": "1", "n": 1}
    epsilon = Fraction(mixing(**common, digits=30).floor.value) + Fraction(side, 10**20)
    assert (mixing(**common, epsilon=epsilon).time_to_target is None) == (side < 0)


def test_exact_zeros_ones_and_far_tails():
    common = {"gamma": 1, "h": "0.5", "alpha": 1, "start": "0,0", "n": "1,1e9"}
    first, last = mixing(scheme="BAOAB", **common).curve
    assert first.to_stationary.value == "1.00000"
    assert abs(mp.log(mp.mpf(last.to_stationary.value)) / 10**9 + 0.5) < 1e-8
    assert mixing(scheme="exact", **common).floor.value == "0"


def test_a_wide_ball_is_reported_as_bounds():
    distance = Distance.enclosed_by(arb("0.25 +/- 0.01"), 6)
    assert distance.kind == "bounds"
    assert 0.2399 < float(distance.lower) <= 0.24
    assert 0.26 <= float(distance.upper) < 0.2601


def test_tuned_obabo_needs_the_root_of_kappa_and_overdamped_euler_kappa(cli):
    document = cli("mixing", "--kappa", "1e8,1e2,1e4", "--json").json
    assert document["kinetic_exponent"] == pytest.approx(0.5, abs=0.001)
    assert document["overdamped_exponent"] == pytest.approx(1, abs=0.001)
    assert float(document["rows"][0]["kinetic_floor"]["value"]) == pytest.approx(0.80, abs=0.005)
    assert str(document["rows"][0]["overdamped"]) in cli("mixing", "--kappa", "100").out


@pytest.mark.extended
def test_the_lagged_bound_is_above_the_exact_curve(cli):
    """Each of the three limits fails with a chance of about 1e-6 or less."""
    common = ["mixing", "--gamma", "1", "--h", "0.2", "--start", "3,0", "--n", "10,30,50"]
    lagged = [*common, "--potential", "x^2/2", "--pairs", "20000", "--confidence", "0.999999"]
    bounds, curve = (cli(*words, "--json").json for words in (lagged, [*common, "--alpha", "1"]))
    for bound, point in zip(bounds["curve"], curve["curve"], strict=True):
        assert float(point["to_stationary"]["value"]) <= bound["high"]
    assert curve["mixing_time"] <= bounds["mixing_time"] < 5 * curve["mixing_time"]
    assert str(bounds["mixing_time"]) in cli(*lagged).out


GOOD = {"--gamma": "1", "--h": "0.5", "--alpha": "1", "--start": "3,0"}


def test_text_and_json_give_the_same_digits(cli):
    words = [word for pair in GOOD.items() for word in pair]
    text, document = cli("mixing", *words).out, cli("mixing", *words, "--json").json
    assert all(point["to_target"]["value"] in text for point in document["curve"])
    assert document["mixing_time_to_target"] is None
    assert "floor" in document["mixing_time_to_target_reason"]


@pytest.mark.parametrize(
    ("changes", "option"),
    [
        *(({"--h": value}, "--h") for value in ("2", "3", "0", None)),
        *(({"--alpha": value}, "--alpha") for value in ("0", "-1", None)),
        *(({"--epsilon": value}, "--epsilon") for value in ("0", "1")),
        *(({"--start": value}, "--start") for value in ("1", None)),
        *(({"--scheme": value}, "--scheme") for value in ("BAB", "BOB")),
        ({"--n": "1,2.5"}, "--n"),
        ({"--pairs": "100"}, "--pairs"),
        ({"--kappa": "100"}, "--gamma"),
        (dict.fromkeys(GOOD) | {"--kappa": "1"}, "--kappa"),
        ({"--alpha": None, "--hessian": "1,2;2,1", "--start": "1,1,0,0"}, "--hessian"),
        ({"--scheme": "Kolmogorov", "--gamma": None, "--alpha": None}, "--scheme"),
    ],
    ids=str,
)
def test_bad_input_gets_one_line_that_names_the_option(cli, changes, option):
    words = [word for pair in (GOOD | changes).items() if pair[1] is not None for word in pair]
    assert cli("mixing", *words).is_refusal(option)


@pytest.mark.parametrize("h", ["0.1", "1.7"])
def test_lm_against_its_own_recursion(h):
    """Its noise is carried from step to step, and its stationary law is the target itself."""
    result = mixing(scheme="LM", h=h, alpha=1, start=[3], n=[1, 2, 9])
    step = plain.number(h)

    def tv(n):
        weights = [0, *((1 - step) ** k for k in range(n)), 0]
        variance = step / 2 * sum((a + b) ** 2 for a, b in pairwise(weights))
        return tv_on_a_line(3 * (1 - step) ** n, variance)

    assert all(encloses(point.to_target, tv(point.n)) for point in result.curve)
    time = 1 + max(n for n in range(1, 80) if tv(n) > 0.01)
    assert result.time == result.time_to_target == StepRange(time, time)
    assert result.floor.value == "0"


@pytest.mark.parametrize("scheme", ["BBK", "SGHMC"])
def test_the_time_is_the_step_after_the_last_excursion(scheme):
    result = mixing(
        scheme=scheme, gamma="0.5", h="0.9", alpha=1, start="3,0", n=range(1, 50), digits=3
    )
    last = max(point.n for point in result.curve if float(point.to_stationary) > 0.01)
    assert result.time == StepRange(last + 1, last + 1)


def _late_noise(gamma, t, arithmetic):
    return flows.Stage(v_from_v=arithmetic.exp(-gamma * t), v_from_r=1, var_r=2 * gamma * t)


LATE = Scheme(
    "late", (flows.KICK, flows.DRIFT, flows.Flow("Z", "", _late_noise, flows.WHOLE_STATE))
)


@pytest.mark.parametrize("coupling", ["non-markovian", "one-shot"])
@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        ({"scheme": "LM", "start": "1"}, "implicit unless the potential is quadratic"),
        ({"scheme": LATE, "gamma": 1, "start": "1,0"}, "draws again before its noise has moved"),
    ],
    ids=["LM", "late"],
)
def test_a_scheme_that_no_coupling_suits_gets_one_message(chain, cause, coupling):
    with pytest.raises(InputError, match=cause) as refusal:
        mixing(**chain, h=0.2, potential="x^4/4", coupling=coupling, workers=1)
    assert refusal.value.option == "scheme"
