import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clwe_spacy.text.negation import BREAKER, FORWARD, PLAIN, compute_negation_mask, get_negators, get_role, get_roles

LANGUAGES = "ca da de el en es fi fr hr it ja ko lt mk nb nl pl pt ro sl sv zh"


def find_negated_words(lang, *texts):
    words = [word for text in texts for word in text.split()]
    segment_ids = np.repeat(np.arange(len(texts)), [len(text.split()) for text in texts])
    mask = compute_negation_mask(np.array([get_role(word, lang) for word in words], dtype=np.int8), segment_ids)
    return " ".join(word for word, is_negated in zip(words, mask, strict=True) if is_negated)


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", "it is not bad , really good", "not bad"),
        ("en", "i do n’t like it but she does", "n’t like it"),
        ("en", "i don't like it", "don't like it"),
        ("en", "not only good", "not"),
        ("en", 'not " fresh " :d lovely', 'not " fresh "'),
        ("en", "not happy 😡 awful", "not happy"),
        ("en", "without any real trouble it works", "without any real trouble"),
        ("fr", "je n' aime pas ce film", "n' aime pas ce film"),
        ("fr", "j' aime pas .", "j' aime pas"),
        ("fr", "très bon pas cher", "pas cher"),
        ("de", "gut , ich mag das neue design nicht", "ich mag das neue design nicht"),
        ("de", "das tolle essen war nicht teuer", "essen war nicht teuer"),
        ("sv", "jag gillar inte maten", "jag gillar inte maten"),
        ("ja", "美味しく ない です", "美味しく ない"),
        ("ko", "좋지 않았어요 정말", "좋지 않았어요"),
        ("zh", "我 不 喜欢 ， 太 贵", "不 喜欢"),
        ("he", "לא ־ טעים", "לא ־ טעים"),
        ("bn", "খাবার ভালো ছিলনা", "খাবার ভালো ছিলনা"),
        ("tr", "ama güzel diil", "güzel diil"),
        ("pl", "no dobrze", ""),
        ("cy", "not da", ""),
        ("en", "", ""),
    ],
)
def test_compute_negation_mask_marks_scope(lang, text, expected):
    assert find_negated_words(lang, text) == expected


def test_get_role_reads_words_of_several_syllables():
    assert get_roles(["không thể", "không gian", "tuy nhiên"], "vi") == [FORWARD, PLAIN, BREAKER]


def test_compute_negation_mask_stops_at_text_boundary():
    assert find_negated_words("de", "gut", "nicht", "toll") == "nicht"


@pytest.mark.parametrize("lang", LANGUAGES.split())
def test_get_negators_returns_lowercase_words(lang):
    assert get_negators(lang)
    assert all(word == word.lower() for word in get_negators(lang))


@pytest.mark.parametrize("lang", ["en", "fr", "ko", "ru", "ar", "tr"])
@given(data=st.data())
def test_get_roles_equals_get_role(lang, data):
    listed_words = st.sampled_from([*sorted(get_negators(lang)), "n’t", "않았어요", "ещё", "لَا", ":)", "!"])
    words = data.draw(st.lists(listed_words | st.text("noté\u0301ё않'.😀", min_size=1), max_size=6))
    assert get_roles(words, lang) == [get_role(word, lang) for word in words]


def test_get_role_reads_arabic_presentation_form():
    assert get_role("\ufefb", "ar") == FORWARD
    assert get_roles(["\ufefb"], "ar") == [FORWARD]
