"""Compute each word's vector in the space from three estimates.

1. The word's monolingual vector, through a linear map that is fitted on pairs mined with the teacher.
2. The teacher's vector of the word, through another linear map.
3. Its most likely English and German translations, scored by both of these and by spelling.

The third matters most, since a classifier that is trained on English or German has weights for exactly those rows. It
also gives a distinct vector to a word that a pruned table only aliases.
"""

from dataclasses import dataclass

import numpy as np
import torch
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from clwe_spacy.alignment.preprocessing import center_and_normalize, compute_covariance, compute_whitening
from clwe_spacy.alignment.solvers import solve_least_squares
from clwe_spacy.text.normalisation import strip_accents
from clwe_spacy.vectors.neighbours import compute_hubness, find_nearest

TEACHER_AXIS_COUNT = 212  # its first principal axes; with the space's 300 dimensions, the search has 512
TEACHER_WHITENING_EXPONENT = -0.25  # partial whitening, since its last axes are mostly noise
MINING_VOCABULARY_SIZES = (5000, 12_000)  # by round: words per language among which pairs are mined
HUBNESS_SAMPLE_SIZE = 4000  # words of the language, against which each translation's hubness is measured
BLOCK_ROWS = 500  # words whose dot products with a table are held at once
CANDIDATE_COUNT = 12  # translations per word and anchor language
# These were chosen on the development sentences of SIB-200.
EXACT_VECTOR_WEIGHT = 0.6  # of the word's monolingual vector in a translation's score; the teacher's has the rest
ALIASED_VECTOR_WEIGHT = 0.4  # the same, if that vector was trained for another word
SPELLING_WEIGHT = 0.2
MIN_SPELLING_SIMILARITY = 0.5  # typical of unrelated words, so only the excess counts
RANK_WEIGHT = 0.03  # of a translation's log rank, which favours frequent translations
RANK_OFFSET = 500
TEMPERATURE = 0.06  # of the softmax over a word's translations
TEACHER_ROW_WEIGHT = 0.1  # of the mapped teacher vector in a row; the translations have 1


@dataclass
class Words:
    """Words in frequency order. `vectors` have length 1 or 0, and `is_exact` marks those trained for their word."""

    spellings: list[str]
    vectors: Tensor
    is_exact: Tensor
    teacher_vectors: Tensor

    def take(self, rows: Tensor) -> Words:
        spellings = [self.spellings[row] for row in rows.tolist()]
        return Words(spellings, self.vectors[rows], self.is_exact[rows], self.teacher_vectors[rows])

    def compute_vector_weights(self) -> Tensor:
        weights = torch.where(self.is_exact, EXACT_VECTOR_WEIGHT, ALIASED_VECTOR_WEIGHT)
        return (weights * self.vectors.any(dim=1))[:, None]

    def build_queries(self) -> Tensor:
        weights = self.compute_vector_weights()
        return torch.cat([weights * self.vectors, (1 - weights) * self.teacher_vectors], dim=1)

    def build_keys(self) -> Tensor:
        return torch.cat([self.vectors, self.teacher_vectors], dim=1)


def fit_teacher_axes(vectors: Tensor) -> Tensor:
    variances, axes = torch.linalg.eigh(compute_covariance(center_and_normalize(vectors)))
    return (axes * variances**TEACHER_WHITENING_EXPONENT)[:, -TEACHER_AXIS_COUNT:]


def project_on_axes(vectors: Tensor, axes: Tensor) -> Tensor:
    """Centre one language's teacher `vectors`, which removes the direction of the language, and project them."""
    return normalize((vectors - vectors.mean(dim=0)) @ axes)


