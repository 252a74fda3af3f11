"""Loads the `.trs` files of Transcriber (Barras et al. 2001).

`Sync` elements divide a `Turn` into segments, and `Who` elements divide a segment among overlapping speakers.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from clwe_spacy.core.errors import ClweError
from parsers.files import InputFile
from parsers.safe_xml import parse_document
from parsers.transcripts.descriptions import describes_laughter
from parsers.transcripts.tiers import UNNAMED_SPEAKER, Interval, Transcript

_LANGUAGE_ATTRIBUTE = "{http://www.w3.org/XML/1998/namespace}lang"
_MARKS_BY_EXTENT = {"begin": "(({}-))", "end": "((-{}))"}
_SECONDS = re.compile(r"\d{1,9}(\.\d*)?")
_NOISES = re.compile(r"(?:\(\([^()]+\)\) ?)+")  # in a turn without a speaker, these are background sounds


def load_transcriber(file: InputFile) -> Transcript:
    root = parse_document(file, "Trans", what="a Transcriber file", allows_dtd_name=True)
    names: dict[str, str] = {}
    for speaker in root.iterfind("Speakers/Speaker"):
        name = speaker.get("name", "").strip()
        names[speaker.get("id")] = (
            name if name and name not in names.values() else f"{name} {speaker.get('id')}".strip()
        )
    speech: dict[str, list[Interval]] = defaultdict(list)
    for turn in root.iter("Turn"):
        speakers = [names.get(speaker_id, speaker_id) for speaker_id in turn.get("speaker", "").split()]
        for speaker, entry in _read_turn(turn, speakers or [UNNAMED_SPEAKER], file):
            if speakers or not _NOISES.fullmatch(entry.label) or describes_laughter(entry.label):
                speech[speaker].append(entry)
    return Transcript.from_speech(speech, None, tuple(filter(None, [root.get(_LANGUAGE_ATTRIBUTE)])))


def _read_turn(turn: Any, speakers: list[str], file: InputFile) -> Iterator[tuple[str, Interval]]:
    boundaries = [(_parse_time(turn, "startTime", file), turn.sourceline)]
    segments: list[dict[str, list[str]]] = [defaultdict(list)]  # pieces of text by speaker
    speaker = speakers[0]
    segments[-1][speaker].append(turn.text or "")
    for element in turn:
        if element.tag == "Sync":
            boundaries.append((_parse_time(element, "time", file), element.sourceline))
            segments.append(defaultdict(list))
        elif element.tag == "Who":
            number = element.get("nb", "")
            if number not in [str(index + 1) for index in range(len(speakers))]:
                message = f"Who has nb={number!r}, but its turn has the speakers {', '.join(speakers)}."
                raise ClweError(message, file.path, element.sourceline)
            speaker = speakers[int(number) - 1]
        elif element.tag in ("Event", "Vocal", "Comment"):
            segments[-1][speaker].append(_format_event(element))
        segments[-1][speaker].append(element.tail or "")
    boundaries.append((_parse_time(turn, "endTime", file), turn.sourceline))
    for ((start, line_number), (end, _)), segment in zip(pairwise(boundaries), segments, strict=True):
        for speaker, pieces in segment.items():
            if text := " ".join(" ".join(pieces).split()):
                if end < start:
                    raise ClweError("this segment ends before it starts. Correct its times.", file.path, line_number)
                yield speaker, Interval(start, end, text)


def _format_event(event: Any) -> str:
    """Return a laugh or an instantaneous noise as a mark in double parentheses, and anything else as ""."""
    description = re.sub("[()]", " ", event.get("desc", ""))[:60].strip()
    extent = event.get("extent", "instantaneous")
    if describes_laughter(description) and event.get("type") in (None, "noise", "pronounce"):
        return _MARKS_BY_EXTENT.get(extent, "(({}))").format(description)
    is_noise = event.tag != "Comment" and event.get("type", "noise") == "noise" and extent == "instantaneous"
    return f"(({description}))" if description and is_noise else ""


def _parse_time(element: Any, attribute: str, file: InputFile) -> float:
    if not _SECONDS.fullmatch(time := element.get(attribute, "").strip()):
        message = f"{attribute} of {element.tag} must be a number of seconds, got {time[:40]!r}."
        raise ClweError(message, file.path, element.sourceline)
    return float(time)
