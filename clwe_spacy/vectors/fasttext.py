"""Read fastText .bin models, whose character n-grams give a vector to any word (Bojanowski et al. 2017)."""

import gzip
import struct
from collections.abc import Sequence
from mmap import ACCESS_READ, mmap
from tempfile import TemporaryFile

import numpy as np

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.vectors.streams import check_decompressed_size, open_bytes
from clwe_spacy.vectors.table import Matrix

MAGIC = (793712314).to_bytes(4, "little")

# The sections of a file, in order. Each "x" is a byte that does not affect the vectors.
_SETTINGS_HEADER = struct.Struct("<4xi28xiiii12x")  # version, model type, buckets, minimum and maximum n-gram length
_DICTIONARY_HEADER = struct.Struct("<ii12xq")  # entries, words among them, n-grams left by pruning
_ENTRY_TRAILER_BYTES = 10  # after an entry's string: a NUL, its count and its type
_MATRIX_HEADER = struct.Struct("<?qq")  # whether it is quantised, rows, dimensions

_SUPPORTED_VERSIONS = (11, 12)
_SUPERVISED_MODEL_TYPE = 3  # in version 11 such a model has no n-grams, regardless of its settings
_MAX_NGRAM_LENGTH = 20  # fastText's default is 6; this bounds the work for one word
_END_OF_SENTENCE = "</s>"  # has no n-grams
_COPY_CHUNK_BYTES = 2**24

# The 32-bit FNV-1a hash. fastText sign-extends each byte.
_FNV_OFFSET = 2166136261
_FNV_PRIME = 16777619
_FNV_MASK = 2**32 - 1
_SIGN_EXTENDED_BYTES = [byte if byte < 128 else (byte - 256) & _FNV_MASK for byte in range(256)]


class FastText:
    """The model in the file `path`, which is memory-mapped, so only the rows of requested words are read."""

    def __init__(self, path: PathLike) -> None:
        self._path = path
        try:
            self._parse(_map_file(path))
        except ClweError:
            raise
        except (struct.error, ValueError, OverflowError) as error:
            raise ClweError("this fastText model is incomplete or unsupported. Use its .vec file.", path) from error
        self._rows = {word: row for row, word in enumerate(self.words)}
        if len(self._rows) < len(self.words):
            raise ClweError("this fastText model is damaged: it lists a word twice. Use its .vec file.", path)

    def _parse(self, data: mmap) -> None:
        version, model_type, self._bucket_count, self._min_n, self._max_n = _SETTINGS_HEADER.unpack_from(data)
        entry_count, word_count, pruned_count = _DICTIONARY_HEADER.unpack_from(data, _SETTINGS_HEADER.size)
        if data[: len(MAGIC)] != MAGIC or version not in _SUPPORTED_VERSIONS:
            raise ValueError("unsupported signature or version")
        if pruned_count >= 0 or self._max_n > _MAX_NGRAM_LENGTH:
            raise ValueError("unsupported n-gram settings")
        if not 0 < word_count <= entry_count <= limits.MAX_VECTOR_WORDS:
            raise ValueError("invalid dictionary size")
        if self._bucket_count <= 0 or (version, model_type) == (_SUPPORTED_VERSIONS[0], _SUPERVISED_MODEL_TYPE):
            self._max_n = 0
        entries, offset = [], _SETTINGS_HEADER.size + _DICTIONARY_HEADER.size
        for _ in range(entry_count):
            if (end := data.find(b"\0", offset)) < 0:
                raise ValueError("truncated dictionary")
            entries.append(data[offset:end].decode(errors="backslashreplace"))
            offset = end + _ENTRY_TRAILER_BYTES
        self.words = entries[:word_count]  # the remaining entries are a classifier's labels
        is_quantised, row_count, dimensions = _MATRIX_HEADER.unpack_from(data, offset)
        expected_row_count = word_count + max(self._bucket_count, 0)
        if is_quantised or row_count != expected_row_count or not 0 < dimensions <= limits.MAX_VECTOR_DIMENSIONS:
            raise ValueError("unsupported matrix")
        values = np.frombuffer(data, "<f4", row_count * dimensions, offset + _MATRIX_HEADER.size)
        self._matrix = values.reshape(row_count, dimensions)

    def compute_vectors(self, words: Sequence[str]) -> Matrix:
        """Return, for each of `words`, the mean of its n-gram rows and of its word row, if it has one."""
        vectors = np.zeros((len(words), self._matrix.shape[1]), dtype=np.float32)
        for vector, word in zip(vectors, words, strict=True):
            word_rows = [self._rows[word]] if word in self._rows else []
            if rows := word_rows + self._compute_ngram_rows(word):
                vector[:] = self._matrix[rows].sum(axis=0) / len(rows)
        if not np.isfinite(vectors).all():
            raise ClweError("this fastText model is damaged: it has NaN or infinite values.", self._path)
        return vectors

    def _compute_ngram_rows(self, word: str) -> list[int]:
        if word == _END_OF_SENTENCE:
            return []
        characters = [character.encode(errors="replace") for character in f"<{word}>"]
        rows = []
        for start in range(len(characters)):
            hash_value = _FNV_OFFSET
            for length, character in enumerate(characters[start : start + self._max_n], 1):
                for byte in character:
                    hash_value = (hash_value ^ _SIGN_EXTENDED_BYTES[byte]) * _FNV_PRIME & _FNV_MASK
                is_bracket = length == 1 and start in (0, len(characters) - 1)
                if length >= self._min_n and not is_bracket:
                    rows.append(len(self.words) + hash_value % self._bucket_count)
        return rows


def _map_file(path: PathLike) -> mmap:
    """Memory-map `path`. A gzipped file is decompressed into a temporary file, which lives as long as the mapping."""
    with open_bytes(path) as stream:
        if not isinstance(stream, gzip.GzipFile):
            return mmap(stream.fileno(), 0, access=ACCESS_READ)
        with TemporaryFile() as temporary_file:
            while temporary_file.write(stream.read(_COPY_CHUNK_BYTES)):
                check_decompressed_size(stream, path)
            temporary_file.flush()
            return mmap(temporary_file.fileno(), 0, access=ACCESS_READ)
