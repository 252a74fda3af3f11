"""Regression: least squares on the standardised value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from clwe_spacy.classification.tasks.intervals import bootstrap_intervals
from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.classification.tasks.task import Task
from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Label, Record

_SIGNIFICANT_DIGITS = 5  # relative to the standard deviation; further digits are rounding noise


@dataclass
class RegressionTask(Task):
    """The fields are statistics of the training values. Predictions are clipped to [`lowest`, `highest`]."""

    kind: ClassVar[str] = "number"
    summary_metrics: ClassVar[tuple[str, ...]] = ("pearson", "spearman", "mean_absolute_error")
    selection_metric: ClassVar[str] = "pearson"

    mean: float = 0.0
    deviation: float = 1.0
    lowest: float = 0.0
    highest: float = 0.0

    @classmethod
    def from_labels(cls, name: str, true_labels: Sequence[Label], sample_weights: np.ndarray | None = None) -> Self:
        values = np.array(true_labels, dtype=np.float64)
        if values.min() == values.max():
            raise ClweError(f"the task {name!r} has the value {values[0]:g} for every text; training needs two values.")
        mean = np.average(values, weights=sample_weights)
        deviation = np.sqrt(np.average(np.square(values - mean), weights=sample_weights))
        return cls(name, [], float(mean), float(deviation), float(values.min()), float(values.max()))

    @property
    def width(self) -> int:
        return 1

    def get_true_labels(self, records: Sequence[Record]) -> list[Label]:
        return [record.number(self.name) for record in records]

    def encode_targets(self, true_labels: Sequence[Label]) -> np.ndarray:
        return ((np.array(true_labels, dtype=np.float64)[:, None] - self.mean) / self.deviation).astype(np.float32)

    def decode_targets(self, targets: np.ndarray) -> list[Label]:
        return (self.mean + self.deviation * targets[:, 0].astype(np.float64)).tolist()

    def compute_prior_logits(self) -> np.ndarray:
        return np.zeros(1)

    def apply_inverse_link(self, logits: np.ndarray) -> np.ndarray:
        return logits

    def compute_loss(self, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.square(logits - targets).sum(axis=1) / 2

    def compute_curvature(self, outputs: np.ndarray) -> np.ndarray:
        return np.ones_like(outputs)

    def compute_log_odds(self, logits: np.ndarray, label: str | None) -> np.ndarray:
        return self.mean + self.deviation * logits[:, 0]

    def decide(
        self,
        outputs: np.ndarray,
        *,
        threshold_scales: np.ndarray,
        min_confidence: float | np.ndarray,
        languages: np.ndarray | None = None,
    ) -> list[Label | None]:
        decimals = _SIGNIFICANT_DIGITS - 1 - int(np.floor(np.log10(self.deviation)))
        values = (self.mean + self.deviation * outputs[:, 0]).round(decimals)
        return values.clip(self.lowest, self.highest).tolist()

    def score(
        self, true_labels: Sequence[Label], predictions: Sequence[Prediction], *, intervals: bool
    ) -> dict[str, Any]:
        """An abstention counts as a prediction of `mean`, which is also the baseline."""
        from scipy.stats import rankdata

        y_true = np.array(true_labels, dtype=np.float64)
        y_pred = np.array([self.mean if prediction.label is None else prediction.label for prediction in predictions])
        errors, ranks = np.abs(y_pred - y_true), (rankdata(y_true), rankdata(y_pred))
        resampled_metrics = {
            "pearson": lambda counts: _compute_correlation(y_true, y_pred, counts),
            "spearman": lambda counts: _compute_correlation(*ranks, counts),
            "mean_absolute_error": lambda counts: float(counts @ errors / len(y_true)),
        }
        metrics: dict[str, Any] = {
            "records": len(y_true),
            "abstained": sum(prediction.label is None for prediction in predictions),
            **{name: metric(np.ones(len(y_true))) for name, metric in resampled_metrics.items()},
            "mean": {"answer": self.mean, "mean_absolute_error": float(np.abs(y_true - self.mean).mean())},
        }
        if intervals:
            metrics["intervals"] = bootstrap_intervals(resampled_metrics, len(y_true))
        return metrics


def _compute_correlation(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> float:
    """Return Pearson's r of `x` and `y`, with each pair weighted by `counts`; 0 if either is constant."""
    if np.ptp(x[counts > 0]) == 0 or np.ptp(y[counts > 0]) == 0:
        return 0.0
    covariance = np.cov(x, y, aweights=counts, ddof=0)
    return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))
