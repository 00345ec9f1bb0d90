"""Compiling a report, or its fragments in a paper, and reading the result."""

import re
import subprocess

from kinverify.reports.latex.compiling import compile_pdf
from tests.reports.samples import snapshot


def faults(log):
    overfull = re.findall(r"Overfull \\[hv]box \(([\d.]+)pt.*", log)
    wrong = re.compile(r"undefined|multiply.defined|Missing character|\d+pk>|Float too")
    harmless = "Font shape"
    return [size for size in overfull if float(size) > 5] + [
        line for line in log.split("\n") if wrong.search(line) and harmless not in line
    ]


def compiled(folder):
    result = compile_pdf(snapshot(folder), "report.tex")
    assert faults(result.log) == []
    return result.pdf


def pages(pdf):
    text = subprocess.run(
        ["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True
    ).stdout
    return [" ".join(page.split()) for page in text.decode().split("\f")]


def paper(folder, document_class, *, hide_checks=False, shrink=False):
    """Every fragment and macro in a journal's class. No display may shrink, unless allowed to."""
    macros = re.findall(r"newcommand\{(\\\w+)", (folder / "constants.tex").read_text())
    lines = [
        rf"\documentclass{document_class}\input{{report/preamble}}\input{{report/constants}}",
        r"\newcommand{\kinverifychecked}[1]{}" * hide_checks,
        r"\newcommand{\kinverifyfit}[1]{#1}" * (not shrink),
        r"\begin{document}\title{T}\author{A}\date{}\maketitle\section{Results}",
        *(rf"\input{{report/sections/{path.stem}}}" for path in sorted(folder.glob("sections/*"))),
        *(rf"\noindent\rlap{{{macro} ${macro}$}}\par" for macro in macros),
        r"\end{document}",
    ]
    files = {f"report/{name}": content for name, content in snapshot(folder).items()}
    return faults(compile_pdf(files | {"paper.tex": "\n".join(lines).encode()}, "paper.tex").log)
