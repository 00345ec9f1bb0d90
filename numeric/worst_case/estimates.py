"""Quick lower estimates in floats, on whole arrays of parameters. They guide searches."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import partial, reduce

import numpy as np

from kinverify.model.flows import diffusion_drift
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.floats import FLOATS, Array
from kinverify.numeric.arithmetic.matrices import IDENTITY, Matrix, entrywise
from kinverify.numeric.worst_case.blocks import Block, block_matrix, unroll


@dataclass(frozen=True)
class Scaled:
    """e^log_scale times a matrix, so that long products neither overflow nor underflow."""

    matrix: Matrix[Array]
    log_scale: Array = 0.0

    def then(self, later: "Scaled") -> "Scaled":
        matrix = later.matrix @ self.matrix
        size = sum(map(np.abs, matrix.entries)) + 1e-300
        return Scaled(matrix.scaled(1 / size), self.log_scale + later.log_scale + np.log(size))

    def power(self, n: Array) -> "Scaled":
        result, square, left = Scaled(IDENTITY), self, np.asarray(n, dtype=float)
        while (left >= 1).any():
            if (is_odd := left % 2 >= 1).any():
                result = entrywise(partial(np.where, is_odd), result.then(square), result)
            square, left = square.then(square), left // 2
        return result

    def log_radius(self) -> Array:
        root, trace = np.sqrt(self.matrix.discriminant + 0j), self.matrix.trace
        return self.log_scale + np.log(np.maximum(abs(trace + root), abs(trace - root)) / 2)

    def log_norm(self, a: Array, b: Array, c: Array) -> Array:
        frame: Matrix[Array] = Matrix(a, b, 0, np.sqrt(a * c - b * b))
        p, q, r, s = (frame @ self.matrix @ frame.inverse).entries
        first, second = abs(p) ** 2 + abs(r) ** 2, abs(q) ** 2 + abs(s) ** 2
        spread = np.hypot(first - second, 2 * abs(np.conj(p) * q + np.conj(r) * s))
        return self.log_scale + np.log((first + second + spread) / 2) / 2


def diffusion_flow(gamma: Array, time: Array, alpha: Array) -> Scaled:
    root = np.sqrt(gamma * gamma / 4 - alpha + 0j)
    slow, spread = -alpha / (gamma / 2 + root), 2 * root * time
    drift = Matrix.from_rows(diffusion_drift(gamma, alpha)) - IDENTITY.scaled(slow)
    mean = np.where(abs(spread) < 1e-17, 1, -np.expm1(-spread) / spread)
    matrix = (IDENTITY + drift.scaled(time * mean)).scaled(np.exp(1j * slow.imag * time))
    return Scaled(matrix, slow.real * time)


class FloatSteps:
    """A scheme's steps at one curvature, which may be complex."""

    def __init__(self, scheme: Scheme, gamma: Array, h: Array) -> None:
        self.scheme, self.gamma, self.h = scheme, gamma, h
        self.unrolled, self.stages = unroll(scheme), scheme.stages(gamma, h, FLOATS)
        self._at_i: dict[Block, Matrix[Array]] = {}

    def _block(self, block: Block, alpha: Array) -> Matrix[Array]:
        # A block is affine in the curvature, so its value at i holds both coefficients.
        if block not in self._at_i:
            self._at_i[block] = block_matrix(self.scheme, self.stages, block, 1j)
        return Matrix(*[entry.real + entry.imag * alpha for entry in self._at_i[block].entries])

    def through(self, blocks: Sequence[Block], alpha: Array) -> Scaled:
        matrices = [self._block(block, alpha) for block in blocks if block]
        return Scaled(reduce(Matrix.then, matrices or [IDENTITY]))

    def steps(self, alpha: Array, n: Array) -> Scaled:
        if not self.stages:
            return diffusion_flow(self.gamma, self.h * n, alpha)
        return self.through(self.unrolled.sequence(1), alpha).power(n)

    def log_radius(self, alpha: Array) -> Array:
        if not self.stages:
            return diffusion_flow(self.gamma, self.h, alpha).log_scale
        return self.through(self.unrolled.cycle or [self.unrolled.head], alpha).log_radius()


