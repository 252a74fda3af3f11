"""Compiles the laughter marks that the user passes as `laughter_marks`."""

import re
from functools import lru_cache

from clwe_spacy.core.errors import ClweError
from parsers.transcripts.descriptions import split_words

REGEX_PREFIX = "re:"

_OPENING_BRACKETS = "([{<（【［*"
_FIRST_CJK_CHARACTER = "\u3000"  # the scripts from this code point on do not separate words by spaces


@lru_cache(maxsize=16)
def compile_user_marks(marks: tuple[str, ...]) -> re.Pattern[str]:
    """Return a case-insensitive pattern for `marks`. `lol` matches only a whole word, and `@@` also matches `@@@`."""
    alternatives = [_build_pattern(mark) for mark in sorted(marks, key=len, reverse=True)]
    try:
        return re.compile("|".join(alternatives) or "(?!)", re.IGNORECASE)
    except re.error as error:
        message = f"laughter_marks contains an invalid regular expression ({error.msg}): {', '.join(marks)}"
        raise ClweError(message) from error


@lru_cache(maxsize=16)
def extract_bracketed_words(marks: tuple[str, ...]) -> frozenset[str]:
    """Return the word of each mark such as `[chwerthin]`. It denotes laughter inside any bracket."""
    word_lists = (split_words(mark) for mark in marks if mark[0] in _OPENING_BRACKETS)
    return frozenset(words[0] for words in word_lists if len(words) == 1)


def _build_pattern(mark: str) -> str:
    if mark.startswith(REGEX_PREFIX):
        return f"(?:{mark.removeprefix(REGEX_PREFIX)})"
    pattern = r"\s+".join(map(re.escape, mark.split())) + ("+" if len(set(mark)) == 1 else "")
    if not mark[0] == mark[-1] == "*":  # in *laughs*, the asterisks are brackets and not wildcards
        is_bracketed = mark[0] in _OPENING_BRACKETS and mark[0] != "*"
        pattern = pattern.replace(r"\*", r"[^][(){}<>]{0,40}" if is_bracketed else r"\w{0,40}")
    starts_word, ends_word = (edge.isalnum() and edge < _FIRST_CJK_CHARACTER for edge in (mark[0], mark[-1]))
    return r"(?<!\w)" * starts_word + pattern + r"(?!\w)" * ends_word
