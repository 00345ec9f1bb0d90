"""The sign of a polynomial on a box, from its exact Bernstein coefficients.

Each side of the box is the image of 0 <= t <= inf under a Möbius map. Cleared of denominators, the
polynomial in the t has the Bernstein coefficients times binomials. If none is negative, nor is it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache, reduce
from itertools import product
from math import comb, lcm, prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx, fmpz, fmpz_mat, fmpz_poly

from kinverify.symbolic.algebra.inequalities.bounds import NONNEGATIVE, UNKNOWN, Bounds, Sign
from kinverify.symbolic.algebra.inequalities.memory import remembered
from kinverify.symbolic.algebra.ratios import Polynomial, Ratio, TooLargeError, variables_of

# An array of whole numbers, with an axis for each variable.
Coefficients: TypeAlias = Any
Box: TypeAlias = Mapping[int, Bounds]
# For each axis, whether its low end and its high end belong to the box.
Reached: TypeAlias = tuple[tuple[bool, bool], ...]
# (a, b, c, d) stands for (a + b t)/(c + d t).
Moebius: TypeAlias = tuple[int, int, int, int]

MAX_COEFFICIENTS = 1_000_000
# A sign that takes more coefficients than this is not looked for in passing.
_QUICK_COEFFICIENTS = 20_000
_MAX_DEPTH = 120
_HALVES: tuple[Moebius, ...] = (0, 1, 2, 1), (1, 2, 1, 0)
_TO_POWERS: Moebius = (0, 1, 1, -1)
_FROM_POWERS: Moebius = (0, 1, 1, 1)


class Outcome(Enum):
    PROVED = auto()
    # It fails somewhere. That only ends the search for a proof, and refutes no claim.
    FAILS = auto()
    OPEN = auto()


class Inequality(NamedTuple):
    """polynomial > 0 if it is strict, and otherwise polynomial >= 0."""

    polynomial: Polynomial
    strict: bool


def evident_sign(polynomial: Polynomial, box: Box) -> Sign:
    """The sign that the coefficients on the whole box show."""
    return _evident_sign(polynomial, *_sides([polynomial], box))


@remembered
def _evident_sign(polynomial: Polynomial, *sides: Bounds) -> Sign:
    if _count([polynomial]) > _QUICK_COEFFICIENTS:
        return UNKNOWN
    shown = [_sign(array, reached) for (array,), reached in _expansions([polynomial], sides)]
    if len({one.sign for one in shown}) > 1:
        return UNKNOWN
    return Sign(shown[0].sign, all(one.strict for one in shown))


def range_of(ratio: Ratio, box: Box) -> Bounds:
    """Bounds on a quotient, wherever its denominator is not 0."""
    return _range_of(ratio.top, ratio.bottom, *_sides([ratio.top, ratio.bottom], box))


@remembered
def _range_of(numerator: Polynomial, denominator: Polynomial, *sides: Bounds) -> Bounds:
    if _count([numerator, denominator]) > _QUICK_COEFFICIENTS:
        return Bounds()
    parts = []
    for (top, bottom), reached in _expansions([numerator, denominator], sides):
        sign = _sign(bottom, reached).sign
        top, bottom = top * sign, bottom * sign
        parts.append(_from_below(top, bottom, reached) & -_from_below(-top, bottom, reached))
    return reduce(Bounds.__or__, parts)


def _from_below(top: Coefficients, bottom: Coefficients, reached: Reached) -> Bounds:
    counted = bottom != 0
    if not counted.any() or (top[~counted] < 0).any():
        return Bounds()
    least = min(map(fmpq, top[counted], bottom[counted]))
    return Bounds(least, low_is_open=_has_no_zero(top * least.q != bottom * least.p, reached))


def settle(
    goal: Inequality, facts: Sequence[Inequality], box: Box, spend: Callable[[int], bool]
) -> Outcome:
    """Whether the goal holds wherever the facts do. `spend` says if more work is allowed."""
    polynomials, strictness = zip(goal, *facts, strict=True)
    if _count(polynomials) > MAX_COEFFICIENTS:
        raise TooLargeError
    pending = [
        _Patch(arrays, strictness, reached, (0,) * len(reached))
        for arrays, reached in _expansions(polynomials, _sides(polynomials, box))
    ]
    # Breadth first, so that a failure shows before an edge takes all the work.
    while pending:
        patch = pending.pop(0).reduced()
        if patch is None:
            continue
        if patch.fails():
            return Outcome.FAILS
        if sum(patch.cuts) > _MAX_DEPTH or not spend(sum(one.size for one in patch.arrays)):
            return Outcome.OPEN
        pending += patch.blown_up() or patch.halved()
    return Outcome.PROVED


def _variables(polynomials: Sequence[Polynomial]) -> list[int]:
    return sorted(set[int]().union(*map(variables_of, polynomials)))


def _sides(polynomials: Sequence[Polynomial], box: Box) -> list[Bounds]:
    return [box[variable] for variable in _variables(polynomials)]


def _degrees(polynomials: Sequence[Polynomial]) -> dict[int, int]:
    each = [one.degrees() for one in polynomials]
    return {index: max(int(one[index]) for one in each) for index in _variables(polynomials)}


def _count(polynomials: Sequence[Polynomial]) -> int:
    """The coefficients; or if a degree is high, the work of the change of basis."""
    lengths = [degree + 1 for degree in _degrees(polynomials).values()]
    return max(prod(lengths), max(lengths, default=1) ** 3 // 8)


def _expansions(
    polynomials: Sequence[Polynomial], sides: Sequence[Bounds]
) -> Iterator[tuple[list[Coefficients], Reached]]:
    """The coefficients, in common degrees and units, on each part of the box between zeros."""
    degrees = _degrees(polynomials)
    names = polynomials[0].context().names()
    small = fmpq_mpoly_ctx.get([names[variable] for variable in degrees] or ["t"], "lex")
    unit = lcm(*(int(number.q) for one in polynomials for number in one.coeffs()))
    powers = []
    for polynomial in polynomials:
        array = np.full([degree + 1 for degree in degrees.values()] or [1], fmpz(0), object)
        for monomial, number in (polynomial * unit).project_to_context(small).terms():
            array[monomial] = number.p
        powers.append(array)
    sides = sides or [NONNEGATIVE]
    for part in product(*(one.split(fmpq(0)) if one.surrounds(0) else [one] for one in sides)):
        arrays, reached = powers, []
        for axis, side in enumerate(part):
            mapping, ends = _onto(side)
            arrays = [_mapped(array, axis, mapping) for array in arrays]
            reached.append(ends)
        yield arrays, tuple(reached)


def _onto(side: Bounds) -> tuple[Moebius, tuple[bool, bool]]:
    if side.low is None:
        (a, b, c, d), reached = _onto(-side)
        return (-a, -b, c, d), reached
    if side.high is None:
        return (int(side.low.p), int(side.low.q), int(side.low.q), 0), side.reached
    unit = lcm(int(side.low.q), int(side.high.q))
    return (int(side.low * unit), int(side.high * unit), unit, unit), side.reached


@lru_cache(maxsize=512)
def _matrix(degree: int, mapping: Moebius) -> fmpz_mat:
    top, bottom = fmpz_poly(list(mapping[:2])), fmpz_poly(list(mapping[2:]))
    rows = (top**power * bottom ** (degree - power) for power in range(degree + 1))
    return fmpz_mat([[row[power] for power in range(degree + 1)] for row in rows])


def _mapped(array: Coefficients, axis: int, mapping: Moebius) -> Coefficients:
    length = array.shape[axis]
    if length == 1 or mapping == (0, 1, 1, 0):
        return array
    moved = array.swapaxes(axis, -1)
    rows = fmpz_mat(array.size // length, length, moved.ravel().tolist())
    entries = np.fromiter((rows * _matrix(length - 1, mapping)).entries(), object, array.size)
    return entries.reshape(moved.shape).swapaxes(axis, -1)


def _sign(array: Coefficients, reached: Reached) -> Sign:
    positive, negative = array > 0, array < 0
    if positive.any() and negative.any():
        return UNKNOWN
    return Sign(-1 if negative.any() else 1, _has_no_zero(positive | negative, reached))


def _has_no_zero(present: Coefficients, reached: Reached) -> bool:
    """Whether, of terms of one sign, some term survives on each face that belongs to the box."""
    for axis, ends in enumerate(reached):
        if not any(ends):
            present = present.any(axis, keepdims=True)
    for axis, ends in enumerate(reached):
        if any(ends):
            present = present.take([end for end in (0, -1) if ends[end]], axis)
    return bool(present.all())


def _shows(array: Coefficients, strict: bool, reached: Reached) -> bool:
    return not (array < 0).any() and (not strict or _has_no_zero(array != 0, reached))


def _corners(array: Coefficients) -> Coefficients:
    return array[np.ix_(*([0, -1] for _ in array.shape))]


@dataclass(frozen=True)
class _Patch:
    """The goal and then the facts, on one part of the box."""

    arrays: Sequence[Coefficients]
    strictness: Sequence[bool]
    reached: Reached
    # How often each axis has been cut.
    cuts: tuple[int, ...]

    def reduced(self) -> "_Patch | None":
        """Without the facts that hold throughout. None if nothing is left to show."""
        goal, *facts = zip(self.arrays, self.strictness, strict=True)
        if _shows(*goal, self.reached):
            return None
        facts = [fact for fact in facts if not _shows(*fact, self.reached)]
        for array, strict in facts:
            if _shows(-array, not strict, self.reached) or self._follows_from(array, strict):
                return None
        if not facts:
            goal = self._trimmed(*goal), goal[1]
        arrays, strictness = zip(goal, *facts, strict=True)
        return _Patch(arrays, strictness, self.reached, self.cuts)

    def _trimmed(self, array: Coefficients, strict: bool) -> Coefficients:
        """Divided by the powers that vanish on a face, unless a zero there would matter."""
        kept = []
        for used, (low, high) in zip(np.nonzero(array), self.reached, strict=True):
            start = used.min() if len(used) and not (strict and low) else None
            kept.append(
                slice(start, used.max() + 1 if len(used) and not (strict and high) else None)
            )
        return array[tuple(kept)]

    def _follows_from(self, fact: Coefficients, strict: bool) -> bool:
        """Whether the goal exceeds a positive multiple of the fact."""
        goal, negative = self.arrays[0], fact < 0
        if goal.shape != fact.shape or not negative.any():
            return False
        weight = max(map(fmpq, goal[negative], fact[negative]))
        needs_strict = self.strictness[0] and not strict
        return weight > 0 and _shows(goal * weight.q - fact * weight.p, needs_strict, self.reached)

    def fails(self) -> bool:
        goal, *facts = self.arrays
        if not facts and not (goal < 0).any():
            return True
        inside = reduce(np.logical_and, (_corners(fact) > 0 for fact in facts), True)
        return bool(((_corners(goal) < 0) & inside).any())

    def halved(self) -> list["_Patch"]:
        axis, halves = self._axis_to_halve(), []
        low, high = self.reached[axis]
        for mapping, ends in zip(_HALVES, ((low, True), (False, high)), strict=True):
            arrays = [_mapped(array, axis, mapping) for array in self.arrays]
            halves.append(self._child(arrays, self.reached, axis, ends))
        return halves

    def _child(
        self, arrays: list[Coefficients], reached: Reached, axis: int, ends: tuple[bool, bool]
    ) -> "_Patch":
        cuts = tuple(count + (index == axis) for index, count in enumerate(self.cuts))
        return _Patch(arrays, self.strictness, (*reached[:axis], ends, *reached[axis + 1 :]), cuts)

    def _axis_to_halve(self) -> int:
        """The axis along which the lowest coefficient sags most. Floats only steer here."""
        goal = self.arrays[0]
        axes = [axis for axis, length in enumerate(goal.shape) if length > 1] or [0]
        if len(self.arrays) > 1:
            return min(axes, key=self.cuts.__getitem__)
        spare = max(0, max(number.bit_length() for number in goal.flat) - 900)
        values: Any = np.reshape([float(number >> spare) for number in goal.flat], goal.shape)
        for axis, length in enumerate(goal.shape):
            binomials = np.array([float(comb(length - 1, k)) for k in range(length)])
            values = np.moveaxis(np.moveaxis(values, axis, -1) / binomials, -1, axis)
        place = [int(index) for index in np.unravel_index(values.argmin(), values.shape)]

        def sag(axis: int) -> float:
            line = values[(*place[:axis], slice(None), *place[axis + 1 :])]
            return float(np.interp(place[axis], [0, len(line) - 1], line[[0, -1]]) - line.min())

        return max(axes, key=sag)

    def blown_up(self) -> list["_Patch"]:
        """Where terms of both signs lead at a corner, as in x^2 - xy + y^2, no halving helps.

        The box is cut along a diagonal instead: on one side y = s x, and on the other x = s y.
        """
        # Halving may yet show that the corner lies outside the facts, so the two take turns.
        for array in self.arrays if len(self.arrays) == 1 or sum(self.cuts) % 4 == 3 else ():
            for corner in np.argwhere(_corners(array) == 0):
                turn = tuple(slice(None, None, -1 if end else 1) for end in corner)
                if pair := _rival_axes(array[turn]):
                    return [self._chart(turn, *pair), self._chart(turn, *reversed(pair))]
        return []

    def _chart(self, turn: tuple[slice, ...], larger: int, smaller: int) -> "_Patch":
        ways = zip(self.reached, turn, strict=True)
        reached = [(low, high) if way.step > 0 else (high, low) for (low, high), way in ways]
        at_zero = reached[smaller][0]
        reached[larger] = (reached[larger][0] and at_zero, reached[larger][1])
        sheared = [_sheared(array[turn], larger, smaller) for array in self.arrays]
        return self._child(sheared, tuple(reached), smaller, (at_zero, True))


def _rival_axes(array: Coefficients) -> tuple[int, int] | None:
    """Two axes on which a negative and a positive leading term at the first corner disagree."""
    present = array != 0
    covered = reduce(np.logical_or.accumulate, range(array.ndim), present)
    leading = present.copy()
    for axis in range(array.ndim):
        np.moveaxis(leading, axis, 0)[1:] &= ~np.moveaxis(covered, axis, 0)[:-1]
    places, is_negative = np.argwhere(leading), array[leading] < 0
    if is_negative.all() or not is_negative.any():
        return None
    negative = min(places[is_negative], key=sum)
    excess = min(places[~is_negative] - negative, key=lambda one: one.clip(0).sum())
    first = int(excess.argmax())

    def rank(axis: int) -> tuple[bool, int]:
        return bool(np.moveaxis(present, (first, axis), (0, 1))[0, 0].any()), excess[axis]

    return first, min(map(int, np.flatnonzero(excess < 0)), key=rank)


def _sheared(array: Coefficients, larger: int, smaller: int) -> Coefficients:
    """On the unit cube, with the smaller coordinate as a share of the larger."""
    axes = larger, smaller
    powers = reduce(lambda one, axis: _mapped(one, axis, _TO_POWERS), axes, array)
    powers = np.moveaxis(powers, axes, (0, 1))
    rows, columns, *others = powers.shape
    sheared = np.full((rows + columns - 1, columns, *others), fmpz(0), object)
    for column in range(columns):
        sheared[column : column + rows, column] = powers[:, column]
    if sheared.size > MAX_COEFFICIENTS:
        raise TooLargeError
    sheared = np.moveaxis(sheared, (0, 1), axes)
    return reduce(lambda one, axis: _mapped(one, axis, _FROM_POWERS), axes, sheared)
