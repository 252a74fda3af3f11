"""Lookup of a record's values by column name, for grouping and stratification."""

from collections.abc import Collection, Iterable

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.meta_fields import META_FIELDS
from clwe_spacy.records.record import Record
from parsers.tables.cells import as_text, normalize_name

GROUP_COLUMN = "group"

_RULE_COLUMN = "rule"
_LISTED_META_FIELDS = {"speaker", "dialogue", "tier"}  # the other built-in keys are not useful for grouping


def list_columns(record: Record) -> list[str]:
    """Return the names that `get_column_values` accepts for `record`."""
    return ["lang", *record.meta, *record.labels, *[_RULE_COLUMN] * bool(record.rules)]


def get_column_values(record: Record, column: str) -> list[str]:
    """Return the distinct values of the case-insensitive `column`: a `meta` key, a task, `lang`, `group` or `rule`."""
    if column in record.meta:
        value = record.meta[column]
    else:
        fields = {"lang": record.lang, GROUP_COLUMN: record.group, _RULE_COLUMN: list(record.rules.values())}
        items = (fields | record.meta | record.labels).items()
        value = next((value for name, value in reversed(items) if normalize_name(name) == normalize_name(column)), None)
    values = value if isinstance(value, list) else [value]
    return list(dict.fromkeys(text for item in values if item is not None and (text := as_text(item).strip())))


def check_columns(columns: Iterable[str], available_columns: Collection[str]) -> None:
    """Raise `ClweError` if one of `columns` is not among `available_columns`."""
    normalized_names = set(map(normalize_name, available_columns))
    for column in columns:
        if normalize_name(column) not in normalized_names:
            choices = set(available_columns) - (META_FIELDS.keys() - _LISTED_META_FIELDS) - {"own_text"}
            raise ClweError(f"no record has the column {column!r}. `by` takes: {', '.join(sorted(choices))}.")
