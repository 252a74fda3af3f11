"""Escaping with a leading apostrophe, which keeps a spreadsheet from evaluating a CSV cell as a formula."""

import re

_SPECIAL_FIRST_CHARACTERS = frozenset("=+-@\t\r '")
_FORMULA_START = re.compile(r"[-+=@\t\r]| +=")
_NUMBER = r"[$€£¥]?[.,]?\d[\d.,:'\u00a0\u202f ]*(?:[eE][-+]?\d+)?"
_SAFE_VALUE = re.compile(
    r"[-+ ]+"  # a dash for "nothing", or a grade such as ++
    rf"|[-+]{_NUMBER}(?:(?:[^\W\d]|[°%‰$€£¥])[\w°%$€£¥/. ]*)?"  # a signed number or time, with an optional unit
    r"|\+\(?\d[\d ()./-]{6,}(?:(?:x|ext\.?) ?\d+)?"  # a phone number, with an optional extension
)
_MAX_SAFE_VALUE_CHARACTERS = 60  # no measurement or phone number is longer, and it bounds the pattern's backtracking
_ESCAPED_FORMULA = re.compile(r"'+(?:[=@\t\r]|[-+](?!\d+(?:[.,]\d+)?\Z)| +=)")


class _UnescapedText(str):
    """A cell that had an apostrophe in the input, and so gets one in the output."""


def unescape_formula(cell: str) -> str:
    """Return `cell` without the apostrophe that `escape_formula` adds."""
    return _UnescapedText(cell[1:]) if cell[:1] == "'" and _ESCAPED_FORMULA.match(cell) else cell


def escape_formula(text: str) -> str:
    """Return `text` with a leading apostrophe if a spreadsheet would evaluate it, or reading would unescape it."""
    if text[:1] not in _SPECIAL_FIRST_CHARACTERS:
        return text
    is_safe = len(text) <= _MAX_SAFE_VALUE_CHARACTERS and _SAFE_VALUE.fullmatch(text)
    is_formula = _FORMULA_START.match(text) and not is_safe
    return f"'{text}" if is_formula or isinstance(text, _UnescapedText) or _ESCAPED_FORMULA.match(text) else text
