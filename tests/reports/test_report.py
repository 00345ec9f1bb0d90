"""The report as its user meets it, without TeX."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import kinverify
from kinverify import InputError, Verdict
from kinverify.reports import latex
from kinverify.reports.latex.escaping import escape
from kinverify.verify.claims import Source
from kinverify.verify.verdicts import Evidence
from tests.reports.samples import AWKWARD, FULL, claim, claim_made_of, flat, snapshot

QUICK = "heavy-ball-cycle"


def test_a_claim_is_shown_with_all_its_evidence(tmp_path):
    text = flat(kinverify.report(claim(), out=tmp_path).tex)
    for piece in (
        r"$\mathrm{TV} \le C \lvert\Delta z\rvert$",
        r"$\gamma h \le 1$",
        r"Cheng et al. 2018~\cite{kv:cheng}, Theorem 1",
        "Verdict: refuted",
        r"$\gamma = 1/3$",
        r"Scope: quadratics with $\alpha > 0$.",
        r"not checked: Fubini's theorem~\cite[{chapter 8}]{kv:rudin}",
        r"refuted}\,$\dagger$",
        r"at most $1.3\times10^{-6}$",
        r"can hold only if $C \ge 0.97$",
        r"certified with $C = 0.98$ in place of $5$",
        r"only a guess, is $\sqrt{3/\pi}$",
        r"$0.1$ & $5.000\times10^{-10}$",
    ):
        assert piece in text
    places = [text.index(part) for part in ("{Summary}", r"\begin{claim}", "thebib", "Versions")]
    assert places == sorted(places)


def test_the_bibliography_lists_only_what_is_cited(tmp_path):
    cited = kinverify.report(claim(), out=tmp_path / "a").tex.read_text()
    assert re.findall(r"\\bibitem\{(.*)\}", cited) == ["kv:rudin", "kv:cheng"]
    bare = claim(Evidence(Verdict.TESTED, "Yes."), source=None)
    assert "thebib" not in kinverify.report(bare, out=tmp_path / "b").tex.read_text()


def test_each_constant_is_a_macro_and_all_names_have_the_prefix(tmp_path):
    kinverify.report(claim(), claim(), out=tmp_path, prefix="my")
    found = re.findall(
        r"^\\newcommand\{\\(\w+)\}\{(.*)", (tmp_path / "constants.tex").read_text(), re.M
    )
    macros = dict(found)
    assert len(macros) == len(found)
    assert all(re.fullmatch("my[A-Za-z]+", name) for name in macros)
    assert macros["mySampleWTwo"] == r"\ensuremath{2.43450293311}}"
    assert macros["mySampleCCertified"] == r"\ensuremath{0.98}}"
    assert macros["mySampleWitnessM"] != macros["mySampleWitnessMAgain"]
    labels = re.findall(r"\\label\{(.*?)\}", (tmp_path / "report.tex").read_text())
    assert len(set(labels)) == len(labels) > 2
    assert all(label.startswith("my:") for label in labels)


def test_only_a_certified_constant_has_the_macro_that_is_safe_to_state(tmp_path):
    witnessed = replace(FULL, sharp={"C": replace(FULL.sharp["C"], certified=None)})
    kinverify.report(claim(witnessed), out=tmp_path)
    macros = flat(tmp_path / "constants.tex")
    assert "CCertified" not in macros
    assert re.search(r"% NOT safe to state[^%]*?\\kvSampleCWitnessed", macros)


def test_fragments_cite_from_references_bib_and_bring_no_heading_unless_asked(tmp_path):
    kinverify.report(claim(source=Source("gjf")), out=tmp_path / "a")
    fragments = "".join(path.read_text() for path in (tmp_path / "a/sections").iterdir())
    entries = (tmp_path / "a/references.bib").read_text()
    assert set(
        re.findall(r"\]?\{(kv:[a-z]+)\}", flat(tmp_path / "a/sections/claim-sample.tex"))
    ) == {*re.findall(r"@\w+\{(.*),", entries)}
    assert "doi = {10.1080/00268976.2012.760055}" in entries and "pages = {983--991}" in entries
    assert r"N. Gr{\o{}}nbech-Jensen and O. Farago" in entries
    assert "section" not in re.sub(r"%.*", "", fragments)
    kinverify.report(claim(), out=tmp_path / "b", headings=True)
    assert r"\subsection{A sample}" in flat(tmp_path / "b/sections/claim-sample.tex")


def test_no_template_holds_a_displayed_equation():
    templates = list((Path(latex.__file__).parent / "templates").iterdir())
    assert templates
    for template in templates:
        assert not re.search(
            r"\$\$|\\\[|displaystyle|\{(equation|align|gather)", template.read_text()
        )


@pytest.mark.parametrize("text", AWKWARD, ids=range(len(AWKWARD)))
def test_users_text_never_becomes_a_command(tmp_path, text):
    written = kinverify.report(claim_made_of(text), out=tmp_path)
    assert escape(text).strip() in flat(written.tex)
    for path in written.files:
        assert re.fullmatch(r"[a-z0-9-]+\.(tex|bib)", path.name)
        assert r"\input" not in path.read_text(encoding="ascii")


def test_a_verdict_that_was_not_expected_is_marked(tmp_path):
    undecided = claim(Evidence(Verdict.UNDECIDED, "No."), expected=Verdict.PROVED)
    text = flat(kinverify.report(undecided, out=tmp_path).tex)
    assert r"undecided\,*" in text and "recorded for this claim is ``proved''" in text


def test_the_printed_command_makes_the_same_bytes_elsewhere(cli, tmp_path):
    assert cli("report", QUICK, "--out", tmp_path / "a", "--seed", 7, "--workers", 2).status == 0
    command = re.search(
        r"kinverify (report .*?)\s*\}\s*\\end\{quote", flat(tmp_path / "a/report.tex")
    )
    words = command[1].replace("{}", "").removesuffix(" --pdf").split()
    assert words == ["report", QUICK, "--seed", "7", "--out", "DIR"]
    assert cli(*words[:-1], tmp_path / "b", "--workers", 1).status == 0
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")


@pytest.mark.extended
def test_a_refuted_file_is_reported_with_status_1_and_without_its_folder(cli, tmp_path):
    path = tmp_path / "my bound.toml"
    path.write_text('scheme = "EM"\nclaim = "var_v <= 1"\n[ranges]\ngamma = 1\nh = 0.1\nalpha = 1')
    outcome = cli("report", path, "--out", tmp_path / "out")
    assert outcome.status == 1 and "my bound is refuted" in outcome.out
    text = flat(tmp_path / "out/report.tex")
    assert "my bound.toml" in text and "Derivation for EM" in text
    assert escape(tmp_path.name)[:8] not in text


def test_json_lists_the_files(cli, tmp_path):
    document = cli("report", QUICK, "--out", tmp_path, "--json").json
    assert document["claims"] == [{"name": QUICK, "verdict": "proved"}]
    assert document["pdf"] is None and all(Path(name).is_file() for name in document["files"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--scheme", "OBXBO"], ["--scheme", "X"]),
        (["--scheme", "OBABO-MH"], ["--scheme"]),
        (["heavy-bal"], ["did you mean"]),
        (["missing.toml"], ["missing.toml"]),
        (["--prefix", "k1"], ["--prefix"]),
        (["--seed", "-1"], ["--seed"]),
        (["--scheme", "EM", "--certify"], ["--certify"]),
        ([QUICK, "--sharpen", "C"], ["--sharpen"]),
        ([QUICK, "--columns", "3"], ["--columns"]),
        ([QUICK, "--notation", "missing.toml"], ["--notation", "missing.toml"]),
        (["--scheme", "EM", "--h", "0"], ["--h"]),
        (["--scheme", "EM", "--m", "2", "--L", "1"], ["--m", "exceed"]),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(cli, tmp_path, arguments, words):
    assert cli("report", *arguments, "--out", tmp_path / "out").is_refusal(*words)
    assert not (tmp_path / "out").exists()


@pytest.mark.extended
def test_a_refusal_while_the_workers_start_is_one_line(tmp_path):
    path = Path(__file__).parents[2] / "examples/claims/short-time.toml"
    words = "report", path, "--sharpen=X", "--workers=2", "--out", tmp_path
    run = subprocess.run([sys.executable, "-m", "kinverify", *words], capture_output=True)
    assert (run.returncode, len(run.stderr.splitlines())) == (2, 1)


def test_a_users_own_report_tex_is_refused(cli, tmp_path):
    (tmp_path / "report.tex").write_text("my paper")
    assert cli("report", "--out", tmp_path).is_refusal("--out", "report.tex")
    for place in ("report.tex", "report.tex/below"):
        assert cli("report", "--out", tmp_path / place).is_refusal("--out", "not a folder")
    assert cli("report", "--out", "").is_refusal("--out", "empty")
    assert snapshot(tmp_path) == {"report.tex": b"my paper"}


@pytest.fixture
def pdflatex(tmp_path, monkeypatch):
    """Leaves no pdflatex on the path but one that runs the given Python."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(code):
        (tmp_path / "pdflatex").write_text(f"#!{sys.executable}\n{code}\n")
        (tmp_path / "pdflatex").chmod(0o755)

    return install


