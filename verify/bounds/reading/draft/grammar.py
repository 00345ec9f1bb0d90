"""The meaning of a row of marks. What has two readings is refused, with both."""

import re
from collections.abc import Callable
from typing import NoReturn

from kinverify.model.errors import InputError
from kinverify.model.formula_text import formula_text
from kinverify.model.formulas import FUNCTIONS, ONE, ZERO, Apply, Comparison, Formula, Name, Number
from kinverify.model.numbers import read_number
from kinverify.model.parsing import FUNCTION_ALIASES, RELATIONS
from kinverify.verify.bounds.reading.draft.marks import (
    MEDIUM_SPACE,
    OPENERS,
    Mark,
    Marks,
    refuse_deep,
    written,
)
from kinverify.verify.bounds.reading.draft.stream import refuse
from kinverify.verify.bounds.reading.draft.symbols import SymbolTable

_BARS = ("|", r"\|")
_ENCLOSING = {
    **dict.fromkeys((r"\lvert", r"\lVert", *_BARS), "abs"),
    r"\lfloor": "floor",
    r"\lceil": "ceil",
}
_EXTREMES = {r"\wedge": "min", r"\vee": "max"}
_PRODUCTS = {r"\cdot": "*", "*": "*", "/": "/"}
_ENDS_PRODUCT = ("", "+", "-", ",", r"\in", *RELATIONS, *_EXTREMES, *_PRODUCTS, *OPENERS.values())
_VAGUE = (r"\lesssim", r"\gtrsim", r"\approx", r"\sim", r"\simeq", r"\ll", r"\gg", r"\asymp")
_POSITIVE_PART = [Mark(script, ((Mark("+"),),)) for script in "_^"]


def _apply(operator: str, *arguments: Formula) -> Formula:
    return Apply(operator, arguments)


