"""The tree of a formula as a claim's text writes it.

Such text goes beyond the claim language: it has lists, pairs, matrices, primes and any function.
Each word and separator is swapped for a placeholder, and each list for a call, so that the one
parser reads it all, and every digit stays as it was typed.
"""

from collections.abc import Mapping
from functools import lru_cache
from itertools import groupby

from kinverify.model.errors import InputError
from kinverify.model.formula_text import CHAIN, TUPLE
from kinverify.model.formulas import Apply, Formula, Name
from kinverify.model.parsing import FUNCTION_ALIASES, parse_formula
from kinverify.model.tokens import tokenize
from kinverify.reports.latex.formulas import RELATIONS

_SEPARATORS = {",", ";", *RELATIONS}


@lru_cache(maxsize=2**12)
def read_structure(text: str) -> Formula | None:
    """None if the text is no formula. A number is a `Name`, which keeps its digits."""
    try:
        return _read(text.replace("->", "→").replace(" +- ", "±"))
    except InputError:
        return None


def _read(text: str) -> Formula:
    # What each placeholder stands for. A list's word is its opening bracket.
    words = {"list": ""}
    functions = ["list"]
    pieces = ["list("]
    # The place in `pieces` of each open bracket.
    open_brackets: list[int] = []
    closers: list[str] = []

    def placeholder(word: str) -> str:
        key = f"w{len(words)}"
        words[key] = word
        return key

    after_name = False
    for kind, word, _ in tokenize(text):
        if word == "'" and after_name:
            words[pieces[-1]] += word
            continue
        if kind in ("name", "number"):
            pieces.append(placeholder(word))
        elif word in _SEPARATORS:
            if open_brackets and pieces[open_brackets[-1]] in ("(", "["):
                functions.append(placeholder(pieces[open_brackets[-1]]))
                pieces[open_brackets[-1]] = functions[-1] + "("
            is_sign = word == "±" and pieces[-1].endswith(("(", ","))
            pieces.append(f"{'' if is_sign else ','}{placeholder(word)},")
        elif word == "(" and after_name:
            functions.append(pieces[-1])
            pieces[-1] += "("
            open_brackets.append(len(pieces) - 1)
        elif word in ("(", "["):
            pieces.append(word)
            open_brackets.append(len(pieces) - 1)
        elif word in (")", "]"):
            if not closers or closers.pop() != word:
                raise InputError("closes a bracket that is not open")
            pieces.append("]" if pieces[open_brackets.pop()] == "[" else ")")
        else:
            pieces.append(word)
        if word in ("(", "["):
            closers.append(")" if word == "(" else "]")
        after_name = kind == "name"
    return _restored(parse_formula(" ".join([*pieces, ")"]), "formula", functions), words)


def _restored(node: Formula, words: Mapping[str, str]) -> Formula:
    if isinstance(node, Name):
        return Name(words[node.name])
    assert isinstance(node, Apply)
    arguments = tuple(_restored(one, words) for one in node.arguments)
    if node.operator not in words:
        return Apply(node.operator, arguments)
    runs = [(*run,) for comma, run in groupby(arguments, lambda one: one == Name(",")) if not comma]
    entries = tuple(Apply(CHAIN, run) if run[1:] else run[0] for run in runs)
    if function := words[node.operator]:
        return Apply(FUNCTION_ALIASES.get(function, function), entries)
    return Apply(TUPLE, entries) if entries[1:] else entries[0]
