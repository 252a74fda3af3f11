"""Multi-label classification: a sigmoid and a binary cross-entropy per label."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import ClassVar

import numpy as np

from clwe_spacy.classification.tasks.categorical import MIN_PROBABILITY, CategoricalTask, find_f1_threshold
from clwe_spacy.records.record import Label

_DEFAULT_THRESHOLD = 0.5
_MAX_TRANSFER_FREQUENCY = 0.07  # assumed for a label in a language without training texts; from development data


def _find_transfer_threshold(probabilities: np.ndarray) -> float:
    """Return a threshold on a label's calibrated `probabilities` for texts in which its frequency is unknown.

    The F1 threshold of a frequent label admits many false positives, which outnumber the true ones where the label is
    rare. This one limits the false positive rate to a rare label's frequency, but keeps half of the expected positives.
    """
    negative_limit, positive_median = (
        float(np.quantile(probabilities, quantile, weights=weights, method="inverted_cdf"))
        for quantile, weights in ((1 - _MAX_TRANSFER_FREQUENCY, 1 - probabilities), (0.5, probabilities))
    )
    return max(min(negative_limit, positive_median), find_f1_threshold(probabilities))


@dataclass
class MultiLabelTask(CategoricalTask):
    """`thresholds` apply in `training_languages`, and `transfer_thresholds`, if any, in all other languages."""

    kind: ClassVar[str] = "several labels"
    summary_metrics: ClassVar[tuple[str, ...]] = ("macro_f1", "accuracy", "roc_auc")

    training_languages: list[str] = field(default_factory=list, metadata={"optional": True})
    transfer_thresholds: dict[str, float] = field(default_factory=dict, metadata={"optional": True})

    def decode_targets(self, targets: np.ndarray) -> list[Label]:
        return [list(compress(self.labels, row)) for row in (targets > 0.5).tolist()]

    def compute_prior_logits(self) -> np.ndarray:
        return np.log(self.priors) - np.log1p(-np.array(self.priors))

    def apply_inverse_link(self, logits: np.ndarray) -> np.ndarray:
        sigmoid = (1 + np.tanh(logits / 2)) / 2
        return sigmoid * (1 - 2 * MIN_PROBABILITY) + MIN_PROBABILITY

    def compute_loss(self, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (np.logaddexp(0, logits) - logits * targets).sum(axis=1)

    def cap_confidence(self, logits: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """Shrink toward rare labels. A frequent label's prior exceeds its threshold, so any text would get it."""
        if not self.transfer_thresholds:  # a model of format 2 keeps its predictions
            return super().cap_confidence(logits, trust)
        rare_logits = self.compute_prior_logits() + np.log(self.compute_transfer_odds_ratios())
        return rare_logits + trust[:, None] * (logits - rare_logits)

    def fit_thresholds(self, outputs: np.ndarray, languages: Sequence[str] = ()) -> None:
        self.thresholds = dict(zip(self.labels, map(find_f1_threshold, outputs.T), strict=True))
        self.transfer_thresholds = dict(zip(self.labels, map(_find_transfer_threshold, outputs.T), strict=True))
        self.training_languages = list(languages)

    def compute_transfer_odds_ratios(self) -> np.ndarray:
        max_odds = _MAX_TRANSFER_FREQUENCY / (1 - _MAX_TRANSFER_FREQUENCY)
        return np.minimum(max_odds / np.exp(self.compute_prior_logits()), 1)

    def _get_thresholds(self, languages: np.ndarray | None) -> np.ndarray:
        """Return each label's threshold, with a row for each of `languages` if they matter."""
        thresholds = np.array([self.thresholds.get(label, _DEFAULT_THRESHOLD) for label in self.labels])
        if languages is None or not self.transfer_thresholds:
            return thresholds
        is_training_language = np.array([lang in self.training_languages for lang in languages.tolist()])
        transfer_thresholds = [self.transfer_thresholds[label] for label in self.labels]
        return np.where(is_training_language[:, None], thresholds, transfer_thresholds)

    def compute_margins(self, outputs: np.ndarray, languages: np.ndarray) -> np.ndarray:
        return np.abs(outputs - self._get_thresholds(languages)).min(axis=1)

    def decide(
        self,
        outputs: np.ndarray,
        *,
        threshold_scales: np.ndarray,
        min_confidence: float | np.ndarray,
        languages: np.ndarray | None = None,
    ) -> list[Label | None]:
        scales = threshold_scales[:, None]
        thresholds = np.where(scales > 0, scales * self._get_thresholds(languages), _DEFAULT_THRESHOLD)
        is_predicted = outputs >= np.maximum(thresholds, min_confidence)
        return [list(compress(self.labels, row)) for row in is_predicted.tolist()]
