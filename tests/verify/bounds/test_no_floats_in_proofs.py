"""Near-ties and disguised zeros, whose signs floats get wrong, against values known exactly."""

from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from kinverify.model.parsing import parse_formula
from kinverify.symbolic.algebra.formulas import to_sympy
from kinverify.symbolic.algebra.signs import is_positive
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.verify.bounds.prove.attempts import holds
from tests.verify.bounds.claims import bound, evidence

ZEROS = [
    "log(6) - log(2) - log(3)",
    "sin(1)^2 + cos(1)^2 - 1",
    "sqrt(3 + 2*sqrt(2)) - 1 - sqrt(2)",
    "atan(1/2) + atan(1/3) - pi/4",
    "erf(7) + erfc(7) - 1",
    "sin(pi)",
    "exp(log(5)/7)^7 - 5",
]
BARELY_POSITIVE = [
    "-log(erf(50))",
    "1 - tanh(400)",
    "exp(exp(-900)) - 1",
    "1 - cos(1e-80)",
    "pi/2 - atan(1e90)",
    "sqrt(1 + 1e-120) - 1",
    "erfc(40)",
    "pi - 3.14159265358979323846264338327950288419716939937510582097494459230781640628",
]
# Each with what it makes of the sign of a small number.
WRAPPERS = {
    "erf({})": lambda sign: sign,
    "log(1 + {})": lambda sign: sign,
    "x*({})": lambda sign: sign,
    "-({})": lambda sign: -sign,
    "abs({})": abs,
    "sqrt(({})^2)": abs,
    "max({}, 0)": lambda sign: max(sign, 0),
    "min({}, 0)": lambda sign: min(sign, 0),
    "floor({})/1000": lambda sign: min(sign, 0),
    "ceil({})/1000": lambda sign: max(sign, 0),
}
TRUE_SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, ">=": {0, 1}, ">": {1}}


@st.composite
def small_numbers(draw):
    """A formula, and its sign."""
    text, sign = draw(
        st.tuples(st.sampled_from(ZEROS), st.just(0))
        | st.tuples(st.sampled_from(BARELY_POSITIVE), st.just(1))
    )
    for wrapper in draw(st.lists(st.sampled_from(list(WRAPPERS)), max_size=2)):
        text, sign = wrapper.format(text), WRAPPERS[wrapper](sign)
    return text, sign


@settings(max_examples=60)
@given(small_numbers())
def test_no_false_sign_is_proved(number):
    text, sign = number
    for relation in (relation for relation, signs in TRUE_SIGNS.items() if sign not in signs):
        assert holds(f"{text} {relation} 0", assume=["1 <= x <= 2"], seconds=0.3).verdict is None


@settings(max_examples=40)
@given(small_numbers())
def test_sympy_decides_no_sign_on_the_way(number):
    text, sign = number
    value = to_sympy(parse_formula(text, "claim"), {"x": sympy.Symbol("x", positive=True)})
    assert sign == 0 or not vanishes(value)
    assert sign > 0 or not is_positive(value)
    assert sign < 0 or not is_positive(-value)


@pytest.mark.parametrize(
    "claim",
    [
        "log(erf(50)) >= 0",
        "abs(log(erf(50))) == log(erf(50))",
        "max(log(erf(50)), 0) == log(erf(50))",
        "erf(log(6) - log(2) - log(3)) < 0",
    ],
)
def test_false_claims_on_constants_are_neither_proved_nor_certified(claim):
    assert evidence(bound(claim, None)).verdict not in ("proved", "certified")
    assert evidence(bound(claim, None), certify=True).verdict in ("refuted", "undecided")


@pytest.mark.parametrize(
    "claim", ["log(erf(50)) < 0", "erf(log(6) - log(2) - log(3)) == 0", "1 - tanh(400) > 0"]
)
def test_their_true_twins_are_proved(claim):
    assert holds(claim).verdict == "proved"


def test_a_rational_keeps_its_value():
    formula = parse_formula("floor(-7/2) + abs(-1/3) + max(1, 2) + sqrt(9/4)", "claim")
    assert to_sympy(formula, {}) == sympy.Rational(Fraction(-1, 6))
