"""Writing records to files atomically, without ever replacing an input."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.corpus.languages import restore_language_cell
from clwe_spacy.corpus.sources import Records, as_records
from clwe_spacy.corpus.streams import Inputs, RecordStream, get_source_paths, register_output
from clwe_spacy.records.record import Record
from clwe_spacy.storage.atomic import check_output_is_not_input, lock_directory, write_atomically
from parsers.files import is_hidden, walk_files
from parsers.formats import CORPUS, FORMATS, WRITABLE_FORMATS, Format, find_formats_by_name, get_format_rank
from parsers.tables.json_text import dump_line
from parsers.tables.tabulating import build_table

_STANDARD_OUTPUT = "-"


def write(
    records: Records, path: PathLike, *, format: str | None = None, task: str | None = None, **options: Any
) -> int:
    """Write records atomically. A file that they are still being read from is never replaced.

    Args:
        records: The records, or a source to read them from.
        path: The output file; `"-"` is JSON Lines on standard output. For a format with one dialogue per file, a
            path without the format's extension is a directory that receives these files.
        format: The output format, instead of the one that the extension indicates.
        task: The only task to write as a DocBin's cats, an annotation tool's choices or a transcript's label tiers.
        **options: The options of `read`, for paths, frames and dicts.

    Returns:
        The number of records written.

    >>> write("examples/reviews.csv", "reviews.xlsx")
    12
    """
    output_format = resolve_output_format(path, format)
    is_directory = output_format.is_directory_output(Path(path))
    record_count = 0

    def iter_checked_records(stream: Iterator[Record]) -> Iterator[Record]:
        nonlocal record_count
        is_lazy, previous_source = not isinstance(records, Sequence), None
        checked_sources: set[object] = set()
        for record in stream:
            source = record.origin.path if is_lazy and record.origin else record.source
            if source is not previous_source and source not in checked_sources and not is_directory:
                checked_sources.add(source)
                check_output_is_not_input(path, filter(None, [source, record.source]))
            record_count, previous_source = record_count + 1, source  # hashing a path is slow
            yield restore_language_cell(record) if record.lang_detected else record

    with nullcontext() if str(path) == _STANDARD_OUTPUT or is_directory else register_output(path):
        input_stream = as_records(records, **options)
        stream = RecordStream(iter_checked_records(input_stream), get_source_paths(input_stream))
        if str(path) == _STANDARD_OUTPUT:
            sys.stdout.flush()
            sys.stdout.buffer.writelines(dump_line(record.to_dict()) for record in stream)
        elif is_directory:
            _write_directory(stream, Path(path), output_format, task)
        else:
            check_output(path, stream.paths)
            with write_atomically(Path(path)) as temporary_path:
                _write_file(stream, temporary_path, output_format, task)
                _check_replacement(Path(path), temporary_path, output_format)
    return record_count


def write_splits(
    splits: Mapping[str, list[Record]],
    path: PathLike,
    *,
    format: str | None = None,
    task: str | None = None,
    inputs: Inputs,
) -> None:
    """Write a file for each of `splits` into the directory `path`, all or none. If `path` names a file, write that."""
    if str(path) == _STANDARD_OUTPUT or (find_formats_by_name(Path(path)) and not Path(path).is_dir()):
        write(RecordStream(chain(*splits.values()), inputs), path, format=format, task=task)
        return
    output_format = resolve_output_format(path, format or "jsonl")
    if output_format.directory_writer:
        raise ClweError(f"a file in the format {format} holds one dialogue. Split into JSON Lines, then convert.")
    with lock_directory(path), ExitStack() as pending_files:
        for name in ("train", "dev", "test"):
            split_path = Path(path, name + output_format.suffixes[0])
            check_output(split_path, inputs)
            if name in splits:
                temporary_path = pending_files.enter_context(write_atomically(split_path))
                _write_file(RecordStream(iter(splits[name]), inputs), temporary_path, output_format, task)
            elif split_path.exists():
                raise ClweError("this is from an earlier split and would overlap the new one. Remove it.", split_path)


def resolve_output_format(path: PathLike, format: str | None = None) -> Format:
    """Return the format named `format`, or else the one for the extension of `path`."""
    if format and format not in WRITABLE_FORMATS:
        raise ClweError(f"format must be one of {', '.join(WRITABLE_FORMATS)}, got {format!r}.")
    if str(path) == _STANDARD_OUTPUT:
        if format not in (None, "jsonl"):
            raise ClweError(f"standard output takes only JSON Lines, got the format {format!r}. Name an output file.")
        return FORMATS["jsonl"]
    if format:
        return FORMATS[format]
    for candidate in find_formats_by_name(Path(path)):
        if candidate.writer and Path(path).suffix.lower() in candidate.suffixes:
            return candidate
    suffixes = ", ".join(dict.fromkeys(FORMATS[name].suffixes[0] for name in WRITABLE_FORMATS))
    raise ClweError(f"the extension names no format that can be written. Use {suffixes}, or --format.", path)


def is_directory_output(path: PathLike, format: str | None = None) -> bool:
    """Return whether `path` will be a directory with a file for each dialogue. Its files are checked individually."""
    return resolve_output_format(path, format).is_directory_output(Path(path))


def check_output(path: PathLike, inputs: Iterable[Path]) -> None:
    """Raise ClweError if `path` is one of `inputs`, or a later run on an input directory would read it."""
    if str(path) != _STANDARD_OUTPUT:
        inputs = list(inputs)
        check_output_is_not_input(path, inputs)
        _check_not_in_input_directory(Path(path), inputs)


def _check_not_in_input_directory(path: Path, inputs: Iterable[Path]) -> None:
    """The next run on such a directory would read each record twice."""
    output_ranks = [format.rank for format in find_formats_by_name(path) if not format.signature]
    real_path = path.resolve()
    for directory in (source.resolve() for source in inputs if output_ranks and source.is_dir()):
        if not real_path.is_relative_to(directory) or any(map(is_hidden, real_path.relative_to(directory).parts)):
            continue
        input_ranks = {rank for file in walk_files(directory) if (rank := get_format_rank(file)) is not None}
        if min(output_ranks) <= min(input_ranks, default=CORPUS):
            problem = "replace the input" if path.exists() else "be read with the input"
            raise ClweError(f"the output would {problem}, since it is in {directory}. Write it elsewhere.", path)


def _write_file(records: RecordStream, path: Path, format: Format, task: str | None) -> None:
    writer = format.load_function(format.writer)
    if format.is_table:
        with build_table(records, records.paths.headers) as table:
            writer(table, path)
    else:
        writer(records, path, task)


def _write_directory(records: RecordStream, directory: Path, format: Format, task: str | None) -> None:
    if directory.is_file():
        raise ClweError("this is a file, but the format needs a directory. Choose another name.", directory)
    with lock_directory(directory), ExitStack() as pending_files:
        for index, (name, content) in enumerate(
            format.load_function(format.directory_writer)(records, task, directory)
        ):
            if index == 0:
                _check_not_in_input_directory(directory / name, records.paths)
            check_output_is_not_input(directory / name, records.paths)
            temporary_path = pending_files.enter_context(write_atomically(directory / name))
            temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)
            _check_replacement(directory / name, temporary_path, format)


def _check_replacement(existing_path: Path, new_path: Path, format: Format) -> None:
    if format.replacement_check and existing_path.is_file():
        format.load_function(format.replacement_check)(existing_path, new_path)
