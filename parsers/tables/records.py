"""Conversion of a table's rows to records. Label columns are interpreted first, from the rows that lie ahead."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, starmap
from pathlib import PurePath
from typing import Any

from clwe_spacy.core.errors import ClweError, warn
from clwe_spacy.records.meta_fields import DIALOGUE, make_user_column_key
from clwe_spacy.records.record import Origin, Record
from parsers.options import ReadOptions
from parsers.spool import Spool
from parsers.tables import fields
from parsers.tables.cells import (
    SpanAnnotationError,
    as_text,
    convert_cats_to_label,
    is_filled,
    is_label_object,
    make_cell_error,
    normalize_built_in_label,
    normalize_keyword,
)
from parsers.tables.columns import format_names
from parsers.tables.header import TEXT_COLUMN_KEY, Header, InputRow
from parsers.tables.label_column import LabelColumn
from parsers.tables.paths import list_text_paths
from parsers.tables.task_column import find_row_tasks, get_task_cell
from parsers.tools import doccano

_MAX_LOOKAHEAD_ROWS = 20_000  # when no task is requested, so that a large table still streams
_STRUCTURED_KEYS = frozenset({*fields.TASK_FIELD_PARSERS, "cats"})
# An object under one of these keys is a field only if the row also has the other; otherwise it is the user's column.
_COMPANION_FIELDS = {"rules": "labels", "confidence": "predicted", "abstain_reason": "predicted"}


class RecordBuilder:
    """Converts the rows of one file, which may have different headers."""

    def __init__(self, options: ReadOptions, path: PurePath | None) -> None:
        self._options, self._path = options, path
        self._label_columns: dict[str, LabelColumn] = {}  # by task
        self._row_tasks: dict[str, str] = {}  # by normalized cell of the column `task`, if that names each row's task
        self._span_tasks: set[str] = set()

    def iter_records(self, rows: Iterator[InputRow]) -> Iterator[Record]:
        """Return an iterator of a record for each text in `rows`."""
        rows = chain.from_iterable(self._interpret_label_columns(rows))
        return self.iter_text_records(rows) if self._options.text_columns else starmap(self._build_record, rows)

    def iter_text_records(self, rows: Iterable[InputRow]) -> Iterator[Record]:
        """Like `iter_records`, but parse each label cell alone. An id that repeats within a row gets `#2` and so on."""
        previous_row, id_counts = None, dict[str, int]()
        for header, cells, line, row_index, blank_row_count in rows:
            if (header, row_index) != previous_row:
                previous_row, id_counts = (header, row_index), {}
            row_record = self._build_record(header, cells, line, row_index, blank_row_count)
            for record in _split_texts(row_record, header, cells) if header.text_columns else (row_record,):
                count = id_counts[record.id] = id_counts.get(record.id, 0) + 1
                if count > 1 and record.id:
                    record.id += f"#{count}"
                yield record

    def _interpret_label_columns(self, rows: Iterator[InputRow]) -> Iterator[Iterable[InputRow]]:
        """Yield `rows` in groups. From the first label cell on, they are held back until the cells are counted."""
        for first_row in rows:
            if (first_header := first_row[0]).label_columns and not _has_serialized_labels(*first_row[:2]):
                break
            yield (first_row,)
        else:
            return
        with Spool() as spool:
            for row in islice(chain([first_row], rows), None if self._options.task else _MAX_LOOKAHEAD_ROWS):
                spool.append(row, text if type(text := row[1][row[0].text_index]) is str else "")
            self._row_tasks = find_row_tasks(first_header, spool, self._options)
            for header, cells, _, _, _ in spool:
                values = header.get_values(cells)
                for index, task in header.label_columns:
                    self._get_label_column(task, header, values).add_cell(values[index])
            is_doccano_csv = not first_header.is_object and doccano.is_export(first_header.columns.normalized_names)
            format_separator = doccano.SEPARATOR if is_doccano_csv else None
            for task, column in self._label_columns.items():
                is_our_table = bool(self._row_tasks) or f"rule:{task}" in first_header.keys
                column.infer_interpretation(is_our_table=is_our_table, format_separator=format_separator)
            yield spool
        yield rows

    def _get_label_column(self, task: str, header: Header, values: Sequence[Any]) -> LabelColumn:
        if self._row_tasks and task == header.label_task and (name := get_task_cell(header, values)):
            task = self._row_tasks.get(normalize_keyword(name), name)
        if task not in self._label_columns:
            self._label_columns[task] = LabelColumn(task, self._options, self._path)
        return self._label_columns[task]

    def _build_record(
        self, header: Header, cells: Sequence[Any], line: int | None, row_index: int, blank_row_count: int
    ) -> Record:
        """Return the record of one InputRow. If `header` has several text columns, its text is empty."""
        values, meta = header.get_values(cells), {}
        for index, key in header.meta_columns:
            if header.is_object or ((value := values[index]) is not None and value != ""):
                meta[key] = values[index]
        record = Record("", meta=meta, origin=Origin(self._path, line, header, cells, row_index, blank_row_count))
        for index, task in header.label_columns:
            self._set_label(record, self._get_label_column(task, header, values), header, index, values[index])
        for index, setter in header.setters:
            if (value := values[index]) is not None and value != "":
                try:
                    setter(record, value)
                except ValueError as error:
                    raise _make_cell_error(header, index, value, error, line) from error
        if not _STRUCTURED_KEYS.isdisjoint(header.meta_keys):
            self._set_structured_fields(record, header, values)
        if header.names_dialogues:
            _set_dialogue(record, header, values)
        if record.rules:
            record.rules = {task: rule for task, rule in record.rules.items() if task in record.labels}
        if header.is_serialized:  # not a row to restore
            record.origin = Origin(self._path, line)
        return record

    def _set_label(self, record: Record, column: LabelColumn, header: Header, index: int, cell: Any) -> None:
        task, name = column.task, header.columns.names[index]
        if type(cell) is dict and (name == "labels" or not is_label_object(cell)) and _set_labels(record, cell):
            return
        try:
            if (label := column.parse_cell(cell)) is not None and (label or task not in record.labels):
                record.labels[task] = label
        except SpanAnnotationError:
            record.meta[task] = cell
            header.implied_keys.add(task)
            if task not in self._span_tasks:
                self._span_tasks.add(task)
                warn(f"{task} holds spans, such as {str(cell)[:60]}, and no class. They are kept in meta.", self._path)
            return
        if type(cell) is not str and any(map(is_label_object, cell if isinstance(cell, list) else [cell])):
            record.meta[key := make_user_column_key(name)] = cell  # keep the objects' other keys
            header.implied_keys.add(key)

    def _set_structured_fields(self, record: Record, header: Header, values: Sequence[Any]) -> None:
        """Move the fields of a serialized Record, and spaCy's or doccano's `cats`, out of `record.meta`."""
        task = header.label_task
        for index, key in header.meta_columns:
            value, is_moved = record.meta.get(key), False
            if key in fields.TASK_FIELD_PARSERS and isinstance(value, dict):
                is_field = _COMPANION_FIELDS.get(key, key) in header.columns.normalized_names
                is_moved = is_field and fields.set_task_field(key, record, value)
            elif key == "cats" and value and task not in record.labels:
                if is_moved := isinstance(value, list):
                    self._set_label(record, self._get_label_column(task, header, values), header, index, value)
                elif isinstance(value, dict):
                    is_moved = _set_cats(record, task, value)
            if is_moved:
                del record.meta[key]


def _has_serialized_labels(header: Header, cells: Sequence[Any]) -> bool:
    return header.is_serialized and isinstance(cells[header.label_columns[0][0]], dict)


def _set_labels(record: Record, labels: dict[str, Any]) -> bool:
    """Set a label for each task in `labels`, as a serialized Record has them. Return False for another shape."""
    return "choices" not in labels and fields.set_task_field("labels", record, labels)


def _set_cats(record: Record, task: str, cats: dict[str, Any]) -> bool:
    """Set the label or the scores of `task` from spaCy's `cats`. Return False if they are not numbers."""
    cats = {name: score for name, score in cats.items() if score is not None}
    if not all(isinstance(score, int | float) for score in cats.values()):
        return False
    if (label := convert_cats_to_label(cats)) is None:
        record.scores[task] = cats
    else:
        record.labels[task] = normalize_built_in_label(task, label)
    return True


