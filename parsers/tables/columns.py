"""The names of a table's columns, and the roles and tasks that the reading options give them."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import PurePath
from typing import Any

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.meta_fields import DIALOGUE
from clwe_spacy.records.record import BUILT_IN_LABELS
from parsers.options import ROLES, ReadOptions
from parsers.tables import surveys
from parsers.tables.cells import normalize_name
from parsers.tables.paths import has_path, list_text_paths

_DIALOGUE_COLUMN_NAME = re.compile(r"(dialog(ue)?|conv(ersation)?|chat)[ _.-]?(id|no|nr|num|number|name)?")
_MAX_LISTED_NAMES = 100  # in a message; a survey export has 17 columns before its first question
_MAX_LISTED_NAME_CHARACTERS = 200  # a survey question can be a whole paragraph


def format_names(names: Iterable[str]) -> str:
    """Return the distinct column `names` or paths for a message, in a form that selects them."""

    def format_name(number: int, name: str) -> str:
        name = " ".join(name.split())
        if len(name) > _MAX_LISTED_NAME_CHARACTERS:
            return f"column {number} ({name[:_MAX_LISTED_NAME_CHARACTERS]}…)"
        return f"“{name}”" if "," in name else name

    return ", ".join(islice(dict.fromkeys(format_name(*pair) for pair in enumerate(names, 1)), _MAX_LISTED_NAMES))


class ColumnNames:
    """Matches the columns of one table with `options`. A required column that is missing raises ClweError.

    Args:
        header_rows: The row of names, and the further header rows of a survey.
        options: The reading options.
        path: The file, or None for rows in memory.
        line: The line of the header.
        sample: The first rows as dicts, or None if the names are from a row of the table. A requested column may be
            missing here if one of these has it.

    Attributes:
        names: The name of each column, for messages and `meta`.
        normalized_names: The name by which `options` select each column.
        roles: The role of each normalized name that has one.
        dialogue_indexes: The columns that identify a dialogue, if none has that role alone.
        tasks: By normalized name, the tasks whose labels may be in a column of their name.
        label_task: The task of the column with the role `label`.
    """

    def __init__(
        self,
        header_rows: Sequence[Sequence[Any]],
        options: ReadOptions,
        path: PurePath | None,
        line: int | None,
        sample: list[Any] | None,
    ) -> None:
        if len(header_rows[0]) > limits.MAX_TABLE_COLUMNS:
            raise ClweError(f"the table has more columns than the limit of {limits.MAX_TABLE_COLUMNS:,}.", path, line)
        self._options, self._location, self._sample = options, (path, line), sample
        self._may_lack_header = sample is None and len(header_rows) == 1 and not options.header
        requested_names = set(map(normalize_name, options.requested_columns))
        self.names, self.normalized_names = list[str](), list[str]()
        for aliases in surveys.iter_column_aliases(header_rows):
            matches = filter(requested_names.__contains__, map(normalize_name, aliases))
            self.names.append(aliases[0])
            self.normalized_names.append(next(matches, None) or normalize_name(aliases[0]))
        self.roles = {name: role for role in ROLES for name in self._find_role_columns(role)}
        self.dialogue_indexes = list(map(self.normalized_names.index, self._find_dialogue_columns()))
        self.tasks, self.label_task = self._find_tasks()
        del self._options, self._sample  # every record refers to its header, which must not keep other rows alive

    def list_dialogue_names(self) -> list[str]:
        """Return the names of the columns that identify a dialogue."""
        indexes = [index for index, name in enumerate(self.normalized_names) if self.roles.get(name) == DIALOGUE]
        return [self.names[index] for index in indexes or self.dialogue_indexes]

    def _find_role_columns(self, role: str) -> list[str]:
        options, candidates = self._options, self._options.get_column_names(role)
        matches = [name for name in candidates if name in self.normalized_names]
        if options.key == "text" and role in options.columns and role != DIALOGUE:
            for name in candidates:
                if name not in matches and not has_path(self._sample, name):
                    raise self._make_missing_column_error(name, role)
            return matches
        names = set(self.normalized_names)
        is_corrections_file = options.reads_ratings and "id" in names and (len(names) == 2 or {"task", "label"} < names)
        if role == options.key and not matches and not is_corrections_file:
            raise self._make_missing_column_error(candidates[0], role)
        return matches[:1]

    def _find_dialogue_columns(self) -> list[str]:
        """If no column has the role, return those that the options name jointly, or one such as `Dialogue_ID`."""
        if DIALOGUE in self.roles.values():
            return []
        if DIALOGUE not in self._options.columns:
            names = list(filter(_DIALOGUE_COLUMN_NAME.fullmatch, self.normalized_names))
            return [name for name in names if name not in self.roles][:1] if "speaker" in self.roles.values() else []
        names = list(map(normalize_name, self._options.columns[DIALOGUE].split(",")))
        missing_names = [name for name in names if name not in self.normalized_names]
        if missing_names and self._options.key == "text":
            raise self._make_missing_column_error(missing_names[0], DIALOGUE)
        return [] if missing_names else names

    def _find_tasks(self) -> tuple[dict[str, str], str]:
        def find_suffixes(prefix: str) -> dict[str, str]:
            suffixes = (name.removeprefix(prefix) for name in self.names if name.startswith(prefix))
            return {normalize_name(suffix): suffix for suffix in suffixes}

        tasks = find_suffixes("predicted:") | {task: task for task in BUILT_IN_LABELS}
        rule_tasks, task = find_suffixes("rule:"), self._options.task
        if not task:
            return tasks | rule_tasks, "label"
        if "label" not in self._options.columns and normalize_name(task) in self.normalized_names:
            return tasks | rule_tasks | {normalize_name(task): task}, "label"
        tasks.pop(normalize_name(task), None)
        return tasks | rule_tasks, task

    def _make_missing_column_error(self, name: str, role: str) -> ClweError:
        message = f"there is no column {name!r}. The columns are: {format_names(self.names)}."
        if not set(paths := list_text_paths(self._sample)) <= set(self.names):
            message += f" The paths that hold text are: {format_names(paths)}."
        option = f"--{role}-column" if self._location[0] else f'columns={{"{role}": NAME}}'
        advice = f"Choose one with {option}."
        if self._options.key != "text":
            advice = "Corrections have the columns id, task, label and text."
        elif has_path(self._sample, name):
            advice = f"To keep the objects that lack it, choose {name!r} with {option}."
        elif self._may_lack_header:
            advice += " If the table has no header, name its columns with --header."
        return ClweError(f"{message} {advice}", *self._location)
