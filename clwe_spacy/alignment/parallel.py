"""Read line-aligned parallel text, and extract seed pairs from it."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.text.normalisation import normalize_lowercase
from clwe_spacy.text.tokenization import split_words
from clwe_spacy.vectors.dictionary import Pair, read_lines

Sentences = list[list[str]]

MIN_SENTENCE_COUNT = 3  # of a text, and for each word of a seed pair; one or two co-occurrences are often chance
_MIN_DICE_COEFFICIENT = 0.3  # of a seed pair; words that mostly occur apart are not translations


class IndexedCorpus(NamedTuple):
    """The distinct `words` in frequency order, and `sentences` as arrays of indices into them."""

    words: list[str]
    sentences: list[np.ndarray]

    @classmethod
    def from_sentences(cls, sentences: Sentences) -> IndexedCorpus:
        words = [word for word, _ in Counter(word for sentence in sentences for word in sentence).most_common()]
        word_ids = {word: index for index, word in enumerate(words)}
        return cls(words, [np.array([word_ids[word] for word in sentence], dtype=np.int64) for sentence in sentences])

    def build_incidence_matrix(self) -> sparse.csr_array:
        """Return a binary matrix of shape (sentences, words)."""
        rows = np.repeat(np.arange(len(self.sentences)), list(map(len, self.sentences)))
        shape = len(self.sentences), len(self.words)
        counts = sparse.csr_array((np.ones(len(rows)), (rows, np.concatenate(self.sentences))), shape)
        return counts.sign().astype(np.float32)


def read_parallel(first_path: PathLike, second_path: PathLike) -> tuple[Sentences, Sentences]:
    """Return the lowercase tokens of each line that is non-empty in both files."""
    files = read_lines(first_path), read_lines(second_path)
    first_count, second_count = (
        max((number for number, line in enumerate(lines, 1) if line.strip()), default=0) for lines in files
    )
    if first_count != second_count:
        raise ClweError(
            f"it has {first_count} lines and {second_path} has {second_count}; they must match line by line.",
            first_path,
        )
    pairs = [
        (split_words(normalize_lowercase(left)), split_words(normalize_lowercase(right)))
        for left, right in zip(*files, strict=False)
    ]
    pairs = [pair for pair in pairs if all(pair)]
    if len(pairs) < MIN_SENTENCE_COUNT:
        raise ClweError(f"expected at least {MIN_SENTENCE_COUNT} sentence pairs, got {len(pairs)}.", first_path)
    return [left for left, _ in pairs], [right for _, right in pairs]


def extract_cooccurring_pairs(first_path: PathLike, second_path: PathLike) -> list[Pair]:
    """Return the word pairs of two parallel files that are mutual best matches by the Dice coefficient."""
    matrices, words = [], []
    for path, sentences in zip((first_path, second_path), read_parallel(first_path, second_path), strict=True):
        corpus = IndexedCorpus.from_sentences(sentences)
        incidence = corpus.build_incidence_matrix()
        is_frequent = incidence.sum(axis=0) >= MIN_SENTENCE_COUNT
        columns = np.flatnonzero(is_frequent & [word[0].isalnum() for word in corpus.words])
        if not len(columns):
            raise ClweError(f"no word occurs in {MIN_SENTENCE_COUNT} sentences. Use more parallel text.", path)
        matrices.append(incidence[:, columns])
        words.append([corpus.words[column] for column in columns])
    dice = (matrices[0].T @ matrices[1]).tocoo()
    dice.data = 2 * dice.data / (matrices[0].sum(axis=0)[dice.row] + matrices[1].sum(axis=0)[dice.col])
    forward, backward = (np.asarray(dice.argmax(axis=axis)).ravel() for axis in (1, 0))
    is_strong = dice.max(axis=1).toarray().ravel() >= _MIN_DICE_COEFFICIENT
    return [(words[0][i], words[1][j]) for i, j in enumerate(forward) if backward[j] == i and is_strong[i]]
