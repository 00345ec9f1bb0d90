"""The one printer of formulas in LaTeX, for claims and derivations alike.

A line can break anywhere but inside a fraction, a root, an exponent or a matrix. Those forms are
used only for parts that fit a line, so a formula of any length stays within the margins. The
printer marks the places for a break; TeX chooses among them in a sentence, and `displays` does so
in a display.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from kinverify.model.formula_text import (
    CALLED,
    CHAIN,
    INDEXED,
    JUXTAPOSED,
    LIST,
    TAGGED,
    TUPLE,
    formula_text,
    is_apply,
)
from kinverify.model.formulas import Apply, Formula, Name, Number, Override, names_in
from kinverify.model.numbers import DECIMAL_PATTERN, write_number
from kinverify.reports.latex.boxes import (
    AT_RELATION,
    AT_SIGN,
    DELIMITERS,
    TALL,
    Binding,
    Box,
    binding_of,
    called,
    enclosed,
    joined,
    product_of,
    tight,
    with_commas,
)
from kinverify.reports.latex.escaping import escape
from kinverify.reports.latex.notation import (
    WEAK_BREAK,
    Alphabet,
    number_latex,
    outline,
)
from kinverify.reports.latex.widths import LINE_WIDTHS

# In points.
_WIDEST_EXPONENT = 90
_WIDEST_NUMERATOR = 170
_MOST_ROWS = 6

RELATIONS = {
    "=": "=", "==": "=", "<": "<", ">": ">", "<=": r"\le", ">=": r"\ge", "!=": r"\ne",
    "→": r"\to", "←": r"\gets",
    "~": r"\sim", "≈": r"\approx", "±": r"\pm", "∈": r"\in", "⪯": r"\preceq",
}  # fmt: skip
_OPERATORS = {
    **{name: rf"\{name}" for name in ("exp", "log", "det", "min", "max", "sup")},
    **{name: rf"\{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: rf"\operatorname{{{name}}}" for name in ("erf", "erfc", "tr", "pow", "eig")},
    "atan": r"\arctan",
    "order": r"\operatorname{ord}",
    "P": r"\mathrm{P}",
    "O": "O",
}
_ONE: Formula = Name("1")


@dataclass(frozen=True)
class Printer:
    alphabet: Alphabet = field(default_factory=Alphabet)
    columns: int = 1
    # Names that are printed as the formulas which they stand for.
    expansions: Mapping[str, Formula] = field(default_factory=dict)
    stacked: bool = False
    # Where the letter e has another meaning, the exponential function is written out.
    is_e_free: bool = True

    @property
    def room(self) -> float:
        """The width of a display beside its number."""
        return LINE_WIDTHS[self.columns] - 32

    @cached_property
    def _printed(self) -> dict[tuple[Formula, bool], Box]:
        """A report has each formula in its main file and again in a fragment."""
        return {}

    def whole(self, formula: Formula, *, stacked: bool = False) -> Box:
        if (box := self._printed.get((formula, stacked))) is None:
            is_e_free = "e" not in names_in(formula) and not self.alphabet.uses("e")
            box = replace(self, stacked=stacked, is_e_free=is_e_free).box(formula)
            self._printed[formula, stacked] = box
        return box

    def box(self, node: Formula) -> Box:
        match node:
            case Number(value):
                return self.box(_written(write_number(value)))
            case Name(name) if name in self.expansions:
                return self.box(self.expansions[name])
            case Name(name):
                return self._leaf(name)
            case Override():
                return self._override(node)
        if (unsigned := _negated(node)) is not None:
            return joined(Binding.SUM, "-", tight(self.box(unsigned), Binding.QUOTIENT))
        first, *others = node.arguments
        match node.operator:
            case "+":
                return self._sum(first, others)
            case "*":
                # An inner product among scalars is bracketed, lest it run on into a matrix.
                return product_of([self._scalar(one) for one in node.arguments])
            case "/":
                return self._quotient(first, others[0])
            case "^":
                return self._power(self.box(first), self._flat.box(others[0]))
        return self._structure(node) or self._function(node.operator, node.arguments)

    @property
    def _flat(self) -> "Printer":
        return replace(self, stacked=False) if self.stacked else self

    def _fits(self, box: Box) -> bool:
        return box.width <= self.room - 36

    def _leaf(self, word: str) -> Box:
        if re.fullmatch(f"−?{DECIMAL_PATTERN}", word):
            latex = number_latex(word)
            binding = Binding.POWER if "^" in latex else Binding.ATOM
            return Box(latex, Binding.PRODUCT if r"\times" in latex else binding)
        symbol = self.alphabet.symbol(word)
        return Box(symbol, binding_of(symbol))

    def _scalar(self, node: Formula) -> Box:
        return enclosed(self.box(node)) if is_apply(node, JUXTAPOSED) else self.box(node)

    def _sum(self, first: Formula, others: Sequence[Formula]) -> Box:
        parts: list[Box | str] = [self.box(first)]
        for term in others:
            sign = "+"
            if isinstance(term, Apply) and term.operator == "neg":
                sign, term = "-", term.arguments[0]
            parts += [f" {AT_SIGN}{sign} ", tight(self.box(term), Binding.QUOTIENT)]
        return joined(Binding.SUM, *parts)

    def _quotient(self, above: Formula, below: Formula) -> Box:
        top, bottom = self._flat.box(above), self._flat.box(below)
        if self.stacked and self._fits(bottom):
            if self._fits(top) and not (top.width > _WIDEST_NUMERATOR and "/" in top.marked):
                return Box(rf"\frac{{{top.unbroken}}}{{{bottom.unbroken}}}", Binding.POWER, TALL)
            # A long numerator follows the fraction, where a line can break.
            small, rest = _ONE, above
            if isinstance(above, Apply) and above.operator == "*":
                first, last = above.arguments
                small, rest = (
                    (first, last) if self.box(first).width < bottom.width else (small, rest)
                )
            return product_of([self._quotient(small, below), self.box(rest)])
        top, bottom = tight(top, Binding.PRODUCT), tight(bottom, Binding.POWER)
        return joined(Binding.QUOTIENT, top, "/" + WEAK_BREAK * (bottom.width > 40), bottom)

    def _power(self, base: Box, exponent: Box) -> Box:
        if not self._fits(exponent):
            return called(Box(_OPERATORS["pow"]), with_commas([base, exponent]))
        base = tight(base, Binding.ATOM)
        return Box(f"{base.marked}^{{{exponent.unbroken}}}", Binding.POWER, base.height)

    def _override(self, node: Override) -> Box:
        settings = [Apply(CHAIN, (Name(name), Name("="), value)) for name, value in node.settings]
        parts = [*map(self._flat.box, (*node.arguments, *settings))]
        if node.scheme:
            parts.append(Box(_text(node.scheme)))
        return called(self._leaf(node.quantity), with_commas(parts))

    def _structure(self, node: Apply) -> Box | None:
        """What only derivations and the texts of claims have."""
        first, *others = node.arguments
        if node.operator == CHAIN:
            return self._chain(node.arguments)
        if node.operator == TAGGED:
            return joined(
                Binding.LIST, rf"{_text(formula_text(first))}\colon\ ", self.box(others[0])
            )
        if node.operator == JUXTAPOSED:
            return product_of(list(map(self.box, node.arguments)))
        if node.operator == INDEXED:
            base = self.box(first)
            base = enclosed(base) if "_" in outline(base.marked) else tight(base, Binding.ATOM)
            return Box(f"{base.marked}_{{{self._flat.box(others[0]).unbroken}}}")
        if node.operator == CALLED:
            return called(self.box(first), with_commas(list(map(self.box, others))))
        if node.operator in ("sum", "integral") and len(others) == 3:
            variable, low, high = (self._flat.box(one).unbroken for one in others)
            body = tight(self.box(first), Binding.QUOTIENT)
            if node.operator == "sum":
                whole = joined(Binding.QUOTIENT, rf"\sum_{{{variable}={low}}}^{{{high}}} ", body)
            else:
                sign, end = rf"\int_{{{low}}}^{{{high}}} ", rf"\, \mathrm{{d}}{variable}"
                whole = joined(Binding.QUOTIENT, sign, body, end)
            return replace(whole, height=TALL if self.stacked else 1)
        return self.matrix(node)

    def _chain(self, nodes: Sequence[Formula]) -> Box:
        parts: list[Box | str] = []
        for node in nodes:
            sign = node.name if isinstance(node, Name) else ""
            if sign in RELATIONS:
                parts.append(f" {AT_SIGN if sign == '±' else AT_RELATION}{RELATIONS[sign]} ")
            else:
                parts.append(rf";\, {WEAK_BREAK}" if sign == ";" else self.box(node))
        return joined(Binding.LIST, *parts)

    def matrix(self, node: Formula) -> Box | None:
        """None if it is no matrix, or one too large for a line."""
        rows = rows_of(node)
        if not 0 < len(rows) <= _MOST_ROWS:
            return None
        cells = [" & ".join(map(self._cell, row)) for row in rows]
        gap = r" \\[2.2ex] " if r"\dfrac" in "".join(cells) else r" \\[2pt] "
        box = Box(rf"\begin{{pmatrix}} {gap.join(cells)} \end{{pmatrix}}", height=TALL)
        return box if box.width <= self.room - 12 else None

    def _cell(self, node: Formula) -> str:
        """A slash before a short denominator, and otherwise a fraction of full size."""
        inner = _negated(node) or node
        is_long = (
            isinstance(inner, Apply)
            and inner.operator == "/"
            and self._flat.box(inner.arguments[1]).binding < Binding.POWER
        )
        latex = (self if is_long else self._flat).box(node).unbroken
        return latex.replace(r"\frac", r"\dfrac") if is_long else latex

    def _function(self, name: str, arguments: Sequence[Formula]) -> Box:
        if name == "expm1":
            return self._sum(Apply("exp", (*arguments,)), [Apply("neg", (_ONE,))])
        if name == "log1p":
            return self._function("log", [Apply("+", (_ONE, *arguments))])
        flat = (
            with_commas(list(map(self._flat.box, arguments))) if name in ("exp", "sqrt") else None
        )
        if flat and name == "exp" and self.is_e_free and flat.width <= _WIDEST_EXPONENT:
            return self._power(Box("e"), flat)
        if flat and name == "sqrt":
            # Only a lone fraction is stacked under a root.
            is_stacked = self.stacked and is_apply(arguments[0], "/") and flat.width > 30
            inner = self.box(arguments[0]) if is_stacked else flat
            if not self._fits(inner):
                return self._power(inner, Box("1/2"))
            return Box(rf"\sqrt{{{inner.unbroken}}}", Binding.POWER, inner.height)
        is_set = name in ("min", "max") and len(arguments) > 1
        is_function = name in _OPERATORS or name in DELIMITERS
        inner = flat or with_commas(list(map((self if is_function else self._flat).box, arguments)))
        if name in DELIMITERS:
            return enclosed(inner, name)
        if name == "transpose":
            return self._power(inner, Box(r"\top"))
        if name in ("grad", "differential", "det", "tr", "max") and inner.binding is Binding.ATOM:
            signs = {"grad": r"\nabla ", "differential": r"\mathrm{d}"}
            return joined(Binding.POWER, signs.get(name) or _OPERATORS[name] + " ", inner)
        function = Box(_OPERATORS[name]) if name in _OPERATORS else self._leaf(name)
        return called(function, inner, "set" if is_set else TUPLE)


def rows_of(node: Formula) -> list[tuple[Formula, ...]]:
    """The rows of a matrix, and none of anything else."""
    if not (isinstance(node, Apply) and node.operator == LIST):
        return []
    rows = [
        row.arguments for row in node.arguments if isinstance(row, Apply) and row.operator == LIST
    ]
    return rows if len(rows) == len(node.arguments) and len(set(map(len, rows))) == 1 else []


def _text(word: str) -> str:
    return rf"\text{{{escape(word)}}}"


def _written(number: str) -> Formula:
    if number.startswith("-"):
        return Apply("neg", (_written(number[1:]),))
    return Apply("/", tuple(map(Name, number.split("/")))) if "/" in number else Name(number)


def _negated(node: Formula) -> Formula | None:
    """`a*b` for `(-a)*b`, which is how `-a*b` is parsed; None if no minus sign leads."""
    if not isinstance(node, Apply) or node.operator not in ("neg", "*", "/"):
        return None
    first, *rest = node.arguments
    if node.operator == "neg":
        return first
    unsigned = _negated(first)
    return None if unsigned is None else Apply(node.operator, (unsigned, *rest))
