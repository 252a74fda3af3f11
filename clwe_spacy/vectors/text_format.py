"""Read vector files in text form: fastText's .vec, word2vec's text format and GloVe.

Arrow's CSV reader parses blocks of lines. A block that it cannot parse exactly is parsed line by line, which either
handles an unusual word or reports the malformed line.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator
from io import BufferedIOBase, BytesIO

import numpy as np
from arro3.core import DataType, Field, Schema
from arro3.io import read_csv

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError, PathLike, warn
from clwe_spacy.vectors.table import Matrix

_BLOCK_BYTES = 16 * 2**20
_ESTIMATED_VALUE_BYTES = 16  # an upper estimate for one written value
_BATCH_VALUES = 2**18  # parsed at once, so that their text fits the CPU cache
_QUOTE_CHARACTER = "\0"  # the reader requires one, and a word may start with any printable character


def read_line(stream: BufferedIOBase, path: PathLike) -> bytes:
    line = stream.readline(limits.MAX_LINE_BYTES + 1)
    if len(line) > limits.MAX_LINE_BYTES:
        raise ClweError(f"a line is longer than the limit of {limits.MAX_LINE_BYTES:,} bytes.", path)
    return line


def split_fields(line: bytes) -> list[bytes]:
    """Split `line` on spaces and tabs only, since a word may contain any other whitespace."""
    return line.rstrip(b" \t\r\n").replace(b"\t", b" ").split(b" ")


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _parse_with_arrow(block: bytes, dimensions: int) -> tuple[list[str], Matrix] | None:
    """Return the words and vectors of `block`, or None if it must be parsed line by line."""
    if not block.strip() or _QUOTE_CHARACTER.encode() in block or block.startswith(BOM_UTF8):  # Arrow drops a BOM
        return None
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n")
    has_trailing_space = block[: block.find(b"\n")].endswith(b" ")
    data_types = [DataType.string(), *[DataType.float32()] * dimensions, *[DataType.string()] * has_trailing_space]
    schema = Schema([Field(str(index), data_type) for index, data_type in enumerate(data_types)])
    words: list[str] = []
    matrices = []
    try:
        for batch in read_csv(
            BytesIO(block),
            schema,
            has_header=False,
            batch_size=max(_BATCH_VALUES // dimensions, 1),
            delimiter=" ",
            quote=_QUOTE_CHARACTER,
            terminator="\n",
        ):
            columns = batch.columns
            if has_trailing_space and columns.pop().null_count < batch.num_rows:
                return None
            if any(column.null_count for column in columns):
                return None
            words += columns[0].to_pylist()
            matrices.append(np.array([column.to_numpy() for column in columns[1:]]).T)
    except Exception:  # arro3 has no narrower class
        return None
    matrix = np.concatenate(matrices)
    return (words, matrix) if np.isfinite(matrix).all() else None


def _parse_line(line: bytes, dimensions: int) -> tuple[str, Matrix]:
    fields = split_fields(line)
    word_fields, values = fields[:-dimensions], fields[-dimensions:]
    if not word_fields or (len(word_fields) > 1 and _is_number(word_fields[-1])):
        raise ValueError(f"expected {dimensions} values, found {len(fields) - 1}")
    if invalid_values := [value for value in values if not _is_number(value)]:
        raise ValueError(f"{invalid_values[0][:40].decode(errors='replace')!r} is not a number with a decimal point")
    with np.errstate(over="ignore"):
        vector = np.array([float(value) for value in values], dtype=np.float32)
    if not np.isfinite(vector).all():
        raise ValueError("a value is NaN or infinite")
    try:
        return b" ".join(word_fields).decode(), vector
    except UnicodeDecodeError:
        raise ValueError("the word is not UTF-8") from None


def _parse_by_line(
    block: bytes, dimensions: int, path: PathLike, first_line_number: int, lenient: bool
) -> tuple[list[str], Matrix]:
    words, vectors = [], []
    for line_number, line in enumerate(block.split(b"\n"), first_line_number):
        if not line.strip():
            continue
        try:
            word, vector = _parse_line(line, dimensions)
        except ValueError as error:
            if not lenient:
                message = f"{error}. Correct the line, or skip such lines with lenient (--lenient)."
                raise ClweError(message, path, line_number) from None
            warn(f"skipped: {error}.", path, line_number)
            continue
        if word:
            words.append(word)
            vectors.append(vector)
        else:
            warn("skipped: the line has no word.", path, line_number)
    return words, np.array(vectors, dtype=np.float32).reshape(-1, dimensions)


def iter_text_blocks(
    stream: BufferedIOBase, path: PathLike, dimensions: int, *, line_number: int, limit: int | None, lenient: bool
) -> Iterator[tuple[list[str], Matrix]]:
    """Yield blocks of up to `limit` words in all, with their vectors. `stream` is at the start of `line_number`."""
    block_bytes = min(_BLOCK_BYTES, (limit or _BLOCK_BYTES) * dimensions * _ESTIMATED_VALUE_BYTES)
    while limit != 0 and (block := stream.read(block_bytes) + read_line(stream, path)):
        is_last_block = False
        if limit is not None and block.count(b"\n") > limit:
            block, is_last_block = b"\n".join(block.split(b"\n", limit)[:-1]) + b"\n", True
        words, matrix = _parse_with_arrow(block, dimensions) or _parse_by_line(
            block, dimensions, path, line_number, lenient
        )
        yield words, matrix
        if limit is not None:
            limit = 0 if is_last_block else max(limit - len(words), 0)
        line_number += block.count(b"\n")