def peak(value: Callable[[Array], Array], points: int, zooms: int) -> tuple[Array, Array]:
    """The largest value on [0, 1] that a grid and finer ones around its best point find, and where.

    `value` gets shares along a new last axis.
    """
    width = 1 / (points - 1)
    shares = np.linspace(0, 1, points)
    for _ in range(zooms + 1):
        values, shares = np.broadcast_arrays(value(shares), shares)
        best = np.argmax(np.nan_to_num(values, nan=-np.inf), axis=-1)[..., None]
        top, where = (np.take_along_axis(array, best, axis=-1) for array in (values, shares))
        shares, width = np.clip(where + width * np.linspace(-1, 1, 9), 0, 1), width / 4
    return top[..., 0], where[..., 0]


def _with_new_axis(*arrays: Array) -> list[Array]:
    return [np.asarray(1 if array is None else array, dtype=float)[..., None] for array in arrays]


def _on_circle(low: Array, high: Array, share: Array) -> Array:
    """Written so as to keep a low end that is far smaller than the high one."""
    sine, cosine = np.sin(np.pi / 2 * share), np.sin(np.pi / 2 * (1 - share))
    return low + (high - low) * sine * (sine + 1j * cosine)


@np.errstate(all="ignore")
def log_rate(
    scheme: Scheme, gamma: Array, h: Array, low: Array, high: Array, *, quadratic: bool = False
) -> Array:
    """With one new force in a step this is the rate itself, to about 1e-12."""
    gamma, h, low, high = _with_new_axis(gamma, h, low, high)
    steps = FloatSteps(scheme, gamma, h)
    forces = len(steps.unrolled.cycle)
    best = np.maximum(steps.log_radius(low), steps.log_radius(high))[..., 0]
    if forces > 1:
        inside = peak(lambda share: steps.log_radius(low + (high - low) * share), 16 * forces, 8)
        best = np.maximum(best, inside[0])
    if quadratic:
        return best
    # Squared shares resolve the small angles at which a wide interval is worst.
    around = peak(lambda share: steps.log_radius(_on_circle(low, high, share**2)), 17, 8)
    return np.maximum(best, around[0])


@np.errstate(all="ignore")
def log_contraction(
    scheme: Scheme,
    gamma: Array,
    h: Array,
    n: Array,
    low: Array,
    high: Array,
    a: Array = 1,
    b: Array = 0,
    c: Array = 1,
    *,
    quadratic: bool = False,
) -> Array:
    """From paths with one complex curvature throughout, but for the first and last force."""
    gamma, h, n, low, high, a, b, c = _with_new_axis(gamma, h, n, low, high, a, b, c)
    if "v" not in scheme.state:
        a, b, c = 1, 0, 1
    steps = FloatSteps(scheme, gamma, h)
    if quadratic:
        return peak(lambda at: steps.steps(low + (high - low) * at, n).log_norm(a, b, c), 33, 2)[0]
    head, cycle, closing, opening = astuple(steps.unrolled)

    def along(share: Array) -> Array:
        alpha = _on_circle(low, high, share)
        if not cycle:
            return steps.steps(alpha, n).log_norm(a, b, c)
        middle = steps.through(cycle, alpha).power(n - 1)
        ends = (alpha, low, high)
        firsts = [steps.through([head, *opening], end) for end in ends[: 3 if opening else 1]]
        lasts = [steps.through(closing, end) for end in ends]
        starts = [first.then(middle) for first in firsts]
        norms = (start.then(last).log_norm(a, b, c) for start in starts for last in lasts)
        return np.where(n >= 1, reduce(np.maximum, norms), 0)

    return peak(along, 9, 1)[0]
