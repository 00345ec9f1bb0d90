"""Hypotheses that are empty, thin or equations."""

from fractions import Fraction

import pytest

import kinverify
from kinverify import InputError
from kinverify.verify.bounds.evaluate.points import State, examine
from kinverify.verify.bounds.reading.equalities import without_equations
from tests.verify.bounds.claims import bound, evidence

STEP = {"gamma": [0.01, 100], "h": [0.001, 10], "alpha": [0.01, 10]}


@pytest.mark.parametrize("certify", [False, True])
def test_hypotheses_that_only_tie_prove_nothing(certify):
    found = evidence(bound("x^2 >= 0", assume="log(x^2) < 2*log(x)", x=[1, 2]), certify=certify)
    assert found.verdict == "undecided" and "satisfy the hypotheses" in found.summary


@pytest.mark.parametrize(
    ("equation", "x"),
    [
        ("t == 6", "2"),
        ("x^2 + y^2 == 25", "4"),
        ("6/x == y", "2"),
        ("sqrt(x + 1) == y - 1", "3"),
        ("x^3 - y == 5", "2"),
        ("exp(x - 2) == y - 1", "2 + log(2)"),
        ("log(x) == y - 2", "exp(1)"),
    ],
)
def test_an_equation_is_solved(equation, x):
    claim = bound(f"abs(x - ({x})) < 1e-30", None, equation, define={"t": "x*y"}, x=[1, 9], y=3)
    (solved,) = without_equations(claim.problems[0])
    assert not solved.axes and examine(solved, {}).state is State.HOLDS


@pytest.mark.parametrize("equation", ["sqrt(x) == -2", "x^2 == -4", "exp(x) == 0", "x^2 == 100"])
def test_solving_adds_no_false_solution(equation):
    (solved,) = without_equations(bound("x <= 0", assume=equation, x=[0, 9]).problems[0])
    assert examine(solved, {}).state is State.OUTSIDE


def test_solving_drops_no_negative_root():
    found = evidence(bound("x > 0", None, "x^2 == 2", x=[-2, 2]))
    assert found.verdict == "refuted" and found.values["x"] == "-1.414213562"


@pytest.mark.parametrize(
    ("equation", "claim"),
    [
        ("x*y == 0", "x <= 0.9"),
        ("x*y == 0", "y <= 0.9"),
        ("x*(x - 1/3) == 0", "x <= 0.1"),
        ("(x - 1/3)*y == z - 1", "y <= 0.9 + 100*abs(x - 1/3)"),
        ("(x - 1/3)*y == 0", "y <= 0.9 + 1e9*abs(x - 1/3)"),
        ("abs(x - 0.5) == 0.2", "x >= 0.5"),
        ("1/7 <= x*y <= 1/7", "x + y >= 0.8"),
    ],
)
def test_no_branch_of_an_equation_is_lost(equation, claim):
    assert evidence(bound(claim, None, equation, x=[0, 1], y=[0, 1], z=1)).verdict == "refuted"


def test_each_branch_of_an_equation_is_covered():
    claim = bound("x + y <= 1.1 + sin(x*y)", None, "x*y == 0", x=[0, 1], y=[0, 1])
    found = evidence(claim, certify=True)
    assert found.verdict in ("proved", "certified") and "2 cases" in found.summary


def test_a_solution_avoids_a_divisor_that_can_vanish():
    claim = bound("x + y >= 1.9", assume="x*y == 1", x=[0.1, 10], y=[0, 10])
    assert evidence(claim, certify=True).verdict in ("proved", "certified")


def test_a_witness_on_a_curve_shows_its_irrational_parameter():
    found = evidence(bound("x + y <= 1.4", assume="x^2 + y^2 == 1", x=[0, 1], y=[0, 1]))
    x, y = (Fraction({**found.values, **found.witness}[name]) for name in "xy")
    assert x + y > 1.4 and abs(x * x + y * y - 1) < 1e-9


def test_an_equation_that_is_met_only_at_corners_is_not_tested():
    curve = "x^2 + x*y + y^2 == 1"
    found = evidence(bound("x + y <= 1.1", assume=curve, x=[0, 1], y=[0, 1]))
    assert found.verdict == "undecided" and "could not be solved" in found.summary
    with pytest.raises(InputError, match="could not be solved"):
        evidence(bound("x + y <= 1.1", assume=curve, x=[0.1, 0.9], y=[0.1, 0.9]))


def test_a_sliver_at_the_edge_of_a_hypothesis_is_found():
    found = evidence(bound("spectral_radius < 1", assume="alpha*h^2 < 4.0000001", **STEP))
    assert Fraction(found.witness["alpha"]) * Fraction(found.witness["h"]) ** 2 > 4


def test_a_strict_inequality_that_fails_only_on_that_edge_is_not_passed():
    claim = bound("spectral_radius < 1", assume="alpha*h^2 <= 4", **STEP)
    assert evidence(claim).verdict == "refuted"


@pytest.mark.parametrize("claim", ["h >= 0", "spectral_radius <= 2"])
@pytest.mark.parametrize("span", ["[-1/M, 1/M]", "(M - 1.001, M]", "[log(M) - 1, inf)"])
def test_a_dependent_range_may_not_let_the_step_be_negative(cli, tmp_path, claim, span):
    path = tmp_path / "claim.toml"
    ranges = f'[ranges]\ngamma = 1\nalpha = 0\nM = [1, 5]\nh = "{span}"'
    path.write_text(f'scheme = "OBABO"\nclaim = "{claim}"\n{ranges}')
    assert cli("check", path, "--certify").is_refusal("ranges.h must be positive")
    path.write_text(f'scheme = "OBABO"\nclaim = "{claim}"\nassume = "h > 0"\n{ranges}')
    assert cli("check", path).status == 0


def test_a_range_that_a_fixed_value_empties_has_no_witness():
    with pytest.raises(kinverify.InputError, match="fails the hypotheses"):
        evidence(bound("m <= 1", M=[0, 5], m=["M", 1]), at="M=5")
