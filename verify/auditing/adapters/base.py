"""What the adapters of all libraries share."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np

from kinverify.model.errors import InputError
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.probe.loading import Code, describe
from kinverify.verify.auditing.probe.settings import Gradient
from kinverify.verify.auditing.results import ProbeError

# In a molecular code, each coordinate is this axis of a particle of its own.
FIRST_AXIS = (1.0, 0.0, 0.0)


@dataclass
class Adapter:
    """The base of kinverify's own adapters. One that cannot take a first step is bad input."""

    library: ClassVar[str]
    # Which of `rng` and `seed` the library's noise comes from.
    source: ClassVar[str]

    # The library's integrator, in the form in which the user named it.
    target: Any
    x: Floats
    grad: Gradient
    h: float
    kT: float
    v: Any = None
    gamma: float = 1.0
    mass: Any = None
    rng: Any = None
    seed: int = 0

    def __post_init__(self) -> None:
        self.has_velocity = self.v is not None
        self.v = self.v if self.has_velocity else np.zeros_like(self.x)
        self.mass = np.ones_like(self.x) if self.mass is None else self.mass
        self.set_up()

    def set_up(self) -> None:
        raise NotImplementedError

    @classmethod
    def subject(cls, target: Any, without: Sequence[str] = ()) -> Code:
        """Code to audit, which declares none of the parameters that this integrator lacks."""
        code: Any = partial(cls, target)
        signature, lacked = inspect.signature(code), {*without, "rng", "seed"} - {cls.source}
        kept = [one for name, one in signature.parameters.items() if name not in lacked]
        code.__signature__ = signature.replace(parameters=kept)
        return cast(Code, code)

    @classmethod
    @contextmanager
    def setting_up(cls) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            inner = error.__cause__ if isinstance(error, ProbeError | InputError) else None
            cause = describe(inner or error)
            raise InputError(f"the {cls.library} adapter cannot be set up: {cause}") from error
