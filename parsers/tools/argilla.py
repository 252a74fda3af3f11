"""Argilla's responses, in any table format. Each submitted response is a rater's vote.

A flattened export has the list columns `QUESTION.responses`, `QUESTION.responses.users` and
`QUESTION.responses.status`. A nested export has `fields`, and `responses` with a list of objects for each question.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import zip_longest
from pathlib import PurePath
from typing import Any

from clwe_spacy.records.record import Label, Record
from parsers.options import ReadOptions
from parsers.tables.cells import (
    SpanAnnotationError,
    as_text,
    normalize_built_in_label,
    normalize_name,
    parse_label,
    parse_literal,
    to_json_value,
)
from parsers.tools.votes import compute_majority, report_ties, set_voted_label

_RESPONSES_SUFFIX = ".responses"
_USERS_SUFFIX = ".responses.users"
_STATUS_SUFFIX = ".responses.status"
_NESTED_KEYS = {"fields", "responses"}
_UNSUBMITTED_STATUSES = ("discarded", "draft")

_Response = tuple[Any, Any, Any]  # value, user and status


def has_responses(names: set[str]) -> bool:
    """Return whether the normalized column `names` are those of an Argilla export with responses."""
    return names >= _NESTED_KEYS or any(name.endswith(_USERS_SUFFIX) for name in names)


def apply_responses(records: Iterator[Record], path: PurePath | None, options: ReadOptions) -> Iterator[Record]:
    """Yield `records` with the votes on each question in `raters`, and their majority in `labels`."""
    tie_counts: Counter[str] = Counter()
    for record in records:
        if (origin := record.origin) and origin.header and origin.header.has_responses:
            for question, responses in _iter_questions(origin):
                task = _get_task(question, options)
                if votes := _collect_votes(task, responses):
                    record.raters[task] = votes
                    set_voted_label(record, task, compute_majority(votes.values()))
                    tie_counts[task] += task not in record.labels
        yield record
    report_ties(tie_counts, path)


def is_response_column(name: str, names: Collection[str]) -> bool:
    """Return whether `name` is a column of responses among the normalized column `names`."""
    return name.endswith(_RESPONSES_SUFFIX) and name.removesuffix(_RESPONSES_SUFFIX) + _USERS_SUFFIX in names


def _iter_questions(origin: Any) -> Iterator[tuple[str, list[_Response]]]:
    columns = origin.header.columns
    row = dict(zip(columns.normalized_names, origin.cells, strict=True))
    for name, key in zip(columns.names, columns.normalized_names, strict=True):
        if key.endswith(_USERS_SUFFIX):
            prefix, suffixes = key.removesuffix(_USERS_SUFFIX), (_RESPONSES_SUFFIX, _USERS_SUFFIX, _STATUS_SUFFIX)
            responses = zip_longest(*(_parse_list(row.get(prefix + suffix)) for suffix in suffixes))
            yield name[: -len(_USERS_SUFFIX)], list(responses)
    if isinstance(row.get("responses"), dict):
        for question, cell in row["responses"].items():
            items = [item for item in _parse_list(cell) if isinstance(item, dict)]
            yield question, [(item.get("value"), item.get("user_id"), item.get("status")) for item in items]


def _parse_list(cell: Any) -> list[Any]:
    value = parse_literal(to_json_value(cell))
    return value if isinstance(value, list) else []


def _get_task(question: str, options: ReadOptions) -> str:
    """Return the task of `options` if they select `question` as the label column, or else `question`."""
    names = map(normalize_name, (question, question + _RESPONSES_SUFFIX, f"responses.{question}.value"))
    is_selected = normalize_name(options.columns.get("label", options.task)) in names
    return (options.task or "label") if is_selected else question


def _collect_votes(task: str, responses: list[_Response]) -> dict[str, Label]:
    """Return the label of each rater. Spans and rankings are not labels."""
    try:
        return {
            as_text(user or f"#{number}"): normalize_built_in_label(task, parse_label(value))
            for number, (value, user, status) in enumerate(responses, 1)
            if value not in (None, "") and status not in _UNSUBMITTED_STATUSES
        }
    except SpanAnnotationError:
        return {}
