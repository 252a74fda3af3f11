"""Conversion of records to a table for writing; the inverse of `parsers.tables.records`.

A record that was read from a table brings its input row, in which a cell changes only if the record's value has. The
added columns follow: those of `parsers.tables.fields`, one for each scalar in `meta`, and `meta` for the remainder.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.meta_fields import make_user_column_key
from clwe_spacy.records.record import BUILT_IN_LABELS, Origin, Record
from parsers.options import ROLES
from parsers.spool import Spool
from parsers.tables.cells import as_text, is_filled, normalize_name, to_json_value
from parsers.tables.fields import ABSTAINED, FIELD_PREFIXES, META_COLUMN, build_field_cells, parse_meta_cell
from parsers.tables.header import LOWERCASED_META_KEYS, META_PREFIX, TEXT_COLUMN_KEY, TEXT_PREFIX, Header
from parsers.tables.json_text import dump_json

_LEADING_KEYS = ("id", "lang", "lang_detected", "text")  # the first added columns
_RESERVED_NAMES = {*_LEADING_KEYS, "language", "label", "labels", META_COLUMN, *BUILT_IN_LABELS}
_CASE_INSENSITIVE_NAMES = {*ROLES, *LOWERCASED_META_KEYS}

Cells = dict[str, Any]  # by column key
# The fields of a Row, with its cells by key. A plain tuple is the quickest to pickle.
_StoredRow = tuple[Cells, list[str], Header | None, int, int | None, int]


@dataclass
class Column:
    name: Any
    key: str
    is_added: bool
    is_changed: bool  # whether a cell of this input column has a new value


class Row(NamedTuple):
    """An output row. `row_index` and `line` locate it under its input `header`. An empty cell is None or ""."""

    cells: list[Any]
    changed_keys: Sequence[str] = ()  # of the input cells that have a new value
    header: Header | None = None
    row_index: int = 0
    line: int | None = None
    blank_row_count: int = 0  # before this row in the input


class Table:
    """Columns and re-iterable rows. `headers` are those of the input tables."""

    def __init__(
        self, columns: list[Column], headers: list[Header], rows: Iterable[_StoredRow], regression_keys: set[str]
    ) -> None:
        self.columns, self.headers, self._rows, self._regression_keys = columns, headers, rows, regression_keys
        self.header_rows = [[column.name for column in columns]]
        for header in headers[:1]:
            for cells in header.rows[1:]:
                cells_by_key = dict(zip(header.keys, cells, strict=True))
                self.header_rows.append([cells_by_key.get(column.key) for column in columns])

    @classmethod
    def from_rows(cls, rows: Iterable[Iterable[Any]]) -> Table:
        """Return a table of plain values. The first of `rows` has the column names."""
        keyed_rows = [{str(index): cell for index, cell in enumerate(row)} for row in rows]
        columns = [Column(keyed_rows[0].get(key), key, True, False) for key in max(keyed_rows, key=len, default={})]
        return cls(columns, [], [(cells, [], None, 0, None, 0) for cells in keyed_rows[1:]], set())

    def iter_rows(self) -> Iterator[Row]:
        """Yield the data rows."""
        keys = [column.key for column in self.columns]
        for cells, changed_keys, header, row_index, line, blank_row_count in self._rows:
            for key in self._regression_keys:  # a numeric column has no marker for an abstention
                if cells.get(key) == ABSTAINED:
                    cells[key] = None
            yield Row(list(map(cells.get, keys)), changed_keys, header, row_index, line, blank_row_count)

    def iter_sheet_rows(self) -> Iterator[Row]:
        """Yield the header rows and the data rows, with the blank rows that were between adjacent input rows."""
        yield from map(Row, self.header_rows)
        previous_row = Row([])
        for row in self.iter_rows():
            if row.blank_row_count and (previous_row.header, previous_row.row_index + 1) == (row.header, row.row_index):
                yield from [Row([None] * len(self.columns))] * row.blank_row_count
            yield (previous_row := row)

    def get_unique_names(self) -> list[str]:
        """Return a distinct string for each column, for formats with a single row of names."""
        names: dict[str, None] = {}
        for number, column in enumerate(self.columns, 1):
            name = as_text(column.name) or (column.key.partition(":")[2] if len(self.header_rows) > 1 else "")
            names[f"{name} ({number})" if name in names else name] = None
        return list(names)


@contextmanager
def build_table(records: Iterable[Record], headers: Sequence[Header] = ()) -> Iterator[Table]:
    """Yield the table of `records`. If none has an input row, the first of `headers` provides the columns."""
    with Spool() as spool:
        builder = _TableBuilder()
        for row, text in builder.iter_rows(records):
            spool.append(row, text)
        input_headers = list(builder.headers) or list(headers[:1])
        yield Table(builder.build_columns(input_headers), input_headers, spool, builder.regression_keys)


class _TableBuilder:
    """Converts records to rows, and collects their columns."""

    def __init__(self) -> None:
        self.headers: dict[Header, None] = {}  # in order of appearance
        self.regression_keys: set[str] = set()
        self._keys: dict[str, Any] = {}  # of all cells, in order of appearance
        self._changed_keys: set[str] = set()
        self._filled_unnamed_keys: set[str] = set()
        self._tasks: set[str] = set()  # whose labels are only in a column with the task's name
        self._key_order = {key: index - len(_LEADING_KEYS) for index, key in enumerate(_LEADING_KEYS)}
        self._has_lang = False

    def iter_rows(self, records: Iterable[Record]) -> Iterator[tuple[_StoredRow, str]]:
        """Yield each row with a text for its size. The records of a row's several text columns are merged again."""
        pending_row, previous_record = None, Record("")
        for record in records:
            row = self._build_row(record)
            if pending_row and _is_same_input_row(record, previous_record):
                cells, changed_keys, *_ = pending_row
                cells |= {key: cell for key, cell in row[0].items() if key in row[1] or key not in cells}
                changed_keys += row[1]
            else:
                if pending_row:
                    yield pending_row, previous_record.text
                pending_row = row
            previous_record = record
        if pending_row:
            yield pending_row, previous_record.text

    def _build_row(self, record: Record) -> _StoredRow:
        cells, origin = build_field_cells(record), record.origin
        self._has_lang = self._has_lang or bool(record.lang)
        for task, prediction in record.predicted.items():
            if isinstance(prediction, float):
                self.regression_keys.add(f"predicted:{task}")
        row: _StoredRow
        if origin and origin.header and origin.as_read:
            self.headers[origin.header] = None
            cells, changed_keys = self._merge_input_row(record, origin, cells, *origin.as_read)
            row = cells, changed_keys, origin.header, origin.row_index, origin.line, origin.empty_before
        else:
            self._tasks.update(record.labels)
            if typed_values := _add_meta_cells(record, record.meta, cells, has_input_row=False):
                cells[META_COLUMN] = dump_json(typed_values)
            row = cells, [], None, 0, None, 0
        if not cells.keys() <= self._keys.keys():
            self._keys |= dict.fromkeys(cells)
        return row

    def _merge_input_row(
        self, record: Record, origin: Origin, field_cells: Cells, old_field_cells: Cells, old_meta: dict[str, Any]
    ) -> tuple[Cells, list[str]]:
        """Return the input cells of `record` with its changed and added cells, and the keys of the changed ones."""
        header = origin.header
        input_cells = dict(zip(header.keys, origin.cells, strict=True))
        for key in header.trailing_unnamed_keys:
            if is_filled(input_cells[key]):
                self._filled_unnamed_keys.add(key)
        changes = _find_changed_fields(record, header, field_cells, old_field_cells)
        unplaced_meta = _collect_meta_changes(record.meta, old_meta, header, changes)
        if header.repeated_columns:
            _distribute_lists(changes, header)
        cells = field_cells | input_cells | changes
        if unplaced_meta or META_COLUMN in input_cells:
            meta_cell = input_cells.get(META_COLUMN)
            old_values = parse_meta_cell(to_json_value(meta_cell)) if is_filled(meta_cell) else {}
            values = {
                key: value for key, value in old_values.items() if key in record.meta and record.meta[key] == value
            }
            unplaced_meta = {key: value for key, value in unplaced_meta.items() if key not in values}
            values |= _add_meta_cells(record, unplaced_meta, cells, has_input_row=True)
            if values != old_values:
                cells[META_COLUMN] = changes[META_COLUMN] = dump_json(values) if values else None
        if header.text_columns:
            if record.text != old_field_cells["text"]:
                changes[TEXT_PREFIX + old_meta[TEXT_COLUMN_KEY]] = record.text
            cells = self._prefix_added_cells(record, header, cells, changes, old_meta[TEXT_COLUMN_KEY]) | changes
        self._tasks.update(task for task in record.labels if not _is_in_renamed_column(task, record, header))
        self._changed_keys.update(changes)
        return cells, list(changes)

    def _prefix_added_cells(self, record: Record, header: Header, cells: Cells, changes: Cells, name: str) -> Cells:
        """Return `cells` with the text column's `name` before each added column, as in `Q1:predicted:topic`."""
        input_cells = {key: cells.pop(key) for key in header.keys}
        if META_COLUMN not in input_cells:
            changes.pop(META_COLUMN, None)
        for key, cell in cells.items():
            if cell is None or key in ("id", "text") or _is_in_renamed_column(key, record, header):
                continue
            prefixed_key = f"{META_PREFIX}{name}:{key.removeprefix(META_PREFIX)}"
            if prefixed_key in input_cells:
                changes[prefixed_key] = cell
            if key in self.regression_keys:
                self.regression_keys.add(prefixed_key)
            input_cells[prefixed_key] = cell
            self._key_order[prefixed_key] = header.text_columns.get(name, len(header.keys))
        return input_cells

    def build_columns(self, headers: Sequence[Header]) -> list[Column]:
        """Return the input columns of `headers`, followed by the added columns."""
        if reserved_tasks := {task for task in self._tasks if normalize_name(task) in (*_LEADING_KEYS, META_COLUMN)}:
            raise ClweError(f"a table cannot hold a task named {min(reserved_tasks)!r}. Write JSON Lines.")
        input_names: dict[str, Any] = {}
        for header in headers:
            unused_keys = set(header.trailing_unnamed_keys) - self._filled_unnamed_keys
            for key, name in zip(header.keys, header.names, strict=True):
                if key not in unused_keys:
                    input_names.setdefault(key, name)
        excluded_keys = {key for header in headers for key in header.keys}
        excluded_keys |= {header.label_task for header in headers} - self._tasks
        excluded_keys |= {"lang"} if headers and not self._has_lang else set()
        keys = [key for key in self._keys or ("id", "lang", "text") if key not in excluded_keys]
        keys.sort(key=lambda key: math.inf if key == META_COLUMN else self._key_order.get(key, 0))
        added_keys = [added_key for key in keys for added_key in (key, *self._list_companion_keys(key))]
        columns = [Column(name, key, False, key in self._changed_keys) for key, name in input_names.items()]
        used_names = set(map(normalize_name, input_names.values()))
        for key in dict.fromkeys(added_keys):
            if key not in input_names:
                name = key.removeprefix(META_PREFIX)
                unique_name = f"{name} ({len(columns) + 1})" if normalize_name(name) in used_names else name
                columns.append(Column(unique_name, key, True, False))
        return columns

    def _list_companion_keys(self, key: str) -> list[str]:
        """Return the columns that directly follow the added column `key`, even if they are empty."""
        if key in self._tasks and key not in (*BUILT_IN_LABELS, "label"):
            return [f"rule:{key}"]  # it marks the column `key` as labels
        prefix, is_prediction, task = key.partition("predicted:")
        keys = [f"{prefix}{kind}:{task}" for kind in ("confidence", "abstain_reason") if is_prediction]
        return keys if keys and keys[0] in self._keys else [each for each in keys if each in self._keys]


