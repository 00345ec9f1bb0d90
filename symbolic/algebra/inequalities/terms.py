"""Closed forms as quotients of polynomials in variables and atoms, on a region of the variables."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from math import comb, prod
from typing import TypeAlias

from flint import fmpq, fmpq_mpoly_ctx

from kinverify.model.arithmetic import Arithmetic
from kinverify.symbolic.algebra.inequalities.bernstein import Inequality
from kinverify.symbolic.algebra.inequalities.bounds import Bounds
from kinverify.symbolic.algebra.inequalities.cells import Cell
from kinverify.symbolic.algebra.inequalities.envelopes import Atom
from kinverify.symbolic.algebra.inequalities.memory import factors_of
from kinverify.symbolic.algebra.inequalities.relations import exact_root
from kinverify.symbolic.algebra.ratios import Polynomial, Ratio, TooLargeError

# A term, and what it must be to 0: `>`, `>=`, `==` or `!=`.
Condition: TypeAlias = tuple[Ratio, str]
MAX_VARIABLES = 32
# Limits on one term, past which its algebra could take minutes.
_MAX_TERMS, _MAX_DEGREE, _MAX_BITS = 3_000, 100, 4_000
_MAX_ROOT, _MAX_MULTIPLE = 6, 16
_RING = fmpq_mpoly_ctx.get(("x", MAX_VARIABLES), "lex")
_ONE = Ratio.of(_RING.constant(1))
_AT_ZERO = {"exp": 1, "erf": 0, "atan": 0, "sin": 0, "cos": 1}


class Terms(Arithmetic[Ratio]):
    """An arithmetic that decides no sign. It notes what each value needs in order to exist."""

    def __init__(self) -> None:
        self.names: dict[int, str] = {}
        self.bounds: dict[int, Bounds] = {}
        self.atoms: dict[int, Atom] = {}
        self.conditions: list[Condition] = []
        # Whether some sign of these terms was shown with the help of Arb's envelopes.
        self.used_envelopes = False

    def variable(self, name: str, bounds: Bounds) -> Ratio:
        index = len(self.bounds)
        if index == MAX_VARIABLES:
            raise TooLargeError
        self.names[index], self.bounds[index] = name, bounds
        return Ratio.of(_RING.gen(index))

    def cell(self, term: Ratio, strict: bool, facts: Sequence[Inequality] = ()) -> Cell:
        """The claim that a term, wherever it exists, is positive or at least not negative."""
        region = Cell(Inequality(term.top, strict), tuple(facts), {**self.bounds}, {**self.atoms})
        return replace(region, goal=region.inequality(term, strict))

    def require(self, term: Ratio, relation: str) -> None:
        if (term, relation) not in self.conditions:
            self.conditions.append((term, relation))

    def take_conditions(self) -> list[Condition]:
        """Those noted since the last call."""
        taken, self.conditions = self.conditions, []
        return taken

    def number(self, value: Fraction | int) -> Ratio:
        return _limited(_ONE * fmpq(value.numerator, value.denominator))

    def pi(self) -> Ratio:
        return self._atom("pi", 0 * _ONE)

    def exp(self, z: Ratio) -> Ratio:
        value = _ONE
        for index, atom in list(self.atoms.items()):
            if atom.function == "log" and z.bottom.is_one():
                variable = Ratio.of(_RING.gen(index))
                multiple = z.top[variable.top.monoms()[0]]
                if multiple != 0 and max(abs(multiple.p), multiple.q) <= _MAX_ROOT:
                    value, z = (
                        value * self.to_the(atom.argument, _ONE * multiple),
                        z - variable * multiple,
                    )
        for index, atom in self.atoms.items():
            whole = z.multiple_of(atom.argument) if atom.function == "exp" else None
            if whole is not None and whole.q == 1 and abs(whole) <= _MAX_MULTIPLE:
                return value * Ratio.of(_RING.gen(index)) ** int(whole)
        # Decays lie between 0 and 1, so they make the better variables.
        sign = 1 if z.top.leading_coefficient() < 0 else -1
        return value * self._atom("exp", sign * z) ** sign

    def sqrt(self, z: Ratio) -> Ratio:
        return self._root(z, 2)

    def _root(self, z: Ratio, index: int) -> Ratio:
        self.require(z, ">=")
        exact = exact_root(z.constant, index)
        return self._atom("root", z, index) if exact is None else _ONE * exact

    def log(self, z: Ratio) -> Ratio:
        self.require(z, ">")
        total = 0 * _ONE
        for index, atom in list(self.atoms.items()):
            top, bottom = (part.term_content().degrees()[index] for part in (z.top, z.bottom))
            if atom.function in ("exp", "root") and (power := int(max(top, 0) - bottom)):
                z /= Ratio.of(_RING.gen(index)) ** power
                inner = self.log(atom.argument) if atom.function == "root" else atom.argument
                total += power * inner / atom.index
        return total if z == _ONE else total + self._atom("log", z)

    def divide(self, top: Ratio, bottom: Ratio) -> Ratio:
        self.require(bottom, "!=")
        return top / bottom

    def to_the(self, base: Ratio, exponent: Ratio) -> Ratio:
        value = exponent.constant
        if value is None or value.q > _MAX_ROOT:
            return self.exp(exponent * self.log(base))
        whole, part = divmod(abs(int(value.p)), int(value.q))
        result = self._root(base, int(value.q)) ** part if part else _ONE
        if whole * max(1, base.top.total_degree(), base.bottom.total_degree()) > _MAX_DEGREE:
            raise TooLargeError
        for side in (base.top, base.bottom):
            dense = prod(whole * max(0, int(degree)) + 1 for degree in side.degrees())
            if min(dense, comb(len(side) + whole, whole)) > 10 * _MAX_TERMS:
                raise TooLargeError
        result *= base**whole
        return self.divide(_ONE, result) if value < 0 else result

    def size(self, z: Ratio) -> Ratio:
        """The absolute value."""
        return self._atom("abs", z) if z.constant is None else _ONE * abs(z.constant)

    def _floor(self, z: Ratio) -> Ratio:
        return self._atom("floor", z) if z.constant is None else _ONE * z.constant.floor()

    def _larger(self, first: Ratio, second: Ratio) -> Ratio:
        return (first + second + self.size(first - second)) / 2

    def function(self, name: str, *arguments: Ratio) -> Ratio:
        """An operator or a function of the claim language."""
        exp, z = self.exp, arguments[0]
        binary: dict[str, Callable[[Ratio, Ratio], Ratio]] = {
            "+": operator.add,
            "*": operator.mul,
            "/": self.divide,
            "^": self.to_the,
            "max": self._larger,
            "min": lambda first, second: -self._larger(-first, -second),
        }
        if name in binary:
            return reduce(lambda a, b: _limited(binary[name](a, b)), arguments)
        unary: dict[str, Callable[[], Ratio]] = {
            "neg": lambda: -z,
            "sqrt": lambda: self.sqrt(z),
            "exp": lambda: exp(z),
            "expm1": lambda: exp(z) - 1,
            "log": lambda: self.log(z),
            "log1p": lambda: self.log(1 + z),
            "abs": lambda: self.size(z),
            "erfc": lambda: 1 - self._atom("erf", z),
            "tan": lambda: self.divide(self._atom("sin", z), self._atom("cos", z)),
            "sinh": lambda: (exp(z) - exp(-z)) / 2,
            "cosh": lambda: (exp(z) + exp(-z)) / 2,
            "tanh": lambda: 1 - 2 / (exp(z) ** 2 + 1),
            "floor": lambda: self._floor(z),
            "ceil": lambda: -self._floor(-z),
        }
        return _limited(self._atom(name, z) if name not in unary else unary[name]())

    def _atom(self, function: str, argument: Ratio, index: int = 1) -> Ratio:
        if argument.top.is_zero() and function in _AT_ZERO:
            return _ONE * _AT_ZERO[function]
        if function in ("erf", "atan") and argument.top.leading_coefficient() < 0:
            return -self._atom(function, -argument)
        atom = Atom(function, argument, argument, index)
        for place, known in self.atoms.items():
            if known == atom:
                return Ratio.of(_RING.gen(place))
        inside = self.text(argument)
        name = {"pi": "pi", "root": f"sqrt({inside})" if index == 2 else f"({inside})^(1/{index})"}
        variable = self.variable(name.get(function, f"{function}({inside})"), atom.image(Bounds()))
        self.atoms[len(self.bounds) - 1] = atom
        return variable

    def text(self, term: Ratio) -> str:
        """In the claim language, and factored.

        >>> terms = Terms()
        >>> h = terms.variable("h", Bounds())
        >>> terms.text(h / (2 - 2 * terms.exp(-h)))
        'h/(2*(1 - exp(-h)))'
        """
        (first, above), (second, below) = self._factors(term.top), self._factors(term.bottom)
        number = first / second
        above = [str(abs(number.p))] * (abs(number.p) != 1 or not above) + above
        below = [str(number.q)] * (number.q != 1) + below
        top, bottom = ("-" if number < 0 else "") + "*".join(above), "*".join(below)
        if below:
            return f"{top}/({bottom})" if len(below) > 1 else f"{top}/{bottom}"
        is_one_sum = len(above) == 1 and number == 1 and len(term.top) > 1 and top[-1] == ")"
        return top[1:-1] if is_one_sum else top

    def _factors(self, polynomial: Polynomial) -> tuple[fmpq, list[str]]:
        number, factors = factors_of(polynomial)
        texts = []
        for factor, power in sorted(factors, key=lambda pair: len(pair[0])):
            terms = sorted(factor.terms(), key=lambda term: sum(term[0]))
            sign = 1 if terms[0][1] > 0 else -1
            number *= sign**power
            parts = [self._monomial(powers, sign * weight) for powers, weight in terms]
            text = " + ".join(parts).replace("+ -", "- ")
            text = f"({text})" if len(parts) > 1 else text
            texts.append(text if power == 1 else f"{_as_base(text)}^{power}")
        return number, texts

    def _monomial(self, powers: Sequence[int], weight: fmpq) -> str:
        named = [(self.names[index], power) for index, power in enumerate(powers) if power]
        parts = [name if power == 1 else f"{_as_base(name)}^{power}" for name, power in named]
        if abs(weight) != 1 or not parts:
            parts.insert(0, str(abs(weight)))
        return ("-" if weight < 0 else "") + "*".join(parts)


def _as_base(text: str) -> str:
    return f"({text})" if ")^(1/" in text else text


def _limited(term: Ratio) -> Ratio:
    for part in (term.top, term.bottom):
        bits = max((number.height_bits() for number in part.coeffs()), default=0)
        if len(part) > _MAX_TERMS or part.total_degree() > _MAX_DEGREE or bits > _MAX_BITS:
            raise TooLargeError
    return term
