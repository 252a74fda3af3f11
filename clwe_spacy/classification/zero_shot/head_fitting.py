"""Fitting the linear head from label names, pseudo-labels and labelled texts, in whatever amounts there are."""

from dataclasses import replace

import numpy as np

from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES
from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.models.pretrained import PretrainedFeatures
from clwe_spacy.classification.training.calibration import build_default_calibration
from clwe_spacy.classification.training.dataset import Dataset, iter_chunks
from clwe_spacy.classification.training.optimisation import limit_blas_threads
from clwe_spacy.classification.training.trainer import Trainer
from clwe_spacy.classification.zero_shot.confidence import fit_confidence_scale
from clwe_spacy.classification.zero_shot.name_vectors import NameVectors, compute_name_head, extract_name_vectors
from clwe_spacy.classification.zero_shot.prototypes import compute_pseudo_label_fraction, infer_pseudo_labels
from clwe_spacy.core.errors import ClweError
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.vectors.table import Matrix, l2_normalize

MIN_UNLABELLED_TEXTS = 20  # the mean of fewer is too noisy to centre them
_MIN_VALIDATION_TEXTS = 50  # a calibration on fewer labelled texts is worse than the fixed one
_WEIGHT_FILE = "network/output.weight.npy"
_BIAS_FILE = "network/output.bias.npy"
# These were chosen on development data. Weights are relative to one labelled text.
_NAME_WEIGHT = 2.0
_EMBEDDING_GAIN = 1.6  # a name resembles its texts in the embedding more than in the other features
_OPENING_GAIN = 1.5  # in self-training: the texts of a label often begin alike, though not like its name
_PSEUDO_WEIGHT_PER_LABEL = 3.0  # the total of all pseudo-labelled texts
_FEW_SHOT_LOGIT_SCALE = 4.0  # calibrates a head that was fitted on the names and too few texts for validation


def should_validate(labelled_count: int, name_count: int) -> bool:
    """Return whether `labelled_count` texts are enough for the calibration and the held-out score of `Trainer`."""
    return labelled_count >= _MIN_VALIDATION_TEXTS or not compute_pseudo_label_fraction(labelled_count, name_count)


def _get_extractor(model: Model) -> PretrainedFeatures:
    assert isinstance(model.features, PretrainedFeatures)
    return model.features


def _build_column_gains(model: Model, opening_gain: float = 1.0) -> np.ndarray:
    """Return the factor of each feature when texts are compared with names."""
    extractor = _get_extractor(model)
    gains = np.ones(len(extractor.build_penalties()), dtype=np.float32)
    opening_columns = slice(extractor.dimensions, 2 * extractor.dimensions)  # they follow the mean vector
    gains[extractor.embedding_columns], gains[opening_columns] = _EMBEDDING_GAIN, opening_gain
    return gains


def _select_columns(batch: EncodedBatch, *, with_words: bool = True) -> EncodedBatch:
    """With a sentence encoder, texts with and without known words have disjoint columns. `with_words` selects them."""
    return replace(batch, words_readable=np.full(len(batch), with_words))


def _extract_features(model: Model, batch: EncodedBatch) -> Matrix:
    return np.vstack([model.features(chunk) for chunk in iter_chunks(_select_columns(batch))])


def _extract_label_vectors(model: Model, names: Dataset, gains: np.ndarray, *, with_words: bool = True) -> NameVectors:
    """Return a row for each label of `model`. That of a label without an entry in `names` is zero."""
    batch = _select_columns(names.encoded, with_words=with_words)
    features, classifier_weights = extract_name_vectors(_get_extractor(model), model.encoder, batch)
    return NameVectors(names.targets.T @ (gains * features), names.targets.T @ classifier_weights)


class PseudoLabeller:
    """A `Trainer` supplement: the names, and the `unlabelled` texts with the pseudo-labels that a subset implies."""

    def __init__(self, model: Model, names: Dataset, unlabelled: EncodedBatch | None) -> None:
        self.model, self.names, self.unlabelled = model, names, unlabelled
        self._gains = _build_column_gains(model, _OPENING_GAIN)
        self._text_features = None if unlabelled is None else self._gains * _extract_features(model, unlabelled)

    def __call__(self, labelled: Dataset) -> Dataset:
        names = replace(self.names, weights=np.full(len(self.names), _NAME_WEIGHT))
        remaining_fraction = compute_pseudo_label_fraction(len(labelled), len(names))
        if self.unlabelled is None or self._text_features is None or not remaining_fraction:
            return names
        name_vectors = _extract_label_vectors(self.model, names, self._gains)
        labelled_features = self._text_features[:0]
        if len(labelled):
            labelled_features = self._gains * _extract_features(self.model, labelled.encoded)
        targets = infer_pseudo_labels(name_vectors, self._text_features, labelled_features, labelled.targets)
        weight = remaining_fraction * min(1.0, _PSEUDO_WEIGHT_PER_LABEL * targets.shape[1] / len(targets))
        weights = np.full(len(targets), weight)
        return Dataset.concatenate([names, Dataset(self.unlabelled, targets, weights, np.arange(len(targets)))])


