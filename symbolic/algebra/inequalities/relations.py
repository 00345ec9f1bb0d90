"""Removing atoms by the algebra that they obey: exp(a + b) = exp(a) exp(b), sqrt(u)^2 = u."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from math import prod

from flint import fmpq, fmpq_mat

from kinverify.symbolic.algebra.inequalities.bernstein import Inequality
from kinverify.symbolic.algebra.inequalities.bounds import Bounds
from kinverify.symbolic.algebra.inequalities.cells import MAX_TERMS, Cell
from kinverify.symbolic.algebra.inequalities.coordinates import solved_for
from kinverify.symbolic.algebra.inequalities.envelopes import Atom
from kinverify.symbolic.algebra.inequalities.memory import factors_of
from kinverify.symbolic.algebra.ratios import (
    Polynomial,
    Ratio,
    TooLargeError,
    coefficients,
    variables_of,
)

# Exponentials become powers of one variable, of at most this degree.
_MAX_POWER = 64
# Whole numbers are split into primes up to this size, and what is left counts as one more.
_TRIAL_BITS = 16


def with_related_atoms_merged(cell: Cell) -> Cell | None:
    """One exponential, logarithm or angle in terms of the others."""
    return _with_exponentials_merged(cell) or _with_logs_merged(cell) or _with_angles_merged(cell)


def _with_exponentials_merged(cell: Cell) -> Cell | None:
    for target, weights in _dependencies(cell, ("exp",), _monomials):
        if max((abs(one.p) * one.q for one in weights.values()), default=0) > _MAX_POWER:
            continue
        value = cell.variable(target) ** 0
        for index, weight in weights.items():
            if weight.q > 1:
                finer = cell.atoms[index].scaled(1 / fmpq(weight.q))
                cell = cell.substituted(index, cell.variable(index) ** int(weight.q))
                cell = cell.with_atom(index, finer).within(index, finer.image(Bounds()))
            value *= cell.variable(index) ** int(weight.p)
        return _replaced(cell, target, value)
    return None


def _with_logs_merged(cell: Cell) -> Cell | None:
    for target, weights in _dependencies(cell, ("log",), _multiplicities):
        terms = (cell.variable(index) * weight for index, weight in weights.items())
        return _replaced(cell, target, sum(terms, 0 * cell.variable(target)))
    return None


def _replaced(cell: Cell, index: int, value: Ratio) -> Cell:
    return cell.substituted(index, value).with_atom(index, None)


def _complexity(argument: Ratio) -> tuple[int, int, fmpq]:
    return argument.size, argument.top.total_degree(), abs(argument.top.leading_coefficient())


def _monomials(ratios: Sequence[Ratio]) -> list[dict[object, fmpq]]:
    """Coordinates in which sums of the quotients are sums of vectors."""
    bottom = reduce(lambda a, b: a * (b / a.gcd(b)), (ratio.bottom for ratio in ratios))
    return [(ratio.top * (bottom / ratio.bottom)).to_dict() for ratio in ratios]


def _factors(ratio: Ratio) -> dict[str, tuple[Ratio, int]]:
    """Its irreducible factors and primes, with their powers. The sign is left out."""
    (top, above), (bottom, below) = factors_of(ratio.top), factors_of(ratio.bottom)
    number = abs(top / bottom) or fmpq(1)
    return {
        str(factor): (Ratio.of(ratio.top**0 * factor), sign * int(power))
        for sign, factors, whole in ((1, above, number.p), (-1, below, number.q))
        for factor, power in (*factors, *whole.factor_smooth(_TRIAL_BITS))
    }


def _multiplicities(ratios: Sequence[Ratio]) -> list[dict[object, fmpq]]:
    """Coordinates in which products of the quotients, up to sign, are sums of vectors."""
    return [{key: fmpq(power) for key, (_, power) in _factors(one).items()} for one in ratios]


def _dependencies(
    cell: Cell,
    functions: Sequence[str],
    coordinates: Callable[[Sequence[Ratio]], list[dict[object, fmpq]]],
) -> Iterator[tuple[int, dict[int, fmpq]]]:
    """Each atom whose argument is a combination of those of simpler ones, with the weights."""
    members = [index for index, atom in cell.atoms.items() if atom.function in functions]
    if not members:
        return
    members.sort(key=lambda index: _complexity(cell.atoms[index].argument))
    vectors = coordinates([cell.atoms[index].argument for index in members])
    keys = list(dict.fromkeys(key for vector in vectors for key in vector)) or [None]
    rows = [[vector.get(key, 0) for vector in vectors] for key in keys]
    echelon, rank = fmpq_mat(rows).rref()
    basis: list[int] = []
    for column, member in enumerate(members):
        if len(basis) < rank and echelon[len(basis), column] != 0:
            basis.append(member)
        else:
            weights = {index: echelon[row, column] for row, index in enumerate(basis)}
            weights = {index: weight for index, weight in weights.items() if weight != 0}
            if member not in cell.beneath(weights):
                yield member, weights


def _with_angles_merged(cell: Cell) -> Cell | None:
    """sin(a + b) and cos(2a) by the addition formulas, and then cos^2 as 1 - sin^2."""
    for target, weights in _dependencies(cell, ("sin", "cos"), _monomials):
        function = cell.atoms[target].function
        if list(weights.values()) == [1] and cell.atoms[min(weights)].function != function:
            cosine, sine = sorted((target, *weights), key=lambda one: cell.atoms[one].function)
            reduced = _with_power_reduced(cell, cosine, 2, 1 - cell.variable(sine) ** 2)
            if reduced is not None:
                return reduced
        elif all(weight.q == 1 and abs(weight) <= 8 for weight in weights.values()):
            x, y = cell.variable(target) ** 0, 0 * cell.variable(target)
            for index, weight in weights.items():
                cell, c = _with_atom(cell, replace(cell.atoms[index], function="cos"))
                cell, s = _with_atom(cell, replace(cell.atoms[index], function="sin"))
                for _ in range(abs(int(weight))):
                    turn = s if weight > 0 else -s
                    x, y = x * c - y * turn, y * c + x * turn
            return _replaced(cell, target, y if function == "sin" else x)
    return None


def _with_atom(cell: Cell, atom: Atom) -> tuple[Cell, Ratio]:
    for index, known in cell.atoms.items():
        if replace(known, written=atom.written) == atom:
            return cell, cell.variable(index)
    index = cell.unused_index()
    return cell.with_atom(index, atom).within(index, atom.image(Bounds())), cell.variable(index)


def _with_power_reduced(cell: Cell, index: int, power: int, value: Ratio) -> Cell | None:
    """With a value for this power of a variable. None if no such power is there."""
    inequalities = cell.goal, *cell.facts
    if all(one.polynomial.degrees()[index] < power for one in inequalities):
        return None

    def reduced(one: Inequality) -> Inequality:
        terms = (
            Ratio.of(part) * value ** (k // power) * cell.variable(index) ** (k % power)
            for k, part in enumerate(coefficients(one.polynomial, index))
        )
        return cell.inequality(sum(terms, 0 * value), one.strict)

    goal, *facts = map(reduced, inequalities)
    return replace(cell, goal=goal, facts=tuple(facts))


def by_the_sign_inside_abs(cell: Cell) -> list[Cell] | None:
    for index, atom in cell.atoms.items():
        if atom.function == "abs":
            inside = atom.argument
            if sign := cell.ratio_sign(inside).sign:
                return [_replaced(cell, index, sign * inside)]
            return [
                _replaced(cell, index, value).assuming(cell.inequality(value, strict))
                for value, strict in ((inside, False), (-inside, True))
            ]
    return None


def with_simpler_roots(cell: Cell) -> list[Cell] | None:
    changes = _powers_reduced, _powers_taken_out, _facts_squared, _split_over_factors
    return _first_change(cell, changes, _roots(cell))


def without_a_root(cell: Cell) -> list[Cell] | None:
    # A constant root is enclosed narrowly, which serves unless equality holds somewhere.
    varying = [index for index in _roots(cell) if cell.atoms[index].argument.variables]
    return _first_change(cell, (_root_as_variable, squared), varying)


def _roots(cell: Cell) -> list[int]:
    return [index for index, atom in cell.atoms.items() if atom.function == "root"]


def _first_change(
    cell: Cell, changes: Iterable[Callable[[Cell, int], list[Cell] | None]], roots: list[int]
) -> list[Cell] | None:
    return next(filter(None, (change(cell, index) for change in changes for index in roots)), None)


def _split_over_factors(cell: Cell, index: int) -> list[Cell] | None:
    """sqrt(6 x) = sqrt(2) sqrt(3) sqrt(x), if another root has a factor in common with it."""
    atom, one = cell.atoms[index], cell.variable(index) ** 0
    factors = _factors(atom.argument)
    others = (cell.atoms[other] for other in _roots(cell) if other != index)
    shared = [_factors(other.argument) for other in others if other.index == atom.index]
    if not any(factors.keys() & other.keys() for other in shared):
        return None
    for other in _roots(cell):
        if other < index and replace(cell.atoms[other], written=atom.written) == atom:
            return [_replaced(cell, index, cell.variable(other))]
    signs = [cell.ratio_sign(factor) for factor, _ in factors.values()]
    if not all(sign.strict for sign in signs) or [power for _, power in factors.values()] == [1]:
        return None
    if cell.ratio_sign(atom.argument).sign <= 0:
        return None
    for (factor, power), (sign, _) in zip(factors.values(), signs, strict=True):
        cell, root = _with_atom(cell, replace(atom, argument=sign * factor))
        one *= root**power
    return [_replaced(cell, index, one)]


def _powers_reduced(cell: Cell, index: int) -> list[Cell] | None:
    atom = cell.atoms[index]
    reduced = _with_power_reduced(cell, index, atom.index, atom.argument)
    return None if reduced is None else [reduced]


def _powers_taken_out(cell: Cell, index: int) -> list[Cell] | None:
    """sqrt(x^2 y) = x sqrt(y) where x > 0, and sqrt(x^2) = |x|."""
    atom = cell.atoms[index]
    one, outside, signed = atom.argument**0, [], []
    for side, part in ((1, atom.argument.top), (-1, atom.argument.bottom)):
        for factor, power in factors_of(part)[1]:
            whole = Ratio.of(factor) ** (side * (power // atom.index))
            outside.append(whole)
            if (own := cell.ratio_sign(whole)).strict:
                signed.append(own.sign * whole)
    everything, known = prod(outside, start=one), prod(signed, start=one)
    rest = (atom.argument / everything**atom.index).constant
    if rest is not None and rest > 0 and everything not in (known, -known):
        cell, known = _with_atom(cell, Atom("abs", everything, everything))
        inside = one * rest
    elif known == one:
        return None
    else:
        inside = atom.argument / known**atom.index
    if (exact := exact_root(inside.constant, atom.index)) is not None:
        return [_replaced(cell, index, known * exact)]
    changed = cell.substituted(index, known * cell.variable(index))
    smaller = replace(atom, argument=inside)
    return [changed.with_atom(index, smaller).within(index, atom.image(Bounds()))]


def exact_root(number: fmpq | None, index: int) -> fmpq | None:
    if number is None or number < 0:
        return None
    root = fmpq(number.p.root(index), number.q.root(index))
    return root if root**index == number else None


def _parts(cell: Cell, index: int, polynomial: Polynomial) -> tuple[Polynomial, Polynomial, Ratio]:
    """a, b and a^2 - b^2 u, where the polynomial is a + b sqrt(u)."""
    if len(polynomial) ** 2 > 20 * MAX_TERMS:
        raise TooLargeError
    a, b = coefficients(polynomial, index)
    return a, b, Ratio.of(a * a) - Ratio.of(b * b) * cell.atoms[index].argument


def _facts_squared(cell: Cell, index: int) -> list[Cell] | None:
    """h sqrt(M) < 1 as h^2 M < 1, if the root is in no other place."""
    atom = cell.atoms[index]
    if atom.index != 2 or index in cell.in_goal | cell.in_arguments:
        return None
    facts = [cell.inequality(atom.argument, False)]
    for polynomial, strict in cell.facts:
        if index not in variables_of(polynomial):
            facts.append(Inequality(polynomial, strict))
            continue
        a, b, difference = _parts(cell, index, polynomial)
        if cell.sign(-b).sign > 0:
            facts += Inequality(a, strict), cell.inequality(difference, strict)
        elif cell.sign(-a) == (1, True):
            facts += Inequality(b, True), cell.inequality(-difference, strict)
        else:
            return None
    return [replace(cell, facts=tuple(facts))]


def _root_as_variable(cell: Cell, index: int) -> list[Cell] | None:
    """M = r^2 in place of r = sqrt(M), unless a square root of a sum is better squared."""
    atom = cell.atoms[index]
    if atom.argument.size > 2 and atom.index == 2 and index in cell.in_goal - cell.in_arguments:
        return None
    for variable in sorted(atom.argument.variables - set(cell.atoms), key=cell.is_shared):
        value = solved_for(cell, atom.argument, cell.variable(index) ** atom.index, variable)
        if value is not None:
            freed = cell.with_atom(index, None).ends_as_facts(variable)
            return [freed.substituted(variable, value)]
    return None


def squared(cell: Cell, index: int) -> list[Cell] | None:
    """The goal a + b sqrt(u) >= 0, by the signs of a, b and a^2 - b^2 u."""
    atom = cell.atoms[index]
    if atom.index != 2 or index in cell.in_arguments:
        return None
    if (reduced := _powers_reduced(cell, index)) is not None:
        return reduced
    if index not in cell.in_goal:
        return _facts_squared(cell, index)
    polynomial, strict = cell.goal
    a, b, difference = _parts(cell, index, polynomial)
    cell, sign = cell.assuming(cell.inequality(atom.argument, False)), cell.sign(b).sign
    cases = []
    if sign >= 0:
        rising = cell.assuming(Inequality(b, False), Inequality(-a, not strict))
        cases.append(replace(rising, goal=cell.inequality(-difference, strict)))
    if sign <= 0:
        falling = cell.assuming(Inequality(-b, sign == 0))
        goals = Inequality(a, strict), cell.inequality(difference, strict)
        cases += (replace(falling, goal=goal) for goal in goals)
    return cases
