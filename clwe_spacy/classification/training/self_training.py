"""Self-training on unlabelled text in the target languages.

A linear head is refitted directly on the model's pseudo-labels. A language with many texts also gets a lexical model
of them. Its out-of-fold logits correct the pseudo-labels, and a network is retrained on the corrected ones. The label
distribution of the unlabelled text is estimated, and the texts are reweighted to the source distribution.
"""

from collections import Counter
from dataclasses import replace
from itertools import filterfalse

import numpy as np

from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES, Calibration
from clwe_spacy.classification.models.lexical import LexicalModel
from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.tasks import SingleLabelTask, Task
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.training.gradient_descent import GradientDescent
from clwe_spacy.classification.training.lexical import compute_byte_budget, fit_lexical, to_lexical_files
from clwe_spacy.classification.training.trainer import Trainer
from clwe_spacy.core.devices import seed_torch
from clwe_spacy.core.errors import log, warn
from clwe_spacy.core.formatting import format_count, format_counter
from clwe_spacy.encoders.batch import EncodedBatch

_LEXICAL_FOLD_COUNT = 5  # so that no text corrects its own pseudo-label
_SHARPENING_FACTOR = 2.5  # on the logits; the model is underconfident in a language without training texts
_EM_ITERATIONS = 50  # enough for the label distribution to converge
_PRIOR_TEXT_COUNT = 20  # pseudo-observations of the source distribution, so that no label's frequency reaches 0
_SEGMENT_TOKENS = 40  # the lexical model is fitted on text segments of about this length
_ENSEMBLE_FACTOR = 0.7  # on the sum of both models' logits, which are correlated
_RESIDUAL_LEXICAL_FACTOR = 0.8  # on the lexical model's weight, after the network is retrained on its corrections
_MIN_HEAD_TEXTS = 50  # fewer have no measurable effect
_PSEUDO_LABEL_WEIGHT = 0.3  # for a head, relative to a labelled text
_MAX_PSEUDO_LABEL_RATIO = 2  # of the total weight of the pseudo-labelled texts to that of the labelled texts
_RETRAINING_EPOCHS = 4  # few, since the network is already trained
_RETRAINING_RATE_FACTOR = 0.5  # on the learning rate
_RETRAINING_CROP_TOKENS = 200  # a pseudo-label depends on the full text, so the crop is longer
_RETRAINING_WORD_DROPOUT = 0.3  # forces the network to use other words than those that gave the pseudo-label
# Estimated counts of texts with the rarest label.
_MIN_COUNT_FOR_LEXICAL = 150  # below it, a lexical model only fits the pseudo-labels' noise
_MIN_COUNT_FOR_NETWORK = 800  # below it, retraining lowers accuracy
_COUNT_FOR_FULL_WEIGHT = 2500  # of the lexical model


def build_pseudo_labels(task: Task, batch: EncodedBatch, logits: np.ndarray) -> tuple[Dataset, float]:
    """Return `batch` with soft labels from `logits`, and the estimated count of the rarest label.

    Single-label targets are sharpened, and weighted by the estimated label shift (Saerens et al. 2002).
    """
    if not isinstance(task, SingleLabelTask):
        outputs = task.apply_inverse_link(logits)
        return Dataset.from_batch(batch, outputs), outputs.sum(axis=0).mean() if task.labels else len(batch) / 2
    priors = frequencies = np.array(task.priors)
    for _ in range(_EM_ITERATIONS):
        counts = task.apply_inverse_link(logits + np.log(frequencies / priors)).sum(axis=0) + _PRIOR_TEXT_COUNT * priors
        frequencies = counts / counts.sum()
    weights = task.apply_inverse_link(logits + np.log(frequencies / priors)) @ (priors / frequencies)
    targets = task.apply_inverse_link(logits * _SHARPENING_FACTOR)
    return Dataset.from_batch(batch, targets, weights=weights), len(batch) * frequencies.min()


def _fit_segment_lexical(model: Model, data: Dataset, max_bytes: int) -> LexicalModel | None:
    """Fit a lexical model on segments of `data`. Each has its text's pseudo-label, so other words predict it too."""
    segment_counts = data.encoded.lengths // _SEGMENT_TOKENS + 1
    rows = np.arange(len(data)).repeat(segment_counts)
    indices = np.arange(len(rows)) - (segment_counts.cumsum() - segment_counts)[rows]
    lengths, counts = data.encoded.lengths[rows], segment_counts[rows]
    segment_lengths = lengths * (indices + 1) // counts - lengths * indices // counts
    segments = replace(data.encoded, lengths=segment_lengths, texts=data.encoded.texts[rows])
    segment_data = Dataset(segments, data.targets[rows], data.weights[rows], data.group_ids[rows])
    return fit_lexical(segment_data, model.manifest, max_bytes)


def _cross_validate_lexical(model: Model, data: Dataset, max_bytes: int, rng: np.random.Generator) -> np.ndarray:
    logits, folds = np.zeros(data.targets.shape), data.assign_folds(_LEXICAL_FOLD_COUNT, rng)
    for fold in np.unique(folds):
        if lexical_model := _fit_segment_lexical(model, data.take(folds != fold), max_bytes):
            test_batch = data.take(folds == fold).encoded
            logits[folds == fold] = lexical_model.compute_logits(test_batch, model.manifest.lexical_reads_negation)
    return logits


