"""A monolingual vocabulary and its vectors, and the normalisers that all tables share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clwe_spacy.text.normalisation import normalize_nfc

Matrix = NDArray[np.float32]
Rows = NDArray[np.integer]

UNKNOWN_ROW = -1


def l2_normalize(matrix: Matrix) -> Matrix:
    """Scale each row of `matrix` to length 1. Zero rows stay zero."""
    norms = np.sqrt(np.vecdot(matrix, matrix, keepdims=True))
    norms[norms == 0] = 1
    return matrix / norms


def compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Return the softmax of each row of `logits`. Importing scipy's takes longer than a small job."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


class Vocabulary:
    """`words[i]` is the name of row i. `aliases` maps additional words to the rows that they share."""

    def __init__(self, words: list[str], aliases: dict[str, int] | None = None) -> None:
        self.words = words
        self.aliases = aliases or {}

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def name_rows(self) -> dict[str, int]:
        """The row of each of `words`."""
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @property
    def index(self) -> dict[str, int]:
        """A new dict with the row of every name and alias."""
        return self.name_rows | self.aliases

    @cached_property
    def lowercase_rows(self) -> dict[str, int]:
        """The first row for each lowercased name. Bilingual dictionaries are matched against it."""
        return {word.lower(): row for row, word in reversed(list(enumerate(self.words)))}

    def find(self, word: str) -> int:
        """Return the row of `word`, or UNKNOWN_ROW.

        The forms tried are `word`, then its NFC, lowercase, capitalised and uppercase forms. Any form that is a row's
        name takes precedence over an alias.
        """
        name_rows = self.name_rows
        if word in name_rows:
            return name_rows[word]
        composed = normalize_nfc(word)
        forms = (word, composed, composed.lower(), composed.capitalize(), composed.upper())
        rows = self.aliases if name_rows.keys().isdisjoint(forms) else name_rows
        for form in forms:
            if form in rows:
                return rows[form]
        return UNKNOWN_ROW


@dataclass
class Vectors:
    """A monolingual table, as read from a file."""

    vocabulary: Vocabulary
    matrix: Matrix

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    def take(self, rows: Rows) -> Vectors:
        """Return a table with only `rows`, in that order, and their aliases."""
        row_map = np.full(len(self.matrix), UNKNOWN_ROW)
        row_map[rows] = np.arange(len(rows))
        new_rows, words = row_map.tolist(), self.words
        aliases = {word: new_rows[row] for word, row in self.vocabulary.aliases.items() if new_rows[row] != UNKNOWN_ROW}
        return Vectors(Vocabulary([words[row] for row in rows.tolist()], aliases), self.matrix[rows])
