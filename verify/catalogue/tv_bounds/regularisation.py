"""Theorem 3.2, the bound on TV / |gap| for OBABO, and the smallest constants that it can have."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from kinverify.verify.bounds.api import quantity_at
from kinverify.verify.bounds.values import on_grid
from kinverify.verify.catalogue.statements import from_file, stated_bound
from kinverify.verify.claims import Claim, Effort, Source
from kinverify.verify.verdicts import Evidence, Table, Verdict

_SOURCE = Source("summary", "section 7.1, Theorem 3.2")
# (gamma, h, n, L): a short time, ordinary settings, low and high friction, and one large step.
_SETTINGS = (
    ("1", "0.0001", "100", "1"),
    ("1", "0.1", "10", "1"),
    ("2", "0.1", "100", "1"),
    ("0.01", "0.1", "100", "0.0001"),
    ("100", "0.01", "1000", "1"),
    ("100", "10", "1", "100"),
)
_CURVATURES = 401


def printed_bound(*, gamma: Any, h: Any, n: Any, L: Any) -> Any:
    """The theorem's bound on TV / |gap|, in floats. Arrays broadcast."""
    bound = stated_bound("theorem-3.2-lipschitz")
    parameters = {"gamma": gamma, "h": h, "n": n, "L": L, **bound.constants}
    return on_grid("bound", "OBABO", parameters, bound.define)


def _side_by_side() -> Table:
    import numpy as np

    rows = []
    for setting in _SETTINGS:
        at = dict(zip(("gamma", "h", "n", "L"), setting, strict=True))
        curvatures = float(at["L"]) * np.linspace(-1, 1, _CURVATURES)
        worst = on_grid("tv_slope", "OBABO", {**at, "alpha": curvatures}).max()
        mapped = float(quantity_at("tv_slope_lipschitz", "OBABO", at, 12))
        slopes = (f"{slope:.5g}" for slope in (worst, mapped, printed_bound(**at)))
        rows.append((*setting, *slopes))
    return Table(
        f"Bounds on `tv/gap_norm`: exact for the worst of {_CURVATURES} curvatures from `-L` to "
        "`L`, from the coalescence map for every `L`-Lipschitz gradient, and as printed",
        ("gamma", "h", "n", "L", "worst quadratic", "coalescence map", "as printed"),
        tuple(rows),
    )


def _certified(evidence: Callable[[Effort], Evidence], effort: Effort) -> Evidence:
    if effort.certify or effort.at:
        return evidence(effort)
    # The claim is always certified, but a sharpened constant only on request.
    result = evidence(replace(effort, certify=True, sharpen=()))
    return replace(result, sharp=evidence(effort).sharp) if effort.sharpen else result


def _with_table(evidence: Callable[[Effort], Evidence], effort: Effort) -> Evidence:
    result = _certified(evidence, effort)
    return result if effort.at else replace(result, tables=(_side_by_side(),))


def _sharpened_if_thorough(evidence: Callable[[Effort], Evidence], effort: Effort) -> Evidence:
    wanted = tuple("abcd") if effort.thorough and not effort.at else ()
    return _certified(evidence, replace(effort, sharpen=effort.sharpen or wanted))


def _claim(name: str, gather: Callable[..., Evidence], *groups: str) -> Claim:
    claim = from_file(
        name, source=_SOURCE, expected=Verdict.CERTIFIED, groups=(*groups, "tv-bounds")
    )
    return replace(claim, evidence=partial(gather, claim.evidence))


CLAIMS = (
    _claim("theorem-3.2", _certified),
    _claim("theorem-3.2-sharp", _certified),
    _claim("theorem-3.2-quadratic", _certified, "core"),
    _claim("theorem-3.2-lipschitz", _with_table),
    _claim("theorem-3.2-smallest-quadratic", _sharpened_if_thorough),
    _claim("theorem-3.2-smallest-lipschitz", _sharpened_if_thorough),
)
