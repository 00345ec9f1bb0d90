"""Small compiled functions of pointers, each compiled only when a simulation first needs it."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any, TypeAlias, get_type_hints

import numba
import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.compiling import c_function
from kinverify.numeric.simulation.engine.layout import Integers, Words

Argument: TypeAlias = int | np.ndarray[Any, Any]

_TYPES = {
    int: numba.int64,
    Floats: numba.types.CPointer(numba.float64),
    Integers: numba.types.CPointer(numba.int64),
    Words: numba.types.CPointer(numba.uint64),
}
_compiling = threading.Lock()


def word(argument: Argument) -> int:
    """An array stands for the address of its first entry."""
    return int(argument.ctypes.data if isinstance(argument, np.ndarray) else argument)


class Routine:
    """A decorator. Each array that the function is annotated with reaches it as a bare pointer.

    It may not reach one number through two of them.
    """

    calls_others = False

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function
        self._compiled: Any = None

    @property
    def address(self) -> int:
        with _compiling:
            if self._compiled is None:
                hints = get_type_hints(self._function)
                types = tuple(_TYPES[hint] for name, hint in hints.items() if name != "return")
                self._compiled = c_function(self._function, types, not self.calls_others)
        return int(self._compiled.address)

    def __call__(self, *arguments: Argument) -> None:
        """This releases the GIL."""
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(arguments))
        prototype(self.address)(*map(word, arguments))


class CallingRoutine(Routine):
    """One that calls others, which may change what its own pointers reach."""

    calls_others = True
