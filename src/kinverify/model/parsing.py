"""The grammar of formulas and comparisons, and the limits on their size."""

import math
import operator
from collections.abc import Callable, Collection
from typing import NoReturn

from kinverify.model import limits
from kinverify.model.errors import InputError, quoted, suggestion
from kinverify.model.formulas import (
    FUNCTIONS,
    Apply,
    Comparison,
    Formula,
    Name,
    Number,
    Override,
    evaluate,
    parts_of,
)
from kinverify.model.numbers import read_number
from kinverify.model.tokens import Token, tokenize

RELATIONS = ("<", "<=", ">", ">=", "==", "!=")
FUNCTION_ALIASES = {"ln": "log", "arctan": "atan", "ceiling": "ceil"}


class FormulaError(InputError):
    """A syntax error. `offset` counts characters from the start of the formula."""

    offset = 0


def parse_formula(text: str, option: str, extra_functions: Collection[str] = ()) -> Formula:
    """The tree of an arithmetic formula.

    `extra_functions` take any number of arguments, and then any settings such as `n=0`.

    >>> parse_formula("γ²", "claim") == parse_formula("gamma ** 2", "claim")
    True
    """
    parser = _Parser(text, option, extra_functions)
    formula = parser.whole_formula()
    parser.finish()
    return formula


def parse_comparisons(
    text: str, option: str, extra_functions: Collection[str] = ()
) -> tuple[Comparison, ...]:
    """The links of a chain such as `0 <= a < b`."""
    parser = _Parser(text, option, extra_functions)
    left = parser.whole_formula()
    links = []
    while relation := parser.accept(*RELATIONS):
        right = parser.whole_formula()
        links.append(Comparison(left, relation, right))
        left = right
    parser.finish()
    if not links:
        parser.fail("expected a comparison such as <=")
    return tuple(links)


