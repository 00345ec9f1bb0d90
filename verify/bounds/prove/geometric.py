"""Reading a claim as `quantity <= C rho^n`, however the bound is written."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from math import factorial
from typing import NamedTuple

from kinverify.model.formulas import (
    ONE,
    TWO,
    ZERO,
    Apply,
    Comparison,
    Formula,
    Name,
    Number,
    Override,
    walk,
)
from kinverify.symbolic.algebra.inequalities.terms import Terms
from kinverify.symbolic.algebra.ratios import Ratio
from kinverify.verify.bounds.problem import Problem, quantity_of
from kinverify.verify.bounds.prove.translation import Translation
from kinverify.verify.bounds.solving import Layer, minus, replaced, unwrapped

# The quantities that a norm of the gap bounds from above.
GAP_QUANTITIES = frozenset({"contraction", "w2", "rate", "spectral_radius"})
_HALF = Number(Fraction(1, 2))


class Isolated(NamedTuple):
    """The comparison follows from `call <= bound`, and from these formulas being positive."""

    call: Override
    bound: Formula
    positive: list[Formula]
    # Whether the quantity itself must not be 0, for the comparison to be defined.
    has_logarithm: bool


def isolated(translation: Translation, link: Comparison) -> Isolated | None:
    """Undo the rising operations around the one quantity that a comparison bounds from above."""
    problem = translation.problem

    def has_it(formula: Formula) -> bool:
        formula = problem.meaning(formula)
        if call := quantity_of(problem, formula):
            return call.quantity in GAP_QUANTITIES and not _is_the_gap(translation, call)
        return isinstance(formula, Apply) and any(map(has_it, formula.arguments))

    quantity = partial(quantity_of, problem)
    found = unwrapped(problem, link.left, link.right, lambda one: bool(quantity(one)), has_it)
    if link.relation not in ("<", "<=") or found is None or not (call := quantity(found.part)):
        return None
    bound, is_below = found.other_side, found.is_on_the_left
    positive, outside = [], set[str]()
    for layer in found.layers:
        # Under a root or a logarithm only products and powers may follow, which keep their sign.
        if layer.operator in ("+", "neg", "log") and outside & {"^", "sqrt", "log"}:
            return None
        outside.add(layer.operator)
        if layer.operator == "sqrt" or (layer.operator, layer.others) == ("^", (_HALF,)):
            # Undone as a plain square, it would let the bound be negative: see `geometric`.
            layer = Layer("^", layer.place, (Apply("/", (ONE, TWO)),), layer.inner)
        match layer:
            case ("*", _, (factor,), _) | ("/" | "^", 0, (factor,), _):
                positive.append(factor)
            case "neg", _, _, _:
                is_below = not is_below
            case "/" | "^" | "exp" | "abs", _, _, _:
                return None
        if (undone := layer.undone(bound)) is None:
            return None
        bound = undone
    return Isolated(call, bound, positive, "log" in outside) if is_below else None


def _is_the_gap(translation: Translation, call: Override) -> bool:
    n = dict(call.settings).get("n")
    is_at_the_start = call.quantity == "w2" and n and translation.number(n).constant == 0
    return bool(is_at_the_start) or call.quantity == "gap_norm"


class _Factor(NamedTuple):
    """base^(first + slope (n - 1)), where a base of None is e."""

    base: Ratio | None
    first: Ratio
    slope: Ratio


@dataclass(frozen=True)
class Geometric:
    """A bound that is its first value times its ratio^(n - 1). Neither need be free of n."""

    terms: Terms
    factors: tuple[_Factor, ...]

    def value(self, n: int, power: int, order: int | None = None) -> Ratio:
        """A power of the bound at n = 0 or 1: see `_product` for the order."""
        exponents = [power * (one.first + (n - 1) * one.slope) for one in self.factors]
        return self._product(exponents, order)

    def ratio(self, power: int, order: int | None = None) -> Ratio:
        return self._product([power * one.slope for one in self.factors], order)

    def log_ratio(self) -> Ratio:
        moving = (one for one in self.factors if one.slope.constant != 0)
        logs = (one.slope * (1 if one.base is None else self.terms.log(one.base)) for one in moving)
        return sum(logs, self.terms.number(0))

    def per_step(self) -> "Geometric":
        """The geometric sequence whose ratio is this bound."""
        return replace(self, factors=tuple(one._replace(slope=one.first) for one in self.factors))

    def spread_over(self, n: Ratio) -> "Geometric":
        """A constant bound on n steps, as the n-th power of a bound on one."""
        shares = (_Factor(base, first / n, first / n) for base, first, _ in self.factors)
        return replace(self, factors=tuple(shares))

    def over_the_root_of(self, square: Ratio, strict: bool) -> "Geometric":
        """The bound for each unit of a length. Where that is 0, so is what is bounded."""
        one = square**0
        length = _Factor(square, one / 2, 0 * one)
        if length in self.factors and not strict:
            place = self.factors.index(length)
            return replace(self, factors=self.factors[:place] + self.factors[place + 1 :])
        if strict:
            self.terms.require(square, ">")
        return replace(self, factors=(*self.factors, length._replace(base=1 / square)))

    @property
    def is_constant(self) -> bool:
        return all(one.slope.constant == 0 for one in self.factors)

    @property
    def orders(self) -> list[int | None]:
        """The ways to treat its exponential, the cheapest first."""
        return [1, 3, None] if any(one.base is None for one in self.factors) else [None]

    def _product(self, exponents: list[Ratio], order: int | None) -> Ratio:
        """With an odd order, exp gives way to that Taylor polynomial, which lies below it."""
        product, exponent = self.terms.number(1), self.terms.number(0)
        for (base, _, _), power in zip(self.factors, exponents, strict=True):
            if base is None:
                exponent += power
            else:
                product *= self.terms.to_the(base, power)
        if order is None:
            return product * self.terms.exp(exponent)
        return product * sum(exponent**k / factorial(k) for k in range(order + 1))


def lower_parts(
    translation: Translation, bound: Formula
) -> Iterator[tuple[Formula, list[Formula]]]:
    """Formulas that are at most the bound, each with others that must not be negative for that.

    They are the bound with the decay that a hypothesis pays for, itself, and each term of a sum.
    """
    for decay, time in _decays(translation.problem):
        yield Apply("*", (bound, decay)), [time]
    yield bound, []
    bound = translation.problem.meaning(bound)
    if isinstance(bound, Apply) and bound.operator in ("+", "max"):
        for index, part in enumerate(bound.arguments):
            if "n" in translation.problem.reach([part]):
                others = [*bound.arguments[:index], *bound.arguments[index + 1 :]]
                # Of a maximum, the others need only exist.
                sizes: list[Formula] = [Apply("abs", (other,)) for other in others]
                yield part, others if bound.operator == "+" else sizes


def _decays(problem: Problem) -> Iterator[tuple[Formula, Formula]]:
    """If `K log(X) <= n` with K > 0, then `X exp(-n/K)` is at most 1. Each of those, with its K.

    It is written as exp((left - right)/K), which is at most 1 whatever the form of the sides.
    """
    links = [*problem.hypotheses]
    links += problem.spans["n"].conditions("n") if "n" in problem.spans else ()
    match problem.definitions.get("n"):
        case Apply("ceil", (least,)):
            links.append(Comparison(least, "<=", Name("n")))
    for link in links:
        if link.relation not in ("<", "<=") or "n" not in problem.reach([link.right]):
            continue
        left = problem.meaning(link.left)
        for log in (one for one in walk(left) if isinstance(one, Apply) and one.operator == "log"):
            time = minus(*(replaced(left, log, value) for value in (ONE, ZERO)))
            exponent = minus(Apply("/", (minus(left, link.right), time)), log)
            yield Apply("*", (*log.arguments, Apply("exp", (exponent,)))), time


def geometric(translation: Translation, bound: Formula, n: Ratio | None) -> Geometric:
    """Any slope gives an identity, so the guess at it needs no proof. With n None, all are 0.

    Each base is required not to be negative. A square that is free of n is a base itself.
    """
    terms, problem = translation.terms, translation.problem
    one = terms.number(1)

    def split(exponent: Formula) -> tuple[Ratio, Ratio]:
        whole = translation.number(exponent)
        if n is None or "n" not in problem.reach([exponent]):
            return whole, 0 * whole
        # The step stays as it is, even if it is defined by n.
        held = {"h": translation.number(Name("h"))} if "h" in problem.given else {}
        first, second = (
            translation.afresh(None, **held, n=one * k).number(exponent) for k in (1, 2)
        )
        return whole - (second - first) * (n - 1), second - first

    def raised(factors: list[_Factor], first: Ratio, slope: Ratio) -> list[_Factor]:
        start, rise = first.constant, slope.constant
        if start is None or rise is None or min(start, rise) < 0 or start + rise == 0:
            for factor in factors:
                terms.require(factor.base or one, ">")
        return [
            _Factor(base, own * first, own * slope + own_slope * first)
            for base, own, own_slope in factors
        ]

    def read(formula: Formula) -> list[_Factor]:
        match formula := problem.meaning(formula):
            case Apply("*", (first, second)):
                return read(first) + read(second)
            case Apply("/", (first, second)):
                return read(first) + raised(read(second), -one, 0 * one)
            case Apply("sqrt", (inner,)):
                return raised(read(inner), one / 2, 0 * one)
            case Apply("exp", (inner,)):
                return [_Factor(None, *split(inner))]
            case Apply("^", (base, Number(2))) if "n" not in problem.reach([base]):
                return [_Factor(translation.number(formula), one, 0 * one)]
            case Apply("^", (base, exponent)):
                factors, (first_power, slope) = read(base), split(exponent)
                if slope.constant == 0 or all(one.slope.constant == 0 for one in factors):
                    return raised(factors, first_power, slope)
        if (call := quantity_of(problem, formula)) and _is_the_gap(translation, call):
            return [_Factor(translation.gap_squared(call), one / 2, 0 * one)]
        terms.require(value := translation.number(formula), ">=")
        return [_Factor(value, one, 0 * one)]

    return Geometric(terms, tuple(read(bound)))
