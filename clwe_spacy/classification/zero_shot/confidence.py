"""Calibration without labels, from the confidence of pseudo-labels."""

import numpy as np

from clwe_spacy.vectors.table import compute_softmax

# Self-training overstates the odds of its labels by this factor, which varies little between 2 and 77 labels.
_ODDS_INFLATION = 3.3  # chosen on development data
_MAX_ACCURACY = 0.95  # names are never exact definitions of their labels
_CANDIDATE_SCALES = np.geomspace(1 / 8, 16, 15)  # two per octave; the result is interpolated
_MAX_ROWS = 2000  # enough for a mean confidence
_MIN_PROBABILITY = 1e-12  # keeps a logarithm finite


def _estimate_accuracy(pseudo_labels: np.ndarray) -> float:
    """Return the expected accuracy of the probabilities `pseudo_labels`. The odds are those above chance."""
    chance, confidence = 1 / pseudo_labels.shape[1], float(pseudo_labels.max(axis=1).mean())
    margin = confidence - chance
    return min(chance + (1 - chance) * margin / (margin + _ODDS_INFLATION * (1 - confidence)), _MAX_ACCURACY)


def fit_confidence_scale(logits: np.ndarray, pseudo_labels: np.ndarray) -> float:
    """Return the factor on `logits` at which their mean confidence is the expected accuracy of `pseudo_labels`."""
    sample = logits[:: 1 + len(logits) // _MAX_ROWS]
    confidences = [compute_softmax(scale * sample).max(axis=1).mean() for scale in _CANDIDATE_SCALES]
    return float(np.interp(_estimate_accuracy(pseudo_labels), confidences, _CANDIDATE_SCALES))


def calibrate_pseudo_labels(pseudo_labels: np.ndarray) -> np.ndarray:
    """Return calibrated probabilities, given those of `infer_pseudo_labels`."""
    logits = np.log(pseudo_labels + _MIN_PROBABILITY)
    return compute_softmax(fit_confidence_scale(logits, pseudo_labels) * logits)
