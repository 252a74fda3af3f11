"""Scores beyond a task's metrics: precision against coverage, the length baseline, and paired differences."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clwe_spacy.classification.evaluation.result import Evaluation
from clwe_spacy.classification.tasks import RegressionTask
from clwe_spacy.classification.tasks.intervals import bootstrap_intervals
from clwe_spacy.classification.tasks.metrics import build_macro_f1_metric
from parsers.transcripts.transcript import count_words

Measure = Callable[[np.ndarray], float]  # a metric, as a function of each text's count in a bootstrap resample

_CONFIDENCE_THRESHOLDS = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def build_coverage_table(evaluation: Evaluation, min_confidence: float) -> list[dict[str, Any]]:
    """Return precision and coverage at `min_confidence`, and at each higher threshold that changes them."""
    rows: list[dict[str, Any]] = []
    for threshold in (min_confidence, *(value for value in _CONFIDENCE_THRESHOLDS if value > min_confidence)):
        scores = evaluation.matrices.compute_precision_and_coverage(threshold)
        if scores["coverage"] and not (rows and scores.items() <= rows[-1].items()):
            rows.append({"min_confidence": threshold, **scores})
    return rows


def score_length_baseline(evaluation: Evaluation, texts: Sequence[str]) -> dict[str, Any] | None:
    """Score the word count of `texts` as a predictor of the rarer of two labels. Return None for other tasks."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    if len(evaluation.labels) != 2 or not evaluation.task.is_exclusive:
        return None
    column = int(evaluation.matrices.is_true.sum(axis=0).argmin())
    is_true, word_counts = evaluation.matrices.is_true[:, column], list(map(count_words, texts))
    if is_true.all() or not is_true.any():
        return None
    return {
        "label": evaluation.labels[column],
        "roc_auc": float(roc_auc_score(is_true, word_counts)),
        "average_precision": float(average_precision_score(is_true, word_counts)),
    }


def compute_paired_differences(evaluation: Evaluation, reference: Evaluation) -> dict[str, dict[str, Any]]:
    """Return each metric of `evaluation` minus that of `reference`, with a 95% paired bootstrap interval.

    Both must be on the same texts. Each resample is scored for both, so the texts' difficulty cancels out.
    """
    reference_measures = _build_measures(reference)

    def subtract_measures(first: Measure, second: Measure) -> Measure:
        return lambda counts: float(first(counts) - second(counts))

    differences = {
        metric: subtract_measures(measure, reference_measures[metric])
        for metric, measure in _build_measures(evaluation).items()
        if metric in reference_measures
    }
    text_count = len(evaluation.predictions)
    return {
        metric: {"value": differences[metric](np.ones(text_count)), "interval": interval}
        for metric, interval in (bootstrap_intervals(differences, text_count) if differences else {}).items()
    }


def _build_measures(evaluation: Evaluation) -> dict[str, Measure]:
    task, predicted_labels = evaluation.task, [prediction.label for prediction in evaluation.predictions]
    if isinstance(task, RegressionTask):
        values = np.array([task.mean if label is None else label for label in predicted_labels])
        errors = np.abs(values - np.array(evaluation.true_labels))
        return {"mean_absolute_error": lambda counts: counts @ errors / len(errors)}
    is_true, is_predicted, _ = evaluation.matrices
    is_correct = (is_true == is_predicted).all(axis=1) & [label is not None for label in predicted_labels]
    return {
        "accuracy": lambda counts: counts @ is_correct / len(is_correct),
        "macro_f1": build_macro_f1_metric(is_true, is_predicted),
    }
