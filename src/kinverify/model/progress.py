"""Long work announces its progress here. Nothing is shown unless a listener is set."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeAlias

Advance: TypeAlias = Callable[[float], None]
Listener: TypeAlias = Callable[[str, float | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def progress(label: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """`with progress("simulating", pairs) as advance`, then `advance(amount)` as work is done."""
    listener = _listener.get()
    return listener(label, total) if listener else nullcontext(lambda amount: None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
