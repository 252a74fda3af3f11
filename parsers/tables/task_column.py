"""The column `task` of saved corrections, which names the task of each row's label."""

from collections.abc import Iterable, Sequence
from typing import Any

from clwe_spacy.core.errors import ClweError, log
from clwe_spacy.records.record import BUILT_IN_LABELS
from parsers.options import ReadOptions
from parsers.tables.cells import as_text, is_filled, normalize_keyword
from parsers.tables.header import Header, InputRow

_MAX_LISTED_TASKS = 10
_CORRECTION_COLUMN_COUNT = 4  # id, task, label, text


def _has_task_column(header: Header) -> bool:
    columns = header.columns
    is_unassigned = "task" not in columns.roles and "task" not in columns.tasks
    return "task" in columns.normalized_names and is_unassigned and {"id", "label"} <= set(columns.roles.values())


def get_task_cell(header: Header, values: Sequence[Any]) -> str:
    """Return the cell `task` of a row that also has an id and a label column, or else an empty string."""
    cell = values[header.columns.normalized_names.index("task")] if _has_task_column(header) else None
    return as_text(cell).strip() if is_filled(cell) else ""


def _has_record_with_several_tasks(rows: Iterable[InputRow]) -> bool:
    """Return whether one id and text occur with two cells of `task`, which therefore does not describe the text."""
    first_tasks: dict[int, str] = {}
    for header, cells, *_ in rows:
        if task := get_task_cell(header, header.get_values(cells)):
            key = hash((str(cells[header.keys.index("id")]), str(cells[header.text_index])))
            if first_tasks.setdefault(key, task) != task:
                return True
    return False


def find_row_tasks(header: Header, rows: Iterable[InputRow], options: ReadOptions) -> dict[str, str]:
    """Return the task for each normalized cell of the column `task`, or nothing if it does not name tasks."""
    if "label" in options.columns or options.key == "id" or not _has_task_column(header):
        return {}
    names = (get_task_cell(row_header, row_header.get_values(cells)) for row_header, cells, *_ in rows)
    tasks = {normalize_keyword(name): name for name in names if name}
    known_tasks = {normalize_keyword(task): task for task in (*BUILT_IN_LABELS, options.task) if task}
    has_known_layout = len(header.names) <= _CORRECTION_COLUMN_COUNT or not tasks.keys().isdisjoint(known_tasks)
    if not (has_known_layout or _has_record_with_several_tasks(rows)):
        return {}
    listing = ", ".join(sorted(tasks.values())[:_MAX_LISTED_TASKS])
    if options.task and normalize_keyword(options.task) not in tasks:
        if len(tasks) > 1 or (tasks and options.task in BUILT_IN_LABELS and tasks.keys() <= known_tasks.keys()):
            raise ClweError(
                f"the column 'task' names the tasks {listing}, but not {options.task!r}. Choose one with --task, "
                "or read all rows as one task with --label-column label.",
                header.path,
            )
        return {}
    if len(tasks) > 1:
        log.info("%s: each label belongs to the task in the column 'task': %s", header.path or "rows", listing)
    return {key: known_tasks.get(key, name) for key, name in tasks.items()}
