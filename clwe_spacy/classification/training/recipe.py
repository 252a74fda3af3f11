"""Builds and fits a model from training options and labelled texts, with no file access."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from clwe_spacy.classification.models.architectures import get_architecture, resolve_settings
from clwe_spacy.classification.models.manifest import Manifest, Pivot
from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.tasks import MultiLabelTask, RegressionTask, SingleLabelTask, Task
from clwe_spacy.classification.tasks.categorical import unify_label_case
from clwe_spacy.classification.training.cascade import add_fast_model
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.training.distillation import distil
from clwe_spacy.classification.training.optimisation import limit_blas_threads
from clwe_spacy.classification.training.self_training import run_self_training
from clwe_spacy.classification.training.trainer import Trainer
from clwe_spacy.core.errors import ClweError, PathLike, import_optional, log, warn
from clwe_spacy.core.formatting import format_count, format_counter
from clwe_spacy.encoders import ENCODERS
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.dialogue import CONTEXT_MODES
from clwe_spacy.encoders.encoder import ADD_LANGUAGE_ADVICE, EncoderSpec
from clwe_spacy.records.dialogue_context import Context
from clwe_spacy.records.record import Label, as_label_list
from clwe_spacy.storage.training_sets import add_training_set, hash_texts
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.vectors.space import Space, get_shared_space

# Settings that have no effect on a linear head.
_OPTIMISER_SETTINGS = ("epochs", "fewest_steps", "patience", "batch", "learning_rate", "weight_decay", "decay")
_LAYER_SETTINGS = ("projection", "width", "filters", "word_units", "dropout")


@dataclass
class Texts:
    """Parallel sequences with one entry per text. An unknown language is None."""

    texts: Sequence[str]
    languages: Sequence[str | None]
    contexts: Sequence[Context | None] | None = None

    def encode_with(self, model: Model) -> EncodedBatch:
        return model.encoder.encode(self.texts, self.languages, self.contexts)

    def take(self, rows: Sequence[int]) -> Texts:
        contexts = self.contexts and _take_rows(self.contexts, rows)
        return Texts(_take_rows(self.texts, rows), _take_rows(self.languages, rows), contexts)

    def count_by_language(self) -> dict[str, int]:
        return dict(sorted(Counter(lang or "unknown" for lang in self.languages).items()))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The training options. `clwe_spacy.train` documents them."""

    numeric: bool = False
    encoder: str = "aligned"
    architecture: str = "auto"
    transformer: str | None = None
    context: str = "words"
    space: Space | PathLike | None = None
    settings: Mapping[str, Any] | None = None
    seed: int = 0
    device: str = "cpu"
    translator: str | None = None
    translate_to: str | Sequence[str] = ()
    target_precision: float | None = None
    cascade_fraction: float | None = None

    def check(self) -> None:
        """Raise `ClweError` if the options are invalid for any data, so that the error precedes reading."""
        ENCODERS[self.encoder]  # raises for an unknown name
        if self.context not in CONTEXT_MODES:
            raise ClweError(f"context must be one of {', '.join(CONTEXT_MODES)}; got {self.context!r}.")
        name = self._resolve_architecture(is_dialogue=False)
        resolve_settings(name, self.settings)
        if self.encoder == "sentence" and name != "features":
            raise ClweError(f"encoder='sentence' requires architecture='features', got {name!r}.")
        if self.transformer and self.encoder != "sentence" and name != "transformer":
            raise ClweError(f"transformer={self.transformer!r} has no effect with architecture={name!r}. Omit one.")
        if bool(self.translator) != bool(self._parse_translation_targets()):
            raise ClweError("translator and translate_to require each other: --translator NAME --translate-to de,fr.")
        for option in ("target_precision", "cascade_fraction"):
            if (value := getattr(self, option)) is not None and not 0 < value < 1:
                raise ClweError(f"{option} must be in (0, 1), got {value}.")
            if value is not None and self.numeric:
                raise ClweError(f"{option} requires labels, and cannot be combined with numeric=True.")
        if self.cascade_fraction is not None and self.encoder != "sentence":
            raise ClweError(f"cascade_fraction requires encoder='sentence', got {self.encoder!r}.")
        if get_architecture(name).needs_torch:
            import_optional("torch", "train")
        if self.device != "cpu":
            from clwe_spacy.core.devices import find_device

            find_device(self.device)

    def _resolve_architecture(self, *, is_dialogue: bool) -> str:
        """Resolve `auto`. The result depends on neither the number of texts nor the installed packages."""
        if self.architecture != "auto":
            return self.architecture
        if self.encoder == "sentence":
            return "features"
        if self.transformer:
            return "transformer"
        return "linear" if is_dialogue else "features"

    def select_trainable_rows(self, texts: Texts) -> list[int]:
        """Return the indices of the `texts` whose language a new model supports."""
        architecture = get_architecture(self._resolve_architecture(is_dialogue=False))
        if ENCODERS[architecture.encoder or self.encoder].reads_any_language:
            return list(range(len(texts.texts)))
        return _select_supported_rows(texts, self._open_space().notes.__contains__)

    def _open_space(self) -> Space:
        return (self.space if isinstance(self.space, Space) else get_shared_space(self.space)).with_bundled()

    def _parse_translation_targets(self) -> list[str]:
        names = self.translate_to.split(",") if isinstance(self.translate_to, str) else self.translate_to
        return list(dict.fromkeys(filter(None, map(normalize_language_code, names))))

    def create_task(self, name: str, true_labels: Sequence[Label], sample_weights: np.ndarray | None = None) -> Task:
        """Return the task `name`, of the kind that `true_labels` and `numeric` imply."""
        if self.numeric:
            return RegressionTask.from_labels(name, true_labels, sample_weights)
        is_single_label = all(len(as_label_list(labels)) == 1 for labels in true_labels)
        return (SingleLabelTask if is_single_label else MultiLabelTask).from_labels(name, true_labels, sample_weights)

    def create_model(self, task: Task, texts: Texts) -> Model:
        """Return an untrained model for `task`. It uses dialogue context if `texts` has any."""
        contexts = [context for context in texts.contexts or () if context]
        if self.context == "laughter" and not any(context.get("laughter") for context in contexts):
            raise ClweError("context='laughter' needs dialogue with laughter marks, and these records have none.")
        is_dialogue = bool(contexts) and self.context != "none"
        name = self._resolve_architecture(is_dialogue=is_dialogue)
        architecture, settings = get_architecture(name), resolve_settings(name, self.settings)
        spec = EncoderSpec(
            architecture.encoder or self.encoder,
            self.context if is_dialogue and architecture.uses_context else "none",
            settings.bare,
            self.transformer,
            clean_text=settings.clean_text,
        )
        space = pivot = None
        if ENCODERS[spec.name].uses_space:
            space = self._open_space()
            pivot = Pivot(space.pivot, space.fingerprint, space.dimensions)
        manifest = Manifest(task, name, settings, spec, pivot, target_precision=self.target_precision, seed=self.seed)
        manifest.data.records = texts.count_by_language()
        model = Model(manifest, space).configured(device=self.device)
        if architecture.features:
            model.update_files(resolve_name(architecture.features).load_initial_files(model.encoder))
        return model

    def fit(
        self,
        name: str,
        texts: Texts,
        true_labels: Sequence[Label],
        *,
        groups: Sequence[Hashable | None] | None = None,
        unlabelled: Texts | None = None,
        sample_weights: np.ndarray | None = None,
    ) -> Model:
        """Return a trained model for the task `name`. Texts with an equal value in `groups` are held out together.

        `sample_weights` has a non-negative value per text. Only their ratios matter, and a text with 0 is dropped.
        """
        self.check()
        text_hashes = hash_texts(texts.texts)
        rows = self.select_trainable_rows(texts)
        if sample_weights is not None:
            if not (rows := [row for row in rows if sample_weights[row] > 0]):
                raise ClweError("sample_weight is zero for every text in a supported language.")
            sample_weights = sample_weights[rows] / sample_weights[rows].mean()
        texts, true_labels = texts.take(rows), _take_rows(true_labels, rows)
        groups = groups and _take_rows(groups, rows)
        true_labels = true_labels if self.numeric else unify_label_case(true_labels)
        with limit_blas_threads():
            trainer = self._run_training(
                lambda recipe: recipe._create_trainer(name, texts, true_labels, groups, sample_weights),
                unlabelled if unlabelled and unlabelled.texts else None,
            )
        self._warn_about_unused_settings(trainer.model)
        label_counts = (trainer.full_data.targets > 0.5).sum(axis=0).tolist()
        trainer.model.manifest.data.labels = dict(zip(trainer.model.labels, label_counts, strict=False))
        trainer.model.update_files(add_training_set(trainer.model.files, text_hashes))
        return trainer.model

    def _run_training(self, create_trainer: Callable[[Recipe], Trainer], unlabelled: Texts | None) -> Trainer:
        """Fit the models that the options call for, and return the trainer of the one to store."""
        if self.encoder != "sentence" or (unlabelled is None and self.cascade_fraction is None):
            trainer = create_trainer(self)
            if unlabelled is None:
                trainer.fit()
            else:
                _fit_with_adaptation(trainer, unlabelled)
            return trainer
        fast_recipe = replace(self, encoder="aligned", transformer=None, translator=None, translate_to=())
        if self.cascade_fraction is not None:  # both stages use the sentence model's confidence thresholds
            fast_recipe = replace(fast_recipe, target_precision=None)
        fast_trainer, trainer = create_trainer(fast_recipe), create_trainer(self)
        if unlabelled is None:
            fast_trainer.fit()
        else:
            distil(trainer, fast_trainer, unlabelled)
        if self.cascade_fraction is None:
            return fast_trainer
        trainer.fit()
        add_fast_model(trainer.model, fast_trainer, self.cascade_fraction)
        return trainer

    def _warn_about_unused_settings(self, model: Model) -> None:
        unused_names = [name for name in self.settings or () if name in _OPTIMISER_SETTINGS + _LAYER_SETTINGS]
        if unused_names and self.architecture == "auto" and not model.architecture.needs_torch:
            warn(
                f"setting {', '.join(unused_names)} had no effect: `auto` chose {model.manifest.architecture}, which "
                "is a linear model. To train a network, pass --architecture cnn."
            )

    def _create_trainer(
        self,
        name: str,
        texts: Texts,
        true_labels: Sequence[Label],
        groups: Sequence[Hashable | None] | None,
        sample_weights: np.ndarray | None,
    ) -> Trainer:
        model = self.create_model(self.create_task(name, true_labels, sample_weights), texts)
        data = build_labelled_dataset(model, texts, true_labels, groups, sample_weights)
        trainer: Trainer = resolve_name(model.architecture.trainer)(model, data, seed=self.seed)
        if self.translator:
            from clwe_spacy.classification.baselines.translation import TranslationSupplement

            targets = self._parse_translation_targets()
            trainer.supplements.append(TranslationSupplement(model, data, self.translator, targets))
            model.manifest.data.translated = dict.fromkeys(targets, self.translator)
        return trainer


