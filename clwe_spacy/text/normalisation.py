"""Text normalisers, from the mildest to the most aggressive."""

import re
from hashlib import blake2b
from unicodedata import normalize

_COMBINING_ACCENTS = re.compile("[\u0300-\u036f]")
# Hebrew points, Arabic vowel signs, the tatweel, zero-width joiners, and the dot that `str.lower` leaves of Turkish İ.
_OPTIONAL_MARKS = re.compile("[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u0652\u0670\u0640\u200c\u200d\u0307]")
_LETTER_VARIANTS = (("\u06cc", "\u064a"), ("\u06a9", "\u0643"), ("\u0451", "\u0435"))  # Persian yeh, keheh; Russian yo
# Letters that have no Unicode decomposition.
_BASE_LETTERS = {"ł": "l", "đ": "d", "ø": "o", "ı": "i", "ß": "ss", "œ": "oe", "æ": "ae", "ς": "σ", "·": ""}
_UNDECOMPOSED_LETTER = re.compile(f"[{''.join(_BASE_LETTERS)}]")


def normalize_nfc(text: str) -> str:
    """Return `text` in NFC, with straight apostrophes."""
    return text if text.isascii() else normalize("NFC", text).replace("’", "'")


def normalize_lowercase(text: str) -> str:
    """Return `normalize_nfc(text)` in lower case."""
    return normalize_nfc(text).lower()


def normalize_for_matching(text: str) -> str:
    """Return a key that is equal for texts that differ only in case, spacing, Unicode form and apostrophe shape.

    It defines "the same text" for splits, corrections, comparisons and training set fingerprints.
    """
    return " ".join(normalize("NFKC", text).casefold().replace("’", "'").split())


def hash_text(text: str) -> bytes:
    """Return an eight-byte digest of `normalize_for_matching(text)`."""
    return blake2b(normalize_for_matching(text).encode("utf-8", "replace"), digest_size=8).digest()


def fold_script_variants(word: str) -> str:
    """Return the lower-case `word` in NFKC, without optional marks, and with one form of each interchangeable letter.

    A token that does not start with a letter, such as an emoji sequence, is returned unchanged.
    """
    if word.isascii() or not word[0].isalpha():
        return word
    word = _OPTIONAL_MARKS.sub("", normalize("NFKC", word))
    for variant, letter in _LETTER_VARIANTS:
        word = word.replace(variant, letter)
    return word


def remove_combining_accents(text: str) -> str:
    """Return `text` in NFD, without the accents of the Latin, Greek and Cyrillic scripts."""
    return text if text.isascii() else _COMBINING_ACCENTS.sub("", normalize("NFD", text))


def strip_accents(text: str) -> str:
    """Return `text` in lower case and without accents, with letters such as ł and ß replaced by their base letters."""
    text = remove_combining_accents(text.lower())
    return text if text.isascii() else _UNDECOMPOSED_LETTER.sub(lambda match: _BASE_LETTERS[match[0]], text)
