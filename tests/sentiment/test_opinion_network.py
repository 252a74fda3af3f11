import numpy as np

from clwe_spacy.classification.tasks import SingleLabelTask
from clwe_spacy.classification.training.recipe import Recipe, Texts
from clwe_spacy.classification.training.torch_predictor import TorchPredictor, build_network
from clwe_spacy.core.devices import seed_torch

TEXTS = [
    "Nicht schlecht.",
    "",
    "gut",
    "Das gefällt mir nicht, aber der Preis ist toll! " * 300,
    "Nie wieder 😡",
    "xqzk",
]


def test_numpy_opinion_matches_torch_for_any_batch():
    texts = Texts(TEXTS, ["de"] * len(TEXTS))
    model = Recipe(architecture="opinion").create_model(SingleLabelTask.from_labels("mood", ["a", "b", "c"]), texts)
    with seed_torch(0, "cpu"):
        model.update_files(build_network(model).to_files())
    batch = texts.encode_with(model)

    expected = TorchPredictor(model).compute_logits(batch)
    one_by_one = [model.predictor.compute_logits(batch.take(np.array([row]))) for row in range(len(batch))]

    assert expected.std(axis=1).min() > 1e-3
    np.testing.assert_allclose(model.predictor.compute_logits(batch), expected, atol=1e-5)
    np.testing.assert_allclose(np.concatenate(one_by_one, axis=1), expected, atol=1e-5)
