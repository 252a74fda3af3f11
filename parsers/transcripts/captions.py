"""Assigns the lines of subtitles and of speech recognisers' segments to speakers."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from parsers.transcripts.conventions import CAPTIONS
from parsers.transcripts.marks import find_marks
from parsers.transcripts.tiers import UNNAMED_SPEAKER, Interval, Transcript

_TURN_MARKER = re.compile(r"(?:>>+|[-–—](?![-–—\d]))\s*")
_NAME_PREFIX = re.compile(
    r"(?:\[([^][]{1,40})]|([^\W\d][\w.'’-]*(?:,?\s[\w.'’-]+){0,3}))\s?(\([^()]{1,40}\))?\s?:(?:\s+|$)"
)
_DIARIZATION_PREFIX = re.compile(r"\((speaker (?:\d+|\?))\)\s*")  # of whisper.cpp
_PRONOUNS = re.compile(r"\(\w+(?: ?/ ?\w+)+\)")  # after a name in a video call: (she/her)
_ALPHANUMERIC = re.compile(r"[^\W_]")


class Cue(NamedTuple):
    start: float
    end: float
    lines: Sequence[tuple[str, str]]  # the speaker, or "" if the format names none, and the text


def convert_cues(cues: Sequence[Cue], languages: tuple[str, ...] = ()) -> Transcript:
    """Return one tier per speaker. The turns within a cue divide its duration in proportion to their lengths."""
    speech: dict[str, list[Interval]] = defaultdict(list)
    names, speaker = _find_speaker_names(cues), UNNAMED_SPEAKER
    for cue in cues:
        turns = _split_turns(cue, names)
        total_length, offset, start = sum(len(text) for _, text in turns), 0, cue.start
        for turn_speaker, text in turns:
            offset += len(text)
            is_last = offset == total_length
            end = cue.end if is_last else round(cue.start + (cue.end - cue.start) * offset / total_length, 3)
            speaker = turn_speaker or speaker
            is_unattributed = turn_speaker is None and speaker != UNNAMED_SPEAKER and not _has_words(text)
            if text:
                speech[UNNAMED_SPEAKER if is_unattributed else speaker].append(Interval(start, end, text))
            start = end
    return Transcript.from_speech(speech, CAPTIONS, languages)


def _find_speaker_names(cues: Sequence[Cue]) -> set[str]:
    """Return the prefixes before a colon that are names: those in capitals or brackets, or all if they are frequent."""
    texts = [
        _TURN_MARKER.sub("", text, 1) if _TURN_MARKER.match(text) else text for cue in cues for _, text in cue.lines
    ]
    matches = list(filter(None, map(_NAME_PREFIX.match, texts)))
    counts = Counter(match[2] for match in matches if match[2])
    capitalised_counts = Counter({name: count for name, count in counts.items() if not name[0].islower()})
    recurring_names = {name for name, count in capitalised_counts.items() if count > 1}
    if counts.total() >= len(cues) > len(counts):  # a video call prefixes every cue with a login name
        names = set(counts)
    elif capitalised_counts.total() > 1 and 2 * capitalised_counts.total() >= len(cues):
        names = set(capitalised_counts)
    else:
        names = {name for name in capitalised_counts if name.isupper()}
        names |= recurring_names if len(recurring_names) > 1 else set()
    return names | {match[1] for match in matches if match[1]}


def _split_turns(cue: Cue, names: set[str]) -> list[tuple[str | None, str]]:
    """Return the speaker and text of each turn in `cue`. The speaker is None if the previous one continues."""
    turns: list[tuple[str | None, list[str]]] = []
    for voice, text in cue.lines:
        speaker = voice or None
        if marker := _TURN_MARKER.match(text):
            speaker, text = voice or UNNAMED_SPEAKER, text[marker.end() :]
        if prefix := _DIARIZATION_PREFIX.match(text):
            speaker, text = voice or prefix[1].removesuffix(" ?"), text[prefix.end() :]
        elif not voice and (prefix := _NAME_PREFIX.match(text)) and (name := prefix[1] or prefix[2]) in names:
            description = _PRONOUNS.sub("", prefix[3] or "")
            speaker, text = " ".join(name.split()), f"{description} {text[prefix.end() :]}".strip()
        if turns and (speaker is None or (speaker == turns[-1][0] and not marker)):
            turns[-1][1].append(text)
        else:
            turns.append((speaker, [text]))
    return [(speaker, "\n".join(lines).strip()) for speaker, lines in turns]


def _has_words(text: str) -> bool:
    text, spans, _, _ = find_marks(text, convention=CAPTIONS)
    return len(_ALPHANUMERIC.findall(text)) > sum(
        len(_ALPHANUMERIC.findall(text[start:end])) for start, end, _ in spans
    )
