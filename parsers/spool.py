"""An append-only sequence that overflows to disk, for jobs that need several passes over a stream."""

import copyreg
import io
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from tempfile import TemporaryFile
from typing import IO, Any
from weakref import WeakValueDictionary

from clwe_spacy.records.record import Record, as_label_list, make_missing_task_error
from parsers.tables.header import Header

_MAX_BUFFERED_CHARACTERS = 2**25  # a full buffer is pickled as one batch
_ITEM_OVERHEAD_CHARACTERS = 1000  # the assumed size of an item apart from its text

_get_record_fields = attrgetter(*Record.__slots__)
_headers_by_id: WeakValueDictionary[int, Header] = WeakValueDictionary()


def _get_header(header_id: int) -> Header:
    return _headers_by_id[header_id]


class Spool:
    """A context manager that stores items. Its temporary file is anonymous, so no other process can alter a pickle."""

    def __enter__(self) -> Spool:
        self._file: IO[bytes] | None = None
        self._buffer: list[Any] = []
        self._buffered_characters = 0
        self._batch_offsets: list[int] = []
        self._headers: set[Header] = set()  # table headers are compared by identity, so they stay in memory
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()

    def __iter__(self) -> Iterator[Any]:
        if self._file:
            for offset in self._batch_offsets:
                self._file.seek(offset)
                yield from pickle.load(self._file)
        yield from self._buffer

    def append(self, item: Any, text: str) -> None:
        """Add `item`, whose size is estimated from the length of `text`."""
        self._buffer.append(item)
        self._buffered_characters += len(text) + _ITEM_OVERHEAD_CHARACTERS
        if self._buffered_characters > _MAX_BUFFERED_CHARACTERS:
            self._file = self._file or TemporaryFile()  # noqa: SIM115 (closed in __exit__)
            self._batch_offsets.append(self._file.seek(0, io.SEEK_END))
            pickler = pickle.Pickler(self._file, pickle.HIGHEST_PROTOCOL)
            reducers = {Header: self._reduce_header, Record: lambda record: (Record, _get_record_fields(record))}
            pickler.dispatch_table = copyreg.dispatch_table | reducers
            pickler.dump(self._buffer)
            self._buffer, self._buffered_characters = [], 0

    def extend_records(self, records: Iterable[Record], task: str | None = None) -> dict[str, list[str]]:
        """Add copies of `records`, and return the sorted class names of each of their tasks, or only of `task`."""
        class_names: dict[str, set[str]] = defaultdict(set)
        for record in records:
            for name, label in (*record.labels.items(), *record.predicted.items()):
                label_names = () if isinstance(label, float) else as_label_list(label)
                class_names[name].update(label_names, record.scores.get(name, ()))
            self.append(record.copy(), record.text)
        if task and task not in class_names:
            raise make_missing_task_error(task, class_names)
        return {name: sorted(labels) for name, labels in class_names.items() if task in (None, name)}

    def _reduce_header(self, header: Header) -> tuple[Any, ...]:
        self._headers.add(header)
        _headers_by_id[id(header)] = header
        return _get_header, (id(header),)
