"""Post-processes the records of every reader: selection, size limits, field types and label mapping."""

from collections.abc import Iterator
from typing import Any

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.meta_fields import DIALOGUE, META_FIELDS, has_shape, make_user_column_key
from clwe_spacy.records.model_text import CUES_SUFFIX
from clwe_spacy.records.record import Label, Origin, Record, as_label_list
from parsers.edits import stream_with_edits
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.tables.cells import as_text, is_filled, normalize_name, parse_label, to_json_value
from parsers.tables.fields import build_field_cells
from parsers.tables.header import META_PREFIX
from parsers.transcripts.table_rows import assign_dialogues
from parsers.transcripts.transcript import check_length, retranscribe

_CHECKED_META_KEYS = frozenset({*META_FIELDS, "own_text"})
_PART_SHAPES: dict[str, Any] = {  # of the JSON form of a record in `meta.parts`
    "id": str,
    "lang": str | None,
    "text": str,
    "lang_detected": bool,
    **dict.fromkeys(("labels", "rules", "predicted", "scores", "confidence", "abstain_reason", "raters", "meta"), dict),
}


def validate_records(
    records: Iterator[Record], file: InputFile | None, options: ReadOptions, *, is_corpus: bool
) -> Iterator[Record]:
    """Yield those `records` that `options` select, validated.

    Args:
        records: The records of one file, or rows in memory.
        file: That file, or None.
        options: The options with which they were read.
        is_corpus: Whether their reader guarantees the types of their utterance fields.
    """
    file_origin = Origin(file.path if file else None)
    if options.languages or options.splits:
        records = _select_records(records, options)
    if is_corpus:
        records = _check_records(records, file_origin, options, is_corpus=True)
    else:
        records = assign_dialogues(records, file_origin.path, options)
        records = stream_with_edits(_check_records(records, file_origin, options, is_corpus=False))
    for record in records:
        if options.changes_transcripts and (not is_corpus or (record.markup and record.raw is None)):
            _apply_transcript_options(record, options)
        record.lang = record.lang or options.named_language
        if options.label_map:
            map_labels(record, options)
        yield record


def _select_records(records: Iterator[Record], options: ReadOptions) -> Iterator[Record]:
    for record in records:
        if reason := options.get_exclusion_reason(record.dialogue_lang or record.lang, record.meta.get("split")):
            options.exclusion_counts[reason] += 1
        else:
            yield record


def _check_records(
    records: Iterator[Record], file_origin: Origin, options: ReadOptions, *, is_corpus: bool
) -> Iterator[Record]:
    """Yield `records` checked, each with an origin. That of a table row includes a snapshot of its values."""
    for record in records:
        origin = record.origin = record.origin or file_origin
        try:
            check_length(record.text)
            if options.task and options.task not in record.labels:
                _set_task_label(record, options.task, options, is_corpus)
            if not (is_corpus or _CHECKED_META_KEYS.isdisjoint(record.meta)):
                _check_fields(record)
            if origin.header:
                record.origin = Origin(
                    *origin[:-1], (build_field_cells(record), _snapshot_meta(record, origin, options))
                )
        except ValueError as error:
            raise _make_record_error(record, error) from error
        yield record


def _apply_transcript_options(record: Record, options: ReadOptions) -> None:
    try:
        retranscribe(record, options)
    except ValueError as error:
        raise _make_record_error(record, error) from error
    origin = record.origin
    if origin and origin.header and origin.as_read and options.text != "fluent" and not origin.header.is_ours:
        origin.as_read[0]["text"] = record.text  # the user's cell keeps its laughter marks


def _make_record_error(record: Record, error: ValueError) -> ClweError:
    return ClweError(f"in the record {record.id or record.text[:30]!r}: {str(error).rstrip('.')}.", *record.location)


