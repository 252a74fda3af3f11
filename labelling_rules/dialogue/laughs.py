"""Assigns each laugh to the utterance that caused it."""

import math

from labelling_rules.dialogue.utterances import Laugh, UtteranceItem, link_utterances
from parsers.transcripts.spans import LAUGHTER_OFFSET
from parsers.transcripts.tiers import MAX_OPENING_DELAY_SECONDS
from parsers.transcripts.timeline import Timeline


def find_laughs(utterance: UtteranceItem) -> list[Laugh]:
    """Return the laughs in the transcript of `utterance`, whoever laughs.

    Its speaker's laughs are those on the laughter tier, or else one for each mark that is not the end of a laugh.
    """
    laughs, meta, speaker = list(utterance.listener_laughs), utterance.record.meta, utterance.speaker
    if "laughs" in meta and (utterance.laughter or not meta.get("laughter")):
        for start, end in meta["laughs"]:
            is_opening = _is_opening_interval(utterance, start, end)
            laughs.append(Laugh(utterance, speaker, utterance, start, end, is_opening, is_from_tier=True))
    elif utterance.laughter:
        mark_count = sum(kind != LAUGHTER_OFFSET for _, _, kind in utterance.laughter_spans) if utterance.words else 1
        for index in range(utterance.continues_laugh, mark_count or 1):
            is_opening = utterance.opens_with_laughter and not index
            laughs.append(Laugh(utterance, speaker, utterance, utterance.start, utterance.end, is_opening))
    return laughs


def _is_opening_interval(utterance: UtteranceItem, start: float, end: float) -> bool:
    if not utterance.words or utterance.start is None or (utterance.laughter and not utterance.opens_with_laughter):
        return False
    return start <= utterance.start + MAX_OPENING_DELAY_SECONDS and end >= utterance.start


def assign_laughs(utterances: list[UtteranceItem]) -> None:
    """Add each laugh to the `assigned_laughs` of its cause, unless it starts over `max_gap` seconds after that ends."""
    link_utterances(utterances)
    finder = _CauseFinder(utterances)
    assigned_laughs: dict[UtteranceItem, list[Laugh]] = {}
    for utterance in utterances:
        if "starts_sequence" in utterance.record.meta:
            finder.last_speech = None
        for laugh in find_laughs(utterance):
            if cause := finder.find_cause(laugh):
                cause.assigned_laughs = assigned_laughs.setdefault(cause, [])
                assigned_laughs[cause].append(laugh)
        if utterance.words:
            finder.last_speech = utterance


class _CauseFinder:
    """Searches the `utterances` that have words: by time if all have a start and an end, and otherwise by order."""

    def __init__(self, utterances: list[UtteranceItem]) -> None:
        self.speech = [utterance for utterance in utterances if utterance.words]
        is_timed = all(utterance.start is not None and utterance.end is not None for utterance in utterances)
        self.timeline = Timeline([(item.start or 0, item.end or 0) for item in self.speech]) if is_timed else None
        self.last_speech: UtteranceItem | None = None  # the caller advances it

    def find_cause(self, laugh: Laugh) -> UtteranceItem | None:
        """Return the cause of `laugh`, which is never another speaker's utterance that starts after it.

        A laugh that opens a turn responds to the previous turn. Any other mark among words belongs to those words.
        A laugh with its own times belongs to the ongoing speech that it overlaps most, or else to the last speech.
        """
        utterance, start = laugh.utterance, laugh.start or 0
        if laugh.is_opening:
            cause = self.find_preceding(min(start, math.nextafter(utterance.start or 0, -math.inf)))
            if cause and not cause.has_speaker_of(laugh) and _is_within_max_gap(laugh, cause):
                return cause
            return utterance if laugh.speaker == utterance.speaker else None
        if utterance.words and not (self.timeline and laugh.is_from_tier):
            return utterance
        index = self.timeline.find_largest_overlap(start, laugh.end or 0, max_start=start) if self.timeline else None
        cause = self.find_preceding(start) if index is None else self.speech[index]
        return cause if cause and _is_within_max_gap(laugh, cause) else None

    def find_preceding(self, time: float) -> UtteranceItem | None:
        if self.timeline is None:
            return self.last_speech
        index = self.timeline.find_preceding(time)
        return None if index is None else self.speech[index]


def _is_within_max_gap(laugh: Laugh, cause: UtteranceItem) -> bool:
    return laugh.start is None or cause.end is None or laugh.start - cause.end <= cause.parameters["max_gap"]
