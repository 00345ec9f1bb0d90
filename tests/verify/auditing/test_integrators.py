"""Each audit here has a fixed seed, and a false-alarm rate of 1e-6 had it been chosen at random."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.linalg import expm

import kinverify
from kinverify import testing
from kinverify.model.errors import InconclusiveError
from tests.verify.auditing.examples import mutants, steps
from tests.verify.auditing.styles import STYLES, word

pytestmark = pytest.mark.filterwarnings("error")

_SLOW = {"generator_never_advances", "uniform_noise", "child", "inverse_cdf", "buffered"}
_SLOW |= {"unseeded", "multivariate", "owned_legacy", "built_in_friction"}
_SLOW |= {"steps_share_a_draw", "built_in_step_and_friction", "noise_missing_from_velocity"}
_SLOW |= {"single_precision_unseeded", "OwnsASeededGenerator", "box_muller"}


def cases(names):
    return [pytest.param(name, marks=[pytest.mark.extended] * (name in _SLOW)) for name in names]


def text(result):
    return "\n".join(map(str, result.findings))


@pytest.mark.parametrize("name", cases(STYLES))
def test_correct_code_is_identified_in_every_style(name):
    code, scheme, method = STYLES[name]
    result = kinverify.audit(code)
    assert (text(result), result.identified, result.method) == ("", scheme, method)


@pytest.mark.parametrize("name", cases(mutants.MUTANTS))
def test_each_mutant_fails_with_its_cause(name):
    code, scheme, cause = mutants.MUTANTS[name]
    result = kinverify.audit(code, scheme)
    assert result.verdict == "fail"
    assert cause in text(result)


@pytest.mark.extended
@pytest.mark.parametrize("name", mutants.MUTANTS)
def test_no_mutant_passes_when_its_scheme_is_not_given(name):
    assert kinverify.audit(mutants.MUTANTS[name][0]).verdict != "pass"


@pytest.mark.parametrize(
    ("letters", "place", "term"),
    [("BAOAB", place, "mean") for place in range(5)]
    + [("BAOAB", 2, "noise"), ("OBABO", 0, "noise"), ("OBABO", 4, "noise"), ("OBABO", 4, "mean")],
)
def test_an_error_of_1e_9_is_caught_and_placed(letters, place, term):
    step = word(letters, lambda *at: 1 + 1e-9 * (at == (place, term)))
    result = kinverify.audit(step, letters)
    assert result.verdict == "fail"
    assert ("1 + 2e-09" if term == "noise" else "1 + 1e-09") in text(result)
    assert f"sub-step {place + 1}" in text(result) or (letters[place], term) == ("O", "noise")


def test_an_error_of_1e_9_is_caught_without_the_scheme_and_on_an_owned_generator():
    owned = np.random.default_rng(3)
    faulty = word("BAOAB", lambda *at: 1 + 1e-9 * (at == (2, "noise")))

    def step(x, v, grad, h, gamma, mass, kT):
        return faulty(x, v, grad, h, gamma, mass, kT, owned)

    result = kinverify.audit(step)
    assert (result.verdict, result.method, result.noise_is_sampled) == ("fail", "replay", False)


@pytest.mark.extended
def test_sampling_catches_the_noise_error_that_it_says_it_would():
    def scaled(factor):
        def step(x, v, grad, h, gamma, mass, kT, rng):
            normals = factor * np.random.default_rng(rng.integers(2**62)).normal(size=len(x))
            return mutants.baoab(x, v, grad, h, gamma, mass, kT, normals)

        return kinverify.audit(step, "BAOAB", samples=20_000)

    correct = scaled(1)
    assert correct.verdict == "pass" and correct.noise_is_sampled
    # Missed for one seed in 100.
    assert scaled(1 + correct.smallest_noise_error).verdict == "fail"


def test_effective_parameters():
    def step(x, v, grad, h, gamma, mass, kT, rng):
        return steps.baoab(x, v, grad, 0.8 * h, 1.5 * gamma, 2 * mass, 3 * kT, rng)

    result = kinverify.audit(step)
    assert (result.verdict, result.identified) == ("fail", "BAOAB")
    for name, ratio in {"friction": 1.5, "temperature": 3, "mass": 2, "step": 0.8}.items():
        assert result.effective[name] == pytest.approx((ratio, ratio), rel=1e-9)


def test_a_fault_is_diagnosed_with_every_parameter_held_fixed():
    result = kinverify.audit(steps.too_hot, "BAOAB", h=1e-15, gamma=1e14, mass=1.6e-27, kT=0.3)
    assert "noise variance multiplied by 0.3," in text(result)


def test_a_single_precision_coefficient_needs_the_dtype():
    def step(x, v, grad, h, gamma, mass, kT, rng):
        return steps.baoab(x, v, grad, h, gamma, mass, np.float64(np.float32(kT)), rng)

    result = kinverify.audit(step, "BAOAB")
    assert result.verdict == "fail" and "set the dtype" in result.notes[0]
    testing.assert_scheme(step, "BAOAB", dtype=np.float32)


def test_another_scheme_is_named_and_a_half_step_equivalent_is_explained():
    other, shifted = (kinverify.audit(word(letters), "BAOAB") for letters in ("OBABO", "BAOA"))
    assert (other.verdict, other.identified) == ("fail", "OBABO")
    assert (shifted.verdict, shifted.identified) == ("fail", "BAOA")
    assert "half-step" in text(shifted) and "half-step" not in text(other)


def test_weak_orders():
    assert testing.assert_order(steps.heun, 2).identified is None
    assert testing.assert_order(mutants.stale_second_kick, 1).order == 1
    for step, order in ((steps.heun, 3), (word("BAO"), 2), (mutants.stale_second_kick, 2)):
        with pytest.raises(AssertionError, match=f"weak order {order - 1}, not {order}"):
            testing.assert_order(step, order)


def test_a_method_that_is_no_splitting_must_be_consistent():
    def step(x, v, grad, h, gamma, mass, kT, rng):
        return steps.heun(x, v, grad, h, gamma * 1.001, mass, kT, rng)

    result = kinverify.audit(step)
    assert (result.verdict, result.order) == ("fail", 0)


@pytest.mark.extended
def test_the_diffusion_itself():
    def step(x, v, grad, h, gamma, rng):
        size, zero = len(x), 0 * x
        hessian = np.array([grad(axis) - grad(zero) for axis in np.eye(size)])
        centre = -np.linalg.solve(hessian, grad(zero))
        drift = np.block([[0 * hessian, np.eye(size)], [-hessian, -gamma * np.eye(size)]])
        gibbs = np.block([[np.linalg.inv(hessian), 0 * hessian], [0 * hessian, np.eye(size)]])
        flow = expm(h * drift)
        noise = np.linalg.cholesky(gibbs - flow @ gibbs @ flow.T) @ rng.normal(size=2 * size)
        x, v = (flow @ np.concatenate([x - centre, v]) + noise).reshape(2, -1)
        return x + centre, v

    assert (
        kinverify.audit(step, "exact", gamma_h="0.1,10", dimension=2, samples=5000).findings == ()
    )


def test_the_kernel_is_reported_in_the_codes_units():
    kernel = testing.measure_kernel(steps.baoab, h=0.3, gamma=0.7, alpha=3, mass=2, kT=1.5)
    # As measured on ASE's LangevinBAOAB and JAX-MD's nvt_langevin.
    assert np.ravel(kernel.A) == pytest.approx([0.938893, 0.271588, -0.393632, 0.749477], abs=1e-6)
    assert np.ravel(kernel.Q) == pytest.approx([0.005787, 0.03728, 0.03728, 0.240146], abs=1e-6)
    with pytest.raises(InconclusiveError, match="not an affine map"):
        testing.measure_kernel(mutants.capped_force, h=0.3, gamma=0.7, alpha=3)


def _after(change):
    def step(x, v, grad, h, gamma, mass, kT, rng):
        return change(*steps.baoab(x, v, grad, h, gamma, mass, kT, rng))

    return step


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x, v: 1 / 0, "raised ZeroDivisionError"),
        (lambda x, v: exit(0), "raised SystemExit"),
        (lambda x, v: (x, v * np.nan), "NaN"),
        (lambda x, v: (x, v * 1e200), "NaN or infinity"),
        (lambda x, v: (x, v[:-1]), "shape"),
        (lambda x, v: (x[:, None], v[:, None]), "shape"),
        (lambda x, v: x, "must return (x, v)"),
        (lambda x, v: (x, v, x), "must return (x, v)"),
        (lambda x, v: (x, v + 0j), "real"),
        (lambda x, v: "xv", "must return (x, v)"),
        pytest.param(lambda x, v: (v, x), "departs", marks=pytest.mark.extended),
        pytest.param(lambda x, v: (0 * x, 0 * v), "departs", marks=pytest.mark.extended),
        (lambda x, v: (x, v + 1e-9 * np.sin(v)), "not an affine map"),
    ],
)
def test_unusable_answers_fail(change, cause):
    result = kinverify.audit(_after(change), "BAOAB")
    assert result.verdict == "fail"
    assert cause in text(result)


def test_a_fault_of_the_first_call_alone():
    calls = []

    def step(x, v, grad, h, gamma, mass, kT, rng):
        calls.append(None)
        return steps.baoab(x, v, grad, h, gamma, mass, kT * (1 + (len(calls) == 1)), rng)

    assert [finding.kind for finding in kinverify.audit(step, "BAOAB").findings] == ["first-step"]


def test_a_force_kept_from_another_position():
    kept = [0.0]

    def step(x, v, grad, h, gamma, mass, kT, rng):
        forces = iter([lambda x: kept[0], grad])
        x, v = steps.baoab(x, v, lambda x: next(forces)(x), h, gamma, mass, kT, rng)
        kept[0] = grad(x)
        return x, v

    assert [finding.kind for finding in kinverify.audit(step, "BAOAB").findings] == ["hidden-state"]


@pytest.mark.extended
def test_what_cannot_be_probed_does_not_pass():
    def clipped(x, v, grad, h, gamma, mass, kT, rng):
        return mutants.baoab(x, v, grad, h, gamma, mass, kT, rng.normal(size=len(x)).clip(-6, 6))

    def own_force(x, v, h, gamma, mass, kT, rng):
        return steps.baoab(x, v, lambda x: x, h, gamma, mass, kT, rng)

    for step, scheme in ((clipped, "BAOAB"), (own_force, "BAOAB")):
        assert kinverify.audit(step, scheme, samples=5000).verdict == "inconclusive"
    with pytest.raises(AssertionError, match="inconclusive"):
        testing.assert_scheme(own_force, "BAOAB")


def test_a_buffer_of_one_size_is_tolerated_and_said():
    def step(x, v, grad, h, gamma, mass, kT, rng, buffers=[]):  # noqa: B006
        buffers += [] if buffers else [np.empty_like(x)]
        return mutants.baoab(x, v, grad, h, gamma, mass, kT, rng.standard_normal(out=buffers[0]))

    assert "only 3 coordinates" in "".join(testing.assert_scheme(step, "BAOAB").notes)


def test_a_copy_of_the_generator_is_not_taken_for_the_injected_one():
    # At this seed the copy's first normal is redrawn, which once made two of its runs alike.
    testing.assert_scheme(STYLES["RestartsFromBytes"][0], "BAOAB", seed=787, samples=5000)


def test_a_global_generator_goes_on_with_its_own_stream():
    random.seed(11)
    stream = [random.random() for _ in range(1000)]
    random.seed(11)
    testing.assert_scheme(STYLES["python_global"][0], "BAOAB")
    assert random.random() in stream


@pytest.mark.extended
@settings(max_examples=20)
@given(testing.parameters())
def test_strategies_give_parameters_at_which_right_passes_and_wrong_fails(parameters):
    testing.assert_scheme(steps.baoab, "BAOAB", samples=5000, **parameters)
    assert kinverify.audit(word("OBABO"), "BAOAB", samples=5000, **parameters).verdict == "fail"


@pytest.mark.extended
@pytest.mark.parametrize("quarter", range(4))
def test_no_false_alarm_in_1000_seeded_runs(quarter):
    """All of them together raise one with probability below 1e-3."""
    quick = [name for name, (_, _, method) in STYLES.items() if method == "injection"]
    names = [*STYLES, *np.resize(quick, 1000 - len(STYLES))]
    results = (
        (name, seed, kinverify.audit(*STYLES[name][:2], seed=seed, samples=5000))
        for seed, name in list(enumerate(names, 1))[quarter::4]
    )
    assert [(name, seed, text(r)) for name, seed, r in results if r.verdict != "pass"] == []
