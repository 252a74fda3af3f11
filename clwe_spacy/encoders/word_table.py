"""Lazily filled tables of values that depend on a word alone, and their sums by text."""

from collections.abc import Callable
from threading import Lock
from weakref import WeakSet

import numpy as np

from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.threads import map_in_threads
from clwe_spacy.vectors.table import Matrix

_MAX_TOTAL_BYTES = 100_000_000  # of all tables; with the token caches, it keeps a process under 500 MB
_MAX_EXEMPT_BYTES = 20_000_000  # a smaller table is never cleared, so that idle tables cannot starve an active one
_INITIAL_ROWS = 100_000  # the words of a large multilingual batch; unused rows take no physical memory
_MAX_REDUCEAT_COLUMNS = 32  # up to this width, one `reduceat` is faster than a matrix product per text
_BLOCK_WORDS = 512  # new words computed at once; their layers fit the CPU cache
_BLOCK_TOKENS = 4096  # rows summed at once; they fit the CPU cache

_tables: WeakSet[WordTable] = WeakSet()


class WordTable:
    """Memoises `compute_rows(ids)`, which returns one row for each of `ids`, for ids below `id_count`. Thread-safe.

    `compute_rows` should multiply with `np.vecmat`. The rounding of a matrix product depends on its other rows, and a
    text's scores would then depend on the texts before it.
    """

    def __init__(self, id_count: int, compute_rows: Callable[[np.ndarray], np.ndarray]) -> None:
        self._id_count, self._compute_rows = id_count, compute_rows
        self._lock = Lock()
        self._clear()
        _tables.add(self)

    @property
    def byte_count(self) -> int:
        return self._row_count * self._values[0].nbytes

    def _clear(self) -> None:
        self._rows_by_id = np.zeros(self._id_count, dtype=np.int32)  # 0 until the word is computed
        self._values = np.zeros((1, 0), dtype=np.float32)
        self._row_count = 1

    def look_up(self, ids: np.ndarray) -> tuple[Matrix, np.ndarray]:
        """Return a matrix, whose row 0 is zero, and the row of each of `ids` in it."""
        with self._lock:
            rows = self._rows_by_id.take(ids)
            if np.count_nonzero(rows) < len(rows):
                if (
                    self.byte_count > _MAX_EXEMPT_BYTES
                    and sum(table.byte_count for table in _tables) > _MAX_TOTAL_BYTES
                ):
                    self._clear()
                    rows[:] = 0
                self._add_words(_sort_distinct(ids[rows == 0]))
                rows = self._rows_by_id.take(ids)
            return self._values, rows

    def _add_words(self, ids: np.ndarray) -> None:
        start, end = self._row_count, self._row_count + len(ids)
        if end > len(self._values):
            width = self._values.shape[1] or self._compute_rows(ids[:1]).shape[1]
            values = np.zeros((max(2 * end, _INITIAL_ROWS), width), dtype=np.float32)
            values[:start, : self._values.shape[1]] = self._values[:start]
            self._values = values
        new_values = self._values[start:end]

        def fill_block(offset: int) -> None:
            block = slice(offset, offset + _BLOCK_WORDS)
            new_values[block] = self._compute_rows(ids[block])

        map_in_threads(fill_block, range(0, len(ids), _BLOCK_WORDS))
        self._rows_by_id[ids] = np.arange(start, end)
        self._row_count = end

    def sum_by_text(self, batch: EncodedBatch, weights: Matrix | None = None) -> Matrix:
        """Return the sum of the rows of each text's tokens. `weights` has a float32 factor for each token."""
        values, rows = self.look_up(batch.ids)
        if weights is None and values.shape[1] <= _MAX_REDUCEAT_COLUMNS:
            return np.add.reduceat(values.take(rows, axis=0), batch.starts)
        weights = np.ones(len(rows), dtype=np.float32) if weights is None else weights
        sums = np.empty((len(batch), values.shape[1]), dtype=np.float32)
        for text_sum, start, end in zip(sums, batch.starts.tolist(), batch.lengths.cumsum().tolist(), strict=True):
            sum_rows(values, rows[start:end], weights[start:end], text_sum)
        return sums


def sum_rows(values: Matrix, rows: np.ndarray, weights: Matrix, out: Matrix | None = None) -> Matrix:
    """Return the sum of `values[rows]` times `weights`, for at least one row. A product is faster than `np.sum`."""
    if len(rows) <= _BLOCK_TOKENS:
        return weights.dot(values.take(rows, 0), out)
    blocks = (slice(start, start + _BLOCK_TOKENS) for start in range(0, len(rows), _BLOCK_TOKENS))
    return np.sum([sum_rows(values, rows[block], weights[block]) for block in blocks], axis=0, out=out)


def _sort_distinct(ids: np.ndarray) -> np.ndarray:
    """Return `np.unique(ids)`, without its import of `numpy.ma`, which takes longer than a small job."""
    if len(ids) <= _BLOCK_WORDS:
        return np.array(sorted(set(ids.tolist())))
    ids = np.sort(ids)
    return ids[np.append(True, ids[1:] != ids[:-1])]
