"""Classifies the description inside a transcriber's bracket, using the word lists in `laughter.toml`."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from unicodedata import normalize

from clwe_spacy.text.normalisation import fold_script_variants

# `\w` excludes combining marks: Hebrew and Arabic vowel signs, and those of the Indic scripts.
_WORD = re.compile(r"[^\W\d_](?:[^\W\d_]|[\u0307\u0591-\u05bd\u05c1\u05c2\u064b-\u0652\u0900-\u0963\u0980-\u0dff])*")
_SMILE = "微笑"  # contains the character for laughter
_MAX_AMBIGUOUS_WORD_COUNT = 2  # in a longer bracket, an ambiguous word needs a subject before it


@cache
def _load_word_lists() -> dict[str, str]:
    lists = tomllib.loads(Path(__file__).with_name("laughter.toml").read_text(encoding="utf-8"))
    return {name: " ".join(value.values()) if isinstance(value, dict) else value for name, value in lists.items()}


@cache
def _compile_word_list(list_name: str) -> re.Pattern[str]:
    entries = map(fold_script_variants, _load_word_lists()[list_name].split())
    return re.compile("|".join(entries).replace("*", ".*"))


def split_words(text: str) -> list[str]:
    """Return the alphabetic words of `text`, normalised like the entries of the word lists."""
    return list(map(fold_script_variants, _WORD.findall(normalize("NFC", text).lower())))


def is_listed(word: str, list_name: str) -> bool:
    """Return whether the normalised `word` matches an entry of the list `list_name` in `laughter.toml`."""
    return bool(_compile_word_list(list_name).fullmatch(word))


@lru_cache(maxsize=4096)
def has_listed_word(text: str, list_name: str) -> bool:
    """Return whether any word of `text` matches an entry of the list `list_name` in `laughter.toml`."""
    return any(map(_compile_word_list(list_name).fullmatch, split_words(text)))


@lru_cache(maxsize=4096)
def describes_laughter(description: str, user_words: frozenset[str] = frozenset()) -> bool:
    """Return whether `description` describes a laugh. `user_words` are additional laughter words."""
    words = split_words(description)
    starts_with_name = description.lstrip("([{<* ")[:1].isupper()
    for index, word in enumerate(words):
        previous_word = words[index - 1] if index else ""
        if is_listed(previous_word, "denials"):
            continue
        if word in user_words or is_listed(word, "words"):
            return True
        if is_listed(word, "ambiguous"):
            has_subject = is_listed(previous_word, "subjects") or (index == 1 and starts_with_name)
            if has_subject or len(words) <= _MAX_AMBIGUOUS_WORD_COUNT:
                return True
    return bool(_compile_word_list("parts").search(description.replace(_SMILE, "")))
