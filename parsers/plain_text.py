"""Plain text files: one text per line, or one text per file. Where both readings are plausible, both are named."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import PurePath

from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.records.record import Record
from clwe_spacy.text.delimiters import split_line
from clwe_spacy.text.languages import normalize_language_code
from parsers.files import InputFile
from parsers.options import SPLITS, ReadOptions
from parsers.tables.cells import normalize_built_in_label
from parsers.tables.delimited import read_delimited
from parsers.tables.header import Header
from parsers.tables.records import RecordBuilder
from parsers.tables.rows import find_header

_UNLABELLED_DIRECTORY_NAMES = ("unsup", "unlabeled", "unlabelled")  # `unsup` is used by the IMDb reviews
_SAMPLED_LINE_COUNT = 200  # checked for tabs and paragraphs


@dataclass
class _DirectoryState:
    """What earlier text files have shown about a directory."""

    class_name: str | None = None  # of its first subdirectory with a text file
    has_paragraphs: list[bool] = field(default_factory=list)  # for each of its files with several lines


def read_lines(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """Yield a record for each non-blank line, unless `file` is a table: Excel also saves tables as `.txt`."""
    lines = file.iter_lines()
    sample = list(islice(lines, _SAMPLED_LINE_COUNT))
    lines = chain(sample, lines)
    if options.header or (not options.format and (options.columns or _has_header(sample, file, options))):
        yield from read_delimited(file, options, lines)
        return
    if not options.format:
        _reject_tab_separated_lines(sample, file)
        _reject_class_directories(file, options)
        _check_for_documents(sample, file, options)
    header = Header([["text"]], ReadOptions(), file.path, has_json_types=True)
    options.headers.append(header)
    rows = (header.add_row([text], number) for number, line in enumerate(lines, 1) if (text := line.strip()))
    yield from RecordBuilder(ReadOptions(), file.path).iter_records(rows)


def read_document(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """Yield the content of `file` as one record, whose id is the file's relative path."""
    yield Record(file.read_text().replace("\r\n", "\n").strip(), "/".join(file.relative_parts) or file.path.name)


def read_class_document(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """Yield `file` as one record labelled by its directory, as in `train/pos/1.txt` for scikit-learn and Keras."""
    class_name, task = _get_class_name(file), options.task or "label"
    if class_name is None:
        options.exclusion_counts["file[s] outside any class directory"] += 1
        return
    for record in read_document(file, options):
        if class_name.lower() not in _UNLABELLED_DIRECTORY_NAMES:
            record.labels[task] = normalize_built_in_label(task, class_name)
        if splits := [part.lower() for part in file.relative_parts[:-2] if part.lower() in SPLITS]:
            record.meta["split"] = splits[-1]
        yield record


def _has_header(sample: list[str], file: InputFile, options: ReadOptions) -> bool:
    first_line = sample[0].rstrip("\r\n") if sample else ""
    # Standard input has no extension that could identify a CSV file.
    delimiters = "\t,;|" if file.suffix else "\t" if "\t" in first_line else ""
    return any(find_header([split_line(first_line, delimiter)], options) is not None for delimiter in delimiters)


def _reject_tab_separated_lines(sample: list[str], file: InputFile) -> None:
    lines = [line.rstrip("\r\n") for line in sample if line.strip()]
    if len(lines) < 2 or not all("\t" in line.lstrip() for line in lines):
        return
    rows = [line.split("\t") for line in lines]
    min_width, max_width = min(map(len, rows)), max(map(len, rows))
    text_index = max(range(min_width), key=lambda index: sum(len(row[index]) for row in rows))
    names = ",".join("text" if index == text_index else f"column{index + 1}" for index in range(max_width))
    field_count = f"{min_width}" if min_width == max_width else f"{min_width} to {max_width}"
    raise ClweError(
        f"every line has {field_count} tab-separated fields. If this is a table, name its columns, as in "
        f"--header {names:.500} (or pass --text-column if its first line is a header). "
        "If each line is one text, pass --input-format lines.",
        file.path,
    )


def _get_class_name(file: InputFile) -> str | None:
    """Return the name of the file's directory, if that is below the source and is not named after a split."""
    return (
        file.relative_parts[-2]
        if len(file.relative_parts) > 1 and file.relative_parts[-2].lower() not in SPLITS
        else None
    )


def _get_directory_state(directory: PurePath, options: ReadOptions) -> _DirectoryState:
    return options.reader_state.setdefault("lines", {}).setdefault(directory, _DirectoryState())


def _reject_class_directories(file: InputFile, options: ReadOptions) -> None:
    class_name = _get_class_name(file)
    if not class_name or len(normalize_language_code(class_name)) == 2:  # a language code is not a class
        return
    state = _get_directory_state(file.path.parent.parent, options)
    state.class_name = state.class_name or class_name
    if class_name != state.class_name:
        raise ClweError(
            f"there are text files in the directories {state.class_name} and {class_name}. {_describe_readings(file)}",
            file.path.parent.parent,
        )


def _check_for_documents(sample: list[str], file: InputFile, options: ReadOptions) -> None:
    """Reject a directory of several files with paragraphs. Other multi-line files get a warning or a notice."""
    lines = "".join(sample).strip().splitlines()
    has_paragraphs = not all(map(str.strip, lines))
    if not file.relative_parts:
        if has_paragraphs:
            log.info("%s: each line is read as one text. With --input-format documents, the file is.", file.path)
    elif len(lines) > 1 and file.name.stem.lower() not in SPLITS:
        flags = _get_directory_state(file.path.parent, options).has_paragraphs
        flags.append(has_paragraphs)
        if len(flags) > 1 and has_paragraphs and any(flags[:-1]):
            raise ClweError(f"the text files here have paragraphs. {_describe_readings(file)}", file.path.parent)
        if len(flags) == 2:
            warn(f"each line of the text files here is read as one text. {_describe_readings(file)}", file.path.parent)


def _describe_readings(file: InputFile) -> str:
    readings = "If each file is one text, pass --input-format documents; if each line is, --input-format lines."
    if _get_class_name(file):
        readings += " If each file is one text and its directory is its label, pass --input-format class-folders."
    return readings
