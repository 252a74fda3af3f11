"""Accumulates the text, the spans and the laughter marks of one utterance while its mark-up is parsed."""

from typing import NamedTuple

from parsers.transcripts.spans import ELLIPSIS, LAUGHED_SPEECH, LAUGHTER, LAUGHTER_KINDS, ParsedText, Span

_PUNCTUATION = ".,;?!"
_MAX_MARK_LENGTH = 200  # characters; repeated end marks would otherwise take quadratic time


class Checkpoint(NamedTuple):
    """The size of a `TextBuilder` at the start of a span."""

    piece_count: int
    length: int
    span_count: int


class TextBuilder:
    """Joins pieces of text with single spaces. `marks` has one entry for each laughter span, in the same order.

    Args:
        attaches_punctuation: Whether punctuation at the start of a piece joins the preceding word.
    """

    def __init__(self, attaches_punctuation: bool) -> None:
        self.attaches_punctuation = attaches_punctuation
        self.pieces: list[str] = []
        self.length = 0
        self.has_pending_space = False
        self.spans: list[Span] = []
        self.marks: list[str] = []
        self.has_open_laugh = False  # whether the last laugh awaits its end mark
        self._last_laugh_index: int | None = None  # in `spans`
        self._particles: list[tuple[int, str]] = []  # offset and source text

    def add_text(self, piece: str, kind: str = "") -> None:
        """Append `piece`, with a span of `kind` over it if `kind` is not empty."""
        if (
            self.attaches_punctuation
            and not kind
            and (punctuation := piece.lstrip()[:1])
            and punctuation in _PUNCTUATION
        ):
            piece = piece.lstrip().lstrip(_PUNCTUATION)
            if self.pieces and self.pieces[-1][-1] not in _PUNCTUATION:
                self._append(punctuation)
        if text := " ".join(piece.split()):
            if self.length and (self.has_pending_space or piece[0].isspace()):
                self._append(" ")
            if kind:
                self.spans.append((self.length, self.length + len(text), kind))
            self._append(text)
        if piece:
            self.has_pending_space = piece[-1].isspace()

    def add_point(self, kind: str) -> None:
        """Add a zero-width span of `kind` before the next word."""
        self.has_pending_space = True
        offset = self.length + bool(self.length)
        self.spans.append((offset, offset, kind))

    def add_laugh(self, mark: str, *, joins_previous: bool = False) -> None:
        """Add a laugh. With `joins_previous`, it becomes part of a laugh that precedes it with no word between."""
        follows_laugh = self._last_laugh_index is not None and self._get_last_laugh()[0] >= self.length
        if self.has_open_laugh or (joins_previous and follows_laugh):
            self.has_pending_space = True
        else:
            self._last_laugh_index = len(self.spans)
            self.add_point(LAUGHTER)
            self.marks.append(mark)

    def start_laugh(self, mark: str) -> None:
        """Add a laugh that extends to `end_laugh`, or else to the end of the utterance."""
        self.add_laugh(mark)
        self.has_open_laugh = True

    def end_laugh(self, mark: str) -> None:
        """Extend the last laugh over the words after it. Without one, the laugh began in an earlier utterance."""
        if self._last_laugh_index is None:
            self._last_laugh_index = len(self.spans)
            self.spans.append((0, 0, LAUGHTER))
            self.marks.append("")
        if (start := self._get_last_laugh()[0]) < self.length:
            self.spans[self._last_laugh_index] = (start, self.length, LAUGHED_SPEECH)
        if mark:
            self.marks[-1] = f"{self.marks[-1]} {ELLIPSIS} {mark}".lstrip()[:_MAX_MARK_LENGTH]
        self.has_open_laugh, self.has_pending_space = False, True

    def add_laugh_particle(self, mark: str) -> None:
        """Mark the word at the current position as laughed speech."""
        if not self.has_open_laugh:
            self._particles.append((self.length + (self.has_pending_space and self.length > 0), mark))

    def create_checkpoint(self) -> Checkpoint:
        return Checkpoint(len(self.pieces), self.length, len(self.spans))

    def add_span(self, start: Checkpoint, kind: str) -> None:
        """Add a span of `kind` over the text that was added since `start`, if there is any."""
        if start.length < self.length:
            self.spans.append((start.length + (self.pieces[start.piece_count] == " "), self.length, kind))

    def delete_since(self, start: Checkpoint) -> None:
        """Delete the text that was added since `start`. Laughs in it remain, with zero width."""
        del self.pieces[start.piece_count :]
        self.length, self.has_pending_space = min(start.length, self.length), True
        offset = self.length + bool(self.length)
        self.spans[start.span_count :] = [(offset, offset, kind) for _, _, kind in self.spans[start.span_count :]]

    def build(self) -> ParsedText:
        if self.has_open_laugh:
            self.end_laugh("")
        text = "".join(self.pieces)
        self._add_laughed_words(text)
        if self.marks and not text.strip(" .,;!?…"):
            text = ""
        spans = [(min(start, len(text)), min(end, len(text)), kind) for start, end, kind in self.spans]
        spans = [span for span in spans if span[0] < span[1] or span[2] in LAUGHTER_KINDS]
        return ParsedText(text, spans, [], self.marks)

    def _append(self, text: str) -> None:
        self.pieces.append(text)
        self.length += len(text)

    def _get_last_laugh(self) -> Span:
        return self.spans[self._last_laugh_index or 0]

    def _add_laughed_words(self, text: str) -> None:
        """Add one span of laughed speech for each run of words that contain laugh particles."""
        previous_end = -2
        for offset, mark in self._particles:
            if offset <= previous_end:
                continue
            start, end = text.rfind(" ", 0, offset) + 1, text.find(" ", offset)
            end = len(text) if end < 0 else end
            if start == previous_end + 1:
                start = self.spans.pop()[0]
            else:
                self.marks.append(mark)
            self.spans.append((start, end, LAUGHED_SPEECH))
            previous_end = end
