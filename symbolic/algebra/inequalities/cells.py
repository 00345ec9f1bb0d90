"""One inequality to be shown on one region, and the changes that leave its truth as it is."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import gcd

from flint import fmpq

from kinverify.symbolic.algebra.inequalities.bernstein import Inequality, evident_sign, range_of
from kinverify.symbolic.algebra.inequalities.bounds import Bounds, Sign
from kinverify.symbolic.algebra.inequalities.envelopes import Atom
from kinverify.symbolic.algebra.inequalities.memory import factors_of
from kinverify.symbolic.algebra.ratios import (
    Polynomial,
    Ratio,
    TooLargeError,
    cleared,
    coefficients,
    variables_of,
)

# Past these, one call to flint could overrun the time budget.
MAX_TERMS = 20_000
MAX_DEGREE = 400


@dataclass(frozen=True)
class Cell:
    """The goal holds at each point within the bounds at which the facts hold.

    There each atom has its true value, its argument is defined, and its bounds follow from that.
    """

    goal: Inequality
    facts: tuple[Inequality, ...]
    bounds: Mapping[int, Bounds]
    atoms: Mapping[int, Atom]

    def variable(self, index: int) -> Ratio:
        return Ratio.of(self.goal.polynomial.context().gen(index))

    def beneath(self, variables: Iterable[int]) -> set[int]:
        """These variables, and all in the arguments of those that are atoms."""
        pending, found = set(variables), set[int]()
        while pending:
            found.add(index := pending.pop())
            if index in self.atoms:
                pending |= self.atoms[index].argument.variables - found
        return found

    @cached_property
    def in_goal(self) -> set[int]:
        return variables_of(self.goal.polynomial)

    @cached_property
    def in_facts(self) -> set[int]:
        return set[int]().union(*(variables_of(fact.polynomial) for fact in self.facts))

    @cached_property
    def in_arguments(self) -> set[int]:
        return set[int]().union(*(atom.argument.variables for atom in self.atoms.values()))

    def is_free(self, index: int) -> bool:
        """Whether a variable is neither an atom nor inside one."""
        return index not in self.atoms and index not in self.in_arguments

    def is_shared(self, index: int) -> bool:
        """Whether a variable is inside more than one atom."""
        return sum(index in atom.argument.variables for atom in self.atoms.values()) > 1

    def unused_index(self) -> int:
        used = {*self.atoms, *self.in_arguments, *self.in_goal, *self.in_facts}
        unused = set(range(len(self.goal.polynomial.degrees()))) - used
        if not unused:
            raise TooLargeError
        return max(unused)

    def sign(self, polynomial: Polynomial) -> Sign:
        """The sign that its factors show, by their coefficients or by being facts."""
        constant, factors = factors_of(polynomial)
        sign, strict = (-1 if constant < 0 else 1), constant != 0
        for factor, power in factors:
            own = self._factor_sign(factor)
            sign, strict = sign * (own.sign if power % 2 else 1), strict and own.strict
        return Sign(sign, strict and sign != 0)

    def _factor_sign(self, factor: Polynomial) -> Sign:
        own = evident_sign(factor, self.bounds)
        for known, strict in () if own.strict else self.facts:
            scale = known.leading_coefficient() / factor.leading_coefficient()
            if scale != 0 and known == factor * scale and (strict or not own.sign):
                return Sign(1 if scale > 0 else -1, strict)
        return own

    def ratio_sign(self, ratio: Ratio) -> Sign:
        top, bottom = self.sign(ratio.top), self.sign(ratio.bottom)
        return Sign(top.sign * bottom.sign, top.strict and bottom.sign != 0)

    def inequality(self, ratio: Ratio, strict: bool) -> Inequality:
        """The sign of a quotient whose denominator is not 0, as that of a polynomial."""
        return Inequality(ratio.top * (self.sign(ratio.bottom).sign or ratio.bottom), strict)

    def assuming(self, *facts: Inequality) -> "Cell":
        return replace(self, facts=(*self.facts, *facts))

    def within(self, index: int, bounds: Bounds) -> "Cell":
        return replace(self, bounds={**self.bounds, index: bounds})

    def with_atom(self, index: int, atom: Atom | None) -> "Cell":
        """With None, the variable keeps its bounds and forgets what it stands for."""
        atoms = {**self.atoms, index: atom}
        return replace(self, atoms={key: one for key, one in atoms.items() if one is not None})

    def substituted(self, index: int, value: Ratio) -> "Cell":
        """The value's denominator must not be 0. If it holds the variable, that is a new one."""
        sign = self.sign(value.bottom).sign if index not in variables_of(value.bottom) else 0
        if sign < 0:
            value = Ratio(-value.top, -value.bottom)

        def changed(inequality: Inequality) -> Inequality:
            degree = int(inequality.polynomial.degrees()[index])
            if degree <= 0:
                return inequality
            if degree * max(value.top.total_degree(), value.bottom.total_degree()) > MAX_DEGREE:
                raise TooLargeError
            # An even power of the denominator is positive, whatever its sign.
            degree += 0 if sign else degree % 2
            result = cleared(inequality.polynomial, index, value, degree)
            return Inequality(result, inequality.strict)

        atoms = {
            key: replace(atom, argument=atom.argument.substituted(index, value))
            for key, atom in self.atoms.items()
        }
        return Cell(changed(self.goal), tuple(map(changed, self.facts)), self.bounds, atoms)

    def ends_as_facts(self, index: int) -> "Cell":
        """The same cell, with the bounds of a variable among its facts."""
        variable, bounds = self.variable(index).top, self.bounds[index]
        ends = [
            Inequality(sign * variable - side.low, side.low_is_open)
            for sign, side in ((1, bounds), (-1, -bounds))
            if side.low is not None
        ]
        return self.assuming(*ends).within(index, Bounds())

    def simplified(self) -> "Cell | None":
        """Without factors of known sign, unused atoms and idle facts. None if it is proved."""
        if self.goal.polynomial.is_zero() and not self.goal.strict:
            return None
        cell: Cell | None = self
        previous = None
        while cell is not None and cell.bounds != previous:
            previous = cell.bounds
            if any(bounds.is_empty for bounds in previous.values()):
                return None
            cell = cell._at_fixed_values()._with_bounded_atoms()._with_plain_facts()
        if cell is None:
            return None
        polynomial, strict = cell.goal
        if len(polynomial) > MAX_TERMS or max(polynomial.degrees()) > MAX_DEGREE:
            raise TooLargeError
        constant, factors = factors_of(polynomial)
        rest = 0 * polynomial + _sign_of(constant)
        for factor, power in factors:
            own = cell._factor_sign(factor)
            if own.strict or (not strict and own.sign):
                rest *= own.sign**power
            elif power % 2 or strict:
                rest *= factor ** (2 - power % 2)
        if rest.is_one() or (rest.is_zero() and not strict):
            return None
        return replace(cell, goal=Inequality(rest, strict)).with_live_atoms()

    def with_live_atoms(self) -> "Cell":
        """An atom of some other formula may be undefined here, so no rule may draw on it."""
        live = self.beneath(self.in_goal | self.in_facts)
        return replace(self, atoms={key: one for key, one in self.atoms.items() if key in live})

    def _at_fixed_values(self) -> "Cell":
        cell = self
        for index in self.beneath(self.in_goal | self.in_facts):
            if self.bounds[index].width == 0:
                cell = cell.substituted(index, cell.variable(index).like(self.bounds[index].low))
        return cell

    def _with_bounded_atoms(self) -> "Cell":
        cell = self
        for index, atom in self.atoms.items():
            argument = range_of(atom.argument, cell.bounds)
            if not argument.sign.strict and (own := cell.ratio_sign(atom.argument)).sign:
                half = Bounds(fmpq(0), low_is_open=own.strict)
                argument &= half if own.sign > 0 else -half
            cell = cell.within(index, cell.bounds[index] & atom.image(argument))
        return cell

    def _with_plain_facts(self) -> "Cell | None":
        """A fact that is linear in one variable becomes its bound. None if one cannot hold."""
        bounds, kept = dict(self.bounds), list[Inequality]()
        for polynomial, strict in self.facts:
            constant, factors = factors_of(polynomial)
            rest = 0 * polynomial + _sign_of(constant)
            for factor, power in factors:
                own = evident_sign(factor, bounds)
                if own.strict:
                    rest *= own.sign**power
                elif strict and own.sign and len(factors) > 1:
                    rest *= own.sign**power
                    kept.append(Inequality(own.sign * factor, True))
                else:
                    rest *= factor ** (2 - power % 2)
            if rest.is_constant():
                if rest.is_one() or (rest.is_zero() and not strict):
                    continue
                return None
            own = evident_sign(rest, bounds)
            if own.sign < 0 and strict:
                return None
            (index, *others) = variables_of(rest)
            if not others and rest.total_degree() == 1 and index not in self.atoms:
                start, slope = (Ratio.of(part) for part in coefficients(rest, index))
                rises = rest.leading_coefficient() > 0
                side = Bounds((start / (-slope if rises else slope)).constant, low_is_open=strict)
                bounds[index] &= side if rises else -side
            elif (own.sign <= 0 or strict) and (rest, strict) not in kept:
                kept.append(Inequality(rest, strict))
        return replace(self, facts=tuple(kept), bounds=bounds)

    def deflated(self) -> "list[Cell] | None":
        """With x for x^k, if a variable of one sign has only such powers."""
        polynomials = [one.polynomial for one in (self.goal, *self.facts)]
        strides = [1] * len(self.goal.polynomial.degrees())
        cell, each = self, [one.deflation()[1] for one in polynomials if not one.is_constant()]
        for index in filter(self.is_free, self.in_goal | self.in_facts):
            stride, bounds = gcd(*(int(one[index]) for one in each)), self.bounds[index]
            if stride > 1 and bounds.sign.sign > 0:
                strides[index] = stride
                low, high = (end and end**stride for end in (bounds.low, bounds.high))
                cell = cell.within(index, replace(bounds, low=low, high=high))
        if max(strides) == 1:
            return None
        goal, *facts = (
            Inequality(polynomial.deflate(strides), strict)
            for polynomial, strict in (self.goal, *self.facts)
        )
        return [replace(cell, goal=goal, facts=tuple(facts))]


def _sign_of(number: fmpq) -> int:
    return int(number > 0) - int(number < 0)
