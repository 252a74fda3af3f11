import pytest
from hypothesis import given
from hypothesis import strategies as st

from clwe_spacy.text.tokenization import find_word_spans, split_chunk, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("L'ami n’est pas là aujourd'hui, dit-il.", "L' ami n’ est pas là aujourd'hui , dit-il ."),
        ("I can't, it's John's; DON'T!", "I ca n't , it 's John 's ; DO N'T !"),
        ("dell'anno, jusqu'à 3,5 10:30", "dell' anno , jusqu' à 3,5 10:30"),
        ("super:) bof :-((( <3 ^^ (ok) Note:Das", "super :) bof :-((( <3 ^^ ( ok ) Note : Das"),
        ("top👍🏽👍❤️ 👨‍👩‍👧🇫🇷", "top 👍🏽 👍 ❤️ 👨‍👩‍👧 🇫🇷"),
        (
            "@anna #toll https://a.example/b?c=1 a.b@c.example...",
            "@anna # toll https://a.example/b?c=1 a.b@c.example ...",
        ),
        ("e\u0301te\u0301 हिन्दी", "e\u0301te\u0301 हिन्दी"),
        ("映画は良かった。2回見た", "映画は良かった 。 2 回見た"),
    ],
)
def test_split_words_yields_expected_tokens(text, words):
    assert split_words(text) == words.split()


TEXTS = st.text("ab n't l-:) .,3@\n\u0301é😀D")


@given(TEXTS)
def test_split_chunk_agrees_with_split_words(text):
    assert split_words(text) == [word for chunk in text.split() for word in split_chunk(chunk)]


@given(TEXTS)
def test_find_word_spans_agrees_with_split_words(text):
    assert split_words(text) == [text[start:end] for start, end in find_word_spans(text)]


@given(TEXTS)
def test_split_words_keeps_every_visible_character(text):
    assert "".join(split_words(text)) == "".join(text.split())


def test_split_words_drops_direction_marks():
    assert split_words("\u202bלא \u2067טעים\u2069\u202c") == ["לא", "טעים"]
