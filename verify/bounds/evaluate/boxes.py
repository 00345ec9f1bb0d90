"""A claim over many boxes, or at many points, in enclosures."""

import operator
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from kinverify.model.formulas import Comparison, Formula
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.enclosed_functions import Enclosures
from kinverify.numeric.arithmetic.enclosures import Enclosure, floats_around, surely_below
from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.numeric.quantities.over_boxes import EnclosedChain
from kinverify.verify.bounds.evaluate.evaluator import Settings
from kinverify.verify.bounds.evaluate.shapes import EnclosingSheet, only_bounded_above
from kinverify.verify.bounds.problem import Problem


class BoxSheet(EnclosingSheet[Enclosure]):
    """Use it under `np.errstate(all="ignore")`: NaN is how an enclosure says "unknown"."""

    def __init__(
        self, problem: Problem, given: Mapping[str, Enclosure | Fraction], count: int
    ) -> None:
        self.count = count
        self.axes = max(
            (one.axes for one in given.values() if isinstance(one, Enclosure)), default=0
        )
        super().__init__(problem, given, Enclosures(self.axes))

    @staticmethod
    def over(problem: Problem, lows: Array, highs: Array) -> "BoxSheet":
        """Boxes, with a row each and a column for each of the problem's axes."""
        axes = len(problem.axes)
        given = {
            name: Enclosure.variable(lows[:, axis], highs[:, axis], axis, axes)
            for axis, name in enumerate(problem.axes)
        }
        return BoxSheet(problem, given, len(lows))

    @classmethod
    def at(cls, problem: Problem, points: Array) -> "BoxSheet":
        """Points. The float nearest to an end of a range stands for that exact end."""
        given = {}
        for axis, name in enumerate(problem.axes):
            low = high = points[:, axis]
            for end in problem.ranges[name]:
                below, above = floats_around(end)
                there = points[:, axis] == float(end)
                low, high = np.where(there, below, low), np.where(there, above, high)
            given[name] = Enclosure.between(low, high, 0)
        return cls(problem, given, len(points))

    def enclose(self, formula: Formula) -> Enclosure:
        rows = self.number(formula).rows
        return Enclosure(np.broadcast_to(rows, (self.count, rows.shape[1])).copy())

    def new_chain(self, scheme: Scheme, settings: Settings) -> EnclosedChain:
        upper_only = bool(self.axes) and only_bounded_above(self.problem)
        read = self.reader(settings)
        return EnclosedChain(scheme, Enclosures(self.axes), read, self.count, upper_only)

    def energy_form(self) -> Matrix[Array]:
        """Floats in proportion to the form whose value at a gap is its energy."""
        entries = [self.lift(entry) for entry in self.chain().whole.numerator.entries]
        top = np.maximum(entries[0].scale, entries[-1].scale)
        return Matrix(*((one.low + one.high) * np.exp2(one.scale - top) for one in entries))


def decide(relation: str, left: Enclosure, right: Enclosure) -> tuple[Array, Array]:
    """Where a comparison is surely true, and where it is surely false."""
    if relation in ("<", "<="):
        strict = relation == "<"
        return (
            surely_below(left, right, strictly=strict),
            surely_below(right, left, strictly=not strict),
        )
    equal, differ = (
        join(surely_below(left, right, strictly=strict), surely_below(right, left, strictly=strict))
        for join, strict in ((operator.and_, False), (operator.or_, True))
    )
    return (equal, differ) if relation == "==" else (differ, equal)


def enclose_links(
    sheet: BoxSheet, links: tuple[Comparison, ...]
) -> list[tuple[str, Enclosure, Enclosure]]:
    return [(link.relation, sheet.enclose(link.left), sheet.enclose(link.right)) for link in links]
