"""Classification metrics. An abstention counts as an error.

`y_true` and `y_pred` are boolean texts x labels matrices. scikit-learn is imported only by the functions that use it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clwe_spacy.classification.tasks.categorical import build_indicator_matrix
from clwe_spacy.classification.tasks.intervals import bootstrap_intervals
from clwe_spacy.classification.tasks.prediction import Prediction

_BIN_COUNT = 10  # the convention for the expected calibration error (Naeini et al. 2015)


def _compute_ranking_scores(is_positive: np.ndarray, probabilities: np.ndarray) -> dict[str, float | None]:
    """Return one label's ROC AUC and average precision, which are None if `is_positive` is constant."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    if is_positive.all() or not is_positive.any():
        return {"roc_auc": None, "average_precision": None}
    return {
        "roc_auc": float(roc_auc_score(is_positive, probabilities)),
        "average_precision": float(average_precision_score(is_positive, probabilities)),
    }


def _compute_f1_scores(y_true: np.ndarray, y_pred: np.ndarray, average: str | None = None) -> tuple[Any, ...]:
    """Return precision, recall and F1: per label, or averaged by `average`."""
    from sklearn.metrics import precision_recall_fscore_support

    # scikit-learn treats a single column as two classes, so an empty column is appended and then excluded.
    padded_matrices = (np.pad(matrix, [(0, 0), (0, 1)]) for matrix in (y_true, y_pred))
    labels = np.arange(y_true.shape[1])
    return precision_recall_fscore_support(*padded_matrices, labels=labels, average=average, zero_division=0)[:3]


def build_macro_f1_metric(y_true: np.ndarray, y_pred: np.ndarray) -> Callable[[np.ndarray], float]:
    """Return macro-F1 over the labels that occur in `y_true`, as a function of each text's count in a resample.

    A call is two matrix products. scikit-learn would validate and convert both matrices again for each resample.
    """
    is_present = y_true.any(axis=0)
    true_positives = (y_true & y_pred)[:, is_present].astype(np.float64)
    totals = y_true[:, is_present].astype(np.float64) + y_pred[:, is_present]
    label_count = max(int(is_present.sum()), 1)
    return lambda counts: float((2 * (counts @ true_positives) / np.maximum(counts @ totals, 1)).sum() / label_count)


def _compute_macro_f1(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    return build_macro_f1_metric(y_true, y_pred)(np.ones(len(y_true)))


def compute_reliability_curve(
    y_true: np.ndarray, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean probability, the fraction of positives and the size of each non-empty bin of `probabilities`."""
    values = probabilities.ravel()
    bins = np.minimum((values * _BIN_COUNT).astype(int), _BIN_COUNT - 1)
    sizes, sums, positives = (np.bincount(bins, weights) for weights in (None, values, y_true.ravel()))
    is_used = sizes > 0
    return sums[is_used] / sizes[is_used], positives[is_used] / sizes[is_used], sizes[is_used]


def _compute_calibration_error(y_true: np.ndarray, probabilities: np.ndarray, *, is_exclusive: bool) -> float:
    """With `is_exclusive`, use only each text's top label: the many near-zero probabilities would dilute its error."""
    if is_exclusive:
        top_cells = np.arange(len(y_true)), probabilities.argmax(axis=1)
        y_true, probabilities = y_true[top_cells], probabilities[top_cells]
    mean_probabilities, positive_rates, sizes = compute_reliability_curve(y_true, probabilities)
    return float(np.average(np.abs(mean_probabilities - positive_rates), weights=sizes))


def build_prediction_matrices(
    labels: Sequence[str], predictions: Sequence[Prediction]
) -> tuple[np.ndarray, np.ndarray]:
    """Return two `predictions` x `labels` matrices: the indicators of the predicted labels, and the probabilities."""
    y_pred = build_indicator_matrix([prediction.label for prediction in predictions], labels) > 0
    return y_pred, np.array([[prediction.scores.get(label, 0.0) for label in labels] for prediction in predictions])


def _score_majority_baseline(labels: Sequence[str], y_true: np.ndarray) -> dict[str, Any]:
    label_sets, counts = np.unique(y_true, axis=0, return_counts=True)
    majority = label_sets[counts.argmax()]
    return {
        "labels": [label for label, is_member in zip(labels, majority, strict=True) if is_member],
        "accuracy": float(counts.max() / len(y_true)),
        "macro_f1": _compute_macro_f1(y_true, np.broadcast_to(majority, y_true.shape)),
    }


def _find_abstentions(predictions: Sequence[Prediction]) -> np.ndarray:
    return np.array([prediction.label is None for prediction in predictions])


def compute_basic_metrics(
    labels: Sequence[str], y_true: np.ndarray, predictions: Sequence[Prediction]
) -> dict[str, Any]:
    """Return the record count, accuracy and macro-F1 of `compute_label_metrics`, without importing scikit-learn."""
    y_pred = build_indicator_matrix([prediction.label for prediction in predictions], labels) > 0
    accuracy = float(((y_true == y_pred).all(axis=1) & ~_find_abstentions(predictions)).mean())
    return {"records": len(y_true), "accuracy": accuracy, "macro_f1": _compute_macro_f1(y_true, y_pred)}


def compute_label_metrics(
    labels: Sequence[str], y_true: np.ndarray, predictions: Sequence[Prediction], *, is_exclusive: bool, intervals: bool
) -> dict[str, Any]:
    """Return all metrics of `predictions`. `y_true` has a column for each of `labels`.

    Accuracy is the fraction of texts whose labels are all correct. ROC AUC and average precision are macro averages,
    except that with `is_exclusive` and two labels they are the minority label's. `intervals` adds bootstrap intervals.
    """
    y_pred, probabilities = build_prediction_matrices(labels, predictions)
    is_abstention = _find_abstentions(predictions)
    is_correct = (y_true == y_pred).all(axis=1) & ~is_abstention
    support = y_true.sum(axis=0)
    precision, recall, f1 = _compute_f1_scores(y_true, y_pred)
    class_metrics = {
        label: {
            "precision": float(precision[column]),
            "recall": float(recall[column]),
            "f1": float(f1[column]),
            "support": int(support[column]),
            **_compute_ranking_scores(y_true[:, column], probabilities[:, column]),
        }
        for column, label in enumerate(labels)
    }
    metrics: dict[str, Any] = {
        "records": len(y_true),
        "abstained": int(is_abstention.sum()),
        "accuracy": float(is_correct.mean()),
        "macro_f1": _compute_macro_f1(y_true, y_pred),
        "micro_f1": float(_compute_f1_scores(y_true, y_pred, "micro")[2]),
    }
    averaged_labels = [labels[support.argmin()]] if len(labels) == 2 and is_exclusive else labels
    for name in ("roc_auc", "average_precision"):
        values = [value for label in averaged_labels if (value := class_metrics[label][name]) is not None]
        metrics[name] = float(np.mean(values)) if values else None
    metrics["calibration_error"] = _compute_calibration_error(y_true, probabilities, is_exclusive=is_exclusive)
    metrics["majority"] = _score_majority_baseline(labels, y_true)
    metrics["classes"] = class_metrics
    if is_exclusive:
        confusion = y_true.T.astype(int) @ np.column_stack([y_pred, is_abstention])
        metrics["confusion"] = {"labels": [*labels, None], "counts": confusion.tolist()}
    if intervals:
        resampled_metrics = {
            "accuracy": lambda counts: counts @ is_correct / len(y_true),
            "macro_f1": build_macro_f1_metric(y_true, y_pred),
        }
        metrics["intervals"] = bootstrap_intervals(resampled_metrics, len(y_true))
    return metrics
