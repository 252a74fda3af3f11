"""Cheap tests for the formulas and the layout of a message, so that ordinary text never reaches the tagger."""

import re
from collections.abc import Mapping

MAX_SIGNATURE_CHARACTERS = 1500  # with a legal notice
_SHORT_SIGNATURE_CHARACTERS = 360  # hold a closing, the small talk before it and the end of the body
_HEAD_CHARACTERS = 32  # hold the first two words
_KEY_CHARACTERS = 2  # of a greeting, by which it is indexed
_TAIL_CHARACTERS = 120  # hold a signature on one line
_SIGNER_CHARACTERS = 48  # hold a closing and a name
_NOTICE_CHARACTERS = 600  # hold most legal notices
_MAX_CLOSING_LINE_CHARACTERS = 40
_SENTENCE_ENDS = (".", "!", "?", "…")
_TRAILING_CHARACTERS = '.!?… )"'  # French has a space before "!"

_INLINE_SIGNER = re.compile(r"[.!?] \w++(?: \w++){0,2}, [A-Z]\w++(?: [A-Z]\w++)?\Z")  # "Best, Jo"
# A short line that ends in a comma, a delimiter, or a mail address, web address or telephone number.
_SIGNATURE_LAYOUT = re.compile(r",\s*\n|\n(?:--|__)|\w@\w|www\.|\d[\d ()./-]{7}\d")


def split_cue_words(text: str) -> list[str]:
    """Return the lower-case words of `text`. This is several times faster than a regular expression."""
    return (
        text.lower().replace(",", " ").replace(".", " ").replace("!", " ").replace("،", " ").replace("।", " ").split()
    )


class Prefilter:
    """Tests for `cues`, which `pipelines/scripts/courtesy/cues.py` lists. Only a negative result is conclusive."""

    def __init__(self, cues: Mapping[str, list[str]]) -> None:
        self._greetings: dict[str, list[str]] = {}
        for greeting in cues["greetings"]:
            self._greetings.setdefault(greeting[:_KEY_CHARACTERS], []).append(greeting)
        self._closings: dict[str, list[str]] = {}  # by their longest word
        for closing in cues["closings"]:
            self._closings.setdefault(max(closing.split(), key=len), []).append(f" {closing} ")
        self._closing_keys = frozenset(self._closings)
        self._unspaced_closing = re.compile("|".join(map(re.escape, cues["unspaced_closings"])))
        self._last_words = frozenset(cues["last_words"])
        self._afterthoughts = tuple(f"{words} " for words in cues["afterthoughts"])
        self._notice_stems = cues["notice_stems"]

    def may_have_greeting(self, text: str) -> bool:
        """Return whether `text` begins with the first words of a greeting."""
        head = text[:_HEAD_CHARACTERS].lstrip(" \t\r\n¡¿\"'").lower()
        for greeting in self._greetings.get(head[:_KEY_CHARACTERS], ()):
            if head.startswith(greeting) and not head[len(greeting) : len(greeting) + 1].islower():
                return True
        return False

    def compute_signature_bound(self, text: str) -> int:
        """Return how many characters at the end of `text` may be a signature; 0 if it has no cue."""
        if "\n" in text:
            lines = text[-MAX_SIGNATURE_CHARACTERS:].split("\n")[1:]
            block = "".join([f"\n{line}" for line in lines if len(line) <= _MAX_CLOSING_LINE_CHARACTERS])
            if block.strip() and (_SIGNATURE_LAYOUT.search(block) or self.has_closing(block)):
                return MAX_SIGNATURE_CHARACTERS
        tail = text[-_NOTICE_CHARACTERS:]
        for stem in self._notice_stems:
            if stem in tail:
                return MAX_SIGNATURE_CHARACTERS
        if text.endswith(_SENTENCE_ENDS):  # most texts end in a word that is no name and ends no formula
            last_word = tail.rstrip(_TRAILING_CHARACTERS).rpartition(" ")[2]
            if last_word.isalpha() and last_word == last_word.lower() and last_word not in self._last_words:
                return 0
        is_signed = text[-1:].isalpha() and ", " in tail and _INLINE_SIGNER.search(text[-_SIGNER_CHARACTERS:])
        return _SHORT_SIGNATURE_CHARACTERS if is_signed or self.has_closing(text[-_TAIL_CHARACTERS:]) else 0

    def is_afterthought(self, line: str) -> bool:
        """Return whether `line`, below a signature, is a question or begins with a word such as "Also"."""
        return line.rstrip().endswith(("?", "？", "؟")) or " ".join(split_cue_words(line)).startswith(
            self._afterthoughts
        )

    def has_closing(self, text: str) -> bool:
        """Return whether `text` contains a closing, a formula of thanks or a mail client's footer."""
        words = split_cue_words(text)
        for key in self._closing_keys.intersection(words):
            if any(map(f" {' '.join(words)} ".__contains__, self._closings[key])):
                return True
        return not text.isascii() and self._unspaced_closing.search(text) is not None
