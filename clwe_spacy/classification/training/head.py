"""Fitting the linear head of a model."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.models.pretrained import PretrainedFeatures
from clwe_spacy.classification.training.augmentation import augment
from clwe_spacy.classification.training.block_penalties import fit_block_penalties
from clwe_spacy.classification.training.dataset import Dataset, iter_chunks
from clwe_spacy.classification.training.label_names import build_name_dataset
from clwe_spacy.classification.training.linear import fit_linear
from clwe_spacy.classification.training.word_substitution import DRAW_COUNT, WordSubstitution, find_confusable_rows
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.vectors.table import Matrix

if TYPE_CHECKING:
    from clwe_spacy.classification.training.trainer import Trainer


def _extract_features(model: Model, batch: EncodedBatch) -> Matrix:
    return np.vstack([model.features(chunk) for chunk in iter_chunks(batch)])


def _hide_identifying_words(
    model: Model, features: Matrix, data: Dataset, substitution: WordSubstitution, rng: np.random.Generator
) -> None:
    """Overwrite the rows of `features` whose text in `data` has a word that `substitution` replaces."""
    if len(rows := substitution.find_affected_rows(data.encoded)):
        texts = data.encoded.take(rows)
        draws = (_extract_features(model, substitution.substitute_words(texts, rng)) for _ in range(DRAW_COUNT))
        substituted = np.asarray(sum(draws) / DRAW_COUNT)
        keep_mask = ~find_confusable_rows(substituted, rows, features, data.targets)
        features[rows[keep_mask]] = substituted[keep_mask]


def _fit_penalties(model: Model, data: Dataset, features: Matrix) -> np.ndarray:
    """Return the relative penalty of each column of `features`, which has a row for each text of `data`."""
    penalties = model.features.fit_penalties(data.encoded)
    if not isinstance(model.features, PretrainedFeatures) or not model.features.penalty_blocks:
        return penalties
    rows = data.find_distinct_rows()
    return fit_block_penalties(features[rows], data.targets[rows], penalties, model.features.penalty_blocks)


def fit_head(model: Model, data: Dataset, trainer: Trainer) -> None:
    """Fit the head of `model` on `data` and, if the settings enable them, an augmented copy and the label names."""
    task, settings = model.manifest.task, model.manifest.settings
    weights = data.weights * (task.compute_balancing_weights(data.targets) if settings.class_weights else 1)
    parts = [replace(data, weights=weights)]
    if settings.switch or settings.word_dropout:
        augmented_batch = augment(data.encoded, settings, trainer.switching, trainer.rng)
        parts = [replace(data, weights=weights / 2), replace(data, encoded=augmented_batch, weights=weights / 2)]
    text_features = _extract_features(model, data.encoded)
    names = build_name_dataset(model, data, text_features) if settings.label_names else None
    if names:
        parts.append(names)
    if data.encoded.sentences is not None:  # texts without known words use separate columns, so each text trains both
        parts += [
            replace(part, encoded=replace(part.encoded, words_readable=~part.encoded.words_readable)) for part in parts
        ]
    features = [text_features, *(_extract_features(model, part.encoded) for part in parts[1:])]
    if model is trainer.model and model.encoder.lookup.is_bundled:  # a cross-validation fold's model is never stored
        name_ids = names.encoded.ids if names else np.empty(0, dtype=np.intp)
        substitution = WordSubstitution.fit(data, task, model.encoder.lookup.word_ids, name_ids)
        rng = np.random.default_rng(trainer.seed)
        for part, part_features in zip(parts, features, strict=True):
            _hide_identifying_words(model, part_features, part, substitution, rng)
    head = fit_linear(
        np.vstack(features),
        np.vstack([part.targets for part in parts]),
        np.concatenate([part.weights for part in parts]),
        task,
        settings.penalty * _fit_penalties(model, data, text_features),
    )
    model.update_files({"network/output.weight.npy": head.weights, "network/output.bias.npy": head.bias})
