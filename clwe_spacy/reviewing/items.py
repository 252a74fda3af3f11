"""Serialisation of records for the review page. templates/review/corpus.js reads the result."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import groupby
from pathlib import Path
from typing import Any

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Record, as_label_list
from clwe_spacy.reviewing.label_scheme import LabelScheme, make_natural_sort_key
from parsers.ids import IdMaker

_MAX_RECORDS = 200_000  # the browser holds them all in memory
_AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".m4a", ".ogg", ".opus")
_SCORE_DECIMALS = 4  # enough to order by, and they keep the page small
_KEY_BYTES = 8  # two of 200,000 records share a key on one page in a billion

UrlResolver = Callable[[Path], str]  # from a recording's path to its URL


def collect_page_records(records: Iterable[Record]) -> list[Record]:
    """Return `records` as a list, each with an id. Contiguous dialogues are sorted by name; a ranking is kept."""
    page_records: list[Record] = []
    make_id = IdMaker()
    for record in records:
        if len(page_records) == _MAX_RECORDS:
            raise ClweError(f"a page holds at most {_MAX_RECORDS:,} records. Select fewer with --lang or --split.")
        page_records.append(record if record.id else replace(record, id=make_id(record)))
    if not page_records:
        raise ClweError("there are no records to review.")
    if all(record.in_dialogue for record in page_records):
        dialogue_keys = [key for key, _ in groupby(record.dialogue_key for record in page_records)]
        if len(dialogue_keys) == len(set(dialogue_keys)) < len(page_records):
            sort_keys = {
                key: (make_natural_sort_key(str(key[1])), position) for position, key in enumerate(dialogue_keys)
            }
            page_records.sort(key=lambda record: sort_keys[record.dialogue_key])
    return page_records


def get_primary_utterance(record: Record) -> Record:
    """Return `record` without any answer that a rule merged into it."""
    if not record.parts:
        return record
    parts = record.utterances()
    return parts[record.find_primary_index(parts) or 0]


def compute_item_key(record: Record) -> str:
    """Return the key of the decisions on `record`: a hash of its id and its text without a merged answer."""
    identity = f"{record.id}\0{get_primary_utterance(record).text}"
    return blake2b(identity.encode("utf-8", "replace"), digest_size=_KEY_BYTES).hexdigest()


def get_merged_answers(record: Record) -> list[Record]:
    """Return the utterances whose text a rule appended to that of `record`."""
    if not record.parts:
        return []
    appended_text = record.text[len(get_primary_utterance(record).text) :]
    cause_id = (record.cause or {}).get("id")
    candidates = (part for part in record.utterances() if part.id != record.id and cause_id in (None, part.id))
    return [part for part in candidates if part.text and part.text in appended_text]


def build_page_data(
    records: Sequence[Record], schemes: Sequence[LabelScheme], resolve_url: UrlResolver
) -> dict[str, Any]:
    """Return the JSON data of the page: one item for each of the `records`, followed by its merged answers."""
    dialogue_indices: dict[tuple[Any, ...], int] = {}
    dialogues: list[dict[str, Any]] = []
    items = []
    for record in records:
        common_fields: dict[str, Any] = {"lang": record.lang} if record.lang else {}
        if record.in_dialogue:
            common_fields["dialogue"] = dialogue_indices.setdefault(record.dialogue_key, len(dialogue_indices))
            if len(dialogue_indices) > len(dialogues):
                path = _find_recording(record)
                recording = path and {"name": path.name, "url": resolve_url(path)}
                dialogues.append({"name": record.dialogue or "dialogue", "recording": recording})
        answers = get_merged_answers(record)
        items.append(_serialize_identity(record) | common_fields | _serialize_annotations(record, schemes, answers))
        items += [_serialize_identity(answer) | common_fields | {"merged": True} for answer in answers]
    return {"tasks": [scheme.to_dict() for scheme in schemes], "items": items, "dialogues": dialogues}


def _serialize_identity(record: Record) -> dict[str, Any]:
    return {"id": record.id, "key": compute_item_key(record), **_serialize_utterance(get_primary_utterance(record))}


def _serialize_utterance(record: Record) -> dict[str, Any]:
    fields: dict[str, Any] = {"text": record.text}
    if record.spans:
        fields["spans"] = record.spans
    if record.in_dialogue:
        times = {"start": record.start, "end": record.end}
        fields |= {name: round(time, 2) for name, time in times.items() if time is not None}
        fields |= {"speaker": record.speaker, "laughs": bool(record.laughter or record.laughs)}
    return fields


def _serialize_annotations(record: Record, schemes: Sequence[LabelScheme], answers: Sequence[Record]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for scheme in schemes:
        for name, value in _iter_task_fields(record, scheme):
            fields.setdefault(name, {})[scheme.name] = value
    if not record.in_dialogue:
        title = record.meta.get("summary") or record.meta.get("title")
        return fields | {"title": str(title)} if title else fields
    if record.cause:
        fields["cause"] = {name: record.cause.get(name) for name in ("speaker", "start")}
    if record.parts:
        fields["absorbed"] = list(_iter_absorbed_parts(record, answers))
    return fields


def _iter_task_fields(record: Record, scheme: LabelScheme) -> Iterator[tuple[str, Any]]:
    name = scheme.name
    if name in record.labels:
        yield "labels", scheme.normalize_label(record.labels[name])
    if name in record.rules:
        yield "rules", record.rules[name]
    if name in record.raters:
        votes = record.raters[name].items()
        yield "votes", " · ".join(f"{rater}: {', '.join(as_label_list(label)) or 'none'}" for rater, label in votes)
        if len({frozenset(map(scheme.normalize_name, as_label_list(label))) for _, label in votes}) > 1:
            yield "disputed", True
    if name in record.predicted:
        predicted = record.predicted[name]
        yield "predicted", None if predicted is None else scheme.normalize_label(predicted)
    if name in record.scores:
        scores = ((label, score) for label, score in record.scores[name].items() if math.isfinite(score))
        yield "scores", {scheme.normalize_name(label): round(score, _SCORE_DECIMALS) for label, score in scores}


def _iter_absorbed_parts(record: Record, answers: Sequence[Record]) -> Iterator[dict[str, Any]]:
    parts = record.utterances()
    primary_index = record.find_primary_index(parts) or 0
    cause_id = (record.cause or {}).get("id")
    for index, part in enumerate(parts):
        if index != primary_index and (part.text or part.laughter):
            link = {"key": compute_item_key(part)} if part in answers else {}
            yield _serialize_utterance(part) | link | {"cause": part.id == cause_id, "before": index < primary_index}


def _find_recording(record: Record) -> Path | None:
    """Return the audio file with the name and directory of the transcript of `record`, if there is one.

    A relative `record.source` is resolved against the working directory, then against each parent directory of the
    file that the record was read from.
    """
    if not record.source or not Path(record.source).name:
        return None
    origin_path = record.origin and record.origin.path
    base_directories = [Path(), *(Path(origin_path).resolve().parents if origin_path else ())]
    for transcript in (directory / record.source for directory in base_directories):
        for suffix in (*_AUDIO_SUFFIXES, *map(str.upper, _AUDIO_SUFFIXES)):
            if transcript.with_suffix(suffix).is_file():
                return transcript.with_suffix(suffix).resolve()
    return None
