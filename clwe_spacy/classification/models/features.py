"""Fixed text features for a linear head."""

from abc import ABC, abstractmethod

import numpy as np

from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.dialogue import CONTEXT_FEATURE_COUNT, compute_log_lengths
from clwe_spacy.encoders.encoder import TextEncoder
from clwe_spacy.encoders.word_table import WordTable
from clwe_spacy.storage.artifact import Files
from clwe_spacy.vectors.table import Matrix, l2_normalize

_CONTEXT_SCALAR_PENALTY = 0.1  # these features are few, and laughter is more informative than one vector dimension


def build_context_penalties(dimensions: int) -> np.ndarray:
    """Return the relative L2 penalty of each dialogue context feature, in a space with `dimensions`."""
    return np.concatenate([np.ones(dimensions), np.full(CONTEXT_FEATURE_COUNT, _CONTEXT_SCALAR_PENALTY)])


class FeatureExtractor(ABC):
    """Computes features of the batches of `encoder`. `files` are those of the model."""

    def __init__(self, encoder: TextEncoder, files: Files) -> None:
        self.lookup = encoder.lookup
        self.dimensions = self.lookup.space.dimensions
        self._has_context = encoder.spec.is_for_dialogue

    @staticmethod
    def load_initial_files(encoder: TextEncoder) -> Files:
        """Return the files that a new model must store for its features to stay constant across releases."""
        return {}

    @abstractmethod
    def extract_text_features(self, batch: EncodedBatch) -> Matrix:
        """Return a matrix of shape (texts, features), without the dialogue context."""

    @abstractmethod
    def build_text_penalties(self) -> np.ndarray:
        """Return the relative L2 penalty of each column of `extract_text_features`."""

    def __call__(self, batch: EncodedBatch) -> Matrix:
        """Return the text features, followed by the context features if the encoder is for dialogue."""
        features = self.extract_text_features(batch)
        if not self._has_context:
            return features
        contexts = batch.contexts
        if contexts is None:
            contexts = np.zeros((len(batch), self.dimensions + CONTEXT_FEATURE_COUNT), dtype=np.float32)
        return np.concatenate([features, contexts], axis=1)

    def build_penalties(self) -> np.ndarray:
        """Return the relative L2 penalty of each column of `self(batch)`."""
        context_penalties = build_context_penalties(self.dimensions) if self._has_context else np.empty(0)
        return np.concatenate([self.build_text_penalties(), context_penalties])

    def fit_penalties(self, batch: EncodedBatch) -> np.ndarray:
        """Return `build_penalties()`, adjusted to the training texts in `batch`."""
        return self.build_penalties()

    def compute_ood_vectors(self, batch: EncodedBatch, features: Matrix | None = None) -> Matrix:
        """Return unit vectors for out-of-distribution detection. `features` is `self(batch)`, if already computed."""
        if batch.sentences is not None:
            return batch.sentences
        return l2_normalize(self(batch) if features is None else features)


class Quadratic(FeatureExtractor):
    """The mean vector and its squares. All scikit-learn baselines are linear in these."""

    def extract_text_features(self, batch: EncodedBatch) -> Matrix:
        return np.hstack([batch.mean_vectors, np.square(batch.mean_vectors)])

    def build_text_penalties(self) -> np.ndarray:
        return np.ones(2 * self.dimensions)


# Stored models depend on these. They standardise each feature on transcribed speech.
_LAST_WORD_WEIGHT = 0.7  # relative to the mean vector
_MAX_IDF_MEAN = 5.0
_MAX_IDF_DEVIATION = 2.0
_IDF_MEAN = 3.0
_SHAPE_FEATURE_COUNT = 4
_SHAPE_PENALTY = 0.01  # four features cannot overfit


class MeanAndShape(FeatureExtractor):
    """For utterances: the mean vector, the last word's vector, the length, and the maximum and mean IDF."""

    def __init__(self, encoder: TextEncoder, files: Files) -> None:
        super().__init__(encoder, files)
        word_ids = self.lookup.word_ids
        self._idf_table = WordTable(word_ids.count, lambda ids: word_ids.compute_idf(ids)[:, None])

    def extract_text_features(self, batch: EncodedBatch) -> Matrix:
        values, rows = self._idf_table.look_up(batch.ids)
        idf, lengths = values.take(rows), batch.lengths
        shape_features = [
            compute_log_lengths(batch),
            lengths == 1,
            (np.maximum.reduceat(idf, batch.starts) - _MAX_IDF_MEAN) / _MAX_IDF_DEVIATION,
            np.add.reduceat(idf, batch.starts) / lengths - _IDF_MEAN,
        ]
        mean_vectors = batch.mean_vectors
        vectors, last_rows = self.lookup.weighted_vectors.look_up(batch.ids[batch.starts + lengths - 1])
        blocks = [mean_vectors, _LAST_WORD_WEIGHT * l2_normalize(vectors[last_rows]), np.array(shape_features).T]
        return np.concatenate(blocks, axis=1, dtype=np.float32)

    def build_text_penalties(self) -> np.ndarray:
        return np.concatenate([np.ones(2 * self.dimensions), np.full(_SHAPE_FEATURE_COUNT, _SHAPE_PENALTY)])
