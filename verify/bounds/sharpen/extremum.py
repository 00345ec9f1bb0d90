"""Describing a best constant: where it is attained, and a closed form that it may have."""

import math
from fractions import Fraction

from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.rounded import UndefinedError
from kinverify.verify.bounds.evaluate.points import PRECISIONS, PointSheet, State
from kinverify.verify.bounds.examining import first_look
from kinverify.verify.bounds.over_class.brackets import BracketSheet
from kinverify.verify.bounds.problem import Point, Problem, sides
from kinverify.verify.bounds.search.unit_cube import INFINITE
from kinverify.verify.bounds.vocabulary import MAX_CLAIM_STEPS
from kinverify.verify.bounds.wording import link_text

NEAR_ZERO = Fraction(1, 10**60)
_LARGE = 10**6
_NUDGE = Fraction(1, 2000)
# A change in the logarithm of the ratio of the sides that is below this counts as none.
_FLAT = 1e-9
_FACTORS = {
    "": 1.0,
    "/sqrt(pi)": math.pi**-0.5,
    "*sqrt(pi)": math.pi**0.5,
    "/pi": 1 / math.pi,
    "*pi": math.pi,
    "*exp(-1)": 1 / math.e,
    "*exp(1)": math.e,
    "*log(2)": math.log(2),
}


def describe_extremum(problem: Problem, point: Point) -> str:
    """`problem` has the best constant, so its claim is tight at the point."""
    height = first_look(problem, point).score
    edges, kinks, limits, limited = [], [], [], False
    for name in problem.axes:
        (low, high), value = problem.ranges[name], point[name]
        is_whole = problem.is_whole(name)
        step = (
            max(1, int(value * _NUDGE))
            if is_whole
            else _NUDGE * (abs(value) or min(high - low, Fraction(1)))
        )

        def drop(steps: int, name: str = name, step: Fraction | int = step) -> float | None:
            finding = first_look(problem, {**point, name: point[name] + steps * step})
            return None if finding.state is State.OUTSIDE else height - finding.score

        end = high if value > 0 else low
        is_unbounded = abs(end) >= (MAX_CLAIM_STEPS if is_whole else INFINITE)
        if is_unbounded and abs(value) > _LARGE:
            limits.append(f"`{name}` grows without bound")
            continue
        if value in (low, high):
            other = first_look(problem, {**point, name: low + high - value})
            if not abs(height - other.score) < _FLAT:
                edges.append(f"`{name}` at its {'lower' if value == low else 'upper'} end")
            continue
        if low <= 0 <= high and 0 < abs(value) < NEAR_ZERO * min(high - low, Fraction(1)):
            limits.append(f"`{name}` tends to 0")
            continue
        near = [drop(steps) for steps in (-1, 1) if low <= value + steps * step <= high]
        limited |= None in near
        if not is_whole and None not in near and low <= value - 4 * step < value + 4 * step <= high:
            close, far = sum(filter(None, near)), sum(filter(None, map(drop, (-4, 4))))
            # A smooth maximum falls 16 times as far over 4 steps, and a kink at most 4 times.
            if close > 100 * _FLAT and far < 8 * close:
                kinks.append(f"`{name}`")
    places = []
    if kinks:
        cause = " (critical damping)" if _is_critically_damped(problem, point) else ""
        places.append(f"at a cusp in {', '.join(kinks)}{cause}")
    if limits:
        places.append(f"in the limit as {', '.join(limits)}")
    if edges:
        places.append(f"on an edge of the ranges ({', '.join(edges)})")
    tight = _tight_hypotheses(problem, point)
    if tight or limited:
        places.append(f"on the edge of the hypotheses {', '.join(tight)}".strip())
    return " and ".join(places) or ("inside the ranges" if problem.axes else "at the only point")


def _tight_hypotheses(problem: Problem, point: Point) -> list[str]:
    with working_precision(PRECISIONS[1]):
        sheet, tight = BracketSheet(problem, point), []
        for link in problem.hypotheses:
            left, right = (sheet.number(side) for side in sides([link]))
            if abs(left - right) <= 1e-4 * abs(right):
                tight.append(link_text(link))
    return list(dict.fromkeys(tight))


def _is_critically_damped(problem: Problem, point: Point) -> bool:
    """Whether the step's two eigenvalues coincide."""
    if problem.potential or not set(problem.needs("spectral_radius")) <= problem.given:
        return False
    with working_precision(PRECISIONS[1]):
        try:
            matrix = PointSheet(problem, point).chain().steps[0].transition
        except UndefinedError:
            return False
        return matrix.size == 2 and abs(matrix.discriminant) < 1e-4 * abs(matrix.xv * matrix.vx)


def guess_form(value: float) -> str | None:
    """A simple form that agrees to 6 digits, or a very simple one that agrees to 4.

    >>> guess_form(0.1994711), guess_form(1.381976), guess_form(0.7316443)
    ('sqrt(1/8)/sqrt(pi)', 'sqrt(6)/sqrt(pi)', None)
    """
    for tolerance, largest in ((1.5e-6, 150), (5e-5, 12)):
        for power in (1, 2):
            for suffix, factor in _FACTORS.items():
                ratio = Fraction((abs(value) / factor) ** power).limit_denominator(largest)
                error = abs(float(ratio) ** (1 / power) * factor - abs(value))
                if (
                    error <= tolerance * abs(value)
                    and 0 < ratio.numerator * ratio.denominator <= largest
                ):
                    text = f"sqrt({ratio})" if power == 2 else str(ratio)
                    return "-" * (value < 0) + (text + suffix).removeprefix("1*")
    return None
