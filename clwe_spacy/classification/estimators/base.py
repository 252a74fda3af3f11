"""The parameters, training and prediction that the estimators share."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from clwe_spacy.classification.models.inputs import Languages, resolve_languages
from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.classification.training.recipe import Recipe, Texts
from clwe_spacy.classification.zero_shot.training import fit_candidate_labels
from clwe_spacy.core.errors import ClweError, PathLike, log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.vectors.space import Space

_NON_RECIPE_PARAMETERS = ("lang", "abstain", "candidate_labels")


def _validate_sample_weight(sample_weight: Any, text_count: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (text_count,):
        raise ClweError(f"sample_weight must have shape ({text_count},), one value per text; got {weights.shape}.")
    if len(invalid := weights[~np.isfinite(weights) | (weights < 0)]):
        raise ClweError(f"sample_weight must be finite and non-negative, got {invalid[0]}.")
    return weights


@dataclass(eq=False, repr=False)
class TextEstimator(BaseEstimator):
    lang: str | None = None
    _: KW_ONLY
    encoder: str = "aligned"
    transformer: str | None = None
    space: Space | PathLike | None = None

    def _get_languages(self, lang: Languages) -> Languages:
        return self.lang if lang is None else lang

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class TextPredictor(TextEstimator):
    architecture: str = "auto"
    settings: Mapping[str, Any] | None = None
    seed: int = 0
    device: str = "cpu"
    abstain: bool = False

    @property
    def _marks_abstentions(self) -> bool:
        return self.abstain or self.model_.manifest.target_precision is not None

    def _fit_model(
        self, X: Any, y: Any, labels: Sequence[Any], lang: Languages, adapt: Any, sample_weight: Any, *, numeric: bool
    ) -> None:
        texts = Texts(*resolve_languages(X, self._get_languages(lang), space=self.space))
        if len(texts.texts) != len(labels):
            raise ClweError(f"X has {len(texts.texts):,} texts, but y has {len(labels):,} labels.")
        candidate_labels = getattr(self, "candidate_labels", None)
        if not labels and candidate_labels is None:
            raise ClweError("X has no texts.")
        options = {name: value for name, value in self.get_params().items() if name not in _NON_RECIPE_PARAMETERS}
        unlabelled = None if adapt is None else Texts(*resolve_languages(adapt, space=self.space))
        task = str(getattr(y, "name", None) or "label")
        weights = _validate_sample_weight(sample_weight, len(labels))
        recipe = Recipe(numeric=numeric, **options)
        if candidate_labels is None:
            self.model_ = recipe.fit(task, texts, labels, unlabelled=unlabelled, sample_weights=weights)
        else:
            self.model_ = fit_candidate_labels(
                recipe, task, candidate_labels, texts, labels, unlabelled=unlabelled, sample_weights=weights
            )

    def _predict_texts(self, X: Any, lang: Languages) -> list[Prediction]:
        check_is_fitted(self)
        predictions = self.model_.predict(X, lang=self._get_languages(lang))
        unreadable_count = sum(item.label is None and item.abstain_reason != "low_confidence" for item in predictions)
        if unreadable_count:
            summary = f"{unreadable_count:,} of {format_count(len(predictions), 'text[s]')} cannot be read"
            cause = "unsupported language, no known word, or ambiguous language"
            if self._marks_abstentions:
                log.info("%s: %s", summary, cause)
            else:
                outcome = "no labels" if self.model_.multi_label else "the most probable answer"
                warn(f"{summary}: {cause}. They get {outcome}; pass abstain=True to mark them.")
        return predictions
