"""Input files on disk, in archives and on standard input. Archives are never extracted to disk."""

import io
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.text.decoding import decode_bytes, describe_decoding_error, detect_encoding

STANDARD_INPUT = Path("-")
WORKBOOK_SIGNATURE = rb"PK\x03\x04|\xd0\xcf\x11\xe0"  # a zip archive or an OLE compound file

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_SUFFIX_BY_SIGNATURE = {  # for standard input, which has no extension; the first match wins
    rb"PAR1": ".parquet",
    WORKBOOK_SIGNATURE: ".xlsx",
    rb"\[\s*[{\]]": ".json",
    rb"\{": ".jsonl",
    rb"": ".txt",
}
_HEAD_BYTES = 2**16  # searched for a format's signature
_CHUNK_BYTES = 4 * 2**20  # the read buffer; the encoding is detected from the first chunk
_ZIP_ENCRYPTED_FLAG = 1


@dataclass(frozen=True)
class InputFile:
    """One file to read.

    Attributes:
        path: The path for messages. An archive member's path is below the archive's.
        opener: Returns a binary stream of the file as stored.
        size: The stored size in bytes.
        inner: The parts of its path relative to the source directory or archive; empty if it was named directly.
        encoding: The encoding that the user stated, or None to detect it.
        suffix: The extension to assume if `path` has none.
    """

    path: PurePath
    opener: Callable[[], Any]
    size: int
    relative_parts: tuple[str, ...] = ()
    encoding: str | None = None
    suffix: str = ""

    @classmethod
    def from_path(cls, path: Path, relative_parts: tuple[str, ...] = ()) -> InputFile:
        return cls(path, partial(path.open, "rb"), path.stat().st_size, relative_parts)

    @property
    def name(self) -> PurePath:
        """The file name without `.gz`."""
        return PurePath(self.path.stem if self.path.suffix.lower() == ".gz" else self.path.name + self.suffix)

    @property
    def directories(self) -> tuple[str, ...]:
        """The directory names of the absolute path. Symbolic links are not resolved."""
        return PurePath(os.path.abspath(self.path)).parts[1:-1]  # noqa: PTH100

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Yield a binary stream of the decompressed content."""
        with wrap_decompression_errors(self.path), self.opener() as stream:
            if self.path.suffix.lower() == ".gz":
                import gzip

                stream = io.BufferedReader(_RatioLimitedStream(gzip.GzipFile(fileobj=stream), self.path), _HEAD_BYTES)
            yield stream

    def read_head(self) -> bytes:
        """Return the first bytes without NULs and byte order mark, so that ASCII signatures also match UTF-16."""
        if not self.size:  # reading a named pipe would consume it
            return b""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")

    def read_bytes(self) -> bytes:
        data = bytearray()
        with self.open() as stream:
            while max(self.size, len(data)) <= limits.MAX_IN_MEMORY_FILE_BYTES:
                if not (chunk := stream.read(_CHUNK_BYTES)):
                    return bytes(data)
                data += chunk
        raise ClweError(
            f"the file is over the limit of {limits.MAX_IN_MEMORY_FILE_BYTES:,} bytes. Split it.", self.path
        )

    def read_text(self) -> str:
        return decode_bytes(self.read_bytes(), self.path, encoding=self.encoding)

    def iter_lines(self) -> Iterator[str]:
        """Yield the decoded lines with their line terminators, in constant memory."""
        with self.open() as stream:
            buffered_stream = io.BufferedReader(stream, _CHUNK_BYTES)
            sample = buffered_stream.peek()
            if re.match(WORKBOOK_SIGNATURE, sample):
                raise ClweError("this is not a text file. If it is a workbook, pass --input-format excel.", self.path)
            encoding = self.encoding or detect_encoding(sample, self.path, is_truncated=len(sample) == _CHUNK_BYTES)
            text_stream = io.TextIOWrapper(buffered_stream, encoding, newline="")
            line_number = 0
            try:
                while line := text_stream.readline(limits.MAX_LINE_BYTES + 1):
                    line_number += 1
                    if len(line) > limits.MAX_LINE_BYTES:
                        message = f"the line is over the limit of {limits.MAX_LINE_BYTES:,} characters."
                        raise ClweError(message, self.path, line_number)
                    if "\0" in line:
                        message = "the line contains a NUL character. Remove it, or save the file as plain text."
                        raise ClweError(message, self.path, line_number)
                    yield line if line_number > 1 else line.removeprefix("\ufeff")
            except UnicodeError as error:
                raise describe_decoding_error(error, encoding, self.path, line_number) from error


class _RatioLimitedStream(io.RawIOBase):
    """A gzip stream that raises ClweError once the decompression ratio exceeds the limit."""

    def __init__(self, gzip_stream: Any, path: PurePath) -> None:
        self._gzip_stream, self._path = gzip_stream, path

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        check_decompression_ratio(self._gzip_stream.tell(), self._gzip_stream.fileobj.tell(), self._path)
        return self._gzip_stream.readinto(buffer)


def check_decompression_ratio(decompressed_bytes: int, compressed_bytes: int, path: PurePath) -> None:
    """Raise ClweError if the ratio exceeds the limit. Content of up to `limits.LINE_BYTES` always passes."""
    if decompressed_bytes > max(compressed_bytes * limits.MAX_DECOMPRESSION_RATIO, limits.MAX_LINE_BYTES):
        message = f"the file unpacks to over {limits.MAX_DECOMPRESSION_RATIO} times its size, which is the limit."
        raise ClweError(f"{message} Extract it first.", path)


@contextmanager
def wrap_decompression_errors(path: PurePath) -> Iterator[None]:
    """Convert the errors of the standard library's decompressors to a ClweError that names `path`."""
    try:
        yield
    except Exception as error:
        module_name = type(error).__module__.lstrip("_")
        is_data_error = isinstance(error, EOFError) or (type(error) is OSError and error.errno is None)
        if is_data_error or module_name in {"gzip", "lzma", "tarfile", "zipfile", "zlib"}:
            raise ClweError(f"the file is damaged or cut off ({error}). Copy it again.", path) from error
        raise


