"""One way to spread work: over local threads, local processes, or a Dask cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from kinverify.model.errors import InconclusiveError
from kinverify.model.limits import MAX_WORKERS
from kinverify.model.numbers import NumberLike, read_count
from kinverify.model.threads import spare_the_collector

Task = TypeVar("Task")
Result = TypeVar("Result")

# Work goes on after this many losses of a local worker, and no more.
_LOSSES_BORNE = 2
_this_thread = threading.local()
_processes_in_use = threading.Lock()


@dataclass(frozen=True)
class Pool:
    """Where tasks run. Results come in the order of the tasks, so the place never changes them."""

    workers: int = 1
    scheduler: str | None = None

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Iterable[Task],
        *,
        threads: bool = False,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Generator[Result, None, None]:
        """Yield `function(task)` lazily, with few tasks in flight, so that memory stays flat.

        `threads` suits compiled code that releases the GIL. Ball arithmetic needs processes,
        because the threads of one take turns at flint's precision. `meanwhile` is called once in
        this thread: while local processes are at their first tasks, or else before any task.
        """
        # joblib has one set of processes. While another caller has them, the cores are busy anyway.
        wants_processes = self.scheduler is None and self.workers > 1 and not threads
        if wants_processes and _processes_in_use.acquire(blocking=False):
            try:
                yield from _map_on_processes(self.workers, function, iter(tasks), cache(meanwhile))
            finally:
                _processes_in_use.release()
            return
        meanwhile()
        if self.scheduler is not None:
            from kinverify.numeric.cluster import connected

            with connected(self.scheduler, function) as cluster:
                yield from _in_order(cluster.submit, cluster.result, tasks, 4 * cluster.slots)
        elif self.workers > 1 and threads:
            yield from _map_on_threads(self.workers, function, tasks)
        else:
            yield from map(function, tasks)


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
            yield from _in_order(
                lambda task: executor.submit(function, task), Future.result, tasks, 4 * workers
            )
        finally:
            abandoned.set()


def _in_order(
    submit: Callable[[Task], Any], result: Callable[[Any], Any], tasks: Iterable[Task], window: int
) -> Generator[Any, None, None]:
    futures: deque[Any] = deque()
    try:
        for task in tasks:
            futures.append(submit(task))
            if len(futures) >= window:
                yield result(futures.popleft())
        while futures:
            yield result(futures.popleft())
    finally:
        for future in futures:
            future.cancel()


def _map_on_processes(
    workers: int,
    function: Callable[[Task], Result],
    tasks: Iterator[Task],
    meanwhile: Callable[[], object],
) -> Generator[Result, None, None]:
    from joblib import Parallel, delayed

    from kinverify.numeric.parcels import Parcel

    parcel = Parcel.of(function, folder=os.getcwd())
    unanswered: deque[Task] = deque()

    def calls(again: list[Task]) -> Iterator[Any]:
        yield from map(delayed(parcel), again)
        for task in tasks:
            unanswered.append(task)
            yield delayed(parcel)(task)

    for _ in range(1 + _LOSSES_BORNE):
        processes = Parallel(
            workers, "loky", "generator", initializer=_start_worker, initargs=_lifeline()[:1]
        )
        with suppress(BrokenExecutor):
            results = processes(calls(list(unanswered)))
            try:
                meanwhile()
                for result in results:
                    unanswered.popleft()
                    yield result
                return
            finally:
                # Thus joblib stops in silence. On closing, it would warn of cancelled tasks.
                with suppress(CancelledError):
                    results.throw(CancelledError)
    raise InconclusiveError(
        f"worker processes were killed {1 + _LOSSES_BORNE} times, perhaps for want of memory; "
        "try fewer workers"
    )


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that this process never writes to. It closes when the process ends, in any way."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _start_worker(lifeline: Any) -> None:
    spare_the_collector()

    def die_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=die_with_parent, daemon=True).start()
