"""Loads the main lines of CHAT, the transcript format of TalkBank and CHILDES (MacWhinney 2000).

Dependent lines such as `%mor` are skipped.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

from clwe_spacy.core.errors import ClweError
from parsers.files import InputFile
from parsers.transcripts.conventions import CHAT
from parsers.transcripts.tiers import Interval, Transcript, UntimedInterval

_MAIN_LINE = re.compile(r"\*([^\s:]+(?: [^\s:]+){0,2}):(.*)", re.DOTALL)
# Milliseconds between two bullets. Older files also name the recording, and copying the text can drop the bullets.
_TIMES = re.compile(r'[\x15•·](?:%\w+:"[^"]*"_)?(\d{1,12})_(\d{1,12})-?[\x15•·]|(?<=\s)(\d{1,12})_(\d{1,12})$')


def load_chat(file: InputFile) -> Transcript:
    speech: dict[str, list[Interval]] = defaultdict(list)
    languages: tuple[str, ...] = ()
    start = 0.0
    for line_number, line in _iter_logical_lines(file):
        if line.startswith("@Languages:"):
            languages = tuple(re.findall(r"[\w-]+", line.partition(":")[2]))
        elif match := _MAIN_LINE.fullmatch(line):
            times = [int(time) / 1000 for groups in _TIMES.findall(match[2]) for time in groups if time]
            text = " ".join(_TIMES.sub(" ", match[2]).split())
            if times and times[-1] < times[0]:
                raise ClweError("this utterance ends before it starts. Correct its times.", file.path, line_number)
            start = times[0] if times else math.nextafter(start, math.inf)
            speech[match[1]].append(Interval(start, times[-1], text) if times else UntimedInterval(start, start, text))
        elif line[0] not in "@%":
            message = f"a line of CHAT begins with *SPEAKER:, %, @ or a tab, not with {line[:20]!r}. Correct it."
            raise ClweError(message, file.path, line_number)
    return Transcript.from_speech(speech, CHAT, languages)


def _iter_logical_lines(file: InputFile) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line, joined with its indented continuation lines."""
    first_line_number = 0
    pieces: list[str] = []
    for line_number, line in enumerate(file.iter_lines(), 1):
        if not (text := line.strip()):
            continue
        if not (pieces and line[0] in " \t") or _MAIN_LINE.match(text):
            if pieces:
                yield first_line_number, " ".join(pieces)
            first_line_number, pieces = line_number, []
        pieces.append(text)
    if pieces:
        yield first_line_number, " ".join(pieces)
