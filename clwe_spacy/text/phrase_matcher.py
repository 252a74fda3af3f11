"""Matching of word-list entries against normalised tokens."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, count

from clwe_spacy.text.token_offsets import Tokenizer

Phrase = tuple[str, ...]


class PhraseMatcher[T]:
    """Finds non-overlapping phrases from left to right, preferring the longest."""

    def __init__(self, values: Mapping[Phrase, T]) -> None:
        self._index: dict[str, dict[int, dict[Phrase, T]]] = {}  # by first token, then by decreasing length
        for phrase in sorted(filter(None, values), key=len, reverse=True):
            self._index.setdefault(phrase[0], {}).setdefault(len(phrase), {})[phrase] = values[phrase]

    def find_matches(self, words: Sequence[str]) -> list[tuple[int, int, T]]:
        """Return the start index, end index and value of each phrase in `words`."""
        matches, index, end = [], self._index, 0
        for start in compress(count(), map(index.__contains__, words)):
            if start >= end:
                for length, phrases in index[words[start]].items():
                    if (phrase := tuple(words[start : start + length])) in phrases:
                        end = start + length
                        matches.append((start, end, phrases[phrase]))
                        break
        return matches


def tokenize_keys[T](entries: Iterable[tuple[str, T]], tokenizer: Tokenizer) -> dict[Phrase, T]:
    """Return the values of `entries`, keyed by the tokens of their texts."""
    values = {}
    for text, value in entries:
        if text.isalpha():
            values[tokenizer[text]] = value
        # A final elision ("manque d'") is one token only if a word follows it.
        elif text.endswith(("'", "’")) and (words := tokenizer.tokenize(text + "a").words)[-1] == "a":
            values[tuple(words[:-1])] = value
        else:
            values[tuple(tokenizer.tokenize(text).words)] = value
    return values
