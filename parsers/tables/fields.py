"""Conversion between the fields of a Record and flat columns.

The columns are `id`, `lang`, `lang_detected` and `text`, and for each task `TASK`, `rule:TASK`, `rater:TASK:NAME`,
`predicted:TASK`, `confidence:TASK`, `abstain_reason:TASK`, and `score:TASK:LABEL` or else `top:TASK:RANK` and
`top_score:TASK:RANK`. A setter takes `record` and `cell` last, and raises ValueError for a bad cell.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.meta_fields import make_user_column_key
from clwe_spacy.records.record import Record, TopScores
from clwe_spacy.text.languages import normalize_language_code
from parsers.tables.cells import (
    SpanAnnotationError,
    as_text,
    is_missing_value,
    normalize_name,
    parse_label,
    parse_number,
    parse_truth,
)
from parsers.tables.json_text import parse_json

FIELD_PREFIXES = ("rule:", "predicted:", "confidence:", "abstain_reason:", "score:", "top:", "top_score:", "rater:")
ABSTAINED = "(none)"  # the cell of a prediction without a label
META_COLUMN = "meta"  # holds, as JSON, the values of `Record.meta` that plain cells cannot represent

Setter = Callable[[Record, Any], None]


def build_field_cells(record: Record) -> dict[str, Any]:
    """Return the cells for the fields of `record` other than `meta`, by column name."""
    cells: dict[str, Any] = {"id": record.id, "lang": record.lang, "text": record.text}
    if record.lang_detected:
        cells["lang_detected"] = True
    for task, label in record.labels.items():
        cells[task] = label.copy() if isinstance(label, list) else label
        if task in record.rules:
            cells[f"rule:{task}"] = record.rules[task]
    if not (record.raters or record.predicted or record.scores):
        return cells
    for task, raters in record.raters.items():
        for rater, label in raters.items():
            cells[f"rater:{task}:{rater}"] = label
    for task, prediction in record.predicted.items():
        cells[f"predicted:{task}"] = ABSTAINED if prediction is None else prediction
        if task in record.confidence:
            cells[f"confidence:{task}"] = record.confidence[task]
        if task in record.abstain_reason:
            cells[f"abstain_reason:{task}"] = record.abstain_reason[task]
    for task, scores in record.scores.items():
        if isinstance(scores, TopScores):
            for rank, (name, score) in enumerate(scores.items(), 1):
                cells[f"top:{task}:{rank}"], cells[f"top_score:{task}:{rank}"] = name, score
        else:
            for name, score in scores.items():
                cells[f"score:{task}:{name}"] = score
    return cells


def parse_scalar(cell: Any) -> str:
    """Return `cell` as a string. A list or object raises ValueError."""
    if isinstance(cell, list | dict):
        raise ValueError("it must be a text")
    return as_text(cell)


def create_setter(name: str, indexes: Mapping[str, int]) -> Setter | None:
    """Return the setter of the column or role `name`, or None if it is no field. `indexes` has each column's name."""
    kind, _, subject = name.partition(":")
    task, _, detail = subject.partition(":")
    if kind == "predicted" and subject:
        has_scores = any(other.startswith((f"score:{subject}:", f"top:{subject}:")) for other in indexes)
        return partial(_set_prediction, subject, has_scores)
    if (kind == "rule" and subject) or (kind in ("confidence", "abstain_reason") and f"predicted:{subject}" in indexes):
        return partial(_set_task_value, "rules" if kind == "rule" else kind, subject)
    if kind in ("score", "rater") and detail:
        return partial(_set_score if kind == "score" else _set_rater, task, detail)
    if kind in ("top", "top_score") and detail and f"top:{subject}" in indexes and f"top_score:{subject}" in indexes:
        return partial(_set_top_score, task, indexes[f"top:{subject}"], indexes[f"top_score:{subject}"])
    return _SETTERS.get(name)


def _set_text(record: Record, cell: Any) -> None:
    record.text = cell if isinstance(cell, str) else parse_scalar(cell)


def _set_id(record: Record, cell: Any) -> None:
    record.id = cell if isinstance(cell, str) else parse_scalar(cell)


def _set_lang(record: Record, cell: Any) -> None:
    record.lang = _parse_language(cell if isinstance(cell, str) else parse_scalar(cell))


@lru_cache(maxsize=256)
def _parse_language(name: str) -> str | None:
    return None if is_missing_value(name) else normalize_language_code(name) or None


