"""Inference for `training.opinion.OpinionNetwork` in numpy. A test compares the two."""

import numpy as np

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.models.numpy_cnn import POOLED_GAIN, apply_relu, compute_attention
from clwe_spacy.classification.models.predictor import Predictor
from clwe_spacy.classification.models.shared_layers import Weights, get_shared_layers
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.word_ids import WordIds
from clwe_spacy.encoders.word_table import WordTable
from clwe_spacy.vectors.table import Matrix

# Stored models depend on these.
WIDTH = 3  # of the convolution: a token and its two neighbours
READINGS = 2  # representations of a word: plain and negated
_LOG_LENGTH_MEAN = 2.5
_MAX_COUNTED_TOKENS = 100  # a greater length is no more informative

_LAYER_NAMES = ("words", "readings", "convolve", "attend", "judge", "output")
_GROUP_TOKENS = 8  # each text is padded to a multiple of this, so that one batched product pools all texts
_BLOCK_GROUPS = 256  # their hidden layer fits the CPU cache
_PADDING = np.zeros(1, dtype=np.int32)  # the zero row of a `WordTable`, which separates the texts
_LENGTH_FEATURES = np.log(np.arange(_MAX_COUNTED_TOKENS + 1).clip(1), dtype=np.float32)[:, None] - _LOG_LENGTH_MEAN


def compute_length_feature(lengths: np.ndarray) -> Matrix:
    """Return the centred log of `lengths` as a column. One opinion word decides a short text, but not a long one."""
    return _LENGTH_FEATURES.take(lengths, axis=0, mode="clip")


class OpinionLayers:
    """The layers with `weights`. Those before pooling are precomputed per word, so a token costs three table rows."""

    def __init__(self, weights: Weights, word_ids: WordIds) -> None:
        self._weights = {name: weights[f"{name}.weight"].T.astype(np.float32, order="C") for name in _LAYER_NAMES}
        self._biases = {name: weights[f"{name}.bias"].astype(np.float32) for name in _LAYER_NAMES}
        self._weights["words"] *= word_ids.space.dimensions**0.5
        self._word_ids, self._filter_count = word_ids, len(self._weights["attend"])
        self._terms = WordTable(word_ids.count * READINGS, self._compute_terms)

    def _apply_layer(self, name: str, inputs: Matrix) -> Matrix:
        outputs = np.vecmat(inputs, self._weights[name])
        outputs += self._biases[name]
        return outputs

    def _compute_terms(self, keys: np.ndarray) -> Matrix:
        """Return the contributions to the filters at each position of a window. A key is `id * READINGS + reading`."""
        ids, readings = np.divmod(keys, READINGS)
        hidden = apply_relu(self._apply_layer("words", self._word_ids.get_vectors(ids)))
        representations = self._apply_layer("readings", hidden).reshape(len(ids), READINGS, -1)
        return self._apply_layer("convolve", representations[np.arange(len(ids)), readings])

    def _apply_filters(self, terms: Matrix, rows: np.ndarray) -> tuple[Matrix, Matrix]:
        """Return the filter outputs and the attention weight of each window of consecutive `rows` of `terms`."""
        filters = terms.take(rows[:-2], axis=0)
        for position in range(1, WIDTH):  # the terms of a word's later positions are in its next rows
            filters += terms[position:].take(rows[position : position + len(filters)], axis=0)
        return filters, compute_attention(apply_relu(filters).dot(self._weights["attend"]) + self._biases["attend"])

    def _pool_filters(self, batch: EncodedBatch) -> Matrix:
        """Return the attention-weighted mean of the filter outputs of each text."""
        terms, word_rows = self._terms.look_up(batch.ids * READINGS + batch.negated)
        terms = terms.reshape(-1, self._filter_count)
        if len(batch) == 1 and len(word_rows) <= _BLOCK_GROUPS * _GROUP_TOKENS:  # one text needs no groups
            filters, weights = self._apply_filters(terms, np.concatenate([_PADDING, word_rows * WIDTH, _PADDING]))
            return weights.T.dot(filters) * (POOLED_GAIN / weights.sum())
        group_counts = (batch.lengths + _GROUP_TOKENS) // _GROUP_TOKENS  # leaves at least one padding position
        group_ends = group_counts.cumsum()
        group_starts, group_count = group_ends - group_counts, int(group_ends[-1])
        rows = np.zeros(group_count * _GROUP_TOKENS + 2, dtype=np.intp)
        positions = (group_starts * _GROUP_TOKENS - batch.starts + 1).repeat(batch.lengths) + np.arange(len(word_rows))
        rows[positions] = word_rows * WIDTH

        sums = np.empty((group_count, self._filter_count), dtype=np.float32)
        attention = (rows[1:-1] > 0).astype(np.float32).reshape(-1, _GROUP_TOKENS)
        for start in range(0, group_count, _BLOCK_GROUPS):
            end = start + _BLOCK_GROUPS
            filters, weights = self._apply_filters(terms, rows[start * _GROUP_TOKENS : end * _GROUP_TOKENS + 2])
            attention[start:end] *= weights.reshape(-1, _GROUP_TOKENS)
            np.vecmat(attention[start:end], filters.reshape(-1, _GROUP_TOKENS, self._filter_count), out=sums[start:end])
        totals = np.add.reduceat(attention.ravel(), group_starts * _GROUP_TOKENS)
        return np.add.reduceat(sums, group_starts) * (POOLED_GAIN / totals)[:, None]

    def compute_hidden(self, batch: EncodedBatch) -> Matrix:
        """Return the last hidden layer of each text."""
        inputs = np.concatenate([self._pool_filters(batch), compute_length_feature(batch.lengths)], axis=1)
        return apply_relu(self._apply_layer("judge", inputs))

    def compute_logits(self, hidden: Matrix) -> Matrix:
        """Return the logits for the result of `compute_hidden`."""
        return self._apply_layer("output", hidden)


class NumpyOpinion(Predictor):
    is_thread_safe = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._layers = get_shared_layers(OpinionLayers, self.weights, model.encoder.lookup.word_ids)

    def compute_logits(self, batch: EncodedBatch) -> np.ndarray:
        return self._layers.compute_logits(self._layers.compute_hidden(batch))[None].astype(np.float64)
