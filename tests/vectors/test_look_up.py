"""Word lookup in a table: exact matches, repair and segmentation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clwe_spacy.vectors.aligned import ALIAS_MATCH, EXACT_MATCH, NO_MATCH, REPAIRED_MATCH, AlignedTable
from clwe_spacy.vectors.quantisation import StoredVectors
from clwe_spacy.vectors.space import get_shared_space
from clwe_spacy.vectors.table import UNKNOWN_ROW, Vocabulary, l2_normalize

NAMES = [
    "gut",
    "Haus",
    "schlecht",
    "love",
    "terrible",
    "très",
    "gefällt",
    "typical",
    "Lieferung",
    "Zeit",
    "Geschmack",
    "freundlich",
    "losen",
    "GUT",
    "USA",
]


def build_table(names, aliases=None):
    matrix = l2_normalize(np.random.default_rng(0).normal(size=(len(names), 6)).astype(np.float32))
    return AlignedTable.build(Vocabulary(names, aliases), matrix, None, [], quantise=True)


TABLE = build_table(NAMES, {"Hütte": 1})
BUNDLED_SPACE = get_shared_space(None)
WORD_VARIETY = [
    *("gut", "Gut", "GUT", "USA", "guuut", "sooo", "Hütte", "Hu\u0308tte", "schlect", "xyzzy", "", "\ud800", "!"),
    *("Işık", "İyi", "ISIK", "kitaplarımızdan", "كتاب", "والكتاب", "أحمد"),
]
spellings = st.text("aAbBßéΣ'’\u0301", min_size=1, max_size=3)


@given(st.lists(spellings, min_size=2, max_size=30, unique=True), st.lists(spellings, max_size=30))
def test_trie_lookup_matches_vocabulary(known, queries):
    names, aliases = known[::2], known[1::2]
    vocabulary = Vocabulary(names, {word: row for row, word in enumerate(aliases)})
    table = build_table(names, vocabulary.aliases)
    words = [word for word in known + queries if not word.isupper() and (word in known or "ß" not in word)]
    assert table.find_all(words, repair=False).tolist() == list(map(vocabulary.find, words))
    assert table.words == names


def test_find_reports_kind_of_match():
    rows, matches = zip(*map(TABLE.find, ["haus", "HÜTTE", "schlect", "xyzzy", "GUT", "USA", "\ud800"]), strict=True)
    assert rows == (1, 1, 2, UNKNOWN_ROW, 0, 14, UNKNOWN_ROW)
    assert matches == (EXACT_MATCH, ALIAS_MATCH, REPAIRED_MATCH, NO_MATCH, EXACT_MATCH, EXACT_MATCH, NO_MATCH)


def test_find_all_can_disable_repair():
    assert TABLE.find_all(["schlect"], repair=False) == UNKNOWN_ROW


def test_find_all_accepts_empty_list():
    assert not len(TABLE.find_all([]))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("looove", "love"),
        ("terrrrible", "terrible"),
        ("terible", "terrible"),
        ("terribel", "terrible"),
        ("etrrible", "terrible"),
        ("terrinle", "terrible"),
        ("TRES", "très"),
        ("gefaellt", "gefällt"),
        ("ｌｏｖｅ", "love"),
        ("Lieferungen", "Lieferung"),
        ("Lieferungszeit", "Zeit"),
        ("atypical", None),
        ("unfreundlich", None),
        ("geschmacklos", None),
        ("geschmacklosen", None),
        ("live", None),
        ("terrible" * 10_000, None),
    ],
    ids=lambda word: str(word)[:20],
)
def test_repair_finds_intended_word_and_never_its_antonym(typed, expected):
    assert TABLE.find_all([typed]).tolist() == [NAMES.index(expected) if expected else UNKNOWN_ROW]


@given(st.lists(st.text(max_size=12) | st.text("gutlove\u0301ﬁ", max_size=12), max_size=8))
def test_find_returns_valid_row_or_no_match(words):
    for row, match in map(TABLE.find, words):
        assert row == UNKNOWN_ROW if match == NO_MATCH else 0 <= row < len(TABLE)


@pytest.mark.parametrize("lang", ["de", "tr", "ar"])
@given(st.lists(st.sampled_from(WORD_VARIETY), max_size=8), st.booleans())
def test_find_matches_equals_find(lang, words, repair):
    table = BUNDLED_SPACE[lang]
    assert list(zip(*table.find_matches(words, repair), strict=True)) == [table.find(word, repair) for word in words]


def test_segment_selects_likeliest_words_and_keeps_unknown_runs():
    table = build_table(["好", "好き", "猫", "が", "배송", "이", "Tom"])
    assert table.segment("Tomatoは猫が好き犬犬") == ["Tomato", "は", "猫", "が", "好き", "犬犬"]
    assert table.segment("배송이") == ["배송", "이"] and table.segment("Tomate") == ["Tomate"]


def test_segment_prefers_frequent_words_to_rare_long_word():
    table = build_table(["あり", "ませ", "ん", *map(str, range(500)), "せ"], {"ありま": 9})
    assert table.segment("ありません") == ["あり", "ませ", "ん"]


def test_repair_prefers_likelier_error():
    table = build_table(["so", "unless", "good", "useless", "durch", "furchtbar"], {"goood": 0, "fruchbar": 4})
    assert table.find_all(["goood", "usless", "furchbar", "fruchabr"]).tolist() == [2, 3, 5, 4]


def test_vectors_match_rows_of_matrix():
    table, rows = build_table(NAMES), np.array([3, UNKNOWN_ROW, 3, 0])
    vectors = table.vectors(rows)
    np.testing.assert_array_equal(vectors, table.matrix[rows] * (rows >= 0)[:, None])


def test_product_quantised_row_concatenates_subvectors():
    codebook = np.arange(2 * 256 * 2, dtype=np.float16).reshape(2, 256, 2)
    decoder = StoredVectors({"vectors.npy": np.array([[1, 255], [0, 0]], dtype=np.uint8), "codebook.npy": codebook})
    np.testing.assert_allclose(decoder.decode(np.array([0])), l2_normalize(np.array([[2.0, 3, 1022, 1023]])), rtol=1e-6)
