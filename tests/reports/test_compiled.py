"""Reports and their fragments go through pdflatex cleanly."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import kinverify
from kinverify.model.flows import DRIFT, KICK, Flow, Stage
from kinverify.model.schemes import Scheme
from kinverify.reports.latex import api
from kinverify.reports.latex.bibliography import bibtex
from kinverify.reports.latex.compiling import compile_pdf
from kinverify.verify.sources import REFERENCES
from kinverify.verify.verdicts import Table
from tests.model.test_notation import SYMBOLS
from tests.reports.samples import AWKWARD, FULL, SPECIALS, claim, claim_made_of, snapshot
from tests.reports.typesetting import compiled, faults, pages, paper

pytestmark = pytest.mark.extended

EXAMPLE = Path(__file__).parents[2] / "examples/claims/short-time.toml"


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(api, "drawings", lambda *arguments, **options: ())
    monkeypatch.setattr(api, "prepare_to_draw", lambda *arguments, **options: None)


def test_the_log_reader_sees_faults():
    body = rb"\ref{x}\noindent\hbox to 400pt{a\hfil}"
    source = rb"\documentclass{article}\begin{document}%s\end{document}" % body
    assert len(faults(compile_pdf({"a.tex": source}, "a.tex").log)) == 3


def test_displays_for_one_column_shrink_into_a_narrower_one(tmp_path, no_figures):
    kinverify.report(scheme="OBABO", out=tmp_path)
    assert paper(tmp_path, "[reprint]{revtex4-2}") != []
    assert paper(tmp_path, "[reprint]{revtex4-2}", shrink=True) == []


def test_bibtex_reads_every_reference(tmp_path):
    (tmp_path / "all.bib").write_text(bibtex(REFERENCES, "kv"))
    (tmp_path / "a.aux").write_text("\\citation{*}\n\\bibstyle{plain}\n\\bibdata{all}\n")
    run = subprocess.run(["bibtex", "a"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Warning" not in run.stdout
    assert (tmp_path / "a.bbl").read_text().count(r"\bibitem") == len(REFERENCES)


SCHEMES = [
    "BAOAB",
    "OABOABO",
    "UBVAOBUA" * 8,
    "exact",
    "SES",
    "GJF",
    "overdamped",
    "Kolmogorov",
    "AB",
]


@pytest.mark.parametrize(
    ("columns", "document_class"), [(1, "{article}"), (2, "[twocolumn]{article}")]
)
@pytest.mark.parametrize("scheme", [*SCHEMES, "BBK", "LM", "SGHMC"])
def test_a_scheme_compiles_alone_and_in_a_paper(
    tmp_path, scheme, columns, document_class, no_figures
):
    kinverify.report(scheme=scheme, out=tmp_path, columns=columns)
    assert scheme[:8] in pages(compiled(tmp_path))[0]
    assert paper(tmp_path, document_class, hide_checks=len(scheme) % 2) == []


def test_wide_and_decorated_symbols_compile_and_fit(tmp_path, no_figures):
    names = ("tv_slope", "h", "gap_norm", "gamma", "alpha", "n", "tv", "x", "v", "U")
    notation = dict(zip(names, SYMBOLS, strict=True))
    kinverify.report(EXAMPLE, out=tmp_path, notation=notation, columns=2)
    compiled(tmp_path)
    assert paper(tmp_path, "[twocolumn]{article}") == []


def test_a_scheme_built_in_python_has_a_report_with_figures(tmp_path):
    def damp(gamma, t, arithmetic):
        return Stage(v_from_v=1 / (1 + gamma * t), var_v=2 * gamma * t / (1 + gamma * t))

    scheme = Scheme("my_100% scheme", (KICK, DRIFT, Flow("#", "implicit {damping}", damp)))
    written = kinverify.report(scheme=scheme, out=tmp_path)
    assert {"decay.pdf", "trajectories.pdf", "eigenvalues.pdf"} <= {
        one.name for one in written.files
    }
    text = " ".join(pages(compiled(tmp_path)))
    assert "100% scheme" in text and "no command does" in text


def test_awkward_text_compiles_and_stays_text(tmp_path):
    kinverify.report(map(claim_made_of, AWKWARD), out=tmp_path)
    text = " ".join(pages(compiled(tmp_path)))
    assert SPECIALS.replace(" ", "") in text.replace(" ", "")
    assert "[U+4E2D]" in text


def test_huge_formulas_and_tables_stay_on_the_page(tmp_path):
    long_sum = " + ".join(f"gamma^{power}*h/(1 + n)" for power in range(60))
    formulas = (
        f"tv <= ({long_sum})/sqrt({long_sum})*exp({long_sum})*2^({' + '.join('h' * 100)})",
        "*".join(["gamma"] * 100),
        "sqrt(1 + 1/" * 25 + "h" + ")" * 25,
        f"0.{'7' * 900} <= {'W' * 200}",
        f"[[{long_sum}, 1], [0, 1]]",
    )
    tables = (
        Table("Long", ("k", "words"), tuple((str(k), "word " * (k % 40)) for k in range(120))),
        Table("Wide", ("h",) * 14, (("1.234567890e-100",) * 14, ("7" * 300,) * 14)),
    )
    statement = " and ".join(f"`{formula}`" for formula in formulas)
    evidence = replace(FULL, summary=statement, tables=tables)
    written = kinverify.report(claim(evidence, statement=statement), out=tmp_path)
    assert "sqrt(" not in written.tex.read_text()
    compiled(tmp_path)


def test_a_claim_file_gives_the_same_pdf_anywhere_and_at_any_time(cli, tmp_path, monkeypatch):
    for name, workers, date in (("a", 1, "1000000000"), ("b é", 2, "2000000000")):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", date)
        folder = tmp_path / name
        folder.mkdir()
        (folder / "bound.toml").write_bytes(EXAMPLE.read_bytes())
        arguments = ("--pdf", "--workers", workers, "--out", folder)
        assert cli("report", folder / "bound.toml", *arguments).status == 0
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b é")
    assert "can hold only if" in " ".join(pages(compiled(tmp_path / "a")))
