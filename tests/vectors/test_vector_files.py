import gzip
import json
import pickle
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from clwe_spacy import ClweError, ClweWarning, Space, align, read_dictionary, read_vectors
from clwe_spacy.core import limits
from clwe_spacy.vectors import text_format

CASES = Path(__file__).parents[1] / "cases"
VECTOR_CASES = json.loads((CASES / "vec" / "expected.json").read_text(encoding="utf-8"))
DICTIONARY_CASES = json.loads((CASES / "dict" / "expected.json").read_text(encoding="utf-8"))
ERRORS = {
    "dim_wrong.vec": "line 2: expected 4 values, found 3",
    "truncated_last_line.vec": "line 4: expected 3 values, found 2",
    "extra_value.vec": "line 3: expected 3 values, found 4",
    "nan.vec": "line 3: a value is NaN",
    "decimal_comma.vec": "line 3: '0,4' is not a number",
    "bad_utf8.vec": "line 3: the word is not UTF-8",
    "truncated.vec.gz": "truncated",
    "fasttext_magic.bin": "fastText model .* .vec",
    "error_page.vec": "is XML or HTML",
    "empty.vec": "empty",
}
WARNINGS = {
    "empty_word.vec": "line 3",
    "duplicate.vec": "1 duplicate",
    "count_high.vec": "says 5",
    "zero.vec": "zero vector",
    "multiword_space.txt": "line 2",
    "one_column.txt": "line 2",
}


def read_and_check_warnings(reader, path):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = reader(path)
    messages = " ".join(str(warning.message) for warning in caught if warning.category is ClweWarning)
    assert WARNINGS[path.name] in messages if path.name in WARNINGS else not messages
    return result


@pytest.mark.parametrize("name", VECTOR_CASES)
def test_read_vectors_matches_expected_case(name):
    expected, path = VECTOR_CASES[name]["vectors"], CASES / "vec" / name
    if expected is None:
        with pytest.raises(ClweError, match=ERRORS[name]):
            read_vectors(path)
    else:
        vectors = read_and_check_warnings(read_vectors, path)
        assert vectors.words == list(expected)
        np.testing.assert_allclose(vectors.matrix, list(expected.values()), rtol=1e-6)


@pytest.mark.parametrize("name", ["nan.vec", "bad_utf8.vec", "decimal_comma.vec"])
def test_lenient_reading_drops_and_reports_the_line(name):
    with pytest.warns(ClweWarning) as caught:
        assert read_vectors(CASES / "vec" / name, lenient=True).words == ["haus", "süß"]
    assert "line 3" in str(caught[0].message)


@pytest.mark.parametrize("name", sorted(DICTIONARY_CASES.keys() - {"empty.txt", "latin1.txt"}))
def test_read_dictionary_matches_expected_case(name):
    pairs = read_and_check_warnings(read_dictionary, CASES / "dict" / name)
    assert pairs == [tuple(pair) for pair in DICTIONARY_CASES[name]["pairs"]]


def test_read_dictionary_decodes_latin1():
    assert read_dictionary(CASES / "dict" / "latin1.txt") == [("süß", "sweet")]


def test_read_dictionary_rejects_empty_file():
    with pytest.raises(ClweError, match="no pairs"):
        read_dictionary(CASES / "dict" / "empty.txt")


@pytest.mark.parametrize(
    "text",
    [
        "haus,house\neis,ice cream\n",
        '"haus"\t"house"\tnoun\neis\tice cream\tnoun',
        '"haus";"house"\r\n;\r\n"eis";"ice cream"\r\n',
    ],
)
def test_read_dictionary_accepts_spreadsheet_exports(tmp_path, text):
    (tmp_path / "pairs.csv").write_bytes(text.encode())
    assert read_dictionary(tmp_path / "pairs.csv") == [("haus", "house"), ("eis", "ice cream")]


def test_vocabulary_finds_exact_spelling_first():
    vocabulary = read_vectors(CASES / "vec" / "nfd.vec").vocabulary
    assert [vocabulary.find(word) for word in vocabulary.words] == [0, 1, 2]


def test_vocabulary_falls_back_to_nfc_and_other_cases():
    vocabulary = read_vectors(CASES / "vec" / "plain.vec").vocabulary
    assert [vocabulary.find(word) for word in ("su\u0308ß", "HAUS", "baum", "nichts")] == [2, 0, 1, -1]


