"""Coordinates in which the hypotheses are faces of the unit cube.

Published theorems are tight where several hypotheses are, as at m = alpha = M with the largest
step. In these coordinates such a place is a corner, which every search visits.
"""

import itertools
import operator
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from kinverify.model.formulas import FUNCTIONS, Formula, Name, Number, evaluate, rewritten
from kinverify.numeric.arithmetic.floats import Array
from kinverify.verify.bounds.evaluate.shapes import without_cancellation
from kinverify.verify.bounds.problem import Problem
from kinverify.verify.bounds.search.elimination import ParameterBound, parameter_bounds
from kinverify.verify.bounds.search.unit_cube import INFINITE, Region, Scale
from kinverify.verify.bounds.vocabulary import MAX_CLAIM_STEPS

# A point on a face stays inside by this share, and by more for a bound that others must fit within.
_MARGIN, _MARGIN_GROWTH = 1e-13, 40
# Towards a limit, corners lie this factor out; and for a whole number, this one.
_MODERATE, _MODERATE_COUNT = 1e4, 1e10
# Past this, floats and balls often cannot part the sides, which then says nothing of the claim.
_REMOTE = 1e12
_MOST_CORNERS = 2200
_OPERATIONS: dict[str, Callable[..., Array]] = {
    **{name: getattr(np, name, lambda *_: np.nan) for name in FUNCTIONS},
    "+": lambda *terms: reduce(operator.add, terms),
    "neg": np.negative,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "min": lambda *terms: reduce(np.minimum, terms),
    "max": lambda *terms: reduce(np.maximum, terms),
    "positive": lambda value: np.where(value > 0, value, np.nan),
}


