"""Writing Parquet. An unchanged column of a Parquet or Arrow input is copied with its type and values."""

import datetime
import io
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import arro3.io
from arro3.core import Array, DataType, Field, RecordBatch, RecordBatchReader, Schema

from clwe_spacy.core.errors import ClweError
from parsers.tables.cells import as_text, to_json_value
from parsers.tables.header import Header
from parsers.tables.json_text import dump_json
from parsers.tables.parquet import BATCH_ROWS, BatchSource
from parsers.tables.tabulating import Column, Row, Table

_ROW_GROUP_ROWS = 32 * BATCH_ROWS  # the writer holds one row group in memory
_MAX_OPEN_FILES = 16  # the rows of this many inputs can alternate without reading one again
_ARROW_TYPES: dict[frozenset[type], Callable[[], DataType]] = {  # by the types of a column's cells; others are strings
    frozenset({bool}): DataType.bool,
    frozenset({int}): DataType.int64,
    frozenset({float}): DataType.float64,
    frozenset({int, float}): DataType.float64,
    frozenset({datetime.date}): DataType.date32,
    frozenset({datetime.datetime}): lambda: DataType.timestamp("us"),
    frozenset({datetime.date, datetime.datetime}): lambda: DataType.timestamp("us"),
    frozenset({datetime.tzinfo}): lambda: DataType.timestamp("us", tz="+00:00"),
    frozenset({datetime.time}): lambda: DataType.time64("us"),
    frozenset({datetime.timedelta}): lambda: DataType.duration("us"),
}


class _DeferredErrorFile(io.FileIO):
    """Stores the first `error` and ignores later writes: arro3 panics on a full disk, and drops an exception's type."""

    error: BaseException | None = None

    def write(self, data: Any) -> int:
        remainder = memoryview(data)
        try:
            while remainder and not self.error:
                remainder = remainder[super().write(remainder) :]
        except OSError as error:
            self.error = error
        return len(data)

    def defer_errors(self, batches: Iterator[RecordBatch]) -> Iterator[RecordBatch]:
        try:
            yield from batches
        except BaseException as error:
            self.error = self.error or error


@dataclass(eq=False)
class _InputBatch:
    header: Header
    start_index: int  # of its first row
    batch: RecordBatch

    def take_cells(self, key: str, rows: Sequence[Row]) -> Array:
        offsets = Array([row.row_index - self.start_index for row in rows], DataType.int64())
        return self.batch.column(self.header.keys.index(key)).take(offsets)


class _BatchCursor:
    """Finds the batch of a row. It caches one batch while rows are requested in order, and all batches otherwise."""

    def __init__(self, header: Header) -> None:
        self._header, self._batches, self._end_index, self._caches_all = header, header.source.iter_batches(), 0, False
        self._cache: list[_InputBatch] = []

    def find_batch(self, row_index: int) -> _InputBatch:
        if self._cache and row_index < self._cache[0].start_index:
            self._batches, self._end_index, self._cache = self._header.source.iter_batches(), 0, []
            self._caches_all = True
        while row_index >= self._end_index:
            if (batch := next(self._batches, None)) is None:
                raise ClweError("the file has changed since its records were read. Read it again.", self._header.path)
            if not self._caches_all:
                self._cache.clear()
            self._cache.append(_InputBatch(self._header, self._end_index, batch))
            self._end_index += batch.num_rows
        return self._cache[bisect_right(self._cache, row_index, key=attrgetter("start_index")) - 1]


def write_parquet(table: Table, path: Path) -> None:
    schemas = {each: each.source.read_schema() for each in table.headers if isinstance(each.source, BatchSource)}
    column_types: list[set[type]] = [set() for _ in table.columns]
    can_copy = len(schemas) == len(table.headers)
    for row in table.iter_rows():
        can_copy &= row.header is not None
        for types, cell in zip(column_types, row.cells, strict=True):
            types.add(_get_cell_type(cell))
    fields, copy_flags = [], []
    for column, name, types in zip(table.columns, table.get_unique_names(), column_types, strict=True):
        types.discard(type(None))
        field = _find_input_field(column, schemas) if can_copy else None
        copy_flags.append(field is not None and not column.is_changed)
        if field is None or (column.is_changed and not (_is_string_type(field.type) and types <= {str})):
            field = Field(name, _ARROW_TYPES.get(frozenset(types), DataType.string)())
        fields.append(field.with_type(DataType.date32()) if DataType.is_date64(field.type) else field)
    metadata = _select_metadata(list(schemas.values()), fields)
    schema = Schema(fields, metadata=metadata)
    with _DeferredErrorFile(path, "w") as file:
        batches = file.defer_errors(_build_batches(table, fields, schema, copy_flags))
        arro3.io.write_parquet(
            RecordBatchReader.from_batches(schema, batches),
            file,
            compression="zstd(3)",
            key_value_metadata=metadata,
            max_row_group_size=_ROW_GROUP_ROWS,
        )
    if file.error:
        raise file.error


