"""Prediction in two stages: a fast word-vector model, then the sentence encoder for its uncertain texts."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from clwe_spacy.classification.models.inputs import TextBatch
from clwe_spacy.classification.models.manifest import Cascade, Manifest, select_by_language
from clwe_spacy.classification.models.persistence import get_subdirectory_files
from clwe_spacy.classification.tasks.prediction import Prediction

if TYPE_CHECKING:
    from clwe_spacy.classification.models.model import Model

FAST_MODEL_DIRECTORY = "fast"  # within a model's files


class CascadePredictor:
    """Routes the texts of `model`. The route of a text depends on that text and the margins of `cascade` alone."""

    def __init__(self, model: Model, cascade: Cascade) -> None:
        self._model, self._min_margins = model, cascade.min_margins
        manifest = replace(Manifest.from_json(cascade.fast_manifest), min_confidences=model.manifest.min_confidences)
        fast_model = type(model)(manifest, model.space, get_subdirectory_files(model.files, FAST_MODEL_DIRECTORY))
        self.fast_model = fast_model.limited(labels=model.labels, min_confidence=model.min_confidence)

    def predict_batch(self, batch: TextBatch, decimals: int | None) -> list[Prediction]:
        """Implement `Model.predict_batch`. The sentence encoder is not loaded until a text needs it."""
        predictions = self.fast_model.predict_batch(batch, decimals)
        if rows := self._find_uncertain_rows(predictions):
            for row, prediction in zip(rows, self._model.predict_stage(batch.take(rows), decimals), strict=True):
                predictions[row] = replace(prediction, escalated=True)
        return predictions

    def _find_uncertain_rows(self, predictions: list[Prediction]) -> list[int]:
        """Return the indices of the fast model's `predictions` that have a low margin, or an unreadable text."""
        outputs = np.array([list(prediction.scores.values()) for prediction in predictions])
        languages = np.array([prediction.lang for prediction in predictions], dtype=object)
        margins = self.fast_model.output_task.compute_margins(outputs, languages)
        is_unreadable = [prediction.abstain_reason not in (None, "low_confidence") for prediction in predictions]
        return np.flatnonzero((margins < select_by_language(self._min_margins, languages)) | is_unreadable).tolist()
