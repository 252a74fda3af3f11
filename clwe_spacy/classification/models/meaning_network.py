"""A small frozen network that approximates a sentence encoder from aligned word vectors.

It is a deep averaging network (Iyyer et al. 2015), which `pipelines/scripts/distillation/` trains. The layer before the
sum depends on a word alone, so it costs one table look-up per token. The arrays are numpy's for inference and torch's
for training.
"""

from collections.abc import Callable, Mapping
from operator import matmul
from typing import Any

type Multiply = Callable[[Any, Any], Any]

_ATTENTION_GAIN = 0.3  # slows the learning of word weights, which would otherwise collapse onto a few words
_MIN_SQUARED_NORM = 1e-24  # keeps a zero row zero


def _apply_relu(values: Any) -> Any:
    return values * (values > 0)


def _normalize_rows(matrix: Any) -> Any:
    return matrix / ((matrix * matrix).sum(1)[:, None] + _MIN_SQUARED_NORM) ** 0.5


def compute_word_states(weights: Mapping[str, Any], vectors: Any, idf: Any, multiply: Multiply = matmul) -> Any:
    """Return the weighted hidden state of each row of `vectors`. `idf` has one value per row.

    `multiply` computes the matrix products; see `WordTable`.
    """
    hidden = _apply_relu(multiply(vectors * vectors.shape[1] ** 0.5, weights["hidden"]) + weights["hidden_bias"])
    attention = 2 ** (_ATTENTION_GAIN * multiply(hidden, weights["attention"][:, None]))
    return hidden * (attention * idf[:, None] ** weights["rarity_power"])


def compute_text_embeddings(weights: Mapping[str, Any], state_sums: Any) -> Any:
    """Return a unit vector for each row of `state_sums`, the sum of a text's word states.

    The residual layer lets a word's contribution depend on the other words of its text.
    """
    embeddings = _normalize_rows(state_sums @ weights["output"])
    scale = embeddings.shape[1] ** 0.5
    hidden = _apply_relu((embeddings * scale) @ weights["text_hidden"] + weights["text_bias"])
    return _normalize_rows(embeddings + hidden @ weights["text_output"] / scale)
