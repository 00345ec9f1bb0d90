"""`kinverify.worst`: the worst case over every potential whose Hessian lies between m and L."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Any

from flint import arb

from kinverify.model.errors import InconclusiveError, InputError, quoted, refuse
from kinverify.model.limits import MAX_STEPS
from kinverify.model.numbers import (
    NumberLike,
    VectorLike,
    read_choice,
    read_count,
    read_number,
    read_vector,
    write_number,
)
from kinverify.model.precision import working_precision
from kinverify.model.schemes import Scheme, SchemeLike, read_linear_scheme
from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.quadratics.reading import read_chain
from kinverify.numeric.worst_case import brackets, estimates
from kinverify.numeric.worst_case.settings import EUCLIDEAN, Bracket, Setting, frame_of

QUANTITIES = ("rate", "contraction", "w2", "tv", "tv_slope")
# The searches run in floats, which must hold products of a few parameters.
_LARGEST = 10**50


def outward(value: arb, direction: int) -> arb:
    """An end of the ball, moved on by more than rounding to 15 digits can bring it back."""
    with working_precision(128):
        end = value.upper() if direction > 0 else value.lower()
        return (end * (1 + direction * arb(6e-15))).mid() if end > 0 else arb(0)


@dataclass(frozen=True)
class Question:
    quantity: str
    setting: Setting
    quadratic: bool = False
    n: int = 1
    weights: tuple[Fraction | int, ...] = EUCLIDEAN
    gap: tuple[Fraction, ...] | None = None

    def at(self, values: Mapping[str, Any]) -> "Question":
        return replace(self, setting=replace(self.setting, **values))

    def bracket(self) -> Bracket:
        setting, n, quadratic = self.setting, self.n, self.quadratic
        if self.quantity == "rate":
            return brackets.rate(setting, quadratic=quadratic)
        if self.quantity == "contraction":
            return brackets.contraction(setting, n, self.weights, quadratic=quadratic)
        if self.quantity == "w2":
            return brackets.w2(setting, n, self.gap, quadratic=quadratic)
        from kinverify.numeric.worst_case import tv_bounds

        if self.quantity == "tv":
            return tv_bounds.tv(setting, n, self.gap)
        return tv_bounds.tv_slope(setting, n)

    def estimate(self, gamma: Array, h: Array, *, quadratic: bool) -> Array:
        """From below, the logarithm of `rate` or `contraction` on arrays of parameters."""
        scheme, (_, _, low, high) = self.setting.scheme, map(float, self.setting.balls())
        if self.quantity == "rate":
            return estimates.log_rate(scheme, gamma, h, low, high, quadratic=quadratic)
        return estimates.log_contraction(
            scheme, gamma, h, self.n, low, high, *map(float, self.weights), quadratic=quadratic
        )


@dataclass(frozen=True)
class WorstCase:
    """The worst case lies in [lower, upper]. `bracket` has both as balls, beyond floats' range."""

    question: Question
    bracket: Bracket = field(repr=False)
    tuned: Mapping[str, float] = field(default_factory=dict)

    @property
    def lower(self) -> float:
        value = float(outward(self.bracket.lower, -1))
        return 0.0 if value < 1e-300 else value if self.is_infinite else min(value, 1e308)

    @property
    def upper(self) -> float:
        """Infinite if nothing bounds it."""
        upper = self.bracket.upper
        return math.inf if upper is None else max(float(outward(upper, 1)), 1e-300 * (upper != 0))

    @property
    def is_infinite(self) -> bool:
        return bool(self.bracket.lower == arb.pos_inf())

    @property
    def on_quadratics(self) -> float:
        return float(self.bracket.on_quadratics)

    @property
    def witness(self) -> dict[str, Any]:
        return self.bracket.witness.document()

    @property
    def norm(self) -> tuple[float, ...] | None:
        """(a, b, c): each step shrinks the root of a x^2 + 2 b x v + c v^2 by the rate."""
        return self.bracket.norm and tuple(map(float, self.bracket.norm))

    def __repr__(self) -> str:
        return f"WorstCase({self.question.quantity}, lower={self.lower}, upper={self.upper})"