def find_mutual_neighbours(queries: Tensor, table: Tensor) -> tuple[Tensor, Tensor]:
    table = table.bfloat16()
    best_rows, best_scores, column_maxima = [], [], torch.full((len(table),), -1.0)
    for block in queries.bfloat16().split(BLOCK_ROWS):
        products = (block @ table.T).float().numpy()
        best_rows.append(torch.from_numpy(products.argmax(axis=1)))
        best_scores.append(torch.from_numpy(products.max(axis=1)))
        column_maxima = torch.maximum(column_maxima, torch.from_numpy(products.max(axis=0)))
    rows = torch.cat(best_rows)
    mutual_indices = (torch.cat(best_scores) >= column_maxima[rows]).nonzero()[:, 0]
    return mutual_indices, rows[mutual_indices]


def fit_affine_map(words: Words, anchors: list[Words]) -> Tensor:
    """Return the affine map of the monolingual vectors of `words`. Its last row is the offset.

    The first round's pairs are mutual neighbours by the teacher alone; the second's, by the teacher and the first map.
    """
    seeds = words.take(words.is_exact.nonzero()[: max(MINING_VOCABULARY_SIZES), 0])
    mean = seeds.vectors.mean(dim=0)
    whitening = compute_whitening(normalize(seeds.vectors - mean))
    whitened_vectors = normalize((seeds.vectors - mean) @ whitening)
    mapped_vectors = torch.zeros(len(whitened_vectors), anchors[0].vectors.shape[1])
    for size in MINING_VOCABULARY_SIZES:
        queries, inputs, targets = torch.cat([mapped_vectors, seeds.teacher_vectors], dim=1)[:size], [], []
        for anchor in anchors:
            seed_rows, anchor_rows = find_mutual_neighbours(queries, anchor.build_keys()[:size])
            inputs.append(whitened_vectors[seed_rows])
            targets.append(anchor.vectors[anchor_rows])
        linear_map = solve_least_squares(torch.cat(inputs), torch.cat(targets))[0]
        mapped_vectors = normalize(whitened_vectors @ linear_map)
    return torch.cat([whitening @ linear_map, (-mean @ whitening @ linear_map)[None]])


def blend_translations(words: Words, anchor: Words) -> Tensor:
    """Return the weighted mean vector of each word's candidate translations in `anchor`."""
    queries, keys = words.build_queries(), anchor.build_keys()
    # Half precision is sufficient for the candidate search, and three times as fast.
    half_queries, half_keys = queries.bfloat16(), keys.bfloat16()
    penalty = compute_hubness(half_keys, half_queries[:: max(len(queries) // HUBNESS_SAMPLE_SIZE, 1)]) / 2
    rows = find_nearest(half_queries, half_keys, CANDIDATE_COUNT, penalty)[1]
    scores = torch.stack([(queries * keys[column]).sum(dim=1) for column in rows.T], dim=1) - penalty.float()[rows]
    spellings, anchor_spellings = (
        np.array(strip_accents("\n".join(table.spellings)).split("\n"), object) for table in (words, anchor)
    )
    similarities = cpdist(
        spellings.repeat(rows.shape[1]), anchor_spellings[rows.flatten()], scorer=Indel.normalized_similarity
    )
    scores += SPELLING_WEIGHT * (torch.from_numpy(similarities).view_as(scores) - MIN_SPELLING_SIMILARITY).clamp(min=0)
    scores -= RANK_WEIGHT * (rows + RANK_OFFSET).log()
    return embedding_bag(rows, anchor.vectors, mode="sum", per_sample_weights=(scores / TEMPERATURE).softmax(dim=1))


def combine_estimates(words: Words, anchors: list[Words]) -> Tensor:
    """Return the final vectors of `words`, whose monolingual vectors must be mapped already."""
    translations = torch.stack([blend_translations(words, anchor) for anchor in anchors]).mean(dim=0)
    teacher_map, _ = solve_least_squares(
        torch.cat([anchor.teacher_vectors for anchor in anchors]), torch.cat([anchor.vectors for anchor in anchors])
    )
    teacher_estimates = normalize(words.teacher_vectors @ teacher_map)
    mapped_vectors = words.compute_vector_weights() * words.vectors
    return normalize(translations + mapped_vectors + TEACHER_ROW_WEIGHT * teacher_estimates)
