"""Open, unbounded and dependent ranges inside one closed box."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from kinverify.model.errors import InputError
from kinverify.model.formula_text import formula_text
from kinverify.model.formulas import ZERO, Comparison, Formula, Name, Number
from kinverify.numeric.arithmetic.enclosures import Enclosure, floats_around
from kinverify.verify.bounds.evaluate.boxes import BoxSheet
from kinverify.verify.bounds.monotonicity import is_nonnegative
from kinverify.verify.bounds.problem import Problem, Range, Span, has_a_number, sides
from kinverify.verify.bounds.reading.spans import POSITIVE
from kinverify.verify.bounds.search.fitted_region import FittedRegion
from kinverify.verify.bounds.search.scoring import placed
from kinverify.verify.bounds.search.unit_cube import INFINITE, rounded
from kinverify.verify.bounds.vocabulary import MAX_CLAIM_STEPS
from kinverify.verify.bounds.wording import interval_text


def in_one_box(problem: Problem) -> Problem:
    """The same claim in closed ranges that hold its spans, whose own ends become hypotheses.

    Where a span is unbounded, the box stops at `INFINITE`, or at the greatest count.
    """
    boxes: dict[str, Range] = {}
    conditions: list[Comparison] = []
    for name, span in problem.spans.items():
        low, high = -Fraction(INFINITE), Fraction(INFINITE)
        if problem.is_whole(name):
            low, high = Fraction(1), Fraction(MAX_CLAIM_STEPS)
        elif is_nonnegative(problem, Name(name)):
            low = Fraction(0)
        least, most = (_extreme(problem, boxes, *end) for end in ((span.low, 0), (span.high, 1)))
        if name not in problem.ranges:
            low, high = (
                low if least is None else max(low, least),
                high if most is None else min(high, most),
            )
            if problem.is_whole(name):
                low, high = Fraction(math.ceil(low)), Fraction(math.floor(high))
            # The box itself says what a closed end that is a number does, unless the span is empty.
            conditions += (
                link
                for link in span.conditions(name)
                if link.relation == "<" or high < low or not has_a_number(link)
            )
        boxes[name] = problem.ranges.get(name) or Range(low, max(low, high))
    spans = {name: Span.between(*box) for name, box in boxes.items()}
    return replace(problem, spans=spans, hypotheses=(*conditions, *problem.hypotheses))


def box_to_cover(problem: Problem) -> Problem | None:
    """None if no box holds the whole region, or the claim is about a class of potentials."""
    box = in_one_box(problem)
    return box if problem.is_box or (box.is_box and is_bounded(box)) else None


def is_bounded(box: Problem) -> bool:
    """Whether `in_one_box` cut nothing off."""
    return all(
        max(-low, high) < INFINITE and not (box.is_whole(name) and high == MAX_CLAIM_STEPS)
        for name, (low, high) in box.ranges.items()
    )


def _extreme(
    problem: Problem, boxes: dict[str, Range], end: Formula | None, side: int
) -> Fraction | None:
    """A short number beyond every value of an end: below for side 0, and above for side 1."""
    if end is None or isinstance(end, Number):
        return end.value if end else None
    used = {name: boxes[name] for name in problem.reach([end]) & set(problem.spans)}
    if any(max(-low, high) >= MAX_CLAIM_STEPS for low, high in used.values()):
        return None
    with np.errstate(all="ignore"):
        given = {
            name: Enclosure.between(floats_around(low)[0], floats_around(high)[1], 0)
            for name, (low, high) in used.items()
        }
        (value,) = BoxSheet(problem, given, 1).enclose(end).ends()[side]
    if not abs(value) < INFINITE:
        return None
    return rounded(Fraction(value), 3, ("ROUND_FLOOR", "ROUND_CEILING")[side])


def refuse_faulty_ends(problem: Problem) -> None:
    """Refuse ends that are formulas, if they are never in order or let gamma or h be negative."""
    earlier = replace(problem, hypotheses=(), spans={})
    for name, span in problem.spans.items():
        if span.low and span.high and not all(isinstance(end, Number) for end in span.ends):
            _require_order(earlier, f"ranges.{name} is empty", *span.ends)
        earlier = replace(earlier, spans={**earlier.spans, name: span})
    if potential := problem.potential:
        _require_order(earlier, "potential.hessian is upside down", potential.low, potential.high)
    for name in filter(problem.spans.__contains__, POSITIVE):
        # A quantity has no value there, so only the other hypotheses can rule it out.
        plain = (link for link in problem.hypotheses if not _needs_the_potential(problem, link))
        if not is_nonnegative(problem, Name(name)) and occurs(
            earlier.assuming(*plain), Name(name), ZERO
        ):
            raise InputError(
                f"ranges.{name} must be positive, but {interval_text(problem.spans[name])} lets it "
                f"be negative: raise its lower end, or assume {name} > 0"
            )


def _require_order(problem: Problem, fault: str, low: Formula, high: Formula) -> None:
    if not occurs(problem, low, high) and occurs(problem, high, low):
        raise InputError(f"{fault}: {formula_text(low)} is never below {formula_text(high)}")


def occurs(problem: Problem, smaller: Formula, larger: Formula) -> bool:
    """Whether a sample finds a point of the region where one formula is below the other."""
    region = replace(problem, claims=(), potential=None).assuming(Comparison(smaller, "<", larger))
    box = in_one_box(region)
    with np.errstate(all="ignore"):
        fitted = FittedRegion(box)
        points = fitted.from_unit(fitted.sample(500, np.random.default_rng(0)))
        return bool(placed(BoxSheet.at(box, points))[0].any())


def _needs_the_potential(problem: Problem, link: Comparison) -> bool:
    return bool(problem.reach(sides([link])) & {*problem.quantities, problem.curvature})