class Grammar:
    def __init__(self, marks: Marks, symbols: SymbolTable, place: str, depth: int = 0) -> None:
        self.marks, self.symbols, self.depth = marks, symbols, depth
        self.position, self.last_place = 0, place
        self.open_bars: list[str] = []
        # What may join two comparisons, if it stands in the middle of a chain.
        self.joint: Mark | None = None

    @property
    def mark(self) -> Mark:
        inside = self.position < len(self.marks)
        return self.marks[self.position] if inside else Mark("", place=self.last_place)

    def advance(self) -> Mark:
        mark = self.mark
        self.position, self.last_place = self.position + 1, mark.place
        return mark

    def accept(self, *texts: str) -> Mark | None:
        return self.advance() if self.mark.text in texts else None

    def fail(self, expected: str) -> NoReturn:
        if self.mark.text in _VAGUE:
            refuse(self.mark.place, f"{self.mark.text} hides a constant; state it, and use \\le")
        refuse(self.mark.place, f"expected {expected}, found {written([self.mark]) or 'the end'}")

    def ambiguous(self, start: int, *readings: Formula | str, advice: str = "") -> NoReturn:
        first, second = (one if isinstance(one, str) else formula_text(one) for one in readings)
        refuse(
            self.marks[start].place,
            f"{written(self.marks[start : self.position])} has two readings, {first} and {second}; "
            + (advice or "add brackets"),
        )

    def whole(self, marks: Marks) -> Formula:
        """The formula in a numerator, a script or another part of a mark."""
        inner = Grammar(marks, self.symbols, self.last_place, self.depth + 1)
        formula = inner.sum()
        if inner.mark.text:
            inner.fail("an operator")
        return formula

    def comparisons(self) -> list[Comparison]:
        left, links = self.sum(), []
        if self.accept(r"\in"):
            links = self.membership(left)
        else:
            while relation := self.accept(*RELATIONS):
                if links and self.joint:
                    self.ambiguous(0, "one chain", "two comparisons", advice="add a comma or \\min")
                self.joint = None
                links.append(Comparison(left, relation.text, left := self.sum()))
            if not links:
                self.fail("a comparison such as \\le")
        if self.mark.text:
            self.fail("an operator or the end")
        if {"<", ">"} <= {link.relation[0] for link in links}:
            self.ambiguous(0, "one chain", "two comparisons", advice="add a comma")
        return links

    def membership(self, member: Formula) -> list[Comparison]:
        if self.mark.text == r"\mathbb":
            numbers = written(self.advance().parts[0])
            if numbers == "R" or (numbers == "N" and member in (Name("n"), Name("d"))):
                if self.mark == Mark("_", ((Mark("0"),),)) and numbers == "N":
                    self.advance()
                return []
            self.position -= 1
        opening = self.accept("(", "[") or self.fail("an interval")
        low = self.end("-")
        if not self.accept(","):
            self.fail("a comma")
        high = self.end("+")
        closing = self.accept(")", "]") or self.fail("the end of the interval")
        ends = (low, opening, member), (member, closing, high)
        return [
            Comparison(left, "<" if bracket.text in "()" else "<=", right)
            for left, bracket, right in ends
            if left is not None and right is not None
        ]

    def end(self, sign: str) -> Formula | None:
        start = self.position
        if (self.accept(sign) or sign == "+") and self.accept(r"\infty"):
            return None
        self.position = start
        return self.sum()

    def sum(self) -> Formula:
        start, terms = self.position, list[Formula]()
        sign = self.accept("+", "-")
        while True:
            operands, extreme = [self.product()], self.mark
            while extreme.text in _EXTREMES and self.accept(extreme.text):
                operands.append(self.product())
            if len(operands) > 1:
                if terms or sign or self.mark.text in ("+", "-", *_EXTREMES):
                    if self.accept("+", "-", *_EXTREMES):
                        self.product()
                    self.ambiguous(start, f"{extreme.text} taken first", "taken last")
                self.joint = extreme if self.depth == 0 else self.joint
                return _apply(_EXTREMES[extreme.text], *operands)
            terms.append(_apply("neg", operands[0]) if sign and sign.text == "-" else operands[0])
            if not (sign := self.accept("+", "-")):
                return terms[0] if len(terms) == 1 else _apply("+", *terms)

    def is_juxtaposed(self) -> bool:
        text = self.mark.text
        closes_bar = text in _BARS and self.open_bars[-1:] == [text]
        return text not in (*_ENDS_PRODUCT, *_VAGUE) and not closes_bar

    def product(self) -> Formula:
        start, result = self.position, self.power()
        bar_closed_at = self.position if self.marks[start].text in _BARS else None
        while True:
            if sign := self.accept(*_PRODUCTS):
                operand = _apply("neg", self.power()) if self.accept("-") else self.power()
                if sign.text == "/" and (self.is_juxtaposed() or self.mark.text == "/"):
                    joined = "/" if self.accept("/") else "*"
                    last = self.power()
                    inside = _apply("/", result, _apply(joined, operand, last))
                    self.ambiguous(
                        start, _apply(joined, _apply("/", result, operand), last), inside
                    )
                result = _apply(_PRODUCTS[sign.text], result, operand)
            elif self.is_juxtaposed():
                first, before = self.position, self.mark
                if self.depth == 0 and before.space >= MEDIUM_SPACE:
                    self.joint = before
                operand = self.power()
                self.refuse_doubtful_product(start, first, result, operand)
                if before.text in _BARS:
                    if bar_closed_at not in (None, first):
                        advice = "use \\lvert and \\rvert"
                        self.ambiguous(start, "bars side by side", "bars in bars", advice=advice)
                    bar_closed_at = self.position
                result = _apply("*", result, operand)
            else:
                return result

    def refuse_doubtful_product(
        self, start: int, first: int, left: Formula, right: Formula
    ) -> None:
        before, mark = self.marks[first - 1 : first + 1]
        product = _apply("*", left, right)
        is_whole_number = before.text.isdigit()
        if mark.text == r"\frac" and is_whole_number and written(sum(mark.parts, ())).isdigit():
            self.ambiguous(start, product, _apply("+", left, right), advice="write \\cdot or +")
        is_power = isinstance(right, Apply) and right.operator == "^"
        # C 2^n is a product. In x^10 or 1\,000 the digits may belong to what precedes them.
        may_continue = is_whole_number or before.text == "^"
        is_apart = not may_continue or (mark.space > 1 and mark.text != "0")
        if mark.text.isdigit() and not (is_power and is_apart):
            advice = "write \\cdot, or add braces"
            self.ambiguous(start, product, "one number, index or exponent", advice=advice)

    def power(self) -> Formula:
        start, self.depth = self.position, self.depth + 1
        refuse_deep(self.mark.place, self.depth)
        first, base = self.mark, self.atom()
        if first.text in OPENERS and self.mark in _POSITIVE_PART:
            self.advance()
            base = _apply("max", base, ZERO)
        if script := self.accept("^"):
            exponent = self.whole(script.parts[0])
            if isinstance(base, Name) and re.fullmatch(r"\(\w+\)", written(script.parts[0])):
                advice = "drop the brackets, or name the whole under [notation]"
                self.ambiguous(start, "a power", "an upper index", advice=advice)
            if first.text == r"\frac" and isinstance(base, Apply):
                top, bottom = base.arguments
                raised = _apply("/", _apply("^", top, exponent), bottom)
                self.ambiguous(start, _apply("^", base, exponent), raised)
            is_euler = base == _apply("exp", ONE) and self.position == start + 2
            base = _apply("exp", exponent) if is_euler else _apply("^", base, exponent)
        if self.mark.text in ("^", "_", "'"):
            self.fail("an operator")
        self.depth -= 1
        return base

    def atom(self) -> Formula:
        start, mark = self.position, self.mark
        if (name := self.symbol()) is not None:
            return name
        if mark.text.isdigit() or mark.text == ".":
            return self.number()
        if mark.text in OPENERS or mark.text in _BARS:
            inner = self.bracketed(self.sum)
            return _apply(_ENCLOSING[mark.text], inner) if mark.text in _ENCLOSING else inner
        if mark.text in _ENDS_PRODUCT or mark.text in _VAGUE:
            self.fail("a number or a symbol")
        self.advance()
        function = FUNCTION_ALIASES.get(mark.word, mark.word)
        if function in FUNCTIONS or function in self.symbols.vocabulary.functions:
            return self.call(function, start)
        if mark.text == r"\frac":
            return _apply("/", *map(self.whole, mark.parts))
        if mark.text == r"\sqrt":
            index, radicand = mark.parts
            root = self.whole(radicand)
            if index:
                return _apply("^", root, _apply("/", ONE, self.whole(index)))
            return _apply("sqrt", root)
        if mark.text == "{":
            return self.group(mark, start)
        if self.mark.text not in ("_", "'"):
            if mark.text == r"\pi":
                return Name("pi")
            if "e" in (mark.text, mark.word):
                return _apply("exp", ONE)
        return self.unknown(start)

    def group(self, mark: Mark, start: int) -> Formula:
        inner = Grammar(mark.parts[0], self.symbols, mark.place, self.depth)
        if self.mark.text == "^" and inner.mark.text not in ("+", "-"):
            base = inner.power()
            if not inner.mark.text:
                return base
        content = formula_text(self.whole(mark.parts[0]))
        return self.ambiguous(start, f"({content}) as in the source", "no brackets as on the page")

    def unknown(self, start: int) -> NoReturn:
        while self.accept("_", "'"):
            pass
        symbol = written(self.marks[start : self.position])
        advice = "name it under [notation]"
        if self.mark.text == "(":
            if symbol in ("O", r"\mathcal{O}"):
                refuse(self.last_place, f"{symbol}(...) hides a constant; state it")
            texts = [mark.text for mark in self.marks[self.position :]]
            self.position += texts.index(")") + 1 if ")" in texts else 1
            advice = f"{symbol} is unknown: {advice}, with its arguments if it has any"
            self.ambiguous(start, f"a function {symbol}", f"a product with {symbol}", advice=advice)
        if renamed := self.symbols.vocabulary.notation.get(symbol.lstrip("\\")):
            advice = f"[notation] says that it is written {renamed}"
        refuse(self.marks[start].place, f"{symbol} is no known symbol or command; {advice}")

    def symbol(self) -> Formula | None:
        start = self.position
        spelling = next(self.symbols.matches(self.marks, start), None)
        if spelling is None:
            return None
        self.position += len(spelling)
        self.last_place = self.marks[self.position - 1].place
        name, *others = self.symbols.names[spelling]
        advice = "tell them apart under [notation]"
        if others := others or self.other_readings(spelling):
            self.ambiguous(start, name, others[0], advice=advice)
        if spelling == (Mark("e"),) and self.mark.text == "^":
            self.advance()
            self.ambiguous(start, f"a power of {name}", "an exponential", advice="write \\exp")
        if (earlier := self.symbols.used.setdefault(name, spelling)) != spelling:
            self.ambiguous(start, f"{name}, like {written(earlier)},", "another", advice=advice)
        if self.mark.text == "(":
            self.refuse_doubtful_call(start, name)
        return Name(name)

    def other_readings(self, spelling: Marks) -> list[str]:
        """A symbol of several marks, such as dx, may also be a formula in other symbols."""
        if len(spelling) == 1:
            return []
        try:
            others = Grammar((), self.symbols.without(spelling), self.last_place, self.depth)
            return [formula_text(others.whole(spelling))]
        except InputError:
            return []

    def refuse_doubtful_call(self, start: int, name: str) -> None:
        """C(h) may be a constant that depends on h. C(1 + h) is a product."""
        after = self.position
        spelling = next(self.symbols.matches(self.marks, after + 1), ())
        self.position = after + 1 + len(spelling)
        if spelling and self.accept(")", ","):
            advice = "write \\cdot, or name the whole under [notation]"
            self.ambiguous(start, f"{name} as a function", "a product", advice=advice)
        self.position = after

    def number(self) -> Formula:
        start, digits = self.position, self.advance().text
        while (self.mark.text.isdigit() or self.mark.text == ".") and not self.mark.space:
            digits += self.advance().text
        if not re.fullmatch(r"[0-9]+|[0-9]*\.[0-9]+", digits):
            refuse(self.last_place, f"{digits} is not a number")
        if re.fullmatch("0[0-9]{2}", digits) and self.marks[start - 1].text == ",":
            self.ambiguous(start, "a number", "the end of the one before", advice="drop the comma")
        following = self.marks[self.position : self.position + 3]
        if re.fullmatch("e[-+][0-9]", written(following)) and not any(m.space for m in following):
            self.position += 3
            self.ambiguous(start, "a power of ten", "a multiple of e", advice="write \\cdot")
        return Number(read_number(digits, f"{self.last_place}: a number"))

    def bracketed(self, content: Callable[[], Formula]) -> Formula:
        opening = self.advance().text
        self.open_bars.append(opening)
        inner = content()
        closing = OPENERS.get(opening, opening)
        if not self.accept(closing):
            self.fail(closing)
        self.open_bars.pop()
        return inner

    def call(self, name: str, start: int) -> Formula:
        index = self.accept("_") if name == "log" else None
        script = self.accept("^")
        if self.mark.text in ("(", "[", r"\{"):
            value = self.bracketed(lambda: self.arguments(name))
            if self.mark.text == "^" and name not in _EXTREMES.values():
                exponent = self.whole(self.advance().parts[0])
                assert isinstance(value, Apply)
                inside = _apply(name, _apply("^", value.arguments[0], exponent))
                self.ambiguous(start, _apply("^", value, exponent), inside)
        elif FUNCTIONS.get(name) == (1, 1):
            value = _apply(name, self.bare_argument(name, start))
        else:
            self.fail(f"the arguments of {name} in brackets")
        if index:
            value = _apply("/", value, _apply("log", self.whole(index.parts[0])))
        if script is None:
            return value
        power = _apply("^", value, self.whole(script.parts[0]))
        if script.parts[0][0].text == "-":
            self.ambiguous(start, power, f"the inverse function of {name}")
        return power

    def arguments(self, name: str) -> Formula:
        arguments = [self.sum()]
        while self.accept(","):
            arguments.append(self.sum())
        least, most = FUNCTIONS.get(name, (1, 100))
        if not least <= len(arguments) <= most:
            refuse(self.last_place, f"{name} cannot take {len(arguments)} arguments")
        return _apply(name, *arguments)

    def bare_argument(self, name: str, start: int) -> Formula:
        argument = self.power()
        is_function = FUNCTION_ALIASES.get(self.mark.word, self.mark.word) in FUNCTIONS
        if self.mark.text == "/" or (self.is_juxtaposed() and not is_function):
            joined = "/" if self.accept("/") else "*"
            last = self.power()
            outside = _apply(joined, _apply(name, argument), last)
            self.ambiguous(start, _apply(name, _apply(joined, argument, last)), outside)
        return argument
