"""Reads labels from tiers: the generated tiers that people correct in Praat or ELAN, and raters' own tiers.

For each speaker and task, a written file has a label tier such as `A-humour`, and a note tier `A-humour-rule` with
entries of the form `RULE: LABEL | TEXT`. A label that differs from its note was edited, and is a correction for that
text. The tier `clwe` stores the dialogue's name and language.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from clwe_spacy.core.errors import PathLike, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.records.meta_fields import has_shape
from clwe_spacy.records.record import CORRECTION, Label, Record
from clwe_spacy.text.normalisation import normalize_for_matching
from parsers.tables.cells import normalize_built_in_label, parse_label
from parsers.transcripts.tiers import Interval, Tier, Transcript
from parsers.transcripts.timeline import Timeline, compute_iou

METADATA_TIER = "clwe"
INPUT_LABEL_RULE = "given"  # the rule name in the note of a label that came with the data

_NOTE = re.compile(r"([^:]*): (.*?) \|(.*)", re.DOTALL)
_METADATA_SHAPES: dict[str, Any] = {
    "dialogue": str,
    "group": str,
    "lang": str | None,
    "speaker_tiers": [str],
    "tasks": [str],
    "added": [str],
    "markup": str | None,
    "joined": bool,
    "joins_words": bool,
    "digest": str,
}


@dataclass
class Metadata:
    """The content of the tier `clwe`. The field names are its JSON keys."""

    dialogue: str
    group: str
    lang: str | None
    speaker_tiers: list[str]  # as SPEAKER=TIER
    tasks: list[str]
    added: list[str]  # names of the generated label tiers
    markup: str | None = None
    joined: bool = False
    joins_words: bool = False  # whether word tiers were joined into utterances
    digest: str = ""  # hash of the original tiers when the file was written

    def is_generated(self, tier: Tier) -> bool:
        return tier.name == METADATA_TIER or tier.name in self.added


class RaterTier(NamedTuple):
    tier: Tier
    speaker: str  # empty if the labels apply to all speakers
    task: str
    rater: str


class TierLabel(NamedTuple):
    """An entry of a label tier, combined with its note."""

    speaker: str
    task: str
    start: float
    end: float
    label: str  # empty if it was deleted
    rule: str
    text: str | None  # None if a person added the entry
    is_edited: bool


def format_note(rule: str, label: str, text: str) -> str:
    return f"{rule}: {label} | {text}"


def read_metadata(transcript: Transcript) -> Metadata | None:
    """Return the content of the tier `clwe`, or None if it is missing or invalid."""
    for tier in transcript.tiers:
        for entry in tier.list_labelled() if tier.name == METADATA_TIER else ():
            try:
                values = {key: value for key, value in orjson.loads(entry.label).items() if key in _METADATA_SHAPES}
                if all(has_shape(value, _METADATA_SHAPES[key]) for key, value in values.items()):
                    return Metadata(**values)
            except ValueError, TypeError, AttributeError:
                continue
    return None


def iter_tier_labels(transcript: Transcript, metadata: Metadata) -> Iterator[TierLabel]:
    """Yield the entries of the generated label tiers, including those that were deleted."""
    entries = {tier.name: tier.list_labelled() for tier in transcript.tiers if metadata.is_generated(tier)}
    for task in metadata.tasks:
        for name in metadata.added:
            if name.endswith(f"-{task}") and f"{name}-rule" in metadata.added and name in entries:
                speaker = name.removesuffix(f"-{task}")
                yield from _match_notes(entries[name], entries.get(f"{name}-rule", []), speaker, task)


def _match_notes(labels: list[Interval], note_entries: list[Interval], speaker: str, task: str) -> Iterator[TierLabel]:
    notes = [(entry[:2], match) for entry in note_entries if (match := _NOTE.fullmatch(entry.label))]
    timeline, unmatched_indices = Timeline([times for times, _ in notes]), set(range(len(notes)))
    for start, end, cell in labels:
        label, index = cell.strip(), _find_best_match(timeline, start, end)
        if index is None:
            yield TierLabel(speaker, task, start, end, label, CORRECTION, None, True)
            continue
        unmatched_indices.discard(index)
        rule, original_label, text = notes[index][1].groups()
        is_edited = original_label != label
        yield TierLabel(speaker, task, start, end, label, CORRECTION if is_edited else rule, text.strip(), is_edited)
    for times, match in (notes[index] for index in sorted(unmatched_indices)):
        if match[2]:
            yield TierLabel(speaker, task, *times, "", CORRECTION, match[3].strip(), True)


def _find_best_match(timeline: Timeline, start: float, end: float) -> int | None:
    return next(iter(timeline.find_counterparts(start, end)), timeline.find_largest_overlap(start, end))


class _UtteranceIndex:
    """Looks up `records`, which are in time order, by time."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.timeline = Timeline([(record.meta["start"], record.meta["end"]) for record in records])

    def find_by_note(self, label: TierLabel) -> Record | None:
        """Return the nearest utterance at the time of `label` that still has the text of its note."""
        times = label.start, label.end
        if label.text is None:
            index = _find_best_match(self.timeline, *times)
            return None if index is None else self.records[index]
        text, indices = normalize_for_matching(label.text), self.timeline.find_intersecting(*times)
        for index in sorted(indices, key=lambda index: -compute_iou(self.timeline.intervals[index], times)):
            record = self.records[index]
            if text in (normalize_for_matching(record.raw or ""), normalize_for_matching(record.text)):
                return record
        return None

    def find_by_interval(self, start: float, end: float) -> list[Record]:
        """Return the utterance that corresponds to a rater's interval, or all those whose midpoint lies in it."""
        index = next(iter(self.timeline.find_counterparts(start, end)), None)
        if index is None:
            enclosed_records = [
                self.records[candidate]
                for candidate in self.timeline.find_intersecting(start, end)
                if self.records[candidate].text and start <= sum(self.timeline.intervals[candidate]) / 2 < end
            ]
            if enclosed_records:
                return enclosed_records
            index = self.timeline.find_largest_overlap(start, end)
        return [] if index is None else [self.records[index]]