def _is_same_input_row(record: Record, other: Record) -> bool:
    """Return whether the records are from different text columns of one row."""
    origin = record.origin
    if not (origin and origin.header and origin.header.text_columns and other.origin):
        return False
    return origin[:5] == other.origin[:5] and record.meta.get(TEXT_COLUMN_KEY) != other.meta.get(TEXT_COLUMN_KEY)


def _is_in_renamed_column(task: str, record: Record, header: Header) -> bool:
    """Return whether the label of `task` belongs in a label column of another name. A rule's label never does."""
    return bool(header.renamed_label_key) and task == header.label_task and task not in record.rules


def _find_changed_fields(record: Record, header: Header, cells: Cells, old_cells: Cells) -> Cells:
    changes = {key: cells.get(key) for key in header.field_keys if cells.get(key) != old_cells.get(key)}
    if not old_cells["id"] and not record.parts:
        changes.pop("id", None)  # reading derives the same id again
    task, key = header.label_task, header.renamed_label_key
    if key and _is_in_renamed_column(task, record, header) and cells.get(task) != old_cells.get(task):
        changes[key] = cells.get(task)
    return changes


def _collect_meta_changes(
    meta: dict[str, Any], old_meta: dict[str, Any], header: Header, changes: Cells
) -> dict[str, Any]:
    """Add the changed values of input columns to `changes`, and return the values that have no input column."""
    unplaced_meta = {}
    for key, value in meta.items():
        if key in header.implied_keys and value == old_meta.get(key):
            continue
        if not _has_input_column(key, meta, header):
            unplaced_meta[key] = value
        elif value != old_meta.get(key):
            changes[META_PREFIX + key] = value
            if header.is_ours and not isinstance(value, str | float):
                unplaced_meta[key] = value  # META_COLUMN records its type
    for key in old_meta:
        if key not in meta and _has_input_column(key, meta, header):
            changes[META_PREFIX + key] = None
    return unplaced_meta


