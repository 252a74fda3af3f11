"""Dictionary induction by CSLS, and the self-learning loop that alternates it with a solver."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from torch import Tensor
from torch.nn.functional import normalize

from clwe_spacy.alignment.preprocessing import PreprocessedTable
from clwe_spacy.alignment.solvers import Maps
from clwe_spacy.core.progress import track_progress
from clwe_spacy.vectors.neighbours import CSLS_NEIGHBOUR_COUNT, find_nearest_both_ways

Pairs = Tensor  # shape (2, pair count): indices in the source table, and indices in the pivot table
Solver = Callable[[Tensor, Tensor], Maps]

_CURVE_WORD_COUNT = 2000  # all rounds include these words, so the points of a learning curve are comparable
_SPELLING_WEIGHT = 0.4  # of string similarity, from 0 to 1, relative to the CSLS score
_MIN_SPELLING_SIMILARITY = 0.35  # typical of unrelated words, so only the excess counts


@dataclass
class Candidates:
    """The nearest words in the other language of each query word, with their cosines and CSLS scores."""

    indices: Tensor
    cosines: Tensor
    scores: Tensor

    @property
    def query_indices(self) -> Tensor:
        """The index of each candidate's query, in the shape of `indices`."""
        return torch.arange(len(self.indices), device=self.indices.device)[:, None].expand_as(self.indices)

    def select_best(self) -> Tensor:
        return self.indices.gather(1, self.scores.argmax(dim=1, keepdim=True))[:, 0]

    def sample_best(self, keep_probability: float) -> Tensor:
        """Return each query's best candidate after dropout with `keep_probability`."""
        sorted_indices = self.indices.gather(1, self.scores.argsort(dim=1, descending=True))
        ranks = torch.empty(len(sorted_indices), 1).geometric_(keep_probability).long().sub(1)
        return sorted_indices.gather(1, ranks.clamp(max=sorted_indices.shape[1] - 1).to(sorted_indices.device))[:, 0]

    def add_spelling_bonus(self, query_table: PreprocessedTable, candidate_table: PreprocessedTable) -> None:
        queries = query_table.spellings[self.query_indices.flatten().cpu().numpy()]
        candidates = candidate_table.spellings[self.indices.flatten().cpu().numpy()]
        similarities = torch.from_numpy(cpdist(queries, candidates, scorer=Indel.normalized_similarity))
        excess = (similarities.to(self.scores).view_as(self.scores) - _MIN_SPELLING_SIMILARITY).clamp(min=0)
        self.scores += _SPELLING_WEIGHT * excess


def find_candidates(x: Tensor, y: Tensor) -> tuple[Candidates, Candidates]:
    """Return the candidates from `x` to `y` and from `y` to `x`, scored by CSLS (Conneau et al. 2018)."""
    x, y = normalize(x), normalize(y)
    (x_cosines, y_indices), (y_cosines, x_indices) = find_nearest_both_ways(x, y, CSLS_NEIGHBOUR_COUNT)
    x_hubness, y_hubness = x_cosines.mean(dim=1), y_cosines.mean(dim=1)
    return (
        Candidates(y_indices, x_cosines, 2 * x_cosines - x_hubness[:, None] - y_hubness[y_indices]),
        Candidates(x_indices, y_cosines, 2 * y_cosines - y_hubness[:, None] - x_hubness[x_indices]),
    )


def select_mutual_pairs(forward: Candidates, backward: Candidates) -> Pairs:
    best_indices = forward.select_best()
    mutual_indices = (backward.select_best()[best_indices] == forward.query_indices[:, 0]).nonzero()[:, 0]
    return torch.stack([mutual_indices, best_indices[mutual_indices]])


def merge_directions(forward_indices: Tensor, backward_indices: Tensor) -> Pairs:
    """Pair each source word with its entry of `forward_indices`, and each pivot word with its `backward_indices`."""
    source_indices = torch.arange(len(forward_indices), device=forward_indices.device)
    pivot_indices = torch.arange(len(backward_indices), device=backward_indices.device)
    return torch.stack([torch.cat([source_indices, backward_indices]), torch.cat([forward_indices, pivot_indices])])


def sample_pairs(forward: Candidates, backward: Candidates, keep_probability: float) -> Pairs:
    """Stochastic dictionary induction (Artetxe et al. 2018b), which helps to escape poor local optima."""
    return merge_directions(forward.sample_best(keep_probability), backward.sample_best(keep_probability))


def refine_maps(
    x: Tensor,
    y: Tensor,
    maps: Maps,
    solver: Solver,
    vocabulary_sizes: Iterable[tuple[int, int]],
    *,
    user_seeds: Pairs | None = None,
    rescore: Callable[[Candidates, Candidates], None] | None = None,
    select_pairs: Callable[[Candidates, Candidates], Pairs] = select_mutual_pairs,
    curve: list[float] | None = None,
) -> tuple[Maps, Pairs]:
    """Run one round of self-learning for each of `vocabulary_sizes`, and return the last maps and pairs.

    A round induces pairs among that many rows of `x` and `y`, adds `user_seeds`, and refits with `solver`. Its mean
    nearest-neighbour cosine is appended to `curve`.
    """
    pairs = user_seeds if user_seeds is not None else torch.empty(2, 0, dtype=torch.long, device=x.device)
    for x_size, y_size in track_progress(list(vocabulary_sizes), "refining"):
        forward, backward = find_candidates(x[:x_size] @ maps[0], y[:y_size] @ maps[1])
        if curve is not None:
            curve.append(float(forward.cosines[:_CURVE_WORD_COUNT, 0].mean()))
        if rescore is not None:
            rescore(forward, backward)
        pairs = select_pairs(forward, backward)
        if user_seeds is not None:
            pairs = torch.cat([pairs, user_seeds], dim=1)
        maps = solver(x[pairs[0]], y[pairs[1]])
    return maps, pairs
