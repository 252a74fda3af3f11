"""Word segmentation of Chinese, Japanese and Korean under a unigram model.

Chinese and Japanese have no spaces between words. Korean attaches particles and endings to a word, and the same
algorithm separates them.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable

_HAN = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_KANA = "\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"
_HANGUL = "\u1100-\u11ff\u3131-\u318e\uac00-\ud7a3"
UNSPACED_RUN_PATTERN = re.compile(f"([{_HAN}{_KANA}{_HANGUL}]+)")
_MAX_WORD_LENGTH = 16  # characters; keeps the time linear in the length of a run
_UNKNOWN_COST = 30.0  # of a character that starts no word; twice that of the rarest word

# Returns the known words that a string starts with, each with its cost: the negative logarithm of its frequency.
type PrefixFinder = Callable[[str], Iterable[tuple[str, float]]]


def segment(run: str, find_prefixes: PrefixFinder) -> list[str]:
    """Return the words of `run`. Letters of other scripts stay together, as do characters that start no word.

    >>> costs = {"猫": 9.0, "が": 3.0, "好": 9.0, "好き": 7.0}
    >>> segment("Tomは猫が好き", lambda text: [item for item in costs.items() if text.startswith(item[0])])
    ['Tom', 'は', '猫', 'が', '好き']
    """
    words: list[str] = []
    for index, piece in enumerate(UNSPACED_RUN_PATTERN.split(run)):
        if index % 2:  # NFKC composes decomposed syllables and widens half-width kana
            words += _find_cheapest_split(unicodedata.normalize("NFKC", piece), find_prefixes)
        elif piece:
            words.append(piece)
    return words


def _find_cheapest_split(text: str, find_prefixes: PrefixFinder) -> list[str]:
    """Run the Viterbi algorithm backwards. `first_words[i]` starts the best split of `text[i:]`; "" if unknown."""
    costs, first_words = [0.0] * (len(text) + 1), [""] * len(text)
    for start in reversed(range(len(text))):
        best_cost = costs[start + 1] + _UNKNOWN_COST
        for word, word_cost in find_prefixes(text[start : start + _MAX_WORD_LENGTH]):
            if word and (cost := word_cost + costs[start + len(word)]) < best_cost:
                best_cost, first_words[start] = cost, word
        costs[start] = best_cost
    words, start = [], 0
    while start < len(text):
        end = start + (len(first_words[start]) or 1)
        while not first_words[start] and end < len(text) and not first_words[end]:
            end += 1
        words.append(text[start:end])
        start = end
    return words
