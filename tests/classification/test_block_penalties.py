"""The penalties of feature blocks, and the topic probabilities that are one of the blocks."""

import numpy as np
import pytest

from clwe_spacy.classification.models.pretrained import PretrainedFeatures
from clwe_spacy.classification.record_vectorizer import Vectorizer
from clwe_spacy.classification.training.block_penalties import fit_block_penalties

BLOCKS = [slice(0, 10), slice(10, 20)]


def generate_features(row_count):
    return np.random.default_rng(0).normal(scale=0.3, size=(row_count, 21)).astype(np.float32)


@pytest.mark.parametrize("informative_index", [0, 1])
@pytest.mark.parametrize("kind", ["labels", "number"])
def test_informative_block_gets_the_lower_penalty(kind, informative_index):
    features = generate_features(80)
    scores = features[:, BLOCKS[informative_index]][:, :3]
    targets = np.eye(3)[scores.argmax(axis=1)] if kind == "labels" else scores[:, :1]
    penalties = fit_block_penalties(features, targets, np.ones(21), BLOCKS)
    assert 1.5 * penalties[BLOCKS[informative_index]].max() < penalties[BLOCKS[1 - informative_index]].min()


def test_columns_outside_the_blocks_keep_their_penalty():
    features = generate_features(80)
    assert fit_block_penalties(features, features[:, :1], np.full(21, 0.1), BLOCKS)[20] == 0.1


@pytest.mark.parametrize("row_count", [1, 5])
def test_constant_targets_keep_the_penalties(row_count):
    penalties = fit_block_penalties(generate_features(row_count), np.ones((row_count, 2)), np.ones(21), BLOCKS)
    assert penalties.tolist() == [1] * 21


@pytest.mark.parametrize("row_count", [2, 150])
def test_one_text_per_label_keeps_the_penalties_moderate(row_count):
    penalties = fit_block_penalties(generate_features(row_count), np.eye(row_count), np.ones(21), BLOCKS)
    assert penalties == pytest.approx(1, abs=0.3)


def test_topic_columns_name_the_topic_of_a_text():
    vectorizer = Vectorizer()
    extractor = PretrainedFeatures(
        vectorizer.text_encoder, PretrainedFeatures.load_initial_files(vectorizer.text_encoder)
    )
    texts = ["Die Mannschaft gewann das Endspiel mit zwei Toren.", "Le parlement a voté la loi électorale."]
    probabilities = vectorizer.transform(texts, ["de", "fr"])[:, extractor.topic_columns]
    assert [extractor.topic_labels[column] for column in probabilities.argmax(axis=1)] == ["sports", "politics"]


def test_block_that_equals_the_targets_does_not_suppress_the_others():
    features = generate_features(200)
    penalties = fit_block_penalties(features, features[:, :3], np.ones(21), [slice(0, 3), slice(3, 21)])
    assert penalties.tolist() == [0.5] * 3 + [2] * 18
