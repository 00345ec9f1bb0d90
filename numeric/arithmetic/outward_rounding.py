"""Outward-rounded sums and products of power-law enclosures, compiled.

A row (low, high, scale, slopes, blame) stands for the functions f of e in [-1, 1]^d with

    f(e) in exp(slopes . e) * [low, high] * 2^scale.

Only IEEE operations and `exp` are used here, and every end is moved outward by more than their
rounding errors. Ends stay within 2^-300 and 2^60 in size, so that nothing underflows or overflows.
NaN means that the function is unknown, and perhaps undefined. The blame says how much of the width
is due to each axis: it only guides splitting, and soundness never rests on it.
"""

import math

from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.compiling import helper, kernel

LOW, HIGH, SCALE, SLOPES = range(4)
ULP = 2.0**-52
_LARGE, _TINY = 2.0**60, 2.0**-300
_LARGEST_SCALE = 2.0**51
_LARGEST_SHIFT = 400.0
# Slopes past these sums are folded into the ends.
_STEEPEST, _STEEPEST_IN_A_SUM = 2.0**30, 30.0
_ABOVE_LOG2_E = 1.4427


@helper
def _store(out: Array, row: int, low: float, high: float, scale: float) -> None:
    size = max(abs(low), abs(high))
    if not (low <= high and size < math.inf and scale < _LARGEST_SCALE):
        low, high, scale = math.nan, math.nan, 0.0
    elif size == 0:
        scale = 0.0
    else:
        if not 1 / _LARGE < size < _LARGE:
            shift = math.frexp(size)[1]
            shifted_low, shifted_high = math.ldexp(low, -shift), math.ldexp(high, -shift)
            low = -_TINY if shifted_low == 0 and low < 0 else shifted_low
            high = _TINY if shifted_high == 0 and high > 0 else shifted_high
            scale += shift
        if 0 < abs(low) < _TINY:
            low = 0.0 if low > 0 else -_TINY
        if 0 < abs(high) < _TINY:
            high = 0.0 if high < 0 else _TINY
        if scale < -_LARGEST_SCALE:
            low, high, scale = min(low, 0.0), max(high, 0.0), -_LARGEST_SCALE
    out[row, LOW], out[row, HIGH], out[row, SCALE] = low, high, scale


@kernel
def normalise(rows: Array) -> None:
    for row in range(rows.shape[0]):
        _store(rows, row, rows[row, LOW], rows[row, HIGH], rows[row, SCALE])


@kernel
def multiply(first: Array, second: Array, out: Array) -> None:
    """An operand with one row is used for every row of the result."""
    axes = (out.shape[1] - SLOPES) // 2
    for row in range(out.shape[0]):
        i, j = min(row, first.shape[0] - 1), min(row, second.shape[0] - 1)
        for column in range(SLOPES, out.shape[1]):
            out[row, column] = first[i, column] + second[j, column]
        steepness = 0.0
        for column in range(SLOPES, SLOPES + axes):
            steepness += abs(out[row, column])
        a, b = first[i, LOW] * second[j, LOW], first[i, LOW] * second[j, HIGH]
        c, d = first[i, HIGH] * second[j, LOW], first[i, HIGH] * second[j, HIGH]
        low, high = min(a, b, c, d), max(a, b, c, d)
        scale = first[i, SCALE] + second[j, SCALE]
        if steepness > _STEEPEST:
            low, high = min(low, 0.0), max(high, 0.0)
            scale += math.ceil(min(steepness, _LARGE) * _ABOVE_LOG2_E)
            for column in range(SLOPES, SLOPES + axes):
                out[row, column] = 0.0
            steepness = 0.0
        pad = ULP * (2 + steepness)
        _store(out, row, low - abs(low) * pad, high + abs(high) * pad, scale)


@helper
def _aligned(low: float, high: float, shift: float) -> tuple[float, float]:
    if shift == 0:
        return low, high
    if shift < -_LARGEST_SHIFT:
        low, high, shift = min(low, 0.0), max(high, 0.0), -_LARGEST_SHIFT
    factor = math.ldexp(1.0, int(shift))
    return low * factor, high * factor


@helper
def _typical(low: float, high: float) -> float:
    return high if low >= 0 else low if high <= 0 else low + high


@helper
def _greatest(a: float, p: float, grow_p: float, b: float, q: float, grow_q: float) -> float:
    """A bound on a e^(p t) + b e^(q t) over -1 <= t <= 1, given e^p and e^q.

    Of three bounds the least is taken. A positive term lies below its chord and a negative one
    below its tangent at 0, which is a line. The sum lies within half its greatest concavity of its
    own chord, which is best where the terms cancel. Each term alone is best on wide boxes.
    """
    most_p, most_q = max(grow_p, 1 / grow_p), max(grow_q, 1 / grow_q)
    error = 8 * ULP * (abs(a) * most_p * (1 + p * p) + abs(b) * most_q * (1 + q * q))
    ahead = a * (grow_p if a > 0 else 1 + p) + b * (grow_q if b > 0 else 1 + q)
    behind = a * (1 / grow_p if a > 0 else 1 - p) + b * (1 / grow_q if b > 0 else 1 - q)
    bound = max(ahead, behind) + error
    if (a < 0) != (b < 0):
        # The second derivative is e^(p t) times a monotone function of t.
        bend_a, bend_b, ratio = a * p * p, b * q * q, grow_q / grow_p
        concavity = most_p * max(0.0, -bend_a - bend_b * ratio, -bend_a - bend_b / ratio)
        ends = max(a * grow_p + b * grow_q, a / grow_p + b / grow_q)
        bound = min(bound, ends + concavity / 2 + error * most_p * most_p)
    a, b = a * (most_p if a > 0 else 1 / most_p), b * (most_q if b > 0 else 1 / most_q)
    return min(bound, a + b + 4 * ULP * (abs(a) + abs(b)))


