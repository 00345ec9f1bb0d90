"""The tables [potential] and [start]."""

from collections.abc import Mapping, Sequence
from typing import Any

from kinverify.model.errors import InputError, quoted, suggestion
from kinverify.model.formulas import Apply, Formula, Number, walk
from kinverify.model.numbers import write_number
from kinverify.model.parsing import parse_formula
from kinverify.verify.bounds.problem import PotentialClass, StartLaw
from kinverify.verify.bounds.reading.spans import read_formula, split_interval


def read_keys(table: object, known: Sequence[str]) -> dict[str, Any]:
    """A table that may hold only these keys, in either letter case."""
    if not isinstance(table, Mapping):
        raise InputError(f"must be a table with the keys {', '.join(known)}")
    found = {}
    for typed, value in table.items():
        key = str(typed).strip().lower()
        if key in found:
            raise InputError(f"gives {key} twice")
        if key not in known:
            hint = suggestion(key, known) or f"; its keys are {', '.join(known)}"
            raise InputError(f"has the unknown key {quoted(typed)}{hint}")
        found[key] = value
    return found


def read_hessian(value: Any, *, is_quadratic: bool) -> PotentialClass:
    ends, *is_open = split_interval(value)
    if len(ends) != 2 or any(is_open):
        raise InputError('must be a closed pair [low, high], such as ["m", "M"]')
    if any("inf" in str(end).lower().strip("+-− ").split() for end in ends):
        raise InputError('must have finite ends; name one, and give it a range such as "(0, inf)"')
    low, high = (read_formula("hessian", end) for end in ends)
    if isinstance(low, Number) and isinstance(high, Number) and low.value > high.value:
        raise InputError(
            f"is upside down: {write_number(low.value)} is above {write_number(high.value)}"
        )
    return PotentialClass(low, high, is_quadratic)


def read_start(value: Any) -> StartLaw:
    """A formula, or normal(mean, standard deviation)."""
    if not (isinstance(value, str) and "normal" in value.lower()):
        return StartLaw(read_formula("start", value))
    law = parse_formula(value, "start", ["normal"])
    if not any(map(_is_normal, walk(law))):
        return StartLaw(law)
    match law:
        case Apply("normal", (mean, deviation)) if sum(map(_is_normal, walk(law))) == 1:
            if isinstance(deviation, Apply) and deviation.operator == "neg":
                raise InputError("has a negative standard deviation")
            return StartLaw(mean, deviation)
    raise InputError('must be a formula, or "normal(mean, standard deviation)" alone')


def _is_normal(node: Formula) -> bool:
    return isinstance(node, Apply) and node.operator == "normal"