def _has_input_column(key: str, meta: dict[str, Any], header: Header) -> bool:
    """Return False if `key` has no column, or has become a meta field that displaced the input column's value."""
    displaced_key = make_user_column_key(key)
    return key in header.meta_keys and (displaced_key not in meta or displaced_key in header.meta_keys)


def _distribute_lists(changes: Cells, header: Header) -> None:
    """Spread the changed list of each repeated column over its cells. A list that is too long stays in the first."""
    for first_index, indexes in header.repeated_columns.items():
        if header.keys[first_index] in changes:
            value = changes[header.keys[first_index]]
            items = value if isinstance(value, list) and len(value) <= len(indexes) else [value]
            changes.update(zip_longest([header.keys[index] for index in indexes], items))


def _add_meta_cells(record: Record, meta: dict[str, Any], cells: Cells, *, has_input_row: bool) -> dict[str, Any]:
    """Add a cell for each scalar in `meta`, and return the values that need JSON to keep their key or type."""
    typed_values = {}
    for key, value in meta.items():
        has_column = META_PREFIX + key in cells or META_PREFIX + key.removesuffix(make_user_column_key("")) in cells
        is_scalar = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
        if has_column or not is_scalar or not _is_available_name(key, record):
            typed_values[key] = value
            continue
        cells[META_PREFIX + key] = value
        is_time = key in ("start", "end") and record.in_dialogue
        is_added_number = has_input_row and (
            isinstance(value, float) or (type(value) is int and not record.in_dialogue)
        )
        if value == "" or not (isinstance(value, str) or is_time or is_added_number):
            typed_values[key] = value
    return typed_values


def _is_available_name(key: str, record: Record) -> bool:
    """Return whether a column named `key` would be read back as the same key of `meta`."""
    name = _normalize_unreserved_name(key)
    return name is not None and name not in map(_normalize_unreserved_name, record.labels)


@lru_cache(maxsize=4096)
def _normalize_unreserved_name(key: str) -> str | None:
    name = normalize_name(key)
    is_recased = key != name and name in _CASE_INSENSITIVE_NAMES
    is_reserved = name in _RESERVED_NAMES or key.startswith(FIELD_PREFIXES) or is_recased
    return None if is_reserved or key != key.strip() or not key else name
