"""A claim file comes out as a theorem with its proof, or as a claim with what is known of it."""

import operator
import re
from dataclasses import replace
from pathlib import Path

import pytest
import sympy

import kinverify
from kinverify import Bound, Verdict
from kinverify.model.formulas import evaluate
from kinverify.numeric.quantities.table import QUANTITIES
from kinverify.reports.figures.sides import sides
from kinverify.reports.latex.entries import Entry
from kinverify.reports.latex.formulas import Printer
from kinverify.reports.latex.notation_files import alphabet_for
from kinverify.reports.latex.structure import read_structure
from kinverify.reports.latex.templating import render
from kinverify.symbolic.trees import tree
from kinverify.verify.bounds.api import load_claim, quantity_at
from kinverify.verify.claims import CheckedClaim
from kinverify.verify.verdicts import Evidence, Proof
from tests.reports.samples import flat

EXAMPLES = Path(__file__).parents[2] / "examples/claims"


def fragment(claim, evidence=None, notation=()):
    """Without the derivation and the figures, which a whole report would compute."""
    checked = CheckedClaim(claim, evidence or Evidence(Verdict.TESTED, "No violation."))
    entry = Entry(checked, "it", "kv", Printer(alphabet_for([claim], dict(notation))), None)
    values = {"prefix": "kv", "whole": False, "headings": False, "entries": [], "charts": []}
    return " ".join(render("claim", entry=entry, printer=entry.printer, **values).split())


def test_theorem_3_2_is_written_out():
    text = fragment(load_claim(EXAMPLES / "theorem-3.2-quadratic.toml"))
    assert "force" not in text and "{bound}" not in text
    for piece in (
        r"\frac{C}{\sqrt{\gamma}}",
        r"\frac{a}{T^{3/2}}",
        "$T = h n$",
        "$n$ is an integer",
    ):
        assert piece in text
    assert text.index("denote the supremum") < text.index(r"\begin{claim}")
    assert r"U(x) = \alpha x^{2}/2" in text


def test_a_bound_for_every_gradient_is_not_stated_for_a_quadratic():
    assert r"\alpha" not in fragment(load_claim(EXAMPLES / "theorem-3.2-lipschitz.toml"))


def test_a_class_of_potentials_and_open_ranges_are_hypotheses():
    text = fragment(load_claim(EXAMPLES / "contraction-obabo.toml"))
    for piece in (
        r"$\gamma > 0$",
        r"$0 < m \le M$",
        "in any dimension, whose Hessian has its eigenvalues in $[m, M]$ everywhere",
        r"$x^{2} + 2 b x v + (1/M) v^{2}$",
        r"Assume that $h < (1 - \eta)/(2 \sqrt{M})$",
        "all paths of the noise",
    ):
        assert piece in text


def test_starts_overrides_and_the_dimension_are_stated():
    bound = Bound(
        scheme="SES",
        claim="w2_target_x(n=0) >= w2_target_x(scheme=BAOAB)",
        potential={"hessian": [1, 2], "class": "quadratic", "dimension": "d"},
        start={"x": "3", "v": "normal(0, 2)"},
        ranges={"gamma": 3, "h": 0.1, "n": [1, 9], "d": [1, 5]},
    )
    text = fragment(bound.as_claim())
    for piece in (r"\mathbb{R}^{d}", "$x_{0} = 3$", r"\mathcal{N}(0, 2^{2})", r"(n = 0) \ge"):
        assert piece in text
    assert r"(\text{BAOAB})" in text and "of the scheme BAOAB applies" in text


@pytest.mark.parametrize("verdict", [one for one in Verdict if one is not Verdict.REFUTED])
def test_only_what_is_established_is_a_theorem_with_a_proof(verdict):
    text = fragment(load_claim(EXAMPLES / "short-time.toml"), Evidence(verdict, "Done."))
    is_established = verdict in (Verdict.PROVED, Verdict.CERTIFIED)
    assert (r"\begin{theorem}" in text) == (r"\begin{proof}" in text) == is_established


def test_a_counterexample_shows_its_working():
    bound = Bound(
        scheme="EM",
        claim="var_v <= C",
        assume="z < 1",
        define={"z": "gamma*h"},
        constants={"C": 1},
        ranges={"gamma": 1, "h": "1/2", "alpha": 1},
    )
    (checked,) = kinverify.check(bound, sharpen="C")
    text = fragment(checked.claim, checked.evidence)
    for piece in (
        "false as stated",
        r"$z = 0.5 < 1$",
        r"1 & 0.5 \\[2pt] -0.5 & 0.5",
        r"\operatorname{Var}(v) = S_{22} \approx 2.461538",
        r"can hold only if $C \ge 2.4615",
    ):
        assert piece in text
    assert "improved" not in text and r"\begin{proof}" not in text


