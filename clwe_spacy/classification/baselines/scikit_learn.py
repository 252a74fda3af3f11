"""scikit-learn's classifiers on the mean vector. Their parameters are copied into a linear head, to avoid pickling."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.core.errors import ClweError

if TYPE_CHECKING:
    from clwe_spacy.classification.training.trainer import Trainer

_LOGISTIC_ALPHA = 0.1  # a common L2 penalty for unit vectors
_VARIANCE_SMOOTHING = 1e-2  # keeps a label with few texts from a variance near 0
_CONSTANT_LABEL_LOGIT = 5.0  # for a label that all texts have; negated for a label that none has

# Maps vectors, classes and sample weights to one row per class: weights for the vector and its squares, and a bias.
FitFunction = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _extract_parameters(classifier: LinearSVC | LogisticRegression) -> np.ndarray:
    rows = np.column_stack([classifier.coef_, np.zeros_like(classifier.coef_), classifier.intercept_])
    return np.vstack([-rows, rows]) / 2 if len(rows) == 1 else rows


def _fit_gaussian_parameters(vectors: np.ndarray, classes: np.ndarray, sample_weights: np.ndarray) -> np.ndarray:
    bayes = GaussianNB(var_smoothing=_VARIANCE_SMOOTHING).fit(vectors, classes, sample_weights)
    mean, variance = bayes.theta_, bayes.var_
    bias = np.log(bayes.class_prior_) - (mean**2 / variance + np.log(variance)).sum(axis=1) / 2
    return np.column_stack([mean / variance, -0.5 / variance, bias])


def _fit_head(model: Model, data: Dataset, fit: FitFunction) -> None:
    task, vectors = model.manifest.task, data.encoded.mean_vectors
    if not task.labels:
        raise ClweError(f"architecture={model.manifest.architecture!r} does not support numeric=True.")
    rows = np.zeros((task.width, 2 * vectors.shape[1] + 1))
    rows[:, -1] = np.where(data.targets.all(axis=0), _CONSTANT_LABEL_LOGIT, -_CONSTANT_LABEL_LOGIT)
    active_columns = np.flatnonzero(np.ptp(data.targets, axis=0) > 0)
    if not task.is_exclusive:
        for column in active_columns:
            rows[column] = np.diff(fit(vectors, data.targets[:, column], data.weights), axis=0)
    elif len(active_columns):
        rows[active_columns] = fit(vectors, data.targets.argmax(axis=1), data.weights)
    offset = task.compute_sample_logits(data.targets, data.weights)
    weights, bias = rows[:, :-1].astype(np.float32), (rows[:, -1] - offset).astype(np.float32)
    model.update_files({"network/output.weight.npy": weights, "network/output.bias.npy": bias})


def fit_logistic(model: Model, data: Dataset, trainer: Trainer) -> None:
    classifier = LogisticRegression(alpha=_LOGISTIC_ALPHA, max_iter=1000)
    _fit_head(model, data, lambda *sample: _extract_parameters(classifier.fit(*sample)))


def fit_svm(model: Model, data: Dataset, trainer: Trainer) -> None:
    _fit_head(model, data, lambda *sample: _extract_parameters(LinearSVC(random_state=0).fit(*sample)))


def fit_naive_bayes(model: Model, data: Dataset, trainer: Trainer) -> None:
    _fit_head(model, data, _fit_gaussian_parameters)
