"""The texts of claims in LaTeX: words, with formulas between backticks."""

import re
from collections.abc import Mapping

from kinverify.model.tokens import spell_out
from kinverify.reports.latex.escaping import escape, typewriter
from kinverify.reports.latex.formulas import formula_box
from kinverify.reports.latex.notation import is_symbol

# A statement's formula that is wider than this many characters gets a line of its own.
_WIDEST_INLINE = 34
# The hyphen in such a value is no minus sign.
_CHOICE = re.compile(r"(scheme|coupling|trajectory) = ([A-Za-z-]+)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_VECTOR = re.compile(r"[-+\d./e]+(, ?[-+\d./e]+)+")
FORMULA = re.compile(r"`([^`]+)`([.,;:]?)")


def prose(text: str, *, displays: bool = False) -> str:
    r"""
    >>> print(prose("Holds for `0 < α*h^2 < 4`, 100% of `<the> time`."))
    Holds for $0 < \alpha h^{2} < 4$, 100\% of \texttt{\textless{}the\textgreater{} time}.
    """
    words, *rest = FORMULA.split(text)
    pieces = [escape(words)]
    for formula, stop, words in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        pieces += [_formula(formula, stop, displays=displays), escape(words)]
    return "".join(pieces)


def _formula(text: str, stop: str, *, displays: bool) -> str:
    if choice := _CHOICE.fullmatch(text):
        return point({choice[1]: choice[2]}) + stop
    inline = formula_box(text)
    if inline is None:
        return typewriter(text) + stop
    if displays and (inline.width > _WIDEST_INLINE or "pmatrix" in inline.latex):
        stacked = formula_box(text, display=True) or inline
        return f"\n\\begin{{center}}\n$\\displaystyle {stacked.latex}{stop}$\n\\end{{center}}\n"
    return f"${inline.latex}${stop}"


def term(text: str) -> str:
    r"""A table's cell, or a parameter's name or value, with whatever is mathematics typeset.

    >>> print(*map(term, ["gamma", "2.5e-9", "1,-1", "one-shot", "least C", "100,000"]))
    $\gamma$ $2.5\times10^{-9}$ $(1,\, -1)$ one-shot least $C$ 100,000
    """
    if "`" in text:
        return prose(text)
    if _THOUSANDS.fullmatch(text) or text == "-":
        return text.replace("-", "--")
    return bare_formula(f"({text})" if _VECTOR.fullmatch(text) else text) or marked_words(text)


def marked_words(text: str) -> str:
    """Words among which a formula may stand without backticks."""
    if "`" in text:
        return prose(text)
    return " ".join(map(_marked_word, text.split()))


def _marked_word(word: str) -> str:
    body = word.rstrip(",;:")
    is_candidate = body not in ("a", "A", "I") and re.search(r"[^\W\d]", body)
    formula = bare_formula(body) if is_candidate else None
    return formula + word[len(body) :] if formula else escape(word)


def bare_formula(text: str) -> str | None:
    names = re.findall(r"(?<![\w.])[^\W\d]\w*", text)
    has_operation = re.search(r"\w\(|[*/^=<>]", text)
    if has_operation or all(is_symbol(spell_out(name)) for name in names):
        box = formula_box(text)
        return f"${box.latex}$" if box else None
    return None


def computed(values: Mapping[str, str]) -> str:
    """Computed values, whose names are words joined by underscores."""
    return point({re.sub(r"(?<=\w{3})_", " ", name): value for name, value in values.items()})


def point(values: Mapping[str, str]) -> str:
    r"""
    >>> print(point({"h": "1/2", "scheme": "EM"}))
    $h = 1/2$, scheme${} = {}$EM
    """
    pairs = (f"{term(name)}${{}} = {{}}${term(value)}" for name, value in values.items())
    return ", ".join(re.sub(r"(?<!\\)\$\$\{\}|\{\}\$\$", "", pair) for pair in pairs)