@pytest.mark.parametrize("name", [name for name, one in QUANTITIES.items() if one.closed_form])
def test_the_closed_forms_of_a_counterexample_give_the_quantities(name):
    point = {"gamma": 1, "h": "1/2", "alpha": 1, "n": 3, "dx": 1, "dv": -2}
    A, Q = sympy.Matrix([[2, 1], [-1, 1]]) / 2, sympy.diag(0, 1)
    S = sympy.Matrix([[28, -8], [-8, 32]]) / 13
    assert S == A * S * A.T + Q
    names = {f"S_{i + 1}{j + 1}": S[i, j] for i in range(2) for j in range(2)}
    names |= {"A": A, "n": 3, "dz": sympy.Matrix([1, -2]), "pi": sympy.pi}
    names["G_n"] = sum((A**k * Q * (A**k).T for k in (1, 2)), Q)
    operations = {
        "*": operator.mul,
        "/": operator.truediv,
        "^": operator.pow,
        "neg": operator.neg,
        "sqrt": sympy.sqrt,
        "erf": sympy.erf,
        "transpose": sympy.transpose,
        "max": max,
        "norm": lambda vector: vector.norm(),
        "eig": lambda matrix: list(matrix.eigenvals()),
        "abs": lambda values: list(map(abs, values)),
    }

    def by_hand(word):
        if word not in QUANTITIES:
            return names[word] if word in names else sympy.Integer(word)
        tree = read_structure(QUANTITIES[word].closed_form.strip("`"))
        value = evaluate(tree, None, by_hand, operations)
        return value[0] if value.is_Matrix else value

    given = {key: point[key] for key in QUANTITIES[name].needs}
    wanted = float(quantity_at(name, "EM", given, digits=15))
    assert float(by_hand(name)) == pytest.approx(wanted, rel=1e-12)


def test_the_option_prevails_over_the_files_notation():
    claim = replace(load_claim(EXAMPLES / "short-time.toml"), notation={"h": "k", "n": "N"})
    assert r"\gamma \tau N \le 1" in fragment(claim, notation={"h": r"\tau"})


def test_the_authors_symbols_reach_every_fragment_and_ours_give_way(cli, tmp_path):
    (tmp_path / "mine.toml").write_text(
        "[notation]\nh = '\\delta'\ntv_slope = 'S_n'\ngama = 'y'\n", encoding="utf-8-sig"
    )
    options = "--scheme", "AB", "--notation", tmp_path / "mine.toml", "--out", tmp_path / "out"
    assert "not in this report: gama" in cli("report", *options).out
    for path in (tmp_path / "out/sections").iterdir():
        formulas = re.findall(r"\$.*?\$|\\begin\{equation.*?\\end\{equation", flat(path))
        letters = re.sub(r"\\(label|begin|end|text|mathrm)\{.*?\}|\\[A-Za-z]+", " ", str(formulas))
        assert "h" not in letters and "S" not in letters
    assert r"\chi = \det A" in flat(tmp_path / "out/sections/ab-spectrum.tex")


def test_a_proof_defines_the_quantities_that_only_it_uses():
    claim = load_claim(EXAMPLES / "theorem-3.2-smallest-quadratic.toml")
    proof = Proof(("`tv_slope <= tv_slope_lipschitz`", "put `s = n*h`"))
    text = fragment(claim, Evidence(Verdict.PROVED, "So.", proof=proof))
    assert r"Let $\mathrm{TV}_{n}^{\mathrm{Lip}}$ denote" in text
    assert "A step that defines $s$" in text


def test_a_whole_report_states_a_setting_and_a_long_argument_once():
    claim = load_claim(EXAMPLES / "contraction-obabo.toml")
    proof = Proof(tuple(f"step {letter}" for letter in "abcdefghi"))
    checked = CheckedClaim(claim, Evidence(Verdict.PROVED, "So.", proof=proof))
    entries = [Entry(checked, slug, "kv", Printer(), None) for slug in ("one", "two")]
    values = {"prefix": "kv", "headings": False, "entries": entries, "charts": []}
    for whole, times in ((True, 1), (False, 2)):
        text = "".join(
            render("claim", entry=one, printer=one.printer, whole=whole, **values)
            for one in entries
        )
        for piece in ("Consider the kinetic", "operator norm", "Step i."):
            assert " ".join(text.split()).count(piece) == times


def test_the_figure_of_the_sides_stays_within_ranges_that_depend_on_each_other():
    claim = Bound(
        scheme="OBABO",
        claim="alpha <= 2*L",
        ranges={"L": [0.01, 100], "alpha": "[L/2, L]"},
    )
    (checked,) = kinverify.check(claim)
    rows = sides(checked.claim.problems, checked.evidence, Printer()).rows
    assert rows and all(row["smaller"] <= row["larger"] for row in rows)


def test_minus_infinity_is_typeset():
    assert Printer().whole(tree(-sympy.oo)).inline == r"-\infty"
