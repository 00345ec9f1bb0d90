"""Splitting a formula into tokens, with mathematical signs read as they look."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from kinverify.model.numbers import DECIMAL_PATTERN

_SIGNS = {
    **dict.fromkeys("−–", "-"),
    **dict.fromkeys("·×⋅∗", "*"),
    **dict.fromkeys(("≤", "⩽", "=<"), "<="),
    **dict.fromkeys("≥⩾", ">="),
    "**": "^",
    "=": "==",
    "≠": "!=",
    "÷": "/",
}
_TOKEN = re.compile(
    rf"""(?P<number>{DECIMAL_PATTERN})
    | (?P<name>[A-Za-z_][A-Za-z0-9_₀-₉]* | [Α-Ωα-ωµϵϕ][0-9₀-₉]*(?:_[A-Za-z0-9_]+)?)
    | (?P<superscript>⁻?[⁰¹²³⁴-⁹]+)
    | (?P<sign>\*\*|<=|>=|==|!=|=<|\S)""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: Literal["number", "name", "sign", "end"]
    text: str
    offset: int


def spell_out(name: str) -> str:
    """A name with its Greek letters and subscripts in ASCII.

    >>> spell_out("γ"), spell_out("λ₁"), spell_out("Δ_x")
    ('gamma', 'lambda1', 'Delta_x')
    """

    def spell(match: re.Match[str]) -> str:
        word = unicodedata.name(match[0], "?").split()[-1].lower().replace("lamda", "lambda")
        return word.capitalize() if match[0].isupper() else word

    return re.sub("[Α-Ωα-ω]", spell, unicodedata.normalize("NFKC", name))


def match_name(name: str, known: Collection[str]) -> str | None:
    """The known name meant: this very one, or the only one that differs in letter case alone."""
    matches = [name] if name in known else [one for one in known if one.lower() == name.lower()]
    return matches[0] if len(matches) == 1 else None


def tokenize(text: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(text):
        word, offset = match[0], match.start()
        if match.lastgroup == "number":
            yield Token("number", word, offset)
        elif match.lastgroup == "name":
            yield Token("name", spell_out(word), offset)
        elif match.lastgroup == "superscript":
            yield Token("sign", "^", offset)
            yield Token("number", unicodedata.normalize("NFKC", word), offset)
        else:
            yield Token("sign", _SIGNS.get(word, word), offset)
    yield Token("end", "", len(text))
