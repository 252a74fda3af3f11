"""The mapping file, which lists each original string with its pseudonym."""

import csv
import io
import json
from collections.abc import Mapping
from pathlib import Path

from clwe_spacy.core.errors import ClweError
from clwe_spacy.storage.atomic import write_atomically
from clwe_spacy.text.decoding import decode_bytes
from parsers.tables.formula_escaping import escape_formula, unescape_formula

_HEADER = ["original", "pseudonym"]
_OWNER_ONLY_MODE = 0o600


def read_mapping(path: Path) -> dict[str, str]:
    """Return the pseudonyms in `path` by original string; none if the file is missing or empty."""
    if path.suffix.lower() not in (".csv", ".json"):
        raise ClweError("the mapping must be a .csv or .json file.", path)
    if not path.exists() or not (text := decode_bytes(path.read_bytes(), path)).strip():
        return {}
    try:
        if path.suffix.lower() == ".json":
            mapping = json.loads(text)
        else:
            header, *rows = filter(None, csv.reader(io.StringIO(text, newline="")))
            mapping = (
                {unescape_formula(original): pseudonym for original, pseudonym in rows} if header == _HEADER else None
            )
    except ValueError, csv.Error:
        mapping = None
    if not isinstance(mapping, dict) or not all(isinstance(value, str) and value for value in mapping.values()):
        raise ClweError("this file is not a mapping of originals to pseudonyms, and is kept. Choose another.", path)
    return mapping


def write_mapping(mapping: Mapping[str, str], path: Path) -> None:
    """Write `mapping` atomically. A new file is readable only by its owner."""
    with write_atomically(path) as temporary_path, temporary_path.open("w", encoding="utf-8", newline="") as file:
        temporary_path.chmod(_OWNER_ONLY_MODE)
        if path.suffix.lower() == ".json":
            json.dump(mapping, file, ensure_ascii=False, indent=2)
        else:
            csv.writer(file).writerows(
                [_HEADER, *((escape_formula(original), new) for original, new in mapping.items())]
            )
