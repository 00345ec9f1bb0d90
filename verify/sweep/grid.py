"""Reading the axes of a sweep, and the options that stay fixed over it."""

from collections.abc import Iterable, Mapping
from typing import Any

from kinverify.model import limits
from kinverify.model.axes import AxisLike, read_axis
from kinverify.model.errors import InputError, quoted
from kinverify.model.numbers import (
    VectorLike,
    read_choice,
    read_count,
    read_positive,
    read_vector,
    write_number,
)
from kinverify.model.schemes import Scheme, SchemeLike, read_scheme
from kinverify.model.tokens import spell_out


def read_schemes(values: SchemeLike | Iterable[SchemeLike]) -> dict[str, Scheme]:
    """By the names that the table shows."""
    schemes: dict[str, Scheme] = {}
    for scheme in map(read_scheme, _listed(values)):
        if schemes.setdefault(scheme.name, scheme) != scheme:
            raise InputError(f"gives two schemes the one name {quoted(scheme)}", "scheme")
        # A spreadsheet would run such a name as a formula.
        if scheme.name.lstrip().startswith(tuple("=+-@")):
            raise InputError(f"has a name that starts with a sign: {quoted(scheme)}", "scheme")
    return schemes


def _listed(values: Any) -> Iterable[Any]:
    if isinstance(values, str):
        return values.split(",")
    return values if isinstance(values, Iterable) else [values]


def read_named_axis(name: str, values: AxisLike) -> tuple[str, ...]:
    if name == "coupling":
        # The couplings bring in Numba.
        from kinverify.numeric.simulation.couplings.registry import COUPLINGS

        return tuple(dict.fromkeys(read_choice(word, name, COUPLINGS) for word in _listed(values)))
    points = read_axis(values, name, whole=name == "n")
    for point in points:
        if name == "n":
            read_count(point, name, most=limits.MAX_STEPS)
        elif name in ("gamma", "h"):
            read_positive(point, name)
    return tuple(map(write_number, points))


def read_further_axes(
    over: Mapping[str, AxisLike] | Iterable[str] | None, taken: Iterable[str]
) -> dict[str, tuple[str, ...]]:
    entries: Iterable[tuple[str, AxisLike]]
    if isinstance(over, Mapping):
        entries = over.items()
    else:
        texts = [over] if isinstance(over, str) else over or ()
        entries = (text.partition("=")[::2] for text in texts)
    axes: dict[str, tuple[str, ...]] = {}
    for typed, values in entries:
        name = spell_out(typed.strip())
        if not name.isidentifier() or (isinstance(values, str) and not values):
            raise InputError(f"must look like L=1:100:5:log, got {quoted(typed)}", "over")
        if name in axes or name in taken:
            raise InputError(f"gives {quoted(name)} a second time", "over")
        axes[name] = tuple(map(write_number, read_axis(values, "over", whole=name == "n")))
    return axes


def read_fixed(name: str, value: VectorLike) -> str:
    """One spelling for each value, so that `1.0, 0` resumes a sweep begun with `1,0`."""
    if name == "weighted":
        return "yes"
    if name == "pairs":
        value = str(value)
    if name not in ("gap", "start", "pairs"):
        return str(value)
    if name == "gap" and isinstance(value, str) and value.strip().isalpha():
        return value.strip().lower()
    return ",".join(map(write_number, read_vector(value, name)))
