"""Labels in the author's notation, for Matplotlib's own typesetter, which knows less than TeX."""

import re

from kinverify.model.errors import InputError
from kinverify.reports.latex.formulas import Printer
from kinverify.reports.latex.prose import formula_box, rewritten_text

_ARGUMENT = r"(\\[A-Za-z]+|[A-Za-z0-9])"
_FONTS = "math(?:rm|cal|bb|frak|scr|sf|bf|it|tt)"
_REWRITES = {
    r"\\(le|ge|ne)\b": r"\\\1q",
    r"\\[lr]?vert\b": "|",
    r"\\[lr]?Vert\b": r"\\Vert",
    r"\\(?:[Bb]igg?[lr]?|left|right)(?![A-Za-z])\.?": "",
    r"\\[td]frac": r"\\frac",
    r"\\(?:text(?:rm|up|normal)?)\b": r"\\mathrm",
    r"\\text(sf|it|tt)\b": r"\\math\1",
    r"\\bm\b": r"\\boldsymbol",
    r"\\math(?:ds|bbm)\b": r"\\mathbb",
    r"\\underline\b": r"\\overline",
    r"\\check\b": r"\\breve",
    r"\\Pr\b": r"\\mathrm{Pr}",
    rf"\\frac ?{_ARGUMENT}": r"\\frac{\1}",
    rf"(\\frac\{{[^{{}}]*\}}) ?{_ARGUMENT}": r"\1{\2}",
    rf"(\\(?:{_FONTS}|boldsymbol|sqrt|overline)) ?{_ARGUMENT}": r"\1{\2}",
}


def label_text(text: str, printer: Printer) -> str:
    r"""
    >>> print(label_text("step `h <= abs(dx)`", Printer()))
    step $h \leq | \Delta x|$
    """

    def formula(inner: str, stop: str) -> str:
        box = formula_box(inner, printer)
        return (_drawable(box.unbroken, printer) if box else inner) + stop

    return rewritten_text(text, lambda words: words.replace("$", r"\$"), formula)


def _drawable(latex: str, printer: Printer) -> str:
    from matplotlib.mathtext import MathTextParser

    plain = latex
    for pattern, replacement in _REWRITES.items():
        plain = re.sub(pattern, replacement, plain)
    try:
        if printer.alphabet.chosen:
            MathTextParser("path").parse(f"${plain.strip()}$")
    except ValueError:
        cause = f"has a symbol that Matplotlib cannot draw in {latex}; put braces around arguments"
        raise InputError(cause, "notation") from None
    return f"${plain.strip()}$"
