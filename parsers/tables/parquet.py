"""Reading Parquet and Arrow files, including partitioned directories and Hugging Face datasets."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import arro3.io
import orjson
from arro3.core import RecordBatch, RecordBatchReader, Schema

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Record
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.tables.objects import read_typed_rows

BATCH_ROWS = 512  # converted to Python objects at a time
_PARQUET_MAGIC = b"PAR1"  # at the start and the end of a file
_ARROW_FILE_MAGIC = b"ARROW1"  # Arrow's stream format, which `datasets` writes, has none
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_DATASET_SHARD_NAME = re.compile(r"data-\d+-of-\d+\.arrow")  # `save_to_disk` writes these in a directory per split


class BatchSource:
    """A Parquet or Arrow file that can be read repeatedly. An archive member is held in memory."""

    def __init__(self, file: InputFile, format_name: str) -> None:
        self.path, self._format_name = file.path, format_name
        is_on_disk = Path(file.path).is_file() and file.path.suffix.lower() != ".gz"
        self._content = Path(file.path).resolve() if is_on_disk else file.read_bytes()
        with io.BytesIO(self._content) if isinstance(self._content, bytes) else self._content.open("rb") as stream:
            self._is_arrow_file = stream.read(len(_ARROW_FILE_MAGIC)) == _ARROW_FILE_MAGIC
            stream.seek(max(stream.seek(0, io.SEEK_END) - len(_PARQUET_MAGIC), 0))
            if format_name == "Parquet" and stream.read() != _PARQUET_MAGIC:
                raise ClweError("this is not a complete Parquet file. Copy it again.", self.path)

    def _open_reader(self) -> RecordBatchReader:
        content = io.BytesIO(self._content) if isinstance(self._content, bytes) else self._content
        if self._format_name == "Parquet":
            return arro3.io.read_parquet(content, batch_size=BATCH_ROWS)
        return arro3.io.read_ipc(content) if self._is_arrow_file else arro3.io.read_ipc_stream(content)

    def read_schema(self) -> Schema:
        with self.wrap_errors():
            return self._open_reader().schema

    def iter_batches(self) -> Iterator[RecordBatch]:
        """Yield batches of at most BATCH_ROWS rows."""
        with self.wrap_errors():
            for batch in self._open_reader():
                for offset in range(0, batch.num_rows, BATCH_ROWS):
                    yield batch.slice(offset, min(BATCH_ROWS, batch.num_rows - offset))

    @contextmanager
    def wrap_errors(self) -> Iterator[None]:
        """Convert arro3's errors to ClweError. It raises plain Exception, and BaseException for a Rust panic."""
        try:
            yield
        except KeyboardInterrupt, GeneratorExit, MemoryError:
            raise
        except BaseException as error:
            cause = str(error).partition("\n")[0]
            message = f"this cannot be read as {self._format_name} ({cause}). Copy it again."
            raise ClweError(message, self.path) from error


def read_parquet(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    return _read_batches(BatchSource(file, "Parquet"), file, options)


def read_arrow(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    return _read_batches(BatchSource(file, "Arrow"), file, options)


def _read_batches(source: BatchSource, file: InputFile, options: ReadOptions) -> Iterator[Record]:
    schema = source.read_schema()
    partitions = {name: value for name, value in _iter_partitions(file) if name not in schema.names}
    features = _read_class_features(schema)

    def iter_rows() -> Iterator[tuple[Any, ...]]:
        for batch in source.iter_batches():
            with source.wrap_errors():
                columns = [list(column.to_pylist()) for column in batch.columns]
            for index, name in enumerate(schema.names):
                if name in features:
                    columns[index] = [_decode_classes(cell, features[name]) for cell in columns[index]]
            yield from zip(*columns, *([value] * batch.num_rows for value in partitions.values()), strict=True)

    return read_typed_rows([*schema.names, *partitions], iter_rows(), options, file.path, source)


def _iter_partitions(file: InputFile) -> Iterator[tuple[str, Any]]:
    """Yield the columns that directory names encode, as in `lang=fr/part-0.parquet` or a saved dataset's split."""
    for directory in file.relative_parts[:-1]:
        name, equals_sign, value = directory.partition("=")
        if equals_sign:
            is_integer = value.isascii() and value.isdecimal() and str(int(value)) == value
            yield unquote(name), None if value == _NULL_PARTITION else int(value) if is_integer else unquote(value)
    if len(file.relative_parts) > 1 and _DATASET_SHARD_NAME.fullmatch(file.path.name):
        yield "split", file.relative_parts[-2]


def _read_class_features(schema: Schema) -> dict[str, Any]:
    """Return the feature, as Hugging Face's `datasets` describes it, of each column that has a ClassLabel."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        features = orjson.loads(schema.metadata_str["huggingface"])["info"]["features"]
        return {name: feature for name, feature in features.items() if "ClassLabel" in str(feature)}
    return {}


def _decode_classes(cell: Any, feature: Any) -> Any:
    """Return `cell` with names for its class indexes, at any depth. -1 is the withheld label of a test set."""
    while isinstance(feature, list) or (isinstance(feature, dict) and "feature" in feature):  # a list's items
        feature = feature["feature"] if isinstance(feature, dict) else next(iter(feature), None)
    if not isinstance(feature, dict):
        return cell
    if isinstance(cell, list):
        return [value for item in cell if (value := _decode_classes(item, feature)) is not None or item is None]
    if isinstance(cell, dict):
        return {key: _decode_classes(value, feature.get(key)) for key, value in cell.items()}
    if isinstance(cell, int) and isinstance(names := feature.get("names"), list) and cell < len(names):
        return names[cell] if cell >= 0 else None
    return cell
