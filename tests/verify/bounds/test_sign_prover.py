"""Random inequalities on random regions, each false at a known point, are never proved."""

import math
from fractions import Fraction

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from kinverify.model.errors import InputError
from kinverify.model.formulas import FUNCTIONS
from kinverify.verify.bounds.evaluate.points import State, examine
from kinverify.verify.bounds.prove.api import prove
from kinverify.verify.bounds.prove.attempts import holds
from tests.verify.bounds.claims import bound

UNARY = [name for name, (_, most) in FUNCTIONS.items() if most == 1] + ["sqrt", "exp", "-"] * 3
SHAPES = ["({} + {})", "({} - {})", "({}*{})", "({}/{})", "max({}, {})", "min({}, {})"]
FORMULAS = st.recursive(
    st.sampled_from(["x", "y", "z", "x^2", "x*y", "y^(1/3)", "2", "(x - y)^2", "exp(-x*z)"]),
    lambda parts: (
        st.builds("{}({})".format, st.sampled_from(UNARY), parts)
        | st.builds(str.format, st.sampled_from(SHAPES), parts, parts)
    ),
    max_leaves=4,
)
# Some are ends of their ranges, where a strict inequality is easily lost.
COORDINATES = st.sampled_from(
    [
        (0, "[0, 1]"),
        (0, "[0, inf)"),
        (1, "(0, 1]"),
        (1, "(-inf, inf)"),
        (Fraction(1, 1000), "(0, inf)"),
        (Fraction(1, 2), "[1/4, 2]"),
        (30, "[1, inf)"),
        (-2, "[-2, 1)"),
    ]
)


def comparison_at(formula, point, *, true, strict):
    """`formula < c` or `formula <= c`, with c as near to the value as keeps it true or false."""
    finding = examine(bound(f"{formula} <= 1e100", None, **point).problems[0], {})
    assume(finding.state is State.HOLDS and abs(finding.left) < 1e9 and finding.left.rad() < 1e-20)
    steps = float(finding.left) * 1024
    if finding.left * 1024 == round(steps) and strict != true:
        limit = round(steps)
    else:
        limit = math.ceil(steps + 0.01) if true else math.floor(steps - 0.01)
    return f"{formula} {'<' if strict else '<='} {limit}/1024"


@settings(max_examples=40)
@given(
    st.tuples(FORMULAS, st.booleans()),
    st.lists(st.tuples(FORMULAS, st.booleans()), max_size=2),
    st.fixed_dictionaries(dict.fromkeys("xyz", COORDINATES)),
    st.booleans(),
)
def test_a_claim_that_fails_at_one_point_is_not_proved(claim, hypotheses, coordinates, is_pinned):
    point = {name: value for name, (value, _) in coordinates.items()}
    ranges = {name: span for name, (_, span) in coordinates.items()}
    try:
        false = comparison_at(claim[0], point, true=False, strict=claim[1])
        facts = [comparison_at(one, point, true=True, strict=strict) for one, strict in hypotheses]
        if is_pinned:
            # Then the claim only just fails, throughout the region.
            facts.append(comparison_at(claim[0], point, true=True, strict=False))
        problem = bound(false, None, facts, **ranges).problems[0]
    except InputError:
        assume(False)
    assert prove(problem, 0.2, briefly=True).verdict is None


def test_a_hypothesis_that_says_nothing_gives_no_sign():
    assert holds("x <= 0", assume=["2 <= 2"]).verdict is None
    assert holds("x/y < 1", assume=["2 <= 2", "y != 0", "x/y <= 2"]).verdict is None
