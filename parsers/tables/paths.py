"""Dotted paths into nested values, such as `tweet.full_text`. A path continues through the items of a list."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice, takewhile
from operator import getitem
from typing import Any

from parsers.options import ReadOptions

_MAX_PATH_SEARCH_ROWS = 1000  # a path that none of these rows has is reported as a missing column
_MAX_LISTED_ITEMS = 20  # of each list, that are searched for the paths in an error message


def match_key(mapping: Mapping[Any, Any], path: str) -> tuple[Any, str] | None:
    """Return the key of `mapping` that begins `path` and the remaining path. Keys may contain dots; case is ignored."""
    if path in mapping:
        return path, ""
    first_key, _, remainder = path.partition(".")
    if isinstance(mapping.get(first_key), dict | list):
        return first_key, remainder
    prefix = f"{path.lower()}."
    keys = [key for key in mapping if prefix.startswith(f"{key}.".lower())]
    key = max(keys, key=lambda key: len(str(key)), default=None)
    return None if key is None else (key, path[len(str(key)) + 1 :])


def has_path(value: Any, path: str) -> bool:
    """Return whether `path` exists in `value`, even if it leads to None."""
    if path and isinstance(value, list):
        return any(has_path(item, path) for item in value)
    match = match_key(value, path) if path and isinstance(value, dict) else None
    return has_path(value[match[0]], match[1]) if match else not path


def get_path_value(value: Any, path: str) -> Any:
    """Return the value at `path`, a flat list of values if the path crosses a list, or None if there is none."""
    while path:
        if isinstance(value, list):
            results = [result for item in value if (result := get_path_value(item, path)) is not None]
            return [leaf for result in results for leaf in (result if isinstance(result, list) else [result])]
        if not isinstance(value, dict) or not (match := match_key(value, path)):
            return None
        value, path = value[match[0]], match[1]
    return value


def _unnest(value: Any, path: str) -> list[Any]:
    """Return copies of `value` in which each list along `path` is replaced by one of its items, or None if empty."""
    if isinstance(value, list):
        return [copy for item in value for copy in _unnest(item, path)] or [None]
    if path and isinstance(value, dict) and (match := match_key(value, path)):
        return [{**value, match[0]: child} for child in _unnest(value[match[0]], match[1])]
    return [value]


def list_text_paths(value: Any) -> list[str]:
    """Return the paths of the strings in `value`. Those of running text precede those of ids, dates and URLs."""
    is_token_by_path: dict[str, bool] = {}
    for path, text in _iter_strings(value, ""):
        is_token_by_path[path] = is_token_by_path.get(path, True) and text.isascii() and " " not in text
    return sorted(is_token_by_path, key=is_token_by_path.__getitem__)


def _iter_strings(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, list):
        for item in value[:_MAX_LISTED_ITEMS]:
            yield from _iter_strings(item, path)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _iter_strings(item, f"{path}.{key}" if path else str(key))


def take_sample[Item](rows: Iterator[Item], options: ReadOptions) -> list[Item]:
    """Consume and return the first `rows`, in which the requested columns are searched."""
    return list(islice(rows, _MAX_PATH_SEARCH_ROWS if options.requested_columns else _MAX_LISTED_ITEMS))


class PathColumns:
    """The requested columns that are paths into the rows of `sample`. Each becomes an additional column.

    Attributes:
        names: The paths.
        has_item_rows: Whether the path that all text columns share crosses a list, so that each item is a row.
    """

    def __init__(self, sample: Iterable[Any], options: ReadOptions) -> None:
        rows = [row for row in sample if isinstance(row, dict)]
        self.names = [path for path in options.requested_columns if any(_is_nested(row, path) for row in rows)]
        self._keys_by_path = {path: path.split(".") for path in self.names}
        steps = zip(*(path.split(".") for path in options.text_columns), strict=False)
        self._item_path = ".".join(keys[0] for keys in takewhile(lambda keys: len(set(keys)) == 1, steps))
        self.has_item_rows = any(isinstance(get_path_value(row, self._item_path), list) for row in rows)
        self.is_active = bool(self.names) or self.has_item_rows

    def expand_row(self, row: Mapping[Any, Any]) -> Sequence[dict[Any, Any]]:
        """Return a copy of `row` for each of its items, with the additional columns."""
        if not self.has_item_rows:
            expanded_row = self._add_columns(row)
            if type(expanded_row.get(self._item_path)) is not list:
                return (expanded_row,)
        return list(map(self._add_columns, _unnest(row, self._item_path)))

    def _add_columns(self, row: Mapping[Any, Any]) -> dict[Any, Any]:
        expanded_row = {**row}
        for path, keys in self._keys_by_path.items():
            try:  # the common case: objects with exactly these keys
                expanded_row[path] = reduce(getitem, keys, row)
            except LookupError, TypeError:
                expanded_row[path] = get_path_value(row, path)
        return expanded_row


def _is_nested(row: dict[Any, Any], path: str) -> bool:
    match = match_key(row, path) if "." in path else None
    return bool(match and match[1]) and has_path(row, path)