@kernel
def add(first: Array, second: Array, out: Array) -> None:
    """The sum takes a weighted mean of the slopes, which leaves an error of second order."""
    axes = (out.shape[1] - SLOPES) // 2
    for row in range(out.shape[0]):
        i, j = min(row, first.shape[0] - 1), min(row, second.shape[0] - 1)
        low_a, high_a, scale_a = first[i, LOW], first[i, HIGH], first[i, SCALE]
        low_b, high_b, scale_b = second[j, LOW], second[j, HIGH], second[j, SCALE]
        only_second = low_a == 0 and high_a == 0
        if only_second or (low_b == 0 and high_b == 0):
            for column in range(out.shape[1]):
                out[row, column] = second[j, column] if only_second else first[i, column]
            continue
        apart = 0.0
        for column in range(SLOPES, SLOPES + axes):
            apart += abs(second[j, column] - first[i, column])
        share = -1.0
        if apart > _STEEPEST_IN_A_SUM:
            # The smaller term takes the larger one's slopes, and pays for that in its ends.
            growth = math.ceil(min(apart, _LARGE) * _ABOVE_LOG2_E)
            size_a = scale_a + math.log2(max(abs(low_a), abs(high_a)))
            if size_a < scale_b + math.log2(max(abs(low_b), abs(high_b))):
                low_a, high_a, scale_a, share = min(low_a, 0), max(high_a, 0), scale_a + growth, 1.0
            else:
                low_b, high_b, scale_b, share = min(low_b, 0), max(high_b, 0), scale_b + growth, 0.0
        scale = max(scale_a, scale_b)
        low_a, high_a = _aligned(low_a, high_a, scale_a - scale)
        low_b, high_b = _aligned(low_b, high_b, scale_b - scale)
        size_a, size_b = max(abs(low_a), abs(high_a)), max(abs(low_b), abs(high_b))
        known = first[i, LOW] <= first[i, HIGH] and second[j, LOW] <= second[j, HIGH]
        if not known:
            low, high, share, error = math.nan, math.nan, 0.0, 0.0
        elif apart == 0 or share >= 0:
            low, high = low_a + low_b, high_a + high_b
            low, high = low - 2 * ULP * abs(low), high + 2 * ULP * abs(high)
            error = 0.0 if apart == 0 else size_a if share == 1 else size_b
            share = max(share, 0.0)
        else:
            a, b = _typical(low_a, high_a), _typical(low_b, high_b)
            share = b / (a + b)
            # Near a zero of the sum, its own slopes would be too steep.
            if not (0 <= share <= 1 or min(abs(share), abs(1 - share)) * apart < 0.7):
                share = size_b / (size_a + size_b)
            reach = apart * (1 + 32 * ULP)
            p, q = -share * reach, (1 - share) * reach
            grow_p, grow_q = math.exp(p), math.exp(q)
            high = _greatest(high_a, p, grow_p, high_b, q, grow_q)
            low = -_greatest(-low_a, p, grow_p, -low_b, q, grow_q)
            error = max(0.0, (high - low - (high_a - low_a) - (high_b - low_b)) / 2)
            slack = 8 * ULP * (abs(p) + abs(q))
            for column in range(SLOPES, SLOPES + axes):
                slack += 2 * ULP * (abs(first[i, column]) + abs(second[j, column]))
            # This covers the rounding of the new slopes, and of p and q, in each term.
            most_p, most_q = max(grow_p, 1 / grow_p), max(grow_q, 1 / grow_q)
            if min(low_a, low_b) >= 0 or max(high_a, high_b) <= 0:
                low, high = low - abs(low) * slack, high + abs(high) * slack
            else:
                slack *= size_a * most_p + size_b * most_q
                low, high = low - slack, high + slack
        size = max(abs(low), abs(high), _TINY * _TINY)
        weight_a, weight_b = (size_a / size, size_b / size) if known else (1.0, 1.0)
        own = error / size / apart if known and apart > 0 else 0.0
        for column in range(SLOPES, SLOPES + axes):
            step = second[j, column] - first[i, column]
            slope = second[j, column] if share == 1 else first[i, column] + share * step
            out[row, column] = slope
            blame = weight_a * first[i, column + axes] + weight_b * second[j, column + axes]
            out[row, column + axes] = min(blame + own * abs(step), _LARGE)
        _store(out, row, low, high, scale)
