"""Move each frequent word's vector towards its likely translations.

Spelling, frequency, word endings and the user's seeds carry information that a linear map cannot represent. They
rescore each word's candidates, and the vectors are then updated until CSLS agrees with the new scores.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from clwe_spacy.alignment.induction import Candidates, Pairs, find_candidates, select_mutual_pairs
from clwe_spacy.alignment.methods import AlignmentProblem
from clwe_spacy.alignment.preprocessing import PreprocessedTable

# The weights are in units of the CSLS score.
_RANK_WEIGHT = 0.08  # of a candidate's log rank: of two close candidates, the more frequent is usually correct
_RANK_OFFSET = 200  # prevents the most frequent words from winning everywhere
_COMPETITION_WEIGHT = 0.45  # of the margin by which the candidate matches another query better
_MAX_COMPETITION_MARGIN = 0.3  # since two words may share a translation
_ENDING_WEIGHT = 0.025  # of the PMI of the two words' endings, which pairs plurals with plurals
_TARGET_TEMPERATURE = 0.02  # of the softmax over the new scores: nearly an argmax
_CSLS_TEMPERATURE = 0.05  # of the softmax over CSLS scores; higher, so that a word moves until it wins by a margin
_STEP_COUNT = 5  # after the initial step
_STEP_SIZE = 0.1
_BLOCK_ROWS = 500  # words whose candidates' vectors are gathered at once


def _encode_pairs(left: Tensor, right: Tensor) -> Tensor:
    """Pack each pair of indices into one integer, which can be sorted and searched."""
    return (left << 32) + right


def _mark_pairs(candidates: Candidates, pairs: Pairs) -> Tensor:
    """Return 1 for each candidate that forms one of `pairs` with its query, and 0 for the others."""
    keys = _encode_pairs(candidates.query_indices, candidates.indices)
    return torch.isin(keys, _encode_pairs(pairs[0], pairs[1])).to(candidates.scores)


def _encode_endings(table: PreprocessedTable) -> Tensor:
    """Return an id for each word's last two letters and capitalisation."""
    endings = [word[-2:] + "^" * word[:1].isupper() for word in table.vocabulary.words]
    return torch.from_numpy(np.unique(endings, return_inverse=True)[1]).to(table.normalized.device)


def _count_occurrences(values: Tensor, sample: Tensor) -> Tensor:
    """Return how often each of `values` occurs in `sample`."""
    sample = sample.sort().values
    return torch.searchsorted(sample, values, right=True) - torch.searchsorted(sample, values)


def _compute_ending_pmi(candidates: Candidates, query_endings: Tensor, target_endings: Tensor, pairs: Pairs) -> Tensor:
    """Return the leave-one-out pointwise mutual information, in `pairs`, of each candidate's and its query's ending."""
    left, right = query_endings[candidates.query_indices], target_endings[candidates.indices]
    pair_left, pair_right = query_endings[pairs[0]], target_endings[pairs[1]]
    joint_counts = _count_occurrences(_encode_pairs(left, right), _encode_pairs(pair_left, pair_right))
    expected_counts = (
        _count_occurrences(left, pair_left) * _count_occurrences(right, pair_right) / max(pairs.shape[1], 1)
    )
    return ((joint_counts - _mark_pairs(candidates, pairs) + 1) / (expected_counts + 1)).log()


def _compute_target_probabilities(problem: AlignmentProblem, directions: tuple[Candidates, Candidates]) -> list[Tensor]:
    """Return, for each of the two `directions`, the probability that each candidate is the translation."""
    problem.add_spelling_bonus(*directions)
    pairs, user_seeds = select_mutual_pairs(*directions), problem.user_seeds
    if user_seeds is not None:
        pairs = torch.cat([pairs, user_seeds], dim=1)
    endings = [_encode_endings(problem.source), _encode_endings(problem.pivot)] if problem.uses_spelling else None
    probabilities = []
    for direction, reverse in ((0, 1), (1, 0)):
        candidates = directions[direction]
        best_reverse_scores = directions[reverse].scores.amax(dim=1)[candidates.indices]
        margins = (best_reverse_scores - candidates.scores).clamp(0, _MAX_COMPETITION_MARGIN)
        log_ranks = (candidates.indices + _RANK_OFFSET).log()
        scores = candidates.scores - _COMPETITION_WEIGHT * margins - _RANK_WEIGHT * log_ranks
        if endings is not None:
            pmi = _compute_ending_pmi(candidates, endings[direction], endings[reverse], pairs[[direction, reverse]])
            scores += _ENDING_WEIGHT * pmi
        if user_seeds is not None:
            scores += _mark_pairs(candidates, user_seeds[[direction, reverse]])
        probabilities.append((scores / _TARGET_TEMPERATURE).softmax(dim=1))
    return probabilities


def _compute_cosines(queries: Tensor, table: Tensor, indices: Tensor) -> Tensor:
    blocks = zip(queries.split(_BLOCK_ROWS), indices.split(_BLOCK_ROWS), strict=True)
    return torch.cat([torch.einsum("id,ikd->ik", block, table[rows]) for block, rows in blocks])


def retrofit_vectors(problem: AlignmentProblem, x: Tensor, y: Tensor) -> Tensor:
    """Return new vectors for the source's frequent words `x`, given the pivot's fixed vectors `y`."""
    forward, backward = find_candidates(x, y)
    targets = _compute_target_probabilities(problem, (forward, backward))

    def apply_step(x: Tensor, step_size: float, forward_weights: Tensor, backward_weights: Tensor) -> Tensor:
        update = embedding_bag(forward.indices, y, mode="sum", per_sample_weights=forward_weights)
        for indices, weights in zip(backward.indices.T, backward_weights.T, strict=True):
            update.index_add_(0, indices, weights[:, None] * y)
        return normalize(x + step_size * update)

    x = apply_step(x, problem.settings.pull, *targets)
    for _ in range(_STEP_COUNT):
        x_cosines, y_cosines = _compute_cosines(x, y, forward.indices), _compute_cosines(y, x, backward.indices)
        csls_scores = (
            2 * x_cosines - y_cosines.mean(dim=1)[forward.indices],
            2 * y_cosines - x_cosines.mean(dim=1)[backward.indices],
        )
        residuals = (
            target - (scores / _CSLS_TEMPERATURE).softmax(dim=1)
            for target, scores in zip(targets, csls_scores, strict=True)
        )
        x = apply_step(x, _STEP_SIZE, *residuals)
    return x
