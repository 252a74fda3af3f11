"""Mail: `.eml` files (RFC 5322) and mailboxes (RFC 4155). Each message is a table row whose text is its body."""

import re
from collections.abc import Iterator
from email.errors import MessageError
from email.message import EmailMessage
from email.parser import BytesParser
from email.policy import default as default_policy
from functools import partial
from itertools import starmap
from typing import Any

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Record
from clwe_spacy.text.cleaning.edits import apply_edits
from clwe_spacy.text.cleaning.markup import find_entity_edits, find_html_edits
from clwe_spacy.text.decoding import detect_encoding
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.tables.header import Header, InputRow
from parsers.tables.records import RecordBuilder

_COLUMN_NAMES = ("id", "date", "from", "to", "cc", "subject", "text", "mailbox")
_MBOX_SEPARATOR = re.compile(rb"From \S+ .*\d\d:\d\d")  # the envelope's sender and date
_ESCAPED_SEPARATOR = re.compile(rb">+From ")
_MAX_HEADER_CHARACTERS = 10_000  # longer headers are kept unparsed, since `email` parses them in quadratic time


def read_mail(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    is_mailbox = file.name.suffix.lower() != ".eml" and (
        not (head := file.read_head()) or bool(_MBOX_SEPARATOR.match(head))
    )
    mailbox_name = file.name.stem if is_mailbox else "/".join(file.relative_parts[:-1])
    header = Header([_COLUMN_NAMES], options, file.path, sample=[])
    options.headers.append(header)

    def build_row(line_number: int, data: bytes) -> InputRow:
        try:
            return header.add_row([*_parse_message(data, file, line_number), mailbox_name], line_number)
        except (MessageError, RecursionError) as error:
            raise ClweError(f"the message cannot be parsed ({error}).", file.path, line_number) from error

    messages = _split_mailbox(file) if is_mailbox else [(1, file.read_bytes())]
    return RecordBuilder(options, file.path).iter_records(starmap(build_row, messages))


def _split_mailbox(file: InputFile) -> Iterator[tuple[int, bytes]]:
    """Yield the line number and content of each message. `mailbox.mbox` cannot read a stream or an archive member."""
    start_line_number, message, follows_blank_line = 1, bytearray(), True
    with file.open() as stream:
        chunks = iter(partial(stream.readline, limits.MAX_LINE_BYTES), b"")
        for line_number, line in enumerate((line for chunk in chunks for line in chunk.splitlines(keepends=True)), 1):
            if follows_blank_line and _MBOX_SEPARATOR.match(line):
                if message:
                    yield start_line_number, bytes(message)
                start_line_number, message = line_number, bytearray()
            else:
                message += line[1:] if _ESCAPED_SEPARATOR.match(line) else line
            if len(message) > limits.MAX_IN_MEMORY_FILE_BYTES:
                problem = f"the message is over the limit of {limits.MAX_IN_MEMORY_FILE_BYTES:,} bytes."
                raise ClweError(problem, file.path, start_line_number)
            follows_blank_line = not line.strip()
    if message:
        yield start_line_number, bytes(message)


def _parse_message(data: bytes, file: InputFile, line_number: int) -> list[Any]:
    """Return the cells of the message `data`, up to `text`."""
    message = BytesParser(policy=default_policy).parsebytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n"))
    raw_headers = {name.lower(): value for name, value in message.raw_items()}
    if raw_headers.keys().isdisjoint(("from", "to", "subject", "date")):
        problem = "this is not a mail message: it has no From, To, Subject or Date header."
        raise ClweError(f"{problem} If the file is one text, pass --input-format documents.", file.path, line_number)
    message_id = _decode_header(raw_headers.get("message-id", ""), file).strip("<>")
    date = default_policy.header_fetch_parse("date", raw_headers.get("date", "")[:_MAX_HEADER_CHARACTERS])
    headers = [_decode_header(raw_headers.get(name, ""), file) for name in ("from", "to", "cc", "subject")]
    return [message_id, date.datetime or str(date), *headers, _extract_body(message, file)]


def _decode_undeclared(data: bytes, file: InputFile) -> str:
    """An invalid byte becomes U+FFFD, as in a mail program: one damaged message must not stop a mailbox."""
    return data.decode(file.encoding or detect_encoding(data, file.path), "replace")


def _decode_header(raw_value: str, file: InputFile) -> str:
    """Return `raw_value` unfolded, with its 8-bit characters and encoded words (RFC 2047) decoded."""
    if not raw_value.isascii():
        raw_value = _decode_undeclared(raw_value.encode("utf-8", "surrogateescape"), file)
    value = " ".join(raw_value.split())
    if "=?" in value and len(value) <= _MAX_HEADER_CHARACTERS:
        return str(default_policy.header_fetch_parse("subject", value))
    return value


def _extract_body(message: EmailMessage, file: InputFile) -> str:
    """Return the plain text body, or else the text of the HTML body. Attachments are ignored."""
    for subtype in ("plain", "html"):
        if (body := message.get_body((subtype,))) is None:
            continue
        payload: Any = body.get_payload(decode=True) or b""
        try:
            text = payload.decode(file.encoding or body.get_content_charset("ascii"))
        except LookupError, ValueError:  # the declared charset is missing, unknown or wrong
            text = _decode_undeclared(payload, file)
        if subtype == "html":
            text = apply_edits(text, find_html_edits(text))
            text = apply_edits(text, find_entity_edits(text))
        if text := re.sub(r"\r\n?", "\n", text).strip():
            return text
    return ""
