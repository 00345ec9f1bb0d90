"""A formula of the claim language in LaTeX, with its terms in the order in which they were typed.

A line can break anywhere but inside a fraction, a root, an exponent or a matrix. Those forms are
used only for narrow parts, so a formula of any length stays within the margins.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from kinverify.model.errors import InputError
from kinverify.model.formulas import Apply, Formula, Name
from kinverify.reports.latex.notation import name_latex, number_latex, visible_length
from kinverify.reports.latex.structure import COMMA, Structure, read_structure

# Widths are in characters, of which a line of a plain `article` holds about 65.
_WIDEST_UNBROKEN = 36
_WIDEST_MATRIX = 50
_WIDEST_EXPONENT = 20
_MOST_ROWS = 6

_DELIMITERS = {
    "(": ("(", ")"),
    "[": ("[", "]"),
    "abs": (r"\lvert ", r"\rvert "),
    "norm": (r"\lVert ", r"\rVert "),
    "floor": (r"\lfloor ", r"\rfloor "),
    "ceil": (r"\lceil ", r"\rceil "),
}
_SIZES = ("", r"\big", r"\bigg")
_TALL = 2


class _Binding(IntEnum):
    LIST = 0
    SUM = 1
    QUOTIENT = 2
    PRODUCT = 3
    POWER = 4
    ATOM = 5


@dataclass(frozen=True)
class Box:
    latex: str
    binding: _Binding
    width: float
    # The size of the brackets that fit around it, as an index of `_SIZES`.
    height: int = 0


def formula_box(text: str, *, display: bool = False) -> Box | None:
    r"""None if the text is no formula. Fractions are stacked only in a display.

    >>> print(formula_box("tv_slope <= C / (sqrt(γ) * (h*n)^(3/2))", display=True).latex)
    \mathrm{TV}_{\text{slope}} \le \frac{C}{\sqrt{\gamma}\, (h n)^{3/2}}
    """
    try:
        structure = read_structure(text)
    except InputError:
        return None
    box = _Printer(structure, stacked=display).box(structure.tree)
    latex = box.latex if box.width > _WIDEST_UNBROKEN else without_breaks(box.latex)
    return replace(box, latex=latex.strip())


def without_breaks(latex: str) -> str:
    return re.sub(r"\\allowbreak ?|\\penalty\d+ ", "", latex)


@dataclass(frozen=True)
class _Printer:
    structure: Structure
    stacked: bool

    def box(self, node: Formula) -> Box:
        if isinstance(node, Name):
            return _leaf(self.structure.words[node.name])
        assert isinstance(node, Apply)
        if (unsigned := _negated(node)) is not None:
            return _join(_Binding.SUM, "-", _tight(self.box(unsigned), _Binding.QUOTIENT))
        match node.operator:
            case "+":
                return self._sum(node.arguments)
            case "*":
                return _product(*map(self.box, node.arguments))
            case "/":
                return self._quotient(*map(self._flat.box, node.arguments))
            case "^":
                base, exponent = node.arguments
                return _power(self.box(base), self._flat.box(exponent))
        function = self.structure.words.get(node.operator, node.operator)
        return self._matrix(node) or self._call(function, node.arguments)

    @property
    def _flat(self) -> "_Printer":
        return _Printer(self.structure, stacked=False)

    def _sum(self, terms: Sequence[Formula]) -> Box:
        parts: list[Box | str] = [self.box(terms[0])]
        for term in terms[1:]:
            if isinstance(term, Apply) and term.operator == "neg":
                parts += [" - ", _tight(self.box(term.arguments[0]), _Binding.QUOTIENT)]
            else:
                parts += [" + ", _tight(self.box(term), _Binding.QUOTIENT)]
        return _join(_Binding.SUM, *parts)

    def _quotient(self, top: Box, bottom: Box) -> Box:
        width = max(top.width, bottom.width) + 1
        if self.stacked and width <= _WIDEST_UNBROKEN:
            return Box(rf"\frac{{{top.latex}}}{{{bottom.latex}}}", _Binding.POWER, width, _TALL)
        slash = r"/\allowbreak " if width > _WIDEST_EXPONENT / 2 else "/"
        top, bottom = _tight(top, _Binding.PRODUCT), _tight(bottom, _Binding.POWER)
        return _join(_Binding.QUOTIENT, top, slash, bottom)

    def _call(self, function: str, arguments: Sequence[Formula]) -> Box:
        if function == "exp" and len(arguments) == 1 and "e" not in self.structure.words.values():
            exponent = self._flat.box(arguments[0])
            if exponent.width <= _WIDEST_EXPONENT:
                return _power(_leaf("e"), exponent)
        inner = self._list(arguments)
        if not function:
            return inner
        if function in _DELIMITERS:
            return _enclosed(inner, function)
        if function == "transpose":
            return _power(inner, Box(r"\top", _Binding.ATOM, 1))
        if function == "sqrt":
            if inner.width > _WIDEST_UNBROKEN:
                return _power(inner, Box("1/2", _Binding.QUOTIENT, 3))
            return Box(rf"\sqrt{{{inner.latex}}}", _Binding.POWER, inner.width + 2, inner.height)
        if function == "P":
            return _join(_Binding.ATOM, r"\mathrm{P}", _enclosed(inner))
        if function == "grad" and inner.binding is _Binding.ATOM:
            return _join(_Binding.POWER, r"\nabla ", inner)
        return _join(_Binding.ATOM, _leaf(function), _enclosed(inner))

    def _list(self, arguments: Sequence[Formula]) -> Box:
        if len(arguments) == 1:
            return self.box(arguments[0])
        parts = [self.structure.separator(one) or self.box(one) for one in arguments]
        return _join(_Binding.LIST, *parts)

    def _matrix(self, node: Formula) -> Box | None:
        rows = list(map(self.structure.entries, self.structure.entries(node)))
        if not 0 < len(rows) <= _MOST_ROWS or {len(row) for row in rows} != {len(rows)}:
            return None
        cells = [list(map(self._flat.box, row)) for row in rows]
        width = sum(max(cell.width for cell in column) + 2 for column in zip(*cells, strict=True))
        if width > _WIDEST_MATRIX:
            return None
        body = r" \\ ".join(" & ".join(f"{{{cell.latex}}}" for cell in row) for row in cells)
        return Box(rf"\begin{{pmatrix}} {body} \end{{pmatrix}}", _Binding.ATOM, width + 2, _TALL)


def _negated(node: Formula) -> Formula | None:
    """`a*b` for `(-a)*b`, which is how `-a*b` is parsed; None if no minus sign leads."""
    if not isinstance(node, Apply) or node.operator not in ("neg", "*", "/"):
        return None
    first, *rest = node.arguments
    if node.operator == "neg":
        return first
    unsigned = _negated(first)
    return None if unsigned is None else Apply(node.operator, (unsigned, *rest))


def _leaf(word: str) -> Box:
    name = word.rstrip("'")
    latex = name_latex(name) if re.match("[A-Za-z_]", name) else number_latex(name)
    if r"\times" in latex:
        binding = _Binding.PRODUCT
    else:
        binding = _Binding.POWER if re.search(r"\^|\\Delta ", latex) else _Binding.ATOM
    return Box(latex + word[len(name) :], binding, visible_length(latex))


def _join(binding: _Binding, *parts: Box | str) -> Box:
    """Boxes, with signs between them. TeX puts space around a sign that has it here."""
    boxes = [
        part
        if isinstance(part, Box)
        else Box(part, binding, visible_length(part) * (2.5 if part[0] == " " else 0.8))
        for part in parts
    ]
    latex, width = "".join(box.latex for box in boxes), sum(box.width for box in boxes)
    return Box(latex, binding, width, max(box.height for box in boxes))


def _enclosed(inner: Box, kind: str = "(") -> Box:
    left, right = _DELIMITERS[kind]
    height = inner.height or int("(" in inner.latex)
    if size := _SIZES[height]:
        left, right = f"{size}l{left}", f"{size}r{right}"
    if inner.width > 2 * _WIDEST_UNBROKEN:
        right = r"\penalty5000 " + right
    return Box(left + inner.latex + right, _Binding.ATOM, inner.width + 1.7, height)


def _tight(box: Box, binding: _Binding) -> Box:
    return box if box.binding >= binding else _enclosed(box)


def _product(left: Box, right: Box) -> Box:
    left, right = _tight(left, _Binding.PRODUCT), _tight(right, _Binding.PRODUCT)
    if re.match(r"(\\frac\{)?[\d.]", right.latex):
        return _join(_Binding.PRODUCT, left, r" \cdot ", right)
    is_close = re.search(r"(sqrt|mathrm)\{[^{}]*\}$", left.latex) or right.latex.startswith(
        r"\mathrm"
    )
    space = r"\, " if is_close else " "
    if left.width + right.width > _WIDEST_UNBROKEN:
        space += r"\penalty900 "
    return _join(_Binding.PRODUCT, left, space, right)


def _power(base: Box, exponent: Box) -> Box:
    if exponent.width > _WIDEST_UNBROKEN:
        pair = _join(_Binding.LIST, base, COMMA, exponent)
        return _join(_Binding.ATOM, _leaf("pow"), _enclosed(pair))
    base = _tight(base, _Binding.ATOM)
    return Box(
        f"{base.latex}^{{{exponent.latex}}}",
        _Binding.POWER,
        base.width + 0.8 * exponent.width,
        base.height,
    )
