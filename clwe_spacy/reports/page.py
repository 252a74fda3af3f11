"""HTML rendering with auto-escaping templates, and the layout that all reports share."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.core.formatting import format_list
from clwe_spacy.reports.names import compute_display_width
from clwe_spacy.storage.atomic import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Table = Sequence[Sequence[Any]]  # a header row, then the data rows

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_TEMPLATES = Environment(
    loader=FileSystemLoader([_PACKAGE_DIRECTORY / package / "templates" for package in ("reports", "reviewing")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":"), "allow_nan": False}

_PERCENTAGE = re.compile(r"[-+]?[\d.,]{1,10} ?%")
_MAX_UNBROKEN_CHARACTERS = 16  # a wider cell may break inside a word, as a URL must
_CHARACTER_WIDTH_REM = 0.6  # in the widest of the page's fonts
_LONG_CELL_WIDTH_REM = 10  # `.long` in report.css
_CELL_PADDING_REM = 1.2  # `td` in report.css
_MAX_LISTED_SOURCES = 12  # a directory of transcripts has hundreds
_MAX_TABLE_ROWS = 1000  # bounds the page size; the page states how many rows it omits


@dataclass
class WeightedText:
    """A table cell whose segments are highlighted by their weight in [-1, 1].

    The segments are concatenated, so they must include the white space between words.
    """

    segments: Sequence[tuple[str, float]]

    def __str__(self) -> str:
        return "".join(segment for segment, _ in self.segments)


@dataclass
class Section:
    """A part of a report, with an entry in its table of contents.

    Attributes:
        title: The heading.
        text: A paragraph under the heading.
        figures: The plots, by caption.
        table: A header row and rows of text, numbers or `WeightedText` cells.
        notes: How to read each plot, by caption.
        is_collapsed: Whether only the heading is visible until the reader expands the section.
        visible_row_count: How many rows of `table` are visible until the reader expands it.
    """

    title: str
    text: str = ""
    figures: Mapping[str, Figure] = field(default_factory=dict)
    table: Table = ()
    notes: Mapping[str, str] = field(default_factory=dict)
    is_collapsed: bool = False
    visible_row_count: int = 12


def check_page_name(path: PathLike) -> None:
    """Raise `ClweError` unless `path` has an HTML extension."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ClweError("a page's name ends in .html. Choose another name.", path)


def write_page(path: PathLike, template: str, **context: Any) -> None:
    """Render `template` with the variables in `context`, and write it to `path` atomically."""
    check_page_name(path)
    with write_atomically(path) as temporary_path:
        _TEMPLATES.get_template(template).stream(context).dump(str(temporary_path), "utf-8", "replace")
    log.info("wrote %s", path)


def render_page(template: str, **context: Any) -> bytes:
    """Render `template` with the variables in `context`, as UTF-8."""
    return _TEMPLATES.get_template(template).render(context).encode("utf-8", "replace")


def write_report(
    path: PathLike,
    title: str,
    sections: Sequence[Section],
    *,
    summary: str = "",
    findings: Sequence[str] = (),
    facts: Mapping[str, Any] | None = None,
    about: Mapping[str, str] | None = None,
    next_steps: Sequence[str] = (),
) -> None:
    """Write a report in the shared layout.

    Args:
        path: The HTML file.
        title: The page's heading.
        sections: The body. A table of contents precedes it.
        summary: A paragraph under the heading.
        findings: The main results, one sentence each. They precede everything but `summary`.
        facts: The headline figures by name, displayed as tiles.
        about: The data and the model, by role.
        next_steps: The closing recommendations. Text between backticks is formatted as code.
    """
    from clwe_spacy.reports.figures import compute_image_width, to_data_uri

    write_page(
        path,
        "report.html",
        title=title,
        summary=summary,
        findings=findings,
        facts=facts or {},
        about=about or {},
        sections=sections,
        next_steps=next_steps,
        max_rows=_MAX_TABLE_ROWS,
        table_widths=[_estimate_table_width(section.table[: _MAX_TABLE_ROWS + 1]) for section in sections],
        to_data_uri=to_data_uri,
        compute_image_width=compute_image_width,
        format_cell=_format_cell,
        get_cell_class=_get_cell_class,
        get_header_class=_get_header_class,
    )


def format_source_names(paths: Iterable[PathLike]) -> str:
    """Format the input `paths` of a report for its `about` argument."""
    return format_list(list(dict.fromkeys(map(str, paths))), _MAX_LISTED_SOURCES) or "given in Python"


def _format_cell(cell: Any) -> str:
    if isinstance(cell, Integral):
        return f"{cell:,}"
    if isinstance(cell, Real):
        return f"{cell:.3f}"
    return "" if cell is None else str(cell)


def _get_cell_class(cell: Any) -> str:
    text = _format_cell(cell)
    if isinstance(cell, Real) or _PERCENTAGE.fullmatch(text):
        return "number"
    return "long" if compute_display_width(text) > _MAX_UNBROKEN_CHARACTERS else ""


def _get_header_class(table: Table, column: int) -> str:
    """Return the CSS class of the header of `column`: aligned with its numbers, or breakable if it has a long word."""
    if any(_get_cell_class(row[column]) == "number" for row in table[1:]):
        return "number"
    return "long" if "long" in map(_get_cell_class, _format_cell(table[0][column]).split()) else ""


def _estimate_table_width(table: Table) -> int:
    """Return the width of `table` in rem. In a narrower container, each row is displayed as a card."""
    table_width = 0.0
    for header, *cells in zip(*table, strict=False):
        lengths = map(compute_display_width, [*_format_cell(header).split(), *map(_format_cell, cells)])
        cell_widths = (
            _LONG_CELL_WIDTH_REM if length > _MAX_UNBROKEN_CHARACTERS else length * _CHARACTER_WIDTH_REM
            for length in lengths
        )
        table_width += max(cell_widths, default=0) + _CELL_PADDING_REM
    return math.ceil(table_width)
