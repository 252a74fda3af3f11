"""fastText's training files: one text per line, whose labels are words with the prefix `__label__`."""

import re
from collections.abc import Iterator

from clwe_spacy.records.record import Origin, Record
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.tables.cells import normalize_built_in_label

_LABEL = re.compile(r"(?<!\S)__label__(\S+)(?:\s+,(?=\s))?")  # fastText's example scripts add a comma
_COMMENT_PREFIX = " __comment__"  # doccano appends each annotator's comment to the text


def read_fasttext(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    task = options.task or "label"
    for line_number, line in enumerate(file.iter_lines(), 1):
        if line.strip():
            line, *comments = line.split(_COMMENT_PREFIX)
            meta = {"Comments": [comment.strip() for comment in comments]} if comments else {}
            record = Record(_LABEL.sub("", line).strip(), meta=meta, origin=Origin(file.path, line_number))
            if names := _LABEL.findall(line):
                record.labels[task] = normalize_built_in_label(task, names[0]) if len(names) == 1 else names
            yield record
