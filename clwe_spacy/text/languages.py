"""Conversion of language names and tags to the codes that spaCy uses."""

import unicodedata
from functools import lru_cache

MULTILINGUAL_CODE = "xx"  # spaCy's code for a multilingual pipeline

_PREFERRED_CODES = {
    "no": "nb",  # written Norwegian is Bokmål by default, and spaCy knows it as nb
    "fil": "tl",
    # Country codes that corpora use for their languages. No language has these codes.
    "cn": "zh",
    "cz": "cs",
    "dk": "da",
    "gr": "el",
    "jp": "ja",
}
_DEPRECATED_CODES = ("in", "iw", "ji", "jw", "mo")
_UNDETERMINED_NAMES = ("", "und", "mul", "mis", "zxx", "unknown", "n/a", "na", "none", "null", "nan", "-", "?")


@lru_cache(maxsize=1024)
def normalize_language_code(name: str) -> str:
    """Return the code of a language name or tag: `DE`, `de_AT`, `ger`, `German` and `allemand` all give `de`.

    An unrecognised name is returned in lower case, and one such as `und` gives "", which is no language's code. For
    a value that may be missing, use `parse_stated_language`.
    """
    name = unicodedata.normalize("NFKC", name).strip(" .\t\r\n").lower()
    if name in _UNDETERMINED_NAMES:
        return ""
    is_code = len(name) == 2 and name.isascii() and name not in _DEPRECATED_CODES
    code = name if is_code else _find_code(name)
    return _PREFERRED_CODES.get(code, code)


def parse_stated_language(value: object) -> str | None:
    """Return the code of the language that a user gave as `value`; None if it is missing, undetermined or `xx`."""
    code = normalize_language_code(value) if isinstance(value, str) else None
    return code if code and code != MULTILINGUAL_CODE else None


def _find_code(name: str) -> str:
    import langcodes

    tag = name.replace("_", "-").partition("-")[0]
    if tag in _PREFERRED_CODES or tag == "sh":  # langcodes maps Serbo-Croatian to Serbian
        return tag
    try:
        is_tag = len(tag) <= 3 and langcodes.tag_is_valid(tag)
        language = langcodes.get(tag) if is_tag else langcodes.find(name)
    except LookupError:
        return name
    return language.prefer_macrolanguage().language or ""
