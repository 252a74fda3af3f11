import pytest

from clwe_spacy.storage.training_sets import add_training_set, find_training_sets, hash_texts

TEXTS = [*(f"Order {number} is late." for number in range(11)), "My PIN is 4821"]
FILES = add_training_set({}, hash_texts(TEXTS))


def test_whole_set_matches_in_any_order_case_and_spacing():
    texts = [f" {text.upper()}" for text in reversed(TEXTS * 2)]
    assert find_training_sets(FILES, texts).all()


def test_whole_set_matches_between_other_texts():
    assert find_training_sets(FILES, ["Before.", *TEXTS, "After."]).tolist() == [False, *[True] * len(TEXTS), False]


@pytest.mark.parametrize(
    "texts",
    [[], TEXTS[-1:], TEXTS[1:], [f"My PIN is {number:04}" for number in range(10_000)]],
    ids=["no text", "one text", "all but one", "guesses"],
)
def test_part_of_set_does_not_match(texts):
    assert not find_training_sets(FILES, texts).any()


def test_small_set_gets_no_fingerprint():
    assert add_training_set({}, hash_texts(TEXTS[:9] * 2)) == {}


def test_second_set_keeps_first_fingerprint():
    files = add_training_set(FILES, hash_texts([text[::-1] for text in TEXTS]))
    assert find_training_sets(files, TEXTS + [text[::-1] for text in TEXTS]).all()
