"""Interpretation of one label column from all of its cells.

A single cell can be ambiguous: `a,b` is one label or two, `NA` is a missing value or North America, `room.` is a
label or a typing error, and an empty cell is unlabelled or means that no label applies. The other cells decide.
"""

import re
import shlex
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import chain
from pathlib import PurePath
from typing import Any

from clwe_spacy.core.errors import log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.records.record import BUILT_IN_LABELS, Label, as_label_list
from clwe_spacy.text.label_names import normalize_label, strip_label
from parsers.options import ReadOptions
from parsers.tables.cells import (
    SpanAnnotationError,
    is_filled,
    is_missing_value,
    normalize_built_in_label,
    normalize_name,
    parse_label,
    parse_number,
    parse_truth,
)
from parsers.tables.json_text import dump_json

_SEPARATORS = "|;,#\n，、；+/&"
_RARE_SEPARATORS = "+/&"  # more often part of one name, as in science/technology
_UPPERCASE_CODE = re.compile(r"[A-Z]{2,5}")
_REGION_CODES = frozenset({"EMEA", "APAC", "APJ", "LATAM", "MENA"})  # beside these, NA is North America
_EMPTY_CELLS = ("", "[]")
_BRACKETS = "[({"  # one of them begins a cell that spells a list
_MAX_DISTINCT_CELLS = 20_000  # bounds memory on a column of numbers or free text
_MIN_MULTI_LABEL_FRACTION = 0.02  # a few stray cells do not change the meaning of every empty cell
_MIN_UNFINISHED_ROWS = 10  # fewer empty cells at the end of a table can be chance
_MAX_LISTED_LABELS = 5


