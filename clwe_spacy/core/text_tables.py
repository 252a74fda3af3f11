"""Plain-text tables for terminal output."""

import re
from collections.abc import Sequence
from typing import Any

_FORMATTED_NUMBER = re.compile(r"-?[\d.,]+%|-?\d+\.\d+")


def format_table(rows: Sequence[Sequence[Any]]) -> str:
    """Return `rows`, of which the first is the header, as aligned text. Numeric columns are right-aligned."""
    cells = [list(map(_format_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{'>' if _is_numeric(cell) else '<'}{width}" for cell, width in zip(rows[-1], widths, strict=True)]
    lines = ("  ".join(map(format, row, formats, strict=True)) for row in cells)
    return "\n".join(f"  {line}".rstrip() for line in lines)


def _is_numeric(cell: Any) -> bool:
    return cell is None or isinstance(cell, int | float) or bool(_FORMATTED_NUMBER.fullmatch(str(cell)))


def _format_cell(cell: Any) -> str:
    if isinstance(cell, int | float):
        return f"{cell:,}" if isinstance(cell, int) else f"{cell:,.2f}"
    return "-" if cell is None else str(cell)
