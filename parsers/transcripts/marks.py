"""Parses the conventions that `conventions.toml` defines by patterns. Each action there is a method of `_Parser`."""

import re
from functools import lru_cache

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError
from parsers.transcripts.conventions import PLAIN, load_conventions
from parsers.transcripts.descriptions import describes_laughter, has_listed_word, is_listed, split_words
from parsers.transcripts.spans import (
    DISFLUENT_KINDS,
    EVENT,
    FILLER,
    LAUGHTER,
    REPARANDUM,
    UNKNOWN_MARK,
    ParsedText,
)
from parsers.transcripts.text_builder import Checkpoint, TextBuilder
from parsers.transcripts.user_marks import compile_user_marks, extract_bracketed_words

# GAT's <<lachend> words>, and [laughter-word] of Switchboard and Buckeye.
_LAUGHED_WORDS = re.compile(r"(<<[^<>]+>)([^<>]*)(>)|([\[<](?:laughter|LAUGH)-)([^]>]+)([]>])")
_START_MARK = re.compile(r"\w-[])}>]+$")  # Transcriber's [rire-]
_END_MARK = re.compile(r"[\[({<]+[-/]\w")  # Transcriber's [-rire], and </laugh>
_DESCRIPTION_BRACKET = re.compile(r"\(\(|\[\[|\* |[<{]\S+$|\W[\W\d]*$")  # by its form alone, this is not speech
_MAX_DESCRIPTION_WORD_COUNT = 3  # a longer bracket usually contains speech
_MAX_LAUGH_WORD_COUNT = 6  # admits descriptions such as (the whole room bursts out laughing)


def find_marks(raw: str, user_marks: tuple[str, ...] = (), fluent: bool = False, convention: str = PLAIN) -> ParsedText:
    """Parse the mark-up of one utterance.

    Args:
        raw: The transcript of the utterance.
        user_marks: Additional laughter marks, which take precedence over the convention's.
        fluent: Whether to omit fillers and reparanda from the text.
        convention: A name in `conventions.toml`.
    """
    trigger, pattern = _compile_convention(convention, user_marks)
    if not trigger.search(raw):
        return ParsedText(" ".join(raw.split()), [], [])
    return _Parser(convention, user_marks, fluent).parse(raw, pattern)


