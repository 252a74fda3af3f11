"""Time columns with other names than `start` and `end`, such as `start_time` or ELAN's `Begin Time - msec`."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from clwe_spacy.records.record import Record
from parsers.tables.cells import TIME_UNITS, has_value, normalize_name, parse_seconds

_UNIT = r"[\W_]*(?:time)?[\W_]*(?:(?P<ms>ms|msec|millis|milliseconds)|s|secs?|seconds|ss\.msec|hh:mm:ss\.ms)?\W*"
_START_NAME = re.compile(r"(?:start|begin|onset|[tx]min)" + _UNIT)
_END_NAME = re.compile(r"(?:end|stop|offset|[tx]max)" + _UNIT)
_DURATION_NAME = re.compile(r"(?:duration|dur)" + _UNIT)
_TIME_DECIMALS = 6  # removes floating-point error from start + duration


class TimeColumn(NamedTuple):
    field_name: str  # the meta field that it provides: start or end
    key: str  # its key in `meta`, whose value is not changed
    is_milliseconds: bool  # according to its name
    is_duration: bool


def find_time_columns(sample: Sequence[Record], *, is_required: bool) -> list[TimeColumn]:
    """Return a substitute for `start` and for `end` if `sample` lacks them: a column of times with a matching name.

    With `is_required`, one valid time selects a column, so that its invalid cells are reported and not ignored.
    """
    aggregate = any if is_required else all
    keys = dict.fromkeys(key for record in sample for key in record.meta)

    def find_column(field_name: str, pattern: re.Pattern[str]) -> list[TimeColumn]:
        for key in keys:
            cells = (cell for record in sample if has_value(cell := record.meta.get(key)))
            if (match := pattern.fullmatch(normalize_name(key))) and aggregate(map(_is_time, cells)):
                return [TimeColumn(field_name, key, bool(match["ms"]), pattern is _DURATION_NAME)]
        return []

    start_columns = [] if "start" in keys else find_column("start", _START_NAME)
    if "end" in keys or not (start_columns or "start" in keys):  # without a start, `offset` is not an end time
        return start_columns
    return start_columns + (find_column("end", _END_NAME) or find_column("end", _DURATION_NAME))


def _is_time(cell: Any) -> bool:
    try:
        return parse_seconds(cell) >= 0
    except ValueError:
        return False


def with_times(record: Record, columns: Sequence[TimeColumn], unit: str | None) -> Record:
    """Return a copy of `record` with `start` and `end` from `columns`, in `unit`, or in seconds if that is None."""
    result = record.copy()
    for field_name, key, is_milliseconds, is_duration in columns:
        cell, start = record.meta.get(key), result.meta.get("start")
        if not _is_time(cell):
            result.meta[field_name] = cell  # validated later, like any other time
        elif not is_duration or _is_time(start):
            seconds = parse_seconds(cell, "ms" if is_milliseconds else unit)
            seconds += parse_seconds(start, unit) if is_duration else 0
            result.meta[field_name] = round(seconds * TIME_UNITS[unit or "s"], _TIME_DECIMALS)
    return result
