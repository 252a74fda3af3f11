"""Label Studio: items to import, and its JSON, JSON-MIN and CSV exports.

A text's label is that of the annotation marked as ground truth, or else the majority's. An annotation that was
skipped, or rejected in review, has no vote. Label Studio calls an item a task; here a task is what is classified.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.records.meta_fields import make_user_column_key
from clwe_spacy.records.record import BUILT_IN_LABELS, Label, Record, as_label_list
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.tables.cells import (
    SpanAnnotationError,
    as_text,
    format_label_cell,
    is_filled,
    make_cell_error,
    normalize_name,
    parse_label,
    parse_literal,
    parse_truth,
    unwrap_control_value,
)
from parsers.tables.delimited import read_delimited
from parsers.tables.json_text import dump_line, parse_json
from parsers.tables.jsonl import load_json_items
from parsers.tables.objects import ObjectReader
from parsers.tools.votes import (
    EMBEDDED_RECORD_KEY,
    SHAPE_ERRORS,
    compute_majority,
    convert_choices_to_label,
    match_task_name,
    report_ties,
    serialize_without_text,
    set_voted_label,
)

_CHOICES_OBJECT = re.compile(rb'\{\s*"choices"\s*:')
_ANNOTATION_ID = re.compile(rb'"annotation_id"\s*:')
_ANNOTATION_COLUMNS = {
    *("annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"),
    *("ground_truth", "last_action", "reviews", "was_cancelled"),
}
_LABEL_CONTROL_TYPES = ("choices", "taxonomy", "rating", "number")

_Annotation = dict[str, Any]


def write_label_studio(records: Iterable[Record], path: Path, task: str | None = None) -> None:
    """Write people's labels as annotations, and those of rules and models as predictions. `from_name` is the task."""

    def build_results(labels: Mapping[str, Label | None]) -> list[dict[str, Any]]:
        return [
            {"from_name": name, "to_name": "text"} | _serialize_label(label)
            for name, label in labels.items()
            if label is not None and task in (None, name)
        ]

    with path.open("wb") as stream:
        stream.write(b"[\n")
        for index, record in enumerate(records):
            data = {"text": record.text, "id": record.id, EMBEDDED_RECORD_KEY: serialize_without_text(record)}
            item: dict[str, Any] = {"data": data}
            rule_labels = {name: label for name, label in record.labels.items() if not record.is_given(name)}
            human_labels = {name: label for name, label in record.labels.items() if name not in rule_labels}
            if results := build_results(human_labels):
                item["annotations"] = [{"result": results}]
            for version, labels in (("rules", rule_labels), ("model", record.predicted)):
                if results := build_results(labels):
                    item.setdefault("predictions", []).append({"model_version": version, "result": results})
            stream.write(b"," * bool(index) + dump_line(item))
        stream.write(b"]\n")


def _serialize_label(label: Label) -> dict[str, Any]:
    if isinstance(label, float):
        return {"type": "number", "value": {"number": label}}
    return {"type": "choices", "value": {"choices": as_label_list(label)}}


