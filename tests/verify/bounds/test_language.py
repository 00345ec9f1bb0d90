"""Open and dependent ranges, starts, overrides, orders and drafts."""

import math
from dataclasses import replace
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinverify import Bound
from kinverify.model.errors import InputError
from kinverify.model.schemes import read_scheme
from kinverify.verify.bounds.api import load_bound
from kinverify.verify.bounds.cases import searched_cases
from kinverify.verify.bounds.examining import sheet_at
from kinverify.verify.bounds.problem import OutsideHypothesesError
from kinverify.verify.bounds.search.counterexamples import Search
from kinverify.verify.bounds.search.fitted_region import FittedRegion
from kinverify.verify.bounds.search.scoring import placed
from tests.verify.bounds.claims import EXAMPLES, bound, evidence

ALL = "(0, inf)"
THEOREM = (EXAMPLES / "contraction-obabo.toml").read_text()


@pytest.mark.parametrize(
    ("claim", "span"),
    [
        ("x <= 1e9", ALL),
        ("log(x) <= 100", ALL),
        ("log(x) >= -1000", "(0, 1]"),
        ("1/(1 - x) <= 1e30", "[0, 1)"),
        ("x/(1e40 + x^2) <= 4.95e-21", ALL),
        ("atan(x) >= -1.57", "(-inf, inf)"),
        ("x < 1", "(0, 1]"),
        ("x*exp(-x) <= 0.3675", [0, math.inf]),
    ],
)
def test_a_violation_is_found_anywhere_in_an_open_range(claim, span):
    assert evidence(bound(claim, x=span)).verdict == "refuted"


@pytest.mark.parametrize(
    ("claim", "ranges"),
    [
        ("x < 1", {"x": "(0, 1)"}),
        ("1/x > 0", {"x": ALL}),
        ("y/x <= 1", {"y": "(0, x]", "x": ALL}),
        ("n >= 3", {"n": "(2, ∞)"}),
        ("sqrt(y) <= x", {"x": [1, 2], "y": ["1/x", "x^2"]}),
    ],
)
def test_an_end_that_is_left_out_is_no_witness(claim, ranges):
    assert evidence(bound(claim, **ranges), certify=True).verdict in ("proved", "certified")


