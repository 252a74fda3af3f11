"""Encoded training data, and its splits into folds and a held-out set."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.storage.training_sets import hash_texts

_MIN_HELD_OUT_TEXTS = 20  # fewer are too noisy for early stopping or calibration
_PREFERRED_HELD_OUT_TEXTS = 250  # a small set holds out up to twice the requested fraction to approach this
_MIN_GROUP_COUNT = 5  # with fewer groups, a group-wise split would hold out too much data
_MAX_GROUP_FRACTION = 0.25  # of the texts; a larger group is never held out
# These two bound the memory of per-token intermediate arrays.
_MAX_CHUNK_TEXTS = 2000
_MAX_CHUNK_TOKENS = 100_000


def iter_chunks(batch: EncodedBatch) -> Iterator[EncodedBatch]:
    """Yield consecutive parts of `batch` that are small enough for one forward pass."""
    return batch.iter_chunks(_MAX_CHUNK_TEXTS, _MAX_CHUNK_TOKENS)


@dataclass
class Dataset:
    encoded: EncodedBatch
    targets: np.ndarray  # texts x outputs; may be soft labels
    weights: np.ndarray
    group_ids: np.ndarray  # texts with equal ids are on the same side of every split

    @classmethod
    def from_batch(
        cls,
        encoded: EncodedBatch,
        targets: np.ndarray,
        groups: Sequence[Hashable | None] | None = None,
        weights: np.ndarray | None = None,
    ) -> Dataset:
        """Equal texts share a group id. So do texts with equal `groups` values, if there are enough small groups."""
        groups = groups or [None] * len(encoded)
        sizes = sorted(count for group, count in Counter(groups).items() if group is not None)
        use_groups = len(sizes) >= _MIN_GROUP_COUNT and sizes[1] <= _MAX_GROUP_FRACTION * len(encoded)
        ids_by_key: dict[Hashable, int] = {}
        group_ids = [
            ids_by_key.setdefault(("group", group) if use_groups and group is not None else text_hash, len(ids_by_key))
            for text_hash, group in zip(hash_texts(encoded.texts.tolist()).tolist(), groups, strict=True)
        ]
        return cls(encoded, targets, np.ones(len(encoded)) if weights is None else weights, np.array(group_ids))

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> Dataset:
        """Return the subset `rows`, which are indices or a mask."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Dataset(self.encoded.take(rows), self.targets[rows], self.weights[rows], self.group_ids[rows])

    def find_distinct_rows(self) -> np.ndarray:
        """Return the sorted index of each distinct text's first occurrence."""
        return np.sort(np.unique(hash_texts(self.encoded.texts.tolist()), return_index=True)[1])

    @staticmethod
    def concatenate(parts: Sequence[Dataset]) -> Dataset:
        names = "targets", "weights", "group_ids"
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in names)
        return Dataset(EncodedBatch.concatenate([part.encoded for part in parts]), *arrays)

    def _shuffle_groups(self, rng: np.random.Generator) -> list[list[int]]:
        rows_by_group = defaultdict(list)
        for row, group_id in enumerate(self.group_ids.tolist()):
            rows_by_group[group_id].append(row)
        groups = list(rows_by_group.values())
        return [groups[index] for index in rng.permutation(len(groups))]

    def assign_folds(self, fold_count: int, rng: np.random.Generator) -> np.ndarray:
        """Return each text's fold index in [0, `fold_count`), stratified by the label of its group's first text."""
        folds = np.zeros(len(self), dtype=np.intp)
        groups = sorted(self._shuffle_groups(rng), key=lambda rows: self.targets[rows[0]].tolist())
        for index, rows in enumerate(groups):
            folds[rows] = index % fold_count
        return folds

    def select_held_out(self, fraction: float, rng: np.random.Generator) -> np.ndarray:
        """Return a mask of about `fraction` of the texts, with at most half of any label; empty for a small set."""
        target_count = max(fraction * len(self), min(_PREFERRED_HELD_OUT_TEXTS, 2 * fraction * len(self)))
        is_held_out, held_out_count = np.zeros(len(self), dtype=bool), 0
        if target_count < _MIN_HELD_OUT_TEXTS:
            return is_held_out
        label_masses = np.abs(self.targets)
        label_budgets = label_masses.sum(axis=0) / 2
        for rows in self._shuffle_groups(rng):
            group_masses = label_masses[rows].sum(axis=0)
            if len(rows) <= _MAX_GROUP_FRACTION * len(self) and (group_masses <= label_budgets).all():
                is_held_out[rows] = True
                label_budgets -= group_masses
                held_out_count += len(rows)
            if held_out_count >= target_count:
                break
        return is_held_out
