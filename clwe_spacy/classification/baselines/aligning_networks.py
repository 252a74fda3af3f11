"""BLSE and ADAN: networks with an auxiliary loss that aligns the languages."""

from typing import TYPE_CHECKING

import numpy as np
import orjson
import torch
from torch import Tensor, nn

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.models.settings import TrainSettings
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.training.networks import Network
from clwe_spacy.classification.training.tensor_batch import TensorBatch
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.storage.artifact import Files, as_byte_array

if TYPE_CHECKING:
    from clwe_spacy.classification.training.trainer import Trainer

_SOURCE_LANGUAGES_FILE = "source_languages.json"
# The values of Chen et al. 2018. The step count is per step of the main network.
_CRITIC_STEPS = 5
_CRITIC_LEARNING_RATE = 5e-4
_MAX_CRITIC_WEIGHT = 0.01


class _AveragingNetwork(Network):
    def compute_mean_vectors(self, batch: TensorBatch) -> Tensor:
        """Return each text's frequency-weighted mean vector. The papers use an unweighted mean."""
        return batch.to_tensor(batch.encoded.mean_vectors) * self.input_scale


def _translate_words(encoded: EncodedBatch, trainer: Trainer) -> EncodedBatch:
    """Translate `encoded` word by word, with nearest neighbours in place of a dictionary."""
    return trainer.switching.switch(encoded, 1.0, trainer.rng) if trainer.switching else encoded


class Blse(_AveragingNetwork):
    """Bilingual sentiment embeddings (Barnes et al. 2018).

    The source projection maps the training languages to the classifier's input. The target projection is trained to
    map a word to the source projection of its translation. All other languages share it, as they are already aligned.
    """

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        stored_file = model.files.get(_SOURCE_LANGUAGES_FILE)
        self._source_languages: list[str] = [] if stored_file is None else orjson.loads(stored_file.data)

    def build_layers(self, dimensions: int, output_count: int, settings: TrainSettings) -> None:
        self.source, self.target = (nn.Linear(dimensions, dimensions, bias=False) for _ in range(2))
        for projection in (self.source, self.target):
            nn.init.eye_(projection.weight)
        self.output = nn.Linear(dimensions, output_count)

    def initialize_weights(self, data: Dataset) -> None:
        self._source_languages = list(filter(None, data.encoded.by_language))

    def to_files(self) -> Files:
        return {**super().to_files(), _SOURCE_LANGUAGES_FILE: as_byte_array(orjson.dumps(self._source_languages))}

    def compute_logits(self, batch: TensorBatch) -> Tensor:
        means = self.compute_mean_vectors(batch)
        is_source = batch.to_tensor(np.array([lang in self._source_languages for lang in batch.encoded.languages]))[
            :, None
        ]
        return self.output(torch.where(is_source, self.source(means), self.target(means)))

    def compute_auxiliary_loss(self, batch: TensorBatch, trainer: Trainer) -> Tensor:
        """Return the mean squared distance between the projections of the words of `batch` and their translations."""
        translated = TensorBatch(_translate_words(batch.encoded, trainer), batch.encoder, batch.device)
        first_tokens = batch.to_tensor(np.unique(batch.encoded.ids, return_index=True)[1])
        distances = self.source(batch.vectors) - self.target(translated.vectors[translated.indices[first_tokens]])
        return self.settings.alignment * (distances * self.input_scale).square().mean()


def _build_mlp(input_width: int, width: int) -> list[nn.Module]:
    return [nn.Linear(input_width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]


class _Critic:
    """Estimates the Wasserstein distance between two sets of features. Only training needs it, so it is not stored."""

    def __init__(self, width: int, device: torch.device) -> None:
        self._network = nn.Sequential(*_build_mlp(width, width), nn.Linear(width, 1)).to(device)
        self._optimiser = torch.optim.Adam(self._network.parameters(), _CRITIC_LEARNING_RATE)

    def estimate_distance(self, source: Tensor, target: Tensor) -> Tensor:
        return self._network(source).mean() - self._network(target).mean()

    def update_weights(self, source: Tensor, target: Tensor) -> None:
        self._optimiser.zero_grad()
        (-self.estimate_distance(source.detach(), target.detach())).backward()
        self._optimiser.step()
        for parameter in self._network.parameters():
            parameter.data.clamp_(-_MAX_CRITIC_WEIGHT, _MAX_CRITIC_WEIGHT)


class Adan(_AveragingNetwork):
    """An adversarial deep averaging network (Chen et al. 2018).

    The feature extractor minimises the task loss and a critic's distance between labelled and unlabelled texts.
    Without unlabelled texts, it uses word-by-word translations.
    """

    def build_layers(self, dimensions: int, output_count: int, settings: TrainSettings) -> None:
        width = settings.word_units
        self.features = nn.Sequential(nn.Dropout(settings.dropout), *_build_mlp(dimensions, width))
        self.output = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, output_count))
        self._critic: _Critic | None = None

    def compute_logits(self, batch: TensorBatch) -> Tensor:
        return self.output(self.features(self.compute_mean_vectors(batch)))

    def compute_auxiliary_loss(self, batch: TensorBatch, trainer: Trainer) -> Tensor:
        if trainer.unlabelled is None:
            target_batch = _translate_words(batch.encoded, trainer)
        else:
            target_batch = trainer.unlabelled.take(trainer.rng.integers(len(trainer.unlabelled), size=len(batch)))
        source = self.features(self.compute_mean_vectors(batch))
        target = self.features(self.compute_mean_vectors(TensorBatch(target_batch, batch.encoder, batch.device)))
        self._critic = self._critic or _Critic(self.settings.word_units, batch.device)
        for _ in range(_CRITIC_STEPS):
            self._critic.update_weights(source, target)
        return self.settings.alignment * self._critic.estimate_distance(source, target)
