"""Greedy batch selection for active learning.

A text's gain is the reduction of a Bayesian linear model's variance over the pool if the text were labelled (Cohn et
al. 1996), times the classifier's uncertainty, times the text's dissimilarity to the batch's earlier selections.
Outliers and texts similar to labelled ones reduce the variance little. The variance does not depend on the labels.
"""

import numpy as np

from clwe_spacy.classification.tasks import Task
from clwe_spacy.vectors.table import Matrix

_LABEL_NOISE_VARIANCE = 4.0  # relative to a prior variance of 1 for each text
_RARITY_EXPONENT = 1.5  # chosen on development data: examples of rare labels gain the most accuracy
_MAX_CANDIDATES = 2000  # per pass; bounds the cost of one selection
_MAX_SELECTIONS_PER_PASS = 200  # then the candidates are replenished
_MIN_NOVELTY = 0.01  # of a near duplicate, which is ranked last but not excluded
_MAX_SCATTER_ROWS = 20_000  # the sample for the pool's scatter matrix


def _compute_uncertainty(task: Task, predicted_targets: np.ndarray) -> np.ndarray:
    """Return the margin uncertainty of each row of `predicted_targets`, in [0, 1]. It is 1 for regression."""
    if not task.labels:
        return np.ones(len(predicted_targets))
    if not task.is_exclusive:
        return 1 - np.abs(2 * predicted_targets - 1).min(axis=1)
    second_scores, best_scores = np.partition(predicted_targets, -2, axis=1)[:, -2:].T
    return 1 - (best_scores - second_scores)


def compute_priorities(task: Task, predicted_targets: np.ndarray) -> np.ndarray:
    """Return a weight for each row of `predicted_targets`: its uncertainty, raised if a rare label is probable.

    The square root keeps the most uncertain texts, which often fit no label, from filling a batch.
    """
    rarity = task.compute_balancing_weights(predicted_targets)
    return np.sqrt(_compute_uncertainty(task, predicted_targets)) * rarity**_RARITY_EXPONENT


class Selector:
    """Selects rows of `features`, which are centred and L2-normalised. `seed` breaks ties."""

    def __init__(self, features: Matrix, seed: int = 0) -> None:
        self.features = features
        self._shuffled_rows = np.random.default_rng(seed).permutation(len(features))
        sample = features[self._shuffled_rows[:_MAX_SCATTER_ROWS]]
        self._scatter = sample.T @ sample

    def select_rows(
        self, count: int, candidate_mask: np.ndarray, labelled_rows: np.ndarray, priorities: np.ndarray | None
    ) -> list[int]:
        """Return up to `count` rows of `candidate_mask`, highest gain first, given the `labelled_rows`."""
        priorities = np.ones(len(self.features)) if priorities is None else priorities
        remaining_rows = self._shuffled_rows[candidate_mask[self._shuffled_rows]]
        remaining_rows = remaining_rows[np.argsort(-priorities[remaining_rows], kind="stable")]
        labelled_features = self.features[labelled_rows]
        covariance = np.linalg.inv(
            np.eye(labelled_features.shape[1], dtype=np.float32)
            + labelled_features.T @ labelled_features / _LABEL_NOISE_VARIANCE
        )
        selected_rows: list[int] = []
        while len(selected_rows) < count and len(remaining_rows):
            candidate_rows = remaining_rows[:_MAX_CANDIDATES]
            pass_count = min(count - len(selected_rows), len(candidate_rows), _MAX_SELECTIONS_PER_PASS)
            indices = self._select_greedily(
                pass_count, self.features[candidate_rows], priorities[candidate_rows], covariance
            )
            selected_rows += candidate_rows[indices].tolist()
            remaining_rows = np.delete(remaining_rows, indices)
        return selected_rows

    def _select_greedily(self, count: int, rows: Matrix, priorities: np.ndarray, covariance: Matrix) -> list[int]:
        """Return `count` indices into `rows`, and update the posterior weight `covariance` in place for each."""
        projections = rows @ covariance
        variances = np.einsum("ij,ij->i", projections, rows)
        reductions = np.einsum("ij,ij->i", projections @ self._scatter, projections)
        priorities = priorities.astype(np.float64)
        indices: list[int] = []
        for _ in range(count):
            gains = priorities * reductions / (variances + _LABEL_NOISE_VARIANCE)
            gains[indices] = -np.inf
            indices.append(best_index := int(gains.argmax()))
            # Sherman-Morrison: a label subtracts outer(step, step) from the covariance.
            step = covariance @ rows[best_index] / np.sqrt(variances[best_index] + _LABEL_NOISE_VARIANCE)
            scatter_step = self._scatter @ step
            step_products, scatter_products = rows @ step, rows @ (covariance @ scatter_step)
            reductions += step_products * (step_products * (step @ scatter_step) - 2 * scatter_products)
            variances -= step_products**2
            covariance -= np.outer(step, step)
            novelty = 1 - np.square((rows @ rows[best_index]).clip(min=0))
            priorities *= np.square(novelty.clip(min=_MIN_NOVELTY))
        return indices
