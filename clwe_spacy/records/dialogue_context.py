"""Computes the speech and laughter that precede each utterance.

A context is JSON data, so it can be stored on a Doc or sent to a worker:

    {"speaker": "A", "earlier": [["B", "und die Katze"], ...], "laughter": [["B", 2.5], ...],
     "laughter_rates": {"all": [9, 100], "speaker": [6, 41]}, "overlaps_laughter": false, "timed": true}

`earlier` lists the last utterances that contain words, oldest first. `laughter` lists each laugh's speaker and the
seconds from its end to the start of the utterance. `laughter_rates` says how many of how many earlier utterances had
a laugh in or directly after them. `overlaps_laughter` says whether the utterance starts during a laugh. `timed` is
false if the seconds are estimated from the number of utterances. All are computed from the utterances as they were
before labelling, and only from laughs that began before this utterance, so they leak no label, merged answer or
removed laugh.
"""

import math
from collections import Counter, OrderedDict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from clwe_spacy.records.record import Record
from clwe_spacy.records.utterance import LAUGHTER_KINDS

Context = dict[str, Any]

_MAX_EARLIER_UTTERANCES = 4  # in one context
MAX_LAUGH_AGE_SECONDS = 180.0  # older laughs are omitted from a context
_UNTIMED_DURATION_SECONDS = 2.0  # assumed for an utterance without times
_MAX_HISTORY_LENGTH = 100  # utterances or laughs per dialogue; bounds the time per record
_MAX_OPEN_DIALOGUES = 50_000  # bounds the memory; the least recently used dialogue is evicted


@dataclass(slots=True)
class _Speech:
    start: float
    speaker: str
    text: str
    laugh_start: float = math.inf  # of the first laugh in it, or between it and the next speech


@dataclass
class _SpeechCounts:
    """The number of utterances and of those with a laugh, by speaker. The key None has the totals."""

    utterances: Counter[str | None] = field(default_factory=Counter)
    laughed: Counter[str | None] = field(default_factory=Counter)
    last_time: float = -math.inf  # the latest start of a counted utterance or laugh

    def add_speech(self, speech: _Speech) -> None:
        has_laugh = speech.laugh_start < math.inf
        for key in (speech.speaker, None):
            self.utterances[key] += 1
            self.laughed[key] += has_laugh
        self.last_time = max(self.last_time, speech.laugh_start if has_laugh else speech.start)


@dataclass
class _DialogueHistory:
    """The recent speech and laughs (start, end, speaker) of one dialogue, and counts of the older speech.

    `laugh_intervals` has the laughs whose extent is known: those on a tier, and utterances that are only a laugh.
    """

    speech: deque[_Speech] = field(default_factory=deque)
    older_counts: _SpeechCounts = field(default_factory=_SpeechCounts)
    laughs: deque[tuple[float, float, str]] = field(default_factory=lambda: deque(maxlen=_MAX_HISTORY_LENGTH))
    laugh_intervals: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=_MAX_HISTORY_LENGTH))
    default_start: float = 0.0  # of the next utterance, if it has no start
    last_timestamp: float | None = None  # the stated start of the last utterance

    def get_start(self, utterance: Record) -> float:
        """Return the start. Chat messages, which have no end, follow each other even if they share a timestamp."""
        if utterance.start is None or (utterance.start == self.last_timestamp and utterance.end is None):
            return self.default_start
        return utterance.start

    def add_utterance(self, utterance: Record) -> None:
        speaker, start = utterance.speaker or "", self.get_start(utterance)
        self.default_start, self.last_timestamp = start + _UNTIMED_DURATION_SECONDS, utterance.start
        if has_words := bool((text := utterance.own_text).strip()):
            self.speech.append(_Speech(start, speaker, text))
            if len(self.speech) > _MAX_HISTORY_LENGTH:
                self.older_counts.add_speech(self.speech.popleft())
        laughs = [(max(laugh_start, start), end, speaker) for laugh_start, end in utterance.laughs]
        self.laugh_intervals.extend(laugh[:2] for laugh in laughs)
        if utterance.laughter and not laughs:  # The mark has no time, so the laugh gets its latest possible start.
            end = start + _UNTIMED_DURATION_SECONDS / 2 if utterance.end is None else utterance.end
            is_opening = not has_words or any(span[0] == 0 and span[2] in LAUGHTER_KINDS for span in utterance.spans)
            laughs.append((start if is_opening else max(start, math.nextafter(end, -math.inf)), end, speaker))
            if not has_words:
                self.laugh_intervals.append((start, end))
        self.laughs.extend(laughs)
        if laughs and self.speech:
            self.speech[-1].laugh_start = min(self.speech[-1].laugh_start, min(laughs)[0])

    def build_context(self, utterance: Record) -> Context:
        speaker, time = utterance.speaker or "", self.get_start(utterance)
        speech = sorted((entry for entry in self.speech if entry.start < time), key=attrgetter("start"))
        laughs = sorted((start, max(time - end, 0.0), laugher) for start, end, laugher in self.laughs if start < time)
        speakers = [entry.speaker for entry in speech]
        laughed_speakers = [entry.speaker for entry in speech if entry.laugh_start < time]
        older = self.older_counts if self.older_counts.last_time < time else _SpeechCounts()  # if not in time order
        return {
            "speaker": speaker,
            "earlier": [[entry.speaker, entry.text] for entry in speech[-_MAX_EARLIER_UTTERANCES:]],
            "laughter": [[laugher, round(age, 3)] for _, age, laugher in laughs if age < MAX_LAUGH_AGE_SECONDS],
            "laughter_rates": {
                "all": [older.laughed[None] + len(laughed_speakers), older.utterances[None] + len(speakers)],
                "speaker": [
                    older.laughed[speaker] + laughed_speakers.count(speaker),
                    older.utterances[speaker] + speakers.count(speaker),
                ],
            },
            "overlaps_laughter": any(start < time < end for start, end in self.laugh_intervals),
            "timed": utterance.start is not None,
        }


def iter_with_context(records: Iterable[Record]) -> Iterator[tuple[Record, Context | None]]:
    """Yield each of `records` with its context, in input order. The context is None outside a dialogue."""
    histories: OrderedDict[str, _DialogueHistory] = OrderedDict()
    for record in records:
        if not record.in_dialogue:
            yield record, None
            continue
        key = repr(record.dialogue_key)
        if key not in histories:
            histories[key] = _DialogueHistory()
            if len(histories) > _MAX_OPEN_DIALOGUES:
                histories.popitem(last=False)
        histories.move_to_end(key)
        history, utterances = histories[key], record.utterances()
        primary_index = record.find_primary_index(utterances) or 0
        for utterance in utterances[:primary_index]:
            history.add_utterance(utterance)
        yield record, history.build_context(record)
        for utterance in utterances[primary_index:]:
            history.add_utterance(utterance)
