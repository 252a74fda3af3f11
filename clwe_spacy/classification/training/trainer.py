"""The training procedure: splitting, fitting, calibration and held-out scoring."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Literal

import numpy as np

from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES
from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.out_of_distribution import MAX_TEXTS, OutOfDistributionDetector
from clwe_spacy.classification.training.augmentation import CodeSwitching
from clwe_spacy.classification.training.calibration import HeldOutLogits, build_default_calibration, calibrate
from clwe_spacy.classification.training.dataset import Dataset, iter_chunks
from clwe_spacy.classification.training.held_out import HeldOutSample, build_held_out_samples
from clwe_spacy.classification.training.lexical import compute_byte_budget, fit_lexical, to_lexical_files
from clwe_spacy.classification.training.linear import estimate_in_sample_scale, find_validatable_rows
from clwe_spacy.classification.training.precision import fit_min_confidences
from clwe_spacy.core.errors import ClweError, warn
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.storage.artifact import Files

HEAD_FOLD_COUNT = 5  # a linear head is cheap to refit
_NETWORK_FOLD_COUNT = 3  # each fold is a full training run
_MIN_CROSS_VALIDATION_GROUPS = 6  # two per fold of a network
_MIN_CALIBRATION_TEXTS = 6  # a calibration on fewer held-out texts is mostly noise
_MIN_LEXICAL_TEXTS = 100  # per language; with fewer, too few words recur for a lexical model to help

Validation = Literal["any", "hold out", "none"]  # the allowed validation schemes


class Trainer:
    """Fits `model` to `full_data`, calibrates it, and scores it on texts that were used for neither.

    A small set is cross-validated, and the model is then fitted on all of it. A larger set is split into `data` and
    `held`. Half of `held` is for early stopping and calibration, and the other half for the score.
    Under `spacy train`, spaCy's loop runs the gradient steps and then calls `finish`.
    """

    def __init__(self, model: Model, full_data: Dataset, *, seed: int, validation: Validation = "any") -> None:
        self.model, self.full_data, self.seed = model, full_data, seed
        self.rng = np.random.default_rng(seed)
        self.unlabelled: EncodedBatch | None = None  # for an architecture with `uses_unlabelled`
        # Each maps a training subset to additional training data, such as its translations.
        self.supplements: list[Callable[[Dataset], Dataset]] = []
        settings, architecture = model.manifest.settings, model.architecture
        has_enough_groups = len(np.unique(full_data.group_ids)) >= _MIN_CROSS_VALIDATION_GROUPS
        self.can_cross_validate = validation == "any" and settings.held_out > 0 and has_enough_groups
        self.cross_validates = self.can_cross_validate and len(full_data) <= architecture.max_cross_validation_texts
        held_out_fraction = 0 if self.cross_validates or validation == "none" else settings.held_out
        is_held_out = full_data.select_held_out(held_out_fraction, self.rng)
        self.train_data, self.held_out_data = full_data.take(~is_held_out), full_data.take(is_held_out)
        self._is_test = self._split_in_half(self.held_out_data)
        self._calibration_logits: HeldOutLogits | None = None
        self._lexical_languages = [  # continued training does not replace existing lexical models
            lang
            for lang in full_data.encoded.by_language
            if lang and settings.lexical and self.is_labelled_language(lang) and model.get_lexical_model(lang) is None
        ]
        has_emoji_only_text = bool((full_data.encoded.readable & ~full_data.encoded.has_words).any())
        model.manifest.reads_emoji_alone |= has_emoji_only_text or architecture.supports_emoji

    @cached_property
    def switching(self) -> CodeSwitching | None:
        """The word translator, or None if the model has no space."""
        if self.model.space is None:
            return None
        switching = CodeSwitching(self.model.encoder.lookup.word_ids, self.seed)
        if self.model.manifest.settings.switch:
            switching.prepare(self.full_data.encoded.ids)
        return switching

    def is_labelled_language(self, lang: str) -> bool:
        """Return whether `lang` has enough labelled texts for a lexical model."""
        return len(self.full_data.encoded.by_language.get(lang, ())) >= _MIN_LEXICAL_TEXTS

    def _split_in_half(self, data: Dataset) -> np.ndarray:
        """Return a mask of half of `data`. A single group, such as one speaker pair, is split by text."""
        if len(np.unique(data.group_ids)) <= 1:
            data = replace(data, group_ids=np.arange(len(data)))
        return data.assign_folds(2, self.rng) == 1

    def _translate_words(self, batch: EncodedBatch) -> EncodedBatch:
        """Return a deterministic word-by-word translation of `batch` into other languages."""
        if self.switching is None:
            return batch
        return self.switching.switch(batch, 1.0, np.random.default_rng(self.seed))

    def _compute_held_out_logits(self, model: Model, data: Dataset) -> HeldOutLogits:
        return HeldOutLogits.from_model(model, data, self._translate_words(data.encoded))

    def add_supplements(self, data: Dataset) -> Dataset:
        """Return `data`, concatenated with the output of each of `supplements`."""
        if not self.supplements:
            return data
        return Dataset.concatenate([data, *(supplement(data) for supplement in self.supplements)])

    def fit_members(self, model: Model, data: Dataset) -> None:
        """Fit the weights of `model` on `data` and its supplements, with the architecture's `fit` function."""
        resolve_name(model.architecture.fit)(model, self.add_supplements(data), self)

    def compute_validation_loss(self) -> float | None:
        """Calibrate the model in its current state and return its loss, or None if no texts are held out."""
        if not len(self.held_out_data):
            return None
        return calibrate(self.model, self._compute_held_out_logits(self.model, self.held_out_data.take(~self._is_test)))

    def fit(self) -> None:
        """Run the full training procedure."""
        self._fit_and_calibrate()
        self._fit_detector()
        if (target_precision := self.model.manifest.target_precision) is None:
            return
        if self._calibration_logits is None:
            raise ClweError(
                f"target_precision={target_precision:g} needs held-out texts, and none could be held out of these "
                f"{len(self.full_data):,}. Add labelled texts, and leave the setting held_out above 0."
            )
        fit_min_confidences(self.model, self.build_held_out_samples())

    def build_held_out_samples(self) -> dict[str, HeldOutSample]:
        """Return the fitted model's outputs by language, on the training texts if none could be held out."""
        held_out = self._calibration_logits or self._compute_held_out_logits(self.model, self.full_data)
        return build_held_out_samples(self.model, held_out, self._translate_words(held_out.data.encoded))

    def _fit_and_calibrate(self) -> None:
        if self.cross_validates:
            out_of_fold = self._cross_validate()
            self.fit_members(self.model, self.full_data)
            self.model.update_files(self._fit_lexical_files(self.full_data, self._lexical_languages))
            self._score_out_of_fold(out_of_fold)
            return
        self.fit_members(self.model, self.train_data)
        self.finish()
        if len(self.held_out_data) and not self.model.architecture.needs_torch:  # a head is cheap to refit on all texts
            self.fit_members(self.model, self.full_data)

    def _cross_validate(self) -> HeldOutLogits:
        fold_count = _NETWORK_FOLD_COUNT if self.model.architecture.needs_torch else HEAD_FOLD_COUNT
        folds, fold_logits = self.full_data.assign_folds(fold_count, self.rng), []
        for fold in np.unique(folds):
            fold_model, train_data = self.model.clone(), self.full_data.take(folds != fold)
            self.fit_members(fold_model, train_data)
            fold_model.update_files(self._fit_lexical_files(train_data, self._lexical_languages))
            fold_logits.append(self._compute_held_out_logits(fold_model, self.full_data.take(folds == fold)))
        return HeldOutLogits.concatenate(fold_logits)

    def finish(self) -> None:
        """Add the lexical models, then score and calibrate the members that were fitted on `data`. Repeatable."""
        model = self.model
        is_calibrated = OTHER_LANGUAGES in model.manifest.calibrations
        if not is_calibrated:
            self._fit_detector()
        if len(self.held_out_data):
            model.update_files(self._train_lexical_files)
            held_out = self._compute_held_out_logits(model, self.held_out_data)
            self._score_and_calibrate(held_out, [self._is_test], np.ones(len(self.held_out_data), dtype=bool))
            model.update_files(self._full_lexical_files)
        elif not is_calibrated:
            warn("no texts are held out, so the model's probabilities are not calibrated.")
            self._calibrate_in_sample()

    def _fit_detector(self) -> None:
        """Add an out-of-distribution detector to the model, if it supports one and has none."""
        model, manifest = self.model, self.model.manifest
        is_supported = model.architecture.has_detector and manifest.task.labels and not manifest.encoder.is_for_dialogue
        if not is_supported or OutOfDistributionDetector.from_files(model.files):
            return
        sample = self.full_data.encoded.take(self.rng.permutation(self.full_data.find_distinct_rows())[:MAX_TEXTS])
        vectors, translated_vectors = (
            np.vstack([model.features.compute_ood_vectors(chunk) for chunk in iter_chunks(batch)])
            for batch in (sample, self._translate_words(sample))
        )
        are_sentences = sample.sentences is not None
        if detector := OutOfDistributionDetector.fit(vectors, translated_vectors, are_sentences=are_sentences):
            model.update_files(detector.to_files())

    def _calibrate_in_sample(self) -> None:
        """Set the calibration and the thresholds from the training texts, for lack of held-out texts."""
        model, task = self.model, self.model.manifest.task
        in_sample = HeldOutLogits.from_model(model, self.train_data, self.train_data.encoded)
        calibration = build_default_calibration(task, len(in_sample.members))
        if not model.architecture.needs_torch:
            scale = estimate_in_sample_scale(
                task, in_sample.members.mean(axis=0), self.train_data.targets, self.train_data.weights
            )
            calibration = calibration.apply_temperature(scale, task.compute_prior_logits())
        model.manifest.calibrations = {OTHER_LANGUAGES: calibration}
        outputs = task.apply_inverse_link(in_sample.apply_calibrations(model))
        task.fit_thresholds(outputs, list(filter(None, self.train_data.encoded.by_language)))

    def _score_out_of_fold(self, out_of_fold: HeldOutLogits) -> None:
        """Score each half of `out_of_fold` under the other half's calibration, then calibrate on both.

        A text whose label occurs in no other group is scored, but excluded from calibration.
        """
        data = out_of_fold.data
        is_validatable = find_validatable_rows(self.model.manifest.task, data.targets, data.group_ids)
        if is_validatable.sum() < _MIN_CALIBRATION_TEXTS:
            warn("too few labels have more than one text, so the model's probabilities are not calibrated.")
            self._calibrate_in_sample()
            return
        is_second_half = self._split_in_half(data)
        self._score_and_calibrate(out_of_fold, [is_second_half, ~is_second_half], is_validatable)

    def _score_and_calibrate(
        self, held_out: HeldOutLogits, test_masks: list[np.ndarray], is_validatable: np.ndarray
    ) -> None:
        """Score each of `test_masks` under a calibration on the other `is_validatable` rows; then calibrate on all."""
        model, targets, predictions = self.model, [], []
        for is_test in test_masks:
            calibrate(model, held_out.take(~is_test & is_validatable))
            test_logits = held_out.take(is_test)
            targets.append(test_logits.data.targets)
            predictions += model.decide(test_logits.data.encoded, test_logits.apply_calibrations(model))
        metrics = model.manifest.task.score_held_out(np.concatenate(targets), predictions)
        model.manifest.held_out = {"method": "cross-validation" if self.cross_validates else "held out"} | metrics
        self._calibration_logits = held_out.take(is_validatable)
        calibrate(model, self._calibration_logits)

    def _fit_lexical_files(self, data: Dataset, languages: Iterable[str]) -> Files:
        files: Files = {}
        max_bytes = compute_byte_budget(self.model, self._lexical_languages)
        for lang in languages:
            rows = data.encoded.by_language.get(lang)
            if rows is not None and (lexical_model := fit_lexical(data.take(rows), self.model.manifest, max_bytes)):
                files.update(to_lexical_files(lang, lexical_model))
        return files

    @cached_property
    def _train_lexical_files(self) -> Files:
        """Lexical models of `data`, for the languages that have held-out texts to calibrate their weight."""
        languages = [lang for lang in self._lexical_languages if lang in self.held_out_data.encoded.by_language]
        return self._fit_lexical_files(self.train_data, languages)

    @cached_property
    def _full_lexical_files(self) -> Files:
        """The same lexical models, refitted on `full_data`."""
        train_files = self._train_lexical_files
        languages = [lang for lang in self._lexical_languages if f"lexical/{lang}/keys.npy" in train_files]
        return self._fit_lexical_files(self.full_data, languages)
