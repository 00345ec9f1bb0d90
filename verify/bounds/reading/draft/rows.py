"""From the rows and columns of a display to the statements that its label refers to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kinverify.model.parsing import RELATIONS
from kinverify.verify.bounds.reading.draft.marks import (
    OPENERS,
    WIDE_SPACE,
    Mark,
    Marks,
    depths,
    written,
)
from kinverify.verify.bounds.reading.draft.stream import refuse

_THIS, _OTHER = r"\label{this}", r"\label{other}"
_INNER = ("split", "aligned", "gathered", "multlined")
_ONE_NUMBER = ("equation", "multline", "displaymath", "dmath")
_RELATIONS = (*RELATIONS, r"\in")
_OPERATORS = ("+", "-", "*", "/", r"\cdot", r"\wedge", r"\vee", *_RELATIONS)
_PUNCTUATION = (",", ";", ".", ":")
# Text is read without its spaces.
_WORDS = {
    **dict.fromkeys(("for", "forall", "forany", "forevery", "foreach", "if", "when"), "for"),
    **dict.fromkeys(("whenever", "provided", "providedthat", "aslongas"), "for"),
    **dict.fromkeys(("where", "with", "suchthat", "satisfying"), "where"),
    **dict.fromkeys(("then", "implies", "wehave"), "then"),
    "and": "and",
}


@dataclass(frozen=True)
class Statement:
    marks: Marks
    # What introduces it: nothing, "and", "for", "where" or "then", each with its synonyms.
    word: str = ""
    starts_row: bool = False


def statements(marks: Marks, environment: str) -> list[Statement]:
    rows = _rows(marks, environment)
    chains: list[list[Mark]] = []
    for row in filter(_content, rows):
        if chains and _continues(chains[-1], row, environment):
            chain = chains[-1]
            # Later links with a label of their own are another equation.
            has_both = _has(chain, _THIS) and _has(row, _OTHER) and not _has(row, _THIS)
            if has_both and _content(row)[0].text in _RELATIONS:
                chains.append(row)
            else:
                chain += _without_repeated_sign(chain, row)
        else:
            chains.append(row)
    if environment not in _ONE_NUMBER and len(chains) > 1:
        chains = [chain for chain in chains if _has(chain, _THIS)]
    return [
        replace(statement, starts_row=index == 0)
        for chain in chains
        for index, statement in enumerate(_separated(_content(chain)))
    ]


def _has(marks: Sequence[Mark], *texts: str) -> bool:
    return any(mark.text in texts for mark in marks)


def _content(marks: Sequence[Mark]) -> list[Mark]:
    return [mark for mark in marks if mark.text not in ("&", _THIS, _OTHER)]


def _rows(marks: Marks, environment: str) -> list[list[Mark]]:
    # The rows of an inner environment share the number of the outer row that holds them.
    numbered: list[list[list[Mark]]] = [[[]]]
    inner = ampersands = space = 0
    for mark in marks:
        command, _, name = mark.text.rstrip("}").partition("{")
        if command in (r"\begin", r"\end") and name in _INNER:
            inner += 1 if command == r"\begin" else -1
        elif mark.text == r"\\":
            numbered += [] if inner else [[]]
            numbered[-1].append([])
            ampersands = space = 0
        else:
            ampersands += mark.text == "&"
            # Every second ampersand starts a new pair of columns.
            is_gap = mark.text == "&" and ampersands % 2 == 0 and environment != "eqnarray"
            space = WIDE_SPACE if is_gap else max(space, mark.space)
            numbered[-1][-1].append(replace(mark, space=space))
            space *= mark.text in ("&", _THIS, _OTHER)
    return [
        row + [Mark(label) for label in (_THIS, _OTHER) if any(_has(one, label) for one in rows)]
        for rows in numbered
        for row in rows
    ]


def _continues(chain: list[Mark], row: list[Mark], environment: str) -> bool:
    last, first = _content(chain)[-1], _content(row)[0]
    if last.text in _OPERATORS or first.text in set(_OPERATORS) - {"-"} or _word(first):
        return True
    if last.text in _PUNCTUATION:
        return sum(mark.text in OPENERS for mark in chain) > sum(
            mark.text in OPENERS.values() for mark in chain
        )
    cells = [mark.text for mark in row if mark.text not in (_THIS, _OTHER)]
    has_left_cell = "&" in cells and cells[0] != "&"
    both_compare = _has(chain, *_RELATIONS) and _has(row, *_RELATIONS)
    if has_left_cell and _has(chain, *_RELATIONS):
        return False
    if both_compare and first.text != "-" and environment != "multline":
        return False
    if both_compare or not (first.text == "-" or environment in _ONE_NUMBER):
        refuse(
            first.place,
            f"the row {written(_content(row)[:8])}... has two readings, as the rest of the row "
            "above and as a new statement; end that row with a comma or with a sign",
        )
    return True


def _without_repeated_sign(chain: list[Mark], row: list[Mark]) -> list[Mark]:
    """Some traditions write the sign at a line break on both lines."""
    last, first = _content(chain)[-1], _content(row)[0]
    if last.text == first.text and last.text in _OPERATORS and last.text != "-":
        return [mark for mark in row if mark is not first]
    return [replace(mark, space=0) if mark is first else mark for mark in row]


def _word(mark: Mark) -> str:
    word = mark.word.lower()
    return _WORDS.get(word) or _WORDS.get(word.removeprefix("and"), "")


def _separated(marks: list[Mark]) -> Iterator[Statement]:
    """Cut at commas, words and wide spaces outside brackets."""
    pieces: list[tuple[str, list[Mark]]] = [("", [])]
    following = [mark.text for mark in marks[1:]]
    for index, (mark, depth) in enumerate(zip(marks, depths(marks), strict=True)):
        word, piece = pieces[-1]
        is_decimal_point = mark.text == "." and "".join(following[index : index + 1]).isdigit()
        if depth <= 0 and (_word(mark) or (mark.text in _PUNCTUATION and not is_decimal_point)):
            pieces.append((_word(mark) or ("" if piece else word), []))
        elif (
            depth <= 0 and piece and mark.space >= WIDE_SPACE and _starts_anew(piece, marks, index)
        ):
            pieces.append(("", [mark]))
        else:
            piece.append(mark)
    for word, piece in pieces:
        inner = list(depths(piece))[1:-1]
        if piece and piece[0].text == "(" and 0 not in inner and _has(piece, *_RELATIONS):
            for index, one in enumerate(_separated(piece[1:-1])):
                yield one if index else replace(one, word=one.word or word)
        elif piece:
            yield Statement(tuple(piece), word)


def _starts_anew(piece: list[Mark], marks: list[Mark], index: int) -> bool:
    mark = marks[index]
    if piece[-1].text in _OPERATORS or not _has(piece, *_RELATIONS):
        return False
    if mark.text == "-" and _has(marks[index:], *_RELATIONS):
        refuse(mark.place, "a minus after a wide space may or may not start anew; add a comma")
    return mark.text not in _OPERATORS
