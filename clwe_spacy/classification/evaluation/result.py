"""True labels and predictions, and the scores that are computed from them for both models and lexicons."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from clwe_spacy.classification.tasks import Task
from clwe_spacy.classification.tasks.categorical import build_indicator_matrix
from clwe_spacy.classification.tasks.metrics import build_prediction_matrices
from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.records.record import Label, as_label_list

_PER_LANGUAGE_METRICS = ("records", "abstained", "calibration_error")  # in addition to the task's headline metrics
_CORRELATION_METRICS = ("pearson", "spearman")


class LabelMatrices(NamedTuple):
    """Arrays of texts x labels."""

    is_true: np.ndarray
    is_predicted: np.ndarray
    probabilities: np.ndarray

    def compute_precision_and_coverage(self, min_confidence: float = 0.0) -> dict[str, Any]:
        """Score the predicted labels whose probability is at least `min_confidence`.

        `coverage` is the fraction of texts that have such a label. `precision` is the fraction of those labels that
        are correct, or None if there are none.
        """
        is_retained = self.is_predicted & (self.probabilities >= min_confidence)
        return {
            "coverage": float(is_retained.any(axis=1).mean()),
            "precision": float(self.is_true[is_retained].mean()) if is_retained.any() else None,
        }


@dataclass
class Evaluation:
    """The predictions for a set of labelled texts.

    Attributes:
        task: The task that scores the predictions.
        true_labels: One label per text.
        predictions: One prediction per text.
        seen_mask: Marks the texts that were in the training set.
        unseen_mask: Marks the other texts, except those in a language that the model does not support.
        extra_scores: Additional entries for `scores`.
        model_index: The position of the model among those evaluated on the same task.
    """

    task: Task
    true_labels: Sequence[Label]
    predictions: Sequence[Prediction]
    seen_mask: np.ndarray | None = None
    unseen_mask: np.ndarray | None = None
    extra_scores: dict[str, Any] = field(default_factory=dict)
    model_index: int = 0

    @property
    def name(self) -> str:
        """The task's name, with the model's number for all but the first model of a task."""
        return f"{self.task.name} (model {self.model_index + 1})" if self.model_index else self.task.name

    @property
    def baseline_key(self) -> str:
        """The key in `scores` of the constant baseline."""
        return "majority" if self.task.labels else "mean"

    @cached_property
    def labels(self) -> list[str]:
        """The task's labels, then those that occur only in `true_labels`. Empty for regression."""
        if not self.task.labels:
            return []
        data_labels = {name for label in self.true_labels for name in as_label_list(label)}
        return self.task.labels + sorted(data_labels.difference(self.task.labels))

    @cached_property
    def matrices(self) -> LabelMatrices:
        """The true and predicted labels, with one column for each of `labels`."""
        is_true = build_indicator_matrix(self.true_labels, self.labels) > 0
        return LabelMatrices(is_true, *build_prediction_matrices(self.labels, self.predictions))

    @cached_property
    def scores(self) -> dict[str, Any]:
        """The task's metrics: overall, by language, and without the texts that were in the training set."""
        scores = self.task.score(self.true_labels, self.predictions, intervals=True)
        if self.labels:
            scores |= self.matrices.compute_precision_and_coverage()
        scores["languages"] = self._score_languages(scores)
        if self.seen_mask is not None and self.unseen_mask is not None:
            scores["seen_in_training"] = int(self.seen_mask.sum())
            if self.seen_mask.any() and self.unseen_mask.any():
                scores["unseen"] = self._score_rows(np.flatnonzero(self.unseen_mask).tolist(), intervals=True)
        return scores | self.extra_scores

    def list_confusions(self) -> list[tuple[str, str, int]]:
        """Return (true label, predicted label, count) for single-label errors other than abstentions, largest first."""
        if "confusion" not in self.scores:
            return []
        labels, counts = self.scores["confusion"]["labels"], self.scores["confusion"]["counts"]
        cells = [(row, column) for row, column in np.argwhere(counts).tolist() if row != column and labels[column]]
        confusions = [(labels[row], labels[column], counts[row][column]) for row, column in cells]
        return sorted(confusions, key=lambda confusion: -confusion[2])

    def _score_rows(self, rows: Sequence[int], *, intervals: bool) -> dict[str, Any]:
        true_labels, predictions = [self.true_labels[row] for row in rows], [self.predictions[row] for row in rows]
        return self.task.score(true_labels, predictions, intervals=intervals)

    def _score_languages(self, overall_scores: dict[str, Any]) -> dict[str, dict[str, Any]]:
        rows_by_language = defaultdict(list)
        for row, prediction in enumerate(self.predictions):
            rows_by_language[prediction.lang or "unknown"].append(row)
        scores_by_language = {}
        for lang, rows in sorted(rows_by_language.items()):
            scores = overall_scores if len(rows_by_language) == 1 else self._score_rows(rows, intervals=False)
            undefined_metrics = _list_undefined_metrics(scores)
            scores_by_language[lang] = {
                metric: None if metric in undefined_metrics else scores[metric]
                for metric in (*_PER_LANGUAGE_METRICS, *self.task.summary_metrics)
                if metric in scores
            }
        return scores_by_language


def _list_undefined_metrics(scores: dict[str, Any]) -> tuple[str, ...]:
    """Return the metrics in `scores` that are undefined because all predictions abstain, or there is only one."""
    if scores["abstained"] == scores["records"]:
        return ("calibration_error", "roc_auc", *_CORRELATION_METRICS)
    return _CORRELATION_METRICS if scores["records"] < 2 else ()
