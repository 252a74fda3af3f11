"""Loads SubRip (`.srt`) and WebVTT (`.vtt`) subtitles, whose cues have the same structure.

The existing libraries silently drop voice tags, marks in angle brackets or whole cues, so this module parses them.
"""

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from clwe_spacy.core.errors import ClweError
from parsers.files import InputFile
from parsers.transcripts.captions import Cue, convert_cues
from parsers.transcripts.tiers import Transcript

_EXAMPLE_TIMING = "00:00:01,000 --> 00:00:02,500"
_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,](\d{1,9}))?"
_TIMING = re.compile(rf"{_TIME}\s*-+ ?>\s*{_TIME}(?:\s.*)?")
_TIMING_CANDIDATE = re.compile(  # also matches damaged timings, so that they are reported
    r"[-\d:.,]{5,}\s*(?:-+ ?>|[-–—→]\s*\d+:\d\d:\d\d[.,]\d)"  # a time and an arrow, or a dash and a time
    r"|\d+:\d\d:\d\d[.,]\d{3}(?:\s+\d+:|$)"  # times without an arrow
)
_MILLISECOND_TIME = re.compile(r"\d:\d\d[.,]\d{3}")
_NON_CUE_BLOCK = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")
_VOICE_TAG = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]*)>")
_STYLE_TAG = re.compile(
    r"</?(?:[biucv]|font|lang|ruby)(?:[.\s][^<>]*)?>|<rt>[^<]*</rt>|<[\d:.]+>|\{\\[^{}]*}", re.IGNORECASE
)
_HIGHLIGHT_TAG = re.compile(r"<(?:u|font)\b")
_WORD_TIMESTAMP = re.compile(r"<[\d:.]+><c>")


def load_subtitles(file: InputFile) -> Transcript:
    text = file.read_text()
    lines = [line.strip() for line in re.split(r"\r*\n|\r", text)]
    timing_indices = [
        index for index, line in enumerate(lines) if _TIMING_CANDIDATE.match(line) and _is_timing(lines, index)
    ]
    if not timing_indices and _extract_text_lines(["", *lines], precedes_cue=False):
        raise ClweError(f"the file has no subtitles: no line has times like {_EXAMPLE_TIMING}.", file.path, 1)
    is_roll_up = bool(_WORD_TIMESTAMP.search(text))  # YouTube's automatic captions repeat each line in the next cue
    cues, highlight_offsets, previous_line = [], [], None
    for index, next_index in pairwise([*timing_indices, len(lines)]):
        start, end = _parse_timing(lines[index], file, index + 1)
        text_lines = _extract_text_lines(lines[index + 1 : next_index], precedes_cue=next_index < len(lines))
        cue_lines = list(_split_voices(text_lines))
        if is_roll_up and cue_lines:
            cue_lines, previous_line = cue_lines[cue_lines[0] == previous_line :], cue_lines[-1]
        cues.append(Cue(start, end, cue_lines))
        highlight = _HIGHLIGHT_TAG.search("\n".join(text_lines))
        highlight_offsets.append(highlight and highlight.start())
    header = "\n".join(lines[: timing_indices[0]]) if timing_indices else ""
    languages = re.findall(r"^Language: *([\w-]+)", header, re.MULTILINE)
    return convert_cues(_merge_highlighted_cues(cues, highlight_offsets), tuple(languages[:1]))


def _is_timing(lines: list[str], index: int) -> bool:
    """Return whether the candidate `lines[index]` is a timing, and not cue text such as `10.000 -> 20.000 Euro`."""
    if _MILLISECOND_TIME.search(lines[index]) or ("-->" in lines[index] and _TIMING.fullmatch(lines[index])):
        return True
    second_previous, previous = ["", "", *lines[max(index - 2, 0) : index]][-2:]
    follows_identifier = (previous.isdecimal() or not second_previous) and not _TIMING_CANDIDATE.match(previous)
    return not previous or follows_identifier


def _parse_timing(line: str, file: InputFile, line_number: int) -> tuple[float, float]:
    match = _TIMING.fullmatch(line)
    if not match:
        raise ClweError(f"expected times like {_EXAMPLE_TIMING} but found {line[:50]!r}.", file.path, line_number)
    groups = match.groups("0")
    start, end = (
        float(f"{int(hours) * 3600 + int(minutes) * 60 + int(seconds)}.{fraction}")
        for hours, minutes, seconds, fraction in (groups[:4], groups[4:])
    )
    if end < start:
        raise ClweError("this cue ends before it starts. Correct its times.", file.path, line_number)
    return start, end


def _extract_text_lines(lines: list[str], *, precedes_cue: bool) -> list[str]:
    """Return the `lines` between two timings, without comments and without the identifier of the next cue."""
    if precedes_cue and any(lines):
        last_index = max(index for index, line in enumerate(lines) if line)
        follows_blank_line = last_index > 0 and not lines[last_index - 1]
        precedes_timing = last_index == len(lines) - 1
        if follows_blank_line + precedes_timing + lines[last_index].isdecimal() >= 2:
            lines = lines[:last_index]
    text_lines, in_comment, starts_block = [], False, False
    for line in lines:
        in_comment = bool(line) and (in_comment or (starts_block and bool(_NON_CUE_BLOCK.match(line))))
        starts_block = not line
        if line and not in_comment:
            text_lines.append(line)
    return text_lines


def _split_voices(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each run of text without style tags, paired with the speaker of the preceding voice tag."""
    speaker = ""
    for line in lines:
        for index, piece in enumerate(_VOICE_TAG.split(line)):
            if index % 2:
                speaker = html.unescape(piece).strip()
            elif text := html.unescape(_STYLE_TAG.sub("", piece)).strip():
                yield speaker, text


def _merge_highlighted_cues(cues: list[Cue], highlight_offsets: list[int | None]) -> list[Cue]:
    """Merge consecutive cues that repeat one text while a highlight advances through its words, as Whisper's do."""
    merged_cues: list[Cue] = []
    last_offset = None  # of the latest highlight in the last merged cue
    for cue, offset in zip(cues, highlight_offsets, strict=True):
        if not (merged_cues and merged_cues[-1].lines == cue.lines):
            is_repeat = False
        elif last_offset is None:
            is_repeat = offset is not None
        else:
            is_repeat = offset is None or offset > last_offset
        if is_repeat:
            merged_cues[-1] = merged_cues[-1]._replace(end=max(cue.end, merged_cues[-1].end))
        else:
            merged_cues.append(cue)
        last_offset = last_offset if is_repeat and offset is None else offset
    return merged_cues
