"""Small claims with set evidence, and awkward texts, for the tests of reports."""

import re

from kinverify.model.formulas import Comparison
from kinverify.reports.latex.formulas import Printer
from kinverify.reports.latex.notation import alphabet_of
from kinverify.reports.latex.theorems import chained
from kinverify.verify.claims import Claim, Source
from kinverify.verify.verdicts import Assumption, Evidence, Proof, SharpConstant, Table, Verdict

SPECIALS = r"50% & a_b #1 $5 \input{/etc/hostname} ~ ^^5c {x} <a|b> \end{document}"
AWKWARD = (
    SPECIALS,
    "Monmarché, Grønbech, Erdős, Ångström, Łukasz, Nguyễn: γ ≤ αβ Σ λ₁ x² ½ Ὦ µ",
    "中文 Теорема 🙂 \x00\x1b[31m\u202e\u200b\ud800 tab\tline\nbreak\r\n\r\nend",
    "W" * 300,
    "[x] * \"quoted\" `a_b` ``c'' -- --- !` ?` \\\\ \\par $$ }{",
    "e" + "\u0301" * 50 + " \u0301",
    "word " * 400,
)
KNOWN = Assumption("Fubini's theorem", "Integrals commute.", "rudin", "chapter 8")
FULL = Evidence(
    Verdict.REFUTED,
    "Fails by the factor `2.5e-3`.",
    witness={"gamma": "1/3", "m": "1e-400", "M": "2", "gap": "1,-1"},
    reproduce="kinverify exact --gap '1, -1'",
    false_alarm_rate=1.21e-6,
    notes=("A remark.", "Another."),
    scope="quadratics with `alpha > 0`",
    proof=Proof(("`a = a`", "a second step"), {"heavy-ball": Verdict.TESTED}, (KNOWN,)),
    values={"w2": "2.43450293311"},
    tables=(Table("Values at `n = 1`", ("h", "least C"), (("0.1", "5.000e-10"),)),),
    sharp={"C": SharpConstant("5", "0.97", "0.98", {"h": "0.1"}, "on an edge", "sqrt(3/pi)", 1)},
)


def claim(evidence=FULL, **fields):
    defaults = {
        "name": "sample",
        "title": "A sample",
        "statement": "`tv <= C*gap_norm`",
        "hypotheses": ("`gamma*h <= 1`",),
        "source": Source("cheng", "Theorem 1"),
    }
    return Claim(evidence=lambda effort: evidence, **defaults | fields)


def claim_made_of(text):
    """A claim with this text in every field."""
    evidence = Evidence(
        Verdict.REFUTED,
        text,
        witness={text: text},
        reproduce=text,
        notes=(text, text),
        scope=text,
        proof=Proof((text, text), {}, (Assumption(text, text, "rudin", text),)),
        values={text: text},
        tables=(Table(text, (text[:60], "h"), ((text[:60], text[:60]),)),),
        sharp={text: SharpConstant(text, text, text, {text: text}, text, text)},
    )
    fields = dict.fromkeys(("name", "title", "statement"), text)
    return claim(evidence, **fields, hypotheses=(text,), source=Source(text, text))


def formula_latex(formula, notation=None, *, display=False):
    r"""
    >>> from kinverify.model.parsing import parse_comparisons
    >>> (claim,) = parse_comparisons("tv_slope <= C / (sqrt(γ) * (h*n)^(3/2))", "claim")
    >>> print(formula_latex(claim, {"tv_slope": "S_n", "h": r"\delta"}, display=True))
    S_n \le \frac{C}{\sqrt{\gamma}\, (\delta n)^{3/2}}
    """
    tree = chained([formula]) if isinstance(formula, Comparison) else formula
    return Printer(alphabet_of(notation or {})).whole(tree, stacked=display).inline


def snapshot(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def flat(path):
    """A file's text, whatever its line breaks."""
    return re.sub(r"\s+", " ", path.read_text())
