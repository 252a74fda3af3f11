import pickle

import numpy as np
import pytest

from clwe_spacy import Space
from clwe_spacy.vectors.aligned import AlignedTable
from clwe_spacy.vectors.blends import encode_blends
from clwe_spacy.vectors.quantisation import quantise_globally
from clwe_spacy.vectors.space import BLEND_OF
from clwe_spacy.vectors.table import UNKNOWN_ROW, Vocabulary, l2_normalize


def build_table(matrix):
    return AlignedTable.build(Vocabulary([f"w{row}" for row in range(len(matrix))]), matrix, None, [], quantise=False)


@pytest.fixture(scope="module")
def expected_and_space(tmp_path_factory):
    rng = np.random.default_rng(0)
    anchors = l2_normalize(rng.normal(size=(400, 300)).astype(np.float32))
    expected = l2_normalize((anchors[rng.integers(400, size=(600, 3))] * np.float32([[1], [0.6], [0.4]])).sum(axis=1))
    expected[::2] *= 0.6
    table = build_table(expected)
    table.files.update(encode_blends(expected, anchors, 3))
    directory = tmp_path_factory.mktemp("blends") / "space"
    Space.from_tables({"en": build_table(anchors), "tr": table}, {"en": {}, "tr": {BLEND_OF: "en"}}).save(directory)
    return expected, Space(directory)


def test_blends_recover_sparse_rows(expected_and_space):
    expected, space = expected_and_space
    vectors = l2_normalize(space["tr"].vectors(np.arange(len(expected))))
    assert (vectors * l2_normalize(expected)).sum(axis=1).min() > 0.999


def test_blends_preserve_row_lengths(expected_and_space):
    expected, space = expected_and_space
    norms = np.linalg.norm(space["tr"].vectors(np.arange(len(expected))), axis=1)
    np.testing.assert_allclose(norms, np.linalg.norm(expected, axis=1), atol=0.03)


def test_space_vectors_are_normalized(expected_and_space):
    np.testing.assert_allclose(np.linalg.norm(expected_and_space[1].vectors(["w0", "w1"], "tr"), axis=1), 1, rtol=1e-5)


def test_blended_row_is_independent_of_its_batch(expected_and_space):
    table = expected_and_space[1]["tr"]
    np.testing.assert_array_equal(table.vectors(np.array([7]))[0], table.vectors(np.arange(100))[7])


def test_blended_table_returns_zero_for_unknown_words(expected_and_space):
    assert not expected_and_space[1]["tr"].vectors(np.array([UNKNOWN_ROW])).any()


def test_blended_table_survives_pickling(expected_and_space):
    table, rows = expected_and_space[1]["tr"], np.arange(5)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(table)).vectors(rows), table.vectors(rows))


def test_int8_codebook_keeps_the_coordinates():
    table, rows = Space()["fr"], np.arange(200)
    compact = AlignedTable({**table.files, "codebook.npy": quantise_globally(table.files["codebook.npy"])})
    assert (compact.vectors(rows) * table.vectors(rows)).sum(axis=1).min() > 0.9995
