"""The input of the courtesy tagger: for each token, its word's id, its shape and its width."""

import re
import struct
from collections.abc import Iterator
from enum import IntEnum, auto
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from clwe_spacy.text.normalisation import fold_script_variants, strip_accents
from clwe_spacy.text.segmentation import UNSPACED_RUN_PATTERN
from clwe_spacy.text.tokenization import find_word_spans

if TYPE_CHECKING:
    from marisa_trie import Trie

UNKNOWN_WORD_ID = 0  # a listed word's id is its id in the trie plus 1
_MIN_STEM_CHARACTERS = 5  # an unlisted word has the id of its longest listed prefix, if that is at least this long
_MAX_CACHED_CHUNKS = 20_000  # a few megabytes


class Shape(IntEnum):
    """The typographic class of a token. The bundled weights depend on the values."""

    LOWERCASE = 0
    CAPITALISED = auto()
    UPPERCASE = auto()
    CASELESS = auto()
    NUMBER = auto()
    LINK = auto()  # or a mail address
    SYMBOL = auto()
    COMMA = auto()  # this shape and all below end a clause
    FULL_STOP = auto()  # this shape and all below end a sentence
    QUESTION_MARK = auto()
    EXCLAMATION_MARK = auto()
    COLON = auto()
    DASH = auto()
    LINE_BREAK = auto()
    BLANK_LINE = auto()
    TEXT_BOUNDARY = auto()


_PUNCTUATION = {
    Shape.COMMA: ",;،؛，、；",
    Shape.FULL_STOP: ".…。۔।",
    Shape.QUESTION_MARK: "?؟？",
    Shape.EXCLAMATION_MARK: "!！",
    Shape.COLON: ":：",
    Shape.DASH: "-–—|/_•·",
}
_SHAPES_BY_CHARACTER = {character: shape for shape, characters in _PUNCTUATION.items() for character in characters}
_CHUNK = re.compile(r"\S++[^\S\n]*+|\s++")
_pack_token = struct.Struct("3i").pack
_BOUNDARY_TOKEN = _pack_token(UNKNOWN_WORD_ID, Shape.TEXT_BOUNDARY, 0)


def normalize_word(word: str) -> str:
    """Return the form in which `word` is listed: in lower case, and without the marks that people leave out."""
    if word.isascii():
        return word.lower()
    word = word.encode(errors="replace").decode()  # the trie rejects surrogates
    return word if UNSPACED_RUN_PATTERN.match(word) else strip_accents(fold_script_variants(word.lower()))


def _classify_shape(token: str) -> Shape:
    if token[0].isdigit():
        return Shape.NUMBER
    if not token[0].isalpha() and not token[-1].isalpha():
        return _SHAPES_BY_CHARACTER.get(token[-1], Shape.SYMBOL)
    if "@" in token or "." in token:
        return Shape.LINK
    if token.islower():
        return Shape.LOWERCASE
    if token == token.lower():
        return Shape.CASELESS
    return Shape.UPPERCASE if token.isupper() and len(token) > 1 else Shape.CAPITALISED


class TokenEncoder:
    """Encodes texts of any language. `words` has the normalised words of all languages."""

    def __init__(self, words: Trie) -> None:
        self._words = words
        self._encode_cached_chunk = lru_cache(_MAX_CACHED_CHUNKS)(self._encode_chunk)

    def encode_text(self, text: str) -> np.ndarray:
        """Return three rows: word ids, shapes and widths. The first and the last token mark the ends of `text`.

        A token's width is the number of characters up to the next token, so the widths sum to `len(text)`.
        """
        packed = b"".join([_BOUNDARY_TOKEN, *map(self._encode_cached_chunk, _CHUNK.findall(text)), _BOUNDARY_TOKEN])
        return np.frombuffer(packed, dtype=np.int32).reshape(-1, 3).T

    def _encode_chunk(self, chunk: str) -> bytes:
        """Return the packed tokens of `chunk`, which is white space, or other characters with trailing spaces."""
        if (word := chunk.rstrip()).isalpha() and not UNSPACED_RUN_PATTERN.search(word):  # the most frequent case
            return _pack_token(self._find_word_id(word), _classify_shape(word), len(chunk))
        if word[-1:] in (",", ".") and word[:-1].isalpha():  # the next most frequent, and both parts are often cached
            return self._encode_cached_chunk(word[:-1]) + self._encode_cached_chunk(chunk[len(word) - 1 :])
        if not (tokens := list(self._split_chunk(chunk))):
            shape = Shape.BLANK_LINE if chunk.count("\n") > 1 else Shape.LINE_BREAK
            return _pack_token(UNKNOWN_WORD_ID, shape, len(chunk))
        bounds = pairwise([0, *(start for start, _ in tokens[1:]), len(chunk)])
        return b"".join(
            _pack_token(self._find_word_id(token), _classify_shape(token), end - start)
            for (_, token), (start, end) in zip(tokens, bounds, strict=True)
        )

    def _split_chunk(self, chunk: str) -> Iterator[tuple[int, str]]:
        """Yield the offset and the text of each token. Unspaced scripts are split into their longest listed words."""
        for start, end in find_word_spans(chunk):
            while start < end:
                token = chunk[start:end]
                if run := UNSPACED_RUN_PATTERN.search(token):
                    token = token[: run.start()] or max(self._words.prefixes(run[0]), key=len, default=token[0])
                yield start, token
                start += len(token)

    def _find_word_id(self, token: str) -> int:
        word = normalize_word(token)
        if (trie_id := self._words.get(word)) is not None:
            return trie_id + 1
        stem = max(self._words.prefixes(word), key=len, default="")
        return self._words[stem] + 1 if len(stem) >= _MIN_STEM_CHARACTERS else UNKNOWN_WORD_ID
