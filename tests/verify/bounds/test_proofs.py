import pytest
import sympy

from kinverify.symbolic.algebra.signs import is_positive
from kinverify.verify.bounds.api import quantity_at
from kinverify.verify.bounds.prove.api import prove
from kinverify.verify.bounds.prove.attempts import holds
from tests.verify.bounds.claims import EXAMPLES, GAP, MODEL, bound, evidence

STEP = {"gamma": [0.01, 100], "h": [0.001, 10], "alpha": [0.01, 100]}
SQUARE = {"x": [-1, 1], "y": [0, 1]}


@pytest.mark.parametrize(
    ("claim", "scheme", "assume", "ranges"),
    [
        ("var_x*alpha*(1 - alpha*h^2/4) == 1", "OBABO", "alpha*h^2 <= 3.9", STEP),
        ("var_v <= 1", "BAOAB", "h < 2/sqrt(alpha)", STEP),
        ("spectral_radius < 1", "OBABO", "alpha*h^2 < 4", STEP),
        ("alpha*var_x > 1", "OBABO", "spectral_radius < 1", STEP),
        ("spectral_radius <= 1", "BAOAB", (), MODEL),
        ("kl == energy/2", "OBABO", (), MODEL | GAP),
        ("0 <= tv <= 1", "OBABO", (), MODEL | GAP),
        ("x^2 + y^2 >= 2*x*y", None, (), SQUARE),
        ("y^2 <= y", None, (), SQUARE),
        ("abs(x*y) <= y", None, (), SQUARE),
    ],
)
def test_true_claims_with_equality_somewhere_are_proved(claim, scheme, assume, ranges):
    assert prove(bound(claim, scheme, assume, **ranges).problems[0]).verdict == "proved"


@pytest.mark.parametrize(
    ("claim", "assume", "ranges"),
    [
        ("var_v == 1", (), STEP),
        ("var_v == 1", "alpha*h^2 <= 4", STEP),
        ("spectral_radius < 1", "alpha*h^2 < 4.001", STEP),
        ("alpha*var_x <= 1", "alpha*h^2 < 4", STEP),
        ("spectral_radius < 1", (), MODEL),
        ("y^2 < y", (), SQUARE),
        ("abs(x - y) <= 1", (), SQUARE),
        ("x^2 <= x", (), SQUARE),
        ("(x - y)^2 > 0", (), SQUARE),
        ("x/x == 1", (), SQUARE),
        ("sqrt(x)^2 == x", (), SQUARE),
        ("sqrt(x^2) == x", (), SQUARE),
        ("exp(log(y)) == y", (), SQUARE),
        ("x >= 0", "x*y >= 0", SQUARE),
        ("x > 0", "x >= 0", SQUARE),
        ("exp(-y) < 1", (), SQUARE),
        ("exp(x) >= 1", (), SQUARE),
        ("erf(x) >= 0", (), SQUARE),
        ("x <= 1 - 1e-40", (), SQUARE),
    ],
)
def test_claims_that_fail_or_are_undefined_somewhere_are_not(claim, assume, ranges):
    problem = bound(claim, "OBABO", assume, **ranges).problems[0]
    assert prove(problem).verdict is None and prove(problem, 10).verdict is None


def test_the_example_is_proved_for_both_schemes():
    assert evidence(EXAMPLES / "stationary-variance.toml", certify=True).verdict == "proved"


def test_boxes_show_where_an_identity_is_defined():
    claim = "alpha*var_x == gamma*h*(1 - exp(-2*gamma*h)) / (2*(1 - exp(-gamma*h))^2)"
    ranges = {"gamma": [0.1, 10], "h": [0.01, 0.1], "alpha": [1, 10]}
    assert evidence(bound(claim, "SPV", **ranges)).verdict == "certified"


def test_rates_whose_first_common_divisor_is_one():
    x = sympy.Symbol("x", positive=True)
    for half in range(1, 12, 2):
        decays = [sympy.exp(-rate * x) for rate in (1, 2, 3, 5, 7, sympy.Rational(half, 2))]
        assert is_positive(6 - sum(decays)) and not is_positive(sum(decays) - 6, strict=False)


def test_a_value_that_is_not_real_gives_no_proof():
    assert prove(bound("min(sqrt(-2), x) <= 1", **SQUARE).problems[0]).verdict is None


