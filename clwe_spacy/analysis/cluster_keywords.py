"""Keywords in one language for clusters of texts in any languages."""

from collections.abc import Sequence

import numpy as np

from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.vectors.space import Space
from clwe_spacy.vectors.table import Matrix, l2_normalize

_KEYWORD_COUNT = 6  # per cluster
_MIN_RANK = 100  # more frequent words are mostly function words
_MAX_RANK = 12_000  # rarer words include many names and misspellings
_MIN_LATIN_LETTERS = 3  # shorter rows are mostly parts of contractions, such as "ca" and "wo"
_LAST_LATIN_LETTER = "\u024f"  # of the blocks up to Latin Extended-B
_CANDIDATE_COUNT = 60  # per cluster: the words nearest to its centroid
_MATCH_EXPONENT = 4  # on a cosine, so that only a word's translations and close synonyms count as occurrences
_MAX_KEYWORD_COSINE = 0.75  # a more similar word repeats an earlier keyword
_PREFIX_LENGTH = 5  # words that share this many first letters are taken for forms of one word


def _estimate_document_frequencies(word_vectors: Matrix, batch: EncodedBatch) -> np.ndarray:
    """Return the fraction of the texts of `batch` that contain each of `word_vectors`, in any language."""
    assert batch.lookup is not None
    table, rows = batch.lookup.vectors.look_up(batch.ids)
    best_cosines = np.maximum.reduceat(table[rows] @ word_vectors.T, batch.starts)
    return (best_cosines.clip(min=0) ** _MATCH_EXPONENT).mean(axis=0)


def _is_keyword_candidate(word: str) -> bool:
    return word.isalpha() and (len(word) >= _MIN_LATIN_LETTERS or max(word) > _LAST_LATIN_LETTER)


def _is_variant(word: str, other_word: str) -> bool:
    word, other_word = word.casefold()[:_PREFIX_LENGTH], other_word.casefold()[:_PREFIX_LENGTH]
    return word.startswith(other_word) or other_word.startswith(word)


def find_keywords(batches: Sequence[EncodedBatch], space: Space, lang: str) -> list[list[str]]:
    """Return keywords in `lang` for each of `batches`, which have a sample of one cluster's texts each.

    A word's score is its cosine with the cluster's offset from the other clusters, times its document frequency.
    """
    table = space[lang]
    stop_words = {*space["en"].words[:_MIN_RANK]} if "en" in space else set()  # other tables quote them
    frequent_words = enumerate(table.words[:_MAX_RANK])
    rows = [row for row, word in frequent_words if _is_keyword_candidate(word) and word.lower() not in stop_words]
    rows = [row for row in rows if row >= _MIN_RANK] or rows
    words, vectors = [table.words[row] for row in rows], l2_normalize(table.vectors(np.array(rows, dtype=np.intp)))
    centroids = np.array([batch.mean_vectors.mean(axis=0) for batch in batches])
    offsets = l2_normalize(centroids - centroids.mean(axis=0) * (len(batches) > 1))
    keywords = []
    for batch, cosines in zip(batches, offsets @ vectors.T, strict=True):
        candidates = np.argsort(-cosines, kind="stable")[:_CANDIDATE_COUNT]
        scores = cosines[candidates] * _estimate_document_frequencies(vectors[candidates], batch)
        selected: list[int] = []
        for row in candidates[np.argsort(-scores, kind="stable")[: (scores > 0).sum()]].tolist():
            is_repeat = any(
                _is_variant(words[row], words[other]) or vectors[row] @ vectors[other] > _MAX_KEYWORD_COSINE
                for other in selected
            )
            if not is_repeat and len(selected) < _KEYWORD_COUNT:
                selected.append(row)
        keywords.append([words[row] for row in selected])
    return keywords
