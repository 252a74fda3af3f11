"""The table of one language in a space: word lookup and vector decoding."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress, count

import numpy as np
import orjson

from clwe_spacy.core.errors import ClweError
from clwe_spacy.storage.artifact import Files, as_byte_array, hash_arrays
from clwe_spacy.text.normalisation import normalize_lowercase
from clwe_spacy.text.segmentation import segment
from clwe_spacy.vectors.blends import BLEND_WEIGHTS_FILE, BlendedVectors
from clwe_spacy.vectors.index import ALIAS, WordIndex, build_index_files
from clwe_spacy.vectors.neighbours import compute_hubness
from clwe_spacy.vectors.orthography import ORTHOGRAPHY_FILE, Orthography, group_accented_letters
from clwe_spacy.vectors.quantisation import StoredVectors, quantise_to_int8
from clwe_spacy.vectors.repair import ELONGATED_VOWEL, Repairer
from clwe_spacy.vectors.table import UNKNOWN_ROW, Matrix, Rows, Vocabulary, l2_normalize

FREQUENT_WORD_COUNT = 20_000  # CSLS measures a word's hubness against this many words of the other language
_BLOCK_ROWS = 20_000  # mapped at once, which bounds the memory for intermediate results

# The kinds of match that `AlignedTable.find` returns.
EXACT_MATCH = 0  # the word is the row's name, ignoring case
ALIAS_MATCH = 1  # the word shares the row of a more frequent word
REPAIRED_MATCH = 2  # the word is unlisted or elongated, and has the row of a similar word
NO_MATCH = 3  # the row is UNKNOWN_ROW


def apply_map(vectors: Matrix, mapping: Matrix) -> Matrix:
    """L2-normalise `vectors`, apply the affine `mapping`, whose last row is the offset, and normalise again."""
    result = np.empty((len(vectors), mapping.shape[1]), dtype=np.float32)
    for start in range(0, len(vectors), _BLOCK_ROWS):
        block = vectors[start : start + _BLOCK_ROWS]
        mapped_block = l2_normalize(block) @ mapping[:-1] + mapping[-1]
        result[start : start + _BLOCK_ROWS] = l2_normalize(mapped_block * block.any(axis=1, keepdims=True))
    return result


class AlignedTable:
    """Words and their aligned vectors, most frequent first.

    A vector has length 1 or 0, except in a table that was built from a word list, where its length is a confidence.
    If the rows in `files` are stored as blends, `anchor_files` are the files of the table that they refer to.
    """

    def __init__(self, files: Files, anchor_files: Files | None = None) -> None:
        self.files = files
        self._anchor_files = anchor_files

    @classmethod
    def build(
        cls, vocabulary: Vocabulary, matrix: Matrix, mapping: Matrix | None, foreign: list[str], *, quantise: bool
    ) -> AlignedTable:
        """Return a table of `matrix`. `mapping` is the affine map that produced it from word vectors, if any."""
        files = build_index_files(vocabulary)
        files["vectors.npy"] = quantise_to_int8(matrix) if quantise else matrix
        files["foreign.json"] = as_byte_array(orjson.dumps(foreign))
        if mapping is not None:
            files["map.npy"] = mapping
        return cls(files)

    def __len__(self) -> int:
        return len(self.files["vectors.npy"])

    def __reduce__(self) -> tuple[type, tuple[Files, Files | None]]:
        return AlignedTable, (self.files, self._anchor_files)

    def compute_fingerprint(self) -> str:
        """Return a hash of the words, vectors and spelling rules."""
        names = ("words.marisa", "word_rows.npy", "vectors.npy", BLEND_WEIGHTS_FILE, ORTHOGRAPHY_FILE)
        return hash_arrays(*(self.files[name] for name in names if name in self.files))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """All names and aliases as Python objects, which takes some tenths of a second. Lookups do not need it."""
        return Vocabulary(self.words, self.index.get_aliases())

    @cached_property
    def index(self) -> WordIndex:
        return WordIndex(self.files)

    @cached_property
    def _repairer(self) -> Repairer:
        return Repairer(self.index, self.files)

    @cached_property
    def orthography(self) -> Orthography | None:
        """The spelling rules that the table was built with, if any."""
        if ORTHOGRAPHY_FILE not in self.files:
            return None
        return Orthography(orjson.loads(self.files[ORTHOGRAPHY_FILE].data))

    @cached_property
    def _accents(self) -> dict[str, str]:
        return group_accented_letters(self.index)

    @cached_property
    def _decoder(self) -> StoredVectors | BlendedVectors:
        if self._anchor_files is not None:
            return BlendedVectors(self.files, self._anchor_files)
        return StoredVectors(self.files)

    @property
    def words(self) -> list[str]:
        """The name of each row."""
        return self.index.names

    @cached_property
    def foreign(self) -> frozenset[str]:
        """The table's lowercase words that are far more frequent in another language."""
        return frozenset(orjson.loads(self.files["foreign.json"].data))

    def find(self, word: str, repair: bool = True) -> tuple[int, int]:
        """Return the row of `word` and the kind of match. With `repair`, an unlisted word may match a similar one.

        An uppercase word matches its lowercase form, unless the uppercase form is the more frequent.
        """
        return self._resolve_key(self.index.find_key(word), word, repair)

    def find_matches(self, words: Sequence[str], repair: bool = True) -> tuple[list[int], list[int]]:
        """Return the rows and the kinds of match that `find` gives `words`. Only irregular words are handled singly."""
        index = self.index
        keys = index.find_keys(words)
        rows = list(map(index.row_view.__getitem__, keys))
        matches = [ALIAS_MATCH if kind == ALIAS else EXACT_MATCH for kind in map(index.kind_view.__getitem__, keys)]
        has_irregular_case = (lambda word: word != word.lower()) if self.orthography else str.isupper
        irregular_indices = {
            *compress(count(), map(UNKNOWN_ROW.__eq__, keys)),
            *compress(count(), map(has_irregular_case, words)),
        }
        if repair and ELONGATED_VOWEL.search(" ".join(words)):
            irregular_indices.update(compress(count(), map(ELONGATED_VOWEL.search, words)))
        for position in irregular_indices:
            rows[position], matches[position] = self._resolve_key(keys[position], words[position], repair)
        return rows, matches

    def _resolve_key(self, key: int, word: str, repair: bool) -> tuple[int, int]:
        """Return the result of `find` for `word`, whose key in the index is `key`."""
        if self.orthography is None or (key != UNKNOWN_ROW and word == word.lower()):
            return self._match_spelling(key, word, repair)
        return self._find_with_orthography(key, word, self.orthography, repair)

    def _find_with_orthography(self, key: int, word: str, orthography: Orthography, repair: bool) -> tuple[int, int]:
        """Try `word` normalised and as written, then without clitics, then as an inflection, then as a misspelling.

        The normalised form is first, since the rules may change how a word is lowercased, as for the Turkish I.
        """
        if key == UNKNOWN_ROW and (bare_word := orthography.remove_optional_signs(word)) != word:
            return self.find(bare_word, repair)  # replacing letters as well could give another word
        index, normalized = self.index, orthography.normalize(word)
        if normalized != word and (normalized_key := index.find_key(normalized)) != UNKNOWN_ROW:
            return self._match_spelling(normalized_key, normalized, repair)
        if key != UNKNOWN_ROW:
            return self._match_spelling(key, word, repair)
        if not normalized[:1].isalpha():
            return UNKNOWN_ROW, NO_MATCH
        normalized = normalize_lowercase(normalized).encode(errors="replace").decode()  # the trie rejects surrogates
        if (key := orthography.find_stem_key(normalized, index)) != UNKNOWN_ROW:
            return index.row_view[key], ALIAS_MATCH
        if repair and (row := orthography.find_inflection_row(normalized, index, self._accents)) != UNKNOWN_ROW:
            return row, REPAIRED_MATCH
        row, match = self._match_spelling(index.find_key(normalized), normalized, repair)
        if row != UNKNOWN_ROW and orthography.is_negated(normalized) != orthography.is_negated(index.get_name(row)):
            return UNKNOWN_ROW, NO_MATCH
        return row, match

    def _match_spelling(self, key: int, word: str, repair: bool) -> tuple[int, int]:
        index = self.index
        if key != UNKNOWN_ROW:
            if word.isupper() and len(word) > 1:
                key = self._resolve_uppercase_key(key, word)
            if index.kind_view[key] != ALIAS:
                return index.row_view[key], EXACT_MATCH
        # Tables trained on web text list "goood" too, but as an alias of unrelated slang.
        needs_repair = repair and (key == UNKNOWN_ROW or ELONGATED_VOWEL.search(word))
        if needs_repair and (row := self._repairer.find_row(word)) != UNKNOWN_ROW:
            return row, REPAIRED_MATCH
        return (UNKNOWN_ROW, NO_MATCH) if key == UNKNOWN_ROW else (index.row_view[key], ALIAS_MATCH)

    def _resolve_uppercase_key(self, key: int, word: str) -> int:
        """Return the key of the lowercase form of `word` if that is more frequent or `key` is an alias; else `key`."""
        index = self.index
        lowercase_key = index.find_key(normalize_lowercase(word))
        if lowercase_key == UNKNOWN_ROW:
            return key
        is_more_frequent = (
            index.kind_view[lowercase_key] != ALIAS and index.row_view[lowercase_key] < index.row_view[key]
        )
        return lowercase_key if is_more_frequent or index.kind_view[key] == ALIAS else key

    def find_all(self, words: Sequence[str], *, repair: bool = True) -> Rows:
        """Return the row of each of `words`, or UNKNOWN_ROW."""
        return np.array(self.find_matches(words, repair)[0], dtype=np.int64)

    def get_aliases(self, rows: Sequence[int]) -> dict[str, int]:
        """Return the additional words that share `rows`."""
        return self.index.get_aliases(rows)

    def segment(self, run: str) -> list[str]:
        """Split a `run` of Chinese, Japanese or Korean into this table's words. Other scripts are not split."""
        return segment(run, self.index.find_prefixes)

    def join_phrases(self, words: Sequence[str]) -> list[str]:
        """Join with spaces each longest sequence of `words` that is one entry, as Vietnamese syllables can be."""
        max_length = self.orthography.phrase_length if self.orthography else 1
        phrases, start = [], 0
        while start < len(words):
            length = min(max_length, len(words) - start)
            while length > 1 and self.index.find_key(" ".join(words[start : start + length])) == UNKNOWN_ROW:
                length -= 1
            phrases.append(" ".join(words[start : start + length]))
            start += length
        return phrases

    @cached_property
    def matrix(self) -> Matrix:
        """All rows, decoded. `vectors` decodes only the requested rows."""
        return self._decoder.decode(slice(None))

    def vectors(self, rows: Rows) -> Matrix:
        """Return the vectors of `rows`; that of UNKNOWN_ROW is zero."""
        vectors = self.matrix[rows] if "matrix" in vars(self) else self._decoder.decode(rows)
        vectors[rows < 0] = 0
        return vectors

    def get_hubness(self, lang: str, other: AlignedTable) -> Matrix:
        """Return each row's CSLS penalty against `other`, the table of `lang`. A computed result is added to `files`.

        A bundled table has one `crowding.npy` for all languages without a specific file. Its values include a small
        penalty for rare words.
        """
        for name in (f"crowding_{lang}.npy", "crowding.npy"):
            if name in self.files:
                return self.files[name].astype(np.float32, copy=False)
        self.files[f"crowding_{lang}.npy"] = compute_hubness(self.matrix, other.matrix[:FREQUENT_WORD_COUNT])
        return self.files[f"crowding_{lang}.npy"]

    def project(self, raw: Matrix) -> Matrix:
        """Map `raw`, any vectors of the language's original model, into the space."""
        if "map.npy" not in self.files:
            raise ClweError("this language's table was not mapped from word vectors, so it has no map to apply.")
        raw, mapping = np.asarray(raw, dtype=np.float32), self.files["map.npy"].astype(np.float32)
        if raw.shape[-1] != len(mapping) - 1:
            raise ClweError(
                f"raw must have {len(mapping) - 1} dimensions for this language's map, got {raw.shape[-1]}."
            )
        return apply_map(np.atleast_2d(raw), mapping).reshape(*raw.shape[:-1], -1)
