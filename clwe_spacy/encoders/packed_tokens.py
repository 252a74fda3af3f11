"""Tokens packed into bytes, so that those of a text are one `join` of those of its chunks."""

import struct

import numpy as np

from clwe_spacy.encoders.word_ids import UNKNOWN_WORD_ID
from clwe_spacy.text import negation

TOKEN_DTYPE = np.dtype([("id", "<i4"), ("stem", "<u4"), ("kind", "u1", 3), ("role", "u1")])
pack_token = struct.Struct("<iI3sB").pack
_KIND_OFFSET = 8  # in bytes

# A token's kind is three flags: is a word; is a known word of the language; is readable by a model.
SYMBOL = bytes([0, 0, 0])  # punctuation, a number, a mention or a link
EMOJI = bytes([0, 0, 1])
KNOWN = bytes([1, 1, 1])
APPROXIMATED = bytes([1, 0, 1])  # repaired, or far more frequent in another language
MISSING = bytes([1, 0, 0])

PLACEHOLDER_TOKEN = pack_token(UNKNOWN_WORD_ID, 0, SYMBOL, negation.PLAIN)  # for a text without tokens


def count_tokens(packed: bytes) -> tuple[int, int, int, int]:
    """Return the number of tokens in `packed`, and how many are words, known words and readable."""
    size = TOKEN_DTYPE.itemsize
    return (
        len(packed) // size,
        packed[_KIND_OFFSET::size].count(1),
        packed[_KIND_OFFSET + 1 :: size].count(1),
        packed[_KIND_OFFSET + 2 :: size].count(1),
    )
