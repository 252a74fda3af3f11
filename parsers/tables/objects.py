"""Rows whose cells may be nested: JSON objects, dicts, and the rows of data frames, Parquet and Arrow."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import PurePath
from typing import Any

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Record
from parsers.options import ReadOptions
from parsers.tables.cells import to_json_value
from parsers.tables.header import Header, InputRow
from parsers.tables.json_layouts import extract_items
from parsers.tables.paths import PathColumns, take_sample
from parsers.tables.records import RecordBuilder

_MAX_CACHED_HEADERS = 1000  # bounds the memory if every object has different keys

NumberedItem = tuple[int | None, Any]  # a line number, if known, and a JSON value


class ObjectReader:
    """Converts JSON objects and dicts to records. Their keys are read like the columns of a table."""

    def __init__(self, options: ReadOptions, path: PurePath | None) -> None:
        self.options, self.path = options, path
        self._builder = RecordBuilder(options, path)
        self._headers: dict[tuple[Any, ...], Header] = {}

    def build_record(self, item: Any, line: int | None = None) -> Record:
        """Return the record of an `item` that has one text."""
        record, *others = self._builder.iter_text_records(self._iter_rows(iter([(line, item)])))
        if others:
            message = "this format allows one text in each item, but --text-column selects several."
            raise ClweError(message, self.path, line)
        return record

    def iter_records(self, items: Iterator[NumberedItem]) -> Iterator[Record]:
        """Return an iterator of the records of `items`, in which the requested columns may be dotted paths."""
        return self._builder.iter_records(self._iter_rows(items))

    def _iter_rows(self, items: Iterator[NumberedItem]) -> Iterator[InputRow]:
        head = take_sample(items, self.options)
        sample = [item for _, item in head]
        paths, headers = PathColumns(sample, self.options), self._headers
        for row_index, (line, item) in enumerate(chain(head, items)):
            if type(item) is not dict and not isinstance(item, Mapping):
                raise ClweError('a record must be an object such as {"text": "..."}.', self.path, line)
            for row in paths.expand_row(item) if paths.is_active else (item,):
                key = (isinstance(row.get("labels"), dict) or isinstance(row.get("meta"), dict), *row)
                header = headers.get(key) or self._create_header(key, line, sample)
                yield header, list(row.values()), line, row_index, 0

    def _create_header(self, key: tuple[Any, ...], line: int | None, sample: list[Any]) -> Header:
        """`key` is whether the object is a serialized Record, followed by its keys."""
        if len(self._headers) > _MAX_CACHED_HEADERS:
            self._headers.clear()
        flags = {"is_object": True, "is_serialized": key[0], "has_json_types": self.path is not None}
        header = self._headers[key] = Header([key[1:]], self.options, self.path, line, sample, **flags)
        header.names = [self.options.full_paths.get(name, name) for name in header.names]  # for a table output
        return header


def read_dicts(source: Iterable[Any], options: ReadOptions) -> Iterator[Record]:
    """Return an iterator of the records of dicts in memory, or of one dict that has a list for each column."""
    if isinstance(source, dict):
        source, options = extract_items(source, options, None)
    return ObjectReader(options, None).iter_records((None, item) for item in source)


def read_typed_rows(
    names: list[Any], rows: Iterator[Sequence[Any]], options: ReadOptions, path: PurePath | None, source: Any = None
) -> Iterator[Record]:
    """Return an iterator of the records in the `rows` of a data frame, or of a Parquet or Arrow file."""

    def convert_row(cells: Sequence[Any]) -> dict[Any, Any]:
        return dict(zip(names, map(to_json_value, cells), strict=True))

    head = take_sample(rows, options)
    sample = list(map(convert_row, head))
    paths = PathColumns(sample, options)
    source = None if paths.has_item_rows else source  # the records no longer correspond to the rows of the file
    header = Header([[*names, *paths.names]], options, path, None, sample, source=source)
    options.headers.append(header)

    def iter_rows() -> Iterator[InputRow]:
        for row_index, cells in enumerate(chain(head, rows)):
            line = row_index + 1 if path else None
            if not paths.is_active:
                yield header, cells, line, row_index, 0
                continue
            for item in paths.expand_row(row := convert_row(cells)):
                pairs = zip(names, cells, strict=True)
                item_cells = [cell if item[name] == row[name] else item[name] for name, cell in pairs]
                yield header, [*item_cells, *map(item.get, paths.names)], line, row_index, 0

    return RecordBuilder(options, path).iter_records(iter_rows())
