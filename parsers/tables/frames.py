"""pandas and polars data frames. Neither library is imported unless the caller has passed one of its frames."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Record
from parsers.options import ReadOptions
from parsers.tables.cells import format_label_cell, normalize_name
from parsers.tables.fields import ABSTAINED
from parsers.tables.objects import read_typed_rows
from parsers.tables.tabulating import Column, build_table

_FRAME_CLASS_NAMES = {"pandas": ("DataFrame", "Series"), "polars": ("DataFrame", "Series", "LazyFrame")}

_ColumnUpdate = tuple[Any, int | None, list[Any]]  # the name, the index in the input frame if any, and the values


def _get_library_name(value: Any) -> str | None:
    for library, class_names in _FRAME_CLASS_NAMES.items():
        if isinstance(value, tuple(getattr(sys.modules.get(library), name, ()) for name in class_names)):
            return library
    return None


def is_frame(value: Any) -> bool:
    """Return whether `value` is a DataFrame, a LazyFrame or a Series of texts."""
    return _get_library_name(value) is not None


def _as_eager_frame(source: Any) -> Any:
    if hasattr(type(source), "to_frame"):
        return source.to_frame("text")
    return source.collect() if hasattr(type(source), "collect") else source


def _append_id_index(frame: Any) -> Any:
    """Return `frame` with a pandas index that is named `id` as its last column."""
    name = frame.index.name if _get_library_name(frame) == "pandas" else None
    if not isinstance(name, str) or normalize_name(name) != "id" or "id" in map(normalize_name, frame.columns):
        return frame
    return frame.assign(**{name: frame.index.to_numpy()})


def read_frame(source: Any, options: ReadOptions) -> Iterator[Record]:
    frame = _append_id_index(_as_eager_frame(source))
    if _get_library_name(frame) == "polars":
        rows = frame.iter_rows()
    else:
        columns = (column.astype(object).where(column.notna(), None) for _, column in frame.items())
        rows = zip(*(column.tolist() for column in columns), strict=True)
    yield from read_typed_rows(list(frame.columns), rows, options, None)


def to_frame(source: Any, records: Iterable[Record]) -> Any:
    """Return the rows of the frame `source` that `records` were read from, in their order, with their new values."""
    frame = _as_eager_frame(source)
    with build_table(records) as table:
        rows, columns = list(table.iter_rows()), table.columns
    names = list(_append_id_index(frame).columns)
    if any(row.header is None or row.header.names[: len(names)] != names for row in rows):
        raise ClweError("a record is not from this frame. Copy records with `record.copy()`, which keeps their row.")
    keys = rows[0].header.keys if rows and rows[0].header else []
    frame_keys, path_keys = keys[: len(frame.columns)], keys[len(names) :]
    updates = []
    for column_index, column in enumerate(columns if rows else ()):
        frame_index = frame_keys.index(column.key) if column.key in frame_keys else None
        if column.is_added or column.key in path_keys or (column.is_changed and frame_index is not None):
            values = _convert_cells(column, [row.cells[column_index] for row in rows])
            updates.append((column.name, frame_index, values))
    update_frame = _update_polars_frame if _get_library_name(frame) == "polars" else _update_pandas_frame
    result = update_frame(frame, [row.row_index for row in rows], updates)
    return result.lazy() if hasattr(type(source), "collect") else result


def _convert_cells(column: Column, cells: list[Any]) -> list[Any]:
    """Return `cells` as frame values. An abstention is a missing value."""
    if "predicted:" in column.key:
        return [None if isinstance(cell, str) and cell == ABSTAINED else cell for cell in cells]
    return [bool(cell) for cell in cells] if column.key == "lang_detected" and column.is_added else cells


def _update_pandas_frame(frame: Any, row_indexes: list[int], updates: list[_ColumnUpdate]) -> Any:
    import pandas as pd

    result = frame.take(row_indexes).copy()
    for name, frame_index, values in updates:
        if frame_index is None:
            result[name] = pd.Series(values).array
            continue
        dtype, present_values = frame.dtypes.iloc[frame_index], [value for value in values if value is not None]
        if not all(isinstance(value, str) for value in present_values):
            dtype = None
        elif isinstance(dtype, pd.CategoricalDtype):
            dtype = pd.CategoricalDtype(list(dict.fromkeys([*dtype.categories, *present_values])), dtype.ordered)
        elif not pd.api.types.is_string_dtype(dtype):
            dtype = None
        result.isetitem(frame_index, pd.Series(values, dtype=dtype).array)
    return result


def _update_polars_frame(frame: Any, row_indexes: list[int], updates: list[_ColumnUpdate]) -> Any:
    import polars as pl

    columns = []
    for name, frame_index, values in updates:
        types = {type(value) for value in values if value is not None}
        if len(types) > 1 and types != {int, float}:
            values = [None if value is None else format_label_cell(value) for value in values]
        series = pl.Series(name, values, dtype=None if types else pl.String, strict=False)
        was_categorical = frame_index is not None and frame.dtypes[frame_index] == pl.Categorical
        columns.append(series.cast(pl.Categorical) if was_categorical and series.dtype == pl.String else series)
    return frame[row_indexes].with_columns(columns) if row_indexes else frame.clear()
