"""One quantity by three routes: SymPy's closed forms, high precision, and compiled simulation."""

import math
import zlib
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy
from flint import arb
from numpy.typing import NDArray

from kinverify.model.errors import InconclusiveError
from kinverify.model.numbers import read_number, read_vector
from kinverify.model.schemes import read_scheme
from kinverify.numeric.exact.api import exact
from kinverify.symbolic import closed_forms
from kinverify.symbolic.closed_forms import inverse_form
from kinverify.symbolic.symbols import ALPHA, GAMMA, SYMBOLS, Expression, H
from kinverify.verify.catalogue.cases import (
    Case,
    close,
    command,
    figure,
    high_precision,
    kernel_at,
    pair,
)
from kinverify.verify.catalogue.conclusions import Trial
from kinverify.verify.catalogue.identities import as_sympy
from kinverify.verify.claims import Effort

if TYPE_CHECKING:
    from kinverify.numeric.simulation.results import Moments, Simulation

# For one comparison. No claim makes more than 100 of them.
FALSE_ALARM_RATE = 1e-8
# The two-sided normal quantile of that rate, rounded up.
STANDARD_ERRORS = 5.731
NORMAL_APPROXIMATION = "The false-alarm rate rests on the normal approximation of a sample mean."

_PAIRS = 100_000
_KEPT_PAIRS = 4_000
_THOROUGH_FACTOR = 100
_CLOSED_FORM_DIGITS = 60
_CONFIRMED_DIGITS = 30
_AGREEMENT = 1e-25
_SHOWN_DIGITS = 10


@dataclass(frozen=True)
class ClosedForm:
    """SymPy's formulas for one step, evaluated at a case and carried through its n steps."""

    transition: Expression
    covariance: Expression
    # The noise-free gaps, from step 0 to step n.
    gaps: tuple[Expression, ...]
    gramian: Expression

    @property
    def energy(self) -> Expression:

        return inverse_form(self.gramian, self.gaps[-1])

    @property
    def theta(self) -> Expression:

        return sum(1 / inverse_form(self.covariance, gap) for gap in self.gaps[1:])


def closed_form(point: Case) -> ClosedForm:

    scheme = read_scheme(point["scheme"])
    values = {
        symbol: SYMBOLS.number(read_number(point.get(symbol.name, 0), symbol.name))
        for symbol in (GAMMA, H, ALPHA)
    }
    transition, covariance = (
        matrix(scheme, 1).xreplace(values).evalf(_CLOSED_FORM_DIGITS)
        for matrix in (closed_forms.power, closed_forms.gramian)
    )
    # A plain recursion, as a second opinion on the numeric route's powering.
    assert not scheme.memory
    gaps = [sympy.Matrix(list(map(SYMBOLS.number, read_vector(point["gap"], "gap"))))]
    gramian = sympy.zeros(covariance.rows)
    for _ in range(int(point["n"])):
        gaps.append(transition * gaps[-1])
        gramian = transition * gramian * transition.T + covariance
    return ClosedForm(transition, covariance, tuple(gaps), gramian)


def precise(point: Case, *quantities: str, arithmetic: str = "arb") -> tuple[arb, ...]:
    """Quantities of `exact`, as balls."""

    options: Case = {"arithmetic": arithmetic, "with_one_shot": "one_shot" in quantities}
    result = exact(**point | options, digits=_CONFIRMED_DIGITS)
    for name in quantities:
        if name not in result.values:
            raise InconclusiveError(f"{name} has no confirmed value: {result.reasons[name]}")
    return tuple(result.values[name].ball for name in quantities)


def sample_size(effort: Effort, usual: int = _PAIRS) -> int:
    return usual * (_THOROUGH_FACTOR if effort.thorough else 1)


def sampling(effort: Effort, coupling: str, point: Case, pairs: int) -> dict[str, Any]:
    """The keywords that every simulation takes."""
    return {
        "coupling": coupling,
        "pairs": sample_size(effort, pairs),
        # A seed of its own, so that the rows of a table do not share their sampling error.
        "seed": zlib.crc32(repr((effort.seed, coupling, point)).encode()),
        "workers": effort.pool.workers,
        "scheduler": effort.pool.scheduler,
        "confidence": 1 - FALSE_ALARM_RATE,
    }


def simulated(
    effort: Effort, coupling: str, point: Case, pairs: int = _PAIRS, **options: Any
) -> "Simulation":

    from kinverify.numeric.simulation.api import simulate

    return simulate(**point, **sampling(effort, coupling, point, pairs), **options)


