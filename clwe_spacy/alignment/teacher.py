"""The teacher: a multilingual sentence encoder whose vectors of single words identify translations."""

import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from clwe_spacy.core.errors import log
from clwe_spacy.encoders.word_encoder import WordEncoder
from clwe_spacy.vectors.table import Matrix

_CHUNK_WORDS = 1000  # encoded between two progress messages and cache writes


class Teacher:
    """Encodes each word once with the model `name`. With `cache_directory`, the vectors also persist between runs."""

    def __init__(self, name: str, cache_directory: Path | None = None) -> None:
        self.name = name
        self._directory = cache_directory and cache_directory / name.replace("/", "--")
        self.cached_vectors: dict[str, np.ndarray] = {}
        for path in sorted(self._directory.glob("*.npz")) if self._directory else ():
            with np.load(path) as chunk:
                self.cached_vectors.update(zip(chunk["words"].tolist(), chunk["vectors"], strict=True))

    @cached_property
    def _encoder(self) -> WordEncoder:
        return WordEncoder(self.name)

    def encode(self, words: Sequence[str]) -> Matrix:
        """Return a unit vector for each of `words`."""
        new_words = [word for word in dict.fromkeys(words) if word not in self.cached_vectors]
        for start in range(0, len(new_words), _CHUNK_WORDS):
            chunk = new_words[start : start + _CHUNK_WORDS]
            vectors = self._encoder.encode(chunk).astype(np.float16)
            self.cached_vectors.update(zip(chunk, vectors, strict=True))
            self._write_chunk(chunk, vectors)
            log.info("encoded %d of %d words", start + len(chunk), len(new_words))
        return np.array([self.cached_vectors[word] for word in words], dtype=np.float32)

    def _write_chunk(self, words: list[str], vectors: np.ndarray) -> None:
        if self._directory is None:
            return
        self._directory.mkdir(parents=True, exist_ok=True)
        temporary_path = self._directory / f"{time.time_ns()}.tmp"
        with temporary_path.open("wb") as file:
            np.savez(file, words=words, vectors=vectors)
        temporary_path.rename(temporary_path.with_suffix(".npz"))
