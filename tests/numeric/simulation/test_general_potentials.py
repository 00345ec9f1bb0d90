"""Couplings on potentials that are not quadratic. False-alarm rates are in `references`."""

from functools import cache

import numpy as np
import pytest

import kinverify
from kinverify.model.errors import InconclusiveError
from kinverify.numeric.simulation.couplings import non_markovian as horizons
from kinverify.numeric.simulation.couplings.registry import COUPLINGS
from kinverify.numeric.simulation.results import BlowUpError
from tests.numeric.simulation.references import (
    COUPLED_WELLS,
    SIGMAS,
    WELL,
    reference_sample,
    same_law,
    well_energy,
    well_gradient,
)

PAIRS = 30_000
STEPS = {"gamma": 1.5, "h": 0.3, "n": 6}
START, GAP = (-1.0, 0.5, 0.3, 0.0), (0.5, -0.2, 0.0, 0.3)
WELLS = STEPS | {"potential": COUPLED_WELLS, "start": START, "gap": GAP}


@cache
def references(scheme, h):
    starts = START, np.add(START, GAP)
    return [reference_sample(scheme, 1.5, h, 6, start, PAIRS) for start in starts]


def laws_are_kept(coupling, scheme, h=0.3):
    problem = WELLS | {"scheme": scheme, "h": h}
    result = kinverify.simulate(coupling=coupling, pairs=PAIRS, keep="pairs", **problem)
    assert result.meeting_error < 1e-12
    assert (0 < result.not_met < 1) == result.can_meet
    assert (result.kept.met == (result.kept.first == result.kept.second).all(axis=1)).all()
    first, second = references(scheme, h)
    return [same_law(result.kept.first, first), same_law(result.kept.second, second)]


@pytest.mark.parametrize(
    ("coupling", "scheme"),
    [
        *((coupling, "OBABO") for coupling in COUPLINGS),
        *((coupling, "UBU") for coupling in ("one-shot", "non-markovian", "reflection")),
        *((coupling, "BAOAB") for coupling in ("hybrid", "switching")),
        ("non-markovian", "ABOBA"),
    ],
)
def test_both_chains_keep_their_laws(coupling, scheme):
    assert laws_are_kept(coupling, scheme) == [True, True]


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_metropolis_chains_keep_their_laws_at_a_step_with_many_rejections(coupling):
    assert laws_are_kept(coupling, "OBABO-MH", h=0.8) == [True, True]


@pytest.mark.parametrize(
    ("potential", "first", "second"),
    [("x*log(x)", 0.2, 2.25), ("exp(x^2)", 3, 0), ("exp(x^2)", 7, 0)],
)
def test_a_wild_metropolis_proposal_leaves_the_other_chain_alone(potential, first, second):
    """The first chain proposes a point with no force, or a huge one. The noise is shared."""
    problem = {"coupling": "synchronous", "scheme": "OBABO-MH", "gamma": 1, "h": 0.6, "n": 10}
    problem |= {"potential": potential, "pairs": 500, "keep": "pairs"}
    both = kinverify.simulate(start=(first, 0), gap=(second - first, 0), **problem).kept
    for chain, start in ((both.first, first), (both.second, second)):
        alone = kinverify.simulate(start=(start, 0), gap=(0, 0), **problem).kept.first
        np.testing.assert_allclose(chain, alone, atol=1e-7)


def test_a_wild_proposal_that_draws_noise_leaves_the_other_chain_its_own():
    problem = {"coupling": "synchronous", "scheme": "MALA", "h": 0.1, "n": 4, "pairs": 100}
    problem |= {"potential": "exp(x^2)", "keep": "pairs"}
    second = kinverify.simulate(start=[4], gap=[-4], **problem).kept.second
    alone = kinverify.simulate(start=[0], gap=[0], **problem).kept.first
    np.testing.assert_allclose(second, alone, atol=1e-7)