POSITIVE = ("x > 0", "y > 0")
# Each true claim, its hypotheses, and a twin that is just false.
INEQUALITIES = [
    ("x^2 + y^2 >= x*y", (), "x^2 + y^2 >= 2.01*x*y"),
    ("x^4 + y^2 >= 1.9*x^2*y", (), "x^4 + y^2 >= 2.001*x^2*y"),
    ("x^3 + y^2 >= x^2*y", (*POSITIVE, "x <= 4"), "x^3 + y^2 >= 1.01*x^2*y"),
    ("sqrt(x*y) <= (x + y)/2", POSITIVE, "sqrt(x*y) < (x + y)/2"),
    ("sqrt(x + y) <= sqrt(x) + sqrt(y)", POSITIVE, "sqrt(x + y) <= sqrt(x) + 0.999*sqrt(y)"),
    (
        "sqrt(x) + sqrt(y) <= sqrt(2)*sqrt(x + y)",
        POSITIVE,
        "sqrt(x) + sqrt(y) <= 1.414*sqrt(x + y)",
    ),
    ("sqrt(x^2 - 4*y) <= x", (*POSITIVE, "x^2 >= 4*y"), "sqrt(x^2 - 4*y) <= 0.9999*x"),
    ("x^(1/3) <= (2 + x)/3", POSITIVE, "x^(1/3) <= (1.999 + x)/3"),
    ("abs(x + y) <= abs(x) + abs(y)", (), "abs(x + y) <= max(abs(x), abs(y))*1.99"),
    ("x*y <= 1/2", ("x^2 + y^2 <= 0.9",), "x*y <= 0.449"),
    ("x*y < 1", (*POSITIVE, "x < min(1/y, 2)"), "x*y < 0.9999"),
    ("exp(x) >= 1 + x", (), "exp(x) > 1 + x"),
    ("exp(-x) <= 1 - x + x^2/2", POSITIVE, "exp(-x) <= 1 - x + 0.4999*x^2"),
    ("1 - exp(-x*y) >= x*y/(1 + x*y)", POSITIVE, "1 - exp(-x*y) >= x*y/(1 + 0.99*x*y)"),
    ("x^3*exp(-x) <= 1.345", POSITIVE, "x^3*exp(-x) <= 1.344"),
    ("1 - exp(-x*y) <= y*(1 - exp(-x)) + x/9", ("x > 0", "y >= 1"), "1 - exp(-x*y) <= x*y/1.01"),
    ("log(1 + x) <= x", ("x > -1",), "log(1 + x) <= 0.9999*x + x^2"),
    ("sin(x) <= x", POSITIVE, "sin(x) <= x - x^3/5.99"),
    ("tanh(x) < x", POSITIVE, "tanh(x) < 0.9999*x"),
    ("erf(x) <= 1.13*x", POSITIVE, "erf(x) <= 1.128*x"),
    ("ceil(x) < x + 1", (), "ceil(x) < x + 0.9999"),
    ("x^2 > 0", ("x != 0",), "x > 0"),
    ("pi*x > 3.14159*x", POSITIVE, "pi*x > 3.1415927*x"),
    ("sin(2*x)^2 == 4*sin(x)^2*(1 - sin(x)^2)", (), "sin(2*x) == 2*sin(x)"),
    ("sin(x)^2 + cos(x)^2 == cosh(y)^2 - sinh(y)^2", (), "sin(x)^2 + cos(y)^2 == 1"),
    ("exp(x/2 + y)^2 == exp(x)*exp(2*y)", (), "exp(x*y) == exp(x)*exp(y)"),
    ("log(6*x*y) == log(2*x) + log(3*y)", POSITIVE, "log(6*x*y) == log(2*x) + log(4*y)"),
    ("x^(y + 1) == x*x^y", POSITIVE, "x^(y + 1) == y*x^y"),
    ("sqrt(8*x^2) == 2*sqrt(2)*abs(x)", (), "sqrt(8*x^2) == 2*sqrt(2)*x"),
]


@pytest.mark.parametrize(("claim", "assume", "twin"), INEQUALITIES)
def test_inequalities_on_open_and_unbounded_regions(claim, assume, twin):
    assert holds(claim, assume=assume, seconds=10).verdict is not None
    assert holds(twin, assume=assume, seconds=10).verdict is None


@pytest.mark.parametrize("assume", [("x > 1", "x < 1"), ("x*y > 1", "0 < x < 1", "0 < y <= 1")])
def test_nothing_is_proved_from_hypotheses_that_cannot_hold(assume):
    assert holds("x < y", assume=assume).verdict is None


@pytest.mark.parametrize(
    ("claim", "assume"),
    [("log(x) + log(y) <= 1", "log(x*y) >= 2"), ("log(-x) <= 1 + 0*log(x)", "log(x^2) >= 2")],
)
def test_a_logarithm_that_does_not_exist_gives_no_relation(claim, assume):
    assert prove(bound(claim, None, assume, x=[-5, -2], y=[-5, -2]).problems[0], 10).verdict is None


def test_an_entry_that_is_zero_by_its_form_is_a_term_too():
    assert prove(bound("cov_xv^2 == 0", "exact", **STEP).problems[0]).verdict == "proved"


@pytest.mark.parametrize("scheme", ["OBABO", "EM", "BBK", "LM", "overdamped"])
@pytest.mark.parametrize(
    "formula", ["spectral_radius", "var_x(h=h/2)", "mean_x", "moment_xx", "moment_xx(n=1, x0=3)"]
)
def test_a_quantity_has_the_value_that_balls_give_it(scheme, formula):
    point = {"gamma": 1, "h": 0.5, "alpha": 1.5, "n": 3, "x0": 2, "v0": -1}
    value = float(quantity_at(formula, scheme, point, 15))
    claims = (f"{formula} <= {value + side * 1e-9!r}" for side in (1, -1))
    verdicts = [prove(bound(claim, scheme, **point).problems[0]).verdict for claim in claims]
    assert verdicts == ["proved", None]