def _index_by_speaker(records: list[Record]) -> dict[str | None, _UtteranceIndex]:
    groups = defaultdict(list)
    for record in records:
        groups[record.speaker].append(record)
    indexes = {speaker: _UtteranceIndex(group) for speaker, group in groups.items()}
    return defaultdict(lambda: _UtteranceIndex([]), indexes)


def restore_labels(records: list[Record], transcript: Transcript, metadata: Metadata) -> list[TierLabel]:
    """Set the labels of the generated tiers on `records`. Return the manual labels that are deleted or match none."""
    indexes, unmatched_labels = _index_by_speaker(records), []
    for label in iter_tier_labels(transcript, metadata):
        if label.label and (record := indexes[label.speaker].find_by_note(label)):
            record.labels[label.task] = _parse_cell(label.label, label.task)
            if label.rule != INPUT_LABEL_RULE:
                record.rules[label.task] = label.rule
        elif label.rule in (CORRECTION, INPUT_LABEL_RULE):
            unmatched_labels.append(label)
    return unmatched_labels


def add_ratings(records: list[Record], rater_tiers: Sequence[RaterTier]) -> list[TierLabel]:
    """Set the labels of `rater_tiers` on the `records` that they overlap. Return the labels that overlap none.

    If two raters labelled any one utterance, all labels of the task go to `raters`. `labels` is set where they agree.
    """
    indexes = _index_by_speaker(records) | {"": _UtteranceIndex(records)}
    votes: dict[tuple[int, str], dict[str, Label]] = defaultdict(dict)  # by id(record) and task
    unmatched_labels = []
    for tier, speaker, task, rater in rater_tiers:
        for start, end, cell in tier.list_labelled():
            matches = indexes[speaker].find_by_interval(start, end)
            for record in matches:
                votes[id(record), task][rater or tier.name] = _parse_cell(cell.strip(), task)
            if not matches:
                unmatched_labels.append(
                    TierLabel(speaker, task, start, end, cell.strip(), INPUT_LABEL_RULE, None, True)
                )
    multi_rater_tasks = {task for (_, task), labels in votes.items() if len(labels) > 1}
    records_by_id = {id(record): record for record in records}
    for (record_id, task), labels in votes.items():
        record, (first_label, *other_labels) = records_by_id[record_id], labels.values()
        if task in multi_rater_tasks:
            record.raters[task] = labels
        if all(label == first_label for label in other_labels):
            record.labels[task] = first_label
            record.rules.pop(task, None)
    return unmatched_labels


def _parse_cell(cell: str, task: str) -> Label:
    return normalize_built_in_label(task, parse_label(cell))


def convert_to_records(labels: Sequence[TierLabel], lang: str | None, fields: dict[str, Any]) -> list[Record]:
    """Return a record for each unmatched label, so that it can be matched against the file that it corrects."""
    return [
        Record(
            label.text or "",
            lang=lang,
            labels={label.task: label.label and _parse_cell(label.label, label.task)},
            meta={**fields, "speaker": label.speaker, "start": label.start, "end": label.end},
        )
        for label in labels
    ]


def warn_unmatched(labels: Sequence[TierLabel], path: PathLike) -> None:
    lines = [
        f"  tier {'-'.join(filter(None, label[:2]))}, {label.start:.3f} s: {label.label}, for {label.text or ''!r}"
        for label in labels
        if label.label
    ]
    if lines:
        heading = "label[s] no longer match[es|] an utterance's time and text, and [is|are] not applied:"
        warn("\n".join([format_count(len(lines), heading), *lines]), path)
