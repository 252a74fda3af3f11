"""Loads the `.trn` files of the Santa Barbara Corpus of Spoken American English (Du Bois et al. 2000-2005).

Each line is one intonation unit: its start, its end, the speaker if there is a change, and the text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from clwe_spacy.core.errors import ClweError
from parsers.files import InputFile
from parsers.transcripts.conventions import SANTA_BARBARA
from parsers.transcripts.tiers import UNNAMED_SPEAKER, Interval, Transcript

_TIME = r"(\d{1,9}(?:\.\d{1,9})?)"
_SPEAKER = r"[>#*]?[^\W\d][\w/&.'?-]{0,30}(?: [A-Z\d]{1,15})?"
_LINE = re.compile(rf"{_TIME}\s+{_TIME}(?:\s+|$)(?:({_SPEAKER})?:(?:\s+|$))?(.*)")
# Some published files have this in place of a line break. The next unit's speaker may precede its times.
_JOINED_LINE = re.compile(rf"\\0{{9}} 0{{9}} (?:({_SPEAKER}:) (\S+ \S+))?")
_COMMENT_PREFIX = "$"


def _iter_lines(file: InputFile) -> Iterator[tuple[int, str]]:
    """Yield the line number and the text of each unit."""
    for line_number, line in enumerate(re.split(r"\r*\n|\r", file.read_text()), 1):
        for unit in _JOINED_LINE.sub(r"\n\2 \1", line).split("\n"):
            yield line_number, unit


def load_santa_barbara(file: InputFile) -> Transcript:
    speech: dict[str, list[Interval]] = defaultdict(list)
    speaker = UNNAMED_SPEAKER
    previous_end = 0.0
    for line_number, line in _iter_lines(file):
        if not (content := line.strip()) or content.startswith(_COMMENT_PREFIX):
            continue
        if match := _LINE.fullmatch(content):
            start, end, text = float(match[1]), float(match[2]), match[4]
            if end < start:
                raise ClweError("this unit ends before it starts. Correct its times.", file.path, line_number)
            if not end:  # a unit that was not timed
                start = end = previous_end
            speaker, previous_end = match[3].upper().rstrip("?") if match[3] else speaker, end
            if not text.startswith(_COMMENT_PREFIX):
                speech[speaker].append(Interval(start, end, text))
        elif line[0].isspace() and not content[0].isdigit() and speaker in speech:  # a unit that was wrapped
            previous = speech[speaker][-1]
            speech[speaker][-1] = previous._replace(label=f"{previous.label} {content}")
        else:
            message = f"expected a start and an end in seconds, such as 9.21 9.52, but found {content[:40]!r}."
            raise ClweError(message, file.path, line_number)
    return Transcript.from_speech(speech, SANTA_BARBARA)
