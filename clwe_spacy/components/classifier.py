"""The classifier pipes: `clwe_topic`, `clwe_sentiment`, `clwe_humour` and `clwe_classifier`."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.classification.zero_shot.candidates import CandidateLabels
from clwe_spacy.components.batched_pipe import BatchedPipe
from clwe_spacy.components.doc_text import get_language, get_text
from clwe_spacy.components.extensions import record_space
from clwe_spacy.components.saved_spaces import save_shared_space
from clwe_spacy.components.shared_batch import get_text_batch
from clwe_spacy.components.stored_pipe import StoredPipe
from clwe_spacy.core.errors import ClweError
from clwe_spacy.doc_annotations import read_annotations, write_annotations
from clwe_spacy.records.record import BUILT_IN_LABELS
from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY, Artifact
from clwe_spacy.text.languages import MULTILINGUAL_CODE

if TYPE_CHECKING:
    from clwe_spacy.components.training import PipeTrainer


class Classifier(StoredPipe[Model], BatchedPipe):
    """Sets `doc.cats["task:label"]` and `doc._.predicted[task]`.

    With neither `model` nor `candidate_labels`, it uses its task's bundled model, or trains one under `spacy train`.
    """

    artifact_kind = "model"
    is_trainable = True

    def __init__(
        self,
        vocab: Vocab,
        name: str,
        *,
        model: str | None,
        space: str | None,
        task: str | None,
        candidate_labels: CandidateLabels | None = None,
        score_key: str,
        prediction_options: dict[str, Any],
        training_options: dict[str, Any],
    ) -> None:
        """`prediction_options` are arguments of `Model.limited`, and `training_options` of `Recipe`."""
        self.name, self.source, self.space_source, self._task = name, model, space, task
        self.score_key, self.prediction_options, self.training_options = score_key, prediction_options, training_options
        self.trainer: PipeTrainer | None = None
        self._configured_model: Model | None = None
        self.candidate_labels = candidate_labels
        if candidate_labels is not None and model is not None:
            raise ClweError(f"the pipe {name} has both model and candidate_labels. Give one of them.")
        self.try_loading()
        if self._content is None and not isinstance(candidate_labels, str | None):  # a file may be gone by `from_disk`
            self.load_content()  # raises the error that `try_loading` suppressed
        if model is None and space is None and self._content:
            _check_language(self.classifier, vocab.lang)

    @property
    def task(self) -> str:
        """The configured task name, or else the model's."""
        return self._task or self.content.task

    @property
    def labels(self) -> tuple[str, ...]:
        if self._content is None:
            return ()
        allowed_labels = self.prediction_options["labels"] or self._content.labels
        return tuple(f"{self.task}:{label}" for label in self._content.labels if label in allowed_labels)

    @property
    def classifier(self) -> Model:
        """The model, calibrated for its current weights and restricted by `prediction_options`."""
        if (self.trainer is not None and self.trainer.sync_model()) or self._configured_model is None:
            self._configured_model = self.content.limited(**self.prediction_options)
        return self._configured_model

    def load_content(self) -> Model:
        if self.candidate_labels is not None:
            options = {name: self.training_options[name] for name in ("encoder", "transformer")}
            task = self._task or "label"
            return Model.from_labels(self.candidate_labels, task=task, space=self.space_source, **options)
        if self.source is None and self._task not in BUILT_IN_LABELS:
            raise ClweError(
                f'the pipe {self.name} has no model. Give config={{"model": DIR}}, or a "task" and train it.'
            )
        model = Model.load(self.source or BUNDLED_DIRECTORY / str(self._task), space=self.space_source)
        if self._task != model.task and {self._task, model.task} <= BUILT_IN_LABELS.keys():
            raise ClweError(f"this is a {model.task} model, but the pipe {self.name} sets {self._task}.", self.source)
        return model

    def to_artifact(self, content: Model, directory: Path | None) -> Artifact:
        return self.classifier.to_artifact(space_at=save_shared_space(content.space, directory))

    def from_artifact(self, artifact: Artifact, directory: Path | None) -> Model:
        self.trainer = self._configured_model = None
        return Model.from_artifact(artifact, directory)

    def __getstate__(self) -> dict[str, Any]:
        if self.trainer is not None:
            self.trainer.sync_model()
        return self.__dict__ | {"trainer": None, "_limited": None}

    def predict(self, docs: Sequence[Doc]) -> list[Prediction]:
        if not docs:
            return []
        model = self.classifier
        _check_language(model, docs[0].lang_)
        batch = get_text_batch(docs, model.space, with_contexts=model.manifest.encoder.is_for_dialogue)
        return model.predict_batch(batch)

    def set_annotations(self, docs: Sequence[Doc], predictions: Sequence[Prediction]) -> None:
        task, model = self.task, self.content
        prefix = f"{task}:"
        for doc, prediction in zip(docs, predictions, strict=True):
            annotations = read_annotations(doc)
            if task in annotations.get("predicted", ()):  # an earlier model may have had other labels
                doc.cats = {key: value for key, value in doc.cats.items() if not key.startswith(prefix)}
            for label, value in prediction.scores.items():
                doc.cats[prefix + label] = value
            annotations.setdefault("predicted", {})[task] = prediction.label
            if model.space is not None and "space" not in annotations:
                record_space(doc, annotations, model.encoder.lookup)
            write_annotations(doc, annotations)

    def process_batch(self, docs: Sequence[Doc]) -> None:
        self.set_annotations(docs, self.predict(docs))

    def explain(self, doc: Doc, label: str | None = None) -> list[float]:
        """Return each token's contribution to the log odds of `label`, which defaults to the most probable one.

        For a numeric task, return its contribution to the predicted number.
        """
        from clwe_spacy.classification.evaluation.explanation import compute_contributions

        scores = self.predict([doc])[0].scores
        label = label or max(scores, key=scores.__getitem__, default=None)
        spans = [(token.idx, token.idx + len(token)) for token in doc]
        return compute_contributions(self.classifier, get_text(doc), spans, label, get_language(doc), doc._.context)

    def initialize(self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None) -> None:
        """Create a model, or continue training the configured one. Without examples of this task, do nothing."""
        from clwe_spacy.classification.training.recipe import Recipe
        from clwe_spacy.components.training import PipeTrainer

        initial_model, recipe = (
            self.content if self.source else None,
            Recipe(space=self.space_source, **self.training_options),
        )
        if trainer := PipeTrainer.start(list(get_examples()), self.task, initial_model, recipe):
            self.trainer, self._content, self._configured_model = trainer, trainer.model, None

    @property
    def model(self) -> Any:
        """The thinc model through which spaCy's optimizer reaches the network, while the pipe is being trained."""
        return self.trainer and self.trainer.wrapper

    def update(
        self, examples: Iterable[Example], *, drop: float = 0.0, sgd: Any = None, losses: dict[str, float] | None = None
    ) -> dict[str, float]:
        """Accumulate gradients for `examples`. `drop` is ignored, since the network has its own `dropout` setting."""
        from clwe_spacy.components.training import PipeTrainer

        losses, examples = {} if losses is None else losses, list(examples)
        self.trainer = self.trainer or PipeTrainer.resume(examples, self.task, self.content)
        losses[self.name] = losses.get(self.name, 0.0) + (self.trainer.backpropagate(examples) if self.trainer else 0.0)
        if sgd:
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Any) -> None:
        if self.trainer is not None:
            self.trainer.wrapper.finish_update(sgd)

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        from clwe_spacy.components.scoring import score_task

        return score_task(list(examples), self.task, self.classifier.output_task, self.score_key)


def _check_language(model: Model, lang: str) -> None:
    """Raise `ClweError` if the space lacks the pipeline's language. In a mixed pipeline, such a Doc gets no label."""
    if lang != MULTILINGUAL_CODE and model.space is not None and not model.encoder.supports_language(lang):
        model.space[lang]  # raises the error, with advice
