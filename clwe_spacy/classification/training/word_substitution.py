"""Substitution of the words that would identify a training text in the weights of a linear head.

The weights of a label with few texts are nearly the sum of those texts' word vectors, which matching pursuit can
separate. So a word that occurs in only one such text is learnt through its nearest neighbours, and never itself.
That keeps the accuracy in the bundled space; in another, a word's neighbours may be unrelated to it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clwe_spacy.classification.tasks import Task
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.word_ids import UNKNOWN_WORD_ID, WordIds
from clwe_spacy.text.negation import FORWARD
from clwe_spacy.vectors.neighbours import find_nearest
from clwe_spacy.vectors.table import Matrix

DRAW_COUNT = 8  # of substitutes, over which a text's features are averaged; fewer draws cost accuracy
_NEIGHBOUR_COUNT = 8
_MAX_CANDIDATE_ROWS = 15_000  # only the most frequent words are substitutes
_MIN_SAFE_TEXT_COUNT = 20  # of a label; its weights then give back about 2% of the words that occur in one text
_MAX_SHIFT_FRACTION = 1 / 3  # of the way to a text of another label; at one half, two such texts would meet


@dataclass
class WordSubstitution:
    ids: np.ndarray  # the words to replace, sorted
    substitutes: np.ndarray  # `ids` x neighbours

    @classmethod
    def fit(cls, data: Dataset, task: Task, word_ids: WordIds, public_ids: np.ndarray) -> Self:
        """Select the words of `data` to replace. `public_ids` are words that the model shows anyway."""
        data = data.take(data.find_distinct_rows())
        batch, has_label = data.encoded, data.targets[:, : len(task.labels)] > 0.5
        is_exposed = has_label[:, has_label.sum(axis=0) < _MIN_SAFE_TEXT_COUNT].any(axis=1)[batch.segment_ids]
        if is_exposed.any():
            text_counts = np.bincount(np.unique(batch.ids * len(batch) + batch.segment_ids) // len(batch))
            is_exposed &= (text_counts[batch.ids] == 1) & ~np.isin(batch.ids, [UNKNOWN_WORD_ID, *public_ids])
            is_exposed &= batch.roles < FORWARD  # the neighbours of a negator are often not negators
        ids, token_indices = np.unique(batch.ids[is_exposed], return_index=True)
        languages = batch.languages[batch.segment_ids[is_exposed][token_indices]]
        substitutes = np.empty((len(ids), _NEIGHBOUR_COUNT), dtype=ids.dtype)
        for lang in set(languages.tolist()):
            mask = languages == lang
            substitutes[mask] = _find_neighbours(ids[mask], lang or word_ids.space.pivot, word_ids)
        return cls(ids, substitutes)

    def find_affected_rows(self, batch: EncodedBatch) -> np.ndarray:
        """Return the indices of the texts of `batch` that have a word to replace."""
        return np.unique(batch.segment_ids[np.isin(batch.ids, self.ids)])

    def substitute_words(self, batch: EncodedBatch, rng: np.random.Generator) -> EncodedBatch:
        """Return `batch` with a random substitute for each occurrence of a word to replace."""
        ids, mask = batch.ids.copy(), np.isin(batch.ids, self.ids)
        ids[mask] = self.substitutes[self.ids.searchsorted(ids[mask]), rng.integers(_NEIGHBOUR_COUNT, size=mask.sum())]
        return replace(batch, ids=ids)


def find_confusable_rows(substituted: Matrix, rows: np.ndarray, features: Matrix, targets: np.ndarray) -> np.ndarray:
    """Return a mask of the `rows` of `features` that their `substituted` features move toward another label's text.

    Such a text needs its own words: the neighbours of "blue" are the other labels' "red" and "green".
    """
    _, nearest_rows = find_nearest(substituted, features, _MIN_SAFE_TEXT_COUNT, np.square(features).sum(axis=1) / 2)
    shifts, is_confusable = substituted - features[rows], np.zeros(len(rows), dtype=bool)
    for other_rows in nearest_rows.T:
        offsets = features[other_rows] - features[rows]
        is_shifted = np.vecdot(shifts, offsets) > _MAX_SHIFT_FRACTION * np.vecdot(offsets, offsets)
        is_confusable |= is_shifted & (targets[other_rows] != targets[rows]).any(axis=1)
    return is_confusable


def _find_neighbours(ids: np.ndarray, lang: str, word_ids: WordIds) -> np.ndarray:
    """Return the nearest other words of `lang` for each of `ids`."""
    table = word_ids.space[lang]
    candidates = table.vectors(np.arange(min(len(table), _MAX_CANDIDATE_ROWS)))
    _, rows = find_nearest(word_ids.get_vectors(ids), candidates, _NEIGHBOUR_COUNT + 1)
    neighbours = word_ids.convert_rows_to_ids(lang, rows)
    self_last = np.argsort(neighbours == ids[:, None], axis=1, kind="stable")
    return np.take_along_axis(neighbours, self_last[:, :_NEIGHBOUR_COUNT], axis=1)
