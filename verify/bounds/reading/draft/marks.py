"""What a formula puts on the page: its marks, without sizes, colours and synonyms."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from kinverify.model.limits import MAX_FORMULA_DEPTH
from kinverify.model.parsing import RELATIONS
from kinverify.model.tokens import spell_out
from kinverify.verify.bounds.reading.draft.stream import TexToken, TokenStream, refuse

# Widths of spaces, in eighteenths of a quad.
MEDIUM_SPACE, WIDE_SPACE = 5, 10
OPENERS = {"(": ")", "[": "]", r"\{": r"\}", r"\lvert": r"\rvert"}
OPENERS |= {r"\lVert": r"\rVert", r"\lfloor": r"\rfloor", r"\lceil": r"\rceil"}


def _commands(names: str) -> list[str]:
    return ["\\" + name for name in names.split()]


_SYNONYMS = {
    **dict.fromkeys((*_commands("le leq leqslant leqq"), "≤", "⩽"), "<="),
    **dict.fromkeys((*_commands("ge geq geqslant geqq"), "≥", "⩾"), ">="),
    **dict.fromkeys((*_commands("ne neq"), "≠"), "!="),
    **dict.fromkeys((*_commands("cdot times"), "·", "×", "⋅"), r"\cdot"),
    **dict.fromkeys(_commands("dfrac tfrac cfrac nicefrac sfrac"), r"\frac"),
    **dict(zip(_commands("lt gt div slash ast"), ("<", ">", "/", "/", "*"), strict=True)),
    **dict(zip(_commands("lbrace rbrace lbrack rbrack"), (r"\{", r"\}", "[", "]"), strict=True)),
    **dict.fromkeys(_commands("coloneqq coloneq eqqcolon triangleq"), "=="),
    **dict.fromkeys(_commands("implies Rightarrow Longrightarrow"), r"\mathrm{then}"),
    r"\forall": r"\mathrm{forall}",
    r"\vert": "|",
    r"\Vert": r"\|",
    r"\colon": ":",
    r"\land": r"\wedge",
    r"\lor": r"\vee",
    r"\widetilde": r"\tilde",
    r"\widehat": r"\hat",
    r"\overline": r"\bar",
    r"\bm": r"\mathbf",
    r"\boldsymbol": r"\mathbf",
    r"\cr": r"\\",
    "=": "==",
    "−": "-",
    "∞": r"\infty",
}
_SPACES = {r"\,": 3, r"\:": 4, r"\>": 4, r"\;": 5, r"\ ": 6, "~": 6, r"\!": 0, r"\enspace": 9}
_SPACES |= {r"\thinspace": 3, r"\quad": 18, r"\qquad": 36, r"\hfill": 18, r"\hspace": 18}
_INVISIBLE = _commands(
    "displaystyle textstyle scriptstyle nonumber notag limits nolimits allowbreak nobreak relax "
    "xspace protect qedhere bgroup egroup aftergroup displaybreak MoveEqLeft - / "
    "mathopen mathclose mathrel mathbin mathord mathop mathinner ensuremath boxed smash "
    "shoveleft shoveright lefteqn mathclap mathllap mathrlap underbrace overbrace"
)
_INVISIBLE_ARGUMENT = _commands("hspace vspace phantom hphantom vphantom color textcolor tag")
_STACKED = _commands("overset underset stackrel")
_SIZE = re.compile(r"\\(?:m?(left|right|middle)|[bB]igg?([lrm]?))$")
_UPRIGHT = _commands("mathrm operatorname mathit mathsf mathtt")
_TEXT = _commands("text textrm textnormal textup textit textsf texttt mbox hbox intertext")
_DECORATIONS = _commands("bar hat tilde check dot ddot vec underline mathcal mathbb mathbf")
_DECORATIONS += _commands("mathscr mathfrak")
_OPERATORS = _commands("exp log ln sin cos tan arctan sinh cosh tanh min max")
_BREAKS = ("+", "-", *RELATIONS, ",", "&", r"\\")


@dataclass(frozen=True, slots=True)
class Mark:
    """A character or a command. `^`, `_`, `\\frac`, `\\sqrt`, accents and `{` have parts.

    An upright word is one mark, `\\mathrm{word}`.
    """

    text: str
    parts: tuple["Marks", ...] = ()
    place: str = field(default="", compare=False)
    # The space before it: 1 for a blank in the source, which prints nothing.
    space: int = field(default=0, compare=False)

    @property
    def word(self) -> str:
        return self.text[8:-1] if self.text.startswith(r"\mathrm{") else ""


Marks: TypeAlias = tuple[Mark, ...]


def upright(word: str) -> Mark:
    return Mark(rf"\mathrm{{{word}}}")


def written(marks: Iterable[Mark]) -> str:
    """The marks as LaTeX, for a message."""
    return (
        "".join(
            ("" if mark.text == "{" else mark.text)
            + "".join(f"{{{written(part)}}}" for part in mark.parts if part)
            + " " * (mark.text[1:].isalpha() and not mark.parts)
            for mark in marks
        )
        .replace(" _", "_")
        .replace(" ^", "^")
        .strip()
    )


def refuse_deep(place: str, depth: int) -> None:
    if depth > MAX_FORMULA_DEPTH:
        refuse(place, f"is nested deeper than the limit of {MAX_FORMULA_DEPTH}")


def read_marks(tokens: Sequence[TexToken], depth: int = 0) -> Marks:
    if tokens:
        refuse_deep(tokens[0].place, depth)
    stream, space = TokenStream(tokens), 0
    marks: list[Mark] = []
    for token in stream:
        space = space + _SPACES[token.text] if token.text in _SPACES else space
        for mark in _marks_of(token, stream, depth + 1):
            width = max(space, mark.space, token.follows_space)
            marks.append(replace(mark, place=mark.place or token.place, space=width))
            space = 0
    for index, mark in enumerate(marks):
        if mark.text == r"\over":
            parts = tuple(_ungrouped(marks[:index])), tuple(_ungrouped(marks[index + 1 :]))
            return (Mark(r"\frac", parts, mark.place),)
    return tuple(_ungrouped(marks))


def _marks_of(token: TexToken, stream: TokenStream, depth: int) -> Iterable[Mark]:
    def part() -> Marks:
        argument = stream.argument(token)
        # As in x_\mathrm{max} and e^\frac{a}{b}, a command takes its own arguments with it.
        if len(argument) == 1 and argument[0].text.startswith("\\"):
            refuse_deep(token.place, depth)
            inner = _marks_of(argument[0], stream, depth + 1)
            return tuple(replace(mark, place=token.place) for mark in inner)
        return read_marks(argument, depth)

    text = _SYNONYMS.get(token.text, token.text)
    if len(text) == 1 and not text.isascii() and spell_out(text).isalpha() and spell_out(text)[1:]:
        text = "\\" + spell_out(text)
    if {token.text, stream.peek()} == {":", "="}:
        next(stream)
        return [Mark("==")]
    if text in _STACKED:
        stream.argument(token)
        below = part()
        # A note on a sign changes nothing, but on a letter it makes another symbol.
        return below if all(one.text in _BREAKS for one in below) else [Mark(text, (below,))]
    if text in _INVISIBLE_ARGUMENT:
        stream.accept("*")
        stream.argument(token)
        return ()
    if text in (r"\underbrace", r"\overbrace"):
        content = part()
        if stream.accept("_" if text == r"\underbrace" else "^"):
            stream.argument(token)
        return [Mark("{", (content,))]
    if text == r"\penalty":
        while stream.peek().isdigit():
            next(stream)
        return ()
    if text in _INVISIBLE or text in _SPACES:
        return ()
    if size := _SIZE.match(text):
        return _sized(stream, (size[1] or size[2] or "m")[0])
    if text == "{":
        return [Mark("{", (read_marks(stream.until("}", token), depth),))]
    if text == "_":
        return [Mark(text, (tuple(_in_letters(part())),))]
    if text == "^" or text in _DECORATIONS:
        return [Mark(text, (part(),))]
    if text == r"\frac":
        return [Mark(text, (part(), part()))]
    if text == r"\sqrt":
        return [Mark(text, (read_marks(stream.optional(token) or (), depth), part()))]
    if text in _OPERATORS:
        return [upright(text[1:])]
    if text == r"\rm":
        return _upright(read_marks(list(stream), depth))
    if text in _UPRIGHT:
        stream.accept("*")
        return _upright(part())
    if text in _TEXT:
        return _text(stream.argument(token), depth)
    if text == r"\\":
        _skip_row_spacing(stream, token)
    return [Mark(text)]


def _sized(stream: TokenStream, side: str) -> Iterable[Mark]:
    if stream.accept("."):
        return ()
    bar = {"|": "vert", r"\|": "Vert"}.get(_SYNONYMS.get(stream.peek(), stream.peek()))
    if bar and side != "m":
        next(stream)
        return [Mark(f"\\{side}{bar}")]
    return ()


def _skip_row_spacing(stream: TokenStream, token: TexToken) -> None:
    stream.accept("*")
    option = stream.optional(token)
    length = r"-?[\d.]*(pt|em|ex|mm|cm|in|mu|\\jot|\\\w*skip\w*)"
    if option is not None and not re.fullmatch(length, "".join(one.text for one in option)):
        stream.insert((TexToken("[", token.place), *option, TexToken("]", token.place)))


def _upright(marks: Iterable[Mark]) -> Iterator[Mark]:
    """Runs of letters as words."""
    letters: list[Mark] = []
    for mark in (*marks, None):
        if mark and mark.text.isalnum() and (letters or mark.text.isalpha()):
            letters.append(mark)
            continue
        if letters:
            yield replace(letters[0], text=upright("".join(one.text for one in letters)).text)
            letters = []
        if mark:
            yield mark


def _text(tokens: Sequence[TexToken], depth: int) -> Iterator[Mark]:
    """Words, and any mathematics between them."""
    run: list[TexToken] = []
    is_mathematics = False
    for token in (*tokens, TexToken("$")):
        if token.text not in ("$", r"\(", r"\)"):
            run.append(token)
            continue
        marks = read_marks(run, depth)
        yield from marks if is_mathematics else _upright(marks)
        run, is_mathematics = [], not is_mathematics


def _in_letters(marks: Marks) -> Iterator[Mark]:
    """A subscript names the same symbol, whether upright or slanted."""
    for mark in marks:
        yield from (replace(mark, text=letter) for letter in mark.word) if mark.word else [mark]


def _ungrouped(marks: list[Mark]) -> Iterator[Mark]:
    """Braces print nothing, so they go, unless the source and the page would then disagree."""
    for index in range(1, len(marks)):
        if marks[index - 1].text in ("^", "'") and marks[index].text == "_":
            marks[index - 1], marks[index] = marks[index], marks[index - 1]
    texts = ["+", *(mark.text for mark in marks), "+"]
    for before, mark, after in zip(texts, marks, texts[2:], strict=False):
        if mark.text != "{":
            yield mark
            continue
        (content,) = mark.parts
        stands_apart = before in (*_BREAKS, *OPENERS) and before != "-"
        stands_apart &= after in (*_BREAKS, *OPENERS.values(), ".")
        is_sum = len(content) > 1 and any(one.text in ("+", "-") for one in outermost(content))
        if (is_sum and not stands_apart) or (after == "^" and len(content) > 1):
            yield mark
        elif content:
            yield replace(content[0], space=max(mark.space, content[0].space))
            yield from content[1:]


def depths(marks: Iterable[Mark]) -> Iterator[int]:
    """How many brackets are open around each mark."""
    depth = 0
    for mark in marks:
        depth -= mark.text in OPENERS.values()
        yield depth
        depth += mark.text in OPENERS


def outermost(marks: Sequence[Mark]) -> Iterator[Mark]:
    return (mark for mark, depth in zip(marks, depths(marks), strict=True) if depth == 0)
