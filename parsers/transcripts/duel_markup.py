"""Parses the DUEL transcription mark-up (Hough et al. 2016) into words and spans.

The mark-up is not XML: spans cross each other, and real files have unpaired and misspelt tags. Each kind of span is
therefore tracked separately. Malformed mark-up is reported as a fault and never removes a word.
"""

import re
from functools import lru_cache, partial
from typing import NamedTuple

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError
from parsers.transcripts.conventions import DUEL, load_conventions
from parsers.transcripts.spans import (
    DISFLUENT_KINDS,
    LAUGHED_SPEECH,
    LAUGHTER,
    REPARANDUM,
    ParsedText,
    Span,
    join_words,
)
from parsers.transcripts.user_marks import compile_user_marks

_SETTINGS = load_conventions()[DUEL]
_TAG_KINDS: dict[str, str] = _SETTINGS["tags"]
_BRACE_KINDS: dict[str, str] = _SETTINGS["braces"]

_MARK = re.compile(
    r"""( <(?: [pvm]=['"]<[^<>]*>[^<>]*</\w+>['"]*>          # a tag pasted into the value of another
           | \s?/?\s?[A-Za-z][\w-]* (?:\s+\w+)? \s?[=:][^<>]*>  # a tag with a value
           | \s?/?\s?[A-Za-z][\w-]* \s*/?\s?> )
        | \{ (?:\s?(?:[FfXRA]|BC)(?![\w'’])|!)?
        | \} | \( | \) | \+ )""",
    re.VERBOSE,
)
_TAG_NAMES = "|".join(sorted(_TAG_KINDS, key=len, reverse=True))
_BROKEN_TAG = rf"""(?xi)
    ( <?\b[pvm]=(?:"[^"<>]{{0,80}}"|'[^'<>]{{0,80}}')>? | <?\b[pvm]=
    | </?(?:{_TAG_NAMES})\b (?:\s+\w+=['"]?\w*)? ['"]?/?>?
    | /(?:{_TAG_NAMES})> | \b(?:{_TAG_NAMES})/?> | [<>] )"""
_TAG_PARTS = re.compile(r"<?\s?(/?)\s?([\w-]*)(?:=(.*))?", re.DOTALL)
_NON_WORD_CHARACTER = re.compile(r"[^\w\s'’]")
_LENGTHENING = re.compile(r"[:：$](?<!\d:(?=\d))")
_PAUSE = re.compile(r"[.．…/](?<!\d[./](?=\d))")
_ALPHANUMERIC = re.compile(r"[^\W_]")
_TONE = re.compile(r"[1-5]{1,3}")  # follows a Chinese filler
_FULL_WIDTH_MARK = re.compile("[（）＋｛｝]")
_TO_HALF_WIDTH = str.maketrans("（）＋｛｝", "()+{}")
_FIRST_HAN_CHARACTER = "\u3400"
_MAX_WORD_LENGTH = 200  # characters; appending an unbounded run of punctuation to a word would take quadratic time
_MAX_CACHED_LENGTH = 40  # characters; a third of all utterances repeat a short one
_MIN_TAG_SIMILARITY = 0.8  # accepts `laugther` for `laughter`

_make_parsed_text = partial(tuple.__new__, ParsedText)  # twice as fast as calling the class


class _Tag(NamedTuple):
    kind: str
    role: str  # "open", "close" or "event"
    standard_form: str
    fault: str


def parse_duel(raw: str, user_marks: tuple[str, ...] = (), fluent: bool = False) -> ParsedText:
    """Parse `raw`. With `fluent`, the text has standard forms and no disfluencies. `user_marks` are also laughs."""
    if user_marks:
        pattern = compile_user_marks(user_marks)
        marks = [match[0] for match in pattern.finditer(raw) if match[0]]
        return _parse(pattern.sub(lambda match: " <laughter/> " if match[0] else "", raw), fluent)._replace(marks=marks)
    return (_parse_with_cache if len(raw) <= _MAX_CACHED_LENGTH else _parse)(raw, fluent)


