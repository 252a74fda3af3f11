"""The tokens of `tokenization` in the form that word lists are matched against, with their character offsets."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import accumulate, chain, count
from operator import add

from clwe_spacy.text.normalisation import fold_script_variants
from clwe_spacy.text.tokenization import find_word_spans, split_chunk

Segmenter = Callable[[str], list[str]]  # splits a run of Chinese, Japanese or Korean characters into words
TokenSpan = tuple[str, int, int]  # normalised token, start offset, end offset

_SPELLING_VARIANTS = str.maketrans({**dict.fromkeys("’`´\x92", "'"), "œ": "oe", "ß": "ss", "\ufe0f": ""})
_INNER_HYPHEN_PATTERN = re.compile(r"(?<=[^\W\d_])-(?=[^\W\d_])")
_LINE_BREAK_PATTERN = re.compile(r"[\n\r]+")
_HYPHEN_OR_LINE_BREAK_PATTERN = re.compile(r"[-\n\r]")
_SKIN_TONE_PATTERN = re.compile("(?<=.)[\U0001f3fb-\U0001f3ff]")
_REPEATED_MOUTH_PATTERN = re.compile(r"(?<=[:;=])('?-?[()dp])(?:(?<=\))\)+|(?<=\()\(+|(?<=d)d+)$")
_MAX_CACHED_CHUNKS = 200_000  # about 40 MB
_MAX_CACHED_CHUNK_LENGTH = 40  # characters; longer chunks rarely repeat, and would make the cache size unbounded


@lru_cache(maxsize=2**16)
def normalize_token(token: str) -> str:
    """Return the form in which `token` is compared: `Don’t` becomes `don't`, and `:(((` becomes `:(`."""
    word = fold_script_variants(unicodedata.normalize("NFC", token).lower().translate(_SPELLING_VARIANTS))
    if word.isalpha():
        return word
    if word.startswith("..") and not word.strip("."):
        return "…"
    return _REPEATED_MOUTH_PATTERN.sub(r"\1", _SKIN_TONE_PATTERN.sub("", word))


class Tokenizer(dict[str, tuple[str, ...]]):
    """Applies `split_words`, then splits hyphenated words and adds a token for each line break.

    As a dict, it caches the normalised tokens of each space-delimited chunk.
    """

    def __init__(self, segmenter: Segmenter | None = None) -> None:
        self._segmenter = segmenter

    def tokenize(self, text: str) -> TokenizedText:
        return TokenizedText(text, self)

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if self._segmenter or _HYPHEN_OR_LINE_BREAK_PATTERN.search(chunk):
            words = tuple(word for word, _, _ in self.find_token_spans(chunk))
        else:
            words = tuple(map(normalize_token, split_chunk(chunk)))
        if len(chunk) <= _MAX_CACHED_CHUNK_LENGTH:
            if len(self) >= _MAX_CACHED_CHUNKS:
                self.clear()
            self[chunk] = words
        return words

    def find_token_spans(self, chunk: str) -> list[TokenSpan]:
        """Return each normalised token of `chunk` with its offsets."""
        spans: list[TokenSpan] = []
        for start, end in find_word_spans(_INNER_HYPHEN_PATTERN.sub(" ", chunk) if "-" in chunk else chunk):
            if self._segmenter:
                spans += _align_segments(self._segmenter(chunk[start:end]), start, end)
            else:
                spans.append((normalize_token(chunk[start:end]), start, end))
        if "\n" in chunk or "\r" in chunk:
            spans += [("\n", *match.span()) for match in _LINE_BREAK_PATTERN.finditer(chunk)]
            spans.sort(key=lambda span: span[1])
        return spans


def _align_segments(words: list[str], start: int, end: int) -> list[TokenSpan]:
    """Distribute `words` over `start:end` in proportion to their lengths, which normalisation may have changed."""
    bounds = list(accumulate(map(len, words), initial=0))
    offsets = [start + bound * (end - start) // bounds[-1] for bound in bounds]
    return list(zip(map(normalize_token, words), offsets, offsets[1:], strict=False))


class TokenizedText:
    """A text and its normalised tokens, `words`. Character offsets are computed on demand."""

    def __init__(self, text: str, tokenizer: Tokenizer) -> None:
        self.text, self.tokenizer, self._chunks = text, tokenizer, text.split(" ")
        self._words_by_chunk = list(map(tokenizer.__getitem__, self._chunks))
        self.words = list(chain.from_iterable(self._words_by_chunk))
        self._spans_by_chunk: dict[int, list[TokenSpan]] = {}

    @cached_property
    def _first_token_indices(self) -> list[int]:
        return list(accumulate(map(len, self._words_by_chunk), initial=0))

    @cached_property
    def _chunk_offsets(self) -> list[int]:
        return list(map(add, accumulate(map(len, self._chunks), initial=0), count()))  # count() adds the spaces

    def get_offsets(self, index: int) -> tuple[int, int]:
        """Return the start and end character offsets of the token at `index`."""
        chunk_index = bisect_right(self._first_token_indices, index) - 1
        chunk, offset = self._chunks[chunk_index], self._chunk_offsets[chunk_index]
        if len(self._words_by_chunk[chunk_index]) == 1 and chunk.isalpha():
            return offset, offset + len(chunk)
        if chunk_index not in self._spans_by_chunk:
            self._spans_by_chunk[chunk_index] = self.tokenizer.find_token_spans(chunk)
        _, start, end = self._spans_by_chunk[chunk_index][index - self._first_token_indices[chunk_index]]
        return offset + start, offset + end

    def get_char_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the character offsets of the tokens `start:end`, or (0, 0) if that range is empty."""
        if start >= end:
            return 0, 0
        first = self.get_offsets(start)
        return first if end == start + 1 else (first[0], self.get_offsets(end - 1)[1])

    def get_text(self, start: int, end: int) -> str:
        """Return the original text of the tokens `start:end`."""
        return self.text[slice(*self.get_char_range(start, end))]

    def find_token_range(self, start_char: int, end_char: int) -> tuple[int, int]:
        """Return the start and end index of the tokens that overlap `text[start_char:end_char]`."""
        indices = range(len(self.words))
        low, high = self._get_chunk_token_range(start_char)[0], self._get_chunk_token_range(end_char)[1]
        start = bisect_right(indices, start_char, low, high, key=lambda index: self.get_offsets(index)[1])
        return start, bisect_left(indices, end_char, start, high, key=lambda index: self.get_offsets(index)[0])

    def _get_chunk_token_range(self, offset: int) -> tuple[int, int]:
        chunk_index = max(bisect_right(self._chunk_offsets, offset, hi=len(self._chunks)) - 1, 0)
        return self._first_token_indices[chunk_index], self._first_token_indices[chunk_index + 1]
