"""Warns if columns such as `season` or `scene` show that rows which are read as one dialogue belong to several."""

import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import Any

from clwe_spacy.core.errors import warn
from clwe_spacy.records.record import Record

_COLUMN_NAME = re.compile(
    r"(season|series|episode|scene|session|meeting|interview|recording|file|call)"
    r"[ _.-]?(id|no|nr|num|number|name|title)?",
    re.IGNORECASE,
)
_MIN_ROWS_FOR_ROW_IDS = 3  # fewer rows cannot show that a column has a new value in each row


class DialogueColumnCheck:
    """Follows the columns of one table that could identify a dialogue. `sample` has its first rows."""

    def __init__(self, sample: Sequence[Record]) -> None:
        self._header = sample[0].origin and sample[0].origin.header
        keys = dict.fromkeys(key for record in sample for key in record.meta)
        self._keys = [key for key in keys if _COLUMN_NAME.fullmatch(key) and not _identifies_rows(key, sample)]
        self._first_values: dict[str | None, list[Any]] = {}  # by dialogue name
        self._previous_name: str | None = None
        self._merged_name: str | None = None
        self._has_merged_dialogues = False

    def add_row(self, record: Record, name: str | None) -> None:
        """Check `record`, whose dialogue column has `name`. Adjacent rows with one name are one dialogue."""
        if self._keys and (name is None or name != self._previous_name):
            values = list(map(record.meta.get, self._keys))
            if self._first_values.setdefault(name, values) != values:
                self._merged_name, self._has_merged_dialogues = name, True
        self._previous_name = name

    def warn_if_merged(self, path: PurePath | None) -> None:
        if not self._has_merged_dialogues or (self._merged_name and not self._header):
            return
        names = self._keys if self._header else [f"meta.{key}" for key in self._keys]  # a serialized Record
        subject = "all rows"
        if self._merged_name and self._header:
            subject = f"rows of {self._merged_name!r} that are not adjacent"
            names = [*self._header.columns.list_dialogue_names(), *names]
        argument = shlex.quote(",".join(dict.fromkeys(names)))
        warn(f"{subject} are read as one dialogue. If they are several, give --dialogue-column {argument}", path)


def _identifies_rows(key: str, sample: Sequence[Record]) -> bool:
    """Return whether the column `key` changes in each row of `sample`, like the name of an utterance's audio file."""
    is_changing = all(first.meta.get(key) != second.meta.get(key) for first, second in pairwise(sample))
    return is_changing and len(sample) >= _MIN_ROWS_FOR_ROW_IDS