def _parse(raw: str, fluent: bool) -> ParsedText:
    if not _NON_WORD_CHARACTER.search(raw):
        return _make_parsed_text((" ".join(raw.split()), [], [], ()))
    if not raw.isascii() and _FULL_WIDTH_MARK.search(raw):
        raw = raw.translate(_TO_HALF_WIDTH)
    parser = _Parser()
    parser.parse(raw)
    text, spans = join_words(parser.build_fluent_words() if fluent else parser.words, parser.spans)
    return _make_parsed_text((text, spans, parser.faults and list(dict.fromkeys(parser.faults)), ()))


_parse_with_cache = lru_cache(maxsize=4096)(_parse)


class _Parser:
    """Parses one utterance. All positions are indices into `words`."""

    __slots__ = ("faults", "open_braces", "open_repairs", "open_tags", "replacements", "spans", "words")

    def __init__(self) -> None:
        self.words: list[str] = []
        self.spans: list[Span] = []
        self.faults: list[str] = []
        self.replacements: list[Span] = []  # start, end, and the fluent text for these words
        self.open_tags: dict[str, tuple[int, str]] = {}  # by kind: start and standard form
        self.open_braces: list[tuple[int, str]] = []  # start and kind
        self.open_repairs: list[list[int]] = []  # the positions of ( and of each +

    def parse(self, raw: str) -> None:
        pieces, words = iter(_MARK.split(raw)), self.words  # alternating text and mark
        for text in pieces:
            if text and (tokens := text.split()):
                if "".join(tokens).isalpha() or not (self.open_braces or _NON_WORD_CHARACTER.search(text)):
                    words += tokens
                elif "<" in text or ">" in text:
                    self.add_broken_tags(text)
                else:
                    self.add_words(tokens)
            if mark := next(pieces, ""):
                _MARK_HANDLERS[mark[0]](self, mark)
        while self.open_tags:
            self.close_tag(next(iter(self.open_tags)), "is not closed")
        if self.open_braces:
            self.faults.append("{ without }")
        if self.open_repairs:
            self.faults.append("( without )")

    def add_broken_tags(self, piece: str) -> None:
        for index, part in enumerate(re.split(_BROKEN_TAG, piece)):
            if index % 2 == 0:
                self.add_words(part.split())
            else:
                self.faults.append(f"broken tag {part}")
                if len(part) > 1:
                    self.add_tag(part)

    def add_words(self, tokens: list[str]) -> None:
        """Add the words of `tokens` without lengthening signs, pauses and tones."""
        words = self.words
        for token in tokens:
            if token.isalpha():
                words.append(token)
                continue
            for word, is_alphanumeric in _split_token(token):
                if not is_alphanumeric:
                    self.add_punctuation(word)
                elif not (
                    self.open_braces and words and words[-1][-1] >= _FIRST_HAN_CHARACTER and _TONE.fullmatch(word)
                ):
                    words.append(word)

    def add_punctuation(self, token: str) -> None:
        if token.strip("?!,;？！，。"):
            if token.strip("-–—?!,"):
                self.words.append(token)
        elif self.words and len(self.words[-1]) < _MAX_WORD_LENGTH:
            self.words[-1] += token

    def open_bracket(self, mark: str) -> None:
        if mark == "(":
            self.open_repairs.append([len(self.words)])
        else:
            self.open_braces.append((len(self.words), _BRACE_KINDS[mark[1:].strip().upper()]))
        if len(self.open_braces) + len(self.open_repairs) > limits.MAX_MARKUP_DEPTH:
            raise ClweError(f"the mark-up is nested deeper than the limit of {limits.MAX_MARKUP_DEPTH}.")

    def close_brace(self, mark: str) -> None:
        if self.open_braces:
            start, kind = self.open_braces.pop()
            self.spans.append((start, len(self.words), kind))
        else:
            self.faults.append("} without {")

    def continue_repair(self, mark: str) -> None:
        """Add the interruption point `+`, or the closing `)`."""
        if not self.open_repairs:
            self.faults.append(f"{mark} without (")
        elif mark == "+":
            self.open_repairs[-1].append(len(self.words))
        elif len(positions := self.open_repairs.pop()) == 1:
            self.faults.append("( ) without +")
        else:
            self.spans += [(positions[0], positions[-1], REPARANDUM), (positions[-1], len(self.words), "repair")]

    def add_tag(self, mark: str) -> None:
        kind, role, standard_form, fault = _parse_tag(mark)
        position = len(self.words)
        if fault:
            self.faults.append(fault)
        if role == "event":
            self.spans.append((position, position, kind))
        elif role == "open":
            if kind in self.open_tags:
                self.close_tag(kind, "is not closed")
            self.open_tags[kind] = (position, standard_form)
        elif kind in self.open_tags:
            self.close_tag(kind)
        else:
            self.open_tags[kind] = (0 if kind == LAUGHED_SPEECH else position, "")
            self.close_tag(kind, "is not opened")

    def close_tag(self, kind: str, fault: str = "") -> None:
        (start, standard_form), end = self.open_tags.pop(kind), len(self.words)
        if fault:
            self.faults.append(f"{kind} {fault}")
        elif start < end and (standard_form or (kind == "partial-word" and end - start == 1)):
            self.replacements.append((start, end, standard_form))
        if not fault or kind == LAUGHED_SPEECH:
            self.spans.append((start, end, LAUGHTER if kind == LAUGHED_SPEECH and start == end else kind))

    def build_fluent_words(self) -> list[str]:
        """Return one entry for each of `words`, so that the spans remain valid. An omitted word is empty."""
        words = list(self.words)
        omissions = [(start, end, "") for start, end, kind in self.spans if kind in DISFLUENT_KINDS]
        for start, end, replacement in sorted(self.replacements + omissions, key=lambda entry: not entry[2]):
            if start < end:
                last_word = self.words[end - 1]
                punctuation = last_word[len(last_word.rstrip("?!,")) :] if replacement else ""
                words[start:end] = [replacement + punctuation] + [""] * (end - start - 1)
        return words