def _fit_with_adaptation(trainer: Trainer, unlabelled: Texts) -> None:
    model = trainer.model
    if model.architecture.network is None:
        raise ClweError(f"architecture={model.manifest.architecture!r} does not support adapt. Use the default.")
    if model.architecture.uses_unlabelled:
        unlabelled = unlabelled.take(_select_supported_rows(unlabelled, model.encoder.supports_language))
        trainer.unlabelled = unlabelled.encode_with(model)
        trainer.fit()
        model.manifest.data.adapted = unlabelled.count_by_language()
    else:
        trainer.fit()
        model.manifest.data.adapted = run_self_training(trainer, unlabelled.encode_with(model))


def _take_rows[T](items: Sequence[T], rows: Sequence[int]) -> list[T]:
    return [items[row] for row in rows]


def _select_supported_rows(texts: Texts, is_supported: Callable[[str], bool]) -> list[int]:
    """Return the indices of the `texts` whose language is unknown or passes `is_supported`, and log the others."""
    missing = Counter(lang for lang in texts.languages if lang and not is_supported(lang))
    if missing:
        summary, total = format_counter(missing), format_count(missing.total(), "text[s]")
        if missing.total() == sum(map(bool, texts.languages)):
            raise ClweError(f"the space lacks the texts' languages ({summary}). {ADD_LANGUAGE_ADVICE}")
        log.info("left out %s in a language that the space lacks: %s", total, summary)
    return [row for row, lang in enumerate(texts.languages) if lang not in missing]


def build_labelled_dataset(
    model: Model,
    texts: Texts,
    true_labels: Sequence[Label],
    groups: Sequence[Hashable | None] | None = None,
    sample_weights: np.ndarray | None = None,
) -> Dataset:
    """Encode `texts` and `true_labels` for `model`, without the texts in unsupported languages."""
    targets = model.manifest.task.encode_targets(true_labels)
    data = Dataset.from_batch(texts.encode_with(model), targets, groups, sample_weights)
    if len(rows := _select_supported_rows(texts, model.encoder.supports_language)) < len(data):
        data = data.take(np.array(rows))
    if (unreadable_count := int((~data.encoded.readable).sum())) > len(data) / 2:
        raise ClweError(
            f"{unreadable_count:,} of the {len(data):,} texts have too few words in the vocabulary of their language. "
            "Check --lang and --text-column."
        )
    return data
