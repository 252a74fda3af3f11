"""The executor for a Dask cluster. It submits only plain tasks, which the scheduler drops when the client disconnects.

Each worker keeps the models in memory. One that lacks them, because it joined late or was restarted, returns None for
a shard, which is then resubmitted together with the models.
"""

import os
import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

from clwe_spacy.classification.models.inputs import TextInputs
from clwe_spacy.classification.models.model import Model
from clwe_spacy.core.errors import ClweError, import_optional, log
from clwe_spacy.inference.executors import ShardExecutor
from clwe_spacy.inference.shards import ShardResults, classify_shard

_POLL_INTERVAL_SECONDS = 2  # between two counts of the workers, while a result is awaited
_NO_WORKER_TIMEOUT_SECONDS = 60  # allows an adaptive cluster to start workers
_MIN_WORKER_COUNT = 2  # shards are submitted even to an empty cluster, since that makes an adaptive one grow
_MAX_CACHED_JOBS = 4  # a killed client cannot remove its models, so a worker keeps only the latest jobs

_models_by_job: dict[str, Sequence[Model]] = {}  # set only in a worker


def _install_models(job_id: str, pickled_models: bytes) -> None:
    if job_id not in _models_by_job:
        _models_by_job[job_id] = pickle.loads(pickled_models)
    for old_job_id in list(_models_by_job)[:-_MAX_CACHED_JOBS]:
        _remove_models(old_job_id)


def _remove_models(job_id: str) -> None:
    _models_by_job.pop(job_id, None)


def _classify_in_worker(job_id: str, shard: TextInputs, pickled_models: bytes | None) -> bytes | None:
    if pickled_models is not None:
        _install_models(job_id, pickled_models)
    models = _models_by_job.get(job_id)
    return None if models is None else pickle.dumps(classify_shard(models, shard))


@dataclass
class _DeferredCall:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


def _pickle_call(function: Callable[..., Any], *arguments: Any) -> bytes:
    """Return bytes for which `pickle.loads` calls `function(*arguments)`.

    Dask then does not search every record for futures, the scheduler needs no clwe-spacy, and a worker without the
    package fails only that task.
    """
    return pickle.dumps(_DeferredCall(function, arguments))


class DaskExecutor(ShardExecutor):
    """Runs shards on the workers of the scheduler at `address`. One local thread collects the results in order."""

    def __init__(self, models: Sequence[Model], address: str) -> None:
        self._distributed = import_optional("distributed", "dask")
        self._job_id = f"clwe-{os.urandom(6).hex()}"
        self._pickled_models = pickle.dumps(models)
        self._address = address
        self._empty_since: float | None = None
        self._collector = ThreadPoolExecutor(1)
        try:
            self._client = self._distributed.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClweError(f"no Dask scheduler answers at {address}: {error}") from error

    def __enter__(self) -> Self:
        try:
            with self._translate_errors():
                if thread_count := self._count_worker_threads():
                    self._client.run(pickle.loads, _pickle_call(_install_models, self._job_id, self._pickled_models))
        except BaseException:
            self.__exit__()
            raise
        self.worker_count = max(thread_count, _MIN_WORKER_COUNT)
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._collector.shutdown(wait=False, cancel_futures=True)
        with self._client, suppress(OSError, RuntimeError):  # closing the client ends the collector's wait
            if self._client.status == "running":
                self._client.run(pickle.loads, _pickle_call(_remove_models, self._job_id), on_error="ignore")

    def submit(self, shard: TextInputs) -> Future[ShardResults]:
        with self._translate_errors():
            return self._collector.submit(self._collect_results, shard, self._submit_task(shard, None))

    def _submit_task(self, shard: TextInputs, pickled_models: bytes | None) -> Any:
        call = _pickle_call(_classify_in_worker, self._job_id, shard, pickled_models)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(pickle.loads, call, pure=False)

    def _collect_results(self, shard: TextInputs, task: Any) -> ShardResults:
        with self._translate_errors():
            return pickle.loads(self._wait_for(task) or self._wait_for(self._submit_task(shard, self._pickled_models)))

    def _wait_for(self, task: Any) -> bytes:
        while True:
            try:
                result = task.result(timeout=_POLL_INTERVAL_SECONDS)
            except TimeoutError:
                self._count_worker_threads()
            else:
                self._empty_since = None
                return result

    def _count_worker_threads(self) -> int:
        """Return the cluster's thread count. While it is 0, log a warning once, and raise after the timeout."""
        thread_count = sum(self._client.nthreads().values())
        timeout = _NO_WORKER_TIMEOUT_SECONDS
        if thread_count:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            log.warning("the Dask scheduler at %s has no workers; waiting %d seconds for one", self._address, timeout)
        elif time.monotonic() - self._empty_since > timeout:
            advice = f"Start one with `dask worker {self._address}`, and run again to resume."
            raise ClweError(f"the Dask scheduler has no workers. {advice}")
        return thread_count

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            advice = "Install the same clwe-spacy and extras on every worker, and run again to resume."
            raise ClweError(f"a Dask worker lacks a package ({error}). {advice}") from error
        except self._distributed.KilledWorker as error:
            raise ClweError("several Dask workers died on one shard, perhaps for lack of memory.") from error
        except (CancelledError, OSError) as error:
            message = f"the Dask cluster at {self._address} failed ({error!r:.200}). Run again to resume."
            raise ClweError(message) from error
