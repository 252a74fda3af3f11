"""Confidence thresholds for a target precision."""

from collections.abc import Mapping

import numpy as np

from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES
from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.tasks import Task
from clwe_spacy.classification.tasks.categorical import build_indicator_matrix
from clwe_spacy.classification.training.held_out import HeldOutSample
from clwe_spacy.core.errors import log, warn

_UNREACHABLE_CONFIDENCE = 1.0  # every probability is below it, so the model always abstains
_TRANSFER_ERROR_FACTOR = 0.7  # on the allowed error rate in languages without labels; chosen on development data
_TRANSFER_PRIOR_TEXTS = 100  # the weight of the target itself in that threshold, which is noisy on few texts


def find_min_confidence(
    confidences: np.ndarray, is_correct: np.ndarray, target_precision: float, weights: np.ndarray | float = 1.0
) -> float:
    """Return the lowest threshold on `confidences` at which the precision, under `weights`, reaches `target_precision`.

    The precision is the Jeffreys estimate from `is_correct`, so a few correct predictions do not reach a high target.
    """
    order = np.argsort(-confidences, kind="stable")
    sorted_weights = np.broadcast_to(weights, confidences.shape)[order]
    prior_weight = sorted_weights.max(initial=1)
    correct_weights = (is_correct[order] * sorted_weights).cumsum()
    precisions = (correct_weights + prior_weight / 2) / (sorted_weights.cumsum() + prior_weight)
    is_last_of_ties = np.diff(confidences[order], append=-1) < 0
    is_valid = (precisions >= target_precision) & is_last_of_ties
    return float(confidences[order][is_valid].min(initial=_UNREACHABLE_CONFIDENCE))


def _scale_odds(probabilities: np.ndarray | float, odds_ratios: np.ndarray) -> np.ndarray:
    return probabilities * odds_ratios / (probabilities * odds_ratios + (1 - probabilities))


def find_transfer_confidences(
    task: Task, confidences: np.ndarray, is_true_label: np.ndarray, target_precision: float
) -> np.ndarray:
    """Return each label's threshold for the languages without labels, where texts are harder and frequencies differ.

    The sample is reweighted to the label frequencies that `task` assumes there (Saerens et al. 2002).
    """
    odds_ratios, is_predicted = task.compute_transfer_odds_ratios(), confidences > 0
    weights = np.where(is_true_label, odds_ratios, 1)
    threshold = find_min_confidence(
        _scale_odds(confidences, odds_ratios)[is_predicted],
        is_true_label[is_predicted],
        1 - _TRANSFER_ERROR_FACTOR * (1 - target_precision),
        (weights / weights.mean(axis=0))[is_predicted],
    )
    prior_weight = _TRANSFER_PRIOR_TEXTS / (_TRANSFER_PRIOR_TEXTS + len(confidences))
    return _scale_odds(threshold + max(target_precision - threshold, 0) * prior_weight, 1 / odds_ratios)


def _compute_confidences(model: Model, sample: HeldOutSample) -> np.ndarray:
    """Return texts x labels: the probability of each label that `model` predicts for `sample`, and 0 elsewhere."""
    task = model.manifest.task
    labels = [prediction.label for prediction in model.decide(sample.batch, sample.logits)]
    return task.apply_inverse_link(sample.logits) * build_indicator_matrix(labels, task.labels)


def fit_min_confidences(model: Model, samples: Mapping[str, HeldOutSample]) -> None:
    """Set `min_confidences` in the manifest of `model` for each language of `samples`, and log the coverage."""
    task, target_precision = model.manifest.task, model.manifest.target_precision or 0.0
    min_confidences = {}
    for lang, sample in samples.items():
        confidences, is_true_label = _compute_confidences(model, sample), sample.targets > 0.5
        if lang == OTHER_LANGUAGES:
            scope = "other languages"
            thresholds = find_transfer_confidences(task, confidences, is_true_label, target_precision)
        else:
            is_predicted = confidences > 0
            threshold = find_min_confidence(confidences[is_predicted], is_true_label[is_predicted], target_precision)
            scope, thresholds = lang, np.full(task.width, threshold)
        min_confidences[lang] = thresholds.tolist()
        if thresholds.min() < _UNREACHABLE_CONFIDENCE:
            coverage = (confidences >= thresholds).any(axis=1).mean()
            message = "precision %g in %s: minimum confidence %.3f, expected coverage %.0f%%"
            log.info(message, target_precision, scope, thresholds.min(), 100 * coverage)
        else:
            warn(
                f"target_precision={target_precision:g} cannot be reached in {scope} on {len(confidences):,} held-out "
                "texts, so the model gives no label there. Lower the target, or add labelled texts."
            )
    model.manifest.min_confidences = min_confidences
