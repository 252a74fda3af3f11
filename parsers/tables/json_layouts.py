"""The layouts in which one JSON value holds several records: columns, objects by id, splits, or a wrapped list."""

from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import PurePath
from typing import Any

from clwe_spacy.core.errors import log
from clwe_spacy.records.meta_fields import has_shape
from parsers.options import SPLITS, ReadOptions
from parsers.tables.paths import has_path, match_key, take_sample

_RECORD_KEYS = ("id", "label", "labels")  # an object with one of these is a record, and not a wrapper of records


def extract_items(document: Any, options: ReadOptions, path: PurePath | None) -> tuple[Iterable[Any], ReadOptions]:
    """Return the objects that are records in a JSON `document`, and `options` with paths relative to them."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document], options
    if (text_key := options.find_key_column(document)) is not None:
        return _transpose_columns(document) if isinstance(document[text_key], list | dict) else [document], options
    text_path = next(iter(options.text_columns), "")
    if not (text_path and has_path(document, text_path)):
        if (items := _list_rows(document, options)) is not None:
            return items, options
        document = {key: _list_keyed_objects(value, options) or value for key, value in document.items()}
        keys = [key for key, value in document.items() if isinstance(value, list) and _has_text(value, options)]
        if len(keys) == 1:
            _log_skipped_keys(document, keys[0], path)
            return document[keys[0]], options
    # The first list on the text's path holds the records, unless `document` is itself a record.
    keys, value, remainder = [], document, text_path
    while isinstance(value, dict) and remainder and (match := match_key(value, remainder)):
        keys, value, remainder = [*keys, match[0]], value[match[0]], match[1]
    prefix = ".".join(map(str, keys))
    other_paths = [name for name in options.requested_columns if not name.lower().startswith(f"{prefix.lower()}.")]
    is_record = any(match_key(document, name) for name in (*other_paths, *_RECORD_KEYS))
    if is_record or not (isinstance(value, list) and remainder and has_path(value, remainder)):
        return [document], options
    _log_skipped_keys(document, keys[0], path)
    return value, options.strip_path_prefix(prefix)


def _list_rows(document: dict[str, Any], options: ReadOptions) -> Iterable[Any] | None:
    """Return the rows of a `document` that is one table: in a layout of pandas, by id, or by split."""
    if isinstance(document.get("columns"), list) and has_shape(document.get("data"), [list]):  # orient="split"
        return (dict(zip(map(str, document["columns"]), row, strict=False)) for row in document["data"])
    lists = {key: items for key, items in document.items() if items and has_shape(items, [dict])}
    if lists and all(key in SPLITS for key in lists):
        return (item | {"split": key} for key, items in lists.items() for item in items)
    items = _list_keyed_objects(document, options)
    is_by_column = items and all(str(key).isdecimal() for key in next(iter(document.values())))
    return _transpose_columns(document) if is_by_column else items


def _list_keyed_objects(value: Any, options: ReadOptions) -> list[dict[str, Any]] | None:
    """Return the values of `value` with its keys as their ids, if they are objects of one kind."""
    if not isinstance(value, dict) or len(value) < 2 or not all(type(item) is dict and item for item in value.values()):
        return None
    first_keys, second_keys = map(dict.keys, islice(value.values(), 2))
    is_same_kind = len(first_keys & second_keys) > len(first_keys ^ second_keys)
    if not is_same_kind and not all(_has_text([item], options) for item in value.values()):
        return None
    return [{"key" if "id" in item else "id": key, **item} for key, item in value.items()]


def _log_skipped_keys(document: dict[str, Any], list_key: str, path: PurePath | None) -> None:
    if skipped_keys := [str(key) for key in document if key != list_key]:
        log.info("%s: read the list %s, and skipped: %.200s", path or "rows", list_key, ", ".join(skipped_keys))


def _has_text(items: list[Any], options: ReadOptions) -> bool:
    """Return whether one of the first `items` has the required column, which may be a path."""
    sample = [item for item in take_sample(iter(items), options) if isinstance(item, dict)]
    has_text_path = any(has_path(sample, path) for path in options.text_columns)
    return has_text_path or any(map(options.find_key_column, sample))


def _transpose_columns(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the rows of `columns`, which are lists, or objects keyed by row as pandas writes them by default."""
    if not all(isinstance(cells, list | dict) for cells in columns.values()):
        return [dict(columns)]
    rows: dict[Any, dict[str, Any]] = {}
    for name, cells in columns.items():
        for index, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            rows.setdefault(index, {})[name] = cell
    return list(rows.values())
