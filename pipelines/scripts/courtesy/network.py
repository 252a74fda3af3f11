"""The trainable form of `clwe_spacy.text.cleaning.tagger.CourtesyTagger`, on padded batches."""

import numpy as np
import torch
from torch import Tensor, nn

from clwe_spacy.text.cleaning.tagger import CONTEXT_WIDTH, POOLED_WIDTH
from clwe_spacy.text.cleaning.tagger_tokens import Shape

_WORD_WIDTH = 16
_SHAPE_WIDTH = 8
_HIDDEN_WIDTH = 48
_SCORE_COUNT = 4
_VECTOR_NOISE = 0.5  # relative to a vector's length; translations differ by about as much
_OFFSET_DROPOUT = 0.3  # so that the aligned vectors, which unseen words have, must suffice
_MASKED_SCORE = -1e4


class TaggerNetwork(nn.Module):
    """A word's embedding is a projection of its row of `word_features`, plus an offset if `has_offset` says so."""

    def __init__(self, word_features: np.ndarray, has_offset: np.ndarray) -> None:
        super().__init__()
        self.word_features = torch.from_numpy(word_features)
        self.offset_rows = torch.from_numpy(has_offset.cumsum() * has_offset)
        self.projection = nn.Linear(word_features.shape[1], _WORD_WIDTH, bias=False)
        self.offsets = nn.Embedding(int(has_offset.sum()) + 1, _WORD_WIDTH, padding_idx=0)
        nn.init.zeros_(self.offsets.weight)
        self.shapes = nn.Embedding(len(Shape), _SHAPE_WIDTH)
        self.window = nn.Linear(3 * (_WORD_WIDTH + _SHAPE_WIDTH), _HIDDEN_WIDTH)
        self.clause = nn.Linear(_HIDDEN_WIDTH + 2 * POOLED_WIDTH, _HIDDEN_WIDTH)
        self.context = nn.Linear(2 * (_HIDDEN_WIDTH + CONTEXT_WIDTH), _HIDDEN_WIDTH)
        self.output = nn.Linear(_HIDDEN_WIDTH, _SCORE_COUNT, bias=False)

    def embed_words(self, word_ids: Tensor) -> Tensor:
        distinct_ids, indices = word_ids.unique(return_inverse=True)
        projections = self.projection(self.word_features[distinct_ids])
        offsets = self.offsets(self.offset_rows[distinct_ids])
        if self.training:  # equivalent to isotropic noise on the features, whose entries have unit variance
            deviations = _VECTOR_NOISE * self.projection.weight.norm(dim=1)
            projections = projections + torch.randn_like(projections) * deviations * (distinct_ids > 0)[:, None]
            offsets = offsets * (torch.rand(len(offsets), 1) > _OFFSET_DROPOUT)
        return nn.functional.embedding(indices, projections + offsets)

    def forward(self, word_ids: Tensor, shapes: Tensor, lengths: Tensor) -> Tensor:
        """Return the result of `CourtesyTagger.compute_scores` for each row. The padding is `Shape.TEXT_BOUNDARY`."""
        inputs = torch.cat([self.embed_words(word_ids), self.shapes(shapes)], dim=2)
        padded = torch.cat([inputs[:, :1], inputs, inputs[:, -1:]], dim=1)
        windows = self.window(torch.cat([padded[:, :-2], inputs, padded[:, 2:]], dim=2)).relu()
        clauses = _pool_segments(windows[:, :, :POOLED_WIDTH], shapes >= Shape.COMMA)
        sentences = _pool_segments(windows[:, :, -POOLED_WIDTH:], shapes >= Shape.FULL_STOP)
        hidden = self.clause(torch.cat([windows, clauses, sentences], dim=2)).relu()
        is_token = (torch.arange(shapes.shape[1]) < lengths[:, None])[:, :, None]
        preceding = hidden[:, :, :CONTEXT_WIDTH].cummax(1).values
        following = (hidden[:, :, -CONTEXT_WIDTH:] * is_token).flip(1).cummax(1).values.flip(1)
        context = torch.cat([hidden[:, :-1], hidden[:, 1:], preceding[:, :-1], following[:, 1:]], dim=2)
        return self.output(self.context(context).relu())

    def export_layers(self) -> dict[str, np.ndarray]:
        """Return the weights that `CourtesyTagger` needs beside the word embeddings."""
        weights = {"shapes": self.shapes.weight, "output": self.output.weight.T}
        for name in ("window", "clause", "context"):
            layer = self.get_submodule(name)
            weights |= {name: layer.weight.T, f"{name}_bias": layer.bias}
        return {name: np.ascontiguousarray(tensor.detach().numpy(), np.float16) for name, tensor in weights.items()}


def _pool_segments(values: Tensor, ends_segment: Tensor) -> Tensor:
    """Return for each token the maximum of `values` over its segment. `ends_segment` marks the last tokens."""
    is_last = ends_segment.flatten().long()
    segment_ids = is_last.cumsum(0) - is_last
    maxima = torch.segment_reduce(values.flatten(0, 1).contiguous(), "max", lengths=segment_ids.bincount())
    return maxima.index_select(0, segment_ids).view(values.shape)


def compute_loss(scores: Tensor, lengths: Tensor, first_indices: Tensor, last_indices: Tensor) -> Tensor:
    """Return the mean negative log probability of the bodies from `first_indices` to `last_indices` inclusive."""
    greeting_sums, signature_sums = (scores[:, :, :2].cumsum(1) - scores[:, :, :2]).unbind(2)
    start_scores, end_scores = (scores[:, :, 2] + greeting_sums)[:, :-1], (scores[:, :, 3] - signature_sums)[:, 1:]
    is_padding = torch.arange(end_scores.shape[1]) >= lengths[:, None] - 2
    log_partition = (end_scores + start_scores.logcumsumexp(1)).masked_fill(is_padding, _MASKED_SCORE).logsumexp(1)
    rows = torch.arange(len(scores))
    return (log_partition - start_scores[rows, first_indices] - end_scores[rows, last_indices]).mean()
