"""Separates the decisions in a `clwe teach` directory from its copies of the source's labels.

The directory holds both, for training. Only a label with the rule `correction` is a decision, and so is
the removal of a label.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from clwe_spacy.records.record import CORRECTION, Record
from clwe_spacy.storage.migrations.teach import is_unmarked_teach_file

LABELS_FILE_NAME = "labels.jsonl"
LOCK_FILE_NAME = ".teach.lock"  # hidden, so that readers of the directory skip it
TEACH_MARKER = "from_teach"  # a `meta` key; it identifies the records after the file was copied elsewhere
REMOVAL_MARKER = "removed_label"  # a `meta` key; its value is the task


def get_removed_task(record: Record) -> str | None:
    """Return the task whose source label was removed, if `record` stands for such a decision."""
    task = record.meta.get(REMOVAL_MARKER) if TEACH_MARKER in record.meta else None
    return task if isinstance(task, str) and task not in record.labels else None


def drop_source_labels(records: Iterable[Record]) -> Iterator[Record]:
    """Yield `records` without the labels that `teach` copied from its source. Other records are unchanged.

    A record of `teach` without any decision is omitted.
    """
    is_teach_file = cache(is_unmarked_teach_file)
    for record in records:
        is_table_row = record.origin is not None and record.origin.header is not None  # a person may have edited it
        if is_table_row or not (TEACH_MARKER in record.meta or is_teach_file(record.location[0])):
            yield record
            continue
        rules = {task: rule for task, rule in record.rules.items() if rule == CORRECTION}
        if rules or get_removed_task(record):
            decision = record.copy()
            decision.labels = {task: label for task, label in record.labels.items() if task in rules}
            decision.rules, decision.raters = rules, {}
            yield decision
