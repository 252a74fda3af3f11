"""Writing tables as Excel workbooks. Every text is stored as a string, never as a formula, a number or a link."""

import datetime
import io
from decimal import Decimal
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from clwe_spacy.core.errors import ClweError
from parsers.tables.excel import Sheet
from parsers.tables.excel_patching import MAX_SHEET_COLUMNS, patch_workbook, to_sheet_value
from parsers.tables.tabulating import Row, Table

_MAX_SHEET_ROWS = 2**20  # Excel's limit
_MAX_SHEET_LINKS = 65_530  # Excel's limit
_MIN_YEAR = 1900  # of Excel's calendar
_DATE_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_excel(table: Table, path: Path) -> None:
    """Write the input workbook with added columns, if `table` has all its rows in order, or else a new workbook."""
    if patch_workbook(table, path):
        return
    archive = io.BytesIO()  # after a failed write to a file, XlsxWriter would write again when it is collected
    try:
        with (
            TemporaryDirectory() as directory,
            Workbook(archive, {"constant_memory": True, "tmpdir": directory, "use_zip64": True}) as workbook,
        ):
            _fill_workbook(workbook, table)
    except FileCreateError as error:
        raise error.args[0] from None
    path.write_bytes(archive.getbuffer())


def _fill_workbook(workbook: Any, table: Table) -> None:
    """Input cells keep their values, number formats and links. Formulas are dropped, since rows have moved."""
    sheet, styles = workbook.add_worksheet(), _InputStyles(table)
    text_format = workbook.add_format({"quote_prefix": True})  # the cell remains text after an edit
    get_number_format = cache(lambda code: workbook.add_format({"num_format": code}))
    sheet.freeze_panes(len(table.header_rows), 0)
    for row_index, row in enumerate(table.iter_sheet_rows()):
        if row_index >= _MAX_SHEET_ROWS or len(row.cells) > MAX_SHEET_COLUMNS:
            raise ClweError(f"a sheet holds {_MAX_SHEET_ROWS:,} rows of {MAX_SHEET_COLUMNS:,} columns. Write CSV.")
        for column_index, cell in enumerate(row.cells):
            position = row_index, column_index
            format_code, link = styles.get_style(row, column_index)
            if link and sheet.hlink_count < _MAX_SHEET_LINKS:
                sheet.write_url(*position, link, string="")
            if date_format := _get_date_format(cell):
                sheet.write_datetime(*position, cell, get_number_format(format_code or date_format))
            elif (value := to_sheet_value(_convert_exact_decimal(cell))) is None:
                continue
            elif not isinstance(value, str):
                sheet.write(*position, value, get_number_format(format_code) if format_code else None)
            elif value.startswith("<r>"):  # `write_string` would emit it as XML
                sheet.write_rich_string(*position, value[0], value[1], value[2:], text_format)
            else:
                sheet.write_string(*position, value, text_format)


def _get_date_format(cell: Any) -> str | None:
    """Return the default format code if `cell` is a date, time or duration that Excel can represent."""
    if getattr(cell, "tzinfo", None) or getattr(cell, "year", _MIN_YEAR) < _MIN_YEAR:
        return None
    return next((code for date_type, code in _DATE_FORMATS.items() if isinstance(cell, date_type)), None)


def _convert_exact_decimal(cell: Any) -> Any:
    return float(cell) if isinstance(cell, Decimal) and Decimal(str(float(cell))) == cell else cell


class _InputStyles:
    """Looks up the number formats and links of cells in the input workbooks."""

    def __init__(self, table: Table) -> None:
        self._keys = [column.key for column in table.columns]
        self._indexes = {header: {key: index for index, key in enumerate(header.keys)} for header in table.headers}
        self._load_sheet = lru_cache(maxsize=4)(_load_sheet)

    def get_style(self, row: Row, column_index: int) -> tuple[str | None, str | None]:
        """Return the format code and link of a cell. Both are None for an added or changed cell."""
        key, sheet = self._keys[column_index], row.header and row.header.source
        if not (row.header and isinstance(sheet, Sheet) and sheet.xlsx_data) or key in row.changed_keys:
            return None, None
        if (input_index := self._indexes[row.header].get(key)) is None:
            return None, None
        cell = self._load_sheet(sheet).cell(row.line, sheet.column_offset + input_index + 1)
        return None if cell.number_format == "General" else cell.number_format, cell.hyperlink and cell.hyperlink.target


def _load_sheet(sheet: Sheet) -> Any:
    import openpyxl

    return openpyxl.load_workbook(io.BytesIO(sheet.xlsx_data or b""), data_only=True)[sheet.name]
