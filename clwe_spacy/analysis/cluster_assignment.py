"""K-means on text vectors that are smoothed over their nearest neighbours."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score

from clwe_spacy.vectors.neighbours import find_nearest
from clwe_spacy.vectors.table import Matrix, l2_normalize

_MAX_FITTED_ROWS = 5000  # the neighbour search is quadratic, so other rows join the nearest centroid
_MIN_FITTED_ROWS_PER_CLUSTER = 5  # raises the limit above for a large k
_MAX_DIMENSIONS = 100  # of the PCA; more do not improve the clusters
_MAX_NEIGHBOURS = 20  # of a row, itself included; chosen on development data, as is the next
_SMOOTHING_STEPS = 4
_MIN_ROWS_PER_NEIGHBOUR = 5  # in a smaller set, a row's neighbours would come from other clusters
_RESTART_COUNT = 5  # of k-means
_SELECTION_RESTART_COUNT = 2  # for each candidate number of clusters
_CANDIDATE_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40)  # more clusters are too many to read
PREFERRED_COUNT = 10  # fewer clusters say little about an export, and more take long to read
_COUNT_PENALTY = 0.06  # on the squared log ratio to it; on texts, the silhouette is high at both ends without a gap
_MAX_SELECTION_ROWS = 2000  # the sample on which the number of clusters is chosen


@dataclass
class Assignment:
    """One entry per row: its cluster, numbered from 0, and its cosine with that cluster's centroid."""

    cluster_ids: np.ndarray
    cosines: np.ndarray


def _build_neighbour_graph(vectors: Matrix, neighbour_count: int) -> csr_array:
    """Return the symmetric graph of each row's `neighbour_count` nearest rows, weighted by inverse rank."""
    _, columns = find_nearest(vectors, vectors, neighbour_count)
    rows, ranks = np.indices(columns.shape).reshape(2, -1)
    graph = csr_array((1 / (ranks + 1), (rows, columns.ravel())), shape=(len(vectors), len(vectors)), dtype=np.float32)
    return graph + graph.T


def _smooth_vectors(vectors: Matrix, k: int, seed: int) -> Matrix:
    """Return the PCA projection of `vectors`, each averaged with fewer neighbours than one of `k` clusters has."""
    if len(vectors) > _MAX_DIMENSIONS < vectors.shape[1]:
        with np.errstate(invalid="ignore"):  # the explained variance ratio of identical rows is 0 / 0
            pca = PCA(_MAX_DIMENSIONS, svd_solver="covariance_eigh", random_state=seed).fit(vectors)
        vectors = l2_normalize(vectors @ pca.components_.T)
    if (neighbour_count := min(_MAX_NEIGHBOURS, len(vectors) // max(k, _MIN_ROWS_PER_NEIGHBOUR))) > 1:
        graph = _build_neighbour_graph(vectors, neighbour_count)
        for _ in range(_SMOOTHING_STEPS):
            vectors = l2_normalize(graph @ vectors)
    return vectors


def _run_k_means(vectors: Matrix, k: int, seed: int, restart_count: int) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # equal rows give fewer clusters
        return KMeans(k, n_init=restart_count, random_state=seed).fit_predict(vectors)


def _select_cluster_count(vectors: Matrix, seed: int) -> int:
    """Return the candidate count with the best penalised silhouette. It is at most the square root of the row count."""
    vectors = vectors[:_MAX_SELECTION_ROWS]
    distances = np.maximum(1 - vectors @ vectors.T, 0)
    np.fill_diagonal(distances, 0)
    scores = {}
    for k in (count for count in _CANDIDATE_COUNTS if count**2 <= len(vectors)):
        if len(np.unique(cluster_ids := _run_k_means(vectors, k, seed, _SELECTION_RESTART_COUNT))) == k:
            penalty = _COUNT_PENALTY * np.log(k / PREFERRED_COUNT) ** 2
            scores[k] = silhouette_score(distances, cluster_ids, metric="precomputed") - penalty
    return max(scores, key=scores.__getitem__, default=1)


def assign_clusters(vectors: Matrix, k: int | None, seed: int) -> Assignment:
    """Partition the unit `vectors` into at most `k` clusters. If `k` is None, it is chosen."""
    fitted_count = max(_MAX_FITTED_ROWS, _MIN_FITTED_ROWS_PER_CLUSTER * (k or 0))
    rows = np.random.default_rng(seed).permutation(len(vectors))[:fitted_count]
    smoothed_vectors = _smooth_vectors(vectors[rows], k or PREFERRED_COUNT, seed)
    k = k or _select_cluster_count(smoothed_vectors, seed)
    fitted_ids = np.unique(_run_k_means(smoothed_vectors, k, seed, _RESTART_COUNT), return_inverse=True)[1]
    centroids = l2_normalize(
        np.array([vectors[rows[fitted_ids == index]].mean(axis=0) for index in np.unique(fitted_ids)])
    )
    cosines = vectors @ centroids.T
    cluster_ids = cosines.argmax(axis=1)
    cluster_ids[rows] = fitted_ids
    return Assignment(cluster_ids, cosines[np.arange(len(vectors)), cluster_ids])
