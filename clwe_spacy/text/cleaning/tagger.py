"""A small network that finds where the body of a message starts and ends, in any bundled language.

It gives each token four scores: as part of the greeting, as part of the signature, as the first token of the body, and
as the first token after it. The score of a body is the sum of those that apply, and a softmax over all bodies gives
their probabilities. `pipelines/scripts/courtesy/build.py` trains it.
"""

from pathlib import Path

import numpy as np
from marisa_trie import Trie

from clwe_spacy.text.cleaning.tagger_tokens import Shape, TokenEncoder

WORDS_FILE = "words.marisa"
WEIGHTS_FILE = "weights.npz"
POOLED_WIDTH = 28  # of the window units, this many are pooled over the clause, and as many over the sentence
CONTEXT_WIDTH = 12  # of the hidden units, this many are carried forwards, and as many backwards
_MIN_REMOVAL_PROBABILITY = 0.9  # chosen on development data; above 0.5, so that the body is never empty


class CourtesyTagger:
    """The network whose files are in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._encoder = TokenEncoder(Trie().load(str(directory / WORDS_FILE)))
        with np.load(directory / WEIGHTS_FILE) as arrays:
            self._weights = {name: arrays[name].astype(np.float32) for name in arrays if name != "word_codes"}
            self._embeddings = _decode_embeddings(self._weights.pop("codebooks"), arrays["word_codes"])

    def find_body(self, text: str) -> tuple[int, int]:
        """Return the start and end offsets of the body of `text`, which must not be empty."""
        word_ids, shapes, widths = self._encoder.encode_text(text)
        scores = self.compute_scores(word_ids, shapes).astype(np.float64)
        greeting_sums, signature_sums = (scores[:, :2].cumsum(axis=0) - scores[:, :2]).T
        # Entry i is for a body that starts with token i, or that ends with it.
        start_scores, end_scores = (scores[:, 2] + greeting_sums)[:-1], (scores[:, 3] - signature_sums)[1:]
        start_logits = start_scores + np.logaddexp.accumulate(end_scores[::-1])[::-1]
        end_logits = end_scores + np.logaddexp.accumulate(start_scores)
        # Entry i is for a cut after token i.
        offsets = widths.cumsum()[:-1]
        removed_count = _count_removed_tokens(start_logits)
        if shapes[removed_count + 1] == Shape.FULL_STOP:  # a clause is removed with its full stop, or not at all
            removed_count = np.flatnonzero(shapes[: removed_count + 1] >= Shape.COMMA)[-1]
        start = offsets[removed_count]
        end = offsets[-1 - _count_removed_tokens(end_logits[::-1])]
        return int(start), int(end)

    def compute_scores(self, word_ids: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """Return four scores for each token but the first, which marks the start of the text."""
        embeddings = self._embeddings.take(word_ids, axis=0)
        inputs = np.concatenate([embeddings, self._weights["shapes"].take(shapes, axis=0)], axis=1)
        padded = np.concatenate([inputs[:1], inputs, inputs[-1:]])
        windows = self._apply_layer("window", padded[:-2], inputs, padded[2:])
        clauses = _pool_segments(windows[:, :POOLED_WIDTH], shapes >= Shape.COMMA)
        sentences = _pool_segments(windows[:, -POOLED_WIDTH:], shapes >= Shape.FULL_STOP)
        hidden = self._apply_layer("clause", windows, clauses, sentences)
        preceding = np.maximum.accumulate(hidden[:, :CONTEXT_WIDTH])
        following = np.maximum.accumulate(hidden[::-1, -CONTEXT_WIDTH:])[::-1]
        return (
            self._apply_layer("context", hidden[:-1], hidden[1:], preceding[:-1], following[1:])
            @ self._weights["output"]
        )

    def _apply_layer(self, name: str, *inputs: np.ndarray) -> np.ndarray:
        outputs = np.concatenate(inputs, axis=1).dot(self._weights[name])
        outputs += self._weights[f"{name}_bias"]
        return np.maximum(outputs, 0, out=outputs)


def _decode_embeddings(codebooks: np.ndarray, word_codes: np.ndarray) -> np.ndarray:
    """Return a row for each word id: the sum of one row of each codebook, and zeros for the unknown word."""
    embeddings = np.zeros((word_codes.shape[1] + 1, codebooks.shape[2]), dtype=np.float32)
    for codebook, codes in zip(codebooks, word_codes, strict=True):
        embeddings[1:] += codebook.take(codes, axis=0)
    return embeddings


def _pool_segments(values: np.ndarray, ends_segment: np.ndarray) -> np.ndarray:
    """Return for each token the maximum of `values` over its segment. `ends_segment` marks the last tokens."""
    [ends] = ends_segment.nonzero()  # the first token and the last each end a segment
    maxima = np.maximum.reduceat(values[1:], ends[:-1])
    return np.concatenate([values[:1], maxima.repeat(ends[1:] - ends[:-1], axis=0)])


def _count_removed_tokens(logits: np.ndarray) -> int:
    """Return the greatest i such that at least i tokens are removed with `_MIN_REMOVAL_PROBABILITY` or more.

    `logits[i]` is for the removal of exactly i tokens.
    """
    odds_of_at_least = np.exp(logits - logits.max())[::-1].cumsum()[::-1]
    return np.count_nonzero(odds_of_at_least >= _MIN_REMOVAL_PROBABILITY * odds_of_at_least[0]) - 1
