"""Fitting a lexical model: ridge regression on features scaled by their naive Bayes weight (Wang and Manning 2012)."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from clwe_spacy.classification.models.lexical import LexicalModel, extract_ngrams
from clwe_spacy.classification.models.manifest import Manifest
from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.storage.artifact import Files
from clwe_spacy.storage.training_sets import hash_texts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MIN_DISTINCT_TEXTS = 3  # a stored key confirms its words, so it must not come from one text and a near copy
_RIDGE_PENALTY = 0.5  # on the squared weights
_SOLVER_TOLERANCE = 1e-3  # the precision of the stored float16 weights
_SCALE_EXPONENT = 0.7  # dampens the naive Bayes weights, which overrate rare features
_LOGIT_SCALE = 4  # the inverse of the sigmoid's slope; converts probability differences to logits
_MAX_WEIGHT_COUNT = 300_000  # features x outputs; bounds the size for many labels
_MAX_MODEL_BYTES = 2_500_000  # including the lexical models; leaves part of 3 MB for adaptation
_MIN_LEXICAL_BYTES = 400_000  # the budget of all lexical models, however large the other files are
_BYTES_PER_FEATURE = 6  # key and scale
_BYTES_PER_WEIGHT = 2  # float16


def compute_byte_budget(model: Model, languages: Collection[str]) -> int:
    """Return the maximum size of one lexical model, if `model` gets one for each of `languages`."""
    replaced_prefixes = tuple(f"lexical/{lang}/" for lang in languages)
    other_files = (model.files[name] for name in model.files if not name.startswith(replaced_prefixes))
    used_bytes = sum(getattr(file, "nbytes", 0) for file in other_files)
    return max(_MAX_MODEL_BYTES - used_bytes, _MIN_LEXICAL_BYTES) // max(len(languages), 1)


def fit_lexical(
    data: Dataset,
    manifest: Manifest,
    max_bytes: int = _MAX_MODEL_BYTES,
    *,
    min_distinct_texts: int = _MIN_DISTINCT_TEXTS,
) -> LexicalModel | None:
    """Return a lexical model of `data` within `max_bytes`, or None if no stem is in `min_distinct_texts` texts."""
    from scipy.sparse import csr_array

    keys, rows = extract_ngrams(data.encoded, manifest.lexical_reads_negation)
    unique_keys, columns = np.unique(keys, return_inverse=True)
    text_counts = _count_distinct_texts(data, rows, columns)
    if not (is_frequent := text_counts >= min_distinct_texts).any():
        return None
    occurrences = csr_array((np.ones(len(keys)), (columns, rows)), shape=(len(unique_keys), len(data)))[is_frequent]
    scales = _compute_naive_bayes_weights(occurrences, data) ** _SCALE_EXPONENT
    width = manifest.task.width
    budget_features = max(max_bytes // (_BYTES_PER_FEATURE + _BYTES_PER_WEIGHT * width), 1)
    max_features = min(manifest.settings.lexical_features, _MAX_WEIGHT_COUNT // width, budget_features)
    selection = np.sort(np.argsort(-scales * np.log(text_counts[is_frequent]), kind="stable")[:max_features])
    selected_keys, selected_scales = unique_keys[is_frequent][selection], scales[selection].astype(np.float16)
    lexical_model = LexicalModel(selected_keys, selected_scales, np.empty(0), np.empty(0))

    rows, columns, values = lexical_model.extract_features(data.encoded, manifest.lexical_reads_negation)
    features = csr_array((values, (rows, columns)), shape=(len(data), len(selection)))
    feature_mean = data.weights @ features / data.weights.sum()
    coefficients = _solve_ridge(features, feature_mean, data) * (_LOGIT_SCALE if manifest.task.labels else 1)
    lexical_model.weights, lexical_model.bias = coefficients.astype(np.float16), -feature_mean @ coefficients
    return lexical_model


def to_lexical_files(lang: str, lexical_model: LexicalModel) -> Files:
    return {f"lexical/{lang}/{name}": file for name, file in lexical_model.to_files().items()}


def _count_distinct_texts(data: Dataset, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the number of distinct texts that contain each feature. Feature `columns[i]` occurs in `rows[i]`."""
    _, text_indices = np.unique(hash_texts(data.encoded.texts.tolist()), return_inverse=True)
    pairs = np.sort(columns.astype(np.int64) * len(data) + text_indices[rows])
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] // len(data))


def _compute_naive_bayes_weights(occurrences: csr_array, data: Dataset) -> np.ndarray:
    """Return the largest absolute log-count ratio over labels of each row of `occurrences` (features x texts).

    Regression targets are rescaled to [0, 1] and treated as soft labels.
    """
    min_target, max_target = min(data.targets.min(), 0), max(data.targets.max(), 1)
    soft_labels = (data.targets - min_target) / (max_target - min_target)
    positive, negative = (occurrences @ (side * data.weights[:, None]) + 1 for side in (soft_labels, 1 - soft_labels))
    return np.abs(np.log(positive / positive.sum(axis=0)) - np.log(negative / negative.sum(axis=0))).max(axis=1)


def _solve_ridge(features: csr_array, feature_mean: np.ndarray, data: Dataset) -> np.ndarray:
    """Return features x outputs coefficients. `feature_mean` is subtracted implicitly, so `features` stays sparse.

    All outputs form one block-diagonal system, so that an iteration reads `features` once and not once per output.
    """
    from scipy.sparse.linalg import LinearOperator, lsqr

    root_weights, transposed_features, width = np.sqrt(data.weights)[:, None], features.T, data.targets.shape[1]

    def apply_design(flat_coefficients: np.ndarray) -> np.ndarray:
        coefficients = flat_coefficients.reshape(-1, width)
        return (root_weights * (features @ coefficients - feature_mean @ coefficients)).ravel()

    def apply_transposed_design(flat_errors: np.ndarray) -> np.ndarray:
        errors = root_weights * flat_errors.reshape(-1, width)
        return (transposed_features @ errors - np.outer(feature_mean, errors.sum(axis=0))).ravel()

    shape = data.targets.size, len(feature_mean) * width
    design = LinearOperator(shape, matvec=apply_design, rmatvec=apply_transposed_design, dtype=np.float64)
    targets = data.targets - np.average(data.targets, axis=0, weights=data.weights)
    options = {"damp": _RIDGE_PENALTY**0.5, "atol": _SOLVER_TOLERANCE, "btol": _SOLVER_TOLERANCE}
    return lsqr(design, (root_weights * targets).ravel(), **options)[0].reshape(-1, width)
