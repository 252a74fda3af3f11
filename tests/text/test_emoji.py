import pytest

from clwe_spacy.text.emoji import get_emoji_gloss


@pytest.mark.parametrize(
    ("tokens", "word"),
    [
        ("👍 👍🏽", "good"),
        ("❤ ❤️ 😍 <3 <333", "love"),
        (":) :-) :))) (-: ^^ ^_^ ^___^ 😂 :D :-D xD XDDD", "happy"),
        (":( :-(( :'( :’-( 💔 T_T ㅠㅠ", "sad"),
        ("🤦‍♀️ -_- :-/", "annoyed"),
        ("🍕", "pizza"),
        ("🇫🇷", "flag"),
    ],
)
def test_get_emoji_gloss_contains_expected_word(tokens, word):
    assert [token for token in tokens.split() if word not in get_emoji_gloss(token)] == []


@pytest.mark.parametrize("token", ["", "good", "好", "3", ":", ")", "-", "...", "©", "€", "•", "■", "10:30", "^"])
def test_get_emoji_gloss_is_empty_for_other_tokens(token):
    assert get_emoji_gloss(token) == []
