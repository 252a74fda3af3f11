"""Hashed stem unigrams and bigrams, the features of the lexical models."""

from itertools import pairwise

import numpy as np

# Stored models depend on these two.
_BIGRAM_MULTIPLIER = 0x9E3779B1  # Knuth's multiplicative hash
_NEGATION_BITS = 0x5BD1E995  # arbitrary; gives a negated stem its own key

_KEY_MASK = 2**32 - 1
_MAX_SCALAR_TOKENS = 64  # up to this length, Python hashes one text faster than numpy


def hash_ngrams(
    stems: np.ndarray, segment_ids: np.ndarray, negated: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the 32-bit keys of each text's distinct n-grams in ascending order, and the text index of each.

    The arguments have one value per token. Unigrams where `negated` is true get keys of their own.
    """
    if len(stems) <= _MAX_SCALAR_TOKENS and segment_ids[-1] == 0:
        keys = _hash_text_ngrams(stems.tolist(), [False] * len(stems) if negated is None else negated.tolist())
        return np.array(keys, dtype=np.uint32), np.zeros(len(keys), dtype=np.intp)
    # Each row is read as one little-endian integer, so one sort orders the keys and makes duplicates adjacent.
    pairs = np.empty((2 * len(stems), 2), dtype="<u4")
    unigrams, bigrams = pairs[: len(stems)], pairs[len(stems) :]
    unigrams[:, 0] = bigrams[:, 0] = segment_ids
    unigrams[:, 1] = bigrams[:, 1] = stems if negated is None else stems ^ (negated * np.uint32(_NEGATION_BITS))
    # The first token of a text has no bigram, so its row stays a duplicate of its unigram.
    bigram_keys = stems[:-1] * _BIGRAM_MULTIPLIER + stems[1:] + 1
    np.copyto(bigrams[1:, 1], bigram_keys, where=segment_ids[:-1] == segment_ids[1:])
    values = pairs.view("<u8").ravel()
    values.sort()
    is_distinct = np.empty(len(values), dtype=bool)
    is_distinct[0] = True
    np.not_equal(values[1:], values[:-1], out=is_distinct[1:])
    distinct_pairs = values[is_distinct].view("<u4")
    return distinct_pairs[1::2].copy(), distinct_pairs[::2].astype(np.intp)


def _hash_text_ngrams(stems: list[int], negated: list[bool]) -> list[int]:
    """Return the keys of `hash_ngrams` for one text. A property test holds the two equal."""
    keys = {stem ^ _NEGATION_BITS * is_negated for stem, is_negated in zip(stems, negated, strict=True)}
    keys |= {(first * _BIGRAM_MULTIPLIER + second + 1) & _KEY_MASK for first, second in pairwise(stems)}
    return sorted(keys)
