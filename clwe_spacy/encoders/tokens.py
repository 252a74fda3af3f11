"""Conversion of one language's texts to packed tokens, with a cache so that each word is analysed once."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, compress, count
from operator import not_
from zlib import crc32

from clwe_spacy.encoders.packed_tokens import (
    APPROXIMATED,
    EMOJI,
    KNOWN,
    MISSING,
    PLACEHOLDER_TOKEN,
    SYMBOL,
    TOKEN_DTYPE,
    pack_token,
)
from clwe_spacy.encoders.token_memo import Analyser, TokenMemo, join_groups
from clwe_spacy.encoders.word_ids import UNKNOWN_WORD_ID, WordIds
from clwe_spacy.text import negation
from clwe_spacy.text.emoji import get_emoji_gloss
from clwe_spacy.text.normalisation import remove_combining_accents
from clwe_spacy.text.segmentation import UNSPACED_RUN_PATTERN
from clwe_spacy.text.tokenization import split_chunk, split_words
from clwe_spacy.vectors.aligned import ALIAS_MATCH, EXACT_MATCH, NO_MATCH, REPAIRED_MATCH
from clwe_spacy.vectors.table import UNKNOWN_ROW

_KINDS_BY_MATCH = {EXACT_MATCH: KNOWN, ALIAS_MATCH: KNOWN, REPAIRED_MATCH: APPROXIMATED, NO_MATCH: MISSING}
_STEM_LENGTH = 5  # short, so that inflected forms share a stem. Stored lexical models depend on it
_WORD_JOINERS = re.compile("[-']")
_APOSTROPHES = re.compile("[’`´\x92]")
_SYMBOL_PREFIXES = ("@", "http", "www.")  # mentions and links have letters, but no language
_UNKNOWN_WORD_PREFIX = PLACEHOLDER_TOKEN[: TOKEN_DTYPE["id"].itemsize]


class TokenCache:
    """Tokenizes texts in `lang`. A chunk is a string between whitespace, and consists of words.

    Each level analyses all its new strings of a call together, which leaves little Python code to run for each word.
    Not thread-safe.
    """

    def __init__(self, word_ids: WordIds, lang: str) -> None:
        self._word_ids, self._lang, self._table = word_ids, lang, word_ids.space[lang]
        orthography = self._table.orthography
        self._has_phrases = orthography is not None and orthography.phrase_length > 1
        self._chunks, self._words, self._segments = TokenMemo(), TokenMemo(), TokenMemo()

    @property
    def estimated_bytes(self) -> int:
        return self._chunks.estimated_bytes + self._words.estimated_bytes + self._segments.estimated_bytes

    def encode_texts(self, texts: Sequence[str]) -> list[bytes]:
        """Return the packed tokens of each of `texts`."""
        if self._has_phrases:
            return self.encode_words(list(map(split_words, texts)))
        return self._chunks.join_chunks(texts, self._analyse_chunks)

    def encode_words(self, word_lists: Sequence[Sequence[str]]) -> list[bytes]:
        """Return the packed tokens of each of `word_lists`, which are tokenized already."""
        if self._has_phrases:
            word_lists = list(map(self._table.join_phrases, word_lists))
        return self._words.join(word_lists, self._analyse_words)

    def _analyse_chunks(self, chunks: list[str]) -> list[bytes]:
        return self._words.join(list(map(split_chunk, chunks)), self._analyse_words)

    def _analyse_words(self, words: list[str]) -> list[bytes]:
        if not UNSPACED_RUN_PATTERN.search("".join(words)):
            return self._analyse_segments(words)
        is_run = list(map(bool, map(UNSPACED_RUN_PATTERN.search, words)))
        return _dispatch(words, is_run, self._analyse_runs, self._analyse_segments)

    def _analyse_runs(self, runs: list[str]) -> list[bytes]:
        return self._segments.join(list(map(self._table.segment, runs)), self._analyse_segments)

    def _analyse_segments(self, words: list[str]) -> list[bytes]:
        return _dispatch(words, list(map(str.isalpha, words)), self._pack_words, self._analyse_irregular_words)

    def _analyse_irregular_words(self, words: list[str]) -> list[bytes]:
        """Analyse `words` that are not only letters. An emoji or an unknown hyphenated word yields several tokens."""
        spellings = [_APOSTROPHES.sub("'", " ".join(word.split())) for word in words]
        symbol_indices = [
            index
            for index, spelling in enumerate(spellings)
            if spelling.startswith(_SYMBOL_PREFIXES) or not any(map(str.isalpha, spelling))
        ]
        tokens, piece_lists = self._pack_words(spellings, symbol_indices), {}
        for index, spelling in enumerate(spellings):
            if not spelling:
                tokens[index] = b""
            elif gloss := get_emoji_gloss(spelling):
                tokens[index] = self._pack_emoji(spelling.lower(), gloss)
            elif tokens[index].startswith(_UNKNOWN_WORD_PREFIX):
                pieces = _WORD_JOINERS.split(spelling)
                if all(map(str.isalpha, pieces)):
                    piece_lists[index] = pieces
        if piece_lists:
            groups = list(piece_lists.values())
            joined_pieces = join_groups(self._pack_words(list(chain(*groups))), groups)
            for index, packed in zip(piece_lists, joined_pieces, strict=True):
                tokens[index] = packed
        return tokens

    def _pack_words(self, words: list[str], symbol_indices: Iterable[int] = ()) -> list[bytes]:
        """Return one token for each of `words`. Those at `symbol_indices` are symbols."""
        rows, matches = self._table.find_matches(words)
        lowercase_words, first_id = list(map(str.lower, words)), self._word_ids.first[self._lang]
        ids = [UNKNOWN_WORD_ID if row == UNKNOWN_ROW else first_id + row for row in rows]
        kinds = list(map(_KINDS_BY_MATCH.__getitem__, matches))
        for index in compress(count(), map(self._table.foreign.__contains__, lowercase_words)):
            kinds[index] = APPROXIMATED
        for index in symbol_indices:
            kinds[index] = SYMBOL
        roles = negation.get_roles(lowercase_words, self._lang)
        return list(map(pack_token, ids, _hash_stems(lowercase_words), kinds, roles, strict=True))

    def _pack_emoji(self, emoji: str, gloss: list[str]) -> bytes:
        """Return a token for each word of `gloss` that the English table has, or one unknown token."""
        ids = []
        if "en" in self._word_ids.space:
            rows = self._word_ids.space["en"].find_all(gloss, repair=False)
            ids = self._word_ids.convert_rows_to_ids("en", rows[rows != UNKNOWN_ROW]).tolist()
        [stem], role = _hash_stems([emoji]), negation.get_role(emoji, self._lang)
        return b"".join(pack_token(word_id, stem, EMOJI, role) for word_id in ids or [UNKNOWN_WORD_ID])


def _dispatch(words: list[str], flags: list[bool], analyse_flagged: Analyser, analyse_rest: Analyser) -> list[bytes]:
    """Return the tokens of `words` in their order, from one call of each analyser that has any words."""
    if all(flags) or not any(flags):
        return analyse_flagged(words) if flags[0] else analyse_rest(words)
    flagged = iter(analyse_flagged(list(compress(words, flags))))
    rest = iter(analyse_rest(list(compress(words, map(not_, flags)))))
    return [next(flagged) if flag else next(rest) for flag in flags]


def _hash_stems(words: list[str]) -> list[int]:
    """Return a hash of the unaccented first letters of each of the lower-case `words`, which have no line breaks."""
    unaccented_words = remove_combining_accents("\n".join(words)).split("\n")
    return [crc32(word[:_STEM_LENGTH].encode("utf-8", "replace")) for word in unaccented_words]
