"""Double-precision arithmetic, on single numbers or whole arrays."""

from fractions import Fraction
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kinverify.model.arithmetic import Relaxation
from kinverify.numeric.arithmetic.rounded import Rounded

# A float, or an array of any shape. NumPy's own types cannot say that these mix freely.
Array: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float64]
_SERIES_TERMS = 24


@cache
def _series(function: Relaxation) -> tuple[float, ...]:
    return tuple(float(function.taylor_coefficient(degree)) for degree in range(_SERIES_TERMS))


class FloatArithmetic(Rounded[Array]):
    bits = 56

    def number(self, value: Fraction | int) -> Array:
        return np.float64(float(value))

    def exp(self, z: Array) -> Array:
        return np.exp(z)

    def sqrt(self, z: Array) -> Array:
        return np.sqrt(z)

    def nonnegative(self, value: Array) -> Array:
        return np.maximum(value, 0)

    def within(self, exponent: int) -> Array:
        return 0.0

    def shortened(self, time: Array, size: Array, spare: int) -> tuple[Array, int]:
        count = 1 << max(0, int(np.frexp(np.max(size))[1]) + spare)
        return time / float(count), count

    def relaxation(self, function: Relaxation, z: Array) -> Array:
        series = np.polynomial.polynomial.polyval(np.minimum(z, 1.0), _series(function))
        return np.where(z < 1, series, super().relaxation(function, np.maximum(z, 1.0)))[()]


FLOATS = FloatArithmetic()
