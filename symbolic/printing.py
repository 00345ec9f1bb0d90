"""Formulas as LaTeX (amsmath only) and as plain text, in the order that a person writes them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import sympy
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter, translate
from sympy.printing.str import StrPrinter

from kinverify.symbolic.ordering import (
    is_derivative,
    ordered_factors,
    ordered_terms,
    signed_terms,
    split_sign,
)
from kinverify.symbolic.symbols import Expression, Inner
from kinverify.symbolic.widths import LINE, width

_RELATIONS = {"=": "=", "<": "<", "!=": r"\neq"}
_LATEX_NAMES = {
    "dz": r"\Delta z",
    "TV": r"\mathrm{TV}",
    "P(not met)": r"\mathrm{P}(\text{not met})",
    "energy": r"\mathcal{E}",
    "generator": r"\mathcal{L}",
}


@dataclass(frozen=True)
class Equation:
    """A chain of sides, with `=`, `<` or `!=` between each and the next."""

    sides: tuple[Expression, ...]
    relation: str = "="

    def _repr_latex_(self) -> str:
        return f"$${display([self])}$$"


def latex(formula: Expression | Equation) -> str:
    r"""One line of LaTeX, without dollar signs.

    >>> latex(1 - sympy.Symbol("alpha") / 2)
    '1 - \\frac{\\alpha}{2}'
    """
    if isinstance(formula, Equation):
        return f" {_RELATIONS[formula.relation]} ".join(map(latex, formula.sides))
    return str(_Latex().doprint(formula))


def text(formula: Expression | Equation) -> str:
    if isinstance(formula, Equation):
        return f" {formula.relation} ".join(map(text, formula.sides))
    return str(_Text().doprint(formula)).replace("**", "^")


def source(expression: Expression) -> str:
    """Text that SymPy reads back. Terms are not sorted, which is slow for long formulas."""
    return str(StrPrinter({"order": "none"}).doprint(expression))


def equation_width(equation: Equation) -> float:
    return sum(width(side) + 2.5 for side in equation.sides) - 2.5


def display(equations: Iterable[Equation], stop: str = "") -> str:
    """A `gathered` block. Short equations share a line, and long sums are broken."""
    lines: list[str] = []
    room = 0.0
    for equation in equations:
        needed = equation_width(equation)
        if needed + 5 <= room:
            lines[-1] += r", \qquad " + latex(equation)
            room -= needed + 5
        else:
            lines.append(latex(equation) if needed <= LINE else _broken(equation))
            room = LINE - needed
    stops = [*"," * (len(lines) - 1), stop]
    ended = [_punctuated(line, mark) for line, mark in zip(lines, stops, strict=True)]
    return "\\begin{gathered}\n" + " \\\\\n".join(ended) + "\n\\end{gathered}"


def _punctuated(line: str, mark: str) -> str:
    body, end, _ = line.partition("\n\\end{aligned}")
    return body + mark + end


def _broken(equation: Equation) -> str:
    first, *rest = equation.sides
    # A long left side gets a line of its own.
    hangs = width(first) > LINE / 3
    room = LINE - (4 if hangs else width(first))
    rows = [latex(first)] if hangs else []
    for side in rest:
        if side.is_MatMul and all(factor.is_Symbol for factor in side.args):
            rows += _broken_product(side.args, int(room // 3))
            continue
        row, used = _RELATIONS[equation.relation], 0.0
        for position, (sign, term) in enumerate(signed_terms(side)):
            if used and used + width(term) + 2.3 > room:
                rows.append(row)
                row, used = r"\quad {}", 2.0
            shown = rf"\left({latex(term)}\right)" if term.is_Add else latex(term)
            row += f" {sign} {shown}" if position or sign == "-" else f" {shown}"
            used += width(term) + 2.3
        rows.append(row)
    start = "&" if hangs else f"{latex(first)} &"
    return "\\begin{aligned}\n" + start + " \\\\\n&".join(rows) + "\n\\end{aligned}"


def _broken_product(factors: tuple[Expression, ...], per_row: int) -> list[str]:
    runs = (factors[start : start + per_row] for start in range(0, len(factors), per_row))
    shown = (r" \, ".join(map(latex, run)) for run in runs)
    return [(r"\quad \cdot " if number else "= ") + row for number, row in enumerate(shown)]


class _Shared:
    """What the two printers do alike."""

    times: str
    brackets: str

    def show(self, node: Expression) -> str:
        return str(self._print(node))  # type: ignore[attr-defined]

    def factor(self, node: Expression) -> str:
        shown = self.show(node)
        is_loose = node.is_Add or node.is_MatAdd or shown.startswith("-")
        return self.brackets % shown if is_loose else shown

    def scalar(self, node: Expression) -> str:
        """A scalar factor, bracketed where it could be read as part of a matrix product."""
        is_product = isinstance(node, Inner) and node.args[0] != node.args[1]
        return self.brackets % self.show(node) if is_product else self.factor(node)

    def quotient(self, above: list[Expression], below: list[Expression]) -> str:
        raise NotImplementedError

    def _print_Mul(self, node: Expression) -> str:
        constant, rest = node.as_coeff_Mul(rational=True)
        factors = sympy.Mul.make_args(rest)
        if any(
            f.is_Mul or f.as_base_exp()[0].is_Number
            for f in factors
            if not f.is_Pow or f.exp != sympy.S.Half
        ):
            return str(super()._print_Mul(node))  # type: ignore[misc]
        inverted = [f for f in factors if f.is_Pow and f.exp.is_Rational and f.exp < 0]
        above = [sympy.Integer(abs(constant.p)), *(f for f in factors if f not in inverted)]
        below = [sympy.Integer(constant.q), *(f.base**-f.exp for f in inverted)]
        above, below = (ordered_factors(f for f in row if f != 1) for row in (above, below))
        return "-" * bool(constant < 0) + self.quotient(above or [sympy.S.One], below)

    def base(self, node: Expression) -> str:
        is_simple = isinstance(node, sympy.MatrixSymbol | sympy.MatrixBase)
        return self.show(node) if is_simple else self.brackets % self.show(node)

    def _as_ordered_terms(self, node: Expression, order: str | None = None) -> list[Expression]:
        return ordered_terms(node.args)

    def _print_MatAdd(self, node: Expression) -> str:
        joined = " ".join(f"{sign} {self.factor(term)}" for sign, term in signed_terms(node))
        return re.sub(r"^\+ |(?<=^-) ", "", joined)

    def _print_MatMul(self, node: Expression) -> str:
        sign, rest = split_sign(node)
        factors = rest.args if rest.is_MatMul else (rest,)
        return sign.strip("+") + self.times.join(map(self.in_product, factors))

    def in_product(self, node: Expression) -> str:
        return self.factor(node)

    def _print_Identity(self, node: Expression) -> str:
        return "I"

    def _print_ZeroMatrix(self, node: Expression) -> str:
        return "0"

    def _print_Remainder(self, node: Expression) -> str:
        return f"O({self.show(node.args[0])})"

    _print_MatrixRemainder = _print_Remainder

    def _print_Applied(self, node: Expression) -> str:
        return self.times.join(map(self.factor, node.args))

    def _print_Inner(self, node: Expression) -> str:
        left, right = node.args
        if left == right:
            return self.squared_norm % self.show(left)  # type: ignore[attr-defined,no-any-return]
        return self.show(sympy.Transpose(left)) + self.times + self.factor(right)


def _latex_name(name: str) -> str:
    stem, _, index = name.partition("_")
    if stem.startswith("U'"):
        primes = stem.count("'")
        return stem if primes < 4 else f"U^{{({primes})}}"
    shown = _LATEX_NAMES.get(stem) or translate(stem)
    return f"{shown}_{{{translate(index.strip('()'))}}}" if index else str(shown)


class _Latex(_Shared, LatexPrinter):  # type: ignore[misc]
    times, brackets, squared_norm = r" \, ", r"\left(%s\right)", r"\left\lvert %s \right\rvert^{2}"

    def quotient(self, above: list[Expression], below: list[Expression]) -> str:
        if not below:
            return " ".join(map(self.scalar, above))
        # A derivative of f follows the fraction.
        last = [above.pop()] if len(above) > 1 and is_derivative(above[-1]) else []
        rows = (" ".join(map(self.show if len(r) == 1 else self.scalar, r)) for r in (above, below))
        return " ".join([r"\frac{{{}}}{{{}}}".format(*rows), *map(self.show, last)])

    def _print_MatrixBase(self, node: Expression) -> str:
        rows = [" & ".join(map(self.show, row)) for row in node.tolist()]
        gap = r" \\[5pt] " if any(r"\frac" in row for row in rows) else r" \\ "
        return r"\begin{pmatrix} " + gap.join(rows) + r" \end{pmatrix}"

    def _print_Symbol(self, node: Expression, style: str = "plain") -> str:
        is_ours = node.name in _LATEX_NAMES or re.fullmatch(r"U'+|\w+_.+", node.name)
        return _latex_name(node.name) if is_ours else str(super()._print_Symbol(node, style))

    _print_MatrixSymbol = _print_Symbol

    def _print_Pow(self, node: Expression) -> str:
        shown = str(super()._print_Pow(node))
        # A primed name needs braces before a power.
        return re.sub(r"^(U'+)\^", r"{\1}^", shown)

    def _print_Function(self, node: Expression, exp: str | None = None) -> str:
        if not isinstance(node, AppliedUndef):
            return str(super()._print_Function(node, exp))
        index, *arguments = map(self.show, node.args)
        shown = f"{translate(node.name)}_{{{index}}}" + "".join(f"({a})" for a in arguments)
        return shown if exp is None else f"{shown}^{{{exp}}}"

    def _print_Exponential(self, node: Expression) -> str:
        return f"e^{{{self.show(node.args[0])}}}"

    def _print_Density(self, node: Expression) -> str:
        return r"\varphi" + self.brackets % self.show(node.args[0])

    def _print_ExpBase(self, node: Expression, exp: str | None = None) -> str:
        top, bottom = sympy.fraction(node.exp)
        slashed = bottom.is_Integer and bottom != 1 and not top.is_Add
        power = f"{self.show(top)}/{bottom}" if slashed else self.show(node.exp)
        return str(self._do_exponent(f"e^{{{power}}}", exp))

    def _print_Transpose(self, node: Expression) -> str:
        return self.base(node.arg) + r"^{\top}"

    def _print_MatPow(self, node: Expression) -> str:
        return f"{self.base(node.base)}^{{{self.show(node.exp)}}}"

    def _print_Determinant(self, node: Expression) -> str:
        return r"\det " + self.base(node.arg)

    def _print_Trace(self, node: Expression) -> str:
        return r"\operatorname{tr} " + self.base(node.arg)


class _Text(_Shared, StrPrinter):  # type: ignore[misc]
    times, brackets, squared_norm = " ", "(%s)", "|%s|^2"

    def quotient(self, above: list[Expression], below: list[Expression]) -> str:
        top, bottom = ("*".join(map(self.scalar, row)) for row in (above, below))
        return top + (f"/({bottom})" if len(below) > 1 else f"/{bottom}" if below else "")

    def _print_Pow(self, node: Expression, rational: bool = False) -> str:
        if node.exp == -1:
            return self.quotient([sympy.S.One], [node.base])
        return str(super()._print_Pow(node, rational))

    def in_product(self, node: Expression) -> str:
        shown = self.factor(node)
        return f"({shown})" if "/" in shown and not (node.is_Matrix or node.is_Add) else shown

    def index(self, node: Expression) -> str:
        return self.show(node) if node.is_Atom else f"({self.show(node)})"

    def _print_Function(self, node: Expression) -> str:
        if not isinstance(node, AppliedUndef):
            return str(super()._print_Function(node))
        arguments = "".join(f"({self.show(argument)})" for argument in node.args[1:])
        return f"{node.name}_{self.index(node.args[0])}{arguments}"

    def _print_Exponential(self, node: Expression) -> str:
        return f"exp({self.show(node.args[0])})"

    def _print_Density(self, node: Expression) -> str:
        return f"varphi({self.show(node.args[0])})"

    def _print_Integral(self, node: Expression) -> str:
        return f"integral({self.ranging(node)})"

    def _print_MatrixBase(self, node: Expression) -> str:
        rows = [", ".join(map(self.show, row)) for row in node.tolist()]
        return f"({', '.join(rows)})" if node.cols == 1 else f"[[{'], ['.join(rows)}]]"

    def _print_Transpose(self, node: Expression) -> str:
        return self.base(node.arg) + "'"

    def _print_MatPow(self, node: Expression) -> str:
        return f"{self.base(node.base)}^{self.index(node.exp)}"

    _print_Inverse = _print_MatPow

    def _print_Determinant(self, node: Expression) -> str:
        return f"det({self.show(node.arg)})"

    def _print_Trace(self, node: Expression) -> str:
        return f"tr({self.show(node.arg)})"

    def _print_Sum(self, node: Expression) -> str:
        return f"sum({self.ranging(node)})"

    def ranging(self, node: Expression) -> str:
        index, low, high = map(self.show, node.limits[0])
        return f"{self.show(node.function)}, {index} = {low}..{high}"
