"""How well a text's words fit each language, by the frequency ranks in that language's table.

A word's weight is its Zipf frequency: the logarithm to base 10 of its count in a billion words.
"""

import math
import re
import tomllib
from bisect import bisect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

UNSPACED_LANGUAGES = ("ja", "ko", "zh")  # their tables hold other units than what stands between spaces

_CERTAIN_WEIGHT = 9.0  # a frequency of 1
_FIRST_RANK_WEIGHT = 8.0  # by Zipf's law, a word's frequency is about 0.1 over its rank
_RANK_OFFSET = 3  # Mandelbrot's correction for the first ranks
_MIN_KNOWN_WEIGHT = 3.0  # rank 100,000; a rarer word is as often a stray from another language
_UNKNOWN_WEIGHT = 1.5
_RELATIVE_WORD_WEIGHT = 10.0  # a relative's own word has to outweigh its strays in the neighbour's table
_BORROWING_COST = 0.05  # per word; with nothing typical of a relative, the text is in the neighbour itself
_BORROWED_UNKNOWN_GAIN = 0.5  # a word that no borrowed table knows may well be the relative's
_MAX_BORROWED_GAIN = 2.0  # per text, so that a neighbour's small table does not decide alone
_NO_TABLE_COST = 0.7  # per word, for a language with no table, against the best table
_EXPECTED_NO_TABLE_COST = 0.2  # the same for a language that the user names, if the identifier allows it
_NO_TABLE_WEIGHT = 3.5  # of a word that the best table lacks, in a language with no table

# The quick check of a stated language sums rough log odds that each word is from that language and not another.
_CHECKED_CHARACTERS = 64  # about ten words
_BAND_ENDS = (2000, 20_000)  # ranks
_BAND_LOG_ODDS = (0.7, 0.0, -1.0)
_UNKNOWN_LOG_ODDS = -2.5
_ENGLISH_RANK_RATIO = 20  # a word that is so much more frequent in English, such as "the", counts as unknown
_SUFFICIENT_LOG_ODDS = 1.7  # about three frequent words; the rest are not looked up
_MIN_DISTINCTIVE_LENGTH = 3  # shorter words are frequent in many languages, so they give half the support

_MAX_CACHED_WORDS = 50_000  # per cache, about 6 MB
_MAX_CACHED_WORD_LENGTH = 64

# Python's \w lacks combining marks, which are the vowels of Indic scripts.
WORD = re.compile(r"(?:[^\W\d_]++|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])++")
_NON_LINGUISTIC_PREFIXES = ("@", "#", "http", "www.")
_SERBIAN_TO_LATIN = str.maketrans(
    dict(zip("абвгдђежзијклмнопрстћуфхцчш", "abvgdđežzijklmnoprstćufhcčš", strict=True))
    | {"љ": "lj", "њ": "nj", "џ": "dž"}
)


class WordRanks(Protocol):
    """The frequency ranks of one language's words."""

    def get_rank(self, word: str) -> int | None:
        """Return the rank of the lowercase `word`, from 0; None if it is unknown."""

    def is_readable(self, word: str) -> bool:
        """Return whether the lowercase `word` is known, or is a misspelling or an inflection of a known one."""

    def is_foreign(self, word: str) -> bool:
        """Return whether the lowercase `word` is far more frequent in another language."""

    def segment(self, run: str) -> list[str]:
        """Split a `run` of Chinese, Japanese or Korean into words."""


@dataclass(frozen=True)
class Relative:
    """A language with no table, which is scored with the tables of its `neighbours`; see relatives.toml."""

    neighbours: list[str]
    typical_words: frozenset[str]
    absent_words: frozenset[str]


@cache
def load_relatives() -> dict[str, Relative]:
    """Return the entries of relatives.toml by language code."""
    entries = tomllib.loads(Path(__file__).with_name("relatives.toml").read_text(encoding="utf-8"))
    return {
        lang: Relative(entry["like"], frozenset(entry["own"].split()), frozenset(entry["lacks"].split()))
        for lang, entry in entries.items()
    }


class _WordCache(dict[str, float]):
    """A bounded memo of `compute`. A hit runs no Python code."""

    def __init__(self, compute: Callable[[str], float]) -> None:
        self._compute = compute

    def __missing__(self, word: str) -> float:
        if len(self) >= _MAX_CACHED_WORDS:
            self.clear()
        value = self._compute(word)
        if len(word) <= _MAX_CACHED_WORD_LENGTH:
            self[word] = value
        return value


