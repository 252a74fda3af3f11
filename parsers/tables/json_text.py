"""JSON parsing and serialization. `json` parses, since it accepts NaN and integers of any length; orjson writes."""

import json
import re
from typing import Any

import orjson

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError, PathLike
from parsers.tables.cells import to_json_value

_DUMP_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")  # `json` accepts an unpaired one, which no writer can encode
_NESTING_MESSAGE = f"the JSON is nested deeper than the limit of {limits.MAX_JSON_DEPTH} levels."


def parse_json(text: str, path: PathLike | None, line: int | None = None) -> Any:
    """Return the value of `text`. In JSON Lines, `line` is its line number. NaN and Infinity become None."""
    try:
        value, end = _DECODER.raw_decode(text, 0 if text[:1] == "{" else len(text) - len(text.lstrip()))
        if text[end:].strip():  # `decode` does this with regular expressions, which is slower
            raise json.JSONDecodeError("Extra data", text, end)
    except ValueError as error:  # also raised for an integer of over 4,300 digits
        cause = "an integer is too long"
        if isinstance(error, json.JSONDecodeError):
            cause = f"{error.msg}, column {error.colno}"
        advice = " JSON Lines has one complete object on each line." if line else ""
        message = f"this is not valid JSON ({cause}).{advice}"
        raise ClweError(message, path, line or getattr(error, "lineno", None)) from error
    except RecursionError as error:
        raise ClweError(_NESTING_MESSAGE, path, line) from error
    if text.count("[") + text.count("{") > limits.MAX_JSON_DEPTH and _is_too_deep(value):
        raise ClweError(_NESTING_MESSAGE, path, line)
    if "\\u" in text and _SURROGATE_ESCAPE.search(text):
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            escape = ascii(error.object[error.start])
            raise ClweError(f"this is not valid JSON ({escape} is half of a surrogate pair).", path, line) from error
    return value


def _is_too_deep(value: Any) -> bool:
    containers = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.MAX_JSON_DEPTH):
        containers = [
            child
            for container in containers
            for child in (container.values() if type(container) is dict else container)
            if type(child) is dict or type(child) is list
        ]
    return bool(containers)


def dump_line(value: Any) -> bytes:
    """Return `value` as a line of JSON Lines."""
    try:
        return orjson.dumps(value, option=_DUMP_OPTIONS)
    except TypeError:  # for example, an integer of over 64 bits or a key that is not a string
        try:
            return json.dumps(to_json_value(value), ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
        except (ValueError, RecursionError) as error:
            raise ClweError(f"a record cannot be written as JSON ({error}): {str(value)[:80]!a}") from error


def dump_json(value: Any) -> str:
    return dump_line(value)[:-1].decode()
