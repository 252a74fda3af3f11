"""Determines who laughs, from a laughter mark such as `[rire de B]`, `[rire général]` or `[audience laughs]`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from clwe_spacy.records.utterance import AUDIENCE
from parsers.transcripts.descriptions import has_listed_word, is_listed

_TOKEN = re.compile(r"[^\W_]+")
_MAX_CASE_SENSITIVE_LENGTH = 2  # characters; the speaker `A` must not match the article in [a laugh]
_MAX_SHARED_LAUGH_SPEAKERS = 20  # in a larger group, a general laugh counts once, as the audience's


class LaugherResolver:
    """Resolves the laughter marks of one dialogue, whose named speakers are `speakers`."""

    def __init__(self, speakers: Sequence[str]) -> None:
        self._speakers = speakers
        candidates = defaultdict(set)
        for speaker in speakers:
            for token in _split_tokens(speaker):
                candidates[token].add(speaker)
        # A token that several names share, or that is a laughter word, identifies nobody.
        self._speakers_by_token = {
            token: min(names)
            for token, names in candidates.items()
            if len(names) == 1 and not is_listed(token, "words")
        }

    def find_laughers(self, mark: str, *, is_speech: bool) -> list[str | None]:
        """Return the speakers to whom `mark` attributes a laugh, or [] if it is the current speaker's.

        In a dialogue without named speakers, a laugh is the audience's, unless it `is_speech` that was laughed.
        """
        if not self._speakers:
            return [] if is_speech else [AUDIENCE]
        tokens = _split_tokens(mark)
        names: list[str | None] = []
        for token in tokens if len(tokens) > 1 else ():
            if is_listed(token, "targets"):
                break
            if token in self._speakers_by_token:
                names.append(self._speakers_by_token[token])
        if names:
            return list(dict.fromkeys(names))
        if has_listed_word(mark, "audience"):
            return [AUDIENCE]
        if has_listed_word(mark, "everyone"):
            return list(self._speakers) if 1 < len(self._speakers) <= _MAX_SHARED_LAUGH_SPEAKERS else [AUDIENCE]
        return []


def _split_tokens(text: str) -> list[str]:
    return [token if len(token) <= _MAX_CASE_SENSITIVE_LENGTH else token.casefold() for token in _TOKEN.findall(text)]
