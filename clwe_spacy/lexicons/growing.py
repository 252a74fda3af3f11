"""Expansion of a few seed words into a lexicon, through their neighbours in a space."""

import numpy as np

from clwe_spacy.core.errors import ClweError, PathLike, warn
from clwe_spacy.lexicons.entries import (
    MAX_CANDIDATE_ROWS,
    build_lexicon,
    expand_rows_to_words,
    find_unknown_words,
    fit_polarity_axis,
    index_entries_by_row,
    select_language,
)
from clwe_spacy.vectors.space import Space, as_space
from labelling_rules.sentiment.lexicon import Lexicon, LexiconSource, read_lexicon
from labelling_rules.sentiment.opinions import compute_mean_magnitude
from labelling_rules.sentiment.shifters import get_shifters, read_shifters

_MIN_POLARITY = 0.2  # the seeds' mean absolute projection is 1; closer to 0, the sign is unreliable


def grow_lexicon(
    seeds: LexiconSource,
    *,
    lang: str | None = None,
    size: int = 1000,
    space: Space | PathLike | None = None,
    shifters: PathLike | None = None,
) -> Lexicon:
    """Expand seed words into a lexicon.

    Similarity to a seed selects the words. The polarity axis gives their signs, since "bad" is a neighbour of "good".

    Args:
        seeds: At least one positive and one negative word, in any form that `read_lexicon` accepts.
        lang: The seeds' language. Required unless they state exactly one.
        size: The maximum number of vectors to add. Rare words that share one of them are added too.
        space: An aligned space or its directory. Defaults to the bundled space.
        shifters: A TOML file of negators and other shifters, which are excluded from the result.

    Returns:
        The seeds and the added words.

    >>> grow_lexicon({"excellent": 1, "awful": -1}, lang="en", size=50)["en"]["horrible"] < 0
    True
    """
    seeds = read_lexicon(seeds)
    lang = select_language(seeds, lang, "lang (--lang)")
    scores, table = seeds[lang], as_space(space)[lang]
    if size < 1:
        raise ClweError(f"size must be at least 1, got {size}.")
    if unknown_words := find_unknown_words(scores, table):
        warn(f"these seeds are not in the space, and are not expanded: {', '.join(unknown_words[:20])}")
    seed_entries = index_entries_by_row(scores, table)
    if len({score > 0 for score, _ in seed_entries.values()}) < 2:
        raise ClweError("seeds must include a positive and a negative word with distinct vectors in the space.")
    matrix, scale = table.matrix[:MAX_CANDIDATE_ROWS], compute_mean_magnitude(scores.values())
    polarities, row_entries = matrix @ fit_polarity_axis(seed_entries, table), dict(seed_entries)
    for sign, count in ((1, size - size // 2), (-1, size // 2)):
        seed_rows = [row for row, (score, _) in seed_entries.items() if score * sign > 0]
        candidates = np.setdiff1d(np.flatnonzero(polarities * sign > _MIN_POLARITY), list(seed_entries))
        cosines = matrix[candidates] @ table.matrix[seed_rows].T
        for index in np.argsort(-cosines.max(axis=1) * np.abs(polarities[candidates]), kind="stable")[:count]:
            row, nearest_seed = int(candidates[index]), seed_entries[seed_rows[cosines[index].argmax()]][1]
            row_entries[row] = (float(polarities[row].clip(-1, 1)) * scale, nearest_seed)
    entries = expand_rows_to_words(row_entries, table, lang, get_shifters(lang, read_shifters(shifters)))
    return build_lexicon({lang: entries | {word: (score, "") for word, score in scores.items()}}, seeds.paths)
