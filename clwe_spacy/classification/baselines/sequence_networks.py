"""Networks over padded sequences of word vectors: the survey's BiLSTM, and the thesis's CNN and LSTM."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from clwe_spacy.classification.models.settings import TrainSettings
from clwe_spacy.classification.training.networks import Network
from clwe_spacy.classification.training.tensor_batch import TensorBatch

_THESIS_HIDDEN_UNITS = 256  # as stated in the thesis
_THESIS_POOL_COUNT = 4  # maxima per filter; the thesis states no pooling width, and this keeps the dense layer small


class BiLstm(Network):
    """A bidirectional LSTM with attention pooling."""

    batch_size = 64

    def build_layers(self, dimensions: int, output_count: int, settings: TrainSettings) -> None:
        self.lstm = nn.LSTM(dimensions, settings.filters, batch_first=True, bidirectional=True)
        self.attend = nn.Linear(2 * settings.filters, 1)
        self.output = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(2 * settings.filters, output_count))

    def compute_logits(self, batch: TensorBatch) -> Tensor:
        lengths = batch.lengths.clamp(max=self.settings.length)
        vectors = batch.pad_vectors(int(lengths.max())) * self.input_scale
        packed_vectors = pack_padded_sequence(vectors, lengths.cpu(), batch_first=True, enforce_sorted=False)
        hidden, _ = pad_packed_sequence(self.lstm(packed_vectors)[0], batch_first=True)
        is_padding = torch.arange(hidden.shape[1], device=batch.device) >= lengths[:, None]
        attention = self.attend(hidden).masked_fill(is_padding[..., None], -torch.inf).softmax(dim=1)
        return self.output((attention * hidden).sum(dim=1))


class ThesisCnn(Network):
    """Section 3.4 of the thesis: convolution, max pooling, flatten, 256 ReLU units."""

    batch_size = 64

    def build_layers(self, dimensions: int, output_count: int, settings: TrainSettings) -> None:
        pool_width = max(settings.length // _THESIS_POOL_COUNT, 1)
        self.layers = nn.Sequential(
            nn.Conv1d(dimensions, settings.filters, settings.width, padding="same"),
            nn.ReLU(),
            nn.MaxPool1d(pool_width),
            nn.Flatten(),
            nn.Linear(settings.length // pool_width * settings.filters, _THESIS_HIDDEN_UNITS),
            nn.ReLU(),
            nn.Linear(_THESIS_HIDDEN_UNITS, output_count),
        )

    def compute_logits(self, batch: TensorBatch) -> Tensor:
        return self.layers(batch.pad_vectors(self.settings.length).transpose(1, 2) * self.input_scale)


class ThesisLstm(Network):
    """Section 3.4 of the thesis: three LSTM layers, flatten, ReLU, dropout."""

    batch_size = 64

    def build_layers(self, dimensions: int, output_count: int, settings: TrainSettings) -> None:
        self.lstm = nn.LSTM(dimensions, settings.filters, num_layers=3, batch_first=True)
        self.output = nn.Sequential(
            nn.Flatten(),
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(settings.length * settings.filters, output_count),
        )

    def compute_logits(self, batch: TensorBatch) -> Tensor:
        return self.output(self.lstm(batch.pad_vectors(self.settings.length) * self.input_scale)[0])
