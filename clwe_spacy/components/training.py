"""Adapter between the package's `Trainer` and spaCy's training loop, for `spacy train` and `nlp.update`."""

from collections.abc import Sequence

import numpy as np
from spacy.training import Example

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.training.gradient_descent import GradientDescent
from clwe_spacy.classification.training.optimisation import limit_blas_threads
from clwe_spacy.classification.training.recipe import Recipe, Texts, build_labelled_dataset
from clwe_spacy.classification.training.trainer import Trainer, Validation
from clwe_spacy.components.doc_text import get_language, get_text
from clwe_spacy.components.scoring import LabelledExamples, select_labelled_examples
from clwe_spacy.core.errors import ClweError, import_optional, warn
from clwe_spacy.storage.training_sets import add_training_set, hash_texts

GROUP_KEY = "clwe_group"  # in a reference Doc's `user_data`: examples of one group are held out together


def _collect_texts(pairs: LabelledExamples) -> Texts:
    docs = [example.predicted for example, _ in pairs]
    return Texts(list(map(get_text, docs)), [get_language(doc) for doc in docs], [doc._.context for doc in docs])


class PipeTrainer:
    """Holds some examples out, as `clwe train` does, and calibrates on them before the pipe predicts or is saved."""

    def __init__(self, model: Model, task: str, pairs: LabelledExamples, validation: Validation) -> None:
        if model.manifest.cascade is not None:
            raise ClweError("a pipe cannot train a model with cascade_fraction. Use `clwe train`, and freeze the pipe.")
        if model.architecture.network is None:
            name = model.manifest.architecture
            raise ClweError(f"a pipe cannot train the architecture {name}. Use `clwe train`, and freeze the pipe.")
        import_optional("torch", "train")
        from thinc.api import PyTorchWrapper

        groups = [example.reference.user_data.get(GROUP_KEY) for example, _ in pairs]
        dataset = build_labelled_dataset(model, _collect_texts(pairs), [label for _, label in pairs], groups)
        seed = int(np.random.randint(2**31))  # spaCy seeds numpy from its config
        self.model, self.task = model, task
        self.trainer = Trainer(model, dataset, seed=seed, validation=validation)
        if not model.manifest.calibrations and not model.architecture.needs_torch:
            self.trainer.fit_members(model, self.trainer.train_data)
        self.descent = GradientDescent(model, self.trainer, len(self.trainer.train_data))
        if not model.manifest.calibrations:
            self.descent.network.initialize_weights(self.trainer.train_data)
        self.wrapper = PyTorchWrapper(self.descent.network)  # moves it to spaCy's GPU, if there is one
        self._held_out_hashes = np.setdiff1d(
            _hash_dataset(self.trainer.held_out_data), _hash_dataset(self.trainer.train_data)
        )
        if validation != "none":
            model.update_files(add_training_set(model.files, hash_texts(_collect_texts(pairs).texts)))
        self._is_stale = validation != "none"

    @classmethod
    def start(cls, examples: Sequence[Example], task: str, model: Model | None, recipe: Recipe) -> PipeTrainer | None:
        """Return a trainer for `model`, or for a new model from `recipe`. Return None if no example has `task`."""
        if not (
            pairs := select_labelled_examples(examples, task, numeric=not model.labels if model else recipe.numeric)
        ):
            if any(example.reference.cats for example in examples):
                warn(f'the {task} pipe learns nothing: no example has cats named "{task}:LABEL".')
            return None
        if model is None:
            recipe.check()
            pairs = [pairs[row] for row in recipe.select_trainable_rows(_collect_texts(pairs))]
            model = recipe.create_model(recipe.create_task(task, [label for _, label in pairs]), _collect_texts(pairs))
        return cls(model, task, pairs, "hold out")

    @classmethod
    def resume(cls, examples: Sequence[Example], task: str, model: Model) -> PipeTrainer | None:
        """Return a trainer for a pipe that was not initialised. The model keeps its calibration and thresholds."""
        pairs = select_labelled_examples(examples, task, numeric=not model.labels)
        return cls(model, task, pairs, "none") if pairs else None

    def backpropagate(self, examples: Sequence[Example]) -> float:
        if not (pairs := select_labelled_examples(examples, self.task, numeric=not self.model.labels)):
            return 0.0
        texts = _collect_texts(pairs)
        dataset = Dataset.from_batch(
            texts.encode_with(self.model), self.model.manifest.task.encode_targets([label for _, label in pairs])
        )
        is_supported = np.array([not lang or self.model.encoder.supports_language(lang) for lang in texts.languages])
        dataset = dataset.take(is_supported & ~np.isin(_hash_dataset(dataset), self._held_out_hashes))
        self._is_stale = True
        return self.descent.backward(dataset) if len(dataset) else 0.0

    def sync_model(self) -> bool:
        """Copy the network's weights to the model and recalibrate it, if they changed. Return whether they did."""
        if was_stale := self._is_stale:
            self.descent.store()
            with limit_blas_threads():
                self.trainer.finish()
            self._is_stale = False
        return was_stale


def _hash_dataset(data: Dataset) -> np.ndarray:
    return hash_texts(data.encoded.texts.tolist())
