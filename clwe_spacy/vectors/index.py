"""The vocabulary of a stored table as a memory-mapped MARISA trie, which takes about three bytes per word."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import marisa_trie
import numpy as np

from clwe_spacy.core.errors import ClweError
from clwe_spacy.storage.artifact import Files, as_byte_array
from clwe_spacy.text.normalisation import normalize_lowercase, normalize_nfc
from clwe_spacy.vectors.table import UNKNOWN_ROW, Vocabulary

# The kind of a key: its row's name, that name in another case or spelling, or a different word that shares the row.
NAME, CASE_VARIANT, SPELLING_VARIANT, ALIAS = range(4)

_ZIPF_CONSTANT = 0.1  # a word's relative frequency is about this divided by its rank
_RANK_OFFSET = 3  # Mandelbrot's correction for the first ranks
_ALIAS_RANK_FACTOR = 3  # an alias's rank is not stored; it is estimated as this multiple of the row count


def _fold_case(word: str) -> str:
    """Return a key that is equal for all the forms of `word` that `Vocabulary.find` tries."""
    return normalize_nfc(normalize_nfc(word).upper().casefold())


def build_index_files(vocabulary: Vocabulary, spelling_variants: Collection[str] = ()) -> Files:
    """Return the files of a WordIndex that finds the same rows as `vocabulary.find`.

    The row of each lowercase form is precomputed, so a lookup takes at most two probes. An alias in another case is
    stored only if its row differs from that. `spelling_variants` are the aliases that respell their row's name, for
    example in traditional Chinese characters.
    """
    name_rows, aliases = vocabulary.name_rows, vocabulary.aliases
    folded_names = set(map(_fold_case, name_rows))

    def find_row(word: str) -> int:
        """Skip the search for an alias that is not a case variant of any name, which most are not."""
        return aliases[word] if word in aliases and _fold_case(word) not in folded_names else vocabulary.find(word)

    lowercase_names = list(map(normalize_lowercase, name_rows))
    lowercase_aliases = list(map(normalize_lowercase, aliases))
    rows = {
        word: row
        for word in dict.fromkeys(lowercase_names + lowercase_aliases)
        if (row := find_row(word)) != UNKNOWN_ROW
    }
    rows |= {
        word: row
        for word, lowercase in zip(aliases, lowercase_aliases, strict=True)
        if word != lowercase and word not in rows and (row := find_row(word)) != rows.get(lowercase)
    }
    rows |= name_rows
    case_variants = {
        word for word, row in zip(lowercase_names, name_rows.values(), strict=True) if rows.get(word) == row
    }

    trie = marisa_trie.Trie(rows)
    keys = np.fromiter(map(trie.key_id, rows), dtype=np.int64, count=len(rows))
    key_rows = np.empty(len(rows), dtype=np.min_scalar_type(len(vocabulary)))
    key_rows[keys] = list(rows.values())
    key_kinds = np.full(len(rows), ALIAS, dtype=np.uint8)
    key_kinds[[trie.key_id(word) for word in spelling_variants if word in rows]] = SPELLING_VARIANT
    key_kinds[list(map(trie.key_id, case_variants))] = CASE_VARIANT
    key_kinds[list(map(trie.key_id, name_rows))] = NAME
    return {"words.marisa": as_byte_array(trie.tobytes()), "word_rows.npy": key_rows, "word_kinds.npy": key_kinds}


class WordIndex:
    """Maps words to integer keys. `rows` and `kinds` are indexed by key. UNKNOWN_ROW is no valid key."""

    def __init__(self, files: Files) -> None:
        self._trie_buffer = files["words.marisa"]  # the trie points into this buffer without holding a reference
        try:
            self.trie = marisa_trie.Trie().map(self._trie_buffer)
        except RuntimeError as error:
            raise ClweError("a words.marisa of the space is damaged. Copy or build the space again.") from error
        self.rows, self.kinds = files["word_rows.npy"], files["word_kinds.npy"]
        self.row_view, self.kind_view = self.rows.data, self.kinds.data  # memoryviews index a scalar much faster
        self._files = files

    @cached_property
    def _row_count(self) -> int:
        """Read on first use, since language detection needs the index without the vectors."""
        return len(self._files["vectors.npy"])

    def find_key(self, word: str) -> int:
        """Return the key of `word`, or else of its NFC form, or else of its lowercase form, or else UNKNOWN_ROW."""
        try:
            key = self.trie.get(word, UNKNOWN_ROW)
        except UnicodeEncodeError:  # an unpaired surrogate, which JSON allows
            return UNKNOWN_ROW
        return self._find_variant_key(word) if key == UNKNOWN_ROW else key

    def find_keys(self, words: Sequence[str]) -> list[int]:
        """Return `find_key` of each of `words`. No Python code runs for a word that is listed as spelled."""
        try:
            keys = list(map(self.trie.get, words))
        except UnicodeEncodeError:
            return list(map(self.find_key, words))
        return [self._find_variant_key(word) if key is None else key for word, key in zip(words, keys, strict=True)]

    def _find_variant_key(self, word: str) -> int:
        composed = normalize_nfc(word)
        if composed != word and (key := self.trie.get(composed)) is not None:
            return key
        lowercase = composed.lower()
        return UNKNOWN_ROW if lowercase == composed else self.trie.get(lowercase, UNKNOWN_ROW)

    def find_exact_keys(self, forms: Iterable[str]) -> list[int]:
        """Return the keys of those `forms` that are in the trie exactly as spelled."""
        return [key for key in map(self.trie.get, forms) if key is not None]

    def is_row_name(self, word: str) -> bool:
        """Return whether `word` is a row's name or a variant of it."""
        return (key := self.trie.get(word)) is not None and self.kind_view[key] != ALIAS

    @cached_property
    def _costs(self) -> memoryview[Any]:
        """The negative log frequency of each key, estimated from its rank by Zipf's law."""
        ranks = np.where(self.kinds == ALIAS, _ALIAS_RANK_FACTOR * self._row_count, self.rows.astype(np.int32))
        return np.log((ranks + _RANK_OFFSET) / _ZIPF_CONSTANT).data

    def find_prefixes(self, text: str) -> list[tuple[str, float]]:
        """Return each word that is a prefix of `text`, with its cost for segmentation."""
        costs = self._costs
        return [(word, costs[key]) for word, key in self.trie.iter_prefixes_with_ids(text)]

    @cached_property
    def _name_keys(self) -> np.ndarray:
        """The key of each row's name; UNKNOWN_ROW if a later row has the same name."""
        keys = np.flatnonzero(self.kinds == NAME)
        name_keys = np.full(self._row_count, UNKNOWN_ROW)
        name_keys[self.rows[keys]] = keys
        return name_keys

    def _restore_word(self, key: int) -> str:
        return "" if key == UNKNOWN_ROW else self.trie.restore_key(key)

    def get_name(self, row: int) -> str:
        return self._restore_word(int(self._name_keys[row]))

    def list_names(self, count: int) -> list[str]:
        """Return the names of the first `count` rows."""
        return list(map(self._restore_word, self._name_keys[:count].tolist()))

    @cached_property
    def names(self) -> list[str]:
        return self.list_names(self._row_count)

    def get_aliases(self, rows: Sequence[int] | None = None) -> dict[str, int]:
        """Return the aliases and spelling variants of `rows`, or of all rows."""
        keys = np.flatnonzero(self.kinds >= SPELLING_VARIANT)
        keys = keys if rows is None else keys[np.isin(self.rows[keys], rows)]
        return dict(zip(map(self.trie.restore_key, keys.tolist()), self.rows[keys].tolist(), strict=True))
