"""The report section that lists a model's errors, with their locations and per-word contributions."""

from collections import defaultdict
from typing import Any

import numpy as np

from clwe_spacy.classification.evaluation.evaluator import ModelEvaluation
from clwe_spacy.classification.evaluation.explanation import explain_text
from clwe_spacy.records.record import Record, as_label_list
from clwe_spacy.reports.page import Section, WeightedText

_MAX_LISTED_ERRORS = 12  # enough to show a pattern, and few enough to read
_MAX_EXPLAINED_CHARACTERS = 10_000  # each word costs one more prediction
_MAX_EXCERPT_WORDS = 150  # more would not be read in a table cell
_MIN_TRAILING_WORDS = 20  # of an excerpt, after the word with the largest contribution


def build_mistakes_section(evaluation: ModelEvaluation) -> Section | None:
    """Return the section for `evaluation`, or None if it has no errors."""
    list_errors = _list_classification_errors if evaluation.labels else _list_regression_errors
    table, error_count = list_errors(evaluation)
    if not error_count:
        return None
    title = "the mistakes" if error_count < len(table) else f"{len(table) - 1} of {error_count:,} mistakes"
    selection = "The most confident mistakes of the largest confusions" if evaluation.labels else "The largest errors"
    text = (
        f"{selection} come first. A solid underline marks words for the wrong prediction, a dotted one words against."
    )
    if evaluation.scores["abstained"]:
        text += " Abstentions are not listed."
    return Section(f"{evaluation.name}: {title}", text, table=table)


def _list_classification_errors(evaluation: ModelEvaluation) -> tuple[list[list[Any]], int]:
    """Return a table of sampled errors, and the count of all errors.

    In a multi-label task a missed label is an error too, with the probability of its absence as the confidence.
    """
    is_true, is_predicted, probabilities = evaluation.matrices
    is_multi_label = evaluation.model.multi_label
    confidences = probabilities * (is_predicted & ~is_true)
    if is_multi_label:
        is_answered = np.array([[prediction.label is not None] for prediction in evaluation.predictions])
        is_known = np.isin(evaluation.labels, evaluation.model.labels)
        confidences += (1 - probabilities) * (is_true & ~is_predicted & is_answered & is_known)
    columns, row_confidences = confidences.argmax(axis=1), confidences.max(axis=1)
    error_rows = sorted(np.flatnonzero(row_confidences).tolist(), key=lambda row: -row_confidences[row])
    rows_by_confusion = defaultdict(list)
    for row in error_rows:
        true_class = is_true[row, columns[row]] if is_multi_label else is_true[row].argmax()
        rows_by_confusion[true_class, columns[row]].append(row)

    table: list[list[Any]] = [["true", "predicted", "confidence", "location", "text"]]
    for row in _sample_proportionally(list(rows_by_confusion.values())):
        sign = 1 if is_predicted[row, columns[row]] else -1
        table.append(
            [
                ", ".join(as_label_list(evaluation.true_labels[row])) or "(none)",
                ", ".join(as_label_list(evaluation.predictions[row].label)) or "(none)",
                float(row_confidences[row]),
                _format_location(evaluation.examples[row][0]),
                _highlight_text(evaluation, row, evaluation.labels[columns[row]], sign),
            ]
        )
    return table, len(error_rows)


def _sample_proportionally(groups: list[list[int]]) -> list[int]:
    """Return the first items of `groups` in proportion to their sizes (Sainte-Laguë), the largest group first."""
    groups = sorted(groups, key=len, reverse=True)
    priorities = {
        (group_index, rank): len(group) / (2 * rank + 1)
        for group_index, group in enumerate(groups)
        for rank in range(min(len(group), _MAX_LISTED_ERRORS))
    }
    selection = sorted(priorities, key=priorities.__getitem__, reverse=True)[:_MAX_LISTED_ERRORS]
    return [groups[group_index][rank] for group_index, rank in sorted(selection)]


def _list_regression_errors(evaluation: ModelEvaluation) -> tuple[list[list[Any]], int]:
    """Return a table of the largest errors, and the count of all errors."""
    values = np.array([prediction.label for prediction in evaluation.predictions], dtype=np.float64)
    errors = np.nan_to_num(values - np.array(evaluation.true_labels, dtype=np.float64))
    error_count = int(np.count_nonzero(errors))
    table: list[list[Any]] = [["true", "predicted", "location", "text"]]
    for row in np.argsort(-np.abs(errors), kind="stable")[: min(_MAX_LISTED_ERRORS, error_count)].tolist():
        text = _highlight_text(evaluation, row, None, np.sign(errors[row]))
        table.append([evaluation.true_labels[row], values[row], _format_location(evaluation.examples[row][0]), text])
    return table, error_count


def _format_location(record: Record) -> str:
    lines = [f"id {record.id}"] if record.id else []
    path, line_number = record.location
    if path:
        lines.append(f"{path}, line {line_number}" if line_number else str(path))
    if record.in_dialogue:
        time = "" if record.start is None else f" at {record.start:.1f} s"
        lines.append(", ".join(filter(None, [record.dialogue, record.speaker])) + time)
    return "\n".join(lines)


def _highlight_text(evaluation: ModelEvaluation, row: int, label: str | None, sign: float) -> WeightedText:
    """Return the text of `row`, weighted by `sign` times each word's contribution to `label`.

    A long text is cut to an excerpt that contains the word with the largest weight.
    """
    record, context = evaluation.examples[row]
    text, lang = record.own_text, evaluation.predictions[row].lang
    words = explain_text(evaluation.model, text[:_MAX_EXPLAINED_CHARACTERS], label, lang, context)
    if not words:
        return WeightedText([(text, 0.0)])
    weights = sign * np.array([word.contribution for word in words])
    weights /= np.abs(weights).max(initial=1e-9)
    first_index = max(min(int(weights.argmax()) + _MIN_TRAILING_WORDS, len(words)) - _MAX_EXCERPT_WORDS, 0)
    segments, offset = ([("… ", 0.0)], words[first_index].start) if first_index else ([], 0)
    excerpt = slice(first_index, first_index + _MAX_EXCERPT_WORDS)
    for word, weight in zip(words[excerpt], weights[excerpt].tolist(), strict=True):
        segments += [(text[offset : word.start], 0.0), (word.word, weight)]
        offset = word.end
    return WeightedText([*segments, (" …" if text[offset:].strip() else "", 0.0)])
