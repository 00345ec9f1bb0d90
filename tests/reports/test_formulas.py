"""A printed formula means what was typed, when it is read as a mathematician reads it."""

import math
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from kinverify.model.notation import appearance
from kinverify.model.parsing import parse_formula
from kinverify.reports.latex.displays import bodies
from kinverify.reports.latex.formulas import Printer
from kinverify.reports.latex.notation import alphabet_of
from kinverify.reports.latex.prose import formula_box, prose, term
from kinverify.reports.latex.structure import read_structure
from kinverify.reports.latex.widths import LINE_WIDTHS
from tests.reports.samples import formula_latex

VALUES = {"a": 1.3, "b": 0.7, "gamma": 2.1, "dx": 0.9}
PRINTED = {"a": 1.3, "b": 0.7, r"\gamma": 2.1, r"\Delta x": 0.9, "e": math.e}
CLOSERS = {"(": ")", "{": "}", r"\lvert": r"\rvert"}


class Reader:
    """Evaluates LaTeX, and refuses what is ambiguous: `a/b c`, `a/b/c`, `2 3`, `a + -b`."""

    def __init__(self, latex):
        latex = re.sub(r"\\bigg?[lr]|\\,", "", latex)
        self.tokens = [
            *re.findall(r"\\Delta x|\\operatorname\{\w+\}|\\[a-z]+|[\d.]+|\S", latex),
            "end",
        ]

    def accept(self, *tokens):
        return self.tokens.pop(0) if self.tokens[0] in tokens else None

    def sum(self):
        total = -self.quotient() if self.accept("-") else self.quotient()
        while sign := self.accept("+", "-"):
            total += self.quotient() * (1 if sign == "+" else -1)
        return total

    def quotient(self):
        value = self.power()
        while self.tokens[0] not in ("+", "-", "/", ",", "end", *CLOSERS.values()):
            assert self.accept(r"\cdot", r"\times") or not self.tokens[0][0].isdigit()
            value *= self.power()
        return value / self.power() if self.accept("/") else value

    def power(self):
        base = self.atom()
        return math.pow(base, self.atom()) if self.accept("^") else base

    def atom(self):
        token = self.tokens.pop(0)
        if token in CLOSERS:
            value = self.sum()
            value = math.pow(value, self.sum()) if self.accept(",") else value
            assert self.accept(CLOSERS[token])
            return abs(value) if token == r"\lvert" else value
        if token == r"\frac":
            return self.atom() / self.atom()
        functions = {r"\sqrt": math.sqrt, r"\exp": math.exp, r"\operatorname{pow}": float}
        if token in functions:
            return functions[token](self.atom())
        return PRINTED[token] if token in PRINTED else float(token)


FORMULAS = st.recursive(
    st.sampled_from([*VALUES, "2", "0.5", "3e-1", "1e1"]),
    lambda inner: (
        st.builds("({}){}({})".format, inner, st.sampled_from("+-*/"), inner)
        | st.builds("{}{}{}".format, inner, st.sampled_from("+-*/"), inner)
        | st.builds("({})**({})".format, inner, inner)
        | st.builds("{}({})".format, st.sampled_from(["-", "sqrt", "exp", "abs"]), inner)
    ),
    max_leaves=25,
)


def value_of(text):
    """Python's reading of one of this file's own formulas, or None if it has no real value."""
    try:
        with_floats = re.sub(r"(?<![\w.-])2\b", "2.0", text)
        value = eval(with_floats, {"sqrt": math.sqrt, "exp": math.exp, **VALUES})
    except (ArithmeticError, ValueError, TypeError):
        return None
    return value if isinstance(value, float) and 1e-6 < abs(value) < 1e6 else None


@settings(max_examples=400)
@given(FORMULAS, st.booleans())
def test_printing_keeps_the_value(text, display):
    box, wanted = formula_box(text, stacked=display), value_of(text)
    if box is None or wanted is None or ("**" in text and "abs" in text):
        return
    reader = Reader(box.unbroken)
    assert reader.sum() == pytest.approx(wanted, rel=1e-6)
    assert reader.tokens == ["end"]