def parse_source(source: PathLike) -> tuple[str | None, Path]:
    """Return the language and path of a `source` such as `fr=FILE`. The language of a plain path is None."""
    match = re.fullmatch(r"([A-Za-z]{2,3}(?:[-_]\w{2,4})?)=(.+)", os.fspath(source))
    if match and not Path(source).exists():
        return match[1], Path(match[2]).expanduser()
    return None, Path(source)


@contextmanager
def spool_standard_input() -> Iterator[InputFile]:
    """Copy standard input to a temporary file, because readers open their input more than once."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as directory:
        temporary_path = Path(directory, "input")
        with temporary_path.open("wb") as stream:
            shutil.copyfileobj(sys.stdin.buffer, stream)
        file = replace(InputFile.from_path(temporary_path), path=PurePath("standard input"))
        head = file.read_head()
        suffix = next(suffix for signature, suffix in _SUFFIX_BY_SIGNATURE.items() if re.match(signature, head))
        yield replace(file, suffix=suffix)


def is_container(path: Path) -> bool:
    """Return whether `path` is a directory or an archive."""
    return path.is_dir() or path.name.lower().endswith(_ARCHIVE_SUFFIXES)


def is_hidden(name: str) -> bool:
    """Return whether `name` is a dotfile, an Office lock file or macOS's archive metadata."""
    return name.startswith((".", "~$", "__MACOSX"))


def walk_files(source: Path) -> Iterator[InputFile]:
    """Yield the non-hidden files of a directory or archive. A member must be read before the next is requested."""
    if source.is_dir():
        files = _walk_directory(source, (), set())
    else:
        files = _walk_zip(source) if source.suffix.lower() == ".zip" else _walk_tar(source)
    with wrap_decompression_errors(source):
        for file in files:
            if ".." in file.relative_parts or file.relative_parts[0] == "/":
                raise ClweError(
                    f"the member {PurePosixPath(*file.relative_parts)} leaves the archive's directory.", source
                )
            if not any(map(is_hidden, file.relative_parts)):
                yield file


def find_input_file(name: PathLike) -> InputFile | None:
    """Return the file or archive member whose `InputFile.path` is `name`, or None if it does not exist."""
    path = Path(name)
    if path.is_file():
        return InputFile.from_path(path)
    for archive_path in path.parents:
        if archive_path.is_file() and is_container(archive_path):
            for file in walk_files(archive_path):
                if file.path == path:
                    return InputFile(path, partial(io.BytesIO, file.opener().read()), file.size)
    return None


def _walk_directory(directory: Path, relative_parts: tuple[str, ...], visited: set[Path]) -> Iterator[InputFile]:
    visited.add(directory.resolve())
    for path in sorted(directory.iterdir()):
        if path.is_file():
            yield InputFile.from_path(path, (*relative_parts, path.name))
        elif path.is_dir() and not is_hidden(path.name) and path.resolve() not in visited:
            yield from _walk_directory(path, (*relative_parts, path.name), visited)


def _make_member(archive_path: Path, member_name: str, opener: Callable[[], Any], size: int) -> InputFile:
    relative_parts = PurePosixPath(member_name.replace("\\", "/")).parts or ("unnamed",)
    return InputFile(archive_path.joinpath(*relative_parts), opener, size, relative_parts)


def _walk_zip(path: Path) -> Iterator[InputFile]:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        check_decompression_ratio(sum(member.file_size for member in members), path.stat().st_size, path)
        for member in sorted(members, key=lambda member: member.filename):
            if member.flag_bits & _ZIP_ENCRYPTED_FLAG:
                raise ClweError("the archive is encrypted with a password. Extract it first.", path)
            yield _make_member(path, member.filename, partial(archive.open, member), member.file_size)


def _walk_tar(path: Path) -> Iterator[InputFile]:
    import tarfile

    decompressed_bytes, compressed_bytes = 0, path.stat().st_size
    with tarfile.open(path) as archive:
        for member in archive:
            decompressed_bytes += member.size
            check_decompression_ratio(decompressed_bytes, compressed_bytes, path)
            if member.isfile():
                yield _make_member(path, member.name, partial(archive.extractfile, member), member.size)
        while archive.fileobj.read(_CHUNK_BYTES):  # only the trailing checksum reveals a truncated file
            check_decompression_ratio(archive.fileobj.tell(), compressed_bytes, path)
