"""The result type of the mark-up parsers, and the span kinds that dialogue rules use."""

from collections.abc import Sequence
from typing import NamedTuple

from clwe_spacy.records import utterance

LAUGHTER, LAUGHED_SPEECH, LAUGHTER_OFFSET = LAUGHTER_KINDS = utterance.LAUGHTER_KINDS
EVENT = "event"  # a description such as [pause]: it stays in the text, and does not count as words
UNKNOWN_MARK = "unknown-mark"  # a bracket that may contain speech: it stays in the text, and counts as words
NOISE = "noise"
UNCLEAR = "unclear"
FILLER = "filler"
REPARANDUM = "reparandum"
DISFLUENT_KINDS = frozenset({FILLER, "editing-term", REPARANDUM})  # omitted from fluent text
ELLIPSIS = "…"  # replaces the words in a laughter mark; a mark that starts with it continues an earlier laugh

Span = tuple[int, int, str]  # start, end and kind


class ParsedText(NamedTuple):
    """An utterance without its mark-up."""

    text: str
    spans: list[Span]  # in characters; a laugh between words has zero width
    faults: list[str]
    marks: Sequence[str] = ()  # the source text of each laughter span


def join_words(words: list[str], word_spans: list[Span]) -> tuple[str, list[Span]]:
    """Return the text of `words`, and `word_spans` converted to character offsets. Empty words are omitted."""
    text = " ".join(filter(None, words))
    if not word_spans:
        return text, []
    offset, spans = 0, []
    offsets = [0] + [(offset := offset + len(word) + 1) if word else offset for word in words]
    for start_index, end_index, kind in word_spans:
        start, end = offsets[start_index], offsets[end_index] - 1
        if start < end:
            spans.append((start, end, kind))
        elif kind in LAUGHTER_KINDS or (start_index == end_index and kind in (NOISE, UNCLEAR)):
            offset = min(start, len(text))
            spans.append((offset, offset, kind))
    spans.sort()
    return text, spans