def _find_input_field(column: Column, schemas: dict[Header, Schema]) -> Field | None:
    """Return the field of `column`, if every input file has it with the same type."""
    fields = [
        schema.field(header.keys.index(column.key))
        for header, schema in schemas.items()
        if column.key in header.keys[: len(schema)]
    ]
    if not fields or len(fields) < len(schemas) or any(field.type != fields[0].type for field in fields):
        return None
    return fields[0].with_nullable(column.is_changed or any(field.nullable for field in fields))


def _select_metadata(schemas: list[Schema], fields: list[Field]) -> dict[str, str]:
    """Return the input's metadata from pandas or `datasets`, which stays valid while its columns keep their types."""
    if not schemas or any(old_type != field.type for old_type, field in zip(schemas[0].types, fields, strict=False)):
        return {}
    return {key: value for key, value in schemas[0].metadata_str.items() if key != "ARROW:schema"}


def _build_batches(table: Table, fields: list[Field], schema: Schema, copy_flags: list[bool]) -> Iterator[RecordBatch]:
    get_cursor, reads_inputs = lru_cache(_MAX_OPEN_FILES)(_BatchCursor), any(copy_flags)

    def find_input_batch(row: Row) -> _InputBatch | None:
        return get_cursor(row.header).find_batch(row.row_index) if reads_inputs and row.header else None

    for input_batch, group in groupby(table.iter_rows(), find_input_batch):
        for rows in batched(group, BATCH_ROWS, strict=False):
            arrays = [
                input_batch.take_cells(column.key, rows)
                if input_batch and is_copied
                else _build_array([row.cells[index] for row in rows], field.type)
                for index, (column, field, is_copied) in enumerate(zip(table.columns, fields, copy_flags, strict=True))
            ]
            pairs = zip(arrays, fields, strict=True)
            arrays = [array if array.type == field.type else array.cast(field.type) for array, field in pairs]
            yield RecordBatch.from_arrays(arrays, schema=schema)


def _get_cell_type(cell: Any) -> type:
    """Return the type of `cell` for `_ARROW_TYPES`, where `datetime.tzinfo` stands for a timezone-aware datetime."""
    if isinstance(cell, str):
        return str if cell else type(None)
    if type(cell) is int and not -(2**63) <= cell < 2**63:
        return object
    if isinstance(cell, datetime.datetime):  # pandas uses subclasses
        return datetime.tzinfo if cell.tzinfo else datetime.datetime
    return datetime.timedelta if isinstance(cell, datetime.timedelta) else type(cell)


def _is_string_type(data_type: DataType) -> bool:
    if DataType.is_dictionary(data_type):
        return data_type.value_type is not None and _is_string_type(data_type.value_type)
    return DataType.is_string(data_type) or DataType.is_large_string(data_type) or DataType.is_string_view(data_type)


def _build_array(cells: list[Any], data_type: DataType) -> Array:
    """Return `cells` as an array of `data_type`, or of a type that can be cast to it."""
    cells = [None if isinstance(cell, str) and not cell else cell for cell in cells]
    if DataType.is_duration(data_type):
        microsecond = datetime.timedelta(microseconds=1)
        return Array([None if cell is None else cell // microsecond for cell in cells], DataType.int64())
    if _is_string_type(data_type) or DataType.is_temporal(data_type):
        strings = [
            dump_json(value) if isinstance(value, list | dict) else None if value is None else as_text(value)
            for value in map(to_json_value, cells)
        ]
        return Array(strings, DataType.string())
    return Array(cells, data_type)