_MARK_HANDLERS = {  # by the first character of a mark
    "<": _Parser.add_tag,
    "{": _Parser.open_bracket,
    "(": _Parser.open_bracket,
    "}": _Parser.close_brace,
    "+": _Parser.continue_repair,
    ")": _Parser.continue_repair,
}


@lru_cache(maxsize=4096)
def _split_token(token: str) -> list[tuple[str, bool]]:
    """Return the parts of `token` between its pauses, each with whether it has a letter or digit."""
    return [(part, bool(_ALPHANUMERIC.search(part))) for part in _PAUSE.sub(" ", _LENGTHENING.sub("", token)).split()]


@lru_cache(maxsize=4096)
def _parse_tag(mark: str) -> _Tag:
    slash, written_name, value = _TAG_PARTS.match(mark).groups("")  # type: ignore[union-attr]
    name, fault = written_name.lower().replace("_", "").replace("-", ""), ""
    if name not in _TAG_KINDS:
        from difflib import get_close_matches

        name = next(iter(get_close_matches(name[:30], _TAG_KINDS, n=1, cutoff=_MIN_TAG_SIMILARITY)), name)
        fault = f"{'misspelt' if name in _TAG_KINDS else 'unknown'} tag {mark[:40]}"
    kind = _TAG_KINDS.get(name, "other")
    if "<" in value:
        value, fault = "", f"a tag inside the tag {mark[:40]}"
    if kind in _SETTINGS["event_kinds"] or (mark.rstrip("> ").endswith("/") and not slash):
        return _Tag(LAUGHTER if kind == LAUGHED_SPEECH else kind, "event", "", fault)
    standard_form = " ".join(value.rstrip(">").strip(" '\"").split()) if name in _SETTINGS["standard_form_tags"] else ""
    return _Tag(kind, "close" if slash else "open", standard_form, fault)
