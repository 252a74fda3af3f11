"""Word frequency ranks from wordfreq. Alignment starts from frequent words, so tables must be in frequency order."""

from itertools import islice

import numpy as np
import wordfreq

from clwe_spacy.core import limits
from clwe_spacy.core.errors import log
from clwe_spacy.vectors.table import UNKNOWN_ROW, Vectors, Vocabulary

_PROBE_WORD_COUNT = 3000  # frequent words whose rows show whether a table is in frequency order
_MIN_PROBE_MATCHES = 100  # with fewer, the rank correlation is noise
_MIN_RANK_CORRELATION = 0.3  # of an ordered table with wordfreq's list; an alphabetical table has about 0
_MAX_RANK = 20_000  # assigned to a word that names none of the first this many rows
_FOREIGN_CANDIDATE_COUNT = 300  # most frequent words of each other language, which occur in any web corpus
_MIN_FOREIGN_RANK_RATIO = 25  # of a foreign word's rank in this table to its rank in its source language
_RANK_OFFSET = 50  # added to the source rank, since the first ranks differ by chance
_WORDFREQ_CODES = {"hr": "sh", "bs": "sh", "sr": "sh", "tl": "fil"}  # where they differ from spaCy's
_FOREIGN_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "pl", "sv", "tr")


def list_frequent_words(lang: str, count: int, wordlist: str = "best") -> list[str]:
    """Return the `count` most frequent words of `lang` in lowercase; an empty list if wordfreq lacks the language."""
    lang = _WORDFREQ_CODES.get(lang, lang)
    if lang not in wordfreq.available_languages(wordlist):
        return []
    words = islice(wordfreq.iter_wordlist(lang, wordlist), count)
    return [word.upper().lower() if word.endswith("σ") else word for word in words]  # restores the final sigma


def find_frequent_rows(vocabulary: Vocabulary, lang: str, count: int) -> list[int]:
    """Return the distinct rows in `vocabulary` of the `count` most frequent words of `lang`, in frequency order."""
    rows = map(vocabulary.find, list_frequent_words(lang, count, "small"))
    return list(dict.fromkeys(row for row in rows if row != UNKNOWN_ROW))


def _is_unordered(vocabulary: Vocabulary, lang: str) -> bool:
    """Return whether `vocabulary` has the frequent words of `lang`, but in an order unrelated to their frequency."""
    rows = np.array(find_frequent_rows(vocabulary, lang, _PROBE_WORD_COUNT))
    if len(rows) < min(_PROBE_WORD_COUNT, len(vocabulary)) / 2 or len(rows) < _MIN_PROBE_MATCHES:
        return False
    return bool(np.corrcoef(rows.argsort().argsort(), np.arange(len(rows)))[0, 1] < _MIN_RANK_CORRELATION)


def sort_by_frequency(vectors: Vectors, lang: str) -> Vectors:
    """If `vectors` are not in frequency order, sort them by wordfreq, and name each row by its most frequent word."""
    vocabulary = vectors.vocabulary
    if not _is_unordered(vocabulary, lang):
        return vectors
    log.info("%s: the table is not in frequency order; sorting it by wordfreq's list", lang)
    rows, words = vocabulary.index, list(vocabulary.words)
    names: dict[int, str] = {}
    ranked_rows = {}
    for word in list_frequent_words(lang, limits.MAX_VECTOR_WORDS):
        for form in (word, word.capitalize()):
            if form in rows:
                names.setdefault(rows[form], form)
                ranked_rows[form] = rows[form]
                break
    for row, name in names.items():
        words[row] = name
    aliases = {word: row for word, row in (ranked_rows | rows).items() if words[row] != word}
    order = [*names, *(row for row in range(len(words)) if row not in names)]
    return Vectors(Vocabulary(words, aliases), vectors.matrix).take(np.array(order))


def find_foreign_words(vocabulary: Vocabulary, lang: str) -> list[str]:
    """Return the words of `vocabulary` that are frequent in another language and rare in `lang`."""
    ranks = Vocabulary(vocabulary.words[:_MAX_RANK]).lowercase_rows
    foreign_words = {
        word
        for foreign_lang in _FOREIGN_LANGUAGES
        if foreign_lang != lang
        for foreign_rank, word in enumerate(list_frequent_words(foreign_lang, _FOREIGN_CANDIDATE_COUNT, "small"))
        if word.isalpha()
        and vocabulary.find(word) != UNKNOWN_ROW
        and ranks.get(word, _MAX_RANK) > _MIN_FOREIGN_RANK_RATIO * (foreign_rank + _RANK_OFFSET)
    }
    return sorted(foreign_words)
