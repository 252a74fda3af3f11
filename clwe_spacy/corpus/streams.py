"""Record iterators that expose their input paths, so that no output can replace an input."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePath
from typing import Any

from clwe_spacy.core.errors import PathLike
from clwe_spacy.records.record import Record
from clwe_spacy.storage.atomic import check_output_is_not_input
from parsers.files import STANDARD_INPUT, parse_source
from parsers.tables.frames import is_frame
from parsers.tables.header import Header

_active_outputs: ContextVar[tuple[PathLike, ...]] = ContextVar("active_outputs", default=())


class Inputs(list[Path]):
    """The input paths of a stream, with the `headers` of its tables and the `languages` that `lang=` named."""

    def __init__(
        self, paths: Iterable[Path] = (), headers: Sequence[Header] = (), languages: Sequence[str] = ()
    ) -> None:
        super().__init__(path for path in paths if path != STANDARD_INPUT)
        self.headers, self.languages = headers, tuple(languages)

    def with_paths(self, paths: Iterable[Path]) -> Inputs:
        """Return a copy with additional `paths` that an output must not replace."""
        return Inputs([*self, *paths], self.headers, self.languages)


class RecordStream(Iterator[Record]):
    """An iterator of `records` that were read from `paths`."""

    def __init__(self, records: Iterator[Record], paths: Inputs) -> None:
        self._records, self.paths = records, paths

    def __iter__(self) -> Iterator[Record]:
        return self._records

    def __next__(self) -> Record:
        return next(self._records)


def get_source_paths(source: Any) -> Inputs:
    """Return the input paths of `source`, which is a stream or one or more paths. Other values have none."""
    if isinstance(source, RecordStream):
        return source.paths
    if isinstance(source, str | os.PathLike | list | tuple):
        items = source if isinstance(source, list | tuple) else [source]
        return Inputs(parse_source(item)[1] for item in items if isinstance(item, str | os.PathLike))
    return Inputs(() if is_frame(source) else getattr(source, "paths", ()))  # a frame may have a column `paths`


def get_candidate_languages(records: Any) -> tuple[str, ...]:
    """Return the languages that `lang=` named when `records` were read. Detection chooses among them."""
    return get_source_paths(records).languages


@contextmanager
def register_output(path: PathLike) -> Iterator[None]:
    """Make reading `path` an error within this context. A caller's generator does not expose its inputs in advance."""
    token = _active_outputs.set((*_active_outputs.get(), path))
    try:
        yield
    finally:
        _active_outputs.reset(token)


def check_not_being_written(path: PurePath) -> None:
    """Raise ClweError if `path` is an output under `register_output`."""
    for output_path in _active_outputs.get():
        check_output_is_not_input(output_path, [path])