class _Parser:
    def __init__(self, text: str, option: str, extra_functions: Collection[str]) -> None:
        if len(text) > limits.MAX_FORMULA_LENGTH:
            raise InputError(
                f"is longer than the limit of {limits.MAX_FORMULA_LENGTH:,} characters", option
            )
        self.text, self.option = text, option
        self.functions = FUNCTIONS | dict.fromkeys(extra_functions, (0, 100))
        self.tokens = tokenize(text)
        self.token = next(self.tokens)
        self.depth = 0

    def fail(self, cause: str, token: Token | None = None) -> NoReturn:
        offset = (token or self.token).offset
        line = self.text.count("\n", 0, offset) + 1
        position = offset - self.text.rfind("\n", 0, offset)
        place = f"position {position}" + (f" of its line {line}" if line > 1 else "")
        error = FormulaError(f"has an error at {place}: {cause}", self.option)
        error.offset = offset
        raise error

    def found(self) -> str:
        return "found the end" if self.token.kind == "end" else f"found {quoted(self.token.text)}"

    def advance(self) -> Token:
        token, self.token = self.token, next(self.tokens)
        return token

    def accept(self, *signs: str) -> str | None:
        if self.token.kind == "sign" and self.token.text in signs:
            return self.advance().text
        return None

    def refuse_juxtaposition(self) -> None:
        if self.token.kind in ("name", "number") or self.token.text in ("(", "√"):
            self.fail(f"expected an operator, {self.found()}; write * for a product")

    def expect(self, sign: str) -> None:
        if not self.accept(sign):
            self.refuse_juxtaposition()
            self.fail(f"expected '{sign}', {self.found()}")

    def finish(self) -> None:
        if self.token.kind != "end":
            self.refuse_juxtaposition()
            self.fail(f"expected an operator or the end, {self.found()}")

    def whole_formula(self) -> Formula:
        formula = self.sum()
        refuse_oversized(formula, self.option)
        return formula

    def sum(self) -> Formula:
        terms = [self.product()]
        while sign := self.accept("+", "-"):
            term = self.product()
            terms.append(term if sign == "+" else Apply("neg", (term,)))
        return terms[0] if len(terms) == 1 else Apply("+", tuple(terms))

    def product(self) -> Formula:
        result = self.factor()
        while sign := self.accept("*", "/"):
            result = Apply(sign, (result, self.factor()))
        return result

    def factor(self) -> Formula:
        self.depth += 1
        if self.depth > limits.MAX_FORMULA_DEPTH:
            self.fail(f"nested deeper than the limit of {limits.MAX_FORMULA_DEPTH}")
        if sign := self.accept("+", "-", "√"):
            result = self.factor()
            if sign != "+":
                result = Apply("neg" if sign == "-" else "sqrt", (result,))
        else:
            result = self.atom()
            if self.accept("^"):
                result = Apply("^", (result, self.factor()))
        self.depth -= 1
        return result

    def atom(self) -> Formula:
        if self.token.kind == "number":
            return Number(read_number(self.advance().text, self.option))
        if self.token.kind == "name":
            token = self.advance()
            return self.call(token) if self.accept("(") else Name(token.text)
        opening = self.accept("(", "[", "|")
        if opening is None:
            self.fail(f"expected a number, a name or '(', {self.found()}")
        inner = self.sum()
        self.expect({"(": ")", "[": "]", "|": "|"}[opening])
        return Apply("abs", (inner,)) if opening == "|" else inner

    def call(self, token: Token) -> Formula:
        name = FUNCTION_ALIASES.get(token.text.lower(), token.text.lower())
        if name not in self.functions:
            hint = suggestion(name, self.functions) or "; write * for a product"
            self.fail(f"unknown function {quoted(token.text)}{hint}", token)
        arguments: list[Formula] = []
        settings: dict[str, Formula] = {}
        while not (arguments or settings) or self.accept(","):
            start, argument = self.token, self.sum()
            if name not in FUNCTIONS and isinstance(argument, Name) and self.accept("=="):
                if argument.name in settings:
                    self.fail(f"{argument.name} is set twice", start)
                settings[argument.name] = self.scheme() if argument.name == "scheme" else self.sum()
            elif settings:
                self.fail("expected a setting such as n=0, since those come last", start)
            else:
                arguments.append(argument)
        self.expect(")")
        least, most = self.functions[name]
        if not least <= len(arguments) <= most:
            wanted = "one argument" if most == 1 else f"{least} to {most} arguments"
            self.fail(f"{name} takes {wanted}, got {len(arguments)}", token)
        if not settings:
            return Apply(name, tuple(arguments))
        scheme = settings.pop("scheme", None)
        word = scheme.name if isinstance(scheme, Name) else None
        return Override(name, tuple(arguments), tuple(settings.items()), word)

    def scheme(self) -> Name:
        quote = self.accept("'", '"')
        if self.token.kind != "name":
            self.fail(f"expected the name of a scheme, {self.found()}")
        name = Name(self.advance().text)
        if quote:
            self.expect(quote)
        return name


def refuse_oversized(formula: Formula, option: str) -> None:
    """Refuse a formula whose exact value could be too large to hold, or too deep to walk."""
    pending = [(formula, 1, 0, 1.0)]
    while pending:
        node, depth, height, power = pending.pop()
        if depth > 2 * limits.MAX_FORMULA_DEPTH:
            raise InputError(f"nests more than {2 * limits.MAX_FORMULA_DEPTH} operations", option)
        if height > limits.MAX_TOWER_HEIGHT:
            raise InputError(
                f"has a tower of powers higher than the limit of {limits.MAX_TOWER_HEIGHT}", option
            )
        if power > limits.MAX_POWER:
            raise InputError(f"has a power past the limit of {limits.MAX_POWER:,}", option)
        if not isinstance(node, Apply):
            pending.extend((part, depth + 1, height, power) for part in parts_of(node))
        elif node.operator == "^":
            base, exponent = node.arguments
            pending.append((base, depth + 1, height, power * max(1.0, _size(exponent))))
            pending.append((exponent, depth + 1, height + 1, 1.0))
        else:
            height += node.operator in ("exp", "expm1", "sinh", "cosh")
            pending.extend((argument, depth + 1, height, power) for argument in node.arguments)


_FLOAT_OPERATIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in FUNCTIONS if hasattr(math, name)},
    "+": lambda *terms: sum(terms),
    "neg": operator.neg,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "abs": abs,
    "min": min,
    "max": max,
}


def _size(exponent: Formula) -> float:
    """The size of an exponent when every name is 1."""
    try:
        return abs(evaluate(exponent, float, lambda name: 1.0, _FLOAT_OPERATIONS))
    except (OverflowError, RecursionError):
        return math.inf
    except (ZeroDivisionError, ValueError, KeyError):
        return 1.0