def _compute_name_head(model: Model, names: Dataset) -> tuple[Matrix, np.ndarray]:
    """Return the weights and the bias that `names` alone imply."""
    gains = _build_column_gains(model)
    weights, bias = compute_name_head(_extract_label_vectors(model, names, gains))
    if names.encoded.sentences is not None:
        wordless_names = _extract_label_vectors(model, names, gains, with_words=False)
        wordless_weights, wordless_bias = compute_name_head(wordless_names)
        weights += wordless_weights
        weights[:, -1] += wordless_bias - bias  # the last feature is 1 for a text without known words
    return weights * gains, bias


def _set_head(model: Model, weights: Matrix, bias: np.ndarray) -> None:
    """Store the calibrated `weights` and `bias` in `model`."""
    model.update_files({_WEIGHT_FILE: weights.astype(np.float32), _BIAS_FILE: bias.astype(np.float32)})
    model.manifest.calibrations = {OTHER_LANGUAGES: build_default_calibration(model.manifest.task, 1)}


class _UnvalidatedTrainer(Trainer):
    """Fits a head on a few `labelled` texts and their `supplement`, with no held-out texts to calibrate it."""

    def __init__(self, model: Model, labelled: Dataset, supplement: PseudoLabeller) -> None:
        data = Dataset.concatenate([labelled, supplement(labelled)])
        super().__init__(model, data, seed=model.manifest.seed, validation="none")
        self._labelled_count, self._names = len(labelled), supplement.names

    def _fit_and_calibrate(self) -> None:
        model, data = self.model, self.full_data
        self.fit_members(model, data)
        weights, bias = model.files[_WEIGHT_FILE], model.files[_BIAS_FILE]
        if len(pseudo_labelled := data.take(np.arange(self._labelled_count + len(self._names), len(data)))):
            chunks = iter_chunks(pseudo_labelled.encoded)
            logits = np.vstack([model.predictor.compute_logits(chunk)[0] for chunk in chunks])
            scale = fit_confidence_scale(logits, pseudo_labelled.targets)
            _set_head(model, scale * weights, scale * bias)
        else:
            _set_head(model, *self._blend_with_name_head(weights, bias))

    def _blend_with_name_head(self, weights: Matrix, bias: np.ndarray) -> tuple[Matrix, np.ndarray]:
        """Return a mix of the fitted `weights` and `bias` with the head of the names, which is more accurate alone."""
        name_weights, name_bias = _compute_name_head(self.model, self._names)
        is_named = self._names.targets.any(axis=0)  # the others are labels that only the texts have
        mean_norm = np.linalg.norm(name_weights[is_named], axis=1).mean()
        name_weights[~is_named] = mean_norm * l2_normalize(weights[~is_named])
        name_fraction = compute_pseudo_label_fraction(self._labelled_count, len(self._names))
        scale = _FEW_SHOT_LOGIT_SCALE * (1 - name_fraction)
        return scale * weights + name_fraction * name_weights, scale * bias + name_fraction * name_bias

    def _fit_detector(self) -> None:
        if len(self.full_data) >= self.model.manifest.task.width + MIN_UNLABELLED_TEXTS:  # names are not typical texts
            super()._fit_detector()


def fit_candidate_head(model: Model, labelled: Dataset, supplement: PseudoLabeller) -> None:
    """Fit and calibrate the head of `model` on `labelled`, which may be empty, and on `supplement`."""
    if should_validate(len(labelled), len(supplement.names)):
        trainer = Trainer(model, labelled, seed=model.manifest.seed)
        trainer.supplements.append(supplement)
    elif model.manifest.target_precision is not None:
        raise ClweError(f"target_precision needs more labelled texts than {len(labelled)}, to hold some out.")
    elif len(labelled) or supplement.unlabelled is not None:
        trainer = _UnvalidatedTrainer(model, labelled, supplement)
    else:
        _set_head(model, *_compute_name_head(model, supplement.names))
        return
    with limit_blas_threads():
        trainer.fit()
