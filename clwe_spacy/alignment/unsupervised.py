"""Initialise an alignment from few seeds or none, using the geometry of the two tables."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from clwe_spacy.alignment.clusters import match_clusters
from clwe_spacy.alignment.induction import Pairs, find_candidates, merge_directions, sample_pairs, select_mutual_pairs
from clwe_spacy.alignment.preprocessing import (
    PreprocessedTable,
    center_and_normalize,
    compute_whitening,
    project_on_principal_axes,
)
from clwe_spacy.alignment.solvers import solve_procrustes
from clwe_spacy.core.progress import track_progress

_WORD_COUNT = 4000  # the most frequent words, most of which two languages share (Artetxe et al. 2018b)
_PROFILE_WORD_COUNT = 2000  # also the length of a profile, so the cost is cubic in it
_DIMENSION_SCHEDULE = [50] * 15 + [100] * 6  # by round; a low-dimensional map has few local optima
_KEEP_PROBABILITY = 0.3  # of each candidate in stochastic induction
_CLUSTER_TRIAL_COUNT = 24  # in one attempt; between distant languages few trials succeed
_CLUSTER_AXIS_COUNT = 100  # principal axes that are clustered: the last value of the schedule
_CLUSTER_WHITENING_EXPONENT = -0.1  # of each axis's variance, so that the first axes weigh slightly less
_TRIAL_WORD_COUNT = 2500  # under _WORD_COUNT, since there are many trials
_TRIAL_ROUNDS = 5  # after these, a correct match has a clearly higher mean cosine than a wrong one


def _anneal(x: Tensor, y: Tensor, initial_map: Tensor, schedule: list[int]) -> tuple[Pairs, float]:
    """Run stochastic self-learning in the dimensions of `schedule`. Return the mutual pairs and the mean cosine."""
    forward, backward = find_candidates(x @ initial_map, y)
    for dimensions in schedule:
        pairs = sample_pairs(forward, backward, _KEEP_PROBABILITY)
        x_reduced, y_reduced = normalize(x[:, :dimensions]), normalize(y[:, :dimensions])
        rotation, _ = solve_procrustes(x_reduced[pairs[0]], y_reduced[pairs[1]])
        forward, backward = find_candidates(x_reduced @ rotation, y_reduced)
    return select_mutual_pairs(forward, backward), float(forward.cosines[:, 0].mean())


def _anneal_from_pairs(x: Tensor, y: Tensor, pairs: Pairs, schedule: list[int]) -> Pairs:
    return _anneal(x, y, solve_procrustes(x[pairs[0]], y[pairs[1]])[0], schedule)[0]


def initialize_from_seeds(source: PreprocessedTable, pivot: PreprocessedTable, seeds: Pairs) -> Pairs:
    """Anneal from the rotation that fits `seeds`, which may be too few or too noisy for plain self-learning."""
    x_indices, y_indices = source.frequency_order[:_WORD_COUNT], pivot.frequency_order[:_WORD_COUNT]
    x_vectors, y_vectors = source.normalized[x_indices], pivot.normalized[y_indices]
    x, y = project_on_principal_axes(x_vectors), project_on_principal_axes(y_vectors)
    rotation, _ = solve_procrustes(source.normalized[seeds[0]] - source.mean, pivot.normalized[seeds[1]] - pivot.mean)
    initial_pairs = select_mutual_pairs(*find_candidates((x_vectors - source.mean) @ rotation, y_vectors - pivot.mean))
    pairs = _anneal_from_pairs(x, y, initial_pairs, _DIMENSION_SCHEDULE)
    return torch.stack([x_indices[pairs[0]], y_indices[pairs[1]]])


def initialize_from_profiles(source: PreprocessedTable, pivot: PreprocessedTable) -> Pairs:
    """Match words by their sorted monolingual similarities, which are rotation-invariant (Artetxe et al. 2018b)."""
    word_count = min(_PROFILE_WORD_COUNT, source.frequent_count, pivot.frequent_count)
    x, y = (project_on_principal_axes(table.normalized[:word_count]) for table in (source, pivot))
    profiles = (center_and_normalize(normalize((z @ compute_whitening(z) @ z.T).sort(dim=1).values)) for z in (x, y))
    forward, backward = find_candidates(*profiles)
    initial_pairs = merge_directions(forward.select_best(), backward.select_best())
    return _anneal_from_pairs(x, y, initial_pairs, _DIMENSION_SCHEDULE + [x.shape[1]] * 2)


def initialize_from_clusters(source: PreprocessedTable, pivot: PreprocessedTable) -> Pairs:
    """Match word clusters in several trials, anneal each briefly, and continue with the highest mean cosine."""
    x_indices, y_indices = source.frequency_order[:_WORD_COUNT], pivot.frequency_order[:_WORD_COUNT]
    x, y = (
        normalize(project_on_principal_axes(vectors, _CLUSTER_WHITENING_EXPONENT)[:, :_CLUSTER_AXIS_COUNT])
        for vectors in (source.normalized[x_indices], pivot.normalized[y_indices])
    )
    trial_schedule = [_DIMENSION_SCHEDULE[0]] * _TRIAL_ROUNDS
    trials = [
        _anneal(x[:_TRIAL_WORD_COUNT], y[:_TRIAL_WORD_COUNT], match_clusters(x, y), trial_schedule)
        for _ in track_progress(range(_CLUSTER_TRIAL_COUNT), "matching clusters")
    ]
    initial_pairs, _ = max(trials, key=lambda trial: trial[1])
    pairs = _anneal_from_pairs(x, y, initial_pairs, _DIMENSION_SCHEDULE)
    return torch.stack([x_indices[pairs[0]], y_indices[pairs[1]]])
