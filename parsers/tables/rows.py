"""The rows of a sheet or delimited file: finding the header below a title, and checking each row's width."""

from collections.abc import Iterator, Sequence
from itertools import chain, starmap
from pathlib import PurePath
from typing import Any

from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.records.record import BUILT_IN_LABELS, Record
from parsers.options import ROLES, ReadOptions
from parsers.tables.cells import as_text, is_filled, normalize_name, parse_number
from parsers.tables.header import Header, InputRow
from parsers.tables.records import RecordBuilder
from parsers.tables.surveys import count_subheader_rows

MAX_HEADER_SEARCH_ROWS = 30  # the number of filled rows that are searched for the header
_MAX_TITLE_ROWS = 2  # above the header of a single column, where a title is indistinguishable from a text

NumberedRow = tuple[int, list[Any]]  # the line number and the cells


def _count_filled_cells(cells: Sequence[Any]) -> int:
    return sum(map(is_filled, cells))


def find_header(rows: Sequence[Sequence[Any]], options: ReadOptions) -> int | None:
    """Return the index of the row that names the text column. Only a title and blank rows may precede it."""
    candidates = [index for index, row in enumerate(rows) if options.find_key_column(row) is not None]
    if candidates and candidates[0] == 1 and count_subheader_rows(rows):  # a survey's question names the column
        return 0
    indexes = [index for index in candidates if _is_header(rows, index, candidates, options)]
    return next((index for index in indexes if _count_filled_cells(rows[index]) > 1), min(indexes, default=None))


def _is_header(rows: Sequence[Sequence[Any]], index: int, candidates: list[int], options: ReadOptions) -> bool:
    """Return whether `rows[index]` is a header, and not a data row that contains the word `text`."""
    row, width = rows[index], _count_filled_cells(rows[index])
    preceding_widths = list(filter(None, map(_count_filled_cells, rows[:index])))
    known_names = {name for role in ROLES for name in options.get_column_names(role)}
    known_names |= {*BUILT_IN_LABELS, normalize_name(options.task)}
    if not preceding_widths or len(known_names.intersection(map(normalize_name, row))) > 1:
        return True
    if max(preceding_widths) == 1:
        return width > 1 or len(preceding_widths) <= _MAX_TITLE_ROWS
    has_number = any(parse_number(cell) is not None for cell in row)
    is_only_candidate = all(rows[other] == row for other in candidates)
    return width > max(preceding_widths) and not has_number and is_only_candidate


def read_table(
    rows: Iterator[NumberedRow], options: ReadOptions, path: PurePath, source: Any, *, has_only_strings: bool = False
) -> Iterator[Record]:
    """Return an iterator of the records in the `rows` of a sheet or delimited file."""
    line, header_rows = None, [list(options.header)]
    if not options.header:
        line, header_rows, rows = _split_header(rows, options, path)
    header = Header(header_rows, options, path, line, source=source, has_json_types=has_only_strings)
    options.headers.append(header)
    return RecordBuilder(options, path).iter_records(_iter_data_rows(rows, header))


def _iter_data_rows(rows: Iterator[NumberedRow], header: Header) -> Iterator[InputRow]:
    """Yield `rows` with the width of `header`. Blank rows and repeated header rows are skipped."""
    width, previous_cells = len(header.names), header.names
    is_single_column = _count_filled_cells(header.names) == 1 and header.line is not None
    blank_rows: list[tuple[list[Any], int]] = []
    short_row_lines: list[int] = []
    for line, raw_cells in rows:
        cells = raw_cells
        if len(cells) != width:
            if _count_filled_cells(cells):
                _check_row_width(cells, previous_cells, header, line)
                short_row_lines += [line] * any(map(is_filled, header.names[len(cells) :]))
            elif len(cells) < 2 and width > 1:
                continue  # a blank line is not a row
            cells = _pad_cells(cells, width)
        previous_cells = raw_cells
        if not any(map(is_filled, cells)):
            if header.row_count:
                blank_rows.append((cells, line))
        elif cells not in header.rows or width == 1:
            if is_single_column:  # a blank row is an empty text, which keeps the output aligned with the input
                yield from starmap(header.add_row, blank_rows)
            yield header.add_row(cells, line, 0 if is_single_column else len(blank_rows))
            blank_rows.clear()
    header.is_exhausted = True
    if short_row_lines:
        problem = format_count(len(short_row_lines), "row[s], first on this line, [has|have] fewer cells")
        advice = "The missing cells are read as empty. If a text has a line break, enclose it in quotes."
        warn(f"{problem} than the header. {advice}", header.path, short_row_lines[0])


def _pad_cells(cells: list[Any], width: int) -> list[Any]:
    return (cells + [""] * width)[:width]


def _split_header(
    rows: Iterator[NumberedRow], options: ReadOptions, path: PurePath
) -> tuple[int, list[list[Any]], Iterator[NumberedRow]]:
    """Return the header's line number, its rows, and the rows below it."""
    head: list[NumberedRow] = []
    filled_indexes: list[int] = []
    for row in rows:
        if any(map(is_filled, row[1])):
            filled_indexes.append(len(head))
        if filled_indexes:
            head.append(row)
        if len(filled_indexes) == MAX_HEADER_SEARCH_ROWS:
            break
    if not head:
        raise ClweError("the table is empty.", path)
    filled_rows = [head[index][1] for index in filled_indexes]
    position = find_header(filled_rows, options)
    if position is None:  # use the first row below any title, so that the error lists its names
        widths = list(map(_count_filled_cells, filled_rows))
        position = next(index for index, width in enumerate(widths) if width >= min(2, max(widths)))
    elif title_cells := [as_text(cell) for cells in filled_rows[:position] for cell in cells if is_filled(cell)]:
        log.info("%s: skipped the text above the header: %.100s", path, " ".join(title_cells))
    last_position = position + count_subheader_rows(filled_rows[position:])
    header_rows = [_pad_cells(cells, len(filled_rows[position])) for cells in filled_rows[position : last_position + 1]]
    return head[filled_indexes[position]][0], header_rows, chain(head[filled_indexes[last_position] + 1 :], rows)


def _check_row_width(cells: list[Any], previous_cells: list[Any], header: Header, line: int) -> None:
    """Raise ClweError if a row has surplus cells, ends before its text, or continues the previous row's text."""
    width = len(header.names)
    problem = f"this row has {format_count(len(cells), 'cell[s]')} and the header has {width}."
    if any(map(is_filled, cells[width:])):
        raise ClweError(f"{problem} Enclose a text that contains the delimiter in quotes.", header.path, line)
    if len(cells) <= header.text_index or _is_continuation(cells, previous_cells, header):
        advice = "If it continues the text above, enclose that text in quotes; otherwise remove it."
        raise ClweError(f"{problem} {advice}", header.path, line)


def _is_continuation(cells: list[Any], previous_cells: list[Any], header: Header) -> bool:
    """Return whether the previous row ends in its text, and this row starts with words instead of an id or label."""
    if not 1 < len(previous_cells) == header.text_index + 1 == len(header.names) + 1 - len(cells):
        return False
    first_cell, previous_first_cell = as_text(cells[0]).strip(), as_text(previous_cells[0]).strip()
    if previous_first_cell.isdecimal() and first_cell[:1].isalpha():
        return True
    return " " in first_cell and " " not in previous_first_cell
