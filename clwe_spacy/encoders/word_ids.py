"""One id range for the words of all languages of a space."""

import numpy as np

from clwe_spacy.vectors.aligned import FREQUENT_WORD_COUNT
from clwe_spacy.vectors.space import Space
from clwe_spacy.vectors.table import UNKNOWN_ROW, Matrix

UNKNOWN_WORD_ID = 0  # its vector is zero

_RANK_OFFSET = 10  # Mandelbrot's correction to Zipf's law, which flattens the first ranks
_IDF_OFFSET = 2  # subtracted so that the most frequent word has almost no weight


class WordIds:
    """Numbers the rows of all tables of `space` consecutively from 1. Ids differ between spaces and are never stored.

    Attributes:
        first: The id of row 0 of each language's table.
        count: The number of ids, including UNKNOWN_WORD_ID.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self._languages = space.languages
        self._bounds = np.cumsum([1, *(notes["rows"] for notes in space.notes.values())])
        self.first = dict(zip(self._languages, self._bounds.tolist(), strict=False))
        self.count = int(self._bounds[-1])

    def convert_rows_to_ids(self, lang: str, rows: np.ndarray) -> np.ndarray:
        """Return the ids of `rows` of the table of `lang`."""
        return np.where(rows == UNKNOWN_ROW, UNKNOWN_WORD_ID, rows + self.first[lang])

    def _find_table_indices(self, ids: np.ndarray) -> np.ndarray:
        """Return the index in `space.languages` of each of `ids`; -1 for UNKNOWN_WORD_ID."""
        return self._bounds.searchsorted(ids, side="right") - 1

    def get_ranks(self, ids: np.ndarray) -> np.ndarray:
        """Return the frequency rank of each of `ids`, capped at FREQUENT_WORD_COUNT, which unknown words also get."""
        rows = ids - self._bounds[self._find_table_indices(ids)]
        return np.where(ids == UNKNOWN_WORD_ID, FREQUENT_WORD_COUNT, np.minimum(rows, FREQUENT_WORD_COUNT))

    def compute_idf(self, ids: np.ndarray) -> np.ndarray:
        """Return the inverse document frequency of each of `ids`, which by Zipf's law is the log of its rank."""
        return np.log(self.get_ranks(ids) + _RANK_OFFSET, dtype=np.float32) - _IDF_OFFSET

    def get_vectors(self, ids: np.ndarray) -> Matrix:
        """Return the aligned vector of each of `ids`."""
        table_indices = self._find_table_indices(ids)
        distinct_indices = set(table_indices.tolist())
        if len(distinct_indices) == 1 and -1 not in distinct_indices:
            return self._get_table_vectors(distinct_indices.pop(), ids)
        vectors = np.zeros((len(ids), self.space.dimensions), dtype=np.float32)
        for table_index in distinct_indices - {-1}:
            mask = table_indices == table_index
            vectors[mask] = self._get_table_vectors(table_index, ids[mask])
        return vectors

    def _get_table_vectors(self, table_index: int, ids: np.ndarray) -> Matrix:
        lang = self._languages[table_index]
        return self.space[lang].vectors(ids - self.first[lang])
