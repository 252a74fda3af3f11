"""The output of an encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from clwe_spacy.encoders.ngrams import hash_ngrams
from clwe_spacy.vectors.table import Matrix, l2_normalize

if TYPE_CHECKING:
    from clwe_spacy.encoders.lookup import WordLookup

_TOKEN_FIELDS = ("ids", "stems", "roles", "negated")
_MAX_CHUNK_TEXTS = 2000  # with the next, bounds the memory of one step of prediction
_MAX_CHUNK_TOKENS = 50_000  # keeps the per-token arrays in the CPU cache


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the concatenation of `range(start, start + length)` over `starts` and `lengths`."""
    indices = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    indices += np.arange(len(indices))
    return indices


def group_by_language(languages: Sequence[str | None]) -> dict[str | None, list[int]]:
    """Return the indices of each of `languages`, sorted by code with None first."""
    groups: dict[str | None, list[int]] = {}
    for index, lang in enumerate(languages):
        groups.setdefault(lang, []).append(index)
    return groups if len(groups) == 1 else dict(sorted(groups.items(), key=lambda item: item[0] or ""))


@dataclass
class EncodedBatch:
    """Texts with their concatenated tokens. Every text has at least one token, which may be an unknown word.

    A batch is never modified, so the models that read it share its cached properties.
    """

    # One value per text.
    texts: np.ndarray  # of strings
    languages: np.ndarray  # of language codes and None
    lengths: np.ndarray  # in tokens
    coverage: np.ndarray  # the fraction of words that the table knows as the language's own
    has_words: np.ndarray  # false for a text of only punctuation and emoji
    words_readable: np.ndarray  # whether the table knows any word or emoji
    readable: np.ndarray  # whether the encoder as a whole can read the text
    # One value per token.
    ids: np.ndarray  # see `WordIds`
    stems: np.ndarray  # a hash of the word's first letters
    roles: np.ndarray  # see `text.negation`
    negated: np.ndarray
    # One row per text, from the encoders that set them.
    contexts: Matrix | None = None  # see `compute_context_features`
    in_dialogue: np.ndarray | None = None
    sentences: Matrix | None = None  # sentence embeddings

    lookup: WordLookup | None = None  # assigned the `ids`; None for an encoder without a space

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        """The index of each text's first token."""
        return self.lengths.cumsum() - self.lengths

    @cached_property
    def segment_ids(self) -> np.ndarray:
        """The text index of each token."""
        return np.arange(len(self.lengths)).repeat(self.lengths)

    @cached_property
    def by_language(self) -> dict[str | None, np.ndarray]:
        """The row indices of each language's texts."""
        return {lang: np.array(rows) for lang, rows in group_by_language(self.languages.tolist()).items()}

    @cached_property
    def mean_vectors(self) -> Matrix:
        """The IDF-weighted mean word vector of each text, with length 1."""
        if self.lookup is None:
            raise TypeError("mean_vectors needs a batch from an encoder with word vectors")
        return l2_normalize(self.lookup.weighted_vectors.sum_by_text(self))

    @cached_property
    def ngrams(self) -> tuple[np.ndarray, np.ndarray]:
        """The result of `hash_ngrams`, with negation."""
        return hash_ngrams(self.stems, self.segment_ids, self.negated)

    @cached_property
    def _language_batches(self) -> dict[str | None, EncodedBatch]:
        return {lang: self.take(rows) for lang, rows in self.by_language.items()}

    def select_language(self, lang: str | None) -> EncodedBatch:
        """Return the texts in `lang`, which must be a key of `by_language`."""
        return self if len(self.by_language) == 1 else self._language_batches[lang]

    def _get_arrays(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def _select(self, rows: np.ndarray | slice, tokens: np.ndarray | slice) -> EncodedBatch:
        arrays = {name: array[tokens if name in _TOKEN_FIELDS else rows] for name, array in self._get_arrays().items()}
        return EncodedBatch(**arrays, lookup=self.lookup)

    def take(self, rows: np.ndarray) -> EncodedBatch:
        """Return the texts at `rows`, in that order."""
        return self._select(rows, concatenate_ranges(self.starts[rows], self.lengths[rows]))

    def filter_tokens(self, keep_mask: np.ndarray) -> EncodedBatch:
        """Return the texts with only the tokens in `keep_mask`. A text that would be empty keeps its first token."""
        keep_mask = keep_mask.copy()
        keep_mask[self.starts] |= ~np.logical_or.reduceat(keep_mask, self.starts)
        lengths = np.bincount(self.segment_ids[keep_mask], minlength=len(self))
        return replace(self, lengths=lengths, **{name: getattr(self, name)[keep_mask] for name in _TOKEN_FIELDS})

    def iter_chunks(self, max_texts: int, max_tokens: int) -> Iterator[EncodedBatch]:
        """Yield consecutive sub-batches. Only one with a single text can exceed `max_tokens`."""
        if len(self) <= max_texts and len(self.ids) <= max_tokens:
            yield self
            return
        start, token_ends = 0, self.starts + self.lengths
        while start < len(self):
            end = int(token_ends.searchsorted(self.starts[start] + max_tokens, side="right"))
            end = min(max(end, start + 1), start + max_texts)
            yield self._select(slice(start, end), slice(self.starts[start], token_ends[end - 1]))
            start = end

    @cached_property
    def _chunks(self) -> list[EncodedBatch]:
        return list(self.iter_chunks(_MAX_CHUNK_TEXTS, _MAX_CHUNK_TOKENS))

    def get_chunks(self) -> list[EncodedBatch]:
        """Return sub-batches of bounded size. Every call returns the same objects, with their cached properties."""
        return [self] if len(self) <= _MAX_CHUNK_TEXTS and len(self.ids) <= _MAX_CHUNK_TOKENS else self._chunks

    @staticmethod
    def concatenate(batches: Sequence[EncodedBatch]) -> EncodedBatch:
        """Join `batches` of one encoder. A field that only some have, such as `contexts`, is zero in the others."""
        templates = {name: array for batch in batches for name, array in batch._get_arrays().items()}

        def get_array(batch: EncodedBatch, name: str) -> np.ndarray:
            array, template = getattr(batch, name), templates[name]
            return np.zeros((len(batch), *template.shape[1:]), template.dtype) if array is None else array

        arrays: dict[str, Any] = {
            name: np.concatenate([get_array(batch, name) for batch in batches]) for name in templates
        }
        return EncodedBatch(**arrays, lookup=batches[0].lookup)
