"""The additional header rows of survey exports.

Qualtrics writes column ids, then the questions, and in CSV a row of import ids. SurveyMonkey writes the questions,
each above the first of its columns, and then the answer option or answer type of each column.
"""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from parsers.tables.cells import as_text, normalize_name

_IMPORT_ID_PREFIXES = ('{"importid"', "{'importid'")
_RESPONSE_ID_PREFIX = "r_"
_QUALTRICS_COLUMNS = ("responseid", "startdate", "recordeddate")  # their second row repeats the name with spaces


def count_subheader_rows(rows: Sequence[Sequence[Any]]) -> int:
    """Return how many of the `rows` after the first belong to the header of a survey export."""
    if len(rows) < 2:
        return 0
    names, second, third = ([normalize_name(cell) for cell in row] for row in [*rows[:3], ()][:3])
    for count, row in ((1, second), (2, third)):
        if any(cell.startswith(_IMPORT_ID_PREFIXES) for cell in row):
            return count
    names = [name.replace(" ", "").replace("_", "") for name in names]
    for name, cell, next_cell in zip_longest(names, second, third, fillvalue=""):
        is_repeated_name = name in _QUALTRICS_COLUMNS and " " in cell and cell.replace(" ", "") == name
        is_id_title = name in ("responseid", "v1") and next_cell.startswith(_RESPONSE_ID_PREFIX)
        if is_repeated_name or (is_id_title and cell and not cell.startswith(_RESPONSE_ID_PREFIX)):
            return 1
        if cell == "open-ended response" or (name == "respondentid" and not cell and "collectorid" in names):
            return 1
    return 0


def iter_column_aliases(header_rows: Sequence[Sequence[Any]]) -> Iterator[list[str]]:
    """Yield the names that select each column, starting with the one for messages and `meta`."""
    question = ""
    for number, cells in enumerate(zip(*header_rows[:2], strict=True), 1):
        name, detail = (as_text(cell).strip() for cell in (*cells, "")[:2])
        question = name or question
        is_answer_option = detail and not detail.lower().startswith("other")  # "Other" holds free text
        aliases = (name, detail and f"{question} - {detail}", detail, is_answer_option and question, f"column {number}")
        yield [alias for alias in aliases if alias]
