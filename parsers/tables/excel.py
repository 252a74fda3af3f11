"""Reading Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, MergedCellsNotSupported

from clwe_spacy.core.errors import ClweError, log
from clwe_spacy.records.record import Record
from parsers.files import WORKBOOK_SIGNATURE, InputFile, check_decompression_ratio, wrap_decompression_errors
from parsers.options import ReadOptions
from parsers.tables.cells import is_filled, normalize_name, to_json_value
from parsers.tables.columns import format_names
from parsers.tables.rows import MAX_HEADER_SEARCH_ROWS, NumberedRow, find_header, read_table

_MAX_DENSE_CELLS = 3_000_000  # calamine allocates 32 bytes for each cell of a sheet's bounding box, even if empty
_MAX_EXACT_INTEGER = 2**53  # of a float
_SINGLE_LETTER_COLUMN_COUNT = 26
_ROW_NUMBER = re.compile(rb'row r="(\d{1,9})"')
_MULTI_LETTER_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d')


@dataclass(frozen=True)
class Sheet:
    """The location of a table. `column_offset` counts the columns before it; `xlsx_data` is None for other formats."""

    name: str
    column_offset: int
    xlsx_data: bytes | None


_LoadedSheet = tuple[str, int, Callable[[], Iterator[NumberedRow]]]  # name, column offset and a function for the rows


def read_excel(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    sheet, rows = _select_sheet(file, options)
    return read_table(rows, options, file.path, sheet)


def iter_sheet_rows(file: InputFile, options: ReadOptions) -> Iterator[NumberedRow]:
    """Yield the rows of the sheet that `options` select, with JSON's types."""
    return ((number, list(map(to_json_value, cells))) for number, cells in _select_sheet(file, options)[1])


def parse_column_letters(letters: str) -> int:
    """Return the 1-based number of a column: A is 1, and AA is 27."""
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _select_sheet(file: InputFile, options: ReadOptions) -> tuple[Sheet, Iterator[NumberedRow]]:
    """Return `options.sheet`, or else the only sheet with a text column, and its rows."""
    data, is_xlsx, is_sparse = file.read_bytes(), False, False
    if zipfile.is_zipfile(io.BytesIO(data)):
        with wrap_decompression_errors(file.path), zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_decompression_ratio(sum(member.file_size for member in archive.infolist()), file.size, file.path)
            parts = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
            is_xlsx, is_sparse = bool(parts), any(_is_sparse(archive.read(name)) for name in parts)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [name for name in workbook.sheet_names if normalize_name(options.sheet or name) == normalize_name(name)]
        sheets = list(_load_sparse_sheets(data, names, file) if is_sparse else _load_sheets(workbook, names, file))
    except CalamineError as error:
        raise ClweError(_describe_invalid_workbook(file, data, error), file.path) from error
    sheets_with_header = [sheet for sheet in sheets if _has_header(sheet[2](), options)]
    candidates = sheets if options.header else sheets_with_header or sheets
    if len(candidates) != 1:
        problem = "several sheets hold records" if candidates else "the sheet does not exist or is empty"
        if candidates and not (options.header or sheets_with_header):
            problem = f"no sheet has a column {options.get_column_names(options.key)[0]!r}; name it with --text-column"
        raise ClweError(f"{problem}. Choose with --sheet: {format_names(workbook.sheet_names)}.", file.path)
    name, column_offset, iter_rows = candidates[0]
    rows = ((number, list(map(_convert_cell, cells))) for number, cells in iter_rows())
    return Sheet(name, column_offset, data if is_xlsx else None), rows


def _describe_invalid_workbook(file: InputFile, data: bytes, error: Exception) -> str:
    """Many programs export CSV or HTML with the extension `.xls`."""
    if not data or re.match(WORKBOOK_SIGNATURE, data):
        return f"the workbook cannot be opened ({error}). Copy it again, or save it without a password."
    if file.read_head().startswith(b"<"):
        return "this is HTML or XML, not a workbook. Open it in a spreadsheet program and save it as .xlsx."
    return "this is not a workbook. If it is delimited text, pass --input-format csv."


def _has_header(rows: Iterator[NumberedRow], options: ReadOptions) -> bool:
    filled_rows = (cells for _, cells in rows if any(map(is_filled, cells)))
    return find_header(list(islice(filled_rows, MAX_HEADER_SEARCH_ROWS)), options) is not None


def _is_sparse(sheet_xml: bytes) -> bool:
    """Return whether an outlying cell gives the sheet's bounding box more cells than its XML has bytes."""
    height = max(map(int, _ROW_NUMBER.findall(sheet_xml)), default=0)
    columns = map(bytes.decode, set(_MULTI_LETTER_COLUMN.findall(sheet_xml)))
    width = max(map(parse_column_letters, columns), default=_SINGLE_LETTER_COLUMN_COUNT)
    return height * width > max(_MAX_DENSE_CELLS, len(sheet_xml))


def _load_sheets(workbook: Any, names: list[str], file: InputFile) -> Iterator[_LoadedSheet]:
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=file.name.suffix.lower() != ".ods")
        if sheet.start is not None:
            yield name, sheet.start[1], partial(_iter_unmerged_rows, sheet)


def _iter_unmerged_rows(sheet: Any) -> Iterator[NumberedRow]:
    """Yield the rows of `sheet`, with the value of a vertically merged cell repeated in each row that it spans."""
    merges_by_top_row = defaultdict(list)
    with suppress(MergedCellsNotSupported):  # OpenDocument
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            merges_by_top_row[top].append((left - sheet.start[1], bottom))
    open_merges: dict[int, tuple[Any, int]] = {}  # by column, the value and the bottom row
    for row_index, cells in enumerate(sheet.iter_rows(preserve_errors=True)):
        if open_merges and any(cell != "" for cell in cells):
            for column, (value, bottom) in open_merges.items():
                cells[column] = value if row_index <= bottom else cells[column]
        for column, bottom in merges_by_top_row.get(row_index, ()):
            if 0 <= column < len(cells):
                open_merges[column] = cells[column], bottom
        yield row_index + 1, cells


def _load_sparse_sheets(data: bytes, names: list[str], file: InputFile) -> Iterator[_LoadedSheet]:
    """Load with openpyxl, which is ten times slower than calamine but does not allocate empty cells."""
    import openpyxl

    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    for sheet in (sheet for sheet in workbook.worksheets if sheet.title in names):
        sheet.reset_dimensions()
        rows: list[NumberedRow] = []
        width = outlier_count = 0
        for row_number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            if not (filled_columns := [number for number, cell in enumerate(cells, 1) if is_filled(cell)]):
                continue
            if len(rows) < MAX_HEADER_SEARCH_ROWS and (not rows or filled_columns[0] <= width):
                width = max(width, filled_columns[-1])
            outlier_count += sum(number > width for number in filled_columns)
            if filled_columns[0] <= width:
                rows.append((row_number, ["" if cell is None else cell for cell in cells[:width]]))
        if outlier_count:
            log.info("%s: skipped %s cells far from the table in the sheet %s", file.path, outlier_count, sheet.title)
        if rows:
            padded_rows = [(number, cells + [""] * (width - len(cells))) for number, cells in rows]
            yield sheet.title, 0, partial(iter, padded_rows)


def _convert_cell(cell: Any) -> Any:
    """Return an integral float as an int, as a spreadsheet displays it, and a formula error as its name."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _MAX_EXACT_INTEGER:
        return int(cell)
    return str(cell) if isinstance(cell, CellError) else cell
