"""A process pool in which each call has a timeout, and a call that hangs or crashes affects no other.

It is built on loky which, unlike `multiprocessing`, does not import the caller's script in the workers.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, LifoQueue
from threading import Semaphore, Thread
from typing import Any, Self

lazy import loky
lazy import psutil

from lsqwork.errors import InternalError, LimitError, LsqworkError

MAX_WORKERS = min(os.process_cpu_count() or 1, 8)
PARENT_POLL_SECONDS = 0.5


class PoolBusyError(Exception):
    """The queue is full, or no worker became idle within the timeout."""


class ProcessPool:
    """Runs calls in worker processes, which are killed when the `with` block ends.

    Each worker has its own executor, because killing a worker breaks every call of its executor.

    Args:
        timeout: The seconds that one call may run.
        max_queued: The number of calls that may wait for a worker, each for `timeout` seconds. None is unbounded.
        max_bytes: The memory that a worker may allocate. It is enforced on Linux and FreeBSD.
        warm_up: A function that each worker runs before it accepts calls. Without it, workers start on demand.
    """

    def __init__(
        self,
        timeout: float,
        worker_count: int = MAX_WORKERS,
        *,
        max_queued: int | None = None,
        max_bytes: int | None = None,
        warm_up: Callable[[], None] | None = None,
    ) -> None:
        self.timeout = timeout
        self._max_bytes, self._warm_up, self._is_bounded = max_bytes, warm_up, max_queued is not None
        self._slots = Semaphore(sys.maxsize if max_queued is None else worker_count + max_queued)
        self._threads = ThreadPoolExecutor(worker_count)
        self._executors: dict[int, Any] = {}
        self._idle_indices = LifoQueue[int]()  # the most recently used worker has the warmest caches
        for index in range(worker_count):
            self._start_worker(index)

    def call[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(*arguments)`, computed in a worker.

        Raises:
            PoolBusyError: The call was not started.
            LimitError: The call exceeded the timeout or the memory limit, or the worker died.
            LsqworkError: `function` raised it. Any other exception becomes an InternalError.
        """
        if not self._slots.acquire(blocking=False):
            raise PoolBusyError
        try:
            index = self._idle_indices.get(timeout=self.timeout if self._is_bounded else None)
            return self._call_worker(index, function, *arguments)
        except Empty:
            raise PoolBusyError from None
        finally:
            self._slots.release()

    def _call_worker[T](self, index: int, function: Callable[..., T], *arguments: Any) -> T:
        release_worker: Callable[[int], None] = self._idle_indices.put
        try:
            return self._executors[index].submit(_run_task, function, *arguments).result(self.timeout)
        except TimeoutError, BrokenExecutor, MemoryError:
            self._executors[index].shutdown(kill_workers=True)
            release_worker = self._start_worker
            raise LimitError("classroom.error.stopped", seconds=self.timeout) from None
        finally:
            release_worker(index)

    def _start_worker(self, index: int) -> None:
        self._executors[index] = executor = _create_executor(self._max_bytes)
        if self._warm_up:
            executor.submit(self._warm_up).add_done_callback(lambda _: self._idle_indices.put(index))
        else:
            self._idle_indices.put(index)

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Apply `function`, which runs in this process and uses `call`, with one thread for each worker."""
        return self._threads.map(function, items)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for executor in list(self._executors.values()):
            executor.shutdown(kill_workers=True)


def _create_executor(max_bytes: int | None) -> Any:
    environment = {"OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", "1")}
    return loky.ProcessPoolExecutor(
        1, initializer=_initialize_worker, initargs=(os.getpid(), max_bytes), env=environment
    )


def _initialize_worker(parent_pid: int, max_bytes: int | None) -> None:
    if max_bytes and hasattr(psutil, "RLIMIT_DATA"):
        psutil.Process().rlimit(psutil.RLIMIT_DATA, (max_bytes, max_bytes))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()


def _exit_with_parent(parent_pid: int) -> None:
    """Kill this worker when its parent ends. A killed parent cannot stop it, and it would wait forever."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PARENT_POLL_SECONDS)
    psutil.Process().kill()


def _run_task[T](function: Callable[..., T], *arguments: Any) -> T:
    try:
        return function(*arguments)
    except LsqworkError, MemoryError:
        raise
    except Exception as error:
        raise InternalError.from_exception(error) from error
