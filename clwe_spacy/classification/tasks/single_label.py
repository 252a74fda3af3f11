"""Single-label classification: softmax and cross-entropy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from clwe_spacy.classification.tasks.categorical import (
    MIN_PROBABILITY,
    PSEUDO_COUNT,
    CategoricalTask,
    find_f1_threshold,
)
from clwe_spacy.records.record import Label

_MAX_MINORITY_PRIOR = 0.3  # below it, the minority of two labels is seldom the argmax, and gets a threshold
_MAX_LABELS_AT_FULL_PENALTY = 16  # chosen on development data
_MIN_LABEL_WEIGHT = 1e-3  # keeps the logit of a label that is absent from a sample finite


@dataclass
class SingleLabelTask(CategoricalTask):
    kind: ClassVar[str] = "one label"
    is_exclusive: ClassVar[bool] = True

    @staticmethod
    def estimate_priors(label_counts: np.ndarray, text_count: float) -> np.ndarray:
        """Shrink the frequencies in `label_counts` toward uniform, by the part of their variance that is noise.

        This is the James-Stein estimator. Among many labels with few texts, a count of 3 against 1 is mostly noise,
        and would outweigh the evidence of a text.
        """
        label_count, mean_count = len(label_counts), label_counts.mean()
        chi_squared = np.square(label_counts - mean_count).sum() / mean_count
        shrinkage = (label_count - 1) / max(chi_squared, label_count - 1)
        frequencies = (label_counts + PSEUDO_COUNT) / (label_counts.sum() + label_count * PSEUDO_COUNT)
        return shrinkage / label_count + (1 - shrinkage) * frequencies

    def compute_sample_logits(self, targets: np.ndarray, sample_weights: np.ndarray) -> np.ndarray:
        """Return the centred log frequencies of the labels in `targets`, so that a learner need not encode them."""
        log_weights = np.log(np.maximum(sample_weights @ targets, _MIN_LABEL_WEIGHT))
        return log_weights - log_weights.mean()

    def compute_curvature(self, outputs: np.ndarray) -> np.ndarray:
        """The factor accounts for the coupling between the `outputs` of a softmax, and is exact for two labels."""
        return super().compute_curvature(outputs) * self.width / (self.width - 1)

    def get_penalty_factor(self) -> float:
        """The curvature per output falls as 1 / labels, so a constant penalty would underfit a large label set."""
        return min(1.0, _MAX_LABELS_AT_FULL_PENALTY / self.width)

    def decode_targets(self, targets: np.ndarray) -> list[Label]:
        return [self.labels[column] for column in targets.argmax(axis=1).tolist()]

    def compute_prior_logits(self) -> np.ndarray:
        log_priors = np.log(self.priors)
        return log_priors - log_priors.mean()

    def apply_inverse_link(self, logits: np.ndarray) -> np.ndarray:
        odds, smoothing = np.exp(logits - logits.max(axis=1, keepdims=True)), 2 * MIN_PROBABILITY
        return odds * ((1 - smoothing) / odds.sum(axis=1, keepdims=True)) + smoothing / logits.shape[1]

    def compute_loss(self, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        shifted_logits = logits - logits.max(axis=1, keepdims=True)
        return np.log(np.exp(shifted_logits).sum(axis=1)) - (shifted_logits * targets).sum(axis=1)

    def compute_balancing_weights(self, targets: np.ndarray) -> np.ndarray:
        return targets @ (1 / (self.width * np.array(self.priors)))

    def cap_confidence(self, logits: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """Limit the top probability's margin over uniform to the fraction `trust`, which preserves the argmax.

        A task with a threshold shrinks toward the prior instead, because uniform would exceed the threshold.
        """
        if self.thresholds:
            return super().cap_confidence(logits, trust)
        uniform = 1 / logits.shape[1]
        margins = self.apply_inverse_link(logits) - uniform
        factors = np.minimum(trust * (1 - uniform) / np.maximum(margins.max(axis=1), MIN_PROBABILITY), 1)
        return np.log(uniform + factors[:, None] * margins)

    def fit_thresholds(self, outputs: np.ndarray, languages: Sequence[str] = ()) -> None:
        minority = int(np.argmin(self.priors))
        if self.width == 2 and self.priors[minority] < _MAX_MINORITY_PRIOR:
            self.thresholds = {self.labels[minority]: find_f1_threshold(outputs[:, minority])}

    def compute_margins(self, outputs: np.ndarray, languages: np.ndarray) -> np.ndarray:
        for label, threshold in self.thresholds.items():
            return np.abs(outputs[:, self.labels.index(label)] - threshold)
        second, first = np.partition(outputs, -2, axis=1)[:, -2:].T
        return first - second

    def decide(
        self,
        outputs: np.ndarray,
        *,
        threshold_scales: np.ndarray,
        min_confidence: float | np.ndarray,
        languages: np.ndarray | None = None,
    ) -> list[Label | None]:
        columns = outputs.argmax(axis=1)
        for label, threshold in self.thresholds.items():
            minority = self.labels.index(label)
            is_minority = outputs[:, minority] >= threshold * threshold_scales
            columns = np.where(threshold_scales > 0, np.where(is_minority, minority, 1 - minority), columns)
        is_confident = (outputs >= min_confidence)[np.arange(len(columns)), columns]
        decisions = zip(columns.tolist(), is_confident.tolist(), strict=True)
        return [self.labels[column] if is_accepted else None for column, is_accepted in decisions]
