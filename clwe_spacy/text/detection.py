"""Language probabilities from fastText's identifier of 176 languages (Joulin et al. 2016), and the samples it reads.

`text.resolver` combines them with word frequencies and the user's statement.
"""

import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

from clwe_spacy.text.segmentation import UNSPACED_RUN_PATTERN

_MODEL_PATH = Path(__file__).parents[1] / "bundled" / "detection" / "lid.176.ftz"

# A long text is sampled in evenly spaced windows, so that one title or quotation does not decide.
_WINDOW_CHARACTERS = 40
_QUICK_WINDOW_COUNT = 2  # enough for nearly all long texts
_FULL_WINDOW_COUNT = 8
_MAX_SAMPLED_CHARACTERS = 20_000  # the prefix that the full sample is drawn from

_WORDS_PER_CJK_CHARACTER = 0.6  # a Chinese or Japanese word has about 1.6 characters
_MIN_NON_LATIN_SHARE = 0.45  # of words; under a half, since other scripts quote Latin more often than the reverse

# Wikipedia's codes where they differ from ours, and varieties that the identifier cannot tell from the value.
_CANONICAL_CODES = {"als": "gsw", "bh": "bho", "bs": "hr", "no": "nb", "sh": "hr", "wuu": "zh", "yue": "zh"}

# Mentions, links, identifiers with digits, and code points that fastText rejects.
_NON_LINGUISTIC = re.compile(r"@[\w.]+|(?:http|www\.)\S*|^RT\b|(?a:\b[A-Za-z_]*+\d\w*+)|[\x00\ud800-\udfff]")
_NON_LINGUISTIC_CHARACTER = re.compile(r"[@0-9\x00\ud800-\udfff]")  # a cheap test before the pattern above
PROPER_NAME = re.compile(r" [A-Z][a-z][\w'-]*(?: (?:(?:of|the|to|and|in|a) )*[A-Z][\w'-]*)+")
_LOWERCASE_WORD = re.compile(r"\b[a-z]{2}")
_LETTER = re.compile(r"[^\W\d_]")
_CYRILLIC_LETTER = re.compile("[а-я]")
_LATIN_WORD = re.compile("[a-zß-öø-ɏḀ-ỿ]+")
_OTHER_ALPHABET_WORD = re.compile("[\u0370-\u1dff]{2,}")  # Greek to the Indic scripts; one letter is often a symbol
_NON_LATIN_CHARACTER = re.compile("[^\x00-\u036f\u1e00-\u3004]")


def get_canonical_code(lang: str) -> str:
    """Return the code under which the identifier reports `lang`."""
    return _CANONICAL_CODES.get(lang, lang)


@cache
def _load_model() -> Any:
    from underthesea_core import FastText

    return FastText.load(str(_MODEL_PATH))


@cache
def list_identifiable_languages() -> frozenset[str]:
    """Return the codes of all languages that the identifier can report."""
    return frozenset(map(get_canonical_code, _load_model().get_labels()))


def predict_probabilities(sample: str, max_languages: int) -> dict[str, float]:
    """Return the probabilities of the `max_languages` likeliest languages of `sample`, by code."""
    probabilities: dict[str, float] = {}
    for label, probability in _load_model().predict(sample, max_languages):
        lang = _CANONICAL_CODES.get(label, label)
        if lang in ("hr", "sr"):  # Croatian is never Cyrillic; in Latin script, only words tell the two apart
            lang = "sr" if _CYRILLIC_LETTER.search(sample) else "hr"
        probabilities[lang] = probabilities.get(lang, 0.0) + probability
    return probabilities


def extract_quick_sample(text: str) -> str:
    """Return about 80 lowercase characters of `text`, without links, identifiers and proper names."""
    return _remove_proper_names(_remove_non_linguistic(_join_windows(text, _QUICK_WINDOW_COUNT))).lower()


def extract_full_sample(text: str) -> str | None:
    """Return about 320 characters, as in `extract_quick_sample`; None if no letter is left of `text`."""
    text = _remove_non_linguistic(text[:_MAX_SAMPLED_CHARACTERS])
    if not (first_letter := _LETTER.search(text)):
        return None
    sample = _remove_proper_names(_join_windows(text, _FULL_WINDOW_COUNT))
    if not _LETTER.search(sample):  # every window fell on punctuation
        sample = text[first_letter.start() :][: _FULL_WINDOW_COUNT * _WINDOW_CHARACTERS]
    return sample.lower()


def select_dominant_script(sample: str) -> str:
    """Return the lowercase `sample` without its Latin words if other scripts dominate, or else without CJK runs."""
    if sample.isascii() or not _NON_LATIN_CHARACTER.search(sample):
        return sample
    without_latin, latin_count = _LATIN_WORD.subn(" ", sample)
    cjk_count = _WORDS_PER_CJK_CHARACTER * sum(map(len, UNSPACED_RUN_PATTERN.findall(sample)))
    alphabet_count = len(_OTHER_ALPHABET_WORD.findall(sample))
    if cjk_count + alphabet_count >= _MIN_NON_LATIN_SHARE * (cjk_count + alphabet_count + latin_count):
        sample = without_latin
        if cjk_count > alphabet_count:
            return sample
    return " ".join(UNSPACED_RUN_PATTERN.sub(" ", sample).split())


def _join_windows(text: str, window_count: int) -> str:
    """Join `window_count` windows of a long `text`, without the words that their edges cut."""
    if len(text) <= (window_count + 1) * _WINDOW_CHARACTERS:
        return text
    step = len(text) // window_count
    words = []
    for start in range((step - _WINDOW_CHARACTERS) // 2, step * window_count, step):
        window_words = text[start : start + _WINDOW_CHARACTERS].split()
        words += window_words[1:-1] or window_words
    return " ".join(words)


def _remove_non_linguistic(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    if _NON_LINGUISTIC_CHARACTER.search(text) or "http" in text or "www." in text or text.startswith("RT"):
        text = _NON_LINGUISTIC.sub(" ", text)
    return " ".join(text.split())


def _remove_proper_names(text: str) -> str:
    """Drop runs of capitalised words, as in "cerca il libro The Broken Window", unless they are the whole text."""
    remainder = PROPER_NAME.sub("", text)
    return remainder if _LOWERCASE_WORD.search(remainder) else text
