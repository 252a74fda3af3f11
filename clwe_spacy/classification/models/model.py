"""A trained model, and prediction with it."""

from collections.abc import Iterable, Sequence
from copy import copy, deepcopy
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np

from clwe_spacy.classification.evaluation.explanation import WordContribution, explain_texts
from clwe_spacy.classification.models import persistence
from clwe_spacy.classification.models.architectures import Architecture, get_architecture
from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES
from clwe_spacy.classification.models.candidate_languages import merge_candidate_languages
from clwe_spacy.classification.models.cascade import CascadePredictor
from clwe_spacy.classification.models.inputs import Languages, TextBatch, parse_inputs
from clwe_spacy.classification.models.lexical import LexicalModel
from clwe_spacy.classification.models.manifest import Manifest, select_by_language
from clwe_spacy.classification.models.predictor import Predictor
from clwe_spacy.classification.tasks import MultiLabelTask
from clwe_spacy.classification.tasks.prediction import AbstainReason, Prediction
from clwe_spacy.classification.zero_shot.candidates import CandidateLabels
from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.encoders import ENCODERS
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import TextEncoder
from clwe_spacy.encoders.threads import map_in_threads
from clwe_spacy.records.dialogue_context import Context
from clwe_spacy.storage.artifact import Artifact, Files
from clwe_spacy.storage.training_sets import find_training_sets
from clwe_spacy.vectors.space import Space, get_shared_space

if TYPE_CHECKING:
    from clwe_spacy.classification.models.features import FeatureExtractor

_CACHED_PROPERTIES = ("predictor", "features", "cascade")
_UNREADABLE_WEIGHT = 0.2  # of an unreadable text's own scores against the prior, at full coverage


