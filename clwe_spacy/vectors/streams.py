"""Open a file that may be gzipped, and reject the formats that users commonly pass by mistake."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError, PathLike

_PICKLE_MESSAGE = (
    "this is a Python pickle, as written by gensim's save(). Loading one can run arbitrary code, so it is not read. "
    "If you trust it, load it in gensim and write it with save_word2vec_format()."
)
_MESSAGES_BY_SIGNATURE = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): _PICKLE_MESSAGE,
    (b"\x93NUMPY",): "this is a numpy array, which has no words. From gensim, use save_word2vec_format().",
    (b"PK\x03\x04",): "this is a zip archive or a workbook. Unpack it, or save it as text.",
    (b"BZh91AY", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"): "this is compressed in a format other than gzip. Unpack it.",
}
_MARKUP_SIGNATURES = (b"<?xml", b"<!doctype", b"<html", b"<error>")
_GZIP_SIGNATURE = b"\x1f\x8b"
_HEADER_BYTES = 256  # read to identify the format


@contextmanager
def open_bytes(path: PathLike) -> Iterator[BufferedIOBase]:
    """Open `path` as a binary stream, decompressing it if it is gzipped."""
    if not Path(path).is_file():
        raise ClweError("there is no such file.", path)
    try:
        with Path(path).open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_SIGNATURE) else file
            _reject_unsupported_format(stream.read(_HEADER_BYTES), path)
            stream.seek(0)
            yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ClweError("the gzip file is truncated or damaged. Download it again.", path) from error


def _reject_unsupported_format(header: bytes, path: PathLike) -> None:
    for signatures, message in _MESSAGES_BY_SIGNATURE.items():
        if header.startswith(signatures):
            raise ClweError(message, path)
    if header.removeprefix(codecs.BOM_UTF8).lstrip().lower().startswith(_MARKUP_SIGNATURES):
        raise ClweError("this is XML or HTML, perhaps from a failed download. Fetch it again, as plain text.", path, 1)


def check_decompressed_size(stream: BufferedIOBase, path: PathLike) -> None:
    """Raise ClweError if the bytes read from `stream` exceed the decompression limit for the size of `path`."""
    if stream.tell() > max(Path(path).stat().st_size * limits.MAX_DECOMPRESSION_RATIO, limits.MAX_LINE_BYTES):
        raise ClweError(f"it unpacks to over {limits.MAX_DECOMPRESSION_RATIO} times its size, the limit.", path)
