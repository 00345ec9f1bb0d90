"""Compiling with Numba. The machine code is kept in the folders of `compile_cache`."""

import gc
import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import caching, ccallback, compiler
from numba.extending import intrinsic

from kinverify.numeric.compile_cache import folder_for

Function = TypeVar("Function", bound=Callable[..., Any])

# Nothing compiled here allocates, so reference counting (_nrt) would only cost time.
# Fused multiply-add is the one fast-math licence: NaN and infinity must survive.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    """A folder's name is the version of its code, so nothing in it is ever out of date."""

    def __init__(self, function: Any) -> None:
        self._folder = function.__globals__.get("CACHE_FOLDER") or folder_for(function.__module__)

    @classmethod
    def from_function(cls, function: Any, source_path: str) -> "_Locator":
        return cls(function)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> int:
        return 0

    def get_disambiguator(self) -> str:
        return "0"


class _Checksummed(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code would otherwise be run."""

    _locator_classes = (_Locator,)

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        data = numba.core.serialize.dumps(super().reduce(compiled))
        return data, hashlib.sha256(data).digest()

    def rebuild(self, context: Any, stored: tuple[bytes, bytes]) -> Any:
        data, checksum = stored
        is_whole = hashlib.sha256(data).digest() == checksum
        return super().rebuild(context, pickle.loads(data)) if is_whole else None


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A cache that is damaged, deleted or read-only costs time, and nothing else."""

    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        # Unpickling a damaged file can raise anything.
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """A compiled function that Python calls. It releases the GIL."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def helper(function: Function, *, inline: bool = False) -> Function:
    """A compiled function that only kernels call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}
    return cast(Function, numba.njit(forceinline=inline, **options)(function))


def inlined(function: Function) -> Function:
    """A helper that is always inlined, so that a loop around it can vectorise."""
    return helper(function, inline=True)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Compiling makes many objects that last, and searching them for garbage adds a tenth."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _WithoutAliasing(compiler.Compiler):  # type: ignore[misc]
    """C's `restrict`. Otherwise each short loop first tests whether its arrays overlap."""

    def define_pipelines(self) -> Any:
        self.state.flags.noalias = True
        return super().define_pipelines()


@collector_paused()
def c_function(function: Callable[..., None], argument_types: tuple[Any, ...], alone: bool) -> Any:
    """Compile it now, to be called by its `address`.

    `alone` promises that, while it runs, each number is reached through one of its pointers only.
    """
    # Numba's rewrites are for array expressions, and pointers have none.
    options = _OPTIONS | {"no_rewrites": True}
    pipeline = _WithoutAliasing if alone else compiler.Compiler
    compiled = ccallback.CFunc(function, (argument_types, numba.void), {}, options, pipeline)
    compiled._cache = _Cache(function)
    compiled.compile()
    return compiled


def _call(typing_context: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        words = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        prototype = ir.FunctionType(ir.VoidType(), [word.type for word in words])
        builder.call(builder.inttoptr(values[0], prototype.as_pointer()), words)

    return numba.void(address, arguments), generate


# call(address, words) runs the C function at an address, on pointers and integers of 64 bits.
# A loop that calls its parts this way is compiled once, whatever they are.
call: Callable[[int, tuple[Any, ...]], None] = intrinsic(_call)


def _select(typing_context: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(*values)

    return numba.float64(numba.boolean, numba.float64, numba.float64), generate


# `chosen if condition else otherwise`, with no branch. In a vectorised loop a branch becomes a
# masked store, which some processors take dozens of cycles over.
select: Callable[[Any, float, float], float] = intrinsic(_select)


def _rarely(typing_context: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bit = ir.IntType(1)
        expect = builder.module.declare_intrinsic(
            "llvm.expect", [bit], ir.FunctionType(bit, [bit, bit])
        )
        return builder.call(expect, [values[0], bit(0)])

    return numba.boolean(numba.boolean), generate


# The condition itself. The compiler moves the branch that it guards out of the way.
rarely: Callable[[Any], bool] = intrinsic(_rarely)


def _add_in_any_order(typing_context: Any, total: Any, term: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(*values, flags=("reassoc", "contract"))

    return numba.float64(numba.float64, numba.float64), generate


# A sum made with this can vectorise.
add_in_any_order: Callable[[float, float], float] = intrinsic(_add_in_any_order)