@settings(max_examples=150)
@given(st.lists(FORMULAS, min_size=3, max_size=6))
def test_breaking_a_display_keeps_its_value_and_fits_the_column(terms):
    text = " - ".join(f"({term})*gamma" for term in terms)
    tree, wanted = read_structure(text), value_of(text)
    if tree is None or wanted is None or ("**" in text and "abs" in text):
        return
    shown = bodies([tree], Printer(columns=2), "")
    assert all(size < LINE_WIDTHS[2] for _, size in shown)
    joined = re.sub(r"\\(begin|end)\{aligned\}|\\quad|\\\\|&", "", "".join(one for one, _ in shown))
    assert Reader(joined).sum() == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize(
    ("symbol", "latex"),
    [
        (r"\delta", r"a/\delta + \delta^{2} G_{\delta}"),
        (r"\Delta t", r"a/\Delta t + (\Delta t)^{2} G_{\Delta t}"),
        ("k^*", "a/k^* + (k^*)^{2} G_{k^*}"),
        ("t - s", "a/(t - s) + (t - s)^{2} G_{(t - s)}"),
        (r"\kappa u", r"a/(\kappa u) + (\kappa u)^{2} G_{\kappa u}"),
    ],
)
def test_an_authors_symbol_is_bracketed_where_it_could_be_misread(symbol, latex):
    printed = formula_latex(parse_formula("a/h + h^2*G_h", "claim"), {"h": symbol})
    assert printed.replace(r"\penalty900 ", "") == latex


NAMES = ["h", "gamma", "n", "delta", "chi", "S", "S_n", "F", "eta", "G_n", "dx", "x", "c_1", "c"]


@given(
    st.dictionaries(
        st.sampled_from([*NAMES, "tv"]),
        st.sampled_from([r"\delta", r"\gamma", "S_n", r"\chi", "G", r"\hat{c}", "x", "c_1", "N"]),
    ),
    st.lists(st.sampled_from(NAMES[3:]), unique=True),
)
def test_no_two_meanings_share_a_symbol(notation, own):
    assume(len(set(notation.values())) == len(notation))
    alphabet = alphabet_of(notation, own)
    symbols = [*map(alphabet.symbol, [*NAMES, "tv"]), *map(alphabet.in_claims.symbol, own)]
    assert len(set(map(appearance, symbols))) == len(symbols)
    assert all(alphabet.in_claims.symbol(name) == one for name, one in notation.items())


@pytest.mark.parametrize("ambiguous", ["a/b a", "a/b/a", "2 3", "a + -b"])
def test_the_reader_refuses_ambiguous_print(ambiguous):
    with pytest.raises((AssertionError, ValueError)):
        reader = Reader(ambiguous)
        reader.sum()
        assert reader.tokens == ["end"]


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("0 < α*h² ≤ 4", r"0 < \alpha h^{2} \le 4"),
        ("-gamma/2 +- sqrt(d)/2", r"-\gamma/2 \pm \sqrt{d}/2"),
        ("(1, lambda_minus)", r"(1,\, \lambda_{-})"),
        ("[[1, h], [0, 1]]", r"\begin{pmatrix} 1 & h \\[2pt] 0 & 1 \end{pmatrix}"),
        ("±a", r"\pm a"),
        ("a+-b", "a - b"),
        ("e*exp(h)", r"e \exp(h)"),
        ("[a + b]*c", "(a + b) c"),
        ("U''(x) -> inf", r"U''(x) \to \infty"),
        ("P(X != Y)", r"\mathrm{P}(X \ne Y)"),
        ("1.500e-9", r"1.500\times10^{-9}"),
        ("2.1e-108800", r"2.1\times10^{-108800}"),
        ("x⁻²", "x^{-2}"),
    ],
)
def test_notation(text, latex):
    assert formula_box(text).unbroken == latex


@pytest.mark.parametrize("text", ["", "a b", "a)", "(a", "(a]", r"\input{x}", "a,", "(" * 500, "$"])
def test_what_is_no_formula_is_text(text):
    assert formula_box(text) is None
    assert "$" not in prose(f"`{text}`").replace(r"\$", "")


def test_words_in_a_cell_stay_words():
    assert [term(cell) for cell in ("one-shot", "a miss", "-")] == ["one-shot", "a miss", "--"]
