"""Parsing and formatting of the numbers in user files."""

import math
import unicodedata
from typing import Any

_TO_ASCII_PUNCTUATION = str.maketrans("−–,", "--.")


def parse_finite_number(value: Any) -> float | None:
    """Return `value` as a finite float, or None. A string may have a decimal point or a decimal comma."""
    if isinstance(value, str):
        if "_" in value:  # `float` would parse 1_0 as ten
            return None
        value = unicodedata.normalize("NFKC", value).translate(_TO_ASCII_PUNCTUATION)
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        return None
    return number if math.isfinite(number) else None


def format_number(number: float) -> str:
    """Return `number` as a string, without the `.0` of a whole number."""
    return str(int(number)) if float(number).is_integer() else str(number)