def worst(
    quantity: str,
    *,
    m: NumberLike,
    L: NumberLike,
    scheme: SchemeLike = "OBABO",
    gamma: NumberLike | None = None,
    h: NumberLike | None = None,
    n: NumberLike | None = None,
    gap: VectorLike | None = None,
    quadratic: bool = False,
    tune: str | Iterable[str] | None = None,
) -> WorstCase:
    """Bracket `rate`, `contraction`, `contraction(a, b, c)`, `w2`, `tv` or `tv_slope`.

    It ranges over every dimension and every potential with m <= Hess U <= L, or with `quadratic`
    over the quadratic ones. `tune` names the parameters, of gamma and h, to make it least.

    >>> result = worst("rate", scheme="OBABO", gamma=2, h="0.1", m=1, L=4)
    >>> round(result.on_quadratics, 8), round(result.lower, 8), round(result.upper, 8)
    (0.90483742, 0.96211927, 0.96211927)
    """
    name, weights = _read_quantity(quantity)
    linear = read_linear_scheme(scheme)
    if "alpha" not in linear.parameters:
        raise InputError(f"{linear} takes no potential, so it has no worst case", "scheme")
    names = _read_tuned(tune, name, linear)
    given = {"gamma": gamma, "h": 1 if h is None and not linear.flows else h}
    chain = read_chain(linear, **given | dict.fromkeys(names, 1))
    low, high = read_number(m, "m"), read_number(L, "L")
    if low > high:
        raise InputError(f"must be at most L, got {write_number(low)} > {write_number(high)}", "m")
    for option, value in {"gamma": chain.gamma, "h": chain.h, "m": low, "L": high}.items():
        if value and not 1 <= abs(value) * _LARGEST <= _LARGEST**2:
            raise InputError(
                f"must be between {1 / _LARGEST:.0e} and {_LARGEST:.0e} in size", option
            )
    question = Question(
        name,
        Setting(linear, chain.gamma, chain.h, low, high),
        quadratic,
        _read_steps(n, name),
        weights,
        _read_gap(gap, name, linear),
    )
    values = _tune(question, names) if names else {}
    question = question.at(values)
    bracket = question.bracket()
    if not (bracket.lower.is_finite() or bracket.lower == arb.pos_inf()):
        raise InconclusiveError(f"no witness for {name} could be confirmed at these parameters")
    return WorstCase(question, bracket, {name: float(value) for name, value in values.items()})


def _tune(question: Question, names: tuple[str, ...]) -> dict[str, Fraction]:
    from kinverify.numeric.worst_case.tuning import tuned

    if not question.setting.low > 0:
        raise InputError("needs m > 0, since otherwise nothing contracts", "tune")

    def attained(values: dict[str, Fraction]) -> float:
        lower = replace(question.at(values), gap=None, quantity=kind).bracket().lower
        return float(lower.max(arb(2) ** -(2**40)).log()) if lower.is_finite() else math.inf

    kind = "rate" if question.quantity == "rate" else "contraction"
    calls = max(20, min(200, 40_000 // question.n)) if question.setting.scheme.flows else 20
    estimate = partial(question.estimate, quadratic=question.quadratic)
    return tuned(question.setting, names, estimate, attained, calls)


def _read_quantity(text: str) -> tuple[str, tuple[Fraction | int, ...]]:
    name, bracket, arguments = str(text).partition("(")
    try:
        name = read_choice(name, "quantity", QUANTITIES)
        if not bracket:
            return name, EUCLIDEAN
        weights = read_vector(arguments, "each weight")
        if name != "contraction" or len(weights) != 3 or not arguments.rstrip().endswith(")"):
            raise InputError(f"{quoted(text)} is not of the form contraction(a, b, c)")
        with working_precision(4096):
            frame_of(weights)
    except InputError as error:
        # The quantity is no option, so its message must stand alone.
        raise InputError(str(error)) from None
    return name, weights


def _read_tuned(tune: str | Iterable[str] | None, quantity: str, scheme: Scheme) -> tuple[str, ...]:
    if tune is None:
        return ()
    words = re.split(r"[,\s]+", tune.strip()) if isinstance(tune, str) else tune
    names = {read_choice(word.replace("γ", "gamma"), "tune", ("gamma", "h")) for word in words}
    if quantity in ("tv", "tv_slope"):
        raise InputError(f"applies to rate, contraction and w2, not to {quantity}", "tune")
    if "gamma" in names and "gamma" not in scheme.parameters:
        raise InputError(f"cannot name gamma, since {scheme} has no friction", "tune")
    if "h" in names and not scheme.flows:
        raise InputError("cannot name h, which for the diffusion is only a unit of time", "tune")
    return tuple(sorted(names))


def _read_steps(n: NumberLike | None, quantity: str) -> int:
    if n is None and quantity != "rate":
        raise InputError(f"is required for {quantity}", "n")
    return 1 if n is None else read_count(n, "n", most=MAX_STEPS)


def _read_gap(gap: VectorLike | None, quantity: str, scheme: Scheme) -> tuple[Fraction, ...] | None:
    if quantity not in ("w2", "tv"):
        refuse({"gap": gap}, f"does not apply to {quantity}, which is for the worst gap")
    if gap is None:
        return None
    entries = read_vector(gap, "gap")
    if len(entries) != len(scheme.visible):
        layout = ", ".join(f"d{name}" for name in scheme.visible)
        raise InputError(f"must be {layout} for {scheme}, got {len(entries)} numbers", "gap")
    return (*entries, Fraction(0))[:2]
