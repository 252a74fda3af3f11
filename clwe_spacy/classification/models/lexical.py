"""A linear model over one language's stem n-grams.

It captures what aligned vectors blur: rare words, idioms, and antonyms with similar vectors.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.ngrams import hash_ngrams
from clwe_spacy.storage.artifact import Files

_SQUARED_NORM_EPSILON = 1e-3  # avoids division by zero for a text without known features; stored models depend on it


def extract_ngrams(batch: EncodedBatch, reads_negation: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted keys of each text's distinct n-grams, and the text index of each; see `hash_ngrams`."""
    return batch.ngrams if reads_negation else hash_ngrams(batch.stems, batch.segment_ids, None)


@dataclass
class LexicalModel:
    keys: np.ndarray  # the n-gram hash of each feature, ascending
    scales: np.ndarray  # the value of a feature that occurs, before the text's row is normalised
    weights: np.ndarray  # features x outputs; with fewer columns than `bias` has values, those of the first outputs
    bias: np.ndarray

    def to_files(self) -> Files:
        return {f"{field.name}.npy": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_files(cls, files: Files) -> LexicalModel:
        return cls(**{name.removesuffix(".npy"): array for name, array in files.items()})

    def _find_features(self, batch: EncodedBatch, reads_negation: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the text index and the column of each occurrence of a feature."""
        keys, rows = extract_ngrams(batch, reads_negation)
        columns = self.keys[:-1].searchsorted(keys)
        [matches] = (self.keys.take(columns) == keys).nonzero()
        return rows.take(matches), columns.take(matches)

    def extract_features(self, batch: EncodedBatch, reads_negation: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the sparse feature matrix as (rows, columns, values)."""
        rows, columns = self._find_features(batch, reads_negation)
        values = self.scales.take(columns).astype(np.float64)
        return rows, columns, values / _compute_norms(np.bincount(rows, values**2)).take(rows)

    @cached_property
    def _contributions(self) -> np.ndarray:
        """Row 0 has each feature's contribution to a text's squared norm, and the other rows those to the outputs."""
        scales = self.scales.astype(np.float64)
        return np.ascontiguousarray(np.vstack([scales, self.weights.T]) * scales)

    def compute_logits(self, batch: EncodedBatch, reads_negation: bool) -> np.ndarray:
        """Return the features times `weights`, plus `bias`. Each text is normalised once, after summing."""
        rows, columns = self._find_features(batch, reads_negation)
        contributions = self._contributions.take(columns, axis=1)
        if len(batch) == 1:
            sums = contributions.sum(axis=1, keepdims=True)
        else:
            sums = np.array([np.bincount(rows, values, len(batch)) for values in contributions])
        logits = np.zeros((len(batch), len(self.bias)))
        logits[:, : len(sums) - 1] = (sums[1:] / _compute_norms(sums[0])).T
        return logits + self.bias


def _compute_norms(squared_norms: np.ndarray) -> np.ndarray:
    return np.sqrt(squared_norms + _SQUARED_NORM_EPSILON)