class LanguageProfile:
    """The evidence of one language's `ranks`. `english_ranks` expose the English words that every table holds."""

    def __init__(self, ranks: WordRanks, english_ranks: WordRanks) -> None:
        self._ranks, self._english_ranks = ranks, english_ranks
        self.get_weight = _WordCache(self._compute_weight).__getitem__
        self._get_log_odds = _WordCache(self._compute_log_odds).__getitem__

    def is_typical(self, text: str) -> bool:
        """Return whether the first words of `text` are so frequent in this language that no detector is needed."""
        chunks = text[:_CHECKED_CHARACTERS].lower().split()
        if len(text) > _CHECKED_CHARACTERS and len(chunks) > 1:
            chunks.pop()  # it may be cut
        total = 0.0
        for log_odds in map(self._get_log_odds, chunks):
            if (total := total + log_odds) >= _SUFFICIENT_LOG_ODDS:
                return True
        return total > 0

    def has_all_words(self, words: Iterable[str]) -> bool:
        """Return whether all of the lowercase `words` are this language's own."""
        return all(self.get_weight(word) >= _MIN_KNOWN_WEIGHT and not self._ranks.is_foreign(word) for word in words)

    def can_read_any(self, words: Iterable[str]) -> bool:
        """Return whether a model would find a vector for any of the lowercase `words` in this language."""
        return any(map(self._ranks.is_readable, words))

    def segment_runs(self, runs: Iterable[str]) -> list[str]:
        """Split `runs` of Chinese or Japanese into this language's words."""
        return [word for run in runs for word in self._ranks.segment(run)]

    def score_segments(self, words: Iterable[str]) -> float:
        """Return the log probability, to base 10, of `words` from `segment_runs` under a unigram model."""
        total = 0.0
        for word in words:
            weight = self.get_weight(word)
            total += (weight - _CERTAIN_WEIGHT) * (len(word) if weight == _UNKNOWN_WEIGHT else 1)
        return total

    def _compute_weight(self, word: str) -> float:
        rank = self._ranks.get_rank(word)
        return _UNKNOWN_WEIGHT if rank is None else _FIRST_RANK_WEIGHT - math.log10(rank + _RANK_OFFSET)

    def _is_english(self, word: str, rank: int) -> bool:
        english_rank = self._english_ranks.get_rank(word)
        return english_rank is not None and rank > _ENGLISH_RANK_RATIO * (english_rank + _RANK_OFFSET)

    def _compute_log_odds(self, chunk: str) -> float:
        if not chunk.isalpha():
            words = [] if chunk.startswith(_NON_LINGUISTIC_PREFIXES) else WORD.findall(chunk)
            if words != [chunk]:
                return sum(map(self._get_log_odds, words))
        if (rank := self._ranks.get_rank(chunk)) is None or self._ranks.is_foreign(chunk):
            return _UNKNOWN_LOG_ODDS
        log_odds = _BAND_LOG_ODDS[bisect(_BAND_ENDS, rank)]
        if log_odds > 0 and self._is_english(chunk, rank):
            return _UNKNOWN_LOG_ODDS
        return log_odds if len(chunk) >= _MIN_DISTINCTIVE_LENGTH else min(log_odds, log_odds / 2)


def score_words(
    words: Sequence[str], languages: Collection[str], profiles: Mapping[str, LanguageProfile], expected: Collection[str]
) -> dict[str, float]:
    """Return the summed weight of the distinct lowercase `words` in each of `languages`. Only differences matter.

    A language that `profiles` lacks is scored against the best one that it has, and more leniently if `expected`.
    """
    scores = {lang: sum(map(profiles[lang].get_weight, words)) for lang in languages if lang in profiles}
    baseline = 0.0
    if scores:
        best = max(scores, key=scores.__getitem__)
        baseline = sum(max(weight, _NO_TABLE_WEIGHT) for weight in map(profiles[best].get_weight, words))
    for lang in languages:
        if lang in scores:
            continue
        if lang in load_relatives():
            scores[lang] = _score_relative(words, lang, profiles)
        else:
            scores[lang] = baseline - len(words) * (_EXPECTED_NO_TABLE_COST if lang in expected else _NO_TABLE_COST)
    return scores


def _score_relative(words: Sequence[str], lang: str, profiles: Mapping[str, LanguageProfile]) -> float:
    relative, total, unknown_count = load_relatives()[lang], 0.0, 0
    if lang == "sr":
        words = [word.translate(_SERBIAN_TO_LATIN) for word in words]
    for word in words:
        if word in relative.typical_words:
            total += _RELATIVE_WORD_WEIGHT
        elif word in relative.absent_words:
            total += _UNKNOWN_WEIGHT
        else:
            weight = max(profiles[neighbour].get_weight(word) for neighbour in relative.neighbours)
            total += weight
            unknown_count += weight < _MIN_KNOWN_WEIGHT
    gain = min(_BORROWED_UNKNOWN_GAIN * unknown_count, _MAX_BORROWED_GAIN)
    return total + gain - _BORROWING_COST * len(words)
