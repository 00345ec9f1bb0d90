"""Taking hold of the audited code's random numbers: by injection, or by seeding its generators."""

import gc
import pickle
import random
import zlib
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from kinverify.verify.auditing.settings import Array

AnyGenerator: TypeAlias = np.random.Generator | np.random.RandomState | random.Random

_GENERATOR_TYPES = (np.random.Generator, np.random.RandomState, random.Random)
_SEARCH_DEPTH, _SEARCH_SIZE = 6, 50_000


@dataclass
class Tape:
    """The standard normals of one run. Those that are not given are drawn, and kept."""

    given: Array | None = None
    used: int = 0
    drawn: tuple[Array, ...] = ()


class InjectingGenerator(np.random.Generator):
    """A real generator, except that its normals, and those of its children, come from a tape."""

    def __init__(self, bit_generator: np.random.BitGenerator, tape: Tape | None = None) -> None:
        super().__init__(bit_generator)
        self.tape = tape or Tape()

    def load(self, normals: Array | None) -> "InjectingGenerator":
        self.tape.given, self.tape.used, self.tape.drawn = normals, 0, ()
        # So that a copy of this generator, which has no tape, does not seem to replay.
        self.bit_generator.random_raw()
        return self

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        shape = out.shape if out is not None else () if size is None else size
        normals = np.empty(shape)
        tape, start = self.tape, self.tape.used
        tape.used += normals.size
        if tape.given is not None and tape.used <= len(tape.given):
            normals.flat = tape.given[start : tape.used]
        else:
            super().standard_normal(out=normals)
            if tape.given is None:
                tape.drawn += (normals.flatten(),)
        if out is not None:
            out[...] = normals
            return out
        return float(normals) if size is None else normals.astype(dtype, copy=False)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        loc, scale = np.asarray(loc, dtype=float), np.asarray(scale, dtype=float)
        shape = np.broadcast(loc, scale).shape if size is None else size
        normals = loc + scale * self.standard_normal(shape)
        return float(normals) if size is None and not shape else normals

    def spawn(self, n_children: int) -> list[np.random.Generator]:
        return [
            InjectingGenerator(child, self.tape) for child in self.bit_generator.spawn(n_children)
        ]


def generators_near(code: object) -> list[AnyGenerator]:
    """NumPy's and Python's global generators, and those that the code holds in its variables."""
    shared = [getattr(draw, "__self__", None) for draw in (np.random.normal, random.random)]
    seen = {id(item): item for item in (*shared, code)}
    frontier = [code]
    for _ in range(_SEARCH_DEPTH):
        fresh = {id(item): item for item in gc.get_referents(*frontier) if id(item) not in seen}
        seen |= fresh
        frontier = [item for item in fresh.values() if not issubclass(type(item), ModuleType)]
        if len(seen) > _SEARCH_SIZE:
            break
    return generators_among(seen.values())


def generators_among(values: Iterable[Any]) -> list[AnyGenerator]:
    return [value for value in values if type(value) in _GENERATOR_TYPES]


def state_of(generator: AnyGenerator) -> bytes:
    if isinstance(generator, np.random.Generator):
        return pickle.dumps(generator.bit_generator.state)
    if isinstance(generator, np.random.RandomState):
        return pickle.dumps(generator.get_state(legacy=False))
    return pickle.dumps(generator.getstate())


def restore(generator: AnyGenerator, saved: bytes) -> None:
    state = pickle.loads(saved)
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        generator.setstate(state)


def reseed(generator: AnyGenerator, seed: int, original: bytes) -> None:
    """Generators that the code seeded alike stay alike, since that may be its fault."""
    words = [seed % 2**32, seed >> 32, zlib.crc32(original)]
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(words).state
    elif isinstance(generator, np.random.RandomState):
        generator.seed(words)
    else:
        generator.seed(str(words))


def next_normals(generator: AnyGenerator, count: int) -> Array:
    """The normals that a generator will give next. It is left as it was."""
    twin = deepcopy(generator)
    if isinstance(twin, random.Random):
        return np.array([twin.gauss(0.0, 1.0) for _ in range(count)])
    return twin.standard_normal(count)
