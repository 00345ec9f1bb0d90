"""The linear work on one coordinate of a tile, as source code with only the terms that it has."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cache
from textwrap import indent
from typing import NamedTuple, TypeAlias

import numpy as np

from kinverify.model.flows import Coordinates
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.compile_cache import generated_module
from kinverify.numeric.simulation.engine.layout import (
    DOT,
    FIELDS,
    FORCE,
    GAP_X,
    LINE,
    NOISE,
    NORM,
    PROBE,
    PROBE_FORCE,
    SCALE,
    SHIFT,
    SHRINK,
    SUMS,
    X,
)
from kinverify.numeric.simulation.engine.routines import Routine

# For each weight: 0, 1, or None if it is any other number in some mode.
Pattern: TypeAlias = tuple[tuple[int | None, ...], ...]
# A name, with its entry of a pattern.
Term: TypeAlias = tuple[str, int | None]


class GapNoise(Enum):
    """What a move's normal adds to the gap."""

    NONE = auto()
    # The line's shift, times the scale in the sums.
    STORED = auto()
    # A shift that the move works out from its table, stores and adds to the sums.
    FEEDBACK = auto()


def pattern_of(weights: Floats) -> Pattern:
    zero, one = (weights == 0).all(axis=0), (weights == 1).all(axis=0)
    return tuple(map(tuple, np.where(zero, 0, np.where(one, 1, None)).tolist()))  # type: ignore[call-overload]


def _gaps(state: Coordinates) -> dict[str, str]:
    """Names, and where their values are."""
    gaps = {f"gap_{part}": f"row[{FIELDS[part][1]} + i]" for part in state}
    force = f"(row[{PROBE_FORCE} + i] - row[{FORCE} + i]) * ledger[{SHRINK} + i]"
    return gaps | {"gap_force": force}


def _sum(table: str, start: int, terms: Iterable[Term]) -> str:
    """The last term is added last, so that a fused multiply-add needs no separate product."""
    written = [
        (weight is None, name if weight == 1 else f"{table}[{start + place}] * {name}")
        for place, (name, weight) in enumerate(terms)
        if weight != 0
    ]
    return " + ".join(text for _, text in sorted(written, key=lambda term: term[0])) or "0.0"


def _shift_terms(state: Coordinates, forced: bool, origins: bool) -> list[Term]:
    terms: list[Term] = [(f"gap_{part}", None) for part in state]
    terms.append(("gap_force", None if forced else 0))
    return terms + [(f"row[{FIELDS[part][2]} + i]", None) for part in state if origins]


def _added_up(shifts: dict[str, int], sums: int) -> Iterator[str]:
    """`shifts` gives each one's line."""
    dots = (f" + {name} * line[{line + NOISE} + i]" for name, line in shifts.items())
    yield f"sums[{sums + DOT} + i] = sums[{sums + DOT} + i]{''.join(dots)}"
    norms = (f" + {name} * {name}" for name in shifts)
    yield f"sums[{sums + NORM} + i] = sums[{sums + NORM} + i]{''.join(norms)}"
    yield from (f"line[{line + SHIFT} + i] = {name}" for name, line in shifts.items())


class MoveForm(NamedTuple):
    """All that the code of a move depends on."""

    pattern: Pattern
    gap_noise: GapNoise
    # Where its own line, sums and feedback begin.
    line: int
    sums: int
    table: int
    places_probe: bool


@cache
def move(state: Coordinates, forms: tuple[MoveForm, ...], forced: bool, origins: bool) -> Routine:
    """In turn, the state of both chains becomes each move's weights times (state, force, noise).

    In one loop, the state stays in registers from each move to the next.
    """
    size = len(state) * (len(state) + 2)
    return _loop(
        line
        for place, form in enumerate(forms)
        for line in _move(state, form, place * size, _shift_terms(state, forced, origins))
    )


def _move(state: Coordinates, form: MoveForm, start: int, terms: list[Term]) -> list[str]:
    values = {part: f"row[{FIELDS[part][0]} + i]" for part in state}
    values |= {"force": f"row[{FORCE} + i]", "noise": f"line[{form.line + NOISE} + i]"}
    gaps, body = _gaps(state), []
    inputs = list(values), [*gaps, "shift"]
    if form.gap_noise is GapNoise.FEEDBACK:
        body.append(f"shift = {_sum('table', form.table, terms)}")
        body += _added_up({"shift": form.line}, 0)
    elif form.gap_noise is GapNoise.STORED:
        gaps["shift"] = f"sums[{form.sums + SCALE} + i] * line[{form.line + SHIFT} + i]"
    else:
        inputs[1].pop()
    for chain, names in enumerate(inputs):
        for place, (part, weights) in enumerate(zip(state, form.pattern, strict=True)):
            total = _sum("weights", start + place * len(weights), zip(names, weights, strict=False))
            if total != names[place]:
                body.append(f"row[{FIELDS[part][chain]} + i] = {total}")
    if form.places_probe:
        body.append(f"row[{PROBE} + i] = row[{X} + i] + row[{GAP_X} + i]")
    return _with_reads(values | gaps, body)


@cache
def fix_shifts(state: Coordinates, pattern: Pattern, separately: bool) -> Routine:
    """The shifts of neighbouring normals. With `separately`, each has sums of its own."""
    gaps, shifts = _gaps(state), {f"shift{k}": k for k in range(len(pattern))}
    body = [
        f"{name} = {_sum('weights', k * len(gaps), zip(gaps, pattern[k], strict=True))}"
        for name, k in shifts.items()
    ]
    for name, k in shifts.items() if separately else ():
        body += _added_up({name: k * LINE}, k * SUMS)
    if not separately:
        body += _added_up({name: k * LINE for name, k in shifts.items()}, 0)
    return _loop(_with_reads(gaps, body))


def _with_reads(inputs: dict[str, str], body: list[str]) -> list[str]:
    """The inputs that the body uses are read before it writes any."""
    used = " ".join(body).split()
    return [f"{name} = {value}" for name, value in inputs.items() if name in used] + body


def _loop(body: Iterable[str]) -> Routine:
    """Over the pairs of a tile."""
    source = """\
from kinverify.numeric.arithmetic.floats import Floats
def routine(count: int, table: Floats, weights: Floats, row: Floats, line: Floats,
            sums: Floats, ledger: Floats):
    for i in range(count):
"""
    source += indent("\n".join(body) or "pass", " " * 8) + "\n"
    return Routine(generated_module(__name__, source, lambda: source).routine)
