"""What a sweep can compute at each point: a quantity, a simulation or a claim."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from functools import partial
from typing import Any, TypeAlias

from kinverify.model.errors import InconclusiveError, InputError, quoted
from kinverify.model.limits import MAX_SEED
from kinverify.model.schemes import Scheme
from kinverify.verify.bounds.problem import OutsideHypothesesError
from kinverify.verify.claims import Claim, Effort
from kinverify.verify.selection import ClaimLike, select_claims
from kinverify.verify.sweep.exact_values import ExactCells

# Text, but for a scheme of the user's own.
Point: TypeAlias = Mapping[str, Any]
Cells: TypeAlias = Mapping[str, str]

RATIO = "worst_ratio"
_EXACT_VALUES = ("tv", "one_shot", "energy", "kl")
_MODEL = ("scheme", "gamma", "h", "n", "alpha", "hessian", "gap")


@dataclass(frozen=True)
class Target:
    # Identifies the computation, so that a sweep of another one is never resumed.
    description: str
    columns: tuple[str, ...]
    plotted: tuple[str, ...]
    # The cells of a point's row, from its number and its parameters. They may include `error`.
    compute: Callable[[int, Point], Cells]
    # The options that apply; `over` stands for any further parameter.
    accepts: tuple[str, ...]
    requires: tuple[str, ...] = ()
    # A quicker way to the same cells, for many points of one scheme. It may leave any as None.
    together: Callable[[Sequence[Point]], Sequence[Cells | None]] | None = None


def read_target(what: ClaimLike, given: set[str], digits: int, effort: Effort) -> Target:
    word = what.strip().lower().replace("one-shot", "one_shot") if isinstance(what, str) else None
    if word == "simulate":
        return Target(
            word,
            ("seed", "not_met", "stderr", "low", "high", "mean_distance"),
            ("not_met",),
            partial(_simulate, effort.seed),
            (*_MODEL, "coupling", "potential", "start", "pairs", "weighted", "seed"),
            ("coupling", "h", "n", "gap"),
        )
    if word == "exact" or (word in _EXACT_VALUES and "over" not in given):
        names = _EXACT_VALUES if word == "exact" else (str(word),)
        cells, accepts = ExactCells(names, digits), (*_MODEL, "digits")
        together = None if "one_shot" in names else cells.together
        return Target(str(word), names, names[:2], cells.at, accepts, ("h", "n", "gap"), together)
    if isinstance(what, str) and not _names_claims(what):
        from kinverify.verify.bounds.api import quantity_at

        return Target(
            what,
            ("value",),
            ("value",),
            partial(_quantity, partial(quantity_at, what, digits=digits)),
            ("scheme", "gamma", "h", "n", "alpha", "gap", "over", "digits"),
        )
    claim = _one_claim_over_ranges(what)
    return Target(
        " | ".join((claim.statement, *claim.hypotheses, *claim.schemes)),
        ("verdict", "left", "right", "worst_ratio", "witness"),
        (RATIO,),
        partial(_check, claim, effort),
        ("gamma", "h", "n", "alpha", "over", "certify", "seed"),
    )


def attempt(
    target: Target, own: Mapping[str, Scheme], batch: Sequence[tuple[int, Point]]
) -> list[tuple[Cells, Exception | None]]:
    """The cells of numbered points that share a scheme, which may be one of the user's `own`."""
    points = [
        {**point, "scheme": own[point["scheme"]]} if point.get("scheme") in own else point
        for _, point in batch
    ]
    known = target.together(points) if target.together and len(points) > 1 else [None] * len(points)
    return [
        (cells, None) if cells else _attempt_one(target, number, point)
        for (number, _), point, cells in zip(batch, points, known, strict=True)
    ]


def _attempt_one(target: Target, number: int, point: Point) -> tuple[Cells, Exception | None]:
    """Whatever goes wrong at a point is recorded, and does not end the sweep."""
    try:
        return target.compute(number, point), None
    except OutsideHypothesesError as error:
        return {}, error
    except (InputError, InconclusiveError) as error:
        return {"error": f"failed: {error}"}, error
    except Exception as error:
        return {"error": f"failed: {type(error).__name__}: {error}"}, None


def _names_claims(text: str) -> bool:
    word = text.strip().lower()
    return word.endswith(".toml") or any(
        word in (claim.name, *claim.groups) for claim in select_claims(())
    )


def _one_claim_over_ranges(what: ClaimLike) -> Claim:
    claims = select_claims([what])
    if len(claims) != 1 or not claims[0].has_ranges:
        raise InputError(f"a sweep takes one claim over parameter ranges, not {quoted(what)}")
    return claims[0]


def _simulate(first_seed: int, number: int, point: Point) -> Cells:
    from kinverify.numeric.simulation.api import simulate

    # A seed for each point keeps their errors independent.
    seed = (first_seed * 2**32 + number) % MAX_SEED
    options: dict[str, Any] = {**point, "weighted": "weighted" in point}
    result = simulate(**options, seed=seed, workers=1)
    low, high = result.interval
    cells = {"not_met": result.not_met, "stderr": result.stderr, "low": low, "high": high}
    if result.distance is not None:
        cells["mean_distance"] = result.distance.mean
    return {"seed": str(seed)} | {name: repr(float(value)) for name, value in cells.items()}


def _quantity(value_at: Callable[[str, Point], str], number: int, point: Point) -> Cells:
    parameters = dict(point)
    if "gap" in parameters:
        parameters["dx"], _, parameters["dv"] = parameters.pop("gap").partition(",")
    return {"value": value_at(parameters.pop("scheme", "OBABO"), parameters)}


def _check(claim: Claim, effort: Effort, number: int, point: Point) -> Cells:
    evidence = claim.evidence(Effort(seed=effort.seed, certify=effort.certify, at=point))
    witness = ",".join(f"{name}={value}" for name, value in (evidence.witness or {}).items())
    cells = {**evidence.values, "verdict": evidence.verdict, "witness": witness}
    return cells | {RATIO: ratio_of_sides(cells)}


def ratio_of_sides(cells: Cells) -> str:
    """The side that is claimed smaller over the other, so that the claim fails above 1."""
    if cells.get(RATIO) or not (cells.get("left") and cells.get("right")):
        return cells.get(RATIO, "")
    # The sides may be far outside the range of a float.
    context = Context(prec=7, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
    left, right = (Decimal(cells[side], context) for side in ("left", "right"))
    if left.is_signed() and right.is_signed():
        left, right = right.copy_abs(), left.copy_abs()
    ratio = context.divide(left, right)
    return "" if ratio.is_nan() or right.is_signed() else f"{ratio:g}"
