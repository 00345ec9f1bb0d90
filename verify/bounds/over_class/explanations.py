"""What a witness or a bound over a class shows, and what it does not."""

from dataclasses import replace
from typing import Any

from kinverify.model.formula_text import formula_text
from kinverify.model.formulas import Override
from kinverify.model.precision import working_precision
from kinverify.numeric.worst_case.settings import Bracket
from kinverify.verify.bounds.evaluate.points import PRECISIONS, State
from kinverify.verify.bounds.examining import finding_at
from kinverify.verify.bounds.over_class.brackets import BracketSheet
from kinverify.verify.bounds.over_class.reductions import (
    WORST_CASES,
    bounds_one_distance_below,
    by_upper_ends,
    calls_in,
)
from kinverify.verify.bounds.problem import Problem, Span, sides
from kinverify.verify.bounds.prove.attempts import joined
from kinverify.verify.bounds.prove.regularisation import COALESCENCE_ASSUMES
from kinverify.verify.bounds.search.explorer import Example
from kinverify.verify.bounds.summaries import parameters_at, side_values
from kinverify.verify.bounds.wording import digits_of, link_text, point_text
from kinverify.verify.verdicts import Evidence, Proof, Table

_MOST_ROWS = 64
_BOUNDS = {
    "tv": "the coalescence map's upper bound on `tv`",
    "tv_slope": "the coalescence map's upper bound on `tv_slope`",
    "w2": "the upper bound on `w2` that the worst noise path gives",
}


def _of_laws(stated: Problem) -> list[str]:
    names = (call.quantity for call in calls_in(stated) if call.quantity not in WORST_CASES)
    return list(dict.fromkeys(names))


def _bounds_text(stated: Problem) -> str:
    names = _of_laws(stated)
    return " and ".join(_BOUNDS.get(name, f"the plain bounds on `{name}`") for name in names)


def no_upper_end(stated: Problem) -> str:
    names = ", ".join(f"`{name}`" for name in _of_laws(stated))
    if stated.potential and stated.potential.is_quadratic:
        return f"In several dimensions, {names} is tested only on quadratics with one curvature."
    return (
        f"No bound over the whole class is known that settles this claim on {names}, so it is "
        'tested on quadratics only. With class = "quadratic" it can be certified for those.'
    )


def through_upper_ends(stated: Problem, evidence: Evidence) -> Evidence:
    step = f"It is enough to show the claim with {_bounds_text(stated)} in its place."
    used = COALESCENCE_ASSUMES if {"tv", "tv_slope"} & set(_of_laws(stated)) else ()
    return replace(evidence, proof=joined([Proof((step,), assumes=used), evidence.proof]))


def only_the_bound_fails(stated: Problem, example: Example) -> str:
    values = side_values(example.finding)
    place = f" at {point_text(example.point)}" if example.point else ""
    return (
        f"Only {_bounds_text(stated)} fails{place}, with {values['left']} against "
        f"{values['right']}. No potential is known to violate the claim, so it may still be true."
    )


def two_readings(stated: Problem, case: Problem, witness: Example) -> str | None:
    """A lower bound that one quadratic violates may have been meant of the worst potential."""
    if stated.potential is None:
        return None
    link = stated.claims[witness.finding.link]
    if not (call := bounds_one_distance_below(stated, link)):
        return None
    point = parameters_at(stated, case, witness.point)
    spans = {name: Span.between(point[name], point[name]) for name in stated.spans if name in point}
    at_point = replace(stated, claims=(link,), hypotheses=(), spans=spans)
    highest = by_upper_ends(at_point, lower_too=True) if len(spans) == len(stated.spans) else None
    if highest is not None and finding_at(highest, {}).state is State.FAILS:
        return None
    example = replace(call, settings=(*call.settings, ("alpha", stated.potential.low)))
    return (
        f"The lower bound {link_text(link)} fails on the quadratic with {point_text(point)}, so it "
        "is false of every potential in the class. It may still be true of the worst one. To claim "
        f"that, name the potential, as in `{formula_text(example)}`."
    )


def with_potential(
    evidence: Evidence, stated: Problem, case: Problem, witness: Example
) -> Evidence:
    """Say which potential, or which noise path, a refutation rests on."""
    link = case.claims[witness.finding.link]
    notes, tables = [], []
    if "tv_slope_lipschitz" in case.reach(sides([link])):
        notes.append(
            "Only the coalescence map's upper bound fails here. That shows that this argument "
            "cannot prove the inequality for the total variation itself, which may still be true."
        )
    if stated.curvature in case.spans:
        notes.append(f"The potential is quadratic, with second derivative `{stated.curvature}`.")
    with working_precision(PRECISIONS[0]):
        sheet = BracketSheet(case, witness.point, first_look=True)
        for call in calls_in(case, (link,)):
            if call.quantity in WORST_CASES:
                bracket = sheet.bracket(call)
                notes.append(_bracket_text(call, bracket))
                tables += _path_table(bracket.witness.document())
    return replace(evidence, notes=(*evidence.notes, *notes), tables=tuple(tables))


def _bracket_text(call: Override, bracket: Bracket) -> str:
    upper = "" if bracket.upper is None else f" and at most {digits_of(bracket.upper)}"
    return (
        f"Over the class, `{call.quantity}` is at least {digits_of(bracket.lower)}{upper}. The "
        f"lower bound is attained by {bracket.witness.summary}. The worst quadratic that was found "
        f"gives {digits_of(bracket.on_quadratics)}."
    )


def _path_table(document: dict[str, Any]) -> list[Table]:
    if "path" not in document:
        return []

    def vector(entries: list[float | str]) -> str:
        return f"({', '.join(one if isinstance(one, str) else f'{one:.8g}' for one in entries)})"

    path = document["path"]
    start = " and ".join(f"`d{name} = {vector(part)}`" for name, part in document["start"].items())
    caption = f"The gap in the plane, from {start}, and the Hessian at each force evaluation"
    if repeated := document.get("repeated"):
        first, last = repeated["from"] + 1, repeated["to"] + 1
        rounds = f"{repeated['rounds']:,} times, turning with the gap"
        caption += f"; rows {first} to {last} come round {rounds}"
    if len(path) > _MOST_ROWS:
        caption += f"; `kinverify worst` gives all {len(path):,} rows"
    header = (
        "evaluation",
        "position gap",
        "Hessian (11, 12, 22)",
        *(["time"] if "time" in path[0] else []),
    )
    rows = tuple(
        (
            str(number),
            vector(entry["gap"]),
            vector([*entry["hessian"][0], entry["hessian"][1][1]]),
            *([vector([entry["time"]])[1:-1]] if "time" in entry else []),
        )
        for number, entry in enumerate(path[:_MOST_ROWS], 1)
    )
    return [Table(caption, header, rows)]
