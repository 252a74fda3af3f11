"""Translation of a lexicon through an aligned space."""

from collections.abc import Sequence

import numpy as np

from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.core.formatting import format_count
from clwe_spacy.lexicons.entries import (
    MAX_CANDIDATE_ROWS,
    RowEntries,
    WordEntries,
    build_lexicon,
    expand_rows_to_words,
    find_unknown_words,
    fit_polarity_axis,
    index_entries_by_row,
    is_row_word,
    select_language,
)
from clwe_spacy.lexicons.translation import find_translations
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.vectors.space import Space, as_space
from clwe_spacy.vectors.table import Matrix
from labelling_rules.sentiment.lexicon import Lexicon, LexiconSource, read_lexicon
from labelling_rules.sentiment.opinions import compute_mean_magnitude
from labelling_rules.sentiment.shifters import get_shifters, read_shifters
from parsers.options import split_names

# Two words are mutual translations if each is among the other's best translations.
_MAX_FORWARD_TRANSLATIONS = 8
_MAX_BACK_TRANSLATIONS = 3  # fewer, since an entry has one form and its translation several
_FORWARD_TRANSLATION_BUDGET = 1000  # divided among the entries: a large lexicon already lists its near synonyms
# Minimum projections on the polarity axis, with the entry's sign. The entries' mean absolute projection is 1.
_MIN_POLARITY = 0.3
_MIN_MUTUAL_POLARITY = 0.1  # a mutual translation is strong evidence by itself
_MIN_FUNCTION_WORD_POLARITY = 0.5  # a wrong function word would affect every text
_MIN_ALIAS_POLARITY = 1.0  # an alias has the vector of another word
_FUNCTION_WORD_ROWS = 300  # the first rows of a table
_MIN_ALIAS_ROW = 2000  # an alias never gives its score to a more frequent row
_MAX_RANK_RATIO = 15  # a much more frequent word is not a translation: `people` for `homeless`
_RANK_OFFSET = 20  # smooths the ratio for the most frequent words
_MAX_UNKNOWN_SHARE = 0.8  # with more unknown entries, the lexicon is in another language


def carry_lexicon(
    lexicon: LexiconSource,
    *,
    source: str | None = None,
    target: str | Sequence[str],
    space: Space | PathLike | None = None,
    shifters: PathLike | None = None,
) -> Lexicon:
    """Translate a lexicon into other languages.

    Each target word that translates to an entry gets the mean of the entry's score and its own projection on the
    polarity axis. It is dropped if their signs differ, since antonyms are often nearest neighbours.

    Args:
        lexicon: A `Lexicon`, or anything that `read_lexicon` accepts.
        source: The lexicon's language. Required unless it states exactly one.
        target: One or more languages. Include `source` to keep the original entries.
        space: An aligned space or its directory. Defaults to the bundled space.
        shifters: A TOML file of negators and other shifters, which are excluded from the result.

    Returns:
        A lexicon with entries for each `target` language.

    >>> carry_lexicon("examples/lexicon-en.tsv", target="de")["de"]["langweilig"] < 0
    True
    """
    lexicon, space = read_lexicon(lexicon), as_space(space)
    source = select_language(lexicon, source, "source (--from)")
    scores, table = lexicon[source], space[source]
    row_entries, unknown_words = index_entries_by_row(scores, table), find_unknown_words(scores, table)
    if not row_entries or len(unknown_words) > _MAX_UNKNOWN_SHARE * len(scores):
        raise ClweError(
            f"{len(unknown_words):,} of {len(scores):,} entries are not in the {source} table. Check source (--from)."
        )
    if unknown_words:
        subject = format_count(len(unknown_words), "entr[y is|ies are]")
        log.info("%s not in the space, and not carried: %s", subject, ", ".join(unknown_words[:5]))
    axis = fit_polarity_axis(row_entries, table)
    # An entry that is an alias of a neutral word must not make that word an opinion word.
    row_entries = {
        row: (score, word)
        for row, (score, word) in row_entries.items()
        if is_row_word(word, row, table)
        or (row >= _MIN_ALIAS_ROW and table.matrix[row] @ axis * np.sign(score) > _MIN_ALIAS_POLARITY)
    }
    entries: dict[str, WordEntries] = {}
    for lang in map(normalize_language_code, split_names(target)):
        if lang == source:
            entries[lang] = {word: (score, "") for word, score in scores.items()}
        elif row_entries and (translations := _translate_entries(row_entries, axis, space, source, lang)):
            lang_shifters = get_shifters(lang, read_shifters(shifters))
            entries[lang] = expand_rows_to_words(translations, space[lang], lang, lang_shifters)
        else:
            raise ClweError(f"no entry has a translation into {lang}. Check source (--from), or add entries.")
    return build_lexicon(entries, lexicon.paths)


def _is_form_of(word: str, base: str) -> bool:
    """Return whether `word` is `base` with a suffix of at most two characters, such as `gute` for `gut`."""
    return word == base or (len(base) > 2 and base in (word[:-1], word[:-2]))


def _translate_entries(entries: RowEntries, axis: Matrix, space: Space, source: str, target: str) -> RowEntries:
    polarities, words = space[target].matrix @ axis, space[target].words
    scale = compute_mean_magnitude(score for score, _ in entries.values())
    forward_count = min(_MAX_FORWARD_TRANSLATIONS, max(_FORWARD_TRANSLATION_BUDGET // len(entries), 1))
    polar_rows = np.flatnonzero(np.abs(polarities[:MAX_CANDIDATE_ROWS]) > _MIN_POLARITY)
    forward_rows = find_translations(space, source, list(entries), target, forward_count, polar_rows)
    forward_by_entry = dict(zip(entries, forward_rows.tolist(), strict=True))
    candidates = np.union1d(polar_rows, forward_rows)
    back_rows = find_translations(space, target, candidates, source, _MAX_BACK_TRANSLATIONS, list(entries))
    translations: RowEntries = {}
    for row, source_rows in zip(candidates.tolist(), back_rows.tolist(), strict=True):
        for rank, source_row in enumerate(source_rows):
            if source_row not in entries or source_row > _MAX_RANK_RATIO * (row + _RANK_OFFSET):
                continue
            is_mutual = any(_is_form_of(words[forward], words[row]) for forward in forward_by_entry[source_row])
            if rank and not is_mutual:
                continue
            min_polarity = _MIN_MUTUAL_POLARITY if is_mutual and not rank else _MIN_POLARITY
            if row < _FUNCTION_WORD_ROWS and not (
                is_mutual and abs(space[source].matrix[source_row] @ axis) > _MIN_FUNCTION_WORD_POLARITY
            ):
                min_polarity = _MIN_FUNCTION_WORD_POLARITY
            score, source_word = entries[source_row]
            if polarities[row] * np.sign(score) > min_polarity:
                translations.setdefault(row, ((score + float(polarities[row]) * scale) / 2, source_word))
    return translations
