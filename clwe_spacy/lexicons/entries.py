"""Conversion between a lexicon's words and a vector table's rows, shared by `carry` and `grow`."""

from collections.abc import Iterable, Mapping
from itertools import compress
from pathlib import Path

import numpy as np

from clwe_spacy.core.errors import ClweError
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.text.token_offsets import normalize_token
from clwe_spacy.vectors.aligned import EXACT_MATCH, FREQUENT_WORD_COUNT, AlignedTable
from clwe_spacy.vectors.table import UNKNOWN_ROW, Matrix
from labelling_rules.sentiment.lexicon import UNSTATED_LANGUAGE, Lexicon, Scores
from labelling_rules.sentiment.shifters import ROLES, Shifters

WordEntries = dict[str, tuple[float, str]]  # score and origin by word
RowEntries = dict[int, tuple[float, str]]  # score and source word by table row

MAX_CANDIDATE_ROWS = 50_000  # rarer words have unreliable vectors
_MIN_STEM_LENGTH = 4  # characters; `inert` is not the negation of `ert`


def select_language(lexicon: Lexicon, lang: str | None, parameter: str) -> str:
    """Return `lang`, or else the only language of `lexicon`. `parameter` names the argument in the error."""
    if lang:
        return normalize_language_code(lang)
    if len(lexicon.scores) > 1 or UNSTATED_LANGUAGE in lexicon.scores:
        raise ClweError(f"{parameter} is required unless the lexicon states exactly one language.")
    return next(iter(lexicon.scores))


def find_unknown_words(scores: Scores, table: AlignedTable) -> list[str]:
    return list(compress(scores, table.find_all(list(scores), repair=False) == UNKNOWN_ROW))


def is_row_word(word: str, row: int, table: AlignedTable) -> bool:
    """Return whether `row` has the vector of `word` itself, not of a more frequent neighbour."""
    return normalize_token(table.words[row]) == normalize_token(word)


def index_entries_by_row(scores: Scores, table: AlignedTable) -> RowEntries:
    """Return the non-zero entries by row. A row's own word takes precedence over its aliases."""
    entries: RowEntries = {}
    for (word, score), row in zip(scores.items(), table.find_all(list(scores), repair=False).tolist(), strict=True):
        if score and row != UNKNOWN_ROW and (row not in entries or is_row_word(word, row, table)):
            entries[row] = (score, word)
    return entries


def fit_polarity_axis(entries: RowEntries, table: AlignedTable) -> Matrix:
    """Fit a ridge regression from vectors to scores, with the table's frequent words as examples of score 0.

    Antonyms are near neighbours, but differ along this axis. The entries' mean absolute projection is 1.
    """
    vectors, background = table.matrix[list(entries)], table.matrix[:FREQUENT_WORD_COUNT]
    scores = np.array([score for score, _ in entries.values()], dtype=np.float32)
    if scores.min() < 0 < scores.max():  # balance the two classes
        positive_share = np.mean(scores > 0)
        weights = np.where(scores > 0, 0.5 / positive_share, 0.5 / (1 - positive_share)).astype(np.float32)
    else:
        weights = np.ones_like(scores)
    gram = (vectors.T * weights) @ vectors + background.T @ background * (len(vectors) / len(background))
    axis = np.linalg.solve(gram + np.eye(len(gram)), (vectors.T * weights) @ scores).astype(np.float32)
    return axis / np.abs(vectors @ axis).mean()


def expand_rows_to_words(row_entries: RowEntries, table: AlignedTable, lang: str, shifters: Shifters) -> WordEntries:
    """Return an entry for each row's word and aliases, except for shifters and foreign words."""
    import wordfreq

    excluded_words = table.foreign.union(*(shifters[role] for role in ROLES if role != "opinion_intensifiers"))
    primary_entries: WordEntries = {}
    for row in sorted(row_entries):
        if _is_word(word := table.words[row].lower()) and word not in excluded_words:
            primary_entries.setdefault(word, row_entries[row])
    entries = dict(primary_entries)
    frequencies = wordfreq.get_frequency_dict(lang) if lang in wordfreq.available_languages() else None
    aliases = {alias.lower(): row for alias, row in table.get_aliases(list(row_entries)).items()}
    for word, row in aliases.items():
        lowercase_row, match_type = table.find(word, repair=False)
        is_attested = match_type == EXACT_MATCH or not frequencies or word.casefold() in frequencies
        if _is_word(word) and is_attested and word not in excluded_words and lowercase_row == row:
            entries.setdefault(word, row_entries[row])
    frequent_words = {table.words[row].lower() for row in row_entries if row < FREQUENT_WORD_COUNT}
    for word in entries.keys() - frequent_words:  # a rare word's vector resembles its stem's, whatever the prefix
        if entries[word][0] > 0 and (stem := _find_negated_stem(word, primary_entries, shifters["negating_prefixes"])):
            entries[word] = (-primary_entries[stem][0], f"not {stem}")
    return entries


def _find_negated_stem(word: str, entries: WordEntries, prefixes: Iterable[str]) -> str | None:
    """Return the positive entry that `word` negates with a prefix: `lustig` for `unlustig`."""
    for prefix in prefixes:
        stem = word.removeprefix(prefix).lstrip("-")
        if stem != word and len(stem) >= _MIN_STEM_LENGTH and stem in entries and entries[stem][0] > 0:
            return stem
    return None


def _is_word(word: str) -> bool:
    return (
        word[:1].isalpha()
        and word[-1] not in "-'."
        and (len(word) > 2 or not word.isascii())
        and not any(map(str.isdigit, word))
    )


def build_lexicon(entries_by_language: Mapping[str, WordEntries], paths: list[Path]) -> Lexicon:
    """Return a lexicon whose entries are sorted by decreasing score."""
    scores, origins = {}, {}
    for lang, entries in entries_by_language.items():
        sorted_entries = sorted(entries.items(), key=lambda entry: -entry[1][0])
        scores[lang] = {word: float(f"{score:.3g}") for word, (score, _) in sorted_entries}
        origins[lang] = {word: origin for word, (_, origin) in sorted_entries}
    return Lexicon(scores, origins, paths)
