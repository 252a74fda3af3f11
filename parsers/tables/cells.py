"""Parsing and formatting of single cell values: names, numbers, times and labels."""

import datetime
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import orjson

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.records.record import BUILT_IN_LABELS, Label
from clwe_spacy.text.numbers import format_number, parse_finite_number

TIME_UNITS = {"s": 1, "ms": 1000}  # units per second

_CLOCK_TIME = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):(\d{1,9}(?:[.,]\d+)?)")
_TRUE_WORDS = {"true", "t", "yes", "y", "x", "ja", "oui", "si", "sí", "sì", "sim", "wahr", "vrai"}
_FALSE_WORDS = {"false", "f", "no", "n", "-", "none", "nein", "non", "nee", "nej", "não", "falsch", "faux"}
_MISSING_VALUES = {"na", "n/a", "#n/a", "<na>", "nan", "null"}  # as written by R, pandas and spreadsheets
_FORMULA_ERRORS = {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}
_INTEGRAL_FLOAT = re.compile(r"(-?\d+)[.,]0+")  # pandas converts integer classes to floats if one is missing
_QUOTED_STRING = re.compile(r"'([^']*)'|\"([^\"]*)\"")
_QUOTED_STRING_SEQUENCE = re.compile(r"(?:'[^']*', ?)*+(?:'[^']*'|(?<=,))")
_NUMPY_ARRAY_PREFIX = "array("  # of each item of a list of lists
_NUMPY_NUMBERS = re.compile(r"\[[-\d.\s]*\]")
_SPAN_KEYS = ("start", "start_offset")


class SpanAnnotationError(ValueError):
    """A label cell holds spans or another structure instead of classes."""


def make_cell_error(column: str, cell: Any, reason: ValueError, path: PathLike | None, line: int | None) -> ClweError:
    return ClweError(f"the column {column!r} holds {str(cell)[:40]!r}, but {reason}.", path, line)


def normalize_name(name: Any) -> str:
    """Return `name` for comparison: NFKC-normalized and case-folded, with single spaces between its words."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def normalize_keyword(text: str) -> str:
    """Return `normalize_name(text)` without trailing full stops, which editors add automatically."""
    return normalize_name(text).rstrip(".")


def is_filled(cell: Any) -> bool:
    """Return whether `cell` is neither None nor blank."""
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def is_missing_value(cell: Any) -> bool:
    """Return whether `cell` is an empty string, a marker such as `NA`, or a formula error."""
    return isinstance(cell, str) and (
        not cell or normalize_keyword(cell) in _MISSING_VALUES or normalize_name(cell) in _FORMULA_ERRORS
    )


def has_value(cell: Any) -> bool:
    return is_filled(cell) and not is_missing_value(cell)


def to_json_value(cell: Any) -> Any:
    """Return `cell` with JSON's types: dates become ISO strings, durations seconds, and NaN becomes None."""
    if cell is None or isinstance(cell, int):
        return cell
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else None
    if isinstance(cell, list | tuple):
        return [to_json_value(item) for item in cell]
    if isinstance(cell, dict):
        return {str(key): to_json_value(value) for key, value in cell.items()}
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, bytes):
        return cell.hex()
    return to_json_value(cell.tolist()) if hasattr(cell, "tolist") else str(cell)  # numpy's arrays and scalars


