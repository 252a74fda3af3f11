"""The scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from clwe_spacy.classification.estimators.base import TextPredictor
from clwe_spacy.classification.models.inputs import Languages
from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.classification.zero_shot.candidates import CandidateLabels
from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Label, as_label_list

_LABEL_COLLECTION_TYPES = (list, tuple, set, frozenset, np.ndarray)


def _is_missing(label: Any) -> bool:
    return not label.strip() if isinstance(label, str) else label is None or str(label) in ("nan", "<NA>")


def _validate_labels(labels: Sequence[Any]) -> None:
    if any(map(_is_missing, labels)):
        raise ClweError("y has missing labels. Remove those texts, or pass them to `fit` as `adapt`.")
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ClweError("y mixes strings and numbers. Convert all labels to one type.")
    if type_of_target(np.unique(labels)) == "continuous":
        raise ClweError("y is continuous, but TextClassifier needs discrete labels. Use TextRegressor for a number.")


@dataclass(eq=False, repr=False, kw_only=True)
class TextClassifier(ClassifierMixin, TextPredictor):
    """A cross-lingual text classifier. After `fit`, `model_` is the trained `Model`.

    Args:
        lang: The language of the texts in every call. If None, a call can state it, or it is detected.
        encoder: As for `train`.
        architecture: As for `train`.
        transformer: As for `train`.
        space: As for `train`.
        settings: As for `train`.
        seed: As for `train`.
        device: As for `train`.
        abstain: Whether `predict` marks a text that the model cannot read, instead of returning the likeliest label.
        target_precision: As for `train`. It implies `abstain`, and `predict` also marks low-confidence texts.
        candidate_labels: As for `train`. `y` is then optional, and a missing value marks an unlabelled text.
        cascade_fraction: As for `train`.

    >>> texts = ["The match ended in a draw.", "She scored a goal.", "Bake the cake slowly.", "Add salt to the soup."]
    >>> classifier = TextClassifier().fit(texts * 2, ["sport", "sport", "food", "food"] * 2)
    >>> classifier.predict(["Die Mannschaft hat das Spiel gewonnen.", "Ajoutez du sucre à la pâte."]).tolist()
    ['sport', 'food']
    """

    target_precision: float | None = None
    candidate_labels: CandidateLabels | None = None
    cascade_fraction: float | None = None

    def fit(
        self, X: Any, y: Any = None, lang: Languages = None, adapt: Any = None, *, sample_weight: Any = None
    ) -> Self:
        """Train the classifier.

        Args:
            X: Strings, a Series, or a frame with the column `text` and optionally `lang`.
            y: A label or a list of labels for each text, or a 0/1 indicator matrix.
            lang: One language, or one for each text.
            adapt: Unlabelled texts in the target languages.
            sample_weight: A non-negative value per text. Only the ratios matter, and a text with 0 is dropped.

        Returns:
            The fitted estimator.
        """
        if self.candidate_labels is not None:
            return self._fit_with_candidate_labels(X, y, lang, adapt, sample_weight)
        if y is None:
            raise ClweError("TextClassifier requires y to be passed, but the target y is None.")
        rows = y.to_numpy() if hasattr(y, "to_numpy") else y.toarray() if issparse(y) else y
        self._is_matrix = getattr(rows, "ndim", 1) == 2 and rows.shape[1] > 1
        if self._is_matrix:
            if not np.isin(rows, (0, 1)).all():
                raise ClweError("a matrix y must contain only 0 and 1. For several tasks, fit one classifier each.")
            entries = [np.flatnonzero(row).tolist() for row in np.asarray(rows)]
        else:
            entries = list(rows.ravel() if getattr(rows, "ndim", 1) == 2 else rows)
        self._has_lists = any(isinstance(entry, _LABEL_COLLECTION_TYPES) for entry in entries)
        label_lists = [list(entry) if isinstance(entry, _LABEL_COLLECTION_TYPES) else [entry] for entry in entries]
        all_labels = [label for labels in label_lists for label in labels]
        _validate_labels(all_labels)
        self.classes_ = np.arange(rows.shape[1]) if self._is_matrix else np.unique(all_labels)
        class_names = y.columns if self._is_matrix and hasattr(y, "columns") else self.classes_.tolist()
        self._names = list(map(str, class_names))  # the model's label for each of `classes_`
        names_by_class = dict(zip(self.classes_.tolist(), self._names, strict=True))
        name_lists: list[Label] = [[names_by_class[label] for label in labels] for labels in label_lists]
        self._fit_model(X, y, name_lists, lang, adapt, sample_weight, numeric=False)
        return self

    def _fit_with_candidate_labels(self, X: Any, y: Any, lang: Languages, adapt: Any, sample_weight: Any) -> Self:
        entries = [None] * len(X) if y is None else [None if _is_missing(label) else label for label in y]
        if not all(isinstance(entry, str | None) for entry in entries):
            raise ClweError("with candidate_labels, y must have one string or a missing value for each text.")
        self._fit_model(X, y, entries, lang, adapt, sample_weight, numeric=False)
        self._names, self._is_matrix, self._has_lists = self.model_.labels, False, False
        self.classes_ = np.array(self._names)
        return self

    def predict_proba(self, X: Any, lang: Languages = None) -> np.ndarray:
        """Return calibrated probabilities. Those of an unreadable text are close to the label priors.

        Args:
            X: Texts, as for `fit`.
            lang: One language, or one for each text.

        Returns:
            A matrix with a row for each text and a column for each of `classes_`.
        """
        rows = [[item.scores.get(name, 0.0) for name in self._names] for item in self._predict_texts(X, lang)]
        return np.array(rows).reshape(-1, len(self._names))

    def predict(self, X: Any, lang: Languages = None) -> np.ndarray:
        """Predict labels of `classes_`.

        An unreadable text gets the most probable label, or no labels in a multi-label task, and a warning counts such
        texts. With `abstain` or `target_precision`, a text without a label gets `""` among strings, and among numbers
        and booleans a value below all classes (-1), since scikit-learn's metrics reject None.

        Args:
            X: Texts, as for `fit`.
            lang: One language, or one for each text.

        Returns:
            The labels, in the form and type of `y` in `fit`.
        """
        predicted_names = [self._select_names(prediction) for prediction in self._predict_texts(X, lang)]
        if self._is_matrix:
            indicators = [[name in names for name in self._names] for names in predicted_names]
            return np.array(indicators, dtype=int).reshape(-1, len(self._names))
        classes = dict(zip(self._names, self.classes_.tolist(), strict=True))
        if self._has_lists:
            return np.fromiter(([classes[name] for name in names] for names in predicted_names), dtype=object)
        if all(predicted_names):
            return np.array([classes[names[0]] for names in predicted_names], dtype=self.classes_.dtype)
        return np.array([classes[names[0]] if names else self._get_abstention_marker() for names in predicted_names])

    def _select_names(self, prediction: Prediction) -> list[str]:
        if prediction.label is None and not self._marks_abstentions and not self.model_.multi_label:
            return [max(prediction.scores, key=prediction.scores.__getitem__)]
        return as_label_list(prediction.label)

    def _get_abstention_marker(self) -> Any:
        if self.classes_.dtype.kind in "UO":
            return ""
        return min(self.classes_.min().item() - 1, -1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the accuracy.

        Args:
            X: Texts, as for `fit`.
            y: Their true labels, as for `fit`.
            sample_weight: A weight for each text.

        Returns:
            The fraction of texts whose labels are all correct.
        """
        check_is_fitted(self)
        if self._is_matrix or not self._has_lists:
            return super().score(X, y, sample_weight)
        is_correct = [set(y_pred) == set(y_true) for y_pred, y_true in zip(self.predict(X), y, strict=True)]
        return float(np.average(is_correct, weights=sample_weight))