@pytest.mark.parametrize("limit", [None, 1, 700, 5000])
def test_block_size_and_limit_do_not_change_rows(toy, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(text_format, "_BLOCK_BYTES", 5000)
    vectors, expected = read_vectors(toy.write("de", tmp_path), limit=limit), toy.vectors("de")
    assert vectors.words == expected.words[:limit]
    np.testing.assert_allclose(vectors.matrix, expected.matrix[:limit], rtol=1e-6)


def test_error_in_later_block_reports_line_number(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(text_format, "_BLOCK_BYTES", 5000)
    lines = (path := toy.write("de", tmp_path)).read_text().splitlines()
    lines[899] += " 1.0"
    path.write_text("\n".join(lines))
    with pytest.raises(ClweError, match="line 900:"):
        read_vectors(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"3 99999999\nhaus 1\n", "at most"),
        (b"999999999999 3\nhaus 1 2 3\n", "at most"),
        (gzip.compress(b"1 3\n" + b"x" * (3 * limits.MAX_LINE_BYTES), 1), "line is longer"),
        (gzip.compress(b"haus 1 2 3\n" * 2_000_000), "unpacks to over"),
    ],
    ids=["dimensions", "words", "line", "decompression"],
)
def test_read_vectors_enforces_limits(tmp_path, content, message):
    (tmp_path / "big.vec").write_bytes(content)
    with pytest.raises(ClweError, match=message):
        read_vectors(tmp_path / "big.vec")


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["plain.vec", "no_header.vec", "word2vec.bin", "plain.vec.gz"]),
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 4), st.binary(max_size=4)), max_size=4),
)
def test_corrupted_file_gives_finite_vectors_or_clwe_error(tmp_path_factory, name, edits):
    data = bytearray((CASES / "vec" / name).read_bytes())
    for offset, length, replacement in edits:
        data[offset : offset + length] = replacement
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(data)
    try:
        vectors = read_vectors(path)
    except ClweError:
        assert data != (CASES / "vec" / name).read_bytes()
    else:
        assert len(vectors.words) == len(vectors.matrix) and np.isfinite(vectors.matrix).all()


def test_pipeline_rows_are_named_by_first_key(tmp_path):
    nlp = spacy.blank("de")
    nlp.vocab.set_vector("Haus", np.array([1.0, 0.0]))
    nlp.vocab.set_vector("Baum", np.array([0.0, 1.0]))
    nlp.vocab.vectors.add(nlp.vocab.strings.add("Hütte"), row=0)
    nlp.to_disk(tmp_path / "with")
    vectors = read_vectors(tmp_path / "with")
    assert (vectors.words, vectors.vocabulary.find("Hütte")) == (["Haus", "Baum"], 0)


def test_pipeline_without_vectors_is_rejected(tmp_path):
    spacy.blank("de").to_disk(tmp_path / "without")
    with pytest.raises(ClweError, match="_md or _lg"):
        read_vectors(tmp_path / "without")


def test_missing_pipeline_error_names_download_command():
    with pytest.raises(ClweError, match="spacy download"):
        read_vectors("xx_not_installed_md")


@pytest.mark.parametrize(
    ("name", "shape", "words_checksum", "weighted_mean"),
    [
        ("crime-and-punishment.vec", (291, 5), 3187392778, 26.744202417),
        ("euclidean_vectors.bin", (2747, 10), 4112189266, 1011.033709185),
        ("test_glove.txt", (76, 50), 3524335064, 39.622901460),
    ],
)
def test_real_files_read_as_in_gensim(data, name, shape, words_checksum, weighted_mean):
    """The expected values are from gensim 4.4. Each value is weighted by its index, so that the order matters."""
    vectors = read_vectors(data / "vector-formats" / name)
    assert (vectors.matrix.shape, zlib.crc32(" ".join(vectors.words).encode())) == (shape, words_checksum)
    assert (vectors.matrix.ravel() * np.arange(vectors.matrix.size)).mean() == pytest.approx(weighted_mean)


def test_fasttext_model_matches_its_vec_file(data):
    model_path, vec_path = (data / "vector-formats" / f"crime-and-punishment.{suffix}" for suffix in ("bin", "vec"))
    vectors, expected = read_vectors(model_path, limit=250), read_vectors(vec_path, limit=250)
    assert vectors.words == expected.words and not "".join(vectors.words).isascii()
    np.testing.assert_allclose(vectors.matrix, expected.matrix, atol=1e-5)


