"""Base class for pipes that load a space, model or lexicon, and serialise it with the pipeline."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from clwe_spacy.components import extensions
from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.storage.artifact import Artifact


class StoredPipe[T]:
    """Defers loading errors to the first use of `content`.

    The config of a saved pipeline still names the original path, which need not exist when `from_disk` follows.
    """

    artifact_kind: str
    _content: T | None = None
    _task: str | None = None

    def load_content(self) -> T:
        """Load the content from the source in the config."""
        raise NotImplementedError

    def to_artifact(self, content: T, directory: Path | None) -> Artifact:
        """Serialise `content`. `directory` is the destination, or None for bytes."""
        raise NotImplementedError

    def from_artifact(self, artifact: Artifact, directory: Path | None) -> T:
        raise NotImplementedError

    def try_loading(self) -> None:
        extensions.register_extensions(self._task)
        with suppress(ClweError):
            self._content = self.load_content()

    @property
    def content(self) -> T:
        if self._content is None:
            self._content = self.load_content()
        return self._content

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        extensions.register_extensions(self._task)

    def to_disk(self, path: PathLike, *, exclude: Iterable[str] = ()) -> None:
        self.to_artifact(self.content, Path(path)).save(path)

    def from_disk(self, path: PathLike, *, exclude: Iterable[str] = ()) -> Self:
        self._content = self.from_artifact(Artifact.open(Path(path), self.artifact_kind), Path(path))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return self.to_artifact(self.content, None).to_bytes()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        self._content = self.from_artifact(Artifact.from_bytes(data, self.artifact_kind), None)
        return self
