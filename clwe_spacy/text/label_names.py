"""Normalisation of label names that differ only by typing."""

import re
import unicodedata

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")  # not the joiners, which emoji and Persian need
_SEPARATORS = " .,;:…。，、；：،؛۔।"
_QUOTED = re.compile("[\"'`“„‘«「](.+)[\"'`”“’»」]")
# Decoration of a word. Without a letter these characters are the label, as in `?`, `(1)` and `***`, and the symbols
# of `C++`, `C#`, `A-`, `5*` and `.NET` always belong to it.
_DECORATED = re.compile(r"[¡¿]+(.+)|(.+)[!?！？؟]|[-–•*] (.+)|\(([^()]+)\)|\[([^\[\]]+)\]|\*+([^*]+)\*+")
_MAX_DECORATIONS = 8  # nested or repeated, as in `"food!!"`; bounds the time for a long cell


def strip_label(name: str) -> str:
    """Remove sentence punctuation, quotes, brackets, a bullet, invisible characters and extra spaces from `name`.

    >>> [strip_label(name) for name in ("food!", "(food).", "C++", "?")]
    ['food', 'food', 'C++', '?']
    """
    stripped = " ".join(_INVISIBLE.sub("", name).split()).rstrip(_SEPARATORS)
    for _ in range(_MAX_DECORATIONS):
        match = _QUOTED.fullmatch(stripped) or (any(map(str.isalpha, stripped)) and _DECORATED.fullmatch(stripped))
        if not match:
            break
        stripped = "".join(match.groups("")).strip().rstrip(_SEPARATORS)
    return stripped or name


def normalize_label(name: str) -> str:
    """Return a key that is equal for names that differ only in case, Unicode form or what `strip_label` removes."""
    return unicodedata.normalize("NFC", strip_label(name)).casefold()
