"""Self-training: pseudo-labels for unlabelled texts, from prototypes that start at the label names."""

import numpy as np

from clwe_spacy.classification.zero_shot.name_vectors import NameVectors, compute_name_head
from clwe_spacy.vectors.neighbours import find_nearest
from clwe_spacy.vectors.table import Matrix, compute_softmax, l2_normalize

# All of these were chosen on development data.
_ITERATION_COUNT = 5  # with more, prototypes drift from their names
_ASSIGNMENT_SCALE = 25.0  # converts a cosine to the logit of a pseudo-label
_NAME_WEIGHT = 0.6  # of a label's unit name vector, against the mean of its unit text vectors
_NAME_CENTRING = 0.5  # the fraction of the names' mean that is subtracted from each
_CLASSIFIER_GAIN = 1.0  # of the classifier weights of the names, relative to a unit prototype
_MAX_NEIGHBOURS = 20  # of a text, itself included
_NEIGHBOUR_FRACTION = 0.5  # of a text's similarity to a label that comes from its neighbours
_MAX_NEIGHBOUR_TEXTS = 2000  # the search is quadratic, and more texts fix the prototypes without it
_BALANCE_SHARPNESS = 3.0  # on the logits of the names, so that an unsure text does not count for every label
_BALANCE_EXPONENT = 3.0  # on the balance of the labels, which the errors of the names inflate
_LABELLED_WEIGHT = 3.0  # of a labelled text, relative to a pseudo-labelled one
_PSEUDO_COUNT = 0.5  # added to the text count of each label, so that one with no texts keeps its name
_NEAREST_FRACTION = 0.25  # of the mean texts per label; a name's support and a text's neighbours have this many
_SUPPORT_PENALTY = 0.35  # per unit of cosine by which a name's support is below the median
_MAX_LABELS_AT_FULL_PENALTY = 16  # among more, a label that no text fits attracts few texts anyway
_MAX_LABELLED_PER_LABEL = 4  # with more labelled texts, pseudo-labels reduce accuracy
_MIN_SQUARED_NORM = 1e-6  # keeps the cosine with an empty prototype finite


def compute_pseudo_label_fraction(labelled_count: int, label_count: int) -> float:
    """Return the relative weight of pseudo-labels, which falls from 1 to 0 as `labelled_count` grows."""
    return max(1 - labelled_count / (_MAX_LABELLED_PER_LABEL * label_count), 0.0)


def _compute_support_offsets(name_features: Matrix, text_features: Matrix) -> np.ndarray:
    """Return a non-positive cosine offset for each name, which is large if even its nearest texts are far from it.

    Without it, self-training moves the prototype of a label that no text fits onto a cluster of other texts.
    """
    cosines = l2_normalize(text_features) @ l2_normalize(name_features).T
    nearest_count = 1 + int(_NEAREST_FRACTION * len(text_features) / len(name_features))
    supports = np.sort(cosines, axis=0)[-nearest_count:].mean(axis=0)
    penalty = _SUPPORT_PENALTY * min(1, _MAX_LABELS_AT_FULL_PENALTY / len(name_features))
    return penalty * np.minimum(supports - np.median(supports), 0)


def _estimate_centre(names: NameVectors, features: Matrix) -> Matrix:
    """Return the mean of `features`, scaled down by the imbalance of the labels that `names` alone predict.

    The mean of balanced texts is what all labels share. Where one label dominates, the mean is that label's own
    direction, and subtracting it would scatter that label's texts over the other labels.
    """
    weights, bias = compute_name_head(names)
    frequencies = compute_softmax(_BALANCE_SHARPNESS * (features @ weights.T + bias)).mean(axis=0)
    relative_gini_impurity = (1 - frequencies @ frequencies) / (1 - 1 / len(frequencies))
    return features.mean(axis=0) * float(relative_gini_impurity**_BALANCE_EXPONENT)


def _find_neighbours(texts: Matrix, label_count: int) -> np.ndarray:
    """Return the nearest rows to each of the unit `texts`, nearest first. More would have other labels."""
    count = min(_MAX_NEIGHBOURS, int(_NEAREST_FRACTION * len(texts) / label_count))
    if count < 2 or len(texts) > _MAX_NEIGHBOUR_TEXTS:
        return np.arange(len(texts))[:, None]
    return find_nearest(texts, texts, count)[1]


def _smooth_scores(scores: Matrix, neighbours: np.ndarray) -> Matrix:
    """Return `scores`, mixed with their mean over two steps along `neighbours`, which are weighted by inverse rank."""
    weights = 1 / np.arange(1, neighbours.shape[1] + 1, dtype=np.float32)
    weights /= weights.sum()
    return scores + _NEIGHBOUR_FRACTION * (weights @ (weights @ scores[neighbours])[neighbours] - scores)


def _compute_held_out_cosines(texts: Matrix, prototypes: Matrix, shares: np.ndarray) -> Matrix:
    """Return the cosines of the unit `texts` with `prototypes`, from which each text's own `shares` are removed.

    A text would otherwise confirm its own pseudo-label, most of all where a label has few texts.
    """
    products = texts @ prototypes.T
    squared_norms = np.square(prototypes).sum(axis=1) - shares * (2 * products - shares)
    return (products - shares) / np.sqrt(squared_norms.clip(min=_MIN_SQUARED_NORM))


def infer_pseudo_labels(
    names: NameVectors, text_features: Matrix, labelled_features: Matrix, labelled_targets: np.ndarray
) -> np.ndarray:
    """Return texts x labels: the probabilities of each row of `text_features`, by soft spherical k-means.

    A label's prototype is its row of `names` plus the mean of its texts. Those include the rows of
    `labelled_features`, whose `labelled_targets` are fixed.
    """
    centre = _estimate_centre(names, np.vstack([text_features, labelled_features]))
    texts = l2_normalize(text_features - centre)
    anchors = _NAME_WEIGHT * l2_normalize(names.features - _NAME_CENTRING * names.features.mean(axis=0))
    labelled_sums = _LABELLED_WEIGHT * labelled_targets.T @ l2_normalize(labelled_features - centre)
    labelled_counts = _LABELLED_WEIGHT * labelled_targets.sum(axis=0)
    offsets = _compute_support_offsets(names.features, text_features) * (labelled_counts == 0)
    offsets = offsets + _CLASSIFIER_GAIN * texts @ names.classifier_weights.T
    neighbours = _find_neighbours(texts, len(anchors))
    probabilities = np.zeros((len(texts), len(anchors)), dtype=np.float32)
    for _ in range(_ITERATION_COUNT + 1):
        counts = probabilities.sum(axis=0) + labelled_counts + _PSEUDO_COUNT
        prototypes = anchors + (probabilities.T @ texts + labelled_sums) / counts[:, None]
        scores = _compute_held_out_cosines(texts, prototypes, probabilities / counts) + offsets
        probabilities = compute_softmax(_ASSIGNMENT_SCALE * _smooth_scores(scores, neighbours))
    return probabilities
