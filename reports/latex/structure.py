"""The tree of a formula as a claim's text writes it.

Such text goes beyond the claim language: it has lists, pairs, matrices, primes and any function.
Each word and separator is swapped for a placeholder, and each list for a call, so that the one
parser reads it all, and every digit stays as it was typed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kinverify.model.errors import InputError
from kinverify.model.formulas import Apply, Formula, Name
from kinverify.model.parsing import parse_formula
from kinverify.model.tokens import tokenize

COMMA = r",\allowbreak\, "
_SEPARATORS = {
    ",": COMMA,
    ";": r";\allowbreak\, ",
    "==": " = ",
    "<": " < ",
    ">": " > ",
    "<=": r" \le ",
    ">=": r" \ge ",
    "!=": r" \ne ",
    "→": r" \to ",
    "~": r" \sim ",
    "≈": r" \approx ",
    "±": r" \pm ",
}


@dataclass(frozen=True)
class Structure:
    tree: Formula
    # What each placeholder stands for. A list's word is its opening bracket, or empty.
    words: Mapping[str, str]

    def separator(self, node: Formula) -> str | None:
        return _SEPARATORS.get(self.words[node.name]) if isinstance(node, Name) else None

    def entries(self, node: Formula) -> Sequence[Formula]:
        """The entries of `[a, b, ...]`, and none of anything else."""
        if not isinstance(node, Apply) or self.words.get(node.operator) != "[":
            return ()
        commas_only = all(self.separator(one) == COMMA for one in node.arguments[1::2])
        return node.arguments[::2] if commas_only else ()


def read_structure(text: str) -> Structure:
    """Raises `InputError` if the text is no formula."""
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
    for kind, word, _ in tokenize(text.replace("->", "→").replace(" +- ", "±")):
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
    return Structure(parse_formula(" ".join([*pieces, ")"]), "formula", functions), words)
