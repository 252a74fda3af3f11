"""Detection of the cell delimiter of a table, a word list or a dictionary.

`csv.Sniffer` relies on character frequencies, and mistakes a comma or a letter of running text for the delimiter.
"""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

_MAX_LINE_CHARACTERS = 100_000  # examined per line; below the csv module's limit for one cell

Rows = Sequence[Sequence[str]]


def _count_rows_of_modal_width(rows: Rows) -> float:
    """Return how many `rows` have the most frequent cell count, among the counts of two or more."""
    width_counts = Counter(len(row) for row in rows if len(row) > 1)
    return max(width_counts.values(), default=0)


def find_delimiter(
    lines: Iterable[str],
    candidates: Iterable[str] = "\t;,|",
    score_rows: Callable[[Rows], float] = _count_rows_of_modal_width,
) -> str | None:
    """Return the first of `candidates` that maximises `score_rows` on the split `lines`; None if all score 0."""
    sample = [line[:_MAX_LINE_CHARACTERS].rstrip("\r\n") for line in lines]
    scores = {delimiter: score_rows([split_line(line, delimiter) for line in sample]) for delimiter in candidates}
    best_delimiter = max(scores, key=scores.__getitem__)
    return best_delimiter if scores[best_delimiter] > 0 else None


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of `line`. Quotes are interpreted only if they are well-formed."""
    if '"' in line:
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=delimiter, strict=True))
    return line.split(delimiter)
