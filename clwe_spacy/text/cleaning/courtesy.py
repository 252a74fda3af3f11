"""Edits that remove the greeting and the signature of a message, with the small talk beside them."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from clwe_spacy.text.cleaning.edits import Edit, Edits
from clwe_spacy.text.cleaning.prefilter import MAX_SIGNATURE_CHARACTERS, Prefilter
from clwe_spacy.text.cleaning.quotes import FORWARD_MARKER

if TYPE_CHECKING:
    from clwe_spacy.text.cleaning.tagger import CourtesyTagger

CUES_FILE = "cues.json"
_MODEL_DIRECTORY = Path(__file__).parents[2] / "bundled" / "courtesy"
_MAX_GREETING_CHARACTERS = 500  # a salutation and several sentences of small talk
_MAX_SUBJECT_CHARACTERS = 100

_POSTSCRIPT = re.compile(r"P(?<!\SP)(?:\.? ?S\b|\.D\.|D:)|p(?<!\Sp)(?:\.s\.|s:)|追伸|추신")
_LATER_LINE = re.compile(r"\n(.+)")


@cache
def _load_prefilter() -> Prefilter:
    return Prefilter(orjson.loads((_MODEL_DIRECTORY / CUES_FILE).read_bytes()))


@cache
def _load_tagger() -> CourtesyTagger:
    from clwe_spacy.text.cleaning.tagger import CourtesyTagger

    return CourtesyTagger(_MODEL_DIRECTORY)


def find_courtesy_edits(text: str) -> Edits:
    """Return edits that delete the greeting and the signature of `text`, and of each message that it forwards."""
    if FORWARD_MARKER not in text:
        return _find_message_edits(text)
    edits: list[Edit] = []
    offset = 0
    for message in text.split(FORWARD_MARKER):
        edits += [(offset + start, offset + end, new) for start, end, new in _find_message_edits(message)]
        offset += len(message) + len(FORWARD_MARKER)
    return edits


def _find_message_edits(text: str) -> Edits:
    """Return the edits of one message. Its body is never empty, and a subject and an afterthought are kept."""
    prefilter, start = _load_prefilter(), 0
    has_greeting = prefilter.may_have_greeting(text)
    if not has_greeting and (second_line_start := text.find("\n", 0, _MAX_SUBJECT_CHARACTERS) + 1):
        has_greeting = _is_greeting_below_subject(text, second_line_start)
        start = second_line_start * has_greeting
    if not (tail_length := MAX_SIGNATURE_CHARACTERS if has_greeting else prefilter.compute_signature_bound(text)):
        return ()
    postscript = _POSTSCRIPT.search(text, max(start + 1, len(text) - tail_length))
    end = postscript.start() if postscript else len(text)
    body_start, body_end = _find_body(text, start, end, _MAX_GREETING_CHARACTERS * has_greeting, tail_length)
    body = text[body_start:body_end].rstrip()
    signature = text[body_start + len(body) : end] if body_end < end else ""
    # Small talk is removed only beside a formula, so a cue that is part of the body removes nothing.
    has_formula = (has_greeting and body_start > start) or prefilter.compute_signature_bound(body[-1:] + signature)
    if not (has_formula and any(map(str.isalnum, body))):
        return ()
    edits: list[Edit] = [(start, body_start, "")] if body_start > start else []
    if not signature:
        return edits
    signature_start = end - len(signature)
    end = signature_start + _measure_signature(signature)
    return [*edits, (signature_start, end, "\n" * (end < len(text)))]


def _is_greeting_below_subject(text: str, line_start: int) -> bool:
    """Return whether the line at `line_start` may be a greeting. The tagger decides if it is also a closing."""
    prefilter = _load_prefilter()
    if not prefilter.may_have_greeting(text[line_start:]):
        return False
    if not prefilter.has_closing(text[line_start:].partition("\n")[0]):
        return True
    _, body_end = _find_body(text, 0, len(text), _MAX_GREETING_CHARACTERS, MAX_SIGNATURE_CHARACTERS)
    return body_end > line_start


def _measure_signature(signature: str) -> int:
    """Return the length of `signature` without an afterthought below it, which the tagger can take for a footer."""
    lines = _LATER_LINE.finditer(signature, len(signature) - len(signature.lstrip()))
    return next((line.start(1) for line in lines if _load_prefilter().is_afterthought(line[1])), len(signature))


def _find_body(text: str, start: int, end: int, head_length: int, tail_length: int) -> tuple[int, int]:
    """Return the range of the body of `text[start:end]`. What is in neither the head nor the tail is always body."""
    head_end, tail_start = start + head_length, end - tail_length
    if tail_start <= head_end:
        body_start, body_end = _load_tagger().find_body(text[start:end])
        return start + body_start, start + body_end
    body_start, body_end = _load_tagger().find_body(text[start:head_end] + text[tail_start:end])
    return (
        start + body_start if body_start < head_length else start,
        tail_start + body_end - head_length if body_end > head_length else end,
    )
