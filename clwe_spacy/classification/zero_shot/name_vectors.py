"""Label names as vectors over the features of a linear head, and the head that they give without any text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clwe_spacy.classification.models.pretrained import PretrainedFeatures
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import TextEncoder
from clwe_spacy.records.record import BUILT_IN_LABELS
from clwe_spacy.vectors.table import Matrix, l2_normalize

# All of these were chosen on development data.
_MATCH_COSINE_RANGE = (0.5, 0.8)  # over it, a name's match with a pretrained classifier's label rises from 0 to 1
_LOGIT_SCALE = 17.0  # converts the cosine of a text and a name to a calibrated logit
_RIDGE = 7.0  # added to the names' Gram matrix; a smaller value removes more of what they share
_TEXT_CENTRING = 0.4  # the fraction of the names' mean that is subtracted from a text, in place of the texts' mean
_CLASSIFIER_GAIN = 2.0  # of the classifier weights, relative to a unit name vector
_CLASSIFIER_DAMPING = 0.45  # a classifier and a cosine are not independent evidence, so their sum is scaled down


class NameVectors(NamedTuple):
    """Two matrices of shape (labels, features). The second has weights on the topic and sentiment probabilities."""

    features: Matrix
    classifier_weights: Matrix


def _match_labels(encoder: TextEncoder, names: EncodedBatch, labels: Sequence[str]) -> np.ndarray:
    """Return `names` x `labels`: how far each name means each English label, from 0 to 1."""
    cosines = names.mean_vectors @ encoder.tokenize(labels, ["en"] * len(labels)).mean_vectors.T
    return np.interp(cosines, _MATCH_COSINE_RANGE, (0, 1))


def _centre_matches(matches: np.ndarray) -> np.ndarray:
    """Return `matches` with columns that sum to zero, so that they only decide between the names that have a match.

    Otherwise "food" would attract every text about a restaurant, whatever the other names are.
    """
    strengths = matches.max(axis=1, keepdims=True)
    return matches - strengths * matches.sum(axis=0) / (strengths.sum() or 1)


def extract_name_vectors(extractor: PretrainedFeatures, encoder: TextEncoder, names: EncodedBatch) -> NameVectors:
    """Return a row for each of `names`. One that means a general topic or a polarity gets classifier weights."""
    features = extractor.extract_text_features(names)
    weights = np.zeros_like(features)
    if topic_columns := extractor.topic_columns:
        is_general = [label not in BUILT_IN_LABELS["topic"] for label in extractor.topic_labels]  # not a kind of review
        weights[:, topic_columns] = _centre_matches(_match_labels(encoder, names, extractor.topic_labels) * is_general)
        # Antonyms have similar vectors, so a name's own sentiment says which polarity it means.
        polarities = BUILT_IN_LABELS["sentiment"]
        columns = range(topic_columns.start - len(polarities), topic_columns.start)
        strengths = _match_labels(encoder, names, polarities).max(axis=1, keepdims=True)
        weights[:, columns] = _centre_matches(strengths * l2_normalize(features[:, columns]))
    return NameVectors(features, weights)


def compute_name_head(names: NameVectors) -> tuple[Matrix, np.ndarray]:
    """Return the weights and the bias of a head whose logits rise with a text's cosines with `names`.

    The names are partly decorrelated, so that a word that many of them share counts less.
    """
    unit_names = l2_normalize(names.features)
    gram = unit_names @ unit_names.T + _RIDGE * np.eye(len(unit_names), dtype=np.float32)
    directions = l2_normalize(np.linalg.solve(gram, unit_names))
    classifier_weights = _CLASSIFIER_GAIN * names.classifier_weights
    damping = 1 + _CLASSIFIER_DAMPING * np.linalg.norm(classifier_weights, axis=1).mean()
    scale = _LOGIT_SCALE / (damping * np.linalg.norm(names.features, axis=1).mean())
    return scale * (directions + classifier_weights), -scale * _TEXT_CENTRING * directions @ names.features.mean(axis=0)
