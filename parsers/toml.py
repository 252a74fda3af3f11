"""TOML parsing with errors that name the file."""

import tomllib
from pathlib import Path
from typing import Any

from clwe_spacy.core.errors import ClweError, PathLike
from parsers.files import InputFile


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(InputFile.from_path(path).read_text(), path)


def parse_toml(text: str, path: PathLike | None = None) -> dict[str, Any]:
    """Return the table in `text`. `path` is used in error messages."""
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ClweError(f"this is not valid TOML ({error}). A setting has the form: short_answer = 2", path) from error