@lru_cache(maxsize=32)
def _compile_convention(convention: str, user_marks: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return a pattern that any text with marks matches, and the pattern with one named group for each action."""
    settings = load_conventions()[convention]
    groups = [f"(?P<{action}>(?x:{pattern}\n))" for action, pattern in settings["marks"].items()]
    pattern = re.compile("|".join([f"(?i:{compile_user_marks(user_marks).pattern})(?P<user_mark>)", *groups]))
    return re.compile(settings["trigger"]) if "trigger" in settings and not user_marks else pattern, pattern


@lru_cache(maxsize=4096)
def _classify_bracket(bracket: str, is_inside_word: bool, user_marks: tuple[str, ...], unknown_kind: str) -> str | None:
    """Return LAUGHTER, EVENT or `unknown_kind` for `bracket`, or None if it is ordinary text."""
    words = split_words(bracket)
    is_description = bool(_DESCRIPTION_BRACKET.match(bracket)) or bracket.isupper()
    is_long = len(words) > _MAX_DESCRIPTION_WORD_COUNT and not is_description
    is_laugh = describes_laughter(bracket, extract_bracketed_words(user_marks))
    if is_laugh and is_inside_word and not is_description:  # ba[ri] is overlapping speech
        is_laugh = not has_listed_word(bracket, "ambiguous")
    if is_laugh and is_long:
        is_personal = has_listed_word(bracket, "first_and_second_person") and not is_listed(words[0], "words")
        is_laugh = len(words) <= _MAX_LAUGH_WORD_COUNT and not is_personal
    if is_laugh:
        return LAUGHTER
    if (
        bracket.startswith(("*", "<<"))
        or (is_long and bracket[0] in "(（")
        or compile_user_marks(user_marks).search(bracket)
    ):
        return None
    return EVENT if is_description or (not is_long and has_listed_word(bracket, "events")) else unknown_kind


def _relabel_standalone_fillers(result: ParsedText) -> ParsedText:
    """Relabel the fillers of an utterance that has no other words: `{F Oh. }` is a response, not a hesitation."""
    filler_word_count = sum(len(result.text[start:end].split()) for start, end, kind in result.spans if kind == FILLER)
    if not filler_word_count or filler_word_count < len(result.text.split()):
        return result
    return result._replace(spans=[(*span[:2], "backchannel") if span[2] == FILLER else span for span in result.spans])


class _Parser:
    """Parses one utterance. The method `handle_ACTION` receives the source text of each match of that action."""

    def __init__(self, convention: str, user_marks: tuple[str, ...], fluent: bool) -> None:
        self.settings = load_conventions()[convention]
        self.user_marks, self.fluent = user_marks, fluent
        self.builder = TextBuilder(self.settings.get("attaches_punctuation", False))
        self.open_braces: list[tuple[Checkpoint, str]] = []  # with the span kind
        self.open_repairs: list[tuple[Checkpoint, str]] = []

    def parse(self, raw: str, pattern: re.Pattern[str]) -> ParsedText:
        text_start = search_start = 0
        while search_start < len(raw) and (match := pattern.search(raw, search_start)):
            action = self._choose_bracket_action(match) if match.lastgroup == "bracket" else match.lastgroup
            if not (action and match[0]):
                search_start = match.start() + 1
                continue
            self.builder.add_text(raw[text_start : match.start()])
            getattr(self, f"handle_{action}")(match[0])
            text_start = search_start = match.end()
            if len(self.open_braces) + len(self.open_repairs) > limits.MAX_MARKUP_DEPTH:
                raise ClweError(f"the mark-up is nested deeper than the limit of {limits.MAX_MARKUP_DEPTH}.")
        self.builder.add_text(raw[text_start:])
        return _relabel_standalone_fillers(self.builder.build())

    def _choose_bracket_action(self, match: re.Match[str]) -> str | None:
        bracket, text = match[0], match.string
        if (parts := _LAUGHED_WORDS.fullmatch(bracket)) and self._is_laugh(parts[1] or parts[4]):
            return "laughed_words"
        is_inside_word = (
            text[match.start() - 1 : match.start()].isalpha() or text[match.end() : match.end() + 1].isalpha()
        )
        policy = self.settings.get("unknown_brackets", "words")
        kind = _classify_bracket(bracket, is_inside_word, self.user_marks, EVENT if policy == "event" else UNKNOWN_MARK)
        if kind == LAUGHTER:
            return "described_laugh"
        if kind is None or policy == "text":
            return None
        return "non_laughter_event" if kind == EVENT else "unknown_mark"

    def _is_laugh(self, description: str) -> bool:
        return describes_laughter(description, extract_bracketed_words(self.user_marks))

    def handle_user_mark(self, mark: str) -> None:
        self.builder.add_laugh(mark.strip())

    def handle_laugh(self, mark: str) -> None:
        """Add a laugh that is spelled out. Consecutive ones, as in `@ @ @`, are one laugh."""
        self.builder.add_laugh(mark.strip(), joins_previous=True)

    def handle_described_laugh(self, mark: str) -> None:
        if _END_MARK.match(mark) or (self.builder.has_open_laugh and has_listed_word(mark, "end_words")):
            self.builder.end_laugh(mark)
        elif _START_MARK.search(mark) or has_listed_word(mark, "start_words"):
            self.builder.start_laugh(mark)
        else:
            self.builder.add_laugh(mark)

    def handle_laughed_words(self, mark: str) -> None:
        start_mark, words, end_mark = (group for group in _LAUGHED_WORDS.split(mark)[1:-1] if group is not None)
        self.builder.start_laugh(start_mark)
        self.builder.add_text(words)
        self.builder.end_laugh(end_mark)

    def handle_laugh_particle(self, mark: str) -> None:
        self.builder.add_laugh_particle(mark)

    def handle_laughter_start(self, mark: str) -> None:
        """Start laughed speech, unless `mark` describes another manner of speaking."""
        if "@" in mark or self._is_laugh(mark):
            self.builder.start_laugh(mark)

    def handle_laughter_end(self, mark: str) -> None:
        self.builder.end_laugh(mark)

    def handle_scope_end(self, mark: str) -> None:
        """End laughed speech if it is open. The same sign also ends other scopes."""
        if self.builder.has_open_laugh:
            self.builder.end_laugh(mark)

    def handle_event(self, mark: str) -> None:
        """Add a laugh, or else keep the description in the text."""
        if self._is_laugh(mark):
            self.handle_described_laugh(mark)
        else:
            self.builder.add_text(f" {mark} ", EVENT)

    def handle_noise(self, mark: str) -> None:
        """Add a laugh, or else omit the description from the text."""
        if self._is_laugh(mark) and not mark.startswith("*"):  # *[[...]] is an annotator's comment
            self.handle_described_laugh(mark)
        else:
            self.handle_separator(mark)

    def handle_non_laughter_event(self, mark: str) -> None:
        self.builder.add_text(mark, EVENT)

    def handle_unknown_mark(self, mark: str) -> None:
        self.builder.add_text(mark, UNKNOWN_MARK)

    def handle_separator(self, mark: str) -> None:
        self.builder.has_pending_space = True

    def handle_prosody(self, mark: str) -> None:
        """Omit a mark that may occur inside a word."""

    def handle_brace_start(self, mark: str) -> None:
        self.open_braces.append((self.builder.create_checkpoint(), self.settings["braces"].get(mark[1:], "other")))

    def handle_brace_end(self, mark: str) -> None:
        self._close_span(self.open_braces)

    def handle_repair_start(self, mark: str) -> None:
        self.open_repairs.append((self.builder.create_checkpoint(), REPARANDUM))

    def handle_interruption(self, mark: str) -> None:
        if self.open_repairs:
            self._close_span(self.open_repairs)
            self.open_repairs.append((self.builder.create_checkpoint(), "repair"))

    def handle_repair_end(self, mark: str) -> None:
        """Close a repair. A bracket that had no interruption point contains no disfluency."""
        if self.open_repairs and self.open_repairs[-1][1] == REPARANDUM:
            self.open_repairs.pop()
        else:
            self._close_span(self.open_repairs)

    def _close_span(self, open_spans: list[tuple[Checkpoint, str]]) -> None:
        """Close the innermost of `open_spans`. There is none if the span was opened in an earlier utterance."""
        self.builder.has_pending_space = True
        if open_spans:
            start, kind = open_spans.pop()
            if self.fluent and kind in DISFLUENT_KINDS:
                self.builder.delete_since(start)
            elif start.piece_count < len(self.builder.pieces):
                self.builder.add_span(start, kind)
