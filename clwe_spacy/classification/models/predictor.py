"""The inference interface of an architecture."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from clwe_spacy.encoders.batch import EncodedBatch

if TYPE_CHECKING:
    from clwe_spacy.classification.models.model import Model


class Predictor(ABC):
    """Computes logits from the `network/` files of `model`, which builds a new predictor when they change."""

    is_thread_safe: ClassVar[bool] = False  # whether several threads may predict on different batches at once

    def __init__(self, model: Model) -> None:
        self.weights = {
            name.removeprefix("network/").removesuffix(".npy"): model.files[name]
            for name in model.files
            if name.startswith("network/")
        }

    @abstractmethod
    def compute_logits(self, batch: EncodedBatch) -> np.ndarray:
        """Return uncalibrated logits of shape (ensemble members, texts, outputs)."""

    def compute_outputs(self, batch: EncodedBatch) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the logits, and each text's in-distribution score in [0, 1] if the architecture has one."""
        return self.compute_logits(batch), None
