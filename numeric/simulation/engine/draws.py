"""NumPy's `Generator(SFC64)`, inlined: the same uniforms, and the same normals to rounding.

Numba reaches a `Generator` through a function pointer for each draw. With the four words of state
in registers a normal costs a quarter of that, and the normals are most of a simulation's work.
SFC64 is Chris Doty-Humphrey's, and the ziggurat is Marsaglia and Tsang's in NumPy's layout of bits.
"""

import math
from typing import Any

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.compiling import helper, rarely
from kinverify.numeric.simulation.engine.layout import SPARE, Words
from kinverify.numeric.simulation.engine.routines import Routine

_MANTISSA = 2**52 - 1
_u = np.uint64
# From here on, 256 layers of equal area just reach the top of the density.
_TAIL_START = 3.654152885361009
_TAIL_SCALE = 1 / _TAIL_START


def _layer_widths() -> Floats:
    """Layer 0 is the base, widened by the area of the tail; layers 1 to 255 run from the top."""
    edges, foot = [_TAIL_START], math.exp(-(_TAIL_START**2) / 2)
    area = _TAIL_START * foot + math.sqrt(math.pi / 2) * math.erfc(_TAIL_START / math.sqrt(2))
    while len(edges) < 255:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    return np.array([area / foot, *reversed(edges)])


_WIDTHS = _layer_widths()
_SIGNED_WIDTHS = np.concatenate([_WIDTHS, -_WIDTHS]) / 2.0**52
# Within the width of the layer above, a point is sure to lie under the density.
_LIMITS = (2.0**52 * np.array([_TAIL_START, 0, *_WIDTHS[1:-1]]) / _WIDTHS).astype(np.int64)
_LIMITS = np.tile(_LIMITS, 2)
_HALF_SQUARES = np.array([0, *_WIDTHS[1:]]) ** 2 / 2
# The height of each layer, in units of the density at its foot.
_RISES = np.expm1(np.diff(_HALF_SQUARES, prepend=0))


def new_streams(rng: np.random.Generator, count: int) -> Words:
    """States for `count` independent generators."""
    return np.asarray(rng.bit_generator.random_raw((count, 4)))


@helper
def next_word(a: Any, b: Any, c: Any, counter: Any) -> tuple[Any, Any, Any, Any, Any]:
    word = a + b + counter
    turned = (c << _u(24)) | (c >> _u(40))
    return word, b ^ (b >> _u(11)), c + (c << _u(3)), turned + word, counter + _u(1)


@helper
def uniform(stream: Words) -> Any:
    word, stream[0], stream[1], stream[2], stream[3] = next_word(
        stream[0], stream[1], stream[2], stream[3]
    )
    return np.int64(word >> _u(11)) * 2.0**-53


@Routine
def draw_normals(count: int, out: Floats, stream: Words) -> None:
    """`out` must have room for `SPARE` more, which may be overwritten."""
    a, b, c, counter = stream[0], stream[1], stream[2], stream[3]
    i = 0
    while i < count:
        for _ in range(SPARE):
            word, a, b, c, counter = next_word(a, b, c, counter)
            size, signed_layer = np.int64(word >> _u(9)) & _MANTISSA, np.int64(word) & 511
            out[i] = value = size * _SIGNED_WIDTHS[signed_layer]
            if not rarely(size >= _LIMITS[signed_layer]):
                i += 1
                continue
            layer, beyond, is_second = signed_layer & 255, 0.0, False
            # A wedge takes one uniform, and the tail two for each try.
            while True:
                word, a, b, c, counter = next_word(a, b, c, counter)
                draw = np.int64(word >> _u(11)) * 2.0**-53
                if not rarely(layer == 0):
                    # Above the layer's foot the density is exp(t) - 1, within t^2 of t.
                    height, t = _RISES[layer] * draw, _HALF_SQUARES[layer] - 0.5 * value * value
                    is_under = height < t
                    if rarely(abs(height - t) <= t * t):
                        is_under = height < math.expm1(t)
                    # With no branch to mispredict: a refused value is overwritten.
                    i += is_under
                    break
                exponential = -math.log1p(-draw)
                if is_second and 2 * exponential > beyond * beyond:
                    out[i] = -(_TAIL_START + beyond) if size & 256 else _TAIL_START + beyond
                    i += 1
                    break
                beyond, is_second = _TAIL_SCALE * exponential, not is_second
            break
    stream[0], stream[1], stream[2], stream[3] = a, b, c, counter
