"""The linear learner of `train`, `teach`, `suggest` and `audit`: L2-regularised regression under the task's loss.

That is logistic regression for labels, and ridge regression for a number. Its logits exclude the label frequencies
of the training sample. A caller multiplies them by a scale and adds the prior logits, so the scale can undo the
shrinkage of the penalty without amplifying the frequencies.
"""

from dataclasses import dataclass

import numpy as np

from clwe_spacy.classification.tasks import Task
from clwe_spacy.classification.training.optimisation import minimise
from clwe_spacy.vectors.table import Matrix

_MIN_PENALTY = 1e-4  # keeps the optimum finite on linearly separable data
_BIAS_PENALTY = 0.01  # keeps the optimum finite for a label that is absent from a fold
_TOLERANCE = 1e-5  # on the relative change of the loss; accuracy settles at ten times this
_CURVATURE_FRACTION = 0.25  # of the initial curvature, which is typically left at the optimum
_MIN_TARGETS_PER_FEATURE_TO_DECORRELATE = 100  # rows x outputs; below it, eigenvectors cost more than they save
_MIN_ROWS_PER_OUTPUT = 256  # leave-one-out uses at least this many rows in the Hessian of an output
_OUTPUTS_PER_ROW = 4  # a row has notable curvature for about this many labels; bounds the cost of leave-one-out
_MIN_LEVERAGE_COMPLEMENT = 1e-3  # keeps the leave-one-out step finite
_CANDIDATE_SCALES = np.geomspace(0.125, 16, 22)  # three per octave


@dataclass
class LinearModel:
    """`weights` is outputs x features. `bias` has one value per output."""

    weights: Matrix
    bias: np.ndarray

    def compute_logits(self, features: Matrix) -> np.ndarray:
        """Return rows x outputs: the uncalibrated logits of `features`, without the prior logits."""
        return features @ self.weights.T + self.bias


def _scale_penalties(task: Task, penalties: np.ndarray) -> np.ndarray:
    return np.maximum(penalties * task.get_penalty_factor(), _MIN_PENALTY)


def fit_linear(
    features: Matrix, targets: np.ndarray, sample_weights: np.ndarray, task: Task, penalties: np.ndarray
) -> LinearModel:
    """Minimise the loss of `task`, weighted by `sample_weights`, plus `penalties` times each feature's squared weights.

    `features` is rows x features, and `targets` is rows x outputs.
    """
    feature_mean = (sample_weights.astype(np.float32) @ features / sample_weights.sum()).astype(np.float32)
    penalties = _scale_penalties(task, penalties)
    if targets.size < _MIN_TARGETS_PER_FEATURE_TO_DECORRELATE * features.shape[1]:
        weights, bias = _minimise_loss(features - feature_mean, targets, sample_weights, task, penalties)
    else:
        basis = _find_principal_axes(features - feature_mean, sample_weights, penalties)
        rotated_features = features @ basis - feature_mean @ basis
        weights, bias = _minimise_loss(rotated_features, targets, sample_weights, task, np.ones(len(basis)))
        weights = basis @ weights
    return LinearModel(weights.T.astype(np.float32), (bias - feature_mean @ weights).astype(np.float32))


def _find_principal_axes(centred_features: Matrix, sample_weights: np.ndarray, penalties: np.ndarray) -> Matrix:
    """Return a basis, as columns, in which `centred_features` are uncorrelated and all `penalties` are 1."""
    weighted_features = centred_features * np.sqrt(sample_weights, dtype=np.float32)[:, None]
    scales = penalties[:, None].astype(np.float32) ** -0.5
    return scales * np.linalg.eigh(scales * (weighted_features.T @ weighted_features) * scales.T)[1]


