"""The quantities of the claim language as plain functions."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from flint import arb

from kinverify.model.errors import InputError
from kinverify.model.formulas import Name
from kinverify.model.numbers import NumberLike
from kinverify.model.parsing import parse_formula
from kinverify.model.schemes import SchemeLike
from kinverify.numeric.arithmetic.confirmed import confirm
from kinverify.numeric.arithmetic.rounded import UndefinedError
from kinverify.verify.bounds.evaluate.points import PointSheet
from kinverify.verify.bounds.problem import Problem
from kinverify.verify.bounds.reading.entries import CALLED, read_problems
from kinverify.verify.bounds.reading.errors import EntryError


def _problem(
    formula: str,
    scheme: SchemeLike,
    parameters: Mapping[str, NumberLike],
    define: Mapping[str, NumberLike] | None = None,
) -> Problem:
    parse_formula(formula, "quantity", CALLED)
    entries = {
        "scheme": scheme,
        "claim": "_ <= _",
        "define": {**(define or {}), "_": formula},
        "ranges": parameters,
    }
    try:
        return read_problems(entries)[0]
    except EntryError as error:
        message = error.message.replace("define._", "the quantity").replace(" in [ranges]", "")
        raise InputError(message.removeprefix("ranges.")) from None


def quantity_at(
    formula: str, scheme: SchemeLike, parameters: Mapping[str, NumberLike], digits: int
) -> str:
    """A quantity, or any formula of the claim language, with every digit confirmed.

    >>> quantity_at("alpha*var_x", "OBABO", {"gamma": 1, "h": 1, "alpha": 1}, 5)
    '1.3333'
    """
    return _confirmed(_problem(formula, scheme, parameters), formula, digits)


def _confirmed(problem: Problem, formula: str, digits: int) -> str:
    def compute() -> arb:
        sheet = PointSheet(problem, {})
        return sheet.number(Name("_"))

    try:
        return confirm(compute, digits).text
    except UndefinedError as error:
        raise InputError(f"{formula} is undefined here: {error}") from None


def tv_slope(*, scheme: SchemeLike = "OBABO", gamma: Any, h: Any, n: Any, alpha: Any) -> Any:
    """The supremum of TV / |gap| on a quadratic. Arrays broadcast; results are right to 1e-9."""
    return on_grid("tv_slope", scheme, {"gamma": gamma, "h": h, "n": n, "alpha": alpha})


def tv_slope_lipschitz(*, gamma: Any, h: Any, n: Any, L: Any) -> Any:
    """The coalescence map's bound on that slope for OBABO, for every L-Lipschitz gradient."""
    return on_grid("tv_slope_lipschitz", "OBABO", {"gamma": gamma, "h": h, "n": n, "L": L})


def on_grid(
    formula: str,
    scheme: SchemeLike,
    parameters: Mapping[str, Any],
    define: Mapping[str, NumberLike] | None = None,
) -> Any:
    """A formula in floats. Points that floats cannot give to 1e-9 are done again in balls."""
    import numpy as np

    from kinverify.numeric.arithmetic.enclosures import Enclosure
    from kinverify.verify.bounds.evaluate.boxes import BoxSheet

    arrays = np.broadcast_arrays(*(np.asarray(value, float) for value in parameters.values()))
    columns = dict(zip(parameters, (array.ravel() for array in arrays), strict=True))
    problem = _problem(
        formula, scheme, {name: column[0] for name, column in columns.items()}, define
    )
    given = {name: Enclosure.between(column, column, 0) for name, column in columns.items()}
    with np.errstate(all="ignore"):
        low, high = BoxSheet(problem, given, arrays[0].size).enclose(Name("_")).ends()
        values = (low + high) / 2
        loose = ~(high - low <= 1e-9 * abs(low))
    for row in np.flatnonzero(loose):
        point = {
            name: Fraction(column[row]) if np.isfinite(column[row]) else "nan"
            for name, column in columns.items()
        }
        values[row] = float(_confirmed(_problem(formula, scheme, point, define), formula, 12))
    return values.reshape(arrays[0].shape)[()]
