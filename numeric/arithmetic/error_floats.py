"""Playing a tape in compiled floats that carry a running bound on their error.

A number is (high, low, error): the sum of two floats, give or take the third. Two floats keep
1 + gamma h whole however small the step. The maths library's functions give one float's digits,
and are taken to be right to one unit in the last place. An error that is not finite means unknown.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias

import numba
import numpy as np
from numba.extending import intrinsic

from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.arithmetic.tracing import Tape
from kinverify.numeric.compiling import inlined, kernel

Tracked: TypeAlias = tuple[float, float, float]

ROUNDOFF = 2.0**-53
# Part of every product's error, since anything smaller may have lost digits to underflow.
TINY = 1e-280
# An instruction runs over this many points, so that it vectorises and they stay in the cache.
_TILE = 64
_OPERATIONS = (
    *("+", "-", "*", "/", "by_sign", "narrower", "neg", "where_positive", "between", "root"),
    *("exp", "log", "nth_power", "atan", "sin", "cos", "erf", "power_of_two_above", "digit_sign"),
    *("label", "repeat", "copy", "assign"),
)
_ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _BY_SIGN, _NARROWER, _NEGATE, _WHERE_POSITIVE = range(8)
_BETWEEN, _ROOT, _EXP, _LOG, _NTH_POWER, _ATAN, _SIN, _COS, _ERF, _POWER_OF_TWO = range(8, 18)
_DIGIT_SIGN, _LABEL, _REPEAT, _COPY = range(18, 22)


def _fuse(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    signature = numba.float64(numba.float64, numba.float64, numba.float64)
    return signature, lambda context, builder, signature, values: builder.fma(*values)


# a b + c, rounded once.
_fused: Callable[[float, float, float], float] = intrinsic(_fuse)


@inlined
def _two_sum(a: float, b: float, error: float) -> Tracked:
    """Knuth's: the rounded sum, and exactly what the rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part), error


@inlined
def _negated(a: Tracked) -> Tracked:
    return -a[0], -a[1], a[2]


@inlined
def _add(a: Tracked, b: Tracked) -> Tracked:
    high, lost, error = _two_sum(a[0], b[0], a[2] + b[2])
    lows = a[1] + b[1]
    return _two_sum(high, lost + lows, error + 2 * ROUNDOFF * (abs(lost) + abs(lows)))


@inlined
def _multiply(a: Tracked, b: Tracked) -> Tracked:
    # Written thus, the product cannot be fused into a later sum.
    product = _fused(a[0], b[0], 0.0)
    lost = _fused(a[0], b[0], -product)
    low = lost + a[0] * b[1] + a[1] * b[0]
    doubt_a, doubt_b = a[2] + 4 * ROUNDOFF * abs(a[1]), b[2] + 4 * ROUNDOFF * abs(b[1])
    error = doubt_a * (abs(b[0]) + doubt_b) + abs(a[0]) * doubt_b + 2 * ROUNDOFF * abs(lost) + TINY
    high = product + low
    return high, low - (high - product), error


@inlined
def _divide(a: Tracked, b: Tracked) -> Tracked:
    quotient, room = a[0] / b[0], abs(b[0]) - 1.001 * b[2]
    low = (_fused(-quotient, b[0], a[0]) + a[1] - quotient * b[1]) / b[0]
    error = (a[2] + abs(quotient) * b[2] + TINY) / room + 16 * ROUNDOFF**2 * abs(quotient) + TINY
    return _two_sum(quotient, low, error if room > 0 else math.inf)


@inlined
def _root(a: Tracked) -> Tracked:
    """Of max(a, 0)."""
    root = math.sqrt(a[0])
    if a[0] > a[2]:
        low = (_fused(-root, root, a[0]) + a[1]) / (2 * root)
        return _two_sum(root, low, (a[2] + TINY) / root + 8 * ROUNDOFF**2 * root)
    return 0.0, 0.0, math.sqrt(2.001 * a[2] + 0 * a[0])


@inlined
def _exp(value: float, error: float) -> Tracked:
    change = math.expm1(value) if abs(value) < 0.5 else math.exp(value) if value > -700 else 0.0
    start = 1.0 if abs(value) < 0.5 else 0.0
    spread = 1.001 * (start + change) * error if error < 1e-3 else math.exp(value + 2 * error)
    return _two_sum(start, change, spread + 2 * ROUNDOFF * abs(change) + TINY + 0 * value)


@inlined
def _log(a: Tracked) -> Tracked:
    """Of |a|."""
    size, low, error = _negated(a) if a[0] < 0 else a
    if 0.5 < size < 2:
        change = size - 1 + low
        value, error = math.log1p(change), error + ROUNDOFF * abs(change)
    else:
        value, error = math.log(size), error + abs(low)
    error = error / (size - error) + 2 * ROUNDOFF * abs(value)
    return value, 0.0, error if size > 2 * a[2] else math.inf


@inlined
def _whole(count: Tracked) -> int:
    """Of a count below 2^63."""
    return int(count[0]) + int(count[1])


@inlined
def _nth_power(base: Tracked, count: Tracked) -> Tracked:
    if not count[2] < 0.25 or (base[0] < 0 and count[0] > 2.0**62):
        return math.nan, 0.0, math.inf
    if count[0] == 0 or base == (1.0, 0.0, 0.0):
        return 1.0, 0.0, 0.0
    if not abs(base[0]) > 2 * base[2]:
        return 0.0, 0.0, 2 * (1.001 * (abs(base[0]) + base[2])) ** count[0] + TINY
    rate, _, error = _log(base)
    power = _exp(count[0] * rate, count[0] * (error + 2 * ROUNDOFF * abs(rate)))
    return _negated(power) if base[0] < 0 and _whole(count) & 1 else power


