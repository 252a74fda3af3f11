"""Match the word clusters of two tables by entropic Gromov-Wasserstein transport (Peyré et al. 2016).

This initialises an alignment of tables that come from different corpora or algorithms.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

_MAX_CLUSTER_COUNT = 80  # few enough for two languages to have similar clusters
_MIN_WORDS_PER_CLUSTER = 4  # on average, so that a very small table gets fewer clusters
_KMEANS_ITERATIONS = 15  # approximate clusters are sufficient
_RANK_OFFSET = 20.0  # added before the logarithm, since the first ranks differ by chance
_DIAGONAL_SIMILARITY = 0.3  # replaces a cluster's cosine with itself, which would dominate the objective
_RESTART_COUNT = 12  # random initial plans, solved as one batch; the problem has many local optima
_INITIAL_PLAN_EXPONENT = 4  # of uniform random entries; nearly uniform plans would all reach the same optimum
_ASCENT_STEPS = 40  # of projected gradient ascent
_SINKHORN_ITERATIONS = 8  # after each step
_INITIAL_ENTROPY_WEIGHT = 0.1
_ENTROPY_DECAY = 0.7  # the fraction of that weight that is removed by the last step
_RANK_WEIGHT = 0.08  # of the cost of matching a cluster of frequent words with one of rare words


def _standardize(values: Tensor) -> Tensor:
    return (values - values.mean()) / (values.std() + 1e-9)


def _cluster_words(x: Tensor, cluster_count: int) -> tuple[Tensor, Tensor]:
    """Run spherical k-means, and return the centroids and each cluster's standardised mean log rank."""
    centroids = x[torch.randperm(len(x))[:cluster_count]]
    for _ in range(_KMEANS_ITERATIONS):
        membership = torch.nn.functional.one_hot((x @ centroids.T).argmax(dim=1), cluster_count).T.to(x)
        centroids = normalize(membership @ x + 1e-6 * centroids)
    log_ranks = (torch.arange(len(x), device=x.device) + _RANK_OFFSET).log()
    return centroids, _standardize(membership @ log_ranks / membership.sum(dim=1).clamp(min=1))


def match_clusters(x: Tensor, y: Tensor) -> Tensor:
    """Return an approximate linear map from `x` to `y`, whose rows must be in frequency order."""
    count = max(2, min(_MAX_CLUSTER_COUNT, len(x) // _MIN_WORDS_PER_CLUSTER, len(y) // _MIN_WORDS_PER_CLUSTER))
    (x_centroids, x_ranks), (y_centroids, y_ranks) = _cluster_words(x, count), _cluster_words(y, count)
    x_gram, y_gram = (
        _standardize((centroids @ centroids.T).fill_diagonal_(_DIAGONAL_SIMILARITY))
        for centroids in (x_centroids, y_centroids)
    )
    prior = -_RANK_WEIGHT * (x_ranks[:, None] - y_ranks) ** 2
    plans = normalize(torch.rand(_RESTART_COUNT, count, count).to(x) ** _INITIAL_PLAN_EXPONENT, p=1, dim=2)
    for step in range(_ASCENT_STEPS):
        gradients = x_gram @ plans @ y_gram / count + prior
        entropy_weight = _INITIAL_ENTROPY_WEIGHT * (1 - _ENTROPY_DECAY * step / _ASCENT_STEPS)
        plans = (gradients / entropy_weight).softmax(dim=2) + 1e-12
        for _ in range(_SINKHORN_ITERATIONS):
            plans /= plans.sum(dim=1, keepdim=True)
            plans /= plans.sum(dim=2, keepdim=True)
    objectives = ((x_gram @ plans @ y_gram / count + 2 * prior) * plans).sum(dim=(1, 2))
    return x_centroids.T @ plans[objectives.argmax()] @ y_centroids
