"""Product quantisation (Jégou et al. 2011): k-means on each subvector."""

import numpy as np
from torch import Tensor

CENTROID_COUNT = 256  # one byte per subvector
KMEANS_ITERATIONS = 12  # further iterations reduce the error by under 2%
SAMPLE_SIZE = 12_000  # rows on which all but the last iteration run


def assign_centroids(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return each point's nearest centroid. `points` has an extra column of ones, so one product suffices."""
    return (points @ np.vstack([centroids.T, -(centroids**2).sum(axis=1) / 2])).argmax(axis=1)


def quantise_rows(matrix: Tensor, row_bytes: int) -> dict[str, np.ndarray]:
    """Return the files `vectors.npy` and `codebook.npy` that store each row of `matrix` in `row_bytes` bytes."""
    sample_rows = np.random.default_rng(0).permutation(len(matrix))[:SAMPLE_SIZE]
    codes, codebook = [], []
    for subvectors in np.split(matrix.numpy(), row_bytes, axis=1):
        points = np.hstack([subvectors, np.ones((len(subvectors), 1), dtype=np.float32)])
        sample, centroids = points[sample_rows], subvectors[sample_rows[:CENTROID_COUNT]]
        for iteration in range(KMEANS_ITERATIONS):
            batch = sample if iteration < KMEANS_ITERATIONS - 1 else points
            assignments = assign_centroids(batch, centroids)
            totals = np.stack([np.bincount(assignments, column, CENTROID_COUNT) for column in batch.T], axis=1)
            sums, counts = totals[:, :-1], totals[:, -1:]
            centroids = np.where(counts > 0, sums / counts.clip(min=1), centroids).astype(np.float32)
        codebook.append(centroids.astype(np.float16))
        codes.append(assign_centroids(points, codebook[-1].astype(np.float32)).astype(np.uint8))
    return {"vectors.npy": np.stack(codes, axis=1), "codebook.npy": np.stack(codebook)}