@pytest.mark.parametrize(("start", "gap"), [("1e17,0", "1,0"), ("1e20,0", "-1e20,0")])
def test_moments_that_rounding_has_swamped_are_withheld(start, gap):
    with pytest.raises(InconclusiveError, match="round away the noise"):
        kinverify.simulate(coupling="synchronous", alpha=1, start=start, gap=gap, pairs=99, **STEPS)


def test_the_independent_redraw_is_caught(monkeypatch):
    right = horizons._refuses
    # Only a try's leader starts at the second chain's start.
    monkeypatch.setattr(
        horizons,
        "_refuses",
        lambda driver, steered: right(driver, steered) | (steered.origin[0, 0] < 0),
    )
    assert laws_are_kept("non-markovian", "OBABO") == [True, False]


@pytest.mark.parametrize("coupling", ["synchronous", "non-markovian"])
def test_metropolis_removes_the_step_size_bias(coupling):
    problem = {"coupling": coupling, "gamma": 1, "h": 1.5, "n": 100, "alpha": 1, "gap": "1,0"}
    adjusted, plain = (
        kinverify.simulate(scheme=scheme, pairs=PAIRS, **problem).second.variance[0]
        for scheme in ("OBABO-MH", "OBABO")
    )
    assert adjusted == pytest.approx(1, rel=SIGMAS * np.sqrt(2 / PAIRS))
    assert plain == pytest.approx(1 / (1 - 1.5**2 / 4), rel=SIGMAS * np.sqrt(2 / PAIRS))


@pytest.mark.parametrize("coupling", ["synchronous", "one-shot", "reflection"])
def test_a_quadratic_formula_follows_the_same_paths_as_its_curvature(coupling):
    problem = STEPS | {"coupling": coupling, "gap": "0.3,0.1", "pairs": 100, "keep": "paths"}
    by_formula = kinverify.simulate(potential="0.35*x^2", **problem).kept
    by_curvature = kinverify.simulate(alpha=0.7, **problem).kept
    np.testing.assert_allclose(by_formula.second_path, by_curvature.second_path, atol=1e-12)


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("scheme", ["OBABO", "OBABO-MH"])
def test_a_python_gradient_follows_the_same_paths_as_its_formula(scheme, vectorized):
    problem = WELLS | {"scheme": scheme, "coupling": "non-markovian", "pairs": 70, "keep": "paths"}
    by_formula = kinverify.simulate(**problem).kept
    functions = {"gradient": well_gradient, "energy": well_energy, "vectorized": vectorized}
    by_python = kinverify.simulate(**problem | {"potential": None}, **functions).kept
    np.testing.assert_allclose(by_python.second_path, by_formula.second_path, atol=1e-11)


def test_redrawn_paths_are_paths_of_the_scheme():
    """In Euler's scheme each position follows from the state before, whatever the noise."""
    problem = WELLS | {"scheme": "EM", "h": 0.2}
    kept = kinverify.simulate(coupling="non-markovian", pairs=300, keep="paths", **problem).kept
    x, v = np.split(kept.second_path, 2, axis=2)
    assert not kept.met.all()
    np.testing.assert_allclose(x[:, 1:], (x + 0.2 * v)[:, :-1], atol=1e-12)
    np.testing.assert_array_equal(kept.second_path[:, -1], kept.second)


def test_a_gap_below_rounding_is_not_a_meeting_and_keeps_its_dynamics():
    problem = STEPS | {"coupling": "synchronous", "potential": WELL, "start": "1,0", "pairs": 500}
    small, tiny = (kinverify.simulate(gap=(size, 0), **problem) for size in (1e-6, 1e-40))
    assert tiny.not_met == 1
    assert tiny.distance.mean / 1e-40 == pytest.approx(small.distance.mean / 1e-6, rel=1e-4)


def test_a_well_far_from_the_origin_behaves_like_one_at_it():
    problem = STEPS | {"coupling": "synchronous", "gap": "0.5,0", "pairs": 100}
    near, far = (
        kinverify.simulate(potential=f"(x - {centre})^4/4", start=(centre, 0), **problem)
        for centre in (0, 10**9)
    )
    assert far.distance.mean == pytest.approx(near.distance.mean, rel=1e-5)


