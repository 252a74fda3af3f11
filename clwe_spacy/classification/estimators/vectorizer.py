"""The scikit-learn transformer from texts to vectors."""

from functools import lru_cache
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from clwe_spacy.classification.estimators.base import TextEstimator
from clwe_spacy.classification.models.inputs import Languages
from clwe_spacy.classification.record_vectorizer import Vectorizer
from clwe_spacy.vectors.space import Space, get_shared_space
from clwe_spacy.vectors.table import l2_normalize


class TextVectorizer(TransformerMixin, TextEstimator):
    """Maps texts of any language to unit vectors of one space. It needs no fitting.

    Args:
        lang: As for `TextClassifier`.
        encoder: `"aligned"` for word vectors, or `"sentence"` to add a sentence transformer.
        transformer: The name or directory of that transformer.
        space: The aligned word vectors. By default, the bundled ones.

    >>> dog, chien, tax = TextVectorizer().transform(["The dog sleeps.", "Le chien dort bien.", "Taxes are rising."])
    >>> bool(dog @ chien > dog @ tax)
    True
    """

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any = None, y: Any = None) -> Self:
        return self

    def transform(self, X: Any, lang: Languages = None) -> np.ndarray:
        """Compute feature vectors. The columns may change between releases.

        Args:
            X: Strings, a Series, or a frame with the column `text` and optionally `lang`.
            lang: One language, or one for each text.

        Returns:
            A matrix with a unit row for each text, or a zero row for an unreadable text.
        """
        return l2_normalize(self._get_vectorizer().transform(X, self._get_languages(lang)))

    def fit_transform(self, X: Any, y: Any = None, lang: Languages = None) -> np.ndarray:
        return self.transform(X, lang)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        column_count = self._get_vectorizer().transform([]).shape[1]
        return np.array([f"clwe{column}" for column in range(column_count)], dtype=object)

    def _get_vectorizer(self) -> Vectorizer:
        space = self.space if isinstance(self.space, Space) else get_shared_space(self.space)
        return _get_cached_vectorizer(self.encoder, self.transformer, space)


_get_cached_vectorizer = lru_cache(maxsize=2)(Vectorizer)  # preserves the lookup caches between calls
