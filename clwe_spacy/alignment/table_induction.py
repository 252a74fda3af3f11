"""Induce a table from parallel text, for a language that has no word vectors.

As in Zou et al. 2013, words are aligned within sentence pairs, and a new word's vector is the mean vector of the anchor
words that it is linked to.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from clwe_spacy.alignment.parallel import MIN_SENTENCE_COUNT, IndexedCorpus, Sentences
from clwe_spacy.alignment.word_alignment import estimate_link_counts
from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.text.segmentation import UNSPACED_RUN_PATTERN
from clwe_spacy.vectors.aligned import AlignedTable
from clwe_spacy.vectors.table import UNKNOWN_ROW, Vectors, Vocabulary, l2_normalize

_MAX_SENTENCE_WORDS = 100  # the cost of a pair is the product of its lengths, and long pairs are uninformative
_STEM_LENGTH = 5  # words that share a prefix of this length are treated as forms of one word
_STEM_PSEUDO_COUNT = 1.0  # the weight, in links, of the mean vector of those forms, which smooths rare forms
_COGNATE_PSEUDO_COUNT = 0.5  # likewise of the vector of an anchor word with nearly the same spelling
_LSA_DIMENSIONS = 300  # as in the published word vectors
_MAX_HELD_OUT_PAIRS = 500  # on which an induced table is validated
_MIN_HOLDOUT_STEP = 10  # at most one pair in this many, so that the validated table is close to the final one
_GOOD_RETRIEVAL_ACCURACY = 0.5  # the fraction of held-out sentences whose nearest neighbour is their translation
_MIN_RETRIEVAL_ACCURACY = 0.1  # a lower value usually means that the lines are misaligned


def _induce_vectors(anchor_sentences: Sentences, sentences: Sentences, anchor_table: AlignedTable) -> Vectors:
    anchor, source = IndexedCorpus.from_sentences(anchor_sentences), IndexedCorpus.from_sentences(sentences)
    anchor_vectors = anchor_table.vectors(anchor_table.find_all(anchor.words))
    sums = (estimate_link_counts(source, anchor) @ anchor_vectors).astype(np.float32)
    _, stem_ids = np.unique([word[:_STEM_LENGTH] for word in source.words], return_inverse=True)
    stem_sums = np.zeros_like(sums)
    np.add.at(stem_sums, stem_ids, sums)
    cognate_rows = anchor_table.find_all([word if len(word) > _STEM_LENGTH else "" for word in source.words])
    stem_vectors, cognate_vectors = l2_normalize(stem_sums)[stem_ids], anchor_table.vectors(cognate_rows)
    matrix = l2_normalize(sums + _STEM_PSEUDO_COUNT * stem_vectors + _COGNATE_PSEUDO_COUNT * cognate_vectors)
    return Vectors(Vocabulary(source.words), matrix).take(np.flatnonzero(matrix.any(axis=1)))


def _embed_sentences(sentences: Sentences, find_rows: Callable[[list[str]], Any], matrix: np.ndarray) -> np.ndarray:
    """Return the normalised IDF-weighted sum of each sentence's rows of `matrix`."""
    corpus = IndexedCorpus.from_sentences(sentences)
    incidence, rows = corpus.build_incidence_matrix(), np.asarray(find_rows(corpus.words))
    idf = np.log(len(sentences) / incidence.sum(axis=0)) * (rows != UNKNOWN_ROW)
    return l2_normalize(incidence @ (matrix[rows] * idf[:, None]))


def _compute_retrieval_accuracy(anchor_sentences: Sentences, sentences: Sentences, anchor_table: AlignedTable) -> float:
    """Induce a table on most pairs, and return the fraction of the others that retrieve their translation."""
    held_out = slice(None, None, max(len(sentences) // _MAX_HELD_OUT_PAIRS, _MIN_HOLDOUT_STEP))
    indices = np.delete(np.arange(len(sentences)), held_out)
    vectors = _induce_vectors([anchor_sentences[i] for i in indices], [sentences[i] for i in indices], anchor_table)
    pairs = dict(zip(map(tuple, anchor_sentences[held_out]), sentences[held_out], strict=True))  # without duplicates
    targets = _embed_sentences(list(map(list, pairs)), anchor_table.find_all, anchor_table.matrix)
    queries = _embed_sentences(
        list(pairs.values()), lambda words: list(map(vectors.vocabulary.find, words)), vectors.matrix
    )
    return float(((queries @ targets.T).argmax(axis=1) == np.arange(len(pairs))).mean())


def induce_table(
    anchor_sentences: Sentences, sentences: Sentences, anchor_table: AlignedTable
) -> tuple[Vectors, dict[str, Any]]:
    """Return vectors for the words of `sentences` in the coordinates of `anchor_table`, and notes with the verdict."""
    anchor_sentences = [[part for word in words for part in anchor_table.segment(word)] for words in anchor_sentences]
    sentences = [
        [part for word in words for part in (word if UNSPACED_RUN_PATTERN.fullmatch(word) else [word])]
        for words in sentences
    ]
    pairs = [
        pair for pair in zip(anchor_sentences, sentences, strict=True) if max(map(len, pair)) <= _MAX_SENTENCE_WORDS
    ]
    if len(pairs) < MIN_SENTENCE_COUNT:
        raise ClweError(f"the parallel text needs one sentence per line, of at most {_MAX_SENTENCE_WORDS} words.")
    if skipped_count := len(sentences) - len(pairs):
        warn(f"skipped {skipped_count} lines of the parallel text that have over {_MAX_SENTENCE_WORDS} words.")
    anchor_sentences, sentences = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    accuracy = _compute_retrieval_accuracy(anchor_sentences, sentences, anchor_table)
    outcome = f"{accuracy:.0%} of the held-out sentences are nearest to their translation"
    if accuracy < _MIN_RETRIEVAL_ACCURACY:
        raise ClweError(f"learning from the parallel text failed: {outcome}. Check that the files match line by line.")
    if is_weak := accuracy < _GOOD_RETRIEVAL_ACCURACY:
        warn(f"the table learnt from the parallel text is weak: {outcome}. More text would help.")
    log.info("learning from %d sentence pairs: %s", len(sentences), outcome)
    notes = {"method": "parallel text", "verdict": "weak" if is_weak else "good", "evidence": round(accuracy, 3)}
    return _induce_vectors(anchor_sentences, sentences, anchor_table), notes


def induce_pivot_table(pivot_sentences: Sentences, other_sentences: Sentences, *, seed: int) -> Vectors:
    """Return vectors for the words of `pivot_sentences` by latent semantic analysis (Dumais et al. 1997)."""
    from sklearn.utils.extmath import randomized_svd

    pivot, other = IndexedCorpus.from_sentences(pivot_sentences), IndexedCorpus.from_sentences(other_sentences)
    incidence = sparse.hstack([pivot.build_incidence_matrix(), other.build_incidence_matrix()], format="csr")
    scaled_incidence = incidence @ sparse.diags_array(incidence.sum(axis=0) ** -0.5)
    _, _, axes = randomized_svd(scaled_incidence, min(_LSA_DIMENSIONS, *incidence.shape), random_state=seed)
    return Vectors(Vocabulary(pivot.words), l2_normalize(axes.T[: len(pivot.words)].astype(np.float32)))
