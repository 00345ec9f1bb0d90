"""Soundness: whatever exact numbers make of a formula, its value stays the same."""

from fractions import Fraction

from hypothesis import example, given, settings
from hypothesis import strategies as st

from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.exact_numbers import ExactNumbers, NotExact
from kinverify.numeric.arithmetic.rounded import UndefinedError

UNARY = ["neg", "abs", "sqrt", "exp", "expm1", "sinh", "tanh", "log1p", "erfc", "floor", "root"]
TREES = st.recursive(
    st.sampled_from([Fraction(value) for value in ("0", "1", "-1", "2", "8", "1/2", "-2/3", "6")]),
    lambda parts: (
        st.tuples(st.sampled_from([*UNARY, "square"]), parts)
        | st.tuples(st.sampled_from(["+", "*", "/", "max", "min"]), parts, parts)
    ),
    max_leaves=8,
)


def value(tree, arithmetic):
    if isinstance(tree, Fraction):
        return arithmetic.number(tree)
    name, *parts = tree
    arguments = [value(part, arithmetic) for part in parts]
    if name in ("root", "square"):
        return getattr(arithmetic, name)(*arguments)
    return arithmetic.function(name, *arguments)


@settings(max_examples=150)
@given(TREES)
@example(("square", ("root", Fraction(-1))))
@example(("sqrt", ("square", ("expm1", Fraction(-1)))))
@example(("*", ("sqrt", Fraction(8)), ("sqrt", Fraction(1, 6))))
@example(("*", ("exp", Fraction(1, 2)), ("exp", Fraction(-2, 3))))
def test_an_exact_number_lies_in_the_ball(tree):
    with working_precision(200):
        try:
            ball = value(tree, BALLS)
            assert not ball.is_finite() or value(tree, ExactNumbers()).ball.overlaps(ball)
        except (UndefinedError, NotExact):
            pass
