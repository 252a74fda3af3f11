"""The gloss and the key words of a text."""

import numpy as np
import pytest

from clwe_spacy import Space
from clwe_spacy.reviewing.explanation import find_gloss_spans, find_key_words, gloss_words


def test_gloss_prefers_frequent_words_and_skips_unknown_ones():
    assert gloss_words(Space(), ["auf", "Passwort", "xqzzvk"], "de", "en") == ["on", "password", None]


def test_gloss_repairs_misspellings_and_leaves_numbers():
    assert gloss_words(Space(), ["Passwrot", "37"], "de", "en") == ["password", None]


@pytest.mark.parametrize(
    ("lang", "text", "expected_words"),
    [
        ("zh", "我忘记密码。", ["我", "忘记", "密码"]),
        ("vi", "Học sinh ăn.", ["Học sinh", "ăn"]),
        ("et", "Tellimus 37!", ["Tellimus", "37"]),
        ("de", "?!", []),
    ],
)
def test_gloss_spans_are_the_words_of_the_language(lang, text, expected_words):
    assert [text[start:end] for start, end in find_gloss_spans(Space(), text, lang)] == expected_words


def test_gloss_is_empty_for_a_language_outside_the_space():
    assert gloss_words(Space(), ["tellimus"], "et", "en") == [None]


def test_key_words_are_those_whose_deletion_lowers_the_logit():
    text = "Late, late parcel, thanks"

    def compute_logits(texts):
        return np.array([2 * ("late" in text.lower()) + ("parcel" in text) - ("thanks" in text) for text in texts])

    assert find_key_words(text, find_gloss_spans(Space(), text, "en"), compute_logits) == [0, 2]
