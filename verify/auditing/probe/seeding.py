"""Replaying the audited code by seeding every generator that it draws from."""

import gc
import pickle
import random
import zlib
from collections.abc import Callable, Iterable
from copy import deepcopy
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats

AnyGenerator: TypeAlias = np.random.Generator | np.random.RandomState | random.Random

_GENERATOR_TYPES = (np.random.Generator, np.random.RandomState, random.Random)
_SEARCH_DEPTH, _SEARCH_SIZE = 6, 50_000


class Seeder:
    """Holds the generators that `run` advances, of those within reach of `code`."""

    def __init__(self, code: object, run: Callable[[], object]) -> None:
        before = [(generator, state_of(generator)) for generator in _generators_near(code)]
        run()
        self._owned = [pair for pair in before if state_of(pair[0]) != pair[1]]

    def restore(self) -> None:
        for generator, state in self._owned:
            _restore(generator, state)

    def seed(self, seed: int) -> np.random.Generator:
        """Seeds the code's own generators, and returns the one to pass to it."""
        for generator, state in self._owned:
            reseed(generator, seed, state)
        return np.random.default_rng(seed)

    def normals_and_ends(
        self, run: Callable[[np.random.Generator], Floats], seed: int, most: int
    ) -> tuple[Floats, Floats] | None:
        """Runs on many seeds, with the normals that each drew, if normals are all that it draws."""
        # Generators that were seeded alike give one stream.
        owned = list({state: generator for generator, state in self._owned}.values())
        rng = self.seed(seed)
        streams = [_next_normals(source, most) for source in (rng, *owned)]
        run(rng)
        places = [
            np.flatnonzero(stream == _next_normals(source, 1))
            for source, stream in zip((rng, *owned), streams, strict=True)
        ]
        counts = [int(place[0]) if len(place) else 0 for place in places]
        if not sum(counts):
            return None
        normals, ends = [], []
        for row in range(1, 2 * sum(counts) + 9):
            rng = self.seed(seed + row)
            pairs = zip((rng, *owned), counts, strict=True)
            normals.append(np.concatenate([_next_normals(source, n) for source, n in pairs if n]))
            ends.append(run(rng))
        return np.array(normals), np.array(ends)


def _generators_near(code: object) -> list[AnyGenerator]:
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


def _restore(generator: AnyGenerator, saved: bytes) -> None:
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


def _next_normals(generator: AnyGenerator, count: int) -> Floats:
    """The normals that a generator will give next. It is left as it was."""
    twin = deepcopy(generator)
    if isinstance(twin, random.Random):
        return np.array([twin.gauss(0.0, 1.0) for _ in range(count)])
    return twin.standard_normal(count)
