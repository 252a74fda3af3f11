import numpy as np
import pytest

from clwe_spacy import ClweError
from clwe_spacy.encoders import word_encoder
from clwe_spacy.encoders.sentence_model import SentenceModel
from clwe_spacy.encoders.word_encoder import WordEncoder

pytest.importorskip("onnx")
tiny = pytest.importorskip("tiny_transformers")

WORDS = ["cat", "house", "a", "running", "Berlin", "x" * 40]


@pytest.fixture(scope="module", params=["bert", "roberta"])
def model_directory(request, tmp_path_factory):
    return str(tiny.save_encoder(tmp_path_factory.mktemp("encoder"), request.param))


def test_encode_is_independent_of_the_other_words(model_directory):
    encoder = WordEncoder(model_directory)
    expected = np.vstack([encoder.encode([word]) for word in WORDS])
    np.testing.assert_allclose(encoder.encode(WORDS * 12), np.tile(expected, (12, 1)), atol=0.01)


def test_encode_equals_the_full_network_for_the_only_calibration_word(model_directory, monkeypatch):
    monkeypatch.setattr(word_encoder, "_CALIBRATION_WORDS", ["house"])
    network = SentenceModel(model_directory)._backend[0]
    word_states = network._network(network._tokenize_text("house")[None])[0, 1:-1].sum(axis=0)
    [vector] = WordEncoder(model_directory).encode(["house"])
    assert vector @ word_states / np.linalg.norm(word_states) > 0.9999


def test_directory_without_a_model_is_rejected(tmp_path):
    with pytest.raises(ClweError, match="neither a model directory"):
        WordEncoder(str(tmp_path))
