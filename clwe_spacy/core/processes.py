"""Pools of local worker processes, for work that holds the GIL."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from typing import Any, Self

from clwe_spacy.core.errors import ClweError

_MAX_WINDOWS_WORKERS = 61  # the limit of `ProcessPoolExecutor` there

_worker_functions: list[Callable[[Any], Any]] = []  # has one entry, and only in a worker process


class ProcessPool[T, R]:
    """Calls `function` in `worker_count` processes. On Linux they are forked, so they start at once and share memory.

    Leaving its `with` block cancels the unfinished calls.
    """

    def __init__(self, function: Callable[[T], R], worker_count: int) -> None:
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        self.worker_count = min(worker_count, _MAX_WINDOWS_WORKERS) if sys.platform == "win32" else worker_count
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._executor = ProcessPoolExecutor(self.worker_count, context, _initialize_worker, (function,))

    def submit(self, item: T, /) -> Future[R]:
        """Schedule `function(item)`."""
        return self._executor.submit(_call_in_worker, item)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        self._executor.shutdown(cancel_futures=True)
        if isinstance(error, BrokenExecutor):
            raise ClweError("a worker process died, perhaps for lack of memory. Run again.") from error


def map_in_processes[T, R](function: Callable[[T], R], items: Sequence[T], max_workers: int) -> list[R]:
    """Return `function(item)` for each of `items`, in order. It runs in this process unless forking is safe."""
    if (worker_count := min(max_workers, len(items))) < 2 or not _can_fork():
        return list(map(function, items))
    with ProcessPool(function, worker_count) as pool:
        return [future.result() for future in [pool.submit(item) for item in items]]


def _can_fork() -> bool:
    """Another thread might hold a lock that the child needs, and a daemonic process may have no children."""
    from multiprocessing import current_process

    return sys.platform == "linux" and threading.active_count() == 1 and not current_process().daemon


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Each worker gets one core. The call limits the loaded libraries, and the variables those that load later.
    threadpool_limits(1)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    _worker_functions[:] = [function]


def _exit_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _call_in_worker(item: Any) -> Any:
    return _worker_functions[0](item)
