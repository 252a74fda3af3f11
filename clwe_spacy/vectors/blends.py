"""Sparse storage of a table: each row is a weighted sum of a few rows of another table, its anchor table.

`vectors.npy` holds the anchor rows (two bytes each) and `blend_weights.npy` their weights (one byte each). The length
of each row is preserved. A negligible term is stored as row 0 with weight 0, which compresses well.
"""

import numpy as np

from clwe_spacy.storage.artifact import Files
from clwe_spacy.vectors.neighbours import find_nearest
from clwe_spacy.vectors.quantisation import StoredVectors
from clwe_spacy.vectors.table import Matrix, Rows

BLEND_WEIGHTS_FILE = "blend_weights.npy"

_CANDIDATE_COUNT = 48  # nearest anchors among which a row's terms are selected
_BLOCK_ROWS = 512  # rows processed at once, which bounds the memory for their anchors' vectors
_WEIGHT_STEP = np.float32(1 / 32)  # of the stored integers; its error is far below that of a few terms
_MIN_WEIGHT_STEPS = 2  # of a term that is kept
_RIDGE = 1e-3  # keeps the weights finite when two anchors are nearly equal


def encode_blends(matrix: Matrix, anchors: Matrix, term_count: int) -> dict[str, np.ndarray]:
    """Return the files that approximate each row of `matrix` by `term_count` rows of `anchors`."""
    candidates = find_nearest(matrix, anchors, _CANDIDATE_COUNT)[1]
    blocks = [
        _select_terms(matrix[start : start + _BLOCK_ROWS], anchors, candidates[start : start + _BLOCK_ROWS], term_count)
        for start in range(0, len(matrix), _BLOCK_ROWS)
    ]
    rows, weights = map(np.concatenate, zip(*blocks, strict=True))
    steps = np.rint(weights / _WEIGHT_STEP).clip(-127, 127).astype(np.int8)
    is_kept = np.abs(steps) >= np.minimum(np.abs(steps).max(axis=1, keepdims=True), _MIN_WEIGHT_STEPS)
    rows = (rows * is_kept).astype(np.min_scalar_type(len(anchors)))
    return {"vectors.npy": rows, BLEND_WEIGHTS_FILE: steps * is_kept}


def _select_terms(targets: Matrix, anchors: Matrix, candidates: Rows, term_count: int) -> tuple[Rows, Matrix]:
    """Orthogonal matching pursuit (Pati et al. 1993) for each of `targets`, within its row of `candidates`."""
    vectors = anchors[candidates]
    gram, products = vectors @ vectors.mT, vectors @ targets[:, :, None]
    correlations, selected = products, np.empty((len(targets), 0), dtype=np.intp)
    for count in range(1, term_count + 1):
        scores = np.abs(correlations[:, :, 0])
        np.put_along_axis(scores, selected, -1, axis=1)
        selected = np.hstack([selected, scores.argmax(axis=1)[:, None]])
        columns = np.take_along_axis(gram, selected[:, None, :], axis=2)
        system = np.take_along_axis(columns, selected[:, :, None], axis=1) + _RIDGE * np.eye(count, dtype=np.float32)
        weights = np.linalg.solve(system, np.take_along_axis(products, selected[:, :, None], axis=1))
        correlations = products - columns @ weights
    norms = np.sqrt((weights * (system @ weights)).sum(axis=1))
    scales = np.linalg.norm(targets, axis=1, keepdims=True) / np.where(norms > 0, norms, 1)
    return np.take_along_axis(candidates, selected, axis=1), weights[:, :, 0] * scales


class BlendedVectors:
    """Decodes the rows in `files` on demand, reading only the rows of `anchor_files` that they name."""

    def __init__(self, files: Files, anchor_files: Files) -> None:
        self._anchor_rows, self._weights = files["vectors.npy"], files[BLEND_WEIGHTS_FILE]
        self._anchors = StoredVectors(anchor_files)

    def decode(self, rows: Rows | slice) -> Matrix:
        anchor_rows, weights = self._anchor_rows[rows], self._weights[rows] * _WEIGHT_STEP
        distinct_rows, indices = np.unique(anchor_rows, return_inverse=True)
        anchors = self._anchors.decode(distinct_rows)
        vectors = np.zeros((*anchor_rows.shape[:-1], anchors.shape[1]), dtype=np.float32)
        for term in range(anchor_rows.shape[-1]):
            vectors += anchors[indices[..., term]] * weights[..., term, None]
        return vectors