def test_boxes_cover_a_bounded_range_whose_end_is_a_formula():
    claim = bound("kl <= 9", gamma=1, h=0.1, n=20, dx=1, dv=0, M=[1, 2], alpha="(0, M]")
    assert "boxes" in evidence(claim, certify=True).summary


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('m = "(0, M]"', 'm = "(M, M]"', ("ranges.m", "empty")),
        ('m = "(0, M]"', 'm = "(M, 0]"', ("ranges.m", "empty")),
        ('m = "(0, M]"', 'm = ["2*M", "M"]', ("ranges.m", "empty")),
        ('m = "(0, M]"', 'm = "(0, Q]"', ("ranges.m", "unknown name")),
        ('m = "(0, M]"', 'm = "(0, M"', ("ranges.m",)),
        ('M = "(0, inf)"', 'M = "[m, inf)"', ("depends on itself",)),
        ('M = "(0, inf)"', 'M = "(inf, 0)"', ("ranges.M", "reversed")),
        ('h = "(0, inf)"', 'h = "[0, inf)"', ("ranges.h", "positive")),
        ('n = "[1, inf)"', 'n = "(1, 2)"', ("ranges.n", "empty")),
        ('["m", "M"]', '["M", "m"]', ("potential.hessian", "upside down")),
        ('["m", "M"]', "[4, 1]", ("line 8", "upside down")),
        ('["m", "M"]', '["m", inf]', ("line 8", "finite")),
        ("hessian =", "hesian =", ("did you mean 'hessian'",)),
        ("[define]", 'class = "convex"\n[define]', ("potential.class", "quadratic")),
        ("[define]", '[start]\nx = "normal(0)"\n[define]', ("start.x", "standard deviation")),
        ("K = 1", "K = 1\nalpha = 2", ("constants.alpha", "clashes")),
        ("K = 1", 'K = "2*h"', ("constants.K", "[define]")),
        ("<= C*", "<= alpha*C*", ("one curvature",)),
        ("1/M)", "1/M, x0=1)", ("sets x0",)),
        ("1/M)", "1/M, n=n/2)", ("whole number",)),
        ("1/M)", "1/M, scheme=OBAXO)", ("unknown letter",)),
        ("<= C*", "<= order(h)*C*", ("order(formula, h)",)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named(cli, tmp_path, old, new, words):
    (tmp_path / "bound.toml").write_text(THEOREM.replace(old, new))
    assert cli("check", tmp_path / "bound.toml").is_refusal("bound.toml", *words)


def test_a_stored_claim_keeps_its_own_meaning_of_a_newer_name():
    claim = bound("rate + mean_x == 3", None, define={"rate": "2*mean_x"}, mean_x=1)
    assert evidence(claim).verdict == "certified"


def test_a_scheme_that_was_built_in_python_is_more_than_its_name():
    disguised = replace(read_scheme("BAOAB"), name="OBABO")
    assert evidence(bound("var_v == 1", disguised, gamma=1, h=1, alpha=1)).verdict == "refuted"


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("abs(w2_target_x(n=0)^2 - 3*(4 + 1/4)) < 1e-20", "certified"),
        ("var_x(scheme=BAOAB) == 1/alpha", "certified"),
        ("var_x == 1/alpha", "refuted"),
        ("spectral_radius(alpha=100) < 1", "refuted"),
        ("mean_x(n=0) == K^2", "certified"),
    ],
)
def test_starts_dimensions_and_overrides(claim, verdict):
    stated = Bound(
        scheme="OBABO",
        claim=claim,
        potential={"dimension": 3},
        start={"x": "normal(2, 1)", "v": 0},
        constants={"K": "sqrt(2)"},
        ranges={"gamma": 1, "h": 0.5, "n": 4, "alpha": 4},
    )
    assert evidence(stated).verdict == verdict


def test_a_point_outside_a_dependent_range_is_told_apart():
    with pytest.raises(OutsideHypothesesError):
        evidence(EXAMPLES / "contraction-em.toml", at="gamma=9,h=0.01,n=1,M=1,m=2")


@pytest.mark.parametrize(
    ("scheme", "claim", "verdict"),
    [
        ("OBABO", "order(alpha*var_x - 1, h) == 2", "proved"),
        ("OBABO", "order(alpha*var_x - 1, h) >= 3", "refuted"),
        ("BAOAB", "order(alpha*var_x - 1, h) >= 9", "proved"),
        ("BAOAB", "order(alpha*var_x - 1, h) == 2", "refuted"),
        ("OBABO", "order(tv_slope(n=1), h) == -3/2", "proved"),
        # Where gamma = 1, the leading coefficient vanishes.
        ("OBABO", "order((gamma - 1)*h + h^2, h) == 1", "refuted"),
        ("OBABO", "order((gamma - 1)*h + h^2, h) <= 2", "proved"),
        ("OBABO", "order(log(h), h) == 0", "undecided"),
    ],
)
def test_the_order_of_a_formula(scheme, claim, verdict):
    assert evidence(bound(claim, scheme, gamma=ALL, alpha=ALL)).verdict == verdict


@pytest.mark.parametrize("name", ["bbk-moments", "lm-moments"])
def test_published_moments_are_proved(name):
    assert evidence(EXAMPLES / f"{name}.toml").verdict == "proved"
    stated = load_bound(EXAMPLES / f"{name}.toml")
    assert evidence(replace(stated, claim="alpha*var_x == 1 + h^3")).verdict == "refuted"