def run_self_training(trainer: Trainer, unlabelled: EncodedBatch) -> dict[str, int]:
    """Adapt the fitted model of `trainer` to `unlabelled` in place, and return the count of used texts by language."""
    batch = unlabelled.take(np.flatnonzero(unlabelled.readable))
    if unreadable_counts := Counter(lang or "unknown" for lang in unlabelled.languages[~unlabelled.readable]):
        total = format_count(unreadable_counts.total(), "unlabelled text[s]")
        log.info("left out %s that the model cannot read: %s", total, format_counter(unreadable_counts))
    counts = {lang: len(rows) for lang, rows in batch.by_language.items() if lang}
    if not trainer.model.architecture.needs_torch:
        if len(batch) < _MIN_HEAD_TEXTS:
            warn(f"the unlabelled text is not used: adapting needs {_MIN_HEAD_TEXTS} texts, got {len(batch)}.")
            return {}
        _refit_head(trainer, batch)
        _add_lexical_models(trainer, batch)
        return counts
    used_languages = _add_lexical_models(trainer, batch)
    unused_languages = [lang for lang in sorted(counts) if lang not in used_languages]
    if names := ", ".join(filter(trainer.is_labelled_language, unused_languages)):
        warn(f"there is labelled {names} text, so the unlabelled {names} text is not used.")
    if names := ", ".join(filterfalse(trainer.is_labelled_language, unused_languages)):
        warn(f"the {names} text is not used: its rarest label has an estimated count below {_MIN_COUNT_FOR_LEXICAL}.")
    return {lang: counts[lang] for lang in used_languages}


def _refit_head(trainer: Trainer, batch: EncodedBatch) -> None:
    """Refit the linear head on the labelled texts and the pseudo-labelled `batch`."""
    model, task = trainer.model, trainer.model.manifest.task
    prior_logits, old_logits = task.compute_prior_logits(), model.compute_logits(batch)
    data, _ = build_pseudo_labels(task, batch, old_logits)
    weight = min(_PSEUDO_LABEL_WEIGHT, _MAX_PSEUDO_LABEL_RATIO * len(trainer.full_data) / len(data))
    trainer.fit_members(model, Dataset.concatenate([trainer.full_data, replace(data, weights=weight * data.weights)]))
    # Self-training raises confidence more than accuracy, so restore the previous spread of the logits.
    factor = min(float(np.std(old_logits - prior_logits) / np.std(model.compute_logits(batch) - prior_logits)), 1.0)
    calibrations = model.manifest.calibrations
    for lang, calibration in calibrations.items():
        calibrations[lang] = calibration.apply_temperature(factor, prior_logits)


def _add_lexical_models(trainer: Trainer, unlabelled: EncodedBatch) -> list[str]:
    """Add a lexical model for each large enough language of `unlabelled` without labels, and return those languages.

    A network is also retrained on the pseudo-labels that these models correct.
    """
    model, task = trainer.model, trainer.model.manifest.task
    weighted_models: dict[str, tuple[LexicalModel, float]] = {}
    retraining_parts: list[Dataset] = []
    languages = [
        lang
        for lang, rows in unlabelled.by_language.items()
        if lang
        and len(rows) >= _MIN_COUNT_FOR_LEXICAL
        and not trainer.is_labelled_language(lang)
        and unlabelled.words_readable[rows].any()
    ]
    max_bytes = compute_byte_budget(model, languages)
    for lang in languages:
        batch = unlabelled.take(unlabelled.by_language[lang])
        logits = model.compute_logits(batch)
        data, rarest_count = build_pseudo_labels(task, batch, logits)
        if rarest_count < _MIN_COUNT_FOR_LEXICAL or not (lexical_model := _fit_segment_lexical(model, data, max_bytes)):
            continue
        corrections = _cross_validate_lexical(model, data, max_bytes, trainer.rng)
        offset = np.average(corrections, axis=0, weights=data.weights)  # unseen words favour the majority label
        lexical_model.bias -= offset
        weight = min(rarest_count / _COUNT_FOR_FULL_WEIGHT, 1) ** 0.5
        if rarest_count >= _MIN_COUNT_FOR_NETWORK and model.architecture.needs_torch:
            log.info("adapting the network to %s", lang)
            retraining_parts.append(build_pseudo_labels(task, batch, logits + weight * (corrections - offset))[0])
            weight *= _RESIDUAL_LEXICAL_FACTOR
        weighted_models[lang] = lexical_model, weight
    if retraining_parts:
        _retrain_network(trainer, Dataset.concatenate(retraining_parts))
    for lang, (lexical_model, weight) in weighted_models.items():
        default = model.manifest.calibrations[OTHER_LANGUAGES]
        model.update_files(to_lexical_files(lang, lexical_model))
        calibration = Calibration([*default.scales, weight], default.bias)
        model.manifest.calibrations[lang] = calibration.apply_temperature(_ENSEMBLE_FACTOR, task.compute_prior_logits())
    return list(weighted_models)


def _retrain_network(trainer: Trainer, target_data: Dataset) -> None:
    """Continue training on the pseudo-labelled `target_data` and an equal number of labelled texts."""
    source_data = trainer.train_data.take(trainer.rng.permutation(len(trainer.train_data))[: len(target_data)])
    with seed_torch(trainer.seed, trainer.model.encoder.device):
        descent = GradientDescent(trainer.model, trainer, len(trainer.train_data))
        descent.settings = replace(
            descent.settings,
            switch=0.0,
            crop=_RETRAINING_CROP_TOKENS,
            word_dropout=_RETRAINING_WORD_DROPOUT,
            learning_rate=_RETRAINING_RATE_FACTOR * descent.settings.learning_rate,
        )
        descent.run_epochs(Dataset.concatenate([source_data, target_data]), _RETRAINING_EPOCHS)
    trainer.finish()
