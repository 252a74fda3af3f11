"""Improve estimated word vectors with those of similarly spelled words of related languages."""

import re
from collections import defaultdict

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from clwe_spacy.text.normalisation import strip_accents
from clwe_spacy.vectors.table import Matrix

CANDIDATE_COUNT = 8  # most similar spellings of a word
BLOCK_WORDS = 500  # whose similarities are held at once
# These were chosen on the development sentences of SIB-200. A score is in units of string similarity.
COGNATE_WEIGHT = 0.7  # of the cognates' mean vector; a confident estimate has 1
COSINE_WEIGHT = 0.35  # in a score, of the candidate's cosine with the estimate, which rejects false friends
LENGTH_PENALTY = 1.0  # in a score, divided by the word's length, since short words match by chance
NO_COGNATE_SCORE = 0.72  # competes with the candidates in the softmax
TEMPERATURE = 0.05

TRANSLITERATION = str.maketrans(
    "абвгдеёжзийклмнопрстуфхцчшщыэюяєіїґђјљњћџѓќѕwyjqþð", "abvgdeezziiklmnoprstufhccssieuaeiigdilncdgkzviiktd", "ьъ-"
)
# Spellings that European languages use for the same sound, or for regular correspondences, in order of application.
SPELLING_MERGES = {"ph": "f", "th": "t", "x": "ks", "ch": "h", "[cs]z": "s", "rz": "r", "c(?=[ei])": "s", "c": "k"}
SPELLING_MERGES |= {"z": "s", "tion": "si", "g": "h", "ie": "e", r"(.)\1": r"\1"}


def compute_phonetic_keys(words: list[str]) -> list[str]:
    """Return a coarse Latin spelling of each of `words` if it is in Latin or Cyrillic letters; else the word."""
    text = strip_accents("\n".join(words).lower().translate(TRANSLITERATION)).translate(TRANSLITERATION)
    for pattern, replacement in SPELLING_MERGES.items():
        text = re.sub(pattern, replacement, text)
    return text.split("\n")


def group_by_initial(keys: list[str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key[:1]].append(index)
    return groups


def add_cognates(words: list[str], matrix: Matrix, related_words: list[str], related_matrix: Matrix) -> Matrix:
    """Return `matrix`, the estimates for `words`, plus the vectors of their cognates among `related_words`.

    A cognate has the same first letter, so a negating prefix is never ignored.
    """
    keys, related_keys = compute_phonetic_keys(words), compute_phonetic_keys(related_words)
    related_groups, result = group_by_initial(related_keys), matrix.copy()
    for initial, group in group_by_initial(keys).items():
        if not initial or not (related_rows := related_groups.get(initial)):
            continue
        choices, count = [related_keys[row] for row in related_rows], min(CANDIDATE_COUNT, len(related_rows))
        for start in range(0, len(group), BLOCK_WORDS):
            rows = group[start : start + BLOCK_WORDS]
            queries = [keys[row] for row in rows]
            similarities = cdist(queries, choices, scorer=Indel.normalized_similarity)
            columns = np.argpartition(similarities, -count, axis=1)[:, -count:]
            vectors = related_matrix[np.array(related_rows)[columns]]
            scores = np.take_along_axis(similarities, columns, axis=1)
            scores += COSINE_WEIGHT * np.einsum("nd,nkd->nk", matrix[rows], vectors)
            scores -= LENGTH_PENALTY / np.array(list(map(len, queries)))[:, None]
            weights = np.exp((scores - NO_COGNATE_SCORE) / TEMPERATURE)
            weights /= weights.sum(axis=1, keepdims=True) + 1
            result[rows] += COGNATE_WEIGHT * np.einsum("nk,nkd->nd", weights, vectors)
    return result / np.linalg.norm(result, axis=1, keepdims=True).clip(min=1)
