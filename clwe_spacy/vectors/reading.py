"""Detect the format of a word vector source, and read it."""

import codecs
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError, PathLike, warn
from clwe_spacy.vectors.fasttext import MAGIC, FastText
from clwe_spacy.vectors.streams import check_decompressed_size, open_bytes
from clwe_spacy.vectors.table import Matrix, Vectors, Vocabulary

_FLOAT_BYTES = 4
_MAX_HEADER_DIGITS = 19  # of a 64-bit count
_BINARY_PROBE_BYTES = 4096  # read beyond the first vector to distinguish binary from text


def read_vectors(path: PathLike, *, limit: int | None = None, lenient: bool = False) -> Vectors:
    """Read monolingual word vectors.

    Args:
        path: A .vec, GloVe, word2vec binary or fastText .bin file, optionally gzipped; or a spaCy pipeline's name or
            directory.
        limit: The maximum number of words to read. By default all are read.
        lenient: Skip malformed lines with a warning, instead of raising ClweError.

    Returns:
        A table with the list `words` and the float32 `matrix`, which has one row per word.

    >>> vectors = read_vectors("examples/tiny.vec")
    >>> vectors.words[:2], vectors.matrix.shape
    (['Hund', 'Katze'], (4, 3))
    """
    if limit is not None and limit < 1:
        raise ClweError(f"limit must be at least 1, got {limit}.")
    if not Path(path).is_file():
        from clwe_spacy.vectors.pipelines import read_pipeline

        vectors = read_pipeline(path, limit)
    else:
        with open_bytes(path) as stream:
            if stream.read(len(MAGIC)) == MAGIC:
                model = FastText(path)
                vectors = Vectors(Vocabulary(model.words[:limit]), model.compute_vectors(model.words[:limit]))
            else:
                stream.seek(0)
                vectors = _read_file(stream, path, limit, lenient)
    if limit is not None and len(vectors.words) > limit:
        vectors = vectors.take(np.arange(limit))
    if zero_count := int((~vectors.matrix.any(axis=1)).sum()):
        warn(f"{zero_count} word(s) have a zero vector; they are never seeds or neighbours.", path)
    return vectors


def _read_file(stream: BufferedIOBase, path: PathLike, limit: int | None, lenient: bool) -> Vectors:
    from clwe_spacy.vectors.text_format import iter_text_blocks, read_line, split_fields

    offset, line_number = 0, 1
    while (first_line := read_line(stream, path)) and not first_line.removeprefix(codecs.BOM_UTF8).strip():
        offset, line_number = stream.tell(), line_number + 1
    if first_line.startswith(codecs.BOM_UTF8):
        first_line, offset = first_line.removeprefix(codecs.BOM_UTF8), offset + len(codecs.BOM_UTF8)
    _check_first_line(first_line, path)
    header = first_line.split()
    word_count = None
    if len(header) == 2 and all(field.isdigit() and len(field) <= _MAX_HEADER_DIGITS for field in header):
        word_count, dimensions = map(int, header)
        offset, line_number = stream.tell(), line_number + 1
    else:
        dimensions = len(split_fields(first_line)) - 1
    _check_shape(word_count, dimensions, path)
    stream.seek(offset)
    is_binary = word_count is not None and _is_binary(
        stream.read(_FLOAT_BYTES * dimensions + _BINARY_PROBE_BYTES), path
    )
    stream.seek(offset)
    if is_binary and word_count is not None:
        blocks = _iter_binary_blocks(stream, path, dimensions, min(word_count, limit or word_count))
    else:
        blocks = iter_text_blocks(stream, path, dimensions, line_number=line_number, limit=limit, lenient=lenient)
    vectors = _concatenate_blocks(blocks, stream, path, dimensions)
    if word_count is not None and len(vectors.words) not in (word_count, limit):
        warn(f"the header says {word_count:,} words, but {len(vectors.words):,} were read.", path)
    return _drop_duplicate_words(vectors, path)


def _check_first_line(line: bytes, path: PathLike) -> None:
    if not line:
        raise ClweError("the file is empty.", path)
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ClweError("this is UTF-16, but vector files are UTF-8. Save it as UTF-8.", path, 1)
    if b"\r" in line.rstrip() and b"\n" not in line:
        raise ClweError("lines end in a bare carriage return. Save the file with LF or CRLF.", path, 1)


def _check_shape(word_count: int | None, dimensions: int, path: PathLike) -> None:
    if not 0 < dimensions <= limits.MAX_VECTOR_DIMENSIONS or (word_count or 0) > limits.MAX_VECTOR_WORDS:
        shape = f"{dimensions:,} dimensions" + ("" if word_count is None else f" and {word_count:,} words")
        raise ClweError(
            f"a vector file must have 1 to {limits.MAX_VECTOR_DIMENSIONS:,} dimensions and at most "
            f"{limits.MAX_VECTOR_WORDS:,} words, got {shape}.",
            path,
            1,
        )


def _is_binary(sample: bytes, path: PathLike) -> bool:
    """Distinguish word2vec's two formats, which share a header. Only binary values have NUL or non-ASCII bytes."""
    values = sample.partition(b" ")[2]
    return b"\0" in values or (".bin" in Path(path).suffixes and not values.partition(b"\n")[0].isascii())


def _iter_binary_blocks(
    stream: BufferedIOBase, path: PathLike, dimensions: int, word_count: int
) -> Iterator[tuple[list[str], Matrix]]:
    vector_bytes, buffer = _FLOAT_BYTES * dimensions, b""
    while word_count:
        chunk = stream.read(limits.MAX_LINE_BYTES)
        if not chunk or len(buffer) > limits.MAX_LINE_BYTES:
            raise ClweError("the word2vec binary file is truncated or damaged. Download it again.", path)
        buffer, offset = buffer + chunk, 0
        words: list[str] = []
        values = []
        while word_count and 0 <= (word_end := buffer.find(b" ", offset)) < len(buffer) - vector_bytes:
            words.append(buffer[offset:word_end].lstrip(b"\n").decode(errors="replace"))
            offset = word_end + 1 + vector_bytes
            values.append(buffer[word_end + 1 : offset])
            word_count -= 1
        matrix = np.frombuffer(b"".join(values), dtype="<f4").reshape(-1, dimensions)
        if not np.isfinite(matrix).all():
            raise ClweError("a value in the word2vec binary file is NaN or infinite.", path)
        yield words, matrix
        buffer = buffer[offset:]


def _concatenate_blocks(
    blocks: Iterator[tuple[list[str], Matrix]], stream: BufferedIOBase, path: PathLike, dimensions: int
) -> Vectors:
    words: list[str] = []
    matrices = []
    for block_words, block in blocks:
        check_decompressed_size(stream, path)
        words += block_words
        matrices.append(block)
    if not words:
        raise ClweError("the file holds no vectors.", path)
    matrix = np.empty((len(words), dimensions), dtype=np.float32)
    end = len(words)
    while matrices:  # freeing each block as it is copied keeps one copy of the table in memory
        block = matrices.pop()
        matrix[end - len(block) : end] = block
        end -= len(block)
    return Vectors(Vocabulary(words), matrix)


def _drop_duplicate_words(vectors: Vectors, path: PathLike) -> Vectors:
    words = vectors.words
    first_rows = dict(zip(reversed(words), range(len(words) - 1, -1, -1), strict=True))
    if len(first_rows) == len(words):
        return vectors
    warn(f"{len(words) - len(first_rows)} duplicate word(s); the first vector of each is kept.", path)
    return vectors.take(np.sort(np.fromiter(first_rows.values(), dtype=np.int64)))
