"""Contraction theorems for all parameters and all n, and their wrong twins."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kinverify
from kinverify.model.schemes import read_scheme
from kinverify.numeric.arithmetic.floats import FLOATS
from kinverify.verify.bounds.prove.api import prove
from tests.verify.bounds.claims import bound

EVERYTHING = {"gamma": "(0, inf)", "h": "(0, inf)", "n": "[1, inf)", "M": "(0, inf)", "m": "(0, M]"}
GAP = {"dx": "(-inf, inf)", "dv": "(-inf, inf)"}
PLAIN = "contraction(1, b, 1/M) <= (1 - K*c)^(n/2)"
SEVEN = "contraction(1, b, 1/M) <= 7*(1 - K*c)^((n - 1)/2)"
CHEWI = "contraction(2, 2/gamma, 4/gamma^2) <= exp(-m*h*n/(2*gamma))"
SPLIT = {"b": "h/(1 - eta)", "c": "m*h^2/(4*(1 - eta))"}
DAMPED = {"b": "1/gamma", "c": "m*h/(4*gamma)"}
SHORT, SHORTER = "h < (1 - eta)/(2*sqrt(M))", "h < (1 - eta)/sqrt(6*M)"
STRONG = ["gamma^2 >= 12*M", "h < 1/(4*gamma)"]


def theorem(scheme, claim, assume=(), define=SPLIT, K=1, kind="any", hessian=("m", "M"), **ranges):
    spans = {name: span for name, span in (EVERYTHING | ranges).items() if span is not None}
    return kinverify.Bound(
        scheme=scheme,
        claim=claim,
        assume=assume,
        define={"eta": "exp(-gamma*h)", **define} if define else {},
        constants={"K": K},
        ranges=spans,
        potential={"hessian": list(hessian), "class": kind},
    ).problems[0]


def verdict(*arguments, **options):
    return prove(theorem(*arguments, **options), 600, briefly=True).verdict


@pytest.mark.parametrize(
    ("scheme", "claim", "assume", "define", "K"),
    [
        ("EM", PLAIN, ["gamma^2 >= 4*M", "h < 1/(2*gamma)"], DAMPED, 2),
        ("BAO", PLAIN, SHORTER, SPLIT, 1),
        ("SES", PLAIN, ["gamma^2 >= 25*M", "h <= 1/(2*gamma)"], DAMPED, 1),
        ("OBABO", SEVEN, SHORT, SPLIT, 1),
        ("BAOAB", SEVEN, SHORT, SPLIT, 1),
        ("BBK", SEVEN, STRONG, DAMPED | {"b": "h/2 + 1/gamma"}, 1),
        ("exact", CHEWI, "gamma >= sqrt(3*M/2)", None, 1),
        ("GJF", SEVEN, STRONG, DAMPED, 1),
        ("UBU", "contraction(1, b, 1/M)^2 <= exp(-c*n)", STRONG, DAMPED, 1),
    ],
)
def test_theorems_hold_as_stated(scheme, claim, assume, define, K):
    assert verdict(scheme, claim, assume, define, K) in ("proved", "certified")


# Each holds with the first K and fails with the second.
SHARP = {
    "Chewi": (1.5, 1.499, lambda K: verdict("exact", CHEWI, "gamma^2 >= K*M", None, K)),
    "Cheng": (
        1,
        1.001,
        lambda K: verdict(
            "exact",
            "contraction(2, 1, 1)^2 <= exp(-K*h*n*m/M)",
            (),
            None,
            K,
            "any",
            ("m/M", "1"),
            gamma=2,
        ),
    ),
    "Sanz-Serna and Zygalakis": (
        4.999e-10,
        5.001e-10,
        lambda K: verdict(
            "SES",
            "(1 - contraction(2, 1, 1))/h >= K",
            (),
            None,
            K,
            "any",
            ("1e-9", "1"),
            gamma=2,
            h=1,
            n=1,
        ),
    ),
    "gradient descent": (
        2,
        2.001,
        lambda K: verdict(
            "overdamped",
            "w2 <= (1 - m*h)^n*gap_norm",
            "h <= K/(m + M)",
            None,
            K,
            dx=GAP["dx"],
            gamma=None,
        ),
    ),
    # Quadratics are stable for any friction, but the class only if sqrt(M) - sqrt(m) < gamma.
    "the circle criterion": (
        1,
        1.001,
        lambda K: verdict("exact", "rate < 1", "sqrt(M) - sqrt(m) < K*gamma", None, K),
    ),
    "stability": (
        4,
        4.001,
        lambda K: verdict("OBABO", "spectral_radius < 1", "h^2*M < K", None, K, "quadratic"),
    ),
    "a logarithm": (
        0.5,
        1.001,
        lambda K: verdict(
            "LM", "log(contraction(1, 0, 1)) <= -K*m*h*n", "h*M < 1", None, K, gamma=None
        ),
    ),
}


@pytest.mark.parametrize("name", SHARP)
def test_a_sharp_constant_is_reached_and_not_passed(name):
    right, wrong, verdict_at = SHARP[name]
    assert verdict_at(right) is not None and verdict_at(wrong) is None


def test_what_holds_on_quadratics_is_not_proved_of_the_class():
    claim = "rate < 1", "h^2*M < 4", None
    assert verdict("OBABO", *claim, kind="quadratic") and not verdict("OBABO", *claim)


@pytest.mark.parametrize(
    "side", ["sqrt(rate)", "rate^0.5", "rate^(1/2)", "rate^2", "sqrt(contraction(1, 0, 1))"]
)
def test_a_root_is_not_squared_against_a_negative_bound(side):
    verdicts = [verdict("overdamped", f"{side} <= {K}", "h*M < 1", None) for K in (1, -1, "-K")]
    assert verdicts == ["proved", None, None]


def test_hypotheses_that_cannot_hold_prove_nothing():
    assert verdict("OBABO", SEVEN, [SHORT, "h^2*M > 1"]) is None


@pytest.mark.extended
@pytest.mark.parametrize(
    ("scheme", "claim", "assume", "options"),
    [
        ("SPV", SEVEN, STRONG, {"define": SPLIT | {"c": DAMPED["c"]}}),
        ("OBABABO", SEVEN, SHORT, {}),
        ("OBABO", "rate <= sqrt(1 - c)", SHORT, {}),
        ("BAO", "w2^2 <= 3*max(M, 1/M)*(1 - c)^n*gap_norm^2", SHORTER, GAP),
        ("OBABO", SEVEN.replace("7*", "2*"), SHORT, {}),
    ],
)
def test_other_schemes_and_ways_to_write_a_bound(scheme, claim, assume, options):
    assert verdict(scheme, claim, assume, **options) and not verdict(
        scheme, claim, "h > 0", **options
    )


@pytest.mark.extended
def test_an_unfinished_proof_says_what_is_covered_and_what_is_left():
    summary = prove(theorem("ABO", SEVEN, SHORTER), 3000).summary
    assert "Left to show: a step multiplies" in summary
    assert "covered where `gamma*h <= 1`" in summary


def test_the_budget_is_respected():
    assert "time budget" in prove(theorem("OBABO", SEVEN, SHORT), 1e-9).summary


def stretch_along_a_path(scheme, gamma, h, ends, choices, weights):
    """The norm of some steps, with either end of the Hessian interval at each new force."""
    product, alpha, choices = np.eye(2), None, iter(choices)
    for stage in scheme.stages(gamma, h, FLOATS) * 3:
        if stage.uses_force and alpha is None:
            alpha = ends[next(choices)]
        product = np.array(stage.matrix(alpha or 0, scheme.visible), float) @ product
        alpha = None if stage.moves_x else alpha
    root = np.linalg.cholesky(np.array([weights[:2], weights[1:]])).T
    return np.linalg.norm(root @ product @ np.linalg.inv(root), 2)


@pytest.mark.extended
@settings(max_examples=12)
@given(
    name=st.sampled_from(["EM", "BAO", "OBABO", "BAOAB", "BBK", "SES", "ABABO"]),
    h=st.sampled_from([Fraction(1, 8), Fraction(1, 2), Fraction(1)]),
    high=st.sampled_from([1, 2, 4]),
    weights=st.sampled_from([(1, 0, 1), (2, 1, 1), (4, 1, 1)]),
    prefactor=st.sampled_from([1, 1.1, 2]),
    choices=st.lists(st.integers(0, 1), min_size=7, max_size=7),
)
def test_no_bound_that_a_path_violates_is_proved(name, h, high, weights, prefactor, choices):
    stretch = stretch_along_a_path(read_scheme(name), 2.0, float(h), (1, high), choices, weights)
    ratio = round(0.999 * (stretch / prefactor) ** (1 / 3), 6)
    claim = f"contraction{weights} <= {prefactor}*K^n"
    assert not verdict(
        name, claim, (), None, ratio, "any", ("1", str(high)), gamma=2, h=h, M=None, m=None
    )


@pytest.mark.parametrize(
    ("scheme", "claim", "twin"),
    [
        ("BBK", "alpha*var_x*(1 - alpha*h^2/4) == 1", "alpha*var_x == 1"),
        ("BBK", "var_v == 1/(1 + gamma*h/2)", "var_v == 1"),
        ("LM", "alpha*var_x == 1", "alpha*var_x(scheme=overdamped) == 1"),
    ],
)
def test_the_published_moments_of_schemes_with_memory(scheme, claim, twin):
    ranges = dict.fromkeys(read_scheme(scheme).parameters, "(0, inf)")
    stable = "alpha*h^2 < 4" if scheme == "BBK" else "alpha*h < 2"
    right, wrong = (bound(one, scheme, stable, **ranges).problems[0] for one in (claim, twin))
    assert prove(right).verdict == "proved" and prove(wrong).verdict is None