def read_json(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """Yield the records of a JSON or JSON-MIN export, or of any other `.json` file."""
    items, options = load_json_items(file, options)
    if (first := next(items, None)) is None:
        return
    items = chain([first], items)
    if _is_full_export(first[1], options):
        reader = ObjectReader(options.strip_path_prefix("data"), file.path)
        yield from _FullExport(reader).iter_records([item for _, item in items])
    else:
        reader = ObjectReader(options, file.path)
        yield from _merge_annotation_rows(reader.iter_records(items), reader, file)


def read_csv_export(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    return _merge_annotation_rows(read_delimited(file, options), ObjectReader(options, file.path), file)


def _is_full_export(item: Any, options: ReadOptions) -> bool:
    """Other programs also wrap objects in `data`, so an item needs annotations or the text column there."""
    if not (isinstance(item, dict) and isinstance(item.get("data"), dict)) or "text" in item:
        return False
    return bool(options.find_key_column(item["data"])) or "annotations" in item or "completions" in item


class _FullExport:
    """The JSON export, in which each item has `data` and `annotations`."""

    def __init__(self, reader: ObjectReader) -> None:
        self._reader = reader
        self._control_names: set[str] = set()
        self._ignored_result_counts: Counter[str] = Counter()
        self._tie_counts: Counter[str] = Counter()

    def iter_records(self, items: list[Any]) -> Iterator[Record]:
        path, item_number = self._reader.path, 0
        try:
            annotations = []  # all control names must be known before the first record is built
            for item in items:
                item_number += 1
                all_annotations = item.get("annotations") or item.get("completions") or ()  # the name before 1.0
                annotations.append([(each, self._parse_results(each)) for each in all_annotations if _has_vote(each)])
            for item_number, item in enumerate(items, 1):
                yield self._build_record(item["data"], annotations[item_number - 1])
        except SHAPE_ERRORS as error:
            raise ClweError(f"item {item_number} is not a Label Studio task ({error!r}).", path) from error
        report_ties(self._tie_counts, path)
        if self._ignored_result_counts:
            listing = ", ".join(f"{kind} ({count:,})" for kind, count in self._ignored_result_counts.items())
            warn(f"only labels of whole texts are read, and not these results: {listing}.", path)

    def _parse_results(self, annotation: _Annotation) -> dict[str, Any]:
        """Return the list of classes, or the number, that each control of `annotation` assigns to the whole text."""
        values: dict[str, Any] = {}
        for result in annotation.get("result") or ():
            kind, value = result.get("type"), result.get("value") or {}
            if "start" in value or kind not in _LABEL_CONTROL_TYPES:
                is_span_choice = "start" in value and kind == "choices"
                self._ignored_result_counts["choices of a span" if is_span_choice else str(kind)] += 1
            elif (control_value := unwrap_control_value({kind: value[kind]})) is not None:
                values[str(result["from_name"])] = control_value
        self._control_names.update(values)
        return values

    def _build_record(self, data: dict[str, Any], annotations: list[tuple[_Annotation, dict[str, Any]]]) -> Record:
        columns = {key: value for key, value in data.items() if key != EMBEDDED_RECORD_KEY}
        has_other_controls = bool(self._control_names) and "label" not in self._control_names
        if "label" in columns and has_other_controls and not self._reader.options.task:
            columns[make_user_column_key("label")] = columns.pop("label")  # the label from before the annotation
        record = self._reader.build_record(data.get(EMBEDDED_RECORD_KEY, {}) | columns)
        votes: dict[str, dict[str, Label]] = defaultdict(dict)
        ground_truth: dict[str, Label] = {}
        for number, (annotation, values) in enumerate(annotations, 1):
            rater = _get_rater(annotation)
            for control_name, value in values.items():
                task = self._get_task(control_name, record, data)
                label = votes[task][rater or f"#{number}"] = _convert_value_to_label(record, task, value)
                if rater is not None:
                    record.raters.setdefault(task, {})[rater] = label
                if annotation.get("ground_truth"):
                    ground_truth[task] = label
        for task, task_votes in votes.items():
            set_voted_label(record, task, ground_truth.get(task, compute_majority(task_votes.values())))
            self._tie_counts[task] += task not in record.labels
        return record

    def _get_task(self, control_name: str, record: Record, data: dict[str, Any]) -> str:
        """A project's only control belongs to the requested task, unless `data` has labels for that task."""
        task = self._reader.options.task
        is_in_data = task and (EMBEDDED_RECORD_KEY in data or normalize_name(task) in map(normalize_name, data))
        if task and len(self._control_names) == 1 and not is_in_data:
            return task
        return match_task_name(control_name, [*record.labels, *filter(None, [task]), *BUILT_IN_LABELS])


def _convert_value_to_label(record: Record, task: str, value: Any) -> Label:
    if isinstance(value, list):
        return convert_choices_to_label(record, task, value)
    return float(value) if isinstance(record.labels.get(task), float) else as_text(value)


def _get_rater(annotation: _Annotation) -> str | None:
    user = annotation.get("completed_by")
    user = user.get("id", user.get("email")) if isinstance(user, dict) else user
    return None if user is None else as_text(user)


def _has_vote(annotation: Mapping[str, Any]) -> bool:
    """Return False if `annotation`, or a row of a flat export, was skipped or rejected in its last review."""
    if parse_truth(annotation.get("was_cancelled")) or annotation.get("skipped"):
        return False
    reviews = parse_literal(annotation.get("reviews"))
    reviews = [review for review in reviews if isinstance(review, dict)] if isinstance(reviews, list) else []
    reviews.sort(key=lambda review: str(review.get("created_at", "")))
    return reviews[-1].get("accepted") is not False if reviews else annotation.get("last_action") != "rejected"


def _merge_annotation_rows(rows: Iterator[Record], reader: ObjectReader, file: InputFile) -> Iterator[Record]:
    """Yield a record per item of a JSON-MIN or CSV export, which has a row per annotation. Other rows are unchanged."""
    if (first_row := next(rows, None)) is None:
        return
    rows = chain([first_row], rows)
    head = file.read_head()  # the first item may have no annotation yet
    names = first_row.origin.header.columns.names if first_row.origin and first_row.origin.header else first_row.meta
    is_export = bool({"annotation_id", EMBEDDED_RECORD_KEY} & set(map(_as_key, names)) or _ANNOTATION_ID.search(head))
    if not is_export and not _CHOICES_OBJECT.search(head):
        yield from rows
        return
    all_rows = list(rows)
    rows_by_item: dict[object, list[Record]] = defaultdict(list)
    for index, row in enumerate(all_rows):
        rows_by_item[(row.id, row.text) if row.id and is_export else index].append(row)
    control_names = {key for row in all_rows for key, cell in row.meta.items() if _is_control_value(cell)}
    control_names |= _find_disputed_columns(rows_by_item.values())
    leaf_names = _find_leaf_names(all_rows, reader.options, file)
    for row in all_rows:
        _move_controls_to_labels(row, control_names)
        for task, label in row.labels.items() if leaf_names else ():
            names = [leaf_names.get(name, name) for name in as_label_list(label)]
            row.labels[task] = names if isinstance(label, list) else names[0]
    tie_counts: Counter[str] = Counter()
    for item_rows in rows_by_item.values():
        yield _merge_item_rows(item_rows, reader, tie_counts)
    if len(rows_by_item) < len(all_rows):
        log.info("%s: %s annotations are of %s texts", file.path, f"{len(all_rows):,}", f"{len(rows_by_item):,}")
    report_ties(tie_counts, file.path)


@lru_cache(maxsize=1024)
def _as_key(column_name: str) -> str:
    """Return Label Studio's spelling of a header that was edited, such as `Annotation ID`."""
    return normalize_name(column_name).replace(" ", "_")


def _is_control_value(cell: Any) -> bool:
    if isinstance(cell, str) and not cell.startswith(('{"', '[{"')):
        return False
    return unwrap_control_value(parse_literal(cell)) is not None


def _find_leaf_names(rows: list[Record], options: ReadOptions, file: InputFile) -> dict[str, str]:
    """Return the leaf of each taxonomy path in `rows`. A path stays if its leaf is ambiguous, or `options` name it."""
    cells = (cell for row in rows if row.origin for cell in row.origin.cells if _is_control_value(cell))
    controls = (value[0] if isinstance(value, list) else value for value in map(parse_literal, cells))
    paths = (path for control in controls for path in control.get("taxonomy") or () if path and isinstance(path, list))
    leaves = {"/".join(map(as_text, path)): as_text(path[-1]) for path in paths}
    leaf_counts = Counter(leaves.values())
    reserved_paths = {*leaves.values(), *options.model_labels, *options.label_map}
    leaves = {path: leaf for path, leaf in leaves.items() if leaf_counts[leaf] == 1 and path not in reserved_paths}
    if leaves:
        message = "%s: a taxonomy's class is read as its leaf, such as %r as %r. The full JSON export gives the path."
        log.info(message, file.path, *next(iter(leaves.items())))
    return leaves


def _find_disputed_columns(items: Iterable[list[Record]]) -> set[str]:
    """Return the columns that differ between the rows of one item, and so are controls. Spans are excluded."""
    disputed_keys, span_keys = set[str](), set[str]()
    for first_row, *other_rows in items:
        for row in (first_row, *other_rows):
            span_keys.update(key for key, cell in row.meta.items() if cell and str(cell)[:1] in "[{")
            disputed_keys.update(key for key, cell in row.meta.items() if first_row.meta.get(key, cell) != cell)
    return {key for key in disputed_keys - span_keys if _as_key(key) not in _ANNOTATION_COLUMNS}


def _move_controls_to_labels(row: Record, control_names: set[str]) -> None:
    for name in sorted(control_names):
        if row.origin and row.origin.header:
            row.origin.header.mark_as_label_column(name)
        if is_filled(cell := row.meta.pop(name, None)):
            row.labels[name] = _parse_control_cell(row, name, cell)


def _parse_control_cell(record: Record, task: str, cell: Any) -> Label:
    try:
        return convert_choices_to_label(record, task, as_label_list(parse_label(cell)))
    except SpanAnnotationError as error:
        raise make_cell_error(task, cell, error, *record.location) from error


def _merge_item_rows(rows: list[Record], reader: ObjectReader, tie_counts: Counter[str]) -> Record:
    record, annotations = rows[0], [{_as_key(key): cell for key, cell in row.meta.items()} for row in rows]
    if embedded_record := annotations[0].get(EMBEDDED_RECORD_KEY):
        fields = parse_json(embedded_record, reader.path) if isinstance(embedded_record, str) else embedded_record
        if isinstance(fields, dict):
            record = reader.build_record({"labels": {}} | fields | {"text": record.text})
    tasks, row_labels = [*record.labels, *record.predicted], record.labels.copy()
    votes: dict[str, dict[str, Label]] = defaultdict(dict)
    for number, (row, annotation) in enumerate(zip(rows, annotations, strict=True), 1):
        if not _has_vote(annotation):
            row.labels.clear()  # `row` may be `record`
            continue
        cells = {key: cell for key, cell in row.meta.items() if cell and match_task_name(key, tasks) in tasks}
        rater = as_text(annotation.get("annotator") or f"#{number}").removesuffix(".0")  # pandas makes ids floats
        for name, cell in (cells | row.labels).items():
            task = match_task_name(name, tasks)
            votes[task][rater] = _parse_control_cell(record, task, cell)
    for task, task_votes in votes.items():
        set_voted_label(record, task, compute_majority(task_votes.values()))
        tie_counts[task] += task not in record.labels
        if len(rows) > 1:
            record.raters[task] = task_votes
    _update_label_cells(record, row_labels)
    return record


def _update_label_cells(record: Record, row_labels: dict[str, Label]) -> None:
    """Replace the first annotation's `row_labels` in the row of `record` by the majority's, for a table output."""
    if (origin := record.origin) and origin.header and record.labels != row_labels:
        tasks = {origin.header.keys[index]: task for index, task in origin.header.label_columns}
        cells = list(origin.cells)
        for index, key in enumerate(origin.header.keys):
            if (label := record.labels.get(task := tasks.get(key, key))) != row_labels.get(task):
                cells[index] = None if label is None else format_label_cell(label)
        record.origin = origin._replace(cells=cells)
