"""Sharing of frozen layers between models."""

import numpy as np
import pytest

from clwe_spacy import Model
from clwe_spacy.classification.models.numpy_opinion import OpinionLayers
from clwe_spacy.classification.models.shared_layers import get_shared_layers


@pytest.fixture(scope="module")
def model():
    return Model.load("sentiment")


def get_layers(model, output_bias_offset=0):
    weights = {name: np.array(array) for name, array in model.predictor.weights.items()}
    weights["output.bias"] += output_bias_offset
    return get_shared_layers(OpinionLayers, weights, model.encoder.lookup.word_ids)


def test_get_shared_layers_returns_one_object_for_equal_weights(model):
    assert get_layers(model) is get_layers(model)


def test_get_shared_layers_separates_different_weights(model):
    assert get_layers(model) is not get_layers(model, output_bias_offset=1)


def test_new_model_shares_opinion_layers_with_bundled_sentiment(model):
    assert Model.from_labels(["billing", "delivery"]).features._opinion is get_layers(model)
