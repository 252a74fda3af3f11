"""Read files of word pairs: bilingual dictionaries and similarity judgements."""

import io
from collections.abc import Iterator, Sequence

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError, PathLike, warn
from clwe_spacy.text.decoding import decode_bytes
from clwe_spacy.text.delimiters import Rows, find_delimiter, split_line
from clwe_spacy.vectors.streams import open_bytes

Pair = tuple[str, str]
Dictionary = PathLike | Sequence[Pair]

_DELIMITER_SAMPLE_LINES = 1000


def read_lines(path: PathLike, *, encoding: str | None = None) -> list[str]:
    """Return the lines of the text file `path`, which may be gzipped and have any line ending."""
    with open_bytes(path) as stream:
        data = stream.read(limits.MAX_IN_MEMORY_FILE_BYTES + 1)
    if len(data) > limits.MAX_IN_MEMORY_FILE_BYTES:
        raise ClweError(f"this is larger than the limit of {limits.MAX_IN_MEMORY_FILE_BYTES:,} bytes.", path)
    return [line.rstrip("\n") for line in io.StringIO(decode_bytes(data, path, encoding=encoding), newline=None)]


def _parse_score(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def _has_mostly_pairs(rows: Rows) -> float:
    """A row does not count if its second cell is a number, which is the fraction of a score with a decimal comma."""
    return 2 * sum(len(row) > 1 and _parse_score(row[1]) is None for row in rows) > len(rows)


def _iter_rows(path: PathLike, encoding: str | None = None) -> Iterator[tuple[int, list[str], bool]]:
    """Yield each non-empty line's number, its cells, and whether its delimiter is a space."""
    lines = [(number, line) for number, line in enumerate(read_lines(path, encoding=encoding), 1) if line.strip()]
    sample = (line for _, line in lines[:_DELIMITER_SAMPLE_LINES])
    file_delimiter = find_delimiter(sample, "\t;,|", _has_mostly_pairs) or " "
    for line_number, line in lines:
        delimiter = "\t" if "\t" in line else file_delimiter
        if cells := [cell.strip() for cell in split_line(line, delimiter) if cell.strip()]:
            yield line_number, cells, delimiter == " "


def _warn_skipped_lines(path: PathLike, line_numbers: list[int], expected: str) -> None:
    if line_numbers:
        suffix = f" (and {len(line_numbers) - 1} more)" if len(line_numbers) > 1 else ""
        warn(f"skipped this line{suffix}: it is not {expected}. Put a tab between phrases.", path, line_numbers[0])


def read_dictionary(path: PathLike, *, encoding: str | None = None) -> list[Pair]:
    """Read a bilingual dictionary of two columns. Further columns, such as a score, are ignored.

    Args:
        path: A text file, optionally gzipped, delimited by tabs, spaces, commas, semicolons or vertical bars.
        encoding: The file's encoding, such as "cp1252". By default it is detected.

    Returns:
        The distinct (word, translation) pairs, in file order.

    >>> read_dictionary("examples/de-fr.txt")[0]
    ('Hund', 'chien')
    """
    pairs: dict[Pair, None] = {}
    skipped_lines = []
    for line_number, cells, is_space_delimited in _iter_rows(path, encoding):
        may_hold_phrase = is_space_delimited and any(_parse_score(cell) is None for cell in cells[2:])
        if len(cells) >= 2 and not may_hold_phrase:
            pairs[cells[0], cells[1]] = None
        else:
            skipped_lines.append(line_number)
    if not pairs:
        raise ClweError("no pairs found. Each line needs a word, a tab or space, and its translation.", path)
    _warn_skipped_lines(path, skipped_lines, "a pair of words")
    return list(pairs)


def read_similarities(path: PathLike) -> list[tuple[str, str, float]]:
    """Return the two words and the similarity score on each line of `path`."""
    judgements, skipped_lines = [], []
    for line_number, cells, _ in _iter_rows(path):
        if len(cells) == 3 and (score := _parse_score(cells[2])) is not None:
            judgements.append((cells[0], cells[1], score))
        else:
            skipped_lines.append(line_number)
    if not judgements:
        raise ClweError("no judgements found. Each line needs two words and a number.", path)
    _warn_skipped_lines(path, skipped_lines, "two words and a number")
    return judgements
