"""Label shares, and speech and laughter statistics, grouped by speaker, task, dialogue or any other column."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from statistics import fmean, median
from typing import Any

from clwe_spacy.analysis.columns import GROUP_COLUMN, check_columns, get_column_values, list_columns
from clwe_spacy.analysis.intervals import (
    Interval,
    compute_mean_interval,
    compute_median_interval,
    compute_proportion_interval,
    compute_rate_interval,
)
from clwe_spacy.records.meta_fields import make_user_column_key
from clwe_spacy.records.record import Record, as_label_list
from labelling_rules.dialogue.humour import ELICITED
from labelling_rules.dialogue.laughs import assign_laughs, find_laughs
from labelling_rules.dialogue.utterances import Laugh, UtteranceItem, sort_utterances
from parsers.tables.cells import normalize_name
from parsers.transcripts.table_rows import convert_to_utterance
from parsers.transcripts.tiers import POINT_DURATION_SECONDS
from parsers.transcripts.timeline import Timeline
from parsers.transcripts.transcript import count_words, parse_verbatim_marks

Key = tuple[str, ...]  # one value for each grouping column
Row = dict[str, Any]
Estimate = tuple[float | None, Interval | None]

NO_VALUE = "-"
SPEECH_COLUMNS = ("utterances", "words", "speech seconds", "median duration", "median turn latency")
LAUGHTER_COLUMNS = ("laughs", "laughs a minute", "median laugh duration", "median laugh latency", "shared laughs")
INTERVAL_SUFFIXES = (" (95% low)", " (95% high)")  # of the two columns with a statistic's confidence interval

# Names that denote a different person in each recording: A, S1, SPEAKER_00, spreker2.
_PLACEHOLDER_SPEAKER = re.compile(r"(?i)[a-z]?\d*|(?:spk|sp(?:eak|rek|rech)er|locuteur|hablante)[ _-]?(?:\d*|[a-z])")
_DECIMALS = 3


def get_interval(row: Row, column: str) -> Interval | None:
    """Return the confidence interval of `column` in `row`, if it has one."""
    low, high = (row.get(column + suffix) for suffix in INTERVAL_SUFFIXES)
    return None if low is None or high is None else (low, high)


@dataclass
class _Accumulator:
    """The counts and observations of one group."""

    record_count: int = 0
    word_count: int = 0
    utterance_count: int = 0
    task_counts: Counter[str] = field(default_factory=Counter)  # records with a label, by task
    label_counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by task and label
    numeric_labels: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    durations: list[float] = field(default_factory=list)
    turn_latencies: list[float] = field(default_factory=list)
    laugh_count: int = 0
    timed_laugh_count: int = 0
    shared_laugh_count: int = 0
    laugh_durations: list[float] = field(default_factory=list)
    laugh_latencies: list[float] = field(default_factory=list)
    exposure_seconds: float = 0.0  # the denominator of the laugh rate

    def add_labels(self, record: Record) -> None:
        self.record_count += 1
        predictions = {f"predicted {task}": label for task, label in record.predicted.items() if label is not None}
        for task, label in (record.labels | predictions).items():
            if isinstance(label, int | float):
                self.numeric_labels[task].append(label)
            else:
                self.task_counts[task] += 1
                self.label_counts.update((task, name) for name in set(as_label_list(label)))

    def estimate_share(self, task: str, label: str) -> Estimate:
        count, total = self.label_counts[task, label], self.task_counts[task]
        return (count / total, compute_proportion_interval(count, total)) if total else (None, None)

    def estimate_mean(self, task: str) -> Estimate:
        values = self.numeric_labels[task]
        return fmean(values) if values else None, compute_mean_interval(values)

    def estimate_laugh_rate(self) -> Estimate:
        count, minutes = self.timed_laugh_count, self.exposure_seconds / 60
        return (count / minutes, compute_rate_interval(count, minutes)) if minutes else (None, None)

    def compute_dialogue_statistics(self) -> Row:
        return {
            "utterances": self.utterance_count,
            "words": self.word_count,
            "speech seconds": sum(self.durations) if self.durations else None,
            "median duration": _estimate_median(self.durations),
            "median turn latency": _estimate_median(self.turn_latencies),
            "laughs": self.laugh_count,
            "laughs a minute": self.estimate_laugh_rate(),
            "median laugh duration": _estimate_median(self.laugh_durations),
            "median laugh latency": _estimate_median(self.laugh_latencies),
            "shared laughs": self.shared_laugh_count if self.exposure_seconds else None,
        }


class GroupedStatistics:
    """Accumulates records, and computes a row of statistics for each combination of values in the columns `by`."""

    def __init__(self, by: Sequence[str]) -> None:
        self.by = list(dict.fromkeys(by))
        self._accumulators: dict[Key, _Accumulator] = defaultdict(_Accumulator)
        self._dialogues: dict[Any, list[Record]] = defaultdict(list)
        self._available_columns = {"lang"}

    def add_record(self, record: Record) -> None:
        record = convert_to_utterance(record)
        self._available_columns.update(list_columns(record))
        if record.in_dialogue:
            self._dialogues[record.dialogue_key].append(record)
            return
        for key in self._get_keys(record):
            self._accumulators[key].add_labels(record)
            self._accumulators[key].word_count += count_words(record.text)

    def compute_rows(self) -> list[Row]:
        """Return the rows, with None for an undefined statistic. Call it once, after the last `add_record`."""
        check_columns(self.by, self._available_columns)
        if self._has_placeholder_speakers():
            self.by.insert(0, GROUP_COLUMN)
        for records in self._dialogues.values():
            self._add_dialogue(records)
        labels = sorted({label for group in self._accumulators.values() for label in group.label_counts})
        numeric_tasks = sorted({task for group in self._accumulators.values() for task in group.numeric_labels})
        rows = []
        for key in sorted(self._accumulators, key=lambda key: list(map(_get_natural_sort_key, key))):
            group = self._accumulators[key]
            statistics: Row = {"records": group.record_count}
            statistics |= {f"{task}: {label}": group.estimate_share(task, label) for task, label in labels}
            statistics |= {f"mean {task}": group.estimate_mean(task) for task in numeric_tasks}
            statistics |= group.compute_dialogue_statistics() if self._dialogues else {"words": group.word_count}
            rows.append(dict(zip(self.get_key_columns(statistics), key, strict=True)) | _flatten_estimates(statistics))
        return rows

    def get_key_columns(self, reserved: Iterable[str] = (*SPEECH_COLUMNS, *LAUGHTER_COLUMNS, "records")) -> list[str]:
        """Return the output names of the columns `by`. One that collides with a `reserved` name gets a suffix."""
        return [make_user_column_key(name) if name in reserved else name for name in self.by]

    def _has_placeholder_speakers(self) -> bool:
        """Return whether grouping by speaker would merge different people, such as speaker A of each pair."""
        columns = set(map(normalize_name, self.by))
        if "speaker" not in columns or columns & {"dialogue", GROUP_COLUMN} or self._accumulators:
            return False
        groups_by_speaker = defaultdict(set)
        for records in self._dialogues.values():
            for record in records:
                groups_by_speaker[record.speaker].add(record.group)
        return any(
            len(groups) > 1 and speaker and _PLACEHOLDER_SPEAKER.fullmatch(speaker)
            for speaker, groups in groups_by_speaker.items()
        )

    def _get_keys(self, *records: Record) -> list[Key]:
        """Take each column from the first of `records` that has it. A list gives one key per element."""
        values = (
            next(filter(None, (get_column_values(record, column) for record in records)), [NO_VALUE])
            for column in self.by
        )
        return list(product(*values))

    def _add_dialogue(self, records: list[Record]) -> None:
        """Count labels per record, and words and laughs per utterance as they were before any merging."""
        keys_by_id: dict[int, list[Key]] = {}
        parts = []
        for record in records:
            for key in self._get_keys(record):
                self._accumulators[key].add_labels(record)
            for part in map(Record.copy, record.utterances()):
                parse_verbatim_marks(part)
                parts.append(part)
                keys_by_id[id(part)] = self._get_keys(part, record)
        utterances = sort_utterances(parts, {**ELICITED.parameters, "fillers_count": True})
        keys = {utterance: keys_by_id[id(utterance.record)] for utterance in utterances}
        accumulators = {utterance: [self._accumulators[key] for key in keys[utterance]] for utterance in utterances}
        is_timed = all(utterance.start is not None for utterance in utterances)
        _add_speech(accumulators)
        _add_laughter(accumulators, is_timed)
        if is_timed:
            for key, seconds in _compute_exposure(keys).items():
                self._accumulators[key].exposure_seconds += seconds


def _estimate_median(values: Sequence[float]) -> Estimate:
    return float(median(values)) if values else None, compute_median_interval(values)


def _flatten_estimates(statistics: Row) -> Row:
    """Replace each `Estimate` by its value, append its interval as two columns, and round all floats."""
    row = dict(statistics)
    for column, statistic in statistics.items():
        if isinstance(statistic, tuple):
            row[column], interval = statistic
            row |= {column + suffix: interval and interval[index] for index, suffix in enumerate(INTERVAL_SUFFIXES)}
    return {column: round(value, _DECIMALS) if isinstance(value, float) else value for column, value in row.items()}


def _get_natural_sort_key(value: str) -> tuple[Any, ...]:
    """Sort `r2` before `r10`, and NO_VALUE last."""
    pieces = re.split(r"([0-9]{1,18})", value.casefold())
    return value == NO_VALUE, [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _add_speech(accumulators: dict[UtteranceItem, list[_Accumulator]]) -> None:
    """Add words, durations and turn latencies.

    A turn's latency runs from the end of another speaker's utterance that the turn outlasts. Overlap is negative.
    """
    last_ending = None
    for utterance, groups in accumulators.items():
        if not utterance.words:
            continue
        start, end, latency = utterance.start, utterance.record.end, None
        if start is not None and end is not None and (last_ending is None or end > (last_ending.end or 0)):
            if last_ending and not last_ending.has_speaker_of(utterance) and utterance.speaker is not None:
                latency = start - (last_ending.end or 0)
            last_ending = utterance
        for group in groups:
            group.utterance_count += 1
            group.word_count += utterance.words
            group.durations += [] if start is None or end is None else [end - start]
            group.turn_latencies += [] if latency is None else [latency]


def _add_laughter(accumulators: dict[UtteranceItem, list[_Accumulator]], is_timed: bool) -> None:
    """Add each laugh to the groups of the speaker who laughs."""
    utterances = list(accumulators)
    assign_laughs(utterances)
    targets = {
        (laugh.utterance, laugh.speaker, laugh.start): utterance
        for utterance in utterances
        for laugh in utterance.assigned_laughs or ()
        if not utterance.has_speaker_of(laugh) and laugh.utterance is not utterance  # else its time is not measured
    }
    # If a speaker has a laughter tier, the marks in the transcript duplicate its entries.
    speakers_with_tier = {utterance.speaker for utterance in utterances if utterance.record.laughs}
    laughs = [
        laugh
        for utterance in utterances
        for laugh in find_laughs(utterance)
        if laugh.is_from_tier or laugh.speaker not in speakers_with_tier
    ]
    laughs.sort(key=_get_time_span)
    timeline = Timeline(list(map(_get_time_span, laughs)))
    for laugh in laughs:
        target = targets.pop((laugh.utterance, laugh.speaker, laugh.start), None)
        is_shared = is_timed and _is_shared_laugh(laugh, laughs, timeline)
        duration = (laugh.end or 0) - (laugh.start or 0)
        has_inferred_time = math.isclose(
            duration, POINT_DURATION_SECONDS, abs_tol=POINT_DURATION_SECONDS / 2
        )  # only its order is known
        is_separate = laugh.is_from_tier or not laugh.utterance.words
        for group in accumulators[laugh.laugher] if laugh.laugher else ():
            group.laugh_count += 1
            group.timed_laugh_count += is_timed
            group.shared_laugh_count += is_shared
            if is_separate and duration > 0 and not has_inferred_time:
                group.laugh_durations.append(duration)
            if target and laugh.start is not None and target.record.end is not None and not has_inferred_time:
                group.laugh_latencies.append(laugh.start - target.record.end)


def _get_time_span(laugh: Laugh) -> tuple[float, float]:
    """Return the times of a tier entry, or for a mark those of the utterance that contains it."""
    source = laugh if laugh.is_from_tier else laugh.utterance
    return source.start or 0, source.end or source.start or 0


def _is_shared_laugh(laugh: Laugh, laughs: list[Laugh], timeline: Timeline) -> bool:
    """Return whether `laugh` overlaps one of `laughs` by another speaker. `timeline` has their time spans."""
    start, end = _get_time_span(laugh)
    candidates = (laughs[index] for index in timeline.find_intersecting(start, end))
    spans = (_get_time_span(other) for other in candidates if other.speaker != laugh.speaker)
    return any(other_start < end and other_end > start for other_start, other_end in spans)


def _compute_exposure(keys: dict[UtteranceItem, list[Key]]) -> dict[Key, float]:
    """Return the seconds of one dialogue during which each group is present.

    A speaker is present throughout, and so is any value that is constant per speaker. Other columns, such as the
    task, partition the time: an utterance's value holds until the next utterance starts.
    """
    value_sets = defaultdict(set)  # by column index and speaker
    for utterance, utterance_keys in keys.items():
        for column, values in enumerate(zip(*utterance_keys, strict=True)):
            value_sets[column, utterance.speaker].add(frozenset(values))
    varying_columns = sorted({column for (column, _), sets in value_sets.items() if len(sets) > 1})

    def get_segment(key: Key) -> Key:
        return tuple(key[column] for column in varying_columns)

    starts = [utterance.start or 0 for utterance in keys]
    last_end = max((utterance.end or 0 for utterance in keys), default=-math.inf)
    seconds: dict[Key, float] = defaultdict(float)
    for utterance_keys, start, end in zip(keys.values(), starts, [*starts[1:], last_end], strict=True):
        for segment in set(map(get_segment, utterance_keys)):
            seconds[segment] += max(end - start, 0)
    return {key: seconds[get_segment(key)] for key in set().union(*keys.values())}
