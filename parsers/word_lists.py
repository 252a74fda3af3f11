"""Reading and writing word lists, with or without a header, such as lists of aspect terms."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.storage.atomic import check_output_is_not_input, write_atomically
from clwe_spacy.text.decoding import validate_encoding
from clwe_spacy.text.delimiters import Rows, find_delimiter, split_line
from clwe_spacy.text.languages import normalize_language_code
from parsers.files import InputFile
from parsers.formats import FORMATS
from parsers.options import ReadOptions
from parsers.tables.cells import as_text, normalize_name
from parsers.tables.delimited import write_csv, write_tsv
from parsers.tables.formula_escaping import unescape_formula
from parsers.tables.rows import MAX_HEADER_SEARCH_ROWS
from parsers.tables.tabulating import Table

Line = tuple[int, str]  # line number and text
Row = tuple[int, list[str]]
Columns = dict[str, int]  # column index by role

LANGUAGE_COLUMN_NAMES = ("lang", "language")
_TERM_COLUMN_NAMES = {
    "term": ("term", "terms", "word"),
    "aspect": ("aspect", "aspects", "category"),
    "lang": LANGUAGE_COLUMN_NAMES,
}
_MAX_SAMPLED_LINES = 500  # evenly spaced; enough to detect the delimiter


def read_terms(path: Path, default_lang: str | None = None) -> Iterator[tuple[str, str, str | None]]:
    """Yield each term with its aspect, which defaults to the term, and its language."""
    rows, columns = read_list_rows(path), {"term": 0, "aspect": 1}
    for index, (_, cells) in enumerate(rows[:MAX_HEADER_SEARCH_ROWS]):
        header_columns = find_columns(cells, _TERM_COLUMN_NAMES)
        if len(header_columns) > 1 or (not index and header_columns.keys() - {"lang"}):
            rows, columns = get_body_rows(rows, index), header_columns
            break
    for _, cells in rows:
        term, aspect, lang = (get_cell(cells, columns.get(role)) for role in _TERM_COLUMN_NAMES)
        if term or aspect:
            yield term or aspect, aspect or term, normalize_language_code(lang or default_lang or "") or None


def check_word_list_path(path: PathLike, inputs: Iterable[PathLike]) -> None:
    if Path(path).suffix.lower() not in (".csv", ".tsv", ".txt", ".xlsx"):
        raise ClweError("the output file name must end in .csv, .tsv, .txt or .xlsx.", path)
    check_output_is_not_input(path, inputs)


def save_rows(rows: Iterable[Iterable[Any]], path: PathLike) -> None:
    with write_atomically(path) as temporary_path:
        if temporary_path.suffix.lower() == ".xlsx":
            from parsers.tables.excel_writing import write_excel

            write_excel(Table.from_rows(rows), temporary_path)
        else:
            write_table = write_csv if temporary_path.suffix.lower() == ".csv" else write_tsv
            write_table(Table.from_rows(rows), temporary_path)


def get_cell(cells: list[str], index: int | None) -> str:
    return cells[index] if index is not None and index < len(cells) else ""


def find_columns(header: list[str], names: Mapping[str, tuple[str, ...]]) -> Columns:
    """Return each role's column index. `names` lists each role's column names in order of preference."""
    keys = list(map(normalize_name, header))
    indices_by_role = {role: [keys.index(name) for name in aliases if name in keys] for role, aliases in names.items()}
    return {role: indices[0] for role, indices in indices_by_role.items() if indices}


def get_body_rows(rows: list[Row], index: int) -> list[Row]:
    """Return the rows after the header at `index`, without the repeated headers of concatenated files."""
    return [row for row in rows[index + 1 :] if row[1] != rows[index][1]]


def split_delimited_lines(lines: list[Line], file: InputFile) -> list[Row]:
    sample = [line for _, line in lines[:: len(lines) // _MAX_SAMPLED_LINES + 1]]
    delimiter = find_delimiter(sample, "\t;|,", _is_majority_split) or (
        "," if file.name.suffix.lower() == ".csv" else "\t"
    )
    return [(number, split_line(line.replace(f'{delimiter} "', f'{delimiter}"'), delimiter)) for number, line in lines]


def _is_majority_split(rows: Rows) -> bool:
    """Return whether half of `rows` have several cells. Equal widths are not required, since entries contain commas."""
    return 2 * sum(len(row) > 1 for row in rows) >= len(rows)


def read_list_rows(
    path: Path, encoding: str | None = None, split: Callable[[list[Line], InputFile], list[Row]] = split_delimited_lines
) -> list[Row]:
    """Return the non-empty rows and columns of a workbook, or of a text file whose lines `split` parses."""
    if not path.is_file():
        raise ClweError("there is no such file.", path)
    validate_encoding(encoding)
    file = replace(InputFile.from_path(path), encoding=encoding)
    if FORMATS["excel"].accepts_name(file.name):
        rows = _read_workbook_rows(file)
    else:
        rows = split(
            [(index, line.rstrip("\r\n")) for index, line in enumerate(file.iter_lines(), 1) if line.strip()], file
        )
    non_empty_rows = [
        (line, [_normalize_cell(cell) for cell in cells]) for line, cells in rows if "".join(cells).strip()
    ]
    if not non_empty_rows:
        raise ClweError("this list is empty.", path)
    used_columns = sorted({index for _, cells in non_empty_rows for index, cell in enumerate(cells) if cell})
    if used_columns == list(range(len(used_columns))):
        return non_empty_rows
    return [(line, [cells[index] for index in used_columns if index < len(cells)]) for line, cells in non_empty_rows]


def _normalize_cell(cell: str) -> str:
    return unescape_formula(" ".join(unicodedata.normalize("NFC", cell).split()))


def _read_workbook_rows(file: InputFile) -> list[Row]:
    from parsers.tables.excel import iter_sheet_rows

    return [(line, list(map(as_text, cells))) for line, cells in iter_sheet_rows(file, ReadOptions(key="word"))]
