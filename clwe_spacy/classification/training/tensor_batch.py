"""Lazy conversion of an `EncodedBatch` to tensors."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import TextEncoder


class TensorBatch:
    """`vectors` has a row per distinct word, and `indices` maps each token to its row."""

    def __init__(self, encoded: EncodedBatch, encoder: TextEncoder, device: torch.device) -> None:
        self.encoded, self.encoder, self.device = encoded, encoder, device

    def __len__(self) -> int:
        return len(self.encoded)

    def to_tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    @cached_property
    def _unique_ids(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.encoded.ids, return_inverse=True)

    @cached_property
    def vectors(self) -> Tensor:
        values, rows = self.encoder.lookup.vectors.look_up(self._unique_ids[0])
        return self.to_tensor(values.take(rows, axis=0))

    @cached_property
    def informativeness(self) -> Tensor:
        """The inverse document frequency of each row of `vectors`."""
        return self.to_tensor(self.encoder.lookup.word_ids.compute_idf(self._unique_ids[0]))

    @cached_property
    def indices(self) -> Tensor:
        return self.to_tensor(self._unique_ids[1])

    @cached_property
    def lengths(self) -> Tensor:
        return self.to_tensor(self.encoded.lengths)

    @cached_property
    def starts(self) -> Tensor:
        return self.to_tensor(self.encoded.starts)

    @cached_property
    def segment_ids(self) -> Tensor:
        return self.to_tensor(self.encoded.segment_ids)

    def build_windows(self, width: int) -> tuple[Tensor, Tensor]:
        """Return two tokens x `width` tensors that describe each token's convolution window.

        The first indexes `width` stacked copies of `vectors`, one per offset. The second is 1 inside the token's text.
        """
        indices, rows = self._unique_ids[1], self.encoded.segment_ids
        positions = np.arange(len(indices))[:, None] + np.arange(-(width // 2), width - width // 2)
        mask = (rows.take(positions, mode="clip") == rows[:, None]) & (positions >= 0) & (positions < len(rows))
        window_indices = indices.take(positions, mode="clip") + np.arange(width) * len(self.vectors)
        return self.to_tensor(window_indices), self.to_tensor(mask.astype(np.float32))

    def pad_vectors(self, length: int) -> Tensor:
        """Return texts x `length` x dimensions: each text's vectors, truncated or padded with zeros."""
        positions = torch.arange(length, device=self.device)
        tokens = (self.starts[:, None] + positions).clamp(max=len(self.indices) - 1)
        return self.vectors[self.indices[tokens]] * (positions < self.lengths[:, None])[..., None]
