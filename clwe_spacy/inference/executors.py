"""The executor interface, and its implementations for this process and for a local process pool."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from functools import partial

from clwe_spacy.classification.models.inputs import TextInputs
from clwe_spacy.classification.models.model import Model
from clwe_spacy.core.processes import ProcessPool
from clwe_spacy.inference.shards import ShardResults, classify_shard


class ShardExecutor(AbstractContextManager["ShardExecutor"], ABC):
    """Classifies shards with the models of one job. Leaving its `with` block cancels the unfinished ones."""

    worker_count = 1  # shards that can run at once

    @abstractmethod
    def submit(self, shard: TextInputs, /) -> Future[ShardResults]:
        """Schedule `classify_shard` for `shard`."""


def make_completed_future(results: ShardResults) -> Future[ShardResults]:
    future: Future[ShardResults] = Future()
    future.set_result(results)
    return future


class InlineExecutor(ShardExecutor):
    """Classifies each shard in this process, during `submit`."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models = models

    def submit(self, shard: TextInputs) -> Future[ShardResults]:
        return make_completed_future(classify_shard(self._models, shard))

    def __exit__(self, *exception_info: object) -> None:
        pass


class ProcessExecutor(ProcessPool[TextInputs, ShardResults], ShardExecutor):
    """Classifies shards in `worker_count` local processes."""

    def __init__(self, models: Sequence[Model], worker_count: int) -> None:
        super().__init__(partial(classify_shard, models), worker_count)