@inlined
def _apply_rare(operation: int, a: Tracked, b: Tracked) -> Tracked:
    error = a[2] + abs(a[1])
    if operation == _EXP:
        return _exp(a[0], error)
    if operation == _LOG:
        return _log(a)
    if operation == _NTH_POWER:
        return _nth_power(a, b)
    if operation == _POWER_OF_TWO:
        size = a[0] + 1.001 * error
        return math.ldexp(1.0, max(0, math.frexp(size)[1])), 0.0, 0 * size
    if operation == _DIGIT_SIGN:
        return 1.0 if _whole(a) & int(b[0]) else -1.0, 0.0, 0.0
    # No slope of these exceeds 1.2.
    if operation == _ATAN:
        value = math.atan(a[0])
    elif operation == _SIN:
        value = math.sin(a[0])
    elif operation == _COS:
        value = math.cos(a[0])
    else:
        value = math.erf(a[0])
    return value, 0.0, 1.2 * error + 2 * ROUNDOFF * abs(value)


@inlined
def _apply(operation: int, a: Tracked, b: Tracked, c: Tracked) -> Tracked:
    if operation == _ADD:
        return _add(a, b)
    if operation == _SUBTRACT:
        return _add(a, _negated(b))
    if operation == _MULTIPLY:
        return _multiply(a, b)
    if operation == _DIVIDE:
        return _divide(a, b)
    if operation == _BY_SIGN:
        return b if a[0] >= 0 else c
    if operation == _NARROWER:
        return b if (b[2] < a[2]) | math.isnan(a[2]) else a
    if operation == _NEGATE:
        return _negated(a)
    if operation == _WHERE_POSITIVE:
        return a[0], a[1], a[2] if b[0] > 1.001 * b[2] else math.inf
    if operation == _BETWEEN:
        difference = _add(a, _negated(b))
        return a[0], a[1], abs(difference[0]) + difference[2]
    return _root(a) if operation == _ROOT else _apply_rare(operation, a, b)


@inlined
def _at(register: Array, i: int) -> Tracked:
    return register[i], register[i + _TILE], register[i + 2 * _TILE]


@inlined
def _over_tile(operation: int, count: int, out: Array, a: Array, b: Array, c: Array) -> None:
    for i in range(count):
        result = _apply(operation, _at(a, i), _at(b, i), _at(c, i))
        out[i], out[i + _TILE], out[i + 2 * _TILE] = result


@kernel
def _play(
    code: Array, registers: Array, inputs: Array, rows: Array, ends: Array, out: Array
) -> None:
    for start in range(0, len(rows), _TILE):
        count = min(_TILE, len(rows) - start)
        for i in range(count):
            for place in range(inputs.shape[1]):
                for part in range(3):
                    registers[place, part * _TILE + i] = inputs[rows[start + i], place, part]
        line = label = 0
        while line < len(code):
            operation, target = code[line, 0], registers[code[line, 1]]
            a, b, c = registers[code[line, 2]], registers[code[line, 3]], registers[code[line, 4]]
            # With the operation a constant, each of these becomes a vectorised loop of its own.
            if operation == _MULTIPLY:
                _over_tile(_MULTIPLY, count, target, a, b, c)
            elif operation == _ADD:
                _over_tile(_ADD, count, target, a, b, c)
            elif operation == _SUBTRACT:
                _over_tile(_SUBTRACT, count, target, a, b, c)
            elif operation == _DIVIDE:
                _over_tile(_DIVIDE, count, target, a, b, c)
            elif operation == _BY_SIGN:
                _over_tile(_BY_SIGN, count, target, a, b, c)
            elif operation == _NARROWER:
                _over_tile(_NARROWER, count, target, a, b, c)
            elif operation == _NEGATE:
                _over_tile(_NEGATE, count, target, a, b, c)
            elif operation == _WHERE_POSITIVE:
                _over_tile(_WHERE_POSITIVE, count, target, a, b, c)
            elif operation == _ROOT:
                _over_tile(_ROOT, count, target, a, b, c)
            elif operation >= _COPY:
                for i in range(3 * _TILE):
                    target[i] = a[i]
            elif operation == _LABEL:
                label = line
            elif operation == _REPEAT:
                for i in range(count):
                    line = label if a[i] >= 0 else line
            else:
                _over_tile(operation, count, target, a, b, c)
            line += 1
        for place in range(len(ends)):
            for i in range(count):
                high, low, error = _at(registers[ends[place]], i)
                out[place, 0, start + i], out[place, 1, start + i] = high, error + abs(low)


def _split(centre: Fraction, radius: Fraction) -> Tracked:
    if max(abs(centre), radius) > 1e300:
        return math.nan, 0.0, math.inf
    high = float(centre)
    low = float(centre - Fraction(high))
    error = radius + abs(centre - Fraction(high) - Fraction(low))
    return high, low, float(error) + TINY if error else 0.0


@lru_cache(maxsize=256)
def _assembled(tape: Tape, inputs: int) -> tuple[Array, Array]:
    code = [
        (_OPERATIONS.index(name), target, *operands, 0, 0)[:5]
        for name, target, operands in tape.instructions
    ]
    registers = np.zeros((tape.registers, 3))
    for place, constant in enumerate(tape.constants, start=inputs):
        registers[place] = _split(*constant)
    return np.array(code, np.int64).reshape(-1, 5), registers


def play_in_floats(tape: Tape, inputs: Array, rows: Array) -> Array:
    """From inputs (point, input, part), to (output, value or error, row) at the points `rows`."""
    code, registers = _assembled(tape, inputs.shape[1])
    out = np.empty((len(tape.outputs), 2, len(rows)))
    _play(code, registers.repeat(_TILE, axis=1), inputs, rows, np.array(tape.outputs), out)
    return out
