"""The linear learner of `train` on the features of a pool, with a leave-one-out prediction for each labelled row."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clwe_spacy.classification.tasks import Task
from clwe_spacy.classification.training.linear import (
    LinearModel,
    estimate_in_sample_scale,
    estimate_leave_one_out_logits,
    find_validatable_rows,
    fit_linear,
    fit_logit_scale,
)
from clwe_spacy.vectors.table import Matrix

_PENALTY = 0.5  # the default of `train`, adjusted to a pool's features, which are centred and then L2-normalised


@dataclass
class PoolHead:
    """A calibrated linear model. `held_out_logits` are those of each training row as if it had been held out."""

    task: Task
    model: LinearModel
    held_out_logits: np.ndarray

    @classmethod
    def fit(cls, task: Task, features: Matrix, targets: np.ndarray, groups: np.ndarray) -> Self:
        """Fit `targets` from `features`.

        Rows with an equal value in `groups` are one text: they count once, and are held out together.
        """
        _, first_rows, group_indices = np.unique(groups, return_index=True, return_inverse=True)
        group_targets = np.zeros((len(first_rows), task.width))
        np.add.at(group_targets, group_indices, targets)
        group_targets /= np.bincount(group_indices)[:, None]
        group_weights, group_features = np.ones(len(first_rows)), features[first_rows]

        penalties = np.full(features.shape[1], _PENALTY)
        model = fit_linear(group_features, group_targets, group_weights, task, penalties)
        held_out_logits = estimate_leave_one_out_logits(
            model, group_features, group_targets, group_weights, task, _PENALTY
        )
        if (rows := find_validatable_rows(task, group_targets, first_rows)).any():
            # The rule of succession: a few correct predictions must not give a probability of 1 (Platt 1999).
            uniform_targets = task.apply_inverse_link(np.zeros((1, task.width)))
            smoothed_targets = group_targets + (uniform_targets - group_targets) * 2 / (rows.sum() + 2)
            scale = fit_logit_scale(task, held_out_logits[rows], smoothed_targets[rows], group_weights[rows])
        else:
            scale = estimate_in_sample_scale(task, model.compute_logits(group_features), group_targets, group_weights)
        calibrated_model = LinearModel(scale * model.weights, scale * model.bias + task.compute_prior_logits())
        return cls(task, calibrated_model, scale * held_out_logits[group_indices] + task.compute_prior_logits())

    def compute_logits(self, features: Matrix) -> np.ndarray:
        """Return rows x outputs: the calibrated logits of `features`."""
        return self.model.compute_logits(features)

    def predict_targets(self, features: Matrix) -> np.ndarray:
        """Return rows x outputs: the expected targets of `features`, which for labels are probabilities."""
        return self.task.apply_inverse_link(self.compute_logits(features))
