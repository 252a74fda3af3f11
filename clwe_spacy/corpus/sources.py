"""Reading records from files, directories, archives and in-memory data."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.corpus.runs import ReadRun
from clwe_spacy.corpus.streams import Inputs, RecordStream, get_candidate_languages, get_source_paths
from clwe_spacy.records.record import Record, make_missing_task_error
from parsers.files import STANDARD_INPUT, parse_source
from parsers.formats import FORMATS
from parsers.options import ReadOptions
from parsers.tables.frames import is_frame, read_frame
from parsers.tables.objects import read_dicts

__all__ = [
    "Inputs",
    "RecordStream",
    "Records",
    "Source",
    "as_records",
    "get_candidate_languages",
    "get_source_paths",
    "read",
    "require_task_labels",
]

Source = PathLike | Iterable[PathLike]
Records = Source | Iterable[Record] | Iterable[Mapping[str, Any]]  # or Docs, or a pandas or polars frame


def read(
    *sources: Source,
    lang: str | Sequence[str] | None = None,
    split: str | Sequence[str] | None = None,
    task: str | None = None,
    **options: Any,
) -> Iterator[Record]:
    """Stream the records of files, directories and archives, or of one data frame, in order.

    Args:
        *sources: Paths or lists of paths. `"fr=FILE"` states a file's language, and `"-"` is standard input.
        lang: The languages to keep, such as `"de,fr"`. A single language is also assigned to records without one.
        split: The splits to keep, such as `"train"`.
        task: The task to read labels for, from the column of that name or else from `label`.
        **options: The parameters below. Every function that takes `Records` accepts them too.
        format: The input format, instead of the one that the extension indicates.
        encoding: The encoding of text files, such as `"cp1252"`. By default it is detected.
        skip_bad: Whether to skip and list unreadable files instead of raising an error.
        label_map: New label names, such as `{"0": "negative", "1": "positive"}`. `""` removes a label.
        personal: Whether to keep the names and locations of reviewers in the Amazon corpus (CSD).
        columns: The column name or dotted path for each role, such as `{"text": "review.body"}`. The roles are
            text, id, lang, label, speaker, dialogue, start and end. `text` and `dialogue` may be lists.
        header: The column names of a table that has no header.
        label_separator: The separator of several labels in a cell, or `"none"`. By default it is inferred.
        empty_cells: What an empty label cell means: `"unlabelled"` or `"no-label"`. By default it is inferred.
        sheet: The name of the sheet to read from a workbook.
        time_unit: The unit of numbers in the start and end columns: `"s"` or `"ms"`.
        dialogue: Whether a speaker column alone makes the rows utterances.
        speaker_tiers: The tiers that hold utterances, each as `TIER` or `SPEAKER=TIER`.
        laughter_tiers: The tiers whose labelled intervals are laughs.
        label_tiers: The tiers that hold raters' labels.
        laughter_marks: Additional notations for laughter, such as `"@@"`.
        pause: The silence in seconds that ends an utterance in a tier of single words.
        dialogue_per: What forms one dialogue: a `"file"`, the files with one `"prefix"`, or a `"folder"`.
        markup: The transcription convention: `"auto"`, `"duel"`, `"jefferson"`, `"switchboard"`, `"santa-barbara"`,
            `"chat"`, `"messages"`, `"plain"` or `"none"`.
        text: `"verbatim"` for every spoken word, or `"fluent"` to remove disfluencies.
        unit: One record for each `"utterance"` or each `"turn"`.

    Returns:
        An iterator of records. Files are opened as it advances.

    >>> record = next(read("examples/reviews.csv", lang="fr"))
    >>> record.lang, list(record.labels), list(record.meta)
    ('fr', ['sentiment'], ['shop'])
    """
    read_options = ReadOptions.from_keywords(lang=lang, split=split, task=task, **options)
    if read_options.format and read_options.format not in FORMATS:
        raise ClweError(f"format must be one of {', '.join(FORMATS)}, got {read_options.format!r}.")
    if len(sources) == 1 and is_frame(sources[0]):
        return ReadRun(read_options, rows=read_frame(sources[0], read_options))
    paths = chain.from_iterable([source] if isinstance(source, str | os.PathLike) else source for source in sources)
    parsed_sources = list(map(parse_source, paths))
    if not parsed_sources:
        raise ClweError("sources is empty. Pass a file, a directory or an archive.")
    for _, path in parsed_sources:
        if path != STANDARD_INPUT and not path.exists():
            raise ClweError("there is no such file or directory.", path)
    return ReadRun(read_options, parsed_sources)


def as_records(source: Records, **options: Any) -> Iterator[Record]:
    """Return the records of `source`. Paths, frames and dicts are read with `options`; Records and Docs are not."""
    read_options = ReadOptions.from_keywords(**options)  # an invalid option is an error even if it is not needed
    if isinstance(source, RecordStream):
        return source
    if is_frame(source):
        return ReadRun(read_options, rows=read_frame(source, read_options))
    if isinstance(source, dict):
        return ReadRun(read_options, rows=read_dicts(source, read_options))
    remaining_items: Iterator[Any] = iter([source] if isinstance(source, str | os.PathLike | Record) else source)
    if (first_item := next(remaining_items, None)) is None:
        return iter(())
    items = chain([first_item], remaining_items)
    if isinstance(first_item, Record):
        return items
    if isinstance(first_item, Mapping):
        return ReadRun(read_options, rows=read_dicts(items, read_options))
    if hasattr(first_item, "user_data"):
        from clwe_spacy.corpus.spacy_docs.conversion import from_docs

        return from_docs(items)
    if not isinstance(first_item, str | os.PathLike):
        raise ClweError(f"expected paths, Records, dicts, Docs or a data frame, got a {type(first_item).__name__}.")
    return read(list(items), **options)


def require_task_labels(task: str | None, records: Iterator[Record]) -> Iterator[Record]:
    """Yield `records`, and raise ClweError after the last if none has a label or prediction for `task`."""

    def iter_checked_records(task: str) -> Iterator[Record]:
        has_task = False
        other_names: set[str] = set()
        for record in records:
            if not (has_task := has_task or task in record.labels or task in record.predicted):
                other_names.update(record.labels, record.meta)
            yield record
        if not has_task:
            raise make_missing_task_error(task, other_names)

    return RecordStream(iter_checked_records(task), get_source_paths(records)) if task else records
