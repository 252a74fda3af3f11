"""Adding columns to a copy of the input workbook by editing its XML (ECMA-376, part 1).

Libraries that load and save a workbook drop its charts and the cached values of its formulas, which are all that
pandas and calamine can read of them. Here, every part that the new columns do not affect is copied byte for byte.
"""

import io
import posixpath
import re
import zipfile
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree
from xlsxwriter.utility import xl_col_to_name

from clwe_spacy.core.errors import ClweError
from parsers.tables.cells import to_json_value
from parsers.tables.excel import Sheet, parse_column_letters
from parsers.tables.header import Header
from parsers.tables.json_text import dump_json
from parsers.tables.tabulating import Table

MAX_SHEET_COLUMNS = 2**14  # Excel's limit
_MAX_CELL_UTF16_UNITS = 2**15 - 1  # Excel's limit
_MAX_EXACT_INTEGER = 10**15 - 1  # Excel keeps 15 digits
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_CELL_REFERENCE = re.compile(r"([A-Z]{1,3})(\d{1,9})")
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_WORKBOOK_PART = "xl/workbook.xml"


class _UnsupportedLayoutError(Exception):
    """The workbook cannot be patched without losing a value."""


class _Range(NamedTuple):
    """A rectangle of cells, with inclusive 1-based bounds."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def from_element(cls, element: Any) -> _Range:
        if not (corners := _CELL_REFERENCE.findall(element.get("ref", ""))):
            raise _UnsupportedLayoutError
        (left, top), (right, bottom) = corners[0], corners[-1]
        return cls(parse_column_letters(left), int(top), parse_column_letters(right), int(bottom))

    def intersects(self, other: _Range) -> bool:
        has_common_row = self.top <= other.bottom and other.top <= self.bottom
        return has_common_row and self.left <= other.right and other.left <= self.right

    def __str__(self) -> str:
        return f"{xl_col_to_name(self.left - 1)}{self.top}:{xl_col_to_name(self.right - 1)}{self.bottom}"


def to_sheet_value(cell: Any) -> str | float | bool | None:
    """Return `cell` as a value that a sheet stores exactly, or None if it is empty."""
    value = to_json_value(cell)
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) <= _MAX_EXACT_INTEGER):
        return value
    text = value if isinstance(value, str) else dump_json(value)
    if (unit_count := len(text.encode("utf-16-le", "surrogatepass")) // 2) > _MAX_CELL_UTF16_UNITS:
        limit = f"a workbook's cell holds {_MAX_CELL_UTF16_UNITS:,} characters, where an emoji counts as two"
        raise ClweError(f"{limit}, and {text[:30]!r} has {unit_count:,}. Write CSV.")
    return text or None


def patch_workbook(table: Table, path: Path) -> bool:
    """Write the input workbook of `table` with its changes. Return False, and write nothing, if that is impossible."""
    if len(table.headers) != 1:
        return False
    header, sheet = table.headers[0], table.headers[0].source
    if not (header.line and isinstance(sheet, Sheet) and sheet.xlsx_data and _has_all_rows_in_order(table, header)):
        return False
    with zipfile.ZipFile(io.BytesIO(sheet.xlsx_data)) as archive:
        try:
            patcher = _SheetPatcher(archive, sheet)
            patcher.apply_table(table, header)
        except _UnsupportedLayoutError:
            return False
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as output:
            for name in archive.namelist():
                if name in patcher.changed_parts:
                    root = patcher.changed_parts[name]
                    output.writestr(name, etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True))
                else:
                    output.writestr(name, archive.read(name))
    return True


def _has_all_rows_in_order(table: Table, header: Header) -> bool:
    indexes = [row.row_index if row.header is header else None for row in table.iter_rows()]
    return header.is_exhausted and indexes == list(range(header.row_count))


class _SheetPatcher:
    """Edits one sheet and its tables. `changed_parts` maps the names of archive members to their new XML."""

    def __init__(self, archive: zipfile.ZipFile, sheet: Sheet) -> None:
        self._archive, self._column_offset = archive, sheet.column_offset
        if b"macroEnabled" in self._read_part("[Content_Types].xml"):
            raise _UnsupportedLayoutError
        self._workbook = self._parse_part(_WORKBOOK_PART)
        entries = {entry.get("name"): entry for entry in self._workbook.iterfind("{*}sheets/{*}sheet")}
        if sheet.name not in entries:
            raise _UnsupportedLayoutError
        self._sheet_id = str(list(entries).index(sheet.name))
        sheet_part = self._resolve_part(_WORKBOOK_PART, entries[sheet.name])
        self._root = self._parse_part(sheet_part)
        if any(element.get("r") is None for element in self._root.iter("{*}row", "{*}c")):
            raise _UnsupportedLayoutError
        self._rows = {int(row.get("r")): row for row in self._root.iter("{*}row")}
        table_parts = [self._resolve_part(sheet_part, element) for element in self._root.iter("{*}tablePart")]
        self._tables = {name: self._parse_part(name) for name in table_parts}
        self.changed_parts = {sheet_part: self._root}

    def _read_part(self, name: str) -> bytes:
        try:
            return self._archive.read(name)
        except KeyError as error:
            raise _UnsupportedLayoutError from error

    def _parse_part(self, name: str) -> Any:
        return etree.fromstring(self._read_part(name), etree.XMLParser(resolve_entities=False, no_network=True))

    def _resolve_part(self, parent_part: str, element: Any) -> str:
        """Return the name of the part that `element` of `parent_part` refers to by a relationship id."""
        directory, name = posixpath.split(parent_part)
        relationship_ids = [value for attribute, value in element.items() if attribute.endswith("}id")]
        for relationship in self._parse_part(f"{directory}/_rels/{name}.rels"):
            if relationship.get("Id") in relationship_ids:
                return posixpath.normpath(posixpath.join("/", directory, relationship.get("Target", ""))).lstrip("/")
        raise _UnsupportedLayoutError

    def apply_table(self, table: Table, header: Header) -> None:
        """Write the added columns and changed cells of `table`, and extend the ranges that cover its rows."""
        row_numbers: list[Any] = [header.line, *(row.line for row in table.iter_rows())]
        if not self._rows.keys() >= set(row_numbers):
            raise _UnsupportedLayoutError
        all_rows = _Range(1, row_numbers[0], MAX_SHEET_COLUMNS, row_numbers[-1])
        merges = [_Range.from_element(element) for element in self._root.iter("{*}mergeCell")]
        ranges = [*merges, *map(_Range.from_element, self._tables.values())]
        last_column = max(
            max(_find_last_filled_column(self._rows[number]) for number in row_numbers),
            max((cell_range.right for cell_range in ranges if cell_range.intersects(all_rows)), default=0),
        )
        added_columns = dict(enumerate((column for column in table.columns if column.is_added), last_column + 1))
        if last_column + len(added_columns) > MAX_SHEET_COLUMNS:
            raise _UnsupportedLayoutError
        column_numbers = {key: number for number, key in enumerate(header.keys, self._column_offset + 1)}
        column_numbers |= {column.key: number for number, column in added_columns.items()}
        self._write_cells(table, column_numbers, merges)
        if not added_columns:
            return
        header_row = self._rows[row_numbers[0]]
        style = [cell for cell in header_row.iterchildren("{*}c") if len(cell)][-1].get("s")
        for number, column in added_columns.items():
            _set_cell(header_row, number, column.name).attrib.update({"s": style} if style else {})
        right = max(added_columns)
        names = dict(enumerate(header.names, self._column_offset + 1))
        names |= {number: column.name for number, column in added_columns.items()}
        self._extend_tables(all_rows, right, names)
        self._extend_filter(all_rows, right)
        self._unhide_columns(last_column + 1, right)
        for dimension in self._root.findall("{*}dimension"):
            dimension.set("ref", str(_Range(1, 1, max(_Range.from_element(dimension).right, right), max(self._rows))))

    def _write_cells(self, table: Table, column_numbers: dict[str, int], merges: list[_Range]) -> None:
        changed_numbers = [column_numbers[column.key] for column in table.columns if column.is_changed]
        last_row_number = max(self._rows)
        hidden_cells = {  # merged with another row, or covered by a cell to the left
            (row_number, number)
            for merge in merges
            for number in changed_numbers
            if merge.left + (merge.top == merge.bottom) <= number <= merge.right
            for row_number in range(merge.top, min(merge.bottom, last_row_number) + 1)
        }
        for row in table.iter_rows():
            for column, cell in zip(table.columns, row.cells, strict=True):
                if (column.is_added and cell is not None) or column.key in row.changed_keys:
                    if (row.line, column_numbers[column.key]) in hidden_cells:
                        raise _UnsupportedLayoutError
                    _set_cell(self._rows[row.line or 0], column_numbers[column.key], cell)

    def _extend_tables(self, all_rows: _Range, right: int, names: dict[int, Any]) -> None:
        """Extend the table that covers `all_rows` to the column `right`. `names` are the header cells by column."""
        tables = {name: root for name, root in self._tables.items() if _Range.from_element(root).intersects(all_rows)}
        for part, root in tables.items():
            table_range, columns = _Range.from_element(root), root.find("{*}tableColumns")
            has_header_row = root.get("headerRowCount") != "0"
            if len(tables) > 1 or columns is None or (has_header_row and table_range.top != all_rows.top):
                raise _UnsupportedLayoutError
            used_names = {column.get("name", "").lower() for column in columns}
            first_id = max((int(column.get("id", 0)) for column in columns), default=0) + 1
            for column_id, number in enumerate(range(table_range.right + 1, right + 1), first_id):
                name = names.get(number, "")
                if name == "":  # Excel requires each name to be a unique text that equals its header cell
                    name = f"Column {number}"
                    _set_cell(self._rows[all_rows.top], number, name)
                if not isinstance(name, str) or name.lower() in used_names:
                    raise _UnsupportedLayoutError
                used_names.add(name.lower())
                name = _escape_text(name).replace("\n", "_x000a_")
                etree.SubElement(columns, columns.tag.removesuffix("s"), id=str(column_id), name=name)
            columns.set("count", str(len(columns)))
            _extend_ranges([root, *root.iter("{*}autoFilter", "{*}sortState")], right)
            self.changed_parts[part] = root

    def _extend_filter(self, all_rows: _Range, right: int) -> None:
        for element in self._root.findall("{*}autoFilter"):
            if _Range.from_element(element).intersects(all_rows):
                _extend_ranges([element, *self._root.iter("{*}sortState")], right)
                for name in self._workbook.iter("{*}definedName"):  # this repeats the filter's range
                    if name.get("name") == "_xlnm._FilterDatabase" and name.get("localSheetId") == self._sheet_id:
                        reference = _CELL_REFERENCE.sub(r"$\1$\2", element.get("ref"))
                        name.text = f"{(name.text or '').rpartition('!')[0]}!{reference}"
                        self.changed_parts[_WORKBOOK_PART] = self._workbook

    def _unhide_columns(self, left: int, right: int) -> None:
        """Make the columns `left` to `right` visible, by splitting each hidden `<col>` range around them."""
        for element in self._root.findall("{*}cols/{*}col"):
            first, last = int(element.get("min", 0)), int(element.get("max", 0))
            is_hidden = element.get("hidden") in ("1", "true") or not float(element.get("width", 1))
            if is_hidden and first <= right and left <= last:
                for start, end in ((first, left - 1), (right + 1, last)):
                    if start <= end:
                        element.addprevious(remainder := deepcopy(element))
                        remainder.attrib.update({"min": str(start), "max": str(end)})
                element.getparent().remove(element)
        for container in self._root.findall("{*}cols"):
            if not len(container):  # the schema forbids an empty <cols>
                self._root.remove(container)


def _extend_ranges(elements: list[Any], right: int) -> None:
    for element in elements:
        cell_range = _Range.from_element(element)
        element.set("ref", str(cell_range._replace(right=max(cell_range.right, right))))


def _escape_text(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _get_column_number(cell: Any) -> int:
    return parse_column_letters(cell.get("r").rstrip("0123456789"))


def _find_last_filled_column(row: Any) -> int:
    return next((_get_column_number(cell) for cell in row.iterchildren("{*}c", reversed=True) if len(cell)), 0)


def _set_cell(row: Any, column_number: int, content: Any) -> Any:
    """Store `content` in `row` and return the cell element. An existing cell keeps its style."""
    namespace = row.tag.removesuffix("row")
    cells = row.iterchildren("{*}c", reversed=True)
    cell = previous_cell = next((each for each in cells if _get_column_number(each) <= column_number), None)
    if cell is None or _get_column_number(cell) < column_number:
        cell = etree.SubElement(row, f"{namespace}c", r=f"{xl_col_to_name(column_number - 1)}{row.get('r')}")
        row.insert(0, cell) if previous_cell is None else previous_cell.addnext(cell)
    elif cell.find("{*}f") is not None:  # a formula
        raise _UnsupportedLayoutError
    cell[:] = []
    cell.attrib.pop("t", "")
    row.attrib.pop("spans", "")  # a hint at the row's former width
    value = to_sheet_value(content)
    if isinstance(value, str):
        cell.set("t", "inlineStr")
        inline_string = etree.SubElement(cell, f"{namespace}is")
        etree.SubElement(inline_string, f"{namespace}t", {_XML_SPACE: "preserve"}).text = _escape_text(value)
    elif value is not None:
        cell.set("t", "b" if isinstance(value, bool) else "n")
        etree.SubElement(cell, f"{namespace}v").text = str(int(value) if isinstance(value, bool) else value)
    return cell