def _set_lang_detected(record: Record, cell: Any) -> None:
    record.lang_detected = bool(parse_truth(cell))


def _set_task_value(field_name: str, task: str, record: Record, cell: Any) -> None:
    getattr(record, field_name)[task] = _parse_score(cell) if field_name == "confidence" else as_text(cell).strip()


def _set_prediction(task: str, has_scores: bool, record: Record, cell: Any) -> None:
    """A regression value has decimals and no score columns, which distinguishes it from a class named `4`."""
    has_decimals = isinstance(cell, float) or (isinstance(cell, str) and not set(cell).isdisjoint(".,"))
    number = parse_number(cell) if has_decimals and not has_scores else None
    record.predicted[task] = None if cell == ABSTAINED else parse_label(cell) if number is None else number


def _parse_score(cell: Any) -> float:
    if (score := parse_number(cell)) is None:
        raise ValueError("a score is a number")
    return score


def _set_score(task: str, label: str, record: Record, cell: Any) -> None:
    record.scores.setdefault(task, {})[label] = _parse_score(cell)


def _set_top_score(task: str, label_index: int, score_index: int, record: Record, cell: Any) -> None:
    """Both columns of a rank have this setter, which reads the pair from the row."""
    cells = record.origin.cells if record.origin else ()
    record.scores.setdefault(task, TopScores())[as_text(cells[label_index])] = _parse_score(cells[score_index])


def _set_rater(task: str, rater: str, record: Record, cell: Any) -> None:
    record.raters.setdefault(task, {})[rater] = parse_label(cell)


def parse_meta_cell(cell: Any) -> dict[str, Any]:
    """Return the JSON object in a cell of META_COLUMN. Any other value is returned under the key `meta`."""
    try:
        value = parse_json(cell, None) if isinstance(cell, str) else cell
    except ClweError:
        if cell.startswith('{"'):
            raise ValueError("that JSON is cut off or damaged") from None
        value = None
    return value if isinstance(value, dict) else {META_COLUMN: cell}


def _set_meta(record: Record, cell: Any) -> None:
    """Merge `cell` into `record.meta`. A value from a plain column regains its type, unless it was edited."""
    meta, typed_values = record.meta, parse_meta_cell(cell)
    for key in [key for key in meta if make_user_column_key(key) in typed_values]:
        meta[make_user_column_key(key)] = meta.pop(key)
    for key, value in typed_values.items():
        if key not in meta or normalize_name(meta[key]) in (normalize_name(value), normalize_name(as_text(value))):
            meta[key] = value


_SETTERS: dict[str, Setter] = {
    "text": _set_text,
    "id": _set_id,
    "lang": _set_lang,
    "lang_detected": _set_lang_detected,
    META_COLUMN: _set_meta,
}


def _parse_json_label(label: Any) -> Any:
    return label if label is None or isinstance(label, str | float) else parse_label(label)


def _parse_confidence(confidence: Any) -> Any:
    if not isinstance(confidence, int | float):
        raise SpanAnnotationError("a confidence is a number")
    return confidence


def _parse_json_scores(scores: Any) -> Any:
    if not isinstance(scores, dict) or not {int, float}.issuperset(map(type, scores.values())):
        raise SpanAnnotationError("a task's scores are a number for each label")
    return scores


def _parse_json_raters(raters: Any) -> Any:
    if not isinstance(raters, dict):
        raise SpanAnnotationError("a task's raters are a label for each name")
    return {name: _parse_json_label(label) for name, label in raters.items() if label is not None}


TASK_FIELD_PARSERS: dict[str, Callable[[Any], Any]] = {  # for the fields that are dicts by task
    "labels": _parse_json_label,
    "rules": str,
    "predicted": _parse_json_label,
    "confidence": _parse_confidence,
    "abstain_reason": str,
    "scores": _parse_json_scores,
    "raters": _parse_json_raters,
}


def set_task_field(name: str, record: Record, values: dict[str, Any]) -> bool:
    """Update the field `name` from its JSON `values`. Return False, and set nothing, if they have another shape."""
    values = {task: value for task, value in values.items() if value not in (None, "") or name == "predicted"}
    try:
        getattr(record, name).update({task: TASK_FIELD_PARSERS[name](value) for task, value in values.items()})
    except SpanAnnotationError:
        return False
    return True
