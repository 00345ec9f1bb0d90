"""The texts of claims in LaTeX: words, with formulas between backticks."""

import re
from collections.abc import Mapping

from kinverify.model.tokens import spell_out
from kinverify.reports.latex.escaping import escape, typewriter
from kinverify.reports.latex.formulas import formula_box
from kinverify.reports.latex.notation import is_symbol

# A statement's formula that is wider than this many characters gets a line of its own.
_WIDEST_INLINE = 34
_FORMULA = re.compile(r"`([^`]+)`([.,;:]?)")


def prose(text: str, *, displays: bool = False) -> str:
    r"""
    >>> print(prose("Holds for `0 < α*h^2 < 4`, 100% of `<the> time`."))
    Holds for $0 < \alpha h^{2} < 4$, 100\% of \texttt{\textless{}the\textgreater{} time}.
    """
    words, *rest = _FORMULA.split(text)
    pieces = [escape(words)]
    for formula, stop, words in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        pieces += [_formula(formula, stop, displays=displays), escape(words)]
    return "".join(pieces)


def _formula(text: str, stop: str, *, displays: bool) -> str:
    inline = formula_box(text)
    if inline is None:
        return typewriter(text) + stop
    if displays and (inline.width > _WIDEST_INLINE or "pmatrix" in inline.latex):
        stacked = formula_box(text, display=True) or inline
        return f"\n\\begin{{center}}\n$\\displaystyle {stacked.latex}{stop}$\n\\end{{center}}\n"
    return f"${inline.latex}${stop}"


def term(text: str) -> str:
    r"""A table's cell, or a parameter's name or value: mathematics if it is nothing else.

    >>> print(*map(term, ["gamma", "2.5e-9", "1/3", "OBABO", "one-shot", "not met"]))
    $\gamma$ $2.5\times10^{-9}$ $1/3$ OBABO one-shot not met
    """
    if "`" not in text and _is_mathematics(text) and (box := formula_box(text)):
        return f"${box.latex}$"
    return prose(text)


def _is_mathematics(text: str) -> bool:
    words = re.findall(r"(?<![\w.])[^\W\d]\w*\(?", text)
    return all(word.endswith("(") or is_symbol(spell_out(word)) for word in words)


def point(values: Mapping[str, str]) -> str:
    """Names with their values."""
    return ", ".join(f"{term(name)}~$=$ {term(value)}" for name, value in values.items())
