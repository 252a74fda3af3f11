"""A registry of objects that are imported on first use."""

from pkgutil import resolve_name
from typing import Any

from clwe_spacy.core.errors import ClweError


class Registry:
    """Maps names to `references` of the form `package.module:name`. `noun` describes an entry in error messages."""

    def __init__(self, noun: str, references: dict[str, str]) -> None:
        self.noun, self.references = noun, references

    def __getitem__(self, name: str) -> Any:
        if name not in self.references:
            raise ClweError(f"there is no {self.noun} {name!r}. Choose from: {', '.join(self.references)}.")
        return resolve_name(self.references[name])
