"""Normalisation, centring and whitening of the rows of a table that alignment uses."""

import unicodedata
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from clwe_spacy.alignment.settings import MIN_TABLE_WORDS
from clwe_spacy.core.errors import ClweError
from clwe_spacy.vectors.frequency import find_frequent_rows
from clwe_spacy.vectors.table import UNKNOWN_ROW, Matrix, Vectors, Vocabulary

_MIN_SHRINKAGE = 1e-4  # keeps a covariance invertible for any number of rows
_WORDFREQ_WORD_COUNT = 20_000  # as many as alignment uses by default
_MIN_WORDFREQ_MATCHES = 2000  # half of an initialisation's words; with fewer, the table's order is used


def to_tensor(array: np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    """Return `array` as a tensor on `device`. On the CPU it shares memory, unless `array` is read-only."""
    return torch.from_numpy(array if array.flags.writeable else array.copy()).to(device)


def compute_covariance(x: Tensor) -> Tensor:
    """Return the second moments of `x`, shrunk towards the identity more strongly if it has few rows per dimension."""
    row_count, dimensions = x.shape
    moments = x.T @ x / row_count
    shrinkage = min(1.0, (dimensions / row_count) ** 2) + _MIN_SHRINKAGE
    return moments + shrinkage * moments.diagonal().mean() * torch.eye(dimensions, device=x.device)


def compute_whitening(x: Tensor) -> Tensor:
    """Return the inverse square root of the covariance of `x`."""
    eigenvalues, eigenvectors = torch.linalg.eigh(compute_covariance(x))
    return eigenvectors * eigenvalues.clamp(min=1e-12) ** -0.5 @ eigenvectors.T


def center_and_normalize(x: Tensor) -> Tensor:
    return normalize(x - x.mean(dim=0))


def project_on_principal_axes(x: Tensor, exponent: float = 0.0) -> Tensor:
    """Return centred `x` on its principal axes, in descending order, each scaled by its variance ** `exponent`."""
    x = center_and_normalize(x)
    variances, axes = torch.linalg.eigh(compute_covariance(x))
    return x @ (axes * variances**exponent).flip(1)


class PreprocessedTable:
    """The non-zero rows among the first `max_frequent_rows` of `vectors`, followed by any later `seed_rows`.

    Attributes:
        frequent_count: The number of rows before the additional seed rows.
        rows: The index of each row in `vectors`.
        normalized: The vectors at length 1.
        whitened: The vectors centred, whitened and normalised again.
    """

    def __init__(
        self, lang: str, vectors: Vectors, max_frequent_rows: int, device: torch.device, seed_rows: np.ndarray
    ) -> None:
        frequent_rows = np.flatnonzero(vectors.matrix[:max_frequent_rows].any(axis=1))
        if len(frequent_rows) < MIN_TABLE_WORDS:
            raise ClweError(f"{lang} needs at least {MIN_TABLE_WORDS} words with a vector, got {len(frequent_rows)}.")
        self.lang, self.frequent_count = lang, len(frequent_rows)
        self.rows = np.concatenate([frequent_rows, np.unique(seed_rows[seed_rows >= max_frequent_rows])])
        self.vocabulary = Vocabulary([vectors.words[row] for row in self.rows.tolist()])
        self.normalized = normalize(to_tensor(vectors.matrix[self.rows], device))
        self.mean = self.normalized[: self.frequent_count].mean(dim=0)
        deviations = self.normalized - self.mean
        self.whitening = compute_whitening(normalize(deviations[: self.frequent_count]))
        self.whitened = normalize(deviations @ self.whitening)

    def find_indices(self, rows: np.ndarray) -> np.ndarray:
        """Return the index in this table of each of the original table's `rows`, or UNKNOWN_ROW."""
        indices = np.searchsorted(self.rows, rows).clip(max=len(self.rows) - 1)
        return np.where(self.rows[indices] == rows, indices, UNKNOWN_ROW)

    @cached_property
    def spellings(self) -> np.ndarray:
        """The words in lowercase, without combining marks."""
        words = (unicodedata.normalize("NFD", word.lower()) for word in self.vocabulary.words)
        return np.array(["".join(c for c in word if not unicodedata.combining(c)) for word in words], dtype=object)

    @cached_property
    def frequency_order(self) -> Tensor:
        """The frequent indices, sorted by wordfreq, so that tables from different corpora start with similar words."""
        matches = find_frequent_rows(self.vocabulary, self.lang, _WORDFREQ_WORD_COUNT)
        indices = [index for index in matches if index < self.frequent_count]
        if len(indices) < min(_MIN_WORDFREQ_MATCHES, self.frequent_count / 2):
            indices = []
        return torch.tensor(list(dict.fromkeys([*indices, *range(self.frequent_count)])), device=self.normalized.device)

    def compose_affine_map(self, linear_map: Tensor, *, is_whitened: bool) -> Matrix:
        """Return the affine map for `apply_map` that equals `linear_map` on `whitened`, or else on `normalized`."""
        linear = self.whitening @ linear_map if is_whitened else linear_map
        offset = -self.mean @ linear if is_whitened else torch.zeros_like(linear[0])
        return torch.cat([linear, offset[None]]).cpu().numpy()
