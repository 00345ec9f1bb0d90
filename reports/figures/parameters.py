"""The parameters at which figures are drawn: those asked for, or a typical point of a claim."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import Any

from kinverify.model.errors import InputError
from kinverify.model.formulas import Formula, Name
from kinverify.model.limits import MAX_STEPS
from kinverify.model.numbers import (
    read_count,
    read_number,
    read_positive,
    read_vector,
    write_number,
)
from kinverify.model.precision import working_precision
from kinverify.model.schemes import Scheme
from kinverify.verify.bounds.evaluate.points import PRECISIONS, PointSheet
from kinverify.verify.bounds.located import located, solved_cases
from kinverify.verify.bounds.problem import Point, Problem
from kinverify.verify.claims import CheckedClaim
from kinverify.verify.verdicts import Evidence

# Figures are drawn in floats, whose products of these must not overflow.
_LARGEST = Fraction(10**30)
_GAP = ("dx", "dv")
_HALVINGS = 8


@dataclass(frozen=True)
class Request:
    scheme: Scheme
    seed: int
    workers: int
    # Any of gamma, h, n, alpha, dx, dv, m and L. Each figure has its own default for the rest.
    at: Mapping[str, Fraction] = field(default_factory=dict)

    @property
    def gamma(self) -> Fraction:
        return self.at.get("gamma", Fraction(1))

    @property
    def time_unit(self) -> Fraction:
        """About the time of the fastest motion, to one digit: 1 by default."""
        stiffness = float(abs(self.at.get("alpha", 0))) ** (1 / len(self.scheme.visible))
        return roughly(1 / max(float(self.gamma), stiffness), 1)

    @property
    def h(self) -> Fraction:
        return self.at.get("h", self.time_unit / 10)

    def gap(self, *default: int) -> tuple[Fraction, ...]:
        given = tuple(self.at.get(name, Fraction(0)) for name in _GAP)
        return (given if any(given) else tuple(map(Fraction, default)))[: len(self.scheme.visible)]

    def setting(self) -> dict[str, Any]:
        """As `exact` and `simulate` take it. By default the slow rate is gamma/4."""
        values = {"gamma": self.gamma, "alpha": self.at.get("alpha", 3 * self.gamma**2 / 16)}
        taken = {name: value for name, value in values.items() if name in self.scheme.parameters}
        return {"scheme": self.scheme, **taken, "gap": self.gap(1, 0)}


def values_text(values: Mapping[str, Any]) -> str:
    """
    >>> values_text({"scheme": "EM", "h": Fraction(1, 10), "gap": (1, 0)})
    '`h = 0.1`, from the gap `(1, 0)`'
    """
    names = (name for name in ("gamma", "alpha", "h") if name in values)
    parts = [f"`{name} = {write_number(values[name])}`" for name in names]
    return ", ".join([*parts, f"from the gap `({', '.join(map(write_number, values['gap']))})`"])


def roughly(value: float | Fraction, digits: int) -> Fraction:
    return Fraction(f"{float(value):.{digits}g}")


def read_parameters(given: Mapping[str, Any]) -> dict[str, Fraction]:
    at: dict[str, Fraction] = {}
    for name, value in given.items():
        if value is None:
            continue
        if name == "gap":
            gap = read_vector(value, name)
            if len(gap) > len(_GAP) or not any(gap):
                raise InputError("must be one or two numbers that are not all 0", name)
            found = dict(zip(_GAP, gap, strict=False))
        elif name == "n":
            found = {name: Fraction(read_count(value, name, most=MAX_STEPS))}
        else:
            found = {name: (read_number if name == "alpha" else read_positive)(value, name)}
        if not all(map(_is_drawable, found.values())):
            raise InputError("must be between 1e-30 and 1e30 in size, to be drawn", name)
        at |= found
    if "m" in at and "L" not in at:
        raise InputError("needs L as well", "m")
    if at.get("m", 0) > at.get("L", 0):
        raise InputError("must not exceed L", "m")
    return at


def _is_drawable(value: Fraction) -> bool:
    return not value or 1 / _LARGEST <= abs(value) <= _LARGEST


def parameters_of(checked: CheckedClaim) -> dict[str, Fraction]:
    """The model's parameters at a claim file's witness, or else in the middle of its region."""
    # A tight point is often at an extreme of the ranges, where a scheme's figures show little.
    found = typical_point(checked.claim.problems, checked.evidence, tight=False)
    if found is None:
        return {}
    (problem, point), potential = found, checked.claim.problems[0].potential
    names = {"gamma", "h", "alpha", *_GAP} & problem.given & problem.used
    formulas: dict[str, Formula] = {
        name: Name(name) for name in sorted(names) if name in point or name not in problem.axes
    }
    if potential is not None:
        formulas = {"alpha": potential.low} | formulas | {"m": potential.low, "L": potential.high}
    at = {}
    with working_precision(PRECISIONS[0]), suppress(ArithmeticError, ValueError):
        sheet = PointSheet(problem, point)
        for name, value in ((name, sheet.value(one)) for name, one in formulas.items()):
            at[name] = value if isinstance(value, Fraction) else roughly(float(value), 4)
    return {name: value for name, value in at.items() if _is_drawable(value)}


def typical_point(
    problems: Sequence[Problem], evidence: Evidence, *, tight: bool
) -> tuple[Problem, Point] | None:
    """A claim file's witness; or else any tight point, if wanted; or a point in the middle."""
    tightest = [sharp.attained_at for sharp in evidence.sharp.values()] if tight else []
    for texts in filter(None, [evidence.witness, *tightest]):
        if found := located(problems, texts):
            return found
    # Most hypotheses ask for a small enough step, and some for a large enough friction.
    for case, friction, halvings in product(
        solved_cases(problems[0]), (1, 3, 10), range(_HALVINGS)
    ):
        with working_precision(PRECISIONS[0]), suppress(ArithmeticError, ValueError):
            if (point := _middle_point(case, {"gamma": friction, "h": 0.5**halvings})) is not None:
                return case, point
    return None


def ends_at(problem: Problem, name: str, point: Point) -> tuple[float, float]:
    """The ends of a parameter's range, which may depend on other parameters."""
    sheet, span = PointSheet(problem, point), problem.spans[name]
    return (
        float(sheet.value(span.low)) if span.low else -math.inf,
        float(sheet.value(span.high)) if span.high else math.inf,
    )


def _middle_point(problem: Problem, factors: Mapping[str, float]) -> dict[str, Fraction] | None:
    point: dict[str, Fraction] = {}
    for name in problem.axes:
        low, high = ends_at(problem, name, point)
        value = _middle(low, high) * factors.get(name, 1)
        point[name] = Fraction(math.ceil(value)) if problem.is_whole(name) else roughly(value, 2)
        if not low <= point[name] <= high:
            return None
    sheet = PointSheet(problem, point)
    for link in problem.hypotheses:
        is_cheap = not problem.reach([link.left, link.right]) & problem.quantities
        if is_cheap and "<" in link.relation:
            smaller, larger = (float(sheet.value(side)) for side in (link.left, link.right))
            if smaller > larger or (smaller == larger and link.relation == "<"):
                return None
    return point


def _middle(low: float, high: float) -> float:
    if low > 0:
        return math.sqrt(low * high) if math.isfinite(high) else 2 * low
    if high > 0:
        return high / 4 if math.isfinite(high) else 1.0
    return (low + high) / 2 if math.isfinite(low) else high - 1