def coincidences(effort: Effort, coupling: str, point: Case) -> "NDArray[np.bool_]":
    """For each pair and each step, whether the two simulated paths agree to rounding."""
    # Paths take memory, so their number does not grow with the effort.
    usual = replace(effort, thorough=False)
    kept = simulated(usual, coupling, point, _KEPT_PAIRS, keep="paths").kept
    assert kept is not None and kept.first_path is not None and kept.second_path is not None
    together: NDArray[np.bool_] = abs(kept.first_path - kept.second_path).max(axis=2) < 1e-10
    return together


def estimate(mean: float, stderr: float) -> str:
    """
    >>> estimate(0.201234, 0.00127)
    '0.2012 ± 0.0013'
    """
    if not stderr:
        return f"{mean:g}"
    error = Decimal(f"{stderr:.1e}")
    return f"{Decimal(mean).quantize(error):g} ± {error:g}"


def frequency(run: "Simulation") -> str:
    return estimate(run.not_met, run.stderr)


def covers(run: "Simulation", probability: Expression) -> bool:
    low, high = run.interval
    return low <= float(probability) <= high


def standard_score(one: tuple[float, float], other: tuple[float, float]) -> float:
    """The difference of two independent means, each with its standard error, in standard errors."""
    return (one[0] - other[0]) / math.hypot(one[1], other[1])


def variance_is_consistent(sampled: float, true: float, count: int) -> bool:
    """The exact two-sided test on the variance of a Gaussian sample."""

    from scipy.special import chdtr, chdtrc

    squares = (count - 1) * sampled / true
    return bool(min(chdtr(count - 1, squares), chdtrc(count - 1, squares)) > FALSE_ALARM_RATE / 2)


def two_ways(closed: Expression, ball: arb) -> tuple[dict[str, str], bool | None]:
    """The columns for a closed form and a ball, and True if they agree to 25 digits."""
    with high_precision():
        # Written out, the closed form's value is an exact decimal.
        value = arb(str(closed.evalf(_CLOSED_FORM_DIGITS)))
        shown = {
            "closed form": figure(value, _SHOWN_DIGITS),
            "high precision": figure(ball, _SHOWN_DIGITS),
        }
        return shown, close(value, ball, _AGREEMENT) or None


def three_ways(
    point: Case, closed: Expression, ball: arb, simulation: str, *, consistent: bool
) -> Trial:
    """`consistent` says whether the simulation allows the value of the closed form."""
    shown, agree = two_ways(closed, ball)
    return Trial(point, shown | {"simulation": simulation}, consistent and agree, FALSE_ALARM_RATE)


def law_three_ways(point: Case, sampled: "Moments", pairs: int) -> list[Trial]:
    """The means and variances after n steps from the point `gap`."""
    closed = closed_form(point)
    with high_precision():
        kernel = kernel_at(point).repeated(int(point["n"]))
        means = kernel.transition.apply(*pair(point, "gap"))
    trials = []
    for k, name in enumerate("xv"):
        mean, variance = float(sampled.mean[k]), float(sampled.variance[k])
        true_variance = float(closed.gramian[k, k])
        stderr = math.sqrt(true_variance / pairs)
        trials += [
            three_ways(
                point | {"moment": f"E({name})"},
                closed.gaps[-1][k],
                means[k],
                estimate(mean, stderr),
                consistent=abs(mean - float(means[k])) < STANDARD_ERRORS * stderr,
            ),
            three_ways(
                point | {"moment": f"var_{name}"},
                closed.gramian[k, k],
                kernel.covariance.rows[k][k],
                estimate(variance, variance * math.sqrt(2 / pairs)),
                consistent=variance_is_consistent(variance, true_variance, pairs),
            ),
        ]
    return trials


def not_met_three_ways(point: Case, closed: Expression, ball: arb, run: "Simulation") -> Trial:
    trial = three_ways(point, closed, ball, frequency(run), consistent=covers(run, closed))
    words = {"coupling": run.coupling, **point, "pairs": str(run.pairs), "seed": str(run.seed)}
    return replace(trial, reproduce=command("simulate", words))


def attains_tv(effort: Effort, point: Case, tv: str) -> Trial:
    """The non-Markovian coupling against a formula for the TV in terms of the energy."""

    closed = as_sympy(tv, energy=closed_form(point).energy)
    run = simulated(effort, "non-markovian", point)
    return not_met_three_ways(point, closed, precise(point, "tv")[0], run)
