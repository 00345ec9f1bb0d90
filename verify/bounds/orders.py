"""`order(formula, h)`: the exact leading power, from a series whose coefficients are formulas."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NoReturn

import sympy

from kinverify.model.errors import InconclusiveError
from kinverify.model.formula_text import formula_text
from kinverify.model.formulas import ONE, ZERO, Apply, Comparison, Formula, Name, Number
from kinverify.model.schemes import Scheme
from kinverify.symbolic.algebra.formulas import to_sympy
from kinverify.symbolic.closed_forms import MAX_UNROLLED_STEPS, is_expandable
from kinverify.symbolic.leading_terms import leading_term
from kinverify.symbolic.symbols import SYMBOLS, Expression
from kinverify.symbolic.trees import tree
from kinverify.verify.bounds.evaluate.closed_forms import (
    ClosedFormChain,
    ClosedForms,
    NoClosedFormError,
)
from kinverify.verify.bounds.evaluate.evaluator import Settings, Sheet
from kinverify.verify.bounds.over_class.reductions import has_worst_case
from kinverify.verify.bounds.problem import Problem
from kinverify.verify.bounds.prove.api import prove
from kinverify.verify.bounds.reading.equalities import unsolved_equation, without_equations
from kinverify.verify.bounds.solving import negated, replaced


def _give_up(cause: str) -> NoReturn:
    raise InconclusiveError(cause)


class _Formulas(ClosedForms[Expression]):
    number, exp, sqrt = SYMBOLS.number, SYMBOLS.exp, SYMBOLS.sqrt

    def __init__(self) -> None:
        self.signs: list[tuple[str, Expression]] = []

    def require(self, term: Expression, relation: str) -> None:
        self.signs.append((relation.replace(">", "<"), term))

    def function(self, name: str, *arguments: Expression) -> Expression:
        first = arguments[0]
        if name == "/":
            self.require(arguments[1], "!=")
        elif name in ("log", "log1p", "sqrt"):
            self.require(first + int(name == "log1p"), ">=" if name == "sqrt" else ">")
        elif name == "^" and not (arguments[1].is_Integer and arguments[1].p >= 0):
            self.require(first, "!=" if arguments[1].is_Integer else ">")
        names = {f"x{index}": argument for index, argument in enumerate(arguments)}
        return to_sympy(Apply(name, tuple(map(Name, names))), names)

    def pi(self) -> Expression:
        return sympy.pi


class _FormulaChain(ClosedFormChain[Expression]):
    most_steps = MAX_UNROLLED_STEPS


class _FormulaSheet(Sheet[Expression]):
    def new_chain(self, scheme: Scheme, settings: Settings) -> _FormulaChain:
        if not is_expandable(scheme):
            _give_up(f"{scheme} is too long to multiply out")
        return _FormulaChain(scheme, self.arithmetic, self.reader(settings))


def without_orders(problem: Problem) -> Iterator[Problem]:
    """Cases in each of which every order is one number. It rises where a coefficient vanishes."""
    if not problem.orders:
        yield problem
        return
    order = problem.orders[-1]
    try:
        value, doubtful = _order_of(problem, order)
        generic = _with_order(problem, order, value)
    except (InconclusiveError, NoClosedFormError) as error:
        _give_up(f"`{formula_text(order)}` was not found: {error}.")
    exclusions = tuple(Comparison(factor, "!=", ZERO) for factor in doubtful)
    yield from without_orders(generic.assuming(*exclusions))
    for factor in doubtful:
        equation = Comparison(factor, "==", ZERO)
        for case in without_equations(problem.assuming(equation)):
            if unsolved_equation(case) or len(case.axes) == len(problem.axes):
                _give_up(f"`{formula_text(order)}` may change where `{formula_text(factor)} = 0`.")
            yield from without_orders(case)


def _order_of(problem: Problem, order: Apply) -> tuple[Fraction | None, list[Formula]]:
    """The power, or None for a formula that is 0; and the factors that must not vanish for it."""
    formula, variable = order.arguments
    assert isinstance(variable, Name)
    if has_worst_case(replace(problem, claims=(Comparison(formula, "<", ZERO),), hypotheses=())):
        _give_up("a worst case over a class has no series")
    symbols = {
        name: sympy.Symbol(
            name, **{"positive" if _is_shown(problem, "<", Name(name)) else "real": True}
        )
        for name in problem.axes
    }
    small, arithmetic = sympy.Dummy(positive=True), _Formulas()
    sheet = _FormulaSheet(problem, {**symbols, variable.name: small}, arithmetic)
    expression = sheet.number(formula)
    if expression.has(sympy.zoo, sympy.nan, sympy.I):
        _give_up("it is undefined on part of the region")
    terms = [("", leading_term(expression, small))]
    terms += [(sign, leading_term(one, small)) for sign, one in dict.fromkeys(arithmetic.signs)]
    factors: dict[Expression, None] = {}
    for sign, term in terms:
        needs = [("<", one) for one in term.positive] + [(sign, term.coefficient)] * bool(sign)
        for relation, value in dict.fromkeys(needs):
            if not _is_shown(problem, relation, _formula(value)):
                _give_up(f"it needs `0 {relation} {formula_text(_formula(value))}`")
        for value in term.nonzero:
            factors |= dict.fromkeys(
                one.as_base_exp()[0] if one.is_Pow else one
                for one in sympy.Mul.make_args(sympy.factor(value))
            )
    formulas = (_formula(factor) for factor in factors if not factor.is_Rational)
    return terms[0][1].power, [one for one in formulas if not _is_shown(problem, "!=", one)]


def _formula(expression: Expression) -> Formula:
    euler = sympy.Symbol("Euler's number")
    with_symbol = tree(expression.xreplace({sympy.E: euler}))
    return replaced(with_symbol, Name(euler.name), Apply("exp", (ONE,)))


def _is_shown(problem: Problem, relation: str, formula: Formula) -> bool:
    """Whether 0 stands in this relation to the formula, on the whole region."""
    if relation == "!=":
        return any(_is_shown(problem, "<", one) for one in (formula, negated(formula)))
    hypotheses = tuple(
        one
        for one in problem.hypotheses
        if not replace(problem, claims=(), hypotheses=(one,)).orders
    )
    sign = replace(problem, claims=(Comparison(ZERO, relation, formula),), hypotheses=hypotheses)
    return prove(sign).verdict is not None


def _with_order(problem: Problem, order: Apply, value: Fraction | None) -> Problem:
    """The order becomes a definition under its own text, so that a message shows it as typed."""
    if value is None:
        return _with_infinite_order(problem, order)
    name = formula_text(order)
    named = problem.mapped(lambda formula: replaced(formula, order, Name(name)))
    return named.defining({name: Number(value)})


def _with_infinite_order(problem: Problem, order: Apply) -> Problem:
    """A formula that is 0 has no finite order, so a claim of one is a claim that it is not 0."""
    size = Name(f"abs({formula_text(order.arguments[0])})")

    def is_it(side: Formula) -> bool:
        return problem.meaning(side) == order

    def decided(link: Comparison) -> Comparison:
        if is_it(link.left) == is_it(link.right):
            return link
        holds = link.relation == "!=" or (is_it(link.right) and link.relation != "==")
        return Comparison(size, "==", ZERO) if holds else Comparison(ZERO, "<", size)

    result = replace(
        problem,
        claims=tuple(map(decided, problem.claims)),
        hypotheses=tuple(map(decided, problem.hypotheses)),
        definitions={**problem.definitions, size.name: ZERO},
    )
    if order in result.orders:
        _give_up("the formula is 0, so its order is infinite and can only be compared as it is")
    return result
