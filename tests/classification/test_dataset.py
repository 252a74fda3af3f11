import numpy as np
import pytest

from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.encoders import ENCODERS
from clwe_spacy.encoders.encoder import EncoderSpec

TARGETS = np.eye(3)[[0, 1] * 500 + [2]]


def build_dataset(texts, groups=None):
    encoder = ENCODERS["plain text"](EncoderSpec("plain text"), None)
    return Dataset.from_batch(encoder.encode(texts, [None] * len(texts)), TARGETS, groups)


@pytest.fixture(scope="module")
def is_held_out():
    """The split of a dataset in which each text occurs twice, and the last has a label of its own."""
    return build_dataset([str(row // 2) for row in range(1001)]).select_held_out(0.1, np.random.default_rng(0))


def test_held_out_split_keeps_equal_texts_together(is_held_out):
    assert is_held_out.sum() >= 100 and (is_held_out[:-1:2] == is_held_out[1::2]).all()


def test_held_out_split_excludes_the_only_text_of_a_label(is_held_out):
    assert not is_held_out[-1]


@pytest.mark.parametrize(("split", "size"), [(Dataset.select_held_out, 0.1), (Dataset.assign_folds, 3)])
def test_split_keeps_groups_together(split, size):
    data = build_dataset(list(map(str, range(1001))), [row // 100 for row in range(1001)])
    assignments = split(data, size, np.random.default_rng(0))
    assert assignments.any() and np.ptp(assignments[:1000].astype(int).reshape(10, 100), axis=1).max() == 0
