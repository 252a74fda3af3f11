"""Storage formats of a table's vectors: float32, int8, or product quantisation."""

import numpy as np

from clwe_spacy.storage.artifact import Files
from clwe_spacy.vectors.table import Matrix, Rows, l2_normalize


def quantise_to_int8(matrix: Matrix) -> np.ndarray:
    """Scale each row of `matrix` to the int8 range. The scales are dropped, since decoding normalises the rows."""
    peaks = np.abs(matrix).max(axis=1, keepdims=True)
    return np.rint(matrix * (np.iinfo(np.int8).max / np.where(peaks > 0, peaks, 1))).astype(np.int8)


def quantise_globally(array: np.ndarray) -> np.ndarray:
    """Return `array` as int8 with one scale, which is not stored.

    It suits a `codebook.npy` or `map.npy`, whose results are normalised to length 1 afterwards.
    """
    return quantise_to_int8(array.astype(np.float32).reshape(1, -1)).reshape(array.shape)


class StoredVectors:
    """Decodes the rows of `vectors.npy` in `files`.

    If there is a `codebook.npy`, of shape (bytes per row, 256, subvector length), each byte of a row selects one
    subvector, and the vector is their concatenation (product quantisation; Jégou et al. 2011).
    """

    def __init__(self, files: Files) -> None:
        self._codes = files["vectors.npy"]
        self._subvectors: Matrix | None = None
        if (codebook := files.get("codebook.npy")) is not None:
            subvector_count, code_count, subvector_length = codebook.shape
            self._subvectors = codebook.astype(np.float32).reshape(-1, subvector_length)
            self._code_offsets = np.arange(subvector_count) * code_count  # in `_subvectors`
            self._dimensions = subvector_count * subvector_length

    def decode(self, rows: Rows | slice) -> Matrix:
        codes = self._codes[rows]
        if self._subvectors is None:
            return l2_normalize(codes.astype(np.float32)) if codes.dtype == np.int8 else codes
        subvectors = self._subvectors.take(codes + self._code_offsets, axis=0)
        return l2_normalize(subvectors.reshape(*codes.shape[:-1], self._dimensions))
