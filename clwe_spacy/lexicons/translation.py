"""Nearest-neighbour translation of table rows into another language's frequent words."""

from collections.abc import Sequence

import numpy as np

from clwe_spacy.vectors.neighbours import find_nearest
from clwe_spacy.vectors.space import Space
from clwe_spacy.vectors.table import Rows

_FREQUENT_ROWS = 10_000  # chosen among 4,000, 10,000 and 18,000 on the French training reviews


def find_translations(
    space: Space,
    source: str,
    rows: Sequence[int] | Rows,
    target: str,
    k: int,
    extra_rows: Sequence[int] | Rows = (),
    frequent_rows: int = _FREQUENT_ROWS,
) -> Rows:
    """Return the `k` best target rows by CSLS for each of `rows`, among the first `frequent_rows` and `extra_rows`.

    Other rows are mostly names and foreign words, which would displace the translations.
    """
    candidates = np.union1d(np.arange(min(frequent_rows, len(space[target]))), extra_rows).astype(np.int64)
    penalties = space.get_hubness(target, source)[candidates] / 2
    queries = space[source].vectors(np.asarray(rows))
    return candidates[find_nearest(queries, space[target].vectors(candidates), k, penalties)[1]]
