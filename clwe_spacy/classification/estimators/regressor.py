"""The scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from clwe_spacy.classification.estimators.base import TextPredictor
from clwe_spacy.classification.models.inputs import Languages
from clwe_spacy.core.errors import ClweError


class TextRegressor(RegressorMixin, TextPredictor):
    """A cross-lingual text regressor.

    It has the parameters of `TextClassifier`, except `target_precision`, `candidate_labels` and `cascade_fraction`.

    >>> texts = ["Wonderful, I love it.", "Very good.", "Rather poor.", "Terrible, I hate it."]
    >>> regressor = TextRegressor().fit(texts, [5, 4, 2, 1])
    >>> good, bad = regressor.predict(["Das ist wirklich wunderbar.", "C'est vraiment horrible."])
    >>> bool(good > bad)
    True
    """

    def fit(self, X: Any, y: Any, lang: Languages = None, adapt: Any = None, *, sample_weight: Any = None) -> Self:
        """Train the regressor.

        Args:
            X: Strings, a Series, or a frame with the column `text` and optionally `lang`.
            y: A number for each text.
            lang: One language, or one for each text.
            adapt: Unlabelled texts in the target languages.
            sample_weight: A non-negative value per text. Only the ratios matter, and a text with 0 is dropped.

        Returns:
            The fitted estimator.
        """
        values = np.asarray(y, dtype=np.float64).ravel()
        if not np.isfinite(values).all():
            raise ClweError("y has missing or non-finite values. Remove those texts, or pass them to `fit` as `adapt`.")
        self._fit_model(X, y, values.tolist(), lang, adapt, sample_weight, numeric=True)
        self._mean = np.average(values, weights=sample_weight)
        return self

    def predict(self, X: Any, lang: Languages = None) -> np.ndarray:
        """Predict the target of each text.

        Args:
            X: Texts, as for `fit`.
            lang: Their languages, as for `fit`.

        Returns:
            An array of numbers. An unreadable text gets the training mean and a warning, or NaN with `abstain`.
        """
        values = np.array([prediction.label for prediction in self._predict_texts(X, lang)], dtype=np.float64)
        return values if self.abstain else np.nan_to_num(values, nan=self._mean)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the coefficient of determination. An abstention counts as the training mean.

        Args:
            X: Texts, as for `fit`.
            y: Their true values.
            sample_weight: A weight for each text.

        Returns:
            R².
        """
        return r2_score(y, np.nan_to_num(self.predict(X), nan=self._mean), sample_weight=sample_weight)
