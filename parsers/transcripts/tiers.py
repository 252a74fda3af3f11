"""The tier model. Each transcript format is loaded into it, so that no other code depends on a format."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

INTERVALS = "IntervalTier"
POINTS = "TextTier"
UNNAMED_SPEAKER = "speaker"  # the speaker of a tier in a file that names none
POINT_DURATION_SECONDS = 0.001  # the duration in seconds of a point that has to be stored as an interval
MAX_OPENING_DELAY_SECONDS = 0.2  # a laugh that starts this soon after an utterance's start opens the utterance


class Interval(NamedTuple):
    start: float
    end: float
    label: str


class UntimedInterval(Interval):
    """An entry for which the file has no times. Its `start` is only a sort key."""

    __slots__ = ()


make_interval = partial(tuple.__new__, Interval)  # takes one tuple; twice as fast as calling the class


@dataclass
class Tier:
    """One tier of a transcript. Times are in seconds.

    Args:
        name: The tier's name in the file.
        kind: "IntervalTier" or "TextTier".
        start: The start of the tier.
        end: The end of the tier.
        entries: In time order, (start, end, label) for an IntervalTier and (time, label) for a TextTier.
        speaker: The participant, if the format states one.
        parent: The name of the tier on which this one depends, if any.
        is_speech: Whether the tier holds speech; None if the format does not say.
    """

    name: str
    kind: str
    start: float
    end: float
    entries: list[Any]
    speaker: str = ""
    parent: str = ""
    is_speech: bool | None = None

    def list_labelled(self) -> list[Interval]:
        """Return the entries whose label is not blank. A point becomes an interval of zero duration."""
        if self.kind == POINTS:
            return [Interval(time, time, label) for time, label in self.entries if label.strip()]
        return [entry for entry in self.entries if entry[2].strip()]


@dataclass
class Transcript:
    """The tiers of one recording. Times are in seconds."""

    start: float
    end: float
    tiers: list[Tier]
    languages: tuple[str, ...] = ()  # as the file states them, the main language first
    markup: str | None = None  # the convention that the format prescribes
    has_participants: bool = False  # whether the format describes its tiers well enough to identify the speech
    document: Any = None  # the parsed file, for a writer of the same format

    @classmethod
    def from_speech(
        cls, speech: Mapping[str, list[Interval]], markup: str | None, languages: tuple[str, ...] = ()
    ) -> Transcript:
        """Return a transcript with one tier for each speaker in `speech`."""
        end = max((entry.end for entries in speech.values() for entry in entries), default=0.0)
        tiers = [
            Tier(speaker, INTERVALS, 0.0, end, sorted(entries, key=itemgetter(0)), speaker, is_speech=True)
            for speaker, entries in speech.items()
        ]
        return cls(0.0, end, tiers, languages, markup, has_participants=True)