class Model:
    """A trained classifier or regressor. `Model.load` opens one, and `clwe_spacy.train` creates one.

    >>> model = Model.load("sentiment")
    >>> [prediction.label for prediction in model.predict(["Un film magnifique.", "Das war leider furchtbar."])]
    ['positive', 'negative']
    """

    def __init__(self, manifest: Manifest, space: Space | None, files: Files | None = None) -> None:
        self.manifest = manifest
        self.encoder: TextEncoder = ENCODERS[manifest.encoder.name](manifest.encoder, space)
        self.files: Files = {} if files is None else files
        self.output_task = manifest.task  # the task as restricted by `limited`
        self.min_confidence = 0.0
        self._output_columns: slice | list[int] = slice(None)  # the logits that `output_task` reads
        self._lexical_models: dict[str, LexicalModel | None] = {}

    def __repr__(self) -> str:
        return f"Model({self.task}: {', '.join(self.labels) or self.output_task.kind}; {self.manifest.architecture})"

    def __getstate__(self) -> dict[str, Any]:
        """Exclude the look-up caches, which are refilled on demand."""
        state = {name: value for name, value in vars(self).items() if name not in _CACHED_PROPERTIES}
        return state | {"_lexical_models": {}}

    @property
    def task(self) -> str:
        """The name of the task."""
        return self.manifest.task.name

    @property
    def labels(self) -> list[str]:
        """The labels that the model chooses among; empty for a regressor."""
        return self.output_task.labels

    @property
    def multi_label(self) -> bool:
        """Whether the model predicts a list of labels for each text."""
        return isinstance(self.output_task, MultiLabelTask)

    @property
    def space(self) -> Space | None:
        """The space of its word vectors; None for a fine-tuned transformer."""
        return self.encoder.space

    @property
    def info(self) -> dict[str, Any]:
        """A copy of the content of `model.json`: labels, settings, training data and held-out scores."""
        return self.manifest.to_json()

    @property
    def architecture(self) -> Architecture:
        return get_architecture(self.manifest.architecture)

    @cached_property
    def predictor(self) -> Predictor:
        return resolve_name(self.architecture.predictor)(self)

    @cached_property
    def features(self) -> FeatureExtractor:
        """The feature extractor, if the architecture is a linear head."""
        return resolve_name(str(self.architecture.features))(self.encoder, self.files)

    @cached_property
    def cascade(self) -> CascadePredictor | None:
        """The router of a model that was trained with `cascade_fraction`."""
        return CascadePredictor(self, self.manifest.cascade) if self.manifest.cascade else None

    def get_lexical_model(self, lang: str) -> LexicalModel | None:
        """Return the n-gram model of `lang`, if the model has one."""
        if lang not in self._lexical_models:
            files = persistence.get_subdirectory_files(self.files, f"lexical/{lang}")
            self._lexical_models[lang] = LexicalModel.from_files(files) if files else None
        return self._lexical_models[lang]

    def update_files(self, files: Files) -> None:
        """Add or replace `files`, and discard the objects that were built from the previous ones."""
        self.files = self.files.copy()  # type: ignore[attr-defined]
        self.files.update(files)
        self._lexical_models = {}
        vars(self).pop("predictor", None)
        vars(self).pop("cascade", None)

    def clone(self) -> Model:
        """Return a copy that can be trained without changing this model."""
        model = copy(self)
        model.manifest = deepcopy(self.manifest)
        model.output_task = model.manifest.task
        vars(model).update({"features": self.features} if self.architecture.features else {})
        return model

    def configured(self, *, space: Space | PathLike | None = None, device: str | None = None) -> Model:
        """Return a copy that runs in another space or on another device.

        Args:
            space: A space with the same pivot as the model's own, such as an extension of it.
            device: The device of a sentence encoder or a transformer, such as `"cuda"`.

        Returns:
            The copy, or this model if nothing changes.
        """
        new_space = self.space
        if space is not None and self.manifest.pivot is not None:
            space = space if isinstance(space, Space) else get_shared_space(space)
            new_space = persistence.validate_space(space, self.manifest)
        if new_space is self.space and device in (None, self.encoder.device):
            return self
        model = copy(self)
        model.encoder = type(self.encoder)(self.manifest.encoder, new_space, device or self.encoder.device)
        return model

    def limited(self, *, labels: Sequence[str] | None = None, min_confidence: float = 0.0) -> Model:
        """Return a copy that is restricted to some labels, or that abstains when it is unsure.

        Args:
            labels: The labels to choose among; by default, all.
            min_confidence: The probability, in [0, 1], below which no label is given.

        Returns:
            The copy, or this model if neither is given.

        >>> polar = Model.load("sentiment").limited(labels=["negative", "positive"])
        >>> sorted(polar.predict(["Un film magnifique."])[0].scores)
        ['negative', 'positive']
        """
        if not 0 <= min_confidence <= 1:
            raise ClweError(f"min_confidence must be a probability from 0 to 1, got {min_confidence}.")
        if min_confidence and not self.labels:
            raise ClweError(f"min_confidence needs a classifier, but the {self.task} model gives a number.")
        if not labels and not min_confidence:
            return self
        model = copy(self)
        model.min_confidence = min_confidence or self.min_confidence
        if labels:
            model.output_task, model._output_columns = self.manifest.task.restrict_labels(labels)
        return model

    def predict(
        self, texts: Iterable[Any], contexts: Sequence[Context | None] | None = None, *, lang: Languages = None
    ) -> list[Prediction]:
        """Predict the label of each text.

        Args:
            texts: Strings, Docs, Records or dicts, or a frame with a `text` column.
            contexts: The dialogue context of each text, in the form of `doc._.context`.
            lang: One language for all texts, several such as `"de,fr"`, or one for each text. A missing language is
                detected, and a text that is plainly in another language than the stated one is read in that one.

        Returns:
            One `Prediction` per text. Its `label` is None if the model abstains, and `abstain_reason` says why.
        """
        predictions = []
        for inputs in parse_inputs(texts, lang, contexts).iter_slices():
            predictions += self.predict_batch(inputs.resolve(self.space, clean=self.manifest.encoder.clean_text))
        return predictions

    def explain(
        self,
        texts: Iterable[Any],
        contexts: Sequence[Context | None] | None = None,
        *,
        label: str | None = None,
        lang: Languages = None,
    ) -> list[list[WordContribution]]:
        """Return how much each word of each text contributes to a label.

        Args:
            texts: As for `predict`.
            contexts: As for `predict`.
            label: The label to explain. By default, each text's predicted label, or else its likeliest one.
            lang: As for `predict`.

        Returns:
            For each text, named tuples of `word`, `start`, `end` and `contribution`. The contribution is the drop in
            the label's log odds, or in a regression's value, when the word is removed.

        >>> [words] = Model.load("sentiment").explain(["The film was wonderful."])
        >>> max(words, key=lambda word: word.contribution)[:3]
        ('wonderful', 13, 22)
        """
        return explain_texts(self, texts, contexts, label=label, lang=lang)

    def predict_batch(self, batch: TextBatch, decimals: int | None = None) -> list[Prediction]:
        """Return a prediction for each text of the non-empty `batch`, with scores rounded to `decimals` if given."""
        return self.cascade.predict_batch(batch, decimals) if self.cascade else self.predict_stage(batch, decimals)

    def predict_stage(self, batch: TextBatch, decimals: int | None) -> list[Prediction]:
        """Implement `predict_batch` with this model's own encoder, without the fast model of a cascade."""
        encoded = batch.encode(self.encoder)
        predictions = self.decide(encoded, self.compute_logits(encoded), decimals)
        return merge_candidate_languages(predictions, batch, self.encoder, decimals)

    def compute_logits(self, batch: EncodedBatch, *, doubt: bool = True) -> np.ndarray:
        """Return logits of shape (texts, outputs), calibrated for each text's language.

        With `doubt`, the confidence of out-of-distribution texts is capped.
        """
        if len(chunks := batch.get_chunks()) == 1:
            return self._compute_chunk_logits(batch, doubt)[:, self._output_columns]
        compute = partial(self._compute_chunk_logits, cap_confidence=doubt)
        logits = map_in_threads(compute, chunks) if self.predictor.is_thread_safe else list(map(compute, chunks))
        return np.concatenate(logits)[:, self._output_columns]

    def _compute_chunk_logits(self, batch: EncodedBatch, cap_confidence: bool) -> np.ndarray:
        member_logits, familiarity = self.predictor.compute_outputs(batch)
        if len(batch.by_language) == 1:
            logits = self._calibrate(member_logits, batch, batch.languages[0])
        else:
            logits = np.empty(member_logits.shape[1:])
            for lang, rows in batch.by_language.items():
                logits[rows] = self._calibrate(member_logits.take(rows, axis=1), batch, lang)
        if familiarity is None or not cap_confidence:
            return logits
        return self.manifest.task.cap_confidence(logits, familiarity)

    def _calibrate(self, member_logits: np.ndarray, batch: EncodedBatch, lang: str | None) -> np.ndarray:
        """Combine `member_logits`, those of the texts of `batch` in `lang`, with that language's lexical model."""
        calibrations, parts = self.manifest.calibrations, list(member_logits)
        if lang is None or lang not in calibrations:
            return calibrations[OTHER_LANGUAGES].apply(parts)
        if lexical_model := self.get_lexical_model(lang):
            parts.append(
                lexical_model.compute_logits(batch.select_language(lang), self.manifest.lexical_reads_negation)
            )
        return calibrations[lang].apply(parts)

    def decide(self, batch: EncodedBatch, logits: np.ndarray, decimals: int | None = None) -> list[Prediction]:
        """Convert `logits` to one `Prediction` per text. Dialogue thresholds apply only where `batch.in_dialogue`."""
        task, manifest = self.output_task, self.manifest
        outputs = task.apply_inverse_link(logits)
        readable = batch.readable if manifest.reads_emoji_alone else batch.readable & batch.has_words
        readable_flags = readable.tolist()
        if not all(readable_flags):
            prior = task.apply_inverse_link(task.compute_prior_logits()[None])
            outputs = prior + np.where(readable, 1, _UNREADABLE_WEIGHT * batch.coverage)[:, None] * (outputs - prior)
        threshold_scales = manifest.compute_threshold_scales(batch)
        min_confidence: float | np.ndarray = self.min_confidence
        if manifest.min_confidences and not min_confidence:
            min_confidence = select_by_language(manifest.min_confidences, batch.languages)[:, self._output_columns]
        labels = task.decide(
            outputs, threshold_scales=threshold_scales, min_confidence=min_confidence, languages=batch.languages
        )
        score_dicts = task.to_score_dicts(outputs if decimals is None else outputs.round(decimals))
        return [
            Prediction(label, scores, coverage, lang or None)
            if is_readable and label is not None
            else Prediction(None, scores, coverage, lang or None, self._get_abstain_reason(lang, is_readable))
            for label, scores, is_readable, coverage, lang in zip(
                labels, score_dicts, readable_flags, batch.coverage.tolist(), batch.languages.tolist(), strict=True
            )
        ]

    def _get_abstain_reason(self, lang: str | None, is_readable: bool) -> AbstainReason:
        if is_readable:
            return "low_confidence"
        return "unsupported_language" if lang and not self.encoder.supports_language(lang) else "no_known_words"

    def has_seen(self, texts: Sequence[str]) -> np.ndarray:
        """Find the model's whole training set among `texts`.

        A model stores one fingerprint of the set, so a single training text, or a part of the set, is not found.

        Args:
            texts: The texts to search. The order, case and spacing of the training texts do not matter, but no other
                text may stand between them.

        Returns:
            A boolean mask over `texts`.
        """
        return find_training_sets(self.files, texts)

    def compute_fingerprint(self) -> str:
        """Return a string that is equal only for models that predict alike."""
        fingerprint = Artifact("model", self.info, self.files).compute_fingerprint()
        return f"{fingerprint} {self.space and self.space.identity} {self.labels} {self.min_confidence}"

    def save(self, folder: PathLike, *, with_space: bool = True) -> None:
        """Write the model to a directory.

        Args:
            folder: The directory to create or replace.
            with_space: Whether to include a copy of the space, unless it is the bundled one. If false, loading expects
                the space in a sibling directory named `space`.
        """
        self.to_artifact(space_at=None if with_space else "../space").save(folder)

    def to_artifact(self, *, space_at: str | None = None) -> Artifact:
        """Return the stored form. `space_at` is the relative path of the space, if it is stored separately."""
        return persistence.build_artifact(self.manifest, self.files, self.space, space_at)

    @classmethod
    def from_labels(
        cls,
        candidate_labels: CandidateLabels,
        *,
        task: str = "label",
        encoder: str = "aligned",
        transformer: str | None = None,
        space: Space | PathLike | None = None,
    ) -> Model:
        """Create a classifier from the names of its labels, with no texts.

        Args:
            candidate_labels: Names in any language of the space, a dict of their descriptions, or a TOML file of
                `label = "description"`.
            task: The name of the task.
            encoder: As for `train`.
            transformer: As for `train`.
            space: As for `train`.

        Returns:
            The model.

        >>> Model.from_labels(["billing", "delivery"], task="team").predict(["Mon colis n'est pas arrivé."])[0].label
        'delivery'
        """
        from clwe_spacy.classification.training.recipe import Recipe
        from clwe_spacy.classification.zero_shot.training import fit_candidate_labels

        return fit_candidate_labels(
            Recipe(encoder=encoder, transformer=transformer, space=space), task, candidate_labels
        )

    @classmethod
    def load(cls, folder: PathLike, *, space: Space | PathLike | None = None) -> Model:
        """Open a stored model.

        Args:
            folder: A model directory, or the name of a bundled model: `topic`, `sentiment` or `humour`.
            space: A space to use instead of the model's own. It must have the same pivot.

        Returns:
            The model.
        """
        directory = persistence.resolve_model_directory(folder)
        return cls.from_artifact(Artifact.open(directory, "model"), directory, space)

    @classmethod
    def from_artifact(
        cls, artifact: Artifact, directory: PathLike | None, space: Space | PathLike | None = None
    ) -> Model:
        """Create a model from `artifact`. A separately stored space is located relative to `directory`."""
        return cls(*persistence.unpack_artifact(artifact, directory, space))