@pytest.mark.parametrize(
    "code", [None, 'print("! LaTeX Error: File `float.sty\' not found."); exit(1)']
)
def test_without_tex_the_source_is_still_written(cli, tmp_path, pdflatex, code):
    if code:
        pdflatex(code)
    outcome = cli("report", QUICK, "--out", tmp_path / "out", "--pdf")
    assert outcome.is_refusal("--pdf", "texlive-latex-base", "texlive-latex-recommended")
    assert (tmp_path / "out/report.tex").is_file()


def test_a_failed_compilation_leaves_the_previous_report_whole(tmp_path, pdflatex):
    pdflatex("open('report.pdf', 'w').write('first')")
    kinverify.report(claim(), out=tmp_path / "out", pdf=True)
    before = snapshot(tmp_path / "out")
    pdflatex("print('! Emergency stop.'); exit(1)")
    with pytest.raises(InputError, match="Emergency stop"):
        kinverify.report(claim(title="Another"), out=tmp_path / "out", pdf=True)
    assert snapshot(tmp_path / "out") == before


def test_a_pdf_stays_only_as_long_as_it_matches_the_source(tmp_path, pdflatex):
    pdflatex("open('report.pdf', 'w').write('first')")
    out = tmp_path / "out"
    kinverify.report(claim(), out=out, pdf=True)
    assert kinverify.report(claim(), out=out).pdf.read_text() == "first"
    changed = kinverify.report(claim(replace(FULL, summary="Other.")), out=out)
    assert changed.pdf is None and changed.removed == (out / "report.pdf",)
