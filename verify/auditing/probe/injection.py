"""Giving the audited code the normal and uniform numbers of our choice."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats

_BLOCK = 64
# A loop that redraws until it likes its uniform would never end, so it gets real ones after this.
_MOST_HELD_CALLS = 5_000


@dataclass
class Tape:
    """The draws of one run. Those that are not given are drawn, and kept."""

    # Centred and of unit variance: the normals, and the uniforms too if they are noise.
    given: Floats | None = None
    uniforms_are_noise: bool = False
    # Otherwise every uniform is this; None leaves them to the real generator.
    uniform: float | None = None
    used: int = 0
    uniform_calls: int = 0
    uniforms_used: int = 0
    drawn: list[Floats] = field(default_factory=list)

    @property
    def normals(self) -> Floats:
        return np.concatenate([np.empty(0), *self.drawn])


class InjectingGenerator(np.random.Generator):
    """A real generator, except that its draws, and those of its children, come from a tape."""

    def __init__(self, bit_generator: np.random.BitGenerator, tape: Tape | None = None) -> None:
        super().__init__(bit_generator)
        self.tape = tape or Tape()

    def load(self, normals: Floats | None, uniform: float | None = None) -> "InjectingGenerator":
        tape = self.tape
        tape.given, tape.uniform, tape.drawn = normals, uniform, []
        tape.used = tape.uniform_calls = tape.uniforms_used = 0
        # So that a copy of this generator, which has no tape, does not seem to replay. A short
        # shift would not do: a normal that is redrawn skips a few words of the stream too.
        self.bit_generator.random_raw(64)
        return self

    def _normals(self, shape: Any) -> Floats:
        normals = np.empty(shape)
        tape, start = self.tape, self.tape.used
        tape.used += normals.size
        if tape.given is not None and tape.used <= len(tape.given):
            normals.reshape(-1)[:] = tape.given[start : tape.used]
        else:
            super().standard_normal(out=normals)
            if tape.given is None:
                tape.drawn.append(normals.flatten())
        return normals

    def _uniforms(self, shape: Any) -> Floats:
        tape, uniforms = self.tape, np.empty(shape)
        tape.uniform_calls += 1
        tape.uniforms_used += uniforms.size
        if tape.uniforms_are_noise:
            uniforms[...] = 0.5 + self._normals(shape) / np.sqrt(12)
        elif tape.uniform is None or tape.uniform_calls > _MOST_HELD_CALLS:
            super().random(out=uniforms)
        else:
            uniforms[...] = tape.uniform
        return uniforms

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        return _delivered(self._normals, size, dtype, out)

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        return _delivered(self._uniforms, size, dtype, out)

    def standard_exponential(
        self, size: Any = None, dtype: Any = np.float64, method: Any = "zig", out: Any = None
    ) -> Any:
        return _delivered(
            lambda shape: np.asarray(-np.log(self._uniforms(shape))), size, dtype, out
        )

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _scaled(self.standard_normal, loc, scale, size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return _scaled(self.random, low, np.subtract(high, low), size)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return _scaled(self.standard_exponential, 0.0, scale, size)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        if np.any(np.not_equal(n, 1)):
            return super().binomial(n, p, size)
        return 1 * (self.uniform(0 * np.asarray(p), 1.0, size) < p)

    def spawn(self, n_children: int) -> list[np.random.Generator]:
        return [
            InjectingGenerator(child, self.tape) for child in self.bit_generator.spawn(n_children)
        ]


def _delivered(draw: Callable[[Any], Floats], size: Any, dtype: Any, out: Any) -> Any:
    if out is not None:
        out[...] = draw(out.shape)
        return out
    return float(draw(())) if size is None else draw(size).astype(dtype, copy=False)


def _scaled(draw: Callable[[Any], Floats], shift: Any, scale: Any, size: Any) -> Any:
    shift, scale = np.asarray(shift, dtype=float), np.asarray(scale, dtype=float)
    shape = np.broadcast(shift, scale).shape if size is None else size
    values = shift + scale * draw(shape)
    return float(values) if size is None and not shape else values


def normals_that_matter(
    run: Callable[[Floats], Floats], normals: Floats, nudges: Floats, most: int
) -> list[int]:
    """Spare draws are dropped by bisection, so that thousands of them cost a few calls."""
    if len(normals) <= _BLOCK:
        return list(range(len(normals)))
    end = run(normals)
    active: list[int] = []
    blocks = [range(len(normals))]
    while blocks and len(active) <= most:
        block = blocks.pop()
        changed = normals.copy()
        changed[block.start : block.stop] += nudges[block.start : block.stop]
        if np.array_equal(run(changed), end):
            continue
        if len(block) <= _BLOCK:
            active += block
        else:
            blocks += [block[len(block) // 2 :], block[: len(block) // 2]]
    return active
