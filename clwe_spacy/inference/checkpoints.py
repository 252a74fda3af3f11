"""Results of finished shards on disk, from which an interrupted run resumes."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import orjson

from clwe_spacy import __version__
from clwe_spacy.classification.models.inputs import TextInputs
from clwe_spacy.classification.models.model import Model
from clwe_spacy.inference.shards import ShardResults
from clwe_spacy.storage.atomic import write_atomically

_FILE_PREFIX = "shard-"
_RESULT_FORMAT = "3"  # change it with `ShardResults`


class Checkpoints:
    """Stores results in `directory`. A file's name is a hash of its shard and `models`, so none is ever stale."""

    def __init__(self, directory: Path, models: Sequence[Model]) -> None:
        self.directory, self.models = directory, models
        self.reused_count = 0

    @cached_property
    def _salt(self) -> bytes:
        return " ".join([__version__, _RESULT_FORMAT, *(model.compute_fingerprint() for model in self.models)]).encode()

    def get_path(self, shard: TextInputs) -> Path:
        digest = hashlib.sha256(self._salt + orjson.dumps(shard)).hexdigest()
        return self.directory / f"{_FILE_PREFIX}{digest[:32]}.json"

    def load(self, path: Path) -> ShardResults | None:
        """Return the results at `path`; None if that shard has not been finished."""
        if not path.exists():
            return None
        self.reused_count += 1
        return orjson.loads(path.read_bytes())

    def save(self, path: Path, results: ShardResults) -> None:
        if not path.exists():
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(orjson.dumps(results))

    def remove(self) -> None:
        """Delete all checkpoints, and `directory` if it is then empty."""
        for path in self.directory.glob(f"*{_FILE_PREFIX}*.json"):
            path.unlink()
        if self.directory.exists() and not any(self.directory.iterdir()):
            self.directory.rmdir()