def _snapshot_meta(record: Record, origin: Origin, options: ReadOptions) -> dict[str, Any]:
    """Return the `meta` against which a table writer detects changed cells.

    A dialogue that was renamed to avoid a collision counts as changed. So does an inherited speaker in a dialogue
    job, which may remove the row that names the speaker.
    """
    meta, header = record.meta.copy(), origin.header
    if not record.in_dialogue:
        return meta
    if DIALOGUE in header.meta_keys:
        meta[DIALOGUE] = as_text(to_json_value(origin.cells[header.keys.index(META_PREFIX + DIALOGUE)])).strip()
    has_speaker_cell = options.dialogue and META_PREFIX + "speaker" in header.keys
    if has_speaker_cell and not is_filled(origin.cells[header.keys.index(META_PREFIX + "speaker")]):
        meta.pop("speaker", None)
    return meta


def map_labels(record: Record, options: ReadOptions) -> None:
    """Apply `options.label_map` in place, to `options.task` or else to all tasks. An empty target removes a label."""
    label_map = {normalize_name(old_name): new_name for old_name, new_name in options.label_map.items()}

    def map_label(label: Label) -> Any:
        names = [
            label_map.get(normalize_name(name), label if isinstance(label, float) else name)
            for name in as_label_list(label)
        ]
        names = [as_text(name) if type(name) is int else name for name in names if name not in ("", None)]
        return list(dict.fromkeys(names)) if isinstance(label, list) else next(iter(names), None)

    for task, label in list(record.labels.items()):
        if options.task in (None, task):
            record.labels[task] = map_label(label)
            if record.labels[task] is None:
                del record.labels[task]
                record.rules.pop(task, None)
    for task, votes in record.raters.items():
        if options.task in (None, task):
            record.raters[task] = {
                rater: label for rater, vote in votes.items() if (label := map_label(vote)) is not None
            }


def _set_task_label(record: Record, task: str, options: ReadOptions, is_corpus: bool) -> None:
    """Take the label for `task` from the column of that name, or else from the generic label column."""
    if record.meta.get(task) not in (None, ""):
        record.labels[task] = parse_label(record.meta[task], options.separator)
    elif "label" in record.labels:
        record.labels[task] = record.labels.pop("label")
    elif options.empty_cells == "no-label" and not is_corpus:  # a JSON object may lack the key
        header = record.origin and record.origin.header
        if not header or all(task != other for _, other in header.label_columns):
            record.labels[task] = []


def _find_mistyped_keys(meta: dict[str, Any]) -> list[str]:
    return [
        key
        for key, value in meta.items()
        if (field := META_FIELDS.get(key))
        and value is not None
        and not has_shape(value, field.shape)
        and field.is_applicable(meta)
    ]


def _check_fields(record: Record) -> None:
    """Rename each column that has the name of an utterance field and another type, and validate `parts`."""
    meta = record.meta
    for key in _find_mistyped_keys(meta):
        meta[make_user_column_key(key)] = meta.pop(key)
    for part in record.parts:
        has_record_keys = all(
            key in _PART_SHAPES and has_shape(value, _PART_SHAPES[key]) for key, value in part.items()
        )
        if not has_record_keys or "text" not in part or _find_mistyped_keys({DIALOGUE: "", **part.get("meta", {})}):
            raise ValueError("meta.parts must hold the records that this one absorbed")
    own_text = meta.get("own_text")
    if isinstance(own_text, str) and own_text != record.text:
        has_cues = any(task + CUES_SUFFIX in meta for task in record.rules)
        if record.text == record.raw and not has_cues:  # the cell of a user's table has kept its marks
            record.text = own_text


def describe_markup_faults(record: Record) -> list[str]:
    """Return one line with the file, tier, time and faults for each utterance of `record` with malformed mark-up."""
    lines = []
    for part in record.utterances():
        if part.faults:
            has_location = part.source and part.start is not None
            location = f"{part.source}, tier {part.tier}, {part.start:.3f} s" if has_location else part.id
            lines.append(f"{location}: {'; '.join(part.faults)}")
    return lines