def _set_dialogue(record: Record, header: Header, values: Sequence[Any]) -> None:
    parts = [values[index] for index in header.columns.dialogue_indexes]
    if parts and all(map(is_filled, parts)):
        record.meta[DIALOGUE] = "/".join(as_text(part).strip() for part in parts)
    if header.requires_dialogue and is_filled(record.meta.get("speaker")) and not is_filled(record.meta.get(DIALOGUE)):
        raise ClweError("this utterance's dialogue is empty. Fill it in on every row.", *record.location)


def _make_cell_error(header: Header, index: int, cell: Any, error: ValueError, line: int | None) -> ClweError:
    name = header.columns.names[index]
    is_text = header.columns.roles.get(header.columns.normalized_names[index]) == "text"
    if is_text and (paths := list_text_paths({name: cell})):
        option = "--text-column" if header.path else 'columns={"text": PATH}'
        error = ValueError(f"{error}. Choose a path with {option}: {format_names(paths)}")
    return make_cell_error(name, cell, error, header.path, line)


def _split_texts(row_record: Record, header: Header, cells: Sequence[Any]) -> Iterator[Record]:
    """Yield a copy of `row_record` for each filled text column, or each item of its list, and at least one."""
    values = header.get_values(cells)
    texts: dict[str, str] = {}
    for name, index in header.text_columns.items():
        value = values[index]
        items = {f"{name} ({n})": item for n, item in enumerate(value, 1)} if type(value) is list else {name: value}
        try:
            texts |= {key: fields.parse_scalar(item) for key, item in items.items() if is_filled(item)}
        except ValueError as error:
            raise _make_cell_error(header, index, value, error, row_record.location[1]) from error
    for name, text in texts.items() or [(next(iter(header.text_columns)), "")]:
        record = row_record.copy()
        record.text, record.id, record.meta[TEXT_COLUMN_KEY] = text, record.id and f"{record.id}/{name}", name
        yield record
