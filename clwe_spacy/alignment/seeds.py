"""Seed pairs for an alignment without a dictionary."""

import numpy as np
import torch

from clwe_spacy.alignment.induction import Pairs, find_candidates, select_mutual_pairs
from clwe_spacy.alignment.preprocessing import PreprocessedTable, to_tensor
from clwe_spacy.vectors.aligned import EXACT_MATCH, AlignedTable
from clwe_spacy.vectors.table import UNKNOWN_ROW

_MAX_TRANSLATED_WORDS = 5000  # the size of a typical training dictionary


def find_identical_pairs(source: PreprocessedTable, pivot: PreprocessedTable) -> Pairs:
    """Pair the words that are spelled identically in both tables."""
    pivot_indices = map(pivot.vocabulary.find, source.vocabulary.words)
    pairs = [(index, pivot_index) for index, pivot_index in enumerate(pivot_indices) if pivot_index != UNKNOWN_ROW]
    return torch.tensor(pairs, dtype=torch.long, device=pivot.normalized.device).reshape(-1, 2).T


def find_pairs_through_table(source: PreprocessedTable, pivot: PreprocessedTable, table: AlignedTable) -> Pairs:
    """Pair frequent words with their translations according to `table`, an aligned table of the source language."""
    rows, matches = np.array([table.find(word, repair=False) for word in source.vocabulary.words]).T
    indices = np.flatnonzero(matches == EXACT_MATCH)[:_MAX_TRANSLATED_WORDS]
    if not len(indices):
        return find_identical_pairs(source, pivot)
    device = pivot.normalized.device
    pairs = select_mutual_pairs(*find_candidates(to_tensor(table.vectors(rows[indices]), device), pivot.normalized))
    return torch.stack([to_tensor(indices, device)[pairs[0]], pairs[1]])
