"""Converts the records of one dialogue to the items that dialogue rules receive."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from clwe_spacy.core.errors import warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.records.record import Record
from clwe_spacy.records.utterance import AUDIENCE
from labelling_rules.dialogue.laughers import LaugherResolver
from labelling_rules.interface import Item
from parsers.transcripts.conventions import MESSAGES
from parsers.transcripts.spans import ELLIPSIS, LAUGHED_SPEECH, LAUGHTER, LAUGHTER_KINDS
from parsers.transcripts.transcript import count_words, count_words_and_fillers

MAX_SHORT_ANSWER_WORDS = 3  # as in Vsesviatska (2019)


@dataclass(slots=True, eq=False)
class UtteranceItem(Item):
    """The argument of a dialogue rule. `previous` and `next` skip utterances with neither words nor laughter."""

    speaker: str | None
    start: float | None
    end: float | None  # None for a chat message
    words: int
    laughter: bool = False  # whether its speaker has a laughter mark of a kind in `parameters["marks"]`
    opens_with_laughter: bool = False
    laughter_spans: Sequence[Sequence[Any]] = ()  # of those marks, in text order
    continues_laugh: bool = False  # whether the first of them ends a laugh that began in an earlier utterance
    listener_laughs: Sequence[Laugh] = field(default=(), repr=False)  # that its marks attribute to someone else
    assigned_laughs: Sequence[Laugh] = field(default=(), repr=False)  # that it caused; see `assign_laughs`
    previous: UtteranceItem | None = field(default=None, repr=False)
    next: UtteranceItem | None = field(default=None, repr=False)
    absorbed_by: UtteranceItem | None = field(default=None, repr=False)

    def has_speaker_of(self, other: UtteranceItem | Laugh) -> bool:
        """Return whether `other` has the same speaker. An unnamed speaker differs from everyone."""
        return self.speaker is not None and self.speaker == other.speaker


@dataclass(slots=True)
class Laugh:
    """One laugh of one person. Unless it is from a laughter tier, its times are taken from `utterance`."""

    utterance: UtteranceItem  # whose transcript has the laugh
    speaker: str | None  # who laughs
    laugher: UtteranceItem | None  # an utterance of `speaker`; None for an audience that never speaks
    start: float | None
    end: float | None
    is_opening: bool = False  # whether it precedes the first word of an `utterance` that has words
    is_from_tier: bool = False


def link_utterances(utterances: Iterable[UtteranceItem]) -> None:
    """Set `previous` and `next`. A chat message with `starts_sequence` has no `previous`."""
    previous = None
    for utterance in utterances:
        if "starts_sequence" in utterance.record.meta:
            previous = None
        if utterance.words or utterance.laughter or utterance.listener_laughs or utterance.parameters["keep_wordless"]:
            utterance.previous = previous
            if previous:
                previous.next = utterance
            previous = utterance


def sort_utterances(records: list[Record], parameters: Mapping[str, Any]) -> list[UtteranceItem]:
    """Return the items for the `records` of one dialogue in time order.

    Where the start does not determine the order, `position` is set, so that relabelling can restore it.
    """
    starts: list[Any] = [record.meta.get("start") for record in records]
    start_counts = Counter(starts)
    is_timed = None not in start_counts
    if not is_timed and len(start_counts) > 1:
        untimed_count = format_count(start_counts[None], "utterance[s] [has|have] no start")
        warn(f"in the dialogue {records[0].dialogue}, {untimed_count}, so all stay in input order.")
    positions = [
        0 if is_timed and start_counts[start] == 1 else records[index].meta.setdefault("position", index)
        for index, start in enumerate(starts)
    ]
    sort_keys = list(zip(starts, positions, strict=True)) if is_timed else positions
    utterances = [
        _build_item(records[index], parameters) for index in sorted(range(len(records)), key=sort_keys.__getitem__)
    ]
    _attribute_laughs(utterances)
    return utterances


def _build_item(record: Record, parameters: Mapping[str, Any]) -> UtteranceItem:
    meta = record.meta
    if not record.id:
        record.id = f"{record.dialogue}/{record.speaker}/{meta.get('position', record.start)}"
    spans = meta.get("spans", ())
    if "fillers" in meta and "words" in meta:
        word_count, filler_count = meta["words"], meta["fillers"]
    else:
        word_count, filler_count = (
            count_words_and_fillers(record.text, spans) if spans else (count_words(record.text), 0)
        )
    if not parameters["fillers_count"]:
        word_count -= filler_count
    start = meta.get("start")
    end = meta["end"] if "end" in meta else None if meta.get("markup") == MESSAGES else start
    item = UtteranceItem(record, parameters, meta.get("speaker"), start, end, word_count)
    if meta.get("laughter"):
        if laughter_spans := [span for span in spans if span[2] in LAUGHTER_KINDS]:
            _set_laughter_spans(item, laughter_spans)
        else:  # from a table's `laughter` column
            item.laughter = True
    return item


def _set_laughter_spans(item: UtteranceItem, spans: list[Sequence[Any]]) -> None:
    item.laughter_spans = sorted([span for span in spans if span[2] in item.parameters["marks"]], key=tuple)
    item.laughter = bool(item.laughter_spans)
    item.opens_with_laughter = item.laughter and _is_opening(item, item.laughter_spans[0])


def _is_opening(item: UtteranceItem, span: Sequence[Any]) -> bool:
    """Return whether only fillers precede `span`. Laughed speech in a long utterance is not a response."""
    offset, _, kind = span
    if not item.words or (kind == LAUGHED_SPEECH and item.words > MAX_SHORT_ANSWER_WORDS):
        return False
    word_count, filler_count = count_words_and_fillers(item.text[:offset], item.record.spans) if offset else (0, 0)
    return word_count == filler_count


def _attribute_laughs(utterances: list[UtteranceItem]) -> None:
    """Move each laugh that a mark or a chat reaction attributes to someone else into `listener_laughs`."""
    if not any("laughter_marks" in item.record.meta or "laughing_reactions" in item.record.meta for item in utterances):
        return
    latest_items = {item.speaker: item for item in reversed(utterances)}  # before a speaker's first item, that one
    resolver = LaugherResolver(list(filter(None, reversed(latest_items))))
    for item in utterances:
        latest_items[item.speaker] = item
        laughs = [Laugh(item, AUDIENCE, None, item.start, item.end)] * bool(
            item.words and item.record.laughing_reactions
        )
        marks = item.record.laughter_marks
        spans = [span for span in item.record.spans if span[2] in LAUGHTER_KINDS] if marks else []
        if spans and len(spans) == len(marks):
            speaker_spans, is_first_opening = [], _is_opening(item, spans[0])
            for span, mark in zip(spans, marks, strict=True):
                speakers = resolver.find_laughers(mark, is_speech=span[2] != LAUGHTER) or [item.speaker]
                if item.speaker in speakers:
                    speaker_spans.append(span)
                if span[2] in item.parameters["marks"] and not mark.startswith(ELLIPSIS):
                    is_opening = span[0] == spans[0][0] and is_first_opening
                    start = (
                        item.end if item.words and span[0] >= len(item.text) and item.end is not None else item.start
                    )
                    laughs += [
                        Laugh(item, name, latest_items.get(name, latest_items.get(None)), start, item.end, is_opening)
                        for name in speakers
                        if name != item.speaker
                    ]
            _set_laughter_spans(item, speaker_spans)
            item.continues_laugh = marks[0].startswith(ELLIPSIS)
        item.listener_laughs = laughs
