"""The enclosures in Arb that a recheck uses hold the value at every point of their box."""

from fractions import Fraction

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from kinverify.model.formulas import FUNCTIONS
from kinverify.model.precision import working_precision
from kinverify.verify.bounds.certify.replay.boxes import Replay
from kinverify.verify.bounds.evaluate.points import State, examine
from tests.verify.bounds.claims import bound

UNARY = [name for name, (_, most) in FUNCTIONS.items() if most == 1]
SHAPES = ["({} + {})", "({} - {})", "({}*{})", "({}/{})", "max({}, {})", "min({}, {})"]
FORMULAS = st.recursive(
    st.sampled_from(["x", "y", "x^2", "y^(-3)", "x^(1/3)", "0.7", "x*y"]),
    lambda parts: (
        st.builds("{}({})".format, st.sampled_from(UNARY), parts)
        | st.builds(str.format, st.sampled_from(SHAPES), parts, parts)
    ),
    max_leaves=5,
)
SIDES = st.sampled_from([(0.5, 0.6), (0.01, 3), (-2, -1.5), (-0.2, 0.3), (1.0, 1.001), (0, 2)])
QUANTITIES = ["tv", "tv_slope", "w2", "one_shot", "var_x", "kl_target", "contraction(1, 0, 1)"]


def assert_enclosed(formula, scheme, sides, shares):
    """No bound that a point of the box violates by a part in a billion is confirmed on it."""
    ranges = {name: [Fraction(end) for end in ends] for name, ends in sides.items()}
    point = {
        name: (low + (high - low) * share)
        if name != "n"
        else round(low + (high - low) * share) * low**0
        for (name, (low, high)), share in zip(ranges.items(), shares, strict=False)
    }
    problem = bound(f"{formula} <= 1e100 + x", scheme, **ranges).problems[0]
    finding = examine(problem, point)
    box = np.array([[sides[name] for name in problem.axes]], float).transpose(0, 2, 1)
    if finding.state is State.UNDEFINED:
        assert not is_closed(problem, box)
    elif finding.left is not None and 1e-50 < abs(finding.left) < 1e50:
        value = float(finding.left)
        for relation, sign in (("<=", -1), (">=", 1)):
            claim = f"{formula} {relation} {value + sign * abs(value) * 1e-9!r} + 0*x"
            assert not is_closed(bound(claim, scheme, **ranges).problems[0], box)


def is_closed(problem, box):
    with working_precision(64):
        return Replay(problem)._is_closed(box[0])


SHARES = st.lists(st.sampled_from([Fraction(k, 4) for k in range(5)]), min_size=6, max_size=6)


@settings(max_examples=100)
@given(FORMULAS, SIDES, SIDES, SHARES)
def test_formulas(formula, x, y, shares):
    assert_enclosed(formula, None, {"x": x, "y": y}, shares)


@given(st.sampled_from(QUANTITIES), st.sampled_from(["OBABO", "SES", "exact"]), SHARES)
def test_quantities(quantity, scheme, shares):
    sides = {"gamma": (1, 1.01), "h": (0.5, 0.51), "n": (3, 5), "alpha": (1, 1.01), "x": (1, 2)}
    fixed = dict.fromkeys(("dx", "dv", "x0", "v0"), (1, 1))
    assert_enclosed(quantity, scheme, sides | fixed, shares)