class LabelColumn:
    """The labels of `task` in one file. Call `add_cell`, `infer_interpretation` and `parse_cell` in turn."""

    def __init__(self, task: str, options: ReadOptions, path: PurePath | None) -> None:
        self.task, self.options, self.path = task, options, path
        self._is_requested = options.task == task
        self._model_labels = options.model_labels if self._is_requested else ()
        self._mapped_names = set(options.label_map if options.task in (None, task) else ())  # never missing values
        self._fixed_names = set(map(normalize_name, (*self._mapped_names, *self._model_labels)))  # never altered
        self._cell_counts = dict.fromkeys(_EMPTY_CELLS, 0)
        self._trailing_empty_count = 0
        self._separator = options.separator
        self._spellings: dict[str, str] = {}
        self._blank_is_no_label = self._empty_list_is_no_label = False
        self._label_by_cell: dict[str, str] = {}

    def add_cell(self, cell: Any) -> None:
        """Count the `cell` of one row."""
        if type(cell) is not str:
            cell = "" if cell is None else dump_json(cell)
        cell, counts = cell.strip(), self._cell_counts
        self._trailing_empty_count = self._trailing_empty_count + 1 if cell in _EMPTY_CELLS else 0
        if cell in counts or len(counts) < _MAX_DISTINCT_CELLS:
            counts[cell] = counts.get(cell, 0) + 1

    def infer_interpretation(self, *, is_our_table: bool, format_separator: str | None) -> None:
        """Choose and report each interpretation.

        With `is_our_table`, empty cells mean what this package's writers mean. If cells have the
        `format_separator` of the tool that exported the table, it separates labels, and an empty cell is unlabelled.
        """
        labels = self._parse_distinct_cells()
        if self.options.label_separator is None and self._infer_separator(labels, format_separator):
            labels = self._parse_distinct_cells()
        name_counts = Counter[str]()
        for cell, label in labels.items():
            for name in as_label_list(label):
                name_counts[name] += self._cell_counts[cell]
        self._infer_spellings(name_counts)
        self._infer_missing_values(name_counts)
        has_list_syntax = any(isinstance(label, list) and cell[0] in _BRACKETS for cell, label in labels.items())
        has_list_syntax |= bool(format_separator) and self._separator == format_separator
        self._infer_empty_cells(labels, is_our_table, has_list_syntax)

    def parse_cell(self, cell: Any) -> Label | None:
        """Return the label in `cell`, or None if its row is unlabelled. Spans raise SpanAnnotationError."""
        if type(cell) is str and (cached_label := self._label_by_cell.get(cell)):
            return cached_label
        if not is_filled(cell):
            return [] if self._blank_is_no_label else None
        if (label := self._split_cell(cell, self._separator)) is None:
            return None
        if isinstance(label, str) and not (self._separator or self._blank_is_no_label):
            label = self._spellings.get(label, label)
            if type(cell) is str and len(self._label_by_cell) < _MAX_DISTINCT_CELLS:
                self._label_by_cell[cell] = label
            return label
        names = list(dict.fromkeys(self._spellings.get(name, name) for name in as_label_list(label)))
        return names if names or self._empty_list_is_no_label else None

    def _split_cell(self, cell: Any, separator: str | None) -> Label | None:
        """Return the label or labels in the filled `cell`, or None for a missing value."""
        name = cell.strip() if isinstance(cell, str) else None
        if is_missing_value(name):
            return name if name in self._mapped_names else None
        label = parse_label(cell, separator if separator and normalize_name(name) not in self._fixed_names else None)
        if isinstance(label, list):
            return [str(normalize_built_in_label(self.task, name)) for name in label]
        return normalize_built_in_label(self.task, label) or None

    def _parse_distinct_cells(self) -> dict[str, Label]:
        labels = {}
        for cell in self._cell_counts:
            with suppress(SpanAnnotationError):
                if cell and (label := self._split_cell(cell, self._separator)):
                    labels[cell] = label
        return labels

    def _infer_separator(self, labels: dict[str, Label], format_separator: str | None) -> bool:
        """A character separates labels if most of the parts that it gives are also labels on their own."""
        plain_cells = [cell for cell, label in labels.items() if isinstance(label, str)]
        if not self.options.is_multi_label and all(parse_number(cell) is not None for cell in plain_cells):
            return False  # 1,5 has a decimal comma
        standalone_names = set(map(normalize_label, chain(self._model_labels, *map(as_label_list, labels.values()))))
        candidates = []
        for separator in _SEPARATORS:
            parts = {cell: self._split_cell(cell, separator) for cell in plain_cells if separator in cell}
            cells = {cell: names for cell, names in parts.items() if isinstance(names, list) and len(names) > 1}
            matches = [[normalize_label(name) in standalone_names for name in names] for names in cells.values()]
            match_count = sum(map(sum, matches))
            is_separator = separator == format_separator or (
                any(map(all, matches)) and 2 * match_count > sum(map(len, matches))
            )
            if cells and (is_separator or match_count or (self._is_requested and separator not in _RARE_SEPARATORS)):
                candidates.append((is_separator, match_count, separator, list(cells)))
        if not candidates:
            return False
        is_separator, match_count, separator, split_cells = max(candidates, key=lambda candidate: candidate[:2])
        cell_count = sum(self._cell_counts[cell] for cell in split_cells)
        subject = f"{format_count(cell_count, 'cell[s]')} with {separator!r}, such as {split_cells[0][:60]!r},"
        if is_separator:
            self._separator = separator
            self._report(f"{subject} read as several labels", "label_separator", "none", "each is one label")
        else:
            alternative = ("label_separator", separator, "each holds several")
            self._report(f"{subject} read as one label", *alternative, is_warning=bool(match_count))
        return is_separator

    def _infer_spellings(self, counts: Counter[str]) -> None:
        """`room.` is `room` if the column has both."""
        names = [*self._model_labels, *sorted(counts, key=counts.__getitem__)]  # the most frequent spelling is last
        clean_names = {normalize_label(name): name for name in names if strip_label(name) == name}
        for name in counts:
            is_variant = strip_label(name) != name and normalize_name(name) not in self._fixed_names
            if is_variant and (clean_name := clean_names.get(normalize_label(name))):
                self._spellings[name] = clean_name
        if self._spellings:
            pairs = list(self._spellings.items())[:_MAX_LISTED_LABELS]
            subject = format_count(sum(counts[name] for name in self._spellings), "label[s]")
            listing = ", ".join(f"{name!r} as {clean_name!r}" for name, clean_name in pairs)
            renaming = {pairs[0][0]: "NEW_NAME"}  # training would merge the old name again
            self._report(f"{subject} respelled: {listing}", "label_map", renaming, "it is a separate label")

    def _infer_missing_values(self, names: Collection[str]) -> None:
        """`NA` is a label beside other uppercase codes, if one has its length (EU) or names a region (EMEA)."""
        cells = (cell for cell in self._cell_counts if cell and cell not in self._mapped_names)
        counts = Counter({cell: self._cell_counts[cell] for cell in cells if is_missing_value(cell)})
        are_codes = (
            self.task not in BUILT_IN_LABELS
            and all(_UPPERCASE_CODE.fullmatch(name) for name in names)
            and any(name in _REGION_CODES or (len(name) == len("NA") and parse_truth(name) is None) for name in names)
        )
        if "NA" in counts and ("NA" in self._model_labels if self._model_labels else are_codes):
            self._mapped_names.add("NA")
            subject = format_count(counts.pop("NA"), "cell[s]")
            self._report(f"{subject} with 'NA' read as a label", "label_map", {"NA": ""}, "it is a missing value")
        if counts and self._is_requested:
            value = counts.most_common(1)[0][0]
            listing = " or ".join(map(repr, list(counts)[:_MAX_LISTED_LABELS]))
            message = f"{format_count(counts.total(), 'cell[s]')} with {listing} read as a missing value"
            self._report(message, "label_map", {value: value}, "it is a label")

    def _infer_empty_cells(self, labels: dict[str, Label], is_our_table: bool, has_list_syntax: bool) -> None:
        """An empty cell means that no label applies only in a multi-label column whose labelling looks complete."""
        counts = self._cell_counts
        blank_count, empty_list_count = counts[""], counts["[]"]
        labelled_count = sum(counts[cell] for cell in labels)
        multi_label_count = sum(counts[cell] for cell, label in labels.items() if len(as_label_list(label)) > 1)
        if self.options.empty_cells:
            is_no_label = self.options.empty_cells == "no-label" and self.options.task in (None, self.task)
            self._blank_is_no_label = is_no_label and bool(labelled_count or self._is_requested)
            self._empty_list_is_no_label = is_no_label
            return
        if is_our_table or self.options.key == "id":
            self._empty_list_is_no_label = True
            return
        is_unfinished = self._trailing_empty_count >= max(_MIN_UNFINISHED_ROWS, (blank_count + empty_list_count) / 2)
        is_multi_label = multi_label_count > 0
        is_mostly_single_label = multi_label_count < _MIN_MULTI_LABEL_FRACTION * labelled_count
        if self._is_requested and self.options.is_multi_label is not None:
            is_multi_label, is_mostly_single_label = self.options.is_multi_label, False
        allows_no_label = is_multi_label and not is_unfinished
        self._empty_list_is_no_label = allows_no_label or self.options.reads_ratings
        self._blank_is_no_label = (
            allows_no_label
            and not (has_list_syntax or empty_list_count)  # such a column spells "no label" as []
            and not (self.options.reads_ratings or self.options.fills_labels)
            and not is_mostly_single_label
            and blank_count <= labelled_count
        )
        for count, phrase, is_no_label in (
            (blank_count, "empty cell[s]", self._blank_is_no_label),
            (empty_list_count, "empty list[s]", self._empty_list_is_no_label),
        ):
            subject = format_count(count, phrase)
            if count and is_no_label:
                alternative = ("empty_cells", "unlabelled", "such rows have not been labelled yet")
                self._report(f"{subject} read as 'none of the labels applies'", *alternative)
            elif count and self._is_requested and labelled_count and not self.options.fills_labels:
                alternative = ("empty_cells", "no-label", "none of the labels applies to such rows")
                self._report(f"{subject} read as unlabelled", *alternative)

    def _report(
        self, message: str, option: str, value: str | dict[str, str], effect: str, *, is_warning: bool = False
    ) -> None:
        """Say which interpretation was chosen, and that `option` set to `value` has `effect` instead."""
        if self.path is None:  # rows in memory come from Python
            setting = f"{option}={value!r}"
        else:
            argument = value if isinstance(value, str) else ",".join(map("=".join, value.items()))
            if isinstance(value, dict) and argument.count(",") + argument.count("=") > 1:
                argument = dump_json(value)
            setting = f"--{option.replace('_', '-')} {shlex.quote(argument)}"
        message = f"{self.task}: {message}. With {setting}, {effect}."
        if is_warning and (self._is_requested or self.task == "label"):
            warn(message, self.path)
        else:
            log.info("%s%s", f"{self.path}: " if self.path else "", message)
