"""Model-written English glosses of function, question and opinion words, which a teacher translates poorly.

A line of glosses/LANG.txt is `english words: form, form`. The files also have short words that a teacher takes for
English ones, and basic vocabulary for the languages that the teachers know least.
"""

from pathlib import Path

import numpy as np

from clwe_spacy.vectors.aligned import AlignedTable
from clwe_spacy.vectors.table import Matrix, l2_normalize

ESTIMATE_WEIGHT = 0.3  # of a glossed word's estimated vector; its gloss has 1


def read_glosses(lang: str, english_table: AlignedTable) -> dict[str, Matrix]:
    """Return the unit vector of the gloss of each listed form of `lang`."""
    path, glosses = Path(__file__).with_suffix("") / f"{lang}.txt", {}
    for line in path.read_text(encoding="utf-8").splitlines() if path.exists() else ():
        english_words, forms = line.split(": ")
        vector = english_table.vectors(english_table.find_all(english_words.split(), repair=False)).sum(axis=0)
        if not vector.any():
            raise ValueError(f"{path}: the English table has none of the words {english_words!r}")
        glosses |= dict.fromkeys(forms.split(", "), l2_normalize(vector))
    return glosses


def apply_glosses(words: list[str], matrix: Matrix, glosses: dict[str, Matrix]) -> None:
    """Move the row of `matrix` of each of `words` that has a gloss close to it, in place."""
    if rows := [row for row, word in enumerate(words) if word in glosses]:
        matrix[rows] = l2_normalize(np.array([glosses[words[row]] for row in rows]) + ESTIMATE_WEIGHT * matrix[rows])
