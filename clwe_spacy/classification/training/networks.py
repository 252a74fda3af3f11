"""The `Network` base class, the linear head as a network, and the `words` and `cnn` architectures."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from clwe_spacy.classification.models.features import build_context_penalties
from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.models.numpy_cnn import ATTENTION_LIMIT, POOLED_GAIN, PRIOR_ATTENTION
from clwe_spacy.classification.models.settings import TrainSettings
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.training.tensor_batch import TensorBatch
from clwe_spacy.storage.artifact import Files

if TYPE_CHECKING:
    from clwe_spacy.classification.training.trainer import Trainer


def build_zero_layer(input_count: int, output_count: int, *, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(input_count, output_count, bias=bias)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Network(nn.Module):
    """Computes text logits plus a linear term of the dialogue context.

    A subclass implements `build_layers` and `compute_logits`. Its layers' attribute names are stored file names.
    """

    member_count = 1  # the ensemble size
    batch_size = 256  # for prediction

    def __init__(self, model: Model) -> None:
        super().__init__()
        manifest = model.manifest
        self.settings, self.dimensions = manifest.settings, manifest.pivot.dimensions if manifest.pivot else 0
        self.input_scale = self.dimensions**0.5  # gives the components of a unit vector variance 1
        self.context = self.build_context_layer(model)
        self.build_layers(self.dimensions, manifest.task.width, manifest.settings)

    def build_context_layer(self, model: Model) -> nn.Linear | None:
        if not model.manifest.encoder.is_for_dialogue:
            return None
        return build_zero_layer(len(build_context_penalties(self.dimensions)), model.manifest.task.width, bias=False)

    def build_layers(self, dimensions: int, output_count: int, settings: TrainSettings) -> None:
        raise NotImplementedError

    def compute_logits(self, batch: TensorBatch) -> Tensor:
        """Return texts x outputs, or members x texts x outputs."""
        raise NotImplementedError

    def initialize_weights(self, data: Dataset) -> None:
        """Set any weights that depend on the training set `data`. Called before a new network's first step."""

    def forward(self, batch: TensorBatch) -> Tensor:
        logits = self.compute_logits(batch).reshape(self.member_count, len(batch), -1)
        if self.context is None or batch.encoded.contexts is None:
            return logits
        return logits + self.context(batch.to_tensor(batch.encoded.contexts))

    def compute_penalty(self) -> Tensor | float:
        """Return the term that is added once to the summed loss of the training set."""
        if self.context is None:
            return 0.0
        factors = self.context.weight.new_tensor(build_context_penalties(self.dimensions))
        return self.settings.penalty * (self.context.weight.square() * factors).sum()

    def compute_auxiliary_loss(self, batch: TensorBatch, trainer: Trainer) -> Tensor | float:
        """Return the term that is added to the mean loss of `batch`."""
        return 0.0

    def to_files(self) -> Files:
        return {f"network/{name}.npy": value.cpu().numpy() for name, value in self.state_dict().items()}

    def load_weights(self, files: Files) -> None:
        """Load the network weights in `files`, if there are any."""
        paths = {path.removeprefix("network/").removesuffix(".npy"): path for path in files if "network/" in path}
        if paths:
            self.load_state_dict({name: torch.tensor(files[path]) for name, path in paths.items()})


class LinearHeadNetwork(Network):
    """A linear head for spaCy's optimizer. `clwe train` fits the same weights without torch."""

    def __init__(self, model: Model) -> None:
        self.features, self._penalty_factor = model.features, model.manifest.task.get_penalty_factor()
        super().__init__(model)

    def build_context_layer(self, model: Model) -> None:
        """Return None: the features include the context."""

    def build_layers(self, dimensions: int, output_count: int, settings: TrainSettings) -> None:
        self.output = build_zero_layer(len(self.features.build_penalties()), output_count)

    def compute_logits(self, batch: TensorBatch) -> Tensor:
        return self.output(batch.to_tensor(self.features(batch.encoded)))

    def compute_penalty(self) -> Tensor:
        factors = self.output.weight.new_tensor(self.features.build_penalties())
        return self.settings.penalty * self._penalty_factor * (self.output.weight.square() * factors).sum()


class _AttentionHead(nn.Module):
    """Attention pooling and an output layer. Unlike max pooling, its output is bounded at any text length."""

    def __init__(self, width: int, output_count: int, dropout: float, prior_attention: float = 0.0) -> None:
        super().__init__()
        self.prior_attention = prior_attention
        self.attend = nn.Linear(width, 1)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(width, output_count)

    def forward(self, hidden: Tensor, batch: TensorBatch, indices: Tensor) -> Tensor:
        """`indices` maps each token of `batch` to its row of `hidden`."""
        logits = self.attend(hidden).view(-1).clamp(-ATTENTION_LIMIT, ATTENTION_LIMIT)
        attention = logits.exp().index_select(0, indices)
        sums = embedding_bag(indices, hidden, batch.starts, mode="sum", per_sample_weights=attention)
        totals = attention.new_zeros(len(batch)).index_add(0, batch.segment_ids, attention)
        if self.prior_attention:  # see `NumpyWordAttention._sum_outputs`
            keys = (batch.segment_ids * len(hidden) + indices).unique()
            distinct_attention = logits[keys % len(hidden)].exp()
            distinct_totals = torch.zeros_like(totals).index_add(0, keys // len(hidden), distinct_attention)
            totals = totals * (1 + self.prior_attention / distinct_totals)
        return self.output(self.dropout(POOLED_GAIN * sums / totals.unsqueeze(1)))


class WordAttention(Network):
    """A hidden layer on each word, with attention pooling. It ignores word order."""

    prior_attention = PRIOR_ATTENTION

    def build_layers(self, dimensions: int, output_count: int, settings: TrainSettings) -> None:
        self.words = nn.Linear(dimensions, settings.word_units)
        self.word_head = _AttentionHead(settings.word_units, output_count, settings.dropout, self.prior_attention)

    def compute_logits(self, batch: TensorBatch) -> Tensor:
        return self.word_head(self.words(batch.vectors * self.input_scale).relu_(), batch, batch.indices)


class Cnn(WordAttention):
    """An ensemble of a convolution over phrases and a wider per-word layer."""

    member_count = 2
    prior_attention = 0.0

    def build_layers(self, dimensions: int, output_count: int, settings: TrainSettings) -> None:
        self.project = nn.Linear(dimensions, settings.projection, bias=False)
        self.convolve = nn.Linear(settings.projection * settings.width, settings.filters)
        self.phrase_head = _AttentionHead(settings.filters, output_count, settings.dropout)
        super().build_layers(dimensions, output_count, settings)

    def compute_logits(self, batch: TensorBatch) -> Tensor:
        width, vectors = self.settings.width, batch.vectors * self.input_scale
        windows, mask = batch.build_windows(width)
        filters = self.convolve.weight.view(self.settings.filters, width, -1).permute(1, 2, 0)
        terms = (self.project(vectors) @ filters).flatten(0, 1)  # one row per window offset and distinct word
        phrases = embedding_bag(windows, terms, mode="sum", per_sample_weights=mask).add_(self.convolve.bias).relu_()
        phrase_logits = self.phrase_head(phrases, batch, torch.arange(len(windows), device=batch.device))
        return torch.stack([phrase_logits, super().compute_logits(batch)])
