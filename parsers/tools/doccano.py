"""doccano's export of a project, which has one file for each member. Each member is a rater."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from clwe_spacy.core.errors import log
from clwe_spacy.records.record import Record
from parsers.options import ReadOptions
from parsers.tables.cells import is_filled, normalize_name, parse_literal
from parsers.tools.votes import compute_majority, report_ties, set_voted_label

SEPARATOR = "#"  # of the labels in a CSV cell

_COMMENTS = "comments"
_COLUMN_NAMES = {"id", "text", "label", _COMMENTS}


def is_export(normalized_names: Sequence[str]) -> bool:
    return _COLUMN_NAMES.issubset(normalized_names)


def merge_member_files(files: Iterable[Iterator[Record]], options: ReadOptions) -> Iterator[Iterable[Record]]:
    """Yield the records of each of `files`. Those of consecutive doccano exports are merged."""
    rows: list[Record] = []
    for records in files:
        if (first := next(records, None)) is None:
            continue
        if first.origin and first.origin.header and is_export(first.origin.header.columns.normalized_names):
            rows += [first, *records]
        else:
            yield chain(_merge_rows(rows, options), [first], records)
            rows = []
    yield _merge_rows(rows, options)


def _merge_rows(rows: list[Record], options: ReadOptions) -> Iterator[Record]:
    """Yield one record for the `rows` of one directory that differ only in their file, labels and comments."""
    items: dict[object, list[Record]] = defaultdict(list)
    occurrence_counts, tie_counts = Counter[object](), Counter[str]()
    for row in rows:
        path, columns = row.location[0], row.meta.copy()
        columns.pop(_get_comments_key(row), None)
        key = path and path.parent, row.id, row.lang, row.text, repr(sorted(columns.items()))
        occurrence_counts[path, key] += 1  # the rows of one file are never merged
        items[key, occurrence_counts[path, key]].append(row)
    for item_rows in items.values():
        if len(item_rows) > 1:
            _merge_into_first_row(item_rows, options, tie_counts)
        yield item_rows[0]
    if len(items) < len(rows) and (path := rows[0].location[0]):
        log.info("%s: each doccano file is one rater's; they have %s texts", path.parent, f"{len(items):,}")
        report_ties(tie_counts, path.parent)


def _merge_into_first_row(rows: list[Record], options: ReadOptions, tie_counts: Counter[str]) -> None:
    """By default an empty label is no vote, since each member's file also has the texts that the member skipped."""
    record, counts_empty_labels = rows[0], options.empty_cells == "no-label"
    for task in dict.fromkeys(task for row in rows for task in row.labels):
        labels = {path.stem: row.labels[task] for row in rows if task in row.labels and (path := row.location[0])}
        if votes := {rater: label for rater, label in labels.items() if label or counts_empty_labels}:
            record.raters[task] = votes
        set_voted_label(record, task, compute_majority(votes.values()) if votes else None)
        tie_counts[task] += bool(votes) and task not in record.labels
    if other_comments := [comment for row in rows[1:] for comment in _list_comments(row)]:
        record.meta[_get_comments_key(record)] = _list_comments(record) + other_comments


def _get_comments_key(row: Record) -> str:
    return next((key for key in row.meta if normalize_name(key) == _COMMENTS), "Comments")


def _list_comments(row: Record) -> list[Any]:
    value = parse_literal(row.meta.get(_get_comments_key(row)))
    return list(filter(is_filled, value if isinstance(value, list) else [value]))
