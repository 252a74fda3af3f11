"""The words of customer_words.txt. Each gets a row that is close to those of its English gloss."""

from functools import cache
from os.path import commonprefix
from pathlib import Path

MAX_REPLACED_LETTERS = 2  # at the end of a listed word, that an inflected form may change
MIN_SHARED_PREFIX_LENGTH = 4
MAX_ENDING_LENGTH = 4  # that an inflected form may add
DISTINCTIVE_PREFIX_LENGTH = 7  # a shared prefix this long identifies a form even where the stemmer does not


@cache
def read_customer_words(lang: str) -> dict[str, tuple[str, ...]]:
    """Return the English gloss of each listed word of `lang`, by its lowercase spelling."""
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    glosses, gloss = {}, ()
    for line in lines:
        for code, *words in map(str.split, line.split("|") if line and not line.startswith("#") else []):
            gloss = tuple(words) if code == "en" else gloss
            if code == lang:
                glosses |= dict.fromkeys(map(str.lower, words), gloss)
    return glosses


def find_lemmas(stems: dict[str, str], lang: str) -> dict[str, str]:
    """Map each form of a listed word to that word. `stems` has the stem of every word of the vocabulary."""
    listed_words = [word for word in read_customer_words(lang) if word in stems]
    words_by_stem = {stems[word]: word for word in listed_words}
    words_by_prefix = {word[:DISTINCTIVE_PREFIX_LENGTH]: word for word in listed_words}
    lemmas = {}
    for word, stem in stems.items():
        if lemma := words_by_stem.get(stem) or words_by_prefix.get(word[:DISTINCTIVE_PREFIX_LENGTH]):
            shared_length = len(commonprefix([word, lemma]))
            min_length = max(len(lemma) - MAX_REPLACED_LETTERS, MIN_SHARED_PREFIX_LENGTH)
            if shared_length >= min_length and len(word) - shared_length <= MAX_ENDING_LENGTH:
                lemmas[word] = lemma
    return lemmas | dict(zip(listed_words, listed_words, strict=True))
