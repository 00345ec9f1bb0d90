"""Running moments that merge without cancellation, and confidence intervals."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from kinverify.model.errors import InputError, quoted
from kinverify.model.numbers import NumberLike, read_number
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.compiling import add_in_any_order
from kinverify.numeric.simulation.engine.routines import Routine


@Routine
def _products(rows: int, length: int, matrix: Floats, out: Floats) -> None:
    """A matrix times its transpose. BLAS would start threads that spin against the workers."""
    for i in range(rows):
        for j in range(i + 1):
            total = 0.0
            for k in range(length):
                total = add_in_any_order(total, matrix[i * length + k] * matrix[j * length + k])
            out[i * rows + j] = out[j * rows + i] = total


@dataclass(frozen=True)
class Tally:
    """The count, mean and centred sum of squares (a matrix, or only its diagonal) of samples."""

    count: int
    mean: Floats
    scatter: Floats

    @staticmethod
    def of(columns: Floats, *, full: bool = False) -> "Tally":
        """From an array (quantity, sample)."""
        mean = columns.mean(axis=1)
        centred = np.subtract(columns, mean[:, None], order="C")
        if full:
            scatter = np.empty((len(mean), len(mean)))
            _products(*centred.shape, centred, scatter)
        else:
            scatter = np.einsum("ik,ik->i", centred, centred)
        return Tally(columns.shape[1], mean, scatter)

    def __add__(self, other: "Tally") -> "Tally":
        count, step = self.count + other.count, other.mean - self.mean
        between = np.outer(step, step) if self.scatter.ndim == 2 else step * step
        scatter = self.scatter + other.scatter + between * (self.count * other.count / count)
        return Tally(count, self.mean + step * (other.count / count), scatter)

    @property
    def covariance(self) -> Floats:
        return self.scatter / (self.count - 1)

    @property
    def variance(self) -> Floats:
        return np.diag(self.covariance).copy() if self.scatter.ndim == 2 else self.covariance

    @property
    def stderr(self) -> Floats:
        return np.sqrt(self.variance / self.count)


def read_confidence(value: NumberLike) -> float:
    confidence = read_number(value, "confidence")
    if not 0 < confidence <= 1 - 1e-15:
        raise InputError(f"must lie between 0 and 1, got {quoted(value)}", "confidence")
    return float(confidence)


def normal_quantile(confidence: float) -> float:
    return -NormalDist().inv_cdf((1 - confidence) / 2)


def binomial_interval(hits: int, trials: int, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's interval, which covers at least as often as it says.

    >>> [round(end, 4) for end in binomial_interval(0, 1000, 0.95)]
    [0.0, 0.0037]
    """
    tail = (1 - confidence) / 2
    if hits in (0, trials):
        edge = -math.expm1(math.log(tail) / trials)
        return (1 - edge, 1.0) if hits else (0.0, edge)
    from scipy.special import betainccinv, betaincinv

    misses = trials - hits
    return float(betaincinv(hits, misses + 1, tail)), float(betainccinv(hits + 1, misses, tail))
