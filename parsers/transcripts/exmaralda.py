"""Loads the basic transcriptions (`.exb`) of EXMARaLDA's Partitur-Editor (Schmidt and Wörner 2014).

The editor splits speech into events wherever an overlap starts or ends, so consecutive events are joined again.
"""

import math
import re
from itertools import pairwise
from typing import Any

from clwe_spacy.core.errors import ClweError
from parsers.files import InputFile
from parsers.safe_xml import parse_document
from parsers.transcripts.descriptions import describes_laughter
from parsers.transcripts.tiers import INTERVALS, Interval, Tier, Transcript, UntimedInterval

_UTTERANCE_END = re.compile(r"[.?!…˙|]\s*$")  # HIAT's terminators, and GAT's boundary sign
_DESCRIPTION = re.compile(r"\s*\(\([^()]+\)\)\s*")
_SECONDS = re.compile(r"\d{1,9}(\.\d*)?([eE]-\d+)?")
_SPEECH_TYPE = "t"
_DESCRIPTION_TYPE = "d"


def load_exmaralda(file: InputFile) -> Transcript:
    root = parse_document(file, "basic-transcription", what="an EXMARaLDA basic transcription")
    times, timed_ids = _read_timeline(root, file)
    end = max(times.values(), default=0.0)
    speakers = {
        speaker.get("id"): (speaker.findtext("abbreviation") or "").strip() or speaker.get("id", "")
        for speaker in root.iterfind("head/speakertable/speaker")
    }
    tiers: list[Tier] = []
    for element in root.iterfind("basic-body/tier"):
        entries = sorted(_read_event(event, times, timed_ids, file) for event in element.iterchildren("event"))
        speaker, is_speech = speakers.get(element.get("speaker"), ""), element.get("type") == _SPEECH_TYPE
        name = element.get("display-name") or f"{speaker} [{element.get('category', '')}]"
        if any(tier.name == name for tier in tiers):
            name = f"{name} {element.get('id')}"
        entries = _join_events(entries) if is_speech else entries
        tiers.append(Tier(name, INTERVALS, 0.0, end, entries, speaker, is_speech=is_speech))
        if element.get("type") == _DESCRIPTION_TYPE and not describes_laughter(name):
            laughs = [entry for entry in entries if describes_laughter(entry.label) and type(entry) is Interval]
            if laughs:  # the name makes it a laughter tier
                tiers.append(Tier(f"{name} laughter", INTERVALS, 0.0, end, laughs, speaker, is_speech=False))
    languages = set(root.xpath("head/speakertable/speaker/languages-used/language/@lang"))
    return Transcript(0.0, end, tiers, tuple(map(str, languages)) if len(languages) == 1 else (), None, True)


def _read_timeline(root: Any, file: InputFile) -> tuple[dict[str, float], set[str]]:
    """Return a time for each timeline item, and the ids of the items whose time is stated or interpolated.

    The time of any other item is only a sort key.
    """
    items = root.findall("basic-body/common-timeline/tli")
    anchors = [(index, _parse_time(item, file)) for index, item in enumerate(items) if item.get("time")]
    known_times = dict(anchors)
    for (first_index, start), (last_index, end) in pairwise(anchors):
        for index in range(first_index + 1, last_index):
            known_times[index] = round(start + (end - start) * (index - first_index) / (last_index - first_index), 3)
    times, time = {}, 0.0
    for index, item in enumerate(items):
        time = times[item.get("id")] = known_times.get(index, math.nextafter(time, math.inf))
    return times, {items[index].get("id") for index in known_times}


def _parse_time(item: Any, file: InputFile) -> float:
    if not _SECONDS.fullmatch(time := item.get("time")):
        raise ClweError(f"time must be a number of seconds, got {time[:40]!r}.", file.path, item.sourceline)
    return float(time)


def _read_event(event: Any, times: dict[str, float], timed_ids: set[str], file: InputFile) -> Interval:
    start_id, end_id = event.get("start"), event.get("end")
    for item_id in (start_id, end_id):
        if item_id not in times:
            raise ClweError(
                f"an event refers to {item_id!r}, which is not on the timeline.", file.path, event.sourceline
            )
    if times[end_id] < times[start_id]:
        raise ClweError("this event ends before it starts. Correct its times.", file.path, event.sourceline)
    interval_type = Interval if start_id in timed_ids and end_id in timed_ids else UntimedInterval
    text = "".join(event.xpath("text()")) if len(event) else event.text or ""  # XPath is slow
    return interval_type(times[start_id], times[end_id], text)


def _is_complete_utterance(events: list[Interval]) -> bool:
    """Return whether `events` end with a terminator, or are one laugh, which responds to earlier speech."""
    label = events[-1].label
    is_laugh = len(events) == 1 and bool(_DESCRIPTION.fullmatch(label)) and describes_laughter(label)
    return is_laugh or bool(_UTTERANCE_END.search(label[-20:]))


def _join_events(events: list[Interval]) -> list[Interval]:
    """Join adjacent `events` into utterances. In a tier with no boundary spaces, insert spaces."""
    separator = "" if any(event.label != event.label.strip() for event in events) else " "
    runs: list[list[Interval]] = []
    for event in events:
        if not runs or runs[-1][-1].end != event.start or _is_complete_utterance(runs[-1]):
            runs.append([])
        runs[-1].append(event)
    utterances = []
    for run in runs:
        text = separator.join(event.label for event in run).replace("|", " ").strip()
        interval_type = UntimedInterval if UntimedInterval in map(type, run) else Interval
        utterances.append(interval_type(run[0].start, run[-1].end, text))
    return utterances