_TERMS = ["x", "y", "z", "x*y", "2/z", "sqrt(z)", "x^2", "y^2", "exp(-x)", "x - y", "-3*y", "1"]
_TERMS += ["z/(1 - exp(-z))", "y/x", "max(x, z)", "log(z) + x", "(y - 1)*z"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from(_TERMS)] * 2), min_size=1, max_size=3))
def test_fitting_to_the_hypotheses_shuts_out_no_point_that_meets_them(pairs):
    assume = [f"{small} <= {large}" for small, large in pairs]
    claim = bound("x + y + z <= 99", None, assume, x=[0, 3], y=[-2, 2], z=[0.1, 3])
    (case, *_) = searched_cases(claim.problems[0])
    with np.errstate(all="ignore"):
        region = FittedRegion(case)
        points = np.random.default_rng(0).uniform(region.low, region.high, (300, len(case.axes)))
        inside = points[placed(sheet_at(case, points))[0]]
        assert np.allclose(region.from_unit(region.to_unit(inside)), inside, atol=1e-6)


DRAFT = r"""
\newcommand{\fric}{\gamma}
\begin{equation}\label{eq:main}
  S_n \le \frac{7}{5\sqrt{\fric}}\,\left(n\delta\right)^{-3/2}.
\end{equation}
\begin{equation}\label{eq:short} \fric n\delta \le 1 \end{equation}
"""
FROM_DRAFT = r"""
scheme = "OBABO"
claim = { file = "paper.tex", label = "eq:main" }
assume = { file = "paper.tex", label = "eq:short" }
[notation]
tv_slope = 'S_n'
h = '\delta'
[ranges]
gamma = [0.5, 2]
h = [0.01, 0.1]
n = [2, 10]
alpha = 0
"""


def test_the_verdict_follows_the_draft_and_a_certificate_keeps_what_was_read(cli, tmp_path):
    file, draft, saved = (tmp_path / name for name in ("c.toml", "paper.tex", "c.certificate"))
    file.write_text(FROM_DRAFT)
    draft.write_text(DRAFT.replace("{7}", "{8}"))
    found = evidence(file, certificate=saved)
    assert found.verdict == "certified"
    assert "paper.tex, line" in found.notes[0] and "tv_slope <= 8/(5*sqrt(gamma))" in found.notes[0]
    assert load_bound(file).as_claim().notation["h"] == r"\delta"
    draft.write_text(DRAFT.replace("{7}", "{5}"))
    assert evidence(file).verdict == "refuted"
    draft.unlink()
    assert cli("check", "--recheck", saved).status == 0
    assert cli("check", file).is_refusal("c.toml", "line 3", "paper.tex")


@pytest.mark.extended
def test_a_sharpened_count_is_whole():
    claim = bound("w2 <= 1e-3", constants={"n": 500}, gamma=2, h=0.1, alpha=[1, 2], dx=1, dv=0)
    best = Fraction(evidence(claim, sharpen="n").sharp["n"].witnessed)
    assert best.denominator == 1
    assert evidence(claim, at={"n": best}).verdict.holds
    assert evidence(claim, at={"n": best - 1}).verdict == "refuted"


def test_a_witness_that_only_sharpening_finds_decides_the_verdict():
    claim = bound("sin(x) <= C", constants={"C": 0.5}, x=[0, 1])
    missed = Search(1, 0, 0, None, None, None, None, False)
    with mock.patch("kinverify.verify.bounds.judging.search", return_value=missed):
        found = evidence(claim, sharpen="C")
    assert found.verdict == "refuted" and "Sharpening" in found.summary


def test_an_order_of_a_quantity_with_no_closed_form_is_given_up_at_once():
    found = evidence(bound("order(tv_target, h) == 1", gamma=1, alpha=1, n=3, x0=1, v0=1))
    assert found.verdict == "undecided" and "no closed form" in found.summary


def test_an_order_takes_no_settings():
    with pytest.raises(InputError, match="must write order"):
        bound("order(var_x, h=1) == 2", gamma=1, h=1, alpha=1)
