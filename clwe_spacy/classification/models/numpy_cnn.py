"""Inference for `training.networks.WordAttention` and `Cnn` in numpy. A test compares them with torch.

Everything that depends on a word alone is precomputed in a `WordTable`, so a token costs a few additions.
"""

import numpy as np

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.models.predictor import Predictor
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.word_ids import UNKNOWN_WORD_ID
from clwe_spacy.encoders.word_table import WordTable
from clwe_spacy.vectors.table import Matrix

ATTENTION_LIMIT = 8  # bounds the magnitude of an attention logit, so that its exponential cannot overflow
POOLED_GAIN = 3  # an average has less variance than its terms; this restores a scale that trains well
PRIOR_ATTENTION = 8.0  # on a zero vector in every text, so that a few weak words give a prediction near the prior
_BLOCK_TOKENS = 4096  # their hidden layer fits the CPU cache
_ROW_BITS = 32  # of a sort key that has a token's text index, followed by its row in a `WordTable`
_ROW_MASK = 2**_ROW_BITS - 1

_MIN_ATTENTION_LOGIT, _MAX_ATTENTION_LOGIT = np.float32(-ATTENTION_LIMIT), np.float32(ATTENTION_LIMIT)
_ZEROS = np.zeros(2**18, dtype=np.float32)  # never written, so it takes no physical memory


def compute_attention(logits: Matrix) -> Matrix:
    """Return the unnormalised attention weights for `logits`."""
    return np.exp(np.minimum(np.maximum(logits, _MIN_ATTENTION_LOGIT), _MAX_ATTENTION_LOGIT))


def apply_relu(values: Matrix) -> Matrix:
    """Apply ReLU to `values` in place. numpy's `maximum` is several times faster with an array than with a scalar."""
    zeros = _ZEROS[: values.size].reshape(values.shape) if values.size <= len(_ZEROS) else _ZEROS[0]
    return np.maximum(values, zeros, out=values)


class NumpyWordAttention(Predictor):
    is_thread_safe = True
    prior_attention = PRIOR_ATTENTION

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._word_ids, weights = model.encoder.lookup.word_ids, self.weights
        self._word_outputs = WordTable(self._word_ids.count, self._compute_word_outputs)
        self._word_weight = self._scale_input_weight(weights["words.weight"])
        self._word_head = self._stack_head("word_head")

    def _scale_input_weight(self, weight: Matrix) -> Matrix:
        return np.multiply(weight.T, self._word_ids.space.dimensions**0.5, dtype=np.float32, order="C")

    def _stack_head(self, head: str) -> Matrix:
        """Return the weights of `head`. Column 0 gives the attention logit, and the others the class logits."""
        return np.vstack([self.weights[f"{head}.attend.weight"], self.weights[f"{head}.output.weight"]]).T.copy()

    def _compute_word_outputs(self, ids: np.ndarray) -> Matrix:
        hidden = np.vecmat(self._word_ids.get_vectors(ids), self._word_weight)
        hidden += self.weights["words.bias"]
        return self._apply_attention(np.vecmat(apply_relu(hidden), self._word_head), "word_head")

    def _apply_attention(self, outputs: Matrix, head: str) -> Matrix:
        """Convert rows of (attention logit, *logits) to rows of (attention, *attention-weighted logits)."""
        attention = compute_attention(outputs[:, :1] + self.weights[f"{head}.attend.bias"])
        outputs[:, :1] = 1
        return outputs * attention

    def _sum_outputs(self, batch: EncodedBatch) -> dict[str, np.ndarray]:
        """Return, for each head, the sums by text of its rows from `_apply_attention`.

        The attention sum includes the prior, which competes with the distinct words alone: a repeated word is no new
        evidence, so repeating a text leaves its logits unchanged.
        """
        sums = self._word_outputs.sum_by_text(batch).astype(np.float64)
        if self.prior_attention:
            sums[:, 0] *= 1 + self.prior_attention / self._sum_distinct_attention(batch)
        return {"word_head": sums}

    def _sum_distinct_attention(self, batch: EncodedBatch) -> np.ndarray:
        outputs, rows = self._word_outputs.look_up(batch.ids)
        keys = batch.segment_ids << _ROW_BITS | rows
        keys.sort()
        attention = outputs[keys & _ROW_MASK, 0]
        attention[1:] *= keys[1:] != keys[:-1]
        return np.add.reduceat(attention, batch.starts, dtype=np.float64)

    def compute_logits(self, batch: EncodedBatch) -> np.ndarray:
        logits = np.array(
            [
                POOLED_GAIN * sums[:, 1:] / sums[:, :1] + self.weights[f"{head}.output.bias"]
                for head, sums in self._sum_outputs(batch).items()
            ]
        )
        return logits if batch.contexts is None else logits + batch.contexts @ self.weights["context.weight"].T


class NumpyCnn(NumpyWordAttention):
    prior_attention = 0.0

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._width, self._filter_count = model.manifest.settings.width, model.manifest.settings.filters
        self._window_terms = WordTable(self._word_ids.count, self._compute_window_terms)
        self._projection = self._scale_input_weight(self.weights["project.weight"])
        filters = self.weights["convolve.weight"].reshape(self._filter_count, self._width, -1)
        self._filters = filters.transpose(2, 1, 0).reshape(-1, self._width * self._filter_count).copy()
        self._phrase_head = self._stack_head("phrase_head")

    def _compute_window_terms(self, ids: np.ndarray) -> Matrix:
        """Return each word's contribution to the filters at each position of a window."""
        projected = np.vecmat(self._word_ids.get_vectors(ids), self._projection)
        return np.vecmat(projected, self._filters).astype(np.float32, copy=False)

    def _compute_phrase_outputs(self, batch: EncodedBatch) -> Matrix:
        """Convolve the tokens. Unknown words, whose terms are zero, pad the texts so that no window spans two."""
        width, padding = self._width, self._width // 2
        window_starts = np.arange(len(batch.ids)) + batch.segment_ids * padding
        padded_ids = np.full(window_starts[-1] + width, UNKNOWN_WORD_ID)
        padded_ids[window_starts + padding] = batch.ids
        terms, rows = self._window_terms.look_up(padded_ids)
        terms, rows = terms.reshape(-1, self._filter_count), rows * np.intp(width)
        outputs, window_count = [], len(padded_ids) - width + 1
        for start in range(0, window_count, _BLOCK_TOKENS):
            end = min(start + _BLOCK_TOKENS, window_count)
            hidden = terms.take(rows[start:end], axis=0) + self.weights["convolve.bias"]
            for position in range(1, width):
                hidden += terms.take(rows[start + position : end + position] + position, axis=0)
            outputs.append(apply_relu(hidden) @ self._phrase_head)
        return self._apply_attention(np.concatenate(outputs).take(window_starts, axis=0), "phrase_head")

    def _sum_outputs(self, batch: EncodedBatch) -> dict[str, np.ndarray]:
        phrase_sums = np.add.reduceat(self._compute_phrase_outputs(batch), batch.starts, dtype=np.float64)
        return {"phrase_head": phrase_sums} | super()._sum_outputs(batch)
