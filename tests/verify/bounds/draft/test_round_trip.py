"""Print a random formula, read it back, and get the same one."""

import math
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from kinverify.model.formulas import Apply, Comparison, Name, Number
from tests.reports.samples import formula_latex
from tests.verify.bounds.draft.drafts import equation, read

NAMES = ("a", "h", "n", "L", "C1", "x0", "gamma", "epsilon")
NOTATIONS = st.sampled_from(
    [{}, {"h": r"\delta", "L": r"\tilde L_{\max}"}, {"a": r"\lambda^+", "h": r"\Delta t"}]
)
UNARY = ("neg", "sqrt", "exp", "log", "abs", "erf", "erfc", "sin", "atan", "tanh", "floor", "ceil")
NUMBERS = st.sampled_from(["1", "2", "7", "12", "0.5", "2.25", "1/3", "1e-9", "3e12"])
LEAVES = st.sampled_from([*NAMES, "pi"]).map(Name) | NUMBERS.map(Fraction).map(Number)


def _applied(parts):
    def apply(operators, least, most):
        arguments = st.lists(parts, min_size=least, max_size=most).map(tuple)
        return st.builds(Apply, st.sampled_from(operators), arguments)

    power = st.builds(lambda base, top: Apply("^", (base, top)), parts, SMALL)
    return apply(UNARY, 1, 1) | apply("*/", 2, 2) | apply(("+", "min", "max"), 2, 3) | power


SMALL = st.sampled_from(
    [Name("n"), Number(Fraction(2)), Number(Fraction(3, 2)), Apply("neg", (Name("a"),))]
)
FORMULAS = st.recursive(LEAVES, _applied, max_leaves=10)
PRIME = 2**61 - 1


def fingerprint(formula):
    """The value modulo a prime, with each name and function as an arbitrary map.

    So it ignores only how sums and products are grouped. Two other formulas agree by chance once
    in about 2^61.
    """
    if isinstance(formula, Number):
        return formula.value.numerator * pow(formula.value.denominator, -1, PRIME) % PRIME
    if isinstance(formula, Name):
        return hash(formula.name) % PRIME
    first, *others = values = [fingerprint(part) for part in formula.arguments]
    if formula.operator == "^" and first == 10 and min(others[0], PRIME - others[0]) < 100:
        return pow(10, others[0] - PRIME * (others[0] > 100), PRIME)
    if formula.operator == "/":
        return first * pow(others[0], PRIME - 2, PRIME) % PRIME
    exact = {"+": sum(values), "*": math.prod(values), "neg": -first}
    return exact.get(formula.operator, hash((formula.operator, *values))) % PRIME


@settings(max_examples=10 * settings().max_examples)
@given(FORMULAS, st.sampled_from(["<=", "<", ">=", "=="]), FORMULAS, NOTATIONS, st.booleans())
def test_a_printed_formula_reads_back(tmp_path_factory, left, relation, right, notation, display):
    printed = formula_latex(Comparison(left, relation, right), notation, display=display)
    folder = tmp_path_factory.getbasetemp()
    (found,) = read(folder, equation(printed), notation, NAMES).comparisons
    assert found.relation == relation
    assert fingerprint(found.left) == fingerprint(left), printed
    assert fingerprint(found.right) == fingerprint(right), printed


def test_the_fingerprint_tells_groupings_apart():
    a, h, n = map(Name, "ahn")
    quotient = Apply("/", (a, Apply("*", (h, n))))
    assert fingerprint(quotient) == fingerprint(Apply("/", (Apply("/", (a, h)), n)))
    assert fingerprint(quotient) != fingerprint(Apply("*", (Apply("/", (a, h)), n)))