@pytest.fixture
def fasttext_bytes(data):
    return (data / "vector-formats" / "crime-and-punishment.bin").read_bytes()


@pytest.mark.parametrize("length", [50, 100, 3000, 8000])
def test_truncated_fasttext_model_is_rejected(fasttext_bytes, tmp_path, length):
    (path := tmp_path / "model.bin").write_bytes(fasttext_bytes[:length])
    with pytest.raises(ClweError, match="incomplete"):
        read_vectors(path)


def test_fasttext_model_with_duplicate_word_is_rejected(fasttext_bytes, tmp_path):
    (path := tmp_path / "model.bin").write_bytes(fasttext_bytes.replace(b"and\0", b"the\0", 1))
    with pytest.raises(ClweError, match="twice"):
        read_vectors(path)


def test_fasttext_model_with_corrupted_header_is_read_or_rejected(fasttext_bytes, tmp_path):
    shapes = set()
    for offset in range(4, 92, 4):  # each integer of the header
        for value in (0, 2**31 - 1, -1):
            path, field = tmp_path / f"{offset}{value}.bin", value.to_bytes(4, "little", signed=True)
            path.write_bytes(fasttext_bytes[:offset] + field + fasttext_bytes[offset + 4 :])
            with suppress(ClweError):
                shapes.add(read_vectors(path).matrix.shape)
    assert shapes == {(291, 5)}


def test_subwords_give_unknown_words_a_vector(data, tmp_path):
    model = data / "vector-formats" / "crime-and-punishment.bin"
    align({"en": model}, tmp_path / "space")
    assert not Space(tmp_path / "space").vectors(["landladyship"], "en").any()
    vector = Space(tmp_path / "space", subwords={"en": model}).vectors(["landladyship"], "en")
    assert np.linalg.norm(vector) == pytest.approx(1)


def test_gzipped_fasttext_model_matches_uncompressed_model(data, tmp_path):
    model = data / "vector-formats" / "crime-and-punishment.bin"
    (gzip_path := tmp_path / "model.bin.gz").write_bytes(gzip.compress(model.read_bytes(), 1))
    np.testing.assert_array_equal(read_vectors(gzip_path).matrix, read_vectors(model).matrix)


def test_truncated_gzipped_fasttext_model_is_rejected(fasttext_bytes, tmp_path):
    (gzip_path := tmp_path / "model.bin.gz").write_bytes(gzip.compress(fasttext_bytes, 1)[:-100])
    with pytest.raises(ClweError, match="truncated"):
        read_vectors(gzip_path)


@pytest.mark.parametrize("read", [read_vectors, read_dictionary])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps({"index_to_key": ["a"]}, protocol=4), "pickle.*save_word2vec_format"),
        (b'\xef\xbb\xbf<?xml version="1.0" encoding="UTF-8"?>\n<Error><Code>Denied</Code></Error>\n', "this is XML"),
        (b"PK\x03\x04\x14\0", "zip archive"),
    ],
    ids=["pickle", "xml", "zip"],
)
def test_unsupported_format_is_named_in_error(tmp_path, read, pack, content, message):
    (tmp_path / "words.txt").write_bytes(pack(content))
    with pytest.raises(ClweError, match=message):
        read(tmp_path / "words.txt")


def test_floret_table_is_read_for_most_frequent_words(tmp_path):
    nlp, data = spacy.blank("sv"), np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
    nlp.vocab.vectors = spacy.vectors.Vectors(strings=nlp.vocab.strings, data=data, mode="floret", minn=2, maxn=3)
    nlp.to_disk(tmp_path)
    vectors = read_vectors(tmp_path, limit=50)
    assert len(vectors.words) == 50 and "och" in vectors.words
    np.testing.assert_allclose(vectors.matrix, [nlp.vocab[word].vector for word in vectors.words], atol=1e-6)


@pytest.mark.parametrize("end", ["\n", " \n", "\r\n", " \r\n"])
def test_well_formed_file_is_parsed_by_arrow(tmp_path, monkeypatch, end):
    monkeypatch.delattr(text_format, "_parse_by_line")
    words = ['"', '"so"', "#", "NA", "null", "a\\", "süß"]
    (tmp_path / "de.vec").write_bytes(("7 2\n" + "".join(f"{word} 0.5 -1e-2{end}" for word in words)).encode())
    vectors = read_vectors(tmp_path / "de.vec")
    assert vectors.words == words
    np.testing.assert_allclose(vectors.matrix, [[0.5, -0.01]] * 7)
