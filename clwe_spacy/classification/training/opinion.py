"""The `opinion` architecture: a negation-aware network for short texts."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from clwe_spacy.classification.models.numpy_cnn import ATTENTION_LIMIT, POOLED_GAIN
from clwe_spacy.classification.models.numpy_opinion import READINGS, WIDTH, compute_length_feature
from clwe_spacy.classification.models.settings import TrainSettings
from clwe_spacy.classification.training.networks import Network
from clwe_spacy.classification.training.tensor_batch import TensorBatch


class OpinionNetwork(Network):
    """A per-word layer with separate outputs for negated tokens, a convolution, attention pooling and a hidden layer.

    The hidden layer distinguishes a neutral text from one with two opposite opinions.
    """

    def build_layers(self, dimensions: int, output_count: int, settings: TrainSettings) -> None:
        self.words = nn.Linear(dimensions, settings.word_units)
        self.readings = nn.Linear(settings.word_units, READINGS * settings.projection)
        self.convolve = nn.Linear(settings.projection, WIDTH * settings.filters)
        self.attend = nn.Linear(settings.filters, 1)
        self.judge = nn.Linear(settings.filters + 1, settings.filters)
        self.output = nn.Linear(settings.filters, output_count)

    def _apply_dropout(self, values: Tensor) -> Tensor:
        """Apply one dropout mask to all rows of `values`, which is much faster than a mask per row."""
        return values * nn.functional.dropout(torch.ones_like(values[0]), self.settings.dropout, self.training)

    def _encode_phrases(self, batch: TensorBatch) -> Tensor:
        hidden = self._apply_dropout(self.words(self._apply_dropout(batch.vectors) * self.input_scale).relu_())
        projections = self.readings(hidden).view(-1, self.settings.projection)
        tokens = projections.index_select(0, batch.indices * READINGS + batch.to_tensor(batch.encoded.negated))
        left, centre, right = self.convolve(tokens).chunk(WIDTH, dim=1)
        in_text = (batch.segment_ids[1:] == batch.segment_ids[:-1]).unsqueeze(1)
        return (pad(left[:-1] * in_text, (0, 0, 1, 0)) + centre + pad(right[1:] * in_text, (0, 0, 0, 1))).relu_()

    def compute_logits(self, batch: TensorBatch) -> Tensor:
        phrases = self._encode_phrases(batch)
        attention = self.attend(phrases).clamp(-ATTENTION_LIMIT, ATTENTION_LIMIT).exp()
        sums = phrases.new_zeros(len(batch), phrases.shape[1]).index_add(0, batch.segment_ids, phrases * attention)
        totals = attention.new_zeros(len(batch), 1).index_add(0, batch.segment_ids, attention)
        inputs = torch.cat(
            [POOLED_GAIN * sums / totals, batch.to_tensor(compute_length_feature(batch.encoded.lengths))], dim=1
        )
        return self.output(self.judge(inputs).relu_())
