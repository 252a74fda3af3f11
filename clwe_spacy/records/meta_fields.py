"""Exposes the fields of `Utterance` as attributes of a record, and validates their values in `Record.meta`.

`meta` also holds the user's columns. A key such as `speaker` or `start` is therefore a field only if the record has
a `dialogue`. `parsers.validation` checks the type of each field and renames a column that conflicts with one.
"""

from collections.abc import Sequence
from typing import Any, Protocol, get_args, get_origin

from clwe_spacy.records.utterance import Utterance

DIALOGUE = "dialogue"

_SECONDS = int | float
# JSON stores these tuples as lists, so the annotations cannot express their item types.
_TUPLE_SHAPES = {"laughs": [(_SECONDS, _SECONDS)], "spans": [(int, int, str)]}


class _HasMeta(Protocol):
    meta: dict[str, Any]


class MetaField[Value]:
    """A descriptor for the `Utterance` field of the same name. Assigning None removes the key from `meta`.

    Args:
        enabling_keys: The key is a field only if `meta` has one of these. Otherwise it is a user's column.
    """

    def __init__(self, enabling_keys: tuple[str, ...] = (DIALOGUE,)) -> None:
        self.enabling_keys = enabling_keys
        self._first_enabling_key = enabling_keys[0]  # one lookup is faster than `is_applicable`

    def __set_name__(self, owner: type, name: str) -> None:
        self.key = name
        self.default: Value = getattr(Utterance, name)
        self.shape = _TUPLE_SHAPES.get(name) or _convert_to_shape(Utterance.__annotations__[name])
        META_FIELDS[name] = self

    def is_applicable(self, meta: dict[str, Any]) -> bool:
        """Return whether this field's key in `meta` is the field, and not a user's column."""
        return not meta.keys().isdisjoint(self.enabling_keys)

    def __get__(self, record: _HasMeta, owner: type | None = None) -> Value:
        if record is None:
            return self
        meta = record.meta
        value = meta.get(self.key)
        if value is not None and (self._first_enabling_key in meta or self.is_applicable(meta)):
            return value
        return self.default

    def __set__(self, record: _HasMeta, value: Value | None) -> None:
        if value is None:
            record.meta.pop(self.key, None)
        else:
            record.meta[self.key] = value


META_FIELDS: dict[str, MetaField[Any]] = {}


def _convert_to_shape(annotation: Any) -> Any:
    """Return the `has_shape` argument that accepts the JSON values of `annotation`."""
    if get_origin(annotation) is Sequence:
        return [_convert_to_shape(get_args(annotation)[0])]
    value_type = next((member for member in get_args(annotation) if annotation == member | None), annotation)
    return _SECONDS if value_type is float else get_origin(value_type) or value_type


def make_user_column_key(key: str) -> str:
    """Return the `meta` key for a user's column whose name `key` is reserved."""
    return f"{key} (column)"


def has_shape(value: Any, shape: Any) -> bool:
    """Return whether the JSON `value` matches `shape`.

    A shape is a type, `[shape]` for a list of any length, or `(type, ...)` for a list of fixed length.
    """
    if isinstance(shape, list):
        return isinstance(value, list) and all(has_shape(item, shape[0]) for item in value)
    if isinstance(shape, tuple):
        return isinstance(value, list) and len(value) == len(shape) and all(map(isinstance, value, shape, strict=True))
    return isinstance(value, shape)
