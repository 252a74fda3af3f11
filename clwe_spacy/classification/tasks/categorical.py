"""The base class of the single-label and multi-label tasks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.classification.tasks.task import Task
from clwe_spacy.core.errors import ClweError, warn
from clwe_spacy.records.record import Label, Record, as_label_list
from clwe_spacy.text.label_names import normalize_label

MIN_PROBABILITY = 1e-6  # the distance from 0 and 1, which in `doc.cats` denote a true label
PSEUDO_COUNT = 0.5  # added to each label's count, so that no prior is 0
_MAX_LABELS = 1000  # a column with more distinct values probably holds ids or texts
_MAX_REPORTED_SPELLINGS = 10  # keeps the warning short


def unify_label_case(true_labels: Sequence[Label], known: Sequence[str] = ()) -> list[Label]:
    """Give `true_labels` that are equal under `normalize_label` one spelling: from `known`, else the most frequent."""
    counts = Counter(label for labels in true_labels for label in as_label_list(labels))
    by_priority = [*known, *(label for label, _ in counts.most_common())]
    preferred_spellings = {normalize_label(label): label for label in reversed(by_priority)}
    spellings = {label: label if label in known else preferred_spellings[normalize_label(label)] for label in counts}
    if changes := [f"{label!r} as {spelling!r}" for label, spelling in spellings.items() if label != spelling]:
        examples = ", ".join(changes[:_MAX_REPORTED_SPELLINGS])
        warn(f"some labels differ only in case, in punctuation or in how accents are encoded; reading {examples}.")
    return [
        [spellings[label] for label in labels] if isinstance(labels, list) else spellings[as_label_list(labels)[0]]
        for labels in true_labels
    ]


def build_indicator_matrix(text_labels: Sequence[Label | None], labels: Sequence[str]) -> np.ndarray:
    """Return a texts x `labels` matrix, with 1 where the text's entry of `text_labels` contains the label."""
    columns = {label: column for column, label in enumerate(labels)}
    indicators = np.zeros((len(text_labels), len(labels)), dtype=np.float32)
    for row, row_labels in enumerate(text_labels):
        for label in as_label_list(row_labels):
            if label in columns:
                indicators[row, columns[label]] = 1
    return indicators


def find_f1_threshold(probabilities: np.ndarray, sample_weights: np.ndarray | None = None) -> float:
    """Return the F1-optimal threshold on calibrated `probabilities`: half the best expected F1 (Lipton et al. 2014)."""
    order = np.argsort(-probabilities)
    weights = np.ones(len(order)) if sample_weights is None else sample_weights[order]
    true_positives = (probabilities[order] * weights).cumsum()
    return float((true_positives / (weights.cumsum() + true_positives[-1])).max())


@dataclass
class CategoricalTask(Task):
    """`priors` has each label's estimated frequency. `thresholds` maps a label to its decision threshold."""

    summary_metrics: ClassVar[tuple[str, ...]] = ("accuracy", "macro_f1", "roc_auc")
    selection_metric: ClassVar[str] = "macro_f1"

    priors: list[float] = field(default_factory=list)
    thresholds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_labels(cls, name: str, true_labels: Sequence[Label], sample_weights: np.ndarray | None = None) -> Self:
        labels = sorted({label for labels in true_labels for label in as_label_list(labels)})
        if not (2 if cls.is_exclusive else 1) <= len(labels) <= _MAX_LABELS:
            raise ClweError(
                f"the task {name!r} has {len(labels):,} distinct label(s), such as {labels[:3]}; training needs 2 to "
                f"{_MAX_LABELS:,}. Check that --task names the label column, or pass --numeric for a number."
            )
        sample_weights = np.ones(len(true_labels)) if sample_weights is None else sample_weights
        label_counts = sample_weights @ build_indicator_matrix(true_labels, labels)
        return cls(name, labels, cls.estimate_priors(label_counts, sample_weights.sum()).tolist())

    @staticmethod
    def estimate_priors(label_counts: np.ndarray, text_count: float) -> np.ndarray:
        """Return each label's probability, from its count in `label_counts` among `text_count` texts."""
        return (label_counts + PSEUDO_COUNT) / (text_count + 2 * PSEUDO_COUNT)

    def compute_curvature(self, outputs: np.ndarray) -> np.ndarray:
        return outputs * (1 - outputs)

    def get_true_labels(self, records: Sequence[Record]) -> list[Label]:
        return unify_label_case([record.labels[self.name] for record in records], self.labels)

    def _find_unknown_labels(self, true_labels: Sequence[Label]) -> list[str]:
        return sorted({label for labels in true_labels for label in as_label_list(labels)} - set(self.labels))

    def encode_targets(self, true_labels: Sequence[Label]) -> np.ndarray:
        if unknown_labels := self._find_unknown_labels(true_labels):
            raise ClweError(f"the {self.name} model has the labels {self.labels}, and cannot learn {unknown_labels}.")
        return build_indicator_matrix(true_labels, self.labels)

    def compute_log_odds(self, logits: np.ndarray, label: str | None) -> np.ndarray:
        if label not in self.labels:
            raise ClweError(f"the {self.name} model has no label {label!r}, only {', '.join(self.labels)}.")
        column = self.labels.index(label)
        if not self.is_exclusive:
            return logits[:, column]
        return logits[:, column] - np.logaddexp.reduce(np.delete(logits, column, axis=1), axis=1)

    def score(
        self, true_labels: Sequence[Label], predictions: Sequence[Prediction], *, intervals: bool
    ) -> dict[str, Any]:
        from clwe_spacy.classification.tasks.metrics import compute_label_metrics

        labels = self.labels + self._find_unknown_labels(true_labels)
        y_true = build_indicator_matrix(true_labels, labels) > 0
        is_exclusive = self.is_exclusive and bool((y_true.sum(axis=1) == 1).all())
        return compute_label_metrics(labels, y_true, predictions, is_exclusive=is_exclusive, intervals=intervals)

    def score_held_out(self, targets: np.ndarray, predictions: Sequence[Prediction]) -> dict[str, Any]:
        """Include ROC AUC only if the task has thresholds, since it needs the slow import of scikit-learn."""
        from clwe_spacy.classification.tasks.metrics import compute_basic_metrics

        if self.thresholds:
            return super().score_held_out(targets, predictions)
        return compute_basic_metrics(self.labels, targets > 0.5, predictions)

    def restrict_labels(self, labels: Sequence[str]) -> tuple[Self, list[int]]:
        min_label_count = 2 if self.is_exclusive else 1
        if set(labels) - set(self.labels) or len(set(labels)) < min_label_count:
            raise ClweError(
                f"labels must have at least {min_label_count} of the {self.name} model's labels {self.labels} and no "
                f"others, got {list(labels)}."
            )
        columns = [column for column, label in enumerate(self.labels) if label in labels]
        restricted_task = replace(
            self,
            labels=[self.labels[column] for column in columns],
            priors=[self.priors[column] for column in columns],
            thresholds={label: threshold for label, threshold in self.thresholds.items() if label in labels},
        )
        return restricted_task, columns
