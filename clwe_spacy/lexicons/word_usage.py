"""How a corpus uses its words: document frequencies, and context vectors in an aligned space."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from clwe_spacy.text.token_offsets import Tokenizer
from clwe_spacy.vectors.aligned import AlignedTable
from clwe_spacy.vectors.table import Matrix

_WINDOW_TOKENS = 5  # on each side of a word
_CONTEXT_PRIOR_TEXTS = 10  # the context vector of a word in this many texts is shrunk by half
_FUNCTION_WORD_ROWS = 300  # the first rows of a table, which are never suggested
_MIN_NORM = 1e-9  # avoids a division by zero


class WordUsage:
    """A word's context vector is the weighted mean vector of its neighbours in `texts`, minus that of all words.

    It reflects the sense that the texts use, and exists even for a word that has no vector in `table`.
    """

    def __init__(self, texts: Sequence[str], tokenizer: Tokenizer, table: AlignedTable) -> None:
        self._tokenizer = tokenizer
        documents = [[word for word in tokenizer.tokenize(text).words if word[0].isalpha()] for text in texts]
        self._text_counts = Counter(chain.from_iterable(map(dict.fromkeys, documents)))
        self._words = list(self._text_counts)
        self._indices = {word: index for index, word in enumerate(self._words)}
        self._rows = table.find_all(self._words, repair=False)
        counts = np.fromiter(self._text_counts.values(), np.float32)
        weights = np.log1p(self._rows.clip(0), dtype=np.float32) ** 3  # by frequency rank, like an IDF
        cooccurrences = self._count_cooccurrences(documents).sqrt()
        contexts = _l2_normalize(cooccurrences @ (table.vectors(self._rows) * weights[:, None]))
        reliability = counts / (counts + _CONTEXT_PRIOR_TEXTS)
        mean_context = reliability**2 @ contexts / max(reliability @ reliability, _MIN_NORM)
        self._contexts = _l2_normalize(contexts - mean_context) * reliability[:, None]

    def _count_cooccurrences(self, documents: list[list[str]]) -> sparse.csr_array:
        word_ids = np.fromiter(map(self._indices.__getitem__, chain.from_iterable(documents)), np.int32)
        text_ids = np.repeat(np.arange(len(documents)), list(map(len, documents)))
        shape = (len(self._words), len(self._words))
        counts = sparse.csr_array(shape, dtype=np.float32)
        for distance in range(1, _WINDOW_TOKENS + 1):
            is_same_text = text_ids[:-distance] == text_ids[distance:]
            pairs = word_ids[:-distance][is_same_text], word_ids[distance:][is_same_text]
            counts += sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape=shape)
        return counts + counts.T

    def count_texts(self, word: str) -> int:
        """Return the document frequency of `word`, or of its rarest token if it has several."""
        return self._text_counts[self._get_rarest_token(word)]

    def _get_rarest_token(self, word: str) -> str:
        return min(self._tokenizer.tokenize(word).words, key=self._text_counts.__getitem__, default="")

    def measure_words(self, words: Sequence[str], vector: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return each word's document frequency, and the similarity of its context vector to `vector`."""
        counts, similarities = np.zeros(len(words)), np.zeros(len(words))
        for index, word in enumerate(words):
            if (token := self._get_rarest_token(word)) in self._indices:
                counts[index] = self._text_counts[token]
                similarities[index] = self._contexts[self._indices[token]] @ vector
        return counts, similarities

    def find_words_by_context(self, vector: Matrix, count: int) -> list[str]:
        """Return up to `count` recurring content words whose contexts are most similar to `vector`."""
        words = (
            self._words[index]
            for index in np.argsort(-(self._contexts @ vector)).tolist()
            if not 0 <= self._rows[index] < _FUNCTION_WORD_ROWS
        )
        return [word for word in words if self._text_counts[word] >= _CONTEXT_PRIOR_TEXTS][:count]


def _l2_normalize(matrix: Matrix) -> Matrix:
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(_MIN_NORM)
