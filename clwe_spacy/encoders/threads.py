"""Thread-parallel mapping for functions that release the GIL, such as numpy operations on large arrays."""

import os
from collections.abc import Callable, Sequence


def get_thread_count() -> int:
    """Return the number of usable cores, limited by OMP_NUM_THREADS, which local and Dask workers set to 1."""
    core_count = os.process_cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(core_count, int(limit))) if limit.isdecimal() else core_count


def map_in_threads[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return `function(item)` for each of `items`, in order. No thread outlives the call, so forking stays safe."""
    if len(items) < 2 or (thread_count := get_thread_count()) == 1:
        return list(map(function, items))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(thread_count, len(items))) as executor:
        return list(executor.map(function, items))
