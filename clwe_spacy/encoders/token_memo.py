"""A memo of the packed tokens of strings, which analyses all new strings of a call together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count, islice, pairwise

import numpy as np

from clwe_spacy.encoders.batch import concatenate_ranges
from clwe_spacy.encoders.chunks import ChunkIndex, index_chunks
from clwe_spacy.encoders.packed_tokens import TOKEN_DTYPE
from clwe_spacy.encoders.threads import map_in_threads

_ENTRY_BYTES = 140  # of a memo's entry: its slots and the object headers, some of which entries share
_CHARACTER_BYTES = 3  # of a memoised string and its tokens, per character
_MIN_INDEXED_CHARACTERS = 100_000  # a smaller batch repeats too few chunks for `index_chunks` to pay off
_BLOCK_CHARACTERS = 1_100_000  # indexed by one thread; a smaller block shares fewer of its chunks

type Analyser = Callable[[list[str]], list[bytes]]  # returns the packed tokens of each string


class TokenMemo:
    """Packed tokens by string. The strings are numbered, so that a new one costs a single dictionary operation."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._tokens: list[bytes] = []
        self.estimated_bytes = 0

    def look_up(self, strings: Iterable[str], analyse: Analyser) -> list[bytes]:
        """Return the tokens of each of `strings`. One call of `analyse` computes those of all new strings."""
        numbers = list(map(self._numbers.__getitem__, strings))
        if new_count := len(self._numbers) - len(self._tokens):
            new_strings = list(islice(reversed(self._numbers), new_count))[::-1]
            self._tokens += analyse(new_strings)
            self.estimated_bytes += _ENTRY_BYTES * new_count + _CHARACTER_BYTES * sum(map(len, new_strings))
        return list(map(self._tokens.__getitem__, numbers))

    def join(self, string_lists: Sequence[Sequence[str]], analyse: Analyser) -> list[bytes]:
        """Return the concatenated tokens of each of `string_lists`."""
        return join_groups(self.look_up(chain.from_iterable(string_lists), analyse), string_lists)

    def join_chunks(self, texts: Sequence[str], analyse: Analyser) -> list[bytes]:
        """Return the concatenated tokens of the chunks of each of `texts`. A large batch is split in numpy."""
        if (character_count := sum(map(len, texts))) < _MIN_INDEXED_CHARACTERS:
            return self.join(list(map(str.split, texts)), analyse)
        step = len(texts) // (character_count // _BLOCK_CHARACTERS + 1) + 1
        indexes = map_in_threads(index_chunks, [texts[start : start + step] for start in range(0, len(texts), step)])
        packed_chunks = iter(self.look_up(chain.from_iterable(index.chunks for index in indexes), analyse))
        blocks = [(index, list(islice(packed_chunks, len(index.chunks)))) for index in indexes]
        return list(chain.from_iterable(map_in_threads(lambda block: _expand_chunks(*block), blocks)))


def join_groups(tokens: list[bytes], groups: Iterable[Sequence[str]]) -> list[bytes]:
    """Concatenate consecutive `tokens`, as many as each of `groups` has strings."""
    remaining = iter(tokens)
    return [next(remaining) if size == 1 else b"".join(islice(remaining, size)) for size in map(len, groups)]


def _expand_chunks(index: ChunkIndex, packed_chunks: list[bytes]) -> list[bytes]:
    """Return the packed tokens of each text of `index`. `packed_chunks` has those of each of `index.chunks`."""
    chunk_lengths = np.fromiter(map(len, packed_chunks), np.intp, len(packed_chunks)) // TOKEN_DTYPE.itemsize
    chunk_starts, lengths = chunk_lengths.cumsum() - chunk_lengths, chunk_lengths.take(index.indices)
    tokens = np.frombuffer(b"".join(packed_chunks), dtype=f"V{TOKEN_DTYPE.itemsize}")
    packed = tokens.take(concatenate_ranges(chunk_starts.take(index.indices), lengths)).tobytes()
    offsets = np.append(0, lengths.cumsum()).take(index.bounds) * TOKEN_DTYPE.itemsize
    return [packed[start:end] for start, end in pairwise(offsets.tolist())]
