"""The texts of claims in LaTeX: words, with formulas between backticks."""

import re
from collections.abc import Callable, Mapping
from functools import partial

from kinverify.model.tokens import spell_out
from kinverify.reports.latex.boxes import Box
from kinverify.reports.latex.displays import display
from kinverify.reports.latex.escaping import escape, typewriter
from kinverify.reports.latex.formulas import Printer
from kinverify.reports.latex.notation import is_symbol
from kinverify.reports.latex.structure import read_structure

# A statement's formula that is wider than this many points gets a line of its own.
_WIDEST_INLINE = 150
# The hyphen in such a value is no minus sign.
_CHOICE = re.compile(r"(scheme|coupling|trajectory) = ([A-Za-z-]+)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_VECTOR = re.compile(r"[-+\d./e]+(, ?[-+\d./e]+)+")
# Among words, such a number is set as mathematics.
_SCIENTIFIC = re.compile(r"(?<![^\s(])(-?\d(?:\.\d+)?e[-+]?\d+)\b", re.ASCII)
_FORMULA = re.compile(r"`([^`]+)`([.,;:]?)")
PLAIN = Printer()


def formula_box(text: str, printer: Printer = PLAIN, *, stacked: bool = False) -> Box | None:
    """None if the text is no formula."""
    tree = read_structure(text)
    return None if tree is None else printer.whole(tree, stacked=stacked)


def rewritten_text(
    text: str, words: Callable[[str], str], formula: Callable[[str, str], str]
) -> str:
    """`formula` takes what stands between backticks, and any punctuation right after it."""
    first, *rest = _FORMULA.split(text)
    triples = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    return words(first) + "".join(formula(one, stop) + words(after) for one, stop, after in triples)


def formulas_in(*texts: str) -> list[str]:
    return [formula for text in texts for formula, _ in _FORMULA.findall(text)]


def names_used(*texts: str) -> list[str]:
    """The words in the formulas of these texts."""
    return re.findall(r"\w+", " ".join(formulas_in(*texts)))


def prose(text: str, printer: Printer = PLAIN, *, displays: bool = False) -> str:
    r"""
    >>> print(prose("Holds for `0 < α*h^2 < 4`, 100% of `<the> time`."))
    Holds for $0 < \alpha h^{2} < 4$, 100\% of \texttt{\textless{}the\textgreater{} time}.
    """
    written = rewritten_text(text, _words, partial(_formula, printer=printer, displays=displays))
    return re.sub(r" ?\n[ \n]*", "\n", written)


def _words(words: str) -> str:
    pieces = _SCIENTIFIC.split(words)
    return "".join(formula(one) if index % 2 else escape(one) for index, one in enumerate(pieces))


def _formula(text: str, stop: str, printer: Printer, *, displays: bool) -> str:
    if choice := _CHOICE.fullmatch(text):
        return point({choice[1]: choice[2]}, printer) + stop
    tree = read_structure(text)
    if tree is None:
        return typewriter(text) + stop
    box = printer.whole(tree)
    if displays and (box.width > _WIDEST_INLINE or "pmatrix" in box.marked):
        return f"\n{display([tree], printer, stop)}\n"
    return f"${box.inline}${stop}"


def formula(text: str, printer: Printer = PLAIN) -> str:
    """Text that is meant as one formula."""
    return _formula(text, "", printer, displays=False)


def term(text: str, printer: Printer = PLAIN) -> str:
    r"""A table's cell, or a parameter's name or value, with whatever is mathematics typeset.

    >>> print(*map(term, ["gamma", "2.5e-9", "1,-1", "one-shot", "least C", "100,000"]))
    $\gamma$ $2.5\times10^{-9}$ $(1,\, -1)$ one-shot least $C$ 100,000
    """
    if "`" in text:
        return prose(text, printer)
    if _THOUSANDS.fullmatch(text) or text == "-":
        return text.replace("-", "--")
    box = bare_formula(f"({text})" if _VECTOR.fullmatch(text) else text, printer)
    return f"${box.inline}$" if box else marked_words(text, printer)


def marked_words(text: str, printer: Printer = PLAIN) -> str:
    """Words among which a formula may stand without backticks."""
    if "`" in text:
        return prose(text, printer)
    return " ".join(_marked_word(word, printer) for word in text.split())


def _marked_word(word: str, printer: Printer) -> str:
    body = word.rstrip(",;:")
    is_candidate = body not in ("a", "A", "I") and re.search(r"[^\W\d]", body)
    box = bare_formula(body, printer) if is_candidate else None
    return f"${box.inline}${word[len(body) :]}" if box else escape(word)


def bare_formula(text: str, printer: Printer = PLAIN) -> Box | None:
    names = map(spell_out, re.findall(r"(?<![\w.])[^\W\d]\w*", text))
    has_operation = re.search(r"\w\(|[*/^=<>]", text)
    if has_operation or all(is_symbol(one) or one in printer.alphabet.symbols for one in names):
        return formula_box(text, printer)
    return None


def computed(values: Mapping[str, str], printer: Printer = PLAIN) -> str:
    """Computed values, whose names are words joined by underscores."""
    named = {re.sub(r"(?<=\w{3})_", " ", name): value for name, value in values.items()}
    return point(named, printer)


def point(values: Mapping[str, str], printer: Printer = PLAIN) -> str:
    r"""
    >>> print(point({"h": "1/2", "scheme": "EM"}))
    $h = 1/2$, scheme${} = {}$EM
    """
    pairs = (
        f"{term(name, printer)}${{}} = {{}}${term(value, printer)}"
        for name, value in values.items()
    )
    return ", ".join(re.sub(r"(?<!\\)\$\$\{\}|\{\}\$\$", "", pair) for pair in pairs)