def as_text(cell: Any) -> str:
    """Return `cell` as a spreadsheet displays it: the float 4.0 is `4`."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    return format_number(cell) if isinstance(cell, float) else str(cell)


def parse_number(cell: Any) -> float | None:
    """Return the finite number in `cell`, which may have a decimal comma, or else None."""
    return None if isinstance(cell, bool) else parse_finite_number(cell)


def parse_truth(cell: Any) -> bool | None:
    """Return the boolean value of a yes, a no or a count. An empty `cell` is False, and any other word is None."""
    if isinstance(cell, bool) or not has_value(cell):
        return cell is True
    if (number := parse_number(cell)) is not None:
        return number > 0
    word = normalize_keyword(as_text(cell))
    return True if word in _TRUE_WORDS else False if word in _FALSE_WORDS else None


def parse_seconds(cell: Any, unit: str | None = None) -> float:
    """Return `75.5`, `75,5` or `00:01:15.5` in seconds. `unit` is the key in TIME_UNITS for a plain number."""
    if (number := parse_number(cell)) is not None:
        return number / TIME_UNITS[unit or "s"]
    if match := _CLOCK_TIME.fullmatch(normalize_name(cell)):
        return int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))
    raise ValueError("a time is seconds (1075.5) or a clock time (00:17:55.5)")


def parse_literal(cell: Any) -> Any:
    """Return the list or object that `cell` spells in JSON, Python or numpy syntax, or else `cell`."""
    if not isinstance(cell, str):
        return cell
    brackets = cell[:1] + cell[-1:]
    if brackets in ("()", "{}") and _QUOTED_STRING_SEQUENCE.fullmatch(cell[1:-1]):  # a tuple or set
        return parse_literal(f"[{cell[1:-1]}]")
    if brackets not in ("[]", "{}"):
        return cell
    for spelling in (cell, cell.replace("'", '"')):
        try:
            return orjson.loads(spelling)
        except orjson.JSONDecodeError:
            continue
    if brackets == "{}":
        return cell
    if cell.startswith(f"[{_NUMPY_ARRAY_PREFIX}"):
        return [parse_literal(part[: part.rfind("]") + 1]) for part in cell[:-1].split(_NUMPY_ARRAY_PREFIX)[1:]]
    if not _QUOTED_STRING.sub("", cell).strip("[], \n"):  # numpy prints arrays without commas
        return [single_quoted or double_quoted for single_quoted, double_quoted in _QUOTED_STRING.findall(cell)]
    return cell[1:-1].split(None if _NUMPY_NUMBERS.fullmatch(cell) else ",")


def format_label_cell(label: Label) -> str:
    return orjson.dumps(label).decode() if isinstance(label, list) else as_text(label)


def parse_label(cell: Any, separator: str | None = None) -> str | list[str]:
    """Return the label in `cell`, or a list if it is a list, spells one, or `separator` is not None.

    Raises:
        SpanAnnotationError: If `cell` has a nested value that is neither a label object nor a Label Studio control.
    """
    value = parse_literal(cell.strip()) if isinstance(cell, str) else cell
    if isinstance(value, list | dict) and (control_value := unwrap_control_value(value)) is not None:
        is_taxonomy = isinstance(value, list)  # unlike `{"choices": [...]}`, its form is the same for a single class
        value = control_value
        if is_taxonomy and isinstance(value, list) and len(value) == 1:
            value = value[0]
    elif separator and not isinstance(value, list | dict):
        value = as_text(value).split(separator)
    if isinstance(value, list):
        return [name for item in value if item is not None and (name := _parse_label_name(item))]
    return _parse_label_name(value)


def is_label_object(value: Any) -> bool:
    """Return whether `value` is an object with a `name`, like GitHub's labels, and is not a span."""
    return isinstance(value, dict) and isinstance(value.get("name"), str) and value.keys().isdisjoint(_SPAN_KEYS)


def unwrap_control_value(value: Any) -> list[str] | float | None:
    """Return the number or the classes in the value of a Label Studio control, or None if `value` is not one.

    The class of a taxonomy or nested choice is its path, such as `fault/leak`.
    """
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, dict) or "start" in value:
        return None
    if len(value) == 1 and isinstance(number := value.get("rating", value.get("number")), int | float):
        return number
    paths = value.get("choices", value.get("taxonomy"))
    if not isinstance(paths, list) or any(isinstance(path, dict) for path in paths):
        return None
    return ["/".join(map(as_text, path)) if isinstance(path, list) else as_text(path) for path in paths]


def _parse_label_name(value: Any) -> str:
    if isinstance(value, list | dict):
        if isinstance(value, list) or not is_label_object(value):
            raise SpanAnnotationError("a label is a text or a list of texts")
        value = value["name"]
    name = as_text(value).strip()
    return match[1] if name[-1:] == "0" and (match := _INTEGRAL_FLOAT.fullmatch(name)) else name


def normalize_built_in_label(task: str, label: Label) -> Label:
    """Return the built-in label of `task` that `label` spells, as `Positive.` spells `positive`, or else `label`."""
    built_in_labels = BUILT_IN_LABELS.get(task, ())
    if built_in_labels and isinstance(label, str) and label not in built_in_labels:
        return keyword if (keyword := normalize_keyword(label)) in built_in_labels else label
    return label


def convert_cats_to_label(cats: Mapping[str, float]) -> Label | None:
    """Return the names in spaCy's `cats` that have the value 1, or None if a value is neither 0 nor 1."""
    if not set(cats.values()) <= {0, 1}:
        return None
    names = [name for name, value in cats.items() if value]
    return names[0] if len(names) == 1 else names
