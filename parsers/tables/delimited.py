"""Reading and writing CSV and TSV files as spreadsheets save them."""

import csv
import math
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import Any

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError, warn
from clwe_spacy.records.record import Record
from clwe_spacy.text.delimiters import Rows, find_delimiter, split_line
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.tables.cells import to_json_value
from parsers.tables.formula_escaping import escape_formula, unescape_formula
from parsers.tables.json_text import dump_json
from parsers.tables.rows import MAX_HEADER_SEARCH_ROWS, NumberedRow, find_header, read_table
from parsers.tables.tabulating import Table

_NO_DELIMITER = "\x1f"  # a character that texts lack; the delimiter of a single-column table
_DECIMAL_COMMA_NUMBER = re.compile(r"-?\d+,\d+")
_WRITTEN_TSV_HEADER = "id\tlang\ttext"  # begins the output of `write_tsv`, which is always quoted correctly


@dataclass(frozen=True)
class Dialect:
    """The conventions of an input CSV file, which the output follows."""

    delimiter: str = ","
    has_decimal_comma: bool = False


def read_delimited(file: InputFile, options: ReadOptions, lines: Iterator[str] | None = None) -> Iterator[Record]:
    """Return an iterator of the records of `file`. `lines` are its lines, if the caller has already opened it."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    lines = lines or file.iter_lines()
    head = list(islice(lines, MAX_HEADER_SEARCH_ROWS))
    is_csv = file.name.suffix.lower() == ".csv" or options.format == "csv"
    delimiter = _detect_delimiter(head, ",;\t|" if is_csv else "\t,;|", options)
    sample = [split_line(line.rstrip("\r\n"), delimiter) for line in head]
    rows = _RowParser(
        chain(head, lines),
        file.path,
        delimiter=delimiter,
        width=len(options.header) or (len(sample[find_header(sample, options) or 0]) if sample else 1),
        is_padded=delimiter != "\t" and any(_is_padded_header(line, delimiter, options) for line in head),
        allows_literal_quotes=delimiter in ("\t", _NO_DELIMITER)
        and not (head and head[0].startswith(_WRITTEN_TSV_HEADER)),
    )
    has_decimal_comma = delimiter == ";" and any(map(_DECIMAL_COMMA_NUMBER.fullmatch, chain(*sample)))
    dialect = Dialect(delimiter, has_decimal_comma) if is_csv and delimiter != _NO_DELIMITER else None
    return read_table(iter(rows), options, file.path, dialect, has_only_strings=True)


def _detect_delimiter(head: list[str], candidates: str, options: ReadOptions) -> str:
    """Return the candidate that gives the widest header, or else the one that splits the lines most consistently."""

    def score_header(rows: Rows) -> float:
        if options.header:
            return sum(len(row) == len(options.header) for row in rows)
        return 0 if (index := find_header(rows, options)) is None else len(rows[index])

    delimiter = find_delimiter(head, _NO_DELIMITER + candidates, score_header)
    return delimiter or find_delimiter(head, candidates) or _NO_DELIMITER


def _is_padded_header(line: str, delimiter: str, options: ReadOptions) -> bool:
    """Return whether `line` is the header and has a space after each delimiter."""
    names = line.split(f"{delimiter} ")
    return 1 < len(names) == line.count(delimiter) + 1 and find_header([names], options) is not None


@dataclass
class _RowParser:
    """Splits lines into numbered rows. With `allows_literal_quotes`, as in many TSV files, a quote may be text."""

    lines: Iterator[str]
    path: PurePath
    delimiter: str
    width: int
    is_padded: bool
    allows_literal_quotes: bool

    def __post_init__(self) -> None:
        self._row_lines: list[str] = []  # consumed for the current row
        self._pushed_back_lines: deque[str] = deque()

    def __iter__(self) -> Iterator[NumberedRow]:
        line_number, lines, pushed_back_lines = 1, self.lines, self._pushed_back_lines
        while line := pushed_back_lines.popleft() if pushed_back_lines else next(lines, ""):
            if '"' in line or self.is_padded:
                self._row_lines = [line]
                cells, line_count = self._parse_quoted_row(line, line_number), len(self._row_lines)
            else:
                cells, line_count = line.rstrip("\r\n").split(self.delimiter), 1
            if line_count > 1 or "'" in line:
                cells = [unescape_formula(cell) if cell[:1] == "'" else cell for cell in cells]
            yield line_number, cells
            line_number += line_count

    def _read_line(self) -> str:
        line = self._pushed_back_lines.popleft() if self._pushed_back_lines else next(self.lines, "")
        self._row_lines.append(line)
        return line

    def _split(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.delimiter)

    def _parse_quoted_row(self, line: str, line_number: int) -> list[str]:
        lines = chain([line], iter(self._read_line, ""))
        try:
            cells = next(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.is_padded, strict=True))
        except csv.Error as error:
            is_truncated = not self._row_lines[-1] and len(self._split(line)) < self.width
            if self.allows_literal_quotes and not is_truncated:
                return self._split_first_line()
            message = f'a quoted cell is not closed properly ({error}). Write a " inside it as "".'
            raise ClweError(message, self.path, line_number) from error
        if self.allows_literal_quotes and len(self._row_lines) > 1 and self.width > 1:
            widths = [len(self._split(row_line)) for row_line in self._row_lines]
            if widths[:2] == [self.width] * 2 or (len(cells) != self.width and min(widths) > 1):
                return self._split_first_line()
            if len(widths) > 2 and min(widths) > 1:
                message = f"a quote opens here and makes one cell of {len(widths)} lines that contain tabs."
                warn(message, self.path, line_number)
        return cells

    def _split_first_line(self) -> list[str]:
        """Split the row's first line with its quotes as text, and push back the other lines."""
        self._pushed_back_lines.extendleft(reversed(self._row_lines[1:]))
        del self._row_lines[1:]
        return self._split(self._row_lines[0])


def write_csv(table: Table, path: Path) -> None:
    dialects = {header.source if isinstance(header.source, Dialect) else Dialect() for header in table.headers}
    dialect = dialects.pop() if len(dialects) == 1 else Dialect()
    _write_delimited(table, path, dialect, "utf-8-sig")  # Excel detects UTF-8 by the byte order mark


def write_tsv(table: Table, path: Path) -> None:
    _write_delimited(table, path, Dialect("\t"), "utf-8")


def _write_delimited(table: Table, path: Path, dialect: Dialect, encoding: str) -> None:
    """Write `table` without `csv.writer`, which takes five times as long on long texts."""
    delimiter, decimal_mark = dialect.delimiter, "," if dialect.has_decimal_comma else "."

    def format_cell(cell: Any) -> str:
        if type(cell) is float and math.isfinite(cell):  # the most frequent case: a score
            return repr(cell) if decimal_mark == "." else repr(cell).replace(".", decimal_mark)
        if not isinstance(cell, str):
            cell = to_json_value(cell)
            if cell is None or isinstance(cell, int | float):
                return "" if cell is None else str(cell).replace(".", decimal_mark)
            cell = cell if isinstance(cell, str) else dump_json(cell)
        if "\0" in cell:
            raise ClweError(f"a table cannot hold the NUL character in {cell[:30]!r}. Write JSON Lines.")
        cell = escape_formula(cell)
        if delimiter in cell or '"' in cell or "\n" in cell or "\r" in cell:
            return '"' + cell.replace('"', '""') + '"'
        return cell

    with path.open("w", encoding=encoding, newline="") as stream:
        stream.writelines(delimiter.join(map(format_cell, row.cells)) + "\r\n" for row in table.iter_sheet_rows())
