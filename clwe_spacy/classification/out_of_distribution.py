"""Out-of-distribution detection from aggregates of the training texts' vectors.

The detector stores no per-text data. The vectors are partitioned into groups of similar texts (microaggregation),
Gaussian noise is added to each group's mean, and only a basis of these noisy means is kept. A text's similarity to the
training set is the norm of its projection onto that basis. Labels are not used, so a label with one text gets no
group of its own, and any architecture that has unit text vectors can use the detector.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clwe_spacy.storage.artifact import Files, hash_arrays

MAX_TEXTS = 500  # callers sample this many, which bounds the size of the basis and the time to fit it
_MIN_TEXTS = 4  # fewer give no estimate of the similarities' spread
_MIN_GROUP_SIZE = 20  # a smaller training set is one group
# Standard deviation of the noise on each coordinate of a group's sum. A rare word moves the sum about as far.
_NOISE_DEVIATION = 0.35
_RIDGE = 0.05  # added to the means' Gram matrix, so that nearly equal means add no direction of pure noise
_POWER_ITERATIONS = 20  # enough for a split direction, which need not be exact
# Trust is 1 above this quantile of in-distribution similarities. Both were chosen on development texts.
_WORD_VECTOR_QUANTILE = 0.13
_SENTENCE_VECTOR_QUANTILE = 0.2
_RAMP_DEVIATIONS = 1.7  # below the quantile, trust falls linearly to _MIN_TRUST over this many standard deviations
_MIN_TRUST = 0.3  # so that labels still depend on the text, and not only on their priors
_BASIS_FILE = "scope/basis.npy"
_LIMITS_FILE = "scope/limits.npy"


@dataclass
class OutOfDistributionDetector:
    basis: np.ndarray  # groups x dimensions
    # The similarities at which trust is minimal and 1. Row 0 is for the training languages, row 1 for all others.
    limits: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, translated_vectors: np.ndarray, *, are_sentences: bool) -> Self | None:
        """Fit a detector, or return None if there are too few texts.

        `vectors` has a unit row for each distinct training text. `translated_vectors` has the same texts in other
        languages, and sets the limits for those. `are_sentences` says whether a sentence encoder made the vectors.
        """
        if len(vectors) < _MIN_TEXTS:
            return None
        groups = _partition_rows(vectors, np.arange(len(vectors)))
        sizes = np.array([len(rows) for rows in groups])
        means = np.array([vectors[rows].mean(axis=0) for rows in groups])
        # Seeded by all the vectors: training is reproducible, but the noise cannot be derived from the model.
        rng = np.random.default_rng(int(hash_arrays(vectors), 16))
        noisy_means = means + rng.normal(size=means.shape) * (_NOISE_DEVIATION / sizes)[:, None]
        whitening = np.linalg.inv(np.linalg.cholesky(noisy_means @ noisy_means.T + _RIDGE * np.eye(len(groups))))
        quantile = _SENTENCE_VECTOR_QUANTILE if are_sentences else _WORD_VECTOR_QUANTILE
        limits = []
        for queries in (vectors, translated_vectors):
            products = queries @ noisy_means.T
            for index, rows in enumerate(groups):  # leave each text out of its group's mean, as a new text would be
                products[rows, index] -= np.vecdot(queries[rows], vectors[rows] - means[index]) / (len(rows) - 1)
            similarities = np.linalg.norm(products @ whitening.T, axis=1)
            upper_limit = np.quantile(similarities, quantile)
            limits.append([upper_limit - _RAMP_DEVIATIONS * similarities.std(), upper_limit])
        return cls((whitening @ noisy_means).astype(np.float32), np.array(limits))

    def to_files(self) -> Files:
        return {_BASIS_FILE: self.basis, _LIMITS_FILE: self.limits}

    @classmethod
    def from_files(cls, files: Files) -> Self | None:
        """Return the detector in a model's `files`, or None if the model has none."""
        return cls(files[_BASIS_FILE], files[_LIMITS_FILE]) if _BASIS_FILE in files else None

    def score(self, vectors: np.ndarray, in_training_language: np.ndarray) -> np.ndarray:
        """Return the trust in each row of `vectors`: 1 in distribution, down to 0.3 outside it.

        `in_training_language` is a boolean for each row, and selects the row of `limits`.
        """
        similarities = np.linalg.norm(vectors @ self.basis.T, axis=1)
        trust_by_limits = (np.interp(similarities, limits, [_MIN_TRUST, 1]) for limits in self.limits)
        return np.where(in_training_language, *trust_by_limits)


def _partition_rows(vectors: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Split `rows` recursively along their principal direction into disjoint groups of at least _MIN_GROUP_SIZE."""
    if len(rows) < 2 * _MIN_GROUP_SIZE:
        return [rows]
    centred = vectors[rows] - vectors[rows].mean(axis=0)
    projections = centred @ centred[np.square(centred).sum(axis=1).argmax()]
    for _ in range(_POWER_ITERATIONS):
        projections = centred @ (projections @ centred) / (np.linalg.norm(projections) or 1)
    order = np.argsort(projections, kind="stable")
    left_sizes = np.arange(_MIN_GROUP_SIZE, len(rows) - _MIN_GROUP_SIZE + 1)
    between_variance = np.cumsum(projections[order])[left_sizes - 1] ** 2 / (left_sizes * (len(rows) - left_sizes))
    left, right = np.split(rows[order], [left_sizes[between_variance.argmax()]])
    return _partition_rows(vectors, left) + _partition_rows(vectors, right)
