"""The `Task` interface: targets, loss, decision rule and metrics."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Label, Record

METRIC_TITLES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "roc_auc": "ROC AUC",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "mean_absolute_error": "mean absolute error",
    "calibration_error": "calibration error",
}


@dataclass
class Task(ABC):
    """Defines the meaning of a model's `width` logits.

    In all methods, `logits`, `targets` and `outputs` are texts x `width`. `outputs` are `apply_inverse_link(logits)`:
    probabilities, or a standardised number. The link is the canonical one for `compute_loss`, so the gradient of the
    loss by the logits is always `outputs - targets`. All trainers rely on that.
    """

    kind: ClassVar[str]  # identifies the class in model.json
    summary_metrics: ClassVar[tuple[str, ...]]  # the summary metrics; the first is logged after training
    selection_metric: ClassVar[str]  # the metric by which `spacy train` selects a checkpoint
    is_exclusive: ClassVar[bool] = False  # whether each text has exactly one of `labels`

    name: str
    labels: list[str] = field(default_factory=list)

    @classmethod
    @abstractmethod
    def from_labels(cls, name: str, true_labels: Sequence[Label], sample_weights: np.ndarray | None = None) -> Self:
        """Return the task that `true_labels` define. They and `sample_weights` have one entry per training text."""

    @property
    def width(self) -> int:
        """The number of logits per text."""
        return len(self.labels)

    @abstractmethod
    def get_true_labels(self, records: Sequence[Record]) -> list[Label]:
        """Return the label of each of `records`, in this task's spelling."""

    @abstractmethod
    def encode_targets(self, true_labels: Sequence[Label]) -> np.ndarray:
        """Convert `true_labels` to targets."""

    @abstractmethod
    def decode_targets(self, targets: np.ndarray) -> list[Label]:
        """Convert `targets` to labels; the inverse of `encode_targets`."""

    @abstractmethod
    def compute_prior_logits(self) -> np.ndarray:
        """Return the logits of an uninformative text. A model's members learn the difference from them."""

    @abstractmethod
    def apply_inverse_link(self, logits: np.ndarray) -> np.ndarray:
        """Convert `logits` to outputs."""

    @abstractmethod
    def compute_loss(self, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the loss of each row of `logits` against `targets`."""

    @abstractmethod
    def compute_curvature(self, outputs: np.ndarray) -> np.ndarray:
        """Return the second derivative of the loss by each logit, at `outputs`."""

    @abstractmethod
    def compute_log_odds(self, logits: np.ndarray, label: str | None) -> np.ndarray:
        """Return the log odds of `label` for each row of `logits`. Regression ignores `label` and returns the value."""

    @abstractmethod
    def decide(
        self,
        outputs: np.ndarray,
        *,
        threshold_scales: np.ndarray,
        min_confidence: float | np.ndarray,
        languages: np.ndarray | None = None,
    ) -> list[Label | None]:
        """Convert each row of `outputs` to a label, or to None for an abstention.

        Args:
            outputs: Texts x `width`.
            threshold_scales: The factor for the fitted thresholds in each text; 0 where they do not apply.
            min_confidence: The lowest probability of a predicted label: one value, or texts x `width`.
            languages: The language of each text. If None, all count as training languages.
        """

    @abstractmethod
    def score(
        self, true_labels: Sequence[Label], predictions: Sequence[Prediction], *, intervals: bool
    ) -> dict[str, Any]:
        """Return all metrics of `predictions`. `intervals` adds bootstrap intervals."""

    def score_held_out(self, targets: np.ndarray, predictions: Sequence[Prediction]) -> dict[str, Any]:
        """Return the metrics that model.json stores, for `predictions` of held-out `targets`."""
        metrics = self.score(self.decode_targets(targets), predictions, intervals=False)
        return {name: metrics[name] for name in ("records", *self.summary_metrics)}

    def compute_sample_logits(self, targets: np.ndarray, sample_weights: np.ndarray) -> np.ndarray:
        """Return the offset that a learner adds to its logits while it fits `targets`, in place of the prior logits."""
        return self.compute_prior_logits()

    def get_penalty_factor(self) -> float:
        """Return the factor on the `penalty` setting of a linear head."""
        return 1.0

    def to_score_dicts(self, outputs: np.ndarray) -> list[dict[str, float]]:
        """Return `Prediction.scores` for each row of `outputs`."""
        return [dict(zip(self.labels, row, strict=False)) for row in outputs.tolist()]

    def compute_balancing_weights(self, targets: np.ndarray) -> np.ndarray:
        """Return a weight for each row of `targets`, so that all labels have equal total weight."""
        return np.ones(len(targets))

    def cap_confidence(self, logits: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """Shrink each row of `logits` toward the prior. `trust` is in [0, 1], and 1 leaves a row unchanged."""
        prior_logits = self.compute_prior_logits()
        return prior_logits + trust[:, None] * (logits - prior_logits)

    def fit_thresholds(self, outputs: np.ndarray, languages: Sequence[str] = ()) -> None:
        """Set the thresholds of `decide` from calibrated held-out `outputs` of texts in `languages`."""
        return None

    def compute_transfer_odds_ratios(self) -> np.ndarray:
        """Return the factor on each label's odds that a target precision must withstand in other languages."""
        return np.ones(self.width)

    def compute_margins(self, outputs: np.ndarray, languages: np.ndarray) -> np.ndarray:
        """Return how far each row of `outputs`, for a text in `languages`, is from another decision; in [0, 1]."""
        raise TypeError(f"a task of the kind {self.kind!r} has no decision margins")

    def restrict_labels(self, labels: Sequence[str]) -> tuple[Self, list[int]]:
        """Return a task with only `labels`, and their column indices in this task."""
        raise ClweError(f"labels={list(labels)} cannot apply: the {self.name} model predicts a number.")
