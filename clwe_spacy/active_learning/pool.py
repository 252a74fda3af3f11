"""The feature matrix of the records that active learning selects from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from clwe_spacy.records.record import Record
from clwe_spacy.text.normalisation import hash_text
from clwe_spacy.vectors.table import Matrix, l2_normalize

_MAX_DIMENSIONS = 400  # wider vectors are reduced by PCA, which bounds the cost of a refit
_MAX_PCA_ROWS = 10_000  # the sample on which the PCA is fitted
_BATCH_ROWS = 5000  # bounds the memory of the float32 copy


@dataclass(frozen=True)
class Projection:
    """Centres vectors on `mean`, L2-normalises them, and projects them onto `components` if there are any."""

    mean: Matrix
    components: Matrix | None = None

    @classmethod
    def fit(cls, vectors: Matrix) -> Self:
        """Fit the mean and, for more than `_MAX_DIMENSIONS` columns, a PCA on the non-zero rows of `vectors`."""
        rows = np.flatnonzero(vectors.any(axis=1))
        mean = vectors.sum(axis=0, dtype=np.float32) / max(len(rows), 1)
        if len(mean) <= _MAX_DIMENSIONS:
            return cls(mean)
        if not len(rows):
            return cls(mean, np.zeros((1, len(mean)), dtype=np.float32))
        sample = l2_normalize(vectors[np.sort(np.random.default_rng(0).permutation(rows)[:_MAX_PCA_ROWS])] - mean)
        if len(sample) <= _MAX_DIMENSIONS:  # a basis of the rows is lossless, and avoids a slow import
            return cls(mean, np.linalg.qr(sample.T)[0].T)
        from sklearn.decomposition import PCA

        with np.errstate(invalid="ignore"):  # the explained variance ratio of identical rows is 0 / 0
            pca = PCA(_MAX_DIMENSIONS, svd_solver="covariance_eigh").fit(sample)
        return cls(mean, pca.components_)

    def transform(self, vectors: Matrix) -> Matrix:
        """Return the float32 features of `vectors`. A zero row stays zero."""
        width = len(self.mean if self.components is None else self.components)
        features = np.empty((len(vectors), width), dtype=np.float32)
        for start in range(0, len(vectors), _BATCH_ROWS):
            batch = vectors[start : start + _BATCH_ROWS].astype(np.float32)
            rows = l2_normalize(batch - self.mean) * batch.any(axis=1, keepdims=True)
            features[start : start + _BATCH_ROWS] = rows if self.components is None else rows @ self.components.T
        return features


@dataclass
class Pool:
    """The features of a list of records, one row each."""

    features: Matrix
    readable: np.ndarray  # a mask of the rows that the encoder gave a vector
    groups: np.ndarray  # for each row, the first row with the same text
    projection: Projection

    @classmethod
    def from_vectors(cls, records: Sequence[Record], vectors: Matrix) -> Self:
        """Build the pool of `records` from their encoder `vectors`."""
        projection = Projection.fit(vectors)
        first_rows: dict[bytes, int] = {}
        groups = [first_rows.setdefault(hash_text(record.own_text), row) for row, record in enumerate(records)]
        return cls(projection.transform(vectors), np.asarray(vectors.any(axis=1)), np.array(groups), projection)

    def compute_candidate_mask(self, labelled_mask: np.ndarray) -> np.ndarray:
        """Return a mask of the first row of each text that has no row in `labelled_mask`."""
        rows = np.arange(len(self.groups))
        return (self.groups == rows) & ~np.isin(rows, self.groups[labelled_mask])
