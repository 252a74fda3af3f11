"""Tokenization of multilingual batches in one space."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from clwe_spacy.encoders.batch import EncodedBatch, group_by_language
from clwe_spacy.encoders.packed_tokens import PLACEHOLDER_TOKEN, TOKEN_DTYPE, count_tokens
from clwe_spacy.encoders.tokens import TokenCache
from clwe_spacy.encoders.word_ids import WordIds
from clwe_spacy.encoders.word_table import WordTable, sum_rows
from clwe_spacy.text.emoji import get_emoji_gloss
from clwe_spacy.text.negation import compute_negation_mask
from clwe_spacy.vectors.space import Space
from clwe_spacy.vectors.table import Matrix, l2_normalize

_MAX_CACHE_BYTES = 40_000_000  # of the token caches of all languages; beyond it they are cleared


class WordLookup:
    """The token caches and word vector tables of `space`. Its models share the one from `get_shared_lookup`."""

    def __init__(self, space: Space) -> None:
        self.space, self.word_ids = space, WordIds(space)
        self.is_bundled = space.is_bundled
        self._caches: dict[str, TokenCache] = {}
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, tuple[Space]]:
        return get_shared_lookup, (self.space,)

    def _get_cache(self, lang: str | None) -> TokenCache | None:
        """Return None if the space lacks `lang`. A text without a language has no letters, so any table serves."""
        lang = lang or self.space.pivot
        if lang not in self._caches and lang in self.space.notes:
            self._caches[lang] = TokenCache(self.word_ids, lang)
        return self._caches.get(lang)

    def _evict_if_full(self) -> None:
        if sum(cache.estimated_bytes for cache in self._caches.values()) > _MAX_CACHE_BYTES:
            self._caches.clear()

    def encode(self, texts: Sequence[str], languages: Sequence[str | None], *, bare: bool = False) -> EncodedBatch:
        """Tokenize `texts`. A text in a language that the space lacks is not readable.

        Args:
            texts: The texts, which are not cleaned here.
            languages: The language code of each text, or None.
            bare: Whether to lower-case the texts and drop their punctuation.
        """
        if len(texts) != len(languages):
            raise ValueError(f"got {len(texts)} texts and {len(languages)} languages")
        inputs = list(map(str.lower, texts)) if bare else texts
        packed_texts = [PLACEHOLDER_TOKEN] * len(texts)
        with self._lock:
            self._evict_if_full()
            for lang, rows in group_by_language(languages).items():
                if cache := self._get_cache(lang):
                    for row, packed in zip(rows, cache.encode_texts([inputs[row] for row in rows]), strict=True):
                        packed_texts[row] = packed or PLACEHOLDER_TOKEN
        return _unpack_batch(packed_texts, texts, languages, self, bare=bare)

    @cached_property
    def vectors(self) -> WordTable:
        return WordTable(self.word_ids.count, self.word_ids.get_vectors)

    @cached_property
    def weighted_vectors(self) -> WordTable:
        """Each word's vector times its IDF."""
        word_ids = self.word_ids
        return WordTable(word_ids.count, lambda ids: word_ids.get_vectors(ids) * word_ids.compute_idf(ids)[:, None])

    def prepare_words(self, words: Sequence[str], lang: str | None) -> None:
        """Fill the caches for `words` in one pass, which makes later calls of `compute_mean_of_words` cheap."""
        self.weighted_vectors.look_up(self._encode_words(words, lang)["id"])

    def compute_mean_of_words(self, words: Sequence[str], lang: str | None) -> Matrix:
        """Return the IDF-weighted mean vector of `words`, with length 1. Symbols count only if there is no word."""
        word_tokens = self._encode_words(words, lang)
        ids = word_tokens["id"][word_tokens["kind"].any(axis=1)]
        values, rows = self.weighted_vectors.look_up(ids if len(ids) else word_tokens["id"])
        return l2_normalize(sum_rows(values, rows, np.ones(len(rows), dtype=np.float32)))

    def _encode_words(self, words: Sequence[str], lang: str | None) -> np.ndarray:
        with self._lock:
            self._evict_if_full()
            [packed] = cache.encode_words([words]) if (cache := self._get_cache(lang)) else [b""]
        return np.frombuffer(packed or PLACEHOLDER_TOKEN, dtype=TOKEN_DTYPE)


def _unpack_batch(
    packed_texts: list[bytes],
    texts: Sequence[str],
    languages: Sequence[str | None],
    lookup: WordLookup | None,
    *,
    bare: bool = False,
) -> EncodedBatch:
    batch_tokens = np.frombuffer(b"".join(packed_texts), dtype=TOKEN_DTYPE)
    roles = batch_tokens["role"].copy()
    counts = np.array(list(map(count_tokens, packed_texts)), dtype=np.intp).reshape(-1, 4)
    lengths, word_counts, known_counts, readable_counts = counts.T.copy()
    readable = readable_counts > 0
    batch = EncodedBatch(
        texts=np.array(texts, dtype=object),
        languages=np.array(languages, dtype=object),
        lengths=lengths,
        coverage=known_counts / np.maximum(word_counts, 1),
        has_words=word_counts > 0,
        words_readable=readable,
        readable=readable,
        ids=batch_tokens["id"].astype(np.intp),
        stems=batch_tokens["stem"].copy(),
        roles=roles,
        negated=compute_negation_mask(roles, np.arange(len(texts)).repeat(lengths)),
        lookup=lookup,
    )
    return batch.filter_tokens(batch_tokens["kind"].any(axis=1)) if bare else batch


def build_wordless_batch(texts: Sequence[str], languages: Sequence[str | None]) -> EncodedBatch:
    """Return a batch in which each of `texts` has one placeholder token, for an encoder without a space."""
    readable = compute_content_mask(texts)
    batch = _unpack_batch([PLACEHOLDER_TOKEN] * len(texts), texts, languages, None)
    return replace(batch, readable=readable, has_words=readable, coverage=readable.astype(np.float64))


def compute_content_mask(texts: Sequence[str]) -> np.ndarray:
    """Return whether each of `texts` has a letter or an emoji."""
    return np.array([any(char.isalpha() or get_emoji_gloss(char) for char in text) for text in texts], dtype=bool)


_lookups: WeakValueDictionary[int, WordLookup] = WeakValueDictionary()  # by `id(space)`; a lookup keeps its space alive


def get_shared_lookup(space: Space) -> WordLookup:
    """Return the one `WordLookup` of `space`."""
    if (lookup := _lookups.get(id(space))) is None:
        lookup = _lookups[id(space)] = WordLookup(space)
    return lookup