class FittedRegion(Region):
    """Use it under `np.errstate(all="ignore")`. `constants` replace the problem's own."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem
        stable = partial(rewritten, replacement=partial(without_cancellation, problem))
        self.bounds = {
            name: [one._replace(value=stable(one.value)) for one in bounds]
            for name, bounds in parameter_bounds(problem).items()
        }
        self.definitions = {key: stable(one) for key, one in problem.definitions.items()}
        self.rounded_ends = [
            float(end) for ends in self.ranges for end in ends if float(end) != end
        ]
        # The unit coordinates of each axis's lower face, middle and upper face, short of any limit.
        self.levels = np.tile([[0.0], [0.5], [1.0]], len(self.names))
        self.has_limit = np.zeros(len(self.names), bool)
        with np.errstate(all="ignore"):
            self._find_levels()

    def _find_levels(self) -> None:
        centre = np.zeros((1, len(self.names)))
        for axis, scale in self._scales(centre, {}):
            (towards_low,), (towards_high,) = scale.has_limit
            factor = _MODERATE_COUNT if self.whole[axis] else _MODERATE
            if towards_low:
                inner = scale.anchor * np.where(scale.low > 0, 1 / factor, -factor)
                self.levels[0, axis] = scale.to_unit(inner)[0]
            if towards_high:
                inner = scale.anchor * np.where(scale.high > 0, factor, -1 / factor)
                self.levels[2, axis] = scale.to_unit(inner)[0]
            self.levels[1, axis] = self.levels[::2, axis].mean()
            self.has_limit[axis] = towards_low or towards_high
            centre[:, axis] = self._placed(axis, scale, self.levels[1:2, axis])

    def _scales(self, points: Array, constants: Mapping[str, Array]) -> Iterator[tuple[int, Scale]]:
        """Each axis in turn. Its scale depends on the columns of `points` for those before it."""
        values: dict[str, Array] = {"pi": np.pi, **constants}

        def named(name: str) -> Array:
            if name not in values:
                fixed = self.problem.fixed.get(name)
                values[name] = value_of(self.definitions[name]) if fixed is None else _float(fixed)
            return values[name]

        def value_of(formula: Formula) -> Array:
            return evaluate(formula, _float, named, _OPERATIONS)

        for name, bounds in self.bounds.items():
            axis, avoids_zero = self.names.index(name), np.False_
            least, most = self.low[axis], self.high[axis]
            if self.whole[axis] and most == MAX_CLAIM_STEPS:
                most = INFINITE
            low, high = np.full(len(points), least), np.full(len(points), most)
            for bound in bounds:
                value = value_of(bound.value)
                if bound.is_strict:
                    avoids_zero = avoids_zero | (value == 0)
                if bound.is_strict or not self.whole[axis]:
                    value = self._inside(bound, value)
                if bound.is_upper:
                    high = np.fmin(high, np.floor(value) if self.whole[axis] else value)
                else:
                    low = np.fmax(low, np.ceil(value) if self.whole[axis] else value)
            low = np.minimum(low, min(most, INFINITE / 4))
            high = np.maximum(high, np.maximum(low, -INFINITE / 4))
            yield axis, Scale(low, high, avoids_zero, self.high[axis])
            values[name] = points[:, axis]

    def _inside(self, bound: ParameterBound, value: Array) -> Array:
        """A bound, moved inward unless a point may lie exactly on it."""
        margin = _MARGIN * _MARGIN_GROWTH ** min(bound.depth, 4)
        moved = value * (1 + np.sign(value) * (-margin if bound.is_upper else margin))
        if not bound.is_strict and isinstance(bound.value, Name) and bound.value.name in self.names:
            return np.where(np.isin(value, self.rounded_ends), moved, value)
        match bound:
            case ParameterBound(Number(number), _, False) if number == float(value):
                return value
        return moved

    def _placed(self, axis: int, scale: Scale, unit: Array) -> Array:
        values = scale.from_unit(unit)
        return np.rint(values) if self.whole[axis] else values

    def from_unit(self, unit: Array, constants: Mapping[str, Array] | None = None) -> Array:
        points = np.empty_like(unit)
        for axis, scale in self._scales(points, constants or {}):
            points[:, axis] = self._placed(axis, scale, unit[:, axis])
        return points

    def to_unit(self, points: Array) -> Array:
        unit = np.empty_like(points)
        for axis, scale in self._scales(points, {}):
            unit[:, axis] = scale.to_unit(points[:, axis])
        return np.clip(np.nan_to_num(unit), 0, 1)

    def depends_on(self, constant: str) -> bool:
        values = (bound.value for bounds in self.bounds.values() for bound in bounds)
        return constant in self.problem.reach(values)

    def is_remote(self, points: Array) -> Array:
        """Which points lie far out towards a limit."""
        sizes = np.abs(points[:, self.has_limit])
        return ((sizes > _REMOTE) | (sizes > 0) & (sizes < 1 / _REMOTE)).any(axis=1)

    def decades_out(self, points: Array) -> Array:
        """How far each point lies from moderate values, along the axes that have limits."""
        sizes = np.abs(points[:, self.has_limit])
        return np.linalg.norm(np.log10(np.where(sizes > 0, sizes, 1)), axis=1)

    def corners(self) -> Array:
        """The corners, and as far as their number allows, the middles of edges and faces."""
        axes = len(self.names)
        choices = (0, 2, 1) if 3**axes <= _MOST_CORNERS else (0, 2)
        picks = np.array(list(itertools.product(choices, repeat=axes)), int)
        corners = self.levels[picks, np.arange(axes)]
        # Each limit is taken from the corners and the centre, with the other axes held.
        seeds = corners[(picks != 1).all(axis=1) | (picks == 1).all(axis=1)][-65:]
        limits = [
            np.where(np.arange(axes) == axis, end, seeds)
            for axis in range(axes)
            for end in (0, 1)
            if self.levels[2 * end, axis] != end
        ]
        return np.concatenate([corners, *limits])

    def sample(self, count: int, generator: np.random.Generator) -> Array:
        """Unit points: mostly logarithmic, partly linear, often on faces, at 0 and far out."""
        shape = count, len(self.names)
        draw, kind = generator.random(shape), generator.random(shape)
        lower, _, upper = self.levels
        has_zero = (self.low <= 0) & (self.high >= 0)
        linear = (generator.random(shape) < np.where(has_zero, 0.4, 0.1)) & ~self.has_limit
        linear &= self.high - self.low < INFINITE / 2
        zero = has_zero & (kind > 0.96) & ((self.low < 0) | ~self.has_limit)
        unit = lower + draw * (upper - lower)
        points = np.where(linear, self.low + draw * (self.high - self.low), self.from_unit(unit))
        unit = np.where(linear | zero, self.to_unit(np.where(zero, 0.0, points)), unit)
        on_face = kind < generator.choice([0.0, 0.25, 0.6], (count, 1))
        unit = np.where(on_face, np.where(draw < 0.5, lower, upper), unit)
        far_out = generator.random(shape) < generator.choice([0, 0, 0, 0.5], (count, 1))
        unit = np.where(far_out & self.has_limit, np.clip(1.2 * draw - 0.1, 0, 1), unit)
        unit = np.concatenate([self.corners(), unit])
        return unit[np.sort(np.unique(self.from_unit(unit), axis=0, return_index=True)[1])]


def _float(number: Fraction) -> Array:
    return np.float64(number if abs(number) < INFINITE else INFINITE if number > 0 else -INFINITE)
