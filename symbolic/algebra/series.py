"""Taylor expansions in the step size h, taken exactly."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, dropwhile, islice

import numpy as np
import sympy

from kinverify.symbolic.algebra.factoring import written
from kinverify.symbolic.algebra.ratios import Polynomial, Ratio
from kinverify.symbolic.algebra.zero_test import Definitions, Field
from kinverify.symbolic.errors import ExpansionError
from kinverify.symbolic.symbols import GAMMA, Expression, H


def taylor(expression: Expression, definitions: Definitions, terms: int) -> list[Expression]:
    """The first coefficients of a rational function of h, and of exponentials of multiples of h.

    >>> taylor((1 - sympy.exp(-GAMMA * H)) / H, {}, 3)
    [gamma, -gamma**2/2, gamma**3/6]
    """
    field = Field([expression, H, GAMMA], definitions)
    rates = [one.exp / H for one in field.variables if isinstance(one, sympy.exp) and one.has(H)]
    if any(not (rate / GAMMA).is_Rational for rate in rates):
        field = Field([expression, H, GAMMA, *rates], definitions)
    value, expander = field.value(expression), _TaylorExpander.of(field)
    by_entry = [expander.quotient(entry, terms) for entry in np.ravel(value)]
    by_power = np.array(by_entry).T.reshape(terms, *np.shape(value))
    return [written(field, coefficient) for coefficient in by_power]


def taylor_polynomial(expression: Expression, terms: int) -> Expression:
    first, *rest = taylor(expression, {}, terms)
    return sum((part * H**power for power, part in enumerate(rest, start=1)), first)


@dataclass(frozen=True)
class _TaylorExpander:
    h: int
    # For each variable exp(rate h): its index, and its derivative in h.
    exponentials: dict[int, Polynomial]

    @staticmethod
    def of(field: Field) -> "_TaylorExpander":
        exponentials = {}
        for index, variable in enumerate(field.variables):
            if variable != H and variable.has(H):
                rate = variable.exp / H if isinstance(variable, sympy.exp) else H
                if rate.has(H) or not rate.is_polynomial():
                    raise ExpansionError(f"cannot expand {variable} in h")
                exponentials[index] = field.polynomial(rate) * field.ring.gen(index)
        return _TaylorExpander(field.variables.index(H), exponentials)

    def coefficients(self, polynomial: Polynomial) -> Iterator[Ratio]:
        at_zero = {self.h: 0} | dict.fromkeys(self.exponentials, 1)
        for power in count(1):
            yield Ratio.of(polynomial.subs(at_zero))
            chain_rule = (polynomial.derivative(i) * rate for i, rate in self.exponentials.items())
            polynomial = sum(chain_rule, polynomial.derivative(self.h)) / power

    def quotient(self, ratio: Ratio, terms: int) -> list[Ratio]:
        numbered = enumerate(self.coefficients(ratio.bottom))
        nonzero = list(islice(dropwhile(lambda pair: pair[1].top.is_zero(), numbered), terms))
        shift, bottom = nonzero[0][0], [coefficient for _, coefficient in nonzero]
        top = list(islice(self.coefficients(ratio.top), shift + terms))
        if not all(coefficient.top.is_zero() for coefficient in top[:shift]):
            raise ExpansionError("an expansion has a pole at h = 0")
        found: list[Ratio] = []
        for rest in top[shift:]:
            for earlier, weight in zip(reversed(found), bottom[1:], strict=False):
                rest = rest - earlier * weight
            found.append(rest * bottom[0] ** -1)
        return found
