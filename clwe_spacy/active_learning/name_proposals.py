"""Proposals from label names, for a pool that has few labels or none."""

from collections.abc import Mapping, Sequence

import numpy as np

from clwe_spacy.active_learning.pool import Pool
from clwe_spacy.classification.record_vectorizer import Vectorizer
from clwe_spacy.classification.zero_shot.candidates import (
    check_names_are_known,
    compute_known_mask,
    encode_candidate_labels,
)
from clwe_spacy.classification.zero_shot.confidence import calibrate_pseudo_labels
from clwe_spacy.classification.zero_shot.name_vectors import NameVectors, extract_name_vectors
from clwe_spacy.classification.zero_shot.prototypes import compute_pseudo_label_fraction, infer_pseudo_labels
from clwe_spacy.vectors.table import Matrix, l2_normalize


class NameProposer:
    """Encodes label names with their `descriptions`. It raises `ClweError` if one of those has no known word.

    `languages` are those of the pool's texts.
    """

    def __init__(
        self, vectorizer: Vectorizer, descriptions: Mapping[str, str], languages: Sequence[str | None]
    ) -> None:
        self._vectorizer, self._descriptions, self._languages = vectorizer, descriptions, languages
        self._cache: tuple[list[str], NameVectors] | None = None
        batch = encode_candidate_labels(vectorizer.text_encoder, descriptions, self._languages)
        check_names_are_known(batch, list(descriptions))

    def encode_names(self, names: list[str]) -> NameVectors:
        """Return the vectors of `names`, which the user may have edited. A name with no known word gets zeros."""
        if self._cache is None or self._cache[0] != names:
            descriptions = {name: self._descriptions.get(name, "") for name in names}
            encoder, extractor = self._vectorizer.text_encoder, self._vectorizer.extractor
            batch = encode_candidate_labels(encoder, descriptions, self._languages)
            is_known = (compute_known_mask(batch) & batch.readable)[:, None]
            features, classifier_weights = extract_name_vectors(extractor, encoder, batch)
            self._cache = names, NameVectors(features * is_known, classifier_weights * is_known)
        return self._cache[1]


def _restore_mean(pool: Pool, names: NameVectors) -> tuple[NameVectors, Matrix]:
    """Return `names` and the features of `pool` in one basis, with the mean that `pool` subtracted added back."""
    mean, components, features = pool.projection.mean, pool.projection.components, pool.features
    # A text's vector is about as long as a name's, which gives the length that normalising removed.
    text_norm = np.sqrt(max(np.square(names.features).sum(axis=1).max() - mean @ mean, 0))
    if components is None:
        return names, text_norm * features + mean
    basis = np.vstack([components, l2_normalize(mean - mean @ components.T @ components)])
    names = NameVectors(names.features @ basis.T, names.classifier_weights @ basis.T)
    return names, text_norm * np.pad(features, [(0, 0), (0, 1)]) + basis @ mean


def blend_probabilities(
    pool: Pool, names: NameVectors, rows: np.ndarray, targets: np.ndarray, head_probabilities: np.ndarray
) -> np.ndarray:
    """Return pool rows x labels: `head_probabilities` mixed with those of the names, whose weight falls with `rows`.

    `rows` are labelled with `targets`. `head_probabilities` is all zeros if there is no head yet.
    """
    fraction = compute_pseudo_label_fraction(len(rows), len(names.features)) if head_probabilities.any() else 1.0
    if not fraction or not pool.readable.any() or names.features.any(axis=1).sum() < 2:
        return head_probabilities
    names, features = _restore_mean(pool, names)
    pseudo_labels = infer_pseudo_labels(names, features[pool.readable], features[rows], targets)
    probabilities = (1 - fraction) * head_probabilities
    probabilities[pool.readable] += fraction * calibrate_pseudo_labels(pseudo_labels)
    return probabilities
