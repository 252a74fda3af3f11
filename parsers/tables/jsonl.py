"""JSON and JSON Lines: serialized records, and any other objects that have a text."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from clwe_spacy.records.record import Record
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.tables.json_layouts import extract_items
from parsers.tables.json_text import dump_line, parse_json
from parsers.tables.objects import NumberedItem, ObjectReader

_MULTI_LINE_OBJECT = re.compile(rb"\{(?:[^\r\n]*[{\[,])?[ \t]*[\r\n]")  # its first line is incomplete


def read_jsonl(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    items, options = load_json_items(file, options)
    return ObjectReader(options, file.path).iter_records(items)


def write_jsonl(records: Iterable[Record], path: Path, task: str | None = None) -> None:
    with path.open("wb") as stream:
        stream.writelines(dump_line(record.to_dict()) for record in records)


def load_json_items(file: InputFile, options: ReadOptions) -> tuple[Iterator[NumberedItem], ReadOptions]:
    """Return the values of JSON Lines or the items of one JSON value, and `options` with paths relative to an item."""
    head, line = file.read_head(), None
    if head.startswith(b"[") or _MULTI_LINE_OBJECT.match(head):
        value = parse_json(file.read_text(), file.path)
    elif (
        file.name.suffix.lower() == ".json" and head and b"\n" not in head and _is_single_line(text := file.read_text())
    ):
        value = parse_json(text, file.path)  # a minified document may exceed the limit for a line
    else:
        lines = enumerate(file.iter_lines(), 1)
        values = ((number, parse_json(text, file.path, number)) for number, text in lines if not text.isspace())
        first_values = list(islice(values, 2))
        if len(first_values) != 1:
            return chain(first_values, values), options
        line, value = first_values[0]
    items, options = extract_items(value, options, file.path)
    return ((line, item) for item in items), options


def _is_single_line(text: str) -> bool:
    return re.fullmatch(r"[^\r\n]+", text.strip()) is not None
