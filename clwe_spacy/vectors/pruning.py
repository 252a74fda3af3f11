"""Limit the number of words or rows of a table."""

from itertools import islice

import numpy as np

from clwe_spacy.vectors.neighbours import find_nearest
from clwe_spacy.vectors.table import UNKNOWN_ROW, Vectors, Vocabulary, l2_normalize


def _limit_words(vectors: Vectors, max_words: int) -> Vectors:
    """Keep `max_words` words: first the rows' names, then the aliases that are not case variants of other words."""
    if len(vectors.words) > max_words:
        vectors = vectors.take(np.arange(max_words))
    names, aliases = Vocabulary(vectors.words), vectors.vocabulary.aliases
    distinct_aliases = (
        (word, row)
        for word, row in aliases.items()
        if names.find(word) == UNKNOWN_ROW and (word.islower() or word.lower() not in aliases)
    )
    return Vectors(Vocabulary(vectors.words, dict(islice(distinct_aliases, max_words - len(names)))), vectors.matrix)


def _limit_rows(vectors: Vectors, max_rows: int) -> Vectors:
    """Keep the first `max_rows` vectors, and make each later word an alias of the nearest of them."""
    if len(vectors.words) <= max_rows:
        return vectors
    matrix = l2_normalize(vectors.matrix)
    new_rows = [*range(max_rows), *find_nearest(matrix[max_rows:], matrix[:max_rows], 1)[1][:, 0].tolist()]
    aliases = dict(zip(vectors.words[max_rows:], new_rows[max_rows:], strict=True))
    aliases |= {word: new_rows[row] for word, row in vectors.vocabulary.aliases.items()}
    return Vectors(Vocabulary(vectors.words[:max_rows], aliases), vectors.matrix[:max_rows])


def prune_vectors(vectors: Vectors, *, max_words: int | None, max_rows: int | None) -> Vectors:
    vectors = _limit_words(vectors, max_words) if max_words else vectors
    return _limit_rows(vectors, max_rows) if max_rows else vectors
