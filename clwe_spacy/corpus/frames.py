"""Returning a data frame to a caller who passed one."""

from collections.abc import Iterable
from typing import Any

from clwe_spacy.corpus.languages import restore_language_cell
from clwe_spacy.records.record import Record
from parsers.tables.frames import is_frame, to_frame

__all__ = ["convert_to_input_type", "is_frame"]


def convert_to_input_type(source: Any, records: Iterable[Record]) -> Any:
    """Return `records`, or if `source` is a pandas or polars frame, their rows of it with the added columns.

    The frame's index and types are kept, and `source` is not modified.
    """
    return to_frame(source, map(restore_language_cell, records)) if is_frame(source) else records
