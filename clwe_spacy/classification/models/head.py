"""Prediction with a linear head on fixed features."""

import numpy as np

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.models.predictor import Predictor
from clwe_spacy.classification.out_of_distribution import OutOfDistributionDetector
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.vectors.table import Matrix


class LinearHead(Predictor):
    is_thread_safe = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._features, self._detector = model.features, OutOfDistributionDetector.from_files(model.files)
        self._calibrations = model.manifest.calibrations

    def _apply_head(self, features: Matrix) -> np.ndarray:
        return (features @ self.weights["output.weight"].T + self.weights["output.bias"])[None].astype(np.float64)

    def compute_logits(self, batch: EncodedBatch) -> np.ndarray:
        return self._apply_head(self._features(batch))

    def compute_outputs(self, batch: EncodedBatch) -> tuple[np.ndarray, np.ndarray | None]:
        features = self._features(batch)
        if self._detector is None:
            return self._apply_head(features), None
        in_training_language = np.array([lang in self._calibrations for lang in batch.languages])
        trust = self._detector.score(self._features.compute_ood_vectors(batch, features), in_training_language)
        return self._apply_head(features), trust