def _minimise_loss(
    centred_features: Matrix, targets: np.ndarray, sample_weights: np.ndarray, task: Task, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the features x outputs weights and the bias. L-BFGS is preconditioned by the diagonal of the Hessian."""
    design = np.column_stack([centred_features, np.ones(len(centred_features), dtype=np.float32)])
    penalties = np.concatenate([penalties, [_BIAS_PENALTY]])[:, None]
    offset = task.compute_sample_logits(targets, sample_weights).astype(np.float32)
    second_moments = np.einsum("r,rf,rf->f", sample_weights, design, design)
    curvatures = np.outer(second_moments, task.compute_curvature(task.apply_inverse_link(offset[None]))[0])
    step_sizes = (_CURVATURE_FRACTION * curvatures + 2 * penalties) ** -0.5

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = parameters.reshape(step_sizes.shape) * step_sizes
        logits = design @ coefficients.astype(np.float32) + offset
        errors = ((task.apply_inverse_link(logits) - targets) * sample_weights[:, None]).astype(np.float32)
        loss = sample_weights @ task.compute_loss(logits, targets) + (penalties * coefficients**2).sum()
        return loss, ((design.T @ errors + 2 * penalties * coefficients) * step_sizes).ravel()

    solution, _ = minimise(compute_loss_and_gradient, np.zeros(step_sizes.size), tolerance=_TOLERANCE)
    coefficients = solution.reshape(step_sizes.shape) * step_sizes
    return coefficients[:-1], coefficients[-1]


def estimate_leave_one_out_logits(
    model: LinearModel, features: Matrix, targets: np.ndarray, sample_weights: np.ndarray, task: Task, penalty: float
) -> np.ndarray:
    """Return each row's logits as if `fit_linear` had fitted `model` without that row, at a uniform `penalty`.

    This is one Newton step from the full fit (Rahnama Rad and Maleki 2020), taken separately for each output and
    with the bias held constant. An output's Hessian includes only the rows with the largest gradient.
    """
    logits = model.compute_logits(features).astype(np.float64)
    outputs = task.apply_inverse_link(logits + task.compute_sample_logits(targets, sample_weights))
    gradients = (outputs - targets) * sample_weights[:, None]
    curvatures = task.compute_curvature(outputs) * sample_weights[:, None]
    centred = features - np.average(features, axis=0, weights=sample_weights).astype(np.float32)
    regulariser = 2 * float(_scale_penalties(task, np.array(penalty)))
    row_count = max(_MIN_ROWS_PER_OUTPUT, _OUTPUTS_PER_ROW * len(features) // task.width)
    for output in range(task.width):
        rows = np.argsort(-np.abs(gradients[:, output]), kind="stable")[:row_count]
        curvature = curvatures[rows, output]
        leverages = _compute_leverages(centred[rows] * np.sqrt(curvature, dtype=np.float32)[:, None], regulariser)
        step_sizes = leverages / curvature / np.maximum(1 - leverages, _MIN_LEVERAGE_COMPLEMENT)
        logits[rows, output] += step_sizes * gradients[rows, output]
    return logits


def _compute_leverages(design: Matrix, regulariser: float) -> np.ndarray:
    """Return the diagonal of the ridge hat matrix of `design`, from the Cholesky factor of its smaller Gram matrix."""
    from scipy.linalg import cholesky, solve_triangular

    if len(design) < design.shape[1]:  # the hat matrix depends on the rows' inner products alone
        gram = (design @ design.T).astype(np.float64)
        factor = cholesky(gram + regulariser * np.eye(len(gram)), lower=True, check_finite=False)
        inverse_factor = solve_triangular(factor, np.eye(len(gram)), lower=True, check_finite=False)
        return 1 - regulariser * np.square(inverse_factor).sum(axis=0)
    hessian = design.T @ design + regulariser * np.eye(design.shape[1], dtype=np.float32)
    factor = cholesky(hessian, lower=True, check_finite=False)
    return np.square(solve_triangular(factor, design.T, lower=True, check_finite=False)).sum(axis=0)


def fit_logit_scale(task: Task, logits: np.ndarray, targets: np.ndarray, sample_weights: np.ndarray) -> float:
    """Return the scale at which `scale * logits` plus the prior logits has the lowest weighted loss on `targets`."""
    prior_logits = task.compute_prior_logits()
    losses = [sample_weights @ task.compute_loss(scale * logits + prior_logits, targets) for scale in _CANDIDATE_SCALES]
    return float(_CANDIDATE_SCALES[np.argmin(losses)])


def estimate_in_sample_scale(task: Task, logits: np.ndarray, targets: np.ndarray, sample_weights: np.ndarray) -> float:
    """Return a scale for the `logits` of the training rows themselves, for use where no row can be held out.

    A label with n rows gets the target (n + 1) / (n + 2), which bounds the scale on separable data (Platt 1999).
    Only a softmax needs this, since its logits shrink as the label count grows. Other tasks get 1.
    """
    if not task.is_exclusive:
        return 1.0
    error_rates = (targets @ (1 / (targets.sum(axis=0) + 2)))[:, None]
    smoothed_targets = targets * (1 - error_rates) + (1 - targets) * error_rates / (task.width - 1)
    return max(fit_logit_scale(task, logits, smoothed_targets, sample_weights), 1.0)


def find_validatable_rows(task: Task, targets: np.ndarray, group_ids: np.ndarray) -> np.ndarray:
    """Return a mask of the rows whose label stays in the training data when the row's group is held out.

    A held-out row of any other label is always misclassified, and would drive a calibration's scale to 0.
    """
    if not task.is_exclusive:
        return np.ones(len(targets), dtype=bool)
    label_indices = targets.argmax(axis=1)
    group_counts = np.bincount(np.unique(np.column_stack([label_indices, group_ids]), axis=0)[:, 0])
    return group_counts[label_indices] > 1
