"""Splitting and deduplication in numpy, which avoids a Python string for every word of a large batch."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clwe_spacy.encoders.batch import concatenate_ranges

_SPACE = ord(" ")
_WINDOW_BYTES = 8  # read as one integer; a chunk is identified by its first two windows
_WINDOW_OF_SPACES = np.uint64(int.from_bytes(b" " * _WINDOW_BYTES))
_HEAD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd constants for multiplicative hashing
_TAIL_MULTIPLIER = np.uint64(0xC2B2AE3D27D4EB4F)

# Outside links and e-mail addresses, `text.tokenization` always separates an ASCII letter from these marks. Cutting
# there leaves a third fewer distinct chunks. A cut falls between two bytes whose flags in the tables share a bit.
_MARKS_AFTER_LETTER = b',.!?"():;'
_MARKS_BEFORE_LETTER = b',.!?"'
_LEFT_FLAGS = bytes(bytes([value]).isalpha() + 2 * (value in _MARKS_BEFORE_LETTER) for value in range(256))
_RIGHT_FLAGS = bytes((value in _MARKS_AFTER_LETTER) + 2 * bytes([value]).isalpha() for value in range(256))


class ChunkIndex(NamedTuple):
    """The chunks of text `i` are `[chunks[j] for j in indices[bounds[i] : bounds[i + 1]]]`."""

    chunks: list[str]
    indices: np.ndarray
    bounds: np.ndarray


def index_chunks(texts: Sequence[str]) -> ChunkIndex:
    """Split `texts` into chunks that can be tokenized independently. Most repeated chunks share one entry."""
    encoded_texts = [text.encode("utf-8", "surrogatepass") for text in texts]
    buffer = b" ".join([b"", *encoded_texts, b" " * _WINDOW_BYTES]).replace(b"\n", b" ")
    text_offsets = np.cumsum([0, *(len(text) + 1 for text in encoded_texts)])
    starts, lengths = _find_chunks(buffer, texts, text_offsets)

    representatives = _find_representatives(buffer, starts, lengths)
    [distinct] = (representatives == np.arange(len(starts))).nonzero()
    chunk_numbers = np.empty(len(starts), dtype=np.intp)
    chunk_numbers[distinct] = np.arange(len(distinct))
    padded_lengths = lengths[distinct] + 1
    chunk_bytes = np.frombuffer(buffer, dtype=np.uint8).take(concatenate_ranges(starts[distinct], padded_lengths))
    chunk_bytes[padded_lengths.cumsum() - 1] = _SPACE
    return ChunkIndex(
        chunks=chunk_bytes.tobytes().decode("utf-8", "surrogatepass").split(" ")[:-1],
        indices=chunk_numbers.take(representatives),
        bounds=starts.searchsorted(text_offsets, side="right"),
    )


def _find_chunks(buffer: bytes, texts: Sequence[str], text_offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and the length of each chunk of `buffer`, in which a space precedes each of `texts`."""
    left_flags = np.frombuffer(buffer.translate(_LEFT_FLAGS), dtype=np.uint8)
    right_flags = np.frombuffer(buffer.translate(_RIGHT_FLAGS), dtype=np.uint8)
    is_cut = (left_flags[:-1] & right_flags[1:]).astype(bool)
    for text, (start, end) in zip(texts, pairwise(text_offsets.tolist()), strict=True):
        if "@" in text or "://" in text or "www." in text:
            is_cut[start:end] = False
    is_visible = np.frombuffer(buffer, dtype=np.uint8) != _SPACE
    is_joined = is_visible[:-1] & is_visible[1:] & ~is_cut
    starts, ends = ((mask ^ is_joined).nonzero()[0] + 1 for mask in (is_visible[1:], is_visible[:-1]))
    return starts, ends - starts


def _find_representatives(buffer: bytes, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return for each chunk the index of an equal chunk, which is its own representative.

    The hash table resolves no collisions: a chunk that differs from its slot's occupant represents itself, as does one
    that is longer than two windows.
    """
    [long_indices] = (lengths > _WINDOW_BYTES).nonzero()
    heads, tails = _read_windows(buffer, starts, lengths), np.zeros(len(starts), dtype=np.uint64)
    tails[long_indices] = _read_windows(
        buffer, starts[long_indices] + _WINDOW_BYTES, lengths[long_indices] - _WINDOW_BYTES
    )
    [overlong_indices] = (lengths > 2 * _WINDOW_BYTES).nonzero()
    heads[overlong_indices], tails[overlong_indices] = 0, overlong_indices  # no other chunk has these values

    slot_bits = len(starts).bit_length() + 1
    hashes = ((heads ^ (heads >> np.uint64(32))) * _HEAD_MULTIPLIER + tails) * _TAIL_MULTIPLIER
    slots = (hashes >> np.uint64(64 - slot_bits)).view(np.intp)
    chunk_indices = np.arange(len(starts))
    occupants = np.empty(1 << slot_bits, dtype=np.int32)
    occupants[slots] = chunk_indices
    candidates = occupants.take(slots).astype(np.intp)
    return np.where((heads.take(candidates) == heads) & (tails.take(candidates) == tails), candidates, chunk_indices)


def _read_windows(buffer: bytes, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return an integer for the first window of each range. Only a space would give a zero byte, so none is padding."""
    windows = np.ndarray(len(buffer) - _WINDOW_BYTES + 1, dtype="<u8", buffer=buffer, strides=(1,))
    excess_bits = (np.maximum(_WINDOW_BYTES - lengths, 0) * 8).view(np.uint64)
    return (windows[starts] ^ _WINDOW_OF_SPACES) << excess_bits
