"""Fingerprints of whole training sets. A model stores one for each set, and no hash of a single text."""

import hashlib
from collections.abc import Sequence

import numpy as np

from clwe_spacy.storage.artifact import Files
from clwe_spacy.text.normalisation import hash_text

_FILE_NAME = "training_sets.npy"  # a row for each set: its number of distinct texts, and its fingerprint
_MIN_SET_SIZE = 10  # distinct texts; a smaller set gets no fingerprint, since all its texts might be guessed


def hash_texts(texts: Sequence[str]) -> np.ndarray:
    """Return a 64-bit hash for each of `texts`, which ignores case and spacing."""
    return np.frombuffer(b"".join(map(hash_text, texts)), dtype="<u8")


def _compute_fingerprint(hash_sum: np.uint64) -> int:
    """Hash the sum of a set's hashes, so that the fingerprints of two sets cannot be subtracted."""
    return int.from_bytes(hashlib.blake2b(int(hash_sum).to_bytes(8), digest_size=8).digest())


def add_training_set(files: Files, text_hashes: np.ndarray) -> Files:
    """Return the fingerprint file of a model's `files`, with a row added for the set of `text_hashes`."""
    distinct_hashes = np.unique(text_hashes)
    if len(distinct_hashes) < _MIN_SET_SIZE:
        return {}
    row = np.array([[len(distinct_hashes), _compute_fingerprint(distinct_hashes.sum())]], dtype="<u8")
    return {_FILE_NAME: np.unique(np.vstack([files.get(_FILE_NAME, row), row]), axis=0)}


def find_training_sets(files: Files, texts: Sequence[str]) -> np.ndarray:
    """Return a mask of the `texts` that together make up a whole training set of the model with these `files`.

    The set's texts may be in any order and repeated, but no other text may stand between them.
    """
    if _FILE_NAME not in files:
        return np.zeros(len(texts), dtype=bool)
    text_hashes = hash_texts(texts)
    distinct_hashes = text_hashes[np.sort(np.unique(text_hashes, return_index=True)[1])]
    prefix_sums = np.cumulative_sum(distinct_hashes, include_initial=True)  # modulo 2**64
    is_match = np.zeros(len(distinct_hashes), dtype=bool)
    for set_size, fingerprint in files[_FILE_NAME].tolist():
        for start, window_sum in enumerate(prefix_sums[set_size:] - prefix_sums[:-set_size]):
            if _compute_fingerprint(window_sum) == fingerprint:
                is_match[start : start + set_size] = True
    return np.isin(text_hashes, distinct_hashes[is_match])
