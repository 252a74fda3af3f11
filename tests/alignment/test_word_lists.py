from itertools import product
from zlib import crc32

import numpy as np
import pytest

from clwe_spacy import ClweError, Space, align
from clwe_spacy.alignment import teacher
from clwe_spacy.alignment.teacher import Teacher
from clwe_spacy.alignment.teacher_tables import TeacherProjection
from clwe_spacy.alignment.word_lists import read_words, select_words
from clwe_spacy.cli.main import main
from clwe_spacy.vectors.frequency import list_frequent_words

pytest.importorskip("Stemmer")

LATIN, GREEK = "abcdefghijklmnopqrstuvwxyz", "αβγδεζηθικλμνξοπρϛτυφχψωϝϟ"
ENGLISH = [word for word in list_frequent_words("en", 400, "small") if word.isascii() and word.isalpha()]
FILLER_WORDS = list(map("".join, product("bfghjpqvw", repeat=3)))[:500]  # distinct stems, which rank first


def encipher(word):
    return word.translate(str.maketrans(LATIN, GREEK))


class CipherEncoder:
    """Gives an English word and its enciphered form the same random vector."""

    def __init__(self, name):
        pass

    def encode(self, words):
        seeds = [crc32(encipher(word.lower()).encode()) for word in words]
        return np.array([np.random.default_rng(seed).normal(size=128) for seed in seeds])


@pytest.fixture(autouse=True)
def use_cipher_encoder(monkeypatch):
    monkeypatch.setattr(teacher, "WordEncoder", CipherEncoder)


@pytest.fixture
def write_lines(tmp_path):
    def write(lines):
        (path := tmp_path / "words.txt").write_text("\n".join(lines), encoding="utf-8")
        return path

    return write


def test_command_adds_a_language_from_a_word_list(write_lines, tmp_path):
    source = f"eo={write_lines(map(encipher, ENGLISH))}"
    main(["align", "--words-from", source, "--extend", "bundled", "--set", "anchors=600", "-o", str(tmp_path / "out")])
    space = Space(tmp_path / "out")
    assert (space.stored_languages, space.notes["eo"]["verdict"]) == (["eo"], "good")
    assert space.translate(encipher("house"), "eo", "en")[encipher("house")][0][0] == "house"


def test_align_fails_for_words_that_the_teacher_does_not_know(write_lines, tmp_path):
    path = write_lines(f"{encipher(word)}ж" for word in ENGLISH)
    with pytest.raises(ClweError, match="eo table failed"):
        align({}, tmp_path / "out", words_from={"eo": path}, extend="bundled", settings={"anchors": 600})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs extend"),
        ({"extend": "bundled", "method": "cca"}, "cannot be combined"),
        ({"extend": "bundled", "rows": 5}, "at least 100, got 5"),
    ],
)
def test_align_rejects_invalid_options_with_words_from(write_lines, options, message):
    with pytest.raises(ClweError, match=message):
        align({}, words_from={"eo": write_lines(ENGLISH)}, **options)


def test_read_words_counts_plain_text(write_lines):
    path = write_lines([" ".join(ENGLISH), "Zebra, zebra; ZEBRA! 12 12 12 12"])
    assert read_words(path, "eo") == ["zebra", *ENGLISH]


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_read_words_orders_a_list_by_its_counts(write_lines, separator):
    path = write_lines(f"{word}{separator}{count}" for count, word in enumerate(ENGLISH, 1))
    assert read_words(path, "eo") == ENGLISH[::-1]


def test_read_words_orders_an_alphabetical_list_by_known_frequencies(write_lines):
    assert read_words(write_lines(sorted(ENGLISH)), "en") == ENGLISH


def test_read_words_rejects_too_few_words(write_lines):
    with pytest.raises(ClweError, match="at least 100 distinct words, got 2"):
        read_words(write_lines(["one two"]), "eo")


def test_select_words_aliases_rare_forms_to_their_stem():
    selection = select_words([*FILLER_WORDS, "kitap", "kitaplardan", "masa", "kalem"], "tr", len(FILLER_WORDS) + 2)
    assert set(selection.row_words) - set(FILLER_WORDS) == {"kitap", "masa"}
    assert selection.aliases == {"kitaplardan": "kitap"}


def test_select_words_ranks_stems_by_total_frequency():
    selection = select_words([*FILLER_WORDS, "masa", "kitap", "kitaplar"], "tr", len(FILLER_WORDS) + 1)
    assert "kitap" in selection.row_words and "masa" not in selection.row_words


def test_select_words_aliases_forms_with_clitics():
    selection = select_words([*FILLER_WORDS, "שולחן", "השולחן", "כיסא"], "he", len(FILLER_WORDS) + 2)
    assert selection.aliases == {"השולחן": "שולחן"}


def test_select_words_gives_required_words_a_row():
    selection = select_words([*FILLER_WORDS, "masa", "kalem"], "tr", len(FILLER_WORDS), {"kalem"})
    assert set(selection.row_words) - set(FILLER_WORDS) == {"kalem"}


def test_select_words_gives_frequent_forms_their_own_rows():
    card, energy, the_card = "بطاقة", "طاقة", "البطاقة"  # "card" looks like a clitic plus "energy"
    rare_words = [f"{word}{vowel}" for word in FILLER_WORDS for vowel in "aeio"]
    selection = select_words([*FILLER_WORDS, energy, card, *rare_words, the_card], "ar", 2000)
    assert {card, energy} <= set(selection.row_words) and selection.aliases[the_card] == card


def test_estimate_vectors_shortens_a_word_without_a_close_anchor():
    words = [*map(encipher, ENGLISH), "жжж"]
    vectors = TeacherProjection(Teacher("owner/model"), Space()["en"], 2000).estimate_vectors(words)
    norms = np.linalg.norm(vectors, axis=1)
    assert norms[ENGLISH.index("house")] == pytest.approx(1) and norms[-1] < 0.4


def test_teacher_reads_its_cache_without_loading_the_model(tmp_path, monkeypatch):
    expected = Teacher("owner/model", tmp_path).encode(["cat", "dog"])
    monkeypatch.setattr(teacher, "WordEncoder", None)
    np.testing.assert_array_equal(Teacher("owner/model", tmp_path).encode(["dog", "cat"]), expected[::-1])
