"""Decoding of text files. chardet detects an encoding other than UTF-8, unless the user states it."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from clwe_spacy.core.errors import ClweError, PathLike, log

_UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# The code pages in current use. Each further candidate is one more wrong answer for a short file.
_CODE_PAGES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258", "cp874"),
    *("cp932", "cp949", "gb18030", "big5hkscs", "euc_jis_2004"),
    *("mac-roman", "iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u", "cp866"),
)
_NON_ASCII_EXCERPT = re.compile(r"[^\x00-\x7f][^\x00-\x1f]{0,30}")
_EXCERPT_CONTEXT_CHARACTERS = 15  # shown before the first non-ASCII character

_code_page: ContextVar[str | None] = ContextVar("code_page", default=None)


def validate_encoding(encoding: str | None) -> None:
    """Raise ClweError unless `encoding` is None or the name of a text codec."""
    try:
        "a".encode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError) as error:
        raise ClweError(f"encoding must name a text codec, such as utf-8 or cp1252, got {encoding!r}.") from error


@contextmanager
def assume_code_page(encoding: str | None) -> Iterator[None]:
    """Within this context, a file that is not Unicode is read as `encoding`, if that is not None.

    This lets `--encoding` reach a command's lexicons, word lists and dictionaries without garbling those in UTF-8.
    """
    validate_encoding(encoding)
    token = _code_page.set(encoding)
    try:
        yield
    finally:
        _code_page.reset(token)


def detect_encoding(data: bytes, path: PathLike, *, is_truncated: bool = False) -> str:
    """Return the codec of `data`, which with `is_truncated` is only the start of the file at `path`."""
    if _is_utf8(data, is_truncated):
        return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    from chardet import detect

    code_page = _code_page.get()
    detection = detect(
        data,
        max_bytes=max(1, len(data) - is_truncated),  # chardet allows a cut character where it truncates
        include_encodings=_UNICODE_ENCODINGS + (() if code_page else _CODE_PAGES),
        no_match_encoding=None,
        compat_names=False,
    )
    encoding = detection["encoding"] or code_page or "utf-8"  # decoding binary data then fails, and names the line
    if encoding in _CODE_PAGES and not code_page:
        message = "%s: this is not UTF-8, and is read as %s: %r. If that is garbled, give --encoding."
        log.info(message, path, encoding, _find_excerpt(data.decode(encoding, "replace")))
    return "utf-8" if encoding == "ascii" else encoding


def _is_utf8(data: bytes, is_truncated: bool) -> bool:
    """Return whether `data` has at least as many valid multi-byte sequences as invalid ones, and is not UTF-16.

    chardet takes a file with one invalid byte for a code page, which would garble all its other characters.
    """
    text = codecs.utf_8_decode(data, "replace", not is_truncated)[0]
    if "\0" in text or "\ufffd" not in text:
        return "\0" not in text
    invalid_count = text.count("\ufffd") - data.count("\ufffd".encode())
    return len(text) - len(text.encode("ascii", "ignore")) - invalid_count >= invalid_count


def _find_excerpt(text: str) -> str:
    """Return the part of a line around the first non-ASCII character in `text`."""
    if not (match := _NON_ASCII_EXCERPT.search(text)):
        return ""
    return re.split("[\r\n]", text[max(0, match.start() - _EXCERPT_CONTEXT_CHARACTERS) : match.end()])[-1]


def decode_bytes(data: bytes, path: PathLike, *, encoding: str | None = None) -> str:
    """Return the text of the whole file `data`, without a byte order mark. `encoding` overrules detection."""
    validate_encoding(encoding)
    encoding = encoding or detect_encoding(data, path)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise describe_decoding_error(error, encoding, path) from error


def describe_decoding_error(error: UnicodeError, encoding: str, path: PathLike, line_count: int = 0) -> ClweError:
    """Return `error` with its line. `line_count` is the number of lines that were read before the failing chunk."""
    line = None
    if isinstance(error, UnicodeDecodeError):
        line = line_count + error.object[: error.start].count(b"\n") + 1
    advice = "Correct it, or give the file's encoding with --encoding."
    return ClweError(f"this line is not text in {encoding}, or is cut off. {advice}", path, line)
