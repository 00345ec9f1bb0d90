"""One way to spread work: over local threads, local processes, or a Dask cluster."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from kinverify.model.errors import InputError, quoted
from kinverify.model.limits import MAX_WORKERS
from kinverify.model.numbers import NumberLike, read_count

Task = TypeVar("Task")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_this_thread = threading.local()
_one_task_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Pool:
    """Where tasks run. Results come in the order of the tasks, so the place never changes them."""

    workers: int = 1
    scheduler: str | None = None

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], *, threads: bool = False
    ) -> Generator[Result, None, None]:
        """Yield `function(task)` lazily, with few tasks in flight, so that memory stays flat.

        `threads` suits compiled code that releases the GIL. Ball arithmetic needs processes,
        because flint's precision is shared by all the threads of one.
        """
        if self.scheduler is not None:
            yield from _map_on_cluster(self.scheduler, function, tasks)
        elif self.workers == 1:
            yield from map(function, tasks)
        elif threads:
            yield from _map_on_threads(self.workers, function, tasks)
        else:
            from joblib import Parallel, delayed

            yield from Parallel(self.workers, return_as="generator")(map(delayed(function), tasks))


def read_pool(workers: NumberLike | None = None, scheduler: str | None = None) -> Pool:
    if workers is None:
        from joblib import cpu_count

        return Pool(cpu_count(), scheduler)
    return Pool(read_count(workers, "workers", most=MAX_WORKERS), scheduler)


def stop_if_abandoned() -> None:
    """A long task on a thread calls this between pieces of work, so that Ctrl-C ends it too."""
    abandoned = getattr(_this_thread, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise CancelledError


def _map_on_threads(
    workers: int, function: Callable[[Task], Result], tasks: Iterable[Task]
) -> Generator[Result, None, None]:
    abandoned = threading.Event()
    with ThreadPoolExecutor(
        workers, initializer=lambda: setattr(_this_thread, "abandoned", abandoned)
    ) as executor:
        try:
            yield from _in_order(lambda task: executor.submit(function, task), tasks, 4 * workers)
        finally:
            abandoned.set()


def _in_order(
    submit: Callable[[Task], Any], tasks: Iterable[Task], window: int
) -> Generator[Any, None, None]:
    futures: deque[Any] = deque()
    try:
        for task in tasks:
            futures.append(submit(task))
            if len(futures) >= window:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
    finally:
        for future in futures:
            future.cancel()


def _run_alone(function: Callable[[Task], Result], task: Task) -> Result:
    """A Dask worker may have many threads, and they would change each other's flint precision."""
    with _one_task_at_a_time:
        return function(task)


def _map_on_cluster(
    address: str, function: Callable[[Task], Result], tasks: Iterable[Task]
) -> Generator[Result, None, None]:
    import asyncio

    try:
        from distributed import Client, rpc
    except ImportError:
        raise InputError("needs Dask: install kinverify's 'dask' extra", "scheduler") from None

    async def greet() -> None:
        async with rpc(address, timeout=_CONNECT_SECONDS) as scheduler:
            await scheduler.identity()

    try:
        # A Client that fails to connect stalls the interpreter's exit, so the address is tried
        # first; on a thread of its own, since a notebook already runs an event loop.
        with ThreadPoolExecutor(1) as executor:
            executor.submit(asyncio.run, greet()).result()
    except (OSError, ValueError) as error:
        raise InputError(f"{quoted(address)} cannot be reached: {error}", "scheduler") from None
    with Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        window = 4 * max(2, sum(client.nthreads().values()))
        yield from _in_order(
            lambda task: client.submit(_run_alone, function, task, pure=False), tasks, window
        )
