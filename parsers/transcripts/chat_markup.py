"""Parses the mark-up of a main line in CHAT (MacWhinney 2000).

Laughter is an event (`&=laughs`), a comment on words (`<no way> [=! laughing]`) or a long event
(`&{l=laughs no way &}l=laughs`).
"""

import re
import string
from dataclasses import dataclass, field

from parsers.transcripts.conventions import CHAT, load_conventions
from parsers.transcripts.descriptions import describes_laughter
from parsers.transcripts.spans import (
    FILLER,
    LAUGHED_SPEECH,
    LAUGHTER,
    NOISE,
    REPARANDUM,
    UNCLEAR,
    ParsedText,
    Span,
    join_words,
)
from parsers.transcripts.user_marks import compile_user_marks, extract_bracketed_words

_SETTINGS = load_conventions()[CHAT]
_TOKEN = re.compile(r"\[[^][]*]|\+[^\s\[\w]+|[<>]|[^\s<>\[]+")
_PAUSE = re.compile(r"\([\d:.]+\)")
_OMITTED_SOUNDS = re.compile(r"\(([^()]*)\)")
_PROSODY = re.compile(_SETTINGS["prosody"])
_LANGUAGE_PRECODE = re.compile(r"\[- ([A-Za-z]{2,3})(?:-\w+)?]")
_PUNCTUATION = string.punctuation + "“”‘’«»…–—"


def parse_chat(raw: str, user_marks: tuple[str, ...] = (), fluent: bool = False) -> ParsedText:
    """Parse `raw`. With `fluent`, the text has full forms and no disfluencies. `user_marks` are also laughs."""
    parser = _Parser(extract_bracketed_words(user_marks), fluent)
    if user_marks:
        raw = compile_user_marks(user_marks).sub(lambda match: " &=laughs " if match[0] else "", raw)
    for token in _TOKEN.findall(raw):
        parser.add_token(token)
    if parser.laughter_start is not None:
        parser.add_laugh(parser.laughter_start, "&{l=laughs")
    return ParsedText(*join_words(parser.words, parser.spans), [], parser.marks)


def find_language_precode(raw: str) -> str | None:
    """Return the language code in a precode such as `[- spa]`, which applies to the whole of `raw`."""
    match = _LANGUAGE_PRECODE.search(raw)
    return match[1] if match else None


@dataclass
class _Parser:
    """Parses one main line. All positions are indices into `words`."""

    user_words: frozenset[str]
    fluent: bool
    words: list[str] = field(default_factory=list)  # a word that fluent text omits is empty
    spans: list[Span] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    group_starts: list[int] = field(default_factory=list)  # of each open <
    scope_start: int = 0  # of the words to which a following [code] applies
    laughter_start: int | None = None  # of an open long event

    def add_token(self, token: str) -> None:
        position = len(self.words)
        if token == "<":
            self.group_starts.append(position)
        elif token == ">":
            self.scope_start = self.group_starts.pop() if self.group_starts else position
        elif token[0] == "[":
            self.add_code(token)
        else:
            self.scope_start = position
            if token[0] == "&":
                self.add_ampersand_token(token)
            elif token in _SETTINGS["unintelligible"]:
                self.spans.append((position, position, UNCLEAR))
            elif token in ("?", "!", ",") or token[0] == "+":
                self.add_punctuation(token[-1])
            elif token[0] != "0" and not _PAUSE.fullmatch(token):  # 0 prefixes a word that was not spoken
                self.add_word(token)

    def add_punctuation(self, sign: str) -> None:
        if sign in "?!," and self.words and self.words[-1][-1:].isalnum():
            self.words[-1] += sign

    def add_word(self, token: str, kind: str = "") -> None:
        """Add the parts of a word or compound. `kind` is that of a disfluency, or empty."""
        start, particle = len(self.words), _SETTINGS["laugh_particle"]
        word = _PROSODY.sub("", _OMITTED_SOUNDS.sub(r"\1" if self.fluent else "", token)).rstrip(".")
        parts = re.split("[_+]", word.replace(particle, ""))
        self.words += ["" if kind and self.fluent else part for part in parts if part.strip(_PUNCTUATION)]
        if kind:
            self.spans.append((start, len(self.words), kind))
        if particle in token:
            self.add_laugh(start, particle)

    def add_ampersand_token(self, token: str) -> None:
        position, sign = len(self.words), token[1:2]
        is_laugh = describes_laughter(token.partition("=")[2] or token, self.user_words)
        if sign == "{" and is_laugh:
            self.laughter_start = position
        elif sign == "}" and is_laugh:
            self.add_laugh(self.laughter_start or 0, token.replace("}", "{"))
            self.laughter_start = None
        elif sign != "*" and is_laugh:  # &* prefixes another speaker's interjection
            self.add_laugh(position, token)
        elif sign == "=":
            self.spans.append((position, position, NOISE))
        elif sign not in "{}*":
            self.add_word(token.lstrip("&-+~"), "partial-word" if sign == "+" else FILLER)

    def add_code(self, token: str) -> None:
        position = len(self.words)
        if token in _SETTINGS["retracings"]:
            self.spans.append((self.scope_start, position, REPARANDUM))
            self.replace_scope("")
        elif token.startswith("[:"):
            self.replace_scope(token.strip("[:] "))
        elif token.startswith(tuple(_SETTINGS["comment_prefixes"])) and describes_laughter(token, self.user_words):
            self.add_laugh(position if token.startswith("[^") else self.scope_start, token)

    def replace_scope(self, replacement: str) -> None:
        """In fluent text, replace the words to which the current code applies."""
        if self.fluent and self.scope_start < len(self.words):
            self.words[self.scope_start :] = [replacement] + [""] * (len(self.words) - self.scope_start - 1)

    def add_laugh(self, start: int, mark: str) -> None:
        end = len(self.words)
        self.spans.append((start, end, LAUGHED_SPEECH if start < end else LAUGHTER))
        self.marks.append(mark)
