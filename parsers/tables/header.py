"""The header of one table: where each column goes in a Record, and what a writer needs to restore the rows."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.meta_fields import DIALOGUE, make_user_column_key
from clwe_spacy.records.record import BUILT_IN_LABELS
from parsers.options import ROLES, ReadOptions
from parsers.tables.cells import is_filled, normalize_name, to_json_value
from parsers.tables.columns import ColumnNames
from parsers.tables.fields import META_COLUMN, Setter, create_setter
from parsers.tools import argilla

LOWERCASED_META_KEYS = ("split", "group", "laughter")  # these column names are matched in any case
META_PREFIX = "meta:"  # of the key of a column that is read into `Record.meta`
TEXT_PREFIX = "text:"  # of the key of one of several text columns
TEXT_COLUMN_KEY = "text_column"  # in `Record.meta`, the name of the record's column if there are several


class Header:
    """The columns of one table. Each record's `origin` refers to it.

    Args:
        header_rows: The column names as written, and the further header rows of a survey.
        options: The reading options.
        path: The file, or None for rows in memory.
        line: The line of the header.
        sample: The first rows as dicts, or None if the names are from a row of the table.
        source: What the writer of the same format needs to reproduce the table.
        is_object: Whether the rows are JSON objects or dicts, in which an empty value differs from an absent one.
        is_serialized: Whether those objects have the nested `labels` or `meta` of a serialized Record.
        has_json_types: Whether the cells need no conversion by `to_json_value`.

    Attributes:
        keys: For each column, a key of `fields.build_field_cells`, or META_PREFIX or TEXT_PREFIX and a name.
        meta_columns: The index and `meta` key of each column that is no field.
        label_columns: The index and task of each label column.
        setters: The index and setter of each other field.
        text_columns: The index of each text column by name, if there are several; otherwise empty.
        repeated_columns: For the first index of a repeated name, all its indexes. Their cells form one list.
        renamed_label_key: The key of the column with the role `label`, if its name is not `label_task`.
        implied_keys: Keys of `meta` that are derived from other columns, and need none of their own.
        is_ours: Whether this package wrote the table.
        is_exhausted: Whether `row_count` is that of the whole table.
    """

    def __init__(
        self,
        header_rows: Sequence[Sequence[Any]],
        options: ReadOptions,
        path: PurePath | None,
        line: int | None = None,
        sample: list[Any] | None = None,
        *,
        source: Any = None,
        is_object: bool = False,
        is_serialized: bool = False,
        has_json_types: bool = False,
    ) -> None:
        self.columns = columns = ColumnNames(header_rows, options, path, line, sample)
        self.rows, self.names, self.path, self.line = header_rows, list(header_rows[0]), path, line
        self.source, self.is_object, self.is_serialized = source, is_object, is_serialized
        self._has_json_types = has_json_types
        self.row_count, self.is_exhausted = 0, False
        self.label_task = columns.label_task
        self.requires_dialogue = DIALOGUE in columns.roles.values() or DIALOGUE in options.columns
        self.names_dialogues = self.requires_dialogue or bool(columns.dialogue_indexes)
        self.has_responses = argilla.has_responses(set(columns.normalized_names))
        self.implied_keys = {TEXT_COLUMN_KEY} if options.text_columns else set()

        self.keys: list[str] = []
        self.meta_columns: list[tuple[int, str]] = []
        self.label_columns: list[tuple[int, str]] = []
        self.setters: list[tuple[int, Setter]] = []
        self.text_columns: dict[str, int] = {}
        self.repeated_columns: dict[int, list[int]] = {}
        self.renamed_label_key: str | None = None
        self._assign_columns(options)

        self.meta_keys = {key for _, key in self.meta_columns}
        self.field_keys = [self.keys[index] for index, _ in (*self.setters, *self.label_columns)]
        self.is_ours = "own_text" in self.meta_keys or META_COLUMN in self.keys
        self.text_index = self.keys.index("text") if "text" in self.keys else min(self.text_columns.values(), default=0)
        named_indexes = [index for row in header_rows for index, name in enumerate(row) if is_filled(name)]
        self.trailing_unnamed_keys = self.keys[max(named_indexes, default=-1) + 1 :]

    def __deepcopy__(self, memo: dict[int, Any]) -> Header:
        return self

    def add_row(self, cells: Sequence[Any], line: int | None, blank_row_count: int = 0) -> InputRow:
        """Count and return the next row, which follows `blank_row_count` blank rows."""
        self.row_count += 1
        return self, cells, line, self.row_count - 1, blank_row_count

    def get_values(self, cells: Sequence[Any]) -> Sequence[Any]:
        """Return `cells` with JSON's types, and with each repeated column as a list at its first index."""
        if not self._has_json_types:
            cells = [cell if type(cell) is str else to_json_value(cell) for cell in cells]
        if not self.repeated_columns:
            return cells
        values = list(cells)
        for first_index, indexes in self.repeated_columns.items():
            values[first_index] = [cells[index] for index in indexes if is_filled(cells[index])]
        return values

    def mark_as_label_column(self, name: str) -> None:
        """Treat the `meta` column `name` as the label column of the task `name` when the table is written."""
        if name in self.meta_keys:
            self.meta_keys.remove(name)
            self.keys[self.keys.index(META_PREFIX + name)] = name
            self.field_keys.append(name)

    def _assign_columns(self, options: ReadOptions) -> None:
        columns, first_indexes = self.columns, dict[str, int]()
        names, normalized_names = {name: index for index, name in enumerate(columns.names)}, columns.normalized_names
        text_column_count = sum(columns.roles.get(name) == "text" for name in normalized_names)
        has_several_texts = bool(options.text_columns) and max(text_column_count, len(options.text_columns)) > 1
        has_speakers = "speaker" in columns.roles.values() or self.names_dialogues
        for index, (name, normalized_name) in enumerate(zip(columns.names, normalized_names, strict=True)):
            role = columns.roles.get(normalized_name)
            task = self.label_task if role == "label" else None if role else columns.tasks.get(normalized_name)
            first_index = first_indexes.setdefault(normalized_name, index)
            if first_index < index and (name == columns.names[first_index] or len(self.rows) == 1):
                name = f"{name} ({index + 1})"
            if role == "text" and has_several_texts:
                self.text_columns[name] = index
                self.keys.append(TEXT_PREFIX + name)
            elif first_index < index:
                self._add_repeated_column(name, first_index, role, task, options)
            elif self.has_responses and argilla.is_response_column(normalized_name, normalized_names):
                self._add_meta_column(make_user_column_key(name) if role or task else name)
            elif task:
                is_renamed = role and normalize_name(name) != normalize_name(task)
                self.renamed_label_key = f"label:{task}" if is_renamed else self.renamed_label_key
                self.label_columns.insert(0 if is_renamed else index, (index, task))  # a task's own column overrides it
                self.keys.append(f"label:{task}" if is_renamed else task)
            elif not role and normalized_name in (*ROLES, *BUILT_IN_LABELS):  # another column was named for it
                self._add_meta_column(make_user_column_key(name))
            elif setter := create_setter(role or name, names):
                self.setters.append((index, setter))
                self.keys.append(role or name)
            elif role and (has_speakers or role not in ("start", "end")):
                self._add_meta_column(role)
            else:
                self._add_meta_column(normalized_name if normalized_name in LOWERCASED_META_KEYS else name)

    def _add_meta_column(self, key: str) -> None:
        self.meta_columns.append((len(self.keys), key))
        self.keys.append(META_PREFIX + key)

    def _add_repeated_column(
        self, name: str, first_index: int, role: str | None, task: str | None, options: ReadOptions
    ) -> None:
        """Add the column to the list that starts at `first_index`, unless that column holds a single value."""
        index, names = len(self.keys), self.columns.names
        is_list_item = names[index] == names[first_index] or not is_filled(self.names[index])
        is_meta = not role and self.keys[first_index].startswith(META_PREFIX)
        if is_list_item and (task or is_meta) and normalize_name(names[first_index]) not in LOWERCASED_META_KEYS:
            self.repeated_columns.setdefault(first_index, [first_index]).append(index)
            self.keys.append(META_PREFIX + name)
        elif role == "text" or (task and task == options.task):
            raise ClweError(f"two columns are named {names[first_index]!r}. Rename one.", self.path, self.line)
        else:
            self._add_meta_column(name)


# The header, cells, line, row index and number of preceding blank rows. The items of a nested row share its index.
InputRow = tuple[Header, Sequence[Any], int | None, int, int]