def test_a_gap_that_underflows_is_not_a_meeting():
    result = kinverify.simulate(
        coupling="synchronous", gamma=2, h=1, n=3000, alpha=1, gap="1,0", pairs=64
    )
    assert result.distance.largest < 1e-320
    assert (result.not_met, result.can_meet) == (1, False)


def test_hybrid_is_synchronous_on_its_hyperplane_and_returns_to_it():
    problem = {"scheme": "exact", "gamma": 2, "h": 0.1, "n": 40, "alpha": 0, "pairs": 500}
    on_plane = kinverify.simulate(coupling="hybrid", gap="1,-2", **problem)
    assert on_plane.distance.largest == pytest.approx(np.sqrt(5) * np.exp(-8))
    kept = kinverify.simulate(coupling="hybrid", gap="0.1,0", keep="pairs", **problem).kept
    assert (abs((kept.second - kept.first) @ [2, 1]) < 1e-12).mean() > 0.9


def test_reflection_is_antithetic_in_one_dimension():
    problem = STEPS | {"coupling": "reflection", "alpha": 1, "start": "-1,0", "gap": "2,0"}
    kept = kinverify.simulate(pairs=100, keep="pairs", **problem).kept
    np.testing.assert_allclose(kept.second, -kept.first, atol=1e-13)


def test_switching_keeps_meeting_on_the_kolmogorov_diffusion():
    result = kinverify.simulate(
        coupling="switching", scheme="Kolmogorov", h=0.1, n=10**4, gap="1,0", pairs=2000,
        keep="pairs",
    )  # fmt: skip
    early, middle, late = ((result.kept.meeting_times > n).sum() for n in (100, 1000, 10**4))
    # The tail falls by about a half in each decade; a transient rule levels off.
    assert late < 0.75 * middle < 0.75**2 * early


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_a_blow_up_is_reported(coupling):
    with pytest.raises(BlowUpError, match="blew up") as caught:
        kinverify.simulate(coupling=coupling, pairs=2000, **WELLS | {"h": 0.7, "n": 100})
    assert 0 < caught.value.blown_up <= caught.value.pairs


def test_an_unstable_linear_step_is_named():
    result = kinverify.simulate(coupling="synchronous", gamma=1, h=2.1, n=9, alpha=1, gap="1,0")
    assert any("unstable" in note for note in result.notes)


def test_an_exception_in_a_python_gradient_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        kinverify.simulate(coupling="one-shot", gradient=lambda x: 1 / 0, gap="1,0", **STEPS)


@pytest.mark.parametrize("scheme", ["OBABO", pytest.param("OBABO-MH", marks=pytest.mark.extended)])
@pytest.mark.parametrize("size", [0.1, 1e-30, 2e-9])
def test_a_large_formula_whose_force_follows_the_moves_agrees_with_its_gradient(scheme, size):
    """The gaps are plain, stretched, or cross from one to the other."""
    d = 120
    formula = "+".join(f"(x{i}^2-1)^2/4 + 0.3*(x{i}-x{i % d + 1})^2" for i in range(1, d + 1))
    functions = {
        "gradient": lambda x: x**3 + 0.2 * x - 0.6 * (np.roll(x, 1, 1) + np.roll(x, -1, 1)),
        "energy": lambda x: ((x * x - 1) ** 2 / 4 + 0.3 * (x - np.roll(x, 1, 1)) ** 2).sum(1),
        "vectorized": True,
    }
    problem = {"coupling": "synchronous", "scheme": scheme, "gamma": 1, "h": 0.1, "n": 30}
    problem |= {"gap": [size] * d + [0] * d, "pairs": 70, "keep": "pairs"}
    ours, theirs = (kinverify.simulate(**problem, **u) for u in ({"potential": formula}, functions))
    np.testing.assert_allclose(ours.kept.second, theirs.kept.second, atol=1e-10)
    assert ours.distance.mean == pytest.approx(theirs.distance.mean, rel=1e-5, abs=0)
